"""Devices and measurements for the tests that run in the lab's guest."""
import os
import statistics
import subprocess
from pathlib import Path

import pytest

from support import ROOT, series
from support.tree import PMA_TRAFFIC, counter_names

CONTROL = Path("/proc/fakehca")
UNPRIVILEGED = ("setpriv", "--reuid=65534", "--regid=65534", "--clear-groups")
SANITIZED = "asan" in os.environ.get("RDMATOP", "")
RATE_KEYS = ("tx_gbps", "rx_gbps", "tx_pps", "rx_pps")

# What each port of gpu-node and of mixed-node carries, in the order of RATE_KEYS.
GPU_RATES = (320, 160, 10e6, 5e6)
MIXED_RATES = (80, 40, 2.5e6, 1.25e6)

MLX5_STATISTICS = ("rx_packets,rx_prio3_pause,rx_prio3_pause_duration,tx_prio3_pause,"
                   "tx_prio3_pause_duration,rx_discards_phy,rx_prio3_buf_discard,"
                   "rx_crc_errors_phy,tx_pause_storm_error_events")


def program(name):
    """What make has built from tests/kernel/NAME.c."""
    return ROOT / "build/release/tests/kernel" / name


def sh(script):
    done = subprocess.run(["sh", "-ec", script], capture_output=True, text=True, timeout=120)
    assert done.returncode == 0, f"{script}: {done.stdout}{done.stderr}"
    return done.stdout


def hca(*commands):
    """Like the lab's hca, once for each command, without the cost of starting a process."""
    for line in commands:
        words = []
        for word in line.split():
            if not word.startswith("like="):
                words.append(word)
                continue
            lists = {scope: counter_names(word[5:], scope) for scope in ("port", "device")}
            assert any(lists.values()), word
            words += [f"{scope}_counters={','.join(names).replace(' ', '+')}"
                      for scope, names in lists.items() if names]
        with open(CONTROL, "wb", buffering=0) as control:
            control.write(" ".join(words).encode())


def set_traffic(device, rates=GPU_RATES, counters=PMA_TRAFFIC, port=1, options=""):
    """Make four counters give these rates, in the order of RATE_KEYS."""
    per_gbit = 1.25e8 / (4 if counters == PMA_TRAFFIC else 1)
    for counter, rate, scale in zip(counters, rates, (per_gbit, per_gbit, 1, 1)):
        hca(f"set {device} {port} {counter} rate={round(rate * scale)} {options}")


def add_rail(device, options="", rates=GPU_RATES, like="mlx5-ib", board="MT4129", speed="ndr"):
    """One port like gpu-node's."""
    hca(f"add {device} like={like} board={board} pma=ext speed={speed} {options}")
    set_traffic(device, rates)


def add_roce(name, mbps=400000, statistics=MLX5_STATISTICS, board=None):
    hca(f"netdev add e_{name} mbps={mbps} counters={statistics}")
    add_rail(name, f"link=roce netdev=e_{name}", like="mlx5-roce", board=board or name,
             speed="edr")


def _calls(path):
    header, *rows = map(str.split, Path(path).read_text().splitlines())
    return {row[0]: dict(zip(header[1:], map(int, row[1:]))) for row in rows}


def driver_calls():
    """For each fake device, how many mad, stats and query_port calls it has had."""
    return _calls(CONTROL)


def ethtool_calls():
    return {name: row["ethtool_stats"] for name, row in _calls("/proc/fakehca-netdevs").items()}


def optic_calls(netdev):
    """The reads of its optic, and those among them that would have cleared an alarm flag."""
    row = _calls("/proc/fakehca-netdevs")[netdev]
    return row["optic"], row["optic_flags"]


def dcb_calls(netdev):
    return _calls("/proc/fakehca-netdevs")[netdev]["dcb"]


def netdev_calls():
    """For each fake netdev, all the ethtool calls that reached its driver."""
    return {name: sum(row.values()) for name, row in _calls("/proc/fakehca-netdevs").items()}


def remove_devices():
    hca(*(f"netdev fault {name} fw_us=0" for name in ethtool_calls()))
    for device in driver_calls():
        hca(f"fault {device} fw_us=0", f"del {device}")
    for device in os.listdir("/sys/class/infiniband"):
        sh(f"rdma link delete {device}")
    hca(*(f"netdev del {name}" for name in ethtool_calls()))
    for name in set(os.listdir("/sys/class/net")) - {"lo", "bonding_masters"}:
        sh(f"ip link delete {name} || ! test -e /sys/class/net/{name}")


def known(values):
    return [value for value in values if value is not None]


def assert_rates(taken, label, rates=GPU_RATES):
    """Most samples know each rate, and its median is within 1%. None expects an unknown."""
    for key, rate in zip(RATE_KEYS, rates):
        values = series(taken, label, key)
        assert values, f"no {label}"
        if rate is None:
            assert not known(values), (label, key, values)
        else:
            assert len(known(values)) > len(values) / 2, (label, key, values)
            median = statistics.median(known(values))
            assert median == pytest.approx(rate, rel=0.01), (label, key, values)


def assert_no_spike(taken, label, rates=GPU_RATES, from_rest=False):
    """Every known rate is near the true one; or below it, if the device may have been at rest.

    The host can stall the guest between a read and its timestamp, and rdmatop disowns a rate only
    when that stall is a fifth of the interval. assert_rates is the test of accuracy.
    """
    for key, rate in zip(RATE_KEYS, rates):
        values = series(taken, label, key)
        least = 0 if from_rest else 0.75 * rate
        assert all(least <= value <= 1.25 * rate for value in known(values)), (label, key, values)


def retry(attempt, times=3):
    """For a measurement that a stall of the emulator can spoil: one attempt must pass."""
    for _ in range(times - 1):
        try:
            return attempt()
        except AssertionError as failure:
            print("trying again after:", failure)
    return attempt()
