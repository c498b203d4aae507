"""--record DIR/ and --keep: a recorder that is left on, and all that befalls it."""
import concurrent.futures
import contextlib
import gzip
import os
import random
import resource
import shutil
import subprocess
import time
from datetime import datetime

import pytest

from support import command, run, samples, series, wait_until
from support.cluster import Cluster
from support.recording import story

ONE_PORT = ("--demo", "-dmlx5_0")


def segments(folder):
    return sorted(folder.glob("rdmatop-*.rec.gz"))


def time_of(sample):
    return datetime.fromisoformat(sample["time"].replace("Z", "+00:00")).timestamp()


def count_in(folder):
    return run("--replay", folder, "--json", status=None).stdout.count("\n")


@contextlib.contextmanager
def recording_into(folder, *args, **options):
    with subprocess.Popen(command(*ONE_PORT, "--record", f"{folder}/", *args), text=True,
                          stderr=subprocess.PIPE, **options) as child:
        try:
            wait_until(lambda: segments(folder), "the first segment")
            yield child
        finally:
            child.kill()


@pytest.fixture
def hour(tmp_path):
    """A folder of twelve segments and a bit, and the file that it was made of."""
    (tmp_path / "story").write_text(story(3700))
    run("--replay", tmp_path / "story", "--record", f"{tmp_path}/hour/")
    return tmp_path / "hour"


def test_a_folder_gives_what_the_live_run_printed(tmp_path):
    live = samples("--demo", "-i20ms", "-n80", "--bursts", "--record", f"{tmp_path}/a/b/",
                   "--keep=4s")
    replayed = samples("--replay", tmp_path / "a/b", "--bursts")
    assert len(segments(tmp_path / "a/b")) >= 3
    assert [each["ports"] for each in replayed] == [each["ports"] for each in live]


def test_each_segment_is_a_recording_by_itself(hour):
    assert len(segments(hour)) == 13
    text = gzip.decompress(segments(hour)[5].read_bytes()).decode()
    assert series(samples("--replay", "-", input=text), "mlx5_0/1", "tx_gbps")[:3] == [1, 2, 3]


@pytest.mark.parametrize("limit, most_bytes, seconds", [
    ("10m", 10**6, range(600, 760)), ("30kB", 30_000, range(300, 3000)),
    ("1d,30kB", 30_000, range(300, 3000)), ("7 d", 10**6, [3700])])
def test_only_its_own_oldest_segments_go(tmp_path, limit, most_bytes, seconds):
    (tmp_path / "d").mkdir()
    others = [tmp_path / "d" / name for name in ("notes.txt", "rdmatop-1.gz", "rdmatop.log")]
    for path in others:
        path.write_text("mine")
    run("--replay", "-", "--record", f"{tmp_path}/d/", "--keep", limit, input=story(3700))
    kept = samples("--replay", tmp_path / "d")
    assert len(kept) in seconds and kept[-1]["time"].startswith("2027-01-15T09:01:39")
    assert sum(path.stat().st_size for path in segments(tmp_path / "d")) <= most_bytes
    assert all(path.read_text() == "mine" for path in others)


@pytest.mark.parametrize("args, cause", [
    (["--record", "d", "--keep", "7d"], "end the path of --record with a slash"),
    (["--keep", "7d"], "without --record"), (["--record", "d/", "--keep", "500"], "such as 500MB"),
    (["--record", "d/", "--keep", "1,5GB"], "such as 500MB"),
    (["--record", "d/", "--keep", "0d"], "such as 12h")])
def test_a_bad_limit_is_refused(tmp_path, args, cause):
    assert cause in run("--demo", *args, status=2, cwd=tmp_path).stderr
    assert not list(tmp_path.iterdir())


def test_a_second_writer_is_refused_and_a_reader_is_not(tmp_path):
    with recording_into(tmp_path, "-i50ms"):
        refused = run(*ONE_PORT, "--record", f"{tmp_path}/", status=1)
        assert "being written by another rdmatop" in refused.stderr
        wait_until(lambda: samples("--replay", tmp_path), "a sample")
    before = len(samples("--replay", tmp_path))
    run(*ONE_PORT, "-i10ms", "-n3", "--record", f"{tmp_path}/")
    assert len(samples("--replay", tmp_path)) == before + 3


def kill_again_and_again(folder, seed):
    """A segment lasts half a second, so every other kill is aimed at the start of one."""
    moments, folder = random.Random(seed), folder / str(seed)
    printed = folder.with_suffix(".csv")
    for turn in range(20):
        known = set(segments(folder))
        with recording_into(folder, "-i20ms", "--keep=2s", "-fcsv", "-o", printed) as child:
            wait_until(lambda: set(segments(folder)) - known, "its first segment")
            known = set(segments(folder))
            while turn % 2 and set(segments(folder)) <= known and child.poll() is None:
                time.sleep(0.0005)
            time.sleep(moments.uniform(0, 0.001 if turn % 2 else 3 if turn == 10 else 0.6))
            assert child.poll() is None
        taken = samples("--replay", folder)
        assert all(0 < gbps < 450 for gbps in series(taken, "mlx5_0/1", "tx_gbps"))
        # The loss is measured against what it printed, which a busy machine delays as much.
        rows = printed.read_text().split("\n")[1:-1]
        assert taken or turn == 0
        assert not taken or not rows or time_of({"time": rows[-1].split(",")[0]}) - time_of(
            taken[-1]) <= 2


def test_a_kill_at_any_of_200_moments_costs_under_two_seconds(tmp_path):
    with concurrent.futures.ThreadPoolExecutor(5) as pool:
        list(pool.map(kill_again_and_again, [tmp_path] * 10, range(10)))


def test_it_outlasts_a_disk_that_is_full_for_a_while(tmp_path):
    with recording_into(tmp_path, "-i50ms") as child:
        wait_until(lambda: count_in(tmp_path), "a sample")
        resource.prlimit(child.pid, resource.RLIMIT_FSIZE, (0, resource.RLIM_INFINITY))
        assert "has a gap until that passes" in child.stderr.readline()
        before = count_in(tmp_path)
        resource.prlimit(child.pid, resource.RLIMIT_FSIZE, (resource.RLIM_INFINITY,) * 2)
        assert "is being written again" in child.stderr.readline()
        wait_until(lambda: count_in(tmp_path) > before, "new samples")
    assert all(0 < gbps < 450
               for gbps in series(samples("--replay", tmp_path), "mlx5_0/1", "tx_gbps"))


def test_it_notices_at_once_that_its_folder_is_gone(tmp_path):
    with recording_into(tmp_path / "d", "-i50ms") as child:
        wait_until(lambda: count_in(tmp_path / "d"), "a sample")
        shutil.rmtree(tmp_path / "d")
        wait_until(lambda: count_in(tmp_path / "d"), "a sample in the new folder")
        assert "has a gap until that passes" in child.stderr.readline()


@pytest.mark.parametrize("step_s", [-7200, 86400 * 400])
def test_a_stepped_clock_loses_nothing(tmp_path, inject, step_s):
    folder, step = tmp_path / "d", tmp_path / "step"
    env = inject(CLOCK_STEP_FILE=str(step))
    with recording_into(folder, "-i50ms", "--keep=1h", env=env):
        first = wait_until(lambda: samples("--replay", folder), "a sample")[0]
        step.symlink_to(str(step_s))
        wait_until(lambda: abs(time_of(samples("--replay", folder)[-1]) - time.time()) > 3600,
                   "a sample after the step")
    taken = samples("--replay", folder)
    assert taken[0] == first
    assert all(0 < gbps < 450 for gbps in series(taken, "mlx5_0/1", "tx_gbps"))


@pytest.mark.parametrize("spoil", [
    lambda data: data[:len(data) // 2], lambda data: data[:900] + b"\xff" * 9 + data[909:],
    lambda data: b"\0" * len(data), lambda data: b""])
def test_damage_costs_at_most_its_segment(hour, spoil):
    whole, victim = samples("--replay", hour), segments(hour)[4]
    victim.write_bytes(spoil(victim.read_bytes()))
    taken = {each["time"]: each["ports"][0]["tx_gbps"]
             for each in samples("--replay", hour, status=1) if each["interval_s"] == 1}
    for second, each in enumerate(whole, 1):
        true = each["ports"][0]["tx_gbps"]
        assert taken.get(each["time"]) in ((true, None) if 1200 <= second <= 1501 else (true,))
    assert victim.name in run("--replay", hour, status=1).stderr
    run("--replay", hour, "--from=-10m")


def test_it_records_many_hosts(tmp_path):
    cluster = Cluster(tmp_path / "cluster")
    live = samples(*cluster.options("a,b"), *ONE_PORT, "-i50ms", "-n30", "--keep=4s",
                   "--record", f"{tmp_path}/d/")
    assert len(segments(tmp_path / "d")) > 1
    assert [(each["host"], each["ports"]) for each in samples("--replay", tmp_path / "d")] == [
        (each["host"], each["ports"]) for each in live]


def test_each_segment_tells_of_a_host_that_is_down(tmp_path):
    cluster = Cluster(tmp_path / "cluster")
    cluster.script(bad="echo 'No route to host' >&2; exit 255")
    with recording_into(tmp_path / "d", *cluster.options("a,bad"), "-i50ms", "--keep=4s"):
        wait_until(lambda: len(segments(tmp_path / "d")) > 6, "seven segments")
    for segment in segments(tmp_path / "d")[2:-1]:
        assert "bad: No route to host" in run("--replay", segment, "--json").stderr
    done = run("--replay", tmp_path / "d", "--from=-0.3s", "--check=fault", status=1)
    assert "1 host could not be read" in done.stderr


def test_a_period_with_a_torn_or_missing_segment_says_so(hour):
    def ask(*args, **options):
        return run("--replay", hour, *args, "--check", env={**os.environ, "TZ": "UTC"}, **options)

    torn, lost = segments(hour)[3], segments(hour)[7]
    os.truncate(torn, 2000)
    lost.unlink()
    assert torn.name in ask("--from=08:15", "--to=08:18:30", status=1).stderr
    assert ("nothing of node17 is recorded from 2027-01-15 08:34:59 UTC to 2027-01-15 08:40:00"
            in ask("--from=08:30", "--to=08:37", status=1).stderr)
    assert not ask("--from=08:45", "--to=08:50").stderr


def test_a_name_in_gz_is_compressed(hour, tmp_path):
    live = samples(*ONE_PORT, "-i10ms", "-n5", "--record", tmp_path / "live.rec.gz")
    run("--replay", hour, "--record", tmp_path / "copy.rec.gz")
    for name in "live.rec.gz", "copy.rec.gz":
        assert gzip.decompress((tmp_path / name).read_bytes()).startswith(b'{"type":"header"')
    assert samples("--replay", tmp_path / "live.rec.gz") == live
    assert samples("--replay", tmp_path / "copy.rec.gz") == samples("--replay", hour)


def test_a_compressed_file_outlasts_a_kill(tmp_path):
    path = tmp_path / "killed.rec.gz"
    with subprocess.Popen(command(*ONE_PORT, "-i10ms", "--record", path)) as child:
        try:
            wait_until(lambda: count_in(path) > 20, "some samples")
        finally:
            child.kill()
    assert path.read_bytes().startswith(b"\x1f\x8b") and len(samples("--replay", path)) > 20


def test_a_folder_without_its_slash_gets_a_hint(tmp_path):
    (tmp_path / "k").mkdir()
    for rest, status in (["-n1"], 1), (["--", "true"], 0):
        assert "add a final slash: k/" in run(*ONE_PORT, "--record", "k", *rest, status=status,
                                              cwd=tmp_path).stderr


def test_weeks_are_kept(hour, tmp_path):
    run("--replay", hour, "--record", f"{tmp_path}/week/", "--keep=1w")
    assert count_in(tmp_path / "week") == 3700
