"""Work that is not a tidy training job, read once a second: what is said of it, and what is not."""
import itertools
import random

import pytest

from support import run, samples
from support.jobs import describe, rank, scripted, steps
from support.recording import FIRST_COUNTER, HEADER, START_S, seal


def report(recording):
    return run("--replay", "-", "--diagnose", input=recording).stdout


def warnings(recording):
    diagnosis, = samples("--replay", "-", "--diagnose", input=recording)
    return [episode for episode in diagnosis["episodes"] if episode["severity"] != "info"]


def with_ranks(seconds, bursts, **more):
    return scripted(seconds, lambda *_: bursts, **{
        "hosts": 2, "rails": 2, "interval_s": 1,
        "ranks": lambda host, rail, now: [(rank(host, rail), False)], **more})


def level(seconds, gbps, hosts=2):
    """gbps(host, time) gives what each of two rails sends and receives; or None if unreadable."""
    lines = [{**HEADER, "hosts": hosts},
             *(line for host in range(hosts) for line in describe(host, f"n{host}", 2))]
    totals = [[0, 0] for _ in range(hosts)]
    for now, host in itertools.product(range(seconds), range(hosts)):
        rates = gbps(host, now)
        totals[host] = [total + round(rate * 1e9 / 32)
                        for total, rate in zip(totals[host], rates or (0, 0))]
        lines.append({"type": "frame", "h": host, "t": (1000 + now) * 10**9, "at": now * 10**9,
                      "wall": str((START_S + now) * 10**9), "ports": [
                          [rail, 0, [0, 0, 4, 5, 400000, 4],
                           [0, FIRST_COUNTER, *(totals[host] if rates else [None] * 2), 0, 0]]
                          for rail in range(2)]})
    return seal(lines)


@pytest.mark.parametrize("is_collective, found", [(False, []), (True, ["job_slowed"])])
def test_a_fall_in_unrelated_reads_and_writes_is_no_slowdown(is_collective, found):
    chance = random.Random(1)

    def gbps(host, now):
        sent, received = chance.gauss(1, 0.03), chance.gauss(1, 0.03)
        load = 1 if now < 120 else 0.5
        return 60 * load * sent, 40 * load * (sent if is_collective else received)

    assert [episode["id"] for episode in warnings(level(240, gbps))] == found


def test_a_passing_pattern_in_a_slowdown_is_not_given_as_the_step():
    def gbps(host, now):
        rate = 100 if now < 100 else 60 if now >= 132 else 120 * (now % 8 < 4)
        return rate, rate

    slowed, = warnings(level(240, gbps))
    assert slowed["message"].startswith("The job's throughput has fallen by 40%")


def test_counters_that_cannot_be_read_give_no_all_clear():
    text = report(level(150, lambda host, now: (100, 100) if now < 60 else None))
    assert "the job's traffic can no longer be read on any of its hosts" in text


def test_a_host_whose_counters_cannot_be_read_hides_no_stall():
    def gbps(host, now):
        return None if host == 0 and now > 60 else (100, 100) if now < 80 else (0, 0)

    assert "The job has moved no data for 1m" in report(level(150, gbps, hosts=4))


def test_a_hang_is_found_after_long_cycles():
    cycles = [burst for start in range(0, 450, 90) for burst in steps(start, start + 50, 2)]
    assert warnings(with_ranks(560, cycles))[0]["id"] == "job_stalled"


def test_a_silence_comes_before_an_earlier_pause():
    text = report(with_ranks(400, steps(0, 60, 2) + steps(160, 250, 2)))
    assert text.startswith("No data for 2m30s on gpu[01-02].")


def test_the_silence_of_a_job_that_never_settled_is_told():
    text = report(with_ranks(90, steps(0, 6, 2)))
    assert text.startswith("No data for 1m24s on gpu[01-02]. The processes remain.")


def test_a_long_first_step_does_not_lead_the_report():
    assert report(with_ranks(600, steps(0, 600, 50, burst_s=4))).startswith("Steps take 50.0 s.")


@pytest.mark.parametrize("seed", range(3))
def test_a_pause_does_not_make_a_step_of_several(seed):
    chance = random.Random(seed)
    bursts = (steps(0, 120, lambda _: chance.gauss(2, 0.03), burst_s=0.5)
              + steps(167, 400, lambda _: chance.gauss(2.7, 0.04), burst_s=0.5))
    assert report(with_ranks(400, bursts)).startswith("The job's throughput has fallen by 2")


def test_very_uneven_steps_are_seldom_taken_for_a_slowdown():
    def uneven(seed):
        chance = random.Random(seed)
        return steps(0, 400, lambda _: 0.5 + max(chance.gauss(1.5, 0.33), 0.1), burst_s=0.5)

    assert sum(bool(warnings(with_ranks(400, uneven(seed), interval_s=0.1, hosts=1)))
               for seed in range(8)) <= 1


def test_a_link_that_narrowed_with_the_slowdown_is_the_suspect_without_bursts():
    bursts = steps(0, 150, lambda now: 2 if now < 70 else 2.7)
    slowed, = (episode for episode in warnings(with_ranks(
        150, bursts, hosts=4, pcie_lanes=lambda *at: 8 if at[:2] == (2, 1) and at[2] > 70 else 16))
        if episode["id"] == "job_slowed")
    assert [(own["host"], own["device"]) for own in slowed["suspects"]] == [("gpu03", "mlx5_1")]


def test_a_link_that_was_always_narrow_is_no_suspect_without_bursts():
    bursts = steps(0, 150, lambda now: 2 if now < 70 else 2.7)
    assert [episode["suspects"] for episode in warnings(with_ranks(
        150, bursts, hosts=4, pcie_lanes=lambda *at: 8 if at[:2] == (2, 1) else 16))
        if episode["id"] == "job_slowed"] == [[]]


def test_each_job_has_a_verdict_of_its_own():
    text = report(scripted(
        120, lambda host, rail: steps(0, 60, 2 + host // 2), rails=2, interval_s=1,
        ranks=lambda host, rail, now: [(rank(host, rail, job=str(7 + host // 2)), False)]))
    assert sorted(line.split(",")[0] for line in text.splitlines() if line.startswith("Job ")) == [
        "Job 7 on gpu[01-02]", "Job 8 on gpu[03-04]"]


@pytest.mark.parametrize("seed", range(3))
def test_a_verdict_stands_while_all_rails_stay_slow(seed):
    chance, bursts, now = random.Random(seed), [], 0
    while now < 240:
        slower = 2 if now > 120 else 1
        for layer_s, burst_s in [(0.18, 0.11)] * 12 + [(0.36, 0.22)] * 12:
            bursts.append((now, burst_s * slower, 300 / slower))
            now += max(burst_s * slower + 0.002, layer_s * chance.gauss(1, 0.03))
        now += 0.5
    assert [(episode["id"], episode["until"])
            for episode in warnings(with_ranks(240, bursts, interval_s=0.05))] == [
        ("slow_rail", None)]
