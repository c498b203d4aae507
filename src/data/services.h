/* What a connection is for, as far as its owner and its peer's port tell. */
#pragma once

#include "data/qp_snapshot.h"

/* The storage service, such as "NVMe-oF" or "NFS"; or NULL. qp may be NULL. */
const char *service_of(const struct owner *owner, const struct qp *qp);

/* Who uses a host's ports, which decides the advice that fits. Of several, the last here counts. */
enum holder {
	HOLDER_UNKNOWN,
	HOLDER_STORAGE, /* storage services, and nothing that may be a job */
	HOLDER_JOB,
	HOLDER_COUNT
};

enum holder holder_of(const qp_snapshots *devices);
