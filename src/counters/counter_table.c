/*
 * Every counter name that we know, on every driver. The first row that fits a name, its origin
 * and the port's traits wins, so exceptions stand before the rule.
 *
 * Names, units and widths come from the drivers' sources. Meanings rest on those names and on how
 * the transport works.
 */
#include "counters/counters.h"
#include "data/gpu.h"

/* clang-format off */
#define NAMES(...) .names = (const char *const[]){ __VA_ARGS__, NULL }
#define PMA(...) NAMES(__VA_ARGS__), .origins = 1 << ORIGIN_PMA
#define PMA_EXT(...) NAMES(__VA_ARGS__), .origins = 1 << ORIGIN_PMA_EXT
#define HW(...) NAMES(__VA_ARGS__), .origins = 1 << ORIGIN_HW | 1 << ORIGIN_DEVICE
#define NETDEV(...) NAMES(__VA_ARGS__), .origins = 1 << ORIGIN_NETDEV
#define ETHTOOL(...) NAMES(__VA_ARGS__), .origins = 1 << ORIGIN_ETHTOOL
#define NEIGHBOR(name, width) NAMES("neighbor_" name), .origins = 1 << ORIGIN_NEIGHBOR, \
	.bits = (width), .flags = COUNTER_SATURATES | COUNTER_UNCOUNTED
#define GPU(name, which) NAMES(name), .origins = 1 << ORIGIN_GPU, .figure = (which)
#define GPU_AER(name, which) GPU("aer_" name, which), .check = "The kernel log and lspci -vv name the link. Reseat the GPU or its riser."
#define GPU_LINK(name, which) GPU("link#_" name, which), .of_link = true

#define TX_BYTES .role = ROLE_TX_BYTES, .help = "Data sent"
#define RX_BYTES .role = ROLE_RX_BYTES, .help = "Data received"
#define TX_PACKETS .role = ROLE_TX_PACKETS, .help = "Packets sent"
#define RX_PACKETS .role = ROLE_RX_PACKETS, .help = "Packets received"
#define DROPS .role = ROLE_DROPS, .rule = RULE_DROPS
#define RETRANSMITS .role = ROLE_RETRANSMITS, .rule = RULE_RETRANSMITS
#define CONGESTION .role = ROLE_CONGESTION, .rule = RULE_CONGESTION, .bits = 64
#define LINK_ERRORS .role = ROLE_LINK_ERRORS, .rule = RULE_LINK_ERRORS
#define APP_ERRORS .role = ROLE_APP_ERRORS, .rule = RULE_APP_ERRORS
#define STICKS_AT(width) .bits = (width), .flags = COUNTER_SATURATES

/* The four PMA traffic files, whose data counters are in words of word_size bytes. */
#define PMA_TRAFFIC(word_size, ...) \
	{ PMA("port_xmit_data"), .role = ROLE_TX_BYTES, .preference = PREFER_PMA, .scale = word_size, \
	  .help = "Data sent, in words of " #word_size " bytes", __VA_ARGS__ }, \
	{ PMA("port_rcv_data"), .role = ROLE_RX_BYTES, .preference = PREFER_PMA, .scale = word_size, \
	  .help = "Data received, in words of " #word_size " bytes", __VA_ARGS__ }, \
	{ PMA("port_xmit_packets"), TX_PACKETS, .preference = PREFER_PMA, __VA_ARGS__ }, \
	{ PMA("port_rcv_packets"), RX_PACKETS, .preference = PREFER_PMA, __VA_ARGS__ }

/* Four driver counters that make one set. */
#define HW_TRAFFIC(tx_bytes, rx_bytes, tx_packets, rx_packets, ...) \
	{ HW(tx_bytes), TX_BYTES, __VA_ARGS__ }, { HW(rx_bytes), RX_BYTES, __VA_ARGS__ }, \
	{ HW(tx_packets), TX_PACKETS, __VA_ARGS__ }, { HW(rx_packets), RX_PACKETS, __VA_ARGS__ }

#define PMA_TRAFFIC_FILES "port_xmit_data", "port_rcv_data", "port_xmit_packets", "port_rcv_packets"
#define PMA_CAST_FILES "unicast_xmit_packets", "unicast_rcv_packets", \
	"multicast_xmit_packets", "multicast_rcv_packets"
#define PMA_ERROR_FILES "symbol_error", "port_rcv_errors", "port_rcv_remote_physical_errors", \
	"port_rcv_switch_relay_errors", "port_xmit_discards", "VL15_dropped", \
	"link_error_recovery", "link_downed", "port_xmit_constraint_errors", \
	"port_rcv_constraint_errors", "local_link_integrity_errors", \
	"excessive_buffer_overrun_errors", "port_xmit_wait"

#define NOT_FILLED .flags = COUNTER_FALSE_ZERO, \
	.help = "Not filled, or a copy of another counter, on this kind of port"

#define NO_BUFFER .help = "A message arrived with no receive buffer posted", \
	.check = "The local application posts receives too slowly, or its receive queue is too short."
#define RX_DISCARD .help = "The adapter discarded a packet that it received", \
	.check = "Look for an overloaded receiver, a narrow PCIe link, or packets for a QP that is gone."
#define TX_DISCARD .help = "A packet was discarded before it was sent", \
	.check = "Look for a link that went down, a long stall in the fabric, an MTU mismatch or a missing route."
#define MISCONFIGURED .help = "A packet did not fit the port's configuration", \
	.check = "Compare partition keys, MTU and VLAN with the peer's."
#define LINK_DOWNED .role = ROLE_LINK_ERRORS, .rule = RULE_LINK_DOWNED, \
	.help = "The link went down"
#define WIRE_ERRORS .role = ROLE_LINK_ERRORS, .rule = RULE_BIT_ERRORS
#define RETRAINED .role = ROLE_LINK_ERRORS, .rule = RULE_RETRAINED
#define REPLACE_CABLE .check = "Clean, reseat or replace the cable and its transceivers."
#define BIT_ERRORS .help = "Bit errors on the wire", REPLACE_CABLE
#define DAMAGED .help = "A damaged or malformed packet arrived", \
	.check = "Check this port's cable, then for a switch that alters packets."
#define ECN_MARKED .help = "A packet arrived with an ECN mark", \
	.check = "A switch queue towards this host is filling, often from many senders at once."
#define CNP_SENT .help = "This host asked a sender to slow down", \
	.check = "The path towards this host is congested."
#define CNP_HANDLED .help = "This host was asked to slow down", \
	.check = "The path from this host is congested, which explains a low send rate."
#define COMPLETION_ERROR .help = "Work completed with an error", \
	.check = "Read the application's log for the completion status."
#define PEER_PAUSED .check = "The network is holding this host back: look for congestion or a stalled receiver behind the switch."
#define SELF_PAUSED .check = "This host cannot keep up: check its PCIe link, NUMA placement and memory bandwidth."

const struct counter_def counter_table[] = {
	/* Traffic in the PMA files */
	{ PMA(PMA_TRAFFIC_FILES), .when = TRAIT_NO_PMA, NOT_FILLED },
	PMA_TRAFFIC(8, .when = TRAIT_OPA),
	PMA_TRAFFIC(4, .when = TRAIT_OCRDMA, .bits = 32, .flags = COUNTER_CACHED),
	PMA_TRAFFIC(4, .when = TRAIT_NARROW_PMA, .bits = 32,
		    .flags = COUNTER_SATURATES | COUNTER_MAYBE_WIDER),
	PMA_TRAFFIC(4, .bits = 64),
	{ PMA_EXT("port_xmit_data_64"), TX_BYTES, .preference = PREFER_PMA_EXT, .scale = 4 },
	{ PMA_EXT("port_rcv_data_64"), RX_BYTES, .preference = PREFER_PMA_EXT, .scale = 4 },
	{ PMA_EXT("port_xmit_packets_64"), TX_PACKETS, .preference = PREFER_PMA_EXT },
	{ PMA_EXT("port_rcv_packets_64"), RX_PACKETS, .preference = PREFER_PMA_EXT },

	/* Traffic in driver counters. Names of one preference and role are added. */
	HW_TRAFFIC("tx_roce_only_bytes", "rx_roce_only_bytes", "tx_roce_only_pkts",
		   "rx_roce_only_pkts", .preference = PREFER_FRESH, .flags = COUNTER_MAY_FREEZE),
	HW_TRAFFIC("tx_bytes", "rx_bytes", "tx_pkts", "rx_pkts", .preference = PREFER_DRIVER,
		   .when = TRAIT_BNXT, .bits = 48, .flags = COUNTER_STEPPED),
	{ HW("tx_bytes", "ip4OutOctets", "ip6OutOctets", "tx_bytes_cnt", "hw_tx_bytes_cnt",
	     "tx_rdma_ucast_bytes", "tx_rdma_mcast_bytes", "sent_bytes"),
	  TX_BYTES, .preference = PREFER_DRIVER },
	{ HW("rx_bytes", "ip4InOctets", "ip6InOctets", "rx_bytes_cnt", "hw_rx_bytes_cnt",
	     "rx_rdma_ucast_bytes", "rx_rdma_mcast_bytes", "rcvd_bytes"),
	  RX_BYTES, .preference = PREFER_DRIVER },
	{ HW("tx_pkts", "ip4OutPkts", "ip6OutPkts", "tx_packets_cnt", "hw_tx_packets_cnt",
	     "tx_rdma_ucast_pkts", "tx_rdma_mcast_pkts", "tx_packets", "tx_pkt", "sent_pkts",
	     "ip4OutSegs", "ip6OutSegs"),
	  TX_PACKETS, .preference = PREFER_DRIVER },
	{ HW("rx_pkts", "ip4InPkts", "ip6InPkts", "rx_packets_cnt", "hw_rx_packets_cnt",
	     "rx_rdma_ucast_pkts", "rx_rdma_mcast_pkts", "rx_packets", "rx_pkt", "rcvd_pkts",
	     "ip4InSegs", "ip6InSegs"),
	  RX_PACKETS, .preference = PREFER_DRIVER },
	/* Behind the PMA, since anyone with privilege can switch mlx5's off or reset them. */
	HW_TRAFFIC("rdma_tx_bytes", "rdma_rx_bytes", "rdma_tx_packets", "rdma_rx_packets",
		   .preference = PREFER_SPARE),
	{ HW("TxWords"), TX_BYTES, .preference = PREFER_SPARE, .scale = 4 },
	{ HW("RxWords"), RX_BYTES, .preference = PREFER_SPARE, .scale = 4 },
	{ HW("TxPkt"), TX_PACKETS, .preference = PREFER_SPARE },
	{ HW("RxPkt"), RX_PACKETS, .preference = PREFER_SPARE },
	{ NETDEV("tx_bytes"), .role = ROLE_TX_BYTES, .preference = PREFER_NETDEV,
	  .help = "All data sent through the netdev, RDMA or not" },
	{ NETDEV("rx_bytes"), .role = ROLE_RX_BYTES, .preference = PREFER_NETDEV,
	  .help = "All data received through the netdev, RDMA or not" },

	/* False zeros */
	{ PMA(PMA_ERROR_FILES, PMA_CAST_FILES), .when = TRAIT_NO_PMA_ERRORS, NOT_FILLED },
	{ PMA("symbol_error", "VL15_dropped", "port_xmit_wait", PMA_CAST_FILES), .when = TRAIT_OPA,
	  NOT_FILLED },

	/* On a switch. Multicast and hosts that have left make this one rise on a sound fabric. */
	{ PMA("port_rcv_switch_relay_errors"), .when = TRAIT_SWITCH, .role = ROLE_DROPS, .bits = 16,
	  .flags = COUNTER_SATURATES | COUNTER_UNCOUNTED, .help = "The switch had no route for a packet" },

	/* The switch port at the far end. The classes' rates stay those of the adapter itself. */
	{ NEIGHBOR("symbol_error", 16), WIRE_ERRORS, REPLACE_CABLE,
	  .help = "The switch saw bit errors on the wire" },
	{ NEIGHBOR("port_rcv_errors", 16), WIRE_ERRORS, REPLACE_CABLE,
	  .help = "The switch received a damaged packet from this port" },
	{ NEIGHBOR("link_error_recovery", 8), RETRAINED, REPLACE_CABLE,
	  .help = "The switch retrained the link" },
	{ NEIGHBOR("local_link_integrity_errors", 4), RETRAINED, REPLACE_CABLE,
	  .help = "The switch saw many bit errors at once" },
	{ NEIGHBOR("excessive_buffer_overrun_errors", 4), RETRAINED,
	  .help = "The switch's receive buffer overran repeatedly",
	  .check = "Compare flow control and MTU with the switch port's." },
	{ NEIGHBOR("link_downed", 8), .role = ROLE_LINK_ERRORS, .help = "The switch saw the link go down" },
	{ NEIGHBOR("port_rcv_remote_physical_errors", 16), .role = ROLE_LINK_ERRORS,
	  .help = "The switch received a packet that was marked bad" },
	{ NEIGHBOR("port_xmit_discards", 16), DROPS, .help = "The switch discarded a packet for this port",
	  .check = "This host does not take its packets in time: check its PCIe link, and the cable." },
	{ NEIGHBOR("port_rcv_switch_relay_errors", 16), .role = ROLE_DROPS,
	  .help = "The switch had no route for a packet from this port" },
	{ NEIGHBOR("port_xmit_constraint_errors", 8), DROPS, MISCONFIGURED },
	{ NEIGHBOR("port_rcv_constraint_errors", 8), DROPS, MISCONFIGURED },
	{ NEIGHBOR("VL15_dropped", 16), .role = ROLE_DROPS,
	  .help = "The switch dropped a subnet management packet, which rarely matters" },
	{ NEIGHBOR("port_xmit_wait", 32), .role = ROLE_CONGESTION, .rule = RULE_NEIGHBOR_WAITS,
	  .help = "Ticks in which the switch had data for this port, but no credits" },

	/* Drops */
	{ HW("rx_roce_discards"), .when = TRAIT_BNXT, DROPS, RX_DISCARD, .flags = COUNTER_STEPPED },
	{ HW("tx_roce_discards", "tx_roce_errors"), .when = TRAIT_BNXT, DROPS, TX_DISCARD,
	  .flags = COUNTER_STEPPED },
	{ HW("out_of_buffer", "rx_out_of_buffer", "resp_rx_outof_buf", "resp_tx_rnr_retry_err",
	     "responder_rnr_nak", "rq_num_rnr", "rq_num_udsdprd", "RNR sent", "send_rnr_err"),
	  DROPS, NO_BUFFER },
	{ HW("rx_drops", "rx_roce_discards", "rx_roce_drops", "ip4InDiscards", "ip6InDiscards",
	     "PktDrop", "RcvHdrOvr#", "RcvOverflow,32"), DROPS, RX_DISCARD },
	{ PMA("port_xmit_discards"), DROPS, TX_DISCARD, STICKS_AT(16), .repeats = "XmitDscd,32" },
	{ HW("tx_roce_discards", "tx_roce_errors", "tx_err_pkt", "XmitDscd,32", "TxDropped,32",
	     "send_err", "ip4OutNoRoutes", "ip6OutNoRoutes"), DROPS, TX_DISCARD },
	{ HW("tx_bps_limit_drop_cnt", "tx_pps_limit_drop_cnt", "tx_disable_drop_cnt",
	     "rx_bps_limit_drop_cnt", "rx_pps_limit_drop_cnt", "rx_disable_drop_cnt",
	     "hw_bps_limit_drop_cnt", "hw_pps_limit_drop_cnt", "hw_disable_drop_cnt",
	     "hw_rx_bps_limit_drop_cnt", "hw_rx_pps_limit_drop_cnt", "hw_rx_disable_drop_cnt"),
	  DROPS, .help = "Dropped by a cloud rate cap, or while disabled",
	  .check = "Compare the traffic with the instance's bandwidth and packet limits." },
	{ PMA("port_xmit_constraint_errors", "port_rcv_constraint_errors"), DROPS, MISCONFIGURED,
	  STICKS_AT(8) },
	{ HW("rx_rdma_mtu_discard_pkts", "rxVlanErrors"), DROPS, MISCONFIGURED },
	{ PMA("VL15_dropped"), .role = ROLE_DROPS, STICKS_AT(16),
	  .help = "A subnet management packet was dropped, which rarely matters" },
	{ ETHTOOL("rx_discards_phy", "rx_stat_discard", "rx_dropped.nic", "frames_rx_dropped"), DROPS,
	  .help = "The Ethernet port had no buffer for a packet",
	  .check = "Check that PFC is on for the RDMA priority at both ends, and the PCIe link." },
	{ ETHTOOL("rx_prio#_discards", "rx_prio#_buf_discard", "rx_prio#_cong_discard",
		  "rx_discard_packets_cos#"), .role = ROLE_DROPS, .flags = COUNTER_UNCOUNTED,
	  .help = "One priority's part of the Ethernet port's discards" },

	/* Retransmission */
	{ HW("out_of_sequence", "oos_drop_count", "resp_rx_outouf_seq", "resp_tx_pkt_seq_err",
	     "responder_oos", "rq_num_oos", "Rcvd Out of order packets", "out_of_seq_request"),
	  RETRANSMITS, .help = "This receiver saw a gap in the sequence",
	  .check = "Packets are lost or reordered on the way in: check switch drops, PFC settings and cabling." },
	{ HW("packet_seq_err", "seq_err_naks_rcvd", "req_rx_pkt_seq_err", "requester_oos_nak",
	     "sq_num_oos", "Nak Sequence Error", "RcSeqNak", "rcvd_seq_err"),
	  RETRANSMITS, .help = "The peer reported a gap in the sequence",
	  .check = "Packets are lost or reordered on the way out: check switch drops, PFC settings and cabling." },
	{ HW("implied_nak_seq_err", "missing_resp", "req_rx_impl_nak_seq_err",
	     "requester_implicit_nak", "Nak Sequence Error Implied"),
	  RETRANSMITS, .help = "A read or atomic response went missing",
	  .check = "Packets are lost on the return path: check switch drops and the peer's link." },
	{ HW("local_ack_timeout_err", "roce_adp_retrans_to", "to_retransmits",
	     "retrans_timeout_events", "tx_rdma_ack_timeout", "requester_timeout", "sq_num_to",
	     "RTO", "RcTimeOut"),
	  RETRANSMITS, .flags = COUNTER_TIMEOUT, .help = "No acknowledgement came in time",
	  .check = "Look for heavy loss, long pauses, a dead peer or too short a QP timeout." },
	{ HW("retrans_pkts", "tcpRetransSegs", "RetransSegs", "ip4RetransSegs", "ip6RetransSegs"),
	  .role = ROLE_RETRANSMITS, .rule = RULE_RESENDS,
	  .help = "A packet was sent again",
	  .check = "The path loses packets: check the peers, their placement and the network between." },
	{ HW("tx_rdma_retx_pkts", "roce_adp_retrans", "RcResend", "completer_retry_err"),
	  RETRANSMITS, .help = "A packet was sent again",
	  .check = "The path loses packets: check switch drops, PFC settings and cabling." },
	{ HW("retrans_bytes", "tx_rdma_retx_bytes"), .role = ROLE_RETRANSMITS,
	  .flags = COUNTER_UNCOUNTED, .help = "Bytes sent again" },
	{ HW("duplicate_request", "dup_req", "resp_rx_dup_request", "responder_dup_request",
	     "dup_rx_requests", "rq_num_dup", "RcDupRew"),
	  RETRANSMITS, .help = "A request arrived twice",
	  .check = "Acknowledgements from this host are lost or late: check the path to the peer." },
	{ HW("rnr_nak_retry_err", "rnr_naks_rcvd", "req_rx_rnr_retry_err", "requester_rnr_nak",
	     "sq_num_rnr", "RNR received", "RnrNak", "rcvd_rnr_err"),
	  RETRANSMITS, .help = "The peer had no buffer and asked for a retry",
	  .check = "The remote application is slow to post receives. The network is not at fault." },
	{ HW("req_transport_retries_exceeded", "max_retry_exceeded", "req_tx_retry_excd_err",
	     "requester_retries_exceeded", "sq_num_tree", "retry_exceeded_err"),
	  .role = ROLE_RETRANSMITS, .rule = RULE_RETRIES_EXCEEDED,
	  .help = "Retries ran out and the QP failed",
	  .check = "Look for a crashed peer, a broken path, or a wrong GID index or MTU." },
	{ HW("req_rnr_retries_exceeded", "requester_rnr_nak_retries_exceeded", "sq_num_rree",
	     "retry_rnr_exceeded_err"),
	  .role = ROLE_RETRANSMITS, .rule = RULE_RNR_EXCEEDED,
	  .help = "Receiver-not-ready retries ran out and the QP failed",
	  .check = "The remote application has stalled: look at the peer's process." },
	{ HW("unresponsive_remote_events"), .role = ROLE_RETRANSMITS, .rule = RULE_UNRESPONSIVE,
	  .help = "A peer stopped answering" },
	{ HW("impaired_remote_conn_events"), .role = ROLE_RETRANSMITS, .rule = RULE_IMPAIRED,
	  .help = "A connection was slowed because its peer answers badly" },

	/* Congestion */
	{ HW("np_ecn_marked_roce_packets", "rx_ecn_marked_pkts", "RxECNMrkd", "rx_rdma_ecn_pkts",
	     "received_ecns"), CONGESTION, ECN_MARKED },
	{ HW("cc_rx_ce_pkts"), CONGESTION, ECN_MARKED, .repeats = "np_ecn_marked_roce_packets" },
	{ HW("np_cnp_sent", "np_cnp_pkts", "tx_cnp_pkts", "cnpSent", "tx_rdma_cnp_pkts",
	     "tx_cnp_pkt", "sent_cnps"), CONGESTION, CNP_SENT },
	{ HW("cc_tx_cnp_pkts"), CONGESTION, CNP_SENT, .repeats = "np_cnp_sent" },
	{ HW("rp_cnp_handled", "rx_cnp_pkts", "cnpHandled", "rx_rdma_cnp_pkts", "rx_cnp_pkt",
	     "received_cnps"), CONGESTION, CNP_HANDLED },
	{ HW("cc_rx_cnp_pkts"), CONGESTION, CNP_HANDLED, .repeats = "rp_cnp_handled" },
	{ HW("received_cnp_count"), CONGESTION, CNP_HANDLED, .repeats = "received_cnps" },
	{ HW("rp_cnp_ignored", "cnpIgnored"), CONGESTION,
	  .help = "A request to slow down was ignored",
	  .check = "Congestion control may be off for that priority." },
	{ HW("roce_slow_restart", "roce_slow_restart_cnps", "roce_slow_restart_trans"),
	  .role = ROLE_CONGESTION,
	  .help = "The sender restarted at a low rate, after loss or idleness" },
	{ PMA("port_xmit_wait"), .role = ROLE_CONGESTION, .rule = RULE_CREDIT_WAIT, .bits = 32,
	  .flags = COUNTER_SATURATES | COUNTER_UNCOUNTED,
	  .help = "Ticks in which data was ready, but the link had no credits" },
	{ HW("TxWait"), .role = ROLE_CONGESTION, .rule = RULE_CREDIT_WAIT, .bits = 64,
	  .flags = COUNTER_UNCOUNTED,
	  .help = "Ticks in which data was ready, but the link had no credits" },
	{ ETHTOOL("rx_prio#_pause", "rx_pause_ctrl_phy", "rx_pfc_ena_frames_pri#", "rx_pause_frames",
		  "link_xoff_rx.nic", "frames_rx_pause", "frames_rx_pripause"),
	  CONGESTION, .help = "Pause frames received", PEER_PAUSED },
	{ ETHTOOL("tx_prio#_pause", "tx_pause_ctrl_phy", "tx_pfc_ena_frames_pri#", "tx_pause_frames",
		  "link_xoff_tx.nic", "frames_tx_pause", "frames_tx_pripause"),
	  CONGESTION, .help = "Pause frames sent", SELF_PAUSED },
	/* On ice, every priority of a traffic class counts each pause of that class. */
	{ ETHTOOL("rx_priority_#_xoff.nic"), CONGESTION, .flags = COUNTER_LARGEST_COUNTS,
	  .help = "Pause frames received", PEER_PAUSED },
	{ ETHTOOL("tx_priority_#_xoff.nic"), CONGESTION, .flags = COUNTER_LARGEST_COUNTS,
	  .help = "Pause frames sent", SELF_PAUSED },
	{ ETHTOOL("rx_global_pause", "tx_global_pause", "rx_pfc_frames", "tx_pfc_frames"),
	  .role = ROLE_CONGESTION, .flags = COUNTER_UNCOUNTED,
	  .help = "Pause frames, which other counters also count" },
	{ ETHTOOL("rx_priority_#_xon.nic", "tx_priority_#_xon.nic", "link_xon_rx.nic",
		  "link_xon_tx.nic"),
	  .role = ROLE_CONGESTION, .flags = COUNTER_UNCOUNTED, .help = "Frames that end a pause" },
	{ ETHTOOL("rx_prio#_pause_duration", "rx_global_pause_duration", "pfc_pri#_rx_duration_us",
		  "rx_pripause_#_1us_count", "rx_pause_1us_count"),
	  .role = ROLE_CONGESTION, .rule = RULE_PAUSED, .flags = COUNTER_UNCOUNTED,
	  .help = "Microseconds for which the network paused this host", PEER_PAUSED },
	{ ETHTOOL("tx_prio#_pause_duration", "tx_global_pause_duration", "pfc_pri#_tx_duration_us",
		  "tx_pripause_#_1us_count"),
	  .role = ROLE_CONGESTION, .rule = RULE_PAUSED, .flags = COUNTER_UNCOUNTED | COUNTER_OWN_PAUSE,
	  .help = "Microseconds for which this host paused the network", SELF_PAUSED },
	{ ETHTOOL("tx_pause_storm_warning_events", "tx_pause_storm_error_events",
		  "continuous_pause_events", "continuous_roce_pause_events"),
	  .role = ROLE_CONGESTION, .rule = RULE_PAUSE_STORM, .flags = COUNTER_OWN_PAUSE,
	  .help = "This host paused the network without a break", SELF_PAUSED },
	{ ETHTOOL("rx_prio#_marked"), .role = ROLE_CONGESTION, .flags = COUNTER_UNCOUNTED,
	  .help = "Packets that this adapter marked with ECN as its buffer filled" },

	/* Link faults */
	{ HW("rx_roce_errors"), .when = TRAIT_BNXT, LINK_ERRORS, DAMAGED, .flags = COUNTER_STEPPED },
	{ PMA("link_downed"), LINK_DOWNED, STICKS_AT(8), .repeats = "SwLinkDown,32" },
	{ HW("link_downed", "SwLinkDown,32"), LINK_DOWNED },
	{ ETHTOOL("link_down_events_phy", "link_down_events"), LINK_DOWNED, .repeats = "link_downed" },
	{ PMA("link_error_recovery"), RETRAINED, STICKS_AT(8),
	  .help = "The link retrained and recovered", .check = "The cable is marginal: reseat or replace it." },
	{ PMA("symbol_error"), WIRE_ERRORS, BIT_ERRORS, STICKS_AT(16) },
	{ PMA("local_link_integrity_errors"), RETRAINED, BIT_ERRORS, STICKS_AT(4) },
	{ ETHTOOL("rx_symbol_err_phy"), WIRE_ERRORS, BIT_ERRORS },
	{ ETHTOOL("rx_pcs_symbol_err_phy", "rx_fec_uncorrectable_blocks"), WIRE_ERRORS,
	  .help = "Bit errors that FEC could not correct", REPLACE_CABLE },
	{ ETHTOOL("rx_corrected_bits_phy"), .role = ROLE_LINK_ERRORS, .rule = RULE_CORRECTED_BITS,
	  .flags = COUNTER_UNCOUNTED, .help = "Bits that FEC corrected, as it does on every fast link",
	  REPLACE_CABLE },
	{ ETHTOOL("rx_err_lane_#_phy"), .role = ROLE_LINK_ERRORS, .flags = COUNTER_UNCOUNTED,
	  .help = "One lane's part of the bits that FEC corrected" },
	{ ETHTOOL("fec_corrected_blocks"), .role = ROLE_LINK_ERRORS, .flags = COUNTER_UNCOUNTED,
	  .help = "Blocks that FEC corrected, as it does on every fast link" },
	{ ETHTOOL("fec_uncorrectable_blocks"), WIRE_ERRORS, .flags = COUNTER_UNCOUNTED | COUNTER_UNPROVEN,
	  .help = "Blocks that FEC could not correct", REPLACE_CABLE },
	{ ETHTOOL("module_bus_stuck", "module_bad_shorted"), RETRAINED,
	  .help = "The transceiver failed", REPLACE_CABLE },
	{ ETHTOOL("module_high_temp"), .rule = RULE_MODULE_HOT,
	  .help = "The transceiver passed its highest temperature" },
	{ PMA("port_rcv_errors"), WIRE_ERRORS, DAMAGED, STICKS_AT(16) },
	{ HW("rx_icrc_encapsulated", "rx_roce_errors", "rx_err_pkt", "CRC errors",
	     "ip4InTruncatedPkts", "ip6InTruncatedPkts", "tcpInProtoErrors", "tcpInOptErrors",
	     "InProtoErrors", "InOptErrors"), LINK_ERRORS, DAMAGED, .bits = 64 },
	{ ETHTOOL("rx_crc_errors_phy", "rx_fcs_err_frames", "rx_crc_errors.nic", "frames_rx_bad_fcs"),
	  WIRE_ERRORS, DAMAGED },
	{ PMA("port_rcv_remote_physical_errors"), LINK_ERRORS, STICKS_AT(16),
	  .help = "A packet was marked bad upstream",
	  .check = "Another link on the path is damaging packets: scan the fabric's error counters." },
	{ PMA("excessive_buffer_overrun_errors"), RETRAINED, STICKS_AT(4),
	  .help = "The receive buffer overran repeatedly",
	  .check = "Compare flow control and MTU with the switch port's." },
	{ PMA("port_rcv_switch_relay_errors"), LINK_ERRORS, STICKS_AT(16),
	  .help = "A switch could not forward a packet", .check = "Check the subnet's routing." },

	/* PCIe. The AER counts are sums over the adapter and the bridges above it. */
	{ HW("aer_dev_correctable"), .rule = RULE_PCIE_CORRECTED, .help = "PCIe corrected an error" },
	{ HW("aer_dev_nonfatal"), .rule = RULE_PCIE_ERRORS, .help = "A PCIe transaction failed" },
	{ HW("aer_dev_fatal"), .rule = RULE_PCIE_FATAL, .help = "A PCIe link failed" },
	/* What the root port has counted, less what the devices below it have. */
	{ HW("aer_rootport_fatal"), .rule = RULE_PCIE_FATAL, .help = "The adapter's PCIe link failed" },
	{ HW("aer_rootport_shared_fatal"), .rule = RULE_PCIE_FATAL_NEARBY, .help = "A PCIe link below the adapter's root port failed" },
	{ ETHTOOL("rx_pci_signal_integrity", "tx_pci_signal_integrity"), .rule = RULE_PCIE_CORRECTED,
	  .help = "The adapter's PCIe link had to recover" },
	{ ETHTOOL("outbound_pci_stalled_rd_events", "outbound_pci_stalled_wr_events"),
	  .rule = RULE_PCIE_STALLS, .help = "Seconds in which the adapter waited for PCIe over 30% of the time" },
	{ ETHTOOL("outbound_pci_buffer_overflow"), DROPS,
	  .help = "A packet was dropped because PCIe could not keep up", SELF_PAUSED },

	/* Application and adapter errors */
	{ HW("req_cqe_error", "resp_cqe_error", "resp_remote_access_errors"), .when = TRAIT_BNXT,
	  .role = ROLE_APP_ERRORS, .flags = COUNTER_UNCOUNTED, .help = "A sum of other error counters" },
	{ HW("req_cqe_error"), APP_ERRORS, COMPLETION_ERROR, .minus = "req_cqe_flush_error",
	  .flags = COUNTER_FAILED_REQUEST },
	{ HW("resp_cqe_error"), APP_ERRORS, COMPLETION_ERROR, .minus = "resp_cqe_flush_error" },
	{ HW("req_rx_cqe_err"), APP_ERRORS, COMPLETION_ERROR, .minus = "req_rx_cqe_flush",
	  .flags = COUNTER_FAILED_REQUEST },
	{ HW("resp_rx_cqe_err"), APP_ERRORS, COMPLETION_ERROR, .minus = "resp_rx_cqe_flush" },
	{ HW("rdma_read_wr_err", "rdma_write_wr_err"), APP_ERRORS, COMPLETION_ERROR },
	{ HW("req_cqe_flush_error", "resp_cqe_flush_error", "req_rx_cqe_flush", "resp_rx_cqe_flush",
	     "sq_num_wrfe", "rq_num_wrfe"), .role = ROLE_APP_ERRORS, .flags = COUNTER_UNCOUNTED,
	  .help = "Queued work was flushed, which is normal when a job ends" },
	{ HW("req_remote_access_errors", "remote_access_err", "req_rx_rmt_acc_err",
	     "nak_access_error", "sq_num_rae"),
	  APP_ERRORS, .help = "The peer refused access to its memory",
	  .check = "The application used a stale key or a wrong address, or lacks permission." },
	{ HW("resp_remote_access_errors", "res_rx_invalid_rkey", "res_rx_domain_err",
	     "res_rx_no_perm", "res_rx_range_err", "res_tx_invalid_rkey", "res_tx_domain_err",
	     "res_tx_no_perm", "res_tx_range_err", "resp_tx_rmt_acc_err",
	     "responder_rem_access_error", "rq_num_rae"),
	  APP_ERRORS, .help = "This host refused access to its memory",
	  .check = "Memory may have been deregistered while a peer still uses it." },
	{ HW("req_remote_invalid_request", "remote_invalid_req_err", "remote_op_err",
	     "res_opcode_err", "req_rx_rmt_req_err", "req_rx_oper_err", "resp_rx_inval_request",
	     "nak_inv_req", "nak_opp_error", "sq_num_rire", "rq_num_rire", "sq_num_roe"),
	  APP_ERRORS, .help = "A request was invalid or could not be carried out",
	  .check = "Compare the QP settings of the two ends." },
	{ HW("resp_local_length_error", "res_length_mismatch", "res_exceeds_wqe",
	     "resp_rx_loc_len_err", "responder_local_len_error", "rq_num_lle", "sq_num_lle"),
	  APP_ERRORS, .help = "A message did not fit its buffer",
	  .check = "Compare the MTU at the two ends, and then the application's receive buffers with its message sizes." },
	{ HW("local_protection_err", "local_qp_op_err", "mem_mgmt_op_err", "req_tx_loc_acc_err",
	     "req_tx_loc_oper_err", "req_tx_mem_mgmt_err", "requestor_local_prot_error",
	     "responder_malformed_wqe", "sq_num_lpe", "rq_num_lpe", "sq_num_lqpoe", "rq_num_lqpoe"),
	  APP_ERRORS, .help = "A local request was faulty",
	  .check = "The application used a wrong local key or built a bad request." },
	{ HW("bad_resp_err", "res_exceed_max", "res_unaligned_atomic", "res_rem_inv_err", "res_irrq_oflow",
	     "res_unsup_opcode", "res_wqe_format_err", "res_cq_load_err", "res_srq_err",
	     "res_srq_load_err", "res_cmp_err", "res_invalid_dup_rkey"),
	  APP_ERRORS, .help = "A request or a response could not be handled",
	  .check = "Read the application's log for the completion status." },
	{ HW("num_cqovf"), APP_ERRORS, .help = "A completion queue overflowed",
	  .check = "The application polls too slowly, or its completion queue is too short." },
	{ HW("reg_mr_err", "create_qp_err", "create_cq_err", "create_ah_err", "alloc_pd_err",
	     "alloc_ucontext_err", "mmap_err"),
	  APP_ERRORS, .help = "A resource could not be created",
	  .check = "Check the locked-memory limit (ulimit -l) and the device's limits." },
	{ HW("unrecoverable_err", "res_tx_pci_err", "res_rx_pci_err", "res_mem_err",
	     "general_hw_error", "total_fatal_error", "no_completion_cmds"),
	  .role = ROLE_APP_ERRORS, .rule = RULE_ADAPTER_ERRORS,
	  .help = "The adapter or its bus failed",
	  .check = "Read the kernel log for PCIe, IOMMU and firmware faults." },
	{ HW("cmds_err"), APP_ERRORS, .help = "The adapter refused an admin command",
	  .check = "Read the kernel log." },

	/* Levels */
	{ HW("active_pds", "active_ahs", "active_qps", "active_rc_qps", "active_ud_qps",
	     "active_srqs", "active_cqs", "active_mrs", "active_mws", "DRIVER_CtxtsOpen"),
	  .flags = COUNTER_GAUGE, .help = "How many exist now" },
	{ HW("watermark_pds", "watermark_ahs", "watermark_qps", "watermark_rc_qps",
	     "watermark_ud_qps", "watermark_srqs", "watermark_cqs", "watermark_mrs", "watermark_mws"),
	  .flags = COUNTER_GAUGE, .help = "The most that have existed at once" },
	{ HW("db_fifo_register"), .flags = COUNTER_GAUGE, .help = "A raw doorbell register" },
	{ HW("current_rate"), .flags = COUNTER_GAUGE, .help = "The rate that congestion control allows" },

	/* Others that deserve an explanation */
	{ HW("rx_write_requests"), .flags = COUNTER_READ_FIRST, .bits = 32,
	  .help = "RDMA write requests received" },
	{ HW("rx_read_requests", "rx_atomic_requests", "rx_dct_connect"), .bits = 32,
	  .help = "Requests of this kind received" },
	{ PMA(PMA_CAST_FILES), .help = "Part of the port's packets" },
	{ HW("send_bytes", "recv_bytes", "rdma_read_bytes", "rdma_read_resp_bytes",
	     "rdma_write_bytes", "rdma_write_recv_bytes"), .help = "One operation's part of the data" },
	{ HW("send_wrs", "recv_wrs", "rdma_read_wrs", "rdma_write_wrs", "rdma_sends", "rdma_recvs"),
	  .help = "Messages of this kind" },
	{ HW("ack_deferred"), .help = "Responses queued for later, which is normal" },
	{ HW("keep_alive_rcvd", "submitted_cmds", "completed_cmds"),
	  .help = "Admin traffic, which rises on a healthy device" },

	/* GPUs, under names of our own, which recordings hold */
	{ GPU("busy_percent", GPU_BUSY_PERCENT), .flags = COUNTER_GAUGE, .help = "The time in which a kernel ran" },
	{ GPU("memory_used_bytes", GPU_MEMORY_USED), .flags = COUNTER_GAUGE, .help = "Memory in use" },
	{ GPU("memory_total_bytes", GPU_MEMORY_TOTAL), .flags = COUNTER_GAUGE, .help = "All of its memory" },
	{ GPU("clock_mhz", GPU_CLOCK_MHZ), .flags = COUNTER_GAUGE, .help = "The compute units' clock" },
	{ GPU("power_mw", GPU_POWER_MW), .flags = COUNTER_GAUGE, .help = "The power that it draws" },
	{ GPU("celsius", GPU_CELSIUS), .flags = COUNTER_GAUGE, .help = "Its temperature" },
	{ GPU("slowdowns", GPU_SLOWDOWNS), .flags = COUNTER_GAUGE | COUNTER_ZERO_TELLS,
	  .help = "The troubles that hold its clock down" },
	{ GPU("limits", GPU_LIMITS), .flags = COUNTER_GAUGE, .help = "The other things that do" },
	{ GPU("pcie_tx_bytes_per_s", GPU_PCIE_TX), .flags = COUNTER_GAUGE, .help = "Traffic from it over PCIe" },
	{ GPU("pcie_rx_bytes_per_s", GPU_PCIE_RX), .flags = COUNTER_GAUGE, .help = "Traffic to it over PCIe" },
	{ GPU("tensor_percent", GPU_TENSOR_PERCENT), .flags = COUNTER_GAUGE, .help = "The time in which its tensor cores worked" },
	{ GPU("memory_errors", GPU_MEMORY_ERRORS), .rule = RULE_GPU_MEMORY_ERRORS, .help = "Its memory had an error that ECC could not correct" },
	{ GPU("remap_failed", GPU_REMAP_FAILED), .flags = COUNTER_GAUGE | COUNTER_ZERO_TELLS, .help = "A row of its memory could not be remapped" },
	{ GPU("recovery_action", GPU_RECOVERY_ACTION), .flags = COUNTER_GAUGE | COUNTER_ZERO_TELLS, .help = "What its driver says that it needs" },
	{ GPU("xids", GPU_XIDS), .help = "Xid events that no application caused" },
	{ GPU("last_xid", GPU_LAST_XID), .flags = COUNTER_GAUGE, .help = "The number of the last of those" },
	{ GPU("application_xids", GPU_APPLICATION_XIDS), .help = "Xid events that an application caused" },
	{ GPU("last_application_xid", GPU_LAST_APPLICATION_XID), .flags = COUNTER_GAUGE, .help = "The number of the last of those" },
	{ GPU_AER("corrected", GPU_AER_CORRECTED), .rule = RULE_PCIE_CORRECTED, .help = "PCIe corrected an error, at the GPU or above it" },
	{ GPU_AER("nonfatal", GPU_AER_NONFATAL), .rule = RULE_PCIE_ERRORS, .help = "A PCIe transaction was lost, at the GPU or above it" },
	{ GPU_AER("fatal", GPU_AER_FATAL), .rule = RULE_PCIE_FATAL, .help = "A PCIe link failed, at the GPU or above it" },
	{ GPU_AER("rootport_fatal", GPU_AER_UNCLAIMED), .rule = RULE_PCIE_FATAL_NEARBY, .help = "A PCIe link failed below the GPU's root port" },
	{ GPU("pcie_lanes", GPU_PCIE_LANES), .flags = COUNTER_GAUGE, .help = "The width of its PCIe link" },
	{ GPU("pcie_mtps", GPU_PCIE_MTPS), .flags = COUNTER_GAUGE, .help = "The speed of that link" },
	{ GPU_LINK("state", LINK_STATE), .flags = COUNTER_GAUGE | COUNTER_ZERO_TELLS, .help = "Down, up or asleep" },
	{ GPU_LINK("mbps", LINK_MBPS), .flags = COUNTER_GAUGE, .help = "The link's speed" },
	{ GPU_LINK("tx_bytes", LINK_TX_BYTES), .help = "Data sent" },
	{ GPU_LINK("rx_bytes", LINK_RX_BYTES), .help = "Data received" },
	{ GPU_LINK("errors", LINK_DAMAGES), .rule = RULE_GPU_LINK_ERRORS, .help = "Data arrived damaged" },
	{ GPU_LINK("replays", LINK_REPLAYS), .rule = RULE_GPU_LINK_ERRORS, .help = "Data was sent again" },
	{ GPU_LINK("recoveries", LINK_RECOVERIES), .rule = RULE_GPU_LINK_RETRAINED, .help = "The link retrained" },
};
/* clang-format on */

const size_t counter_table_size = ARRAY_SIZE(counter_table);
