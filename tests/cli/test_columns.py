"""--columns and --sort in the printed table, and what ignores the screen's settings."""
import csv
import json
import os
import re

import pytest

from support import run
from support.cluster import Cluster, recording, steady
from support.terminal import Terminal


@pytest.fixture
def node(tree):
    for number, (drops, numa) in enumerate([(7, 1), (900, 0), (None, 1), (30, 0)]):
        port = tree.add(f"mlx5_{number}", like="mlx5-ib").hw(out_of_buffer=drops)
        port.pci(address=f"0000:1{number}:00.0", numa_node=numa)
    return ("--sysfs", tree, "--once", "-i10ms")


def table(*args, **options):
    lines = run(*args, **options).stdout.splitlines()
    return [line.split() for line in lines if re.match(r"PORT|mlx5_\d/1\b", line)]


def test_columns_come_in_the_order_given(node):
    rows = table(*node, "--columns", "LABEL, numa_node,pcie_link")
    assert rows[:3] == [["PORT", "NUMA", "PCIe"], ["mlx5_0/1", "1", "32GT/s", "x16"],
                        ["mlx5_1/1", "0", "32GT/s", "x16"]]


@pytest.mark.parametrize("sign, totals", [("", ["7", "30", "900", "-"]),
                                          ("-", ["900", "30", "7", "-"])])
def test_a_counter_is_a_column_and_sorts_with_the_unknown_last(node, sign, totals):
    rows = table(*node, "--columns=label,counter:out_of_buffer,counter:out_of_buffer:total",
                 f"--sort={sign}counter:out_of_buffer:total")
    assert rows[0] == ["PORT", "out_of_buffer/s", "out_of_buffer"]
    assert [row[1:] for row in rows[1:]] == [["-" if total == "-" else "0", total]
                                             for total in totals]


def test_a_plus_adds_to_the_usual_columns(node):
    assert table(*node, "--columns=+numa_node")[0] == [*table(*node)[0], "NUMA"]


def test_every_key_of_a_port_in_csv_is_a_column(node):
    keys = run(*node, "-fcsv").stdout.splitlines()[0].split(",")
    for key in set(keys) - {"time", "host", "interval_s", "events", "source", "lost"}:
        run(*node, "--columns", key, "--sort", key)


def test_findings_are_a_column(node, tree):
    tree.add("mlx5_4").pci(current_link_width=8).pma(symbol_error=65535)
    assert table(*node, "--columns=label,findings")[-2:] == [
        ["mlx5_3/1"], ["mlx5_4/1", "pcie_degraded,errors_stand_out,counter_saturated"]]


def test_rates_sort_as_numbers():
    text = recording({"a": steady(9, 100, 20)}, 1)
    rows = table("--replay", "-", "--columns=label,tx_gbps", "--sort=-tx_gbps", input=text)
    assert [float(row[1]) for row in rows[1:]] == [100, 20, 9]


def test_columns_go_to_the_table_that_has_them():
    text = run("--demo", "--once", "-i100ms", "--processes", "--columns=rank,pid",
               "--sort=-rank").stdout
    assert re.search(r"^ *RANK +PID\n +23 +48217\n +22 +48216\n", text, re.M)


def test_a_counter_that_no_port_has_is_named(node):
    assert "No port here has counter:nope" in run(*node, "--columns=label,counter:nope").stdout


@pytest.mark.parametrize("option, message", [
    ("--columns=label,txgbps", "no column 'txgbps'.* tx_gbps"), ("--sort=a,b", "one column"),
    ("--columns=pid", "add --processes"), ("--columns=tx_bar", "only on the screen"),
    ("--columns=" + ",".join(f"counter:{n}" for n in range(65)), "at most 64")])
def test_a_wrong_list_is_refused_with_its_cause(node, option, message):
    assert re.search(message, run(*node, option, status=2).stderr)


def test_json_and_csv_take_columns_and_prometheus_does_not(node):
    assert "--columns" in run(*node, "-fprometheus", "--columns=label", status=2).stderr
    chosen = "--columns=host,label,firmware,numa_node"
    port = json.loads(run(*node, "--json", chosen).stdout)["ports"][0]
    assert list(port) == ["host", "label", "firmware", "numa_node", "findings"]
    assert (port["label"], port["firmware"], port["numa_node"]) == ("mlx5_0/1", "28.39.1002", 1)
    header, *rows = csv.reader(run(*node, "-fcsv", chosen).stdout.splitlines())
    assert header == ["time", "host", "label", "firmware", "numa_node"]
    assert [row[2:] for row in rows[:2]] == [["mlx5_0/1", "28.39.1002", "1"],
                                             ["mlx5_1/1", "28.39.1002", "0"]]
    for form, keys in ("-fcsv", lambda text: text.splitlines()[0].split(",")), (
            "--json", lambda text: list(json.loads(text, object_pairs_hook=dict)["ports"][0])):
        usual, more = (keys(run(*node, form, *args).stdout)
                       for args in ((), ("--columns=+guid,tx_gbps",)))
        assert [key for key in more if key != "guid"] == usual and "guid" in more


@pytest.fixture
def saved(tmp_path):
    (tmp_path / "rdmatop").mkdir()
    (tmp_path / "rdmatop/settings").write_text(
        "unit = bytes\nports.columns = numa_node, label\nports.sort = -label\nnonsense\n")
    return {"XDG_CONFIG_HOME": str(tmp_path)}


@pytest.mark.parametrize("form", ["table", "json", "csv", "prometheus", "perfetto"])
def test_what_a_script_reads_ignores_the_settings(saved, form):
    args, text = ("--replay", "-", "-f", form), recording({"a": steady(9, 100)}, 2)
    done = run(*args, input=text, env={**os.environ, **saved})
    assert (done.stdout, done.stderr) == (run(*args, input=text).stdout, "")


@pytest.mark.parametrize("option, header, warns", [
    ("--ascii", r"NUMA +PORT\n +0 +mlx5_3/1", True), ("--check", "^PORT +.*STATE", False),
    ("-fcsv", ",device,port,", False)])
def test_on_a_terminal_only_the_plain_table_takes_them(node, saved, option, header, warns):
    with Terminal(*node, option, env=saved, size=(600, 50)) as terminal:
        terminal.wait()
        terminal.expect(header)
        assert ("settings, line 4" in terminal.stderr) == warns


def test_the_gpus_of_processes_need_their_option():
    args = ("--demo", "--once", "-i100ms", "--processes", "--columns=pid,gpus")
    assert "add --gpus" in run(*args, status=2).stderr
    assert re.search(r"^48210 +\S*0$", run(*args, "--gpus").stdout, re.M)


def test_hosts_are_asked_for_what_a_column_needs(tmp_path):
    rows = table(*Cluster(tmp_path / "cluster").options("a"), "--demo", "--once", "-i100ms",
                 "--columns=label,gpus")
    assert rows[1:3] == [["mlx5_0/1", "0"], ["mlx5_1/1", "1"]]
