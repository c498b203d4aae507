/*
 * Random clusters, with faults, reconnects, a stalled consumer and damaged lines, give the same
 * verdict and event log live, through each host's stream, and from the recordings of both.
 */
#include "capture/pipeline.h"
#include "record/format/decoder.h"
#include "record/read/replay.h"
#include "site.h"

#include <stdio.h>

#define SEEDS 60
#define FRAMES 80

/* What a consumer has learnt. */
struct outcome {
	struct check verdict;
	struct buffer logs[SITE_MOST_HOSTS];
	struct buffer own_logs[SITE_MOST_HOSTS]; /* without what other hosts have a say in */
	uint64_t samples[SITE_MOST_HOSTS];	 /* read or lost */
};

/* A pipeline with a recorder, and a consumer that is often stalled. */
struct route {
	struct pipeline pipeline;
	struct sink *sink;
	struct encoder *encoder;
	struct buffer recording;
	struct outcome outcome;
	int stalled_for;
};

/* The two ends of ssh. */
struct connection {
	struct encoder *encoder;
	struct decoder *decoder;
	uint32_t epoch, its_epoch;
	bool noisy;
};

struct world {
	unsigned short random[3];
	int seed;
	bool has_noise;
	struct site *site;
	struct route live, remote;
	struct connection connections[SITE_MOST_HOSTS];
	struct frame decoded;
};

/* Over all seeds, so that the test cannot pass for lack of anything to compare. */
static struct {
	int passes, failures, events, lost, absences, damaged;
} met;

static bool chance(struct world *world, double probability)
{
	return erand48(world->random) < probability;
}

static size_t pick(struct world *world, size_t count)
{
	return (size_t)nrand48(world->random) % count;
}

static void log_event(struct buffer *log, const struct event *event)
{
	buffer_printf(log, "%lld %s %s %s %s %s: %s\n", (long long)event->wall_ns, event->host_name,
		      finding_subject(&event->finding), change_name(event->change),
		      severity_name(event->finding.severity), finding_name(&event->finding),
		      event->message.text);
}

static void learn(struct outcome *outcome, const struct sample *sample)
{
	outcome->samples[sample->host.index] += !sample->baseline + sample->lost;
	vec_each (event, &sample->events) {
		enum finding_id id = finding_id(&event->finding);

		log_event(&outcome->logs[event->host], event);
		if (id != FINDING_HOST_DIFFERS && id != FINDING_IDLE_RAIL &&
		    id != FINDING_LINK_DEGRADED)
			log_event(&outcome->own_logs[event->host], event);
	}
	met.events += (int)sample->events.count;
	met.lost += (int)sample->lost;
}

static struct cluster *cluster_for(struct outcome *outcome)
{
	outcome->verdict = (struct check){ .threshold = SEVERITY_WARNING, .name_hosts = true };
	struct cluster *cluster = cluster_new(&(struct cluster_config){ .host_count = 0 });

	cluster_observe(cluster, check_observer(&outcome->verdict));
	return cluster;
}

static void free_outcome(struct outcome *outcome)
{
	check_free(&outcome->verdict);
	array_each (log, outcome->logs)
		buffer_free(log);
	array_each (log, outcome->own_logs)
		buffer_free(log);
}

static bool record(void *argument, const struct frame *frame, bool routine)
{
	struct route *route = argument;

	encoder_add(route->encoder, frame, &route->recording);
	return true;
}

static void open_route(struct route *route, size_t hosts)
{
	route->pipeline = (struct pipeline){ cluster_for(&route->outcome), ring_new(4),
					     .record = record, .recorder = route };
	route->sink = pipeline_sink(&route->pipeline);
	route->encoder = encoder_new((struct recording_header){ .hosts = hosts });
}

static void drain(struct route *route)
{
	const struct sample *sample;

	while (!ring_read(route->pipeline.ring, &sample, NULL))
		learn(&route->outcome, sample);
}

static void take(struct world *world, struct route *route, const struct frame *frame)
{
	assert_int_equal(route->sink->take(route->sink, frame), 0);
	if (route->stalled_for-- > 0)
		return;
	drain(route);
	route->stalled_for = chance(world, 0.1) ? (int)pick(world, 100) : 0;
}

static void close_route(struct route *route)
{
	ring_free(route->pipeline.ring);
	cluster_free(route->pipeline.cluster);
	encoder_free(route->encoder);
	buffer_free(&route->recording);
	free_outcome(&route->outcome);
}

static void hang_up(struct connection *connection)
{
	encoder_free(connection->encoder);
	decoder_free(connection->decoder);
	*connection = (struct connection){ .epoch = connection->epoch, .noisy = connection->noisy };
}

/* Flip a bit, lose a stretch, or put a stranger's line before them. */
static void damage(struct world *world, struct buffer *lines)
{
	size_t at = pick(world, lines->bytes.count), how = pick(world, 3);

	met.damaged++;
	if (how == 0)
		lines->bytes.items[at] ^= 1;
	else if (how == 1)
		lines->bytes.count = at;
	else
		buffer_text(lines, "Broadcast message from root\n");
}

static void send_frame(struct world *world, const struct frame *frame)
{
	struct connection *connection = &world->connections[frame->host.index];
	struct frame *decoded = &world->decoded, own = *frame;
	struct buffer lines = { 0 };
	bool is_first = !connection->encoder;
	int err;

	if (frame->problem) {
		hang_up(connection);
		take(world, &world->remote, frame);
		return;
	}
	if (is_first) {
		connection->encoder = encoder_new((struct recording_header){ 0 });
		connection->decoder = decoder_new(&(struct decoder_config){ .most_hosts = 1 });
	}
	own.host = (struct host){ .name = "its own name" };
	encoder_add(connection->encoder, &own, &lines);
	if (connection->noisy && !is_first && chance(world, 0.1))
		damage(world, &lines);
	if (lines.bytes.count)
		decoder_add(connection->decoder, lines.bytes.items, lines.bytes.count);
	buffer_free(&lines);
	while (!(err = decoder_next(connection->decoder, decoded, NULL))) {
		connection->epoch += decoded->host.epoch != connection->its_epoch;
		connection->its_epoch = decoded->host.epoch;
		decoded->host = frame->host;
		decoded->host.epoch = connection->epoch;
		decoded->position_ns = frame->position_ns;
		decoded->file = 0;
		take(world, &world->remote, decoded);
	}
	assert_int_equal(err, -EAGAIN);
}

/* Start a fault, or end it. */
static void meddle(struct world *world, struct rig_port *port)
{
	static const char *const counters[] = { "symbol_error", "out_of_buffer", "packet_seq_err",
						"port_xmit_wait",
						"req_transport_retries_exceeded" };
	struct rig_counter *counter =
		rig_counter(port, counters[pick(world, ARRAY_SIZE(counters))]);
	bool starts = chance(world, 0.6);

	switch (pick(world, 8)) {
	case 0:
		port->attrs[ATTR_STATE] = starts ? STATE_DOWN : STATE_ACTIVE;
		rig_counter(port, "link_downed")->value += starts;
		break;
	case 1:
		port->attrs[ATTR_LINK_MBPS] = starts ? 200000 : 400000;
		break;
	case 2:
		rig_set_traffic(port, starts ? 0 : 320);
		break;
	case 3:
		port->stale = starts;
		break;
	case 4:
		port->absent = starts;
		break;
	case 5:
		rig_counter(port, "port_xmit_data")->value = 0;
		break;
	default:
		counter->per_s = starts ? 5e4 : 0;
	}
}

static void live_through(struct world *world, double unrest)
{
	struct site *site = world->site;

	for (int second = 0; second < FRAMES; second++) {
		for (size_t i = 0; i < site->host_count; i++) {
			struct rig *rig = site->hosts[i];
			bool absent = chance(world, rig->started ? 0.03 : 0.4);
			const struct frame *frame;

			if (chance(world, unrest))
				meddle(world, &rig->ports[pick(world, rig->port_count)]);
			frame = absent ? rig_absent_frame(rig, "it fell silent")
				       : rig_next_frame(rig);
			met.absences += absent;
			take(world, &world->live, frame);
			send_frame(world, frame);
		}
	}
	drain(&world->live);
	drain(&world->remote);
}

static void check_host(const struct world *world, const char *routes, struct outcome *a,
		       struct outcome *b, size_t host, bool only_own)
{
	const char *one = buffer_string(only_own ? &a->own_logs[host] : &a->logs[host]);
	const char *other = buffer_string(only_own ? &b->own_logs[host] : &b->logs[host]);

	check(!strcmp(one, other), "seed %d, %s:\n%s\nand\n%s", world->seed, routes, one, other);
	check(a->samples[host] == b->samples[host], "seed %d, %s: %llu and %llu samples",
	      world->seed, routes, (unsigned long long)a->samples[host],
	      (unsigned long long)b->samples[host]);
}

static bool have_same_lines(const struct check_lines *a, const struct check_lines *b)
{
	bool are_same = a->count == b->count && a->has_more == b->has_more;

	for (size_t i = 0; are_same && i < a->count; i++)
		are_same = a->items[i].key == b->items[i].key &&
			   a->items[i].since_wall_ns == b->items[i].since_wall_ns &&
			   !strcmp(a->items[i].text, b->items[i].text);
	return are_same;
}

static void check_same(const struct world *world, const char *routes, struct outcome *a,
		       struct outcome *b)
{
	for (size_t host = 0; host < world->site->host_count; host++)
		check_host(world, routes, a, b, host, false);
	check(a->verdict.absences == b->verdict.absences &&
		      have_same_lines(&a->verdict.faults, &b->verdict.faults) &&
		      have_same_lines(&a->verdict.warnings, &b->verdict.warnings) &&
		      have_same_lines(&a->verdict.unknowns, &b->verdict.unknowns),
	      "seed %d, %s: the verdict", world->seed, routes);
}

static void check_replay(const struct world *world, const char *routes, struct route *route)
{
	struct outcome *replayed = calloc(1, sizeof(*replayed));
	struct cluster *cluster = cluster_for(replayed);
	struct feed *feed = replay_bytes(&route->recording, cluster);
	const struct sample *sample;
	struct error error;
	int err;

	while (!(err = feed->read(feed, &sample, &error)))
		learn(replayed, sample);
	check(err == -ENODATA || (err == -EBADMSG && route == &world->remote && world->has_noise),
	      "seed %d, %s: %s", world->seed, routes, error.text);
	check_same(world, routes, &route->outcome, replayed);
	replay_close(feed);
	cluster_free(cluster);
	free_outcome(replayed);
	free(replayed);
}

static void try_seed(struct world *world)
{
	size_t hosts = 1 + pick(world, 4);

	site_add(world->site, hosts, 1 + pick(world, 4));
	open_route(&world->live, hosts);
	open_route(&world->remote, hosts);
	for (size_t i = 0; i < hosts; i++)
		world->has_noise |= world->connections[i].noisy = chance(world, 0.25);
	live_through(world, chance(world, 0.2) ? 0 : 0.1);

	check_replay(world, "live and its replay", &world->live);
	check_replay(world, "remote and its replay", &world->remote);
	/* Damage hides readings, but those of its own host alone, and invents no fault. */
	if (!world->has_noise)
		check_same(world, "live and remote", &world->live.outcome, &world->remote.outcome);
	for (size_t i = 0; i < hosts; i++)
		if (!world->connections[i].noisy)
			check_host(world, "beside a noisy host", &world->live.outcome,
				   &world->remote.outcome, i, true);
	check(check_has_failed(&world->live.outcome.verdict) ||
		      !check_has_failed(&world->remote.outcome.verdict),
	      "seed %d: %s%s", world->seed, world->remote.outcome.verdict.faults.items[0].text,
	      world->remote.outcome.verdict.warnings.items[0].text);

	met.failures += check_has_failed(&world->live.outcome.verdict);
	met.passes += !check_has_failed(&world->live.outcome.verdict);
	array_each (connection, world->connections)
		hang_up(connection);
	close_route(&world->live);
	close_route(&world->remote);
	frame_free(&world->decoded);
}

static void every_route_gives_the_same_verdict_and_log(void **state)
{
	const char *more = getenv("ROUTE_SEEDS");

	for (int seed = 1; seed <= (more ? strtol(more, NULL, 10) : SEEDS); seed++) {
		struct world *world = calloc(1, sizeof(*world));

		check(world && !site_setup((void **)&world->site), "memory");
		memcpy(world->random, (unsigned short[3]){ 0x330e, seed, 0 },
		       sizeof(world->random));
		world->seed = seed;
		try_seed(world);
		site_teardown((void **)&world->site);
		free(world);
	}
	check(met.passes >= 5 && met.failures >= 20 && met.events >= 1000 && met.lost >= 1000 &&
		      met.absences >= 100 && met.damaged >= 100,
	      "the seeds tried too little");
}

int main(void)
{
	const struct CMUnitTest tests[] = { cmocka_unit_test(
		every_route_gives_the_same_verdict_and_log) };

	return cmocka_run_group_tests(tests, NULL, NULL);
}
