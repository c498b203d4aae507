/* Beginning and ending spans. */
#include "lib/spans.h"
#include "lib/span_totals.h"
#include "util/text.h"

#include <sys/resource.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#define CPU_READING_LASTS_NS (20 * NS_PER_US)

/*
 * The thread's CPU clock is a system call, which would be most of a cheap span's cost. Just after
 * a reading, the thread is taken to have run all the time since.
 */
static int64_t thread_cpu_ns(struct span_stack *own, int64_t now_ns)
{
	struct timespec spent;

	if (now_ns - own->cpu_read_ns > CPU_READING_LASTS_NS) {
		clock_gettime(CLOCK_THREAD_CPUTIME_ID, &spent);
		own->cpu_ns = spent.tv_sec * NS_PER_S + spent.tv_nsec;
		own->cpu_read_ns = now_ns;
	}
	return own->cpu_ns + (now_ns - own->cpu_read_ns);
}

static bool is_name(const char *name)
{
	return name && *name &&
	       strnlen(name, RDMATOP_MOST_SPAN_NAME_BYTES + 1) <= RDMATOP_MOST_SPAN_NAME_BYTES;
}

static int check_key(const struct span_key *key)
{
	bool valid = is_name(key->name);

	if ((unsigned int)key->kind > RDMATOP_SPAN_TRAFFIC)
		return FAIL(-EINVAL, "the kind is no enum rdmatop_span_kind");
	if (key->count > RDMATOP_MOST_SPAN_PARAMETERS ||
	    (key->count && (!key->names || !key->values)))
		return FAIL(-EINVAL,
			    "a span takes up to %d parameters, each with a name and a value",
			    RDMATOP_MOST_SPAN_PARAMETERS);
	for (size_t i = 0; i < key->count; i++)
		valid = valid && is_name(key->names[i]);
	return valid ? 0
		     : FAIL(-EINVAL, "the name of a span or a parameter has 1 to %d bytes",
			    RDMATOP_MOST_SPAN_NAME_BYTES);
}

enum probe_kind {
	PROBE_ALL,
	PROBE_TRAFFIC,
	PROBE_AFTERMATH, /* the traffic, by a read that no span's bytes depend on */
};

static enum probe_kind probe_kind_of(enum rdmatop_span_kind kind)
{
	return kind == RDMATOP_SPAN_TRAFFIC ? PROBE_TRAFFIC : PROBE_ALL;
}

/* Read the counters now. Of the ports' rises and their change since before, either may be NULL. */
static int probe(struct rdmatop *monitor, enum probe_kind kind, port_amounts_list *rises,
		 const port_amounts_list *before, port_amounts_list *change)
{
	struct probe *own = &monitor->probe;
	struct pass pass = { .interval_ns = NS_PER_S, .everything = true, .only_counters = true };
	int err = 0;

	pthread_mutex_lock(&own->lock);
	if (!own->source)
		err = config_open_source(&monitor->config, &own->source);
	/* The first read also finds out which ports are down. */
	pass.only_traffic = kind != PROBE_ALL && own->model.started;
	frame_clear(&own->frame);
	own->frame.time_ns = pass.now_ns = clock_now_ns();
	/* So that a counter that could not be read now is unknown, and not old. */
	own->frame.last = kind != PROBE_AFTERMATH;
	if (!err)
		err = own->source->read(own->source, &pass, &own->frame, library_error());
	if (!err && (model_step(&own->model, &own->frame, 0, &own->sample) ||
		     (change && amounts_since(change, before, &own->sample)) ||
		     (rises && amounts_snapshot(rises, &own->sample))))
		err = FAIL_SYSTEM(-ENOMEM, "cannot read the counters");
	pthread_mutex_unlock(&own->lock);
	return err;
}

static void free_snapshot(port_amounts_list *snapshot)
{
	if (snapshot)
		amounts_free(snapshot);
	free(snapshot);
}

static int thread_of(struct span_stack *own)
{
	if (!own->thread)
		own->thread = (int)syscall(SYS_gettid);
	return own->thread;
}

/* A span on a stack leaves its snapshot with the totals, which free it if the span never ends. */
static int begin(struct rdmatop *monitor, const struct span_key *key, bool is_on_stack,
		 struct open_span *span)
{
	struct span_totals *totals = &monitor->span_totals;
	struct span_stack *own = span_stack_own();
	bool is_exact = key->kind != RDMATOP_SPAN_CHEAP;
	int err = 0;

	*span = (struct open_span){ monitor->serial, .kind = key->kind, .thread = thread_of(own) };
	if (is_exact) {
		span->snapshot = calloc(1, sizeof(*span->snapshot));
		err = span->snapshot
			      ? probe(monitor, probe_kind_of(key->kind), span->snapshot, NULL, NULL)
			      : FAIL_SYSTEM(-ENOMEM, "cannot begin a span");
	}
	pthread_mutex_lock(&monitor->lock);
	span->start_ns = clock_now_ns();
	if (!err && key->name &&
	    !vec_reserve(&totals->snapshots, totals->snapshots.count + is_exact))
		span->row = span_totals_enter(totals, key, span->start_ns);
	if (span->row && is_exact && is_on_stack)
		totals->snapshots.items[totals->snapshots.count++] = span->snapshot;
	pthread_mutex_unlock(&monitor->lock);
	if (err || (key->name && !span->row)) {
		free_snapshot(span->snapshot);
		return err ? err : FAIL_SYSTEM(-ENOMEM, "cannot begin a span");
	}
	span->cpu_ns = thread_cpu_ns(own, span->start_ns);
	return 0;
}

static void disown_snapshot(struct span_totals *totals, const port_amounts_list *snapshot)
{
	for (size_t i = 0; i < totals->snapshots.count; i++)
		if (totals->snapshots.items[i] == snapshot)
			totals->snapshots.items[i] =
				totals->snapshots.items[--totals->snapshots.count];
}

/* Spans that read only the traffic never read a link's speed again, but the samples do. */
static void take_sampled_limits(struct rdmatop *monitor, port_amounts_list *change)
{
	const port_amounts_list *sampled = &monitor->span_totals.last;

	pthread_mutex_lock(&monitor->lock);
	vec_each (port, change) {
		for (size_t i = 0; !monitor->end && i < sampled->count; i++) {
			const struct port_amounts *same =
				&sampled->items[(port - change->items + i) % sampled->count];

			if (strcmp(same->entity->label, port->entity->label) != 0)
				continue;
			port->limit_gbps = same->limit_gbps;
			break;
		}
	}
	pthread_mutex_unlock(&monitor->lock);
}

static int read_change(struct rdmatop *monitor, const struct open_span *span, int64_t end_ns,
		       port_amounts_list *change, port_amounts_list *rises)
{
	int64_t duration_ns = end_ns - span->start_ns;
	port_amounts_list own_rises = { 0 }, aftermath = { 0 };
	int err;

	rises = rises ? rises : &own_rises;
	err = probe(monitor, probe_kind_of(span->kind), rises, span->snapshot, change);
	if (err)
		amounts_clear(change);
	if (span->kind == RDMATOP_SPAN_TRAFFIC)
		amounts_forget_errors(change);
	amounts_allow_for_refresh(change, duration_ns);
	take_sampled_limits(monitor, change);
	if (strays_assume_steady(change, duration_ns) &&
	    !probe(monitor, PROBE_AFTERMATH, NULL, rises, &aftermath))
		strays_follow_aftermath(change, duration_ns, &aftermath);
	amounts_free(&own_rises);
	amounts_free(&aftermath);
	return err;
}

/*
 * An exact span's ports go into *change, and a step's also into the snapshot for the next. It has
 * ended even if that fails.
 */
static int end(struct rdmatop *monitor, struct open_span *span, int64_t *end_ns,
	       port_amounts_list *change, port_amounts_list *for_next)
{
	struct span_stack *own = span_stack_own();
	int64_t now_ns = clock_now_ns(), cpu_ns = thread_cpu_ns(own, now_ns) - span->cpu_ns;
	int err = span->snapshot ? read_change(monitor, span, now_ns, change, for_next) : 0;
	struct rusage usage = { 0 };

	if (span->snapshot)
		getrusage(RUSAGE_SELF, &usage);
	pthread_mutex_lock(&monitor->lock);
	/* A sample may have given a cheap one its share up to this moment. */
	*end_ns = span->snapshot ? now_ns : clock_now_ns();
	if (span->row) {
		span_totals_leave(&monitor->span_totals, span->row,
				  (struct slice){ span->row, span->start_ns,
						  *end_ns - span->start_ns, span->thread,
						  for_next != NULL },
				  span->thread == thread_of(own) ? MAX(cpu_ns, 0) : 0,
				  span->snapshot && !err ? change : NULL);
		span->row->max_rss_bytes = usage.ru_maxrss * INT64_C(1024);
	}
	if (span->snapshot)
		disown_snapshot(&monitor->span_totals, span->snapshot);
	pthread_mutex_unlock(&monitor->lock);
	free_snapshot(span->snapshot);
	span->snapshot = NULL;
	return err;
}

int rdmatop_span_begin(rdmatop *monitor, const char *name, enum rdmatop_span_kind kind,
		       size_t count, const char *const *parameter_names,
		       const int64_t *parameter_values)
{
	struct span_key key = { name, kind, count, parameter_names, parameter_values };
	struct span_stack *own = span_stack_own();
	int err = check_key(&key);

	if (!err)
		err = monitor_check(monitor);
	if (err)
		return err;
	if (own->depth == RDMATOP_MOST_SPAN_DEPTH)
		monitors_forget_closed(own);
	if (own->depth == RDMATOP_MOST_SPAN_DEPTH)
		return FAIL(-EOVERFLOW, "spans nest at most %d deep: is an end missing?",
			    RDMATOP_MOST_SPAN_DEPTH);
	err = begin(monitor, &key, true, &own->spans[own->depth]);
	if (!err)
		own->spans[own->depth++].name_hash = text_hash(TEXT_HASH_START, name);
	return err;
}

int rdmatop_span_end(rdmatop *monitor, const char *name)
{
	struct span_stack *own = span_stack_own();
	int at = own->depth - 1, err = monitor_check(monitor);
	port_amounts_list change = { 0 };
	int64_t end_ns;

	if (err)
		return err;
	while (at >= 0 && own->spans[at].monitor != monitor->serial)
		at--;
	if (at < 0)
		return FAIL(-EINVAL, "this thread has no open span to end");
	if (name && text_hash(TEXT_HASH_START, name) != own->spans[at].name_hash)
		return FAIL(-EINVAL, "the innermost open span is '%s', and not '%.100s'",
			    own->spans[at].row->name, name);
	err = end(monitor, &own->spans[at], &end_ns, &change, NULL);
	span_stack_remove(own, at);
	amounts_free(&change);
	return err;
}

static int check_place(const struct rdmatop *monitor, rdmatop_span **span)
{
	if (!span)
		return FAIL(-EINVAL, "the place for the span is NULL");
	*span = NULL;
	return monitor_check(monitor);
}

int rdmatop_span_start(rdmatop *monitor, rdmatop_span **out, const char *name,
		       enum rdmatop_span_kind kind, size_t count,
		       const char *const *parameter_names, const int64_t *parameter_values)
{
	struct span_key key = { name ? name : "nameless", kind, count, parameter_names,
				parameter_values };
	int err = check_place(monitor, out);
	struct rdmatop_span *span;

	if (err || check_key(&key))
		return err ? err : -EINVAL;
	span = calloc(1, sizeof(*span));
	if (!span)
		return FAIL_SYSTEM(-ENOMEM, "cannot begin a span");
	key.name = name;
	err = begin(monitor, &key, false, &span->open);
	if (err)
		free(span);
	else
		*out = span;
	return err;
}

static int check_span(const struct rdmatop *monitor, const struct rdmatop_span *span,
		      bool is_finished)
{
	if (!monitor || !span || span->open.monitor != monitor->serial)
		return FAIL(-EINVAL, "the span is NULL, or is not this monitor's");
	if (!span->end_ns == is_finished)
		return FAIL(-EINVAL, is_finished ? "the span has not been finished"
						 : "the span has been finished already");
	/* A fork may have caught one half ended: settled, but with the probe's lock held. */
	return is_finished && span->is_settled ? 0 : monitor_check(monitor);
}

int rdmatop_span_finish(rdmatop *monitor, rdmatop_span *span)
{
	int err = check_span(monitor, span, false);

	if (err)
		return err;
	span->is_settled = span->open.kind != RDMATOP_SPAN_CHEAP;
	return end(monitor, &span->open, &span->end_ns, &span->ports, NULL);
}

int rdmatop_span_step(rdmatop *monitor, rdmatop_span **out, rdmatop_span *span)
{
	struct span_stack *own = span_stack_own();
	int err = check_place(monitor, out);
	port_amounts_list *snapshot;
	struct rdmatop_span *next;

	if (!err)
		err = check_span(monitor, span, false);
	if (err)
		return err;
	if (span->open.kind == RDMATOP_SPAN_CHEAP)
		return FAIL(-EINVAL, "a cheap span has no reading to pass on");
	next = calloc(1, sizeof(*next));
	snapshot = calloc(1, sizeof(*snapshot));
	if (!next || !snapshot) {
		free(next);
		free(snapshot);
		return FAIL_SYSTEM(-ENOMEM, "cannot begin a span");
	}
	span->is_settled = true;
	/* If the read fails, the amounts of both are unknown. */
	end(monitor, &span->open, &span->end_ns, &span->ports, snapshot);
	next->open = span->open;
	next->open.snapshot = snapshot;
	next->open.start_ns = span->end_ns;
	next->open.thread = thread_of(own);
	next->open.cpu_ns = thread_cpu_ns(own, clock_now_ns());
	pthread_mutex_lock(&monitor->lock);
	if (next->open.row)
		span_row_enter(next->open.row, next->open.start_ns);
	pthread_mutex_unlock(&monitor->lock);
	*out = next;
	return 0;
}

int rdmatop_span_between(rdmatop *monitor, rdmatop_span **span, int64_t from_ns, int64_t to_ns)
{
	int err = check_place(monitor, span);

	if (err)
		return err;
	if (from_ns <= 0 || to_ns < from_ns || to_ns > clock_now_ns())
		return FAIL(-EINVAL, "those are not two past moments of CLOCK_MONOTONIC, in order");
	*span = malloc(sizeof(**span));
	if (!*span)
		return FAIL_SYSTEM(-ENOMEM, "cannot make a span");
	**span = (struct rdmatop_span){ { monitor->serial, .start_ns = from_ns }, to_ns };
	return 0;
}

int span_settle(struct rdmatop *monitor, struct rdmatop_span *span)
{
	int err = check_span(monitor, span, true);

	if (err || span->is_settled)
		return err;
	monitor_await_samples(monitor, span->end_ns);
	pthread_mutex_lock(&monitor->lock);
	err = stretch_amounts(&monitor->samples, span->open.start_ns, span->end_ns, &span->ports);
	span->is_settled = !err && stretch_is_sampled(&monitor->samples, span->end_ns);
	pthread_mutex_unlock(&monitor->lock);
	return FAIL_SYSTEM(err, "cannot find the span's traffic");
}

void rdmatop_span_free(rdmatop_span *span)
{
	if (!span)
		return;
	free_snapshot(span->open.snapshot);
	amounts_free(&span->ports);
	buffer_free(&span->json);
	free(span);
}
