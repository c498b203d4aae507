"""Times as people type them and as logs print them. The recording is all of 2027-01-15, in UTC."""
import os
import time

import pytest

from support import run, samples
from support.cluster import Cluster
from support.recording import HEADER, HOST, START_S, frame, port, seal, story

CET = {**os.environ, "TZ": "CET-1CEST,M3.5.0,M10.5.0/3"}


@pytest.fixture(scope="module")
def day(tmp_path_factory):
    path = tmp_path_factory.mktemp("day") / "file"
    path.write_text(seal([HEADER, HOST, port(), *(
        frame(at, [at] * 4, start_s=START_S - 8 * 3600) for at in range(0, 86400, 600))]))
    return path


def utc(*args):
    return [each["time"][11:16] for each in samples(*args, env=CET)]


@pytest.mark.parametrize("text, first", [
    ("3am", "02:00"), ("3 PM", "14:00"), ("3:10 p.m.", "14:10"), ("12pm", "11:00"),
    ("12:30am", "23:30"), ("noon", "11:00"), ("2027/01/15 03:00", "02:00"),
    ("15.01.2027 03:00", "02:00"), ("1/15/2027 3:00 pm", "14:00"),
    ("Fri Jan 15 03:00:00 CET 2027", "02:00"), ("Fri Jan 15 03:00:00 PM UTC 2027", "15:00"),
    ("Fri 15 Jan 2027 03:00:00 AM CET", "02:00"), ("Fri 15 Jan 03:00:00 +03 2027", "00:00"),
    ("Fri, 15 Jan 2027 03:00:00 -0500", "08:00"), ("Fri 2027-01-15 03:00:00 CET", "02:00"),
    ("[Fri Jan 15 03:00:00 2027]", "02:00"), ("Jan 15 03:00:00", "02:00"),
    ("Jan 15 20:30:00", "19:30"), ("January 15, 2027 at 3pm", "14:00"),
    ("15/Jan/2027:03:00:00 +0000", "03:00"), ("20270115T030000Z", "03:00"),
    ("2027-01-15T03:00-05:00", "08:00"), ("2027-01-15 03:00:00-05:00", "08:00"),
    ("03:00-0500", "08:00"), (str(START_S), "08:00"), ("-1 hour 50 minutes", "22:00")])
def test_a_time(day, text, first):
    assert utc("--replay", day, "--from", text, "-n1") == [first]


@pytest.mark.parametrize("text", [
    "14:50-15:10", "14:50 - 15:10", "14:50..15:10", "14:50 to 15:10", "14:50\u201315:10",
    "2:50-3:10pm", "2:50pm-3:10", "2:50pm-3:10pm", "14:50:00-15:10:00", "2027-01-15 14:50-15:10",
    "13:50-14:10 UTC", "2027-01-15T14:50-2027-01-15T15:10", "14:50..+20m"])
def test_a_range(day, text):
    assert utc("--replay", day, "--from", text) == ["13:50", "14:00"]


@pytest.mark.parametrize("text, expected", [
    ("12:10-12:30am", ["23:10", "23:20"]), ("12:30am-12:50", ["23:30", "23:40"]),
    ("11:50am-12:10", ["10:50", "11:00"]), ("12:50pm-1:10", ["11:50", "12:00"]),
    ("11:50-12:10am", ["22:50", "23:00"]), ("11:50-12:10pm", ["10:50", "11:00"]),
    ("11:50pm-12:10", ["22:50", "23:00"]), ("11:50pm-00:10", ["22:50", "23:00"]),
    ("noon-12:30am", ["11:00", "11:10", "11:20"])])
def test_one_am_or_pm_gives_the_shorter_range(day, text, expected):
    assert utc("--replay", day, "--from", text)[:3] == expected


def test_a_range_whose_end_could_be_an_offset(day, tmp_path):
    expected = ["08:00", "08:10", "08:20", "08:30", "08:40", "08:50"]
    assert utc("--replay", day, "--from=09:00-10:00") == expected
    assert utc(*Cluster(tmp_path / "c").options("a"), "--replay", day,
               "--from=2027-01-15 09:00-10:00") == expected


@pytest.mark.parametrize("args, cause", [
    (["--from=01/02/2027 03:00"], "the day or the month may come first"),
    (["--from=09:00-05:00"], "write a zone as -0500, or a range with .."),
    (["--from=09:00 -10:00"], "may be a zone or the end of a range"),
    (["--from=Fri Jan 15 03:00:00 IST 2027"], "a zone's name can mean several offsets"),
    (["--from=friday 3pm"], "a weekday needs its date"),
    (["--from=02:50-03:10", "--to=04:00"], "leave out --to"),
    (["--to=04:00", "--from=02:50-03:10"], "leave out --to"),
    *(([f"--from={text}"], "such as 03:00") for text in (
        "3", "13pm", "Feb 30 03:00", "Feb 29 03:00:00 2027", "01/02/27 03:00", "-3M", "10m")),
    (["--to=02:50-03:10"], "such as 03:00")])
def test_what_is_refused(day, args, cause):
    assert cause in run("--replay", day, *args, status=2, env=CET).stderr


@pytest.mark.parametrize("text", ["10m ago", "10 minutes ago", "now-10m"])
def test_ago_counts_from_the_present_and_not_from_the_end(text):
    ended_s = int(time.time()) - 300
    assert len(samples("--replay", "-", "--from", text,
                       input=story(900, start_s=ended_s - 900))) in range(270, 301)
    assert "outside the recording" in run("--replay", "-", "--from", text, status=1,
                                          input=story(900, start_s=ended_s - 4000)).stderr
