#include "data/counter.h"

const char *const origin_names[ORIGIN_COUNT] = {
	[ORIGIN_PMA] = "pma",	    [ORIGIN_PMA_EXT] = "pma_ext",   [ORIGIN_HW] = "hw",
	[ORIGIN_DEVICE] = "device", [ORIGIN_NETDEV] = "netdev",	    [ORIGIN_ETHTOOL] = "ethtool",
	[ORIGIN_GPU] = "gpu",	    [ORIGIN_NEIGHBOR] = "neighbor", [ORIGIN_UNKNOWN] = "unknown",
};

const char *const class_names[CLASS_COUNT] = {
	[CLASS_DROPS] = "drops",	   [CLASS_RETRANSMITS] = "retransmits",
	[CLASS_CONGESTION] = "congestion", [CLASS_LINK_ERRORS] = "link_errors",
	[CLASS_APP_ERRORS] = "app_errors",
};
