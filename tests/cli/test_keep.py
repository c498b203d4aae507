"""--keep removes what it must and no more: on a full disk, with a bad clock, beside other hosts."""
import gzip
import os
import shutil
import subprocess

import pytest

from support import command, run, samples, wait_until
from support.recording import HEADER, HOST, START_S, frame, port, seal

DAY_S = 86400


def segments(folder):
    return sorted(path.name for path in folder.glob("rdmatop-*"))


def convert(folder, start_s, seconds, *args, step=300, name="node17"):
    frames = (frame(at, [at] * 4, start_s=start_s) for at in range(0, seconds + 1, step))
    return run("--replay", "-", "--record", f"{folder}/", *args,
               input=seal([HEADER, {**HOST, "name": name}, port(), *frames]))


def in_namespace(kind, script):
    """A prefix that runs the script, which gets rdmatop's words, in a namespace of its own."""
    words = ["unshare", kind, *(["--map-root-user"] if os.geteuid() else [])]
    if not shutil.which("unshare") or subprocess.run([*words, "true"]).returncode:
        pytest.skip(f"unshare {kind} is not allowed")
    return [*words, "sh", "-ec", script, "sh"]


@pytest.mark.parametrize("excursion", [[100], [START_S + 400 * DAY_S], [100, START_S - 90 * DAY_S]],
                         ids=["1970", "ahead", "back in two steps"])
def test_clock_excursions_remove_nothing_young(tmp_path, excursion):
    convert(tmp_path, START_S, 20 * 3600, "--keep=1d")
    young = segments(tmp_path)
    for boot in range(6):
        for start_s in *excursion, START_S + 20 * 3600 + 600 * (boot + 1):
            convert(tmp_path, start_s, 20, "--keep=1d", step=10)
    assert segments(tmp_path)[:len(young)] == young
    convert(tmp_path, START_S + 22 * 3600, 10 * 3600, "--keep=1d")
    oldest = segments(tmp_path)[0]
    assert young.index(oldest) in range(6 * 12, 8 * 12 + 1)


def test_a_clock_that_is_never_set_still_ages(tmp_path):
    for _ in range(12):
        convert(tmp_path, 100, 2700, "--keep=1h")
    assert 12 <= len(segments(tmp_path)) <= 4 * 12 + 2


def test_pauses_count_as_age(tmp_path):
    for day in range(12):
        convert(tmp_path, START_S + day * DAY_S, 20, "--keep=7d", step=10)
    assert segments(tmp_path)[0] == "rdmatop-000004-20270118T080000Z.rec.gz"


@pytest.mark.parametrize("limit", ["10kB", "1h"])
def test_another_hosts_segments_stay(tmp_path, limit):
    convert(tmp_path, START_S, 7200, name="other")
    theirs = segments(tmp_path)
    said = convert(tmp_path, START_S + 7500, 4 * 3600, "--keep", limit).stderr
    own = segments(tmp_path)[len(theirs):]
    assert segments(tmp_path)[:len(theirs)] == theirs and 10 < len(own) < 25
    assert said.count("other hosts' names") == 1


@pytest.mark.parametrize("limit", ["20kB", "7d"])
def test_a_full_disk_is_freed(tmp_path, limit):
    convert(tmp_path / "old", 1_600_000_000, 8 * 3600, name="demo")
    (tmp_path / "disk").mkdir()
    prefix = in_namespace("--mount", """mount -t tmpfs -o size=1m none disk
        cp -r old disk/log; cat /dev/zero >disk/other 2>/dev/null || true
        "$@" || status=$?; cp -r disk/log log; exit $status""")
    run("--demo", "-dmlx5_0", "-i100ms", "-n25", "--record=disk/log/", "--keep", limit,
        prefix=prefix, cwd=tmp_path)
    assert len(segments(tmp_path / "log")) < 40
    assert len(samples("--replay", tmp_path / "log", "--from=2021-01-01")) >= 5


@pytest.mark.parametrize("limit, count", [
    ("2hours", 26), ("2H", 26), ("1h 60 min", 26), ("2 hours 1Gi", 26), ("1 gigabyte, 2h", 26),
    ("7days", 49), ("7D", 49), ("1Gi", 49), ("7d 500M", 49), ("120m", 26)])
def test_ways_to_write_a_limit(tmp_path, limit, count):
    convert(tmp_path, START_S, 4 * 3600, "--keep", limit)
    assert len(segments(tmp_path)) == count


def test_a_second_age_does_not_replace_the_first():
    assert "m is minutes" in run("--record=d/", "--keep=7d,500m", status=2).stderr


def test_a_renamed_host_stays_one_host(tree, tmp_path):
    tree.add("mlx5_0").traffic(0, 0, 0, 0)
    folder, rename = tmp_path / "d", tmp_path / "rename"
    convert(folder, 1_700_000_000, 600, name="localhost")
    prefix = in_namespace("--uts", f"""name() {{ echo $1 >/proc/sys/kernel/hostname; }}
        name localhost; (until [ -e {rename} ]; do sleep 0.05; done; name gpu01) & exec "$@" """)

    def named(name):
        return [each for each in segments(folder) if f'"name":"{name}"'.encode() in subprocess.run(
            ["zcat", folder / each], capture_output=True).stdout]

    with subprocess.Popen(command("--sysfs", tree, "-i50ms", "--record", f"{folder}/",
                                  prefix=prefix)) as child:
        try:
            wait_until(lambda: len(named("localhost")) == 4, "the first segment")
            rename.touch()
            wait_until(lambda: named("gpu01"), "a segment under the new name")
        finally:
            rename.touch()
            child.terminate()
    text = b"".join(gzip.decompress((folder / each).read_bytes()) for each in segments(folder))
    for taken, name in ((samples("--replay", folder), "gpu01"),
                        (samples("--replay", "-", input=text.decode()), "localhost")):
        assert {each["host"] for each in taken} == {name}
        assert len(taken) == text.count(b'"type":"frame"') - 2
    assert samples("--replay", folder, "--to=2023-12-01")[0]["host"] == "gpu01"

    before = segments(folder)
    assert not convert(folder, START_S, 4 * 3600, "--keep=1h", name="gpu01").stderr
    assert not set(before) & set(segments(folder))
