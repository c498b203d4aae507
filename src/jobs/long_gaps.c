/*
 * A clue in a pipeline: the host that takes longer between its transfers than the others of its
 * stage. This needs no earlier pace, so it works for a job that was slow from the start.
 *
 * Hosts are of one stage if they move the same bytes in as many transfers. A host computes between
 * two transfers, or waits and computes, so its shorter gaps show its own speed. For example, of
 * eight such hosts six have gaps of 0.6 s, and two of 1.4 s. Those two are named.
 *
 * A pipeline's first and last stage send and receive at almost the same moment. So all their gaps
 * are long when any host of their pipeline is slow, and they are named only if no middle stage is.
 */
#include "health/alarm.h"
#include "jobs/clues.h"
#include "util/median.h"

/* A step of a pipeline has at least a transfer out and one back for each of two microbatches. */
#define LEAST_TRANSFERS 4

struct stage_host {
	const struct job_host *host;
	double step_bytes, transfers; /* in a step */
	double gap_s;		      /* a quarter of its gaps are shorter */
};

typedef VEC(struct stage_host) stage_hosts;

static bool describe(const struct job_host *host, struct stage_host *own)
{
	const struct workload *workload = host->workload;
	double lengths_s[WORKLOAD_MOST_GAPS];

	if (!host->is_read || !workload->rails.is_resolved || isnan(workload_step_s(workload)) ||
	    workload->gaps.count < WORKLOAD_MOST_GAPS)
		return false;
	*own = (struct stage_host){ host, workload->pace.detector.step.bytes };
	own->transfers = (double)workload->gaps.count * own->step_bytes / workload->gaps.bytes;
	if (own->transfers < LEAST_TRANSFERS)
		return false;
	for (size_t i = 0; i < WORKLOAD_MOST_GAPS; i++)
		lengths_s[i] = workload->gaps.lengths_s[i];
	sort_upward(lengths_s, WORKLOAD_MOST_GAPS);
	own->gap_s = lengths_s[WORKLOAD_MOST_GAPS / 4];
	return true;
}

static bool are_alike(double a, double b)
{
	return MAX(a, b) <= (1 + ALIKE_WITHIN) * MIN(a, b);
}

static int by_gap(const void *left, const void *right)
{
	const struct stage_host *a = left, *b = right;

	return a->gap_s != b->gap_s ? COMPARE(a->gap_s, b->gap_s) : COMPARE(a->host, b->host);
}

/* The gap that more than half of its stage stay within. The hosts are sorted by their gaps. */
static double usual_gap_s(const stage_hosts *hosts, const struct stage_host *own, double *scratch)
{
	size_t count = 0;

	vec_each (other, hosts)
		if (are_alike(own->step_bytes, other->step_bytes) &&
		    are_alike(own->transfers, other->transfers))
			scratch[count++] = other->gap_s;
	return count ? scratch[count / 2] : UNKNOWN;
}

static int list_slow_hosts(const struct reviewed_job *job, const stage_hosts *hosts, clues *list)
{
	double most_transfers = 0;

	vec_each (own, hosts) {
		/* Each end of a gap is uncertain by a read. */
		double sure_s = own->gap_s - 2 * MAX(own->host->workload->period_s,
						     job->window_s / BURSTS_MOST_SLOTS);
		double usual_s = sure_s >= SLOW_HOST_FROM * hosts->items->gap_s
					 ? usual_gap_s(hosts, own, job->scratch)
					 : UNKNOWN;

		if (!(sure_s >= SLOW_HOST_FROM * usual_s) ||
		    (1 + ALIKE_WITHIN) * own->transfers < most_transfers)
			continue;
		if (own->transfers > (1 + ALIKE_WITHIN) * most_transfers)
			list->count = 0;
		most_transfers = MAX(most_transfers, own->transfers);
		if (vec_push(list, (struct clue){
					   own->host,
					   FINDING(RULE_LONG_GAPS, NO_COUNTER, own->gap_s, usual_s),
					   job->position_ns }))
			return -ENOMEM;
	}
	return 0;
}

int clues_add_long_gaps(const struct reviewed_job *job, clues *list)
{
	stage_hosts hosts = { 0 };
	clues found = { 0 };
	int err = 0;

	vec_each (host, &job->hosts) {
		struct stage_host own;

		if (!err && describe(host, &own))
			err = vec_push(&hosts, own);
	}
	vec_sort(&hosts, by_gap);
	if (!err)
		err = list_slow_hosts(job, &hosts, &found);
	if (!err)
		err = vec_append(list, found.items, found.count);
	vec_free(&hosts);
	vec_free(&found);
	return err;
}
