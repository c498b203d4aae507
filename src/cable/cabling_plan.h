/* What should be cabled to what: the file that --cabling names. */
#pragma once

#include "fabric/node_names.h"

/* An adapter's or a switch's port. A text that the file does not give is NULL. */
struct cable_end {
	char *node;   /* a host, or a switch */
	char *device; /* NULL for a switch */
	char *port;
	uint64_t guid; /* the node's; or 0 */
	bool is_switch;
	uint32_t cable; /* in a plan, the index of its cable */
};

/* A cable between two switches may be listed from each of its ends. */
struct planned_cable {
	struct cable_end ends[2];
	size_t line;
};

/* Zero it to start. */
struct cabling_plan {
	VEC(struct planned_cable) cables;
	VEC(struct plan_key) keys; /* sorted; they are cabling_plan.c's own */
	bool has_port_guids; /* an adapter's GUID is that of its port, as ibnetdiscover -p prints */
};

/* In cabling_file.c. From CSV or from ibnetdiscover's output. names may be NULL. Returns 0 or
 * -EINVAL. */
int cabling_plan_parse(struct cabling_plan *plan, const char *text, const name_map *names,
		       struct error *error);
int cabling_plan_read(struct cabling_plan *plan, const char *path, const name_map *names,
		      struct error *error);
void cabling_plan_free(struct cabling_plan *plan);

/* What was read, held against what the plan has. From the worst to the best. */
enum match {
	MATCH_NO,
	MATCH_UNSURE,
	MATCH_BY_PORT, /* the port is the plan's, and the switch has no name to compare */
	MATCH_YES,
};

/* The GUID by which the plan would know this end, which was read. */
uint64_t cabling_plan_guid(const struct cabling_plan *plan, const struct cable_end *end);

/*
 * The end that a port should be cabled to; or NULL. The GUID counts before the names. Of a cable
 * that is listed twice, it is the end in the first listing.
 */
const struct cable_end *cabling_plan_far_end(const struct cabling_plan *plan,
					     const struct cable_end *port);

/* The far ends of the cables of the node with this name, one a call. Start with *done at 0. */
const struct cable_end *cabling_plan_next_far_end(const struct cabling_plan *plan,
						  const struct cable_end *node, size_t *done);

/*
 * MATCH_NO only if what was read is plainly not what the plan has. An adapter is known by the first
 * word of its description, which need not be its host's name.
 */
enum match cabling_plan_match(const struct cabling_plan *plan, const struct cable_end *planned,
			      const struct cable_end *found);

/* In port_labels.c. The number of the InfiniBand port that has this label; or 0. */
unsigned long port_label_number(const char *label);

/* Likewise. Either label may be NULL. */
enum match port_labels_match(const char *planned, const char *found, bool is_infiniband);

/* For the two parsers: add a cable, with copies of its texts. */
void cabling_plan_add(struct cabling_plan *plan, struct cable_end a, struct cable_end b,
		      size_t line);

/* Once all are added: index them. Returns 0, or -EINVAL if there are none or they conflict. */
int cabling_plan_finish(struct cabling_plan *plan, struct error *error);

/* In cabling_csv.c and cabling_topology.c. They return 0 or -EINVAL. */
int cabling_parse_csv(struct cabling_plan *plan, const char *text, struct error *error);
int cabling_parse_topology(struct cabling_plan *plan, const char *text, const name_map *names,
			   struct error *error);
bool cabling_is_topology(const char *text);
