"""--from, --to, excerpts, and many recordings as one. At N seconds, a story shows N % 100 Gb/s."""
import csv
import gzip
import io
import json
import os
import pty
import re
import select
import subprocess
import time

import pytest

from support import ROOT, command, run, samples, series
from support.cluster import Cluster, recording, steady
from support.jobs import job
from support.recording import HEADER, HOST, START_S, frame, port, seal, story

UTC = {**os.environ, "TZ": "UTC"}
SPAN = "runs from 2027-01-15 08:00:00 UTC to 2027-01-15 09:00:00 UTC"


@pytest.fixture(scope="module")
def hour(tmp_path_factory):
    """The link is down from 08:20:00 to 08:40:00."""
    folder = tmp_path_factory.mktemp("hour")
    (folder / "file").write_text(story(3600, down=range(1200, 2400)))
    (folder / "gzip").write_bytes(gzip.compress((folder / "file").read_bytes()))
    run("--replay", folder / "file", "--record", f"{folder}/folder/")
    return folder


def times(taken):
    return [taken[0]["time"][11:19], taken[-1]["time"][11:19]]


@pytest.mark.parametrize("kind", ["file", "gzip", "folder"])
def test_a_period_is_that_part_of_the_whole(hour, kind):
    whole = samples("--replay", hour / "file")
    part = samples("--replay", hour / kind, "--from=08:33", "--to=08:45", env=UTC)
    assert times(part) == ["08:33:00", "08:44:59"] and len(part) == 720
    assert [each["ports"] for each in part] == [each["ports"] for each in whole[1980:2700]]


def test_periods_that_meet_share_no_sample_and_lose_none(hour):
    parts = [samples("--replay", hour / "folder", f"--{end}=08:30:00.4", env=UTC)
             for end in ("to", "from")]
    assert times(parts[1]) == ["08:30:01", "08:59:59"]
    assert [each["time"] for part in parts for each in part] == [
        each["time"] for each in samples("--replay", hour / "file")]


@pytest.mark.parametrize("zone, text", [
    ("UTC", "8:50"), ("UTC", "2027-01-15 08:50"), ("UTC", "-10m"), ("UTC", " 08:50:00 "),
    ("CET-1", "09:50"), ("CET-1", "2027-01-15T08:50:00Z"), ("CET-1", "08:50 UTC"),
    ("CET-1", "2027-01-15 09:50:00 CET"), ("UTC", "2027-01-15T14:20:00+05:30"),
    ("UTC", "+50m"), ("UTC", "-9m60s"), ("CET-1", f"@{START_S + 3000}"),
    ("UTC", "2027-01-15 08:49:59,250")])
def test_ways_to_write_a_time(hour, zone, text):
    taken = samples("--replay", hour / "folder", "--from", text, "-n1", env={**UTC, "TZ": zone})
    assert times(taken) == ["08:50:00"] * 2


@pytest.mark.parametrize("args, status, cause", [
    (["--from=03:00"], 1, SPAN), (["--to=2027-01-14 23:00"], 1, SPAN),
    (["--from=08:30", "--to=08:10"], 1, SPAN), (["--from=-2h"], 0, "a part of that time"),
    (["--from=tomorrow"], 2, "such as 03:00"), (["--from=2027-02-30 08:00"], 2, "such as 03:00"),
    (["--from=-1h30"], 2, "such as 03:00"), (["--from=@"], 2, "such as 03:00"),
    (["--from=@99999999999"], 2, "such as 03:00"), (["--from=+2h"], 1, SPAN),
    (["--from", "2027-01-15", "08:10"], 2, "needs quotes"),
    (["--from=08:10:00.2", "--to=08:10:00.8"], 1, "no sample in that time")])
def test_a_time_that_does_not_fit(hour, args, status, cause):
    assert cause in run("--replay", hour / "folder", *args, status=status, env=UTC).stderr


def test_an_end_that_counts_from_the_start_of_the_period(hour):
    assert times(samples("--replay", hour / "folder", "--from=08:10", "--to=+20m", env=UTC)) == [
        "08:10:00", "08:29:59"]


def test_yesterday_and_now():
    start_s = (int(time.time()) // 86400 - 1) * 86400 + 3 * 3600
    text = story(10, start_s=start_s - 86400) + story(20, start_s=start_s)
    assert len(samples("--replay", "-", "--from=yesterday 03:00:05", "--to=now", input=text,
                       env=UTC)) == 15


def test_the_latest_night_is_suggested():
    text = "".join(story(10, start_s=START_S + day * 86400) for day in range(4))
    assert "as in '2027-01-18 08:00'" in run("--replay", "-", "--from=08:00", input=text, status=1,
                                             env=UTC).stderr


def test_a_time_of_day_that_comes_on_two_days():
    text = story(10) + story(10, start_s=START_S + 86400)
    done = run("--replay", "-", "--from=08:00:05", input=text, status=1, env=UTC)
    assert "ambiguous: give its date too" in done.stderr and "2027-01-16 08:00:10" in done.stderr
    assert len(samples("--replay", "-", "--from=2027-01-16 08:00:05", input=text, env=UTC)) == 5


def test_a_zones_name_settles_a_time_that_comes_twice():
    text, zone = story(7300, start_s=1_792_886_400), {**UTC, "TZ": "CET-1CEST,M3.5.0,M10.5.0/3"}
    assert "comes twice" in run("--replay", "-", "--from=02:30", input=text, status=1,
                                env=zone).stderr
    london = {**UTC, "TZ": "GMT0BST,M3.5.0/1,M10.5.0"}
    for name, env, utc in (("02:30 CEST", zone, "00:30:00"), ("02:30 CET", zone, "01:30:00"),
                           ("00:30 GMT", london, "00:30:00")):
        assert times(samples("--replay", "-", "--from", name, "-n1", input=text,
                             env=env))[0] == utc


def as_folder(folder, frames):
    run("--replay", "-", "--record", f"{folder}/", input=seal([HEADER, HOST, port(), *frames]))
    return folder


def stepped_back(second):
    return frame(second, [second] * 4, not 250 <= second < 260, START_S - 120 * (second >= 280))


def test_a_small_step_back_hides_no_fault(tmp_path):
    folder = as_folder(tmp_path / "d", map(stepped_back, range(900)))
    run("--replay", folder, "--from=08:04", "--to=08:04:30", "--check", status=3, env=UTC)


def test_hosts_are_in_step_again_after_one_clock_is_set_back(tmp_path):
    folder = as_folder(tmp_path / "d", map(stepped_back, range(900)))
    (tmp_path / "b").write_text(seal([HEADER, {**HOST, "name": "b"}, port(),
                                      *(frame(second, [0] * 4) for second in range(780))]))
    late = [each["time"] for each in samples("--replay", folder, tmp_path / "b")][-400:]
    assert late == sorted(late) and len(set(late)) == 200


def test_a_long_interval_loses_no_sample_at_a_periods_end(tmp_path):
    folder = as_folder(tmp_path / "d", (frame(at, [at] * 4) for at in range(0, 3600, 300)))
    assert times(samples("--replay", folder, "--from=08:30", "--to=08:42", env=UTC)) == [
        "08:30:00", "08:40:00"]


def test_findings_come_with_their_times(hour):
    late = ("--replay", hour / "folder", "--from=08:33")
    done = run(*late, "--events", env=UTC)
    assert "standing since 2027-01-15 08:20:00 UTC: fault on node17 mlx5_0/1" in done.stderr
    assert "08:40:00" in done.stdout and "08:20:00" not in done.stdout
    assert "at 2027-01-15 08:20:00 UTC" in run(*late, "--check", status=3, env=UTC).stderr
    episode, = samples(*late, "--diagnose", env=UTC)[0]["episodes"]
    assert (episode["id"], episode["since"]) == ("link_down", "2027-01-15T08:20:00Z")
    run("--replay", hour / "folder", "--to=08:19", "--check=warning", env=UTC)
    run("--replay", hour / "folder", "--from=08:55", "--check=warning", env=UTC)


@pytest.mark.parametrize("output", [["--json"], ["-fcsv"], ["--events"], ["--diagnose"],
                                    ["-fprometheus"]])
@pytest.mark.parametrize("kind", ["file", "folder"])
def test_an_excerpt_gives_the_same(hour, tmp_path, kind, output):
    part = ("--replay", hour / kind, "--from=08:33", "--to=08:45")
    run(*part, "--record", tmp_path / "part", env=UTC)
    assert (tmp_path / "part").stat().st_size < (hour / "file").stat().st_size / 3
    assert run("--replay", tmp_path / "part", *output, env=UTC).stdout == run(
        *part, *output, env=UTC).stdout


def test_an_excerpt_keeps_the_verdict_on_a_job(tmp_path):
    (tmp_path / "job").write_text(job(240, interval_s=0.1, slow_from=40, narrow=2))
    run("--replay", tmp_path / "job", "--from=-30s", "--record", tmp_path / "part")
    assert (tmp_path / "part").stat().st_size < (tmp_path / "job").stat().st_size * 0.7
    for source in (tmp_path / "job", "--from=-30s"), (tmp_path / "part",):
        text = run("--replay", *source, "--diagnose").stdout
        assert "Steps take 1.4 s, up from 1.0 s" in text and "Suspect: gpu03 mlx5_1" in text


def test_thinning_keeps_the_bytes_and_the_faults(hour, tmp_path):
    run("--replay", hour / "file", "-i100s", "--record", tmp_path / "thin")
    thin = samples("--replay", tmp_path / "thin")
    assert len(thin) < 45 and series(thin, "mlx5_0/1", "tx_gbps")[:3] == [50.5] * 3
    *others, cleared = samples("--replay", tmp_path / "thin", "--events")
    assert others == samples("--replay", hour / "file", "--events")[:3]
    assert cleared["change"] == "cleared" and "08:40:06" <= cleared["time"][11:19] <= "08:41:46"


def test_an_excerpt_of_one_device(tmp_path):
    source = ("--replay", ROOT / "tests/fixtures/mixed-node-v1.rec")
    device = samples(*source)[0]["ports"][0]["device"]
    run(*source, "-d", device, "--record", tmp_path / "one")
    assert samples("--replay", tmp_path / "one") == samples(*source, "-d", device)
    run(*source, "-dnothing", "--record", tmp_path / "none", status=1)
    assert not (tmp_path / "none").exists()


def test_a_folder_is_not_recorded_into_itself(hour):
    assert "is being replayed" in run("--replay", hour / "folder", "--record", f"{hour}/folder/",
                                      "--keep=1m", status=1).stderr


@pytest.fixture
def nodes(tmp_path):
    (tmp_path / "run").mkdir()
    for name, gbps, boot_s in ("a", 100, 5), ("b", 200, 90000), ("c", 300, 700):
        (tmp_path / f"run/{name}.rec").write_text(recording({name: steady(gbps)}, 4, boot_s))
    (tmp_path / "run/slurm-7.out").write_text("loss 0.3\n")
    return tmp_path / "run"


def test_the_files_of_many_nodes_are_one_cluster(nodes):
    a, b, c = sorted(nodes.glob("*.rec"))
    for paths in [nodes], [a, b, c], [a, "--replay", b, "--replay", c, a]:
        rows = csv.DictReader(io.StringIO(run("--replay", *paths, "-fcsv").stdout))
        assert [(row["host"], float(row["tx_gbps"])) for row in rows] == [
            ("a", 100), ("b", 200), ("c", 300)] * 4


def test_one_host_twice_is_not_counted_twice(nodes):
    (nodes / "again.rec").write_text((nodes / "a.rec").read_text())
    done = run("--replay", nodes, "--json")
    assert done.stdout.count("\n") == 12 and "both hold a" in done.stderr


def test_one_bad_file_hurts_no_other(nodes):
    (nodes / "b.rec").write_bytes(b"\0" * 100)
    done = run("--replay", nodes, "--json", status=1)
    assert done.stdout.count("\n") == 8 and "b.rec" in done.stderr


def test_an_empty_file_or_folder_hurts_no_other(nodes):
    (nodes / "empty.rec").touch()
    (nodes / "empty").mkdir()
    done = run("--replay", nodes / "empty", *sorted(nodes.glob("*.rec")), "--json", status=1)
    assert done.stdout.count("\n") == 12
    assert "empty/ holds no recording" in done.stderr and "empty.rec: it is empty" in done.stderr


@pytest.mark.parametrize("ask", [["--from=-20m", "--to=-10m"], ["--from=08:40", "--to=-10m"],
                                 ["--from=-20m", "--to=08:50"]])
def test_hosts_count_from_their_own_end_once(hour, tmp_path, ask):
    done = run(*Cluster(tmp_path / "c").options("a"), "--replay", hour / "folder", *ask, "--json",
               env=UTC)
    assert times([json.loads(line) for line in done.stdout.splitlines()]) == [
        "08:40:00", "08:49:59"] and not done.stderr


def test_hosts_are_never_asked_for_the_wrong_hour(tmp_path):
    """The clocks have changed since one of the two."""
    ask = (*Cluster(tmp_path / "c").options("a"), "--replay", tmp_path / "r", "--json")
    zone, refused = {**UTC, "TZ": "CET-1CEST,M3.5.0,M10.5.0/3"}, 0
    for start_s, date, utc in (1_736_928_000, "2025-01-15", "10"), (1_752_566_400, "2025-07-15",
                                                                    "09"):
        (tmp_path / "r").write_text(story(11000, start_s=start_s))
        done = run(*ask, "--from=11:00", "--to=11:01", status=None, env=zone)
        refused += f"give its date too, which is {date}" in done.stderr
        assert done.returncode or f'"time":"{date}T{utc}:00:00' in done.stdout
        assert f"{date}T{utc}:00:00" in run(*ask, f"--from={date} 11:00", "-n1", env=zone).stdout
    assert refused == 1


def test_each_host_reads_its_own_path(hour, tmp_path):
    cluster = Cluster(tmp_path / "cluster")
    for host, kind in ("a", "folder"), ("b", "gzip"):
        (tmp_path / host).mkdir()
        (tmp_path / host / "log").symlink_to(hour / kind)
    cluster.script(a=f"cd {tmp_path}/a; export TZ=JST-9", b=f"echo Welcome; cd {tmp_path}/b")
    ask = ("--replay", "log", "--from=08:39", "--to=08:41")
    taken = samples(*cluster.options("a,b"), *ask, env=UTC)
    assert [each["host"] for each in taken] == ["a", "b"] * 120
    assert times(taken) == ["08:39:00", "08:40:59"]
    done = run(*cluster.options("a,b,c"), *ask, "--diagnose", "--json", status=1, env=UTC)
    report = json.loads(done.stdout)
    assert "c: cannot open log" in done.stderr and len(report["unread_hosts"]) == 1
    assert [(each["id"], each["hosts"]) for each in report["episodes"]
            if each["id"] == "link_down"] == [("link_down", ["a", "b"])]
    assert "cannot open log" in run(*cluster.options("c"), *ask, status=1).stderr


def stepping(name, ticks):
    """Ten frames a second of a job whose steps take 2 s, and stop after a minute."""
    lines = [HEADER, {**HOST, "name": name}, port()]
    for tick in ticks:
        words = (min(tick, 600) // 20 * 6 + min(min(tick, 600) % 20, 6)) * 10**9
        lines.append({**frame(0, [words, words, words // 1000, words // 1000]), "with_bursts": True,
                      "t": 10**12 + tick * 10**8, "wall": str(START_S * 10**9 + tick * 10**8)})
    return seal(lines)


@pytest.mark.parametrize("kind, comes_back", [("log/", False), ("log", False), ("log/", True)])
def test_a_host_that_crashed_before_the_period_is_the_suspect_from_afar_too(tmp_path, kind,
                                                                            comes_back):
    cluster, names = Cluster(tmp_path / "cluster"), ["a1", "b1", "c1"]
    for name in names:
        (tmp_path / name).mkdir()
        text = stepping(name, range(601 if name == "b1" else 2001))
        text += stepping(name, range(9000, 9010)) if name == "b1" and comes_back else ""
        (tmp_path / "rec").write_text(text)
        run("--replay", tmp_path / "rec", "--record", f"{tmp_path}/{name}/{kind}")
    cluster.script(**{name: f"cd {tmp_path}/{name}" for name in names})
    ask = ("--from=08:02:30", "--to=08:03:10", "--diagnose")
    here = run("--replay", *tmp_path.glob("?1/log"), *ask, status=None, env=UTC)
    afar = run(*cluster.options(",".join(names)), "--replay", "log", *ask, status=None, env=UTC)
    assert "Suspect: b1" in here.stdout
    assert afar.stdout.splitlines()[:2] == here.stdout.splitlines()[:2]


@pytest.mark.parametrize("form", [[], ["--json"]])
@pytest.mark.parametrize("name", ["run.rec", "run/"])
def test_a_commands_report_comes_back(tmp_path, form, name):
    path = f"{tmp_path}/{name}"
    live = run("--demo", *form, "--record", path, "--", "sh", "-c", "sleep 0.3; exit 7", status=7)
    expected = live.stderr.replace('"source":"live"', '"source":"replay"')
    assert run("--replay", path, *form, "--command-report").stdout == expected
    assert run("--replay", path, *form).stderr == expected
    assert "start or end is missing" in run("--replay", path, "--from=-0.1s", "--command-report",
                                            status=1).stderr


@pytest.mark.parametrize("form", [[], ["--json"]])
def test_each_command_in_a_folder_has_its_own_report(tmp_path, form):
    live = "".join(run("--demo", *form, "--record", f"{tmp_path}/d/", "--", "sleep", "0.3").stderr
                   for _ in range(3))
    run("--replay", tmp_path / "d", "--record", tmp_path / "copy")
    for name in "d", "copy":
        assert run("--replay", tmp_path / name, *form, "--command-report").stdout == live


def test_a_long_conversion_shows_progress_on_a_terminal():
    ours, theirs = pty.openpty()
    lines = iter(story(3000).splitlines(keepends=True))
    with subprocess.Popen(command("--replay", "-", "-fcsv"), stdin=subprocess.PIPE, stderr=theirs,
                          stdout=subprocess.DEVNULL, text=True, bufsize=1, env=UTC) as child:
        while not select.select([ours], [], [], 0.02)[0]:
            child.stdin.write(next(lines))
    assert os.read(ours, 999).startswith(b"rdmatop: at 2027-01-15 08:0")
    os.close(ours)
    os.close(theirs)


def test_progress_moves_within_one_segment(tmp_path):
    run("--replay", "-", "--record", f"{tmp_path}/d/", input=job(200, interval_s=0.1))
    assert len(list(tmp_path.glob("d/*.gz"))) == 1
    ours, theirs = pty.openpty()
    shown = b""
    with subprocess.Popen(command("--replay", tmp_path / "d", "--json"), stderr=theirs,
                          stdout=subprocess.PIPE) as child:
        while not re.search(rb"[1-9]\d?%, at", shown) and child.stdout.read(65536):
            shown += os.read(ours, 999) if select.select([ours], [], [], 0.02)[0] else b""
        child.kill()
    os.close(ours)
    os.close(theirs)
    assert re.search(rb"[1-9]\d?%, at", shown)
