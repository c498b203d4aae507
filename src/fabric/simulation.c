#include "fabric/simulation.h"
#include "data/entity.h"
#include "util/text.h"

#define FIRST_GUID UINT64_C(0x02000000de100000)
#define STATUS_UNSUPPORTED 0x000c
#define WIDTH_4X 2
#define SPEED_NDR 8

static struct simulation *simulation_of(struct mad_transport *transport)
{
	return container_of(transport, struct simulation, transport);
}

static bool has_link(const struct simulated_node *node, unsigned int number)
{
	return number <= node->info.port_count && node->ports[number].far &&
	       !node->ports[number].is_down;
}

static void put_port_info(const struct simulated_node *node, unsigned int number, uint8_t *data)
{
	bool is_up = !number || has_link(node, number);

	mad_put_number(data + 16, 2, node->lid);
	/* A switch states its capabilities, here that of extended speeds, only for port 0. */
	mad_put_number(data + 20, 4, !number || node->info.type != NODE_SWITCH ? 1 << 14 : 0);
	data[30] = 0x13; /* one, two or four lanes */
	data[31] = node->ports[number].width;
	data[32] = 0x70 | (is_up ? STATE_ACTIVE : STATE_DOWN);
	data[33] = is_up ? 0x50 : 0x20;
	data[35] = 0x40;
	data[62] = (uint8_t)(node->ports[number].speed << 4 | 0xf);
}

/* Returns false if it is lost. */
static bool answer_smp(const struct simulation *simulation, uint8_t *mad)
{
	const struct simulated_node *node = simulation->own;
	uint8_t *data = mad + MAD_DATA_OFFSET, entry = simulation->transport.port;
	unsigned int number = (unsigned int)mad_number(mad + 20, 4);

	for (int hop = 1; hop <= mad[7]; hop++) {
		if (!has_link(node, mad[128 + hop]))
			return false;
		entry = node->ports[mad[128 + hop]].far_port;
		node = node->ports[mad[128 + hop]].far;
	}
	mad[4] = 0x80;
	if (mad[17] == SMP_NODE_INFO) {
		data[2] = node->info.type;
		data[3] = node->info.port_count;
		mad_put_number(data + 12, 8, node->info.guid);
		mad_put_number(data + 30, 2, node->info.device_id);
		data[36] = entry;
	} else if (mad[17] == SMP_NODE_DESCRIPTION) {
		memcpy(data, node->description, NODE_DESCRIPTION_SIZE - 1);
	} else if (mad[17] == SMP_SWITCH_INFO) {
		data[11] = node->has_changed ? 0x04 : 0;
	} else if (mad[17] == SMP_PORT_INFO && number <= node->info.port_count) {
		put_port_info(node, number, data);
	} else {
		mad[5] = STATUS_UNSUPPORTED;
	}
	return !node->ignores_smps;
}

static void put_counters(struct simulated_port *port, int64_t now_ns, bool is_extended,
			 uint8_t *data)
{
	for (enum pma_counter i = 0; i < PMA_COUNTER_COUNT; i++) {
		const struct pma_field *field = &pma_fields[i];
		uint64_t narrow;

		if (port->counted_ns && !port->is_down)
			port->totals[i] += port->per_s[i] * seconds(now_ns - port->counted_ns);
		narrow = MIN((uint64_t)port->totals[i], (UINT64_C(1) << field->bits) - 1);
		if (is_extended)
			mad_put_number(data + field->extended_byte, 8, (uint64_t)port->totals[i]);
		else if (field->bits == 4)
			data[field->first_bit / 8] |= narrow << (4 - field->first_bit % 8);
		else
			mad_put_number(data + field->first_bit / 8, field->bits / 8, narrow);
	}
	port->counted_ns = now_ns;
}

static bool answer_pma(struct simulation *simulation, uint8_t *mad, uint16_t lid)
{
	struct simulated_node *node = NULL;
	uint8_t *data = mad + MAD_DATA_OFFSET;

	vec_each (item, &simulation->nodes)
		if ((*item)->lid == lid)
			node = *item;
	if (!node || node->ignores_pma)
		return false;
	if (mad[17] == PMA_CLASS_PORT_INFO) {
		mad_put_number(data + 2, 2,
			       (node->abilities & PMA_WIDE_TRAFFIC ? 1 << 9 : 0) |
				       (node->abilities & PMA_XMIT_WAIT ? 1 << 12 : 0));
		mad_put_number(data + 4, 4, node->abilities & PMA_WIDE_ERRORS ? 1 << 6 : 0);
	} else if (data[1] <= node->info.port_count) {
		put_counters(&node->ports[data[1]], simulation->clock->now_ns(simulation->clock),
			     mad[17] == PMA_PORT_COUNTERS_EXTENDED, data);
	} else {
		mad[5] = STATUS_UNSUPPORTED;
	}
	return true;
}

static int send_mad(struct mad_transport *transport, const uint8_t mad[MAD_SIZE], uint16_t lid)
{
	struct simulation *simulation = simulation_of(transport);
	struct simulated_reply reply;

	if (simulation->before_send)
		simulation->before_send(simulation);
	memcpy(reply.mad, mad, MAD_SIZE);
	reply.mad[3] |= 0x80;
	reply.result = (mad[1] == MAD_SMP ? answer_smp(simulation, reply.mad)
					  : answer_pma(simulation, reply.mad, lid))
			       ? 0
			       : -ETIMEDOUT;
	return vec_push(&simulation->replies, reply);
}

static int receive_mad(struct mad_transport *transport, uint8_t mad[MAD_SIZE], int timeout_ms)
{
	struct simulation *simulation = simulation_of(transport);
	struct simulated_reply *first = simulation->replies.items;
	int result;

	if (!simulation->replies.count) {
		clock_sleep_until(clock_now_ns() + timeout_ms * NS_PER_MS);
		return -EAGAIN;
	}
	memcpy(mad, first->mad, MAD_SIZE);
	result = first->result;
	memmove(first, first + 1, --simulation->replies.count * sizeof(*first));
	return result;
}

static void close_simulation(struct mad_transport *transport)
{
	struct simulation *simulation = simulation_of(transport);

	vec_each (node, &simulation->nodes)
		free(*node);
	vec_free(&simulation->nodes);
	vec_free(&simulation->replies);
	free(simulation);
}

struct simulation *simulation_new(struct clock *clock)
{
	struct simulation *simulation = allocated(calloc(1, sizeof(*simulation)));

	simulation->transport =
		(struct mad_transport){ send_mad, receive_mad, close_simulation, 1, "mlx5_0/1" };
	simulation->clock = clock;
	return simulation;
}

struct simulated_node *simulation_add(struct simulation *simulation, enum node_type type,
				      unsigned int port_count, const char *description)
{
	struct simulated_node *node =
		allocated(calloc(1, sizeof(*node) + (port_count + 1) * sizeof(*node->ports)));

	vec_push(&simulation->nodes, node);
	node->lid = (uint16_t)simulation->nodes.count;
	node->info =
		(struct node_info){ FIRST_GUID + node->lid, type == NODE_SWITCH ? 0xd2f2 : 0x1021,
				    type, (uint8_t)port_count };
	node->abilities = PMA_WIDE_TRAFFIC | PMA_WIDE_ERRORS | PMA_XMIT_WAIT;
	text_copy(node->description, sizeof(node->description), description);
	if (!simulation->own && type == NODE_ADAPTER)
		simulation->own = node;
	return node;
}

void simulation_link(struct simulated_node *a, unsigned int a_port, struct simulated_node *b,
		     unsigned int b_port)
{
	a->ports[a_port] =
		(struct simulated_port){ b, (uint8_t)b_port, false, WIDTH_4X, SPEED_NDR };
	b->ports[b_port] =
		(struct simulated_port){ a, (uint8_t)a_port, false, WIDTH_4X, SPEED_NDR };
}

void simulation_set_down(struct simulated_node *node, unsigned int number, bool is_down)
{
	for (int end = 0; end < 2; end++) {
		struct simulated_port *port = &node->ports[number];

		node->has_changed |= port->is_down != is_down;
		port->totals[PMA_LINK_DOWNS] += is_down && !port->is_down;
		port->is_down = is_down;
		number = port->far_port;
		node = port->far;
	}
}
