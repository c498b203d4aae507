/*
 * A seeded simulation of a counter that firmware rewrites once a second, read by an rdmatop that
 * is paused once in each run, for any length and at any phase of the refresh.
 */
#include "check.h"
#include "model/rate.h"

#define RUNS 4000
#define RUN_S 40
#define FULL_BYTES 4e10
#define JITTER_S 0.0002
#define ON_TIME_S 0.005
#define TOLERANCE 0.02

static const struct counter stepped = {
	.role = ROLE_TX_BYTES, .bits = 48, .scale = 1, .flags = COUNTER_STEPPED
};

struct run {
	double totals[RUN_S + 1]; /* what the counter shows after each refresh */
	double phase_s, pause_from_s, pause_s;
	bool keeps_grid; /* after the pause, the reads are due when they would have been */
};

struct tally {
	int rates, unknown, wrong;
	int wrong_on_refresh; /* in runs whose reads fell on the refresh, which nothing shows */
	double worst;
};

static struct run draw_run(unsigned short random[3], bool is_steady)
{
	struct run run = { .phase_s = erand48(random) };

	run.pause_from_s = 10 * erand48(random);
	run.pause_s = pow(10, 4 * erand48(random) - 3); /* from 1 ms to 10 s */
	run.keeps_grid = erand48(random) < 0.5;
	for (int i = 1; i <= RUN_S; i++)
		run.totals[i] = run.totals[i - 1] +
				round(FULL_BYTES * (is_steady ? 1 : 0.2 + 0.8 * erand48(random)));
	return run;
}

static int refreshes_until(const struct run *run, double at_s)
{
	return (int)floor(at_s + 1 + run->phase_s);
}

static void judge(struct tally *tally, double per_s, double right_per_s, bool is_on_refresh)
{
	double ratio = per_s / right_per_s;

	tally->rates++;
	tally->unknown += isnan(per_s);
	if (is_on_refresh) {
		tally->wrong_on_refresh += fabs(ratio - 1) > TOLERANCE;
		return;
	}
	tally->wrong += fabs(ratio - 1) > TOLERANCE;
	tally->worst = fmax(tally->worst, fmax(ratio, 1 / ratio));
}

/* The right rate is the mean of the refreshes that the last read to catch any has caught. */
static void play(struct tally *tally, const struct run *run, double interval_s,
		 unsigned short random[3])
{
	double due_s = 0, last_s = 0, right_per_s = UNKNOWN;
	bool is_on_refresh = false;
	struct counter_value value;
	struct rate_state state;
	struct motion motion;

	rate_init(&state, &motion, &value);
	while (due_s < RUN_S - 15) {
		bool is_paused =
			due_s >= run->pause_from_s && due_s < run->pause_from_s + run->pause_s;
		double at_s = (is_paused ? run->pause_from_s + run->pause_s : due_s) +
			      JITTER_S * erand48(random);
		int last = refreshes_until(run, at_s), caught = last - refreshes_until(run, last_s);
		double whole = round(at_s - last_s);

		rate_update(&stepped, &state, &value,
			    &(struct reading){ (uint64_t)run->totals[last], ns_of(100 + at_s) },
			    400000);
		if (caught && due_s > 0)
			right_per_s = (run->totals[last] - run->totals[last - caught]) / caught;
		is_on_refresh |=
			whole > 0 && fabs(at_s - last_s - whole) <= ON_TIME_S && caught != whole;
		if (due_s > 0)
			judge(tally, value.per_s, right_per_s, is_on_refresh);
		last_s = at_s;
		due_s = is_paused && !run->keeps_grid
				? at_s + interval_s
				: due_s + interval_s *
						  MAX(round((at_s - due_s) / interval_s) + 1, 1);
	}
}

static void a_rate_is_right_or_unknown_whatever_the_pause(void **state)
{
	static const double intervals_s[] = { 0.1, 0.5, 1, 2, 5 };
	unsigned short random[3] = { 20, 26, 1 };
	bool is_sound = true;

	for (int is_steady = 1; is_steady >= 0; is_steady--) {
		array_each (interval_s, intervals_s) {
			struct tally tally = { 0 };

			for (int i = 0; i < RUNS; i++) {
				struct run run = draw_run(random, is_steady);

				play(&tally, &run, *interval_s, random);
			}
			print_message("%s traffic, every %g s: %.2f%% of %d unknown, %d wrong, "
				      "by a factor of up to %.2f; %d more on the refresh\n",
				      is_steady ? "steady" : "varying", *interval_s,
				      100.0 * tally.unknown / tally.rates, tally.rates, tally.wrong,
				      tally.worst, tally.wrong_on_refresh);
			is_sound &= !tally.wrong && tally.wrong_on_refresh < tally.rates / 2000 &&
				    tally.unknown < tally.rates / 10;
		}
	}
	assert_true(is_sound);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_rate_is_right_or_unknown_whatever_the_pause),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
