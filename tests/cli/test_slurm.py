"""--job, srun, the prolog and the epilog against Debian's Slurm."""
import json
import os
import re
import shlex
import shutil
import subprocess
import tempfile

import pytest

import support
from support import ROOT, run, samples, wait_until
from support.cluster import Cluster
from support.slurm import Slurm
from support.tree import Tree, write_files

pytestmark = [
    pytest.mark.slurm,
    pytest.mark.skipif(os.geteuid() != 0, reason="only root can start a Slurm of its own"),
    pytest.mark.skipif(not shutil.which("slurmdbd"),
                       reason="needs Slurm and MariaDB, which make test-deps installs on Debian")]

SRUN, = re.findall(r"--exec '(srun .*)'", (ROOT / "docs/fleet.md").read_text())
ONCE = "--once", "-i", "50ms"


@pytest.fixture(scope="module")
def booted():
    # A socket's path must be short.
    with tempfile.TemporaryDirectory() as folder:
        own = Slurm(folder)
        try:
            own.boot()
            yield own
        finally:
            own.kill()


@pytest.fixture
def slurm(booted):
    yield booted
    booted.reset()


def through(template):
    return "--exec", template, "--remote-path", support.RDMATOP, "--demo"


def hosts_read(slurm, job, template=SRUN):
    return sorted(sample["host"] for sample in samples("--job", job, *through(template), *ONCE,
                                                       prefix=slurm.prefix))


def hosts_asked(slurm, folder, job, *args, env=()):
    """The hosts whose recordings a replay asks for, and its warnings."""
    cluster = Cluster(folder)
    said = run(*cluster.options("")[:4], "--job", job, "--replay", "none", *args, status=1,
               prefix=(*slurm.prefix, *env)).stderr
    return sorted(cluster.called()), said


def without(program, folder):
    (folder / program).symlink_to("/bin/false")
    return f"PATH={folder}:{os.environ['PATH']}",


def await_end_of_steps(slurm):
    wait_until(lambda: not re.search(r"\.\d", slurm.ask("squeue", "-hso", "%i")), "our steps' end")


def test_a_running_job_is_diagnosed_through_srun_and_no_step_is_left(slurm):
    job = slurm.run_job("gpu[02-03]")
    report, = samples("--job", job, *through(SRUN), "--diagnose", "--duration", 1,
                      prefix=slurm.prefix)
    assert (report["hosts"], report["unread_hosts"]) == (["gpu02", "gpu03"], [])
    assert [(each["job"], each["hosts"]) for each in report["jobs"]] == [(job, report["hosts"])]
    await_end_of_steps(slurm)
    with subprocess.Popen(support.command("--job", job, *through(SRUN), "--json", "-i", 0.2,
                                          prefix=slurm.prefix), stdout=subprocess.PIPE) as viewer:
        assert viewer.stdout.readline()
        viewer.terminate()
    await_end_of_steps(slurm)
    assert slurm.ask("squeue", "-ho", "%T") == "RUNNING"


@pytest.mark.parametrize("shape", ["-N3 --ntasks-per-node=2 --mem-per-cpu=200",
                                   "-N1 --mem-per-cpu=200 : -N2"])
def test_the_documented_srun_works_inside_a_busy_batch_job(slurm, tmp_path, shape):
    viewer = shlex.join(support.command(*through(SRUN), *ONCE, "--json", "-o", tmp_path / "seen"))
    slurm.submit("-o", tmp_path / "out", *shape.split(), script=f"""
        srun sh -c 'touch {tmp_path}/began; sleep 600' &
        until [ -e {tmp_path}/began ]; do sleep 0.1; done
        {viewer} --job $SLURM_JOB_ID; echo "status $?" """)
    said = wait_until(lambda: (tmp_path / "out").exists() and "status" in (
        text := (tmp_path / "out").read_text()) and text, "the viewer's end")
    assert "status 0" in said
    assert sorted(json.loads(line)["host"] for line in (tmp_path / "seen").open()) == [
        "gpu01", "gpu02", "gpu03"]


def test_the_documented_srun_reaches_an_array_and_each_task(slurm):
    job = slurm.submit("--array=0-3", "--exclusive")
    slurm.await_queue(job, ["PENDING", "RUNNING gpu01", "RUNNING gpu02", "RUNNING gpu03"])
    assert hosts_read(slurm, job) == ["gpu01", "gpu02", "gpu03"]
    assert hosts_read(slurm, f"{job}_1") == [slurm.ask("squeue", "-hj", f"{job}_1", "-o", "%N")]


def test_the_documented_srun_reaches_a_heterogeneous_job_and_each_component(slurm):
    job = slurm.submit("-w", "gpu01", ":", "-w", "gpu[02-03]")
    slurm.await_queue(job, ["RUNNING gpu01", "RUNNING gpu[02-03]"])
    assert hosts_read(slurm, job, SRUN.replace("--jobid ", "--jobid=")) == [
        "gpu01", "gpu02", "gpu03"]
    assert hosts_read(slurm, f"{job}+1") == ["gpu02", "gpu03"]


def test_a_job_without_hosts_says_why(slurm):
    for job, said in (slurm.submit("--hold"), "is pending"), (999, "Invalid job id"):
        assert said in run("--job", job, "--once", prefix=slurm.prefix, status=1).stderr


def test_a_completing_job_and_then_its_end(slurm, tmp_path):
    job = slurm.run_job("gpu[01-03]")
    (slurm.folder / "gpu02.hangs").touch()
    slurm.ask("scancel", job)
    slurm.await_queue(job, ["COMPLETING gpu02"])
    slurm.await_accounting(job, "CANCELLED by 0", "gpu[01-03]")
    hosts, said = hosts_asked(slurm, tmp_path / "a", job)
    assert hosts == hosts_read(slurm, job, "env HOST={}") == ["gpu01", "gpu02", "gpu03"]
    assert "warning" not in said
    # The controller forgets a job after some minutes.
    done = run("--job", job, *through("env HOST={}"), *ONCE,
               prefix=(*slurm.prefix, *without("squeue", tmp_path)))
    assert done.stdout.splitlines()[1].startswith("gpu01 ") and "no longer runs" in done.stderr


def test_a_requeued_job_at_each_stage(slurm, tmp_path):
    job = slurm.run_job("gpu[01-02]")
    (slurm.folder / "gpu02.hangs").touch()
    slurm.ask("scontrol", "requeue", job)
    slurm.await_queue(job, ["COMPLETING gpu02"])
    slurm.await_accounting(job, "REQUEUED", "gpu[01-02]")
    assert hosts_asked(slurm, tmp_path / "a", job)[0] == ["gpu01", "gpu02"]

    (slurm.folder / "gpu02.hangs").unlink()
    slurm.await_queue(job, ["PENDING"])
    assert hosts_asked(slurm, tmp_path / "b", job)[0] == ["gpu01", "gpu02"]
    said = run("--job", job, "--once", prefix=slurm.prefix, status=1).stderr
    assert "is pending" in said and "on gpu[01-02] from" in said

    slurm.ask("scontrol", "update", f"job={job}", "ReqNodeList=gpu[02-03]", "StartTime=now")
    slurm.await_queue(job, ["RUNNING gpu[02-03]"])
    slurm.await_script(job)
    hosts, said = hosts_asked(slurm, tmp_path / "c", job)
    assert hosts == ["gpu02", "gpu03"] and "also ran on gpu[01-02] from" in said
    hosts, said = hosts_asked(slurm, tmp_path / "d", job, "--from=-1h")
    assert hosts == ["gpu01", "gpu02", "gpu03"] and "also ran" not in said
    live = "--job", job, *through("env HOST={}"), *ONCE
    assert "also ran on gpu[01-02] from" in run(*live, prefix=slurm.prefix).stderr
    assert "was requeued, and sacct does not tell" in run(
        *live, prefix=(*slurm.prefix, *without("sacct", tmp_path))).stderr


@pytest.fixture
def rails(slurm, tmp_path):
    """Each node has one. The prolog and the epilog check them."""
    found = {}
    for node in "gpu01", "gpu02", "gpu03":
        found[node] = Tree(tmp_path / node).add("mlx5_0", like="mlx5-ib").hw(out_of_buffer=9)
        (slurm.folder / f"{node}.sys").symlink_to(tmp_path / node)
    return found


def drained(slurm):
    return dict(line.split(" ", 1) for line in slurm.ask("sinfo", "-hNo", "%N %E").splitlines()
                if not line.endswith(" none"))


def test_the_epilog_logs_a_warning_and_an_unknown_and_drains_only_for_a_fault(slurm, rails):
    # The job starts no step, so only PrologFlags=Alloc gives the other two nodes a baseline.
    job = slurm.run_job("gpu[01-03]")
    rails["gpu01"].pma(link_error_recovery=7)
    rails["gpu02"].hw(out_of_buffer=0)
    rails["gpu03"].pma(link_downed=1)
    slurm.ask("scancel", job)
    slurm.await_queue(job, ["CANCELLED gpu[01-03]"])
    lines = [line for line in slurm.log().splitlines() if f" job {job}: " in line]
    assert all(f" rdmatop: after job {job}: " in line for line in lines) and len(lines) == 3
    for told in "link_error_recovery rose by 7", "out_of_buffer has been reset", "link_downed rose":
        assert told in slurm.log()
    (node, reason), = drained(slurm).items()
    assert node == "gpu03" and reason.startswith("rdmatop: fault on mlx5_0/1: link_down")
    assert not list(slurm.folder.glob("*.state/*"))


def test_the_prolog_drains_a_faulty_node_and_the_job_is_not_held(slurm, rails):
    write_files(rails["gpu01"].folder, {"state": "1: DOWN"})
    job = slurm.submit("-w", "gpu01")
    wait_until(lambda: drained(slurm), "the drain")
    slurm.await_queue(job, ["PENDING"])
    assert drained(slurm)["gpu01"].startswith("rdmatop: fault on ")
    assert f"rdmatop: before job {job}: check failed: fault on " in slurm.log()
    slurm.ask("scontrol", "update", f"job={job}", "ReqNodeList=gpu02", "StartTime=now")
    slurm.await_queue(job, ["RUNNING gpu02"])
    slurm.await_script(job)
