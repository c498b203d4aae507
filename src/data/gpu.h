/* What is known of a GPU and of its links to others, which are NVLink or XGMI. */
#pragma once

#include "data/entity.h"

#define GPU_MOST_LINKS 36

enum gpu_figure {
	GPU_BUSY_PERCENT,
	GPU_MEMORY_USED,
	GPU_MEMORY_TOTAL,
	GPU_CLOCK_MHZ,
	GPU_POWER_MW,
	GPU_CELSIUS,
	GPU_SLOWDOWNS, /* the bits of enum throttle that are trouble */
	GPU_LIMITS,    /* and those that are not */
	GPU_PCIE_TX,   /* bytes a second */
	GPU_PCIE_RX,
	GPU_TENSOR_PERCENT,

	/* These do not show that the GPU answers: they are kept between reads, or come from sysfs.
	 */
	GPU_MEMORY_ERRORS, /* those that were not corrected, since it was reset */
	GPU_FIRST_KEPT = GPU_MEMORY_ERRORS,
	GPU_REMAP_FAILED,
	GPU_RECOVERY_ACTION,
	GPU_XIDS, /* since NVML was opened, without those that applications cause */
	GPU_LAST_XID,
	GPU_APPLICATION_XIDS,
	GPU_LAST_APPLICATION_XID,
	GPU_PCIE_LANES,
	GPU_PCIE_MTPS,
	GPU_AER_CORRECTED, /* at the GPU and above it */
	GPU_AER_NONFATAL,
	GPU_AER_FATAL,
	GPU_AER_UNCLAIMED,
	GPU_FIGURE_COUNT
};

enum link_figure {
	LINK_STATE,
	LINK_MBPS,
	LINK_TX_BYTES,
	LINK_RX_BYTES,
	LINK_DAMAGES,
	LINK_REPLAYS,
	LINK_RECOVERIES,
	LINK_FIGURE_COUNT
};

/* Recordings hold the numbers of these three. */
enum link_state { LINK_DOWN, LINK_UP, LINK_ASLEEP };
enum throttle {
	THROTTLE_THERMAL = 1 << 0,
	THROTTLE_POWER_BRAKE = 1 << 1,
	THROTTLE_HW_SLOWDOWN = 1 << 2,
	THROTTLE_POWER_CAP = 1 << 3,
	THROTTLE_SYNC_BOOST = 1 << 4,
	THROTTLE_APPLICATION_CLOCKS = 1 << 5,
};

/* NVML's numbers. */
enum recovery_action {
	RECOVERY_RESET = 1,
	RECOVERY_REBOOT,
	RECOVERY_DRAIN_P2P,
	RECOVERY_DRAIN_AND_RESET
};

/* An event of NVIDIA's driver. */
struct xid {
	int number;
	enum xid_kind { XID_OF_APPLICATION, XID_DOUBTFUL, XID_FATAL } kind;
	const char *meaning;
};

#define THROTTLE_TROUBLE (THROTTLE_THERMAL | THROTTLE_POWER_BRAKE | THROTTLE_HW_SLOWDOWN)

/* The flags that a failed read sets, and a good one clears. */
#define GPU_FAILURE_FLAGS                                                                          \
	(GPU_IS_FAILING | GPU_ERROR_IS_UNKNOWN | GPU_HAS_NO_DRIVER | GPU_IS_NOT_OURS)

/* In both, every number may be UNKNOWN. */
struct gpu_link {
	unsigned int number;
	double of[LINK_FIGURE_COUNT];
	double per_s[2];
};

/* The better of a GPU's last two busy readings, if it was busy a moment ago; otherwise UNKNOWN. */
struct busy_levels {
	double clock_mhz, pcie_mtps;
	bool is_capped, is_slowed; /* by its power limit; and by a bit of THROTTLE_TROUBLE */
};

struct gpu_figures {
	double of[GPU_FIGURE_COUNT];
	double link_per_s[2], link_rise[2]; /* the links' sums */
	char throttled[96];		    /* the reasons, with ", " between */
	struct {
		const struct gpu_link *items;
		size_t count;
	} links; /* a part of the sample's */

	/* The rules add these. */
	double idle_s;
	struct busy_levels while_busy;
	struct entity
		*nearest; /* a reference that has its nearest rails, or NULL; see gpu_nearest */
	bool has_worked, was_ever_free; /* it has been seen busy; and not throttled */
};

/* False where only its place is known. */
static inline bool gpu_is_measured(const struct entity *gpu)
{
	return gpu->counters.count;
}

/* Append the names of these bits of enum throttle. */
void gpu_list_throttles(char *list, size_t size, double bits);

/* One that we do not know is doubtful, and has no meaning. */
const struct xid *xid_find(double number);

/* Why it cannot be read, in whole or in part; or NULL. */
const char *gpu_problem(const struct entity *gpu, bool is_stale);

bool gpu_runs(const struct entity *gpu, int64_t pid);
enum pci_path gpu_path_to(const struct entity *gpu, const struct entity *port);

/* "NVLink" or "XGMI". */
const char *gpu_link_name(const struct entity *gpu);

/* NULL where it is unknown. */
const char *gpu_link_state_name(const struct gpu_link *link);
