/* The description of something that is measured. Immutable, shared and counted. */
#pragma once

#include "data/counter.h"
#include "data/fact.h"
#include "data/topology.h"

#include <stdatomic.h>

enum kind {
	KIND_PORT,
	KIND_NETDEV, /* a physical one, for its ordinary traffic */
	KIND_GPU,
	KIND_COUNT
};

/* Its rules are in health/health.c, its columns in output/columns/port.c. */
struct kind_def {
	const char *plural;	    /* the key of its list in JSON */
	unsigned int recorded_flag; /* tells it from a port, among the flags in a recording */
	const char *own_line;	    /* the type of its description in recordings, if not "port" */
	bool filtered;		    /* by -d and -x */
};

extern const struct kind_def kinds[KIND_COUNT];

enum port_text {
	PORT_DEVICE,
	PORT_NETDEV,
	PORT_LINK_LAYER,
	PORT_PROTOCOL, /* ib, opa, roce, iw or usnic */
	PORT_DRIVER,
	PORT_FIRMWARE,
	PORT_BOARD,
	PORT_GUID,
	PORT_PCI_ADDRESS,
	PORT_PARENT,	  /* set on a sub-device, whose traffic its parent also counts */
	PORT_BOND_MEMBER, /* where the netdev is a bond: the member that the kernel names */
	GPU_VENDOR,
	GPU_NAME,
	GPU_PROBLEM, /* why it cannot be read */

	/* These are lists. Read them with entity_list, since their text is only for printing. */
	PORT_BOND_MEMBERS,
	PORT_FIRST_LIST = PORT_BOND_MEMBERS,
	GPU_PIDS,
	GPU_NEAREST_PORTS,
	GPU_PORTS_AT, /* one for each enum pci_path */
	PORT_TEXT_COUNT = GPU_PORTS_AT + PATH_UNKNOWN
};

enum port_flag {
	PORT_IS_VIRTUAL = 1 << 1,     /* a PCI virtual function, or a sub-function */
	PORT_HAS_NO_FOLDERS = 1 << 2, /* sysfs shows neither counters/ nor hw_counters/ */
	PORT_REFUSES_PMA = 1 << 3, /* its firmware has refused files in counters/ from the start */
	PORT_STUCK_IN_ETHTOOL = 1 << 4, /* a call to its device has not returned */
	PORT_LACKS_ETHTOOL =
		1 << 5, /* such calls are withheld from it, or wait for the rtnl lock */
	GPU_IS_LOST = 1 << 7,
	GPU_HAS_SWITCH = 1 << 8, /* one of its links leads to an NVSwitch */
	GPU_PCIE_IS_ESTIMATE = 1 << 9,
	GPU_PLACE_IS_HIDDEN = 1 << 10, /* so its paths may not be real */
	GPU_NEEDS_RESET = 1 << 11,     /* only with GPU_IS_LOST */
	GPU_IS_FAILING = 1 << 12, /* it gives only errors, and not because it is kept from us */
	GPU_ERROR_IS_UNKNOWN = 1 << 13, /* and NVML can name no cause */
	GPU_IS_AWAITED = 1 << 14,	/* its first read has not returned */
	GPU_HOST_HAS_SWITCH = 1 << 15,	/* the PCI bus has an NVSwitch */
	PORT_HAS_NO_PMA = 1 << 16,	/* the kernel says that it has no traffic counters */
	GPU_HAS_NO_DRIVER = 1 << 17,
	GPU_IS_NOT_OURS = 1 << 18,	/* it is another job's, or the console's */
	PORT_CARD_IS_UNKNOWN = 1 << 19, /* an exporter does not tell its PCI function */
	PORT_OF_SWITCH = 1 << 22,
	PORT_LEADS_TO_SWITCH = 1 << 23,	    /* only with PORT_OF_SWITCH, as is the next */
	PORT_FAR_END_IS_SILENT = 1 << 24,   /* it has a link, and gets no answer through it */
	SWITCH_HAS_WIDE_TRAFFIC = 1 << 25,  /* 64 bits */
	SWITCH_HAS_WIDE_ERRORS = 1 << 26,   /* the switch is its own, or else its neighbour */
	PORT_NEIGHBOR_IS_PLANNED = 1 << 27, /* it was not read, and is the cabling plan's */
	PORT_IS_MISCABLED = 1 << 28,	    /* the one that was read is not the plan's */
};

/* Levels that every port may have. They are read like counters, and come before them. */
enum attr {
	ATTR_STATE,
	ATTR_PHYS_STATE,
	ATTR_LINK_MBPS,
	ATTR_LANES,
	ATTR_LID,
	ATTR_MTU,
	ATTR_NUMA_NODE,
	ATTR_PCIE_MTPS, /* megatransfers a second */
	ATTR_PCIE_LANES,
	ATTR_PCIE_MAX_MTPS,
	ATTR_PCIE_MAX_LANES,
	ATTR_FIRST_LEVEL, /* from here on, a recording has them under a key of their own */
	ATTR_UPSTREAM_MTPS = ATTR_FIRST_LEVEL, /* of the narrowest link above the adapter's */
	ATTR_UPSTREAM_LANES,
	ATTR_UPSTREAM_BELOW_MAXIMUM,
	ATTR_UPSTREAM_ADDRESS, /* its bridge's domain, bus, device and function: 15, 8, 5 and 3 bits
				*/
	ATTR_CHIP_MILLIDEGREES,
	ATTR_CHIP_CRITICAL,
	ATTR_MODULE_MILLIDEGREES,
	ATTR_MODULE_CRITICAL,
	ATTR_GID_PLACE,		/* 1 + the index of its first RoCE v2 GID for IPv4; or 0 */
	ATTR_BOND_MEMBERS_DOWN, /* a bit for each */
	ATTR_COUNT
};

#define NAME_LIST_SIZE 128
#define ATTR_UNKNOWN (-1)
#define NO_COUNTER UINT32_MAX

enum port_state { STATE_DOWN = 1, STATE_INIT, STATE_ARMED, STATE_ACTIVE, STATE_ACTIVE_DEFER };

#define PHYS_STATE_LINK_UP 5

/* One counter of one port, with the table's row applied to it. */
struct counter {
	char *name; /* the kernel's */
	char *key;  /* unique in the port: the name, or ORIGIN/name after an earlier namesake */
	const struct counter_def *def;
	enum origin origin;
	enum role role;
	enum rule_id rule;
	unsigned int flags;
	uint32_t minus;	 /* the counter to subtract, or NO_COUNTER */
	uint32_t judged; /* with a rule: its place among the counters that have one */
	uint8_t scale, bits;
	uint8_t link; /* the number of the GPU's link that it is of */
};

struct entity {
	atomic_uint references;
	enum kind kind;
	uint32_t device_id; /* survives a rename; a reload gives a new one */
	uint32_t number;
	unsigned int flags, traits;
	char *text[PORT_TEXT_COUNT]; /* clean; NULL where unknown, which PORT_DEVICE never is */
	strings lists[PORT_TEXT_COUNT - PORT_FIRST_LIST];
	stated_facts facts;
	char *label;	     /* mlx5_0/1, or GPU0 */
	uint64_t peer_group; /* equal on ports that should behave alike; 0 if unknown */
	VEC(struct counter) counters;
	uint32_t judged_count;	     /* those with a rule */
	VEC(uint32_t) flow_counters; /* the traffic counters, by role and then preference */
	struct entity *lender; /* a reference to the owner of its counters, or NULL for itself */
	bool failed;	       /* while being built: an allocation failed */
};

/* Build a port with these, which accept NULL and leave their errors to entity_seal. */
struct entity *entity_new(uint32_t device_id, const char *device, uint32_t number);
struct entity *entity_copy(const struct entity *entity); /* unsealed, to add to */
void entity_set(struct entity *entity, enum port_text which, const char *text);
void entity_set_list(struct entity *entity, enum port_text which, const strings *items);
void entity_set_fact(struct entity *entity, enum fact fact, const char *text);
void entity_set_facts(struct entity *entity, const stated_facts *list); /* beside those it has */
void entity_add(struct entity *entity, enum origin origin, const char *name);

/* A host's description has only facts, and needs no seal. NULL without memory. */
static inline struct entity *host_description_new(void)
{
	return entity_new(0, "node", 0);
}

/* For entity_seal_like: take the other's counters, and return true, if they have the same names. */
bool entity_share_counters(struct entity *entity, struct entity *other);

/* Any thread. Both accept NULL. */
struct entity *entity_ref(struct entity *entity);
void entity_unref(struct entity *entity);

/* Make *holder a reference to entity, letting go of what it held. */
void entity_hold(struct entity **holder, struct entity *entity);

uint32_t entity_find(const struct entity *entity, enum origin origin, const char *name);

/* Where a counter of one description is in another, if it still means the same; or NO_COUNTER. */
uint32_t entity_same_counter(const struct entity *from, uint32_t index, const struct entity *to);
bool entity_equal(const struct entity *a, const struct entity *b);

static inline const strings *entity_list(const struct entity *entity, enum port_text which)
{
	return &entity->lists[which - PORT_FIRST_LIST];
}

/* What a reader has stated, or NULL. fact_get also knows the facts that are derived. */
static inline const char *entity_fact(const struct entity *entity, enum fact fact)
{
	return stated_facts_get(&entity->facts, fact);
}

/* The same for every description of one entity, within one capture. */
static inline uint64_t entity_key(const struct entity *entity)
{
	return (uint64_t)entity->device_id << 32 | entity->number;
}

/* The end, in flow_counters, of the set of counters that starts at first. Its members are added. */
size_t port_flow_set_end(const struct entity *entity, size_t first);

/* The name that rails go by from host to host: the device's, or the label for a later port. */
static inline const char *port_rail_name(const struct entity *entity)
{
	return entity->number > 1 || (entity->flags & PORT_OF_SWITCH) ? entity->label
								      : entity->text[PORT_DEVICE];
}

/* By the PCI address where both have one, and otherwise by name. */
bool port_is_same(const struct entity *a, const struct entity *b);

/* An adapter's neighbour is taken to be a switch. */
static inline bool port_leads_to_switch(const struct entity *entity)
{
	return !(entity->flags & PORT_OF_SWITCH) || (entity->flags & PORT_LEADS_TO_SWITCH);
}

/* A text that is the same for all ports on one switch, and for no others; or NULL. */
static inline const char *port_neighbor_key(const struct entity *entity)
{
	const char *id = entity_fact(entity, FACT_NEIGHBOR_ID);

	return id ? id : entity_fact(entity, FACT_NEIGHBOR);
}

/* False where another port counts the same traffic. */
bool port_counts_in_totals(const struct entity *entity);

static inline bool port_state_is_up(int state)
{
	return state == STATE_ACTIVE || state == STATE_ACTIVE_DEFER;
}

/* The data that a PCIe link carries one way, or UNKNOWN. */
double pcie_gbps(int mtps, int lanes);

/* The kernel's words, or NULL for ATTR_UNKNOWN. */
const char *port_state_name(int state);
const char *port_phys_state_name(int phys_state);

extern const char *const port_text_names[PORT_TEXT_COUNT];
