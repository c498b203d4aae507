#include "jobs/ranks.h"
#include "util/text.h"

/* As many as a number in a recording's memory holds exactly. */
#define MOST_GPUS 48

static struct rank *rank_of(struct ranks *ranks, const struct owner *owner)
{
	struct rank fresh = { owner->number[OWNER_PID], -1, NEVER, NEVER,
			      .was_found_halted = true };

	vec_each (rank, &ranks->all)
		if (rank->pid == fresh.pid)
			return rank;
	if (ranks->all.count == MOST_RANKS || vec_push(&ranks->all, fresh))
		return NULL;
	return &ranks->all.items[ranks->all.count - 1];
}

static void take_process(struct ranks *ranks, const struct process *process, int64_t now_ns)
{
	const struct owner *owner = process->owner;
	struct rank *rank = rank_of(ranks, owner);
	int64_t halt = owner->number[OWNER_HALT];

	if (!rank)
		return;
	rank->present = true;
	rank->number = owner->number[OWNER_RANK];
	rank->is_sure |= owner->text[OWNER_JOB] || rank->number >= 0 ||
			 add_known(process->per_s[0], process->per_s[1]) > 0;
	rank->halt = halt == HALT_STOPPED || halt == HALT_IN_KERNEL ? (enum halt)halt : HALT_NONE;
	rank->halted_ns = rank->halt ? MIN(rank->halted_ns, now_ns) : NEVER;
	rank->was_found_halted &= rank->halt != HALT_NONE;
	ranks->failed_qps += process->failed_qps;
}

/* Returns false if some of the port's processes may not have been listed. */
static bool take_port(struct ranks *ranks, const struct sample *sample,
		      const struct entity_sample *port, size_t *most_qps)
{
	const struct qp_snapshot *qp_snapshot = qp_snapshot_of(sample, port->entity);
	size_t failed_before = ranks->failed_qps;

	if (!qp_snapshot)
		return !port->is_rail_by_model;
	vec_each (process, &qp_snapshot->processes) {
		const char *job = process->owner->text[OWNER_JOB];

		ranks->is_whole &= strcmp(process->owner->text[OWNER_COMMAND], "[unknown]") != 0;
		if (process->owner->number[OWNER_PID] < 0 ||
		    process->port != (int32_t)port->entity->number || !process->qp_count)
			continue;
		take_process(ranks, process, sample->position_ns);
		if (job && process->qp_count > *most_qps) {
			*most_qps = process->qp_count;
			text_copy(ranks->job, sizeof(ranks->job), job);
		}
	}
	if (ranks->failed_qps > failed_before)
		ranks->is_whole &= !strings_add(&ranks->failed_on, port_rail_name(port->entity));
	return !qp_snapshot->error && (int64_t)qp_snapshot->qps.count >= qp_snapshot->qp_total;
}

static uint64_t bit_of(const struct entity *gpu)
{
	return gpu->number < MOST_GPUS ? UINT64_C(1) << gpu->number : 0;
}

static void note_gpus(struct rank *rank, const struct sample *sample)
{
	vec_each (gpu, &sample->gpus)
		if (gpu_runs(gpu->entity, rank->pid))
			rank->gpus |= bit_of(gpu->entity);
}

bool rank_has_used(const struct rank *rank, const struct entity *gpu)
{
	return rank->gpus & bit_of(gpu);
}

static bool have_all_gone(const struct ranks *ranks, size_t count)
{
	struct ranks earlier = { .all = { ranks->all.items, count } };

	vec_each (rank, &earlier.all)
		if (rank->present && rank_counts(&earlier, rank))
			return false;
	return count;
}

bool ranks_follow(struct ranks *ranks, const struct sample *sample, int64_t forget_ns)
{
	size_t kept = 0, most_qps = 0, before = ranks->all.count;
	bool whole = true, are_successors;

	ranks->known = qp_snapshots_have_qps(&sample->qp_snapshots);
	if (!ranks->known)
		return false;
	ranks->is_whole = true;
	ranks->failed_qps = 0;
	strings_free(&ranks->failed_on);
	vec_each (rank, &ranks->all)
		rank->present = false;
	vec_each (port, &sample->ports)
		whole &= take_port(ranks, sample, port, &most_qps);
	ranks->is_whole &= whole;
	are_successors = whole && ranks->all.count > before && have_all_gone(ranks, before);
	vec_each (rank, &ranks->all) {
		note_gpus(rank, sample);
		if (rank->present)
			rank->gone_ns = NEVER;
		else if (whole)
			rank->gone_ns = MIN(rank->gone_ns, sample->position_ns);
		if (rank->gone_ns >= forget_ns)
			ranks->all.items[kept++] = *rank;
	}
	ranks->all.count = kept;
	if (!kept)
		*ranks->job = '\0';
	return are_successors;
}

bool rank_counts(const struct ranks *ranks, const struct rank *rank)
{
	vec_each (other, &ranks->all)
		if (other->is_sure)
			return rank->is_sure;
	return true;
}
