"""-f perfetto."""
import json
import re
import signal
import subprocess
import time

import pytest

from support import ROOT, command, run
from support.recording import START_S, story


def trace_of(recording):
    return json.loads(run("--replay", "-", "-f", "perfetto", input=recording).stdout)


def track(trace, name):
    """(seconds from the story's start, value) of each of a counter's events."""
    return [(event["ts"] / 1e6 - START_S, event["args"]["value"])
            for event in trace["traceEvents"] if (event["ph"], event["name"]) == ("C", name)]


def test_a_value_starts_with_its_interval_and_the_last_has_a_length():
    trace = trace_of(story(3))
    assert track(trace, "mlx5_0/1 TX Gb/s") == [(0, 1), (1, 2), (2, 3), (3, 3)]
    assert track(trace, "mlx5_0/1 TX packets/s")[0] == (0, 31250)
    assert track(trace, "mlx5_0/1 drops/s") == []
    named, = (event for event in trace["traceEvents"] if event["ph"] == "M")
    assert named["args"]["name"] == "node17 mlx5_0/1"
    assert {event["pid"] for event in trace["traceEvents"]} == {named["pid"]}


def test_an_unknown_stretch_is_minus_one():
    levels = track(trace_of(story(5, unread=[2, 3])), "mlx5_0/1 TX Gb/s")
    assert levels == [(0, 1), (1, -1), (3, 3), (4, 5), (5, 5)]


def test_a_link_that_goes_down_is_an_instant():
    instants = [event for event in trace_of(story(5, down=[3]))["traceEvents"]
                if event["ph"] == "i"]
    assert (START_S + 3, "link_down", "fault") in [
        (event["ts"] / 1e6, event["name"], event["args"]["severity"]) for event in instants]


def test_a_live_trace_is_streamed_and_complete_after_ctrl_c():
    began = time.time()
    with subprocess.Popen(command("--demo", "-i", "20ms", "-f", "perfetto"), text=True,
                          stdout=subprocess.PIPE) as process:
        text = "".join(process.stdout.readline() for _ in range(200))
        process.send_signal(signal.SIGINT)
        events = json.loads(text + process.stdout.read())["traceEvents"]
    assert process.returncode == 0
    assert all(began < event["ts"] / 1e6 < time.time() for event in events if event["ph"] == "C")
    assert all("(demo)" in event["args"]["name"] for event in events if event["ph"] == "M")


def test_a_command_gives_a_trace_and_a_report(tmp_path):
    done = run("--demo", "-f", "perfetto", "-o", tmp_path / "t", "--", "sleep", 0.1)
    assert track(json.loads((tmp_path / "t").read_text()), "mlx5_0/1 TX Gb/s")
    assert "exit status 0" in done.stderr


@pytest.mark.parametrize("base_s", [None, START_S - 5000])
def test_the_documented_recipe_lines_a_trace_up_with_pytorchs(tmp_path, base_s):
    kernel = {"ph": "X", "name": "nccl:all_reduce", "pid": 4242, "tid": 7, "dur": 1e6,
              "ts": (START_S + 2 - (base_s or 0)) * 10**6}
    base = {"baseTimeNanoseconds": base_s * 10**9} if base_s else {}
    (tmp_path / "torch.json").write_text(json.dumps({**base, "traceEvents": [kernel]}))
    (tmp_path / "rdma.json").write_text(json.dumps(trace_of(story(5))))
    page = (ROOT / "docs/look-back.md").read_text()
    recipe = re.search(r"^jq .*?both\.json$", page, re.M | re.S)
    subprocess.run(["sh", "-ec", recipe[0]], cwd=tmp_path, check=True)
    events = json.loads((tmp_path / "both.json").read_text())["traceEvents"]
    assert kernel in events
    assert [event["args"]["value"] for event in events
            if event["name"] == "mlx5_0/1 TX Gb/s" and event["ts"] == kernel["ts"]] == [3]


def test_a_traced_command_ends_though_the_traces_reader_is_slow():
    words = command("--demo", "-i", "1ms", "-f", "perfetto", "-o", "-", "--", "sleep", 0.05)
    text, deadline = b"", time.monotonic() + 60
    with subprocess.Popen(words, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as process:
        while part := process.stdout.read(8192):
            assert time.monotonic() < deadline
            text += part
            time.sleep(0.005)
    assert process.returncode == 0 and json.loads(text)["traceEvents"]
