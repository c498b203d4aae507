#include "output/columns/port.h"
#include "output/columns/gpu.h"

typedef const struct entity_sample *row;

static struct cell get_label(const void *port, int unused)
{
	return cell_text(((row)port)->entity->label);
}

static struct cell get_text(const void *port, int which)
{
	return cell_text(((row)port)->entity->text[which]);
}

static struct cell get_number(const void *port, int unused)
{
	return cell_integer(((row)port)->entity->number);
}

static struct cell get_state(const void *port, int unused)
{
	return cell_text(port_state_name(((row)port)->attrs[ATTR_STATE]));
}

static struct cell get_phys_state(const void *port, int unused)
{
	return cell_text(port_phys_state_name(((row)port)->attrs[ATTR_PHYS_STATE]));
}

static struct cell get_condition(const void *port, int unused)
{
	return ((row)port)->stale ? cell_text("STALE") : get_state(port, 0);
}

static struct cell get_link(const void *port, int unused)
{
	return cell_number(port_link_gbps(port));
}

static struct cell get_stale(const void *port, int unused)
{
	return cell_bool(((row)port)->stale);
}

static struct cell get_bytes_source(const void *port, int unused)
{
	return cell_text(bytes_source_name(((row)port)->bytes_source));
}

static struct cell rate_cell(enum flow flow, double per_s, char footnote)
{
	struct cell cell = cell_number(flow_is_bytes(flow) ? gbps(per_s) : per_s);

	cell.footnote = footnote;
	return cell;
}

static struct cell get_rate(const void *data, int flow)
{
	row port = data;

	return rate_cell(flow, port->flows[flow].per_s,
			 flow_is_bytes(flow) && port->bytes_source == BYTES_NETDEV ? FOOTNOTE_NETDEV
										   : 0);
}

static struct cell get_total(const void *port, int flow)
{
	const struct flow_value *value = &((row)port)->flows[flow];

	return value->known ? cell_integer(value->total) : cell_text(NULL);
}

static struct cell get_class_rate(const void *port, int class)
{
	struct cell cell = cell_number(((row)port)->class_per_s[class]);

	if (((row)port)->lower_bound && (class == CLASS_RETRANSMITS || class == CLASS_APP_ERRORS))
		cell.footnote = FOOTNOTE_PARTIAL;
	return cell;
}

static struct cell get_role(const void *port, int unused)
{
	return cell_text(port_role_name(((row)port)->role));
}

static struct cell get_lower_bound(const void *port, int unused)
{
	return cell_bool(((row)port)->lower_bound);
}

static struct cell get_busy_share(const void *port, int unused)
{
	return cell_number(((row)port)->bursts.busy_share);
}

static struct cell get_busy_rate(const void *port, int unused)
{
	return cell_number(gbps(((row)port)->bursts.busy_per_s));
}

static struct cell get_peak(const void *port, int direction)
{
	return cell_number(gbps(((row)port)->bursts.peak_per_s[direction]));
}

static struct cell get_xmit_wait(const void *port, int unused)
{
	return cell_number(((row)port)->xmit_wait_per_s);
}

static struct cell get_errors(const void *port, int unused)
{
	struct cell cell = cell_number(port_errors_per_s(port));

	cell.footnote = ((row)port)->lower_bound ? FOOTNOTE_PARTIAL : 0;
	return cell;
}

static struct cell get_severity(const void *port, int unused)
{
	return cell_ranked(severity_name(port_severity(port)), port_severity(port));
}

struct cell port_column_total(const struct column *column, const struct totals *totals)
{
	enum flow flow = column->argument;

	if (column->get != get_rate)
		return cell_text("");
	return rate_cell(flow, totals->per_s[flow], totals->partial[flow] ? FOOTNOTE_PARTIAL : 0);
}

/* clang-format off */
const struct column port_column[PORT_COLUMN_COUNT] = {
	[COLUMN_LABEL] = { "label", "PORT", "The device and the port's number", UNIT_TEXT, get_label, 0, FOR_PEOPLE },
	[COLUMN_DEVICE] = { "device", NULL, "The device's name", UNIT_TEXT, get_text, PORT_DEVICE },
	[COLUMN_PORT] = { "port", NULL, "The port's number", UNIT_PLAIN, get_number, 0 },
	[COLUMN_NETDEV] = { "netdev", "NETDEV", "The network interface, or its bond", UNIT_TEXT, get_text, PORT_NETDEV },
	[COLUMN_PURPOSE] = { "purpose", "ROLE", "Rail, other, spare and so on, as the key role", UNIT_TEXT, get_role, 0, FOR_PEOPLE },
	[COLUMN_PCI_ADDRESS] = { "pci_address", NULL, "The adapter's PCI address", UNIT_TEXT, get_text, PORT_PCI_ADDRESS },
	[COLUMN_LINK_LAYER] = { "link_layer", NULL, "InfiniBand, Ethernet or Unknown", UNIT_TEXT, get_text, PORT_LINK_LAYER },
	[COLUMN_STATE] = { "state", NULL, "ACTIVE, DOWN, INIT or ARMED", UNIT_TEXT, get_state, 0 },
	[COLUMN_PHYS_STATE] = { "phys_state", NULL, "The physical state, such as LinkUp or Polling", UNIT_TEXT, get_phys_state, 0 },
	[COLUMN_CONDITION] = { "condition", "STATE", "ACTIVE, DOWN, INIT or ARMED, as the key state; but STALE while the port's read is overdue", UNIT_TEXT, get_condition, 0, FOR_PEOPLE },
	[COLUMN_LINK] = { "link_gbps", "LINK", "The link's speed in Gb/s, while it is up", UNIT_LINK, get_link, 0 },
	[COLUMN_STALE] = { "stale", NULL, "True while the port's read is overdue; its rates are then unknown", UNIT_PLAIN, get_stale, 0 },
	[COLUMN_BYTES_SOURCE] = { "bytes_source", NULL, "rdma, or netdev where the bytes include other traffic", UNIT_TEXT, get_bytes_source, 0 },
	[COLUMN_TX_GBPS] = { "tx_gbps", "TX %s", "Data sent, in 10^9 bits a second", UNIT_GBPS, get_rate, FLOW_TX_BYTES },
	[COLUMN_RX_GBPS] = { "rx_gbps", "RX %s", "Data received, in 10^9 bits a second", UNIT_GBPS, get_rate, FLOW_RX_BYTES },
	[COLUMN_TX_PPS] = { "tx_pps", "TX pps", "Packets sent a second", UNIT_COUNT, get_rate, FLOW_TX_PACKETS },
	[COLUMN_RX_PPS] = { "rx_pps", "RX pps", "Packets received a second", UNIT_COUNT, get_rate, FLOW_RX_PACKETS },
	[COLUMN_TX_BYTES] = { "tx_bytes_total", NULL, "The hardware's total of bytes sent", UNIT_BYTES, get_total, FLOW_TX_BYTES },
	[COLUMN_RX_BYTES] = { "rx_bytes_total", NULL, "The hardware's total of bytes received", UNIT_BYTES, get_total, FLOW_RX_BYTES },
	[COLUMN_TX_PACKETS] = { "tx_packets_total", NULL, "The hardware's total of packets sent", UNIT_COUNT, get_total, FLOW_TX_PACKETS },
	[COLUMN_RX_PACKETS] = { "rx_packets_total", NULL, "The hardware's total of packets received", UNIT_COUNT, get_total, FLOW_RX_PACKETS },
	[COLUMN_DROPS] = { "drops_per_s", "DROP/s", "Packets dropped a second", UNIT_COUNT, get_class_rate, CLASS_DROPS },
	[COLUMN_RETRANSMITS] = { "retransmits_per_s", "RETX/s", "Sequence errors, timeouts and retries a second", UNIT_COUNT, get_class_rate, CLASS_RETRANSMITS },
	[COLUMN_CONGESTION] = { "congestion_per_s", "CONG/s", "ECN marks, CNPs and pause frames a second", UNIT_COUNT, get_class_rate, CLASS_CONGESTION },
	[COLUMN_LINK_ERRORS] = { "link_errors_per_s", "LINK/s", "Symbol, CRC and other link errors a second", UNIT_COUNT, get_class_rate, CLASS_LINK_ERRORS },
	[COLUMN_APP_ERRORS] = { "app_errors_per_s", "APP/s", "Application and adapter errors a second", UNIT_COUNT, get_class_rate, CLASS_APP_ERRORS },
	[COLUMN_XMIT_WAIT] = { "xmit_wait_per_s", "WAIT/s", "InfiniBand ticks spent waiting for credits, a second", UNIT_COUNT, get_xmit_wait, 0 },
	[COLUMN_ERRORS] = { "errors_per_s", "ERR/s", "All classes but congestion, a second", UNIT_COUNT, get_errors, CLASS_COUNT, FOR_SCREEN },
	[COLUMN_SEVERITY] = { "severity", NULL, "That of its worst finding: ok, info, warning or fault", UNIT_TEXT, get_severity, 0 },
	[COLUMN_FINDINGS] = { "findings", NULL, "In CSV, the ids of its findings, and then its host's as ID@HOST, with spaces between", .audience = FOR_CSV },
	[COLUMN_EVENTS] = { "events", NULL, "In CSV, its events as CHANGE:ID. The sample's first row also has the others, as CHANGE:ID@PORT, CHANGE:ID@HOST or CHANGE:ID@HOST:PORT; a sample with no port has a row for them", .audience = FOR_CSV },
	[COLUMN_ROLE] = { "role", NULL, "What it is for: rail; other, which is front end, storage or management; spare; virtual; representor; fabric_manager; or switch, with --fabric", UNIT_TEXT, get_role, 0 },
	[COLUMN_LOWER_BOUND] = { "lower_bound", NULL, "True while processes are read and most of its packets belong to no listed QP; its retransmits and application errors may then be too low", UNIT_PLAIN, get_lower_bound, 0 },
	[COLUMN_BUSY_SHARE] = { "busy_share", "BUSY", "With bursts, the share of the time that it spent in them, from 0 to 1; for those shorter than three reads, the share of the reads that saw one", UNIT_SHARE, get_busy_share, 0 },
	[COLUMN_BUSY_GBPS] = { "busy_gbps", "BUSY %s", "With bursts, the rate within them; of two busy directions, the slower one's. Unknown if they are shorter than three reads", UNIT_GBPS, get_busy_rate, 0 },
	[COLUMN_TX_PEAK] = { "tx_peak_gbps", "TX peak", "With bursts, the highest rate sent in one read", UNIT_GBPS, get_peak, 0 },
	[COLUMN_RX_PEAK] = { "rx_peak_gbps", "RX peak", "With bursts, the highest rate received in one read", UNIT_GBPS, get_peak, 1 },
};

static const struct column netdev_column[] = {
	{ "netdev", NULL, "The interface's name", UNIT_TEXT, get_text, PORT_DEVICE },
	{ "tx_gbps", NULL, "All data sent, in 10^9 bits a second", UNIT_GBPS, get_rate, FLOW_TX_BYTES },
	{ "rx_gbps", NULL, "All data received, in 10^9 bits a second", UNIT_GBPS, get_rate, FLOW_RX_BYTES },
};
/* clang-format on */

const struct columns port_columns = { port_column, PORT_COLUMN_COUNT };
const struct columns netdev_columns = { netdev_column, ARRAY_SIZE(netdev_column) };

const struct columns *const columns_of_kind[KIND_COUNT] = {
	[KIND_PORT] = &port_columns,
	[KIND_NETDEV] = &netdev_columns,
	[KIND_GPU] = &gpu_columns,
};
