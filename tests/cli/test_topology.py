"""--topology and gpu_far, on trees laid out as the clouds' and the vendors' own files describe."""
import collections
import json
import re

import pytest

from support import findings, run, samples
from support.cluster import describe
from support.gpus import Machine, with_pairs
from support.recording import FIRST_COUNTER, HEADER, seal
from support.tree import write_files


def azure_ndv5(machine):
    for number in range(8):
        machine.add_pair(number // 4, number // 4)


def azure_ndv4(machine):
    for numa in range(4):
        for slot in "ab":
            machine.add_gpu(numa, "root", "up", "gpu" + slot, numa=numa)
            machine.add_port(numa, "root", "up", "nic" + slot, numa=numa)


def aws_p4d(machine):
    for switch in range(4):
        place = {"numa": switch // 2}
        for slot in "ab":
            machine.add_gpu(switch // 2, f"root{switch}", "up", slot, **place)
        machine.add_port(switch // 2, f"root{switch}", "up", "nic", **place)


def mi300x(machine):
    """Each GPU has a switch of its own, below the one that it shares with its adapter."""
    for number in range(8):
        switch, numa = (number // 4, f"root{number}", "up"), number // 4
        machine.add_gpu(*switch, "a", "up", "down", numa=numa, amd=True)
        machine.add_port(*switch, "b", numa=numa)


def dgx_h100(machine):
    for number in range(8):
        machine.add_pair(number, number // 4)


def dgx2(machine):
    for number in range(16):
        machine.add_gpu(number // 4, "root", "up", f"half{number // 2}", "up", f"gpu{number}")
    machine.plug((0, "root", "up", "switch"), 0, "nvidia-nvswitch",
                 **{"class": "0x068000", "vendor": "0x10de"})


def topology(machine):
    line, = samples("--sysfs", machine.tree, "--topology")
    assert line["type"] == "topology"
    return line


@pytest.mark.parametrize("layout, gpus, paths, nearest", [
    (azure_ndv5, 8, {"PIX": 8, "PHB": 24, "SYS": 32}, [3]),
    (azure_ndv4, 8, {"PIX": 16, "SYS": 48}, [2, 3]),
    (aws_p4d, 8, {"PIX": 8, "PHB": 8, "SYS": 16}, [1]),
    (mi300x, 8, {"PXB": 8, "PHB": 24, "SYS": 32}, [3]),
    (dgx_h100, 8, {"PIX": 8, "NODE": 24, "SYS": 32}, [3]), (dgx2, 16, {}, [])])
def test_known_layouts(tmp_path, layout, gpus, paths, nearest):
    machine = Machine(tmp_path)
    layout(machine)
    found = topology(machine)
    assert collections.Counter(each["path"] for each in found["paths"]) == paths
    assert len(found["gpus"]) == gpus and not found["hidden"]
    assert found["gpus"][3]["nearest_ports"] == [f"mlx5_{number}/1" for number in nearest]
    text = run("--sysfs", machine.tree, "--topology").stdout
    assert re.search(rf"^GPU3 +{machine.gpus[3].name} +\d ", text, re.M) and "hidden" not in text


@pytest.mark.parametrize("bridges, paths", [((), {None}), (("root",), {"PHB"})])
def test_a_guest_is_told_that_its_topology_is_hidden(tmp_path, bridges, paths):
    machine = Machine(tmp_path)
    for number in range(2):
        machine.add_gpu(0, *(f"{name}{number}g" for name in bridges), numa=-1)
        machine.add_port(0, *(f"{name}{number}p" for name in bridges), numa=-1)
    found = topology(machine)
    assert found["hidden"] and {each["path"] for each in found["paths"]} == paths
    assert [gpu["nearest_ports"] for gpu in found["gpus"]] == [[], []]
    assert "topology is hidden" in run("--sysfs", machine.tree, "--topology").stdout
    assert found["gpudirect"]["iommu"] is None


def test_a_gpu_that_is_set_aside_for_a_guest_has_no_index(tmp_path):
    machine = Machine(tmp_path)
    machine.plug((0, "root"), 0, "vfio-pci", **{"class": "0x030200", "vendor": "0x10de"})
    own, _ = machine.add_pair()
    assert [(gpu["index"], gpu["pci_address"]) for gpu in topology(machine)["gpus"]] == [
        (0, own.name)]
    assert "left out: 1." in run("--sysfs", machine.tree, "--topology").stdout


def test_without_numa_nodes_another_host_bridge_is_unknown(tmp_path):
    machine = Machine(tmp_path)
    machine.add_pair(0, -1)
    machine.add_pair(1, -1)
    assert [each["path"] for each in topology(machine)["paths"]] == ["PIX", None, None, "PIX"]


def test_gpudirects_readiness(tmp_path):
    machine = Machine(tmp_path)
    functions = machine.add_pair()
    assert topology(machine)["gpudirect"] == {"peer_memory": None, "dma_buf": None, "iommu": "off",
                                              "acs": None}
    write_files(machine.root, {"module/nvidia/taint": "OE"})
    assert topology(machine)["gpudirect"]["dma_buf"] == "likely"
    write_files(machine.root, {"module/nvidia/taint": "POE", "module/nvidia_peermem/version": 1})
    for group, function in enumerate(functions):
        write_files(machine.root, {f"kernel/iommu_groups/{group}/type": "DMA-FQ"})
        (function / "iommu_group").symlink_to(machine.root / f"kernel/iommu_groups/{group}")
    assert topology(machine)["gpudirect"] == {"peer_memory": "nvidia_peermem", "dma_buf": "no",
                                              "iommu": "translated", "acs": "likely"}


def test_what_it_refuses(tmp_path, tree):
    assert "no GPU" in run("--sysfs", tree, "--topology").stdout
    assert "there is no" in run("--sysfs", tmp_path / "no", "--topology", status=1).stderr
    for args in ["--once"], ["-fcsv"], ["--replay", "x"], ["--", "true"]:
        assert "--topology" in run("--topology", *args, status=2).stderr


def placed(tmp_path, switches=True):
    """The descriptions of a machine's four GPUs, as a recording has them."""
    machine = with_pairs(tmp_path, 4 * switches)
    for number in range(4 * (not switches)):
        machine.add_gpu(number, "gpu", numa=number)
        machine.add_port(number, "port", numa=number)
    text = run("--sysfs", machine.tree, "--gpus", "-n1", "-i1ms", "--record", "-").stdout
    lines = {line["id"]: line for line in map(json.loads, text.splitlines())
             if line["type"] == "gpu"}
    return [{key: line[key] for key in line if key not in ("n", "crc")} for line in lines.values()]


@pytest.mark.parametrize("gpus, rails, down, switches, far", [
    ([0], [2], [], True, True), ([0], [0], [], True, False), ([0], [0, 2], [], True, False),
    ([0, 2], [2], [], True, False), ([0], [2], [0], True, False), ([0], [2], [], False, False)])
def test_a_process_on_a_far_rail(tmp_path, gpus, rails, down, switches, far):
    described = [{**gpu, "pids": "77" if gpu["port"] in gpus else "5"}
                 for gpu in placed(tmp_path, switches)]
    qp = [0, 1, 9, 9, 2, 3, 5000, 0, 10**9, 0, 1]
    lines = [HEADER, *describe(0, "a", 4), *described,
             *({"type": "census", "h": 0, "id": 100 + rail, "device_id": rail, "qp_total": 1,
                "owners": [{"pid": 77, "command": "train"}], "qps": [qp]} for rail in rails)]
    lines += [{"type": "frame", "h": 0, "t": second * 10**9, "wall": second * 10**9,
               "ports": [[rail, 0, [0, 0, 1 if rail in down else 4, 5, 400000],
                          [0, FIRST_COUNTER, 0, 0, 0, 0]] for rail in range(4)],
               "gpus": [[gpu["id"], 0] for gpu in described],
               "censuses": [100 + rail for rail in rails]} for second in (1, 2, 3)]
    found = samples("--replay", "-", "--gpus", input=seal(lines))[-1]["gpus"]
    assert list(map(findings, found)) == [{"gpu_far": "info"} if far else {}, {}, {}, {}]
    assert not far or found[0]["findings"][0]["message"] == (
        "Process 77 uses mlx5_2/1 (PHB), although mlx5_0/1 (PIX) is nearer")


def test_long_lists_are_kept_whole(tmp_path):
    machine = Machine(tmp_path)
    machine.add_gpu(0, "root", "up", "gpu")
    for number in range(128):
        machine.add_port(0, "root", "up", f"nic{number}")
    unbound = [machine.plug((1,), 0, "none", **{"class": "0x020700"}) for _ in range(20)]
    for function in unbound:
        (function / "driver").unlink()
    text = run("--sysfs", machine.tree, "--gpus", "-n1", "-i1ms", "--record", "-").stdout
    copy = run("--replay", "-", "--record", "-", input=text).stdout
    frame = next(line for line in map(json.loads, copy.splitlines()) if line["type"] == "frame")
    assert frame["unbound"] == [function.name for function in unbound]
    gpu, = samples("--replay", "-", "--gpus", input=copy)[0]["gpus"]
    assert gpu["nearest_ports"] == [f"mlx5_{number}/1" for number in range(128)]
