/* Which ports -d and -x admit. */
#include "check.h"
#include "data/filter.h"

static const struct offer {
	const char *device;
	uint32_t port;
	const char *netdev;
} offers[] = { { "mlx5_1", 1, "ens1f0" },
	       { "mlx5_1", 2, "ens1f1" },
	       { "mlx5_10", 1, "ib0" },
	       { "odd:7", 1, "eth9" } };

/* Marks each offer that is admitted with a y. Returns what filter_check does. */
static int apply(struct filter *filter, char marks[ARRAY_SIZE(offers)], struct error *error)
{
	strings devices = { 0 };
	size_t admitted = 0;
	int err;

	array_each (offer, offers) {
		strings netdevs = { 0 };
		bool admits;

		strings_add(&netdevs, offer->netdev);
		if (offer->port == 1)
			strings_add(&devices, offer->device);
		admits = filter_admits(filter, offer->device, offer->port, &netdevs);
		marks[offer - offers] = admits ? 'y' : '-';
		admitted += admits;
		strings_free(&netdevs);
	}
	err = filter_check(filter, admitted, &devices, error);
	strings_free(&devices);
	return err;
}

static void items_select_ports_or_say_what_exists(void **state)
{
	static const struct {
		const char *only, *except, *admitted, *error;
	} cases[] = {
		{ NULL, NULL, "yyyy" },
		{ "mlx5_1", NULL, "yy--" },
		{ "mlx5_1/2", NULL, "-y--" },
		{ "mlx5_1:2", NULL, "-y--" },
		{ "mlx5_*", NULL, "yyy-" },
		{ "*/1", NULL, "y-yy" },
		{ "ens1f1, ib0 ", NULL, "-yy-" },
		{ "mlx5_[10-12]", NULL, "--y-" },
		{ "mlx5_[2-10]/1", NULL, "--y-" },
		{ "mlx5_[0-15]", NULL, "yyy-" },
		{ "mlx5_[2,10],eth9", NULL, "--yy" },
		{ "mlx[4-5]_[3-4,10-11]*", NULL, "--y-" },
		{ NULL, "mlx5_[10-12]", "yy-y" },
		{ "mlx5_[01-10]", NULL, "--y-" },
		{ "mlx5_[10]", NULL, "yy--" },
		{ "mlx5_[0-24-7]", NULL, "yy--" },
		{ "mlx5_[0,1]", NULL, "yy--" },
		{ "mlx5_[!2-9]", NULL, "yy--" },
		{ "mlx5_[11-12]", NULL, "----", "no port matches 'mlx5_[11-12]'" },
		{ "odd:7", NULL, "---y" },
		{ "odd:7/1", NULL, "---y" },
		{ NULL, "mlx5_1,absent", "--yy" },
		{ "mlx5_*", "ens1f0", "-yy-" },
		{ "mlx5_1/3", NULL, "----", "no port matches 'mlx5_1/3'" },
		{ "ib0,mlx5", NULL, "--y-", "'mlx5'; the devices are: mlx5_1, mlx5_10, odd:7" },
		{ NULL, "*", "----", "every port is excluded" },
	};

	array_each (c, cases) {
		struct filter typed = { 0 }, filter = { 0 };
		char admitted[ARRAY_SIZE(offers) + 1] = "";
		struct error error = { .text = "" };

		assert_int_equal(c->only ? filter_add(&typed, c->only, false, NULL) : 0, 0);
		assert_int_equal(c->except ? filter_add(&typed, c->except, true, NULL) : 0, 0);
		assert_int_equal(filter_copy(&filter, &typed), 0);
		filter_free(&typed);
		assert_int_equal(apply(&filter, admitted, &error), c->error ? -ENODEV : 0);
		assert_string_equal(admitted, c->admitted);
		check(!c->error || strstr(error.text, c->error), "%s", error.text);
		filter_free(&filter);
	}
}

static void a_malformed_item_is_refused(void **state)
{
	static const char *const lists[] = { "",	   " ",
					     "a,,b",	   "a,",
					     "/1",	   "a/",
					     "a/x",	   "a/-1",
					     "a/1/2",	   "a/4294967296",
					     "a[12-10]",   "a[!10-12]",
					     "a[0-16384]", "a[0-199][0-99]" };

	array_each (list, lists) {
		struct filter filter = { 0 };

		check(filter_add(&filter, *list, false, NULL) == -EINVAL, "\"%s\"", *list);
		filter_free(&filter);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(items_select_ports_or_say_what_exists),
		cmocka_unit_test(a_malformed_item_is_refused),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
