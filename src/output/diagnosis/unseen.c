/* What a diagnosis could not judge, and what would help. */
#include "output/diagnosis/diagnosis.h"

#include <ctype.h>

#define ENOUGH_STEPS 10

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
	return host->has_gone_quiet;
}

static bool has_risky_kernel(const struct diagnosed_host *host)
{
	return host->had_sample && !host->had_processes && host->qp_race == QP_RISK_UNFIXED;
}

static bool has_unchecked_kernel(const struct diagnosed_host *host)
{
	return host->had_sample && !host->had_processes && host->qp_race > QP_RISK_UNFIXED;
}

static bool lacks_processes(const struct diagnosed_host *host)
{
	return host->had_sample && !host->had_processes && !host->qp_race;
}

/* clang-format off */
static const struct {
	bool (*applies)(const struct diagnosed_host *host);
	const char *before, *after; /* the hosts */
} host_gaps[] = {
	{ was_unread, "Not read, for all or a part of the time: ", ". The cause may lie there." },
	{ has_gap, "A part of the time is missing on ", ", where the recording has a gap or the clock was stepped." },
	{ has_no_bytes, "No byte counter follows the traffic on ", ", so steps and rails are not judged there." },
	{ was_read_slowly, "The reads of ", " were too slow to show bursts, so a slow rail or a short step is missed there. Record with --bursts, and upgrade an rdmatop that lacks it." },
	{ has_gone_quiet, "The traffic of ", " has stopped, but not yet for long enough to tell a stall from a pause. Watch for longer." },
	{ has_risky_kernel, "Processes were not read on ", ", where reading QPs can crash the kernel (CVE-2026-92512). --processes takes that risk, and would add job ids, QPs in error, and ranks that are stopped or gone." },
	{ has_unchecked_kernel, "Processes were not read on ", ", where rdmatop could not read the kernel's symbols, and so cannot tell whether reading QPs can crash it (CVE-2026-92512). --processes takes that risk, and would add job ids, QPs in error, and ranks that are stopped or gone." },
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

static int list_host_gaps(const struct diagnosis *diagnosis, strings *unseen)
{
	host_indexes hosts = { 0 };
	int err = 0;

	array_each (gap, host_gaps) {
		struct buffer text = { 0 };

		if (diagnosis->scrape_limits &&
		    (gap->applies == was_read_slowly || gap->applies == lacks_processes))
			continue;
		hosts.count = 0;
		for (uint32_t i = 0; i < diagnosis->hosts.count; i++)
			if (*diagnosis->hosts.items[i].name &&
			    gap->applies(&diagnosis->hosts.items[i]))
				text.failed |= vec_push(&hosts, i) != 0;
		if (hosts.count) {
			buffer_text(&text, gap->before);
			diagnosis_put_hosts(&text, diagnosis, &hosts);
			buffer_text(&text, gap->after);
		}
		if (finish(&text, unseen))
			err = -ENOMEM;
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

static int list_job_gaps(const struct diagnosis *diagnosis, const struct diagnosed_job *job,
			 strings *unseen)
{
	const struct job_summary *summary = &job->summary;
	struct buffer text = { 0 };

	if (!(summary->steps >= ENOUGH_STEPS)) {
		buffer_printf(&text, "Too few steps were seen (%.0f) on ", fmax(summary->steps, 0));
		diagnosis_put_hosts(&text, diagnosis, &job->hosts);
		buffer_text(&text, " to tell a change of pace. Watch for longer with --duration; "
				   "traffic without gaps shows no steps at all.");
	}
	if (finish(&text, unseen))
		return -ENOMEM;
	if (!isnan(summary->busy_share) && isnan(summary->busy_per_s)) {
		buffer_text(&text, "The bursts on ");
		diagnosis_put_hosts(&text, diagnosis, &job->hosts);
		buffer_text(&text, " are shorter than three reads, so the rails' speeds are not "
				   "compared. Read faster, as with --bursts=2ms.");
	}
	return finish(&text, unseen);
}

int diagnosis_list_unseen(const struct diagnosis *diagnosis, bool has_against, strings *unseen)
{
	if (add_capitalised(diagnosis->unseen, unseen) ||
	    add_capitalised(diagnosis->scrape_limits, unseen) ||
	    list_host_gaps(diagnosis, unseen) || list_gpu_gaps(diagnosis, unseen))
		return -ENOMEM;
	vec_each (job, &diagnosis->jobs.all)
		if (list_job_gaps(diagnosis, job, unseen))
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
	vec_each (host, &diagnosis->hosts)
		if (host->had_gpus)
			return strings_add(unseen, "CPUs and switches are not read.");
	return strings_add(unseen, "GPUs, CPUs and switches are not read.");
}
