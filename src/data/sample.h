/* A sample is what is made of a frame: one host's rates, findings and events for one interval. */
#pragma once

#include "data/event.h"
#include "data/gpu.h"

enum bytes_source { BYTES_NONE, BYTES_RDMA, BYTES_NETDEV };

enum port_role {
	PORT_ROLE_UNKNOWN,
	PORT_ROLE_RAIL,
	PORT_ROLE_OTHER, /* front end, storage or management */
	PORT_ROLE_SPARE,
	PORT_ROLE_VIRTUAL,
	PORT_ROLE_REPRESENTOR,
	PORT_ROLE_FABRIC_MANAGER,
	PORT_ROLE_SWITCH,
};

/* Bytes or packets in one direction. */
struct flow_value {
	wide_count total; /* the hardware's own */
	uint64_t rise;	  /* since the port appeared */
	double per_s;
	int64_t read_ns; /* when total was read, on the clock of the sample's ends */
	uint32_t gaps;	 /* intervals that rise misses. It is exact between equal values of this. */
	bool known;	 /* total is current */
	bool is_stepped; /* it is fresh only once a second */
};

/* Over the sample's interval; or where the frames are the reads, over the last whole second. */
struct burst_figures {
	float busy_share, busy_per_s, peak_per_s[2];
};

#define NO_BURST_FIGURES ((struct burst_figures){ NAN, NAN, { NAN, NAN } })

/* The kinds of error whose totals since boot are compared. */
enum error_total {
	TOTAL_LINK_DOWNS,
	TOTAL_RETRAININGS,
	TOTAL_BIT_ERRORS,
	TOTAL_PACKET_ERRORS,
	TOTAL_PCIE_ERRORS,
	TOTAL_PCIE_CORRECTIONS,
	ERROR_TOTAL_COUNT
};

struct entity_sample {
	struct entity *entity; /* a reference */
	enum port_role role;

	/* Both last through renames and reconnects. */
	uint32_t handle; /* dense from 0 on its host, to index arrays by; reused once it has gone */
	uint64_t serial; /* from 1, and never reused on its host */

	double load_gbps; /* a rail's recent mean of both directions, or UNKNOWN */
	struct flow_value flows[FLOW_COUNT];
	double class_per_s[CLASS_COUNT];
	uint64_t class_rise[CLASS_COUNT];
	uint32_t class_gaps[CLASS_COUNT]; /* as a flow's */
	bool class_known[CLASS_COUNT];	  /* a member can be read, though it may have no rate yet */
	uint8_t failing_classes;	  /* a bit for each with a member that no longer can */
	bool stale;
	bool lower_bound;  /* much of its traffic is on QPs that the kernel neither lists nor counts
			    */
	bool outran_speed; /* it has carried more than the speed that it may understate */
	bool is_rail_by_model; /* by its model and speed, whatever its traffic shows */
	double xmit_wait_per_s;
	double corrected_per_s; /* bits, by FEC */
	struct burst_figures bursts;
	int attrs[ATTR_COUNT]; /* or ATTR_UNKNOWN */
	enum bytes_source bytes_source;

	/* Parts of the sample's lists. */
	const struct counter_value *counters; /* one for each of the entity's; or NULL */
	const struct gpu_figures *gpu;	      /* NULL unless it is one */
	struct findings findings;

	double error_totals[ERROR_TOTAL_COUNT]; /* the highest counter of each kind, or UNKNOWN */
};

typedef VEC(struct entity_sample) entity_samples;

struct sample {
	struct host host;

	char *problem; /* why its host cannot be read, in a baseline without ports; or NULL */
	int64_t start_ns, end_ns;   /* the host's monotonic clock, carried on over a reconnect */
	struct entity *description; /* a reference to the host's facts, or NULL */
	int64_t start_wall_ns, end_wall_ns;
	int64_t position_ns; /* its end on one clock that all hosts share */
	uint64_t ticks;	     /* how many have closed, with this sample */
	uint64_t lost;	     /* the host's samples that this consumer missed just before this one */
	bool baseline; /* from a first frame: it has ports and totals, but no interval or rates */
	bool last;

	bool routine; /* its frame held only traffic and was not judged, so the next one can stand
			 in */
	union {
		entity_samples entities[KIND_COUNT];
		struct {
			entity_samples ports, netdevs, gpus;
		};
	};
	VEC(struct finding) findings; /* the host's and its job's, and then each entity's in turn */
	struct findings host_findings;
	events events;			    /* its own, after those of any samples that were lost */
	VEC(struct counter_value) counters; /* the ports'; empty without WANT_COUNTERS */
	VEC(struct gpu_figures) gpu_figures; /* one for each GPU */
	VEC(struct gpu_link) gpu_links;
	qp_snapshots qp_snapshots; /* empty unless some consumer has WANT_PROCESSES */
};

/* The node's traffic: the sum of the ports that count in totals. */
struct totals {
	double per_s[FLOW_COUNT]; /* UNKNOWN if no port's is known */
	bool partial[FLOW_COUNT]; /* a port that may be active is missing from it */
	unsigned int active_ports;
	double link_gbps;
};

/* Empty it, keeping only its memory. */
void sample_clear(struct sample *sample);
void sample_free(struct sample *sample);

/* Copy, with counters only if they are in wants. Returns 0 or -ENOMEM, which leaves *to empty. */
int sample_copy(struct sample *to, const struct sample *from, unsigned int wants);

/* Append the counters of its next port that lacks them. Returns 0 or -ENOMEM. Link it after. */
int sample_add_counters(struct sample *sample, const struct entity_sample *port,
			const struct counter_value *values);

/* After its lists have changed: point the host and each entity at their parts. */
void sample_link(struct sample *sample);

/* "rdma", "netdev" or NULL. */
const char *bytes_source_name(enum bytes_source source);

/* NULL for PORT_ROLE_UNKNOWN. */
const char *port_role_name(enum port_role role);

/* The port's device's QP snapshot, or NULL. */
const struct qp_snapshot *qp_snapshot_of(const struct sample *sample, const struct entity *entity);

/* With a number of -1, the device's first port. NULL if there is none. */
const struct entity_sample *sample_port_of_device(const struct sample *sample, uint32_t device_id,
						  int32_t number);

/* A process may have QPs that the kernel does not list, but a kernel user has none. */
static inline bool process_is_lower_bound(const struct process *process,
					  const struct entity_sample *port)
{
	return port->lower_bound && process->owner->number[OWNER_PID] >= 0;
}

/* The share of its packets that no listed QP accounts for, or UNKNOWN. */
double port_unexplained(const struct sample *sample, const struct entity_sample *port);

struct totals sample_totals(const struct sample *sample);

/* Of all classes but congestion; or UNKNOWN. A sample's are those of all its ports. */
double port_errors_per_s(const struct entity_sample *port);
double sample_errors_per_s(const struct sample *sample);

enum severity sample_severity(const struct sample *sample);
const struct entity_sample *sample_find_port(const struct sample *sample, uint64_t serial);

bool sample_has_bursts(const struct sample *sample);

/* True if one of its own events raised this finding of its. */
bool sample_has_raised(const struct sample *sample, const struct finding *finding);

/* The sum over the netdevs, or UNKNOWN. */
double sample_net_gbps(const struct sample *sample, enum flow flow);

/* What has a GPU's nearest rails as its list GPU_NEAREST_PORTS. */
static inline const struct entity *gpu_nearest(const struct entity_sample *gpu)
{
	return gpu->gpu->nearest ? gpu->gpu->nearest : gpu->entity;
}

static inline enum severity port_severity(const struct entity_sample *port)
{
	return port->findings.count ? port->findings.items->severity : SEVERITY_NONE;
}

static inline bool port_may_understate_speed(const struct entity_sample *port)
{
	return (port->entity->traits & TRAIT_DEFAULT_SPEED) &&
	       port->attrs[ATTR_LINK_MBPS] == 100000;
}

/* UNKNOWN unless the port is up, and where its traffic has disproved the speed that it states. */
double port_link_gbps(const struct entity_sample *port);

/* The Gb/s of data that fill the link. */
double port_capacity_gbps(const struct entity_sample *port);

static inline bool port_is_up(const struct entity_sample *port)
{
	return port_state_is_up(port->attrs[ATTR_STATE]);
}

static inline bool port_is_down(const struct entity_sample *port)
{
	return port->attrs[ATTR_STATE] != ATTR_UNKNOWN && !port_is_up(port);
}

static inline bool sample_is_of_switch(const struct sample *sample)
{
	return sample->ports.count && (sample->ports.items->entity->flags & PORT_OF_SWITCH);
}

static inline bool sample_has_neighbors(const struct sample *sample)
{
	vec_each (port, &sample->ports)
		if (entity_fact(port->entity, FACT_NEIGHBOR))
			return true;
	return false;
}

static inline double sample_interval_s(const struct sample *sample)
{
	return seconds(sample->end_ns - sample->start_ns);
}
