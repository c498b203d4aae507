#include "cli/recording_input.h"
#include "cli/file_name.h"
#include "cli/signals.h"
#include "util/clock.h"

#include <search.h>
#include <unistd.h>

/* A recorder's last frame is up to an interval old, and the hosts' clocks may differ from ours. */
#define STILL_RECORDING_NS (120 * NS_PER_S)

/* A name with a percent sign in it may also mean just that. */
static int add_path(struct catalog *catalog, const char *path, const struct launch *launch,
		    struct error *error)
{
	struct buffer filled = { 0 };
	int err;

	file_name_expand(&filled, path, launch);
	err = catalog_add(catalog, access(path, F_OK) ? buffer_string(&filled) : path, error);
	buffer_free(&filled);
	return err;
}

static int compare_paths(const void *a, const void *b)
{
	return strcmp(a, b);
}

static void leave_path(void *path)
{
}

/* A path that is named twice is read once. One node's empty folder hinders no other. */
static int add_paths(struct catalog *catalog, const struct plan *plan, struct error *error)
{
	void *named = NULL;
	int err = 0;

	for (size_t i = 0; !err && i < plan->replays.count; i++) {
		const char *path = plan->replays.items[i];
		const char **first = allocated(tsearch(path, &named, compare_paths));

		if (*first == path)
			err = add_path(catalog, path, &plan->launch, error);
		if (err == -ENODATA && (i + 1 < plan->replays.count || catalog->all.count))
			err = 0;
	}
	tdestroy(named, leave_path);
	return err;
}

/* The hosts have cut their recordings already, so the ends that these count from have moved. */
static void follow_fetch(struct moment *from, struct moment *to)
{
	if (from->kind == MOMENT_BEFORE_END && to->kind == MOMENT_BEFORE_END)
		from->ns -= to->ns;
	else if (from->kind == MOMENT_AFTER || (from->kind == MOMENT_BEFORE_END && to->kind))
		from->kind = MOMENT_NONE;
	if (to->kind == MOMENT_BEFORE_END || to->kind == MOMENT_AFTER)
		to->kind = MOMENT_NONE;
	*from = moment_in_zone(from, clock_wall_ns());
	*to = moment_in_zone(to, clock_wall_ns());
}

static int check_zone(const struct moment *typed, const struct moment *sent, int64_t wall_ns,
		      struct error *error)
{
	struct tm local;

	if (typed->kind != MOMENT_OF_ANY_DAY || typed->has_zone || !sent->has_zone ||
	    localtime_r(&(time_t){ wall_ns / NS_PER_S }, &local)->tm_gmtoff == sent->east_s)
		return 0;
	return error_set(error, -ERANGE,
			 "the clocks have changed since the hosts recorded %.64s: give its date "
			 "too, which is %.10s",
			 typed->text, units_local_time(wall_ns).text);
}

/* The span in which the moments are to be found. */
static struct period find_span(struct catalog *catalog, const struct moment *from,
			       const struct moment *to)
{
	int64_t depth_ns = MAX(from->kind == MOMENT_BEFORE_END ? from->ns : 0,
			       to->kind == MOMENT_BEFORE_END ? to->ns : 0);

	/* After a time of day, a --to such as +20m counts by the clock. */
	if (depth_ns || from->kind == MOMENT_AFTER || (!from->kind && to->kind == MOMENT_AFTER))
		return setbacks_find(catalog, depth_ns);
	return catalog->span;
}

static int find_period(struct recording_input *input, const struct plan *plan, struct error *error)
{
	struct catalog *catalog = &input->catalog;
	struct moment from = plan->from, to = plan->to;
	struct error message;
	struct period span;
	int err = catalog_spool_streams(catalog, signals_stop_requested, error);

	if (err)
		return err;
	catalog_probe(catalog);
	/* Reading it will tell why it has no sample. */
	if (!catalog->span.to_ns)
		return 0;
	if (plan->hosts.count)
		follow_fetch(&from, &to);
	span = find_span(catalog, &from, &to);
	err = period_find(&input->period, &from, &to, span, &message);
	/* A host that crashed before the period still sends its viewer the lead-in that it ends
	 * with. */
	if (err && plan->has_viewer) {
		input->period = (struct period){ span.to_ns + 1, NEVER };
		input->refusal = message;
		return 0;
	}
	if (err)
		return error_set(error, err, "%s", message.text);
	if (check_zone(&plan->from, &from, input->period.from_ns, error) ||
	    check_zone(&plan->to, &to, input->period.to_ns, error))
		return -ERANGE;
	if (!plan->to.kind && plan->to.is_now && !*message.text &&
	    clock_wall_ns() - input->fetch_ns - span.to_ns > STILL_RECORDING_NS)
		error_set(&message, 0, "the job still runs, but %s", period_describe(span).text);
	input->missing = message;
	return 0;
}

/* Each may be that of a host, of which nothing has then been seen. */
static void name_empty_folders(struct recording_input *input)
{
	const strings *empty = &input->catalog.empty;
	struct error before = input->missing;
	struct buffer others = { 0 };

	if (!empty->count || !input->catalog.all.count)
		return;
	for (size_t i = 1; i < empty->count; i++)
		buffer_printf(&others, "%s%s", i > 1 ? ", " : ", nor does ", empty->items[i]);
	error_set(&input->missing, 0, "%s%s%s holds no recording that can be read%s", before.text,
		  *before.text ? "; and " : "", *empty->items, buffer_string(&others));
	buffer_free(&others);
}

int recording_input_open(struct recording_input *input, const struct plan *plan,
			 struct error *error)
{
	int64_t began_ns = clock_now_ns();
	int err;

	*input = (struct recording_input){ .fetch_ns = 0 };
	err = plan->hosts.count ? fetch_recordings(&input->catalog, plan, error) : 0;
	input->fetch_ns = clock_now_ns() - began_ns;
	if (!plan->hosts.count)
		err = add_paths(&input->catalog, plan, error);
	if (!err && plan_has_period(plan))
		err = find_period(input, plan, error);
	name_empty_folders(input);
	return err;
}
