"""The calls that can hurt a node: under the rtnl lock, into the kernel log, and into known bugs."""
import statistics
import threading
from pathlib import Path

import pytest

from support import alarms, findings, ports, samples, series, wait_until
from support.guest import (MLX5_STATISTICS, UNPRIVILEGED, add_rail, add_roce, assert_rates,
                           driver_calls, hca, netdev_calls, set_traffic, sh)
from support.watch import Watch

STUCK_US = 100 * 10**6


def add_broadcom(name):
    """A port whose query takes the rtnl lock too."""
    hca(f"netdev add e_{name} mbps=400000 counters={MLX5_STATISTICS}",
        f"add {name} like=bnxt_re link=roce netdev=e_{name} query_rtnl=1 speed=ndr")
    set_traffic(name, counters=[f"{way}_roce_only_{what}" for what in ("bytes", "pkts")
                                for way in ("tx", "rx")])
    sh(f"ip link set e_{name} up")


def add_ethernet_node():
    for name in "sick", "mlx":
        add_roce(name)
    add_broadcom("bnxt")
    sh("soft-roce")


def hold_rtnl():
    """Returns once another program is stuck in the sick adapter, with the lock."""
    before = netdev_calls()["e_sick"]
    hca(f"netdev fault e_sick fw_us={STUCK_US}")
    threading.Thread(target=Path("/sys/class/net/e_sick/speed").read_text).start()
    wait_until(lambda: netdev_calls()["e_sick"] > before, "the lock to be taken")


def assert_carries_on(taken, excused=None):
    for label in "sick/1", "mlx/1", "bnxt/1":
        assert_rates(taken, label)
    assert_rates(taken, "rxe0/1", [0] * 4)
    assert statistics.median(s["interval_s"] for s in taken) == pytest.approx(0.25, rel=0.05)
    for sample in taken:
        assert alarms(sample).keys() <= {excused} and not sample["findings"]
        assert {port["state"] for port in sample["ports"]} == {"ACTIVE"}
    assert sum(any(port["stale"] for port in sample["ports"]) for sample in taken) <= 1


@pytest.mark.both_kernels
def test_an_adapter_stuck_in_ethtool_holds_up_no_traffic_and_is_then_left_alone():
    def crc_errors(sample):
        return ports(sample)["mlx/1"]["counters"]["rx_crc_errors_phy"]["per_s"]

    add_ethernet_node()
    hca("netdev set e_mlx rx_crc_errors_phy rate=1")
    with Watch("-i", "250ms", "--expect-ports", 4, "--counters", prefix=UNPRIVILEGED) as watch:
        watch.until(crc_errors)
        hca(f"netdev fault e_sick fw_us={STUCK_US}")
        first = len(watch.read())
        last = watch.until(lambda sample: crc_errors(sample) is None and
                           not any(port["stale"] for port in sample["ports"]),
                           "a rate that can no longer be read to become unknown")
        until_stuck = netdev_calls()["e_sick"]
        assert_carries_on(watch.samples[first:], excused="sick/1")
        assert alarms(last) == {"sick/1": {"unreadable"}}
        watch.until(lambda sample: findings(ports(sample)["bnxt/1"]) == {"counters_hidden": "info"})
        assert ports(last)["mlx/1"]["link_gbps"] == 400
        hca("netdev fault e_sick fw_us=0")
        watch.until(crc_errors)
        watch.take(24)
        assert netdev_calls()["e_sick"] == until_stuck


def test_a_lock_that_is_held_from_the_start_leaves_a_check_open_and_blames_no_adapter():
    add_ethernet_node()
    sh("ip link set e_sick up")
    hold_rtnl()
    taken = samples("-n", 16, "-i", "250ms", "--check=warning", "--expect-ports", 4, status=1,
                    prefix=UNPRIVILEGED, timeout=40)
    assert_carries_on(taken)
    assert ports(taken[-1])["mlx/1"]["link_gbps"] is None
    with Watch("-i", "250ms", "-x", "sick", prefix=UNPRIVILEGED) as watch:
        watch.take(4)
        hca("netdev fault e_sick fw_us=0")
        watch.until(lambda sample: [ports(sample)[label]["link_gbps"]
                                    for label in ("mlx/1", "bnxt/1")] == [400, 400])


@pytest.mark.parametrize("fault", ["fault sick fw_us=150000", "fault sick stats_errno=5",
                                   "fault sick pma=fail"])
def test_a_device_that_is_slow_or_failing_gets_no_call_under_the_lock(fault):
    add_roce("sick")
    add_roce("well")
    hca(fault)
    before = netdev_calls()
    with Watch("-i", "250ms", prefix=UNPRIVILEGED) as watch:
        watch.take(12)
        calls = {name: count - before[name] for name, count in netdev_calls().items()}
        assert calls["e_sick"] == 0 < calls["e_well"]
        hca("fault sick fw_us=0 stats_errno=0 pma=ext", "link sick 1 state=init")
        watch.until(lambda sample: netdev_calls()["e_sick"] > before["e_sick"])


@pytest.mark.parametrize("fault", ["fw_us=300000", "speed_errno=5"])
def test_an_ethtool_call_that_is_slow_or_fails_is_the_last(fault):
    add_roce("sick")
    hca(f"netdev fault e_sick {fault}")
    before = netdev_calls()["e_sick"]
    assert_rates(samples("-n", 20, "-i", "250ms", prefix=UNPRIVILEGED), "sick/1")
    assert netdev_calls()["e_sick"] == before + 1


def test_a_check_fails_on_the_adapter_that_is_stuck_in_ethtool_from_the_start():
    add_roce("sick")
    add_roce("well")
    hca(f"netdev fault e_sick fw_us={STUCK_US}")
    sample, = samples("--once", "--check=warning", status=3, prefix=UNPRIVILEGED, timeout=30)
    assert alarms(sample) == {"sick/1": {"unreadable"}}
    assert findings(ports(sample)["well/1"]) == {"counters_hidden": "info"}


def test_a_speed_call_that_fails_hides_no_state():
    add_broadcom("bnxt")
    hca("netdev fault e_bnxt speed_errno=5")
    with Watch("-i", "250ms", "--expect-ports", 1, prefix=UNPRIVILEGED) as watch:
        sample = watch.take(2)[-1]
        assert sample["ports"][0]["state"] == "ACTIVE" and not sample["findings"]
        sh("ip link set e_bnxt down")
        watch.until(lambda sample: alarms(sample) == {"bnxt/1": {"link_down"}})


def test_a_state_that_cannot_be_asked_for_is_no_missing_port():
    add_broadcom("bnxt")
    pod = ("unshare", "--net", "--mount", "sh", "-ec", 'mount -t sysfs sysfs /sys; "$@"', "sh")
    sample, = samples("--once", "--no-ethtool", "--check", "--expect-ports", 1, prefix=pod)
    assert sample["ports"][0]["state"] is None


@pytest.mark.both_kernels
def test_no_ethtool_never_wants_the_lock():
    add_ethernet_node()
    sh("ip link set e_sick up")
    hold_rtnl()
    before = netdev_calls(), driver_calls()["bnxt"]["query_port"]
    # Without a limit, a thread that waited for the lock would keep it from ending.
    with Watch("--no-ethtool", "-i", "250ms", "--processes", prefix=UNPRIVILEGED) as watch:
        assert_carries_on(watch.take(9))
        assert watch.stop() == ""
    assert [ports(watch.samples[-1])[label]["link_gbps"] for label in ("mlx/1", "bnxt/1")] == [
        100, None]
    hca("netdev fault e_sick fw_us=0")
    with Watch("--no-ethtool", "-i", "250ms", prefix=UNPRIVILEGED) as watch:
        watch.take(1)
        assert (netdev_calls(), driver_calls()["bnxt"]["query_port"]) == before
        sh("ip link set e_bnxt down; ip link set roce0 down; ip link set roce0 name renamed")
        watch.until(lambda sample: alarms(sample) == {"bnxt/1": {"link_down"},
                                                      "rxe0/1": {"link_down"}})


def test_a_netdev_without_a_speed_does_not_fill_the_kernel_log():
    sh("soft-roce")
    with Watch("-i", "250ms", prefix=UNPRIVILEGED) as watch:
        watch.take(6)
        before = sh("dmesg").count("speed is unknown")
        watch.take(12)
        assert sh("dmesg").count("speed is unknown") == before > 0
        sh("ip link set roce0 down")
        watch.until(lambda sample: alarms(sample) == {"rxe0/1": {"link_down"}})


@pytest.mark.both_kernels
def test_a_refused_request_is_made_once_until_the_state_changes():
    add_rail("rail")
    add_rail("switch", board="MEZZ", speed="edr")
    hca("fault switch pma=fail")
    before = driver_calls()["switch"]["mad"]
    with Watch("-i", "50ms", "--counters", "--expect-gbps", 400, prefix=UNPRIVILEGED) as watch:
        taken = watch.take(100)
        # One for the traffic files, and one for the error files.
        assert driver_calls()["switch"]["mad"] == before + 2
        assert not any(map(alarms, taken))
        assert findings(ports(taken[-1])["switch/1"]) == {"unreadable": "info"}
        hca("fault switch pma=ext", "link switch 1 state=init")
        watch.until(lambda sample: ports(sample)["switch/1"]["tx_gbps"] and
                    ports(sample)["switch/1"]["link_errors_per_s"] == 0)


def test_refused_error_files_cost_one_call_and_no_traffic():
    add_rail("switch")
    hca("fault switch pma=noerrors")
    before = driver_calls()["switch"]["mad"]
    taken = samples("-n", 5, "-i", 1, "--check=warning", prefix=UNPRIVILEGED)
    assert_rates(taken, "switch/1")
    assert set(series(taken, "switch/1", "link_errors_per_s")) == {None}
    # Four a frame, and a few that were delayed and made again; all the error files would be 52.
    assert 6 * 4 + 1 <= driver_calls()["switch"]["mad"] - before < 6 * 4 + 13


def test_error_files_that_were_read_before_outlast_a_refusal():
    add_rail("rail")
    with Watch("-i", "250ms", prefix=UNPRIVILEGED) as watch:
        watch.take(2)
        hca("fault rail pma=noerrors")
        watch.until(lambda sample: ports(sample)["rail/1"]["link_errors_per_s"] is None)
        hca("fault rail pma=ext", "set rail 1 symbol_error rate=100")
        watch.until(lambda sample: alarms(sample) == {"rail/1": {"link_errors"}})


def test_traffic_that_was_read_before_outlasts_a_refusal():
    add_rail("rail")
    with Watch("-i", "100ms", prefix=UNPRIVILEGED) as watch:
        watch.take(2)
        hca("fault rail pma=fail")
        watch.until(lambda sample: alarms(sample) == {"rail/1": {"unreadable"}} and
                    ports(sample)["rail/1"]["link_errors_per_s"] is None)
        hca("fault rail pma=ext")
        watch.until(lambda sample: ports(sample)["rail/1"]["tx_gbps"] and
                    ports(sample)["rail/1"]["link_errors_per_s"] == 0)


def test_a_pod_that_is_shown_the_devices_counters_does_not_open_them(tmp_path):
    """This kernel hides that folder, so a folder of plain files is mounted in its place."""
    hca("add efa0 like=efa link=efa")
    set_traffic("efa0", counters=("tx_bytes", "rx_bytes", "tx_pkts", "rx_pkts"))
    pod = ("unshare", "--net", "--mount", "sh", "-ec", """
        mount -t sysfs sysfs /sys; cd -P /sys/class/infiniband/efa0
        mkdir -p /run/pod/ports /run/pod/hw_counters; echo 7 >/run/pod/hw_counters/submitted_cmds
        mount --bind ports /run/pod/ports; mount --rbind /run/pod "$PWD"; cd /; "$@"
        """, "sh", "strace", "-f", "-e", "trace=openat", "-o", tmp_path / "calls")
    assert_rates(samples("-n", 3, "-i", "500ms", "--counters", prefix=pod), "efa0/1")
    calls = (tmp_path / "calls").read_text()
    assert "ports/1/link_layer" in calls and '"hw_counters' not in calls
