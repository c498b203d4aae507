/* Who uses one device: its queue pairs and their owners. Immutable, shared and counted. */
#pragma once

#include "util/vec.h"

#include <stdatomic.h>

enum owner_text { OWNER_COMMAND, OWNER_USER, OWNER_JOB, OWNER_CONTAINER, OWNER_TEXT_COUNT };
enum owner_number {
	OWNER_PID,
	OWNER_UID,
	OWNER_RANK,
	OWNER_MR_BYTES,
	OWNER_HALT,
	OWNER_NUMBER_COUNT
};

/* Why a process does not run: its state is T or t, or D. */
enum halt { HALT_NONE, HALT_STOPPED, HALT_IN_KERNEL };

static inline enum halt halt_of_state(char state)
{
	if (state == 'T' || state == 't')
		return HALT_STOPPED;
	return state == 'D' ? HALT_IN_KERNEL : HALT_NONE;
}

/* A process, a kernel module, or all who cannot be seen. */
struct owner {
	char *text[OWNER_TEXT_COUNT]; /* clean; NULL where unknown, which the command never is */
	int64_t number[OWNER_NUMBER_COUNT]; /* -1 where unknown */
};

/* Why reading a host's QPs is a risk. A kernel without the fix for CVE-2026-92512 can crash. */
enum qp_risk {
	QP_RISK_NONE, /* the kernel has the fix, or no process has been wanted */
	QP_RISK_UNFIXED,
	QP_RISK_NO_SYMBOLS, /* the kernel's symbols, where the fix would show, cannot be read */

	QP_RISK_COUNT
};

/* What the user is told of each risk. It is one sentence, without its full stop. */
extern const char *const qp_risk_warnings[QP_RISK_COUNT];

#define PACKETS_UNKNOWN (-1)
#define PACKETS_NONE (-2) /* this type of QP has no such sequence number */

enum { QP_TYPE_RC = 2, QP_TYPE_RAW_PACKET = 8, QP_TYPE_DRIVER = 0xff };
enum { QP_STATE_RTR = 2, QP_STATE_RTS = 3, QP_STATE_SQE = 5, QP_STATE_ERR = 6 };

struct qp {
	int64_t packets[2]; /* the rise of the send and the receive PSN over span_ns */
	int64_t span_ns;
	int64_t idle_ns;    /* since either last moved, or -1 */
	char *peer_address; /* or NULL */
	uint32_t owner;	    /* an index */
	uint32_t qpn;
	int32_t port, peer_qpn; /* or -1 */
	uint16_t peer_port;	/* of its peer's address, or 0 */
	uint8_t type, state;
	bool seen_moving; /* otherwise it has been idle for at least idle_ns */
};

/* One owner's QPs on one port. */
struct process {
	const struct owner *owner;
	const struct qp *qps;
	size_t qp_count, failed_qps;
	int32_t port;
	double per_s[2];
	bool partial[2];     /* the rate of some of its QPs is unknown */
	bool has_unread_qps; /* its snapshot has only the owners */
};

/* A port's own packets, both ways, over about the same time as the QPs'. */
struct qp_snapshot_port {
	uint32_t number;
	int64_t packets, span_ns;
};

struct qp_snapshot {
	atomic_uint references;
	uint32_t device_id;
	int64_t qp_total; /* what the kernel counts, which a scan in progress has not all listed */
	int64_t refresh_ns; /* how often an idle QP is looked at */
	int error;	    /* the errno that ended the last scan, or 0 */
	bool owners_only;   /* no QP was read, since that is a risk on this kernel */
	VEC(struct owner) owners;
	VEC(struct qp) qps;
	VEC(struct qp_snapshot_port) ports;
	VEC(struct process) processes; /* made by qp_snapshot_seal */
	bool failed;		       /* while being built: an allocation failed */
};

/* References to the QP snapshots of a host's devices. */
typedef VEC(struct qp_snapshot *) qp_snapshots;

/* As with a port's description, these accept NULL and leave their errors to qp_snapshot_seal. */
struct qp_snapshot *qp_snapshot_new(uint32_t device_id);
void qp_snapshot_add_owner(struct qp_snapshot *qp_snapshot,
			   const struct owner *owner); /* copies its texts */
void qp_snapshot_add_qp(struct qp_snapshot *qp_snapshot,
			struct qp qp); /* likewise; its owner must be added */
void qp_snapshot_add_port(struct qp_snapshot *qp_snapshot, struct qp_snapshot_port port);
struct qp_snapshot *qp_snapshot_seal(struct qp_snapshot *qp_snapshot);

void qp_snapshot_unref(struct qp_snapshot *qp_snapshot);

/* Both return 0 or -ENOMEM. */
int qp_snapshots_add(qp_snapshots *list, struct qp_snapshot *qp_snapshot);
int qp_snapshots_copy(qp_snapshots *to, const qp_snapshots *from);
void qp_snapshots_clear(qp_snapshots *list);

/* False if the list is empty, or has only the owners. */
bool qp_snapshots_have_qps(const qp_snapshots *list);

double qp_per_s(const struct qp *qp, int direction);
const char *qp_type_name(const struct qp *qp);
const char *qp_state_name(const struct qp *qp);

static inline bool qp_has_failed(const struct qp *qp)
{
	return qp->state == QP_STATE_ERR || qp->state == QP_STATE_SQE;
}

/* The share of the port's packets that no listed QP accounts for; UNKNOWN if any QP's are. */
double qp_snapshot_unexplained(const struct qp_snapshot *qp_snapshot, uint32_t port);

extern const char *const owner_text_names[OWNER_TEXT_COUNT];
extern const char *const owner_number_names[OWNER_NUMBER_COUNT];
