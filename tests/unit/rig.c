#include "rig.h"
#include "counters/counters.h"

#include <stdio.h>

void rig_reset(struct rig *rig)
{
	array_each (port, rig->ports)
		entity_unref(port->entity);
	cluster_free(rig->cluster);
	frame_free(&rig->frame);
	sample_free(&rig->sample);
	memset(rig, 0, sizeof(*rig));
	rig->now_ns = 1000 * NS_PER_S + 300 * NS_PER_MS;
	rig->interval_ns = NS_PER_S;
}

int rig_setup(void **state)
{
	*state = calloc(1, sizeof(struct rig));
	if (!*state)
		return -1;
	rig_reset(*state);
	return 0;
}

int rig_teardown(void **state)
{
	rig_reset(*state);
	free(*state);
	return 0;
}

struct rig_port *rig_add(struct rig *rig, const struct port_spec *spec, size_t count)
{
	static const int sound[ATTR_COUNT] = {
		[ATTR_STATE] = STATE_ACTIVE, [ATTR_PHYS_STATE] = 5,
		[ATTR_LINK_MBPS] = 400000,   [ATTR_LANES] = 4,
		[ATTR_PCIE_MTPS] = 32000,    [ATTR_PCIE_MAX_MTPS] = 32000,
		[ATTR_PCIE_LANES] = 16,	     [ATTR_PCIE_MAX_LANES] = 16,
	};
	struct rig_port *first = &rig->ports[rig->port_count];

	check(rig->port_count + count <= RIG_MOST_PORTS, "ports");
	for (struct rig_port *port = first; port < first + count; port++) {
		char name[32];

		snprintf(name, sizeof(name), "hca%zu", rig->port_count);
		port->entity = spec_describe(spec, rig->port_count++, name);
		check(port->entity->counters.count <= RIG_MOST_COUNTERS, "counters");
		memcpy(port->attrs, sound, sizeof(sound));
	}
	return first;
}

struct rig_port *rig_add_busy(struct rig *rig, const struct port_spec *spec, size_t count)
{
	struct rig_port *first = rig_add(rig, spec, count);

	for (size_t i = 0; i < count; i++)
		rig_set_traffic(&first[i], 320);
	return first;
}

struct rig_counter *rig_counter(struct rig_port *port, const char *key)
{
	return &port->counters[counter_index(port->entity, key)];
}

void rig_set_traffic(struct rig_port *port, double gbps)
{
	const struct entity *entity = port->entity;

	for (size_t first = 0; first < entity->flow_counters.count;
	     first = port_flow_set_end(entity, first)) {
		uint32_t index = entity->flow_counters.items[first];
		const struct counter *own = &entity->counters.items[index];

		port->counters[index].per_s =
			gbps * 1e9 / 8 / (role_is_bytes(own->role) ? own->scale : RIG_PACKET_BYTES);
	}
}

static void advance(struct rig_counter *counter, int64_t from_ns, int64_t to_ns)
{
	int64_t refreshes = to_ns / NS_PER_S - from_ns / NS_PER_S;
	double whole;

	counter->fraction +=
		counter->per_s * (counter->stepped ? (double)refreshes : seconds(to_ns - from_ns));
	whole = floor(counter->fraction + 1e-6);
	counter->fraction -= whole;
	counter->value += (uint64_t)whole;
	if (counter->sticks_at)
		counter->value = MIN(counter->value, counter->sticks_at);
}

static int64_t period_of(const struct rig *rig, const struct counter *own)
{
	if (rig->eager || role_is_flow(own->role))
		return PERIOD_TRAFFIC;
	if (own->origin == ORIGIN_ETHTOOL)
		return PERIOD_ETHTOOL;
	return own->origin == ORIGIN_PMA ? PERIOD_SLOW : PERIOD_STATE;
}

static void add_reading(struct rig *rig, uint32_t index, uint64_t value, bool failed)
{
	struct reading reading = { .value = failed ? 0 : value,
				   .time_ns = rig->now_ns,
				   .index = index,
				   .status = failed ? READING_FAILED : READING_OK };

	assert_int_equal(frame_add_readings(&rig->frame, &reading, 1), 0);
}

static void read_port(struct rig *rig, struct rig_port *port, const struct pass *pass)
{
	assert_int_equal(frame_add_port(&rig->frame, port->entity, port->stale), 0);
	if (port->stale)
		return;
	for (uint32_t i = 0; i < ATTR_FIRST_LEVEL; i++)
		add_reading(rig, i, port->attrs[i], port->attrs[i] == ATTR_UNKNOWN);
	for (uint32_t i = 0; i < port->entity->counters.count; i++) {
		struct rig_counter *counter = &port->counters[i];
		int64_t period_ns = period_of(rig, &port->entity->counters.items[i]);

		if (!schedule_due(&counter->schedule, period_ns, pass))
			continue;
		add_reading(rig, ATTR_COUNT + i, counter->value, counter->failing);
		schedule_note(&counter->schedule, period_ns, port->phase, pass, true);
	}
	for (uint32_t i = ATTR_FIRST_LEVEL; i < ATTR_COUNT; i++)
		add_reading(rig, i, port->attrs[i], port->attrs[i] == ATTR_UNKNOWN);
}

static void note_findings(struct sighting *seen, struct findings findings)
{
	enum severity now[FINDING_COUNT] = { SEVERITY_NONE };

	vec_each (finding, &findings)
		now[finding_id(finding)] = finding->severity;
	for (int id = 0; id < FINDING_COUNT; id++) {
		seen[id].changes += seen[id].now != now[id];
		seen[id].now = now[id];
		seen[id].worst = MAX(seen[id].worst, now[id]);
	}
}

static struct frame *begin_frame(struct rig *rig)
{
	int64_t from_ns = rig->now_ns;

	if (rig->frame.wall_ns)
		rig->now_ns += rig->interval_ns;
	for (struct rig_port *port = rig->ports; port < rig->ports + rig->port_count; port++)
		for (size_t i = 0; i < port->entity->counters.count; i++)
			advance(&port->counters[i], from_ns, rig->now_ns);
	frame_clear(&rig->frame);
	rig->frame.host = rig->host;
	rig->frame.time_ns = rig->frame.position_ns = rig->now_ns;
	rig->frame.wall_ns = rig->now_ns + RIG_WALL_OFFSET_NS;
	return &rig->frame;
}

const struct frame *rig_next_frame(struct rig *rig)
{
	struct frame *frame = begin_frame(rig);
	struct pass pass = { .now_ns = rig->now_ns,
			     .interval_ns = rig->interval_ns,
			     .everything = !rig->started || rig->last };

	frame->last = rig->last;
	for (struct rig_port *port = rig->ports; port < rig->ports + rig->port_count; port++)
		if (!port->absent)
			read_port(rig, port, &pass);
	rig->started = true;
	return frame;
}

const struct frame *rig_absent_frame(struct rig *rig, const char *problem)
{
	begin_frame(rig)->problem = problem;
	rig->host.epoch++;
	rig->started = false;
	/* Another capture numbers the devices in its own way. */
	for (struct rig_port *port = rig->ports; port < rig->ports + rig->port_count; port++) {
		struct entity *again = entity_copy(port->entity);

		check(again, "memory");
		again->device_id += RIG_MOST_PORTS;
		entity_unref(port->entity);
		port->entity = entity_seal(again);
	}
	return &rig->frame;
}

static const struct entity_sample *find(const struct rig *rig, const struct rig_port *port)
{
	vec_each (sampled, &rig->sample.ports)
		if (entity_key(sampled->entity) == entity_key(port->entity))
			return sampled;
	return NULL;
}

void rig_take(struct rig *rig, const struct frame *frame)
{
	const struct sample *sample;

	if (!rig->cluster)
		rig->cluster = cluster_new(
			&(struct cluster_config){ .expect = rig->expect, .keeps_history = true });
	assert_int_equal(cluster_add(rig->cluster, frame, WANT_COUNTERS, &sample), 0);
	assert_int_equal(sample_copy(&rig->sample, sample, WANT_COUNTERS), 0);
	for (struct rig_port *port = rig->ports; port < rig->ports + rig->port_count; port++) {
		const struct entity_sample *sampled = find(rig, port);

		if (sampled)
			note_findings(port->findings, sampled->findings);
	}
	note_findings(rig->host_findings, rig->sample.host_findings);
}

void rig_step(struct rig *rig)
{
	rig_take(rig, rig_next_frame(rig));
}

void rig_run(struct rig *rig, double span_s)
{
	int64_t end_ns = rig->now_ns + ns_of(span_s);

	while (!rig->started || rig->now_ns < end_ns)
		rig_step(rig);
}

const struct entity_sample *rig_sampled(const struct rig *rig, const struct rig_port *port)
{
	const struct entity_sample *sampled = find(rig, port);

	check(sampled, "%s", port->entity->label);
	return sampled;
}

const struct finding *rig_finding(const struct rig *rig, const struct rig_port *port,
				  enum finding_id id)
{
	const struct finding *found = NULL;

	vec_each (finding, &rig_sampled(rig, port)->findings)
		if (finding_id(finding) == id)
			found = finding;
	check(found, "%s on %s", finding_id_name(id), port->entity->label);
	return found;
}

void rig_check_quiet(const struct rig *rig, const struct rig_port *except, const char *label)
{
	for (int id = 0; id < FINDING_COUNT; id++) {
		check(rig->host_findings[id].worst <= SEVERITY_INFO, "%s: %s", label,
		      finding_id_name(id));
		for (const struct rig_port *port = rig->ports; port < rig->ports + rig->port_count;
		     port++)
			check(port == except || port->findings[id].worst <= SEVERITY_INFO,
			      "%s: %s on %s", label, finding_id_name(id), port->entity->label);
	}
}
