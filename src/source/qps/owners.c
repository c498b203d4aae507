#include "source/qps/owners.h"
#include "util/clock.h"

#include <stdio.h>

/* A process may change its user or its cgroup. */
#define REREAD_NS (10 * NS_PER_S)

/* Both struct id_link and struct connection begin with their key. */
static int by_id(const void *a, const void *b)
{
	return COMPARE(*(const int64_t *)a, *(const int64_t *)b);
}

#define find_by_id(vec, id)                                                                        \
	((vec)->count ? bsearch(&(int64_t){ id }, (vec)->items, (vec)->count, vec_item_size(vec),  \
				by_id)                                                             \
		      : NULL)

static int take_pd(const struct resource *pd, void *list)
{
	return vec_push((id_links *)list, (struct id_link){ pd->pd, pd->thread, pd->context });
}

static int take_context(const struct resource *context, void *list)
{
	return vec_push((id_links *)list, (struct id_link){ context->context, context->thread, 0 });
}

static int take_region(const struct resource *region, void *list)
{
	id_links *memory = list;
	struct id_link *last = memory->count ? &memory->items[memory->count - 1] : NULL;

	/* An implicit on-demand region claims the whole address space. */
	if (*region->module || region->bytes < 0 || region->bytes > INT64_C(1) << 48)
		return 0;
	if (!memory->count || last->id != region->pd || last->thread != region->thread)
		return vec_push(memory,
				(struct id_link){ region->pd, region->thread, region->bytes });
	last->value = MIN(last->value + region->bytes, INT64_C(1) << 56);
	return 0;
}

/* A process can name any QP number in its connection, but so cannot pass for a kernel user. */
static int64_t connection_key(int64_t qpn, const char *module)
{
	return 2 * qpn + (*module != '\0');
}

static int take_connection(const struct resource *id, void *context)
{
	struct connection connection = { connection_key(id->qpn, id->module),
					 .peer_port = id->peer_port };
	struct owners *owners = context;

	memcpy(connection.peer_address, id->peer_address, sizeof(connection.peer_address));
	memcpy(connection.module, id->module, sizeof(connection.module));
	return id->qpn > 0 ? vec_push(&owners->connections, connection) : 0;
}

void owners_refresh(struct owners *owners, struct netlink *link, int64_t index, bool with_pds)
{
	owners->pds.count = owners->contexts.count = owners->memory.count =
		owners->connections.count = 0;
	if (with_pds)
		resources_dump(link, index,
			       (struct resource_sink){ RESOURCE_PD, take_pd, &owners->pds });
	resources_dump(link, index,
		       (struct resource_sink){ RESOURCE_CONTEXT, take_context, &owners->contexts });
	resources_dump(link, index,
		       (struct resource_sink){ RESOURCE_CM_ID, take_connection, owners });
	owners->memory_known = !resources_dump(
		link, index, (struct resource_sink){ RESOURCE_MR, take_region, &owners->memory });
	/* Without the PDs, a region whose thread has exited may be any process's. */
	vec_each (region, &owners->memory)
		owners->memory_known &= with_pds || region->thread >= 0;
	vec_sort(&owners->pds, by_id);
	vec_sort(&owners->contexts, by_id);
	vec_sort(&owners->connections, by_id);
}

void owners_begin(struct owners *owners)
{
	vec_each (known, &owners->known)
		known->index = -1;
}

/* When a thread has exited, the one that made its PD or opened its context often has not. */
static int64_t thread_of(const struct owners *owners, const struct creator *creator)
{
	const struct id_link *pd = creator->thread < 0 && creator->pd >= 0
					   ? find_by_id(&owners->pds, creator->pd)
					   : NULL;
	const struct id_link *context =
		pd && pd->thread < 0 ? find_by_id(&owners->contexts, pd->value) : NULL;

	if (context)
		return context->thread;
	return pd ? pd->thread : creator->thread;
}

static struct known_owner *look_up(struct owners *owners, const struct creator *creator)
{
	struct known_owner wanted = { .thread = *creator->module ? -1 : thread_of(owners, creator),
				      .index = -1 };

	if (wanted.thread < 0)
		snprintf(wanted.info.command, sizeof(wanted.info.command), "[%s]",
			 *creator->module ? creator->module : "unknown");
	for (size_t i = 0; i < owners->known.count; i++) {
		size_t at = (owners->last_found + i) % owners->known.count;
		struct known_owner *known = &owners->known.items[at];

		if (known->thread == wanted.thread &&
		    (wanted.thread >= 0 || !strcmp(known->info.command, wanted.info.command))) {
			owners->last_found = at;
			return known;
		}
	}
	wanted.info.pid = wanted.info.uid = wanted.info.rank = -1;
	return vec_push(&owners->known, wanted) ? NULL
						: &owners->known.items[owners->known.count - 1];
}

static void bring_up_to_date(const struct owners *owners, struct known_owner *known, int64_t pd)
{
	int64_t other_thread = thread_of(owners, &(struct creator){ -1, pd, "" });
	int64_t now_ns = clock_now_ns();
	bool alive = proc_refresh(&known->info);
	struct proc_info info;

	if (known->thread >= 0 && (!alive || now_ns - known->read_ns >= REREAD_NS)) {
		known->read_thread = alive ? known->info.pid : known->thread;
		proc_read(known->read_thread, &info);
		/* The thread may have exited between the dump and now. */
		if (!info.started && other_thread >= 0 && other_thread != known->thread) {
			known->read_thread = other_thread;
			proc_read(other_thread, &info);
		}
		/* A process that has just ended keeps its name until its QPs are seen to be gone.
		 */
		alive = info.started;
		if (alive || !known->read_ns)
			known->info = info;
		known->read_ns = now_ns;
	}
	if (alive)
		process_cache_fill(owners->processes, known->read_thread, &known->info);
}

static int64_t halt_of(const struct proc_info *info)
{
	return halt_of_state(info->state) ? (int64_t)halt_of_state(info->state) : -1;
}

uint32_t owners_find(struct owners *owners, const struct creator *creator,
		     struct qp_snapshot *qp_snapshot)
{
	struct known_owner *known = look_up(owners, creator);
	struct proc_info *info;

	if (!known || known->index >= 0)
		return known ? (uint32_t)known->index : UINT32_MAX;
	bring_up_to_date(owners, known, creator->pd);
	info = &known->info;
	for (size_t i = 0; info->pid >= 0 && i < qp_snapshot->owners.count; i++)
		if (qp_snapshot->owners.items[i].number[OWNER_PID] == info->pid)
			known->index = (int64_t)i;
	if (known->index < 0) {
		known->index = (int64_t)qp_snapshot->owners.count;
		qp_snapshot_add_owner(
			qp_snapshot,
			&(struct owner){ { [OWNER_COMMAND] = info->command,
					   [OWNER_USER] = info->user,
					   [OWNER_JOB] = info->job,
					   [OWNER_CONTAINER] = info->container },
					 { [OWNER_PID] = info->pid,
					   [OWNER_UID] = info->uid,
					   [OWNER_RANK] = info->rank,
					   [OWNER_HALT] = halt_of(info),
					   [OWNER_MR_BYTES] = owners->memory_known && info->pid >= 0
								      ? 0
								      : -1 } });
	}
	return (uint32_t)known->index;
}

void owners_end(struct owners *owners, struct qp_snapshot *qp_snapshot)
{
	size_t kept = 0;

	vec_each (region, &owners->memory) {
		uint32_t index = owners_find(
			owners, &(struct creator){ region->thread, region->id, "" }, qp_snapshot);
		int64_t *bytes;

		if (index >= qp_snapshot->owners.count || !owners->memory_known)
			continue;
		bytes = &qp_snapshot->owners.items[index].number[OWNER_MR_BYTES];
		*bytes = MIN(MAX(*bytes, 0) + region->value, INT64_C(1) << 56);
	}
	vec_each (known, &owners->known)
		if (known->index >= 0)
			owners->known.items[kept++] = *known;
	owners->known.count = kept;
}

static struct creator kernel_user_of(const struct connection *connection)
{
	struct creator creator = { -1, -1, "" };

	memcpy(creator.module, connection->module, sizeof(creator.module));
	return creator;
}

void owners_describe_qp(struct owners *owners, const struct creator *creator, struct qp *qp,
			struct qp_snapshot *qp_snapshot)
{
	struct connection *connection =
		find_by_id(&owners->connections, connection_key(qp->qpn, creator->module));
	/* The RDMA CM makes QPs for other modules, and the kernel lists them as the CM's own. */
	struct creator owner =
		connection && *connection->module ? kernel_user_of(connection) : *creator;

	qp->owner = owners_find(owners, &owner, qp_snapshot);
	qp->peer_address = connection ? connection->peer_address : NULL;
	qp->peer_port = connection ? connection->peer_port : 0;
}

void owners_add_without_qps(struct owners *owners, struct qp_snapshot *qp_snapshot)
{
	vec_each (context, &owners->contexts)
		owners_find(owners, &(struct creator){ context->thread, -1, "" }, qp_snapshot);
	vec_each (connection, &owners->connections) {
		struct creator creator = kernel_user_of(connection);

		if (*creator.module)
			owners_find(owners, &creator, qp_snapshot);
	}
}

void owners_free(struct owners *owners)
{
	process_cache_unref(owners->processes);
	vec_free(&owners->pds);
	vec_free(&owners->contexts);
	vec_free(&owners->memory);
	vec_free(&owners->connections);
	vec_free(&owners->known);
}
