"""Segments and files that are unpacked, renamed, doubled or very many give each sample once."""
import gzip
import resource
import shutil

import pytest

from support import run, samples
from support.cluster import Cluster
from support.recording import HEADER, HOST, START_S, frame, port, seal, story


@pytest.fixture
def night(tmp_path):
    """A folder of 15 minutes, beside the file that it was made of."""
    (tmp_path / "file").write_text(story(900, down=range(400, 410)))
    run("--replay", tmp_path / "file", "--record", f"{tmp_path}/d/")
    return tmp_path / "d"


def clock(second):
    return f"@{START_S + second}"


@pytest.mark.parametrize("which, keeps, name", [
    (slice(None), False, "{}"), (slice(1, 2), False, "{}"), (slice(None), True, "{}"),
    (slice(None), False, "copy-{}")], ids=["all", "one", "beside the packed", "renamed"])
def test_unpacked_segments_lose_no_sample(night, which, keeps, name):
    whole = samples("--replay", night)
    for path in sorted(night.glob("*.gz"))[which]:
        path.with_name(name.format(path.stem)).write_bytes(gzip.decompress(path.read_bytes()))
        if not keeps:
            path.unlink()
    for paths in [night], sorted(night.glob("*rec*"), reverse=True):
        assert samples("--replay", *paths) == whole and not run("--replay", *paths).stderr


@pytest.mark.parametrize("ask", [
    ["--json"], ["--events"], ["-fprometheus"], ["--json", "--from", clock(350), "--to=+2m"],
    ["-fprometheus", "--from", clock(350), "--to=+2m"], ["--json", "--from=-10m"]])
def test_a_second_conversion_adds_nothing(night, ask):
    once = run("--replay", night, *ask).stdout
    run("--replay", night.parent / "file", "--record", f"{night}/")
    assert run("--replay", night, *ask).stdout == once
    assert "holds node17 twice" in run("--replay", night).stderr


@pytest.mark.parametrize("parts, warns", [
    ([(0, 500), (0, 900)], True), ([(0, 600), (200, 900)], True), ([(450, 900), (0, 900)], True),
    ([(0, 450), (450, 900)], False), ([(450, 900), (0, 450)], False),
    ([(0, 300), (600, 900), (300, 600)], False)])
def test_excerpts_in_one_folder_give_each_sample_once(night, tmp_path, parts, warns):
    def rates(path):
        return sorted((each["time"], each["ports"][0]["tx_gbps"])
                      for each in samples("--replay", path))

    for start, end in parts:
        run("--replay", tmp_path / "file", "--from", clock(start), "--to", clock(end),
            "--record", f"{tmp_path}/parts/")
    assert rates(tmp_path / "parts") == rates(night)
    assert ("twice" in run("--replay", tmp_path / "parts").stderr) == warns


@pytest.mark.parametrize("starts", [(100, 100), (START_S, START_S - 120)],
                         ids=["never set", "set back"])
def test_a_clock_that_repeats_is_no_second_conversion(tmp_path, starts):
    for start_s in starts:
        run("--replay", "-", "--record", f"{tmp_path}/", input=story(400, start_s=start_s))
    assert len(samples("--replay", tmp_path)) == 800


def test_files_that_follow_each_other_need_few_descriptors(tmp_path):
    for number in range(200):
        (tmp_path / f"{number}.rec").write_text(story(2, start_s=START_S + 10 * number))
    taken = samples("--replay", tmp_path,
                    preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (32, 32)))
    assert len(taken) == 400 and taken == sorted(taken, key=lambda each: each["time"])


def test_too_many_hosts_for_the_descriptors_are_no_all_clear(tmp_path):
    for number in range(40):
        (tmp_path / f"{number}.rec").write_text(seal([
            HEADER, {**HOST, "name": f"n{number}"}, port(), frame(0, [0] * 4), frame(1, [0] * 4)]))
    assert "ulimit -Hn" in run(
        "--replay", tmp_path, "--check", status=1,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (32, 32))).stderr


def ahead(seconds, start_s, **more):
    return story(seconds, start_s=START_S + 8 * 3600 + start_s, **more)


def right(seconds, start_s, **more):
    return story(seconds, start_s=START_S + start_s, **more)


# Each has a fault within the last ten minutes that were recorded, and this many samples in them.
STEPPED = {
    "ahead at first": ([ahead(30, 0), right(900, 31, down=range(600, 610))], 600),
    "ahead until lately": ([ahead(900, 0, down=range(700, 710)), right(180, 901)], 600),
    "ahead for a moment": ([right(900, 0, down=range(700, 710)), ahead(30, 901), right(180, 932)],
                           598),
    "1970 for a moment": ([right(900, 0, down=range(700, 710)), story(30, start_s=100),
                           right(180, 932)], 568),
    "a little ahead": ([right(850, 120, down=range(840, 845)), right(100, 851)], 600),
}


@pytest.mark.parametrize("kind", ["file", "folder", "host"])
@pytest.mark.parametrize("texts, count", STEPPED.values(), ids=STEPPED)
def test_the_last_minutes_are_the_last_that_were_recorded(tmp_path, kind, texts, count):
    (tmp_path / "file").write_text("".join(texts))
    for text in texts:
        run("--replay", "-", "--record", f"{tmp_path}/folder/", input=text)
    source = (*(Cluster(tmp_path / "c").options("node17") if kind == "host" else ()),
              "--replay", tmp_path / kind.replace("host", "folder"))
    taken, whole = samples(*source, "--from=-10m"), samples("--replay", tmp_path / "file")
    expected = [each["time"] for each in whole if each["time"] > "2000"][-count:]
    assert [each["time"] for each in taken] == expected
    run(*source, "--from=-10m", "--check", status=3)
    assert [each["time"] for each in samples(*source, "--from=-10m", "--to=-1m")] == expected[:-60]


def test_minutes_from_the_start_count_along_the_recording():
    taken = samples("--replay", "-", "--to=+1m", input=ahead(30, 0) + right(900, 31))
    assert [each["time"][11:19] for each in (taken[0], taken[-1])] == ["16:00:00", "08:01:00"]


def test_hosts_that_follow_each_other_each_have_last_minutes(tmp_path):
    texts = [seal([HEADER, {**HOST, "name": name}, port(),
                   *(frame(at, [at] * 4) for at in range(0, 1800, 10))]) for name in "ab"]
    (tmp_path / "file").write_text("".join(texts))
    for text in texts:
        run("--replay", "-", "--record", f"{tmp_path}/folder/", input=text)
    for kind in "file", "folder":
        assert [each["host"] for each in samples("--replay", tmp_path / kind, "--from=-1m")] == [
            *"a" * 6, *"b" * 6]


def test_a_copy_of_a_folder_is_an_overlap(night, tmp_path):
    shutil.copytree(night, tmp_path / "copy")
    done = run("--replay", night, tmp_path / "copy", "--json")
    assert done.stdout.count("\n") == 900 and "both hold node17" in done.stderr
