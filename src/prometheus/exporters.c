/*
 * Only metrics that give a rate, a rule or a description are listed, since each costs the server a
 * series for every port. The names of node_exporter 1.5 and of rdmatop have been run. The others
 * come from each exporter's source or manual.
 */
#include "prometheus/exporters.h"
#include "data/gpu.h"
#include "source/gpus/nvidia.h"
#include "util/text.h"

#include <ctype.h>

#define MEBIBYTE 1048576

/* clang-format off */
const struct prom_exporter prom_exporters[EXPORTER_COUNT] = {
	[EXPORTER_RDMATOP] = { "rdmatop", { "rdmatop_port_stale" }, KIND_PORT, NEED_STATE | NEED_BYTES | NEED_ERRORS, "PCIe faults or temperatures, and every port that is not active as DOWN" },
	[EXPORTER_RDMA] = { "rdma_exporter", { "rdma_port_info" }, KIND_PORT, NEED_BYTES | NEED_ERRORS, "PCIe links or temperatures" },
	[EXPORTER_EFA] = { "the EFA exporter", { "node_amazonefa_tx_bytes", "node_amazonefa_tx_bytes_total" }, KIND_PORT, NEED_BYTES | NEED_ERRORS, "PCIe links, and no state or speed without node_exporter", "efa" },
	[EXPORTER_NODE] = { "node_exporter", { "node_infiniband_state_id" }, KIND_PORT, NEED_ALL, "link layers, cards, PCIe links or pauses, and no retransmissions before its release 1.11" },
	[EXPORTER_RDMATOP_GPUS] = { "rdmatop --gpus", { "rdmatop_gpu_stale" }, KIND_GPU, 0, "GPU faults or throttling" },
	[EXPORTER_DCGM] = { "dcgm-exporter", { "DCGM_FI_DEV_GPU_TEMP", "DCGM_FI_DEV_GPU_UTIL" }, KIND_GPU, 0, "NVLinks, no Xid that repeats the last one, and by default no throttling or ECC errors", "nvidia" },
};
/* clang-format on */

static double state_of_up(double up)
{
	return up > 0 ? STATE_ACTIVE : STATE_DOWN;
}

static double no_xid(double unused)
{
	return 0;
}

static double slowdowns_of(double reasons)
{
	return nvidia_throttles_of((uint64_t)MIN(reasons, UINT32_MAX)) & THROTTLE_TROUBLE;
}

static double limits_of(double reasons)
{
	return nvidia_throttles_of((uint64_t)MIN(reasons, UINT32_MAX)) & ~THROTTLE_TROUBLE;
}

/* LinkUp and LINK_UP are the same. */
static bool has_same_letters(const char *a, const char *b)
{
	for (;; a++, b++) {
		a += strspn(a, "_ ");
		b += strspn(b, "_ ");
		if (!*a || tolower((unsigned char)*a) != tolower((unsigned char)*b))
			return !*a && !*b;
	}
}

static double number_named(const char *text, const char *(*name_of)(int number))
{
	for (int number = 1; strcmp(name_of(number), "UNKNOWN") != 0; number++)
		if (has_same_letters(text, name_of(number)))
			return number;
	return UNKNOWN;
}

static double read_state(const char *text)
{
	return number_named(text, port_state_name);
}

static double read_phys_state(const char *text)
{
	return number_named(text, port_phys_state_name);
}

/* As in "400 Gb/sec" or "4X". */
static double read_leading_number(const char *text)
{
	double number;

	return text_scan_decimal(text, &number) ? number : UNKNOWN;
}

/* clang-format off */
#define PMA(name) MEANS_COUNTER, name, ORIGIN_PMA
#define HW(name) MEANS_COUNTER, name, ORIGIN_HW
#define ETHTOOL(name) MEANS_COUNTER, name, ORIGIN_ETHTOOL
#define GPU(name) MEANS_COUNTER, name, ORIGIN_GPU
#define ANY_COUNTER MEANS_COUNTER, "{counter}", ORIGIN_UNKNOWN
#define ATTR(which) MEANS_ATTR, .attr = (which)
#define MBPS_FROM_BYTES ATTR(ATTR_LINK_MBPS), .scale = 8e-6

#define NODE(name, ...) { "node_infiniband_" name, EXPORTER_NODE, __VA_ARGS__ }
#define RDMA(name, ...) { "rdma_" name, EXPORTER_RDMA, __VA_ARGS__ }
#define OURS(name, ...) { "rdmatop_" name, EXPORTER_RDMATOP, __VA_ARGS__ }
#define OUR_GPU(name, ...) { "rdmatop_gpu_" name, EXPORTER_RDMATOP_GPUS, __VA_ARGS__ }
#define DCGM(name, ...) { "DCGM_FI_" name, EXPORTER_DCGM, __VA_ARGS__ }

/* A counter that node_exporter has renamed, and that rdma_exporter has under the kernel's name. */
#define BOTH(origin, counter, renamed, ...) NODE(renamed "_total", origin(counter), __VA_ARGS__), RDMA(counter "_total", origin(counter), __VA_ARGS__)

/* Some collectors add _total to EFA's names. */
#define EFA(counter, ...) { "node_amazonefa_" counter, EXPORTER_EFA, HW(counter), __VA_ARGS__ }, { "node_amazonefa_" counter "_total", EXPORTER_EFA, HW(counter), __VA_ARGS__ }

const struct prom_metric prom_metrics[] = {
	{ "up", EXPORTER_NONE, MEANS_UP },

	{ "node_scrape_collector_success", EXPORTER_NODE, MEANS_WHOLE },
	{ "node_uname_info", EXPORTER_NODE, MEANS_HOST_FACTS },
	NODE("info", MEANS_DESCRIPTION),
	NODE("state_id", ATTR(ATTR_STATE), .meets = NEED_STATE),
	NODE("physical_state_id", ATTR(ATTR_PHYS_STATE)),
	NODE("rate_bytes_per_second", MBPS_FROM_BYTES, .meets = NEED_SPEED),
	NODE("port_data_transmitted_bytes_total", PMA("port_xmit_data"), .scale = 0.25, .meets = NEED_BYTES),
	NODE("port_data_received_bytes_total", PMA("port_rcv_data"), .scale = 0.25),
	NODE("legacy_data_transmitted_bytes_total", MEANS_COUNTER, "port_xmit_data_64", ORIGIN_PMA_EXT, .scale = 0.25, .meets = NEED_BYTES),
	NODE("legacy_data_received_bytes_total", MEANS_COUNTER, "port_rcv_data_64", ORIGIN_PMA_EXT, .scale = 0.25),

	RDMA("port_info", MEANS_DESCRIPTION),
	RDMA("port_info", ATTR(ATTR_STATE), .label = "state", read_state),
	RDMA("port_info", ATTR(ATTR_PHYS_STATE), .label = "phys_state", read_phys_state),
	RDMA("port_info", ATTR(ATTR_LINK_MBPS), .scale = 1e3, .label = "link_speed", read_leading_number),
	RDMA("port_info", ATTR(ATTR_LANES), .label = "link_width", read_leading_number),
	RDMA("port_xmit_data_total", PMA("port_xmit_data"), .meets = NEED_BYTES),
	RDMA("port_rcv_data_total", PMA("port_rcv_data")),
	RDMA("rx_write_requests_total", HW("rx_write_requests")), /* which tells that it is an mlx5 */

	BOTH(PMA, "port_xmit_packets", "port_packets_transmitted"),
	BOTH(PMA, "port_rcv_packets", "port_packets_received"),
	BOTH(PMA, "link_downed", "link_downed", .meets = NEED_ERRORS),
	BOTH(PMA, "link_error_recovery", "link_error_recovery"),
	BOTH(PMA, "symbol_error", "symbol_error", .meets = NEED_ERRORS),
	BOTH(PMA, "port_rcv_errors", "port_errors_received", .meets = NEED_ERRORS),
	BOTH(PMA, "port_rcv_remote_physical_errors", "port_receive_remote_physical_errors"),
	BOTH(PMA, "port_rcv_switch_relay_errors", "port_receive_switch_relay_errors"),
	BOTH(PMA, "local_link_integrity_errors", "local_link_integrity_errors"),
	BOTH(PMA, "excessive_buffer_overrun_errors", "excessive_buffer_overrun_errors"),
	BOTH(PMA, "port_xmit_discards", "port_discards_transmitted", .meets = NEED_ERRORS),
	BOTH(PMA, "port_xmit_constraint_errors", "port_constraint_errors_transmitted"),
	BOTH(PMA, "port_rcv_constraint_errors", "port_constraint_errors_received"),
	BOTH(PMA, "port_xmit_wait", "port_transmit_wait"),
	BOTH(HW, "out_of_buffer", "out_of_buffer_drops"),
	BOTH(HW, "out_of_sequence", "out_of_sequence_packets_received"),
	BOTH(HW, "packet_seq_err", "packet_sequence_errors"),
	BOTH(HW, "implied_nak_seq_err", "implied_nak_seq_errors"),
	BOTH(HW, "local_ack_timeout_err", "local_ack_timeout_errors"),
	BOTH(HW, "duplicate_request", "duplicate_requests_packets"),
	BOTH(HW, "rnr_nak_retry_err", "rnr_nak_retry_packets_received"),
	BOTH(HW, "roce_adp_retrans", "roce_adp_retransmits"),
	BOTH(HW, "roce_adp_retrans_to", "roce_adp_retransmits_timeout"),
	BOTH(HW, "np_cnp_sent", "np_cnp_packets_sent"),
	BOTH(HW, "np_ecn_marked_roce_packets", "np_ecn_marked_roce_packets_received"),
	BOTH(HW, "rp_cnp_handled", "rp_cnp_packets_handled"),
	BOTH(HW, "rp_cnp_ignored", "rp_cnp_ignored_packets_received"),
	BOTH(HW, "rx_icrc_encapsulated", "rx_icrc_encapsulated_errors"),
	BOTH(HW, "req_cqe_error", "req_cqes_errors"),
	BOTH(HW, "req_cqe_flush_error", "req_cqes_flush_errors"),
	BOTH(HW, "resp_cqe_error", "resp_cqes_errors"),
	BOTH(HW, "resp_cqe_flush_error", "resp_cqes_flush_errors"),
	BOTH(HW, "req_remote_access_errors", "req_remote_access_errors"),
	BOTH(HW, "resp_remote_access_errors", "resp_remote_access_errors"),
	BOTH(HW, "req_remote_invalid_request", "req_remote_invalid_request_errors"),
	BOTH(HW, "resp_local_length_error", "resp_local_length_errors"),

	RDMA("req_transport_retries_exceeded_total", HW("req_transport_retries_exceeded")),
	RDMA("req_rnr_retries_exceeded_total", HW("req_rnr_retries_exceeded")),
	RDMA("roce_pfc_pause_frames_total", ETHTOOL("{direction}_prio{priority}_pause")),
	RDMA("roce_pfc_pause_duration_total", ETHTOOL("{direction}_prio{priority}_pause_duration")),
	RDMA("netdev_global_pause_duration_total", ETHTOOL("{direction}_global_pause_duration")),
	RDMA("netdev_pause_storm_events_total", ETHTOOL("tx_pause_storm_{severity}_events")),
	RDMA("netdev_rx_discards_phy_total", ETHTOOL("rx_discards_phy")),
	RDMA("phy_rx_crc_errors_total", ETHTOOL("rx_crc_errors_phy")),
	RDMA("phy_rx_pcs_symbol_err_total", ETHTOOL("rx_pcs_symbol_err_phy")),
	RDMA("phy_rx_corrected_bits_total", ETHTOOL("rx_corrected_bits_phy")),
	RDMA("phy_link_down_events_total", ETHTOOL("link_down_events_phy")),

	EFA("tx_bytes", .meets = NEED_BYTES),
	EFA("rx_bytes"),
	EFA("tx_pkts"),
	EFA("rx_pkts"),
	EFA("rx_drops", .meets = NEED_ERRORS),
	EFA("retrans_pkts"),
	EFA("retrans_timeout_events"),
	EFA("unresponsive_remote_events"),
	EFA("impaired_remote_conn_events"),
	EFA("rdma_read_wr_err"),
	EFA("rdma_write_wr_err"),

	OURS("host_up", MEANS_WHOLE),
	OURS("sample_timestamp_seconds", MEANS_READ_TIME),
	OURS("facts_info", MEANS_HOST_FACTS),
	OURS("port_info", MEANS_DESCRIPTION),
	OURS("port_facts_info", MEANS_FACTS),
	OURS("port_facts_info", ATTR(ATTR_LANES), .label = "lanes", read_leading_number),
	OURS("port_facts_info", ATTR(ATTR_MTU), .label = "mtu", read_leading_number),
	OURS("port_facts_info", ATTR(ATTR_NUMA_NODE), .label = "numa_node", read_leading_number),
	OURS("port_facts_info", ATTR(ATTR_PCIE_MTPS), .scale = 1e3, .label = "pcie_gtps", read_leading_number),
	OURS("port_facts_info", ATTR(ATTR_PCIE_LANES), .label = "pcie_lanes", read_leading_number),
	OURS("port_stale", MEANS_STALE),
	OURS("port_up", ATTR(ATTR_STATE), .convert = state_of_up, .meets = NEED_STATE),
	OURS("port_speed_bytes_per_second", MBPS_FROM_BYTES),
	OURS("port_transmit_bytes_total", HW("rdma_tx_bytes"), .meets = NEED_BYTES),
	OURS("port_receive_bytes_total", HW("rdma_rx_bytes")),
	OURS("port_transmit_packets_total", HW("rdma_tx_packets")),
	OURS("port_receive_packets_total", HW("rdma_rx_packets")),
	OURS("port_events_total", ANY_COUNTER, .meets = NEED_ERRORS),
	OURS("port_transmit_wait_ticks_total", ANY_COUNTER),
	OURS("port_paused_seconds_total", ANY_COUNTER, .scale = 1e6),

	OUR_GPU("info", MEANS_DESCRIPTION),
	OUR_GPU("facts_info", MEANS_FACTS),
	OUR_GPU("stale", MEANS_STALE),
	OUR_GPU("busy_ratio", GPU("busy_percent"), .scale = 100),
	OUR_GPU("memory_used_bytes", GPU("memory_used_bytes")),
	OUR_GPU("memory_total_bytes", GPU("memory_total_bytes")),
	OUR_GPU("clock_hertz", GPU("clock_mhz"), .scale = 1e-6),
	OUR_GPU("power_watts", GPU("power_mw"), .scale = 1e3),
	OUR_GPU("temperature_celsius", GPU("celsius")),
	OUR_GPU("link_up", GPU("link{link}_state")),
	OUR_GPU("link_transmit_bytes_total", GPU("link{link}_tx_bytes")),
	OUR_GPU("link_receive_bytes_total", GPU("link{link}_rx_bytes")),
	OUR_GPU("link_errors_total", GPU("link{link}_errors")),
	OUR_GPU("link_recoveries_total", GPU("link{link}_recoveries")),

	DCGM("DEV_GPU_TEMP", MEANS_DESCRIPTION),
	DCGM("DEV_GPU_TEMP", GPU("celsius")),
	/* XID_ERRORS is the number of the last Xid, and may be left out until there has been one. */
	DCGM("DEV_GPU_TEMP", MEANS_CHANGES, "xids", ORIGIN_GPU, .convert = no_xid),
	DCGM("DEV_XID_ERRORS", MEANS_CHANGES, "xids", ORIGIN_GPU),
	DCGM("DEV_XID_ERRORS", GPU("last_xid")),
	DCGM("DEV_ECC_DBE_VOL_TOTAL", GPU("memory_errors")),
	DCGM("DEV_ROW_REMAP_FAILURE", GPU("remap_failed")),
	DCGM("DEV_GPU_UTIL", GPU("busy_percent")),
	DCGM("DEV_FB_USED", GPU("memory_used_bytes"), .scale = MEBIBYTE),
	DCGM("DEV_FB_TOTAL", GPU("memory_total_bytes"), .scale = MEBIBYTE),
	DCGM("DEV_SM_CLOCK", GPU("clock_mhz")),
	DCGM("DEV_POWER_USAGE", GPU("power_mw"), .scale = 1e3),
	DCGM("DEV_CLOCK_THROTTLE_REASONS", GPU("slowdowns"), .convert = slowdowns_of),
	DCGM("DEV_CLOCK_THROTTLE_REASONS", GPU("limits"), .convert = limits_of),
	DCGM("DEV_CLOCKS_EVENT_REASONS", GPU("slowdowns"), .convert = slowdowns_of),
	DCGM("DEV_CLOCKS_EVENT_REASONS", GPU("limits"), .convert = limits_of),
	DCGM("PROF_PCIE_TX_BYTES", GPU("pcie_tx_bytes_per_s")),
	DCGM("PROF_PCIE_RX_BYTES", GPU("pcie_rx_bytes_per_s")),
};

const struct prom_text_label prom_text_labels[] = {
	{ "netdev", PORT_NETDEV }, { "link_layer", PORT_LINK_LAYER }, { "driver", PORT_DRIVER },
	{ "firmware", PORT_FIRMWARE }, { "firmware_version", PORT_FIRMWARE }, { "board_id", PORT_BOARD }, { "board", PORT_BOARD },
	{ "pci_address", PORT_PCI_ADDRESS }, { "pci_addr", PORT_PCI_ADDRESS }, { "pci_bus_id", PORT_PCI_ADDRESS },
	{ "vendor", GPU_VENDOR }, { "name", GPU_NAME }, { "modelName", GPU_NAME }, { "nearest_ports", GPU_NEAREST_PORTS },
};
/* clang-format on */

const size_t prom_metric_count = ARRAY_SIZE(prom_metrics);
const size_t prom_text_label_count = ARRAY_SIZE(prom_text_labels);

enum fact prom_fact_of_label(enum fact_owner of, const char *label)
{
	static const struct {
		const char *label;
		enum fact fact;
	} renamed[] = { { "release", FACT_KERNEL },
			{ "DCGM_FI_DRIVER_VERSION", FACT_GPU_DRIVER_VERSION } };
	enum fact fact = fact_find(of, label);

	array_each (row, renamed)
		if (fact_table[row->fact].of == of && !strcmp(row->label, label))
			return row->fact;
	/* The others are worked out from the readings and the texts. */
	return fact_table[fact].get && fact != FACT_GPU_COUNT && fact != FACT_IOMMU ? FACT_NONE
										    : fact;
}
