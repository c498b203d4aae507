/*
 * InfiniBand's management datagrams (MADs), as they are on the wire. Only Gets can be built here,
 * so nothing in rdmatop can change a switch or reset a counter.
 *
 * An SMP asks about the topology, and follows a route of exit ports. So it needs no subnet manager.
 * A PMA query asks for counters, and is addressed to a switch's LID.
 */
#pragma once

#include "util/base.h"

#define MAD_SIZE 256
#define MAD_DATA_OFFSET 64
#define MAD_DATA_SIZE (MAD_SIZE - MAD_DATA_OFFSET)
#define MAD_MOST_HOPS 63
#define MAD_MOST_PORTS 254
#define NODE_DESCRIPTION_SIZE 65

enum mad_class { MAD_PMA = 0x04, MAD_SMP = 0x81 };

enum mad_attribute {
	SMP_NODE_DESCRIPTION = 0x10,
	SMP_NODE_INFO = 0x11,
	SMP_SWITCH_INFO = 0x12,
	SMP_PORT_INFO = 0x15,
	PMA_CLASS_PORT_INFO = 0x01,
	PMA_PORT_COUNTERS = 0x12,
	PMA_PORT_COUNTERS_EXTENDED = 0x1d,
};

/* The ports by which an SMP leaves each node, starting with our own. */
struct smp_route {
	uint8_t hops;
	uint8_t ports[MAD_MOST_HOPS];
};

struct mad_get {
	enum mad_class class;
	enum mad_attribute attribute;
	uint8_t port; /* that is asked about */
	uint16_t lid; /* for a PMA query */
	struct smp_route route;
};

/* Without room for another hop, the route comes back unchanged. */
struct smp_route smp_route_through(struct smp_route route, unsigned int port);

void mad_build(uint8_t mad[MAD_SIZE], const struct mad_get *get, uint32_t id);

/* The half of the transaction id that the kernel leaves to us. */
uint32_t mad_id(const uint8_t mad[MAD_SIZE]);

/* 0 for a good reply to this Get; -EAGAIN if the agent is busy; and otherwise -EREMOTEIO. */
int mad_check_reply(const uint8_t mad[MAD_SIZE], const struct mad_get *get);

/* Big-endian numbers of 1 to 8 bytes. */
uint64_t mad_number(const uint8_t *at, size_t bytes);
void mad_put_number(uint8_t *at, size_t bytes, uint64_t value);

/* The parsers take the MAD_DATA_SIZE bytes of a reply's data. */

enum node_type { NODE_ADAPTER = 1, NODE_SWITCH, NODE_ROUTER };

struct node_info {
	uint64_t guid;
	uint16_t device_id; /* its model */
	uint8_t type, port_count;
	uint8_t entry_port; /* by which the SMP came in */
};

struct port_info {
	uint32_t capabilities; /* a switch states these two only for its port 0 */
	uint16_t capabilities2;
	uint16_t lid; /* likewise */
	uint8_t state, phys_state;
	uint8_t lanes, most_lanes;     /* active and supported; 0 if unknown */
	int lane_mbps, most_lane_mbps; /* likewise */
};

struct node_info mad_node_info(const uint8_t *data);

/* port_zero is NULL unless this is another port of a switch. */
struct port_info mad_port_info(const uint8_t *data, const struct port_info *port_zero);

/* Another machine chose this text, so it is cleaned. */
void mad_node_description(const uint8_t *data, char text[NODE_DESCRIPTION_SIZE]);

/* From SwitchInfo: a port has gone up or down since the subnet manager last looked. */
bool mad_has_port_changed(const uint8_t *data);

/* What a switch's counters can do. */
enum pma_ability {
	PMA_WIDE_TRAFFIC = 1 << 0,
	PMA_WIDE_ERRORS = 1 << 1, /* so one datagram has all of a port's counters */
	PMA_XMIT_WAIT = 1 << 2,
};

unsigned int mad_pma_abilities(const uint8_t *data);

enum pma_counter {
	PMA_TX_WORDS,
	PMA_RX_WORDS,
	PMA_TX_PACKETS,
	PMA_RX_PACKETS,
	PMA_SYMBOL_ERRORS,
	PMA_FIRST_ERROR = PMA_SYMBOL_ERRORS,
	PMA_RECOVERIES,
	PMA_LINK_DOWNS,
	PMA_RX_ERRORS,
	PMA_REMOTE_ERRORS,
	PMA_RELAY_ERRORS,
	PMA_TX_DISCARDS,
	PMA_TX_CONSTRAINT_ERRORS,
	PMA_RX_CONSTRAINT_ERRORS,
	PMA_INTEGRITY_ERRORS,
	PMA_OVERRUNS,
	PMA_VL15_DROPS,
	PMA_WAITS,
	PMA_COUNTER_COUNT
};

struct pma_field {
	const char *name;	  /* as the kernel calls an adapter's */
	uint16_t first_bit, bits; /* in PortCounters */
	uint8_t extended_byte;	  /* in PortCountersExtended, where each has 64 bits */
};

extern const struct pma_field pma_fields[PMA_COUNTER_COUNT];

/* The attribute that a switch with these abilities gives a counter in; or 0 if it lacks it. */
enum mad_attribute pma_attribute_of(enum pma_counter counter, unsigned int abilities);

uint64_t mad_counter(const uint8_t *data, enum mad_attribute attribute, enum pma_counter counter);
