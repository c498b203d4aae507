/* Every rule, its thresholds and its reason. The man page's list is printed from here. */
#include "health/rules.h"

#define RATE_EVIDENCE .evidence = { "per_s", "share_of_packets" }
#define RATE_MESSAGE .message = "%c at %r[ (%p of packets)]. %h", RATE_EVIDENCE
#define PLAIN_RATE_MESSAGE .message = "%c at %r. %h", RATE_EVIDENCE
#define COUNT_MESSAGE .message = "%c rose by %n. %h", .evidence = { "rise" }, .counts = true
#define CHECK_BUS                                                                                  \
	.hint = "The kernel log and lspci -vv name the link. Reseat the adapter or its riser."
#define FIND_LINK                                                                                  \
	.hint = "Compare the link's and PCIe's speed and width, the errors and the pauses sent "   \
		"along this rail, and then its switch's ports."
#define FIND_RANK                                                                                  \
	.hint = "Find the rank that the others wait for, by each rank's stack or PyTorch's "       \
		"flight "                                                                          \
		"recorder. ncclras can tell too, but querying it has crashed jobs."
#define TAKE_STACK                                                                                 \
	.hint = "Take that process's stack, as with py-spy dump or gdb, before the job is ended."
#define WAIT_EVIDENCE .evidence = { "pid", "rank", "share", "others_share" }
#define CHECK_STUCK_GPU                                                                            \
	.hint = "Read the kernel log. If NVML is only slow to start, turn on persistence mode: "   \
		"nvidia-smi -pm 1."
#define CHECK_GPU_LINK                                                                             \
	.hint = "Read nvidia-smi nvlink -s and -e, and the logs of the kernel and the fabric "     \
		"manager."
#define XID_MESSAGE .message = "Xid %g{: %w}", .evidence = { "xid" }
#define RESET_FOR_MEMORY                                                                           \
	.hint = "Reset the GPU between jobs, which remaps the row. If that happens again, "        \
		"replace it."
#define STALL_EVIDENCE .evidence = { "quiet_s", "processes", "failed_qps", "step_s" }
#define STATE_MESSAGE                                                                              \
	.message = "The state went from %s to %s", .evidence = { "from_state", "to_state" }

/* clang-format off */
const struct rule rules[RULE_COUNT] = {
	[RULE_LINK_ERRORS] = {
		.name = "link_errors", .id = FINDING_LINK_ERRORS, .blame = BLAME_ERRORS, .severity = SEVERITY_WARNING, .hold_s = 13, .per_s = 5, .storm_s = 60,
		PLAIN_RATE_MESSAGE,
		.when = "Packets that arrive damaged or cannot be forwarded",
		.reason = "A sound link has a stray error now and then, but never a steady flow." },
	[RULE_BIT_ERRORS] = {
		.name = "bit_errors", .id = FINDING_LINK_ERRORS, .blame = BLAME_ERRORS, .severity = SEVERITY_WARNING, .hold_s = 13, .per_s = 5, .steady_per_hour = 120,
		PLAIN_RATE_MESSAGE,
		.when = "Symbol and CRC errors, and those that FEC could not correct",
		.reason = "A sound link has a stray error now and then. 120 an hour is the customary limit." },
	[RULE_RETRAINED] = {
		.name = "retrained", .id = FINDING_LINK_ERRORS, .blame = BLAME_ERRORS, .severity = SEVERITY_WARNING, .hold_s = 20,
		COUNT_MESSAGE,
		.when = "The link retrained or lost its integrity, or its transceiver failed",
		.reason = "A sound link does none of that." },
	[RULE_CORRECTED_BITS] = {
		.name = "corrected_bits", .id = FINDING_LINK_ERRORS, .severity = SEVERITY_WARNING, .hold_s = 20,
		.info_per_s = 1e-5, .per_s = 1e-4, .of_link = true,
		.message = "FEC corrects %e of the bits (%c)", .evidence = { "bit_error_ratio" },
		.when = "FEC corrects 1 bit in 10,000; an info from 1 in 100,000",
		.reason = "Ethernet's RS-FEC fails at about 2.4 in 10,000." },
	[RULE_MEMBER_DOWNED] = {
		.name = "member_downed", .id = FINDING_LINK_DEGRADED, .severity = SEVERITY_WARNING, .hold_s = 13,
		.message = "A member of the bond went down (%c)", RATE_EVIDENCE,
		.hint = "Check that member's cable, transceiver and switch port.",
		.when = "The link of a bond's member went down",
		.reason = "The bond carries on, at a part of its speed." },
	[RULE_PCIE_CORRECTED] = {
		.name = "pcie_corrected", .id = FINDING_PCIE_ERRORS, .blame = BLAME_ERRORS, .severity = SEVERITY_WARNING, .hold_s = 20, .per_s = 5, .steady_per_hour = 120,
		PLAIN_RATE_MESSAGE, CHECK_BUS,
		.when = "Errors that PCIe corrected, on the adapter's link or one above it",
		.reason = "Each is a replay or a retraining, and a steady flow is a bad contact." },
	[RULE_PCIE_ERRORS] = {
		.name = "pcie_errors", .id = FINDING_PCIE_ERRORS, .blame = BLAME_ERRORS, .severity = SEVERITY_WARNING, .hold_s = 20,
		COUNT_MESSAGE, CHECK_BUS,
		.when = "An error that PCIe could not correct",
		.reason = "A transaction was lost." },
	[RULE_PCIE_FATAL] = {
		.name = "pcie_fatal", .id = FINDING_PCIE_ERRORS, .blame = BLAME_BROKEN, .severity = SEVERITY_FAULT, .hold_s = 60,
		COUNT_MESSAGE, CHECK_BUS,
		.when = "A fatal PCIe error",
		.reason = "The kernel resets the link, and the adapter with it." },
	[RULE_PCIE_FATAL_NEARBY] = {
		.name = "pcie_fatal_nearby", .id = FINDING_PCIE_ERRORS, .blame = BLAME_ERRORS, .severity = SEVERITY_WARNING, .hold_s = 60,
		COUNT_MESSAGE, CHECK_BUS,
		.when = "The root port has counted a fatal PCIe error, and the adapter is one of several devices below it",
		.reason = "Before Linux 6.16 such an error is counted on no device, so it may be the adapter's or a neighbour's." },
	[RULE_PCIE_STALLS] = {
		.name = "pcie_stalls", .id = FINDING_PCIE_ERRORS, .blame = BLAME_ERRORS, .severity = SEVERITY_WARNING, .hold_s = 20, .per_s = 0.75,
		PLAIN_RATE_MESSAGE,
		.hint = "Check ACS, the IOMMU and relaxed ordering, and that the program uses the memory, and any GPU, nearest to the adapter.",
		.when = "Seconds in which the adapter stalled on PCIe",
		.reason = "A burst stalls now and then. Stalls in most seconds mean that the bus is the limit." },
	[RULE_MODULE_HOT] = {
		.name = "module_hot", .id = FINDING_OVERHEATING, .blame = BLAME_ERRORS, .severity = SEVERITY_WARNING, .hold_s = 60,
		COUNT_MESSAGE,
		.hint = "Check the fans and the airflow around the transceiver.",
		.when = "The adapter reports that its transceiver has overheated",
		.reason = "It may switch the transceiver off." },
	[RULE_UNRESPONSIVE] = {
		.name = "unresponsive", .id = FINDING_PEER_UNRESPONSIVE, .blame = BLAME_PEER, .severity = SEVERITY_WARNING, .hold_s = 20,
		PLAIN_RATE_MESSAGE,
		.hint = "Check the remote instance, and that the security group allows all traffic within itself.",
		.when = "EFA gets no answer from a peer",
		.reason = "EFA's ports are always active, so this is its only sign of a broken path. A peer that crashed does the same." },
	[RULE_IMPAIRED] = {
		.name = "impaired", .id = FINDING_PEER_UNRESPONSIVE, .severity = SEVERITY_WARNING, .hold_s = 20, .per_s = 1,
		PLAIN_RATE_MESSAGE,
		.hint = "Check the remote instance and its placement group.",
		.when = "EFA slows a connection to a peer that answers badly",
		.reason = "These count connections, and not packets." },
	[RULE_LINK_DOWNED] = {
		.name = "link_downed", .id = FINDING_LINK_DOWN, .blame = BLAME_BROKEN, .severity = SEVERITY_FAULT, .hold_s = 5,
		.message = "The link went down and has come back", .evidence = { "downs" },
		.hint = "Connections may have failed. Check the cable, the transceiver and the switch's log.",
		.when = "The link was down for a moment",
		.reason = "A short outage, even one that only a counter saw, breaks connections." },
	[RULE_DROPS] = {
		.name = "drops", .id = FINDING_DROPS, .severity = SEVERITY_WARNING, .hold_s = 13, .per_s = 100, .storm_s = 10,
		RATE_MESSAGE,
		.when = "Dropped packets",
		.reason = "Each drop stalls a QP for a timeout, so the count matters whatever the traffic. A few come with every job's start and end." },
	[RULE_RETRANSMITS] = {
		.name = "retransmits", .id = FINDING_RETRANSMITS, .severity = SEVERITY_WARNING, .hold_s = 10,
		.per_s = 10, .share = 0.001, .blind_per_s = 1000, .storm_s = 600,
		RATE_MESSAGE,
		.when = "Sequence errors, timeouts and retries",
		.reason = "Go-back-N resends a whole window for one loss, so a loss in a thousand already costs much of the throughput." },
	[RULE_RESENDS] = {
		.name = "resends", .id = FINDING_RETRANSMITS, .severity = SEVERITY_WARNING, .hold_s = 10,
		.per_s = 100, .share = 0.1, .blind_per_s = 100000,
		RATE_MESSAGE,
		.when = "Retransmits on EFA and iWARP",
		.reason = "These transports expect loss and resend selectively." },
	[RULE_RETRIES_EXCEEDED] = {
		.name = "retries_exceeded", .id = FINDING_RETRIES_EXCEEDED, .blame = BLAME_PEER, .severity = SEVERITY_WARNING, .hold_s = 20,
		PLAIN_RATE_MESSAGE,
		.when = "Retries ran out",
		.reason = "The QP is dead, but a peer that crashed does that to a sound node." },
	[RULE_RNR_EXCEEDED] = {
		.name = "rnr_exceeded", .id = FINDING_RETRIES_EXCEEDED, .severity = SEVERITY_WARNING, .hold_s = 20,
		PLAIN_RATE_MESSAGE,
		.when = "Receiver-not-ready retries ran out",
		.reason = "The peer answered, so the link is not to blame." },
	[RULE_TIMED_OUT] = {
		.name = "timed_out", .id = FINDING_RETRIES_EXCEEDED, .blame = BLAME_PEER, .severity = SEVERITY_WARNING, .hold_s = 20,
		.message = "%n requests failed (%c) after %n timeouts, so retries probably ran out",
		.evidence = { "failed_requests", "timeouts" },
		.hint = "Look for a crashed peer, a broken path, or a wrong GID index or MTU.",
		.when = "Requests fail within 30 s of five or more timeouts, on a driver that does not count exhausted retries",
		.reason = "That is all that such a driver shows of completion error 12." },
	[RULE_RETRIES_ON_BAD_LINK] = {
		.name = "retries_on_bad_link", .id = FINDING_RETRIES_EXCEEDED, .severity = SEVERITY_FAULT, .hold_s = 5,
		.message = "Retries ran out and a QP failed, while this port's link went down or had errors",
		.hint = "Replace the cable or its transceivers.",
		.when = "Retries ran out beside a link_down, link_flap or link_errors above info on the same port",
		.reason = "The link has killed a job." },
	[RULE_APP_ERRORS] = {
		.name = "app_errors", .id = FINDING_APP_ERRORS, .severity = SEVERITY_WARNING, .hold_s = 10, .per_s = 10, .storm_s = 600,
		PLAIN_RATE_MESSAGE,
		.when = "Failed work other than flushes",
		.reason = "A job that is killed leaves a few errors and many flushes; a steady flow is a bug." },
	[RULE_ADAPTER_ERRORS] = {
		.name = "adapter_errors", .id = FINDING_APP_ERRORS, .blame = BLAME_ERRORS, .severity = SEVERITY_WARNING, .hold_s = 20,
		PLAIN_RATE_MESSAGE,
		.when = "Adapter or bus errors",
		.reason = "A sound adapter has none." },
	[RULE_CONGESTION] = {
		.name = "congestion", .id = FINDING_CONGESTION, .severity = SEVERITY_INFO, .hold_s = 13,
		.info_per_s = 100, .per_s = 100,
		RATE_MESSAGE,
		.when = "ECN marks, CNPs and pause frames",
		.reason = "This is flow control at work. It explains a low rate, and is no fault of the node." },
	[RULE_CREDIT_WAIT] = {
		.name = "credit_wait", .id = FINDING_CONGESTION, .severity = SEVERITY_INFO, .hold_s = 10,
		.info_per_s = 1e6, .per_s = 1e6,
		.message = "%c at %n ticks/s. The link waits for credits",
		.evidence = { "ticks_per_s" },
		.hint = "The fabric is congested, or the receiver is slow.",
		.when = "Ticks spent waiting for credits",
		.reason = "A tick's length depends on the device, so only a comparison between ports means much." },
	[RULE_NEIGHBOR_WAITS] = {
		.name = "neighbor_waits", .id = FINDING_CONGESTION, .severity = SEVERITY_INFO, .hold_s = 10,
		.info_per_s = 1e6, .per_s = 1e6,
		.message = "%c at %n ticks/s. The switch waits for this port's credits",
		.evidence = { "ticks_per_s" },
		.hint = "This host is the slow receiver: check its PCIe link, NUMA placement and memory bandwidth.",
		.when = "With --neighbors, ticks that the switch spent waiting for this port's credits",
		.reason = "It tells a slow receiver from a congested fabric." },
	[RULE_PAUSED] = {
		.name = "paused", .id = FINDING_CONGESTION, .severity = SEVERITY_WARNING, .hold_s = 20,
		.info_per_s = 1e4, .per_s = 2.5e5, .unit = 1e-6,
		.message = "The link is paused %p of the time (%c)",
		.evidence = { "paused_share" },
		.when = "Microseconds paused by PFC",
		.reason = "A link that is paused a quarter of the time has lost a quarter of its capacity." },
	[RULE_PAUSE_STORM] = {
		.name = "pause_storm", .id = FINDING_CONGESTION, .severity = SEVERITY_WARNING, .hold_s = 20,
		PLAIN_RATE_MESSAGE,
		.when = "Pause storms",
		.reason = "One host that stops receiving can stall the whole fabric." },
	[RULE_LINK_DOWN] = {
		.name = "link_down", .id = FINDING_LINK_DOWN, .blame = BLAME_BROKEN, .severity = SEVERITY_FAULT,
		.message = "The link was up and is now %s",
		.evidence = { "state" },
		.hint = "Check the cable, the transceiver and the switch port; then, on InfiniBand, the subnet manager.",
		.when = "A port that was active no longer is",
		.reason = "Its totals show that it was active, so a restart of rdmatop changes nothing: 1 GB is enough. It is an info on a virtual function beside its adapter, on a representor and on a fabric manager's function." },
	[RULE_RAIL_DOWN] = {
		.name = "rail_down", .id = FINDING_LINK_DOWN, .blame = BLAME_BROKEN, .severity = SEVERITY_WARNING,
		.message = "The link is down[, while %g peer ports are up]", .evidence = { "active_twins" },
		.hint = "Check the cable, the transceiver and the switch port. If it is meant to be unused, leave it out with -x.",
		.when = "A rail is down, and has carried no traffic since its driver was loaded",
		.reason = "It may have been taken out of use. --expect-ports makes it a fault." },
	[RULE_SPARE_DOWN] = {
		.name = "spare_down", .id = FINDING_LINK_DOWN, .severity = SEVERITY_INFO, .info = INFO_STAYS,
		.message = "The link is down[, while %g peer ports are up]", .evidence = { "active_twins" },
		.hint = "It is taken for a spare. If it is not, check its cable.",
		.when = "A spare is down beside three or more active ports like it",
		.reason = "The rails are complete without it." },
	[RULE_FUNCTION_DOWN] = {
		.name = "function_down", .id = FINDING_LINK_DOWN, .severity = SEVERITY_INFO, .info = INFO_STAYS,
		.message = "The link was up and is now %s", .evidence = { "state" },
		.hint = "That is usual when the pod, the guest or the service that used it ends." },
	[RULE_INACTIVE] = {
		.name = "inactive", .id = FINDING_LINK_INACTIVE, .blame = BLAME_BROKEN, .severity = SEVERITY_WARNING, .for_s = 5,
		.message = "The link is up, and the port is still %s", .evidence = { "state" },
		.hint = "On InfiniBand no subnet manager has configured it. On Ethernet, bring its netdev up and give it an address.",
		.when = "For 5 s, or since the start, an InfiniBand port or an Ethernet rail has a link and is not active",
		.reason = "It carries no traffic." },
	[RULE_HALF_BOND] = {
		.name = "half_bond", .id = FINDING_LINK_DEGRADED, .blame = BLAME_NARROW, .severity = SEVERITY_WARNING, .hold_s = 7,
		.message = "The bond has %g of its %g members; down: %w", .evidence = { "members_up", "members" },
		.hint = "Check that member's cable, transceiver and switch port.",
		.when = "A member of an active port's bond is down",
		.reason = "The port stays active, with a part of its speed or without its standby." },
	[RULE_LINK_FLAP] = {
		.name = "link_flap", .id = FINDING_LINK_FLAP, .blame = BLAME_BROKEN, .severity = SEVERITY_WARNING, .hold_s = 60, .for_s = 600,
		.message = "The link has gone down %g times in %t",
		.evidence = { "downs", "within_s" },
		.hint = "Reseat or replace the cable and its transceivers.",
		.when = "The link went down again within 10 minutes",
		.reason = "Once may be maintenance." },
	[RULE_SLOWER_THAN_PEERS] = {
		.name = "slower_than_peers", .id = FINDING_LINK_DEGRADED, .blame = BLAME_NARROW, .severity = SEVERITY_WARNING, .hold_s = 7, .ratio = 0.8, .for_s = 5,
		.message = "The link runs at %g Gb/s, and its peer ports at %g[. It is on %a]",
		.evidence = { "link_gbps", "peers_gbps", "lanes" },
		.hint = "It trained to a lower speed or width: reseat the cable, and compare the switch port's settings.",
		.when = "A rail's speed is under 80% of the other rails', and not so on every host",
		.reason = "A collective runs at its slowest rail's pace." },
	[RULE_SLOWER_BY_DESIGN] = {
		.name = "slower_by_design", .id = FINDING_LINK_DEGRADED, .severity = SEVERITY_INFO, .info = INFO_STAYS, .hold_s = 7,
		.message = "The link runs at %g Gb/s, and its peer ports at %g", .evidence = { "link_gbps", "peers_gbps" },
		.hint = "It is taken for a storage or management port. If it is a rail, reseat its cable.",
		.when = "Likewise, a port of the rails' model that is no rail",
		.reason = "The rails are complete without it, or it idles while they work and has not been busy for 15 s." },
	[RULE_SLOWER_THAN_BEFORE] = {
		.name = "slower_than_before", .id = FINDING_LINK_DEGRADED, .blame = BLAME_NARROW, .severity = SEVERITY_WARNING, .hold_s = 7, .ratio = 0.8,
		.message = "The link runs at %g Gb/s, down from %g[, on %a]",
		.evidence = { "link_gbps", "best_gbps", "lanes" },
		.hint = "It retrained to a lower speed or width: reseat or replace the cable.",
		.when = "The speed is under 80% of the port's own highest",
		.reason = "Neighbouring speeds, such as 56 and 50 Gb/s, are not a degradation." },
	[RULE_SLOWER_THAN_EXPECTED] = {
		.name = "slower_than_expected", .id = FINDING_LINK_DEGRADED, .blame = BLAME_NARROW, .severity = SEVERITY_FAULT, .hold_s = 7,
		.message = "The link runs at %g Gb/s, and %g are expected",
		.evidence = { "link_gbps", "expected_gbps" },
		.hint = "Reseat the cable and check the switch port, or add --expect-ports if this port is no rail.",
		.when = "An active port is slower than --expect-gbps; with --expect-ports, only a rail",
		.reason = "It catches a link that was slow before rdmatop started." },
	[RULE_SPEED_UNKNOWN] = {
		.name = "speed_unknown", .id = FINDING_LINK_DEGRADED, .severity = SEVERITY_INFO, .info = INFO_STAYS,
		.message = "The link's speed cannot be read, so %g Gb/s cannot be confirmed",
		.evidence = { "expected_gbps" },
		.hint = "The driver reports none, or it takes an ethtool call that was not made.",
		.when = "--expect-gbps is given and an active port's speed is unknown",
		.reason = "Unknown is not slow." },
	[RULE_SPEED_UNREAD] = {
		.name = "speed_unread", .id = FINDING_LINK_DEGRADED, .is_unknown = true, .severity = SEVERITY_INFO, .info = INFO_STAYS,
		.message = "The link's speed could not be read, so %g Gb/s cannot be confirmed",
		.evidence = { "expected_gbps" },
		.hint = "Read the port's rate in /sys/class/infiniband, and the kernel log.",
		.when = "Likewise on InfiniBand, where every driver reports a speed" },
	[RULE_ONE_LANE] = {
		.name = "one_lane", .id = FINDING_LINK_DEGRADED, .blame = BLAME_NARROW, .severity = SEVERITY_INFO,
		.message = "The link runs on one lane, at %g Gb/s", .evidence = { "link_gbps" },
		.hint = "Unless the cable is split on purpose, reseat it and compare the switch port's settings.",
		.when = "An InfiniBand rail has trained to one lane",
		.reason = "Nearly every cable has two lanes or four. It shows even when all rails are alike." },
	[RULE_PCIE_DEGRADED] = {
		.name = "pcie_degraded", .id = FINDING_PCIE_DEGRADED, .blame = BLAME_NARROW, .severity = SEVERITY_WARNING, .info = INFO_FOLLOWS_POLICY, .hold_s = 7,
		.message = "PCIe runs at %g GT/s x%g, and the adapter can do %g GT/s x%g. As it runs, it carries %g Gb/s[, and the port needs %g]",
		.evidence = { "pcie_gtps", "pcie_lanes", "max_gtps", "max_lanes", "pcie_gbps", "link_gbps" },
		.hint = "Reseat the adapter, and check that its slot and the BIOS allow the full speed and width.",
		.when = "An active port's PCIe link is below the adapter's maximum, and cannot carry the port's rate; an info if it can",
		.reason = "Virtual functions are not judged." },
	[RULE_UPSTREAM_DEGRADED] = {
		.name = "upstream_degraded", .id = FINDING_PCIE_DEGRADED, .blame = BLAME_NARROW, .severity = SEVERITY_WARNING, .info = INFO_FOLLOWS_POLICY, .hold_s = 7,
		.message = "The PCIe link{ of bridge %w} above the adapter runs at %g GT/s x%g. As it runs, it carries %g Gb/s[, and the port needs %g]",
		.evidence = { "pcie_gtps", "pcie_lanes", "pcie_gbps", "link_gbps" },
		.hint = "Reseat the riser or the cable to that PCIe switch, and check the BIOS.",
		.when = "A narrower link between the adapter and the root cannot carry the port's rate; an info if it can and is below its maximum, or if it is 32 GT/s x16",
		.reason = "It limits every port behind it. Links that a hypervisor makes up are not judged." },
	[RULE_PCIE_SHARED] = {
		.name = "pcie_shared", .id = FINDING_PCIE_SHARED, .severity = SEVERITY_WARNING, .info = INFO_FOLLOWS_POLICY, .hold_s = 7,
		.message = "Its card's %g active ports need %g Gb/s together, and their one PCIe link carries %g", .evidence = { "ports", "links_gbps", "pcie_gbps" },
		.hint = "They cannot all run at full speed at once. If the link is below the card's maximum, reseat the card.",
		.when = "A card's active ports are together faster than its PCIe link; an info if that link is at its maximum",
		.reason = "Many cards are built so, with the second port for redundancy." },
	[RULE_HOT] = {
		.name = "hot", .id = FINDING_OVERHEATING, .blame = BLAME_ERRORS, .severity = SEVERITY_WARNING, .hold_s = 20,
		.message = "The %w is at %g C, and %g C is critical", .evidence = { "temperature_c", "critical_c" },
		.hint = "Check the fans, the airflow and the inlet's temperature.",
		.when = "The adapter is at 92% of its critical temperature, or a transceiver at 95%; a fault from 100%",
		.reason = "An adapter shuts down a little above it." },
	[RULE_GID_DIFFERS] = {
		.name = "gid_differs", .id = FINDING_GID_DIFFERS, .severity = SEVERITY_WARNING, .info = INFO_FOLLOWS_POLICY, .hold_s = 4,
		.message = "Its RoCE v2 GID for IPv4 has index %g, and that of most rails %g", .evidence = { "gid_index", "usual_gid_index" },
		.hint = "A job that sets one index for all rails, as with NCCL_IB_GID_INDEX, fails here. Unset it, or take the netdev down and up.",
		.when = "The fact gid_index, ipv6_gid_index or has_address differs",
		.reason = "The index moves when an address is added again while the old one is in use." },
	[RULE_GID_MISSING] = {
		.name = "gid_missing", .id = FINDING_GID_DIFFERS, .severity = SEVERITY_WARNING, .info = INFO_FOLLOWS_POLICY, .hold_s = 4,
		.message = "It has no RoCE v2 GID for IPv4, and most rails have one at index %g", .evidence = { "usual_gid_index" },
		.hint = "Check that its netdev has its address." },
	[RULE_MISCABLED] = {
		.name = "miscabled", .id = FINDING_MISCABLED, .severity = SEVERITY_WARNING,
		.message = "The cable leads to %N, and the plan has %P",
		.hint = "Move the cable, or correct the plan.",
		.when = "With --cabling, the neighbour that was read is not the plan's, or the plan has that adapter at another port",
		.reason = "A rail on the wrong switch sends its traffic through the spines." },
	[RULE_CABLE_MISSING] = {
		.name = "cable_missing", .id = FINDING_MISCABLED, .severity = SEVERITY_WARNING,
		.message = "There is no link, and the plan has %P",
		.hint = "Check the cable, and that the far end is switched on.",
		.when = "With --fabric and --cabling, a switch port of the plan has had no link",
		.reason = "Without a plan, such a port is taken to be unused." },
	[RULE_OTHER_RAILS_SWITCH] = {
		.name = "other_rails_switch", .id = FINDING_MISCABLED, .severity = SEVERITY_WARNING, .hold_s = 4,
		.message = "The cable leads to %N, and on that switch %g hosts have %w", .evidence = { "hosts" },
		.hint = "Two of this host's cables are probably swapped.",
		.when = "With --neighbors on several hosts, a rail is on a switch where three or more hosts have another rail, and most hosts keep their rails apart",
		.reason = "A fabric that is cabled by rails shows that pattern, so it needs no plan." },
	[RULE_OPTIC] = {
		.name = "optic", .id = FINDING_OPTIC_ALARM, .severity = SEVERITY_WARNING,
		.message = "When the optic was last read, %w",
		.hint = "For low light, clean both ends of the fibre; then replace the cable or the transceivers. For heat, check the airflow.",
		.when = "With --neighbors, an optic's light or temperature is beyond its own alarm threshold; an info beyond its warning threshold",
		.reason = "Its maker chose those thresholds. A lane without any light, on a link that is up, is not in use." },
	[RULE_FAR_END_SILENT] = {
		.name = "far_end_silent", .id = FINDING_UNREADABLE, .is_unknown = true, .severity = SEVERITY_INFO, .info = INFO_STAYS,
		.message = "The link is up, and the node at its far end does not answer",
		.hint = "That node has hung, or it wants an M_Key.",
		.when = "With --fabric, no answer comes through a switch port that has a link",
		.reason = "It may be a switch, whose ports are then unseen." },
	[RULE_IDLE_RAIL] = {
		.name = "idle_rail", .id = FINDING_IDLE_RAIL, .severity = SEVERITY_WARNING, .info = INFO_FOLLOWS_POLICY, .hold_s = 4, .ratio = 0.75,
		.for_s = 5,
		.message = "Idle while %g of %g peer rails carry %b Gb/s each",
		.evidence = { "busy_peers", "peers", "peer_gbps" },
		.hint = "Check which ports the job or the storage service is set to use. --processes shows who has connections on this one.",
		.hint_for[HOLDER_JOB] = "The job may not be using this rail: check NCCL_IB_HCA or UCX_NET_DEVICES, and whether a rank has hung.",
		.hint_for[HOLDER_STORAGE] = "This storage path carries nothing. Check that the clients are connected to it, and their multipath policy.",
		.when = "For 5 s a rail is idle while at least three quarters of three or more others are busy; an info if it has never been busy, unless the busy rails' job has QPs on it or it is busy on most hosts",
		.reason = "Busy is 1% of the link's speed, and idle 1% of the busy ports' traffic. A job may use only some of the GPUs. The rate is that of the busier direction." },
	[RULE_SATURATED] = {
		.name = "saturated", .id = FINDING_COUNTER_SATURATED, .severity = SEVERITY_INFO,
		.message = "%c is stuck at its maximum of %g, which hides further events{. Also stuck: %w}",
		.evidence = { "value" },
		.hint = "An administrator can clear it with perfquery -R. rdmatop never resets a counter.",
		.when = "A counter is stuck at its maximum",
		.reason = "The events that filled it may be years old." },
	[RULE_HIDDEN] = {
		.name = "hidden", .id = FINDING_COUNTERS_HIDDEN, .severity = SEVERITY_INFO,
		.message = "Traffic is unknown: this network namespace's sysfs hides counters/",
		.hint = "Use the host's network namespace, or mount the host's /sys and pass it to --sysfs.",
		.when = "Sysfs has no counters for a port that should have them",
		.reason = "It is a limit of the container, and no fault of the node." },
	[RULE_COUNTERS_MISSING] = {
		.name = "counters_missing", .id = FINDING_COUNTERS_HIDDEN, .is_unknown = true, .severity = SEVERITY_INFO, .info = INFO_STAYS,
		.message = "Traffic is unknown: this port has no counters in sysfs, and others of its model have",
		.hint = "Read the kernel log.",
		.when = "A physical port lacks the counters that a port of the same model shows",
		.reason = "A container hides the counters of all ports, so this is no limit of one." },
	[RULE_METRICS_MISSING] = {
		.name = "metrics_missing", .id = FINDING_COUNTERS_HIDDEN, .is_unknown = true, .severity = SEVERITY_INFO, .info = INFO_STAYS,
		.message = "The server has no series of its %w",
		.hint = "Look for a relabeling rule that drops them. node_exporter has no counters of EFA and of some other drivers. --severity counters_hidden=off does without them.",
		.when = "With --prometheus, two scrapes in a row lack an active port's state, speed, bytes or error counters, and its exporter has such metrics",
		.reason = "A link could flap or lose packets unseen. A port that is known to be a virtual function needs no error counters." },
	[RULE_NO_PMA] = {
		.name = "no_pma", .id = FINDING_COUNTERS_HIDDEN, .severity = SEVERITY_INFO, .info = INFO_STAYS,
		.message = "Traffic is unknown: this function has no performance counters",
		.hint = "That is normal for a virtual function of a ConnectX-3. Watch the adapter on the host.",
		.when = "The kernel answers \"N/A (no PMA)\" for a port's traffic",
		.reason = "The device lacks these counters by design." },
	[RULE_STUCK] = {
		.name = "stuck", .id = FINDING_UNREADABLE, .is_unknown = true, .blame = BLAME_BROKEN, .severity = SEVERITY_WARNING, .hold_s = 4, .for_s = 3,
		.message = "The driver has not answered for %t",
		.evidence = { "overdue_s" },
		.hint = "The adapter's firmware may be stuck: read the kernel log.",
		.when = "A read has been overdue for 3 s, or since the start",
		.reason = "One late answer happens on a busy adapter." },
	[RULE_FAILING] = {
		.name = "failing", .id = FINDING_UNREADABLE, .is_unknown = true, .severity = SEVERITY_WARNING, .for_s = 3,
		.message = "%c cannot be read (%g counters fail in all)",
		.evidence = { "failing_counters" },
		.hint = "The driver returns errors: read the kernel log.",
		.when = "The traffic counters, or all the driver counters, have failed for 3 s, or since the start",
		.reason = "A single unreadable error counter is common on virtual functions." },
	[RULE_STATE_UNREAD] = {
		.name = "state_unread", .id = FINDING_UNREADABLE, .is_unknown = true, .for_s = 3, .severity = SEVERITY_INFO, .info = INFO_STAYS,
		.message = "The port's state cannot be read",
		.hint = "Read the port's state in /sys/class/infiniband, and the kernel log. A switch may want an M_Key.",
		.when = "No read of a port's state has succeeded, or none for 3 s, on a driver that needs no rtnl lock for it",
		.reason = "The port may be down." },
	[RULE_REFUSED] = {
		.name = "refused", .id = FINDING_UNREADABLE, .severity = SEVERITY_INFO, .info = INFO_STAYS,
		.message = "Traffic is unknown: the firmware refuses this port's counters",
		.hint = "That is normal for a function that manages NVSwitches. They are asked for again when the port's state changes.",
		.when = "An InfiniBand port's counters have been refused from the start, as have those of its peer ports, while another that is as fast gives them",
		.reason = "The management functions of a sound HGX B200 do so. Such a port's speed is not judged, and it does not make up for a rail in --expect-ports." },
	[RULE_STUCK_IN_ETHTOOL] = {
		.name = "stuck_in_ethtool", .id = FINDING_UNREADABLE, .is_unknown = true, .severity = SEVERITY_WARNING, .hold_s = 4, .for_s = 3,
		.message = "An ethtool call has not returned for %t, and the host's network configuration waits with it",
		.evidence = { "overdue_s" },
		.hint = "The adapter's firmware may be stuck, or another program holds the rtnl lock: read the kernel log.",
		.when = "An ethtool call or a port query has been in the driver for 3 s, or since the start",
		.reason = "It holds the rtnl lock, which ip and the start of a pod need." },
	[RULE_LACKS_ETHTOOL] = {
		.name = "lacks_ethtool", .id = FINDING_COUNTERS_HIDDEN, .is_unknown = true, .severity = SEVERITY_INFO, .hold_s = 8,
		.message = "Ethernet's pauses, discards and CRC errors are not being read",
		.hint = "The rtnl lock is held, or this adapter has been slow or failing. They are read again when that is over.",
		.when = "Ethtool's calls to a port are withheld, or wait for the rtnl lock",
		.reason = "Its classes then sum only the driver's own counters. It stands for 8 s more, since a rate needs two reads." },
	[RULE_NO_ACTIVE_RAIL] = {
		.name = "no_active_rail", .id = FINDING_PORTS_MISSING, .severity = SEVERITY_FAULT,
		.message = "No rail is active{; lacking %w}",
		.hint = "Check the switch and the cables; then, on InfiniBand, the subnet manager.",
		.when = "None of the rails is active, and none has a link_down fault of its own",
		.reason = "No job can use RDMA on this node." },
	[RULE_NO_DEVICE] = {
		.name = "no_device", .id = FINDING_PORTS_MISSING, .severity = SEVERITY_FAULT,
		.message = "There is no RDMA device for the adapters at %w: is their module (mlx5_ib, mlx4_ib, efa or hfi1) loaded?",
		.hint = "Load it with modprobe. If it is loaded, read the kernel log.",
		.when = "RDMA adapters are on the bus, and none has a device" },
	[RULE_NOTHING_TO_WATCH] = {
		.name = "nothing_to_watch", .id = FINDING_UNREADABLE, .is_unknown = true, .severity = SEVERITY_INFO, .info = INFO_STAYS,
		.message = "There is no RDMA device",
		.hint = "Check that the driver is loaded, and that this container is given the devices. Slingshot is not supported.",
		.when = "A run that waits for devices has none, and no GPU under --gpus",
		.reason = "Nothing is known of this node's RDMA." },
	[RULE_PORTS_MISSING] = {
		.name = "ports_missing", .id = FINDING_PORTS_MISSING, .severity = SEVERITY_FAULT,
		.message = "Active ports: %g[ at %g Gb/s or more], of %g expected{; lacking %w}",
		.evidence = { "active_ports", "expected_gbps", "expected_ports" },
		.hint = "Look for a port that is down, then for a missing adapter in lspci and the kernel log.",
		.when = "Fewer ports are active than --expect-ports; with --expect-gbps, slower ones do not count",
		.reason = "It catches a port that was down or gone before rdmatop started." },
	[RULE_NAMED_PORT_ABSENT] = {
		.name = "named_port_absent", .id = FINDING_PORTS_MISSING, .severity = SEVERITY_FAULT,
		.message = "There is no RDMA port to watch",
		.when = "With --check and --expect-ports, there is no device, or a device that -d names is missing" },
	[RULE_RAILS_MISSING] = {
		.name = "rails_missing", .id = FINDING_PORTS_MISSING, .severity = SEVERITY_FAULT,
		.message = "Active rails: %g, of %g expected{; lacking %w}",
		.evidence = { "active_rails", "expected_ports" },
		.hint = "Look for a port that is down, then for a missing adapter in lspci and the kernel log.",
		.when = "--expect-ports is the number of the rails, with those that are down or missing, and not all are active",
		.reason = "A front-end port does not make up for a rail." },
	[RULE_PORTS_VANISHED] = {
		.name = "ports_vanished", .id = FINDING_PORTS_MISSING, .blame = BLAME_BROKEN, .severity = SEVERITY_WARNING, .hold_s = 10,
		.message = "Vanished while active: %w",
		.hint = "Unless its driver was unloaded on purpose, look for the adapter in lspci and the kernel log.",
		.when = "An active port's device goes away, and is no virtual function. A rail is missed until it is back, and that is a fault if it was on the PCI bus or with --since",
		.reason = "It may have fallen off the bus, or an administrator may have removed it." },
	[RULE_UNBOUND] = {
		.name = "unbound", .id = FINDING_PORTS_MISSING, .severity = SEVERITY_WARNING,
		.message = "On the PCI bus, but without a driver or an RDMA device: %w",
		.hint = "Its driver failed to start or was unbound: read the kernel log.",
		.when = "A physical function of an RDMA adapter has no driver, or an InfiniBand function no device",
		.reason = "Nothing else shows an adapter whose firmware failed at boot. One that is passed to a guest is not judged, and none is with -d." },
	[RULE_RAILS_UNBOUND] = {
		.name = "rails_unbound", .id = FINDING_PORTS_MISSING, .severity = SEVERITY_FAULT,
		.message = "Most of the adapters have no driver or no RDMA device: %w",
		.hint = "Their driver failed to start or was unbound: read the kernel log.",
		.when = "Four or more adapters lack their driver or device, and they outnumber the active rails",
		.reason = "The ports that are left may be those of storage, which only look like the rails." },
	[RULE_FEWER_RAILS] = {
		.name = "fewer_rails", .id = FINDING_HOST_DIFFERS, .severity = SEVERITY_WARNING, .hold_s = 4,
		.message = "Active rails: %g, and %g on the other hosts{; lacking %w}",
		.evidence = { "active_rails", "usual_rails" },
		.hint = "Look for a port that is down, then for a missing adapter in lspci and the kernel log.",
		.when = "With --hosts, a host has fewer active rails than the median of those with the same model",
		.reason = "The other hosts are the expectation. One whose model no other has is compared with the commonest. After a change, all must have been read again 3 s later, since it may have befallen them all." },
	[RULE_SLOWER_RAILS] = {
		.name = "slower_rails", .id = FINDING_HOST_DIFFERS, .severity = SEVERITY_WARNING, .hold_s = 4,
		.message = "The rails add up to %g Gb/s, and to %g on the other hosts{; slower: %w}",
		.evidence = { "rails_gbps", "usual_gbps" },
		.hint = "Reseat the cable, and compare the switch port's settings.",
		.when = "Likewise, its rails are slower",
		.reason = "It shows even when all of a host's rails are slow alike." },
	[RULE_FEWER_GPUS] = {
		.name = "fewer_gpus", .id = FINDING_HOST_DIFFERS, .severity = SEVERITY_WARNING, .hold_s = 4,
		.message = "%w", .evidence = { "gpus", "usual_gpus" },
		.hint = "Look for the missing GPU in lspci and the kernel log. The node may need a power cycle.",
		.when = "Likewise, it has fewer GPUs on its PCI bus, or fewer than in the recording of --since" },
	[RULE_OTHER_FIRMWARE] = {
		.name = "other_firmware", .id = FINDING_HOST_DIFFERS, .severity = SEVERITY_INFO, .hold_s = 4,
		.message = "%w",
		.hint = "If only this host misbehaves, bring its firmware in line.",
		.when = "The fact firmware differs",
		.reason = "Mixed firmware usually works." },
	[RULE_CONFIG_DIFFERS] = {
		.name = "config_differs", .id = FINDING_CONFIG_DIFFERS, .severity = SEVERITY_WARNING, .info = INFO_FOLLOWS_POLICY, .hold_s = 4,
		.message = "%w", .evidence = { "value", "usual" },
		.hint = "If only this one misbehaves, bring it in line. --inventory shows all the facts.",
		.when = "A fact differs from its peers', or with --since from its own past; an info for the facts that FACTS says so of, and on a port that is no rail",
		.reason = "A collective runs at the pace of its slowest member, and one that is set up differently is the commonest cause." },
	[RULE_ERRORS_STAND_OUT] = {
		.name = "errors_stand_out", .id = FINDING_ERRORS_STAND_OUT, .severity = SEVERITY_INFO, .hold_s = 4,
		.message = "%w", .evidence = { "total", "usual" },
		.hint = "They may be months old. See whether they rise under load.",
		.when = "A total of errors since boot is ten times what three quarters of its peers stay within",
		.reason = "It may be months old, and its cause long mended." },
	[RULE_SINCE_UNKNOWN] = {
		.name = "since_unknown", .id = FINDING_SINCE_UNKNOWN, .is_unknown = true, .severity = SEVERITY_INFO,
		.message = "What rose since the recording is unknown: %w",
		.hint = "Errors may have been missed. Read the kernel log of that time.",
		.when = "With --since, the host has rebooted, a counter has been reset, or the recording lacks the host or a rail",
		.reason = "A check that cannot tell does not pass: it exits 1, unless it has found something." },

	[RULE_GPU_LOST] = {
		.name = "gpu_lost", .id = FINDING_GPU_LOST, .blame = BLAME_BROKEN, .severity = SEVERITY_FAULT,
		.message = "It has fallen off the bus, or its driver has given it up",
		.hint = "Read the kernel log, where NVIDIA's driver gives an Xid. It needs a reset, or the node a reboot.",
		.when = "NVML calls a GPU lost, or an AMD GPU has left the PCI bus",
		.reason = "One that a container or a cgroup hides is not lost." },
	[RULE_GPU_NEEDS_RESET] = {
		.name = "gpu_needs_reset", .id = FINDING_GPU_LOST, .blame = BLAME_BROKEN, .severity = SEVERITY_FAULT,
		.message = "Its driver says that it must be reset",
		.hint = "Read the Xid in the kernel log. End its processes and run nvidia-smi --gpu-reset, or reboot the node.",
		.when = "NVML answers any call with \"reset required\", or says that the GPU needs a reset or a reboot",
		.reason = "It runs no work until then." },
	[RULE_GPU_FAILS_ALONE] = {
		.name = "gpu_fails_alone", .id = FINDING_GPU_LOST, .blame = BLAME_BROKEN, .severity = SEVERITY_FAULT, .for_s = 3,
		.message = "It gives only unknown errors, while other GPUs answer",
		.hint = "Read the kernel log, where NVIDIA's driver gives an Xid. It needs a reset, or the node a reboot.",
		.when = "NVML has given only \"unknown error\" for a GPU for 3 s, or since the start, and answers for another",
		.reason = "A container that loses its devices gets that error for all of them, which is only unreadable." },
	[RULE_GPU_NO_DRIVER] = {
		.name = "gpu_no_driver", .id = FINDING_GPU_LOST, .blame = BLAME_BROKEN, .severity = SEVERITY_FAULT,
		.message = "It is on the PCI bus, but has no driver",
		.hint = "Its driver failed to start it, or is not loaded: read the kernel log.",
		.when = "A GPU that cannot be read is bound to no driver",
		.reason = "A lone display chip beside other GPUs is taken for the console's, and left out." },
	[RULE_GPUS_VANISHED] = {
		.name = "gpus_vanished", .id = FINDING_GPU_LOST, .blame = BLAME_BROKEN, .severity = SEVERITY_FAULT,
		.message = "GPUs that have left the PCI bus since the recording: %w",
		.hint = "Read the kernel log. The node needs a power cycle, or the GPU replacing.",
		.when = "With --gpus and --since, a GPU of the recording is no longer there" },
	[RULE_GPUS_MISSING] = {
		.name = "gpus_missing", .id = FINDING_GPUS_MISSING, .severity = SEVERITY_FAULT,
		.message = "Working GPUs: %g, of %g expected{; not working: %w}", .evidence = { "working_gpus", "expected_gpus" },
		.hint = "Look for the GPU in nvidia-smi, lspci and the kernel log.",
		.when = "Fewer GPUs work than --expect-gpus. One that is lost, fails or is kept from us does not",
		.reason = "It catches a GPU that was gone before rdmatop started." },
	[RULE_GPU_FATAL_XID] = {
		.name = "gpu_fatal_xid", .id = FINDING_GPU_XID, .blame = BLAME_BROKEN, .severity = SEVERITY_FAULT, .hold_s = 600, XID_MESSAGE,
		.hint = "Read the Xid in the kernel log. End its processes and run nvidia-smi --gpu-reset, or reboot the node.",
		.when = "NVIDIA's driver reports Xid 48, 62, 64, 74, 79, 95, 119, 120, 140 or 143",
		.reason = "Each ends the GPU's work, and most need a reset. Only Xids that come while rdmatop reads the GPU are seen." },
	[RULE_GPU_DOUBTFUL_XID] = {
		.name = "gpu_doubtful_xid", .id = FINDING_GPU_XID, .blame = BLAME_ERRORS, .severity = SEVERITY_WARNING, .hold_s = 60, XID_MESSAGE,
		.hint = "Read the Xid in the kernel log, and look it up in NVIDIA's catalog.",
		.when = "It reports any Xid that is not listed here" },
	[RULE_GPU_APPLICATION_XID] = {
		.name = "gpu_application_xid", .id = FINDING_GPU_XID, .severity = SEVERITY_INFO, .info = INFO_STAYS, .hold_s = 20, XID_MESSAGE,
		.hint = "That is most likely the application's bug. Run it under compute-sanitizer.",
		.when = "It reports Xid 13, 31, 43, 45, 68, 109 or 137",
		.reason = "An application causes these on a sound GPU." },
	[RULE_GPU_NEEDS_DRAIN] = {
		.name = "gpu_needs_drain", .id = FINDING_GPU_XID, .blame = BLAME_ERRORS, .severity = SEVERITY_WARNING,
		.message = "After a fault, its driver asks for it to be drained",
		.hint = "Start no new job on it. Read the Xid in the kernel log, and the recovery action in nvidia-smi -q.",
		.when = "NVML's recovery action is to drain its peer-to-peer traffic, or to drain and reset it" },
	[RULE_GPU_MEMORY_ERRORS] = {
		.name = "gpu_memory_errors", .id = FINDING_GPU_MEMORY_ERRORS, .blame = BLAME_BROKEN, .severity = SEVERITY_FAULT, .hold_s = 60,
		COUNT_MESSAGE, RESET_FOR_MEMORY,
		.when = "An NVIDIA GPU's memory has an error that ECC cannot correct",
		.reason = "It ends the process that owns that memory." },
	[RULE_GPU_HAD_MEMORY_ERRORS] = {
		.name = "gpu_had_memory_errors", .id = FINDING_GPU_MEMORY_ERRORS, .severity = SEVERITY_WARNING,
		.message = "Uncorrected memory errors since it was last reset: %g", .evidence = { "errors" }, RESET_FOR_MEMORY,
		.when = "It has had one since it was last reset",
		.reason = "The bad row stays in its memory until a reset." },
	[RULE_GPU_REMAP_FAILED] = {
		.name = "gpu_remap_failed", .id = FINDING_GPU_MEMORY_ERRORS, .blame = BLAME_ERRORS, .severity = SEVERITY_FAULT,
		.message = "A bad row of its memory could not be remapped",
		.hint = "Read nvidia-smi -q -d ROW_REMAPPER. The GPU needs replacing.",
		.when = "A row of its memory could not be remapped",
		.reason = "No reset mends that. A remap that is only pending does no harm." },
	[RULE_GPU_UNREGISTERED] = {
		.name = "gpu_unregistered", .id = FINDING_GPU_FABRIC, .blame = BLAME_BROKEN, .severity = SEVERITY_WARNING, .for_s = 3,
		.message = "It has not registered with the NVLink fabric (%w), so no CUDA job can start",
		.hint = "Check that nvidia-fabricmanager runs, or on an NVL72 the switches' service, and read its log.",
		.when = "For 3 s, or since the start, a GPU's fabric registration has not begun, is in progress or has failed",
		.reason = "From H100 on the links come up without it, and CUDA fails with error 802." },
	[RULE_GPU_FABRIC_DEGRADED] = {
		.name = "gpu_fabric_degraded", .id = FINDING_GPU_FABRIC, .blame = BLAME_NARROW, .severity = SEVERITY_WARNING,
		.message = "The NVLink fabric gives it less bandwidth, or a bad route",
		.hint = "Read the Fabric part of nvidia-smi -q, and the switches' logs.",
		.when = "It has registered, and the fabric calls its bandwidth degraded or its route unhealthy" },
	[RULE_GPU_UNREAD] = {
		.name = "gpu_unread", .id = FINDING_UNREADABLE, .is_unknown = true, .severity = SEVERITY_INFO, .info = INFO_STAYS,
		.message = "It was not read. %w",
		.hint = "NVIDIA's GPUs need libnvidia-ml.so.1, and an rdmatop that is not the static build.",
		.when = "With --gpus, a GPU gives no figures, as without its library, and is not another job's",
		.reason = "It may be lost or throttled." },
	[RULE_GPUS_UNRECORDED] = {
		.name = "gpus_unrecorded", .id = FINDING_UNREADABLE, .is_unknown = true, .severity = SEVERITY_INFO, .info = INFO_STAYS,
		.message = "The recording has no GPU",
		.hint = "Record with --gpus.",
		.when = "Likewise, a replay has none" },
	[RULE_GPU_FAILING] = {
		.name = "gpu_failing", .id = FINDING_UNREADABLE, .is_unknown = true, .severity = SEVERITY_WARNING, .for_s = 3,
		.message = "It cannot be read{. %w}",
		.hint = "Read the kernel log. After an upgrade of NVIDIA's driver, load the new module or reboot.",
		.when = "A GPU's reads, or NVML's start, have failed for 3 s, or since the start",
		.reason = "\"Not found\" counts too, if the GPU's device file is open to us. A GPU that a container or a cgroup hides is another job's." },
	[RULE_GPU_STUCK] = {
		.name = "gpu_stuck", .id = FINDING_UNREADABLE, .is_unknown = true, .severity = SEVERITY_WARNING, .hold_s = 4, .for_s = 3,
		.message = "The GPU's driver has not answered[ for %t]", .evidence = { "overdue_s" },
		CHECK_STUCK_GPU,
		.when = "A GPU's read has been overdue for 3 s, or its first has not returned by the end of the run. The first may take 5 s, and 3 s more for each of NVIDIA's GPUs",
		.reason = "Without persistence mode, NVML is slow to start." },
	[RULE_GPUS_STUCK] = {
		.name = "gpus_stuck", .id = FINDING_UNREADABLE, .is_unknown = true, .severity = SEVERITY_WARNING, .hold_s = 4,
		.message = "NVML does not answer for GPUs %w. Which of them holds it up, if any, is unknown",
		CHECK_STUCK_GPU,
		.when = "Likewise for several of NVIDIA's GPUs, which is a finding of the host",
		.reason = "One sick GPU can hold up the calls about all." },
	[RULE_GPU_THROTTLED] = {
		.name = "gpu_throttled", .id = FINDING_GPU_THROTTLED, .severity = SEVERITY_WARNING, .hold_s = 10, .for_s = 3,
		.message = "Its clock is held down (%w)[, at %g MHz][ and %g C]", .evidence = { "clock_mhz", "temperature_c" },
		.hint = "For heat, check the fans or the coolant; otherwise the power supplies and their cables.",
		.when = "Heat, a power brake or a hardware slowdown has held a GPU's clock down for 3 s, or since the start",
		.reason = "A power cap under load is normal, and a change of clocks shows as a moment's slowdown." },
	[RULE_GPU_LINK_DOWN] = {
		.name = "gpu_link_down", .id = FINDING_GPU_LINK_DOWN, .blame = BLAME_ERRORS, .severity = SEVERITY_WARNING, .hold_s = 4, CHECK_GPU_LINK,
		.message = "Down, after being up: %w. Still working: %g", .evidence = { "working_links" },
		.when = "An NVLink was up or asleep, and is down",
		.reason = "A sleeping link is normal. AMD's link status is not reliable, and is not judged." },
	[RULE_GPU_FEWER_LINKS] = {
		.name = "gpu_fewer_links", .id = FINDING_GPU_LINK_DOWN, .severity = SEVERITY_WARNING, .hold_s = 4, CHECK_GPU_LINK,
		.message = "%g of its links work, and %g on the other GPUs. Down: %w", .evidence = { "working_links", "usual_links" },
		.when = "A GPU has fewer working links than most of its host's like GPUs, and at least two of them",
		.reason = "Some models leave links unused. A card without any is sound, unless switches join the others." },
	[RULE_GPU_NO_LINKS] = {
		.name = "gpu_no_links", .id = FINDING_GPU_LINK_DOWN, .severity = SEVERITY_WARNING, .hold_s = 4,
		.message = "None of its %g links works, though the node has NVSwitches", .evidence = { "links" },
		.hint = "Check that nvidia-fabricmanager runs, and read its log and the kernel's.",
		.when = "All of a GPU's links are down, and it is one of several like GPUs on a node with NVSwitches",
		.reason = "Up to A100, no link is trained without the fabric manager, so there is no sound GPU to compare with." },
	[RULE_GPU_LINK_ERRORS] = {
		.name = "gpu_link_errors", .id = FINDING_GPU_LINK_ERRORS, .blame = BLAME_ERRORS, .severity = SEVERITY_WARNING, .hold_s = 13, .per_s = 5, .storm_s = 60,
		PLAIN_RATE_MESSAGE, CHECK_GPU_LINK,
		.when = "Errors or replays on one NVLink",
		.reason = "A sound link has a stray error now and then, but never a steady flow." },
	[RULE_GPU_LINK_RETRAINED] = {
		.name = "gpu_link_retrained", .id = FINDING_GPU_LINK_ERRORS, .blame = BLAME_ERRORS, .severity = SEVERITY_WARNING, .hold_s = 20,
		COUNT_MESSAGE, CHECK_GPU_LINK,
		.when = "An NVLink retrained",
		.reason = "A sound link does not." },
	[RULE_GPU_FAR] = {
		.name = "gpu_far", .id = FINDING_GPU_FAR, .severity = SEVERITY_INFO, .hold_s = 20,
		.message = "Process %g uses %w", .evidence = { "pid" },
		.hint = "Traffic between them crosses the CPU. Check NCCL_IB_HCA or UCX_NET_DEVICES, and which GPU each rank takes.",
		.when = "A process sends only on rails that are farther from its GPU than an active one is",
		.reason = "PXB counts as PIX, and NODE as PHB, as in NCCL. Nothing is raised where the topology is hidden." },

	[RULE_SLOW_RAIL] = {
		.name = "slow_rail", .id = FINDING_SLOW_RAIL, .severity = SEVERITY_WARNING, .hold_s = 6, FIND_LINK,
		.message = "Rail %w is the limit: %b Gb/s while busy, against %b on the others",
		.evidence = { "busy_gbps", "other_rails_gbps", "step_s", "usual_step_s" },
		.when = "For 12 s or three steps, a synchronous job's rail moves about the bytes of its host's other rails at 80% of their busy rate or less, and takes longer over it",
		.reason = "A synchronous job moves the same bytes on a slow rail as on the others, so mean rates show nothing." },
	[RULE_SLOW_RAILS] = {
		.name = "slow_rails", .id = FINDING_SLOW_RAIL, .severity = SEVERITY_WARNING, .hold_s = 6, FIND_LINK,
		.message = "Rails %w are the limit: down to %b Gb/s while busy, against %b on the others",
		.evidence = { "busy_gbps", "other_rails_gbps", "step_s", "usual_step_s" } },
	[RULE_RAIL_SLOWED] = {
		.name = "rail_slowed", .id = FINDING_SLOW_RAIL, .severity = SEVERITY_WARNING, .hold_s = 6, FIND_LINK,
		.message = "Rail %w is the limit: %b Gb/s while busy, down from %b",
		.evidence = { "busy_gbps", "usual_gbps", "step_s", "usual_step_s" },
		.when = "Likewise, it keeps its share of the bytes at 80% of its own earlier rate or less. If all rails do, the job must have slowed with no clue on a host, and that rate have been half of the link or more",
		.reason = "Below half of the link a burst may be many shorter ones, whose gaps a slow GPU widens too." },
	[RULE_RAILS_SLOWED] = {
		.name = "rails_slowed", .id = FINDING_SLOW_RAIL, .severity = SEVERITY_WARNING, .hold_s = 6, FIND_LINK,
		.message = "Rails %w have slowed alike: %b Gb/s while busy, down from %b",
		.evidence = { "busy_gbps", "usual_gbps", "step_s", "usual_step_s" } },
	[RULE_JOB_SLOWED] = {
		.name = "job_slowed", .id = FINDING_JOB_SLOWED, .severity = SEVERITY_WARNING, .hold_s = 6,
		.message = "Steps take %d, up from %d, and the rails are as fast as before: it is not the network",
		.evidence = { "step_s", "usual_step_s" },
		.hint = "Compare the hosts' GPU clocks and throttle reasons, their CPU load and the data loader's waits.",
		.when = "For about 20 s and five steps, a synchronous job takes 12% longer for the same bytes. It is not the network only if every host's reads show that",
		.reason = "A checkpoint, an evaluation or a garbage collection is shorter, or moves other bytes." },
	[RULE_JOB_SLOWED_SOMEHOW] = {
		.name = "job_slowed_somehow", .id = FINDING_JOB_SLOWED, .severity = SEVERITY_WARNING, .hold_s = 6,
		.message = "Steps take %d, up from %d. The reads do not show whether the rails are the cause",
		.evidence = { "step_s", "usual_step_s" },
		.hint = "Use --bursts, or --bursts=2ms for short steps, to compare the rails. Then compare the hosts' GPU clocks and CPU load." },
	[RULE_THROUGHPUT_FELL] = {
		.name = "throughput_fell", .id = FINDING_JOB_SLOWED, .severity = SEVERITY_WARNING, .hold_s = 6,
		.message = "The job's throughput has fallen by %p, to %b Gb/s for each host, down from %b",
		.evidence = { "fall", "gbps", "usual_gbps" },
		.hint = "Run --diagnose on the job's hosts: its bursts tell a slow rail from a slow host.",
		.when = "Likewise where no steps are seen, if the throughput was even before and is steady now",
		.reason = "A synchronous job moves fixed bytes in each step, so its throughput is its pace." },
	[RULE_SLOW_HOST] = {
		.name = "slow_host", .id = FINDING_SLOW_HOST, .severity = SEVERITY_WARNING, .hold_s = 6,
		.message = "A host of the pipeline takes %d between transfers, and the others of its stage %d",
		.evidence = { "gap_s", "usual_gap_s", "step_s" },
		.hint = "Compare the GPU clocks and the CPU load of the hosts in the slow pipeline.",
		.when = "Among hosts that move the same bytes in as many transfers, fewer than half have gaps that are 50% longer",
		.reason = "They do the same work, so this needs no earlier pace." },
	[RULE_RDMA_UNUSED] = {
		.name = "rdma_unused", .id = FINDING_RDMA_UNUSED, .severity = SEVERITY_WARNING, .hold_s = 6,
		.message = "The job runs over TCP, at %b Gb/s a host, beside idle RDMA rails (%g a host)",
		.evidence = { "gbps", "idle_rails" },
		.hint = "Start it with NCCL_DEBUG=INFO to see why it chose sockets. Check NCCL_IB_DISABLE and NCCL_IB_HCA, and that its container has /dev/infiniband and libibverbs.",
		.when = "Synchronous traffic of 100 Mb/s or more each way is on the netdevs or IPoIB, and none is on the rails",
		.reason = "A library that finds no RDMA device falls back to sockets without an error." },
	[RULE_RAILS_UNUSED] = {
		.name = "rails_unused", .id = FINDING_RAILS_UNUSED, .severity = SEVERITY_INFO, .hold_s = 6,
		.message = "The job uses %g of %g rails, and leaves %w idle",
		.evidence = { "used_rails", "rails" },
		.hint = "If it has all of the GPUs, check NCCL_IB_HCA or UCX_NET_DEVICES, and which devices its container has.",
		.when = "For 12 s, a rail that is up has been idle on every host of a synchronous job",
		.reason = "A job on some of the GPUs rightly uses only their rails." },
	[RULE_LINK_FULL] = {
		.name = "link_full", .id = FINDING_LINK_FULL, .severity = SEVERITY_INFO, .hold_s = 6,
		.message = "The links are full, and so are the limit: %p of the link's speed on %w",
		.evidence = { "share_of_link", "hosts" },
		.hint = "Nothing is broken. Only fewer bytes, or more or faster links, will help.",
		.when = "For 12 s, a rail's mean in one direction is 90% of its link or more",
		.reason = "Headers take most of the rest." },
	[RULE_JOB_STALLED] = {
		.name = "job_stalled", .id = FINDING_JOB_STALLED, .severity = SEVERITY_WARNING, .hold_s = 3, STALL_EVIDENCE, FIND_RANK,
		.message = "The job has moved no data for %t[; processes that remain: %g][; QPs in error: %g]",
		.when = "A synchronous job's rails have been quiet for 30 s, twice its longest pause, and five steps unless those take over a minute, and its processes remain or a fault came first. The wait starts again while another network carries a checkpoint, or the GPUs' tensor cores work",
		.reason = "From bytes alone it is an info, for ten minutes, since the job may have ended." },
	[RULE_JOB_QUIET] = {
		.name = "job_quiet", .id = FINDING_JOB_STALLED, .severity = SEVERITY_INFO, .info = INFO_STAYS, .hold_s = 3, STALL_EVIDENCE,
		.message = "The job has moved no data for %t. It has hung, or ended",
		.hint = "Ask the batch system whether it still runs. rdmatop calls this a hang only where it sees that most of the job's processes remain." },
	[RULE_JOB_PAUSED] = {
		.name = "job_paused", .id = FINDING_JOB_STALLED, .severity = SEVERITY_INFO, .info = INFO_STAYS, .hold_s = 3, STALL_EVIDENCE,
		.message = "The job paused for %t, and then went on by itself",
		.hint = "That is usual for a checkpoint, an evaluation or a rollout. This job may now rest for twice as long.",
		.when = "A stall that had no clue has ended, which makes it an info" },
	[RULE_JOB_FOUND_STALLED] = {
		.name = "job_found_stalled", .id = FINDING_JOB_STALLED, .severity = SEVERITY_WARNING, .hold_s = 3, STALL_EVIDENCE, FIND_RANK,
		.message = "The job has moved no data in the %t that it was watched[; processes that remain: %g][; QPs in error: %g]",
		.when = "A job that was never seen to move has QPs in error or a stopped process; without either, --diagnose gives an info after 30 s",
		.reason = "That is what is left of a hang for someone who comes later." },
	[RULE_JOB_FOUND_QUIET] = {
		.name = "job_found_quiet", .id = FINDING_JOB_STALLED, .severity = SEVERITY_INFO, .info = INFO_STAYS, .hold_s = 3, STALL_EVIDENCE, FIND_RANK,
		.message = "The job has moved no data in the %t that it was watched[; processes that remain: %g]. It has hung, or it computes or loads" },

	[RULE_RANK_VANISHED] = {
		.name = "rank_vanished", .id = ID_OF_CLUES, .severity = SEVERITY_WARNING,
		.message = "Process %g[ (rank %g)] vanished at %T", .evidence = { "pid", "rank" },
		.hint = "Read that rank's log, and the kernel's for an out-of-memory kill or an Xid." },
	[RULE_RANK_STOPPED] = {
		.name = "rank_stopped", .id = ID_OF_CLUES, .severity = SEVERITY_WARNING,
		.message = "Process %g[ (rank %g)] is stopped, as seen since %T", .evidence = { "pid", "rank" },
		.hint = "Find the debugger or the signal that stopped it. kill -CONT lets it go on." },
	[RULE_RANK_IN_KERNEL] = {
		.name = "rank_in_kernel", .id = ID_OF_CLUES, .severity = SEVERITY_WARNING,
		.message = "Process %g[ (rank %g)] has been stuck in the kernel since %T", .evidence = { "pid", "rank" },
		.hint = "Read the kernel log, and check the file systems that it uses." },
	[RULE_RANKS_MISSING] = {
		.name = "ranks_missing", .id = ID_OF_CLUES, .severity = SEVERITY_WARNING,
		.message = "It has none of the job's processes, some ranks are missing, and the other hosts' QPs have failed",
		.hint = "Read its ranks' logs, and the kernel's for an out-of-memory kill or an Xid." },
	[RULE_RANK_UNLIKE] = {
		.name = "rank_unlike", .id = ID_OF_CLUES, .severity = SEVERITY_INFO, WAIT_EVIDENCE, TAKE_STACK,
		.message = "Process %g[ (rank %g)] is %w for %p of the time, and no other rank for more than %p" },
	[RULE_RANK_THROTTLED] = {
		.name = "rank_throttled", .id = ID_OF_CLUES, .severity = SEVERITY_WARNING, WAIT_EVIDENCE,
		.message = "Process %g[ (rank %g)] is held back by its cgroup's CPU quota for %p of the time, against %p for the other ranks",
		.hint = "Raise or remove the CPU limit of its container or cgroup." },
	[RULE_RANK_LACKS_CPU] = {
		.name = "rank_lacks_cpu", .id = ID_OF_CLUES, .severity = SEVERITY_WARNING, WAIT_EVIDENCE,
		.message = "Process %g[ (rank %g)] waits for a CPU for %p of the time, against %p for the other ranks",
		.hint = "Find what else runs on its CPUs, as with top, and check how the ranks are pinned." },
	[RULE_RANK_UNDER_PRESSURE] = {
		.name = "rank_under_pressure", .id = ID_OF_CLUES, .severity = SEVERITY_WARNING, WAIT_EVIDENCE,
		.message = "The cgroup of process %g[ (rank %g)] waits for %w for %p of the time, against %p for the other ranks",
		.hint = "Find what else uses that on the host, and check the data loaders." },
	[RULE_LONG_GAPS] = {
		.name = "long_gaps", .id = ID_OF_CLUES, .severity = SEVERITY_WARNING, .evidence = { "gap_s", "usual_gap_s" },
		.message = "It takes %d between transfers, and the others of its pipeline stage %d",
		.hint = "Compare its GPU clocks and CPU load with theirs. If both ends of a pipeline are named, one only waits for the other." },
	[RULE_GPU_CLOCK_FELL] = {
		.name = "gpu_clock_fell", .id = ID_OF_CLUES, .severity = SEVERITY_WARNING, .evidence = { "usual_mhz", "mhz" },
		.message = "Its clock has fallen from %g to a mean of %g MHz, and the other GPUs' have not",
		.hint = "Check its power limit, its locked clocks and its cooling: nvidia-smi -q -d CLOCK,POWER,PERFORMANCE." },
	[RULE_GPU_WORKS_LONGER] = {
		.name = "gpu_works_longer", .id = ID_OF_CLUES, .severity = SEVERITY_WARNING, .evidence = { "usual_share", "share" },
		.message = "Its tensor cores worked for %p of the time and now for %p, while the other GPUs wait for longer",
		.hint = "Check whether its rank has more work, or shares the GPU with another process." },
	[RULE_HOST_SILENT] = {
		.name = "host_silent", .id = ID_OF_CLUES, .severity = SEVERITY_WARNING,
		.message = "It has not answered since %T, when the traffic stopped",
		.hint = "Read its console, or its BMC's log." },
	[RULE_GPU_IDLE] = {
		.name = "gpu_idle", .id = ID_OF_CLUES, .severity = SEVERITY_INFO, .for_s = 5,
		.message = "It has been idle for %t while %g other GPUs are busy, probably waiting for it",
		.evidence = { "idle_s", "busy_gpus" },
		.hint = "Get a stack trace of the rank on that GPU, as with py-spy dump or gdb, before the job is ended." },
	[RULE_ERROR_TOTAL] = {
		.name = "error_total", .id = ID_OF_CLUES, .severity = SEVERITY_INFO,
		.message = "Its %c is at %g since boot, and that of most rails at %g%w", .evidence = { "total", "usual" },
		.hint = "Check its cable and its switch port. The total may be old." },

	[RULE_UNREACHABLE] = {
		.name = "unreachable", .id = EVENT_UNREACHABLE, .severity = SEVERITY_WARNING,
		.message = "The host cannot be read",
		.when = "Raised when a host of --hosts cannot be read, with the reason as its message; noted when the reason changes; and cleared when it can. With --prometheus, it is an info before a host's first scrape" },
	[RULE_DAMAGED] = {
		.name = "damaged", .id = EVENT_DAMAGED, .severity = SEVERITY_INFO,
		.message = "A line of its recording is damaged, so values or ports may be unknown for a while",
		.when = "A recording, or what a host sends, has a damaged line" },
	[RULE_CAME_UP] = { .name = "came_up", .id = EVENT_STATE_CHANGED, .severity = SEVERITY_INFO, .title = "link up", STATE_MESSAGE },
	[RULE_WENT_DOWN] = { .name = "went_down", .id = EVENT_STATE_CHANGED, .severity = SEVERITY_INFO, .title = "link down", STATE_MESSAGE },
	[RULE_STATE_CHANGED] = {
		.name = "state_changed", .id = EVENT_STATE_CHANGED, .severity = SEVERITY_INFO, .title = "state", STATE_MESSAGE,
		.when = "A port's state has changed" },
	[RULE_SPEED_CHANGED] = {
		.name = "speed_changed", .id = EVENT_SPEED_CHANGED, .severity = SEVERITY_INFO, .title = "speed",
		.message = "The speed went from %g to %g Gb/s", .evidence = { "from_gbps", "to_gbps" },
		.when = "An active port's speed has changed" },
	[RULE_COUNTER_RESET] = {
		.name = "counter_reset", .id = EVENT_COUNTER_RESET, .severity = SEVERITY_INFO, .title = "reset",
		.message = "%c was reset", .when = "A counter fell, or leapt further than its link allows" },
	[RULE_PORT_ADDED] = {
		.name = "port_added", .id = EVENT_PORT_ADDED, .severity = SEVERITY_INFO, .title = "added",
		.message = "The port appeared", .when = "A port has appeared" },
	[RULE_PORT_REMOVED] = {
		.name = "port_removed", .id = EVENT_PORT_REMOVED, .severity = SEVERITY_INFO, .title = "removed",
		.message = "The port is gone", .when = "A port has gone, which clears its findings" },
	[RULE_DOWN_REASON] = {
		.name = "down_reason", .id = EVENT_STATE_CHANGED, .severity = SEVERITY_INFO, .title = "why down",
		.message = "The driver says why the link is down: %w" },
	[RULE_CABLE_UNREAD] = {
		.name = "cable_unread", .id = EVENT_CABLE_UNREAD, .severity = SEVERITY_INFO, .title = "not read",
		.message = "A neighbour or an optic cannot be read",
		.when = "With --neighbors, once for each thing that cannot be read, with what would allow it" },
	[RULE_PORT_RENAMED] = {
		.name = "port_renamed", .id = EVENT_PORT_RENAMED, .severity = SEVERITY_INFO, .title = "renamed",
		.message = "The port is now %l", .when = "A port's device has a new name" },
};
/* clang-format on */

enum severity policy_severity(const struct policy *policy, const struct finding *finding)
{
	const struct rule *rule = &rules[finding->rule];
	bool follows = finding->severity > SEVERITY_INFO || rule->info == INFO_FOLLOWS_POLICY ||
		       (rule->severity == SEVERITY_INFO && rule->info != INFO_STAYS);

	if (finding->fact && policy->of_fact[finding->fact].is_set)
		return policy->of_fact[finding->fact].severity;
	if (!finding->severity || rule->id >= FINDING_COUNT || !policy->of[rule->id].is_set)
		return finding->severity;
	return follows ? policy->of[rule->id].severity
		       : MIN(policy->of[rule->id].severity, finding->severity);
}

bool sample_has_unknown(const struct sample *sample)
{
	vec_each (finding, &sample->findings)
		if (finding_is_unknown(finding))
			return true;
	return sample->problem;
}
