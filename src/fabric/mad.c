#include "fabric/mad.h"
#include "util/text.h"

#define METHOD_GET 0x01
#define METHOD_REPLY 0x81
#define STATUS_BUSY 0x0001
#define STATUS_RETURNING 0x8000 /* an SMP's direction, and no error */
#define PERMISSIVE_LID 0xffff

#define HAS_EXTENDED_SPEEDS (1 << 14)
#define HAS_CAPABILITIES2 (1 << 15)
#define HAS_EXTENDED_SPEEDS2 (1 << 11)

const struct pma_field pma_fields[PMA_COUNTER_COUNT] = {
	[PMA_TX_WORDS] = { "port_xmit_data", 192, 32, 8 },
	[PMA_RX_WORDS] = { "port_rcv_data", 224, 32, 16 },
	[PMA_TX_PACKETS] = { "port_xmit_packets", 256, 32, 24 },
	[PMA_RX_PACKETS] = { "port_rcv_packets", 288, 32, 32 },
	[PMA_SYMBOL_ERRORS] = { "symbol_error", 32, 16, 72 },
	[PMA_RECOVERIES] = { "link_error_recovery", 48, 8, 80 },
	[PMA_LINK_DOWNS] = { "link_downed", 56, 8, 88 },
	[PMA_RX_ERRORS] = { "port_rcv_errors", 64, 16, 96 },
	[PMA_REMOTE_ERRORS] = { "port_rcv_remote_physical_errors", 80, 16, 104 },
	[PMA_RELAY_ERRORS] = { "port_rcv_switch_relay_errors", 96, 16, 112 },
	[PMA_TX_DISCARDS] = { "port_xmit_discards", 112, 16, 120 },
	[PMA_TX_CONSTRAINT_ERRORS] = { "port_xmit_constraint_errors", 128, 8, 128 },
	[PMA_RX_CONSTRAINT_ERRORS] = { "port_rcv_constraint_errors", 136, 8, 136 },
	[PMA_INTEGRITY_ERRORS] = { "local_link_integrity_errors", 152, 4, 144 },
	[PMA_OVERRUNS] = { "excessive_buffer_overrun_errors", 156, 4, 152 },
	[PMA_VL15_DROPS] = { "VL15_dropped", 176, 16, 160 },
	[PMA_WAITS] = { "port_xmit_wait", 320, 32, 168 },
};

uint64_t mad_number(const uint8_t *at, size_t bytes)
{
	uint64_t value = 0;

	while (bytes--)
		value = value << 8 | *at++;
	return value;
}

void mad_put_number(uint8_t *at, size_t bytes, uint64_t value)
{
	for (; bytes--; value >>= 8)
		at[bytes] = (uint8_t)value;
}

struct smp_route smp_route_through(struct smp_route route, unsigned int port)
{
	if (route.hops < MAD_MOST_HOPS)
		route.ports[route.hops++] = (uint8_t)port;
	return route;
}

void mad_build(uint8_t mad[MAD_SIZE], const struct mad_get *get, uint32_t id)
{
	memset(mad, 0, MAD_SIZE);
	mad[0] = mad[2] = 1; /* the versions of the format and of the class */
	mad[1] = get->class;
	mad[3] = METHOD_GET;
	mad_put_number(mad + 12, 4, id);
	mad_put_number(mad + 16, 2, get->attribute);
	if (get->class == MAD_PMA) {
		mad[MAD_DATA_OFFSET + 1] = get->port;
		return;
	}
	mad[7] = get->route.hops;
	mad_put_number(mad + 20, 4, get->port);
	mad_put_number(mad + 32, 2, PERMISSIVE_LID);
	mad_put_number(mad + 34, 2, PERMISSIVE_LID);
	memcpy(mad + 129, get->route.ports, get->route.hops);
}

uint32_t mad_id(const uint8_t mad[MAD_SIZE])
{
	return (uint32_t)mad_number(mad + 12, 4);
}

int mad_check_reply(const uint8_t mad[MAD_SIZE], const struct mad_get *get)
{
	uint64_t status = mad_number(mad + 4, 2) & ~(get->class == MAD_SMP ? STATUS_RETURNING : 0);

	if (status == STATUS_BUSY)
		return -EAGAIN;
	return status || mad[1] != get->class || mad[3] != METHOD_REPLY ||
			       mad_number(mad + 16, 2) != get->attribute
		       ? -EREMOTEIO
		       : 0;
}

struct node_info mad_node_info(const uint8_t *data)
{
	return (struct node_info){ .guid = mad_number(data + 12, 8),
				   .device_id = (uint16_t)mad_number(data + 30, 2),
				   .type = data[2],
				   .port_count = MIN(data[3], MAD_MOST_PORTS),
				   .entry_port = data[36] };
}

/* The largest of the values whose bits are set, or 0. */
static int largest(unsigned int bits, const int values[8])
{
	int value = 0;

	for (int bit = 0; bit < 8; bit++)
		if (bits & 1U << bit)
			value = MAX(value, values[bit]);
	return value;
}

/* Three fields have been added over the years. Speeds are nominal, as the kernel gives them. */
static int lane_mbps(unsigned int speeds, unsigned int extended, unsigned int extended2)
{
	static const int sdr_to_qdr[8] = { 2500, 5000, 10000 };
	static const int fdr_to_ndr[8] = { 14000, 25000, 50000, 100000 };
	static const int xdr[8] = { 0, 200000 };

	if (extended2)
		return largest(extended2, xdr);
	return extended ? largest(extended, fdr_to_ndr) : largest(speeds, sdr_to_qdr);
}

struct port_info mad_port_info(const uint8_t *data, const struct port_info *port_zero)
{
	static const int lanes[8] = { 1, 4, 8, 12, 2 };
	struct port_info info = { .capabilities = (uint32_t)mad_number(data + 20, 4),
				  .capabilities2 = (uint16_t)mad_number(data + 60, 2),
				  .lid = (uint16_t)mad_number(data + 16, 2),
				  .state = data[32] & 0xf,
				  .phys_state = data[33] >> 4,
				  .lanes = (uint8_t)largest(data[31], lanes),
				  .most_lanes = (uint8_t)largest(data[30], lanes) };
	const struct port_info *owner = port_zero ? port_zero : &info;
	unsigned int extended = owner->capabilities & HAS_EXTENDED_SPEEDS ? data[62] : 0;
	unsigned int extended2 = (owner->capabilities & HAS_CAPABILITIES2) &&
						 (owner->capabilities2 & HAS_EXTENDED_SPEEDS2)
					 ? data[56]
					 : 0;

	info.lane_mbps = lane_mbps(data[35] >> 4, extended >> 4, extended2 >> 5 & 3);
	info.most_lane_mbps = lane_mbps(data[32] >> 4, extended & 0xf, extended2 >> 3 & 3);
	return info;
}

void mad_node_description(const uint8_t *data, char text[NODE_DESCRIPTION_SIZE])
{
	size_t length = strnlen((const char *)data, NODE_DESCRIPTION_SIZE - 1);

	while (length && data[length - 1] <= ' ')
		length--;
	for (; length && *data == ' '; length--)
		data++;
	memcpy(text, data, length);
	text[length] = '\0';
	text_clean(text);
}

bool mad_has_port_changed(const uint8_t *data)
{
	return data[11] & 0x04;
}

unsigned int mad_pma_abilities(const uint8_t *data)
{
	uint64_t mask = mad_number(data + 2, 2), mask2 = mad_number(data + 4, 4) >> 5;
	unsigned int abilities = mask & (1 << 12) ? PMA_XMIT_WAIT : 0;

	/* The second of these bits stands for the attribute without its multicast counters. */
	if (mask & (1 << 9 | 1 << 10))
		abilities |= PMA_WIDE_TRAFFIC | (mask2 & (1 << 1) ? PMA_WIDE_ERRORS : 0);
	return abilities;
}

enum mad_attribute pma_attribute_of(enum pma_counter counter, unsigned int abilities)
{
	if (counter == PMA_WAITS && !(abilities & PMA_XMIT_WAIT))
		return 0;
	return abilities & (counter < PMA_FIRST_ERROR ? PMA_WIDE_TRAFFIC : PMA_WIDE_ERRORS)
		       ? PMA_PORT_COUNTERS_EXTENDED
		       : PMA_PORT_COUNTERS;
}

uint64_t mad_counter(const uint8_t *data, enum mad_attribute attribute, enum pma_counter counter)
{
	const struct pma_field *field = &pma_fields[counter];
	const uint8_t *at = data + field->first_bit / 8;

	if (attribute == PMA_PORT_COUNTERS_EXTENDED)
		return mad_number(data + field->extended_byte, 8);
	if (field->bits == 4)
		return field->first_bit % 8 ? *at & 0xf : *at >> 4;
	return mad_number(at, field->bits / 8);
}
