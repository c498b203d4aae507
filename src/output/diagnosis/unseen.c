/* What a diagnosis could not judge, and what would help. */
#include "output/diagnosis/diagnosis.h"

#include <ctype.h>

static bool was_unread(const struct diagnosed_host *host)
{
	return host->was_unread || !host->had_sample;
}

static bool has_gap(const struct diagnosed_host *host)
{
	return host->has_gap && !host->was_unread;
}

static bool has_no_bytes(const struct diagnosed_host *host)
{
	return host->had_sample && host->had_active_port && !(host->period_s > 0);
}

static bool was_read_slowly(const struct diagnosed_host *host)
{
	return host->had_active_port && host->period_s > BURSTS_LONGEST_PERIOD_S;
}

static bool has_gone_quiet(const struct diagnosed_host *host)
{
	return host->is_synchronous && host->quiet_s > 0;
}

static bool has_risky_kernel(const struct diagnosed_host *host)
{
	return host->had_sample && !host->had_qps && host->qp_race == QP_RISK_UNFIXED;
}

static bool has_unchecked_kernel(const struct diagnosed_host *host)
{
	return host->had_sample && !host->had_qps && host->qp_race > QP_RISK_UNFIXED;
}

static bool lacks_processes(const struct diagnosed_host *host)
{
	return host->had_sample && !host->had_qps && !host->had_ranks && !host->qp_race;
}

/* clang-format off */
static const struct {
	bool (*applies)(const struct diagnosed_host *host);
	const char *before, *after; /* the hosts */
} host_gaps[] = {
	{ was_unread, "Not read, for all or a part of the time: ", ". The cause may lie there." },
	{ has_gap, "A part of the time is missing on ", ", where the recording has a gap or the clock was stepped." },
	{ has_no_bytes, "No byte counter follows the traffic on ", ", so steps and rails are not judged there." },
	{ was_read_slowly, "The reads of ", " were too slow to show bursts, so a slow rail cannot be told from a slow host there. Record with --bursts." },
	{ has_gone_quiet, "The traffic of ", " has stopped, but not yet for long enough to tell a stall from a pause. Watch for longer." },
	{ has_risky_kernel, "QPs were not read on ", ", where reading QPs can crash the kernel (CVE-2026-92512). --processes takes that risk, and would add QPs in error." },
	{ has_unchecked_kernel, "QPs were not read on ", ", where rdmatop could not read the kernel's symbols, and so cannot tell whether reading QPs can crash it (CVE-2026-92512). --processes takes that risk, and would add QPs in error." },
	{ lacks_processes, "Processes were not read on ", ". With --processes, on the host's own kernel, they would add job ids, QPs in error, and ranks that are stopped or gone." },
};
/* clang-format on */

static int finish(struct buffer *text, strings *unseen)
{
	int err = text->bytes.count ? strings_add(unseen, buffer_string(text)) : 0;

	err = text->failed ? -ENOMEM : err;
	buffer_free(text);
	return err;
}

static int add_capitalised(const strings *sentences, strings *unseen)
{
	for (size_t i = 0; sentences && i < sentences->count; i++) {
		const char *sentence = sentences->items[i];
		struct buffer text = { 0 };

		buffer_printf(&text, "%c%s.", toupper((unsigned char)*sentence), sentence + 1);
		if (finish(&text, unseen))
			return -ENOMEM;
	}
	return 0;
}

/* Without hosts there is none. */
static int add_sentence(const struct diagnosis *diagnosis, const char *before,
			const host_indexes *hosts, const char *after, strings *unseen)
{
	struct buffer text = { 0 };

	if (hosts->count) {
		buffer_text(&text, before);
		diagnosis_put_hosts(&text, diagnosis, hosts);
		buffer_text(&text, after);
	}
	return finish(&text, unseen);
}

static int list_host_gaps(const struct diagnosis *diagnosis, strings *unseen)
{
	host_indexes hosts = { 0 };
	int err = 0;

	array_each (gap, host_gaps) {
		if (diagnosis->scrape_limits &&
		    (gap->applies == was_read_slowly || gap->applies == lacks_processes))
			continue;
		hosts.count = 0;
		for (uint32_t i = 0; i < diagnosis->hosts.count; i++)
			if (*diagnosis->hosts.items[i].name &&
			    (!diagnosis->hosts.items[i].is_switch || gap->applies == was_unread) &&
			    gap->applies(&diagnosis->hosts.items[i]) && vec_push(&hosts, i))
				err = -ENOMEM;
		if (!err)
			err = add_sentence(diagnosis, gap->before, &hosts, gap->after, unseen);
	}
	vec_free(&hosts);
	return err;
}

/* A line for each reason, at the first host that has it. */
static int list_gpu_gaps(const struct diagnosis *diagnosis, strings *unseen)
{
	host_indexes hosts = { 0 };
	int err = 0;

	vec_each (host, &diagnosis->hosts) {
		struct buffer text = { 0 };
		bool is_first = *host->gpu_gap;

		hosts.count = 0;
		for (uint32_t i = 0; is_first && i < diagnosis->hosts.count; i++) {
			if (strcmp(diagnosis->hosts.items[i].gpu_gap, host->gpu_gap) != 0)
				continue;
			is_first = &diagnosis->hosts.items[i] >= host;
			text.failed |= vec_push(&hosts, i) != 0;
		}
		if (is_first) {
			buffer_text(&text, "A GPU on ");
			diagnosis_put_hosts(&text, diagnosis, &hosts);
			buffer_printf(
				&text,
				" was not read in full, so it may be throttled or idle unseen. %s.",
				host->gpu_gap);
		}
		if (finish(&text, unseen))
			err = -ENOMEM;
	}
	vec_free(&hosts);
	return err;
}

static bool is_irregular(const struct job_summary *job)
{
	return job->has_run && !job->is_synchronous;
}

static bool has_few_steps(const struct job_summary *job)
{
	return !is_irregular(job) && !job->has_baseline && !(job->step_s > 0 && !job->is_running);
}

static bool has_short_bursts(const struct job_summary *job)
{
	return job->is_synchronous && !isnan(job->busy_share) && isnan(job->busy_per_s);
}

/* clang-format off */
static const struct {
	bool (*applies)(const struct job_summary *job);
	const char *before, *after; /* the hosts */
} job_gaps[] = {
	{ is_irregular, "The traffic of ", " repeats no step and is not steady, so it is not judged as a job. Inference and storage look like that, and so does a job with too few steps so far." },
	{ has_few_steps, "Too few steps were seen on ", " to tell a change of pace. Watch for longer with --duration." },
	{ has_short_bursts, "The bursts on ", " are shorter than three reads, so the rails' speeds are not compared. Read faster, as with --bursts=2ms." },
};
/* clang-format on */

static int list_job_gaps(const struct diagnosis *diagnosis, strings *unseen)
{
	host_indexes hosts = { 0 };
	int err = 0;

	array_each (gap, job_gaps) {
		hosts.count = 0;
		vec_each (job, &diagnosis->jobs.all)
			if (gap->applies(&job->summary) &&
			    vec_append(&hosts, job->hosts.items, job->hosts.count))
				err = -ENOMEM;
		host_indexes_tidy(&hosts);
		if (!err)
			err = add_sentence(diagnosis, gap->before, &hosts, gap->after, unseen);
	}
	vec_free(&hosts);
	return err;
}

int diagnosis_list_unseen(const struct diagnosis *diagnosis, bool has_against, strings *unseen)
{
	static const char *const unread[2][2] = {
		{ "GPUs, CPUs and switches are not read.", "GPUs and switches are not read." },
		{ "CPUs and switches are not read.", "Switches are not read." }
	};
	bool has_gpus = false, has_waits = false;

	if (add_capitalised(diagnosis->unseen, unseen) ||
	    add_capitalised(diagnosis->scrape_limits, unseen) ||
	    list_host_gaps(diagnosis, unseen) || list_gpu_gaps(diagnosis, unseen) ||
	    list_job_gaps(diagnosis, unseen))
		return -ENOMEM;
	if (diagnosis->episodes.overflowed &&
	    strings_add(
		    unseen,
		    "There were more findings than can be kept, and the later ones are left out."))
		return -ENOMEM;
	if (!diagnosis->jobs.all.count)
		return strings_add(unseen,
				   "No job's traffic was seen, so there were too few steps to "
				   "judge. A job that had already hung looks the same as none.");
	if (!has_against &&
	    strings_add(unseen, "A job that was slow from the start, on all rails alike, looks "
				"sound. Compare it with a good run through --against."))
		return -ENOMEM;
	vec_each (host, &diagnosis->hosts) {
		has_gpus |= host->had_gpus;
		has_waits |= host->has_waits;
	}
	return strings_add(unseen, unread[has_gpus][has_waits]);
}
