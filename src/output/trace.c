/*
 * Writes samples as Trace Event JSON, for Perfetto. Each port or GPU is a lane, with a counter
 * track for each row of a table of names. There are two layouts:
 *
 *                plain (-f perfetto)              readable (--readable)
 *     process    "gpu01 mlx5_0/1", one a lane     "gpu01 RDMA", one a host and group
 *     track      "mlx5_0/1 TX Gb/s"               "mlx5_0/1 TX", with the unit as its key
 *     traffic    a value for each sample          a value from one read to the next
 *     finding    two instants                     one slice
 *
 * A counter track keeps its level until the next one, and cannot have a hole. So an unknown stretch
 * is drawn as -1, and a track's last level is stated again at its end.
 */
#include "output/trace.h"
#include "output/columns/gpu.h"
#include "output/columns/port.h"
#include "output/trace_events.h"
#include "util/text.h"

#include <stdio.h>
#include <unistd.h>

/* Above any real thread's id. Steps cut across other slices, so they get their own thread. */
#define STEPS_TID 5999998
#define FIRST_EPISODE_TID 6000000

enum group { GROUP_TRAFFIC, GROUP_OTHERS, GROUP_GPUS, GROUP_COUNT };

static const char *const group_names[] = { "RDMA", "RDMA packets and errors", "GPUs" };

struct track_name {
	enum group group;
	int column;
	const char *name, *unit;
	bool is_quiet; /* The track is left out while it has only been 0. */
};

/* In both tables the first rows are the flows, in the order of enum flow. */
/* clang-format off */
static const struct track_name plain_names[] = {
	{ GROUP_TRAFFIC, COLUMN_TX_GBPS, "TX Gb/s" },
	{ GROUP_TRAFFIC, COLUMN_RX_GBPS, "RX Gb/s" },
	{ GROUP_TRAFFIC, COLUMN_TX_PPS, "TX packets/s" },
	{ GROUP_TRAFFIC, COLUMN_RX_PPS, "RX packets/s" },
	{ GROUP_TRAFFIC, COLUMN_DROPS, "drops/s" },
	{ GROUP_TRAFFIC, COLUMN_RETRANSMITS, "retransmits/s" },
	{ GROUP_TRAFFIC, COLUMN_CONGESTION, "congestion/s" },
	{ GROUP_TRAFFIC, COLUMN_LINK_ERRORS, "link_errors/s" },
	{ GROUP_TRAFFIC, COLUMN_APP_ERRORS, "app_errors/s" },
	{ GROUP_TRAFFIC, COLUMN_XMIT_WAIT, "xmit_wait ticks/s" },
	{ GROUP_TRAFFIC, COLUMN_BUSY_SHARE, "busy share" },
	{ GROUP_TRAFFIC, COLUMN_BUSY_GBPS, "busy Gb/s" },
	{ GROUP_TRAFFIC, COLUMN_TX_PEAK, "TX peak Gb/s" },
	{ GROUP_TRAFFIC, COLUMN_RX_PEAK, "RX peak Gb/s" },
	{ GROUP_GPUS, GPU_COLUMN_BUSY, "busy share" },
	{ GROUP_GPUS, GPU_COLUMN_LINK_TX, "link TX Gb/s" },
	{ GROUP_GPUS, GPU_COLUMN_LINK_RX, "link RX Gb/s" },
	{ GROUP_GPUS, GPU_COLUMN_PCIE_TX, "PCIe TX Gb/s" },
	{ GROUP_GPUS, GPU_COLUMN_PCIE_RX, "PCIe RX Gb/s" },
	{ GROUP_GPUS, GPU_COLUMN_MEMORY_USED, "memory bytes" },
	{ GROUP_GPUS, GPU_COLUMN_CLOCK, "clock MHz" },
	{ GROUP_GPUS, GPU_COLUMN_POWER, "power W" },
	{ GROUP_GPUS, GPU_COLUMN_TEMPERATURE, "temperature C" },
};

/* Perfetto sorts tracks by name and unit, so every other name is chosen to come after TX. */
static const struct track_name readable_names[] = {
	{ GROUP_TRAFFIC, COLUMN_TX_GBPS, "TX", "Gb/s" },
	{ GROUP_TRAFFIC, COLUMN_RX_GBPS, "RX", "Gb/s" },
	{ GROUP_OTHERS, COLUMN_TX_PPS, "wire TX", "packets/s" },
	{ GROUP_OTHERS, COLUMN_RX_PPS, "wire RX", "packets/s" },
	{ GROUP_OTHERS, COLUMN_DROPS, "unwanted drops", "a second", true },
	{ GROUP_OTHERS, COLUMN_RETRANSMITS, "unwanted retransmits", "a second", true },
	{ GROUP_OTHERS, COLUMN_CONGESTION, "unwanted congestion", "a second", true },
	{ GROUP_OTHERS, COLUMN_LINK_ERRORS, "unwanted link errors", "a second", true },
	{ GROUP_OTHERS, COLUMN_APP_ERRORS, "unwanted application errors", "a second", true },
	{ GROUP_OTHERS, COLUMN_XMIT_WAIT, "waiting for credits", "ticks/s", true },
	{ GROUP_OTHERS, COLUMN_BUSY_GBPS, "within bursts", "Gb/s" },
	{ GROUP_GPUS, GPU_COLUMN_BUSY, "busy", "share" },
	{ GROUP_GPUS, GPU_COLUMN_CLOCK, "clock", "MHz" },
	{ GROUP_GPUS, GPU_COLUMN_LINK_TX, "link TX", "Gb/s" },
	{ GROUP_GPUS, GPU_COLUMN_LINK_RX, "link RX", "Gb/s" },
	{ GROUP_GPUS, GPU_COLUMN_PCIE_TX, "PCIe TX", "Gb/s" },
	{ GROUP_GPUS, GPU_COLUMN_PCIE_RX, "PCIe RX", "Gb/s" },
};
/* clang-format on */

struct track {
	double level;	  /* As last written; UNKNOWN before the first. */
	int64_t until_ns; /* Up to when that level is known to hold. */
	int64_t quiet_ns; /* Since when the track has been an unwritten 0; or 0. */
	bool is_estimate;
	bool is_lost; /* The value has been unknown since until_ns. */
};

struct lane {
	struct entity *entity; /* A reference; NULL where nothing has the handle. */
	uint64_t serial;
	int pid;			     /* In the plain layout. */
	bool is_present;		     /* The latest sample has the entity. */
	struct flow_value reads[FLOW_COUNT]; /* The last good ones. */
	struct track tracks[MAX(ARRAY_SIZE(plain_names), ARRAY_SIZE(readable_names))];
};

/* Each finding of each subject has a thread, on which its episodes follow each other. */
struct finding_thread {
	char name[96];
	int tid;
	struct finding finding; /* That of the open episode; it has no severity if none is. */
	struct sentence message;
	int64_t since_ns, until_ns; /* Without the time for which the finding was only held. */
	bool is_seen;
};

struct traced_host {
	struct host host;
	VEC(struct lane) lanes; /* By handle. */
	VEC(struct finding_thread) threads;
	int pids[GROUP_COUNT]; /* Each is 0 until it is needed. */
	int64_t offset_ns;     /* From its clock to the trace's. Fixed, so no clock step reorders
				  events. */
	int64_t end_ns;	       /* The end of its last sample. */
	uint32_t epoch;
	bool has_clock;
};

struct trace {
	struct trace_events events;
	struct buffer *out;
	bool is_readable;
	const struct track_name *names;
	size_t track_count;
	VEC(struct traced_host) hosts;
	int64_t from_ns, to_ns, origin_ns;
	bool is_cropped, has_steps;
	int threads;
};

static struct trace *trace_of(struct writer *writer)
{
	struct trace *trace = writer->state ? NULL : malloc(sizeof(*trace));
	bool is_readable = writer->format == &format_readable_trace;

	if (trace) {
		*trace = (struct trace){ .events.has_nanoseconds = is_readable,
					 .out = &writer->out,
					 .is_readable = is_readable,
					 .names = is_readable ? readable_names : plain_names,
					 .track_count = is_readable ? ARRAY_SIZE(readable_names)
								    : ARRAY_SIZE(plain_names),
					 .to_ns = NEVER };
		writer->state = trace;
	}
	writer->out.failed |= !writer->state;
	return writer->state;
}

void trace_crop(struct writer *writer, int64_t from_ns, int64_t to_ns, int64_t origin_ns)
{
	struct trace *trace = trace_of(writer);

	if (!trace)
		return;
	trace->is_cropped = true;
	/* Perfetto drops what comes before 0. */
	trace->from_ns = MAX(from_ns, origin_ns);
	trace->to_ns = MAX(to_ns, trace->from_ns);
	trace->origin_ns = origin_ns;
}

static bool is_shown(const struct trace *trace, int64_t from_ns, int64_t to_ns)
{
	return to_ns > trace->from_ns && from_ns < trace->to_ns;
}

static int64_t time_of(const struct trace *trace, const struct traced_host *host, int64_t ns)
{
	return CLAMP(ns, trace->from_ns, trace->to_ns) + host->offset_ns;
}

static int add_process(struct trace *trace, const struct traced_host *host, const char *what)
{
	const char *demo = host->host.demo ? " (demo)" : "";
	char name[512];

	snprintf(name, sizeof(name), "%s%s %.300s%s", host->host.name,
		 trace->is_readable ? demo : "", what, trace->is_readable ? "" : demo);
	return trace_add_process(&trace->events, trace->out, name);
}

/* The plain layout needs only one such process, for the events that belong to no lane. */
static int pid_of(struct trace *trace, struct traced_host *host, enum group group)
{
	if (!host->pids[group])
		host->pids[group] =
			add_process(trace, host, trace->is_readable ? group_names[group] : "node");
	return host->pids[group];
}

static void put_level(struct trace *trace, struct traced_host *host, struct lane *lane, size_t at,
		      double level, int64_t ns)
{
	const struct track_name *row = &trace->names[at];
	int pid = lane->pid ? lane->pid : pid_of(trace, host, row->group);
	char name[384];

	snprintf(name, sizeof(name), "%.300s %s%s", lane->entity->label, row->name,
		 lane->tracks[at].is_estimate ? " (estimate)" : "");
	trace_open_event(&trace->events, trace->out, "C", name, pid, time_of(trace, host, ns));
	buffer_text(trace->out, ",\"tid\":0,\"args\":{");
	json_put_number(trace->out, row->unit ? row->unit : "value", level);
	buffer_text(trace->out, "}}");
	lane->tracks[at].level = level;
}

/* The readable layout: the track has this level for this stretch, and is unknown between calls. */
static void hold_level(struct trace *trace, struct traced_host *host, struct lane *lane, size_t at,
		       double level, int64_t from_ns, int64_t to_ns)
{
	struct track *own = &lane->tracks[at];

	if (!is_shown(trace, from_ns, to_ns))
		return;
	own->is_lost = isnan(level);
	if (own->is_lost)
		return;
	if (own->level >= 0 && own->until_ns < from_ns)
		put_level(trace, host, lane, at, TRACE_UNKNOWN_LEVEL, own->until_ns);
	if (trace->names[at].is_quiet && isnan(own->level) && level == 0) {
		own->quiet_ns = own->quiet_ns && own->until_ns >= from_ns ? own->quiet_ns : from_ns;
	} else if (level != own->level) {
		if (isnan(own->level) && own->quiet_ns && own->until_ns >= from_ns)
			put_level(trace, host, lane, at, 0, own->quiet_ns);
		put_level(trace, host, lane, at, level, from_ns);
	}
	own->until_ns = to_ns;
}

/* The plain layout states each flow in every sample, and other levels when they change. */
static void state_level(struct trace *trace, struct traced_host *host, struct lane *lane, size_t at,
			double level, int64_t from_ns, int64_t to_ns)
{
	struct track *own = &lane->tracks[at];

	if (isnan(level) ? own->level >= 0 : at < FLOW_COUNT || level != own->level)
		put_level(trace, host, lane, at, isnan(level) ? TRACE_UNKNOWN_LEVEL : level,
			  from_ns);
	own->until_ns = to_ns;
}

/* From one read to the next, so that the area under the track is what the counter rose by. */
static void follow_flow(struct trace *trace, struct traced_host *host, struct lane *lane,
			enum flow flow, const struct flow_value *now)
{
	const struct flow_value *last = &lane->reads[flow];
	double per_s = (double)(now->rise - last->rise) / seconds(now->read_ns - last->read_ns);

	if (!now->known || now->gaps != last->gaps)
		lane->tracks[flow].is_lost |= lane->tracks[flow].until_ns < trace->to_ns;
	if (!now->known || (last->known && now->read_ns <= last->read_ns))
		return;
	/* A stepped counter rises once a second, which would be drawn as spikes. */
	per_s = now->is_stepped ? now->per_s : per_s;
	if (last->known && last->gaps == now->gaps)
		hold_level(trace, host, lane, flow, flow_is_bytes(flow) ? gbps(per_s) : per_s,
			   last->read_ns, now->read_ns);
	lane->reads[flow] = *now;
}

static void end_levels(struct trace *trace, struct traced_host *host, struct lane *lane,
		       bool is_at_end)
{
	for (size_t at = 0; lane->entity && at < trace->track_count; at++) {
		const struct track *own = &lane->tracks[at];

		if (own->level >= 0)
			put_level(trace, host, lane, at,
				  is_at_end && !own->is_lost ? own->level : TRACE_UNKNOWN_LEVEL,
				  own->until_ns);
	}
}

static void close_lane(struct trace *trace, struct traced_host *host, struct lane *lane,
		       bool is_at_end)
{
	end_levels(trace, host, lane, is_at_end);
	entity_unref(lane->entity);
	*lane = (struct lane){ .entity = NULL };
	array_each (track, lane->tracks)
		track->level = UNKNOWN;
}

static void follow_entity(struct trace *trace, struct traced_host *host,
			  const struct sample *sample, const struct entity_sample *entity)
{
	struct lane *lane = vec_at(&host->lanes, entity->handle);
	size_t at = 0;

	trace->out->failed |= !lane;
	if (!lane)
		return;
	/* Tracks bear their entity's name, so another name begins another lane. */
	if (!lane->entity || strcmp(lane->entity->label, entity->entity->label) != 0 ||
	    (trace->is_readable && lane->serial != entity->serial)) {
		close_lane(trace, host, lane, false);
		lane->pid =
			trace->is_readable ? 0 : add_process(trace, host, entity->entity->label);
	}
	entity_hold(&lane->entity, entity->entity);
	lane->serial = entity->serial;
	lane->is_present = true;
	for (; trace->is_readable && !entity->gpu && at < FLOW_COUNT; at++)
		follow_flow(trace, host, lane, at, &entity->flows[at]);
	for (; !sample->baseline && at < trace->track_count; at++) {
		const struct track_name *row = &trace->names[at];
		struct cell cell;

		if ((row->group == GROUP_GPUS) != (entity->gpu != NULL))
			continue;
		cell = column_get(&(entity->gpu ? gpu_column : port_column)[row->column], entity);
		if (isnan(lane->tracks[at].level))
			lane->tracks[at].is_estimate = cell.footnote == FOOTNOTE_ESTIMATE;
		(trace->is_readable ? hold_level : state_level)(
			trace, host, lane, at, cell.kind == CELL_UNKNOWN ? UNKNOWN : cell.number,
			sample->start_ns, sample->end_ns);
	}
}

static void put_finding(struct buffer *out, enum severity severity, const char *subject,
			const char *message)
{
	json_put_text(out, "severity", severity_name(severity));
	json_put_text(out, "port", subject);
	json_put_text(out, "message", message);
	buffer_text(out, "}}");
}

static void end_episode(struct trace *trace, struct traced_host *host,
			struct finding_thread *thread)
{
	int64_t from_ns = time_of(trace, host, thread->since_ns), until_ns = thread->until_ns;
	char subject[sizeof(thread->name)];

	if (thread->finding.severity && is_shown(trace, thread->since_ns, until_ns)) {
		int pid = pid_of(trace, host, GROUP_TRAFFIC);

		if (!thread->tid) {
			thread->tid = FIRST_EPISODE_TID + trace->threads++;
			trace_name_thread(&trace->events, trace->out, pid, thread->tid,
					  thread->name);
		}
		snprintf(subject, sizeof(subject), "%.*s",
			 (int)(strrchr(thread->name, ' ') - thread->name), thread->name);
		trace_open_slice(&trace->events, trace->out, finding_name(&thread->finding), pid,
				 thread->tid, from_ns, time_of(trace, host, until_ns) - from_ns);
		put_finding(trace->out, thread->finding.severity, subject, thread->message.text);
	}
	thread->finding.severity = SEVERITY_NONE;
}

/* NULL without memory. */
static struct finding_thread *thread_of(struct traced_host *host, const struct finding *finding)
{
	struct finding_thread fresh = { .tid = 0 };
	char subject[64];

	text_copy(subject, sizeof(subject), finding_subject(finding));
	snprintf(fresh.name, sizeof(fresh.name), "%s %s", subject, finding_name(finding));
	vec_each (thread, &host->threads)
		if (!strcmp(thread->name, fresh.name))
			return thread;
	return vec_push(&host->threads, fresh) ? NULL
					       : &host->threads.items[host->threads.count - 1];
}

static void put_instant(struct trace *trace, struct traced_host *host, const struct sample *sample,
			const struct event *event)
{
	const struct finding *finding = &event->finding;
	const char *label = finding->entity ? finding->entity->label : "";
	bool is_cleared = event->change == CHANGE_CLEARED;
	bool is_at_end =
		!sample->problem && (trace->is_readable || event->wall_ns == sample->end_wall_ns);
	int64_t ns = is_at_end ? sample->end_ns : event->wall_ns - host->offset_ns;
	char name[64];
	int pid = 0;

	if (trace->is_cropped && !is_shown(trace, ns, ns))
		return;
	vec_each (lane, &host->lanes)
		if (finding->entity && lane->entity && !strcmp(lane->entity->label, label))
			pid = lane->pid;
	if (!pid)
		pid = pid_of(trace, host, GROUP_TRAFFIC);
	snprintf(name, sizeof(name), "%s%s", event_title(event), is_cleared ? " cleared" : "");
	trace_open_event(&trace->events, trace->out, "i", name, pid, ns + host->offset_ns);
	buffer_text(trace->out, ",\"tid\":0,\"s\":\"p\",\"args\":{");
	put_finding(trace->out,
		    is_cleared && !trace->is_readable ? SEVERITY_NONE : finding->severity,
		    trace->is_readable ? finding_subject(finding) : label, event->message.text);
}

/* A finding that came and went within lost samples has no slice, so it gets an instant. */
static void follow_events(struct trace *trace, struct traced_host *host,
			  const struct sample *sample)
{
	vec_each (event, &sample->events) {
		bool is_finding = finding_id(&event->finding) < FINDING_COUNT;
		const struct finding_thread *thread = is_finding && event->change == CHANGE_CLEARED
							      ? thread_of(host, &event->finding)
							      : NULL;

		if (!is_finding || (thread && !thread->finding.severity))
			put_instant(trace, host, sample, event);
	}
}

static void follow_findings(struct trace *trace, struct traced_host *host,
			    const struct sample *sample)
{
	vec_each (thread, &host->threads)
		thread->is_seen = false;
	vec_each (finding, &sample->findings) {
		struct finding_thread *thread = thread_of(host, finding);

		trace->out->failed |= !thread;
		if (!thread)
			return;
		thread->is_seen = true;
		if (thread->finding.severity != finding->severity) {
			end_episode(trace, host, thread);
			thread->finding =
				(struct finding){ .rule = finding->rule, finding->severity };
			thread->message = finding_message(finding);
			thread->since_ns = sample->start_ns;
			thread->until_ns = sample->end_ns;
		} else if (!finding->held_ns) {
			thread->until_ns = sample->end_ns;
		}
	}
	vec_each (thread, &host->threads)
		if (!thread->is_seen)
			end_episode(trace, host, thread);
}

static void close_host(struct trace *trace, struct traced_host *host, bool is_at_end)
{
	vec_each (lane, &host->lanes)
		close_lane(trace, host, lane, is_at_end);
	vec_each (thread, &host->threads)
		end_episode(trace, host, thread);
}

/* Where a host's samples do not join, its levels are unknown; a new epoch also has a new clock. */
static void follow_clock(struct trace *trace, struct traced_host *host, const struct sample *sample)
{
	bool is_new = !sample->problem && (!host->has_clock || host->epoch != sample->host.epoch);

	if (trace->is_readable && is_new)
		close_host(trace, host, false);
	if (!trace->is_readable && (is_new || sample->baseline || sample->start_ns != host->end_ns))
		vec_each (lane, &host->lanes)
			end_levels(trace, host, lane, false);
	if (!sample->problem)
		host->end_ns = sample->end_ns;
	if (!is_new)
		return;
	host->offset_ns =
		trace->is_cropped ? -trace->origin_ns : sample->start_wall_ns - sample->start_ns;
	host->epoch = sample->host.epoch;
	host->has_clock = true;
}

static void write_sample(struct writer *writer, const struct sample *sample)
{
	struct trace *trace = trace_of(writer);
	struct traced_host *host = trace ? vec_at(&trace->hosts, sample->host.index) : NULL;

	writer->out.failed |= !host;
	if (!host)
		return;
	host->host = sample->host;
	if (trace->is_readable)
		pid_of(trace, host, GROUP_TRAFFIC);
	follow_clock(trace, host, sample);
	if (trace->is_readable)
		follow_events(trace, host, sample);
	vec_each (port, &sample->ports)
		follow_entity(trace, host, sample, port);
	vec_each (gpu, &sample->gpus)
		if (writer->options.gpus)
			follow_entity(trace, host, sample, gpu);
	vec_each (event, &sample->events)
		if (!trace->is_readable)
			put_instant(trace, host, sample, event);
	/* A host that comes back finds its lanes again. */
	if (sample->problem)
		return;
	if (trace->is_readable)
		follow_findings(trace, host, sample);
	vec_each (lane, &host->lanes) {
		if (lane->entity && !lane->is_present &&
		    (!trace->is_readable || lane->entity->kind == KIND_PORT))
			close_lane(trace, host, lane, false);
		lane->is_present = false;
	}
}

bool trace_open_span(struct writer *writer, const struct traced_span *span)
{
	struct trace *trace = trace_of(writer);
	struct traced_host *host = trace ? trace->hosts.items : NULL;
	int64_t start_ns = span->start_ns + span->wall_offset_ns,
		end_ns = start_ns + span->duration_ns;
	int pid = getpid(), tid = span->thread;

	if (!trace)
		return false;
	if (trace->is_readable) {
		if (!host || !is_shown(trace, span->start_ns, span->start_ns + span->duration_ns))
			return false;
		pid = host->pids[GROUP_TRAFFIC];
		tid = span->is_step ? STEPS_TID : tid;
		start_ns = time_of(trace, host, span->start_ns);
		end_ns = time_of(trace, host, span->start_ns + span->duration_ns);
		if (span->is_step && !trace->has_steps)
			trace_name_thread(&trace->events, trace->out, pid, tid, "monitor's steps");
		trace->has_steps |= span->is_step;
	}
	trace_open_slice(&trace->events, trace->out, span->name, pid, tid, start_ns,
			 end_ns - start_ns);
	return true;
}

static void end(struct writer *writer)
{
	struct trace *trace = trace_of(writer);

	if (!trace)
		return;
	vec_each (host, &trace->hosts) {
		close_host(trace, host, true);
		vec_free(&host->lanes);
		vec_free(&host->threads);
	}
	trace_end(&trace->events, trace->out);
	vec_free(&trace->hosts);
	free(trace);
}

const struct format format_readable_trace = { "perfetto", .takes_baseline = true,
					      .sample = write_sample, .end = end };
const struct format format_perfetto = { "perfetto", .takes_baseline = true, .sample = write_sample,
					.end = end };
