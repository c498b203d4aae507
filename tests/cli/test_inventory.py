"""--inventory, and the comparison of facts as a user meets it, from saved sysfs trees."""
import csv
import io

import pytest

from support import ports, run, samples, wait_until
from support.cluster import Cluster
from support.fleets import Host, fleet
from support.nodes import Node, add_rails, aer, link, make
from support.recording import HEADER, seal
from support.terminal import Terminal
from support.tree import write_files

ONCE = "--once", "-i1ms"


def roce_node(root, count=4):
    """It has the files of every fact that sysfs, /proc and /dev give for RoCE."""
    node = Node(root / "sys")
    add_rails(node, [f"mlx5_{number}" for number in range(count)], layer="Ethernet")
    write_files(root, {"proc/sys/kernel/osrelease": "6.8.0-52"})
    for number, rail in enumerate(node.rails):
        write_files(node.root / "class/net" / rail.name, {"mtu": 9000, **{
            f"ecn/roce_{side}/enable/{priority}": int(priority == 3)
            for side in ("np", "rp") for priority in range(8)}})
        write_files(rail.folder.parents[1], {"tc/1/traffic_class": "Global tclass=106"})
        write_files(rail.function, {f"infiniband_verbs/uverbs{number}/ibdev": rail.name})
        write_files(root, {f"dev/infiniband/uverbs{number}": ""})
    return node


@pytest.fixture
def node(tmp_path):
    return roce_node(tmp_path / "a")


def set_mtu(node, number, mtu):
    write_files(node.root / f"class/net/mlx5_{number}", {"mtu": mtu})


def told(*args, status=3):
    """What a check says, without the beginning that all its lines have."""
    lines = run(*args, "--check=warning", "-q", status=status).stderr.splitlines()
    return [line.partition(" on ")[2] for line in lines]


def told_of(node, *args, **options):
    return told("--sysfs", node.tree, *ONCE, *args, **options)


def test_the_facts_are_read_from_their_files(node):
    line, = samples("--sysfs", node.tree, "--inventory", "-i1ms")
    expected = {"board": "MT_0000000838", "link_gbps": 400, "lanes": 4, "pcie_gtps": 32,
                "pcie_lanes": 16, "mtu": 9000, "gid_index": 3, "has_address": True, "ecn": "3",
                "traffic_class": "106", "has_char_device": True, "pfc": None, "differs": []}
    assert {key: line["ports"][2][key] for key in expected} == expected
    assert (line["kernel"], line["active_rails"], line["gpu_count"]) == ("6.8.0-52", 4, 0)


def test_the_table_and_csv_mark_what_differs(node):
    set_mtu(node, 2, 1500)
    args = "--sysfs", node.tree, "--inventory", "-i1ms"
    table = run(*args).stdout
    assert [line.split()[1] for line in table.splitlines() if "1500!" in line] == ["mlx5_2/1"]
    assert "9000!" not in table and "MTU is 1500, and 9000 on the other 3 rails" in table
    rows = csv.DictReader(io.StringIO(run(*args, "-fcsv").stdout))
    assert [(row["mtu"], row["differs"]) for row in rows] == [
        ("9000", ""), ("9000", ""), ("1500", "mtu"), ("9000", "")]


def test_hosts_come_by_name_and_ports_that_differ_alike_share_a_line(node, tmp_path):
    sound = Host("--sysfs", node.tree)
    odd = sound.copy(*sound.parts)
    for port, mtu in zip(odd.parts.values(), (1500, 4200, 1500, 1500)):
        port["mtu"] = mtu
    (tmp_path / "run").write_text(fleet({"n10": sound, "n2": odd, "n1": sound}))
    args = "--replay", tmp_path / "run", "--inventory"
    assert [line["host"] for line in samples(*args)] == ["n1", "n2", "n10"]
    assert run(*args).stdout.partition("its peers:\n")[2].splitlines() == [
        "  n2, 3 ports: MTU is 1500, and 9000 on 8 other rails",
        "  n2 mlx5_1/1: MTU is 4200, and 9000 on 8 other rails"]


def test_the_table_names_a_host_that_it_lacks(node, tmp_path):
    cluster = Cluster(tmp_path / "cluster")
    cluster.script(a=f'command="$command --sysfs {node.root}"', b="echo No route >&2; exit 255")
    table = run(*cluster.options("a,b"), "--inventory", "-i1ms", status=1).stdout
    assert table.endswith("cannot be read:\n  b: No route\n")


def test_on_a_terminal_a_wide_table_goes_on_below(node):
    def cells(text):
        tables = ([line.split() for line in part.splitlines()] for part in text.split("\n\n"))
        return {(row[1], title): cell for titles, *rows in filter(None, tables) if "PORT" in titles
                for row in rows for title, cell in zip(titles, row, strict=True)}

    args = "--sysfs", node.tree, "--inventory", "-i1ms"
    whole = cells(run(*args).stdout)
    assert whole["mlx5_3/1", "MTU"] == "9000"
    with Terminal(*args, size=(80, 60)) as screen:
        wait_until((screen.folder / "status").exists, "the end")
        screen.ended = True
        wait_until(lambda: cells(screen.tmux("capture-pane", "-p")) == whole, "every cell")


def test_facts_are_columns_of_csv_and_json(node):
    args = "--sysfs", node.tree, *ONCE, "--columns", "device,firmware,mtu"
    assert [line.split(",", 2)[2] for line in run(*args, "-fcsv").stdout.splitlines()[:2]] == [
        "device,firmware,mtu", "mlx5_0,28.39.1002,9000"]
    assert samples(*args)[0]["ports"][0] == {"device": "mlx5_0", "firmware": "28.39.1002",
                                             "mtu": 9000, "findings": []}


@pytest.mark.parametrize("file, value, message", [
    ("sys/class/net/mlx5_1/ecn/roce_rp/enable/3", 0, "ECN is np:3/rp:off, and 3"),
    ("sys/class/infiniband/mlx5_1/tc/1/traffic_class", "", "The traffic class is none, and 106"),
    ("dev/infiniband/uverbs1", None, "It has no character device, and there is one")])
def test_an_odd_file(node, file, value, message):
    write_files(node.root.parent, {file: value})
    assert told_of(node) == [f"mlx5_1/1: config_differs: {message} on the other 3 rails"]


def test_an_even_split_names_both_sides_and_an_unknown_differs_from_nothing(node):
    set_mtu(node, 0, None)
    assert told_of(node, status=0) == []
    set_mtu(node, 0, 1500)
    set_mtu(node, 1, 1500)
    assert told_of(node) == [
        f"mlx5_{number}/1: config_differs: MTU is {own}, and {other} on 2 other rails"
        for number, (own, other) in enumerate([(1500, 9000)] * 2 + [(9000, 1500)] * 2)]


def test_a_replaced_card_of_another_board_must_agree_on_the_network(node):
    write_files(node.tree.devices / "mlx5_3", {"board_id": "DEL0000000036", "fw_ver": "28.41.1000"})
    assert told_of(node, "--severity", "firmware=warning", status=0) == []
    set_mtu(node, 3, 1500)
    assert told_of(node) == ["mlx5_3/1: config_differs: MTU is 1500, and 9000 on the other 3 rails"]
    # Two halves of different boards may serve two networks.
    write_files(node.tree.devices / "mlx5_2", {"board_id": "DEL0000000036"})
    set_mtu(node, 2, 1500)
    assert told_of(node, status=0) == []


def test_a_severity_is_set_for_one_fact_or_for_all(node):
    set_mtu(node, 0, 1500)
    write_files(node.tree.devices / "mlx5_3", {"fw_ver": "28.41.1000"})
    assert len(told_of(node)) == 1
    assert len(told_of(node, "--severity", "firmware=warning")) == 2
    for setting in "mtu=info", "config_differs=off":
        assert told_of(node, "--severity", setting, status=0) == []


def test_what_changed_on_every_rail_shows_only_against_its_past(node, tmp_path):
    run("--sysfs", node.tree, *ONCE, "--record", tmp_path / "start")
    for number in range(4):
        set_mtu(node, number, 1500)
    assert told_of(node, status=0) == []
    line, = told_of(node, "--since", tmp_path / "start")
    assert line.endswith("4 rails: MTU is 1500, and 9000 in the recording")


def test_errors_since_boot_that_stand_out_are_an_info(tmp_path):
    node = make("dgx_h100", tmp_path)
    write_files(node.rails[1].folder, {"counters/link_downed": 212})
    write_files(node.rails[2].folder, {"counters/link_downed": 9})
    write_files(node.rails[3].function, {"aer_dev_correctable": aer("COR", 4000)})
    assert told_of(node, status=0) == []
    assert told_of(node, "--severity", "errors_stand_out=warning") == [
        "mlx5_3/1: errors_stand_out: 212 link drops since boot, and at most 2 on most other rails"]


def test_one_more_error_does_not_hide_a_total_that_the_site_warns_of(tmp_path):
    node = make("dgx_h100", tmp_path)
    host = Host("--sysfs", node.tree)
    lines = [HEADER, *host.describe(0, "a")]
    for second in range(2):
        host.parts["mlx5_3/1"]["symbol_error"] = 50000 + second
        lines.append(host.frame(0, second, second == 1))
    (tmp_path / "run").write_text(seal(lines))
    line, = told("--replay", tmp_path / "run", "--severity", "errors_stand_out=warning")
    assert "errors_stand_out: 50001 symbol" in line


@pytest.mark.parametrize("most_lanes, severity", [(8, "info"), (16, "warning")])
def test_two_ports_on_a_link_too_narrow_for_both(tmp_path, most_lanes, severity):
    node = Node(tmp_path)
    slot = node.slot()
    for function in range(2):
        node.add(f"mlx5_{function}", "rail", "MT_0000000225", 100, slot=slot, function=function,
                 pcie={**link(16, 8), "max_link_width": most_lanes})
    for port in samples("--sysfs", node.tree, *ONCE)[0]["ports"]:
        found, = (each for each in port["findings"] if each["id"] == "pcie_shared")
        assert (found["severity"], found["evidence"]) == (
            severity, {"ports": 2, "links_gbps": 200, "pcie_gbps": 126})


def test_many_hosts_live_and_in_their_recording(tmp_path):
    cluster = Cluster(tmp_path / "cluster")
    nodes = {name: roce_node(tmp_path / name) for name in "abc"}
    cluster.script(**{name: f'command="$command --sysfs {node.root}"'
                      for name, node in nodes.items()})
    set_mtu(nodes["b"], 1, 1500)
    write_files(tmp_path / "c", {"proc/sys/kernel/osrelease": "5.15.0-130"})
    hosts = cluster.options("a,b,c")
    assert told(*hosts, *ONCE, "--record", tmp_path / "run") == [
        "b mlx5_1/1: config_differs: MTU is 1500, and 9000 on the other 11 rails"]
    for args in (*hosts, "-i1ms"), ("--replay", tmp_path / "run"):
        assert {line["host"]: line["differs"] + ports(line)["mlx5_1/1"]["differs"]
                for line in samples(*args, "--inventory")} == {"a": [], "b": ["mtu"],
                                                               "c": ["kernel"]}
    assert [line["host"] for line in samples(*hosts, "--topology")] == ["a", "b", "c"]


@pytest.mark.parametrize("old, new", [("dgx_h100", "gb300_tray"), ("gb200_tray", "dgx_h100"),
                                      ("aws_p5", "aws_p6_b200")])
def test_a_fleet_of_two_generations_is_silent(tmp_path, old, new):
    hosts = {}
    for name, count, facts in ((old, 5, {"kernel": "5.15.0-130", "gpu_device_id": "10de:2330"}),
                               (new, 3, {"kernel": "6.8.0-52", "gpu_device_id": "10de:3182"})):
        host = Host("--sysfs", make(name, tmp_path / name).tree)
        host.facts |= facts | {"gpu_count": "4" if "tray" in name else "8"}
        for port in host.parts.values():
            port.line["firmware"] = name
        hosts |= {f"{name}-{number}": host for number in range(count)}
    (tmp_path / "run").write_text(fleet(hosts))
    assert not any(part["findings"] for line in samples("--replay", tmp_path / "run")
                   for part in (line, *line["ports"]))


def test_a_storage_server_with_the_rails_cards_is_not_a_broken_gpu_host(tmp_path):
    compute, storage = (Node(tmp_path / name) for name in ("compute", "storage"))
    add_rails(compute, [f"mlx5_{number}" for number in range(8)])
    add_rails(storage, ["mlx5_0", "mlx5_1"])
    compute, storage = (Host("--sysfs", node.tree) for node in (compute, storage))
    compute.facts |= {"gpu_count": "8", "gpu_device_id": "10de:2330"}
    (tmp_path / "run").write_text(fleet({"a": compute, "b": compute, "c": compute, "s": storage}))
    run("--replay", tmp_path / "run", "--check=warning")


def test_slingshot_is_said_to_be_unsupported_and_no_driver_is_blamed(tmp_path):
    node = Node(tmp_path)
    (node.root / "class/cxi/cxi0").mkdir(parents=True)
    node.plug(node.slot(), {"class": "0x020000", "vendor": "0x14e4"}, driver="bnxt_en")
    for has_rdma_core in True, False:
        said = run("--sysfs", node.tree, *ONCE, status=1).stderr
        assert "Slingshot" in said and "driver" not in said and "module" not in said
        if has_rdma_core:
            node.tree.devices.rmdir()
