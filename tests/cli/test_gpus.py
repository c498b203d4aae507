"""--gpus, against a stand-in for NVML and against AMD's files."""
import contextlib
import csv
import io
import json
import re
import shutil
import statistics
import subprocess
import time

import pytest

from support import ROOT, command, findings, run, samples, wait_until
from support.cluster import Cluster
from support.gpus import (BUILT, HEADERS, Machine, amd_table, amd_values, needs_nvml, with_pairs,
                          write_table)
from support.tree import opened, write_files
from support.watch import Watch

THERMAL, POWER_CAP, HW_SLOWDOWN, POWER_BRAKE = 0x20, 0x4, 0x8, 0x80
LOST, RESET_REQUIRED, UNKNOWN_ERROR, TIMEOUT = 15, 16, 999, 10


def take(machine, *args, library="new", count=2, **options):
    return samples("--sysfs", machine.tree, "--gpus", "-i0.3", f"-n{count}", *args,
                   env=machine.environ(library), **options)


@contextlib.contextmanager
def watching(machine, *args):
    """Gives a function that returns the GPUs of the next sample for which a condition holds."""
    with subprocess.Popen(command("--sysfs", machine.tree, "--gpus", "--json", "-i0.2", *args),
                          stdout=subprocess.PIPE, env=machine.environ()) as child:
        def until(condition):
            for _ in range(150):
                sample = json.loads(child.stdout.readline())
                assert all(port["tx_gbps"] == 0 for port in sample["ports"])
                if condition(sample["gpus"]):
                    return sample["gpus"]
            raise AssertionError(sample["gpus"])

        try:
            yield until
        finally:
            child.terminate()


def alarms(gpu):
    return {name for name, severity in findings(gpu).items() if severity != "info"}


@needs_nvml
def test_our_declarations_and_names_are_nvidias():
    subprocess.run(["gcc", "-fsyntax-only", "-Isrc", "-isystem", HEADERS,
                    "tests/gpus/declarations.c"], cwd=ROOT, check=True)
    ours = set(re.findall(r'"(nvml\w+)"', (ROOT / "src/source/gpus/nvml.c").read_text()))
    theirs = subprocess.check_output(["nm", "-D", HEADERS / "stub.so"], text=True).split()
    assert len(ours) == 34 and ours <= set(theirs)


@needs_nvml
@pytest.mark.parametrize("library, generation, errors", [("new", 2, 7), ("new", 4, 7),
                                                         ("old", 1, None)])
def test_every_figure_in_its_unit(tmp_path, library, generation, errors):
    machine = with_pairs(tmp_path, 2, generation=generation, reasons=POWER_CAP | 1)
    # After a pause of the machine, a sample is late and has had no time to ask the GPU.
    taken = [sample["gpus"][1] for sample in take(machine, library=library, count=7)
             if sample["interval_s"] < 0.33 or not sample["gpus"][1]["stale"]]
    gpu, is_old = taken[-1], library == "old"
    assert gpu.items() >= {
        "index": 1, "vendor": "nvidia", "name": "H100", "pci_address": machine.gpus[1].name,
        "busy_share": 0.87, "memory_used_bytes": 30 + is_old << 30, "memory_total_bytes": 80 << 30,
        "clock_mhz": 1980, "power_w": 512.25, "temperature_c": 61, "throttled": ["power_cap"],
        "nearest_ports": ["mlx5_1/1"], "findings": [], "pcie_is_estimate": is_old,
        "problem": None}.items()
    assert (gpu["pcie_tx_gbps"], gpu["pcie_rx_gbps"]) == pytest.approx(
        (16.384, 8.192) if is_old else (335.544, 83.886), rel=1e-4)
    assert [(link["link"], link["state"], link["speed_gbps"], link["errors"])
            for link in gpu["links"]] == [(number, "up", 212.496, errors) for number in range(4)]
    rates = [(each["link_tx_gbps"], each["link_rx_gbps"], each["links"][2]["tx_gbps"])
             for each in taken[2:]]
    assert list(map(statistics.median, zip(*rates))) == pytest.approx([80, 40, 24], rel=0.015)
    assert machine.log == ["init", "shutdown"]


@needs_nvml
def test_nvml_is_left_alone_unless_gpus_are_wanted_and_there(tmp_path):
    machine = with_pairs(tmp_path, 1)
    run("--sysfs", machine.tree, "--topology", env=machine.environ())
    for args in [], ["--check"], ["--json"], ["-fprometheus"], ["--record", "-"]:
        done = run("--sysfs", machine.tree, "-n1", "-i1ms", *args, env=machine.environ())
        assert not re.search(r'GPU|"gpus?"|_gpu_', done.stdout)
    (machine.root / "bus/pci/devices" / machine.gpus[0].name).unlink()
    assert take(machine, count=1)[0]["gpus"] == [] and not machine.log


@needs_nvml
def test_a_sandbox_without_a_pci_bus_or_a_port(tmp_path):
    machine = with_pairs(tmp_path, 2)
    shutil.rmtree(machine.root / "bus")
    machine.tree.remove("mlx5_0")
    machine.tree.remove("mlx5_1")
    (machine.root / "module/nvidia").mkdir(parents=True)
    assert [(gpu["pci_address"], gpu["busy_share"], gpu["nearest_ports"])
            for gpu in take(machine, count=4)[-1]["gpus"]] == [(each.name, 0.87, [])
                                                               for each in machine.gpus]


@needs_nvml
@pytest.mark.parametrize("library, settings, cause, fails", [
    ("absent", {}, "NVML cannot be loaded", False), ("new", {"status": 4}, "not start", False),
    ("new", {"status": 18}, "version mismatch", True), ("stub", {}, "NVML does not start", True),
    ("new", {"hangs": 1}, "persistence mode", True)])
def test_a_library_that_fails_leaves_all_unknown_and_says_why(tmp_path, library, settings, cause,
                                                              fails):
    machine = with_pairs(tmp_path, 1)
    machine.set(None, **settings)
    sample = take(machine, "--check=warning", library=library, status=3 if fails else 1)[-1]
    gpu, = sample["gpus"]
    assert cause in gpu["problem"] and sample["ports"][0]["tx_gbps"] == 0
    assert alarms(gpu) == ({"unreadable"} if fails else set())
    assert {key for key, value in gpu.items() if value not in (None, [], False)} <= {
        "vendor", "pci_address", "nearest_ports", "problem", "findings", "stale"}


@needs_nvml
def test_a_library_that_fails_is_not_hidden_by_a_missing_pci_bus(tmp_path):
    machine = with_pairs(tmp_path, 2)
    shutil.rmtree(machine.root / "bus")
    (machine.root / "module/nvidia").mkdir(parents=True)
    machine.set(None, status=18)
    gpu, = take(machine, "--check=warning", status=3)[-1]["gpus"]
    assert "version mismatch" in gpu["problem"] and gpu["pci_address"] is None


@needs_nvml
@pytest.mark.parametrize("status", [0, LOST])
def test_one_sample_waits_for_a_slow_start(tmp_path, status):
    machine = with_pairs(tmp_path, 2)
    machine.set(None, starts_in_s=3)
    machine.set(0, status=status)
    assert take(machine, count=1)[0]["gpus"][1]["busy_share"] == 0.87


@needs_nvml
def test_a_signal_ends_that_wait(tmp_path):
    machine = with_pairs(tmp_path, 8)
    machine.set(None, hangs=1)
    with subprocess.Popen(command("--sysfs", machine.tree, "--gpus", "--once"),
                          stdout=subprocess.DEVNULL, env=machine.environ()) as child:
        wait_until(lambda: machine.log, "NVML's start")
        child.terminate()
        child.wait(10)


@needs_nvml
def test_a_viewer_hears_of_a_start_that_hangs(tmp_path):
    machine = with_pairs(tmp_path, 4)
    machine.set(None, hangs=1)
    sample = take(machine, *Cluster(tmp_path / "cluster").options("a"), "--check=warning",
                  status=3)[-1]
    assert alarms(sample) == {"unreadable"} and len(sample["gpus"]) == 4


@needs_nvml
@pytest.mark.parametrize("locks", [0, 1])
def test_a_gpu_that_hangs_from_its_first_call(tmp_path, locks):
    machine = with_pairs(tmp_path, 2)
    machine.set(None, locks=locks)
    machine.set(0, hangs=1)
    sample = take(machine, "--check=warning", count=3, status=3)[-1]
    assert sample["gpus"][0]["stale"]
    assert list(map(alarms, [sample, *sample["gpus"]])) == (
        [{"unreadable"}, set(), set()] if locks else [set(), {"unreadable"}, set()])


@needs_nvml
def test_gpus_that_wait_for_nvmls_lock_are_not_blamed(tmp_path):
    machine = with_pairs(tmp_path, 3)
    machine.set(None, locks=1)
    with watching(machine) as until:
        until(lambda gpus: all(gpu["busy_share"] for gpu in gpus))
        machine.set(1, hangs=1)
        end = time.monotonic() + 7
        gpus = until(lambda gpus: time.monotonic() > end or any(map(alarms, gpus)))
        assert all(gpu["stale"] and not alarms(gpu) for gpu in gpus)


@needs_nvml
def test_a_port_that_answers_while_a_gpu_holds_up_the_end_is_not_blamed(tmp_path, inject):
    machine, stuck = with_pairs(tmp_path, 1), tmp_path / "stuck"
    env = inject(STUCK_READS_FILE=str(stuck), **machine.env())
    with Watch("--sysfs", machine.tree, "--gpus", "-i0.2", env=env) as watch:
        watch.until(lambda sample: sample["gpus"][0]["busy_share"])
        machine.set(0, hangs=1)
        stuck.touch()
        watch.take(3)
        watch.until(lambda sample: sample["gpus"][0]["stale"] and sample["ports"][0]["stale"])
        watch.process.terminate()
        time.sleep(0.05)
        stuck.unlink()
        assert watch.wait() == "rdmatop: waiting for the driver of a GPU to return\n"


@needs_nvml
def test_a_hung_gpus_last_numbers_are_not_repeated(tmp_path):
    machine = with_pairs(tmp_path, 1)
    with watching(machine, "-i1") as until:
        until(lambda gpus: gpus[0]["busy_share"])
        machine.set(0, hangs=1)
        gpu, = until(lambda gpus: True)
        assert gpu["stale"] and gpu["busy_share"] is None


@needs_nvml
@pytest.mark.parametrize("settings, expected", [
    ({"reasons": THERMAL}, {"gpu_throttled"}), ({"reasons": HW_SLOWDOWN}, {"gpu_throttled"}),
    ({"reasons": HW_SLOWDOWN | POWER_BRAKE}, {"gpu_throttled"}), ({"status": LOST}, {"gpu_lost"}),
    ({"down": 0b100}, {"gpu_link_down"}), ({"down": 0b1111}, {"gpu_link_down"}),
    ({"errors_per_s": 200}, {"gpu_link_errors"}),
    ({"errors_per_s": 200, "generation": 4}, {"gpu_link_errors"}),
    ({"reasons": POWER_CAP | 0x13}, set()), ({"asleep": 0b1111}, set()), ({"status": 4}, set()),
    ({"status": 17}, set()), ({"status": 6}, set()), ({"mig": 1, "down": 0b1111}, set()),
    ({"status": UNKNOWN_ERROR}, {"gpu_lost"}), ({"status": RESET_REQUIRED}, {"gpu_lost"}),
    ({"status": TIMEOUT}, {"unreadable"})])
def test_one_gpu_of_four(tmp_path, settings, expected):
    machine = with_pairs(tmp_path, 4)
    machine.set(2, **settings)
    gpus = take(machine, "--check=warning", count=4, status=3 * bool(expected))[-1]["gpus"]
    assert list(map(alarms, gpus)) == [set(), set(), expected, set()]
    assert [gpu["busy_share"] for gpu in gpus] == [
        0.87, 0.87, None if {"status", "mig"} & settings.keys() else 0.87, 0.87]


@needs_nvml
@pytest.mark.parametrize("downs", [[0b1111] * 4, [0b1100] * 4, [0, 0, 0, 0, 0b1111]],
                         ids=["no bridges", "unused links", "one card without a bridge"])
def test_links_that_are_down_by_design(tmp_path, downs):
    machine = Machine(tmp_path)
    for down in downs:
        machine.add_pair(down=down, bridged=1)
    assert not any(gpu["findings"] for gpu in take(machine, "--check=warning")[-1]["gpus"])


@needs_nvml
@pytest.mark.parametrize("driver, settings, fails", [
    ("nvidia-nvswitch", {"down": 0b1111}, True), ("nvidia-nvswitch", {"down": 0b1100}, False),
    ("nvidia-nvswitch", {"asleep": 0b1111}, False), ("vfio-pci", {"down": 0b1111}, False),
    ("nvidia-nvswitch", {"down": 0b1111, "mig": 1}, False)])
def test_no_link_works_on_a_node_with_switches(tmp_path, driver, settings, fails):
    machine = with_pairs(tmp_path, 4, **settings)
    machine.plug((0, "switch"), 0, driver, **{"class": "0x068000", "vendor": "0x10de"})
    gpus = take(machine, "--check=warning", status=3 * fails)[-1]["gpus"]
    assert list(map(alarms, gpus)) == [{"gpu_link_down"} if fails else set()] * 4


@needs_nvml
def test_a_gpu_that_hangs_or_is_lost_hurts_no_other(tmp_path):
    machine = with_pairs(tmp_path, 3)
    with watching(machine) as until:
        until(lambda gpus: all(gpu["link_tx_gbps"] for gpu in gpus))
        machine.set(0, hangs=1)
        machine.set(1, busy=50, down=0b10)
        gpus = until(lambda gpus: "unreadable" in alarms(gpus[0]))
        assert gpus[0]["stale"] and gpus[0]["busy_share"] is gpus[0]["link_tx_gbps"] is None
        assert gpus[1]["busy_share"] == 0.5 and ": link 1." in gpus[1]["findings"][0]["message"]
        machine.set(0, status=LOST)
        until(lambda gpus: "gpu_lost" in alarms(gpus[0]) and machine.log.count("init") == 2)
        machine.set(2, busy=25)
        gpus = until(lambda gpus: gpus[2]["busy_share"] == 0.25)
        assert "gpu_lost" in alarms(gpus[0])
    assert machine.log == ["init", "shutdown"] * 2


@needs_nvml
def test_a_container_that_has_lost_all_its_gpus_calls_none_lost(tmp_path):
    machine = with_pairs(tmp_path, 2, status=UNKNOWN_ERROR)
    gpus = take(machine, "--check=warning", status=3)[-1]["gpus"]
    assert list(map(alarms, gpus)) == [{"unreadable"}] * 2


@needs_nvml
def test_a_moments_error_is_no_finding(tmp_path):
    machine = with_pairs(tmp_path, 2)
    machine.set(0, status=UNKNOWN_ERROR)
    with watching(machine) as until:
        until(lambda gpus: "NVML says" in (gpus[0]["problem"] or ""))
        machine.set(0)
        assert not until(lambda gpus: gpus[0]["busy_share"] or gpus[0]["findings"])[0]["findings"]


@needs_nvml
@pytest.mark.parametrize("settings", [{"status": UNKNOWN_ERROR}, {"status": 4}, {"hangs": 1}])
def test_a_link_is_down_until_it_is_seen_up(tmp_path, settings):
    machine = with_pairs(tmp_path, 2)
    with watching(machine) as until:
        until(lambda gpus: gpus[0]["link_tx_gbps"])
        machine.set(0, down=1)
        until(lambda gpus: alarms(gpus[0]))
        machine.set(0, down=1, **settings)
        assert "gpu_link_down" in alarms(until(lambda gpus: gpus[0]["link_tx_gbps"] is None)[0])
        machine.set(0)
        until(lambda gpus: not alarms(gpus[0]))


@needs_nvml
@pytest.mark.parametrize("settings", [
    {"field_status": 3}, {"field_status": UNKNOWN_ERROR},
    {"field_status": TIMEOUT, "failing_field": 138}])
def test_fields_that_failed_at_first_are_asked_for_again(tmp_path, settings):
    machine = with_pairs(tmp_path, 1, **settings)
    with watching(machine) as until:
        assert until(lambda gpus: gpus[0]["busy_share"])[0]["link_tx_gbps"] is None
        machine.set(0)
        gpu, = until(lambda gpus: gpus[0]["link_tx_gbps"])
        assert not gpu["findings"] and gpu["links"][0]["errors"] == 7


@needs_nvml
def test_a_state_that_fails_makes_no_sleeping_link_down(tmp_path):
    machine = with_pairs(tmp_path, 1, asleep=1, field_status=TIMEOUT, failing_field=165)
    assert take(machine)[-1]["gpus"][0]["links"][0]["state"] is None


def test_an_amd_gpu_that_gives_only_errors(tmp_path):
    machine = Machine(tmp_path)
    # Nothing is mapped at its start, so a read gives EIO.
    (machine.add_pair(amd=True)[0] / "gpu_metrics").symlink_to("/proc/self/mem")
    machine.add_pair(amd=True)
    gpus = take(machine, "--check=warning", status=3)[-1]["gpus"]
    assert list(map(alarms, gpus)) == [{"unreadable"}, set()]


@needs_nvml
def test_a_moments_slowdown_is_no_finding(tmp_path):
    machine = with_pairs(tmp_path, 1)
    with watching(machine) as until:
        until(lambda gpus: gpus[0]["throttled"] == [])
        machine.set(0, reasons=HW_SLOWDOWN)
        assert not until(lambda gpus: gpus[0]["throttled"] == ["hw_slowdown"])[0]["findings"]
        until(lambda gpus: "gpu_throttled" in alarms(gpus[0]))


@needs_nvml
def test_recordings_and_hosts_have_them_too(tmp_path):
    machine = with_pairs(tmp_path, 2, reasons=THERMAL, rude=1)
    live = take(machine, "--record", f"{tmp_path}/d/", "--keep=4s", count=5)
    assert live[-1]["gpus"][0]["name"] == '?[2J"H1' and alarms(live[-1]["gpus"][0])
    assert [each["gpus"] for each in samples("--replay", tmp_path / "d", "--gpus")] == [
        each["gpus"] for each in live]
    assert "gpus" not in samples("--replay", tmp_path / "d")[0]
    event = samples("--replay", tmp_path / "d", "--events")[0]
    assert (event["id"], event["device"], event["port"]) == ("gpu_throttled", "GPU0", None)
    remote = take(machine, *Cluster(tmp_path / "cluster").options("a"))[-1]
    assert remote["host"] == "a" and remote["gpus"][1]["clock_mhz"] == 1980


@needs_nvml
def test_a_diagnosis_says_why_a_gpu_was_not_read(tmp_path):
    machine = with_pairs(tmp_path, 1, mig=1)
    take(machine, "--record", tmp_path / "r")
    assert "MIG is on" in run("--replay", tmp_path / "r", "--diagnose").stdout


def test_a_recording_without_gpus_says_how_to_have_them(tmp_path):
    run("--demo", "--once", "-i1ms", "--record", tmp_path / "r")
    assert "made with --gpus" in run("--replay", tmp_path / "r", "--gpus").stdout


def test_the_other_outputs():
    demo = ("--demo", "--gpus", "--once", "-i0.2")
    rows = list(csv.DictReader(io.StringIO(run(*demo, "-fcsv").stdout)))
    plain = run("--demo", "--once", "-i1ms", "-fcsv").stdout.split("\n")[0].split(",")
    assert list(rows[0])[:len(plain)] == plain and len(rows) == 9 + 8
    assert [rows[10][key] for key in ("device", "port", "tx_gbps", "gpu_nearest_ports")] == [
        "GPU1", "", "", "mlx5_1/1"]
    metrics = run(*demo, "-fprometheus").stdout
    subprocess.run(["promtool", "check", "metrics"], input=metrics, text=True, check=True)
    assert 'rdmatop_gpu_link_speed_bytes_per_second{gpu="7",link="17"} 26562500000\n' in metrics
    assert 'rdmatop_gpu_throttled{gpu="0",reason="thermal"} 0\n' in metrics
    assert "GPU3 link TX Gb/s" in {event["name"] for event in
                                   json.loads(run(*demo, "-fperfetto").stdout)["traceEvents"]}
    assert re.search(r"^GPU7 +NVIDIA H100 .* power_cap .* mlx5_7/1$", run(*demo).stdout, re.M)
    assert {(row["pid"], *row["gpus"]) for row in samples(*demo, "--processes")[0]["processes"]
            if row["pid"]} == {(48210 + index, index) for index in range(8)}
    report = json.loads(run("--demo", "--gpus", "--json", "--", "sleep", "0.3").stderr)
    assert report["gpus"][0]["link_tx_bytes"] == pytest.approx(
        7 * report["ports"][0]["tx_bytes"], rel=0.02)


@needs_nvml
def test_an_estimate_is_marked(tmp_path):
    machine = with_pairs(tmp_path, 1, gpm=0)
    args = ("--sysfs", machine.tree, "--gpus", "-n3", "-i0.3")
    assert re.search(r"16.4~ +8.19~.*\n~ an estimate", run(*args, env=machine.environ()).stdout)
    assert "PCIe TX Gb/s (estimate)" in run(*args, "-fperfetto", env=machine.environ()).stdout


def two_tables(tmp_path, table_at):
    """The GPU as it is seen once its firmware's clock has gone on by two seconds."""
    machine = Machine(tmp_path)
    function, _ = machine.add_pair(amd=True)
    write_files(function, {"product_name": "Instinct", "mem_info_vram_used": 5,
                           "mem_info_vram_total": 192 << 30})
    write_table(function, table_at(100))
    with watching(machine) as until:
        first, = until(lambda gpus: gpus[0]["busy_share"])
        assert first["link_tx_gbps"] is None
        write_table(function, table_at(102))
        gpu, = until(lambda gpus: not gpus[0]["links"] or gpus[0]["link_tx_gbps"])
    assert gpu.items() >= {
        "vendor": "amd", "name": "Instinct", "busy_share": 0.93, "clock_mhz": 2100, "power_w": 640,
        "temperature_c": 71, "memory_used_bytes": 5, "memory_total_bytes": 192 << 30,
        "pcie_tx_gbps": None, "findings": []}.items()
    if gpu["links"]:
        assert [(link["link"], link["speed_gbps"], link["tx_gbps"], link["rx_gbps"])
                for link in gpu["links"]] == [
                    pytest.approx((number, 512, 8.192 * number, 4.096 * number))
                    for number in range(1, 8)]
    return gpu


@pytest.mark.skipif(not (HEADERS / "kgd_pp_interface.h").exists(),
                    reason="needs a kernel header, which make test-deps fetches where apt has "
                           "linux-source-6.12")
@pytest.mark.parametrize("revision", "345")
def test_amds_layouts_are_the_kernels(tmp_path, revision):
    gpu = two_tables(tmp_path, lambda second: subprocess.check_output(
        [BUILT / "write_gpu_metrics", revision, str(second)]))
    assert len(gpu["links"]) == (0 if revision == "3" else 7) and gpu["throttled"] is None


@pytest.mark.parametrize("revision", [6, 7, 8, 9])
def test_amds_later_layouts(tmp_path, revision):
    gpu = two_tables(tmp_path, lambda second: amd_table(revision, amd_values(second, hot=True)))
    assert gpu["throttled"] == ["thermal", "power_cap"]
    assert [link["state"] for link in gpu["links"]] == [None] + ["up" if revision > 6 else None] * 6


@pytest.mark.parametrize("table, cause", [
    (b"\x08\0\x01\x0a\0\0\0\0", "revision 1.10"), (b"\x08\0\x02\x03\0\0\0\0", "revision 2.3"),
    (amd_table(6, amd_values(1))[:900], "cut short"), (b"", "cut short"),
    (b"\x80\x06\x01\x05" + amd_table(6, amd_values(1))[4:], "does not fit revision 1.5"),
    (b"\x14\0\x01\x09\x01\0\0\0\x01\0\x20\0" + bytes(8), "does not fit revision 1.9")],
    ids=range(6))
def test_a_table_that_we_do_not_know_gives_no_number(tmp_path, table, cause):
    machine = Machine(tmp_path)
    write_table(machine.add_pair(amd=True)[0], table)
    gpu, = take(machine, count=1)[0]["gpus"]
    assert cause in gpu["problem"] and gpu["busy_share"] is gpu["temperature_c"] is None


def test_an_amd_gpu_is_not_woken_and_is_missed_when_it_goes(tmp_path):
    machine = Machine(tmp_path)
    function, _ = machine.add_pair(amd=True)
    write_table(function, amd_table(6, amd_values(1)))
    write_files(function, {"power/runtime_status": "suspended", "pcie_bw": 0, "xgmi_error": 0})
    with opened(*(function / name for name in ("gpu_metrics", "pcie_bw", "xgmi_error"))) as found:
        assert "asleep" in take(machine)[-1]["gpus"][0]["problem"]
    assert not found
    write_files(function, {"power/runtime_status": "active"})
    with opened(function / "pcie_bw", function / "xgmi_error") as found, watching(machine) as until:
        until(lambda gpus: gpus[0]["busy_share"])
        (machine.root / "bus/pci/devices" / function.name).unlink()
        until(lambda gpus: findings(gpus[0]) == {"gpu_lost": "fault"})
    assert not found


@needs_nvml
def test_each_vendor_names_a_gpus_processes(tmp_path):
    machine = with_pairs(tmp_path, 1, pid=4711)
    function, _ = machine.add_pair(amd=True)
    write_table(function, amd_table(6, amd_values(1)))
    write_files(machine.root / "class/kfd/kfd", {
        "topology/nodes/0/gpu_id": 0, "topology/nodes/2/gpu_id": 555, "proc/21/vram_555": 4096,
        "proc/22/vram_555": 0, "proc/23/vram_556": 4096,
        "topology/nodes/2/properties": f"location_id {int(function.name[5:7], 16) << 8}\ndomain 0"})
    text = run("--sysfs", machine.tree, "--gpus", "--once", "-i0.2", "--record", "-",
               env=machine.environ()).stdout
    assert set(re.findall(r'"pids":(.*?])', text)) == {'["99","4711"]', '["21"]'}
