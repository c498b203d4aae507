/* What a rule is, and the words for what it finds. */
#pragma once

#include "data/jobs.h"
#include "data/sample.h"

/* A port has at most one finding of each id. Among equally severe ones, this is the order. */
enum finding_id {
	FINDING_JOB_STALLED,
	FINDING_SLOW_RAIL,
	FINDING_JOB_SLOWED,
	FINDING_SLOW_HOST,
	FINDING_RDMA_UNUSED,
	FINDING_RAILS_UNUSED,
	FINDING_LINK_FULL,
	FINDING_LAST_OF_JOBS = FINDING_LINK_FULL,
	FINDING_GPU_LOST,
	FINDING_GPUS_MISSING,
	FINDING_GPU_MEMORY_ERRORS,
	FINDING_GPU_XID,
	FINDING_GPU_FABRIC,
	FINDING_LINK_DOWN,
	FINDING_RETRIES_EXCEEDED,
	FINDING_PORTS_MISSING,
	FINDING_UNREADABLE,
	FINDING_LINK_INACTIVE,
	FINDING_OVERHEATING,
	FINDING_LINK_FLAP,
	FINDING_LINK_DEGRADED,
	FINDING_PCIE_DEGRADED,
	FINDING_PCIE_ERRORS,
	FINDING_PCIE_SHARED,
	FINDING_HOST_DIFFERS,
	FINDING_CONFIG_DIFFERS,
	FINDING_MISCABLED,
	FINDING_LINK_ERRORS,
	FINDING_OPTIC_ALARM,
	FINDING_PEER_UNRESPONSIVE,
	FINDING_DROPS,
	FINDING_RETRANSMITS,
	FINDING_APP_ERRORS,
	FINDING_IDLE_RAIL,
	FINDING_GPU_THROTTLED,
	FINDING_GPU_LINK_DOWN,
	FINDING_GPU_LINK_ERRORS,
	FINDING_CONGESTION,
	FINDING_GPU_FAR,
	FINDING_GID_DIFFERS,
	FINDING_ERRORS_STAND_OUT,
	FINDING_SINCE_UNKNOWN,
	FINDING_COUNTERS_HIDDEN,
	FINDING_COUNTER_SATURATED,
	FINDING_COUNT,

	/* The ids that only events have. */
	EVENT_UNREACHABLE = FINDING_COUNT,
	EVENT_DAMAGED,
	EVENT_CABLE_UNREAD,
	EVENT_STATE_CHANGED,
	EVENT_SPEED_CHANGED,
	EVENT_COUNTER_RESET,
	EVENT_PORT_ADDED,
	EVENT_PORT_REMOVED,
	EVENT_PORT_RENAMED,
	EVENT_ID_COUNT,
	ID_OF_CLUES = EVENT_ID_COUNT
};

/* A site's own severities, by id; and by fact, which comes first. Zero it for none. */
struct policy {
	struct {
		bool is_set;
		enum severity severity; /* SEVERITY_NONE turns it off */
	} of[FINDING_COUNT], of_fact[FACT_COUNT];
};

/* What a finding says of its port when a job is in trouble. */
enum blame {
	BLAME_NOBODY,
	BLAME_PEER,   /* it waited in vain, so it is a victim */
	BLAME_ERRORS, /* it is not sound */
	BLAME_NARROW, /* it carries less than it should */
	BLAME_BROKEN, /* it carried nothing for a while */
};

struct rule {
	const char *name; /* in saved state, so it never changes */

	/*
	 * The message is a format. %c is the counter, %h its meaning, %l the port, %N its
	 * neighbour, %P the planned one, %w the names and %T the time at which the finding began.
	 * The others take the next evidence: %n as a count, %b as Gb/s, %r as a rate, %g in full,
	 * %e as a power of ten, %p as a percentage, %t as a duration, %d as seconds, %a as lanes
	 * and %s as a port state. A part in [brackets] is left out if its evidence is unknown, and
	 * a part in {braces} if there are no names.
	 */
	const char *message;
	/* The names of its numbers, in JSON and in saved state. */
	const char *evidence[FINDING_MOST_EVIDENCE];
	const char *title; /* on the screen and in traces, where that is not its id */
	const char *hint;  /* unless the counter has its own */
	const char *hint_for[HOLDER_COUNT]; /* optional: in its place, by who holds the QPs */
	const char *when;   /* the condition in words, for rules without thresholds of rate */
	const char *reason; /* why the thresholds are what they are */
	enum finding_id id;
	enum blame blame;
	enum severity severity; /* what crossing the thresholds gives */
	bool is_unknown; /* something that was asked about cannot be seen, so a check cannot pass */
	enum {
		INFO_AS_USUAL,
		INFO_STAYS,
		INFO_FOLLOWS_POLICY
	} info;	       /* usually only a rule's own severity follows */
	double hold_s; /* how long it stays after the last time that it was raised */

	/* A counter's rule. A threshold of 0 for per_s or info_per_s means any rise. */
	double info_per_s;	/* below the alarm, this rate is still worth an info */
	double per_s, share;	/* the alarm needs both this rate and this share of the packets */
	double blind_per_s;	/* or this rate, where the packets are unknown */
	double steady_per_hour; /* or a flow above this over several reads */
	/* --since judges a total as if it had come within this time; 0 for its mean. */
	double storm_s;
	bool counts;  /* the first evidence is the rise, and not the rate */
	bool of_link; /* the rates are shares of the link's bits */
	double unit;  /* turns the rate into the first evidence; 0 means 1 */

	/* A condition's rule. What ratio compares is said in `when`. */
	double ratio, for_s;
};

extern const struct rule rules[RULE_COUNT];

static inline enum finding_id finding_id(const struct finding *finding)
{
	return rules[finding->rule].id;
}

static inline bool finding_is_unknown(const struct finding *finding)
{
	return rules[finding->rule].is_unknown;
}

/* True if the host cannot be read, or has a finding that is an unknown. */
bool sample_has_unknown(const struct sample *sample);

/* What it comes to under a policy. */
enum severity policy_severity(const struct policy *policy, const struct finding *finding);

/* In messages.c. */
const char *finding_id_name(enum finding_id id);
const char *finding_name(const struct finding *finding);
const char *finding_hint(const struct finding *finding);
const char *const *finding_evidence_names(const struct finding *finding);
struct sentence finding_message(const struct finding *finding);

/* The message without a job's suspects. */
struct sentence finding_headline(const struct finding *finding);

/* A word or two. */
const char *event_title(const struct event *event);
