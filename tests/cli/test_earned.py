"""An "ok" is earned: worse never looks better, and what was not seen is unknown."""
import json
import os
import random
import re
import shutil
import urllib.error

import pytest

from support import alarms, command, findings, ports, run, samples, wait_until
from support.cluster import Cluster, recording
from support.gpus import Machine, amd_table, amd_values, needs_nvml, with_pairs, write_table
from support.metrics import DIRECT, free_port, get, running
from support.nodes import LAYOUTS, RATES, Node, add_rails, aer, make
from support.recording import HEADER, HOST, frame, port as described_port, seal
from support.tree import PMA_OTHERS, PMA_TRAFFIC, write_files

ONCE = "--once", "-i", "1ms"
DOWN = {"state": "1: DOWN", "phys_state": "2: Polling", "rate": RATES[40]}


def check(tree, *args, **options):
    return run("--sysfs", tree, *ONCE, "-q", *args, **{"status": None, **options})


def result(node):
    """0 for a sound node, 1 with a warning, and 2 with a fault."""
    done = check(node.tree, "--check=warning")
    assert done.returncode in (0, 3), done.stderr
    return 2 if "failed: fault" in done.stderr else int(done.returncode == 3)


HARMS = {
    "down": lambda rail: DOWN,
    "without a subnet manager": lambda rail: {"state": "2: INIT"},
    "half speed": lambda rail: {"rate": RATES[rail.gbps // 2]},
    "quarter speed": lambda rail: {"rate": RATES[rail.gbps // 4]},
}


@pytest.mark.parametrize("harm", HARMS)
@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.usefixtures("without_sanitizer")
def test_worse_never_looks_better(tmp_path, layout, harm):
    node = make(layout, tmp_path)
    rails = random.Random(f"{layout} {harm}").sample(node.rails, len(node.rails))
    if "speed" in harm:
        # No trace is left by rails that are all slow alike, by the only card of a model, or by
        # seven that make a full set with a storage port of their speed.
        rails = [rail for rail in rails if (layout, rail.name) != ("replaced_card", "mlx5_7")]
        del rails[7 if layout == "replaced_card" else -2 if "storage" in layout else -1:]
    results = [result(node)]
    for rail in rails:
        write_files(rail.folder, HARMS[harm](rail))
        if rail.bond and "speed" in harm:
            write_files(rail.bond, {"speed": int(HARMS[harm](rail)["rate"].split()[0]) * 1000})
        results.append(result(node))
    assert results == sorted(results) and results[0] == 0
    if "speed" not in harm:
        assert results[-1] == (1 if (layout, harm) == ("aws_p6e", "down") else 2)
    elif not layout.startswith("aws"):  # AWS sets an EFA device's speed
        assert results[1] == 1


@pytest.mark.parametrize("count", [4, 6, 8, 9, 12, 16])
def test_any_number_of_like_cards(tmp_path, count):
    node = Node(tmp_path)
    add_rails(node, [f"mlx5_{number}" for number in range(count)])
    results = []
    for rail in node.rails:
        write_files(rail.folder, DOWN)
        results.append(result(node))
    # One uncabled card beside a full set is a spare.
    assert results == sorted(results) and results[:2] == [count != 9, 1] and results[-1] == 2


@pytest.mark.parametrize("cabled, passes", [
    ("10" * 8, True), ("01" * 8, True), ("1001" * 4, True), ("11" * 8, True),
    ("11" * 4 + "00" * 4, False), ("11" * 2 + "10" * 6, False), ("10" * 3 + "00" * 5, False)])
def test_cards_with_two_sockets(tmp_path, cabled, passes):
    node = Node(tmp_path)
    for number, is_up in enumerate(cabled):
        slot = node.ports[-1].function.parent if number % 2 else node.slot()
        node.add(f"mlx5_{number}", None, "CX7", 200, slot=slot, function=number % 2,
                 up=is_up == "1")
    assert result(node) == (not passes)


@pytest.mark.parametrize("live, dead", [
    (("InfiniBand", 1, 100), ("Ethernet", 4)), (("InfiniBand", 1, 50), ("InfiniBand", 1)),
    (("Ethernet", 2, 200), ("InfiniBand", 1)), (("Ethernet", 8, 100), ("InfiniBand", 2))])
def test_an_unused_card_is_not_taken_for_dead_rails(tmp_path, live, dead):
    node = Node(tmp_path)
    for number in range(live[1]):
        node.add(f"live_{number}", None, "LIVE", live[2], live[0])
    slot = node.slot()
    for number in range(dead[1]):
        node.add(f"dead_{number}", None, "DEAD", 25, dead[0], slot, number, up=False)
    assert result(node) == 0


def test_a_rail_that_has_carried_traffic_is_the_same_fault_after_a_restart(tree):
    rails = [tree.add(f"mlx5_{number}").traffic(*[10**12] * 4) for number in range(2)]
    script = f"echo '1: DOWN' >{tree}/new; mv {tree}/new {rails[1].folder}/state"
    seen = run("--sysfs", tree, "--check", "-q", "--", "sh", "-c", script, status=3).stderr
    assert check(tree, "--check", status=3).stderr == seen == (
        "rdmatop: check failed: fault on mlx5_1/1: link_down: The link was up and is now DOWN\n")


@pytest.mark.parametrize("layer, found", [("InfiniBand", {"link_inactive": "warning"}),
                                          ("Ethernet", {})])
def test_a_port_with_a_link_is_no_spare(tmp_path, layer, found):
    node = make("dgx_h100", tmp_path)
    write_files(node.add("extra", None, "OTHER", 100, layer).folder, {"state": "1: DOWN"})
    port = ports(samples("--sysfs", node.tree, *ONCE)[0])["extra/1"]
    assert (port["role"], findings(port)) == ("other", found)


def test_rails_on_one_lane_are_an_info_that_a_site_can_raise(tree):
    for number in range(8):
        tree.add(f"mlx5_{number}", rate="100 Gb/sec (1X NDR)")
    sample, = samples("--sysfs", tree, *ONCE, "--check=warning")
    assert [findings(port) for port in sample["ports"]] == [{"link_degraded": "info"}] * 8
    check(tree, "--check", "--severity", "link_degraded=fault", status=3)


@pytest.mark.parametrize("kind, status", [("0x020700", 3), ("0x020000", 1)])
def test_adapters_without_a_device_are_named_with_their_module(tmp_path, kind, status):
    node = Node(tmp_path)
    address = node.plug(node.slot(), {"class": kind, "vendor": "0x15b3"}).name
    node.tree.devices.rmdir()
    for said in check(node.tree, "--check", status=status), run("--sysfs", node.tree, status=1):
        assert address in said.stderr and "mlx5_ib" in said.stderr


def test_counters_that_a_function_lacks_are_no_unknown_but_failing_ones_are(tree):
    port = tree.add("mlx4_0").pma(**dict.fromkeys(PMA_TRAFFIC + PMA_OTHERS, "N/A (no PMA)"))
    assert check(tree, "--check=warning", status=0).stderr == ""
    port.pma(**dict.fromkeys(PMA_TRAFFIC, "garbage"))
    assert "cannot tell: mlx4_0/1: port_" in check(tree, "--check", status=1).stderr
    check(tree, "--check", "--severity", "unreadable=off", status=0)


@pytest.mark.parametrize("files, args", [({"state": None}, ()),
                                         ({"rate": None}, ("--expect-gbps", 400))])
def test_a_state_or_a_speed_that_was_not_read_is_unknown(tree, files, args):
    tree.add("mlx5_0", **files)
    assert "cannot tell: mlx5_0/1" in check(tree, "--check", *args, status=1).stderr


def test_healthz_and_the_metrics_name_an_unknown(tree):
    def health():
        try:
            return DIRECT.open(f"http://127.0.0.1:{port}/healthz", timeout=20).read().decode()
        except urllib.error.HTTPError as error:
            return f"{error.code} {error.read().decode()}"

    port = free_port()
    with running(*command("--sysfs", tree, "--listen", port, "-i", "50ms")):
        assert "rdmatop_unknown 1\n" in wait_until(lambda: get(port, "/metrics"), "an answer")
        assert health().startswith("503 ") and "no RDMA device" in health()
        tree.add("mlx5_0")
        wait_until(lambda: health() == "ok\n", health)
        assert "rdmatop_unknown 0\n" in get(port, "/metrics")


def test_a_fault_is_listed_after_any_number_of_warnings(tmp_path):
    hosts = {f"n{number}": lambda second: [320] * 3 + [320 * (second < 2)] for number in range(70)}
    hosts["n70"] = lambda second: [320] * 3 + [None if second > 10 else 320]
    said = run("--replay", "-", "--check=warning", "-q", input=recording(hosts, 12),
               status=3).stderr
    assert said.startswith("rdmatop: check failed: fault on n70 mlx5_3/1")
    assert said.endswith("there are more findings than are listed here\n")


@pytest.mark.parametrize("neighbour, counted, found", [
    (False, 0, {"pcie_errors": "fault"}), (True, 0, {"pcie_errors": "warning"}), (True, 1, {})])
def test_a_fatal_error_that_only_the_root_port_counts(tmp_path, neighbour, counted, found):
    node = Node(tmp_path / "sys")
    switch = node.switch()
    node.add("mlx5_0", "rail", "CX7", 400, slot=node.slot(switch))
    write_files(switch.parent, {"aer_rootport_total_err_fatal": 0})
    disk = neighbour and node.plug(node.slot(switch), {"class": "0x010802"}, driver="nvme")
    run("--sysfs", node.tree, *ONCE, "--record", tmp_path / "start")
    write_files(switch.parent, {"aer_rootport_total_err_fatal": 1})
    if disk:
        write_files(disk, {"aer_dev_fatal": aer("FATAL", counted)})
    sample, = samples("--sysfs", node.tree, *ONCE, "--since", tmp_path / "start")
    assert findings(sample["ports"][0]) == found


@pytest.mark.parametrize("counter, rise, found", [
    ("out_of_buffer", 900, {}), ("out_of_buffer", 50000, {"mlx5_0/1": {"drops"}}),
    ("packet_seq_err", 10**5, {}), ("packet_seq_err", 10**7, {"mlx5_0/1": {"retransmits"}})])
def test_a_storm_in_a_job_of_two_days_is_not_averaged_away(tree, tmp_path, counter, rise, found):
    def taken(later_ns):
        lines = map(json.loads, run("--sysfs", tree, *ONCE, "--record", "-").stdout.splitlines())
        return seal({key: str(int(line[key]) + later_ns) if key in ("t", "wall") else line[key]
                     for key in line if key not in ("n", "crc")} for line in lines)

    port = tree.add("mlx5_0", like="mlx5-ib")
    (tmp_path / "start").write_text(taken(0))
    port.hw(**{counter: rise}).traffic(10**15, 10**15, 10**12, 10**12)
    sample, = samples("--replay", "-", "--since", tmp_path / "start", input=taken(172800 * 10**9))
    assert alarms(sample) == found


def amd_node(root, count):
    machine = Machine(root)
    for _ in range(count):
        write_table(machine.add_pair(amd=True)[0], amd_table(9, amd_values(1)))
    return machine


def test_losing_more_gpus_never_looks_better(tmp_path):
    machine = amd_node(tmp_path, 4)
    check(machine.tree, "--gpus", "--check", status=0)
    for lost, gpu in enumerate(machine.gpus, 1):
        (gpu / "driver").unlink()
        (gpu / "gpu_metrics").unlink()
        said = check(machine.tree, "--gpus", "--check", status=3).stderr
        assert said.count("gpu_lost: It is on the PCI bus, but has no driver") == lost


def test_the_consoles_display_chip_is_not_a_lost_gpu(tmp_path):
    machine = amd_node(tmp_path, 2)
    chip = machine.plug((9,), 0, "none", **{"class": "0x030000", "vendor": "0x1002"})
    (chip / "driver").unlink()
    assert check(machine.tree, "--gpus", "--check=warning", status=0).stderr == ""


def test_gpus_are_checked_on_a_node_without_rdma(tmp_path):
    machine = Machine(tmp_path)
    gpu = machine.add_gpu(0, amd=True)
    assert "cannot tell: GPU0" in check(machine.tree, "--gpus", "--check", status=1).stderr
    write_table(gpu, amd_table(9, amd_values(1)))
    assert check(machine.tree, "--gpus", "--check=warning", status=0).stderr == ""
    check(machine.tree, "--check", status=1)


def test_a_gpu_that_has_left_the_bus_since_the_prolog(tmp_path):
    machine = amd_node(tmp_path, 3)
    run("--sysfs", machine.tree, *ONCE, "--gpus", "--record", tmp_path / "start")
    (machine.root / "bus/pci/devices" / machine.gpus[1].name).unlink()
    args = "--check", "--since", tmp_path / "start"
    assert check(machine.tree, *args, "--gpus", status=3).stderr.endswith(
        f"since the recording: {machine.gpus[1].name}\n")
    check(machine.tree, *args, status=0)


def test_a_recording_without_gpus_does_not_vouch_for_them(tmp_path):
    run("--sysfs", amd_node(tmp_path, 1).tree, *ONCE, "--record", tmp_path / "run")
    assert "has no GPU" in run("--replay", tmp_path / "run", "--gpus", "--check", status=1).stderr


@needs_nvml
def test_a_gpu_that_nvml_does_not_find_is_anothers_only_if_it_is_hidden(tmp_path):
    machine = with_pairs(tmp_path, 2)
    machine.set(1, status=6)
    write_files(tmp_path, {f"proc/driver/nvidia/gpus/{machine.gpus[1].name}/information":
                           "Model: \t\t NVIDIA H100\nDevice Minor: \t 5", "dev/nvidia5": ""})
    args = machine.tree, "--gpus", "--check=warning", "-i0.3"
    assert "warning on GPU1: unreadable" in check(*args, env=machine.environ(), status=3).stderr
    shutil.rmtree(tmp_path / "dev")
    check(*args, env=machine.environ(), status=0)


@pytest.mark.parametrize("values, links, with_bytes", [
    ({29: ("Q", [0] + [5] * 7), 30: ("Q", [0] + [5] * 7)}, 7, 7),
    ({29: ("Q", [777]), 30: ("Q", [888]), 31: ("H", [1] * 8)}, 8, 0)])
def test_amds_tables_give_only_real_links_and_watts(tmp_path, values, links, with_bytes):
    machine = Machine(tmp_path)
    write_table(machine.add_pair(amd=True)[0],
                amd_table(9, {**amd_values(1), 3: ("H", [0]), **values}))
    text = run("--sysfs", machine.tree, "--gpus", "-fprometheus", "-i1ms").stdout
    assert [text.count(f"\nrdmatop_gpu_{name}") for name in (
        "link_speed", "link_transmit_bytes", "power_watts", "busy")] == [links, with_bytes, 0, 1]


@pytest.fixture(scope="module")
def folders(tmp_path_factory):
    """Host a has an hour from 08:00, b the first half of it, and c the last ten minutes."""
    root = tmp_path_factory.mktemp("folders")
    for name, first_s, last_s in ("a", 0, 3600), ("b", 0, 1800), ("c", 3000, 3600):
        lines = [HEADER, {**HOST, "name": name}, described_port(),
                 *(frame(second, [0] * 4) for second in range(first_s, last_s + 1, 5))]
        run("--replay", "-", "--record", f"{root}/{name}/", input=seal(lines))
    return root


@pytest.mark.parametrize("remote", [False, True])
@pytest.mark.parametrize("host, period, lacks", [
    ("b", "--from=08:10 --to=08:55", "08:30:00 UTC to 2027-01-15 08:55:00"),
    ("c", "--from=08:10 --to=08:55", "08:10:00 UTC to 2027-01-15 08:50:00"),
    ("b", "--from=-10m", ""), ("b", "", "08:30:00"), ("c", "--from=08:10 --to=08:20", ""),
    ("b", "--from=08:10 --to=08:25", None), ("c", "--from=08:52", None), ("c", "", None),
    ("b", "--from=08:10 --duration=40m", "08:30:00 UTC to 2027-01-15 08:50:00"),
    ("b", "--duration=40m", "08:30:00 UTC to 2027-01-15 08:40:00"),
    ("b", "--from=08:10 -n480", "08:30:00 UTC to 2027-01-15 08:50:00"),
    ("b", "--from=08:10 --duration=20m", None), ("b", "--duration=10m", None), ("c", "-n9", None)])
def test_a_host_that_lacks_a_part_of_the_period(folders, tmp_path, remote, host, period, lacks):
    def ask(*args, **options):
        return run(*source, *period.split(), *args, env={**os.environ, "TZ": "UTC"}, **options)

    source = "--replay", folders / "a", folders / host
    if remote:
        cluster = Cluster(tmp_path / "cluster")
        cluster.script(**{name: f"cd {folders / name}" for name in ("a", host)})
        source = *cluster.options(f"a,{host}"), "--replay", "."
    said = ask("--check", "-q", status=int(lacks is not None)).stderr
    if lacks is None:
        assert said == ""
        return
    assert re.search(rf"(of |rdmatop: |/){host}\b", said) and lacks in said
    if lacks:
        assert f"warning: nothing of {host} is recorded" in ask("--events").stderr
        assert f"Nothing of {host} is recorded" in ask("--diagnose").stdout.split("Not seen")[1]


@pytest.mark.parametrize("host, period, status", [
    ("b", "--from=08:10 --duration=40m", 1), ("b", "--duration=40m", 0),
    ("b", "--from=08:29 --to=08:30:55", 1), ("b", "--from=08:29 --to=08:30:05", 0),
    ("b", "--from=08:29 --to=+115s", 1)])
def test_a_lone_host_that_ends_too_early(folders, host, period, status):
    run("--replay", folders / host, *period.split(), "--check", "-q", status=status,
        env={**os.environ, "TZ": "UTC"})


def test_the_frame_that_is_yet_to_come_is_not_missed_at_the_turn_of_a_minute():
    lines = seal([HEADER, HOST, described_port(), *(frame(at, [0] * 4) for at in range(60))])
    run("--replay", "-", "--to=2027-01-15 08:01:01", "--check", "-q", input=lines,
        env={**os.environ, "TZ": "UTC"})


@pytest.mark.parametrize("has_lock, paths, is_missed", [
    (False, ["a", "b"], True), (False, ["b", "a"], True), (True, ["a", "b"], True),
    (True, ["."], True), (False, ["."], False)])
def test_a_folder_in_which_nothing_was_recorded(folders, tmp_path, has_lock, paths, is_missed):
    """A recorder on a full disk leaves only its lock. A job's other subfolders have none."""
    shutil.copytree(folders / "c", tmp_path / "a")
    (tmp_path / "b").mkdir()
    if has_lock:
        (tmp_path / "b/.rdmatop.lock").touch()
    said = run("--replay", *(tmp_path / path for path in paths), "--check", "-q",
               status=int(is_missed)).stderr
    assert bool(re.search("cannot tell: .*/b/ holds no recording", said)) == is_missed


@pytest.mark.parametrize("booted_s_later, status", [(0, 0), (40, 1)])
def test_a_second_machine_of_the_same_name_is_not_vouched_for(tmp_path, booted_s_later, status):
    for name, later_s in ("a.rec", 0), ("b.rec", booted_s_later):
        frames = [frame(at, [0] * 4) for at in range(20)]
        (tmp_path / name).write_text(seal([HEADER, HOST, described_port(), *(
            {**each, "t": int(each["t"]) - later_s * 10**9} for each in frames)]))
    said = run("--replay", tmp_path, "--check", "-q", status=status).stderr
    assert "both hold" in said and bool(re.search("cannot tell: .*b.rec", said)) == bool(status)


def test_a_rail_that_vanishes_is_no_better_than_one_that_is_down(tmp_path):
    node = make("dgx_h100", tmp_path / "sys")
    gone = f"{node.root}/class/infiniband/{node.rails[3].name} {node.rails[3].function}"
    done = run("--sysfs", node.root, "--check", "-q", "--", "sh", "-c", f"rm -r {gone}; sleep 1.5",
               status=3)
    assert f"fault on the node: ports_missing: Vanished while active: {node.rails[3].label}" in (
        done.stderr)


@pytest.mark.parametrize("count, status", [(1, 0), (7, 3), (8, 3)])
def test_rails_without_their_devices_beside_storage_ports(tmp_path, count, status):
    node = make("dgx_h100", tmp_path / "sys")
    for rail in node.rails[:count]:
        shutil.rmtree(node.root / "class/infiniband" / rail.name)
        shutil.rmtree(rail.function / "infiniband")
        (rail.function / "driver").unlink()
    check(node.root, "--check", status=status)


def test_a_rail_without_the_counters_of_its_peers_is_unknown(tmp_path):
    node = make("dgx_h100", tmp_path / "sys")
    for name in "counters", "hw_counters":
        shutil.rmtree(node.rails[0].folder / name)
    assert node.rails[0].label in check(node.root, "--check", status=1).stderr


def test_a_state_that_can_no_longer_be_read_is_unknown():
    frames = [frame(at, [at] * 4) for at in range(20)]
    for each in frames[10:]:
        each["ports"][0][2][2] = None
    lines = [HEADER, HOST, {**described_port(), "driver": "mlx5_core"}, *frames]
    assert "cannot be read" in run("--replay", "-", "--check", input=seal(lines), status=1).stderr
    run("--replay", "-", "--check", input=seal(lines[:15]))


@pytest.mark.parametrize("last, status", [(True, 0), (False, 1)])
def test_a_file_that_breaks_off_before_the_other_hosts_is_unknown(tmp_path, last, status):
    (tmp_path / "a").write_text(recording({"a": lambda second: [1]}, 100))
    (tmp_path / "b").write_text(recording({"b": lambda second: [1]}, 50, last=last))
    done = run("--replay", tmp_path / "a", tmp_path / "b", "--check", status=status)
    assert ("nothing of b" in done.stderr) == (not last)
