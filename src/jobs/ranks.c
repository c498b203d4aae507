#include "jobs/ranks.h"
#include "util/text.h"

/* As many as a number in a recording's memory holds exactly. */
#define MOST_GPUS 48

static struct rank *find_rank(const struct ranks *ranks, int64_t pid)
{
	vec_each (rank, &ranks->all)
		if (rank->pid == pid)
			return rank;
	return NULL;
}

/* Returns NULL if there is no room for it. */
static struct rank *mark_present(struct ranks *ranks, int64_t pid, int64_t number, enum halt halt,
				 int64_t now_ns)
{
	struct rank *rank = find_rank(ranks, pid);

	if (!rank && (ranks->all.count == MOST_RANKS ||
		      vec_push(&ranks->all,
			       (struct rank){ pid, -1, NEVER, NEVER, .was_found_halted = true })))
		return NULL;
	if (!rank)
		rank = &ranks->all.items[ranks->all.count - 1];
	rank->present = true;
	rank->number = number;
	rank->halt = halt;
	rank->halted_ns = halt ? MIN(rank->halted_ns, now_ns) : NEVER;
	rank->was_found_halted &= halt != HALT_NONE;
	return rank;
}

/* From QPs */

static void take_process(struct ranks *ranks, const struct process *process, int64_t now_ns)
{
	const struct owner *owner = process->owner;
	int64_t halt = owner->number[OWNER_HALT];
	struct rank *rank = mark_present(
		ranks, owner->number[OWNER_PID], owner->number[OWNER_RANK],
		halt == HALT_STOPPED || halt == HALT_IN_KERNEL ? (enum halt)halt : HALT_NONE,
		now_ns);

	if (!rank)
		return;
	rank->is_sure |= owner->text[OWNER_JOB] || rank->number >= 0 ||
			 add_known(process->per_s[0], process->per_s[1]) > 0;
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

/* From the rank list */

static void take_list(struct ranks *ranks, const struct rank_list *list, int64_t now_ns)
{
	vec_each (reading, &list->all) {
		struct rank *rank =
			mark_present(ranks, reading->pid, reading->number, reading->halt, now_ns);

		if (rank)
			rank->is_sure |= reading->is_launched;
	}
	if (*list->job)
		memcpy(ranks->job, list->job, sizeof(ranks->job));
}

/* A new channel takes the place of the rarest, and has had a share of 0 so far. */
static void follow_channels(struct rank *rank, const char *name, double span_s, bool is_baseline)
{
	struct wait_channel *rarest = rank->channels;
	bool is_new = *name;

	array_each (channel, rank->channels) {
		is_new &= strcmp(channel->name, name) != 0;
		if (channel->share.recent + channel->share.baseline <
		    rarest->share.recent + rarest->share.baseline)
			rarest = channel;
	}
	if (is_new) {
		text_copy(rarest->name, sizeof(rarest->name), name);
		rarest->share = (struct trend){ 0, 0, rank->asleep.seen_s, rank->asleep.learnt_s };
	}
	array_each (channel, rank->channels)
		if (*channel->name)
			trend_add(&channel->share, !strcmp(channel->name, name), span_s,
				  is_baseline);
	trend_add(&rank->asleep, strcmp(name, RANK_RUNNING) != 0, span_s, is_baseline);
}

static void follow_waits(struct rank *rank, const struct rank_reading *reading, int64_t read_ns,
			 struct rank_context context)
{
	double span_s = rank->read_ns ? seconds(read_ns - rank->read_ns) : 0;

	for (enum rank_time i = 0; span_s > 0 && i < RANK_TIME_COUNT; i++)
		if (rank->total_us[i] >= 0 && reading->total_us[i] >= rank->total_us[i])
			trend_add(&rank->times[i],
				  MIN((double)(reading->total_us[i] - rank->total_us[i]) / 1e6 /
					      span_s,
				      1),
				  span_s, context.is_baseline);
	/* A channel is one look, however long ago the last one was. */
	if (span_s > 0)
		follow_channels(rank, reading->wait_channel, MIN(span_s, SAME_MOMENT_S),
				context.is_baseline);
	memcpy(rank->total_us, reading->total_us, sizeof(rank->total_us));
	rank->read_ns = read_ns;
	/* A rank computes or polls, and a daemon that holds the device open does neither. */
	rank->is_sure |= context.is_running && rank->times[RANK_ON_CPU].recent > 1 / UNLIKE_FROM;
}

/* Both together */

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
	struct ranks earlier = { .all = { ranks->all.items, count }, .have_qps = ranks->have_qps };
	bool has_any = false;

	vec_each (rank, &earlier.all) {
		if (rank->present && rank_counts(&earlier, rank))
			return false;
		has_any |= rank_counts(&earlier, rank);
	}
	return has_any;
}

static bool lists_process_with_qps(const struct sample *sample)
{
	vec_each (snapshot, &sample->qp_snapshots)
		vec_each (process, &(*snapshot)->processes)
			if (process->qp_count && process->owner->number[OWNER_PID] >= 0)
				return true;
	return false;
}

/* Returns true if a process that is not present is sure to have gone. */
static bool take_presence(struct ranks *ranks, const struct sample *sample,
			  const struct rank_list *list)
{
	size_t most_qps = 0;
	bool whole = true;

	ranks->is_whole = true;
	ranks->failed_qps = 0;
	strings_free(&ranks->failed_on);
	vec_each (rank, &ranks->all)
		rank->present = false;
	if (list) {
		take_list(ranks, list, sample->position_ns);
		return true;
	}
	vec_each (port, &sample->ports)
		whole &= take_port(ranks, sample, port, &most_qps);
	ranks->is_whole &= whole;
	return whole;
}

bool ranks_follow(struct ranks *ranks, const struct sample *sample, const struct rank_list *list,
		  struct rank_context context)
{
	bool reads_qps = qp_snapshots_have_qps(&sample->qp_snapshots), is_listed, whole,
	     are_successors;
	size_t kept = 0, before = ranks->all.count;

	ranks->listed_ns = list->time_ns ? sample->position_ns : ranks->listed_ns;
	is_listed = ranks->listed_ns && seconds(sample->position_ns - ranks->listed_ns) <= NEAR_S;
	ranks->have_qps = reads_qps && (ranks->have_qps || lists_process_with_qps(sample));
	ranks->known = reads_qps || is_listed;
	if (!ranks->known || (is_listed && !ranks->have_qps && !list->time_ns))
		return false;
	whole = take_presence(ranks, sample, is_listed && !ranks->have_qps ? list : NULL);
	for (size_t i = 0; list->time_ns && i < list->all.count; i++)
		if (find_rank(ranks, list->all.items[i].pid))
			follow_waits(find_rank(ranks, list->all.items[i].pid), &list->all.items[i],
				     list->time_ns, context);
	are_successors = whole && ranks->all.count > before && have_all_gone(ranks, before);
	vec_each (rank, &ranks->all) {
		note_gpus(rank, sample);
		if (rank->present)
			rank->gone_ns = NEVER;
		else if (whole)
			rank->gone_ns = MIN(rank->gone_ns, sample->position_ns);
		if (rank->gone_ns >= context.forget_ns)
			ranks->all.items[kept++] = *rank;
	}
	ranks->all.count = kept;
	if (!kept)
		*ranks->job = '\0';
	return are_successors;
}

/* A process with QPs may be the job's until another is sure to be. */
bool rank_counts(const struct ranks *ranks, const struct rank *rank)
{
	if (rank->is_sure || !ranks->have_qps)
		return rank->is_sure;
	vec_each (other, &ranks->all)
		if (other->is_sure)
			return false;
	return true;
}
