/*
 * Every number by which jobs are judged, with its unit and its reason. A test fails if any of them
 * is doubled or halved, which bench/thresholds.py checks. The man page repeats those that users
 * meet.
 */
#pragma once

/* Comparing amounts */

/* A share. Rails, hosts or steps that differ by less do the same work. */
#define ALIKE_WITHIN 0.15

/* A factor. An amount that is this many times another is of a different size. */
#define UNLIKE_FROM 2.0

/* A share. A rail or a direction with less than this of the busiest has only a side role. */
#define MINOR_BELOW 0.1

/* A factor. The odd ones must be outnumbered, or outweighed, this many times by the rest. */
#define OUTNUMBERED_BY 3

/* Traffic */

/* A share of the link. Keep-alives and monitoring stay below it. */
#define CHATTER_SHARE 0.0005

/* Bytes a second. From this rate, another network carries a checkpoint or a job. */
#define BULK_BYTES_PER_S 2.5e7

/* A share of the link. Headers take most of the rest, so a mean above it cannot grow. */
#define LINK_FULL_FROM 0.9

/* Seconds. How long traffic, a baseline and a job without processes are remembered. */
#define MEMORY_S 600.0

/* Steps and pace */

/* A share, over the root of the steps in view. Random traffic has dips too, but shallower ones. */
#define DIP_DEPTH 1.0

/* Reads. Steps whose gaps are not a few reads long show as a false, longer pattern. */
#define LEAST_READS 1.25

/* Seconds. A longer cycle is taken for several steps and a checkpoint, if it has shorter ones. */
#define LONGEST_STEP_S 60.0

/* Searches. A step outlives this many that miss it, as those around a checkpoint do. */
#define STEP_VOTES 8

/* Seconds. Throughput and rails are measured over at least this, which evens out single steps. */
#define BLOCK_S 4.0

/* Intervals between blocks. A pause lengthens two, so this many slow ones are a lasting change. */
#define SLOW_INTERVALS 4

/* A share, for each further interval. Fixed work is this even, and requests from users are not. */
#define EVEN_WITHIN 0.02

/*
 * A share of the baseline. Sound jobs wander by a few percent, and a straggler costs 20% or more.
 */
#define SLOWED_BY 0.12

/* Seconds. Over this long, a host must have been regular half of the time to be synchronous. */
#define SYNCHRONY_S 60.0

/* Stalls */

/* Seconds. NCCL's retries last about this long, and most checkpoints are shorter. */
#define STALL_S 30.0

/* Steps, or samples where those are longer. A single step can stumble for two or three. */
#define STALL_STEPS 5

/* Slow rails */

/*
 * A share of the busy rate. Sound rails differ by a few percent, and a lost lane costs a quarter.
 */
#define SLOW_RAIL_BY 0.2

/* Rounds. The first holds some of what went before, and one more can be chance. */
#define SLOW_ROUNDS 3

/* A share of the time. A rail that rests for less may carry a steady stream, and no bursts. */
#define RESTS_FROM 0.03

/* Clues */

/* Seconds. States and processes are read once a second, so closer events cannot be ordered. */
#define SAME_MOMENT_S 1.5

/* Seconds. A change of state has been read, and read again, within this. */
#define SEEN_WITHIN_S 2.5

/* Seconds. InfiniBand's error counters are read every 4 s. */
#define COUNTED_WITHIN_S 4.5

/* Seconds. Events belong together within this, since hosts' clocks and reads differ by a few. */
#define NEAR_S 10.0

/* Seconds. A checkpoint can wait for its disk for minutes. */
#define STUCK_IN_KERNEL_S 300.0

/* Percent. A GPU that waits in a collective spins. */
#define SPINNING_PERCENT 80

/* A share of a narrow link. A rail that is slower still has another cause. */
#define EXPLAINS_FROM 0.25

/* Seconds. A rank's waits are averaged over about the time that a slowdown takes to show. */
#define TREND_S 20.0

/* A factor. Hosts of one pipeline stage agree within a few percent, even on other data. */
#define SLOW_HOST_FROM 1.5

/* Places. More suspects than this are no answer, unless they are all on one host. */
#define MOST_SUSPECTS 4

/* A factor. Error counts are spread so widely that only this much more stands out. */
#define FAR_MORE_ERRORS 10
