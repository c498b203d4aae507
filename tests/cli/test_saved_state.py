"""Folders that release 0.1.0 wrote say what they said then.

Each holds only the last segment of a run, whose trouble began before that segment. So the times and
the suspects can come only from the saved state. NAME.json has what that release printed.
"""
import json
import os

import pytest

from support import ROOT, run, samples
from support.jobs import scripted, steps
from support.recording import HEADER, HOST, frame, port, seal

FOLDERS = ROOT / "tests/fixtures/folders"
WORDING = {"message", "hint", "why", "unseen"}


def assert_holds(old, new, path="top"):
    """All that was said is still said. There may be new keys, and other words."""
    if isinstance(old, dict):
        for key in old.keys() - WORDING:
            assert_holds(old[key], new[key], f"{path}.{key}")
    elif isinstance(old, list):
        assert len(new) == len(old), path
        for index, (before, now) in enumerate(zip(old, new)):
            assert_holds(before, now, f"{path}[{index}]")
    else:
        assert new == old, path


@pytest.mark.parametrize("name", ["dead-link", "hung-job", "gpus"])
def test_a_released_folder(name):
    def ask(option):
        return run("--replay", FOLDERS / name, "--from=-15s", "--json", option,
                   env={**os.environ, "TZ": "UTC"})

    def without_messages(lines):
        return [line.split(": ")[:4] for line in lines]

    expected, log = json.loads((FOLDERS / f"{name}.json").read_text()), ask("--events")
    assert expected["events"] and expected["standing"]
    assert_holds(expected["events"], list(map(json.loads, log.stdout.splitlines())))
    assert without_messages(log.stderr.splitlines()) == without_messages(expected["standing"])
    assert_holds(expected["diagnosis"], json.loads(ask("--diagnose").stdout))


def test_a_link_that_goes_down_where_a_segment_begins_is_counted_once(tmp_path):
    lines = [HEADER, HOST, port(counters=("port_xmit_data", "link_downed")),
             *(frame(second, [second, int(second >= 300)], up=not 300 <= second < 303)
               for second in range(320))]
    run("--replay", "-", "--record", f"{tmp_path}/log/", input=seal(lines))
    said = run("--replay", sorted(tmp_path.glob("log/*.gz"))[1], "--events").stdout
    assert "link_down" in said and "link_flap" not in said


def test_a_lost_gpu_stays_the_suspect_for_a_reader_that_enters_later(tmp_path):
    run("--replay", "-", "--record", f"{tmp_path}/log/", input=scripted(
        380, lambda *_: steps(0, 230, 2), hosts=3, interval_s=0.2,
        gpus=lambda host, index, now: {"lost": (host, index) == (1, 1) and now >= 230}))
    report, = samples("--replay", sorted(tmp_path.glob("log/*.gz"))[-1], "--from=-10s",
                      "--diagnose")
    stall, = (episode for episode in report["episodes"] if episode["id"] == "job_stalled")
    assert [(each["host"], each["device"]) for each in stall["suspects"]] == [("gpu02", "GPU1")]
