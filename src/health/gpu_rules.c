#include "health/gpu_rules.h"
#include "health/counter_rules.h"
#include "util/text.h"
#include "util/units.h"

#include <stdio.h>

#define IDLE_PERCENT 5
#define WORKING_PERCENT 50

/* Training leaves a GPU idle for moments, through which its levels while busy stand. */
#define BUSY_LEVELS_LAST_NS (10 * NS_PER_S)

/* Fewer packets a second than this are no data. */
#define LEAST_PPS 100

/* Other GPUs that must agree on how many links there should be. */
#define LEAST_WITNESSES 2

static struct gpu_figures *figures_of(const struct rule_context *context,
				      const struct port_health *gpu)
{
	size_t at = 0;

	while (context->sample->gpus.items[at].serial != gpu->serial)
		at++;
	return &context->sample->gpu_figures.items[at];
}

/* Its figures are of the present. */
static bool answers(const struct gpu_figures *figures)
{
	for (enum gpu_figure figure = 0; figure < GPU_FIRST_KEPT; figure++)
		if (!isnan(figures->of[figure]))
			return true;
	return false;
}

static bool has_flag(const struct port_health *gpu, unsigned int flags)
{
	return gpu->now->entity->flags & flags;
}

static bool is_nvidia(const struct port_health *gpu)
{
	return text_same(gpu->now->entity->text[GPU_VENDOR], "nvidia");
}

/* Nothing says whether it is well. One that is asleep or kept from us has at least said that. */
static bool is_unseen(const struct port_health *gpu)
{
	return !gpu_is_measured(gpu->now->entity) || gpu->now->stale ||
	       has_flag(gpu, GPU_IS_LOST | GPU_IS_FAILING | GPU_IS_AWAITED);
}

/* One sighting says little of a long interval, and a GPU at its limit is throttled off and on. */
static void follow_throttling(struct gpu_health *own, double slowdowns, double span_s)
{
	double change_s = own->was_throttled ? span_s : MIN(span_s, 1);

	own->was_throttled = slowdowns > 0;
	own->was_ever_free |= slowdowns == 0;
	own->throttled_s = CLAMP(own->throttled_s + (own->was_throttled ? change_s : -span_s / 2),
				 0, 2 * rules[RULE_GPU_THROTTLED].for_s);
}

/* The load is a mean of the past, so one reading may have it beside the levels of an idle GPU. */
static void note_busy_levels(struct gpu_health *own, const struct gpu_figures *figures)
{
	double limits = figures->of[GPU_LIMITS];
	struct busy_levels now = {
		figures->of[GPU_CLOCK_MHZ], figures->of[GPU_PCIE_MTPS],
		/* An AMD GPU's first read does not tell, and nor do its older drivers. */
		.is_capped = !(limits < 1e9) || ((unsigned int)limits & THROTTLE_POWER_CAP),
		.is_slowed = own->throttled_s > 0 || figures->of[GPU_SLOWDOWNS] > 0
	};
	struct busy_levels before = own->busy_ns ? own->last_busy : now;

	own->while_busy = now.clock_mhz < before.clock_mhz ? before : now;
	own->while_busy.pcie_mtps = fmax(now.pcie_mtps, before.pcie_mtps);
	own->last_busy = now;
	own->busy_ns = own->read_ns;
}

static void follow_reading(struct rule_context *context, struct port_health *gpu,
			   const struct gpu_figures *figures)
{
	struct gpu_health *own = &gpu->gpu;
	double busy = figures->of[GPU_BUSY_PERCENT];
	double span_s = own->read_ns && !context->sample->baseline
				? MAX(seconds(context->now_ns - own->read_ns), 0)
				: 0;

	own->read_ns = context->now_ns;
	follow_throttling(own, figures->of[GPU_SLOWDOWNS], span_s);
	own->idle_s = busy <= IDLE_PERCENT ? own->idle_s + span_s : 0;
	own->has_worked |= busy >= WORKING_PERCENT;
	if (busy >= WORKING_PERCENT)
		note_busy_levels(own, figures);
	own->has_answered |= answers(figures) && !is_unseen(gpu);
	vec_each (link, &figures->links) {
		uint64_t working = (uint64_t)(link->of[LINK_STATE] > LINK_DOWN) << link->number;

		own->links_were_up |= working;
		own->links_accused &= ~working;
	}
	/* As when MIG has been turned on. */
	if (!figures->links.count && answers(figures))
		own->links_accused = 0;
	for (uint32_t i = 0; i < gpu->now->entity->counters.count; i++)
		if (gpu->model->counters[i].fresh && gpu->now->entity->counters.items[i].rule)
			counter_rules_judge(context, gpu, i);
	gpu_faults_judge(context, gpu, figures);
}

void gpu_rules_judge(struct rule_context *context, struct port_health *gpu)
{
	struct gpu_figures *figures = figures_of(context, gpu);

	gpu->stale_since_ns = gpu->now->stale ? MIN(gpu->stale_since_ns, context->now_ns) : NEVER;
	gpu->failing_since_ns =
		has_flag(gpu, GPU_IS_FAILING) ? MIN(gpu->failing_since_ns, context->now_ns) : NEVER;
	/* Its links may be changed while nobody holds it, so only those that had failed are kept.
	 */
	if (!gpu_is_measured(gpu->now->entity))
		gpu->gpu = (struct gpu_health){ .links_were_up = gpu->gpu.links_were_up &
								 gpu->gpu.links_accused,
						.links_accused = gpu->gpu.links_accused };
	else if (gpu->model->beyond_traffic)
		follow_reading(context, gpu, figures);
	figures->idle_s = isnan(figures->of[GPU_BUSY_PERCENT]) ? UNKNOWN : gpu->gpu.idle_s;
	if (gpu->gpu.busy_ns && !is_unseen(gpu) &&
	    gpu->gpu.read_ns - gpu->gpu.busy_ns <= BUSY_LEVELS_LAST_NS)
		figures->while_busy = gpu->gpu.while_busy;
	figures->has_worked = gpu->gpu.has_worked;
	figures->was_ever_free = gpu->gpu.was_ever_free;
}

static void review_throttling(struct rule_context *context, struct port_health *gpu,
			      const struct gpu_figures *figures)
{
	struct finding finding = FINDING(RULE_GPU_THROTTLED, NO_COUNTER, figures->of[GPU_CLOCK_MHZ],
					 figures->of[GPU_CELSIUS]);
	bool from_start =
		context->frame->last && !gpu->gpu.was_ever_free && gpu->gpu.throttled_s > 0;

	gpu_list_throttles(finding.names, sizeof(finding.names), figures->of[GPU_SLOWDOWNS]);
	if (*finding.names &&
	    (from_start || gpu->gpu.throttled_s >= rules[RULE_GPU_THROTTLED].for_s))
		alarm_raise(context, &gpu->subject, finding);
}

/* Of those whose state is known. */
struct link_census {
	uint64_t down;
	size_t working;
	bool is_whole;
};

static struct link_census count_links(const struct gpu_figures *figures)
{
	struct link_census census = { .is_whole = figures->links.count };

	vec_each (link, &figures->links) {
		census.down |= (uint64_t)(link->of[LINK_STATE] == LINK_DOWN) << link->number;
		census.working += link->of[LINK_STATE] > LINK_DOWN;
		census.is_whole &= !isnan(link->of[LINK_STATE]);
	}
	return census;
}

static void raise_links(struct rule_context *context, struct port_health *gpu,
			struct finding finding, uint64_t links)
{
	char numbers[sizeof(finding.names) - sizeof("links")] = "";

	for (unsigned int i = 0; i < GPU_MOST_LINKS; i++)
		if (links >> i & 1)
			text_add_to_list(numbers, sizeof(numbers), units_integer(i).text);
	snprintf(finding.names, sizeof(finding.names), "%s %s",
		 links & (links - 1) ? "links" : "link", numbers);
	gpu->gpu.links_accused |= links;
	alarm_raise(context, &gpu->subject, finding);
}

/* An AMD GPU gives its memory even when its table of metrics cannot be read. */
static bool gives_only_memory(const struct gpu_figures *figures)
{
	for (enum gpu_figure figure = 0; figure < GPU_FIRST_KEPT; figure++)
		if (figure != GPU_MEMORY_USED && figure != GPU_MEMORY_TOTAL &&
		    !isnan(figures->of[figure]))
			return false;
	return true;
}

/* A GPU that hangs or gives errors has rules of its own, which wait a little. */
static void review_readability(struct rule_context *context, struct port_health *gpu,
			       const struct gpu_figures *figures)
{
	const char *problem = gpu->now->entity->text[GPU_PROBLEM];
	struct finding finding = FINDING(RULE_GPU_UNREAD, NO_COUNTER, 0);
	bool is_measured = gpu_is_measured(gpu->now->entity);

	if (!context->by.asks_for_gpus || !gives_only_memory(figures) || gpu->now->stale ||
	    has_flag(gpu, GPU_IS_LOST | GPU_IS_FAILING | GPU_IS_AWAITED | GPU_HAS_NO_DRIVER |
				  GPU_IS_NOT_OURS) ||
	    (is_measured && !(problem && gpu->gpu.read_ns)))
		return;
	text_copy(finding.names, sizeof(finding.names),
		  is_measured ? problem : "It was recorded without --gpus");
	alarm_raise(context, &gpu->subject, finding);
}

void gpu_rules_review(struct rule_context *context, struct port_health *gpu)
{
	const struct gpu_figures *figures = figures_of(context, gpu);
	struct link_census census = count_links(figures);

	if (has_flag(gpu, GPU_NEEDS_RESET))
		alarm_raise(context, &gpu->subject, FINDING(RULE_GPU_NEEDS_RESET, NO_COUNTER, 0));
	else if (has_flag(gpu, GPU_IS_LOST))
		alarm_raise(context, &gpu->subject, FINDING(RULE_GPU_LOST, NO_COUNTER, 0));
	else if (has_flag(gpu, GPU_HAS_NO_DRIVER))
		alarm_raise(context, &gpu->subject, FINDING(RULE_GPU_NO_DRIVER, NO_COUNTER, 0));
	review_readability(context, gpu, figures);
	review_throttling(context, gpu, figures);
	gpu_faults_review(context, gpu, figures);
	if (census.down & gpu->gpu.links_were_up)
		raise_links(context, gpu,
			    FINDING(RULE_GPU_LINK_DOWN, NO_COUNTER, (double)census.working),
			    census.down & gpu->gpu.links_were_up);
}

/* Cards are bridged in pairs or not at all, so one without any link is sound unless switches join
 * the others. */
static void compare_links(struct rule_context *context, struct port_health *gpu,
			  const port_healths *gpus)
{
	struct link_census own = count_links(figures_of(context, gpu));
	size_t peers = 0, better = 0, usual = SIZE_MAX;
	bool has_switch = has_flag(gpu, GPU_HAS_SWITCH | GPU_HOST_HAS_SWITCH);

	if (!own.is_whole || !own.down || (own.down & gpu->gpu.links_were_up))
		return;
	vec_each (other, gpus) {
		const struct entity *entity = (*other)->now->entity;
		struct link_census theirs = count_links(figures_of(context, *other));

		if (*other == gpu || !theirs.is_whole ||
		    !text_same(entity->text[GPU_NAME], gpu->now->entity->text[GPU_NAME]))
			continue;
		peers++;
		has_switch |= has_flag(*other, GPU_HAS_SWITCH);
		if (theirs.working > own.working &&
		    (own.working || (entity->flags & GPU_HAS_SWITCH))) {
			better++;
			usual = MIN(usual, theirs.working);
		}
	}
	if (better >= LEAST_WITNESSES && 2 * better > peers)
		raise_links(context, gpu,
			    FINDING(RULE_GPU_FEWER_LINKS, NO_COUNTER, (double)own.working,
				    (double)usual),
			    own.down);
	else if (!own.working && peers && has_switch)
		raise_links(context, gpu,
			    FINDING(RULE_GPU_NO_LINKS, NO_COUNTER,
				    (double)figures_of(context, gpu)->links.count),
			    own.down);
}

/* As NCCL sees it, which takes PXB for as good as PIX, and NODE for PHB. */
static int distance_of(enum pci_path path)
{
	static const int distances[] = { 0, 0, 1, 1, 2, -1 };

	return distances[path];
}

static bool is_active_rail(const struct port_health *port)
{
	return port_health_role(port) == PORT_ROLE_RAIL && port_is_up(port->now);
}

/* An active rail that is nearer to the GPU than this one; or NULL. */
static const struct entity *nearer_rail(const struct entity *gpu, const struct entity *used,
					const port_healths *ports)
{
	const struct entity *nearest = NULL;
	int least = distance_of(gpu_path_to(gpu, used));

	vec_each (port, ports) {
		int distance = distance_of(gpu_path_to(gpu, (*port)->now->entity));

		if (is_active_rail(*port) && distance >= 0 && distance < least) {
			nearest = (*port)->now->entity;
			least = distance;
		}
	}
	return nearest;
}

static bool sends_on(const struct sample *sample, const struct port_health *port, int64_t pid)
{
	const struct qp_snapshot *qp_snapshot = qp_snapshot_of(sample, port->now->entity);

	if (!qp_snapshot || !is_active_rail(port))
		return false;
	vec_each (process, &qp_snapshot->processes)
		if (process->owner->number[OWNER_PID] == pid &&
		    process->port == (int32_t)port->now->entity->number &&
		    add_known(process->per_s[0], process->per_s[1]) >= LEAST_PPS)
			return true;
	return false;
}

/* One that spreads over many rails, or over many GPUs, is sound if any of its pairs is near. */
static void judge_process(struct rule_context *context, struct port_health *gpu,
			  const port_healths *gpus, const port_healths *ports, int64_t pid)
{
	struct finding finding = FINDING(RULE_GPU_FAR, NO_COUNTER, (double)pid);
	const struct entity *own = gpu->now->entity, *used = NULL, *nearer;

	vec_each (port, ports) {
		if (!sends_on(context->sample, *port, pid))
			continue;
		used = (*port)->now->entity;
		vec_each (other, gpus)
			if (gpu_runs((*other)->now->entity, pid) &&
			    !nearer_rail((*other)->now->entity, used, ports))
				return;
	}
	nearer = used ? nearer_rail(own, used, ports) : NULL;
	if (!nearer)
		return;
	snprintf(finding.names, sizeof(finding.names), "%.45s (%s), although %.45s (%s) is nearer",
		 used->label, pci_path_name(gpu_path_to(own, used)), nearer->label,
		 pci_path_name(gpu_path_to(own, nearer)));
	alarm_raise(context, &gpu->subject, finding);
}

static bool has_answering_sibling(const struct rule_context *context, const port_healths *gpus)
{
	vec_each (gpu, gpus)
		if (is_nvidia(*gpu) && answers(figures_of(context, *gpu)))
			return true;
	return false;
}

static void judge_errors(struct rule_context *context, struct port_health *gpu,
			 const port_healths *gpus)
{
	struct finding finding = FINDING(RULE_GPU_FAILING, NO_COUNTER, 0);
	const char *problem = gpu->now->entity->text[GPU_PROBLEM];
	bool from_start = context->frame->last && !gpu->gpu.has_answered;

	if (gpu->failing_since_ns == NEVER || has_flag(gpu, GPU_IS_LOST) ||
	    (!from_start &&
	     seconds(context->now_ns - gpu->failing_since_ns) < rules[RULE_GPU_FAILING].for_s))
		return;
	text_copy(finding.names, sizeof(finding.names), problem ? problem : "");
	if (has_flag(gpu, GPU_ERROR_IS_UNKNOWN) && has_answering_sibling(context, gpus))
		finding = FINDING(RULE_GPU_FAILS_ALONE, NO_COUNTER, 0);
	alarm_raise(context, &gpu->subject, finding);
}

static double overdue_s(const struct rule_context *context, const struct port_health *gpu)
{
	if (gpu->stale_since_ns == NEVER || has_flag(gpu, GPU_IS_AWAITED))
		return UNKNOWN;
	return seconds(context->now_ns - gpu->stale_since_ns);
}

static bool is_stuck(const struct rule_context *context, const struct port_health *gpu)
{
	if (has_flag(gpu, GPU_IS_AWAITED))
		return gpu->now->stale || context->frame->last;
	return overdue_s(context, gpu) >= rules[RULE_GPU_STUCK].for_s;
}

/* NVML has a lock for all GPUs, so one is named only if no other could be holding it. */
static void judge_silence(struct rule_context *context, struct subject *host,
			  const port_healths *gpus)
{
	struct finding of_all = FINDING(RULE_GPUS_STUCK, NO_COUNTER, 0);
	bool is_starting = false, any_is_stuck = false;
	size_t silent = 0;

	vec_each (gpu, gpus) {
		if (!is_nvidia(*gpu) || (!(*gpu)->now->stale && !has_flag(*gpu, GPU_IS_AWAITED)))
			continue;
		silent++;
		any_is_stuck |= is_stuck(context, *gpu);
		is_starting |= has_flag(*gpu, GPU_IS_AWAITED) && !is_stuck(context, *gpu);
		text_add_to_list(of_all.names, sizeof(of_all.names),
				 units_integer((*gpu)->now->entity->number).text);
	}
	if (silent > 1 && any_is_stuck && !is_starting)
		alarm_raise(context, host, of_all);
	vec_each (gpu, gpus)
		if (is_stuck(context, *gpu) && (silent == 1 || !is_nvidia(*gpu)))
			alarm_raise(context, &(*gpu)->subject,
				    FINDING(RULE_GPU_STUCK, NO_COUNTER, overdue_s(context, *gpu)));
}

/* What is broken stays so until it is seen to work. What comes and goes is not called cleared. */
static void keep_unseen(struct rule_context *context, struct port_health *gpu)
{
	if (gpu->gpu.links_accused)
		alarm_keep(context, &gpu->subject, FINDING_GPU_LINK_DOWN);
	if (!is_unseen(gpu))
		return;
	alarm_keep(context, &gpu->subject, FINDING_GPU_LOST);
	alarm_keep(context, &gpu->subject, FINDING_GPU_MEMORY_ERRORS);
	if (gpu_is_measured(gpu->now->entity) && !has_flag(gpu, GPU_IS_LOST))
		alarm_keep(context, &gpu->subject, FINDING_UNREADABLE);
	if (!context->sample->baseline)
		alarms_expire_saying(context, &gpu->subject, context->now_ns,
				     "No longer known, since the GPU is not being read");
}

void gpu_rules_compare(struct rule_context *context, struct subject *host, const port_healths *gpus,
		       const port_healths *ports)
{
	if (context->by.asks_for_gpus && context->frame->host.replayed && !gpus->count)
		alarm_raise(context, host, FINDING(RULE_GPUS_UNRECORDED, NO_COUNTER, 0));
	judge_silence(context, host, gpus);
	vec_each (gpu, gpus) {
		const struct entity *entity = (*gpu)->now->entity;

		uint64_t pid;

		judge_errors(context, *gpu, gpus);
		compare_links(context, *gpu, gpus);
		vec_each (text, entity_list(entity, GPU_PIDS))
			if (!(entity->flags & GPU_PLACE_IS_HIDDEN) && text_scan_u64(*text, &pid))
				judge_process(context, *gpu, gpus, ports,
					      (int64_t)MIN(pid, INT32_MAX));
		keep_unseen(context, *gpu);
	}
	gpu_faults_count(context, host, gpus);
	gpu_places_review(context, gpus, ports);
}
