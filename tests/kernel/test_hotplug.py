"""Devices that come, go and change their names under a running rdmatop."""
import os

import pytest

from support import ports, proc_status, series, wait_until
from support.guest import (SANITIZED, UNPRIVILEGED, add_rail, assert_no_spike, assert_rates, hca,
                           set_traffic, sh)
from support.terminal import Terminal, port_rows
from support.watch import Watch

ROUNDS = int(os.environ.get("CHURN_ROUNDS") or 30)

# rdmatop looks for devices once a second, so each one stays for this many rounds under each name.
ROUNDS_A_NAME = 5

# In a short run the ring of samples is still filling. The bound is the same for any length.
MOST_GROWTH_KB = 4096


def add_used_rail(device, words):
    hca(f"add {device} like=mlx5-ib pma=ext speed=ndr")
    set_traffic(device, options=f"value={words}")


def wait_for_traffic(watch, *labels):
    watch.until(lambda sample: {label for label, port in ports(sample).items() if port["tx_gbps"]}
                == set(labels) == set(ports(sample)), f"traffic on just {labels}")


@pytest.mark.both_kernels
@pytest.mark.parametrize("route", [(), ("--sysfs", "/sys")], ids=["netlink", "sysfs"])
def test_adding_renaming_reloading_and_removing_make_no_spike(route):
    for device in "steady", "renamed", "reloaded", "removed", "left":
        add_rail(device)
    add_used_rail("right", 3 * 10**10)
    with Watch("-i", "250ms", *route, prefix=UNPRIVILEGED) as watch:
        watch.take(2)
        hca("del reloaded", "del removed")
        add_rail("reloaded")
        add_rail("added")
        sh("rdma dev set renamed name new_name; rdma dev set left name aside; "
           "rdma dev set right name left; rdma dev set aside name right")
        labels = [f"{name}/1" for name in "steady new_name reloaded added left right".split()]
        wait_for_traffic(watch, *labels)
        settled = watch.take(7)
        hca(*(f"del {label[:-2]}" for label in labels))
        watch.until(lambda sample: not sample["ports"], "no port")
        add_rail("later")
        wait_for_traffic(watch, "later/1")
    for label in labels:
        assert_rates(settled, label)
        assert_no_spike(watch.samples, label, from_rest=label in ("added/1", "reloaded/1"))


def descriptors(pid):
    """Those of devices' files. Each reader thread also has sockets, which are not counted."""
    folder = f"/proc/{pid}/fd"
    try:
        targets = [os.readlink(f"{folder}/{fd}") for fd in os.listdir(folder)]
    except FileNotFoundError:
        return descriptors(pid)
    sockets = sum(target.startswith("socket:") for target in targets)
    assert sockets <= 2 * proc_status(pid, "Threads")
    return len(targets) - sockets


@pytest.mark.both_kernels
def test_churn_under_the_screen_leaks_nothing():
    add_rail("a_steady")

    def churn(first, count):
        for step in range(first, first + count + 2 * ROUNDS_A_NAME):
            if step < first + count:
                add_rail(f"new{step}")
            if first <= (number := step - ROUNDS_A_NAME) < first + count:
                sh(f"rdma dev set new{number} name old{number}")
            if first <= (number := step - 2 * ROUNDS_A_NAME):
                hca(f"del old{number}")
        terminal.until(lambda text: port_rows(text) == ["a_steady/1"], "one port")

    with Terminal("-i", "100ms", prefix=UNPRIVILEGED) as terminal, \
            Watch("-i", "500ms", prefix=UNPRIVILEGED) as watch:
        terminal.expect(r"a_steady/1 +ACTIVE +400G +3\d\d\.")
        pid = terminal.pid
        held = min(descriptors(pid) for _ in range(5))
        churn(0, ROUNDS // 3)
        warm_kb = proc_status(pid, "VmRSS")
        churn(ROUNDS // 3, ROUNDS - ROUNDS // 3)
        wait_until(lambda: descriptors(pid) <= held, lambda: f"{descriptors(pid)} > {held}")
        end_kb = proc_status(pid, "VmRSS")
        print(f"{ROUNDS} rounds: from {warm_kb} to {end_kb} kB, with {held} descriptors")
        # ASan keeps freed memory, and makes a leak fail the exit status instead.
        assert SANITIZED or end_kb - warm_kb < MOST_GROWTH_KB
        terminal.press("e")
        terminal.expect(r"Events", r"(old|new)\d+/1")
    assert_rates(watch.samples, "a_steady/1")
    assert_no_spike(watch.samples, "a_steady/1")
    rates = [port["tx_gbps"] or 0 for sample in watch.samples for port in sample["ports"]]
    assert max(rates) <= 400 and len(rates) > len(series(watch.samples, "a_steady/1", "port"))
