"""Finding a job's processes without QPs, and what the default recorder makes of them."""
import gzip
import json
import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from support import ROOT, run, samples, wait_until
from support.jobs import rank, scripted, steps
from support.recording import seal

TRAINING = ROOT / "tests/fixtures/training"


@pytest.fixture
def node(tmp_path):
    port = tmp_path / "sys/class/infiniband/mlx5_0/ports/1"
    write(port, {"state": "4: ACTIVE", "rate": "400 Gb/sec (4X NDR)", "link_layer": "InfiniBand",
                 "counters/port_xmit_data": 0, "counters/port_rcv_data": 0})
    (tmp_path / "proc").mkdir()
    return tmp_path


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(f"{text}\n")


def process(node, pid, environ="", state="S", threads=1, **files):
    fields = [state, *[0] * 16, threads, 0, 4242]
    write(node / f"proc/{pid}", {"stat": f"{pid} (a b) {' '.join(map(str, fields))}",
                                 "environ": environ.replace(" ", "\0") + "\0", **files})


def ranks_in(node):
    lines = run("--sysfs", node / "sys", "--bursts", "--once", "-i", 0.3, "--record", "-").stdout
    return next(line["ranks"] for line in map(json.loads, lines.splitlines()) if "ranks" in line)


def test_one_process_stands_for_each_rank(node):
    for pid, threads in (10, 1), (11, 30), (12, 4):
        process(node, pid, "SLURM_JOB_ID=7 SLURM_PROCID=3", threads=threads)
    process(node, 20, "SLURM_JOB_ID=7 RANK=4", state="T")
    process(node, 21, "RANK=5", state="Z")
    process(node, 30, "HOME=/")
    found = ranks_in(node)
    assert found["job"] == "7"
    assert sorted(each[:3] for each in found["list"]) == [[11, 3, 0], [20, 4, 1]]


@pytest.mark.parametrize("cgroup, files, totals", [
    ("0::/pod/box", {"pod/cpu.stat": "nr_periods 9\nthrottled_usec 700",
                     "pod/box/cpu.stat": "nr_periods 0\nthrottled_usec 0",
                     "pod/box/io.pressure": "some avg10=0.00 total=55\nfull avg10=0.00 total=1"},
     [700, -1, -1, 55]),
    ("4:cpuset:/\n3:cpu,cpuacct:/job", {"cpu/job/cpu.stat": "nr_periods 9\nthrottled_time 8000"},
     [8, -1, -1, -1]),
    ("0::/../other", {"cpu.stat": "nr_periods 9\nthrottled_usec 700"}, [-1] * 4),
], ids=["quota-above", "version-1", "outside-our-namespace"])
def test_the_waits_of_a_rank(node, cgroup, files, totals):
    process(node, 10, "RANK=0", cgroup=cgroup, schedstat="5000 3000 2", wchan="futex_wait.isra.0")
    write(node / "sys/fs/cgroup", files)
    assert ranks_in(node)["list"] == [[10, 0, 0, 1, "futex_wait", 5, 3, *totals]]


def test_what_the_kernel_withholds_is_unknown(node):
    process(node, 10, "RANK=0", schedstat="0 0 0", wchan="0")
    assert ranks_in(node)["list"] == [[10, 0, 0, 1, "", *[-1] * 6]]


def test_a_real_stopped_rank_in_the_default_recorder_is_named_when_asked(node):
    with subprocess.Popen([sys.executable, "-c", "input()"], stdin=subprocess.PIPE,
                          env={**os.environ, "RANK": "6"}) as real:
        (node / f"proc/{real.pid}").symlink_to(f"/proc/{real.pid}")
        real.send_signal(signal.SIGSTOP)
        wait_until(lambda: ") T" in Path(f"/proc/{real.pid}/stat").read_text(), "the stop")
        try:
            run("--sysfs", node / "sys", "--record", f"{node}/log/", "--duration", 5.2,
                "--check=warning")
        finally:
            real.kill()
    replay = "--replay", node / "log"
    assert "job_stalled" not in run(*replay, "--events").stdout
    report, = samples(*replay, "--diagnose", "--check=warning", status=3)
    suspect, = report["episodes"][0]["suspects"]
    assert (suspect["pid"], suspect["rank"], suspect["gpu"]) == (real.pid, 6, None)
    assert suspect["action"].startswith(f"Look at {suspect['host']}. ")


def with_waits(text, waited_s):
    """Give each second's frames a rank, which has waited for a CPU for waited_s(host, time)."""
    lines = [json.loads(line) for line in text.splitlines()]
    for line in lines:
        del line["n"], line["crc"]
        if line["type"] == "frame" and line["t"] % 10**9 == 0:
            waited = waited_s(line["h"], line["at"] / 1e9)
            line["ranks"] = {"offset": 0, "list": [[9, line["h"], 0, 1, "", 0, int(waited * 1e6)]]}
    return seal(lines)


@pytest.mark.parametrize("entry", [[], ["--from=-15s"], ["-i", "5s"]])
def test_a_starved_rank_is_the_suspect_wherever_a_reader_enters(tmp_path, entry):
    run("--replay", "-", "--record", f"{tmp_path}/log/", input=with_waits(
        scripted(400, lambda *_: steps(0, 200, 2.3) + steps(200.1, 400, 3.1), rails=1,
                 interval_s=1),
        lambda host, now: max(now - 200, 0) * 0.4 * (host == 2)))
    source = sorted(tmp_path.glob("log/*.gz"))[-1] if "--from=-15s" in entry else tmp_path / "log"
    slowed, = samples("--replay", source, *entry, "--diagnose")[0]["episodes"]
    assert (slowed["id"], slowed["until"]) == ("job_slowed", None)
    assert "2027-01-15T08:03:15Z" <= slowed["since"] <= "2027-01-15T08:03:25Z"
    assert [(each["host"], each["rank"]) for each in slowed["suspects"]] == [("gpu03", 2)]


def test_a_recording_with_ranks_has_verdicts_that_fail_no_plain_check():
    text = with_waits(scripted(80, lambda *_: steps(0, 30, 1) + steps(30, 80, 1.4), rails=1),
                      lambda host, now: max(now - 30, 0) * 0.4 * (host == 2))
    metrics = run("--replay", "-", "-f", "prometheus", "--check=warning", input=text).stdout
    assert [line for line in metrics.splitlines() if line.startswith("rdmatop_job_suspect")] == [
        'rdmatop_job_suspect{host="gpu03",device=""} 1']
    assert float(metrics.split('rdmatop_job_step_seconds{host="gpu01"}')[1].split()[0]
                 ) == pytest.approx(1.4, rel=0.02)
    run("--replay", "-", "-q", "--check=warning", "--bursts", input=text, status=3)


def test_a_pause_that_ended_by_itself_fails_no_check():
    def check(last_s):
        return run("--replay", "-", "--diagnose", "--check=warning", status=None, input=scripted(
            last_s, lambda *_: steps(0, 20, 1) + steps(60, 80, 1), hosts=2, rails=1,
            ranks=lambda host, rail, now: [(rank(host, rail), False)]))

    assert check(55).returncode == check(170).returncode == 3
    assert check(80).returncode == 0 and "went on by itself" in check(80).stdout


def test_a_large_cluster_fits_on_two_screens():
    def traffic(host, rail):
        return steps(0, 20 + 17 * (host % 4), 0.8 * 1.2 ** (host % 8)) if host < 24 else [(1, 4, 9)]

    text = run("--replay", "-", "--diagnose", input=scripted(
        110, traffic, hosts=28, rails=1, names="node{}-of-a-long-name")).stdout
    assert sum(len(line) // 132 + 1 for line in text.splitlines()) <= 60
    assert "Further verdicts" in text and "smaller, which --json lists" in text


def without_bursts(name):
    lines = [json.loads(line) for line in gzip.open(TRAINING / name)]
    return seal({key: value for key, value in line.items()
                 if key not in ("n", "crc", "bursts", "with_bursts")} for line in lines)


def test_real_training_gets_each_faults_verdict():
    report, = samples("--replay", TRAINING / "ddp-three-faults.rec.gz", "--diagnose")
    slowed, rail, stalled = sorted(report["episodes"], key=lambda each: each["since"])
    assert (slowed["id"], rail["id"], stalled["id"]) == ("job_slowed", "slow_rail", "job_stalled")
    assert slowed["evidence"] == pytest.approx({"step_s": 1.21, "usual_step_s": 0.85}, rel=0.04)
    assert rail["devices"] == ["mlx5_1"] and "gpu1" in rail["hint"]
    assert slowed["until"] < rail["since"] and rail["until"] < stalled["since"]
    assert [job["step_s"] for job in report["jobs"]] == pytest.approx([0.81], rel=0.04)


def test_real_training_at_one_sample_a_second():
    report, = samples("--replay", "-", "--diagnose",
                      input=without_bursts("ddp-three-faults.rec.gz"))
    assert [each["id"] for each in report["episodes"]] == ["job_slowed"] * 2 + ["job_stalled"]
    assert len(report["jobs"]) == 1 and "network" not in json.dumps(report["episodes"])
