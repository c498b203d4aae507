/* The meter, on traffic whose bursts are known. */
#include "check.h"
#include "data/bursts.h"
#include "record/format/private.h"

#define PERIOD_S 0.01
#define BUSY_PER_S 4e10

struct traffic {
	double burst_s, cycle_s;
	double received;   /* as a share of what is sent */
	double background; /* likewise, between bursts */
};

static struct byte_totals totals_at(const struct traffic *traffic, double at_s)
{
	double cycles = floor(at_s / traffic->cycle_s);
	double busy_s =
		cycles * traffic->burst_s + MIN(at_s - cycles * traffic->cycle_s, traffic->burst_s);
	double bytes = BUSY_PER_S * (busy_s + (at_s - busy_s) * traffic->background);

	return (struct byte_totals){ { (uint64_t)bytes, (uint64_t)(bytes * traffic->received) },
				     { ns_of(1 + at_s), ns_of(1 + at_s) } };
}

static void read_between(struct burst_meter *meter, const struct traffic *traffic, int first,
			 int last)
{
	for (int read = first; read <= last; read++) {
		struct byte_totals totals = totals_at(traffic, 0.0037 + read * PERIOD_S);

		burst_meter_add(meter, &totals);
	}
}

static void the_edges_of_bursts_do_not_lower_their_rate(void **state)
{
	static const struct {
		const char *label;
		struct traffic traffic;
		double per_s, share;
	} cases[] = {
		{ "long bursts", { 0.3, 1, 1 }, BUSY_PER_S, 0.3 },
		{ "three reads", { 0.03, 0.2137, 1 }, BUSY_PER_S, 0.14 },
		{ "steady", { 1, 1, 1 }, BUSY_PER_S, 1 },
		{ "acknowledgements come back", { 0.3, 1, 0.01 }, BUSY_PER_S, 0.3 },
		{ "a slower way back", { 0.3, 1, 0.6 }, 0.6 * BUSY_PER_S, 0.3 },
		{ "a trickle between", { 0.3, 1, 1, 0.02 }, BUSY_PER_S, 0.314 },
		{ "shorter than a read", { 0.002, 0.1, 1 }, UNKNOWN, 0.1 },
	};

	array_each (c, cases) {
		struct burst_meter meter = { .period_s = 0 };
		struct bursts bursts;

		read_between(&meter, &c->traffic, 0, 1000);
		check(burst_meter_close(&meter, 10, &bursts), "%s", c->label);
		check_near(c->label, burst_sums_rate(burst_sums_leading(bursts.directions)),
			   c->per_s, 0.001);
		check_near(c->label,
			   burst_sums_time(burst_sums_leading(bursts.directions)) /
				   bursts.covered_s,
			   c->share, 0.02);
		burst_meter_free(&meter);
	}
}

static void a_late_read_counts_in_the_shape_and_not_in_the_rate(void **state)
{
	const struct traffic traffic = { 0.3, 1, 1 };
	struct burst_meter meter = { .period_s = 0 };
	struct bursts bursts;

	read_between(&meter, &traffic, 0, 20);
	read_between(&meter, &traffic, 45, 100);
	assert_true(burst_meter_close(&meter, 1, &bursts));
	check_near("rate", burst_sums_rate(bursts.directions), BUSY_PER_S, 0.001);
	check_near("bytes", bursts.bytes, 0.6 * BUSY_PER_S, 0.001);
	check_near("covered", bursts.covered_s, 0.75, 0.001);
	read_between(&meter, &traffic, 101, 130);
	assert_false(burst_meter_close(&meter, 1, &bursts));
	burst_meter_free(&meter);
}

static void a_reset_is_no_burst(void **state)
{
	const struct traffic traffic = { 1, 1, 1 };
	struct burst_meter meter = { .period_s = 0 };
	struct bursts bursts;

	read_between(&meter, &traffic, 0, 99);
	burst_meter_add(&meter, &(struct byte_totals){ { 5, 5 }, { ns_of(2.01), ns_of(2.01) }, 1 });
	assert_true(burst_meter_close(&meter, 1, &bursts));
	check_near("peak", bursts.directions->peak_per_s, BUSY_PER_S, 0.001);
	burst_meter_free(&meter);
}

static void a_malformed_summary_is_refused(void **state)
{
	static const struct {
		const char *text;
		bool is_sound;
	} cases[] = {
		{ "[\"A/\",1,1,1,1,1,1,1,1,1,1,1,1,1,1,1,\"more\"]", true },
		{ "[\"\",1,1,1,1,1,1,1,1,1,1,1,1,1,1,1]" },
		{ "[\"A!\",1,1,1,1,1,1,1,1,1,1,1,1,1,1,1]" },
		{ "[\"A/\",0,1,1,1,1,1,1,1,1,1,1,1,1,1,1]" },
		{ "[\"A/\",1,1,1,1,1,1,1,1,1,1,1,1,1,1,-1]" },
		{ "[\"A/\",1,1,1]" },
		{ "[\"AAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAA\",1,1,1,1,1,1,1,1,1,1,1,"
		  "1,1,1,1]" },
		{ "{}" },
	};

	array_each (c, cases) {
		struct json_tree tree = { NULL };
		struct bursts bursts;

		json_tree_read(&tree, c->text, strlen(c->text), SIZE_MAX);
		check(burst_fields_read(tree.root, &bursts) == c->is_sound, "%s", c->text);
		json_tree_free(&tree);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(the_edges_of_bursts_do_not_lower_their_rate),
		cmocka_unit_test(a_late_read_counts_in_the_shape_and_not_in_the_rate),
		cmocka_unit_test(a_reset_is_no_burst),
		cmocka_unit_test(a_malformed_summary_is_refused),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
