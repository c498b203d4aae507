/*
 * One table says which clue can explain which symptom, and how strongly. All clues that match are
 * ranked, and those that tie for the first place are the suspects, unless they are too many.
 *
 * For example, a job stalls at 03:00:07. gpu03's link went down at 03:00:06, and gpu05 has had
 * symbol errors since 03:00:05. Both match, and the break outweighs the errors, so gpu03 is the
 * suspect. Had the links of most hosts gone down within the same second, the cause would lie beyond
 * the hosts, and nobody would be named.
 */
#include "jobs/attribution.h"
#include "health/rules.h"
#include "util/text.h"

/* The higher, the more a clue says. */
enum weight {
	WEIGHT_UNLIKE = 1,
	WEIGHT_OLD_TOTAL,
	WEIGHT_DIFFERENCE,
	WEIGHT_BLOCKED,
	WEIGHT_LONGER_WORK,
	WEIGHT_STARVED,
	WEIGHT_GPU,
	WEIGHT_LIMIT,
	WEIGHT_PAUSES,
	WEIGHT_ERRORS,
	WEIGHT_ABSENCE,
	WEIGHT_BREAK,
	WEIGHT_BOTTLENECK,
};

enum timing {
	ANY_TIME,
	AT_THE_STOP, /* from shortly before the last traffic until it could have been seen */
	AT_THE_STOP_OR_FIRST, /* or it stood when we came */
	NEAR_ONSET,
	NOT_LONG_BEFORE,
};

enum scope {
	A_JOB_HOST,   /* any of its hosts, or a port or GPU that it has used there */
	A_SLOW_RAIL,  /* a port that is slow itself */
	A_FAILED_RAIL /* a port of a rail on which QPs have failed, or the GPU that feeds one */
};

/* What decides between clues of one weight. */
enum tie_break { ALL_TIE, THE_FIRST, THE_NARROWEST, THE_MOST_ERRORS };

struct explanation {
	enum symptom_kind symptom;
	struct {
		enum rule_id rule; /* one rule, or all with one blame, or neither for any */
		enum blame blame;
		bool is_past;
	} clue;
	enum weight weight;
	enum timing when;
	enum scope on;
	enum tie_break prefers;
	bool (*test)(const struct reviewed_job *job, const struct symptom *symptom,
		     const struct clue *clue);
	/* If set, the row's matches count only if they are on one host, and this holds of them. */
	bool (*quorum)(const struct reviewed_job *job, const struct clue *first, size_t count);
};

static double margin_s(const struct reviewed_job *job)
{
	return NEAR_S + 2 * fmax(job->pace.step_s, job->window_s);
}

/* What the port's narrowest link carries. */
static double narrowest_gbps(const struct clue *clue)
{
	const struct entity_sample *port = job_host_find(clue->host, clue->finding.entity);
	const int *attrs = port->attrs;

	return fmin(port_capacity_gbps(port),
		    fmin(pcie_gbps(attrs[ATTR_PCIE_MTPS], attrs[ATTR_PCIE_LANES]),
			 pcie_gbps(attrs[ATTR_UPSTREAM_MTPS], attrs[ATTR_UPSTREAM_LANES])));
}

static bool fits_rate(const struct clue *clue)
{
	return !(gbps(clue->rail->speed->per_s) < EXPLAINS_FROM * narrowest_gbps(clue));
}

static bool explains_rate(const struct reviewed_job *job, const struct symptom *symptom,
			  const struct clue *clue)
{
	return fits_rate(clue) && narrowest_gbps(clue) < gbps(clue->rail->speed->expected_per_s);
}

/* The link is wide enough, but it retrained just as a rail that had been sound slowed. */
static bool has_retrained(const struct reviewed_job *job, const struct symptom *symptom,
			  const struct clue *clue)
{
	return fits_rate(clue) && clue->rail->speed->baseline_rounds > SLOW_ROUNDS;
}

static bool sends_pauses(const struct reviewed_job *job, const struct symptom *symptom,
			 const struct clue *clue)
{
	const struct counter *counter = finding_counter(&clue->finding);

	return counter && (counter->flags & COUNTER_OWN_PAUSE);
}

static bool has_failed_qps(const struct reviewed_job *job, const struct symptom *symptom,
			   const struct clue *clue)
{
	return symptom->has_failed_qps;
}

/* A setting of a GPU's slows a job, and fails no QP. */
static bool is_port_with_failed_qps(const struct reviewed_job *job, const struct symptom *symptom,
				    const struct clue *clue)
{
	return symptom->has_failed_qps && clue->finding.entity->kind == KIND_PORT;
}

/* A port that slowed the job would show as a slow rail. */
static bool is_gpu(const struct reviewed_job *job, const struct symptom *symptom,
		   const struct clue *clue)
{
	return clue->finding.entity->kind == KIND_GPU;
}

/* Without bursts no rail can be seen to be slow, so a port's own finding is all that there is. */
static bool is_unmeasured_rail(const struct reviewed_job *job, const struct symptom *symptom,
			       const struct clue *clue)
{
	return clue->finding.entity->kind == KIND_PORT && !clue->host->workload->rails.is_resolved;
}

/* At a job's end its GPUs go idle one after another. */
static bool ranks_remain(const struct reviewed_job *job, const struct symptom *symptom,
			 const struct clue *clue)
{
	return symptom->ranks_remain;
}

static bool is_working(const struct reviewed_job *job, const struct symptom *symptom,
		       const struct clue *clue)
{
	return clue->host->is_read && !clue->was_there_first &&
	       !(job_host_find(clue->host, clue->finding.entity)->gpu->idle_s > margin_s(job));
}

static bool always(const struct reviewed_job *job, const struct clue *first, size_t count)
{
	return true;
}

/* The GPU that the others wait for may be on a host whose GPUs cannot be read. */
static bool others_spin(const struct reviewed_job *job, const struct clue *first, size_t count)
{
	vec_each (host, &job->hosts) {
		bool is_seen = false;

		vec_each (gpu, &host->sample->gpus)
			is_seen |= host->is_read && !isnan(gpu->gpu->of[GPU_BUSY_PERCENT]);
		if (!is_seen)
			return false;
	}
	return first->finding.evidence[1] >= (double)(OUTNUMBERED_BY * count);
}

#define RULE(which)                                                                                \
	{                                                                                          \
		.rule = RULE_##which                                                               \
	}
#define STANDING(kind)                                                                             \
	{                                                                                          \
		.blame = BLAME_##kind                                                              \
	}
#define RAISED(kind)                                                                               \
	{                                                                                          \
		.blame = BLAME_##kind, .is_past = true                                             \
	}

/* A clue takes the first row that it matches. Victims, such as exhausted retries, have none. */
/* clang-format off */
static const struct explanation explanations[] = {
	/* symptom, clue, weight, when, on, prefers, test, quorum */
	{ SYMPTOM_STALLED,       RAISED(BROKEN),       WEIGHT_BREAK,      AT_THE_STOP,          A_JOB_HOST,    THE_FIRST },
	{ SYMPTOM_STALLED,       RULE(RANK_VANISHED),  WEIGHT_BREAK,      AT_THE_STOP,          A_JOB_HOST,    THE_FIRST },
	/* Whatever stops many ranks, as a suspension does, takes its time, so they are not ordered. */
	{ SYMPTOM_STALLED,       RULE(RANK_STOPPED),   WEIGHT_BREAK,      AT_THE_STOP_OR_FIRST, A_JOB_HOST },
	{ SYMPTOM_STALLED,       RULE(HOST_SILENT),    WEIGHT_ABSENCE,    AT_THE_STOP,          A_JOB_HOST },
	{ SYMPTOM_STALLED,       RAISED(ERRORS),       WEIGHT_ERRORS,     AT_THE_STOP,          A_JOB_HOST,    THE_FIRST },
	{ SYMPTOM_STALLED,       RULE(GPU_IDLE),       WEIGHT_GPU,        NEAR_ONSET,           A_JOB_HOST,    ALL_TIE, ranks_remain, others_spin },
	{ SYMPTOM_STALLED,       RULE(RANK_IN_KERNEL), WEIGHT_BLOCKED,    AT_THE_STOP_OR_FIRST, A_JOB_HOST },
	{ SYMPTOM_STALLED,       RULE(RANK_UNLIKE),    WEIGHT_UNLIKE,     ANY_TIME,             A_JOB_HOST,    ALL_TIE, ranks_remain, always },

	{ SYMPTOM_FOUND_STALLED, RULE(RANK_STOPPED),   WEIGHT_BREAK,      ANY_TIME,             A_JOB_HOST },
	{ SYMPTOM_FOUND_STALLED, STANDING(BROKEN),     WEIGHT_BREAK,      ANY_TIME,             A_FAILED_RAIL, ALL_TIE, has_failed_qps },
	{ SYMPTOM_FOUND_STALLED, RULE(RANKS_MISSING),  WEIGHT_ABSENCE,    ANY_TIME,             A_JOB_HOST },
	{ SYMPTOM_FOUND_STALLED, RULE(GPU_IDLE),       WEIGHT_GPU,        ANY_TIME,             A_JOB_HOST,    ALL_TIE, ranks_remain, others_spin },
	{ SYMPTOM_FOUND_STALLED, RULE(RANK_IN_KERNEL), WEIGHT_BLOCKED,    ANY_TIME,             A_JOB_HOST },
	{ SYMPTOM_FOUND_STALLED, RULE(CONFIG_DIFFERS), WEIGHT_DIFFERENCE, ANY_TIME,             A_FAILED_RAIL, ALL_TIE, is_port_with_failed_qps },
	{ SYMPTOM_FOUND_STALLED, RULE(GID_DIFFERS),    WEIGHT_DIFFERENCE, ANY_TIME,             A_FAILED_RAIL, ALL_TIE, is_port_with_failed_qps },
	{ SYMPTOM_FOUND_STALLED, RULE(GID_MISSING),    WEIGHT_DIFFERENCE, ANY_TIME,             A_FAILED_RAIL, ALL_TIE, is_port_with_failed_qps },
	{ SYMPTOM_FOUND_STALLED, RULE(ERROR_TOTAL),    WEIGHT_OLD_TOTAL,  ANY_TIME,             A_FAILED_RAIL },
	{ SYMPTOM_FOUND_STALLED, RULE(RANK_UNLIKE),    WEIGHT_UNLIKE,     ANY_TIME,             A_JOB_HOST,    ALL_TIE, ranks_remain, always },

	{ SYMPTOM_SLOW_RAIL,     STANDING(NARROW),     WEIGHT_BOTTLENECK, ANY_TIME,             A_SLOW_RAIL,   THE_NARROWEST, explains_rate },
	{ SYMPTOM_SLOW_RAIL,     STANDING(NARROW),     WEIGHT_BREAK,      NEAR_ONSET,           A_SLOW_RAIL,   ALL_TIE, has_retrained },
	{ SYMPTOM_SLOW_RAIL,     STANDING(BROKEN),     WEIGHT_BREAK,      NOT_LONG_BEFORE,      A_SLOW_RAIL },
	{ SYMPTOM_SLOW_RAIL,     STANDING(ERRORS),     WEIGHT_ERRORS,     NOT_LONG_BEFORE,      A_SLOW_RAIL,   THE_MOST_ERRORS },
	{ SYMPTOM_SLOW_RAIL,     STANDING(NOBODY),     WEIGHT_PAUSES,     NOT_LONG_BEFORE,      A_SLOW_RAIL,   THE_MOST_ERRORS, sends_pauses },
	{ SYMPTOM_SLOW_RAIL,     RULE(CONFIG_DIFFERS), WEIGHT_DIFFERENCE, ANY_TIME,             A_SLOW_RAIL },

	{ SYMPTOM_SLOWED,        STANDING(NARROW),     WEIGHT_BOTTLENECK, NEAR_ONSET,           A_JOB_HOST,    THE_NARROWEST, is_unmeasured_rail },
	{ SYMPTOM_SLOWED,        RULE(GPU_THROTTLED),  WEIGHT_LIMIT,      NEAR_ONSET,           A_JOB_HOST,    ALL_TIE, is_working },
	{ SYMPTOM_SLOWED,        RULE(RANK_THROTTLED), WEIGHT_LIMIT,      ANY_TIME,             A_JOB_HOST },
	{ SYMPTOM_SLOWED,        RULE(GPU_CLOCK_FELL), WEIGHT_GPU,        ANY_TIME,             A_JOB_HOST },
	{ SYMPTOM_SLOWED,        RULE(RANK_LACKS_CPU), WEIGHT_STARVED,    ANY_TIME,             A_JOB_HOST },
	{ SYMPTOM_SLOWED,        RULE(RANK_UNDER_PRESSURE), WEIGHT_STARVED,    ANY_TIME,             A_JOB_HOST },
	{ SYMPTOM_SLOWED,        RULE(GPU_WORKS_LONGER), WEIGHT_LONGER_WORK, ANY_TIME,             A_JOB_HOST },
	{ SYMPTOM_SLOWED,        RULE(LONG_GAPS),      WEIGHT_LONGER_WORK, ANY_TIME,             A_JOB_HOST },
	{ SYMPTOM_SLOWED,        RULE(CONFIG_DIFFERS), WEIGHT_DIFFERENCE, NEAR_ONSET,           A_JOB_HOST,    ALL_TIE, is_gpu },
	{ SYMPTOM_SLOWED,        RULE(RANK_UNLIKE),    WEIGHT_UNLIKE,     ANY_TIME,             A_JOB_HOST,    ALL_TIE, NULL, always },

	{ SYMPTOM_UNEVEN_STAGE,  RULE(LONG_GAPS),      WEIGHT_LONGER_WORK, ANY_TIME,             A_JOB_HOST },
};
/* clang-format on */

static struct slow_rail *slow_rail_of(const struct symptom *symptom, const struct clue *clue)
{
	const struct entity *entity = clue->finding.entity;
	const struct entity_sample *port =
		entity && entity->kind == KIND_PORT ? job_host_find(clue->host, entity) : NULL;
	const struct rail_speed *speed =
		port ? rail_speed_of(&clue->host->workload->rails, port) : NULL;

	vec_each (rail, &symptom->rails)
		if (speed && speed->slow_rounds && !strcmp(rail->name, port_rail_name(entity)))
			return rail;
	return NULL;
}

/* A lost GPU lists no processes, so it is tied to the job by the rails that it feeds. */
static bool is_on_failed_rail(const struct reviewed_job *job, const struct clue *clue)
{
	const struct entity *entity = clue->finding.entity;

	if (entity->kind != KIND_GPU)
		return job_has_failed_on(job, port_rail_name(entity));
	vec_each (port, &clue->host->sample->ports)
		if (strings_contain(entity_list(entity, GPU_NEAREST_PORTS), port->entity->label) &&
		    job_has_failed_on(job, port_rail_name(port->entity)))
			return true;
	return false;
}

static bool is_in_scope(const struct reviewed_job *job, const struct clue *clue, enum scope scope)
{
	if (scope == A_SLOW_RAIL)
		return clue->rail;
	if (scope == A_FAILED_RAIL)
		return is_on_failed_rail(job, clue);
	return !clue->finding.entity || job_host_has_used(clue->host, clue->finding.entity);
}

/*
 * A slowdown may have begun at any time since the job was last seen to be quick. One that began
 * beside a checkpoint may have begun at any time within that.
 */
static double after_onset_s(const struct symptom *symptom, const struct clue *clue)
{
	const struct workload *own = clue->host->workload;
	const int64_t *pause_ns = own->last_pause_ns;
	int64_t onset_ns = clue->rail ? clue->rail->since_position_ns : symptom->onset_ns;
	int64_t near_ns = (int64_t)(NEAR_S * 1e9);

	if (symptom->kind != SYMPTOM_STALLED && pause_ns[1] && onset_ns >= pause_ns[0] - near_ns &&
	    onset_ns <= pause_ns[1] + near_ns)
		onset_ns = CLAMP(clue->position_ns, MIN(onset_ns, pause_ns[0]),
				 MAX(onset_ns, pause_ns[1]));
	if (symptom->kind == SYMPTOM_SLOWED && own->pace.sound_ns &&
	    clue->position_ns >=
		    own->position_ns - (own->now_ns - own->pace.sound_ns) - near_ns / 2)
		onset_ns = MIN(onset_ns, clue->position_ns);
	return seconds(clue->position_ns - onset_ns);
}

/* How long after the event its finding may be raised. */
static double lag_s(const struct finding *finding)
{
	return finding_counter(finding) || finding->rule == RULE_LINK_DOWNED
		       ? COUNTED_WITHIN_S
		       : MIN(rules[finding->rule].for_s, NEAR_S);
}

static bool is_in_time(const struct reviewed_job *job, double after_s, const struct clue *clue,
		       enum timing when)
{
	if (when == ANY_TIME || (when == AT_THE_STOP_OR_FIRST && clue->was_there_first))
		return true;
	if (after_s < -margin_s(job))
		return false;
	if (when == NEAR_ONSET)
		return after_s <= margin_s(job) + lag_s(&clue->finding);
	/*
	 * With a single rail, a cause in the middle of a step shows only as the next burst's
	 * absence.
	 */
	return when == NOT_LONG_BEFORE || after_s <= SEEN_WITHIN_S + lag_s(&clue->finding) +
							     fmax(job->pace.step_s, job->window_s);
}

/*
 * Ranks that differ by 1 or less are a tie: 1.5 s, a quarter more width, or ten times the errors.
 */
static double rank_of(const struct reviewed_job *job, const struct clue *clue, double after_s,
		      enum tie_break prefers)
{
	if (prefers == THE_FIRST)
		return after_s / (SAME_MOMENT_S * MAX(round(job->window_s), 1));
	if (prefers == THE_NARROWEST)
		return 10 * log10(narrowest_gbps(clue));
	if (prefers == THE_MOST_ERRORS && finding_counter(&clue->finding) &&
	    clue->finding.evidence[0] > 0)
		return -log(clue->finding.evidence[0]) / log(FAR_MORE_ERRORS);
	return 0;
}

static bool matches(const struct reviewed_job *job, const struct symptom *symptom,
		    const struct clue *clue, const struct explanation *row)
{
	return row->symptom == symptom->kind && row->clue.is_past == clue->is_past &&
	       (row->clue.rule ? row->clue.rule == clue->finding.rule
			       : row->clue.blame == rules[clue->finding.rule].blame) &&
	       (row->on == A_JOB_HOST || clue->finding.entity) && is_in_scope(job, clue, row->on) &&
	       is_in_time(job, after_onset_s(symptom, clue), clue, row->when) &&
	       (!row->test || row->test(job, symptom, clue));
}

static const char *device_of(const struct clue *clue)
{
	return clue->finding.entity ? port_rail_name(clue->finding.entity) : NULL;
}

static int strongest_first(const void *left, const void *right)
{
	const struct clue *a = left, *b = right;

	if (a->row->weight != b->row->weight)
		return COMPARE(b->row->weight, a->row->weight);
	if (a->rank != b->rank)
		return COMPARE(a->rank, b->rank);
	if (a->host != b->host)
		return COMPARE(a->host->sample->host.index, b->host->sample->host.index);
	if (!text_same(device_of(a), device_of(b)))
		return text_compare_natural(device_of(a) ? device_of(a) : "",
					    device_of(b) ? device_of(b) : "");
	return a->position_ns != b->position_ns ? COMPARE(a->position_ns, b->position_ns)
						: COMPARE(a->finding.rule, b->finding.rule);
}

static bool has_quorum(const struct reviewed_job *job, const clues *list,
		       const struct explanation *row)
{
	const struct clue *first = NULL;
	size_t count = 0;

	vec_each (clue, list) {
		if (clue->row != row)
			continue;
		if (first && clue->host != first->host)
			return false;
		first = clue;
		count++;
	}
	return first && row->quorum(job, first, count);
}

void attribution_match(const struct reviewed_job *job, struct symptom *symptom, clues *list)
{
	bool is_void[ARRAY_SIZE(explanations)];
	size_t kept = 0;

	vec_each (clue, list) {
		clue->rail = slow_rail_of(symptom, clue);
		array_each (row, explanations)
			if (!clue->row && matches(job, symptom, clue, row))
				clue->row = row;
	}
	array_each (row, explanations)
		is_void[row - explanations] = row->quorum && !has_quorum(job, list, row);
	vec_each (clue, list) {
		if (!clue->row || is_void[clue->row - explanations])
			continue;
		clue->rank = rank_of(job, clue, after_onset_s(symptom, clue), clue->row->prefers);
		if (clue->rail)
			clue->rail->best_weight =
				MAX(clue->rail->best_weight, (int)clue->row->weight);
		list->items[kept++] = *clue;
	}
	list->count = kept;
	vec_sort(list, strongest_first);
}

bool attribution_has_cause(const clues *matches)
{
	vec_each (clue, matches)
		if (clue->finding.rule != RULE_GPU_IDLE && clue->row->weight > WEIGHT_UNLIKE)
			return true;
	return false;
}

bool attribution_has_weight(const clues *matches)
{
	return matches->count && matches->items->row->weight > WEIGHT_UNLIKE;
}

/* A fault of the hardware outlasts the job. What a process does may be the job's own doing. */
static bool calls_for_drain(const struct clue *clue)
{
	return clue->finding.rule == RULE_HOST_SILENT ||
	       (clue->finding.entity && clue->finding.rule != RULE_GPU_IDLE &&
		clue->row->weight > WEIGHT_LONGER_WORK);
}

static bool is_same_place(const struct clue *a, const struct clue *b)
{
	return a->host == b->host && text_same(device_of(a), device_of(b));
}

int attribution_accuse(const struct reviewed_job *job, const clues *matches,
		       struct job_verdict *verdict)
{
	const struct clue *first = matches->items, *places[MOST_SUSPECTS];
	size_t count = 0, hosts = 0, tied = 0;
	bool are_many = false, is_one_host = true;

	vec_each (clue, matches) {
		bool is_new_place = true, is_new_host = true;

		if (clue->row->weight != first->row->weight || clue->rank > first->rank + 1)
			break;
		tied++;
		is_one_host &= clue->host == first->host;
		for (size_t i = 0; i < count; i++) {
			is_new_place &= !is_same_place(places[i], clue);
			is_new_host &= places[i]->host != clue->host;
		}
		hosts += is_new_host;
		are_many |= is_new_place && count == MOST_SUSPECTS;
		if (is_new_place && !are_many)
			places[count++] = clue;
	}
	if (switch_accuse_by_clues(first, tied, verdict))
		return -ENOMEM;
	if (verdict->suspects.count || (!is_one_host && (are_many || 2 * hosts > job->hosts.count)))
		return 0;
	/* Many ports of one host point at the host. */
	for (size_t i = 0; i < (are_many ? 1 : count); i++)
		if (suspect_add(verdict, places[i], are_many, calls_for_drain(places[i])))
			return -ENOMEM;
	return 0;
}
