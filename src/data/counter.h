/* What can be known of a counter. counters/counter_table.c says it of each name. */
#pragma once

#include "data/rule.h"
#include "util/base.h"

/* Where a counter is read. */
enum origin {
	ORIGIN_PMA,	/* ports/N/counters/ */
	ORIGIN_PMA_EXT, /* ports/N/counters_ext/, from old vendor drivers */
	ORIGIN_HW,	/* STAT_GET, or ports/N/hw_counters/ */
	ORIGIN_DEVICE,	/* the device's own hw_counters/ */
	ORIGIN_NETDEV,	/* a netdev's statistics/ */
	ORIGIN_ETHTOOL,
	ORIGIN_GPU,	 /* NVML, or an AMD GPU's files */
	ORIGIN_NEIGHBOR, /* the switch port at the far end of the cable */
	ORIGIN_UNKNOWN,	 /* in a later release's recording */
	ORIGIN_COUNT
};

enum flow { FLOW_TX_BYTES, FLOW_RX_BYTES, FLOW_TX_PACKETS, FLOW_RX_PACKETS, FLOW_COUNT };

enum error_class {
	CLASS_DROPS,
	CLASS_RETRANSMITS,
	CLASS_CONGESTION,
	CLASS_LINK_ERRORS,
	CLASS_APP_ERRORS,
	CLASS_COUNT
};

/* A counter feeds one flow or belongs to one error class, or neither. */
enum role {
	ROLE_OTHER,
	ROLE_TX_BYTES,
	ROLE_RX_BYTES,
	ROLE_TX_PACKETS,
	ROLE_RX_PACKETS,
	ROLE_DROPS,
	ROLE_RETRANSMITS,
	ROLE_CONGESTION,
	ROLE_LINK_ERRORS,
	ROLE_APP_ERRORS,
};

/* Where several sets of counters measure one flow, the first of these that can be read is used. */
enum preference {
	PREFER_FRESH,
	PREFER_DRIVER,
	PREFER_PMA_EXT,
	PREFER_PMA,
	PREFER_SPARE,
	PREFER_NETDEV
};

enum counter_flag {
	COUNTER_GAUGE = 1 << 0,	      /* a level: it has no rate */
	COUNTER_SATURATES = 1 << 1,   /* sticks at all ones instead of wrapping */
	COUNTER_UNCOUNTED = 1 << 2,   /* shown with its class, but left out of the class's rate */
	COUNTER_FALSE_ZERO = 1 << 3,  /* the driver may never fill it, so 0 means unknown */
	COUNTER_STEPPED = 1 << 4,     /* firmware rewrites it once a second */
	COUNTER_CACHED = 1 << 5,      /* the driver fetches it at most once a second */
	COUNTER_MAY_FREEZE = 1 << 6,  /* can stand still while traffic flows */
	COUNTER_MAYBE_WIDER = 1 << 7, /* may have 64 bits after all */
	COUNTER_READ_FIRST = 1 << 8,  /* reading it fills the kernel's cache for the others */
	COUNTER_TIMEOUT = 1 << 9,     /* these two together tell that retries ran out */
	COUNTER_FAILED_REQUEST = 1 << 10,
	COUNTER_OWN_PAUSE = 1 << 11,  /* this host made the network wait */
	COUNTER_ZERO_TELLS = 1 << 12, /* a gauge whose change from or to 0 is a change of state */
	/* Its row's counters on one netdev repeat each other, so a class takes only the largest. */
	COUNTER_LARGEST_COUNTS = 1 << 13,
	COUNTER_UNPROVEN =
		1 << 14, /* its values have not been seen on hardware, so its findings are infos */
};

/* Facts about a port that change what its counters mean. See counters/drivers.c. */
enum trait {
	TRAIT_ETHERNET = 1 << 0,
	TRAIT_OPA = 1 << 1,
	TRAIT_NARROW_PMA = 1 << 2,    /* the PMA traffic counters may have 32 bits */
	TRAIT_NO_PMA_ERRORS = 1 << 3, /* the PMA error files are not filled */
	TRAIT_NO_PMA = 1 << 4,	      /* the PMA files exist, and always fail */
	TRAIT_BNXT = 1 << 5,
	TRAIT_OCRDMA = 1 << 6,
	TRAIT_WIDE_EVENTS = 1 << 7, /* its driver counters all have 64 bits */
	TRAIT_VIA_NETDEV = 1 << 8,  /* its RDMA traffic is part of the netdev's bytes */
	TRAIT_ONE_METER = 1 << 9,   /* every port reports the whole device's traffic */
	TRAIT_ECHO = 1 << 10,	    /* and this is not the first of them */
	TRAIT_LOSSY = 1 << 11,	    /* retransmission is part of normal operation */
	TRAIT_MLX4 = 1 << 12,
	TRAIT_LIVE_PSN = 1 << 13,	 /* a QP's reported PSNs follow its traffic */
	TRAIT_LOCK_FREE_QUERY = 1 << 14, /* a port query does not take the rtnl lock */
	TRAIT_DEFAULT_SPEED = 1 << 15,	 /* its older drivers state 100 Gb/s whatever the link */
	TRAIT_SWITCH = 1 << 16,
	TRAIT_WIDE_SWITCH =
		1 << 17, /* the error counters that are read from a switch have 64 bits */
	TRAIT_INFINIBAND = 1 << 18,
};

struct counter_def {
	const char *const *names; /* ends with NULL; '#' stands for a number */
	const char *help;	  /* what it counts, in one line */
	const char *check;	  /* what to look at when it rises */
	const char *minus;	  /* a counter whose events it contains, to be subtracted */
	const char *repeats;	  /* uncounted on a port that also has this counter */
	unsigned int origins;	  /* bits of enum origin */
	unsigned int when;	  /* the traits that a port must have for this row */
	unsigned int flags;
	enum role role;
	enum preference preference;
	enum rule_id rule; /* that judges its rise */
	uint8_t scale;	   /* bytes a unit; 0 means 1 */
	uint8_t bits;	   /* 0 means 64, or 32 for an event on a port without TRAIT_WIDE_EVENTS */
	uint8_t figure;	   /* a GPU's: an enum gpu_figure, or with of_link an enum link_figure */
	bool of_link;
};

extern const char *const origin_names[ORIGIN_COUNT];
extern const char *const class_names[CLASS_COUNT];

/* Sent, then received. */
static const enum flow byte_flows[] = { FLOW_TX_BYTES, FLOW_RX_BYTES };
static const enum flow packet_flows[] = { FLOW_TX_PACKETS, FLOW_RX_PACKETS };

static inline bool flow_is_bytes(enum flow flow)
{
	return flow == FLOW_TX_BYTES || flow == FLOW_RX_BYTES;
}

static inline bool role_is_flow(enum role role)
{
	return role >= ROLE_TX_BYTES && role <= ROLE_RX_PACKETS;
}

static inline enum flow role_flow(enum role role)
{
	return (enum flow)(role - ROLE_TX_BYTES);
}

static inline bool role_is_bytes(enum role role)
{
	return role == ROLE_TX_BYTES || role == ROLE_RX_BYTES;
}

static inline bool role_is_error(enum role role)
{
	return role >= ROLE_DROPS;
}

static inline enum error_class role_class(enum role role)
{
	return (enum error_class)(role - ROLE_DROPS);
}

/* What consumers see of a counter, in the kernel's units. */
struct counter_value {
	uint64_t value; /* the last good reading */
	uint64_t rise;	/* since it was first read, with wraps and resets bridged */
	double per_s;	/* held until the next reading; UNKNOWN if there is none */
	uint32_t net;	/* the highest that it has been, less the counter to subtract */
	bool known;	/* value is current */
	bool saturated;
};
