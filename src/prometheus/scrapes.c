/*
 * All the series of one scrape share its time, so a host's scrapes are the times of its leading
 * exporter's samples. With scrapes at 0, 15, 45 and 120 s, the one that is missing at 30 s is
 * bridged, the host is unknown from 82.5 s, and its counters start anew at 120 s.
 *
 * Through remote write, a scrape's series reach the server apart and late. So a recent scrape that
 * has fewer series than the one before it waits for a later window, and so does a recent silence.
 */
#include "prometheus/scrapes.h"
#include "prometheus/search.h"

#define LATEST_READ_S 4e9

struct walk {
	const struct prom_window *window;
	struct prom_host_window *own;
	struct prom_pace *pace;
	prom_scrapes *scrapes;
	uint32_t host;
	int64_t asked_from_ns;
};

/* Returns the next time at which the leading exporter has a sample, or NEVER. */
static int64_t step_on(struct prom_host_window *own)
{
	int64_t time_ns = NEVER;

	vec_each (timeline, &own->timelines)
		if (timeline->part == PART_LEAD && timeline->passed < timeline->count)
			time_ns = MIN(time_ns,
				      own->times_ns.items[timeline->first + timeline->passed]);
	vec_each (timeline, &own->timelines)
		timeline->is_hit = timeline->part == PART_LEAD &&
				   prom_timeline_pass(timeline, own, time_ns) == time_ns;
	return time_ns;
}

/* What the samples at the time at hand amount to. */
static struct prom_scrape judge_scrape(const struct walk *walk, int64_t time_ns)
{
	struct prom_scrape scrape = { time_ns, time_ns, 0, walk->host, ABSENCE_SILENT };
	const struct prom_host_window *own = walk->own;
	bool has_failed = false;

	vec_each (timeline, &own->timelines) {
		if (!timeline->is_hit || !timeline->has_ports)
			continue;
		if (scrape.absence || timeline->stream == walk->pace->stream)
			scrape.stream = timeline->stream;
		scrape.absence = ABSENCE_NONE;
	}
	vec_each (sign, &own->signs) {
		const struct prom_timeline *timeline = &own->timelines.items[sign->timeline];
		enum meaning meaning = walk->window->quantities.items[sign->quantity].meaning;
		double value = timeline->is_hit ? prom_value_now(sign, own) : UNKNOWN;

		if (meaning == MEANS_UP && value == 0 && scrape.absence)
			scrape.absence = ABSENCE_DOWN;
		has_failed |= meaning == MEANS_WHOLE && value == 0;
		if (meaning == MEANS_READ_TIME && value > 0 && value < LATEST_READ_S)
			scrape.read_ns = llround(value * 1e3) * NS_PER_MS;
		if (meaning < MEANS_WHOLE || !(value > 0))
			continue;
		/* Such a scrape is good even if it has no port. */
		scrape.stream = scrape.absence ? walk->pace->stream : scrape.stream;
		scrape.absence = ABSENCE_NONE;
		scrape.is_whole = true;
	}
	if (has_failed)
		scrape.absence = ABSENCE_INCOMPLETE;
	else if (!scrape.absence && scrape.read_ns == walk->pace->read_ns)
		scrape.absence = ABSENCE_FROZEN;
	return scrape;
}

/* A silence that began in the lead-in is told at the start of what was asked for. */
static void note_silence(const struct walk *walk, int64_t until_ns)
{
	struct prom_pace *pace = walk->pace;
	int64_t due_ns = MAX(pace->last_ns, pace->began_ns) +
			 (int64_t)(PROM_SILENT_INTERVALS * (double)pace->interval_ns);
	int64_t time_ns = MAX(due_ns, walk->asked_from_ns);
	const struct prom_host *host = &walk->window->fleet->hosts.items[walk->host];
	bool is_before_first = !pace->last_ns && !pace->sign && !walk->own->failure &&
			       !host->is_ambiguous && host->exporter[PART_LEAD] != EXPORTER_NONE;
	enum prom_absence absence = pace->sign ? pace->sign : ABSENCE_SILENT;

	pace->is_silent |= due_ns < until_ns;
	if (pace->told || !pace->is_silent || time_ns >= until_ns)
		return;
	pace->told = absence;
	vec_push(walk->scrapes, (struct prom_scrape){ time_ns, 0, 0, walk->host, absence,
						      .is_before_first = is_before_first });
}

static void consider(const struct walk *walk, struct prom_scrape scrape)
{
	struct prom_pace *pace = walk->pace;
	bool is_other = pace->last_ns && scrape.stream != pace->stream;

	note_silence(walk, scrape.time_ns);
	if (scrape.absence) {
		/* A silence has got its reason. */
		if (pace->told == ABSENCE_SILENT && scrape.absence != ABSENCE_SILENT) {
			pace->told = scrape.absence;
			vec_push(walk->scrapes, scrape);
		}
		pace->sign = scrape.absence;
		return;
	}
	if (is_other && (double)(scrape.time_ns - pace->last_ns) <=
				PROM_TAKE_OVER_INTERVALS * (double)pace->interval_ns) {
		pace->saw_rival = true;
		return;
	}
	pace->has_rival |= pace->saw_rival && !is_other;
	scrape.restarts =
		!pace->last_ns || pace->is_silent || is_other || scrape.read_ns < pace->read_ns;
	vec_push(walk->scrapes, scrape);
	*pace = (struct prom_pace){ scrape.time_ns, scrape.read_ns, pace->interval_ns,
				    scrape.stream, .has_rival = pace->has_rival };
}

/* A target may have an interval of its own. Scrapes that fail keep to it too, and show in `up`. */
static void learn_interval(const struct walk *walk, const struct prom_host *host)
{
	enum prom_exporter_id lead = host->exporter[PART_LEAD];
	const struct prom_timeline *longest = NULL;

	vec_each (timeline, &walk->own->timelines)
		if (timeline->part == PART_LEAD && timeline->count > (longest ? longest->count : 3))
			longest = timeline;
	if (longest)
		walk->pace->interval_ns = prom_usual_step_ns(
			walk->own->times_ns.items + longest->first, longest->count);
	else if (!walk->pace->interval_ns || !walk->pace->last_ns)
		walk->pace->interval_ns = lead == EXPORTER_NONE ? walk->window->fleet->interval_ns
								: host->interval_ns[lead];
}

static void rewind_timelines(struct prom_host_window *own)
{
	vec_each (timeline, &own->timelines)
		timeline->passed = 0;
}

/* The time up to which the host's scrapes will not gain any more series. */
static int64_t find_settled_ns(const struct walk *walk, int64_t stored_ns)
{
	int64_t settled_ns = MAX(stored_ns, walk->pace->last_ns);
	uint32_t usual = 1;

	for (int64_t time_ns; (time_ns = step_on(walk->own)) != NEVER;) {
		uint32_t count = 0;

		vec_each (timeline, &walk->own->timelines)
			count += timeline->is_hit ? timeline->series_count : 0;
		if (time_ns > settled_ns && count < usual &&
		    judge_scrape(walk, time_ns).absence <= ABSENCE_SILENT)
			continue;
		settled_ns = MAX(settled_ns, time_ns);
		usual = count ? count : usual;
	}
	rewind_timelines(walk->own);
	return settled_ns;
}

void prom_find_scrapes(struct prom_window *window, uint32_t host, struct period period,
		       int64_t asked_from_ns, int64_t stored_ns, struct prom_pace *pace,
		       prom_scrapes *scrapes)
{
	struct walk walk = { window,	   vec_at(&window->hosts, host), pace, scrapes, host,
			     asked_from_ns };
	int64_t settled_ns =
		period.to_ns > stored_ns ? find_settled_ns(&walk, stored_ns) : NEVER - 1;

	if (!pace->last_ns && !pace->began_ns)
		pace->began_ns = period.from_ns;
	learn_interval(&walk, &window->fleet->hosts.items[host]);
	for (int64_t time_ns; (time_ns = step_on(walk.own)) <= settled_ns;)
		if (time_ns > pace->last_ns)
			consider(&walk, judge_scrape(&walk, time_ns));
	note_silence(&walk, pace->last_ns && !pace->sign && !walk.own->failure
				    ? MIN(settled_ns, period.to_ns)
				    : period.to_ns);
	rewind_timelines(walk.own);
}
