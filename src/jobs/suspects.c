/* From a clue to a suspect: why it is one, what to do about it, and all that identifies it. */
#include "health/rules.h"
#include "jobs/attribution.h"
#include "util/buffer.h"
#include "util/text.h"

static void put_why(struct buffer *why, const struct clue *clue)
{
	struct finding finding = clue->finding;

	finding.held_ns = 0;
	buffer_text(why, finding_message(&finding).text);
	/* The other clues' messages have their times in them. */
	if (finding_id(&finding) < FINDING_COUNT)
		buffer_printf(why, " (since %s)", units_time_of_day(finding.since_wall_ns).text);
}

/* The only process that has QPs on this port; or -1. */
static int64_t pid_on_port(const struct job_host *host, const struct entity *port)
{
	const struct qp_snapshot *snapshot = qp_snapshot_of(host->sample, port);
	int64_t pid = -1;

	for (size_t i = 0; snapshot && i < snapshot->processes.count; i++) {
		const struct process *process = &snapshot->processes.items[i];

		if (process->port != (int32_t)port->number || process->owner->number[OWNER_PID] < 0)
			continue;
		if (pid >= 0)
			return -1;
		pid = process->owner->number[OWNER_PID];
	}
	return pid;
}

/* The only one of the job's processes that uses this port or GPU; or NULL. */
static const struct rank *rank_on(const struct job_host *host, const struct entity *entity)
{
	const struct ranks *ranks = &host->workload->ranks;
	int64_t pid = entity->kind == KIND_GPU ? -1 : pid_on_port(host, entity);
	const struct rank *found = NULL;

	vec_each (rank, &ranks->all) {
		if (!rank_counts(ranks, rank) ||
		    !(entity->kind == KIND_GPU ? rank_has_used(rank, entity) : rank->pid == pid))
			continue;
		if (found)
			return NULL;
		found = rank;
	}
	return found;
}

int suspect_add(struct job_verdict *verdict, const struct clue *clue, bool is_whole_host,
		bool drains)
{
	const struct entity *entity = is_whole_host ? NULL : clue->finding.entity;
	const struct rank *rank = entity ? rank_on(clue->host, entity) : clue->process;
	struct suspect suspect = { { [SUSPECT_HOST] = (char *)job_host_name(clue->host) },
				   { [SUSPECT_GPU] = -1,
				     [SUSPECT_RANK] = rank ? rank->number : -1,
				     [SUSPECT_PID] = rank ? rank->pid : -1 } };
	struct buffer why = { 0 }, action = { 0 };
	const struct counter *counter = entity ? finding_counter(&clue->finding) : NULL;
	int err;

	if (counter && counter->origin == ORIGIN_NEIGHBOR && entity_fact(entity, FACT_NEIGHBOR) &&
	    entity_fact(entity, FACT_NEIGHBOR_PORT))
		return switch_accuse_far_end(clue, verdict);
	if (entity) {
		suspect.text[SUSPECT_DEVICE] = (char *)port_rail_name(entity);
		suspect.text[SUSPECT_PCI_ADDRESS] = entity->text[PORT_PCI_ADDRESS];
		suspect.text[SUSPECT_GUID] = entity->text[PORT_GUID];
		suspect.text[SUSPECT_NEIGHBOR] = (char *)entity_fact(entity, FACT_NEIGHBOR);
		suspect.text[SUSPECT_NEIGHBOR_PORT] =
			(char *)entity_fact(entity, FACT_NEIGHBOR_PORT);
	}
	if (entity && entity->kind == KIND_GPU)
		suspect.number[SUSPECT_GPU] = entity->number;
	else if (rank && __builtin_popcountll(rank->gpus) == 1)
		suspect.number[SUSPECT_GPU] = __builtin_ctzll(rank->gpus);
	put_why(&why, clue);
	buffer_printf(&action, "%s %s. %s", drains ? "Drain" : "Look at", job_host_name(clue->host),
		      finding_hint(&clue->finding));
	suspect.text[SUSPECT_WHY] = (char *)buffer_string(&why);
	suspect.text[SUSPECT_ACTION] = (char *)buffer_string(&action);
	err = why.failed || action.failed ? -ENOMEM : job_verdict_accuse(verdict, &suspect);
	buffer_free(&why);
	buffer_free(&action);
	return err;
}
