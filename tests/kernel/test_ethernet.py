"""RoCE's Ethernet side: the netdev's name and speed, bonds, and ethtool's statistics."""
import pytest

from support import alarms, findings, ports, samples
from support.guest import (MLX5_STATISTICS, UNPRIVILEGED, add_roce, assert_no_spike, assert_rates,
                           ethtool_calls, hca, sh)
from support.watch import Watch


@pytest.mark.both_kernels
def test_speed_comes_from_the_netdev_or_its_bond_and_never_clips_traffic():
    for name, mbps in ("fast", 800000), ("slow", 25000), ("vague", 0), ("bonded", 200000):
        add_roce(name, mbps)
    hca("netdev add e_partner mbps=200000")
    sh("ip -batch - <<END\nlink add bond7 type bond mode balance-xor\nlink set bond7 up\n"
       "link set e_bonded master bond7\nlink set e_partner master bond7\n"
       "link set e_fast up\nlink set e_slow up\nEND")
    taken = samples("-n", 5, "-i", "300ms", prefix=UNPRIVILEGED)
    assert {label: (port["netdev"], port["link_gbps"])
            for label, port in ports(taken[-1]).items()} == {
        "fast/1": ("e_fast", 800), "slow/1": ("e_slow", 25), "vague/1": ("e_vague", 100),
        "bonded/1": ("bond7", 400)}
    assert_rates(taken, "slow/1")
    chosen = samples("--once", "-i", "10ms", "-d", "e_slow,bond7", prefix=UNPRIVILEGED)
    assert list(ports(chosen[0])) == ["bonded/1", "slow/1"]


def test_a_netdev_that_is_renamed_and_slows_down_is_followed():
    add_roce("roce")
    hca("netdev set e_roce rx_crc_errors_phy value=1000000")
    with Watch("-i", "250ms", "-d", "roce", prefix=UNPRIVILEGED) as watch:
        watch.take(2)
        sh("ip link set e_roce name uplink")
        hca("netdev link uplink mbps=200000")
        sample = watch.until(lambda sample: sample["ports"][0]["netdev"] == "uplink" and
                             alarms(sample))
    assert sample["ports"][0]["link_gbps"] == 200
    assert alarms(sample) == {"roce/1": {"link_degraded"}}
    assert_no_spike(watch.samples, "roce/1")


@pytest.mark.both_kernels
def test_ethtool_feeds_classes_and_findings_and_is_read_seldom():
    rates = {
        "paused": {"rx_prio3_pause": 9000, "rx_prio3_pause_duration": 500000},
        "nudged": {"tx_prio3_pause": 2000, "tx_prio3_pause_duration": 20000},
        "discards": {"rx_discards_phy": 3000, "rx_prio3_buf_discard": 3000},
        "crc": {"rx_crc_errors_phy": 200},
        "storm": {"tx_pause_storm_error_events": 5},
        "quiet": {"rx_packets": 1000000},
        "left_out": {},
        "bnxt": {"pfc_pri3_rx_duration_us": 500000},
        "ice": {"rx_crc_errors.nic": 200},
    }
    for name, counters in rates.items():
        add_roce(name, statistics=",".join(counters) if name in ("bnxt", "ice")
                 else MLX5_STATISTICS)
        hca(*(f"netdev set e_{name} {counter} value=123456 rate={rate}"
              for counter, rate in counters.items()))
    with Watch("-i", "250ms", "--counters", "-x", "left_out", prefix=UNPRIVILEGED) as watch:
        watch.take(8)
        before = ethtool_calls()
        taken = watch.take(16)
        calls = {name: count - before[name] for name, count in ethtool_calls().items()}
        assert max(calls.values()) <= 1 + sum(sample["interval_s"] for sample in taken) // 4
        assert ethtool_calls()["e_left_out"] == 0

        def is_exact(sample):
            found = ports(sample)
            return [found["discards/1"]["drops_per_s"], found["crc/1"]["link_errors_per_s"],
                    found["paused/1"]["congestion_per_s"]] == pytest.approx([3000, 200, 9000], 0.01)

        # One thread reads the devices in turn, so the last may have its rates a sample later.
        watch.until(lambda sample: len(alarms(sample)) >= 6, "each device's second reading")
        sample = watch.until(is_exact, "each class's rate, with no event counted twice")
    assert alarms(sample) == {
        "paused/1": {"congestion"}, "storm/1": {"congestion"}, "bnxt/1": {"congestion"},
        "discards/1": {"drops"}, "crc/1": {"link_errors"}, "ice/1": {"link_errors"}}
    assert findings(ports(sample)["nudged/1"]) == {"congestion": "info"}
    assert ports(sample)["paused/1"]["findings"][0]["counter"] == "rx_prio3_pause_duration"
    assert not ports(sample)["quiet/1"]["findings"]


def test_every_member_of_a_bond_is_judged_and_a_lost_one_named():
    add_roce("bonded", 200000)
    hca(f"netdev add e_partner mbps=200000 counters={MLX5_STATISTICS}")
    sh("ip -batch - <<END\nlink add bond7 type bond mode balance-xor\nlink set bond7 up\n"
       "link set e_bonded master bond7\nlink set e_partner master bond7\nEND")
    for args in (), ("--sysfs", "/sys"):
        port, = samples("--once", "-i", "300ms", "--check=warning", *args,
                        prefix=UNPRIVILEGED)[0]["ports"]
        assert (port["netdev"], port["link_gbps"]) == ("bond7", 400), args
    hca("netdev set e_partner rx_crc_errors_phy rate=100")
    sh("ip link set e_partner down")
    port, = samples("--once", "-i", "1", prefix=UNPRIVILEGED)[0]["ports"]
    messages = {finding["id"]: finding["message"] for finding in port["findings"]}
    assert messages["link_errors"].startswith("e_partner/rx_crc_errors_phy at ")
    assert messages["link_degraded"] == "The bond has 1 of its 2 members; down: e_partner"


def test_fec_pcie_stalls_and_a_hot_module_are_judged():
    counters = {"rx_corrected_bits_phy": (4e4, 8e7, "link_errors"),
                "rx_pcs_symbol_err_phy": (0, 50, "link_errors"),
                "outbound_pci_stalled_wr_events": (0, 2, "pcie_errors"),
                "rx_pci_signal_integrity": (0, 50, "pcie_errors"),
                "module_high_temp": (0, 2, "overheating")}
    for number, broken in enumerate([None, *counters]):
        add_roce(f"r{number}", statistics=",".join(counters))
        hca(*(f"netdev set e_r{number} {name} rate={round(rates[name == broken])}"
              for name, rates in counters.items()))
    sample, = samples("--once", "-i", "2", prefix=UNPRIVILEGED)
    assert alarms(sample) == {f"r{number}/1": {rates[2]}
                              for number, rates in enumerate(counters.values(), 1)}
