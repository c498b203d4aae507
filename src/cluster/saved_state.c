/*
 * A recording carries the rules' state at the start of each segment, so that findings do not depend
 * on where a reader enters. The state is a list of records. A record has a topic and named values,
 * and is about the last port, GPU or rail that a record before it has named:
 *
 *     {"of":"port","label":"mlx5_1/1","state":1,"was_up":1}
 *     {"of":"alarm","rule_name":"link_down","severity":3,"since_us":1800000300000000}
 *
 * The topics, keys and rule names are a format: recordings keep them for ever. Add to the tables
 * below, and never change a string in them. The C fields may be renamed freely.
 */
#include "cluster/saved_state.h"
#include "counters/counters.h"
#include "health/host_rules.h"
#include "util/text.h"

/* These are saved as numbers, so their enums may only grow at the end. */
_Static_assert(SEVERITY_FAULT == 3 && PORT_ROLE_RAIL == 1 && PORT_ROLE_FABRIC_MANAGER == 6 &&
		       HALT_IN_KERNEL == 2,
	       "saved state keeps its meaning");

#define LATEST_WALL_US 4e15
#define MOST_EVIDENCE 1e18
#define POINTS_KEPT 128

/* clang-format off */
#define TYPE struct alarm
static const struct saved_field alarm_fields[] = {
	SAVED_TIME("seen_ns", seen_ns), SAVED_TIME("until_ns", until_ns), SAVED("held", held), { 0 } };
#undef TYPE
#define TYPE struct finding
static const struct saved_field finding_fields[] = {
	SAVED_UP_TO("severity", severity, SEVERITY_FAULT), SAVED("is_total", is_total),
	SAVED("is_older", is_older), { 0 } };
#undef TYPE
#define TYPE struct error_flow
static const struct saved_field flow_fields[] = {
	SAVED("errors", errors), SAVED("excess", excess), SAVED("reads", reads),
	SAVED_TIME("first_ns", first_ns), SAVED_TIME("last_ns", last_ns), { 0 } };
#undef TYPE
#define TYPE struct port_health
static const struct saved_field port_fields[] = {
	SAVED("state", state), SAVED("was_up", was_up),
	SAVED("link_mbps", link_mbps), SAVED("best_mbps", best_mbps),
	SAVED("downs_seen", downs_seen), SAVED("downs_counted", downs_counted), SAVED("recent_downs", recent_downs),
	SAVED_TIME("first_down_ns", first_down_ns), SAVED_TIME("last_down_ns", last_down_ns),
	SAVED_TIME("appeared_ns", appeared_ns), SAVED_TIME("stale_since_ns", stale_since_ns),
	SAVED_TIME("failing_since_ns", failing_since_ns), SAVED_TIME("ethtool_stuck_since_ns", ethtool_stuck_since_ns),
	SAVED_TIME("inactive_since_ns", inactive_since_ns),
	SAVED("timeouts", timeouts), SAVED_TIME("timeout_ns", timeout_ns), SAVED_TIME("retries_exceeded_ns", retries_exceeded_ns),
	SAVED_UP_TO("role", role, PORT_ROLE_FABRIC_MANAGER), SAVED("mean_gbps", mean_gbps), SAVED("mean_s", mean_s),
	SAVED("idle_s", idle_s), SAVED("lull_s", lull_s), SAVED("slow_s", slow_s), SAVED("busy_s", busy_s),
	SAVED("ever_busy", ever_busy), SAVED("management", management), SAVED("has_peers", has_peers), { 0 } };
static const struct saved_field gpu_fields[] = {
	SAVED_TIME("stale_since_ns", stale_since_ns), SAVED_TIME("failing_since_ns", failing_since_ns),
	SAVED("has_answered", gpu.has_answered),
	SAVED("links_were_up", gpu.links_were_up), SAVED("links_accused", gpu.links_accused),
	SAVED("throttled_s", gpu.throttled_s), SAVED("idle_s", gpu.idle_s), SAVED("was_throttled", gpu.was_throttled),
	SAVED("was_ever_free", gpu.was_ever_free), SAVED("has_worked", gpu.has_worked), { 0 } };
#undef TYPE
#define TYPE struct workload
static const struct saved_field activity_fields[] = {
	SAVED("period_s", period_s), SAVED("usual_per_s", mean_per_s), SAVED("usual_aside_per_s", mean_aside_per_s),
	SAVED("active_s", active_s), SAVED("quiet_s", quiet_s), SAVED("saving_s", excused_s),
	SAVED("longest_pause_s", longest_pause_s), SAVED("pause_has_cause", pause_has_cause),
	SAVED("is_stalled", is_stalled), SAVED("is_over_tcp", is_over_tcp),
	SAVED("sent", recent_bytes[0]), SAVED("received", recent_bytes[1]),
	SAVED("swing_of_sum", swing_of_sum), SAVED("swing_of_difference", swing_of_difference),
	SAVED_POSITION("active_position_ns", active_position_ns), { 0 } };
static const struct saved_field detector_fields[] = {
	SAVED("floor_per_s", floor_per_s), SAVED("step_bytes", pace.detector.step.bytes),
	SAVED_UP_TO("votes", pace.detector.votes, STEP_VOTES), SAVED("is_confirmed", pace.detector.is_confirmed), { 0 } };
static const struct saved_field pace_fields[] = {
	SAVED("step_s", pace.detector.step.time_s), SAVED("usual_s", pace.baseline_step.time_s),
	SAVED("is_sure", pace.is_slowed), SAVED_TIME("since_ns", pace.since_ns), SAVED_TIME("sound_ns", pace.sound_ns), { 0 } };
static const struct saved_field baseline_fields[] = {
	SAVED("per_s", pace.baseline_per_s), SAVED("weight_s", pace.baseline_weight_s),
	SAVED("step_bytes", pace.baseline_step.bytes), SAVED("step_is_sure", pace.baseline_step_is_sure),
	SAVED("is_slowing", pace.is_slowing), SAVED_UP_TO("spread", pace.baseline_spread, 1),
	SAVED("is_synchronous", pace.is_synchronous), SAVED_UP_TO("regularity", pace.regularity, 1),
	SAVED("judged_s", pace.judged_s), SAVED_UP_TO("doublings", pace.doublings, PACE_MOST_DOUBLINGS),
	SAVED("recent_throughput", throughput.recent), SAVED("usual_throughput", throughput.baseline),
	SAVED("seen_s", throughput.seen_s), SAVED("learnt_s", throughput.learnt_s), { 0 } };
static const struct saved_field rails_fields[] = {
	SAVED("round_s", rails.round_s), SAVED("is_resolved", rails.is_resolved), SAVED("full_rounds", rails.full_rounds),
	SAVED_TIME("round_start_ns", rails.round_start_ns), SAVED_TIME("slow_ns", rails.slow_ns),
	SAVED("have_slowed_job", rails.have_slowed_job), { 0 } };
#undef TYPE
#define TYPE struct rail_speed
static const struct saved_field rail_fields[] = {
	SAVED("share", share), SAVED("capacity_per_s", capacity_per_s), SAVED("per_s", per_s),
	SAVED("usual_per_s", baseline_per_s), SAVED("usual_share", baseline_share),  SAVED("load", load),
	SAVED("expected_per_s", expected_per_s), SAVED("usual_peak_per_s", baseline_peak_per_s),
	SAVED("usual_busy_share", baseline_busy_share),
	SAVED("usual_rounds", baseline_rounds), SAVED("slow_rounds", slow_rounds), SAVED("sound_rounds", sound_rounds),
	SAVED_UP_TO("slowness", slowness, SLOW_WITH_ALL), SAVED("works", works), SAVED("has_worked", has_worked),
	SAVED_TIME("since_ns", since_ns), { 0 } };
#undef TYPE
#define TYPE struct burst_sums
static const struct saved_field round_fields[] = {
	SAVED("bytes", bytes), SAVED("busy_s", busy_s), SAVED("full_s", full_s), SAVED("full_bytes", full_bytes),
	SAVED("swing_bytes", swing_bytes), SAVED("peak_per_s", peak_per_s), { 0 } };
#undef TYPE
#define TYPE struct traffic_point
static const struct saved_field point_fields[] = { SAVED_UP_TO("at_s", at_s, 1e8), SAVED("bytes", bytes), { 0 } };
#undef TYPE
#define TYPE struct trend
static const struct saved_field trend_fields[] = {
	SAVED("recent", recent), SAVED("usual", baseline), SAVED("seen_s", seen_s), SAVED("learnt_s", learnt_s), { 0 } };
#undef TYPE
#define TYPE struct rank
static const struct saved_field rank_fields[] = {
	SAVED("pid", pid), SAVED("number", number), SAVED_POSITION("gone_ns", gone_ns), SAVED_POSITION("halted_ns", halted_ns),
	SAVED_UP_TO("halt", halt, HALT_IN_KERNEL), SAVED("gpus", gpus), SAVED("is_sure", is_sure),
	SAVED("was_found_halted", was_found_halted), { 0 } };
#undef TYPE
#define TYPE struct past_finding
static const struct saved_field clue_fields[] = { SAVED_POSITION("position_ns", position_ns), { 0 } };
#undef TYPE

/* The records that each workload has one of. */
static const struct {
	const char *topic;
	const struct saved_field *fields;
} workload_records[] = {
	{ "activity", activity_fields }, { "rhythm", detector_fields }, { "pace", pace_fields },
	{ "baseline", baseline_fields }, { "rails", rails_fields },
};

/* The trends of the last "rank" record, and of the GPU that the record names. */
static const char *const rank_time_topics[RANK_TIME_COUNT] = {
	"on_cpu", "in_run_queue", "throttled", "cpu_pressure", "memory_pressure", "io_pressure" };
static const char *const gpu_trend_topics[GPU_TREND_COUNT] = { "gpu_clock", "gpu_tensor" };

static const char *const owner_names[FACT_OWNER_COUNT] = { "port", "gpu", "host" };
static const char *const flow_topics[] = { "wire_errors", "pcie_errors" };
static const char *const round_topics[] = { "round_sent", "round_received" };

/* Release 0.1.0 named a rule by a hash of its message, under the key "rule". This list is final. */
static const struct {
	uint64_t hash;
	enum rule_id rule;
} first_rule_keys[] = {
	{ 15446045245772, RULE_LINK_ERRORS }, { 15446045245773, RULE_BIT_ERRORS },
	{ 8734763704903, RULE_RETRAINED }, { 271005105272447, RULE_CORRECTED_BITS },
	{ 34396590236751, RULE_MEMBER_DOWNED }, { 213200660442761, RULE_PCIE_CORRECTED },
	{ 20638507434176, RULE_PCIE_ERRORS }, { 20638507434177, RULE_PCIE_FATAL },
	{ 213200660442762, RULE_PCIE_STALLS }, { 160698636353861, RULE_MODULE_HOT },
	{ 46576687102554, RULE_UNRESPONSIVE }, { 46576687102555, RULE_IMPAIRED },
	{ 200444280287614, RULE_DROPS }, { 86205170124802, RULE_RETRANSMITS },
	{ 86205170124803, RULE_RESENDS }, { 249486489314274, RULE_RETRIES_EXCEEDED },
	{ 249486489314275, RULE_RNR_EXCEEDED }, { 153533243972777, RULE_TIMED_OUT },
	{ 237973498300183, RULE_APP_ERRORS }, { 237973498300184, RULE_ADAPTER_ERRORS },
	{ 195652822496545, RULE_CONGESTION }, { 46743205729482, RULE_CREDIT_WAIT },
	{ 66155374955064, RULE_PAUSED }, { 82765999695943, RULE_PAUSE_STORM },
	{ 196496998429993, RULE_GPU_LINK_ERRORS }, { 95913352845536, RULE_GPU_LINK_RETRAINED },
	{ 106917682882562, RULE_LINK_DOWN }, { 116974436983097, RULE_LINK_DOWNED },
	{ 201188922736364, RULE_RAIL_DOWN }, { 201188922736365, RULE_SPARE_DOWN },
	{ 106917682882563, RULE_FUNCTION_DOWN }, { 263241136348478, RULE_INACTIVE },
	{ 136989691983503, RULE_RETRIES_ON_BAD_LINK }, { 139487090940021, RULE_HALF_BOND },
	{ 26533076593197, RULE_LINK_FLAP }, { 97970192404653, RULE_SLOWER_THAN_PEERS },
	{ 268596893135145, RULE_SLOWER_BY_DESIGN }, { 124817356621755, RULE_SLOWER_THAN_BEFORE },
	{ 166046066149012, RULE_SLOWER_THAN_EXPECTED }, { 72937879896312, RULE_SPEED_UNKNOWN },
	{ 165116024557838, RULE_PCIE_DEGRADED }, { 234056940080239, RULE_UPSTREAM_DEGRADED },
	{ 152327737398779, RULE_HOT }, { 128159297912235, RULE_GID_DIFFERS },
	{ 218364983384676, RULE_GID_MISSING }, { 165827471364926, RULE_IDLE_RAIL },
	{ 253405133380328, RULE_SATURATED }, { 407194769506, RULE_HIDDEN },
	{ 230054454647427, RULE_STUCK }, { 90894410131458, RULE_FAILING },
	{ 12306060503678, RULE_REFUSED }, { 211166263376875, RULE_STUCK_IN_ETHTOOL },
	{ 17472227736672, RULE_LACKS_ETHTOOL }, { 49390098379639, RULE_PORTS_MISSING },
	{ 98363451876722, RULE_RAILS_MISSING }, { 28688056739623, RULE_PORTS_VANISHED },
	{ 52309855422450, RULE_UNBOUND }, { 228240879111014, RULE_FEWER_RAILS },
	{ 82578529803943, RULE_SLOWER_RAILS }, { 277000857177001, RULE_OTHER_FIRMWARE },
	{ 48994676536255, RULE_SINCE_UNKNOWN }, { 120427306280433, RULE_GPU_LOST },
	{ 225579643210385, RULE_GPU_NEEDS_RESET }, { 252856014516788, RULE_GPU_FAILS_ALONE },
	{ 211401045692189, RULE_GPU_FAILING }, { 196062383131361, RULE_GPU_STUCK },
	{ 73640190051104, RULE_GPUS_STUCK }, { 54365022192062, RULE_GPU_THROTTLED },
	{ 206486400242710, RULE_GPU_LINK_DOWN }, { 16270828628266, RULE_GPU_FEWER_LINKS },
	{ 197935742484799, RULE_GPU_NO_LINKS }, { 137824876120566, RULE_GPU_FAR },
};
/* clang-format on */

/* Saving */

static void put_finding(struct state_writer *out, const struct finding *finding)
{
	const char *const *names = finding_evidence_names(finding);
	const struct counter *counter = finding_counter(finding);
	int64_t since_us = finding->since_wall_ns / NS_PER_US,
		seen_us = finding->seen_wall_ns / NS_PER_US;

	state_put_text(out, "rule_name", rules[finding->rule].name);
	state_put_fields(out, finding_fields, finding);
	state_put_text(out, "counter", counter ? counter->key : NULL);
	state_put_number(out, "since_us", (double)since_us, LATEST_WALL_US);
	state_put_number(out, "seen_us", (double)seen_us, LATEST_WALL_US);
	for (size_t i = 0; i < FINDING_MOST_EVIDENCE && names[i]; i++)
		state_put_number(out, names[i], finding->evidence[i], MOST_EVIDENCE);
	state_put_text(out, "names", finding->names);
	if (finding->fact) {
		state_put_text(out, "fact", fact_table[finding->fact].name);
		state_put_text(out, "fact_of", owner_names[fact_table[finding->fact].of]);
	}
}

static void put_record(struct state_writer *out, const char *topic, const struct entity *about,
		       const struct saved_field *fields, const void *object)
{
	state_put_text(out, SAVED_TOPIC_KEY, topic);
	state_put_text(out, "label", about ? about->label : NULL);
	state_put_fields(out, fields, object);
}

/* A job's verdict is left out, since the next review gives it again. */
static void put_alarms(struct state_writer *out, const struct subject *subject)
{
	vec_each (alarm, &subject->alarms) {
		if (alarm->finding.job)
			continue;
		put_record(out, "alarm", NULL, alarm_fields, alarm);
		put_finding(out, &alarm->finding);
	}
}

static void put_health(struct state_writer *out, const struct health *health)
{
	put_alarms(out, &health->host);
	vec_each (gone, &health->missing) {
		state_put_text(out, SAVED_TOPIC_KEY, "missing_port");
		state_put_number(out, "port", gone->entity->number, UINT32_MAX);
		state_put_number(out, "was_rail", gone->was_rail, 1);
		for (enum port_text i = 0; i < PORT_TEXT_COUNT; i++)
			state_put_text(out, port_text_names[i], gone->entity->text[i]);
	}
	vec_each (port, &health->ports) {
		put_record(out, "port", (*port)->subject.entity, port_fields, *port);
		for (size_t i = 0; i < ARRAY_SIZE(flow_topics); i++)
			if ((*port)->flows[i].reads > 0)
				put_record(out, flow_topics[i], NULL, flow_fields,
					   &(*port)->flows[i]);
		put_alarms(out, &(*port)->subject);
	}
	vec_each (gpu, &health->gpus) {
		put_record(out, "gpu", (*gpu)->subject.entity, gpu_fields, *gpu);
		put_alarms(out, &(*gpu)->subject);
	}
}

static void put_trend(struct state_writer *out, const char *topic, const struct entity *about,
		      const struct trend *trend)
{
	if (trend->seen_s > 0)
		put_record(out, topic, about, trend_fields, trend);
}

static void put_rank(struct state_writer *out, const struct ranks *ranks, const struct rank *rank)
{
	put_record(out, "rank", NULL, rank_fields, rank);
	state_put_text(out, "job", ranks->job);
	for (enum rank_time i = 0; i < RANK_TIME_COUNT; i++)
		put_trend(out, rank_time_topics[i], NULL, &rank->times[i]);
	put_trend(out, "asleep", NULL, &rank->asleep);
	array_each (channel, rank->channels) {
		put_trend(out, "wait_channel", NULL, &channel->share);
		state_put_text(out, "name", channel->name);
	}
}

static void put_history(struct state_writer *out, const struct traffic_history *history)
{
	struct traffic_history thinned = { 0 };

	out->to->failed |= vec_assign(&thinned.points, &history->points) != 0;
	traffic_history_thin(&thinned, POINTS_KEPT);
	vec_each (point, &thinned.points)
		put_record(out, "point", NULL, point_fields,
			   &(struct traffic_point){ point->at_s - thinned.points.items->at_s,
						    point->bytes - thinned.points.items->bytes });
	vec_free(&thinned.points);
}

static void put_workload(struct state_writer *out, const struct workload *workload,
			 const struct sample *sample)
{

	array_each (record, workload_records)
		put_record(out, record->topic, NULL, record->fields, workload);
	vec_each (port, &sample->ports) {
		const struct rail_speed *rail = rail_speed_of(&workload->rails, port);

		if (rail)
			put_record(out, "rail", port->entity, rail_fields, rail);
		for (int direction = 0; rail && direction < 2; direction++)
			put_record(out, round_topics[direction], NULL, round_fields,
				   &rail->round[direction]);
	}
	put_history(out, &workload->pace.history);
	vec_each (rank, &workload->ranks.all)
		put_rank(out, &workload->ranks, rank);
	vec_each (gpu, &sample->gpus)
		for (size_t i = 0; gpu->handle < workload->gpus.count && i < GPU_TREND_COUNT; i++)
			put_trend(out, gpu_trend_topics[i], gpu->entity,
				  &workload->gpus.items[gpu->handle].of[i]);
	vec_each (past, &workload->past_findings) {
		put_record(out, "mishap", past->finding.entity, clue_fields, past);
		put_finding(out, &past->finding);
	}
}

void saved_state_write(struct saved_state *to, const struct health *health,
		       const struct workload *workload, const struct sample *sample)
{
	struct state_writer out = { to, sample->end_ns, sample->position_ns };

	put_health(&out, health);
	put_workload(&out, workload, sample);
}

/* Restoring */

static enum rule_id get_rule(const struct state_reader *in)
{
	const char *name = state_get_text(in, "rule_name", NULL);
	double hash = state_get_number(in, "rule", 0, INFINITY);

	for (enum rule_id rule = RULE_NONE + 1; name && rule < RULE_COUNT; rule++)
		if (text_same(rules[rule].name, name))
			return rule;
	array_each (known, first_rule_keys)
		if ((double)known->hash == hash)
			return known->rule;
	return RULE_NONE;
}

/* Returns false if this release does not know the finding's rule. */
static bool get_finding(const struct state_reader *in, struct finding *finding,
			struct entity *entity)
{
	const char *counter = state_get_text(in, "counter", NULL), *const * names;

	*finding = (struct finding){ entity, get_rule(in), .counter = NO_COUNTER };
	if (!finding->rule || finding_id(finding) >= FINDING_COUNT ||
	    finding_id(finding) <= FINDING_LAST_OF_JOBS)
		return false;
	state_get_fields(in, finding_fields, finding);
	for (uint32_t i = 0; counter && entity && i < entity->counters.count; i++)
		if (!strcmp(entity->counters.items[i].key, counter))
			finding->counter = i;
	finding->since_wall_ns =
		(int64_t)state_get_number(in, "since_us", 0, LATEST_WALL_US) * NS_PER_US;
	finding->seen_wall_ns =
		(int64_t)state_get_number(in, "seen_us", 0, LATEST_WALL_US) * NS_PER_US;
	names = finding_evidence_names(finding);
	for (size_t i = 0; i < FINDING_MOST_EVIDENCE; i++)
		finding->evidence[i] =
			names[i] ? state_get_number(in, names[i], UNKNOWN, MOST_EVIDENCE) : UNKNOWN;
	text_copy(finding->names, sizeof(finding->names), state_get_text(in, "names", ""));
	for (enum fact_owner of = 0; of < FACT_OWNER_COUNT; of++)
		if (text_same(state_get_text(in, "fact_of", NULL), owner_names[of]))
			finding->fact = fact_find(of, state_get_text(in, "fact", NULL));
	return finding->severity;
}

static void get_missing_port(const struct state_reader *in, struct health *health,
			     struct rule_context *context)
{
	struct missing_port gone = {
		entity_new(0, state_get_text(in, port_text_names[PORT_DEVICE], "?"),
			   (uint32_t)state_get_number(in, "port", 1, UINT32_MAX)),
		state_get_number(in, "was_rail", 0, 1) > 0
	};

	for (enum port_text i = PORT_DEVICE + 1; i < PORT_TEXT_COUNT; i++)
		entity_set(gone.entity, i, state_get_text(in, port_text_names[i], NULL));
	gone.entity = entity_seal(gone.entity);
	context->failed |= !gone.entity;
	/* A port that -d leaves out is not missed. */
	if (!gone.entity || health->missing.count == MOST_MISSING || context->frame->is_filtered ||
	    vec_push(&health->missing, gone))
		entity_unref(gone.entity);
}

static struct port_health *find_health(const port_healths *list, const char *label)
{
	vec_each (port, list)
		if (text_same((*port)->subject.entity->label, label))
			return *port;
	return NULL;
}

void saved_state_restore_health(const struct saved_state *from, struct health *health,
				struct rule_context *context)
{
	struct state_reader in = { from, context->now_ns, context->frame->position_ns };
	struct subject *subject = context->frame->is_filtered ? NULL : &health->host;
	struct port_health *port = NULL;

	for (const char *topic; (topic = state_next_record(&in));) {
		struct alarm alarm = { .held = false };
		bool is_gpu = !strcmp(topic, "gpu");

		if (is_gpu || !strcmp(topic, "port")) {
			port = find_health(is_gpu ? &health->gpus : &health->ports,
					   state_get_text(&in, "label", NULL));
			subject = port ? &port->subject : NULL;
			if (port)
				state_get_fields(&in, is_gpu ? gpu_fields : port_fields, port);
		} else if (!strcmp(topic, "missing_port")) {
			get_missing_port(&in, health, context);
		} else if (!strcmp(topic, "alarm") && subject &&
			   get_finding(&in, &alarm.finding, subject->entity)) {
			state_get_fields(&in, alarm_fields, &alarm);
			alarm_restore(context, subject, &alarm);
		}
		for (size_t i = 0; port && i < ARRAY_SIZE(flow_topics); i++)
			if (!strcmp(topic, flow_topics[i]))
				state_get_fields(&in, flow_fields, &port->flows[i]);
	}
}

struct restoring {
	struct state_reader in;
	struct workload *workload;
	const struct entity_sample *named; /* the port or GPU that the record names; or NULL */
	struct rail_speed *rail;	   /* that of the last "rail" record; or NULL */
};

static int get_rail(struct restoring *at)
{
	at->rail = at->named ? rail_speeds_place(&at->workload->rails, at->named) : NULL;
	if (at->rail)
		state_get_fields(&at->in, rail_fields, at->rail);
	return at->named && !at->rail ? -ENOMEM : 0;
}

static int get_point(struct restoring *at)
{
	struct traffic_history *history = &at->workload->pace.history;
	struct traffic_point point = { 0 };

	state_get_fields(&at->in, point_fields, &point);
	if (history->points.count && (history->points.count == POINTS_KEPT ||
				      !(point.at_s > traffic_history_end(history).at_s) ||
				      point.bytes < traffic_history_end(history).bytes))
		return 0;
	return vec_push(&history->points, point);
}

static int get_trend(struct restoring *at, const char *topic)
{
	struct ranks *ranks = &at->workload->ranks;
	struct rank *rank = ranks->all.count ? &ranks->all.items[ranks->all.count - 1] : NULL;
	struct trend *trend = rank && !strcmp(topic, "asleep") ? &rank->asleep : NULL;

	for (enum rank_time i = 0; rank && i < RANK_TIME_COUNT; i++)
		if (!strcmp(topic, rank_time_topics[i]))
			trend = &rank->times[i];
	for (size_t i = 0;
	     rank && !trend && !strcmp(topic, "wait_channel") && i < MOST_WAIT_CHANNELS; i++) {
		if (*rank->channels[i].name)
			continue;
		text_copy(rank->channels[i].name, WAIT_CHANNEL_SIZE,
			  state_get_text(&at->in, "name", ""));
		trend = &rank->channels[i].share;
	}
	for (size_t i = 0; at->named && i < GPU_TREND_COUNT; i++) {
		if (strcmp(topic, gpu_trend_topics[i]) != 0)
			continue;
		if (!vec_at(&at->workload->gpus, at->named->handle))
			return -ENOMEM;
		trend = &at->workload->gpus.items[at->named->handle].of[i];
	}
	if (trend)
		state_get_fields(&at->in, trend_fields, trend);
	return 0;
}

/*
 * Release 0.1.0 wrote no "baseline" record. It judged whatever had run, kept the baseline as a
 * step's length, and kept no history, but only records of "steps", "lap" and "onset", which are
 * passed over.
 */
static void derive_baseline(struct workload *workload)
{
	struct pace *pace = &workload->pace;
	struct step step = pace->detector.step;

	pace->is_synchronous = workload_has_run(workload);
	pace->regularity = pace->is_synchronous;
	pace->judged_s = pace->is_synchronous ? BLOCK_S : 0;
	if (!(step.bytes > 0 && step.time_s > 0))
		return;
	pace->detector.votes = STEP_VOTES;
	pace->baseline_step_is_sure = true;
	pace->is_slowing = pace->baseline_step.time_s > 0;
	pace->baseline_step =
		(struct step){ step.bytes,
			       pace->is_slowing ? pace->baseline_step.time_s : step.time_s };
	pace->baseline_per_s = step.bytes / pace->baseline_step.time_s;
	pace->judged_s = pace->baseline_weight_s = workload->active_s;
}

static int get_rank(struct restoring *at)
{
	struct ranks *ranks = &at->workload->ranks;
	struct rank rank = { 0, -1, NEVER, NEVER };

	text_copy(ranks->job, sizeof(ranks->job), state_get_text(&at->in, "job", ""));
	state_get_fields(&at->in, rank_fields, &rank);
	return ranks->all.count < MOST_RANKS ? vec_push(&ranks->all, rank) : 0;
}

static int get_clue(struct restoring *at)
{
	struct entity *entity = at->named ? at->named->entity : NULL;
	struct past_finding past = { .position_ns = 0 };

	state_get_fields(&at->in, clue_fields, &past);
	if (!get_finding(&at->in, &past.finding, entity) ||
	    (!entity && state_get_text(&at->in, "label", NULL)) ||
	    at->workload->past_findings.count == WORKLOAD_MOST_PAST_FINDINGS)
		return 0;
	if (vec_push(&at->workload->past_findings, past))
		return -ENOMEM;
	entity_ref(entity);
	return 0;
}

/* The records that a workload has a list of. */
static const struct {
	const char *topic;
	int (*get)(struct restoring *at);
} workload_lists[] = {
	{ "rail", get_rail }, { "point", get_point }, { "rank", get_rank }, { "mishap", get_clue }
};

static const struct entity_sample *find_entity(const struct sample *sample, const char *label)
{
	for (enum kind kind = 0; label && kind < KIND_COUNT; kind++)
		vec_each (entity, &sample->entities[kind])
			if (!strcmp(entity->entity->label, label))
				return entity;
	return NULL;
}

int saved_state_restore_workload(const struct saved_state *from, struct workload *workload,
				 const struct sample *sample)
{
	struct restoring at = { { from, sample->end_ns, sample->position_ns }, workload };
	bool has_baseline = false;

	/* The frame's own ranks are among the saved ones. */
	workload->ranks.all.count = 0;
	workload->now_ns = sample->end_ns;
	workload->wall_ns = sample->end_wall_ns;
	workload->position_ns = sample->position_ns;
	for (const char *topic; (topic = state_next_record(&at.in));) {
		at.named = find_entity(sample, state_get_text(&at.in, "label", NULL));
		array_each (record, workload_records)
			if (!strcmp(topic, record->topic))
				state_get_fields(&at.in, record->fields, workload);
		for (int direction = 0; at.rail && direction < 2; direction++)
			if (!strcmp(topic, round_topics[direction]))
				state_get_fields(&at.in, round_fields, &at.rail->round[direction]);
		array_each (list, workload_lists)
			if (!strcmp(topic, list->topic) && list->get(&at))
				return -ENOMEM;
		if (get_trend(&at, topic))
			return -ENOMEM;
		has_baseline |= !strcmp(topic, "baseline");
	}
	if (!has_baseline)
		derive_baseline(workload);
	/* A line needs two points. */
	if (workload->pace.history.points.count < 2)
		workload->pace.history.points.count = 0;
	pace_resume(&workload->pace, workload->period_s);
	return 0;
}
