/* The verdict first, to be pasted into a ticket; then what it rests on. */
#include "output/diagnosis/against.h"
#include "output/grid.h"
#include "util/ranges.h"

#define MOST_VERDICTS 3
/* Of jobs, and of episodes. With these a cluster's report fits on two screens. */
#define MOST_LISTED 6
#define BRIEF_S 3.5
#define DATED_NS (NS_PER_S * 3600 * 23)

static bool needs_dates(const struct diagnosis *diagnosis)
{
	return diagnosis->to_wall_ns - diagnosis->from_wall_ns >= DATED_NS;
}

static void put_span(struct buffer *out, const struct diagnosis *diagnosis,
		     const struct episode *episode)
{
	struct number_text (*spell)(int64_t wall_ns) =
		needs_dates(diagnosis) ? units_local_time : units_time_of_day;
	struct number_text since = spell(episode->finding.since_wall_ns),
			   until = episode->until_wall_ns == NEVER
					   ? (struct number_text){ "the end" }
					   : spell(episode->until_wall_ns);

	if (!strcmp(since.text, until.text) && !episode->finding.is_older)
		buffer_printf(out, "at %s", since.text);
	else
		buffer_printf(out, "from %s%s to %s", since.text,
			      finding_or_earlier(&episode->finding), until.text);
}

static void put_place(struct buffer *out, const struct diagnosis *diagnosis,
		      const struct episode *episode)
{
	diagnosis_put_hosts(out, diagnosis, &episode->hosts);
	buffer_text(out, episode->devices.count ? " " : "");
	ranges_put(out, (const char **)episode->devices.items, episode->devices.count);
}

static void put_job_verdict(struct buffer *out, const struct diagnosis *diagnosis,
			    const struct episode *episode)
{
	if (diagnosis->jobs.all.count > 1 || episode->until_wall_ns != NEVER ||
	    needs_dates(diagnosis)) {
		if (*episode->job_id && diagnosis->jobs.all.count > 1)
			buffer_printf(out, "Job %s on ", episode->job_id);
		else
			buffer_text(out, "On ");
		diagnosis_put_hosts(out, diagnosis, &episode->hosts);
		buffer_text(out, ", ");
		put_span(out, diagnosis, episode);
		buffer_text(out, ": ");
	}
	verdict_put(out, &episode->finding, "\n");
}

/* A job that was silent when we came, and has since begun to run, was only starting. */
static bool is_worth_leading(const struct episode *episode)
{
	return episode->finding.job &&
	       (episode->finding.rule != RULE_JOB_FOUND_QUIET || episode->until_wall_ns == NEVER);
}

/* The warnings, or else the infos, after count others. Returns how many there are with those. */
static size_t put_job_verdicts(struct buffer *out, const struct diagnosis *diagnosis,
			       bool are_infos, size_t count)
{
	const struct episode *all = diagnosis->episodes.all.items,
			     *end = all + diagnosis->episodes.all.count;

	/* They are sorted by how many hosts they have. Among equals, those that last come first. */
	for (const struct episode *first = all, *next = all; first < end; first = next) {
		while (next < end && next->hosts.count == first->hosts.count)
			next++;
		for (int has_ended = 0; has_ended < 2; has_ended++)
			for (const struct episode *own = first; own < next; own++)
				if (is_worth_leading(own) &&
				    (own->finding.severity == SEVERITY_INFO) == are_infos &&
				    (own->until_wall_ns != NEVER) == has_ended &&
				    count++ < MOST_VERDICTS)
					put_job_verdict(out, diagnosis, own);
	}
	if (are_infos && count > MOST_VERDICTS)
		buffer_printf(out, "Further verdicts, which are among the episodes: %zu.\n",
			      count - MOST_VERDICTS);
	return count;
}

static bool sends_pauses(const struct episode *episode)
{
	const struct counter *counter = finding_counter(&episode->finding);

	return counter && (counter->flags & COUNTER_OWN_PAUSE);
}

static bool only_waits(const struct episode *episode)
{
	return rules[episode->finding.rule].blame == BLAME_PEER ||
	       (finding_id(&episode->finding) == FINDING_CONGESTION && !sends_pauses(episode));
}

/* True if there is a warning about a job, and no such job has any of this episode's hosts. */
static bool is_beside_jobs(const struct diagnosis *diagnosis, const struct episode *own)
{
	bool has_verdict = false;

	vec_each (episode, &diagnosis->episodes.all) {
		if (!episode->finding.job || episode->finding.severity == SEVERITY_INFO)
			continue;
		has_verdict = true;
		vec_each (host, &episode->hosts)
			vec_each (other, &own->hosts)
				if (*host == *other)
					return false;
	}
	return has_verdict;
}

/* The worst of the ports' and hosts' own findings, and of those a cause before its victims. */
static void put_worst_finding(struct buffer *out, const struct diagnosis *diagnosis)
{
	const struct episode *worst = NULL;

	vec_each (episode, &diagnosis->episodes.all)
		if (!episode->finding.job && episode->finding.severity > SEVERITY_INFO &&
		    (!worst || (only_waits(worst) && !only_waits(episode) &&
				episode->finding.severity == worst->finding.severity)))
			worst = episode;
	if (!worst)
		return;
	buffer_text(out, is_beside_jobs(diagnosis, worst)
				 ? "Apart from that job, the worst finding is on "
				 : "The worst finding is on ");
	put_place(out, diagnosis, worst);
	buffer_text(out, ", ");
	put_span(out, diagnosis, worst);
	buffer_text(out, ": ");
	episode_put_message(out, diagnosis, worst, false);
	buffer_printf(out, ".%s\nAction: ",
		      sends_pauses(worst) ? " The pauses are sent from there." : "");
	if (worst->finding.severity == SEVERITY_FAULT && !only_waits(worst) &&
	    worst->hosts.count == 1 && worst->until_wall_ns == NEVER &&
	    !diagnosis->hosts.items[*worst->hosts.items].is_switch)
		buffer_printf(out, "Drain %s. ", diagnosis->hosts.items[*worst->hosts.items].name);
	buffer_printf(out, "%s\n", episode_hint(worst));
}

/* A silence that has no verdict yet. Returns false if there is none. */
static bool put_silence(struct buffer *out, const struct diagnosis *diagnosis)
{
	host_indexes hosts = { 0 };
	double quiet_s = INFINITY;
	bool is_any_a_job = false;

	vec_each (host, &diagnosis->hosts) {
		if (!(host->quiet_s > 0))
			continue;
		out->failed |= vec_push(&hosts, (uint32_t)(host - diagnosis->hosts.items)) != 0;
		quiet_s = MIN(quiet_s, host->quiet_s);
		is_any_a_job |= host->is_synchronous;
	}
	if (!hosts.count)
		return false;
	buffer_printf(out, "No data for %s on ", units_duration(round(quiet_s)).text);
	diagnosis_put_hosts(out, diagnosis, &hosts);
	buffer_text(
		out,
		is_any_a_job
			? ". The traffic has stopped, but not yet for long enough to tell a stall "
			  "from a pause.\n"
			: ". The processes remain. Their traffic was not seen to be a synchronous "
			  "job's, so they may have hung, or may wait for requests.\n");
	vec_free(&hosts);
	return true;
}

static void put_no_verdict(struct buffer *out, const struct diagnosis *diagnosis)
{
	const struct diagnosed_job *job = diagnosis->jobs.all.items;
	size_t synchronous = 0, judged = 0, compared = 0, unread = 0;
	bool was_read = false;
	const struct job_summary *muted = NULL;

	vec_each (host, &diagnosis->hosts)
		was_read |= host->had_sample;
	vec_each (other, &diagnosis->jobs.all) {
		job = other->summary.is_synchronous ? other : job;
		synchronous += other->summary.is_synchronous;
		unread += other->summary.is_synchronous ? other->summary.unread_hosts : 0;
		muted = other->summary.has_muted_verdict ? &other->summary : muted;
		judged += other->summary.has_baseline;
		compared += other->summary.has_baseline && other->summary.compares_rails;
	}
	if (!was_read)
		buffer_text(out, "No verdict: no host could be read.");
	else if (!diagnosis->jobs.all.count)
		buffer_text(out, "No verdict: no job's traffic was seen.");
	else if (muted)
		job_put_what_was_seen(out, muted);

	else if (synchronous > 1)
		buffer_printf(
			out,
			"Of %zu jobs, %zu had a pace to judge, and none of those was seen to slow "
			"down or stall. The rails of %zu could be compared, and none was slow.",
			synchronous, judged, compared);
	else if (!job->summary.has_run && seconds(diagnosis->watched_ns) < BRIEF_S)
		buffer_printf(out,
			      "No verdict: job %s was watched too briefly. Watch for 30 s or more.",
			      job->summary.id);
	else if (!job->summary.has_run)
		buffer_printf(out,
			      "No verdict: job %s was not seen to run. It may have hung, so watch "
			      "for 30 s or more.",
			      job->summary.id);
	else
		job_put_what_was_seen(out, &job->summary);
	if (synchronous > 1 && unread && !muted)
		buffer_printf(out, " But %zu of the jobs' hosts could not always be read.", unread);
	buffer_text(out, "\n");
}

static void put_outlier(struct buffer *out, const struct diagnosis *diagnosis,
			const struct outlier *outlier, const char *separator)
{
	buffer_printf(out, "%s %s%s%s.\n", diagnosis->hosts.items[outlier->host].name,
		      port_rail_name(outlier->finding.entity), separator,
		      finding_message(&outlier->finding).text);
}

static void put_verdict(struct buffer *out, const struct diagnosis *diagnosis,
			const struct diagnosis *against)
{
	bool has_suspect = false, has_warning = false, has_standing_warning = false, is_silent;
	struct number_text utc = units_timestamp(diagnosis->from_wall_ns, false),
			   local = units_time_of_day(diagnosis->from_wall_ns);
	size_t verdicts;
	double span_s = seconds(diagnosis->to_wall_ns - diagnosis->from_wall_ns);

	vec_each (host, &diagnosis->hosts)
		span_s = host->has_gap ? seconds(diagnosis->watched_ns) : span_s;
	vec_each (episode, &diagnosis->episodes.all) {
		has_warning |= episode->finding.severity > SEVERITY_INFO;
		has_standing_warning |= episode->finding.severity > SEVERITY_INFO &&
					episode->until_wall_ns == NEVER;
		has_suspect |= episode->finding.job && episode->finding.job->suspects.count;
	}
	is_silent = !has_standing_warning && put_silence(out, diagnosis);
	verdicts = put_job_verdicts(out, diagnosis, false, 0);
	if (!has_suspect)
		put_worst_finding(out, diagnosis);
	is_silent |= has_standing_warning && put_silence(out, diagnosis);
	if (!put_job_verdicts(out, diagnosis, true, verdicts) && !is_silent)
		put_no_verdict(out, diagnosis);
	if (!has_warning && diagnosis->outliers.count) {
		buffer_text(out, "One total stands out, on ");
		put_outlier(out, diagnosis, diagnosis->outliers.items, ". ");
	}
	if (against)
		against_put_verdicts(out, diagnosis, against);
	buffer_printf(out, "Watched %zu host%s for %s from %s", diagnosis->hosts.count,
		      diagnosis->hosts.count == 1 ? "" : "s",
		      units_duration(span_s < 1 ? span_s : round(span_s)).text, utc.text);
	if (!strstr(utc.text, local.text))
		buffer_printf(out, ", or %s local time", local.text);
	buffer_printf(out, " (%s).\n",
		      diagnosis->source.demo ? "DEMO, simulated"
					     : host_source_name(&diagnosis->source));
}

static bool is_among_largest(const struct diagnosis *diagnosis, const struct diagnosed_job *job)
{
	size_t larger = 0;

	vec_each (other, &diagnosis->jobs.all)
		if ((other->hosts.count > job->hosts.count ||
		     (other->hosts.count == job->hosts.count && other < job)) &&
		    ++larger == MOST_LISTED)
			return false;
	return true;
}

static void put_jobs(struct buffer *out, const struct diagnosis *diagnosis)
{
	static const char *const titles[] = { "STEP", "STEPS", "BUSY", "BUSY Gb/s" };
	struct buffer hosts = { 0 };
	struct grid grid = { 0 };

	buffer_text(out, "\nJobs\n");
	grid_add(&grid, "JOB", false);
	array_each (title, titles)
		grid_add(&grid, *title, true);
	grid_add(&grid, "HOSTS", false);
	grid_end_row(&grid);
	vec_each (job, &diagnosis->jobs.all) {
		const struct job_summary *summary = &job->summary;

		if (!is_among_largest(diagnosis, job))
			continue;
		grid_add(&grid,
			 *summary->id		   ? summary->id
			 : summary->is_synchronous ? "-"
						   : "other",
			 false);
		grid_add(&grid, isnan(summary->step_s) ? "-" : units_seconds(summary->step_s).text,
			 true);
		grid_add(&grid, units_fixed(floor(fmax(summary->steps, 0)), 0).text, true);
		grid_add_cell(&grid, cell_number(summary->busy_share), UNIT_SHARE);
		grid_add_cell(&grid, cell_number(gbps(summary->busy_per_s)), UNIT_GBPS);
		buffer_clear(&hosts);
		diagnosis_put_hosts(&hosts, diagnosis, &job->hosts);
		grid_add(&grid, buffer_string(&hosts), false);
		grid_end_row(&grid);
	}
	grid_print(&grid, out, 2);
	if (diagnosis->jobs.all.count > MOST_LISTED)
		buffer_printf(out, "  and %zu smaller, which --json lists\n",
			      diagnosis->jobs.all.count - MOST_LISTED);
	grid_free(&grid);
	buffer_free(&hosts);
}

/* True for the same finding of the same hosts and ports, as a link that flaps has many times. */
static bool repeats(const struct episode *later, const struct episode *first)
{
	bool is_same = !later->finding.job && later->finding.rule == first->finding.rule &&
		       later->finding.severity == first->finding.severity &&
		       later->finding.fact == first->finding.fact &&
		       later->finding.counter == first->finding.counter &&
		       later->hosts.count == first->hosts.count &&
		       later->devices.count == first->devices.count &&
		       !memcmp(later->hosts.items, first->hosts.items,
			       first->hosts.count * sizeof(*first->hosts.items));

	for (size_t i = 0; is_same && i < first->devices.count; i++)
		is_same = !strcmp(later->devices.items[i], first->devices.items[i]);
	return is_same;
}

static void put_episodes(struct buffer *out, const struct diagnosis *diagnosis, bool color)
{
	struct {
		const struct episode *first, *last;
		size_t repeats;
	} listed[MOST_LISTED] = { 0 };
	size_t count = 0, unlisted = 0;

	vec_each (episode, &diagnosis->episodes.all) {
		size_t at = 0;

		while (at < count && !repeats(episode, listed[at].first))
			at++;
		if (at == MOST_LISTED) {
			unlisted++;
		} else if (at == count) {
			listed[count++].first = episode;
		} else {
			listed[at].last = episode;
			listed[at].repeats++;
		}
	}
	buffer_text(out, "\nEpisodes\n");
	for (size_t i = 0; i < count; i++) {
		const struct episode *episode = listed[i].first;

		buffer_text(out, "  ");
		grid_put_severity(out, episode->finding.severity, color);
		buffer_printf(out, " %s on ", finding_name(&episode->finding));
		put_place(out, diagnosis, episode);
		buffer_text(out, ", ");
		put_span(out, diagnosis, episode);
		if (listed[i].repeats) {
			buffer_printf(out, "; and %zu more time%s, last ", listed[i].repeats,
				      listed[i].repeats > 1 ? "s" : "");
			put_span(out, diagnosis, listed[i].last);
		}
		buffer_text(out, "\n      ");
		episode_put_message(out, diagnosis, episode, true);
		buffer_text(out, ".\n");
		if (!episode->finding.job)
			buffer_printf(out, "      %s\n", episode_hint(episode));
	}
	if (unlisted)
		buffer_printf(out, "  and %zu more, which --json lists\n", unlisted);
}

void diagnosis_write_text(const struct diagnosis *diagnosis, const struct diagnosis *against,
			  bool color, struct buffer *out)
{

	strings unseen = { 0 };

	put_verdict(out, diagnosis, against);
	if (diagnosis->jobs.all.count)
		put_jobs(out, diagnosis);
	if (against)
		against_put_rails(out, diagnosis, against);
	if (diagnosis->episodes.all.count)
		put_episodes(out, diagnosis, color);
	buffer_text(out, diagnosis->outliers.count ? "\nTotals since boot that stand out\n" : "");
	for (size_t i = 0; i < MIN(diagnosis->outliers.count, MOST_VERDICTS); i++) {
		buffer_text(out, "  ");
		put_outlier(out, diagnosis, &diagnosis->outliers.items[i], ": ");
	}
	out->failed |= diagnosis_list_unseen(diagnosis, against, &unseen) != 0;
	buffer_text(out, "\nNot seen\n");
	vec_each (line, &unseen)
		buffer_printf(out, "  %s\n", *line);
	strings_free(&unseen);
}
