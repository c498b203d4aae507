#include "job_sim.h"
#include "cluster/cluster.h"
#include "counters/counters.h"
#include "output/diagnosis/diagnosis.h"
#include "source/gpus/values.h"
#include "util/text.h"

#include <stdio.h>

#define START_WALL_S 1.8e9

enum counter_place { TX_WORDS, RX_WORDS, SYMBOLS, DOWNS, WAITS, RETRIES, COUNTERS };

struct sim_port {
	struct entity *entity;
	struct burst_meter meter;
	size_t place;
	double bytes[2];
};

struct sim_host {
	size_t index;
	const struct planned_job *job;		    /* or NULL */
	struct sim_port ports[PLAN_MOST_RAILS + 1]; /* the last is for storage */
	struct shown_gpu gpus[PLAN_MOST_RAILS + 1]; /* the last is not used by the job */
	double skew_s, boot_s, read_s, frame_s, slow_s;
	bool is_lost;
};

struct sim {
	struct plan plan;
	struct sim_host hosts[PLAN_MOST_HOSTS];
	struct frame frame;
	struct cluster *cluster;
	struct diagnosis diagnosis;
	double interval_s; /* between frames that have no bursts */
	double found_s;
};

static void must(int err)
{
	if (err)
		abort();
}

static struct entity *describe(size_t port, bool is_rail)
{
	static const char *const names[COUNTERS] = {
		"port_xmit_data", "port_rcv_data",  "symbol_error",
		"link_downed",	  "port_xmit_wait", "req_transport_retries_exceeded"
	};
	struct entity *entity;
	char name[32];

	snprintf(name, sizeof(name), "mlx5_%zu", port);
	entity = entity_new((uint32_t)port + 1, name, 1);
	entity_set(entity, PORT_LINK_LAYER, "InfiniBand");
	entity_set(entity, PORT_DRIVER, "mlx5_core");
	entity_set(entity, PORT_BOARD, is_rail ? "MT_0000000838" : "MT_0000000223");
	for (enum counter_place i = 0; i < COUNTERS; i++)
		entity_add(entity, i == RETRIES ? ORIGIN_HW : ORIGIN_PMA, names[i]);
	entity = entity_seal(entity);
	must(!entity);
	return entity;
}

static int64_t clock_of(const struct sim_host *host, double at_s)
{
	return llround((host->boot_s + at_s) * 1e9);
}

static bool is_culprit(const struct plan *plan, const struct sim_host *host)
{
	return plan->culprits >> host->index & 1;
}

/* How long the trouble has lasted on this port; or a negative time if it is not there. */
static double troubled_s(const struct plan *plan, const struct sim_host *host, size_t port,
			 enum sign sign, double at_s)
{
	return plan->sign == sign && is_culprit(plan, host) && port == plan->rail
		       ? at_s - plan->trouble_s
		       : -1;
}

static double bytes_at(struct plan *plan, struct sim_host *host, size_t port, int direction,
		       double at_s)
{
	const struct planned_job *job = host->job;

	if (!job)
		return 0;
	if (port == plan->rails)
		return direction ? at_s * 2e8
				 : 4e9 * (CLAMP(at_s, job->saving_from_s, job->saving_to_s) -
					  job->saving_from_s);
	return transfers_total(&job->rails[(host->index - job->first_host) * job->stages /
					   job->hosts][plan->work ? 0 : port],
			       &host->ports[port].place, direction, at_s);
}

static void read_bytes(struct plan *plan, struct sim_host *host, double at_s)
{
	for (size_t port = 0; port <= plan->rails; port++) {
		struct sim_port *own = &host->ports[port];
		double seen_s =
			at_s + plan->raggedness * plan->period_s * (2 * plan_random(plan) - 1);

		for (int direction = 0; direction < 2; direction++)
			own->bytes[direction] = fmax(own->bytes[direction],
						     bytes_at(plan, host, port, direction, seen_s) +
							     1e12 + at_s * 2000);
		if (!plan->raw)
			burst_meter_add(
				&own->meter,
				&(struct byte_totals){
					{ (uint64_t)own->bytes[0], (uint64_t)own->bytes[1] },
					{ clock_of(host, at_s), clock_of(host, at_s) } });
	}
	host->read_s = at_s;
}

static void add_reading(struct frame *frame, uint32_t index, double value)
{
	must(frame_add_readings(
		frame,
		&(struct reading){ (uint64_t)MAX(value, 0), frame->time_ns, index, READING_OK },
		1));
}

/* The culprit's evidence, and its victims' noise. Another rail of another host has an old flaw. */
static void add_slow_readings(const struct plan *plan, const struct sim_host *host, size_t port,
			      double at_s, struct frame *frame)
{
	bool is_down = troubled_s(plan, host, port, SIGN_LINK_DOWN, at_s) >= 0;
	int lanes = troubled_s(plan, host, port, SIGN_LANES, at_s) >= 0 ? 2 : 4;
	double after_s = host->job == plan->jobs && port == plan->rail && !is_culprit(plan, host)
				 ? at_s - plan->trouble_s
				 : -1;
	bool has_flaw = plan->trouble && !plan->work && host->index == plan->bystander &&
			port == (plan->rail + 1) % plan->rails;

	add_reading(frame, ATTR_STATE, is_down ? STATE_DOWN : STATE_ACTIVE);
	add_reading(frame, ATTR_LINK_MBPS,
		    port == plan->rails ? 50000 : plan->link_gbps * 250 * lanes);
	add_reading(frame, ATTR_LANES, lanes);
	add_reading(frame, ATTR_PCIE_MTPS, plan->link_gbps * 80);
	add_reading(frame, ATTR_PCIE_LANES,
		    troubled_s(plan, host, port, SIGN_PCIE, at_s) >= 0 ? 8 : 16);
	add_reading(frame, ATTR_PCIE_MAX_MTPS, plan->link_gbps * 80);
	add_reading(frame, ATTR_PCIE_MAX_LANES, 16);
	add_reading(frame, ATTR_COUNT + SYMBOLS,
		    has_flaw ? 20 * at_s : 90 * troubled_s(plan, host, port, SIGN_SYMBOLS, at_s));
	add_reading(frame, ATTR_COUNT + DOWNS,
		    (host->index % 3 == 0) + is_down +
			    (troubled_s(plan, host, port, SIGN_FLAP, at_s) >= 0));
	add_reading(frame, ATTR_COUNT + WAITS,
		    plan->trouble == TROUBLE_SLOW_RAIL ? 4e6 * after_s : 0);
	add_reading(frame, ATTR_COUNT + RETRIES,
		    plan->trouble == TROUBLE_STALL && plan->sign && plan->sign != SIGN_STOPPED &&
			    plan->sign != SIGN_IDLE_GPU && after_s > 25);
}

static void add_processes(const struct plan *plan, const struct sim_host *host, size_t port,
			  double at_s, struct frame *frame)
{
	struct qp_snapshot *snapshot = qp_snapshot_new((uint32_t)port + 1);
	struct owner rank = { { "python", NULL,
				!plan->has_job_ids	  ? NULL
				: host->job == plan->jobs ? "7"
							  : "8" },
			      { 100 + (int64_t)port, 1000, -1, -1,
				troubled_s(plan, host, port, SIGN_STOPPED, at_s) >= 0 ? HALT_STOPPED
										      : -1 } };
	struct qp qp = {
		.span_ns = NS_PER_S, .port = 1, .type = QP_TYPE_RC, .state = QP_STATE_RTS
	};

	/* A daemon holds a QP on every port, and outlasts the job. */
	qp_snapshot_add_owner(snapshot, &(struct owner){ { "monitor" }, { 50, 0, -1, -1, -1 } });
	qp_snapshot_add_qp(snapshot, qp);
	if (host->job && port < plan->rails &&
	    at_s < host->job->end_s + 0.4 * (double)(host->index % 4) &&
	    troubled_s(plan, host, port, SIGN_VANISHED, at_s) < 0) {
		qp.owner = 1;
		qp.packets[0] = at_s < host->job->last_traffic_s ? 1000 : 0;
		qp_snapshot_add_owner(snapshot, &rank);
		qp_snapshot_add_qp(snapshot, qp);
	}
	snapshot = qp_snapshot_seal(snapshot);
	must(!snapshot || qp_snapshots_add(&frame->qp_snapshots, snapshot));
	qp_snapshot_unref(snapshot);
}

/* Those that wait spin. Another host's GPU has always been hot, and the job has borne that. */
static void read_gpu(const struct plan *plan, const struct sim_host *host, size_t gpu, double at_s,
		     struct gpu_values *values)
{
	bool is_used = host->job && gpu < plan->rails && at_s < host->job->end_s &&
		       troubled_s(plan, host, gpu, SIGN_VANISHED, at_s) < 0;
	bool is_hot = troubled_s(plan, host, gpu, SIGN_THROTTLED_GPU, at_s) >= 0 ||
		      (plan->trouble && host->index == plan->bystander && !gpu);
	bool is_idle = !is_used || troubled_s(plan, host, gpu, SIGN_IDLE_GPU, at_s) >= 0 ||
		       troubled_s(plan, host, gpu, SIGN_STOPPED, at_s) >= 0;

	values->of[GPU_BUSY_PERCENT] = is_idle ? 0 : 100;
	gpu_values_set_throttles(values, is_hot	   ? THROTTLE_THERMAL
					 : is_idle ? 0
						   : THROTTLE_POWER_CAP);
	gpu_values_add_pid(values, is_used ? 100 + gpu : 60);
}

static void add_gpus(const struct plan *plan, struct sim_host *host, double at_s, bool are_due,
		     struct frame *frame)
{
	struct placed_gpu places[PLAN_MOST_RAILS + 1] = { { .vendor = VENDOR_NVIDIA } };
	struct topology topology = { { places, plan->rails + 1 } };
	struct gpu_values values = { .links = 0 };

	for (size_t gpu = 0; gpu <= plan->rails; gpu++) {
		must(!host->gpus[gpu].place && shown_gpu_place(&host->gpus[gpu], &topology, gpu));
		gpu_values_forget(&values, frame->time_ns);
		read_gpu(plan, host, gpu, at_s, &values);
		must(shown_gpu_add(&host->gpus[gpu], &values, are_due, false, frame));
	}
}

static void add_ports(struct plan *plan, struct sim_host *host, double at_s, struct frame *frame)
{
	bool with_slow = at_s >= host->slow_s - plan->period_s;

	for (size_t port = 0; port <= plan->rails; port++) {
		struct sim_port *own = &host->ports[port];
		struct bursts bursts;

		must(frame_add_port(frame, own->entity, false));
		add_reading(frame, ATTR_COUNT + TX_WORDS, own->bytes[0] / 4);
		add_reading(frame, ATTR_COUNT + RX_WORDS, own->bytes[1] / 4);
		if (with_slow)
			add_slow_readings(plan, host, port, at_s, frame);
		if (!plan->raw && burst_meter_close(&own->meter, 1, &bursts))
			must(frame_add_bursts(frame, &frame->ports.items[port], &bursts));
		if (plan->has_processes)
			add_processes(plan, host, port, at_s, frame);
	}
	if (plan->has_gpus)
		add_gpus(plan, host, at_s, with_slow, frame);
	host->slow_s = with_slow ? at_s + 1 : host->slow_s;
}

static void take_frame(struct sim *sim, struct sim_host *host)
{
	struct plan *plan = &sim->plan;
	struct frame *frame = &sim->frame;
	double at_s = host->frame_s,
	       silent_s = troubled_s(plan, host, plan->rail, SIGN_SILENT_HOST, at_s);
	const struct sample *sample;

	host->frame_s += plan->raw ? sim->interval_s : 1;
	if (host->is_lost || (silent_s >= 0 && silent_s < 10))
		return;
	frame_clear(frame);
	frame->host = (struct host){ .index = (uint32_t)host->index, .remote = true };
	snprintf(frame->host.name, sizeof(frame->host.name), "gpu%zu", host->index);
	frame->time_ns = clock_of(host, at_s);
	frame->wall_ns = llround((START_WALL_S + at_s + host->skew_s) * 1e9);
	frame->position_ns = llround(at_s * 1e9);
	host->is_lost = silent_s >= 0;
	frame->problem = host->is_lost ? "silent for 10s" : NULL;
	while (!plan->raw && host->read_s + 1.1 * plan->period_s < at_s)
		read_bytes(plan, host,
			   host->read_s +
				   plan->period_s * (0.95 + 0.1 * plan_random(plan)) *
					   (plan_random(plan) < 0.002 &&
							    host->read_s + 7 * plan->period_s < at_s
						    ? 6
						    : 1));
	read_bytes(plan, host, at_s);
	if (!frame->problem)
		add_ports(plan, host, at_s, frame);
	must(cluster_add(sim->cluster, frame, 0, &sample));
}

static void set_up(struct sim *sim)
{
	struct plan *plan = &sim->plan;

	sim->cluster = cluster_new(
		&(struct cluster_config){ .judges_jobs = true, .is_asked_about = true });
	must(!sim->cluster);
	cluster_observe(sim->cluster, diagnosis_observer(&sim->diagnosis));
	for (size_t i = 0; i < plan->hosts; i++) {
		struct sim_host *host = &sim->hosts[i];

		*host = (struct sim_host){ i, .skew_s = 6 * plan_random(plan) - 3,
					   .boot_s = 1000 + 1e5 * plan_random(plan) };
		host->read_s = host->frame_s = plan_random(plan);
		for (size_t job = 0; job < plan->job_count; job++)
			if (i >= plan->jobs[job].first_host &&
			    i < plan->jobs[job].first_host + plan->jobs[job].hosts)
				host->job = &plan->jobs[job];
		for (size_t port = 0; port <= plan->rails; port++)
			host->ports[port].entity = describe(port, port < plan->rails);
	}
}

static bool is_the_trouble(const struct plan *plan, const struct episode *episode)
{
	static const enum finding_id ids[] = { FINDING_COUNT, FINDING_SLOW_RAIL, FINDING_JOB_SLOWED,
					       FINDING_JOB_STALLED };

	return finding_id(&episode->finding) == ids[plan->trouble] &&
	       episode->hosts.items[0] < plan->jobs->hosts;
}

static void run(struct sim *sim)
{
	sim->found_s = INFINITY;
	for (;;) {
		struct sim_host *next = sim->hosts;

		for (size_t i = 1; i < sim->plan.hosts; i++)
			next = sim->hosts[i].frame_s < next->frame_s ? &sim->hosts[i] : next;
		if (next->frame_s > sim->plan.length_s)
			break;
		take_frame(sim, next);
		vec_each (episode, &sim->diagnosis.episodes.all)
			/* A checkpoint may have been taken for a stall before. */
			if (is_the_trouble(&sim->plan, episode) &&
			    episode->until_wall_ns == NEVER &&
			    episode->finding.rule != RULE_JOB_PAUSED &&
			    seconds(sim->frame.position_ns) >= sim->plan.trouble_s)
				sim->found_s = MIN(sim->found_s, seconds(sim->frame.position_ns));
	}
	must(cluster_conclude(sim->cluster));
}

static bool is_in_time(const struct plan *plan, double found_s)
{
	const struct planned_job *job = plan->jobs;
	double due_s = MAX(30, 5 * job->step_s);

	if (plan->trouble == TROUBLE_SLOW_RAIL)
		return found_s >= plan->trouble_s &&
		       found_s <= plan->trouble_s + plan->paused_after_s +
					  MAX(60, 10 * plan->slowed_step_s);
	if (plan->trouble == TROUBLE_SLOW_HOST)
		return found_s >= plan->trouble_s;
	/* A job may rest for twice its longest pause, and the hosts take a few seconds to agree. */
	return found_s >= job->last_traffic_s + 0.9 * due_s &&
	       found_s <= job->last_traffic_s + MAX(1.3 * due_s, 2 * job->longest_pause_s) + 4;
}

static bool names_only_culprits(const struct plan *plan, const struct job_verdict *verdict)
{
	bool of_gpu = plan->sign >= SIGN_THROTTLED_GPU,
	     of_host = plan->sign >= SIGN_STOPPED && !of_gpu;
	char rail[32];

	snprintf(rail, sizeof(rail), of_gpu ? "GPU%zu" : "mlx5_%zu", plan->rail);
	/* Where nothing shows, or every host is hit, any name is a guess. */
	vec_each (own, &verdict->suspects)
		if (!plan->sign || plan->culprits + 1 == 1U << plan->jobs->hosts ||
		    !(plan->culprits >> strtoul(own->text[SUSPECT_HOST] + strlen("gpu"), NULL, 10) &
		      1) ||
		    !text_same(own->text[SUSPECT_DEVICE], of_host ? NULL : rail))
			return false;
	return true;
}

static bool has_jobs_right(const struct plan *plan, const struct diagnosis *diagnosis)
{
	bool right = diagnosis->jobs.all.count == plan->job_count;

	for (size_t i = 0; right && i < plan->job_count; i++)
		right = diagnosis->jobs.all.items[i].hosts.count == plan->jobs[i].hosts &&
			((plan->trouble && !i) || plan->work >= WORK_INFERENCE ||
			 ((plan->work || plan->raw) &&
			  isnan(diagnosis->jobs.all.items[i].summary.step_s)) ||
			 fabs(diagnosis->jobs.all.items[i].summary.step_s / plan->jobs[i].step_s -
			      1) < 0.1);
	return right;
}

static struct outcome judge(const struct sim *sim)
{
	const struct plan *plan = &sim->plan;
	struct outcome outcome = { .jobs_right = has_jobs_right(plan, &sim->diagnosis),
				   .right_suspect = true };
	bool is_mere_silence = plan->trouble == TROUBLE_STALL && !plan->has_processes &&
			       (!plan->sign || plan->sign == SIGN_IDLE_GPU);
	char rail[32];

	snprintf(rail, sizeof(rail), "mlx5_%zu", plan->rail);
	vec_each (episode, &sim->diagnosis.episodes.all) {
		bool warns = episode->finding.severity > SEVERITY_INFO;
		bool wrong_rail = finding_id(&episode->finding) == FINDING_SLOW_RAIL &&
				  strcmp(episode->finding.names, rail) != 0;

		outcome.warned |= warns && (episode->finding.job || !plan->trouble);
		if (!episode->finding.job)
			continue;

		outcome.misjudged |= warns && (wrong_rail || !is_the_trouble(plan, episode));
		outcome.misjudged |= warns && seconds(episode->finding.seen_wall_ns) <
						      START_WALL_S + plan->trouble_s - 3;
		outcome.found |= is_the_trouble(plan, episode) && !wrong_rail &&
				 warns != is_mere_silence && is_in_time(plan, sim->found_s);
		outcome.accused |= episode->finding.job->suspects.count > 0;
		outcome.right_suspect &= names_only_culprits(plan, episode->finding.job);
	}
	outcome.right_suspect &= outcome.accused;
	return outcome;
}

static void print(const struct sim *sim)
{
	const struct plan *plan = &sim->plan;
	struct buffer text = { 0 };

	printf("Steps of %.2f s and %.2f s on %zu and %zu hosts. At %.0f s: sign %d on hosts %#x "
	       "mlx5_%zu, steps of %.2f s; found at %.0f s\n",
	       plan->jobs[0].step_s, plan->jobs[1].step_s, plan->jobs[0].hosts, plan->jobs[1].hosts,
	       plan->trouble_s, plan->sign, plan->culprits, plan->rail, plan->slowed_step_s,
	       sim->found_s);
	diagnosis_write_text(&sim->diagnosis, NULL, false, &text);
	puts(buffer_string(&text));
	buffer_free(&text);
}

struct outcome job_sim_run(uint64_t seed, struct scenario scenario, bool verbose)
{
	struct sim *sim = calloc(1, sizeof(*sim));
	struct outcome outcome;

	if (!sim)
		abort();
	plan_make(&sim->plan, seed, scenario);
	sim->plan.raw |= scenario.is_read_slowly;
	sim->interval_s = scenario.is_read_slowly ? 1 : sim->plan.period_s;
	set_up(sim);
	run(sim);
	outcome = judge(sim);
	if (verbose)
		print(sim);
	frame_free(&sim->frame);
	cluster_free(sim->cluster);
	diagnosis_free(&sim->diagnosis);
	array_each (host, sim->hosts) {
		array_each (port, host->ports) {
			entity_unref(port->entity);
			burst_meter_free(&port->meter);
		}
		array_each (gpu, host->gpus)
			shown_gpu_free(gpu);
	}
	plan_free(&sim->plan);
	free(sim);
	return outcome;
}
