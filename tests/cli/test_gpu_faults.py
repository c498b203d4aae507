"""The faults that a GPU's driver and its PCIe link report, against a stand-in for NVML."""
import json
import shlex

import pytest

from support import findings, run, samples
from support.fleets import Host
from support.gpus import Machine, amd_table, amd_values, needs_nvml, with_pairs, write_table
from support.nodes import aer
from support.recording import HEADER, seal
from support.tree import write_files

pytestmark = needs_nvml

IN_PROGRESS, COMPLETED, LOST, POWER_CAP = 2, 3, 15, 4
SOUND = {"memory_errors": 0, "remap_failed": 0, "recovery": 0, "fabric": COMPLETED}


@pytest.fixture
def machine(tmp_path):
    machine = with_pairs(tmp_path, 4, **SOUND)
    for gpu in machine.gpus:
        write_files(gpu, {"current_link_speed": "32.0 GT/s PCIe", "current_link_width": 16})
        write_files(gpu.parent, {"aer_dev_fatal": aer("FATAL", 0)})
    return machine


def check(machine, *args, status):
    return run("--sysfs", machine.tree, "--check=warning", *args, status=status,
               env=machine.environ())


def named(done):
    return {gpu["index"]: findings(gpu) for gpu in json.loads(done.stdout)["gpus"]
            if gpu["findings"]}


def once(machine, *args, status):
    return check(machine, "--gpus", "--once", "-i50ms", "--json", *args, status=status)


def during(machine, path, text, *args, status):
    draft = machine.root / "draft"
    return check(machine, "--gpus", "--json", "-o-", *args, "--", "sh", "-c",
                 f"echo {shlex.quote(text)} >{draft}; mv {draft} {path}", status=status)


@pytest.mark.parametrize("settings, found", [
    ({}, {}),
    ({"memory_errors": 2}, {"gpu_memory_errors": "warning"}),
    ({"remap_failed": 1}, {"gpu_memory_errors": "fault"}),
    ({"recovery": 1}, {"gpu_lost": "fault"}),
    ({"recovery": 3}, {"gpu_xid": "warning"}),
    ({"recovery": 4}, {"gpu_xid": "warning"}),
    ({"fabric": IN_PROGRESS}, {"gpu_fabric": "warning"}),
    ({"fabric_status": 999}, {"gpu_fabric": "warning"}),
    ({"fabric_health": 1}, {"gpu_fabric": "warning"}),
    ({"fabric_health": 2}, {}),
    ({"fabric": 0}, {}),
    ({"clock": 702}, {"config_differs": "warning"}),
    ({"clock": 702, "busy": 0}, {}),
    ({"clock": 1400, "reasons": POWER_CAP}, {}),
])
def test_what_was_wrong_before_we_came(machine, settings, found):
    machine.set(2, **SOUND | settings)
    assert named(once(machine, status=3 if found else 0)) == ({2: found} if found else {})
    assert machine.log == ["init", "shutdown"]


@pytest.mark.parametrize("text, found, told", [
    ("xid0 79", {"gpu_xid": "fault"}, "Xid 79"),
    ("xid0 45\nxid1 48\nxid2 63", {"gpu_xid": "fault"}, "Xid 48"),
    ("xid0 9999", {"gpu_xid": "warning"}, "Xid 9999"),
    ("memory_errors 1", {"gpu_memory_errors": "fault"}, "rose by 1"),
])
def test_what_goes_wrong_during_a_command(machine, text, found, told):
    done = during(machine, machine.settings / machine.gpus[1].name, text, status=3)
    assert named(done) == {1: found} and told in done.stderr


def test_an_applications_xid_is_no_fault_of_the_node_whatever_the_policy(machine):
    done = during(machine, machine.settings / machine.gpus[1].name, "xid0 31", "--severity",
                  "gpu_xid=fault", status=0)
    assert named(done) == {1: {"gpu_xid": "info"}}


def test_a_fatal_pcie_error_above_a_gpu(machine):
    done = during(machine, machine.gpus[3].parent / "aer_dev_fatal", aer("FATAL", 1), status=3)
    assert named(done) == {3: {"pcie_errors": "fault"}}


def test_a_slow_pcie_link_counts_only_while_the_gpu_is_busy(machine):
    write_files(machine.gpus[0], {"current_link_speed": "5.0 GT/s PCIe"})
    assert "PCIe runs at 5 GT/s, and 32 on the other 3 GPUs" in once(machine, status=3).stderr
    machine.set(0, busy=0)
    assert not named(once(machine, status=0))


def test_a_link_that_rests_at_the_lowest_speed_may_be_narrow(machine):
    machine.set(0, busy=0)
    write_files(machine.gpus[0], {"current_link_width": 8})
    assert "width is 8 lanes, and 16 on the other 3 GPUs" in once(machine, status=3).stderr
    write_files(machine.gpus[0], {"current_link_speed": "2.5 GT/s PCIe"})
    assert not named(once(machine, status=0))


@pytest.mark.parametrize("busy_until, status", [(3, 0), (4, 3)])
def test_one_reading_as_the_work_ends_is_no_slow_gpu(machine, tmp_path, busy_until, status):
    """NVML's load is a mean of the past, so it is still high when the clock has fallen."""
    host = Host("--sysfs", machine.tree, "--gpus", env=machine.env())
    lines, gpu = [HEADER, *host.describe(0, "a")], host.parts["GPU1"]
    for second in range(13):
        if second == 3:
            gpu["clock_mhz"], gpu["pcie_mtps"] = 345, 2500
        gpu["busy_percent"] = 99 * (second <= busy_until)
        lines.append(host.frame(0, second, second == 12))
    (tmp_path / "run").write_text(seal(lines))
    done = run("--replay", tmp_path / "run", "--gpus", "--check=warning", "-q", status=status)
    assert ("GPU1: config_differs: While it is busy" in done.stderr) == bool(status)


def test_expect_gpus_reads_the_gpus_and_counts_those_that_work(machine):
    def told(count, status):
        return check(machine, "--once", "-i50ms", "-q", "--expect-gpus", count,
                     status=status).stderr

    assert told(4, 0) == ""
    assert told(5, 3).endswith("gpus_missing: Working GPUs: 4, of 5 expected\n")
    machine.set(1, status=LOST)
    assert "Working GPUs: 3, of 4 expected; not working: GPU1\n" in told(4, 3)


def test_a_host_without_gpus_misses_them_all(tmp_path):
    machine = Machine(tmp_path)
    machine.add_port(0)
    assert "Working GPUs: 0, of 8" in once(machine, "--expect-gpus", 8, status=3).stderr


@pytest.mark.parametrize("settings, found", [
    ({}, {}), ({"memory_errors": 1}, {"gpu_memory_errors": "fault"}),
    ({"errors_per_s": 1000}, {"gpu_link_errors": "warning"})])
def test_what_rose_since_a_recording(machine, tmp_path, settings, found):
    once(machine, "--record", tmp_path / "start", status=0)
    machine.set(2, **SOUND | settings)
    assert named(once(machine, "--since", tmp_path / "start", status=3 if found else 0)) == (
        {2: found} if found else {})


def test_amds_pcie_link_is_taken_from_its_table(tmp_path):
    """An Instinct's own function sits behind a bridge on the card, and always shows 16 lanes."""
    machine = Machine(tmp_path)
    gpu, _ = machine.add_pair(amd=True)
    write_files(gpu, {"current_link_speed": "32.0 GT/s PCIe", "current_link_width": 16})
    write_table(gpu, amd_table(9, amd_values(1) | {16: ("H", [8]), 17: ("H", [160])}))
    line, = samples("--sysfs", machine.tree, "--gpus", "--inventory", "-i50ms")
    assert (line["gpus"][0]["pcie_lanes"], line["gpus"][0]["busy_pcie_gtps"]) == (8, 16)
