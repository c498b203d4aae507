/* What is usual among the hosts of one run, which is what each is expected to have. */
#pragma once

#include "data/sample.h"
#include "health/switch_census.h"
#include "health/tally.h"

/* The hosts of one kind: their rails are of one model, and so are their GPUs. */
struct usual_host {
	uint64_t model;			/* stands for both */
	uint64_t rail_model, gpu_model; /* each is 0 where they have none */
	unsigned int hosts;
	unsigned int rails; /* these two are medians, of the active rails and of their sum */
	double gbps;
	unsigned int
		most_rails;  /* the first, or the names that most hosts have if those are more */
	int64_t position_ns; /* of the oldest of their samples */
};

/* The active ports of one name on those hosts. */
struct usual_port {
	uint64_t model, name;
	struct entity *entity; /* a reference to one of them */
	unsigned int hosts, as_rail, busy;
	int mbps, most_mbps; /* the median, and the highest */
};

/* Zero it to start. */
struct usual {
	VEC(struct usual_host) hosts;
	VEC(struct usual_port) ports;
	struct tally facts; /* see health/differences.h */
	struct switch_census switches;
	bool is_complete; /* no more hosts are awaited */
};

/* Clear it, add each host's latest sample, and sum it up. Adding returns 0 or -ENOMEM. */
void usual_clear(struct usual *usual);
int usual_add(struct usual *usual, const struct sample *sample);
void usual_sum_up(struct usual *usual);
void usual_free(struct usual *usual);

/* The peer group of most of its active rails, if one has a majority; 0 without rails. */
uint64_t rail_model_of(const struct sample *sample);

/* Two or more hosts that this one is to be compared with, or NULL. usual may be NULL. */
const struct usual_host *usual_for_host(const struct usual *usual, const struct sample *sample);

/* Or NULL. hosts may be NULL. */
const struct usual_port *usual_for_port(const struct usual *usual, const struct usual_host *hosts,
					const struct entity *port);
