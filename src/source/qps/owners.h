/* From the thread that made an object to the process, or the kernel module, that owns it. */
#pragma once

#include "data/qp_snapshot.h"
#include "source/linux/nldev_resources.h"
#include "source/qps/process_cache.h"

/* Who made an object, as far as the kernel has ever said. */
struct creator {
	int64_t thread, pd;
	char module[32];
};

/* One object's link to another, or to a number. */
struct id_link {
	int64_t id, thread, value;
};

typedef VEC(struct id_link) id_links;

struct known_owner {
	int64_t thread; /* or -1 for a module, or for all who cannot be seen */
	struct proc_info info;
	int64_t read_thread, read_ns; /* the thread that it was last read through */
	int64_t index;		      /* in the QP snapshot being made, or -1 */
};

/* What the RDMA CM knows of a QP that was connected through it. */
struct connection {
	int64_t key; /* of the QP's number, and of whether the kernel made it */
	char peer_address[INET6_ADDRSTRLEN];
	uint16_t peer_port;
	char module[32]; /* the kernel user that asked for it, or "" */
};

/* Zero it to start. */
struct owners {
	struct process_cache *processes;    /* a reference, or NULL */
	id_links pds;			    /* by number; the value is its context */
	id_links contexts;		    /* by number */
	id_links memory;		    /* by PD; the value is the bytes registered in it */
	VEC(struct connection) connections; /* by key */
	VEC(struct known_owner) known;
	size_t last_found;
	bool memory_known;
};

/*
 * List the device's other objects again. This costs no firmware command. The fix for the QP race
 * also mended the list of PDs (CVE-2026-92507), so that list is read only along with the QPs.
 */
void owners_refresh(struct owners *owners, struct netlink *link, int64_t index, bool with_pds);

/* Making a QP snapshot: begin, find each QP's owner, which adds it, then end. */
void owners_begin(struct owners *owners);
uint32_t owners_find(struct owners *owners, const struct creator *creator,
		     struct qp_snapshot *qp_snapshot);
void owners_end(struct owners *owners, struct qp_snapshot *qp_snapshot);

/* Find the QP's owner, and its peer's address, which is borrowed until the next refresh. */
void owners_describe_qp(struct owners *owners, const struct creator *creator, struct qp *qp,
			struct qp_snapshot *qp_snapshot);

/* Instead of finding each QP's: add all who have opened the device or connected through it. */
void owners_add_without_qps(struct owners *owners, struct qp_snapshot *qp_snapshot);
void owners_free(struct owners *owners);
