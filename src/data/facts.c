/* Every fact. The man page's list is printed from here. */
#include "data/sample.h"
#include "util/text.h"

/* One rail that is a rounding slower than its peers is as fast. */
#define RAIL_SPEED_TOLERANCE 0.05

/*
 * GPUs in one job differ in their clocks by about a tenth. One at its power limit can be a third
 * slower than those that only wait for it in a collective.
 */
#define CLOCK_TOLERANCE 0.2
#define CAPPED_CLOCK_TOLERANCE 0.5

/* PCIe's lowest speed, to which an idle GPU may slow its link. */
#define RESTING_MTPS 2500

typedef const struct entity_sample *row;

static struct fact_value of_text(const char *text)
{
	return (struct fact_value){ text, UNKNOWN };
}

static struct fact_value of_number(double number)
{
	return (struct fact_value){ NULL, number };
}

static struct fact_value stated(const struct entity *description, enum fact fact)
{
	const char *text = description ? entity_fact(description, fact) : NULL, *end;
	double number;

	if (!text || fact_table[fact].type == TYPE_TEXT)
		return of_text(text);
	end = text_scan_decimal(text, &number);
	return of_number(end && !*end && number < 1e15 ? number : UNKNOWN);
}

/* A port's */

static struct fact_value get_text(const void *owner, int which)
{
	return of_text(((row)owner)->entity->text[which]);
}

static struct fact_value get_attr(const void *port, int attr)
{
	int value = ((row)port)->attrs[attr];

	return of_number(value >= 0 ? value : UNKNOWN);
}

static struct fact_value get_link_gbps(const void *port, int unused)
{
	return of_number(port_link_gbps(port));
}

static struct fact_value get_lanes(const void *port, int unused)
{
	return port_is_down(port) ? of_text(NULL) : get_attr(port, ATTR_LANES);
}

/* A virtual function has no link of its own, and reports a width of 0. */
static struct fact_value get_pcie(const void *port, int attr)
{
	const int *attrs = ((row)port)->attrs;

	if (attrs[ATTR_PCIE_MTPS] <= 0 || attrs[ATTR_PCIE_LANES] <= 0)
		return of_text(NULL);
	return of_number(attr == ATTR_PCIE_MTPS ? attrs[attr] / 1e3 : attrs[attr]);
}

static struct fact_value get_has_address(const void *port, int unused)
{
	int place = ((row)port)->attrs[ATTR_GID_PLACE];

	return of_number(place >= 0 ? place > 0 : UNKNOWN);
}

static struct fact_value get_gid_index(const void *port, int unused)
{
	int place = ((row)port)->attrs[ATTR_GID_PLACE];

	return of_number(place > 0 ? place - 1 : UNKNOWN);
}

static struct fact_value get_error_total(const void *port, int which)
{
	return of_number(((row)port)->error_totals[which]);
}

static struct fact_value get_corrected_ppb(const void *port, int unused)
{
	return of_number(round(((row)port)->corrected_per_s / port_link_gbps(port) * 10) / 10);
}

/* A GPU's */

/* A GPU that rests may narrow its link as well as slow it. */
static struct fact_value get_gpu_lanes(const void *gpu, int unused)
{
	const double *of = ((row)gpu)->gpu->of;

	return (struct fact_value){ NULL, of[GPU_PCIE_LANES], of[GPU_PCIE_MTPS] <= RESTING_MTPS };
}

static struct fact_value get_gpu_gtps(const void *gpu, int unused)
{
	return of_number(((row)gpu)->gpu->while_busy.pcie_mtps / 1e3);
}

/* A clock that heat or a power brake holds down has a finding of its own. */
static struct fact_value get_gpu_clock(const void *gpu, int unused)
{
	const struct busy_levels *busy = &((row)gpu)->gpu->while_busy;

	return (struct fact_value){ NULL, busy->clock_mhz,
				    busy->is_slowed   ? 1
				    : busy->is_capped ? CAPPED_CLOCK_TOLERANCE
						      : CLOCK_TOLERANCE };
}

/* Cards are bridged in pairs or not at all, so without switches one may have no link to judge. */
static struct fact_value get_working_links(const void *owner, int unused)
{
	row gpu = owner;
	double working = gpu->gpu->links.count ? 0 : UNKNOWN;

	vec_each (link, &gpu->gpu->links)
		working += isnan(link->of[LINK_STATE]) ? UNKNOWN : link->of[LINK_STATE] > LINK_DOWN;
	if (working == 0 && !(gpu->entity->flags & (GPU_HAS_SWITCH | GPU_HOST_HAS_SWITCH)))
		return of_text(NULL);
	return of_number(working);
}

static struct fact_value get_link_total(const void *gpu, int figure)
{
	double sum = UNKNOWN;

	vec_each (link, &((row)gpu)->gpu->links) {
		sum = add_known(sum, link->of[figure]);
		if (figure == LINK_DAMAGES)
			sum = add_known(sum, link->of[LINK_REPLAYS]);
	}
	return of_number(sum);
}

/* A host's */

static struct fact_value get_rails(const void *host, int as_gbps)
{
	double count = 0, sum_gbps = 0;

	vec_each (port, &((const struct sample *)host)->ports) {
		if (port->role == PORT_ROLE_UNKNOWN)
			return of_text(NULL);
		if (!port->is_rail_by_model || port_is_down(port))
			continue;
		count++;
		sum_gbps += port_link_gbps(port);
	}
	return as_gbps ? (struct fact_value){ NULL, sum_gbps, RAIL_SPEED_TOLERANCE / MAX(count, 1) }
		       : of_number(count);
}

/* A recording of release 0.1.0 does not describe its host, and has GPUs only if they were read. */
static struct fact_value get_gpu_count(const void *host, int unused)
{
	const struct sample *sample = host;

	if (!sample->description && sample->gpus.count)
		return of_number((double)sample->gpus.count);
	return stated(sample->description, FACT_GPU_COUNT);
}

/* To a device, an IOMMU that passes through is the same as none. */
static struct fact_value get_iommu(const void *host, int unused)
{
	struct fact_value value = stated(((const struct sample *)host)->description, FACT_IOMMU);

	value.number = value.text ? !strcmp(value.text, "translated") : UNKNOWN;
	return value;
}

#define SETTING(how_bad) .peers = PEERS_ALL, .is_lasting = true, .severity = SEVERITY_##how_bad
#define OF_NETWORK SETTING(WARNING), .is_of_network = true
#define LAYOUT .peers = PEERS_SAME_PLACE, .is_lasting = true, .severity = SEVERITY_INFO
#define CAPACITY(how_bad) SETTING(how_bad), .test = ODD_IF_BELOW_BEST
#define ERROR_TOTAL(from)                                                                          \
	.peers = PEERS_ALL, .test = ODD_IF_FAR_ABOVE, .least = (from), .severity = SEVERITY_INFO,  \
	.rule = RULE_ERRORS_STAND_OUT, .is_fleeting = true
#define CHECK_QOS                                                                                  \
	.hint = "Compare mlnx_qos -i NETDEV, or dcb, with a sound rail's, and run the node's QoS " \
		"setup again."
#define CHECK_SLOT .hint = "Reseat it and its riser, and compare the BIOS's PCIe settings."
#define CHECK_CABLE                                                                                \
	.hint = "They may be months old. If they rise under load, replace the cable or its "       \
		"transceivers."

/* clang-format off */
const struct fact_def fact_table[FACT_COUNT] = {
	[FACT_GUID] = { "guid", "GUID", OF_PORT, TYPE_TEXT, get_text, PORT_GUID,
		.help = "The adapter's node GUID" },
	[FACT_BOARD] = { "board", "BOARD", OF_PORT, TYPE_TEXT, get_text, PORT_BOARD, LAYOUT, .is_model = true,
		.says = "The board is %s", .hint = "The card may have been replaced. Check that it has the same firmware settings.",
		.help = "The adapter's board id, or PSID" },
	[FACT_FIRMWARE] = { "firmware", "FIRMWARE", OF_PORT, TYPE_TEXT, get_text, PORT_FIRMWARE, SETTING(INFO), .rule = RULE_OTHER_FIRMWARE,
		.says = "firmware is %s",
		.help = "The version of the adapter's firmware" },
	[FACT_DRIVER] = { "driver", "DRIVER", OF_PORT, TYPE_TEXT, get_text, PORT_DRIVER, SETTING(INFO),
		.says = "The driver is %s",
		.help = "The adapter's driver" },
	[FACT_DRIVER_VERSION] = { "driver_version", "VERSION", OF_PORT, TYPE_TEXT, SETTING(INFO),
		.says = "The driver's version is %s",
		.help = "The version of the driver's module; or kernel for the kernel's own" },
	[FACT_LINK_GBPS] = { "link_gbps", "Gb/s", OF_PORT, TYPE_NUMBER, get_link_gbps, 0, CAPACITY(NONE),
		.says = "The link runs at %s Gb/s",
		.help = "The link's speed while it is up; link_degraded judges it, with the traffic" },
	[FACT_LANES] = { "lanes", "LANES", OF_PORT, TYPE_NUMBER, get_lanes, 0, SETTING(INFO), .covered_by = RULE_SLOWER_THAN_PEERS,
		.says = "The link's lanes number %s", .hint = "Compare the cable and the switch port's settings.",
		.help = "The lanes of its link" },
	[FACT_PCIE_GTPS] = { "pcie_gtps", "GT/s", OF_PORT, TYPE_NUMBER, get_pcie, ATTR_PCIE_MTPS, CAPACITY(INFO), .covered_by = RULE_PCIE_DEGRADED,
		.says = "PCIe runs at %s GT/s", CHECK_SLOT,
		.help = "The speed of the adapter's own PCIe link; pcie_degraded says whether it is too slow" },
	[FACT_PCIE_LANES] = { "pcie_lanes", "WIDTH", OF_PORT, TYPE_NUMBER, get_pcie, ATTR_PCIE_LANES, CAPACITY(INFO), .covered_by = RULE_PCIE_DEGRADED,
		.says = "PCIe's width is %s lanes", CHECK_SLOT,
		.help = "The width of that link" },
	[FACT_NUMA_NODE] = { "numa_node", "NUMA", OF_PORT, TYPE_NUMBER, get_attr, ATTR_NUMA_NODE, LAYOUT,
		.says = "The NUMA node is %s", .hint = "Compare the BIOS's NUMA settings, such as NPS or sub-NUMA clustering.",
		.help = "The adapter's NUMA node" },
	[FACT_IOMMU_TYPE] = { "iommu_type", "IOMMU", OF_PORT, TYPE_TEXT,
		.help = "The type of the adapter's IOMMU group, such as identity or DMA-FQ" },
	[FACT_HAS_CHAR_DEVICE] = { "has_char_device", "UVERBS", OF_PORT, TYPE_YES_NO, OF_NETWORK, .test = ODD_IF_BELOW_MOST,
		.says = "character device", .hint = "No process can open it. Check that ib_uverbs is loaded, and that /dev/infiniband has its uverbs file.",
		.help = "True if its file in /dev/infiniband exists" },
	[FACT_MTU] = { "mtu", "MTU", OF_PORT, TYPE_NUMBER, get_attr, ATTR_MTU, OF_NETWORK,
		.says = "MTU is %s", .hint = "Set its netdev's MTU, and check that of the switch port.",
		.help = "The largest packet of its Ethernet netdev, in bytes" },
	[FACT_HAS_ADDRESS] = { "has_address", "ADDRESS", OF_PORT, TYPE_YES_NO, get_has_address, 0, OF_NETWORK, .rule = RULE_GID_MISSING, .settle_s = 20,
		.says = "RoCE v2 GID for IPv4",
		.help = "On Ethernet, true if it has a RoCE v2 GID for an IPv4 address" },
	[FACT_GID_INDEX] = { "gid_index", "GID", OF_PORT, TYPE_NUMBER, get_gid_index, 0, OF_NETWORK, .rule = RULE_GID_DIFFERS, .settle_s = 20,
		.says = "GID index is %s",
		.help = "The index of the first such GID" },
	[FACT_IPV6_GID_INDEX] = { "ipv6_gid_index", "GID6", OF_PORT, TYPE_TEXT, OF_NETWORK, .rule = RULE_GID_DIFFERS, .settle_s = 20,
		.says = "GID index for IPv6 is %s",
		.help = "Without an IPv4 address, the index of its first RoCE v2 GID for a global IPv6 address; or none" },
	[FACT_PKEYS] = { "pkeys", "PKEYS", OF_PORT, TYPE_TEXT, OF_NETWORK,
		.says = "Partition keys are %s", .hint = "Check that the subnet manager's partitions have this port's GUID.",
		.help = "On InfiniBand, its partition keys in the order of their indexes" },
	[FACT_PFC] = { "pfc", "PFC", OF_PORT, TYPE_TEXT, OF_NETWORK,
		.says = "PFC is %s", CHECK_QOS,
		.help = "The priorities that have PFC; or off" },
	[FACT_TRUST] = { "trust", "TRUST", OF_PORT, TYPE_TEXT, OF_NETWORK,
		.says = "Trust is %s", CHECK_QOS,
		.help = "What a packet's priority is taken from: dscp or pcp" },
	[FACT_DSCP_MAP] = { "dscp_map", "DSCP", OF_PORT, TYPE_TEXT, OF_NETWORK,
		.says = "The DSCP map is %s", CHECK_QOS,
		.help = "Entries such as 26:3, for a DSCP and its priority. A map that begins with default gives each other DSCP its value divided by 8" },
	[FACT_ETS] = { "ets", "ETS", OF_PORT, TYPE_TEXT, SETTING(INFO),
		.says = "ETS is %s", CHECK_QOS,
		.help = "The traffic class of each priority; then after a slash each class's percent of the link, or s if it is strict and v if it is the vendor's" },
	[FACT_ECN] = { "ecn", "ECN", OF_PORT, TYPE_TEXT, OF_NETWORK,
		.says = "ECN is %s", .hint = "Compare the files in /sys/class/net/NETDEV/ecn with a sound rail's.",
		.help = "With NVIDIA's own driver, the priorities on which it sends CNPs (np) and reacts to them (rp)" },
	[FACT_TRAFFIC_CLASS] = { "traffic_class", "TCLASS", OF_PORT, TYPE_TEXT, OF_NETWORK,
		.says = "The traffic class is %s", .hint = "Compare tc/1/traffic_class in its folder in /sys/class/infiniband with a sound rail's.",
		.help = "With NVIDIA's own driver, the class that it forces on all RoCE traffic; or none" },
	[FACT_TRAFFIC_PRIORITY] = { "traffic_priority", "PRIO", OF_PORT, TYPE_NUMBER, .peers = PEERS_ALL, .severity = SEVERITY_WARNING, .settle_s = 20, .is_fleeting = true, .is_of_network = true,
		.says = "Its traffic is on priority %s", .hint = "Compare its trust and its DSCP map, and the job's NCCL_IB_TC or UCX_IB_TRAFFIC_CLASS.",
		.help = "The priority that carries nearly all that it sends, while it is busy and if the driver counts by priority" },
	[FACT_FEC] = { "fec", "FEC", OF_PORT, TYPE_TEXT, SETTING(INFO),
		.says = "FEC is %s", .hint = "Compare the cable, ethtool --show-fec and the switch port's settings.",
		.help = "The FEC that is active on Ethernet: rs, llrs, baser or off" },
	[FACT_NEIGHBOR] = { "neighbor_name", "NEIGHBOR", OF_PORT, TYPE_TEXT,
		.help = "With --neighbors, --cabling or --fabric, the switch or the adapter at the far end of its cable" },
	[FACT_NEIGHBOR_PORT] = { "neighbor_port", "FAR_PORT", OF_PORT, TYPE_TEXT,
		.help = "The port of that neighbour" },
	[FACT_NEIGHBOR_ID] = { "neighbor_id", "NEIGHBOR_ID", OF_PORT, TYPE_TEXT,
		.help = "The node GUID of that neighbour, or its chassis id in LLDP. It is unknown where only the plan gives the name" },
	[FACT_PLANNED_NEIGHBOR] = { "planned_neighbor", "PLANNED", OF_PORT, TYPE_TEXT,
		.help = "With --cabling, the neighbour that the plan has; or, for an adapter that is at the wrong switch port, its planned place" },
	[FACT_NEIGHBOR_PROBLEM] = { "neighbor_problem", "NEIGHBOR_PROBLEM", OF_PORT, TYPE_TEXT, .is_fleeting = true, .is_problem = true,
		.help = "Why the neighbour cannot be read" },
	[FACT_PEER_LINKS_GBPS] = { "peer_links_gbps", "PEERS", OF_PORT, TYPE_NUMBER, .is_fleeting = true,
		.help = "With --fabric, the speed of most links between the same two models, where this link supports that speed and has another" },
	[FACT_DOWN_REASON] = { "down_reason", "WHY_DOWN", OF_PORT, TYPE_TEXT, .is_fleeting = true,
		.help = "While an Ethernet link is down, the reason that the driver gave" },
	[FACT_CORRECTED_PPB] = { "corrected_ppb", "FEC_PPB", OF_PORT, TYPE_NUMBER, get_corrected_ppb, 0, .peers = PEERS_ALL, .test = ODD_IF_FAR_ABOVE, .least = 100,
		.severity = SEVERITY_INFO, .rule = RULE_ERRORS_STAND_OUT, .is_fleeting = true, .covered_by = RULE_CORRECTED_BITS,
		.says = "%s corrected bits in a billion", .hint = "FEC hides them. If a cable is to be cleaned or replaced, it is this one.",
		.help = "The bits in a billion that FEC has corrected of late. It only ranks a link among its peers" },
	[FACT_OPTIC_VENDOR] = { "optic_vendor", "OPTIC", OF_PORT, TYPE_TEXT,
		.help = "With --neighbors and CAP_NET_ADMIN, on Ethernet: the maker of its transceiver or cable" },
	[FACT_OPTIC_PART] = { "optic_part", "PART", OF_PORT, TYPE_TEXT,
		.help = "The part number of that optic" },
	[FACT_OPTIC_SERIAL] = { "optic_serial", "SERIAL", OF_PORT, TYPE_TEXT,
		.help = "Its serial number" },
	[FACT_OPTIC_CELSIUS] = { "optic_celsius", "OPTIC_C", OF_PORT, TYPE_NUMBER, .is_fleeting = true,
		.help = "Its temperature when it was last read, which is at the start and after a finding" },
	[FACT_OPTIC_RX] = { "optic_rx_dbm", "RX_dBm", OF_PORT, TYPE_TEXT, .is_fleeting = true,
		.help = "The light that each of its lanes received then, in dBm; or dark" },
	[FACT_OPTIC_TX] = { "optic_tx_dbm", "TX_dBm", OF_PORT, TYPE_TEXT, .is_fleeting = true,
		.help = "The light that each sent" },
	[FACT_OPTIC_WARNING] = { "optic_warning", "OPTIC_WARNING", OF_PORT, TYPE_TEXT, .is_fleeting = true,
		.help = "What was beyond one of the optic's own warning thresholds" },
	[FACT_OPTIC_ALARM] = { "optic_alarm", "OPTIC_ALARM", OF_PORT, TYPE_TEXT, .is_fleeting = true,
		.help = "What was beyond one of its alarm thresholds" },
	[FACT_OPTIC_PROBLEM] = { "optic_problem", "OPTIC_PROBLEM", OF_PORT, TYPE_TEXT, .is_fleeting = true, .is_problem = true,
		.help = "Why this user cannot read the optic" },
	[FACT_LINK_DOWNS] = { "link_downs_total", "DOWNS", OF_PORT, TYPE_NUMBER, get_error_total, TOTAL_LINK_DOWNS, ERROR_TOTAL(10), .covered_by = RULE_LINK_DOWNED,
		.says = "%s link drops", CHECK_CABLE,
		.help = "The times that its link has gone down, since boot" },
	[FACT_RETRAININGS] = { "retrainings_total", "RETRAINS", OF_PORT, TYPE_NUMBER, get_error_total, TOTAL_RETRAININGS, ERROR_TOTAL(10), .covered_by = RULE_RETRAINED,
		.says = "%s retrainings", CHECK_CABLE,
		.help = "The times that its link has retrained, since boot" },
	[FACT_BIT_ERRORS] = { "bit_errors_total", "BIT_ERR", OF_PORT, TYPE_NUMBER, get_error_total, TOTAL_BIT_ERRORS, ERROR_TOTAL(1000), .covered_by = RULE_BIT_ERRORS,
		.says = "%s symbol or CRC errors", CHECK_CABLE,
		.help = "Symbol or CRC errors since boot" },
	[FACT_PACKET_ERRORS] = { "packet_errors_total", "PKT_ERR", OF_PORT, TYPE_NUMBER, get_error_total, TOTAL_PACKET_ERRORS, ERROR_TOTAL(1000), .covered_by = RULE_LINK_ERRORS,
		.says = "%s bad packets", CHECK_CABLE,
		.help = "Packets that arrived damaged or could not be forwarded, since boot" },
	[FACT_PCIE_ERRORS] = { "pcie_errors_total", "PCIe_ERR", OF_PORT, TYPE_NUMBER, get_error_total, TOTAL_PCIE_ERRORS, ERROR_TOTAL(10), .covered_by = RULE_PCIE_ERRORS,
		.says = "%s uncorrected PCIe errors", CHECK_SLOT,
		.help = "Errors that PCIe could not correct, at the adapter and above it, since boot" },
	[FACT_PCIE_CORRECTIONS] = { "pcie_corrections_total", "PCIe_COR", OF_PORT, TYPE_NUMBER, get_error_total, TOTAL_PCIE_CORRECTIONS, ERROR_TOTAL(1000), .covered_by = RULE_PCIE_CORRECTED,
		.says = "%s corrected PCIe errors", CHECK_SLOT,
		.help = "Likewise, errors that it corrected" },
	[FACT_MISSING_METRICS] = { "missing_metrics", "NO_SERIES", OF_PORT, TYPE_TEXT, .is_fleeting = true,
		.help = "With --prometheus, what the server has no series for, though a check needs it" },

	[FACT_GPU_NAME] = { "name", "NAME", OF_GPU, TYPE_TEXT, get_text, GPU_NAME, LAYOUT, .is_model = true,
		.says = "The model is %s", .hint = "A job runs at the pace of its slowest GPU.",
		.help = "Its model" },
	[FACT_GPU_DRIVER] = { "driver", "DRIVER", OF_GPU, TYPE_TEXT,
		.help = "Its kernel driver" },
	[FACT_GPU_DRIVER_VERSION] = { "driver_version", "VERSION", OF_GPU, TYPE_TEXT, SETTING(INFO),
		.says = "The GPU driver's version is %s",
		.help = "The version of that driver's module; or kernel for the kernel's own" },
	[FACT_GPU_NUMA_NODE] = { "numa_node", "NUMA", OF_GPU, TYPE_NUMBER,
		.help = "Its NUMA node" },
	[FACT_GPU_IOMMU_TYPE] = { "iommu_type", "IOMMU", OF_GPU, TYPE_TEXT,
		.help = "The type of its IOMMU group" },
	[FACT_GPU_PCIE_LANES] = { "pcie_lanes", "WIDTH", OF_GPU, TYPE_NUMBER, get_gpu_lanes, 0, CAPACITY(WARNING),
		.says = "PCIe's width is %s lanes", CHECK_SLOT,
		.help = "The width of its PCIe link" },
	[FACT_GPU_PCIE_GTPS] = { "busy_pcie_gtps", "GT/s", OF_GPU, TYPE_NUMBER, get_gpu_gtps, 0, .is_fleeting = true, CAPACITY(WARNING),
		.says = "While it is busy, PCIe runs at %s GT/s", CHECK_SLOT,
		.help = "The speed of that link while it is busy, since an idle GPU slows its link" },
	[FACT_GPU_CLOCK] = { "busy_clock_mhz", "MHz", OF_GPU, TYPE_NUMBER, get_gpu_clock, 0, .is_fleeting = true, .peers = PEERS_ALL, .test = ODD_IF_BELOW_MOST, .severity = SEVERITY_WARNING,
		.says = "While it is busy, its clock is %s MHz", .hint = "Read nvidia-smi -q -d CLOCK,POWER. Locked clocks are undone by nvidia-smi -rgc; otherwise reset the GPU.",
		.help = "Its clock while it is busy. It may be a fifth below its peers', or half at its power limit" },
	[FACT_GPU_WORKING_LINKS] = { "working_links", "LINKS", OF_GPU, TYPE_NUMBER, get_working_links, 0, SETTING(WARNING), .test = ODD_IF_BELOW_MOST, .follows_links = true, .settle_s = 3, .rule = RULE_GPU_FEWER_LINKS, .covered_by = RULE_GPU_LINK_DOWN,
		.says = "%s of its links work",
		.help = "Its NVLinks or XGMI links that are up or asleep" },
	[FACT_GPU_FABRIC] = { "fabric", "FABRIC", OF_GPU, TYPE_TEXT, SETTING(NONE),
		.says = "Fabric registration is %s",
		.help = "From H100 on, its registration with the NVLink fabric: completed, degraded, in_progress, not_started or failed; gpu_fabric judges it" },
	[FACT_GPU_LINK_ERRORS] = { "link_errors_total", "LINK_ERR", OF_GPU, TYPE_NUMBER, get_link_total, LINK_DAMAGES, ERROR_TOTAL(1000), .covered_by = RULE_GPU_LINK_ERRORS,
		.says = "%s errors and replays on its links",
		.help = "Errors and replays on all its links, since the driver began to count" },
	[FACT_GPU_LINK_RECOVERIES] = { "link_recoveries_total", "RETRAINS", OF_GPU, TYPE_NUMBER, get_link_total, LINK_RECOVERIES, ERROR_TOTAL(10), .covered_by = RULE_GPU_LINK_RETRAINED,
		.says = "%s retrainings of its links",
		.help = "Likewise, the times that they retrained" },

	[FACT_ACTIVE_RAILS] = { "active_rails", "RAILS", OF_HOST, TYPE_NUMBER, get_rails, false, .peers = PEERS_ALL, .test = ODD_IF_BELOW_MOST, .follows_links = true, .settle_s = 3, .severity = SEVERITY_WARNING, .rule = RULE_FEWER_RAILS,
		.says = "Active rails: %s",
		.help = "Its rails that are active" },
	[FACT_RAILS_GBPS] = { "rails_gbps", "Gb/s", OF_HOST, TYPE_NUMBER, get_rails, true, .peers = PEERS_ALL, .test = ODD_IF_BELOW_MOST, .follows_links = true, .settle_s = 3, .severity = SEVERITY_WARNING, .rule = RULE_SLOWER_RAILS,
		.says = "The rails add up to %s Gb/s",
		.help = "The sum of their speeds" },
	[FACT_GPU_COUNT] = { "gpu_count", "GPUS", OF_HOST, TYPE_NUMBER, get_gpu_count, 0, SETTING(WARNING), .test = ODD_IF_BELOW_MOST, .rule = RULE_FEWER_GPUS, .covered_by = RULE_GPUS_VANISHED,
		.says = "%s GPUs",
		.help = "The GPUs on its PCI bus" },
	[FACT_GUEST_GPUS] = { "guest_gpus", "GUESTS", OF_HOST, TYPE_NUMBER,
		.help = "Those of them that are set aside for guests, if any are" },
	[FACT_GPU_DEVICE_ID] = { "gpu_device_id", "GPU_ID", OF_HOST, TYPE_TEXT,
		.help = "Their PCI vendor and device. Hosts with different ones are not compared" },
	[FACT_KERNEL] = { "kernel", "KERNEL", OF_HOST, TYPE_TEXT, SETTING(INFO),
		.says = "The kernel is %s",
		.help = "The kernel's release" },
	[FACT_PEER_MEMORY] = { "peer_memory", "PEER_MEMORY", OF_HOST, TYPE_TEXT, SETTING(WARNING),
		.says = "The peer-memory module is %s", .hint = "Unless the job uses dma-buf, GPUDirect RDMA needs that module: load it with modprobe.",
		.help = "The module that gives adapters the GPUs' memory; or none" },
	[FACT_DMA_BUF] = { "dma_buf", "DMA_BUF", OF_HOST, TYPE_TEXT, SETTING(INFO),
		.says = "Support for dma-buf is '%s'", .hint = "It takes NVIDIA's open kernel module.",
		.help = "Whether dma-buf can take that module's place: likely or no" },
	[FACT_IOMMU] = { "iommu", "IOMMU", OF_HOST, TYPE_TEXT, get_iommu, 0, SETTING(WARNING),
		.says = "The IOMMU is %s", .hint = "Translation can send GPUDirect's traffic through the CPU. Compare /proc/cmdline, for iommu=pt, and the BIOS.",
		.help = "For its GPUs and adapters: translated, or passthrough or off, which count as the same" },
	[FACT_ACS] = { "acs", "ACS", OF_HOST, TYPE_TEXT, SETTING(WARNING),
		.says = "ACS is %s to be on", .hint = "ACS sends GPUDirect's traffic through the CPU. Compare ACSCtl in lspci -vv, as root, and the BIOS.",
		.help = "Whether the IOMMU groups imply ACS between a GPU and its adapter: likely or unlikely" },
	[FACT_EXPORTER] = { "exporter", "EXPORTER", OF_HOST, TYPE_TEXT, .is_fleeting = true,
		.help = "With --prometheus, the exporter that its ports are read through" },
	[FACT_GPU_EXPORTER] = { "gpu_exporter", "GPU_EXPORTER", OF_HOST, TYPE_TEXT, .is_fleeting = true,
		.help = "Likewise for its GPUs, while the server has them all" },
	[FACT_SCRAPE_INTERVAL] = { "scrape_interval_s", "SCRAPE_s", OF_HOST, TYPE_NUMBER, .is_fleeting = true,
		.help = "The seconds between the scrapes of its ports' job" },
	[FACT_NAMESAKES] = { "namesakes", "NAMESAKES", OF_HOST, TYPE_NUMBER, .is_fleeting = true,
		.help = "The other targets that go by its name and are not read, if there are any" },
};
/* clang-format on */

struct fact_value fact_get(enum fact fact, const void *owner)
{
	if (fact_table[fact].get)
		return fact_table[fact].get(owner, fact_table[fact].argument);
	return stated(fact_table[fact].of == OF_HOST ? ((const struct sample *)owner)->description
						     : ((row)owner)->entity,
		      fact);
}

const char *fact_spell(enum fact fact, struct fact_value value, struct number_text *room)
{
	if (value.text || isnan(value.number))
		return value.text;
	if (fact_table[fact].type == TYPE_YES_NO)
		return value.number != 0 ? "true" : "false";
	*room = units_trimmed(value.number, 1);
	return room->text;
}

enum fact fact_find(enum fact_owner of, const char *name)
{
	each_fact (fact, of)
		if (text_same(fact_table[fact].name, name))
			return fact;
	return FACT_NONE;
}
