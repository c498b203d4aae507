#include "cluster/cluster.h"
#include "cluster/saved_state.h"
#include "health/health.h"

#include <pthread.h>

#define COMPARE_NS (900 * NS_PER_MS)
#define FEW_HOSTS 32
#define LATE_HOSTS_NS (15 * NS_PER_S) /* by then the other hosts have answered, or failed */
#define OVERDUE_NS (2 * NS_PER_S)     /* beyond two intervals; such a host is not compared */
#define ENDED_NS (60 * NS_PER_S)      /* hosts start and so end their captures some time apart */

/* A recording that begins later than this after the one before it knows nothing of that one. */
#define LONGEST_JOIN_NS (600 * NS_PER_S)

/* Up to this many hosts each has a whole history. More share as much, down to the least. */
#define HOSTS_AT_FULL_DEPTH 256
#define USUAL_HOST_PORTS 8

/* What makes a host's samples, beside the host_state that they leave. */
struct host_stage {
	struct model model;
	struct health health;
	struct workload workload;
	uint64_t tick; /* the number of the last one that it had a sample in */
	const struct sample *since;
	bool live;		  /* more samples are expected of it */
	struct sample evidence;	  /* its latest sample, sharing that one's lists, without the viewed
				     wants */
	int64_t baseline_wall_ns; /* of its last baseline sample */
	bool opened, is_observed;
	bool has_entered; /* its last frame was the first that its model has had */
};

/* When a pass over all the hosts was last made. */
struct pass_time {
	int64_t position_ns;
	uint64_t frames;
};

struct cluster {
	struct cluster_config config;
	pthread_mutex_t lock;
	struct cluster_state state;
	VEC(struct host_stage) stages; /* by index; after a restart, more than the state has */
	uint64_t frames;

	uint64_t ticks;	      /* that have closed */
	uint64_t steps;	      /* the same, but two that one frame closes count as one */
	size_t live, awaited; /* hosts; and those of them that the open tick lacks */
	struct jobs jobs;
	struct pass_time reviewed;
	struct usual usual;
	struct pass_time compared;
	size_t usual_hosts; /* that it was made of */
	bool has_news;	    /* since then */
	int64_t first_position_ns;

	int64_t mark_position_ns, mark_wall_ns;
	bool mark_is_ahead; /* after a restart */
	bool is_past_lead_in;
	struct observer *observers;
};

struct cluster *cluster_new(const struct cluster_config *config)
{
	struct cluster *cluster = calloc(1, sizeof(*cluster));

	if (cluster) {
		cluster->config = *config;
		cluster->jobs = (struct jobs){ config->is_asked_about, config->asks_for_verdicts,
					       config->policy };
		pthread_mutex_init(&cluster->lock, NULL);
	}
	return cluster;
}

void cluster_observe(struct cluster *cluster, struct observer *observer)
{
	observer->next = cluster->observers;
	cluster->observers = observer;
}

void cluster_restart(struct cluster *cluster)
{
	uint32_t restarts;

	pthread_mutex_lock(&cluster->lock);
	vec_each (stage, &cluster->stages) {
		health_free(&stage->health);
		model_free(&stage->model);
		workload_free(&stage->workload);
		*stage = (struct host_stage){ .opened = stage->opened };
	}
	restarts = cluster->state.restarts;
	cluster_state_free(&cluster->state);
	cluster->state.restarts = restarts + 1;
	cluster->frames = cluster->ticks = cluster->steps = cluster->live = cluster->awaited = 0;
	cluster->reviewed = cluster->compared = (struct pass_time){ 0 };
	cluster->usual_hosts = 0;
	cluster->mark_is_ahead = cluster->mark_wall_ns;
	cluster->is_past_lead_in = false;

	usual_free(&cluster->usual);
	pthread_mutex_unlock(&cluster->lock);
}

void cluster_free(struct cluster *cluster)
{
	if (!cluster)
		return;
	cluster_restart(cluster);
	vec_free(&cluster->stages);
	jobs_free(&cluster->jobs);
	pthread_mutex_destroy(&cluster->lock);
	free(cluster);
}

static int add_hosts(struct cluster *cluster, uint32_t index)
{
	while (cluster->stages.count <= index)
		if (vec_push(&cluster->stages, (struct host_stage){ .live = false }))
			return -ENOMEM;
	while (cluster->state.hosts.count <= index)
		if (vec_push(&cluster->state.hosts, (struct host_state){ .seen = false }))
			return -ENOMEM;
	return 0;
}

/* Whether a host's latest sample still speaks for it, given this long beyond two intervals. */
static bool is_current(const struct cluster *cluster, const struct sample *sample, int64_t grace_ns)
{
	return !sample->problem && cluster->state.position_ns - sample->position_ns <=
					   2 * (sample->end_ns - sample->start_ns) + grace_ns;
}

/* True if one host in `parts` has had a frame since then, or if the hosts are few. */
static bool has_new_frames(const struct cluster *cluster, struct pass_time last, size_t parts)
{
	return cluster->state.hosts.count <= FEW_HOSTS ||
	       cluster->frames - last.frames >= cluster->state.hosts.count / parts;
}

/* About once a second; but where the interval is long, the passes must not outweigh the frames. */
static bool pass_is_due(const struct cluster *cluster, struct pass_time last)
{
	return cluster->state.position_ns - last.position_ns >= COMPARE_NS &&
	       has_new_frames(cluster, last, 2);
}

static int list_job_hosts(struct cluster *cluster)
{
	cluster->jobs.hosts.count = cluster->jobs.switches.count = 0;
	for (size_t i = 0; i < cluster->state.hosts.count; i++) {
		struct host_stage *stage = &cluster->stages.items[i];
		const struct sample *sample = &stage->evidence;
		struct switch_sample of_switch = { sample, stage->baseline_wall_ns };
		struct job_host host = { sample, &stage->model, &stage->workload,
					 cluster->config.job ? cluster->config.job
							     : stage->workload.ranks.job };

		host.has_left = sample->last;
		host.is_read = is_current(cluster, sample, sample->last ? ENDED_NS : OVERDUE_NS);
		if (sample_is_of_switch(sample)
			    ? host.is_read && vec_push(&cluster->jobs.switches, of_switch)
			    : cluster->state.hosts.items[i].seen &&
				      vec_push(&cluster->jobs.hosts, host))
			return -ENOMEM;
	}
	return 0;
}

static int review_jobs(struct cluster *cluster)
{

	cluster->reviewed = (struct pass_time){ cluster->state.position_ns, cluster->frames };
	if (list_job_hosts(cluster) ||
	    jobs_review(&cluster->jobs, cluster->state.position_ns, &cluster->state.jobs))
		return -ENOMEM;
	/* A run that only saves state reviews the jobs for their baselines, and shows nothing of
	 * it. */
	if (!cluster->config.judges_jobs) {
		job_summaries_clear(&cluster->state.jobs);
		return 0;
	}
	vec_each (host, &cluster->jobs.hosts)
		cluster->state.hosts.items[host->sample->host.index].job =
			host->workload->job ? host->workload->job_place + 1 : 0;
	for (struct observer *own = cluster->observers; own && cluster->is_past_lead_in;
	     own = own->next)
		if (own->review && own->review(own, &cluster->jobs, &cluster->state.jobs))
			return -ENOMEM;
	return 0;
}

static int follow_jobs(struct cluster *cluster, struct host_stage *stage, const struct frame *frame)
{
	const struct sample *sample = &stage->evidence;

	if (sample_is_of_switch(sample))
		return 0;
	if (workload_add(&stage->workload, &stage->model, sample, &frame->ranks) ||
	    (frame->saved && stage->has_entered &&
	     saved_state_restore_workload(frame->saved, &stage->workload, sample)))
		return -ENOMEM;
	if (frame->is_lead_in)
		workload_count_from(&stage->workload, sample);
	return pass_is_due(cluster, cluster->reviewed) ? review_jobs(cluster) : 0;
}

/* A tick is a sample of every host that can be read; or of those that came before one repeats. */
static void close_tick(struct cluster *cluster)
{
	cluster->ticks++;
	cluster->awaited = cluster->live;
}

static void join_tick(struct cluster *cluster, struct host_stage *stage, const struct frame *frame)
{
	cluster->awaited -= stage->live;
	cluster->live -= stage->live;
	stage->live = !frame->problem && !frame->last;
	cluster->live += stage->live;
	stage->tick = cluster->ticks + 1;
}

/* The first few hosts to answer could make the odd one look usual. */
static bool has_all_hosts(const struct cluster *cluster, const struct frame *frame)
{
	size_t seen = 0;

	vec_each (host, &cluster->state.hosts)
		seen += host->seen;
	return seen >= MAX(cluster->config.host_count, frame->listed_hosts) ||
	       cluster->state.position_ns - cluster->first_position_ns >= LATE_HOSTS_NS;
}

/* Each new host counts at once among a few or at the end, and otherwise once a second. */
static int find_usual(struct cluster *cluster, const struct frame *frame)
{
	bool counts_news = (cluster->usual_hosts < FEW_HOSTS || frame->last) && cluster->has_news &&
			   has_new_frames(cluster, cluster->compared, 8);

	if (!counts_news && !pass_is_due(cluster, cluster->compared))
		return 0;
	cluster->compared = (struct pass_time){ cluster->state.position_ns, cluster->frames };
	cluster->has_news = false;
	usual_clear(&cluster->usual);
	cluster->usual.is_complete = has_all_hosts(cluster, frame);
	vec_each (host, &cluster->state.hosts)
		if (host->seen && is_current(cluster, &host->sample, ENDED_NS) &&
		    usual_add(&cluster->usual, &host->sample))
			return -ENOMEM;
	cluster->usual_hosts = cluster->usual.hosts.count;
	usual_sum_up(&cluster->usual);
	vec_each (host, &cluster->state.hosts)
		if (host->seen && is_current(cluster, &host->sample, ENDED_NS) &&
		    differences_add_host(&cluster->usual, &host->sample))
			return -ENOMEM;
	return tally_sum_up(&cluster->usual.facts);
}

static const struct sample *find_since(const struct cluster_state *since, const struct host *host)
{
	static const struct sample none;

	vec_each (then, &since->hosts)
		if (!strcmp(then->sample.host.name, host->name))
			return &then->sample;
	return &none;
}

static bool does_not_follow_on(const struct host_stage *stage, const struct frame *frame)
{
	int64_t gap_ns = frame->wall_ns - stage->model.wall_ns;

	return stage->model.started && !frame->problem && frame->file != stage->health.file &&
	       (gap_ns < 0 || gap_ns > LONGEST_JOIN_NS);
}

static int judge(struct cluster *cluster, struct host_stage *stage, const struct frame *frame,
		 unsigned int wants, struct host_state *host)
{
	struct standards by = { cluster->config.expect, cluster->config.policy,
				cluster->config.asks_for_gpus };
	const struct job_summary *job = cluster_state_job(&cluster->state, host);
	struct sample ending = { .baseline = true };
	int err = frame->host.remote ? find_usual(cluster, frame) : 0;

	if (!by.expect.ports)
		by.expect.ports = frame->expect.ports;
	if (!by.expect.gpus)
		by.expect.gpus = frame->expect.gpus;
	if (!(by.expect.gbps > 0))
		by.expect.gbps = frame->expect.gbps;
	if (cluster->config.since && !stage->since)
		stage->since = find_since(cluster->config.since, &frame->host);
	by.since = stage->since;
	by.restore = saved_state_restore_health;
	by.of_job = job ? &job->verdict : NULL;
	by.usual = frame->host.remote ? &cluster->usual : NULL;
	if (!err && does_not_follow_on(stage, frame)) {
		err = health_end(&stage->health, frame, &by, &ending);
		model_free(&stage->model);
		workload_free(&stage->workload);
		history_free(&host->total);
		by.of_job = NULL;
	}
	stage->model.meters |= cluster->config.judges_jobs || cluster->config.saves_state;
	stage->has_entered = !stage->model.started;
	if (!err)
		err = model_step(&stage->model, frame, wants, &host->sample);
	if (!err)
		err = health_step(&stage->health, &stage->model, frame, &by, &host->sample);
	if (!err)
		err = events_prepend(&host->sample.events, &ending.events);
	events_free(&ending.events);
	return err;
}

static int give_places(struct host_state *host, const struct model *model,
		       const entity_samples *list)
{
	vec_each (port, list) {
		while (host->ports.count <= port->handle)
			if (vec_push(&host->ports, (struct handle_state){ .serial = 0 }))
				return -ENOMEM;
		if (!host->ports.items[port->handle].serial)
			host->ports.items[port->handle] = (struct handle_state){ port->serial };
		host->ports.items[port->handle].counters =
			model->by_handle.items[port->handle]->values;
	}
	return 0;
}

/* Give each port and GPU its place, and free the places of those that have gone. */
static int follow_handles(struct host_state *host, const struct model *model)
{
	for (uint32_t handle = 0; handle < host->ports.count; handle++) {
		const struct entity_state *state =
			handle < model->by_handle.count ? model->by_handle.items[handle] : NULL;
		uint64_t serial = host->ports.items[handle].serial;

		if (serial && (!state || state->now.serial != serial))
			host_state_drop_port(host, handle);
	}
	if (give_places(host, model, &host->sample.ports))
		return -ENOMEM;
	return give_places(host, model, &host->sample.gpus);
}

static int count_raised(struct host_state *host, const struct finding *finding)
{
	struct raised_count first = { 0, finding_id(finding), finding->severity, 1 };

	array_each (list, host->sample.entities)
		vec_each (port, list)
			if (port->entity == finding->entity)
				first.serial = port->serial;
	vec_each (count, &host->raised) {
		if (count->serial == first.serial && count->id == first.id &&
		    count->severity == first.severity) {
			count->times++;
			return 0;
		}
	}
	return vec_push(&host->raised, first);
}

static int depth_of(const struct cluster *cluster, const struct host_stage *stage,
		    const struct frame *frame)
{
	size_t hosts = MAX(MAX(cluster->config.host_count, cluster->state.hosts.count),
			   frame->listed_hosts);
	int depth = HISTORY_BUCKETS;

	/* A switch has the ports of many hosts. */
	if (sample_is_of_switch(&stage->evidence))
		hosts *= MAX(stage->evidence.ports.count / USUAL_HOST_PORTS, 1);

	for (; !stage->opened && hosts > HOSTS_AT_FULL_DEPTH && depth > HISTORY_LEAST_BUCKETS;
	     hosts = (hosts + 1) / 2)
		depth /= 2;
	return depth;
}

static int remember(struct cluster *cluster, struct host_state *host, bool logs, int depth)
{
	const struct sample *sample = &host->sample;

	if (!host->first_wall_ns)
		host->first_wall_ns = sample->end_wall_ns;
	vec_each (event, &sample->events) {
		if (!logs)
			break;
		if (cluster_state_log(&cluster->state, event))
			return -ENOMEM;
		if (event->change == CHANGE_RAISED && count_raised(host, &event->finding))
			return -ENOMEM;
		host_state_note_trouble(host, event);
	}
	vec_each (port, &sample->ports) {
		struct port_history **history = &host->ports.items[port->handle].history;

		if (!*history)
			*history = calloc(1, sizeof(**history));
		if (!*history)
			return -ENOMEM;
		(*history)->bytes.is_sparse =
			depth == HISTORY_LEAST_BUCKETS && !cluster->config.serves_peaks;
		if (!sample->baseline && port_history_add(*history, sample, port, depth))
			return -ENOMEM;
	}
	vec_each (gpu, &sample->gpus) {
		struct port_history **history = &host->ports.items[gpu->handle].history;

		if (sample->baseline || (!*history && !gpu_is_measured(gpu->entity)))
			continue;
		if (!*history)
			*history = calloc(1, sizeof(**history));
		if (!*history || port_history_add_gpu(*history, sample, gpu->gpu, depth))
			return -ENOMEM;
	}
	if (!sample->baseline)
		history_add(&host->total, sample->start_ns, sample->end_ns,
			    sample_totals(sample).per_s, depth);
	return host->awaits_mark ? host_state_mark(host) : 0;
}

/* Several hosts' samples may lie at the very place of the mark. */
static int follow_mark(struct cluster *cluster, int64_t position_ns)
{
	bool is_due = cluster->mark_is_ahead && position_ns >= cluster->mark_position_ns &&
		      (position_ns == cluster->mark_position_ns || !cluster->state.mark_wall_ns);

	return is_due ? cluster_state_mark(&cluster->state, cluster->mark_wall_ns) : 0;
}

static int tell_observers(struct cluster *cluster, const struct sample *sample)
{
	struct host_stage *stage = &cluster->stages.items[sample->host.index];

	for (struct observer *own = cluster->observers; own; own = own->next)
		if ((!stage->is_observed && own->begin && own->begin(own, sample)) ||
		    (own->sample && own->sample(own, sample)))
			return -ENOMEM;
	stage->is_observed = true;
	return 0;
}

/* A host that could not be read just before the period is absent from its start. */
static int end_lead_in(struct cluster *cluster, const struct sample *first)
{
	cluster->is_past_lead_in = true;
	vec_each (host, &cluster->state.hosts) {
		struct sample absence = { host->sample.host, host->sample.problem,
					  .start_wall_ns = first->start_wall_ns,
					  .end_wall_ns = first->start_wall_ns, .baseline = true };

		if (absence.problem && &host->sample != first && tell_observers(cluster, &absence))
			return -ENOMEM;
	}
	return 0;
}

/* What the viewer looks at must not change a verdict. */
static void take_evidence(const struct cluster *cluster, struct host_stage *stage,
			  const struct sample *sample)
{
	stage->evidence = *sample;
	if (sample->baseline)
		stage->baseline_wall_ns = sample->end_wall_ns;
	if (cluster->config.viewed_wants & WANT_PROCESSES)
		stage->evidence.qp_snapshots.count = 0;
	if (cluster->config.viewed_wants & WANT_GPUS)
		stage->evidence.gpus.count = 0;
}

static int step(struct cluster *cluster, const struct frame *frame, unsigned int wants)
{
	struct host_stage *stage = &cluster->stages.items[frame->host.index];
	struct host_state *host = &cluster->state.hosts.items[frame->host.index];
	uint64_t ticks = cluster->ticks;

	if (stage->tick > ticks)
		close_tick(cluster);
	cluster->state.position_ns = frame->position_ns;
	if (!cluster->frames)
		cluster->first_position_ns = frame->position_ns;
	cluster->jobs.are_asked_for |= frame->host.replayed && frame->with_bursts;
	cluster->config.judges_jobs |=
		cluster->jobs.are_asked_for || (frame->host.replayed && frame->ranks.time_ns);
	if (judge(cluster, stage, frame, wants, host) || follow_handles(host, &stage->model)) {
		sample_clear(&host->sample);
		host->version++;
		stage->evidence = host->sample;
		return -ENOMEM;
	}
	host->seen = true;
	host->version++;
	cluster->has_news |= host->sample.baseline;
	take_evidence(cluster, stage, &host->sample);
	for (struct observer *own = cluster->observers; own && frame->is_lead_in; own = own->next)
		if (own->before && own->before(own, &host->sample))
			return -ENOMEM;
	if (!frame->is_lead_in &&
	    ((!cluster->is_past_lead_in && end_lead_in(cluster, &host->sample)) ||
	     tell_observers(cluster, &host->sample)))
		return -ENOMEM;
	if (cluster->config.keeps_history &&
	    remember(cluster, host, !frame->is_lead_in, depth_of(cluster, stage, frame)))
		return -ENOMEM;
	if ((cluster->config.judges_jobs || cluster->config.saves_state) &&
	    follow_jobs(cluster, stage, frame))
		return -ENOMEM;

	join_tick(cluster, stage, frame);
	/* After a baseline, more hosts may be about to begin. */
	if (!cluster->awaited && !host->sample.baseline)
		close_tick(cluster);
	cluster->steps += cluster->ticks != ticks;
	host->sample.ticks = cluster->steps;
	cluster->frames++;
	return follow_mark(cluster, frame->position_ns);
}

int cluster_add(struct cluster *cluster, const struct frame *frame, unsigned int wants,
		const struct sample **sample)
{
	int err;

	pthread_mutex_lock(&cluster->lock);
	err = add_hosts(cluster, frame->host.index);
	if (!err)
		err = step(cluster, frame, wants);
	if (!err)
		*sample = &cluster->state.hosts.items[frame->host.index].sample;
	pthread_mutex_unlock(&cluster->lock);
	return err;
}

int cluster_conclude(struct cluster *cluster)
{
	if (cluster->config.judges_jobs && review_jobs(cluster))
		return -ENOMEM;
	for (struct observer *own = cluster->observers; own; own = own->next)
		if (own->end && own->end(own, &cluster->jobs, &cluster->state.jobs))
			return -ENOMEM;
	return 0;
}

int cluster_save_state(struct cluster *cluster, uint32_t host, struct saved_state *saved)
{
	struct host_stage *stage = &cluster->stages.items[host];
	const struct sample *sample = &cluster->state.hosts.items[host].sample;
	if (!sample->problem)
		saved_state_write(saved, &stage->health, &stage->workload, sample);
	return saved->failed ? -ENOMEM : 0;
}

int cluster_log(struct cluster *cluster, const struct event *event)
{
	int err;

	pthread_mutex_lock(&cluster->lock);
	err = cluster_state_log(&cluster->state, event);
	pthread_mutex_unlock(&cluster->lock);
	return err;
}

int cluster_snapshot(struct cluster *cluster, struct cluster_state *to, uint32_t detailed,
		     unsigned int wants)
{
	int err;

	pthread_mutex_lock(&cluster->lock);
	err = cluster_state_copy(to, &cluster->state, detailed, wants);
	pthread_mutex_unlock(&cluster->lock);
	return err;
}

int cluster_mark(struct cluster *cluster, int64_t wall_ns)
{
	int err;

	pthread_mutex_lock(&cluster->lock);
	cluster->mark_position_ns = cluster->state.position_ns;
	cluster->mark_is_ahead = false;
	cluster->mark_wall_ns = wall_ns;
	err = cluster_state_mark(&cluster->state, wall_ns);
	pthread_mutex_unlock(&cluster->lock);
	return err;
}

void cluster_open_host(struct cluster *cluster, uint32_t host)
{
	pthread_mutex_lock(&cluster->lock);
	if (host < cluster->stages.count)
		cluster->stages.items[host].opened = true;
	pthread_mutex_unlock(&cluster->lock);
}

uint64_t cluster_frames(struct cluster *cluster)
{
	uint64_t frames;

	pthread_mutex_lock(&cluster->lock);
	frames = cluster->frames;
	pthread_mutex_unlock(&cluster->lock);
	return frames;
}
