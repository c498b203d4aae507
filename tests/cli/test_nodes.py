"""Sound nodes are silent, and each fault on each rail is named on that rail alone."""
import contextlib
import json
import shlex

import pytest

from support import alarms, findings, ports, run, samples
from support.nodes import LAYOUTS, RATES, aer, gid_files, make, with_traffic
from support.tree import write_files

ONCE = "--once", "-i", "1ms"


@pytest.fixture(scope="module", params=LAYOUTS)
def node(request, tmp_path_factory):
    return make(request.param, tmp_path_factory.mktemp(request.param))


def expectations(node):
    return "--expect-ports", len(node.rails), "--expect-gbps", node.rails[0].gbps


@contextlib.contextmanager
def restored(files):
    before = {path: path.read_text()[:-1] if path.exists() else None for path in files}
    try:
        yield
    finally:
        write(before)


def write(files):
    for path, value in files.items():
        write_files(path.parent, {path.name: value})


def within(folder, **files):
    return {folder / name: value for name, value in files.items()}


def test_each_port_has_its_role(node):
    sample, = samples("--sysfs", node.tree, *ONCE)
    assert {label: port["role"] for label, port in ports(sample).items()} == {
        port.label: port.role for port in node.ports}


def test_a_sound_node_is_silent(node, tmp_path):
    active = [port for port in ports(samples("--sysfs", node.tree, *ONCE)[0]).values()
              if port["state"] == "ACTIVE" and port["role"] in ("rail", "other", "virtual")]
    for args in (), expectations(node), expectations(node)[:2], ("--expect-ports", len(active)):
        done = run("--sysfs", node.tree, *ONCE, "--check=warning", "-q", *args)
        assert done.stdout + done.stderr == ""
    rails = [port.label for port in node.rails]
    others = {port.label for port in node.ports if port.role == "other"}
    for load in (lambda label, second: 0,
                 lambda label, second: 80 * (label in rails),
                 lambda label, second: 80 * (label in rails) + 20 * (label in others),
                 lambda label, second: 80 * (label in rails[1:]),
                 lambda label, second: 80 * (label in rails) * (second % 3 == 0)):
        (tmp_path / "run").write_text(with_traffic(node, 30, load))
        run("--replay", tmp_path / "run", "--check=warning", *expectations(node))


def has_twins(node, rail):
    """A port is known for a rail by three more cards like its own. EFA's state is fixed."""
    boards = [(port.folder.parents[1] / "board_id") for port in node.rails
              if port is not rail and port.function.name.endswith(".0")]
    own = rail.folder.parents[1] / "board_id"
    return own.exists() and [board.read_text() for board in boards].count(own.read_text()) >= 3


def is_infiniband(rail):
    return (rail.folder / "link_layer").read_text() == "InfiniBand\n"


def if_there(files):
    return files if all(path.exists() for path in files) else None


def moved_gid(folder):
    netdev = folder / "gid_attrs/ndevs/0"
    return netdev.exists() and within(folder, **gid_files(netdev.read_text()[:-1], 5))


def narrowed(folder, lanes):
    return (folder / "max_link_width").exists() and within(folder, current_link_width=lanes)


# Each gives the files of a fault that was there before rdmatop began, or None where it cannot be.
STANDING = {
    "down": ("link_down", "warning", lambda node, rail: has_twins(node, rail) and within(
        rail.folder, state="1: DOWN", phys_state="2: Polling", rate=RATES[40])),
    "no subnet manager": ("link_inactive", "warning", lambda node, rail: is_infiniband(rail)
                          and within(rail.folder, state="2: INIT")),
    "half speed": ("link_degraded", "warning", lambda node, rail: has_twins(node, rail) and (
        within(rail.bond, speed=rail.gbps * 500) if rail.bond
        else within(rail.folder, rate=RATES[rail.gbps // 2]))),
    "half a bond": ("link_degraded", "warning", lambda node, rail: rail.bond and within(
        rail.bond.with_name(rail.bond.name + "b"), operstate="down")),
    "narrow PCIe": ("pcie_degraded", "warning", lambda node, rail: narrowed(rail.function, 4)),
    "hot adapter": ("overheating", "warning", lambda node, rail: if_there(
        within(rail.function / "hwmon/hwmon3", temp1_input=101000))),
    "critical transceiver": ("overheating", "fault", lambda node, rail: if_there(
        within(rail.function / "hwmon/hwmon3", temp2_input=76000))),
    "moved GID": ("gid_differs", "warning", lambda node, rail: moved_gid(rail.folder)),
}


def pma(rail, **counters):
    return is_infiniband(rail) and if_there(within(rail.folder / "counters", **counters))


def driver(rail, **counters):
    return if_there(within(rail.folder / "hw_counters", **counters))


# Likewise, for one that happens while rdmatop watches.
ARISING = {
    "goes down": ({"link_down": "fault"}, lambda rail: within(rail.folder, state="1: DOWN")),
    "flaps": ({"link_down": "fault"}, lambda rail: pma(rail, link_downed=3)),
    "retrains": ({"link_errors": "warning"}, lambda rail: pma(rail, link_error_recovery=1)),
    "symbol errors": ({"link_errors": "warning"}, lambda rail: pma(rail, symbol_error=900)),
    "retries": ({"retries_exceeded": "warning"},
                lambda rail: driver(rail, req_transport_retries_exceeded=1)),
    "retries on a bad link": (
        {"retries_exceeded": "fault", "link_errors": "warning"},
        lambda rail: pma(rail, symbol_error=900) and pma(rail, symbol_error=900) | driver(
            rail, req_transport_retries_exceeded=1)),
    "no answer": ({"peer_unresponsive": "warning"},
                  lambda rail: driver(rail, unresponsive_remote_events=1)),
    "corrected PCIe errors": ({"pcie_errors": "warning"}, lambda rail: if_there(
        within(rail.function, aer_dev_correctable=aer("COR", 2000)))),
    "a fatal PCIe error at the slot": ({"pcie_errors": "fault"}, lambda rail: if_there(
        within(rail.function.parent, aer_dev_fatal=aer("FATAL", 1)))),
}


def named(sample, least="warning"):
    return {label: found for label, port in ports(sample).items()
            if (found := {name: level for name, level in findings(port).items()
                          if level != "info" or name == least})}


@pytest.mark.usefixtures("without_sanitizer")
def test_a_standing_fault_is_named_on_its_rail_alone(node):
    tried = 0
    for title, (name, severity, files_of) in STANDING.items():
        for rail in node.rails:
            if files := files_of(node, rail):
                with restored(files):
                    write(files)
                    sample, = samples("--sysfs", node.tree, *ONCE)
                assert named(sample, name if severity == "info" else None) == {
                    rail.label: {name: severity}}, title
                assert not sample["findings"], title
                tried += 1
    assert tried >= len(node.rails)


@pytest.mark.usefixtures("without_sanitizer")
def test_a_fault_during_a_command_is_named_on_its_rail_alone(node, tmp_path):
    draft = tmp_path / "draft"
    for title, (expected, files_of) in ARISING.items():
        for rail in node.rails:
            if files := files_of(rail):
                script = "".join(f"echo {shlex.quote(str(value))} >{draft}; mv {draft} {path};"
                                 for path, value in files.items())
                with restored(files):
                    done = run("--sysfs", node.tree, "--check=warning", "--json", "-o", "-", "--",
                               "sh", "-c", script, status=3)
                found = named(json.loads(done.stdout))
                assert found.pop(rail.label) == expected, title
                assert set(found) <= {port.label for port in node.ports if "slot" in title
                                      and port.function.parent == rail.function.parent}, title


def test_a_shared_pcie_link_is_named_on_the_rails_behind_it(node):
    for switch in {rail.function.parents[1] for rail in node.rails}:
        if not (switch / "aer_dev_fatal").exists():
            continue
        files = {folder / "current_link_width": 4 for folder in (switch, switch.parent)}
        with restored(files):
            write(files)
            sample, = samples("--sysfs", node.tree, *ONCE)
        behind = [rail.label for rail in node.rails if switch in rail.function.parents]
        assert alarms(sample) == dict.fromkeys(behind, {"pcie_degraded"})
        assert switch.parent.name in ports(sample)[behind[0]]["findings"][0]["message"]


@pytest.mark.usefixtures("without_sanitizer")
def test_no_other_port_makes_up_for_a_rail(node):
    def told(*args):
        return run("--sysfs", node.tree, *ONCE, "--check", "-q", *args, status=3).stderr

    for rail in node.rails:
        files = within(rail.folder, state="1: DOWN", phys_state="3: Disabled")
        device = rail.folder.parents[1]
        with restored(files):
            write(files)
            for args in expectations(node), expectations(node)[:2]:
                assert told(*args).count("\n") == 1
            if has_twins(node, rail):
                assert told(*args).endswith(f"; lacking {rail.label}\n")
        away = device.rename(node.root / "away")
        try:
            assert "ports_missing" in told(*expectations(node))
            # Without the speed, a slower port of the rails' own model passes for one.
            if node.root.name.startswith("storage_of"):
                assert "link_degraded" in told(*expectations(node)[:2], "--check=warning")
            else:
                assert "ports_missing" in told(*expectations(node)[:2])
        finally:
            away.rename(device)


def test_an_adapter_without_a_driver_is_named(node):
    for rail in node.rails:
        moves = [(path, node.root / f"away{number}") for number, path in enumerate(
            (rail.folder.parents[1], rail.function / "driver", rail.function / "infiniband"))]
        for path, away in moves:
            path.rename(away)
        try:
            sample, = samples("--sysfs", node.tree, *ONCE)
        finally:
            for path, away in moves:
                away.rename(path)
        finding, = sample["findings"]
        assert finding["severity"] == "warning" and finding["message"].endswith(rail.function.name)
        assert not alarms(sample)


def test_an_adapter_that_vanishes_is_named(node):
    for rail in node.rails:
        device, away = rail.folder.parents[1], node.root / "away"
        try:
            done = run("--sysfs", node.tree, "--check=warning", "-q", "--", "mv", device, away,
                       status=3)
        finally:
            away.rename(device)
        assert done.stderr.endswith(f"ports_missing: Vanished while active: {rail.label}\n")
        assert done.stderr.count("\n") == 1


def test_a_rail_that_falls_idle_is_named(node, tmp_path):
    rails = [port.label for port in node.rails]
    for idle in rails if len(rails) >= 4 else []:
        (tmp_path / "run").write_text(with_traffic(
            node, 12, lambda label, at: 80 * (label in rails and (label != idle or at < 4))))
        sample, = samples("--replay", tmp_path / "run", "--check=warning", status=3)
        assert alarms(sample) == {idle: {"idle_rail"}}
        assert ports(sample)[idle]["findings"][0]["evidence"]["peer_gbps"] == pytest.approx(80)
