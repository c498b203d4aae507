/* The verdict first, to be pasted into a ticket; then what it rests on. */
#include "output/diagnosis/against.h"
#include "output/grid.h"
#include "util/ranges.h"

#define MOST_VERDICTS 3
#define MOST_LISTED 40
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

	if (!strcmp(since.text, until.text))
		buffer_printf(out, "at %s", since.text);
	else
		buffer_printf(out, "from %s to %s", since.text, until.text);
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
		buffer_text(out, "On ");
		diagnosis_put_hosts(out, diagnosis, &episode->hosts);
		buffer_text(out, ", ");
		put_span(out, diagnosis, episode);
		buffer_text(out, ": ");
	}
	verdict_put(out, &episode->finding, "\n");
}

/* Those that last come first. Returns how many there were. */
static size_t put_job_verdicts(struct buffer *out, const struct diagnosis *diagnosis)
{
	size_t count = 0;

	for (int has_ended = 0; has_ended < 2; has_ended++)
		vec_each (episode, &diagnosis->episodes.all)
			if (episode->finding.job &&
			    (episode->until_wall_ns != NEVER) == has_ended &&
			    count++ < MOST_VERDICTS)
				put_job_verdict(out, diagnosis, episode);
	if (count > MOST_VERDICTS)
		buffer_printf(out, "Further verdicts, which are among the episodes: %zu.\n",
			      count - MOST_VERDICTS);
	return count;
}

static void put_no_verdict(struct buffer *out, const struct diagnosis *diagnosis)
{
	const struct diagnosed_job *job = diagnosis->jobs.all.items;
	bool was_read = false;

	vec_each (host, &diagnosis->hosts)
		was_read |= host->had_sample;
	if (!was_read)
		buffer_text(out, "No verdict: no host could be read.\n");
	else if (!diagnosis->jobs.all.count)
		buffer_text(out, "No verdict: no job's traffic was seen.\n");
	else if (diagnosis->jobs.all.count == 2)
		buffer_text(out,
			    "Neither job was seen to slow down or stall, and no rail was slow.\n");
	else if (diagnosis->jobs.all.count > 2)
		buffer_printf(out,
			      "None of the %zu jobs was seen to slow down or stall, and no rail "
			      "was slow.\n",
			      diagnosis->jobs.all.count);
	else if (!job->summary.has_run && seconds(diagnosis->watched_ns) < BRIEF_S)
		buffer_printf(
			out,
			"No verdict: job %s was watched too briefly. Watch for 30 s or more.\n",
			job->summary.id);
	else if (!job->summary.has_run)
		buffer_printf(out,
			      "No verdict: job %s was not seen to run. It may have hung, so watch "
			      "for 30 s or more.\n",
			      job->summary.id);
	else if (isnan(job->summary.step_s))
		buffer_text(out, "No verdict: too few steps were seen. No stall or slow rail was "
				 "seen either.\n");
	else
		buffer_printf(out, "Steps take %s. The job was not seen to slow down or stall%s.\n",
			      units_seconds(job->summary.step_s).text,
			      isnan(job->summary.busy_per_s) ? "; its rails could not be compared"
							     : ", and no rail was slow");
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
	const struct episode *worst = diagnosis->episodes.all.items;
	double span_s = seconds(diagnosis->to_wall_ns - diagnosis->from_wall_ns);

	vec_each (host, &diagnosis->hosts)
		span_s = host->has_gap ? seconds(diagnosis->watched_ns) : span_s;
	if (!put_job_verdicts(out, diagnosis)) {
		put_no_verdict(out, diagnosis);
		if (diagnosis->episodes.all.count && worst->finding.severity > SEVERITY_INFO) {
			buffer_text(out, "The worst finding is on ");
			put_place(out, diagnosis, worst);
			buffer_text(out, ", ");
			put_span(out, diagnosis, worst);
			buffer_printf(out, ": %s.\n", finding_message(&worst->finding).text);
		} else if (diagnosis->outliers.count) {
			buffer_text(out, "One total stands out, on ");
			put_outlier(out, diagnosis, diagnosis->outliers.items, ". ");
		}
	}
	if (against)
		against_put_verdicts(out, diagnosis, against);
	buffer_printf(out, "Watched %zu host%s for %s from %s, or %s local time (%s).\n",
		      diagnosis->hosts.count, diagnosis->hosts.count == 1 ? "" : "s",
		      units_duration(span_s < 1 ? span_s : round(span_s)).text,
		      units_timestamp(diagnosis->from_wall_ns, false).text,
		      units_time_of_day(diagnosis->from_wall_ns).text,
		      diagnosis->source.demo ? "DEMO, simulated"
					     : host_source_name(&diagnosis->source));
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

		grid_add(&grid, *summary->id ? summary->id : "-", false);
		grid_add(&grid, isnan(summary->step_s) ? "-" : units_seconds(summary->step_s).text,
			 true);
		grid_add(&grid, units_fixed(fmax(summary->steps, 0), 0).text, true);
		grid_add_cell(&grid, cell_number(summary->busy_share), UNIT_SHARE);
		grid_add_cell(&grid, cell_number(gbps(summary->busy_per_s)), UNIT_GBPS);
		buffer_clear(&hosts);
		diagnosis_put_hosts(&hosts, diagnosis, &job->hosts);
		grid_add(&grid, buffer_string(&hosts), false);
		grid_end_row(&grid);
	}
	grid_print(&grid, out, 2);
	grid_free(&grid);
	buffer_free(&hosts);
}

static void put_episodes(struct buffer *out, const struct diagnosis *diagnosis, bool color)
{
	size_t count = diagnosis->episodes.all.count;

	buffer_text(out, "\nEpisodes\n");
	for (size_t i = 0; i < MIN(count, MOST_LISTED); i++) {
		const struct episode *episode = &diagnosis->episodes.all.items[i];

		buffer_text(out, "  ");
		grid_put_severity(out, episode->finding.severity, color);
		buffer_printf(out, " %s on ", finding_name(&episode->finding));
		put_place(out, diagnosis, episode);
		buffer_text(out, ", ");
		put_span(out, diagnosis, episode);
		buffer_text(out, "\n      ");
		if (episode->times > 1)
			buffer_printf(out, "The first of %zu: ", episode->times);
		buffer_printf(out, "%s.\n", finding_message(&episode->finding).text);
		if (!episode->finding.job)
			buffer_printf(out, "      %s\n", finding_hint(&episode->finding));
	}
	if (count > MOST_LISTED)
		buffer_printf(out, "  and %zu more, which --json lists\n", count - MOST_LISTED);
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
	vec_each (outlier, &diagnosis->outliers) {
		buffer_text(out, "  ");
		put_outlier(out, diagnosis, outlier, ": ");
	}
	out->failed |= diagnosis_list_unseen(diagnosis, against, &unseen) != 0;
	buffer_text(out, "\nNot seen\n");
	vec_each (line, &unseen)
		buffer_printf(out, "  %s\n", *line);
	strings_free(&unseen);
}
