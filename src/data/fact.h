/*
 * A fact is a named setting or property of a port, a GPU or a host, such as its MTU or its kernel.
 * Its row in data/facts.c says where its value comes from, what it should agree with, and how bad a
 * difference is. The inventory, the columns, recordings and the comparison all follow from that
 * row.
 */
#pragma once

#include "data/rule.h"
#include "util/units.h"
#include "util/vec.h"

/* Among a subject's equally severe differences, the first is the one that is told. */
enum fact {
	FACT_NONE,

	FACT_GUID,
	FACT_BOARD,
	FACT_FIRMWARE,
	FACT_DRIVER,
	FACT_DRIVER_VERSION,
	FACT_LINK_GBPS,
	FACT_LANES,
	FACT_PCIE_GTPS,
	FACT_PCIE_LANES,
	FACT_NUMA_NODE,
	FACT_IOMMU_TYPE,
	FACT_HAS_CHAR_DEVICE,
	FACT_MTU,
	FACT_HAS_ADDRESS,
	FACT_GID_INDEX,
	FACT_IPV6_GID_INDEX,
	FACT_PKEYS,
	FACT_PFC,
	FACT_TRUST,
	FACT_DSCP_MAP,
	FACT_ETS,
	FACT_ECN,
	FACT_TRAFFIC_CLASS,
	FACT_TRAFFIC_PRIORITY,
	FACT_FEC,
	FACT_NEIGHBOR,
	FACT_NEIGHBOR_PORT,
	FACT_NEIGHBOR_ID,
	FACT_PLANNED_NEIGHBOR,
	FACT_NEIGHBOR_PROBLEM,
	FACT_PEER_LINKS_GBPS,
	FACT_DOWN_REASON,
	FACT_CORRECTED_PPB,
	FACT_OPTIC_VENDOR,
	FACT_OPTIC_PART,
	FACT_OPTIC_SERIAL,
	FACT_OPTIC_CELSIUS,
	FACT_OPTIC_RX,
	FACT_OPTIC_TX,
	FACT_OPTIC_WARNING,
	FACT_OPTIC_ALARM,
	FACT_OPTIC_PROBLEM,
	FACT_LINK_DOWNS,
	FACT_RETRAININGS,
	FACT_BIT_ERRORS,
	FACT_PACKET_ERRORS,
	FACT_PCIE_ERRORS,
	FACT_PCIE_CORRECTIONS,
	FACT_MISSING_METRICS,

	FACT_GPU_NAME,
	FACT_GPU_DRIVER,
	FACT_GPU_DRIVER_VERSION,
	FACT_GPU_NUMA_NODE,
	FACT_GPU_IOMMU_TYPE,
	FACT_GPU_PCIE_LANES,
	FACT_GPU_PCIE_GTPS,
	FACT_GPU_CLOCK,
	FACT_GPU_WORKING_LINKS,
	FACT_GPU_FABRIC,
	FACT_GPU_LINK_ERRORS,
	FACT_GPU_LINK_RECOVERIES,

	FACT_ACTIVE_RAILS,
	FACT_RAILS_GBPS,
	FACT_GPU_COUNT,
	FACT_GUEST_GPUS,
	FACT_GPU_DEVICE_ID,
	FACT_KERNEL,
	FACT_PEER_MEMORY,
	FACT_DMA_BUF,
	FACT_IOMMU,
	FACT_ACS,
	FACT_EXPORTER,
	FACT_GPU_EXPORTER,
	FACT_SCRAPE_INTERVAL,
	FACT_NAMESAKES,
	FACT_COUNT
};

enum fact_owner { OF_PORT, OF_GPU, OF_HOST, FACT_OWNER_COUNT };

enum fact_type { TYPE_TEXT, TYPE_NUMBER, TYPE_YES_NO };

/* Whose value of a fact should be the same. Unlike hosts, models and roles are never compared. */
enum fact_peers {
	PEERS_NONE,
	PEERS_ALL,	  /* the host's other rails or GPUs, and those of the other hosts */
	PEERS_SAME_PLACE, /* the one in the same slot of each other host */
};

/* Which values are the odd ones. */
enum fact_test {
	ODD_IF_RARER,	   /* all but the commonest; in an even split, both sides */
	ODD_IF_BELOW_MOST, /* those below the median */
	ODD_IF_BELOW_BEST, /* those below what the best quarter reach, and two at least */
	ODD_IF_FAR_ABOVE,  /* those that are ten times what three quarters stay within */
};

/* It is unknown with neither a text nor a number. With both, the number is what is compared. */
struct fact_value {
	const char *text; /* borrowed from its owner */
	double number;
	double tolerance; /* how far it may be below its peers', as a share of theirs */
};

struct fact_def {
	const char *name;  /* its column, and its key in JSON and recordings; it never changes */
	const char *title; /* of its column */
	enum fact_owner of;
	enum fact_type type;
	/* NULL where a reader states it in its owner's description. */
	struct fact_value (*get)(const void *owner, int argument);
	int argument;

	enum fact_peers peers;
	enum fact_test test;
	double least;		/* with ODD_IF_FAR_ABOVE, a lower value is never odd */
	bool is_lasting;	/* so --since compares it with its own past */
	bool is_fleeting;	/* a total, or one that follows the load: no label of a metric */
	bool is_problem;	/* a sentence on why something cannot be read, which is said once */
	bool is_model;		/* so it is compared across models */
	bool is_of_network;	/* so a replaced card of another board must agree with the rails */
	double settle_s;	/* how long a new difference must last; 0 for the usual time */
	bool follows_links;	/* so not even a last frame tells a new difference at once */
	enum severity severity; /* of a difference; with SEVERITY_NONE it is only marked */
	enum rule_id rule;	/* RULE_NONE stands for RULE_CONFIG_DIFFERS */
	enum rule_id covered_by; /* a finding with this rule's id says it better */

	const char *says; /* with %s for its value; for TYPE_YES_NO, what its owner has */
	const char *hint;
	const char *help;
};

extern const struct fact_def fact_table[FACT_COUNT];

#define each_fact(fact, owner)                                                                     \
	for (enum fact fact = FACT_NONE + 1; fact < FACT_COUNT; fact++)                            \
		if (fact_table[fact].of == (owner))

/* owner is a struct entity_sample, or for a host's fact a struct sample. */
struct fact_value fact_get(enum fact fact, const void *owner);

static inline bool fact_is_known(struct fact_value value)
{
	return value.text || !isnan(value.number);
}

/* The value as text, or NULL if it is unknown. The result may point into *room. */
const char *fact_spell(enum fact fact, struct fact_value value, struct number_text *room);

/* Or FACT_NONE. */
enum fact fact_find(enum fact_owner of, const char *name);

/* What readers have stated, in the order of enum fact. A number is decimal, and yes is 1. */
struct stated_fact {
	enum fact fact;
	char *text;
};

typedef VEC(struct stated_fact) stated_facts;

/* NULL or "" makes the fact unknown. Returns 1 if the list has changed, 0 or -ENOMEM. */
int stated_facts_set(stated_facts *list, enum fact fact, const char *text);
const char *stated_facts_get(const stated_facts *list, enum fact fact);
bool stated_facts_equal(const stated_facts *a, const stated_facts *b);
void stated_facts_free(stated_facts *list);
