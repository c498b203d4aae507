/* A finding's life: raised, held against flicker, and cleared. Each change is an event. */
#pragma once

#include "data/sample.h"
#include "health/rules.h"

struct usual;
struct health;
struct rule_context;
struct usual_host;

/* What a host is judged by, beside its own frames. */
struct standards {
	struct expectations expect;
	struct policy policy;
	bool asks_for_gpus;
	const struct finding *of_job; /* the verdict on the host's job, which outputs list with the
					 host's own; or NULL */
	const struct usual *usual;    /* among the other hosts; or NULL */
	const struct sample
		*since; /* with its counters, and empty if there is none; NULL without --since */
	void (*restore)(const struct saved_state *from, struct health *health,
			struct rule_context *context);
};

/* The frame at hand, and the sample being made of it. */
struct rule_context {
	const struct frame *frame;
	struct sample *sample;
	struct standards by;
	const struct usual_host *peer_hosts; /* in a review; or NULL */
	int64_t now_ns;
	bool is_first_look; /* at the start or after a gap, so what it finds may be old */
	bool link_changed;  /* which is reviewed at once */
	bool is_restored; /* the saved state has come with this frame, and has counted its rises */
	bool failed;	  /* out of memory */
};

struct alarm {
	struct finding finding;
	int64_t seen_ns, until_ns;
	bool held; /* it has been looked for since it was last seen */
};

/* An entity or a host, and what stands against it. */
struct subject {
	struct entity *entity;	  /* a reference, or NULL for the host */
	VEC(struct alarm) alarms; /* at most one for each id, in their order */
};

/* Raise or renew a finding. A less severe one does not displace one that is still held. */
void alarm_raise(struct rule_context *context, struct subject *subject, struct finding finding);

/* The same, with a hold other than its rule's. */
void alarm_raise_for(struct rule_context *context, struct subject *subject, struct finding finding,
		     double hold_s);

/* Let a finding stand through this frame without renewing it, since it cannot be looked for. */
void alarm_keep(const struct rule_context *context, struct subject *subject, enum finding_id id);

/* Put back an alarm that stood before the first frame. */
void alarm_restore(struct rule_context *context, struct subject *subject, const struct alarm *old);

/* A finding at its rule's severity, with its counter and its evidence. */
#define FINDING(which, index, ...)                                                                 \
	((struct finding){ .rule = (which),                                                        \
			   .severity = rules[which].severity,                                      \
			   .counter = (index),                                                     \
			   .evidence = { __VA_ARGS__ } })

/* SEVERITY_NONE while it is clear. */
enum severity alarm_severity(const struct subject *subject, enum finding_id id);

/* Clear the alarms whose hold has run out before by_ns. */
void alarms_expire(struct rule_context *context, struct subject *subject, int64_t by_ns);

/* The same, with a message in place of the usual one. */
void alarms_expire_saying(struct rule_context *context, struct subject *subject, int64_t by_ns,
			  const char *message);

/* Append the subject's findings to the sample's, worst first. */
void alarms_emit(struct rule_context *context, const struct subject *subject);

/* Add an event for something that has no life of its own. */
void alarm_note(struct rule_context *context, const struct subject *subject,
		struct finding finding);

/* Add any event. message is NULL for the usual one. */
void alarm_log(struct rule_context *context, const struct finding *finding, enum change change,
	       const char *message);
