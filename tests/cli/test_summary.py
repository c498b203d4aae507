"""--summary and --only-hosts, on recordings with known rates."""
import json
import re

import pytest

from support import ports, run, samples
from support.cluster import Cluster, recording, steady
from support.recording import HEADER, HOST, START_S, frame, port, seal, story
from support.tree import PMA_TRAFFIC

GB = 125_000_000  # bytes in a second at 1 Gb/s


@pytest.fixture(scope="module", params=["file", "folder"])
def hour(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp("hour")
    (folder / "file").write_text(story(1000))
    run("--replay", folder / "file", "--record", f"{folder}/folder/")
    return folder / request.param


@pytest.mark.parametrize("first, last", [(0, 1000), (410, 420), (290, 650)])
def test_a_period_has_its_own_bytes_mean_and_peak(hour, first, last):
    report, = samples("--replay", hour, "--summary", f"--from=@{START_S + first}",
                      f"--to=@{START_S + last}")
    rates = [1 + second % 100 for second in range(first, last)]
    own = ports(report)["mlx5_0/1"]
    assert (own["tx_bytes"], own["rx_bytes"], report["wall_s"]) == (sum(rates) * GB, 0, len(rates))
    assert own["tx_gbps"] == pytest.approx(sum(rates) / len(rates), rel=1e-4)
    assert own["tx_peak_gbps"] == max(rates)


def test_it_has_the_keys_of_a_commands_report(tmp_path):
    run("--demo", "--json", "-o", tmp_path / "report", "--", "true")
    summary, = samples("--demo", "--summary", "--once", "-i", "20ms")
    report = json.loads((tmp_path / "report").read_text())
    assert report.keys() <= summary.keys()
    assert report["ports"][0].keys() == summary["ports"][0].keys()


def with_counters(seconds):
    """A symbol error and a hundred ordinary packets a second."""
    return seal([HEADER, HOST, port(counters=[*PMA_TRAFFIC, "symbol_error", "unicast_rcv_packets"]),
                 *(frame(at, [at] * 5 + [100 * at]) for at in range(seconds + 1))])


@pytest.mark.parametrize("more, listed", [
    ([], {"symbol_error": 10}),
    (["--counters"], {"symbol_error": 10, "unicast_rcv_packets": 1000})])
def test_ordinary_counters_are_listed_only_on_request(more, listed):
    ask = ("--replay", "-", "--summary", "--from=-10s", *more)
    rows = [line.split() for line in run(*ask, input=with_counters(100)).stdout.splitlines()
            if line.startswith("  mlx5_0/1")]
    assert {name: int(rise) for _, name, rise in rows} == listed
    report, = samples(*ask, input=with_counters(100))
    assert listed.items() <= {name: each["delta"]
                              for name, each in report["ports"][0]["counters"].items()}.items()


def test_a_total_that_misses_a_part_is_a_lower_bound_for_people_and_null_for_programs():
    text = story(10) + story(10, start_s=START_S + 100)
    report, = samples("--replay", "-", "--summary", input=text)
    assert report["ports"][0]["tx_bytes"] is None and report["ports"][0]["tx_peak_gbps"] == 10
    assert "13.8 GB+" in run("--replay", "-", "--summary", input=text).stdout


RACK = recording({"a.example": steady(300, 300), "b": steady(300, 2), "c": steady(300, 300)}, 5)


def test_a_burn_in_names_the_rail_that_carried_the_least():
    text = run("--replay", "-", "--summary", input=RACK).stdout
    assert "RDMA on 3 hosts for 5s" in text
    assert "of 6 rails is b mlx5_1/1, with a mean of 2.0 Gb/s. The median is 300.0 Gb/s" in text


@pytest.mark.parametrize("product", [["--summary"], ["--once"]])
def test_only_some_hosts_of_a_recording(product):
    taken = samples("--replay", "-", "--only-hosts", "a,c", *product, input=RACK)
    assert [each["host"] for each in taken] == ["a.example", "c"]


def test_a_host_that_the_recording_lacks_is_unknown():
    ask = ("--replay", "-", "--only-hosts")
    assert "nothing of x[1-2]" in run(*ask, "a,x[1-2]", "--check", input=RACK, status=1).stderr
    assert "nothing of x" in run(*ask, "x", input=RACK, status=1).stderr


def test_a_host_that_cannot_be_read_is_in_the_summary(tmp_path):
    cluster = Cluster(tmp_path / "cluster")
    cluster.script(dead="exit 255")
    reports = samples(*cluster.options("a,dead"), "--demo", "--summary", "-n2", "-i20ms", status=1)
    assert [(each["host"], len(each["ports"]), bool(each["problem"])) for each in reports] == [
        ("a", 9, False), ("dead", 0, True)]
    assert reports[0]["ports"][0]["tx_bytes"] > 0
    text = run(*cluster.options("a,dead"), "--demo", "--summary", "-n2", "-i20ms", status=1).stdout
    assert text.endswith("The rails of 1 of the hosts are unknown, and not among them.\n")


def test_each_host_has_its_peers(tmp_path):
    reports = samples(*Cluster(tmp_path / "cluster").options("a,b"), "--demo", "--summary",
                      "--processes", "-n2", "-i50ms")
    assert [[peer["service"] for peer in each["peers"] if peer["rq_pps"] > 1000]
            for each in reports] == [["NVMe-oF"]] * 2


def test_a_gpus_bytes_that_miss_a_part_are_a_lower_bound(tmp_path):
    for name in "ab":
        run("--demo", "--gpus", "--record", tmp_path / name, "-n2", "-i20ms")
    whole, = samples("--replay", tmp_path / "a", "--summary")
    ask = ("--replay", tmp_path / "a", tmp_path / "b", "--summary")
    assert whole["gpus"][0]["link_tx_bytes"] > 0
    assert samples(*ask)[0]["gpus"][0]["link_tx_bytes"] is None
    assert re.search(r"^GPU0 .*B\+$", run(*ask).stdout, re.M)


def test_the_short_help_fits_a_screen():
    brief, whole = (run(option).stdout.splitlines() for option in ("-h", "--help"))
    assert len(brief) <= 30 < len(whole) and max(map(len, brief)) <= 80
    assert any("--once" in line for line in brief)


def at_100_gbps(name, seconds, change=lambda second, line: None):
    lines = [frame(at, [at * 100 * GB // 4] * 4) for at in seconds]
    for second, line in zip(seconds, lines):
        change(second, line)
    return seal([HEADER, {**HOST, "name": name}, port(), *lines])


def files(folder, **hosts):
    for name, seconds in hosts.items():
        (folder / name).write_text(at_100_gbps(name, seconds))
    return ["--replay", *(folder / name for name in hosts)]


def test_a_host_that_died_early_in_a_burn_in_is_the_least_loaded(tmp_path):
    ask = (*files(tmp_path, a=range(101), b=range(21), c=range(98)), "--summary")
    text = run(*ask).stdout
    assert "is b mlx5_0/1, with a mean of 20.0 Gb/s" in text and "only 20s of 1m40s" in text
    assert "Its mean may be higher" in text
    assert [each["ports"][0]["tx_gbps"] for each in samples(*ask)] == [100, None, 100]


@pytest.mark.parametrize("read, lost", [(range(10, 31), 0), (range(21), 30)])
def test_a_host_that_was_lost_at_one_end_has_the_whole_time(read, lost):
    other, lines = {**HOST, "h": 1, "name": "b"}, [{**HEADER, "hosts": 2}, HOST, port()]
    for at in range(31):
        line = {**frame(at, [at * 90 * GB // 4] * 4), "at": at * 10**9}
        lines.append(line)
        lines += [{**other, "problem": "lost", "wall": line["wall"]}] * (at == lost)
        lines += [other, {**port(), "h": 1}] * (at == read[0]) + [{**line, "h": 1}] * (at in read)
    ask, text = ("--replay", "-", "--summary"), seal(lines)
    assert [each["wall_s"] for each in samples(*ask, input=text)] == [30, 30]
    table = run(*ask, input=text).stdout
    assert "for 30s" in table and " 60.0+" in table


@pytest.mark.parametrize("start, total", [(2, "200.0"), (500, "-")])
def test_means_of_different_times_have_no_total(tmp_path, start, total):
    text = run(*files(tmp_path, a=range(31), b=range(start, start + 31)), "--summary").stdout
    assert [line.split()[-1] for line in text.splitlines() if "total" in line] == [total]


@pytest.mark.parametrize("step_s", [-3600, 3600])
def test_setting_the_clock_does_not_change_the_length(step_s):
    text = at_100_gbps("a", range(41), lambda second, line: line.update(
        wall=str(int(line["wall"]) + (second > 20) * step_s * 10**9)))
    assert samples("--replay", "-", "--summary", input=text)[0]["wall_s"] == 40
    assert "on a for 40s" in run("--replay", "-", "--summary", input=text).stdout


def test_the_share_of_a_link_that_slowed_is_of_its_full_speed():
    def slow_at_the_end(second, line):
        line["ports"][0][2][4] = 100000 if second == 20 else 400000

    report, = samples("--replay", "-", "--summary",
                      input=at_100_gbps("a", range(21), slow_at_the_end))
    assert report["ports"][0]["link_share"] == 0.25


@pytest.mark.parametrize("period", [f"--from=@{START_S + 50}", f"--to=@{START_S + 50}"])
def test_a_lower_bound_holds_where_counters_are_unread_at_one_end(period):
    def unread(second, line):
        if 20 < second < 80:
            line["ports"][0][3][2:] = [None] * 4

    text = run("--replay", "-", "--summary", period,
               input=at_100_gbps("a", range(101), unread)).stdout
    assert "250 GB+" in text and " 40.0+" in text


def test_one_frame_tells_no_amount():
    assert "0 B" not in run("--replay", "-", "--summary", input=story(0), status=1).stdout


@pytest.mark.parametrize("seconds, period", [
    (range(11), ["--from=+50s", "--to=+5s"]), (range(11), ["--from=+50s", "--once"]),
    (range(90, 101), ["--from=+50s", "--to=+5s"]), (range(1), [])])
def test_a_host_without_a_sample_passes_no_check_however_short(tmp_path, seconds, period):
    ask = files(tmp_path, a=range(101), b=seconds)
    assert re.search("no sample of b|nothing of b", run(*ask, "--check", *period, status=1).stderr)


@pytest.mark.parametrize("other", ["--demo=healthy", "--hosts=a,b"])
def test_only_hosts_is_refused_beside_another_list_of_hosts(other):
    assert "--only-hosts" in run(other, "--only-hosts", "gpu01", "--once", status=2).stderr
