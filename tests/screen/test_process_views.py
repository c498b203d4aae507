"""The Processes view, a process's QPs, and the processes in a port's detail."""
import re

import pytest

from support.cluster import Cluster
from support.terminal import Terminal

PIDS = [str(48210 + rail) for rail in range(8)]


def expect_pids(terminal, pids):
    terminal.until(lambda text: re.findall(r"^  +(\d+|-) .* mlx5_\d/1 ", text, re.M) == pids, pids)


@pytest.fixture
def processes():
    with Terminal("--demo", "-i", "100ms") as terminal:
        terminal.expect("mlx5_8/1")
        terminal.press("2")
        terminal.expect(r"48210 +train .*mlx5_0/1 +8 .*\dM .*python")
        yield terminal


def test_the_view_fits_80_columns_and_grows(processes):
    processes.expect("PID +USER .*PORT +QPS .*SEND pps +RECV pps +IDLE +COMMAND", r"\[nvme_rdma\]",
                     "A read counts as the reader's SEND")
    processes.resize(140, 24)
    processes.expect(r"48213 +train +81723 +19 +3 +mlx5_3/1 +8 +6\.44 GB .* --config 70b\.yaml")


def test_sorting_keeps_the_unknown_last(processes):
    processes.press("s")
    expect_pids(processes, [*PIDS[::-1], "-"])
    processes.press("r")
    expect_pids(processes, [*PIDS, "-"])


@pytest.mark.parametrize("text, pids", [("NVME", ["-"]), ("48215", ["48215"]),
                                        ("mlx5_2", ["48212"])])
def test_the_filter_takes_a_command_a_pid_or_a_port(processes, text, pids):
    processes.type("/" + text)
    processes.press("Enter")
    expect_pids(processes, pids)


def test_enter_opens_the_qps_and_escape_goes_back(processes):
    processes.press("s", "End", "Enter")
    processes.expect("Queue pairs.*mlx5_8/1", r"\[nvme_rdma\]",
                     r"312 +408 +192\.0\.2\.40 +4420 +RC +RTS +[\d.]+k? +0 +0s")
    processes.press("Escape")
    processes.expect("COMMAND")
    processes.press("Home", "Enter")
    processes.expect("PID 48217 +USER train +JOB 81723 +RANK 23", r"319 +415 +RC +RTS +0 ")


def test_a_ports_detail_lists_its_own_processes():
    with Terminal("--demo", "-i", "100ms", size=(120, 50)) as terminal:
        terminal.expect("mlx5_8/1")
        terminal.press("Down", "Enter")
        terminal.expect(r"Processes.*1 in all; 2(\.0)?% of the packets belong to no listed QP",
                        r"48211 +train", without="4821[02-7] +train")


def test_a_saved_tree_says_why_it_has_none(tree):
    tree.add("mlx5_0")
    with Terminal("--sysfs", tree) as terminal:
        terminal.expect("mlx5_0/1")
        terminal.press("2")
        terminal.expect(r"need\s+netlink")


def test_a_route_without_input_says_what_to_do(tmp_path):
    cluster = Cluster(tmp_path / "cluster")
    cluster.script(deaf="exec </dev/null")
    with Terminal(*cluster.options("deaf"), "--demo", "-i", "100ms") as terminal:
        terminal.expect("deaf +ok")
        terminal.press("2")
        terminal.expect(r"passes\s+no\s+input")


def test_the_peers_have_a_panel_and_a_list():
    with Terminal("--demo", "-i", "100ms") as terminal:
        terminal.expect("mlx5_0/1")
        terminal.press("2")
        terminal.expect("COMMAND", r"192\.0\.2\.40 +NVMe-oF +mlx5_8/1 +8 +\d")
        terminal.press("P")
        terminal.expect(r"192\.0\.2\.40 +NVMe-oF", without="COMMAND")
        terminal.press("Escape")
        terminal.expect("COMMAND")
