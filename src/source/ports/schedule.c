#include "source/ports/schedule.h"

#define FREE_RETRIES 3

/* A last frame reads the facts again only after a run of this length. */
#define FRESH_FACTS_NS (60 * NS_PER_S)

/* After a change, each read of the facts waits this many times as long as has passed since. */
#define FACTS_BACKOFF 3

/* An interval from which it is worth reading everything twice, for a complete first sample. */
#define COMPLETE_FIRST_SAMPLE_NS (100 * NS_PER_MS)

/* A second read moves a span's edge. But a value much older than its time makes the next a leap. */
#define SPAN_SLACK_NS (40 * NS_PER_MS)

int64_t schedule_next_ns(const struct schedule *schedule, int64_t period_ns)
{
	return MAX(period_ns == PERIOD_TRAFFIC ? 0 : schedule->due_ns, schedule->retry_ns);
}

bool schedule_due(const struct schedule *schedule, int64_t period_ns, const struct pass *pass)
{
	if (period_ns == PERIOD_FACTS &&
	    pass->now_ns < schedule->due_ns - PERIOD_FACTS + FRESH_FACTS_NS)
		return false;
	/* The nearest pass serves a due time, so that a period of 1 s never beats against 1 s. */
	return schedule_next_ns(schedule, period_ns) <= pass->now_ns + pass->interval_ns / 2 ||
	       (pass->everything && period_ns != PERIOD_ONCE);
}

/* Settings arrive in the seconds after a link has come up, so a change brings a few more reads. */
static int64_t facts_period_ns(struct schedule *schedule, int64_t now_ns)
{
	if (schedule->reads > 1 && !schedule->due_ns)
		schedule->changed_ns = now_ns;
	return schedule->changed_ns ? CLAMP(FACTS_BACKOFF * (now_ns - schedule->changed_ns),
					    PERIOD_SLOW, PERIOD_FACTS)
				    : PERIOD_FACTS;
}

static int64_t next_due(struct schedule *schedule, int64_t period_ns, double phase,
			const struct pass *pass)
{
	if (period_ns == PERIOD_ONCE)
		return NEVER;
	if (period_ns == PERIOD_FACTS)
		return pass->now_ns + facts_period_ns(schedule, pass->now_ns);
	if (schedule->reads == 1 && pass->interval_ns >= COMPLETE_FIRST_SAMPLE_NS)
		return pass->now_ns;
	/* Every rate is known after a second, however long its period. */
	if (pass->now_ns - schedule->first_ns < NS_PER_S / 2)
		return schedule->first_ns + NS_PER_S;
	if (!schedule->staggered) {
		schedule->staggered = true;
		return pass->now_ns + (int64_t)((double)period_ns * (0.6 + 0.8 * phase));
	}
	return MAX(MIN(schedule->due_ns, pass->now_ns + period_ns / 2) + period_ns,
		   pass->now_ns + period_ns / 2);
}

void schedule_note(struct schedule *schedule, int64_t period_ns, double phase,
		   const struct pass *pass, bool ok)
{
	if (!schedule->reads++)
		schedule->first_ns = pass->now_ns;
	schedule->due_ns = next_due(schedule, period_ns, phase, pass);
	if (ok) {
		schedule->failures = 0;
		schedule->retry_ns = 0;
		return;
	}
	/* On some adapters each attempt writes to the kernel log. */
	if (!schedule->failures++)
		schedule->failing_ns = pass->now_ns;
	if (schedule->failures >= FREE_RETRIES)
		schedule->retry_ns = pass->now_ns + CLAMP(pass->now_ns - schedule->failing_ns,
							  NS_PER_S / 4, LONGEST_BACKOFF_NS);
}

bool schedule_was_delayed(const struct schedule *schedule, int64_t took_ns, const struct pass *pass)
{
	int64_t slack_ns =
		pass->only_counters ? SPAN_SLACK_NS : MAX(pass->interval_ns / 250, 250 * NS_PER_US);

	return took_ns > 2 * schedule->took_ns + slack_ns;
}

enum reading_status schedule_time(struct schedule *schedule, int64_t began_ns, int64_t ended_ns)
{
	/* A value was taken at some time during its call. Equal delays cancel; a change does not.
	 */
	int64_t doubt_ns = llabs(ended_ns - began_ns - schedule->took_ns);
	bool untimed = schedule->read_ns && doubt_ns > 2 * NS_PER_MS &&
		       doubt_ns > (ended_ns - schedule->read_ns) / 5;

	schedule->took_ns = ended_ns - began_ns;
	schedule->read_ns = ended_ns;
	return untimed ? READING_UNTIMED : READING_OK;
}
