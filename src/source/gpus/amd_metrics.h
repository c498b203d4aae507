/* The table in an AMD GPU's gpu_metrics file. */
#pragma once

#include "util/base.h"

#define AMD_MOST_LINKS 8
#define AMD_NO_VALUE UINT64_MAX

enum amd_field {
	AMD_CELSIUS,
	AMD_WATTS,
	AMD_BUSY_PERCENT,
	AMD_CLOCK_MHZ,
	AMD_XGMI_LANES,
	AMD_XGMI_GBPS, /* of a lane */
	AMD_TIME,      /* the firmware's, in 10 ns */

	/* The firmware's cycles; and those of them in which each limit held the clock down. */
	AMD_CYCLES,
	AMD_PROCHOT_CYCLES,
	AMD_POWER_CYCLES,
	AMD_SOCKET_HEAT_CYCLES,
	AMD_REGULATOR_HEAT_CYCLES,
	AMD_MEMORY_HEAT_CYCLES,

	/* These have a value for each link. */
	AMD_XGMI_READ_KB,
	AMD_XGMI_WRITTEN_KB,
	AMD_XGMI_STATUS,

	AMD_PCIE_LANES,
	AMD_PCIE_SPEED, /* in 0.1 GT/s */
	AMD_FIELD_COUNT
};

struct amd_metrics {
	uint64_t of[AMD_FIELD_COUNT][AMD_MOST_LINKS];
};

/* Returns 0; or -EPROTO for a revision that we do not know, or a table that does not fit it. */
int amd_metrics_parse(struct amd_metrics *metrics, const unsigned char *bytes, size_t length,
		      struct error *why);
