/* When one file or request is next read, and how far its timing can be trusted. */
#pragma once

#include "capture/source.h"

/* Each read is a firmware command, so what changes slowly is read seldom. */
#define PERIOD_TRAFFIC 0
#define PERIOD_STATE NS_PER_S
#define PERIOD_SLOW (4 * NS_PER_S)
#define PERIOD_ETHTOOL (8 * NS_PER_S)
#define PERIOD_FACTS (300 * NS_PER_S) /* all ports at once, and after a change of state */
#define PERIOD_ONCE NEVER

#define LONGEST_BACKOFF_NS (60 * NS_PER_S)

/* All zero means never read. */
struct schedule {
	int64_t due_ns, first_ns;
	int64_t changed_ns; /* for the facts: when a change last brought a read forward; or 0 */
	int64_t failing_ns, retry_ns; /* when the failures began; no attempt before this */
	int64_t read_ns, took_ns;     /* the last good call's end and length */
	uint32_t reads, failures;
	bool staggered;
};

/* When this pass's clock must have reached for the next read. */
int64_t schedule_next_ns(const struct schedule *schedule, int64_t period_ns);
bool schedule_due(const struct schedule *schedule, int64_t period_ns, const struct pass *pass);

/* Note an attempt. phase, from 0 to 1, spreads different ports' reads over the period. */
void schedule_note(struct schedule *schedule, int64_t period_ns, double phase,
		   const struct pass *pass, bool ok);

/* True if a call took so unusually long that its value cannot be placed in time: make another. */
bool schedule_was_delayed(const struct schedule *schedule, int64_t took_ns,
			  const struct pass *pass);

/* Note a good call's timing. Returns READING_OK or READING_UNTIMED. */
enum reading_status schedule_time(struct schedule *schedule, int64_t began_ns, int64_t ended_ns);
