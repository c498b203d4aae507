#include "cli/session.h"
#include "cable/neighbors.h"
#include "cli/signals.h"
#include "fabric/fabric.h"
#include "fabric/simulation.h"
#include "output/diagnosis/diagnosis.h"
#include "record/read/replay.h"
#include "source/demo/demo.h"
#include "source/local.h"
#include "util/text.h"

#include <sys/resource.h>
#include <unistd.h>

/* Left for the readers' sockets and folders, and for output. */
#define RESERVED_FDS 320
#define MOST_FDS 65536

#define LONGEST_GPU_WAIT_NS (60 * NS_PER_S)
#define VIEWERS_GPU_WAIT_NS (8 * NS_PER_S) /* a viewer gives a silent host 12 s */

/* The ring is transport, and only has to ride out a consumer's hiccup. */
#define RING_BYTES (2 << 20)
#define RING_BYTES_A_PORT 768
#define RING_BYTES_FOR_COUNTERS 2048
#define RING_BYTES_FOR_GPUS 16384
#define LEAST_RING_SAMPLES 8
#define RING_SAMPLES_A_HOST 4
#define USUAL_PORTS 8 /* more may appear later */

#define SETTLE_NS (100 * NS_PER_MS)

static struct session *session_of(struct feed *feed)
{
	return container_of(feed, struct session, ring_feed);
}

static int read_ring(struct feed *feed, const struct sample **sample, struct error *error)
{
	return ring_read(session_of(feed)->pipeline.ring, sample, error);
}

static void set_wants(struct feed *feed, uint32_t host, unsigned int wants)
{
	struct session *session = session_of(feed);

	pipeline_set_wants(&session->pipeline, host, wants);
	if (session->capture)
		capture_nudge(session->capture);
}

static bool toggle_bursts(struct feed *feed)
{
	struct pipeline *pipeline = &session_of(feed)->pipeline;

	pipeline->with_bursts = !pipeline->with_bursts;
	return pipeline->with_bursts;
}

static int64_t interval_of(const struct session *session, int64_t asked_ns)
{
	return MAX(asked_ns, session->source ? session->source->least_interval_ns : 0);
}

static void set_interval(struct feed *feed, int64_t interval_ns)
{
	feed->interval_ns = interval_of(session_of(feed), interval_ns);
	capture_set_interval(session_of(feed)->capture, feed->interval_ns);
}

/* Raise the limit on open files as far as we may, and say how many are to spare. */
static size_t spare_fds(void)
{
	struct rlimit limit, raised;

	if (getrlimit(RLIMIT_NOFILE, &limit))
		return 0;
	raised = (struct rlimit){ MAX(limit.rlim_cur, MIN(limit.rlim_max, MOST_FDS)),
				  limit.rlim_max };
	if (!setrlimit(RLIMIT_NOFILE, &raised))
		limit = raised;
	return MIN(limit.rlim_cur, MOST_FDS) - MIN(limit.rlim_cur, RESERVED_FDS);
}

/* A run that ends by itself may be over before a slow NVML has started. */
static int64_t gpu_wait_ns(const struct plan *plan)
{
	if (!plan_is_bounded(plan))
		return 0;
	return plan->has_viewer ? VIEWERS_GPU_WAIT_NS : LONGEST_GPU_WAIT_NS;
}

static int open_fabric(struct session *session, struct error *error)
{
	const struct plan *plan = session->plan;
	bool is_demo = plan->input == INPUT_DEMO_FABRIC;
	struct fabric_config config = { .transport =
						is_demo ? demo_fabric_new(clock_system()) : NULL,
					.filter = &plan->filter,
					.name_map = plan->name_map,
					.clock = clock_system(),
					.per_s = is_demo ? 0 : MAD_SAFE_PER_S,
					.must_stop = signals_stop_requested,
					.is_demo = is_demo };
	int err;

	if (!is_demo && isatty(STDERR_FILENO))
		fputs("rdmatop: discovering the fabric\n", stderr);
	err = fabric_open(&session->source, &config, error);
	if (!err && interval_of(session, plan->interval_ns) != plan->interval_ns)
		fprintf(stderr,
			"rdmatop: warning: to keep the load on this fabric low, it is read every "
			"%s\n",
			units_duration(seconds(session->source->least_interval_ns)).text);
	return err;
}

static int open_source(struct session *session, struct error *error)
{
	const struct plan *plan = session->plan;
	struct local_config config = {
		.sysfs = plan->sysfs,
		.filter = &plan->filter,
		.spare_fds = spare_fds(),
		.may_be_empty = plan->command || plan->listen || plan->needs_no_device,
		.judges_absence = plan->check || plan->has_viewer,
		.no_ethtool = plan->no_ethtool,
		.with_processes = plan->wants & (WANT_PROCESSES | WANT_PROCESSES_IF_SAFE),
		.with_gpus = plan->wants & WANT_GPUS,
		.gpus_suffice = plan->asks_for_gpus,
		.gpu_wait_ns = gpu_wait_ns(plan),
		.must_stop = signals_stop_requested,
		.qps_per_s = (unsigned int)plan->qps_per_s,
		.burst_period_ns = plan->burst_period_ns,
	};
	struct demo_config demo = { &plan->filter, plan->story, plan->burst_period_ns };
	int err = 0;

	if (plan_watches_fabric(plan))
		return open_fabric(session, error);
	if (plan->input == INPUT_DEMO)
		err = demo_open(&session->source, &demo, error);
	else if (plan->input == INPUT_LOCAL)
		err = local_open(&session->source, &config, error);
	if (err == -ENXIO && plan->reads_neighbors && !plan->sysfs)
		err = umad_ports_open(&session->source, &plan->filter, error);
	return !err && plan->reads_neighbors
		       ? neighbors_open(&session->source, plan->name_map, error)
		       : err;
}

static size_t ring_capacity(const struct session *session)
{
	size_t port_bytes = RING_BYTES_A_PORT +
			    (session->pipeline.wants & WANT_COUNTERS ? RING_BYTES_FOR_COUNTERS : 0);
	size_t gpu_bytes = session->pipeline.wants & WANT_GPUS ? RING_BYTES_FOR_GPUS : 0;
	size_t ports = MAX(session->source ? session->source->port_count : 0, USUAL_PORTS);

	if (session->pipeline.delivery == DELIVER_TIMES)
		return 0;
	/* So that the log keeps its order across hosts. */
	if (session->pipeline.delivery == DELIVER_NEWS)
		return RING_MOST_EVENTS / 10;
	return MAX(RING_BYTES / (sizeof(struct sample) + ports * port_bytes + gpu_bytes),
		   LEAST_RING_SAMPLES) +
	       RING_SAMPLES_A_HOST * MAX(session->plan->hosts.count,
					 session->source ? session->source->more_hosts : 0);
}

static int open_recorder(struct session *session, struct error *error)
{
	struct recorder_config config = { .cluster = session->cluster,
					  .ring = session->plan->command ? NULL
									 : session->pipeline.ring };
	int err = recording_output_open(&session->output, session->plan, config, error);

	session->pipeline.record = recorder_add;
	session->pipeline.recorder = session->output.recorder;
	return err;
}

static int open_live(struct session *session, struct error *error)
{
	const struct plan *plan = session->plan;
	bool on_screen = plan->product == PRODUCT_SCREEN;
	struct pipeline *pipeline = &session->pipeline;
	int err = open_source(session, error);

	if (err)
		return err;
	pipeline->cluster = session->cluster;
	pipeline->editor = cabling_editor(session->cabling);
	pipeline->source = session->source;
	pipeline->delivery = on_screen || plan->format->snapshot ? DELIVER_TIMES
			     : plan->product == PRODUCT_SAMPLES	 ? DELIVER_SAMPLES
								 : DELIVER_NEWS;
	pipeline->wants = plan->wants;
	/* A story cannot be followed without them. */
	pipeline->with_bursts = on_screen && plan->story;
	if (on_screen)
		pipeline_set_wants(pipeline, 0, WANT_GPU_PLACES);
	pipeline->ring = ring_new(ring_capacity(session));
	if (!pipeline->ring)
		return error_system(error, -errno, "cannot start");
	session->ring_feed =
		(struct feed){ .read = read_ring,
			       .fd = ring_fd(pipeline->ring),
			       .cluster = session->cluster,
			       .set_wants = set_wants,
			       .toggle_bursts =
				       pipeline->wants & WANT_BURSTS ? NULL : toggle_bursts,
			       .set_interval = session->source ? set_interval : NULL,
			       .interval_ns = interval_of(session, plan->interval_ns),
			       .hosts = &plan->hosts };
	session->feed = &session->ring_feed;
	return plan->record ? open_recorder(session, error) : 0;
}

static bool observe(void *context, const struct frame *frame, const struct sample *sample)
{
	struct session *session = context;

	recorded_runs_add(&session->runs, frame, sample);
	session->output.is_kept |= !frame->is_lead_in && !sample->baseline && sample->ports.count;
	return !session->output.recorder || recorder_add(session->output.recorder, frame, false);
}

static int open_excerpt(struct session *session, struct error *error)
{
	const struct plan *plan = session->plan;
	struct recorder_config config = { .cluster = session->cluster,
					  .replays = true,
					  .keeps_lead_in = plan->has_viewer,
					  .from_wall_ns = session->input.period.from_ns };

	if (catalog_has_path(&session->input.catalog, plan->record))
		return error_set(error, -EEXIST, "%s is being replayed: record somewhere else",
				 plan->record);
	return recording_output_open(&session->output, plan, config, error);
}

/* A period or a recorder's folder promises a stretch of time, and separate files do not. */
static void set_coverage(struct session *session)
{
	const struct plan *plan = session->plan;
	struct recording_input *input = &session->input;
	struct coverage *coverage = &session->coverage;
	bool is_promised = plan_has_period(plan) || plan->hosts.count;

	vec_each (recording, &input->catalog.all)
		is_promised |= recording->segments.count > 0;
	/* Folders may grow while they are read, one after another. */
	if (is_promised && input->catalog.all.count > 1 && !catalog_has_stream(&input->catalog))
		catalog_probe(&input->catalog);
	coverage->asked = input->period.to_ns ? input->period : ALL_TIME;
	if (coverage->asked.from_ns)
		coverage->asked.from_ns = MAX(coverage->asked.from_ns, input->catalog.span.from_ns);
	if (input->catalog.span.to_ns)
		coverage->asked.to_ns = MIN(coverage->asked.to_ns, input->catalog.span.to_ns);
	coverage->allows_pauses = !is_promised;
	coverage->end_slack_ns = input->fetch_ns;
}

static int open_replay(struct session *session, const struct cluster_config *cluster,
		       struct error *error)
{
	const struct plan *plan = session->plan;
	bool on_screen = plan->product == PRODUCT_SCREEN;
	struct replay_config config = {
		.catalog = &session->input.catalog,
		.filter = &plan->filter,
		.cluster = session->cluster,
		.wants = plan->wants | (on_screen ? WANT_BURSTS : 0),
		.interval_ns = plan->interval_ns,
		.count = plan->count,
		.duration_ns = plan->duration_ns,
		.observe = observe,
		.editor = cabling_editor(session->cabling),
		.context = session,
		.follows = on_screen,
	};
	int err;

	spare_fds();
	session->runs = (struct recorded_runs){

		.judged_by = { cluster->expect, cluster->policy, cluster->asks_for_gpus,
			       cluster->since, .judges_jobs = cluster->judges_jobs,
			       .asks_for_verdicts = cluster->asks_for_verdicts },
		.wants = config.wants,
	};
	err = plan->prometheus ? prometheus_input_open(session, error)
			       : recording_input_open(&session->input, plan, error);
	config.period = session->input.period;
	config.stream = session->prometheus ? prom_source_stream(session->prometheus) : NULL;
	if (!err && !config.stream)
		set_coverage(session);
	if (!err)
		err = replay_open(&session->feed, &config, error);
	if (!err && plan->record)
		err = open_excerpt(session, error);
	if (!err && on_screen && session->feed->restart_at && !config.stream)
		err = survey_open(&session->survey, &config, cluster, error);
	return err;
}

int session_open(struct session *session, struct error *error)
{
	const struct plan *plan = session->plan;
	bool on_screen = plan->product == PRODUCT_SCREEN;
	struct cluster_config cluster = {
		.expect = plan->expect,
		.policy = plan->policy,
		.asks_for_gpus = plan->asks_for_gpus,

		.since = plan->since ? &session->since : NULL,
		.host_count = plan->hosts.count,
		.keeps_history = on_screen || plan->listen || plan->format->snapshot,
		.serves_peaks = plan->listen || plan->format->snapshot,
		.judges_jobs = on_screen || (plan->wants & WANT_RANKS),
		.asks_for_verdicts = plan->judges_jobs,
		.saves_state = plan->records_to_folder || (plan->record && plan_replays(plan)),
		.job = plan->running_job,
		.is_asked_about = plan->product == PRODUCT_DIAGNOSIS,
		.viewed_wants = on_screen && !plan_replays(plan) ? ~plan->wants : 0,
	};
	int err = plan->since ? earlier_read_since(plan, &session->since, error) : 0;

	session->check.threshold = plan->check;
	session->check.name_hosts =
		plan->hosts.count || plan_watches_fabric(plan) || plan_replays(plan);
	session->check.tells_times = plan_replays(plan);
	session->report.launch = plan->launch;
	session->summary.sorts_hosts = plan_sorts_hosts(plan);
	/* A check still judges the present, and then says that the past is unknown. */
	if (err && plan->check)
		fprintf(stderr, "rdmatop: warning: %s\n", error->text);
	else if (err)
		return err;
	err = plan->against ? earlier_read_against(plan, &session->against, error) : 0;
	if (!err && plan->cabling)
		err = cabling_open(&session->cabling, plan->cabling, plan->name_map, error);
	if (err)
		return err;
	session->cluster = allocated(cluster_new(&cluster));
	cluster_observe(session->cluster, check_observer(&session->check));
	if (plan->command)
		cluster_observe(session->cluster, report_observer(&session->report));
	if (plan->product == PRODUCT_SUMMARY)
		cluster_observe(session->cluster, summary_observer(&session->summary));
	if (plan->product == PRODUCT_DIAGNOSIS)
		cluster_observe(session->cluster, diagnosis_observer(&session->diagnosis));
	if (plan_replays(plan) && !on_screen)
		cluster_observe(session->cluster, coverage_observer(&session->coverage));
	if (plan_replays(plan))
		prometheus_notes_observe(session);
	/* BatchMode does not reach a jump host's ssh, which could open a dialog for every host. */
	if (plan->hosts.count)
		setenv("SSH_ASKPASS_REQUIRE", "never", 0);
	return plan_replays(plan) ? open_replay(session, &cluster, error)
				  : open_live(session, error);
}

int session_start(struct session *session, struct error *error)
{
	const struct plan *plan = session->plan;
	struct sink *sink = pipeline_sink(&session->pipeline);
	struct capture_config capture = { .source = session->source,
					  .clock = clock_system(),
					  .sink = sink,
					  .interval_ns = interval_of(session, plan->interval_ns),
					  .duration_ns = plan->duration_ns,
					  .count = plan->count };
	struct remote_hosts_config hosts = { .names = &plan->hosts,
					     .route = &plan->route,
					     .command = &plan->remote_command,
					     .sink = sink,

					     .interval_ns = plan->interval_ns,
					     .count = plan->count,
					     .duration_ns = plan->duration_ns };
	int err;

	if (session->feed->recorded)
		return 0;
	err = session->source ? capture_open(&session->capture, &capture)
			      : remote_hosts_open(&session->hosts, &hosts);
	return error_system(error, err, "cannot start the capture");
}

void session_stop(struct session *session)
{
	capture_close(session->capture);
	remote_hosts_close(session->hosts);
	session->capture = NULL;
	session->hosts = NULL;
}

static void list_unseen(struct session *session, bool has_read_all)
{
	const struct plan *plan = session->plan;

	vec_each (sentence, &plan->unseen)
		strings_add(&session->unseen, *sentence);
	cabling_conclude(session->cabling, &plan->filter, &session->unseen);
	if (*session->input.missing.text)
		strings_add(&session->unseen, session->input.missing.text);
	if (session->prometheus)
		prometheus_input_conclude(session);
	else if (plan_replays(plan) && plan->product != PRODUCT_SCREEN)
		replay_name_hosts(session->feed, &session->coverage);
	prometheus_notes_conclude(session);
	if (has_read_all)
		coverage_name_missing(&session->coverage, &plan->filter, &session->unseen);
	session->coverage.judges_ends = has_read_all && !plan_is_bounded(plan);
	coverage_conclude(&session->coverage, &session->unseen);
}

void session_warn(struct session *session, const struct sample *sample)
{
	uint64_t *said = vec_at(&session->absences, sample->host.index);
	uint64_t problem = sample->problem ? text_hash(TEXT_HASH_START, sample->problem) : 0;

	/* A silent switch has such a sample in every sweep. */
	if (problem && problem != *said)
		fprintf(stderr, "rdmatop: %s: %s\n", sample->host.name, sample->problem);
	*said = problem;
	vec_each (event, &sample->events)
		if (event->finding.rule == RULE_DAMAGED && !session->feed->recorded)
			fprintf(stderr, "rdmatop: warning: %s: %s\n", event->host_name,
				event->message.text);
	vec_each (event, &sample->events) {
		if (event->finding.rule != RULE_CABLE_UNREAD || session->feed->recorded ||
		    strings_contain(&session->problems, event->message.text))
			continue;
		strings_add(&session->problems, event->message.text);
		fprintf(stderr, "rdmatop: warning: %s%s%s\n",
			sample->host.remote ? event->host_name : "",
			sample->host.remote ? ": " : "", event->message.text);
	}
	if (!sample->host.qp_race || session->feed->recorded || session->has_warned ||
	    (session->plan->wants & (WANT_PROCESSES | WANT_PROCESSES_IF_SAFE)) ==
		    WANT_PROCESSES_IF_SAFE)
		return;
	fprintf(stderr, "rdmatop: warning: %s: %s\n", sample->host.name,
		qp_risk_warnings[sample->host.qp_race]);
	session->has_warned = true;
}

int session_conclude(struct session *session, bool has_read_all, struct writer *writer,
		     struct error *error)
{
	const struct plan *plan = session->plan;
	const struct diagnosis *against = plan->against ? &session->against : NULL;

	list_unseen(session, has_read_all);
	if (cluster_conclude(session->cluster))
		return error_system(error, -ENOMEM, "cannot judge the jobs");
	if (plan->product == PRODUCT_SUMMARY && plan->prints && writer)
		summary_write(&session->summary, plan_report_style(plan, writer->options.color),
			      &writer->out);
	if (plan->product != PRODUCT_DIAGNOSIS || !writer)
		return 0;
	session->diagnosis.unseen = &session->unseen;
	session->diagnosis.scrape_limits =
		session->notes.limits.count ? &session->notes.limits : NULL;
	if (!session->diagnosis.hosts.count)
		return error_set(error, -ENOMSG, "there was no sample to diagnose");
	if (plan->prints && plan->format == &format_json)
		diagnosis_write_json(&session->diagnosis, against, &writer->out);
	else if (plan->prints)
		diagnosis_write_text(&session->diagnosis, against, writer->options.color,
				     &writer->out);
	return 0;
}

int session_recording_fd(const struct session *session)
{
	return session->output.recorder && !session->output.folder ? session->output.file.fd : -1;
}

static void close_source(struct session *session)
{
	int64_t until_ns = clock_now_ns() + SETTLE_NS;
	struct source *source = session->source;

	/* A reader that is merely in the middle of a pass is not stuck. */
	for (;;) {
		session->stuck =
			source && source->is_busy && source->is_busy(source, &session->stuck_with);
		if (!session->stuck || clock_now_ns() >= until_ns)
			break;
		clock_sleep_until(clock_now_ns() + NS_PER_MS);
	}
	source_close(session->source);
}

int session_close(struct session *session, struct error *error)
{
	int err;

	session_stop(session);
	err = recording_output_close(&session->output, error);
	close_source(session);
	report_free(&session->report);
	summary_free(&session->summary);
	survey_close(session->survey);
	if (session->feed && session->feed->recorded) {
		if (*replay_warning(session->feed))
			fprintf(stderr, "rdmatop: warning: %s\n", replay_warning(session->feed));
		replay_close(session->feed);
	}
	prom_source_close(session->prometheus);
	catalog_free(&session->input.catalog);
	recorded_runs_free(&session->runs);
	if (err != -EBUSY)
		ring_free(session->pipeline.ring);
	cluster_free(session->cluster);
	cabling_close(session->cabling);
	vec_free(&session->absences);
	strings_free(&session->problems);
	cluster_state_free(&session->since);
	coverage_free(&session->coverage);
	prom_notes_free(&session->notes);
	diagnosis_free(&session->diagnosis);
	diagnosis_free(&session->against);
	return err;
}
