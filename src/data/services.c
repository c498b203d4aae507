#include "data/services.h"

/* clang-format off */
static const struct {
	const char *name;
	const char *programs[6]; /* kernel modules in brackets, as an owner's command has them */
	uint16_t port;		 /* that its servers listen on, or 0 */
} services[] = {
	{ "NVMe-oF", { "[nvme_rdma]", "[nvmet_rdma]", "nvmf_tgt", "spdk_tgt" }, 4420 },
	{ "NFS", { "[rpcrdma]", "[xprtrdma]", "[svcrdma]" }, 20049 },
	{ "Lustre", { "[ko2iblnd]" }, 987 },
	{ "iSER", { "[ib_iser]", "[ib_isert]", "tgtd" }, 3260 },
	{ "SRP", { "[ib_srp]", "[ib_srpt]" } },
	{ "SMB Direct", { "[cifs]", "[ksmbd]" }, 5445 },
	{ "BeeGFS", { "[beegfs]", "beegfs-storage", "beegfs-meta" } },
	{ "GPFS", { "mmfsd" } },
};
/* clang-format on */

/* These run on any kind of host, and so say nothing of its work. */
static const char *const daemons[] = { "ibacm", "opensm", "srp_daemon" };

static bool runs(const char *command, const char *program)
{
	const char *end = command + strcspn(command, " ");
	const char *slash = memrchr(command, '/', end - command);
	const char *start = slash ? slash + 1 : command;

	return program && strlen(program) == (size_t)(end - start) &&
	       !strncmp(start, program, end - start);
}

const char *service_of(const struct owner *owner, const struct qp *qp)
{
	array_each (service, services)
		array_each (program, service->programs)
			if (runs(owner->text[OWNER_COMMAND], *program))
				return service->name;
	array_each (service, services)
		if (qp && qp->peer_port && qp->peer_port == service->port)
			return service->name;
	return NULL;
}

static enum holder holder_of_process(const struct process *process)
{
	const struct owner *owner = process->owner;

	array_each (daemon, daemons)
		if (runs(owner->text[OWNER_COMMAND], *daemon))
			return HOLDER_UNKNOWN;
	for (size_t i = 0; i < MAX(process->qp_count, 1); i++)
		if (service_of(owner, process->qp_count ? &process->qps[i] : NULL))
			return HOLDER_STORAGE;
	return owner->number[OWNER_PID] >= 0 ? HOLDER_JOB : HOLDER_UNKNOWN;
}

enum holder holder_of(const qp_snapshots *devices)
{
	enum holder holder = HOLDER_UNKNOWN;
	bool has_unseen = false; /* an owner that cannot be seen may be a job */

	vec_each (device, devices) {
		vec_each (process, &(*device)->processes) {
			enum holder own = holder_of_process(process);

			holder = MAX(holder, own);
			has_unseen |=
				!own && runs(process->owner->text[OWNER_COMMAND], "[unknown]");
		}
	}
	return has_unseen && holder == HOLDER_STORAGE ? HOLDER_UNKNOWN : holder;
}
