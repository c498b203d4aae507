#include "reports/coverage.h"
#include "util/buffer.h"
#include "util/ranges.h"
#include "util/text.h"
#include "util/units.h"

/* Further hosts share one sentence. */
#define MOST_TOLD_APART 16

static struct covered_host *host_at(struct coverage *coverage, size_t index)
{
	while (coverage->hosts.count <= index)
		if (vec_push(&coverage->hosts,
			     (struct covered_host){ .until_wall_ns = coverage->asked.from_ns }))
			return NULL;
	return &coverage->hosts.items[index];
}

/* The host has nothing from the end of its latest sample to this time. */
static void note_gap(const struct coverage *coverage, struct covered_host *host, int64_t to_ns,
		     int64_t slack_ns)
{
	struct period gap = { MAX(host->until_wall_ns, coverage->asked.from_ns),
			      MIN(to_ns, coverage->asked.to_ns) };

	if (host->until_wall_ns && !host->is_absent &&
	    gap.to_ns - gap.from_ns >= COVERAGE_LEAST_GAP_NS + slack_ns && !host->gaps++)
		host->first_gap =
			(struct period){ host->until_wall_ns, MAX(to_ns, host->resumes_wall_ns) };
}

/* A first sample that has an interval carries on from one that covered the period's start. */
static int begin(struct observer *observer, const struct sample *first)
{
	struct covered_host *host =
		host_at(container_of(observer, struct coverage, observer), first->host.index);

	if (host && !first->baseline)
		host->until_wall_ns = first->start_wall_ns;
	return host ? 0 : -ENOMEM;
}

static int take_sample(struct observer *observer, const struct sample *sample)
{
	struct coverage *coverage = container_of(observer, struct coverage, observer);
	struct covered_host *host = host_at(coverage, sample->host.index);

	if (!host)
		return -ENOMEM;
	if (!sample->problem && !coverage->allows_pauses)
		note_gap(coverage, host, sample->start_wall_ns, 0);
	if (!sample->baseline)
		host->interval_ns = sample->end_ns - sample->start_ns;
	host->is_absent = sample->problem;
	host->has_ended = sample->last;
	host->until_wall_ns = sample->end_wall_ns;
	return 0;
}

struct observer *coverage_observer(struct coverage *coverage)
{
	coverage->observer = (struct observer){ .begin = begin, .sample = take_sample };
	return &coverage->observer;
}

static void describe(struct buffer *text, const struct covered_host *host)
{
	buffer_printf(text, "nothing of %s is recorded from %s to %s", host->name,
		      units_local_time(host->first_gap.from_ns).text,
		      units_local_time(host->first_gap.to_ns).text);
	if (host->gaps > 1)
		buffer_printf(text, ", nor in %zu later gap%s", host->gaps - 1,
			      host->gaps > 2 ? "s" : "");
}

static int finish(struct buffer *text, strings *unseen)
{
	int err = strings_add(unseen, buffer_string(text)) || text->failed ? -ENOMEM : 0;

	buffer_free(text);
	return err;
}

int coverage_name_host(struct coverage *coverage, size_t index, const char *name,
		       int64_t resumes_wall_ns)
{
	struct covered_host *host = host_at(coverage, index);

	if (!host)
		return -ENOMEM;
	text_copy(host->name, sizeof(host->name), name);
	host->resumes_wall_ns = resumes_wall_ns;
	return 0;
}

int coverage_note_shortfall(struct coverage *coverage, size_t index, int64_t due_wall_ns)
{
	struct covered_host *host = host_at(coverage, index);

	if (!host)
		return -ENOMEM;
	host->falls_short = true;
	if (due_wall_ns)
		coverage->asked.to_ns = coverage->due_wall_ns = due_wall_ns;
	return 0;
}

int coverage_conclude(struct coverage *coverage, strings *unseen)
{
	VEC(const char *) further = { 0 }, unsampled = { 0 };
	struct buffer text = { 0 };
	int64_t end_ns = 0;
	size_t told = 0;
	bool has_sample = false;
	int err = *coverage->left_out.text ? strings_add(unseen, coverage->left_out.text) : 0;

	vec_each (host, &coverage->hosts) {
		end_ns = MAX(end_ns, host->until_wall_ns);
		has_sample |= host->interval_ns != 0;
	}
	if (coverage->due_wall_ns || (coverage->judges_ends && coverage->asked.to_ns != NEVER))
		end_ns = coverage->asked.to_ns;
	vec_each (host, &coverage->hosts) {
		if ((coverage->judges_ends || host->falls_short) &&
		    (!coverage->allows_pauses || (!host->has_ended && coverage->hosts.count > 1)))
			note_gap(coverage, host, end_ns,
				 host->interval_ns + coverage->end_slack_ns);
		/* However short the period is, nothing can be said of a host without a sample. */
		if (!err && (coverage->judges_ends || host->falls_short) && *host->name &&
		    !host->interval_ns && !host->is_absent && !host->gaps)
			err = vec_push(&unsampled, host->name);
		if (err || !host->gaps)
			continue;
		if (told++ < MOST_TOLD_APART) {
			describe(&text, host);
			err = finish(&text, unseen);
		} else {
			err = vec_push(&further, host->name);
		}
	}
	if (!err && further.count) {
		buffer_text(&text, "a part of the time is also missing on ");
		ranges_put(&text, further.items, further.count);
		err = finish(&text, unseen);
	}
	/* Where no host has a sample, that is told elsewhere. */
	if (!err && unsampled.count && has_sample) {
		buffer_text(&text, "there is no sample of ");
		ranges_put(&text, unsampled.items, unsampled.count);
		err = finish(&text, unseen);
	}
	vec_free(&further);
	vec_free(&unsampled);
	return err;
}

int coverage_name_missing(const struct coverage *coverage, const struct filter *filter,
			  strings *unseen)
{
	VEC(const char *) missing = { 0 };
	struct buffer text = { 0 };
	int err = 0;

	vec_each (item, &filter->hosts) {
		bool is_there = false;

		vec_each (host, &coverage->hosts)
			is_there = is_there || filter_names_host(filter, *item, host->name);
		if (!is_there && !err)
			err = vec_push(&missing, *item);
	}
	if (!err && missing.count) {
		buffer_text(&text, "the recording has nothing of ");
		ranges_put(&text, missing.items, missing.count);
		err = finish(&text, unseen);
	}
	vec_free(&missing);
	return err;
}

void coverage_free(struct coverage *coverage)
{
	vec_free(&coverage->hosts);
}
