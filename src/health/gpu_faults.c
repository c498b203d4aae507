/* The faults that a GPU's driver reports: Xid events, memory errors and the NVLink fabric's state.
 */
#include "health/gpu_rules.h"
#include "util/text.h"

static void raise_xid(struct rule_context *context, struct port_health *gpu, double number)
{
	static const enum rule_id rule_of[] = { [XID_OF_APPLICATION] = RULE_GPU_APPLICATION_XID,
						[XID_DOUBTFUL] = RULE_GPU_DOUBTFUL_XID,
						[XID_FATAL] = RULE_GPU_FATAL_XID };
	const struct xid *xid = xid_find(number);
	struct finding finding = FINDING(rule_of[xid->kind], NO_COUNTER, number);

	text_copy(finding.names, sizeof(finding.names), xid->meaning);
	alarm_raise(context, &gpu->subject, finding);
}

/* The counts begin when NVML is opened, so a reader that enters later takes them as they are. */
void gpu_faults_judge(struct rule_context *context, struct port_health *gpu,
		      const struct gpu_figures *figures)
{
	static const struct {
		enum gpu_figure count, last;
	} kinds_of_xid[] = { { GPU_XIDS, GPU_LAST_XID },
			     { GPU_APPLICATION_XIDS, GPU_LAST_APPLICATION_XID } };
	struct gpu_health *own = &gpu->gpu;

	if (isnan(figures->of[GPU_XIDS]))
		return;
	for (size_t i = 0; i < ARRAY_SIZE(kinds_of_xid); i++) {
		if (own->has_xids && figures->of[kinds_of_xid[i].count] > own->xids[i])
			raise_xid(context, gpu, figures->of[kinds_of_xid[i].last]);
		own->xids[i] = figures->of[kinds_of_xid[i].count];
	}
	own->has_xids = true;
}

static void review_fabric(struct rule_context *context, struct port_health *gpu,
			  const struct gpu_figures *figures)
{
	const struct entity *entity = gpu->now->entity;
	const char *state = entity_fact(entity, FACT_GPU_FABRIC);
	struct finding finding = FINDING(text_same(state, "degraded") ? RULE_GPU_FABRIC_DEGRADED
								      : RULE_GPU_UNREGISTERED,
					 NO_COUNTER, 0);
	struct gpu_health *own = &gpu->gpu;

	/* A GPU that a guest has without its links needs no fabric. */
	if (!state || !strcmp(state, "completed") ||
	    (!figures->links.count && !(entity->flags & GPU_HOST_HAS_SWITCH))) {
		own->was_registered |= state != NULL;
		own->unregistered_ns = 0;
		return;
	}
	if (!own->unregistered_ns)
		own->unregistered_ns = context->now_ns;
	text_copy(finding.names, sizeof(finding.names), state);
	if (seconds(context->now_ns - own->unregistered_ns) >= rules[RULE_GPU_UNREGISTERED].for_s ||
	    (context->frame->last && !own->was_registered) ||
	    alarm_severity(&gpu->subject, FINDING_GPU_FABRIC))
		alarm_raise(context, &gpu->subject, finding);
}

void gpu_faults_review(struct rule_context *context, struct port_health *gpu,
		       const struct gpu_figures *figures)
{
	double action = figures->of[GPU_RECOVERY_ACTION];

	if (action == RECOVERY_RESET || action == RECOVERY_REBOOT)
		alarm_raise(context, &gpu->subject, FINDING(RULE_GPU_NEEDS_RESET, NO_COUNTER, 0));
	if (action == RECOVERY_DRAIN_P2P || action == RECOVERY_DRAIN_AND_RESET)
		alarm_raise(context, &gpu->subject, FINDING(RULE_GPU_NEEDS_DRAIN, NO_COUNTER, 0));
	if (figures->of[GPU_REMAP_FAILED] > 0)
		alarm_raise(context, &gpu->subject, FINDING(RULE_GPU_REMAP_FAILED, NO_COUNTER, 0));
	else if (figures->of[GPU_MEMORY_ERRORS] > 0)
		alarm_raise(context, &gpu->subject,
			    FINDING(RULE_GPU_HAD_MEMORY_ERRORS, NO_COUNTER,
				    figures->of[GPU_MEMORY_ERRORS]));
	review_fabric(context, gpu, figures);
}

/* One that has not been read may work; a check then cannot tell, by a finding of its own. */
static bool works(const struct port_health *gpu)
{
	return !alarm_severity(&gpu->subject, FINDING_GPU_LOST) &&
	       !(gpu->now->entity->flags & GPU_IS_NOT_OURS) &&
	       !((gpu->now->entity->flags & GPU_IS_FAILING) &&
		 alarm_severity(&gpu->subject, FINDING_UNREADABLE));
}

void gpu_faults_count(struct rule_context *context, struct subject *host, const port_healths *gpus)
{
	struct finding finding = FINDING(RULE_GPUS_MISSING, NO_COUNTER, 0, context->by.expect.gpus);

	vec_each (gpu, gpus) {
		finding.evidence[0] += works(*gpu);
		if (!works(*gpu))
			text_add_to_list(finding.names, sizeof(finding.names),
					 (*gpu)->now->entity->label);
	}
	/* A recording without GPUs may still say how many its host had. */
	if (!gpus->count && context->frame->host.replayed)
		finding.evidence[0] = fact_get(FACT_GPU_COUNT, context->sample).number;
	if (finding.evidence[0] < context->by.expect.gpus && !context->frame->partial)
		alarm_raise(context, host, finding);
}
