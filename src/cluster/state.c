#include "cluster/state.h"
#include "util/text.h"

#define PEAK_NS (60 * NS_PER_S)
#define LEAST_COMPARED_NS (10 * NS_PER_S)
#define TROUBLE_STAYS_NS (600 * NS_PER_S)

static void drop_history(struct handle_state *port)
{
	if (port->history)
		port_history_free(port->history);
	free(port->history);
	port->history = NULL;
}

void host_state_drop_port(struct host_state *host, uint32_t handle)
{
	struct handle_state *port = &host->ports.items[handle];
	size_t kept = 0;

	vec_each (count, &host->raised)
		if (count->serial != port->serial)
			host->raised.items[kept++] = *count;
	host->raised.count = kept;
	drop_history(port);
	port->serial = 0;
}

const struct port_history *host_state_history(const struct host_state *host,
					      const struct entity_sample *port)
{
	static const struct port_history none;
	const struct port_history *history = host->ports.items[port->handle].history;

	return history ? history : &none;
}

static void drop_histories(struct host_state *host)
{
	vec_each (port, &host->ports)
		drop_history(port);
	host->ports.count = 0;
	history_free(&host->total);
}

void cluster_state_free(struct cluster_state *state)
{
	vec_each (host, &state->hosts) {
		drop_histories(host);
		sample_free(&host->sample);
		vec_free(&host->ports);
		vec_free(&host->raised);
		vec_free(&host->digest.rails);
	}
	vec_free(&state->hosts);
	job_summaries_clear(&state->jobs);
	vec_free(&state->jobs);
	events_free(&state->log);
	*state = (struct cluster_state){ .logged = 0 };
}

static int copy_port(struct host_state *to, const struct handle_state *from, bool detailed,
		     bool with_peaks)
{
	struct handle_state *port;

	if (vec_push(&to->ports, (struct handle_state){ from->serial, NULL, { UNKNOWN, UNKNOWN } }))
		return -ENOMEM;
	port = &to->ports.items[to->ports.count - 1];
	for (int direction = 0; from->history && with_peaks && direction < 2; direction++)
		port->peak_per_s[direction] =
			history_peak(&from->history->bytes, direction, PEAK_NS);
	if (!from->history || !detailed)
		return 0;
	port->history = malloc(sizeof(*port->history));
	return port->history ? port_history_copy(port->history, from->history) : -ENOMEM;
}

static void copy_recent(struct host_state *to, const struct history *total)
{
	int level = history_finest_level(total, NS_PER_S);

	for (int age = 0; age < HOST_RECENT_BUCKETS; age++) {
		const struct bucket *bucket = history_at(total, level, age);

		to->recent_per_s[age] = bucket ? fmaxf(bucket->mean[0], bucket->mean[1]) : NAN;
	}
}

static int copy_host(struct host_state *to, const struct host_state *from, bool detailed,
		     unsigned int wants)
{
	drop_histories(to);
	to->seen = from->seen;
	to->trouble = from->trouble;
	to->version = from->version;
	to->has_details = detailed || wants;
	to->first_wall_ns = from->first_wall_ns;
	copy_recent(to, &from->total);
	if (detailed) {
		to->total = from->total;
		history_detach(&to->total);
	}
	vec_each (port, &from->ports)
		if (copy_port(to, port, detailed, wants & WANT_COUNTERS))
			return -ENOMEM;
	if (vec_assign(&to->raised, &from->raised) || sample_copy(&to->sample, &from->sample, 0))
		return -ENOMEM;
	if (!detailed && !(wants & WANT_COUNTERS)) {
		vec_free(&to->sample.counters);
		return 0;
	}
	vec_each (port, &to->sample.ports)
		if (sample_add_counters(&to->sample, port,
					from->ports.items[port->handle].counters))
			return -ENOMEM;
	sample_link(&to->sample);
	return 0;
}

/*
 * Hosts are sampled at different moments, and training sends in bursts, so the latest samples of
 * two equal hosts can differ tenfold. They are compared over one period, which ends an interval
 * ago, when all had been read. Returns true if that period has moved.
 */
static bool move_compared(struct cluster_state *to, const struct cluster_state *from)
{
	double sum_ns = 0, count = 0;
	int64_t interval_ns, end_ns;

	vec_each (host, &from->hosts) {
		sum_ns += host->sample.baseline
				  ? 0
				  : (double)(host->sample.end_ns - host->sample.start_ns);
		count += host->seen && !host->sample.baseline;
	}
	interval_ns = (int64_t)MIN(sum_ns / MAX(count, 1), 1e15);
	end_ns = from->position_ns - interval_ns;
	if (llabs(end_ns - to->compared.to_ns) <= interval_ns / 4)
		return false;
	to->compared = (struct period){ end_ns - MAX(LEAST_COMPARED_NS, 2 * interval_ns), end_ns };
	return true;
}

/* A port that has no past in the period has its latest rate, and one that has none now has none. */
static void take_means(const struct host_state *host, const struct entity_sample *port,
		       struct period compared, float means[2])
{
	int64_t shift_ns = host->sample.end_ns - host->sample.position_ns;

	history_mean(&host_state_history(host, port)->bytes, compared.from_ns + shift_ns,
		     compared.to_ns + shift_ns, means);
	for (int i = 0; i < 2; i++)
		if (isnan(means[i]) || isnan(port->flows[byte_flows[i]].per_s))
			means[i] = (float)port->flows[byte_flows[i]].per_s;
}

static int make_digest(struct host_digest *digest, const struct host_state *host,
		       struct period compared)
{
	digest->totals = sample_totals(&host->sample);
	digest->errors_per_s = sample_errors_per_s(&host->sample);
	digest->mean_per_s[0] = digest->mean_per_s[1] = UNKNOWN;
	digest->rails.count = 0;
	vec_each (port, &host->sample.ports) {
		struct rail_digest rail = { text_hash(TEXT_HASH_START, port->entity->label),
					    .severity = port_severity(port) };
		float means[2];

		take_means(host, port, compared, means);
		rail.share = (float)(gbps(fmaxf(means[0], means[1])) / port_capacity_gbps(port));
		for (int i = 0; i < 2 && port_counts_in_totals(port->entity); i++)
			digest->mean_per_s[i] = add_known(digest->mean_per_s[i], means[i]);
		if (vec_push(&digest->rails, rail))
			return -ENOMEM;
	}
	return 0;
}

static int copy_lists(struct cluster_state *to, const struct cluster_state *from, uint32_t detailed,
		      unsigned int wants)
{
	bool has_moved = move_compared(to, from);

	while (to->hosts.count < from->hosts.count)
		if (vec_push(&to->hosts, (struct host_state){ .seen = false }))
			return -ENOMEM;
	for (uint32_t i = 0; i < from->hosts.count; i++) {
		const struct host_state *host = &from->hosts.items[i];
		struct host_state *copy = &to->hosts.items[i];
		bool is_detailed = detailed == i || detailed == EVERY_HOST;
		bool is_outdated =
			copy->version != host->version || copy->has_details || is_detailed || wants;

		copy->job = host->job;
		if (is_outdated && copy_host(copy, host, is_detailed, wants))
			return -ENOMEM;
		if ((is_outdated || has_moved || !host->seen) &&
		    make_digest(&copy->digest, host, to->compared))
			return -ENOMEM;
	}
	if (job_summaries_copy(&to->jobs, &from->jobs))
		return -ENOMEM;
	if (from->logged - to->logged > from->log.count) {
		events_clear(&to->log);
		to->logged = from->logged;
		return events_add(&to->log, from->log.items, from->log.count);
	}
	while (to->logged < from->logged)
		if (cluster_state_log(to, cluster_state_event(from, from->logged - to->logged - 1)))
			return -ENOMEM;
	return 0;
}

int cluster_state_copy(struct cluster_state *to, const struct cluster_state *from,
		       uint32_t detailed, unsigned int wants)
{
	if (to->restarts != from->restarts)
		cluster_state_free(to);
	to->restarts = from->restarts;
	to->position_ns = from->position_ns;
	to->mark_wall_ns = from->mark_wall_ns;
	if (!copy_lists(to, from, detailed, wants))
		return 0;
	cluster_state_free(to);
	return -ENOMEM;
}

int host_state_mark(struct host_state *host)
{
	host->awaits_mark = host->sample.problem;
	vec_each (port, &host->sample.ports) {
		const struct handle_state *own = &host->ports.items[port->handle];

		/* A paused screen marks its copy, which has the counters in its sample. */
		if (own->history &&
		    port_history_mark(own->history, port,
				      own->counters ? own->counters : port->counters))
			return -ENOMEM;
	}
	return 0;
}

int cluster_state_mark(struct cluster_state *state, int64_t wall_ns)
{
	state->mark_wall_ns = wall_ns;
	vec_each (host, &state->hosts) {
		host->awaits_mark = false;
		vec_each (port, &host->ports)
			if (port->history)
				port_history_unmark(port->history);
		if (wall_ns && host_state_mark(host))
			return -ENOMEM;
	}
	return 0;
}

int cluster_state_log(struct cluster_state *state, const struct event *event)
{
	if (state->log.count == LOG_MOST_EVENTS) {
		struct event *oldest = &state->log.items[state->logged % LOG_MOST_EVENTS];

		finding_replace(&oldest->finding, &event->finding);
		*oldest = *event;
	} else if (events_add(&state->log, event, 1)) {
		return -ENOMEM;
	}
	state->logged++;
	return 0;
}

const struct event *cluster_state_event(const struct cluster_state *state, size_t age)
{
	return &state->log.items[(state->logged - 1 - age) % LOG_MOST_EVENTS];
}

const struct job_summary *cluster_state_job(const struct cluster_state *state,
					    const struct host_state *host)
{
	return host->job && host->job <= state->jobs.count ? &state->jobs.items[host->job - 1]
							   : NULL;
}

bool host_state_had_trouble(const struct host_state *host)
{
	return host->trouble.severity &&
	       host->sample.end_wall_ns - host->trouble.wall_ns < TROUBLE_STAYS_NS;
}

void host_state_note_trouble(struct host_state *host, const struct event *event)
{
	const struct finding *finding = &event->finding;
	struct trouble *trouble = &host->trouble;

	if (finding->severity <= SEVERITY_INFO || finding->job || event->change == CHANGE_NOTED)
		return;
	trouble->times += event->change == CHANGE_RAISED;
	if (host_state_had_trouble(host) && finding->severity < trouble->severity)
		return;
	*trouble = (struct trouble){ finding->severity, finding_id(finding), "", event->wall_ns,
				     trouble->times };
	text_copy(trouble->port, sizeof(trouble->port),
		  finding->entity ? finding->entity->label : "");
}
