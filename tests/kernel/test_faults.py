"""Stuck firmware, scarce descriptors, a stepped clock and very many ports."""
import json
import statistics
import time
from datetime import datetime

import pytest

from support import FAULTS_SHIM, alarms, ports, proc_status, run, samples, series
from support.guest import (UNPRIVILEGED, add_rail, assert_no_spike, assert_rates, hca, known,
                           retry, set_traffic, sh)
from support.terminal import Terminal
from support.watch import Watch

STUCK = ("mlx5_0", "mlx5_3", "mlx5_4")
HEALTHY = ("mlx5_1", "mlx5_2", "mlx5_5", "mlx5_6", "mlx5_7")
MOST_READERS = 64


def set_delay(devices, seconds):
    hca(*(f"fault {device} fw_us={seconds * 10**6}" for device in devices))


def stale(sample):
    return {port["device"] for port in sample["ports"] if port["stale"]}


@pytest.mark.both_kernels
def test_three_stuck_devices_do_not_hold_up_the_other_five():
    sh("gpu-node")
    with Watch("-i", "250ms", prefix=UNPRIVILEGED) as watch:
        watch.take(2)
        set_delay(STUCK, 10)
        watch.until(lambda sample: stale(sample) == set(STUCK))
        during = watch.take(9)
        watch.until(lambda sample: alarms(sample) == {f"{name}/1": {"unreadable"}
                                                      for name in STUCK})
        set_delay(STUCK, 0)
        watch.until(lambda sample: all(port["tx_gbps"] for port in sample["ports"]))
        after = watch.take(5)
    assert statistics.median(s["interval_s"] for s in during) == pytest.approx(0.25, rel=0.05)
    for device in HEALTHY:
        assert_rates(during, f"{device}/1")
    for device in STUCK:
        assert all(series(during, f"{device}/1", "stale"))
        assert_rates(during, f"{device}/1", [None] * 4)
        assert_rates(after, f"{device}/1")
        assert_no_spike(watch.samples, f"{device}/1")


def test_slow_firmware_costs_only_its_own_port_and_gives_no_wrong_rate():
    sh("gpu-node 4")
    with Watch("-i", "500ms", prefix=UNPRIVILEGED) as watch:
        watch.take(3)
        hca("fault mlx5_0 fw_us=300000", "fault mlx5_1 fw_us=20000")
        taken = watch.take(13)
        hca("fault mlx5_0 fw_us=0")
        watch.until(lambda sample: all(port["tx_gbps"] for port in sample["ports"]))
    assert statistics.median(s["interval_s"] for s in taken) == pytest.approx(0.5, rel=0.05)
    for label in "mlx5_1/1", "mlx5_2/1", "mlx5_3/1":
        assert_rates(taken, label)
    assert_no_spike(watch.samples, "mlx5_0/1")


def test_keys_answer_and_the_terminal_comes_back_while_devices_are_stuck():
    sh("gpu-node")
    with Terminal(prefix=UNPRIVILEGED) as terminal:
        terminal.expect(r"mlx5_3/1 +ACTIVE")
        set_delay(STUCK, 100)
        terminal.expect(r"mlx5_3/1 +STALE", r"mlx5_5/1 +ACTIVE +400G +3[12]\d\.")
        terminal.press("?")
        terminal.expect("Help")
        terminal.press("q")
        terminal.until(lambda _: "waiting for the driver of mlx5_" in terminal.stderr)
        set_delay(STUCK, 0)
        terminal.wait()


def test_once_ends_and_lets_go_of_its_pipes_when_devices_were_stuck_before_it_began():
    sh("gpu-node")
    set_delay(STUCK, 100)

    def once():
        began = time.monotonic()
        taken = samples("--once", prefix=UNPRIVILEGED, timeout=30)
        took = time.monotonic() - began
        assert stale(taken[0]) == set(STUCK)
        assert alarms(taken[0]) == {f"{name}/1": {"unreadable"} for name in STUCK}
        for device in HEALTHY:
            assert_rates(taken, f"{device}/1")
        assert took < 3.5

    retry(once)


def test_threads_stay_bounded_when_every_device_is_stuck():
    devices = [f"dev{number}" for number in range(MOST_READERS + 16)]
    hca(*(f"add {device} pma=ext" for device in devices))
    with Watch("-i", "200ms", prefix=UNPRIVILEGED) as watch:
        watch.take(1)
        set_delay(devices, 100)
        watch.until(lambda sample: stale(sample) == set(devices))
        watch.take(10)
        assert proc_status(watch.process.pid, "Threads") <= MOST_READERS + 4
        set_delay(devices, 0)
        watch.until(lambda sample: not stale(sample))


def test_few_descriptors_give_right_numbers_unknowns_or_a_clear_error():
    sh("gpu-node")
    for limit in 5, 7, 9, 11, 13, 32:
        done = run("--json", "-n", 3, "-i", "250ms", status=None,
                   prefix=(*UNPRIVILEGED, "prlimit", f"--nofile={limit}"))
        if done.returncode and limit < 32:
            assert done.returncode == 1 and "open files" in done.stderr, (limit, done.stderr)
            continue
        taken = [json.loads(line) for line in done.stdout.splitlines()]
        assert len(ports(taken[-1])) == 8, limit
        for label in ports(taken[-1]):
            assert_no_spike(taken, label)
            assert limit < 32 or known(series(taken, label, "tx_gbps"))


def test_a_stepped_wall_clock_moves_the_labels_and_not_the_rates():
    def step(seconds):
        time.clock_settime(time.CLOCK_REALTIME, time.time() + seconds)

    add_rail("mlx5_0")
    with Watch("-i", "250ms", prefix=UNPRIVILEGED) as watch:
        watch.take(2)
        step(-3600)
        try:
            watch.take(4)
        finally:
            step(3600)
        watch.take(4)
    assert_rates(watch.samples, "mlx5_0/1")
    assert_no_spike(watch.samples, "mlx5_0/1")
    assert all(0 < sample["interval_s"] < 60 for sample in watch.samples)
    times = [datetime.fromisoformat(sample["time"].replace("Z", "+00:00")).timestamp()
             for sample in watch.samples]
    assert times[0] - min(times) > 3500 and times[-1] > times[0]


def test_512_ports_under_a_hard_limit_of_1024_files():
    labels = []
    for device in range(16):
        hca(f"add mlx5_{device} ports=32 pma=ext speed=ndr port_counters=out_of_buffer")
        for port in range(1, 33):
            set_traffic(f"mlx5_{device}", port=port)
            labels.append(f"mlx5_{device}/{port}")
    taken = samples("-n", 3, "-i", 2, prefix=(*UNPRIVILEGED, "prlimit", "--nofile=1024"))
    by_label = [ports(sample) for sample in taken]
    assert list(by_label[-1]) == labels
    for label in labels:
        assert_rates([{"ports": [found[label]]} for found in by_label], label)


@pytest.mark.parametrize("how", ["overrun", "truncated", "oversized"])
def test_broken_netlink_replies_cost_no_port_and_no_rate(how):
    add_rail("mlx5_0")
    hca("add efa_0 like=efa link=efa")
    set_traffic("efa_0", counters=("tx_bytes", "rx_bytes", "tx_pkts", "rx_pkts"))

    def measure():
        done = run("--json", "-n", 6, "-i", "500ms",
                   prefix=("env", f"LD_PRELOAD={FAULTS_SHIM}", f"BREAK_NETLINK={how}"))
        taken = [json.loads(line) for line in done.stdout.splitlines()]
        assert done.stderr.count("[fault]") > 3
        for label in "mlx5_0/1", "efa_0/1":
            assert len(series(taken, label, "tx_gbps")) == 6
            assert_rates(taken, label)
            assert_no_spike(taken, label)
        assert not any(alarms(sample) or sample["findings"] for sample in taken)

    retry(measure)
