/* What a switch or an adapter is called: by the node-name-map, or else by its own description. */
#pragma once

#include "util/vec.h"

#define NODE_NAME_MAP "/etc/rdma/ib-node-name-map"
#define NODE_NAME_SIZE 96

struct node_name {
	char text[NODE_NAME_SIZE];
};

struct mapped_name {
	uint64_t guid;
	struct node_name name;
};

typedef VEC(struct mapped_name) name_map;

/* Add the lines of a map, such as: 0x0002c90300a1b2c3 "leaf03". Returns 0 or -EINVAL. */
int name_map_parse(name_map *map, const char *text, struct error *error);

/* With NULL it reads NODE_NAME_MAP, which may be absent. Returns 0 or -errno. */
int name_map_read(name_map *map, const char *path, struct error *error);

/* map may be NULL. A description that every switch of a model has is followed by the GUID. */
struct node_name node_name_of(const name_map *map, uint64_t guid, const char *description);

/* The name with the GUID after it, for a name that two switches have. */
struct node_name node_name_with_guid(const char *name, uint64_t guid);

/* 0x0002c90300a1b2c3, as the InfiniBand tools print it. */
struct node_name guid_text(uint64_t guid);

/* 0002:c903:00a1:b2c3, as the kernel prints it. */
struct node_name guid_with_colons(uint64_t guid);

/* Read either form, or 16 bare digits. Returns 0 for any other text, and for NULL. */
uint64_t guid_parse(const char *text);
