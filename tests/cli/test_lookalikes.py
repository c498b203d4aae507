"""Jobs whose lives look like a fault, or hide one."""
import pytest

from support import samples
from support.jobs import rank, scripted, steps


def running(host, rail, **more):
    return [(rank(host, rail, **more), False)]


def successive(first_end, second_start):
    """Two jobs without an id."""
    return lambda host, rail, now: [] if first_end < now < second_start else running(
        host, rail, job=None, first_pid=500 if now <= first_end else 900)


def halved(own):
    return [(start - length, 2 * length, gbps / 2) for start, length, gbps in own]


def with_stream(own, gbps, start, end):
    """A steady stream fills the gaps between the bursts, from start to end."""
    ends = [start] + [begin + length for begin, length, _ in own if begin > start]
    begins = [begin for begin, _, _ in own if begin > start] + [end]
    return sorted(own + [(gap, until - gap, gbps) for gap, until in zip(ends, begins)])


def healed(rail):
    """Rail 1 is slow for a while. Later the steps grow longer."""
    return (steps(0, 8, 1) + steps(8, 36, 1.4, *((0.8, 180) if rail == 1 else ()))
            + steps(37.5, 62, 1) + steps(62.5, 100, 1.35))


# How each is recorded; and its verdicts above an info, each with its suspects.
CASES = {
    "a restart under one id": (dict(
        seconds=110, traffic=lambda *_: steps(0, 30, 1) + steps(90, 110, 1),
        ranks=lambda host, rail, now: running(host, rail) if now < (31 if host == 2 else 34)
        else [] if now < 45 else running(host, rail, first_pid=900)), []),
    "the next job has longer steps": (dict(
        seconds=140, hosts=2, traffic=lambda *_: steps(0, 30, 1) + steps(100, 140, 1.4),
        ranks=successive(31, 95)), []),
    "the gap between jobs is no pause": (dict(
        seconds=200, hosts=2, traffic=lambda *_: steps(0, 20, 1) + steps(130, 150, 1),
        ranks=successive(21, 125)), [("job_stalled", [])]),
    "an evaluation with little traffic": (dict(
        seconds=100, hosts=2, ranks=lambda host, rail, now: running(host, rail),
        traffic=lambda *_: steps(0, 30, 1) + steps(30, 80, 1, 0.1, 36) + steps(80, 100, 1)), []),
    "a flap after the end": (dict(
        seconds=70, traffic=lambda *_: steps(0, 30, 1),
        totals=lambda *port: (int(port[:2] == (1, 1) and port[2] >= 39), 0)), []),
    "long silent checkpoints that end by themselves": (dict(
        seconds=150, traffic=lambda *_: steps(0, 20, 1) + steps(60, 90, 1) + steps(130, 150, 1),
        ranks=lambda host, rail, now: running(host, rail, halt=2 * (
            host == rail == 0 and (23 < now < 58 or 93 < now < 128)))), []),
    "a debugger on a waiting rank": (dict(
        seconds=80, traffic=lambda *_: steps(0, 20, 1), ranks=lambda host, rail, now: running(
            host, rail, halt=int(host == rail == 0 and 60 <= now < 65))), [("job_stalled", [])]),
    "a reconnect in a hang": (dict(
        seconds=100, traffic=lambda *_: steps(0, 30, 1), away=lambda host, now: host == 3 and
        35 < now < 55, totals=lambda *port: (int(port[:2] == (1, 1) and port[2] >= 30), 0),
        ranks=lambda host, rail, now: [] if host == rail == 0 and now >= 52 else running(host, rail)
    ), [("job_stalled", ["gpu02"])]),
    "a rail so slow that it never rests": (dict(
        seconds=60, traffic=lambda host, rail: [(0, 100, 72)] if rail == 1 else steps(0, 60, 2)),
        [("slow_rail", [])]),
    "a storage port of the rails' model": (dict(
        seconds=60, traffic=lambda host, rail: [(0, 100, 45)] if rail == 1 else steps(0, 60, 2)),
        []),
    "errors on a port that is not slow": (dict(
        seconds=55, hosts=8, interval_s=0.05, traffic=lambda host, rail: steps(0, 30, 1.5) + (
            halved if rail == 1 and host < 4 else list)(steps(30, 55, 1.5)),
        totals=lambda *port: (0, int(port[2] * 10) if port[:2] == (6, 1) else 0)),
        [("slow_rail", [])]),
    "one host whose bursts are longer on every rail": (dict(
        seconds=45, hosts=6, interval_s=0.04, ranks=lambda host, rail, now: running(host, rail),
        traffic=lambda host, rail: [
            burst for step in range(1, 16) for burst in (halved if rail == 1 else list)(
                [(3 * step + 0.55 * i, 0.2, 360) for i in range(4)] if host else
                [(3 * step + 0.6, 0.8, 360)])]), [("slow_rail", [])]),
    "longer steps after a slow rail has healed": (dict(
        seconds=100, hosts=2, traffic=lambda host, rail: healed(rail)),
        [("slow_rail", []), ("job_slowed", [])]),
    "a hang beside a storage stream on one rail": (dict(
        seconds=70, hosts=2, rails=2, ranks=lambda host, rail, now: running(host, rail),
        traffic=lambda host, rail: with_stream(steps(0, 30, 1), 12 * rail, 0, 70)),
        [("job_stalled", [])]),
    "short bursts on top of a storage stream": (dict(
        seconds=70, hosts=2, rails=1, ranks=lambda host, rail, now: running(host, rail),
        interval_s=0.05, traffic=lambda *_: with_stream(steps(0, 70, 2, 0.1), 30, 0, 70)), []),
    "a storage stream that begins on one rail": (dict(
        seconds=70, hosts=2, rails=2, interval_s=0.05,
        traffic=lambda host, rail: with_stream(steps(0, 70, 1), 45 * rail, 30, 70)), []),
    "steady errors from before the rail slowed": (dict(
        seconds=55, interval_s=0.05, traffic=lambda host, rail: steps(0, 25, 1.5) + (
            halved if rail == 1 else list)(steps(25.5, 55, 1.5)),
        totals=lambda *port: (0, int(port[2] * 10) if port[:2] == (2, 1) else 0)),
        [("slow_rail", [])]),
    "every rail slows in a step that is mostly computing": (dict(
        seconds=70, hosts=2, interval_s=0.05,
        traffic=lambda *_: steps(0, 30, 2) + steps(30, 70, 2.2, 0.6, 240)), [("slow_rail", [])]),
    "the slow rail carries the most": (dict(
        seconds=40, hosts=2, interval_s=0.05,
        traffic=lambda host, rail: steps(0, 40, 2, *((1.2, 200) if rail == 1 else ()))),
        [("slow_rail", [])]),
    "a link that retrains as its rail slows, though it is still wide enough": (dict(
        seconds=60, interval_s=0.05, pcie_lanes=lambda *port: 8 if port[:2] == (2, 1) and
        port[2] >= 30 else 16, traffic=lambda host, rail: steps(0, 30, 1.5, gbps=200) + (
            halved if rail == 1 else list)(steps(30, 60, 1.5, gbps=200))),
        [("slow_rail", ["gpu03"])]),
    "a drift": (dict(
        seconds=600, hosts=1, rails=2, traffic=lambda *_: steps(0, 600, lambda now: 2 + now / 700)),
        [("job_slowed", [])]),
}


def diagnose(**script):
    report, = samples("--replay", "-", "--diagnose", input=scripted(**script))
    return report


@pytest.mark.parametrize("case", CASES)
def test_verdicts(case):
    script, verdicts = CASES[case]
    assert [(episode["id"], [suspect["host"] for suspect in episode["suspects"]])
            for episode in diagnose(**script)["episodes"] if episode["severity"] != "info" and
            episode["id"] in ("job_stalled", "slow_rail", "job_slowed")] == verdicts


def test_each_of_two_jobs_in_turn_keeps_its_own_figures():
    first, second = diagnose(**CASES["the next job has longer steps"][0])["jobs"]
    assert [first["step_s"], second["step_s"]] == pytest.approx([1, 1.4], rel=0.02)
    assert [job["rails"][0]["tx_bytes"] for job in (first, second)] == pytest.approx(
        [2 * 30 * 18e9, 2 * 28.5 * 18e9], rel=0.06)


def test_a_job_that_ended_long_before_the_recording_keeps_its_rails():
    job, = diagnose(seconds=700, hosts=1, rails=2, traffic=lambda *_: steps(0, 30, 1))["jobs"]
    assert [job["rails"][0][key] for key in ("busy_gbps", "step_bytes")] == pytest.approx(
        [360, 36e9], rel=0.02)


def test_a_job_that_slows_to_the_step_of_another_stays_apart():
    def traffic(host, rail):
        return steps(0, 80, 2.3) if host > 1 else steps(0, 30, 2) + steps(
            30, 80, 2.3, *((0.7, 205) if rail == 1 else ()))

    episode, = diagnose(seconds=80, traffic=traffic)["episodes"]
    assert (episode["id"], episode["hosts"]) == ("slow_rail", ["gpu01", "gpu02"])


def test_hosts_keep_time_without_a_shared_clock():
    report = diagnose(seconds=45, shared_clock=False, traffic=lambda *_: steps(0, 45, 1),
                      ranks=lambda host, rail, now: running(host, rail))
    assert ([job["hosts"] for job in report["jobs"]], report["episodes"]) == (
        [["gpu01", "gpu02", "gpu03", "gpu04"]], [])
    report = diagnose(seconds=55, shared_clock=False, traffic=lambda *_: steps(0, 20, 1))
    assert [(episode["id"], len(episode["hosts"]), episode["evidence"]["quiet_s"])
            for episode in report["episodes"]] == [("job_stalled", 4, pytest.approx(35, abs=2))]
