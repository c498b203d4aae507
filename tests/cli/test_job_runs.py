"""Which hosts and times --job takes. The stand-ins print records as Slurm 22.05 does."""
import os
import time

import pytest

import support
from support import run
from support.cluster import Cluster
from support.recording import HEADER, HOST, frame, port, seal, story

# A record is STATE|HOSTS|START|END|SUBMIT|NUMBER|ID[|NODES], with times of day in the past.
STAND_IN = """#!/bin/sh
case "$*" in
*RestartCnt*) exec cat "$0.restarts" ;;
*) exec cat "$0.records" ;;
esac
"""
DAY, DAY_S = "2026-01-15", 1_768_435_200
FIRST = "NODE_FAIL|a[1-2]|08:00|08:10|07:00|7|7"
SECOND = "REQUEUED|b|08:20|08:30|08:10|7|7"
THIRD = "FAILED|c|08:40|08:50|08:30|7|7"
COMPLETING = "COMPLETING|a2|08:00|08:10|07:00|7|7"


@pytest.fixture
def slurm(tmp_path):
    """Takes the records of squeue and of sacct, and gives the environment that prints them."""
    def dated(field):
        return f"{DAY}T{field}:00" if field[2:3] == ":" else field

    def answer(queued, accounted, restarts=0):
        for name, records in ("squeue", queued), ("sacct", accounted):
            (tmp_path / name).write_text(STAND_IN)
            (tmp_path / name).chmod(0o755)
            (tmp_path / f"{name}.records").write_text("".join(
                "|".join(map(dated, record.split("|"))) + "\n" for record in records))
        (tmp_path / "squeue.restarts").write_text(f"{restarts:<20}\n")
        return {**os.environ, "TZ": "UTC", "PATH": f"{tmp_path}:{os.environ['PATH']}"}

    return answer


@pytest.fixture
def replay(tmp_path):
    """The words that replay job 7 from hosts that each have recorded 08:00 to 09:00."""
    (tmp_path / "hour").write_text(story(3600, start_s=DAY_S + 8 * 3600))
    return (*Cluster(tmp_path / "cluster").options("")[:4], "--job=7", "--replay",
            tmp_path / "hour", "-i", "60s")


def live(job=7, template="env HOST={}"):
    return ("--job", job, "--exec", template, "--remote-path", support.RDMATOP, "--demo", "--once",
            "-i", "20ms")


def hosts_of(text):
    return " ".join(sorted({row.split(",")[1] for row in text.splitlines()[1:]}))


@pytest.mark.parametrize("args, hosts, start, minutes, named", [
    ([], "c", "08:40", 10, ["b", "a[1-2]"]),
    (["--from=-1m"], "c", "08:49", 1, ["b", "a[1-2]"]),
    (["--from=-25m"], "b c", "08:25", 25, ["a[1-2]"]),
    (["--to=08:15"], "a1 a2", "08:00", 15, ["c", "b"]),
    (["--from=08:15", "--to=08:35"], "b", "08:15", 20, ["c", "a[1-2]"]),
    (["--from=+5m"], "a1 a2 b c", "08:05", 45, []),
    (["--from=08:12", "--to=08:14"], "c", "08:12", 2, ["b", "a[1-2]"]),
])
def test_a_replay_takes_the_runs_in_its_period_and_names_the_others(slurm, replay, args, hosts,
                                                                    start, minutes, named):
    done = run(*replay, *args, "-fcsv", env=slurm([THIRD], [FIRST, SECOND, THIRD]))
    times = sorted({row[11:16] for row in done.stdout.splitlines()[1:]})
    assert (hosts_of(done.stdout), times[0], len(times)) == (hosts, start, minutes)
    assert [line.split()[7] for line in done.stderr.splitlines() if "also ran" in line] == named


@pytest.mark.parametrize("queued, accounted, hosts", [
    ([], [FIRST], "a1 a2"),
    (["PENDING||09:00|NONE|08:10|7|7"], [FIRST, "PENDING|c|08:11|Unknown|08:10|7|7"], "a1 a2"),
    ([COMPLETING], [FIRST], "a1 a2"),
    (["COMPLETING|a2|08:12|NONE|08:10|7|7"], [FIRST], "a1 a2"),
    (["CANCELLED||08:15|08:15|08:10|7|7"], [FIRST], "a1 a2"),
    (["FAILED|a[1-2]|08:00|08:10|07:00|7|7"], ["RUNNING|a[1-2]|08:00|Unknown|07:00|7|7"], "a1 a2"),
    ([], ["FAILED|old|2025-01-01T08:00:00|2025-01-01T09:00:00|2025-01-01T08:00:00|7|7", FIRST],
     "a1 a2"),
    (["FAILED|b|08:05|08:10|07:00|7|7_1"], ["FAILED|a1|08:00|08:04|07:00|8|7_0"], "a1 b"),
], ids=["forgotten", "pending-again", "completing", "requeued-and-completing",
        "cancelled-while-pending", "accounting-lags", "id-reused", "array-half-forgotten"])
def test_a_replay_reads_every_host_of_the_last_run(slurm, replay, queued, accounted, hosts):
    done = run(*replay, "-fcsv", env=slurm(queued, accounted))
    times = sorted({row[11:16] for row in done.stdout.splitlines()[1:]})
    assert (hosts_of(done.stdout), times[0], times[-1]) == (hosts, "08:00", "08:09")
    assert done.stderr == ""


def test_a_live_run_names_the_earlier_runs(slurm):
    done = run(*live(), "-fcsv", env=slurm(["RUNNING|c|08:40|NONE|08:30|7|7"], [FIRST, SECOND]))
    assert hosts_of(done.stdout) == "c"
    assert (f"job 7 also ran on a[1-2] from {DAY} 08:00:00 UTC to {DAY} 08:10:00 UTC (NODE_FAIL)"
            in done.stderr) and "also ran on b from" in done.stderr


def test_only_a_few_of_many_runs_are_named(slurm):
    runs = [f"REQUEUED|n{at}|08:{at}|08:{at + 1}|08:{at}|7|7" for at in range(10, 40)]
    said = run(*live(), env=slurm([], runs)).stderr
    assert said.count("also ran") == 4 and "on n38 " in said and "25 more of its runs" in said


def test_each_host_gets_its_own_job(slurm, tmp_path):
    (tmp_path / "srun").write_text(f'#!/bin/sh\necho "$*" >>{tmp_path}/words\nexit 1\n')
    (tmp_path / "srun").chmod(0o755)
    for parts, expected in (("8|7_0", "9|7_1"), ["8 -w a", "9 -w b"]), (
            ("7|7+0", "8|7+1"), ["7 --het-group=0 -w a", "7 --het-group=1 -w b"]):
        (tmp_path / "words").write_text("")
        run(*live(template="srun --jobid {job} -w {}"), status=1, env=slurm(
            [f"RUNNING|{host}|08:00|NONE|07:00|{part}" for host, part in zip("ab", parts)], []))
        assert sorted(line.split(f" {support.RDMATOP}")[0].removeprefix("--jobid ")
                      for line in (tmp_path / "words").open()) == expected


def test_a_job_that_moves_nothing_is_not_called_sound(slurm, tree):
    tree.add("mlx5_0")
    text = run("--job", 7, "--exec", "env HOST={}", "--remote-path", support.RDMATOP, "--sysfs",
               tree, "--diagnose", "--duration", 4,
               env=slurm(["RUNNING|a[1-2]|08:00|NONE|07:00|7|7"], [])).stdout
    assert text.startswith("No verdict: job 7 was not seen to run.")


def test_without_slurm_the_message_names_its_programs():
    assert "cannot run squeue" in run("--job", 1, "--once", env={"PATH": "/none"}, status=1).stderr


@pytest.mark.parametrize("check, status, said", [([], 0, "warning"),
                                                 (["--check"], 1, "check cannot tell")])
def test_released_hosts_are_unknown_without_accounting(slurm, check, status, said):
    done = run(*live(), *check, env=slurm([COMPLETING + "|2"], []), status=status)
    assert f"{said}: job 7 has other hosts, which are unknown" in done.stderr


def test_the_jobs_number_in_a_template_needs_a_job():
    assert "without --job" in run("--hosts=a", "--exec", "srun {job} {}", status=2).stderr


@pytest.mark.parametrize("ended_s_ago, status", [(3600, 1), (30, 0)])
def test_a_running_job_whose_recorders_have_all_stopped(slurm, tmp_path, ended_s_ago, status):
    start_s = int(time.time()) - ended_s_ago - 60
    start = time.strftime("%Y-%m-%dT%H:%M:%S", time.gmtime(start_s))
    (tmp_path / "minute").write_text(seal([HEADER, HOST, port(), *(
        frame(at, [0] * 4, start_s=start_s) for at in range(61))]))
    said = run(*Cluster(tmp_path / "cluster").options("")[:4], "--job=7", "--replay",
               tmp_path / "minute", "--check", "-q", status=status,
               env=slurm([f"RUNNING|a[1-2]|{start}|NONE|{start}|7|7"], [])).stderr
    assert ("cannot tell: the job still runs, but" in said) == bool(status)
