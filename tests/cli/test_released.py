"""What was written against a release still works. Each release is built from the history."""
import csv
import json
import os
import re
import subprocess

import pytest

from support import RDMATOP, ROOT, wait_until
from support.cluster import Cluster
from support.nodes import make
from support.recording import story
from support.terminal import Terminal

RELEASES = ["a48ea81"]
# A held finding's message now says when it was last seen, and an unknown share is no longer 1.
CORRECTED = {"message", "unexplained_share"}


def output(*words, **options):
    return subprocess.run(list(map(str, words)), stdin=subprocess.DEVNULL, stdout=subprocess.PIPE,
                          text=True, check=True, timeout=600, **options).stdout


def lines(program, *args):
    return list(map(json.loads, output(program, "--json", *args).splitlines()))


@pytest.fixture(scope="module", params=RELEASES)
def folder(request):
    if not (ROOT / ".git").exists():
        pytest.skip("a source tarball has no history")
    built = ROOT / "build/released" / request.param
    if not built.exists():
        built.mkdir(parents=True)
        output("git", "-C", ROOT, "archive", "-o", built / "source.tar", request.param)
    output("tar", "-xf", "source.tar", cwd=built)
    output("make", "-s", f"-j{os.cpu_count()}", "CFLAGS=-O0", cwd=built,
           env={"PATH": os.environ["PATH"]})
    return built


@pytest.fixture
def old(folder):
    return folder / "rdmatop"


def assert_kept(was, now, path=""):
    """Every value is where it was. More keys may have come."""
    if isinstance(was, dict):
        for key in was:
            assert key in now, f"{path}.{key}"
            if key not in CORRECTED:
                assert_kept(was[key], now[key], f"{path}.{key}")
    elif isinstance(was, list):
        assert len(was) == len(now), path
        for index, pair in enumerate(zip(was, now)):
            assert_kept(*pair, f"{path}[{index}]")
    else:
        assert was == now, path


def keys(value, path=""):
    if isinstance(value, dict):
        return {found for key in value
                for found in {f"{path}.{key}"} | keys(value[key], f"{path}.{key}")}
    items = value if isinstance(value, list) else []
    return {found for item in items for found in keys(item, path)}


@pytest.mark.parametrize("writer", ["old", "new"])
@pytest.mark.parametrize("source", ["demo", "tree", "node", "hosts", "gpus"])
def test_recordings_give_the_same_numbers(old, tmp_path, tree, writer, source):
    tree.add("mlx5_0", like="mlx5-ib").pci(current_link_width=4).pma(symbol_error=65535)
    tree.add("spare").down()
    args = {"demo": ["--demo", "--qps"], "tree": ["--sysfs", tree],
            "gpus": ["--demo", "--bursts", "--gpus"] if writer == "new" else ["--demo"],
            "node": ["--sysfs", make("bonded_roce", tmp_path / "node").tree],
            "hosts": [*Cluster(tmp_path / "cluster").options("a,b"), "--demo"]}[source]
    output(old if writer == "old" else RDMATOP, *args, "--counters", "-i", "100ms", "-n", 15,
           "--record", tmp_path / "run")
    was, now = (lines(program, "--replay", tmp_path / "run", "--counters", "--qps")
                for program in (old, RDMATOP))
    assert len(was) == (30 if source == "hosts" else 15)
    assert_kept(was, now)


def test_findings_and_csv_columns_stay_where_they_were(old, tmp_path):
    (tmp_path / "run").write_text(story(90, down={10, 11, 30}, unread=range(50, 70)))
    replay = "--replay", tmp_path / "run"
    assert_kept(lines(old, *replay), lines(RDMATOP, *replay))
    was, now = (list(csv.reader(output(program, *replay, "-f", "csv").splitlines()))
                for program in (old, RDMATOP))
    assert len(was) == 91 and [row[:len(was[0])] for row in now] == was


@pytest.mark.parametrize("viewer", ["old", "new"])
def test_a_viewer_reads_a_host_of_the_other_release(old, tmp_path, viewer):
    viewer, host = (old, RDMATOP) if viewer == "old" else (RDMATOP, old)
    taken = lines(viewer, *Cluster(tmp_path / "cluster").options("a,b"), "--remote-path", host,
                  "--demo", "--processes", "-i", "100ms", "-n", 12)
    assert sorted(sample["host"] for sample in taken) == ["a"] * 12 + ["b"] * 12
    assert all(len(sample["ports"]) == 9 and sample["ports"][0]["tx_gbps"] > 0 for sample in taken)
    assert taken[-1]["processes"]


def test_a_released_host_is_started_again_for_its_processes(old, tmp_path):
    cluster = Cluster(tmp_path / "cluster")
    with Terminal(*cluster.options("a,b"), "--remote-path", old, "--demo", "-i", "200ms") as screen:
        screen.expect("a +ok +9", "b +ok +9")
        screen.press("Enter", "2")
        screen.expect("takes no requests")
        screen.press("R")
        screen.expect("Press y")
        screen.press("y")
        screen.expect("python train.py")
        wait_until(lambda: len(cluster.pids("a")) + len(cluster.pids("b")) == 3, "one reconnect")


def test_options_remain(old):
    was, now = (set(re.findall(r"(?<![\w-])--?[a-z][\w-]*", output(program, "--help")))
                for program in (old, RDMATOP))
    assert len(was) > 25 and was <= now


def test_a_reports_keys_remain(old, tmp_path):
    def report_keys(program):
        output(program, "--demo", "--json", "--counters", "-o", tmp_path / "report", "--", "true")
        return keys(json.loads((tmp_path / "report").read_text()))

    was = report_keys(old)
    assert ".ports.tx_bytes" in was and was <= report_keys(RDMATOP)


def test_metrics_keep_their_types_labels_and_values(folder, old, tmp_path):
    output(old, "--demo", "--counters", "-i", "100ms", "-n", 3, "--record", tmp_path / "run")
    was, now = ({line for line in output(program, "--replay", tmp_path / "run", "--format",
                                         "prometheus", "--counters").splitlines()
                 if not line.startswith("# HELP")} for program in (old, RDMATOP))
    assert len(was) > 100 and not was - now
    was, now = (set(re.findall(r"rdmatop_\w+", (top / "man/rdmatop.1").read_text()))
                for top in (folder, ROOT))
    assert was <= now


def test_the_librarys_symbols_remain_and_an_old_client_runs(folder, tmp_path):
    library = "build/release/librdmatop.so.0"
    was, now = (set(re.findall(r" T (\S+)", output("nm", "-D", top / library)))
                for top in (folder, ROOT))
    assert len(was) > 20 and was <= now
    output("cc", f"-I{folder}/include", folder / "examples/spans.c", folder / library, "-o",
           tmp_path / "client")
    text = output(tmp_path / "client", "--demo", env={"LD_LIBRARY_PATH": (ROOT / library).parent})
    assert re.search(r"^all_reduce bytes=1048576: 3 times.*exact\n.*\n +mlx5_0/1 +\d", text, re.M)
    assert re.search(r"^mlx5_0 sent \d+\.\d Gb/s", text, re.M)
