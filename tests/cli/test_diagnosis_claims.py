"""A diagnosis accuses nobody, and reassures of nothing, beyond what it saw."""
import os

import pytest

from support import run, samples
from support.fleets import Host, fleet
from support.jobs import describe, job, rank, scripted, steps
from support.recording import FIRST_COUNTER, HEADER, START_S, seal


def report(recording, *args, **options):
    return run("--replay", "-", "--diagnose", *args, input=recording, **options).stdout


def episodes(recording):
    diagnosis, = samples("--replay", "-", "--diagnose", input=recording)
    return diagnosis["episodes"]


def outage(interval_s, stop_s):
    """Every rail of four hosts goes down at once. The hosts are sampled in turn."""
    lines = [{**HEADER, "hosts": 4},
             *(line for host in range(4) for line in describe(host, f"gpu{host}", 2))]
    for turn in range(4 * round((stop_s + 60) / interval_s + 8)):
        now = turn * interval_s / 4
        words, at_ns = round(min(now, stop_s) * 200e9 / 32), round(now * 1e9)
        lines.append({"type": "frame", "h": turn % 4, "t": 10**12 + at_ns, "at": at_ns,
                      "wall": str(START_S * 10**9 + at_ns), "ports": [
                          [rail, 0, [0, 0, *([4, 5] if now < stop_s else [1, 2]), 400000, 4],
                           [0, FIRST_COUNTER, words, words, 0, 0]] for rail in range(2)]})
    return seal(lines)


@pytest.mark.parametrize("interval_s", [1, 10, 30, 60, 300])
@pytest.mark.parametrize("phase", [0.01, 0.24, 0.6])
def test_an_outage_of_all_hosts_has_no_suspect_at_any_interval(interval_s, phase):
    assert [(len(episode["hosts"]), episode["suspects"])
            for episode in episodes(outage(interval_s, (40 + phase) * interval_s))
            if episode["id"] == "job_stalled"] == [(4, [])]


def test_each_difference_is_an_episode_of_its_own(tree):
    tree.add("mlx5_0")
    tree.add("mlx5_1")
    sound = Host("--sysfs", tree)
    sound.facts.update(iommu="passthrough", peer_memory="nvidia_peermem")
    hosts = {f"n{number}": sound.copy() for number in range(1, 13)}
    hosts["n1"].facts["iommu"] = hosts["n2"].facts["iommu"] = "translated"
    hosts["n3"].facts["peer_memory"] = "none"
    found = episodes(fleet(hosts))
    assert [episode["hosts"] for episode in found] == [["n1", "n2"], ["n3"]]


@pytest.mark.parametrize("zone, told", [
    ("UTC", "T08:00:00Z (replay)."), ("JST-9", "T08:00:00Z, or 17:00:00 local time (replay).")])
def test_the_local_time_is_given_only_where_it_differs(zone, told):
    assert told in report(job(3), env={**os.environ, "TZ": zone})


@pytest.mark.parametrize("muted, plan", [("job_slowed", dict(seconds=45, longer_from=15)),
                                         ("slow_rail", dict(seconds=40, slow_from=15)),
                                         ("job_stalled", dict(seconds=55, stop=20))])
def test_a_verdict_that_is_turned_off_is_no_all_clear(muted, plan):
    assert report(job(**plan), "--severity", f"{muted}=off").splitlines()[0].endswith(
        "No verdict: the one that held is turned off with --severity.")


def test_a_long_quiet_that_busy_gpus_excuse_is_no_all_clear():
    text = report(scripted(90, lambda *_: steps(0, 30, 1), hosts=2,
                           ranks=lambda host, rail, now: [(rank(host, rail), False)],
                           gpus=lambda host, index, now: dict(pid=500 + index, tensor=50)))
    assert text.startswith("No data for 1m on gpu[01-02].")


def test_the_all_clear_for_several_jobs_tells_of_their_unread_hosts():
    text = report(scripted(50, lambda host, rail: steps(0, 50, 1 + host // 2),
                           away=lambda host, now: host == 3 and now > 45))
    assert text.startswith("Of 2 jobs")
    assert text.splitlines()[0].endswith("But 1 of the jobs' hosts could not always be read.")
