"""Processes and their QPs on Soft-RoCE, watched without privilege."""
import json
import os
import re
import shutil
import signal
import statistics
import subprocess
import sys
import time
from pathlib import Path

import pytest

import support
from support import run, samples, wait_until
from support.cluster import Cluster
from support.gpus import BUILT, needs_nvml
from support.guest import UNPRIVILEGED, known, program, retry, sh
from support.terminal import Terminal
from support.watch import Watch

TRACING = Path("/sys/kernel/tracing")


class Jobs:
    """The programs that a test starts, which end with it."""

    def __init__(self):
        self.started = []
        self.qp_user = shutil.copy(program("qp_user"), Path(support.RDMATOP).parent)

    def start(self, *words, **options):
        self.started.append(subprocess.Popen(list(map(str, words)), stdout=subprocess.PIPE,
                                             text=True, **options))
        return self.started[-1]

    def user(self, *args, prefix=UNPRIVILEGED, **variables):
        """A qp_user that is ready, with the numbers of its first and last QP in .qpns."""
        job = self.start(*prefix, self.qp_user, *args, env={**os.environ, **variables})
        job.qpns = list(map(int, job.stdout.readline().split()))
        assert job.qpns
        return job

    def perftest(self, name, *args):
        """A client and its server."""
        port = 18515 + len(self.started)
        words = (name, "-d", "rxe0", "-x", 1, "-F", "-p", port, "-D", 600, *args)
        server = self.start(*words)
        wait_until(lambda: sh(f"ss -Hltn 'sport = :{port}'"), "the server")
        return self.start(*words, "127.0.0.1"), server

    def end(self):
        for job in self.started:
            job.kill()
        for job in self.started:
            job.communicate()


@pytest.fixture
def jobs():
    sh("soft-roce; chmod a+rw /dev/infiniband/*")
    started = Jobs()
    yield started
    started.end()


@pytest.fixture
def queries():
    """A function that gives the kernel's own count of the QPs queried so far, or the PDs listed."""
    # With record-cmd, tracing patches the running scheduler, which can panic a kernel in QEMU.
    sh(f"mountpoint -q {TRACING} || mount -t tracefs none {TRACING}; cd {TRACING}\n"
       "echo 0 >options/record-cmd\n"
       "echo p:qp ib_query_qp >kprobe_events; echo p:pd fill_res_pd_entry >>kprobe_events\n"
       "echo 1 >events/kprobes/enable")
    yield lambda kind="qp": int(
        re.search(rf"{kind} +(\d+)", (TRACING / "kprobe_profile").read_text())[1])
    sh(f"cd {TRACING}; echo 0 >events/kprobes/enable; : >kprobe_events")


def row(sample, job):
    """The job's one row, or an empty one."""
    rows = [each for each in sample["processes"] if each["pid"] == job.pid]
    assert len(rows) <= 1
    return rows[0] if rows else {}


def rates(taken, job, key):
    return known(row(sample, job).get(key) for sample in taken)


def share(taken, job, key):
    """The job's packets as a share of those that the port sent."""
    pairs = [(row(sample, job)[key], sample["ports"][0]["tx_pps"]) for sample in taken]
    pairs = [pair for pair in pairs if None not in pair]
    assert len(pairs) > len(taken) / 2
    return sum(own for own, _ in pairs) / sum(port for _, port in pairs)


@pytest.mark.parametrize("name, options, kind, qp_count", [
    pytest.param("ib_write_bw", ("-q", 3), "RC", 3, marks=pytest.mark.both_kernels),
    ("ib_read_bw", ("-o", 1), "RC", 1),
    ("ib_send_bw", (), "RC", 1),
    ("ib_send_bw", ("-c", "UD", "-s", 1024), "UD", 1),
])
def test_perftest_moves_the_psns_as_fast_as_the_port(jobs, name, options, kind, qp_count):
    client, server = jobs.perftest(name, "-t", 4, *options)

    def measure():
        taken = watch.take(3)
        assert share(taken, client, "sq_pps") == pytest.approx(1, rel=0.05)
        if kind == "UD":
            assert not rates(taken, server, "rq_pps")
        else:
            assert share(taken, server, "rq_pps") == pytest.approx(1, rel=0.05)
            assert set(rates(taken, client, "rq_pps")) == {0}
        assert set(rates(taken, server, "sq_pps")) == {0}
        return row(taken[-1], client), row(taken[-1], server)

    with Watch("--qps", prefix=UNPRIVILEGED) as watch:
        watch.until(lambda sample: row(sample, client).get("sq_pps"), "traffic")
        sender, receiver = retry(measure)
    for own in sender, receiver:
        assert (own["qp_count"], own["user"], own["device"]) == (qp_count, "root", "rxe0")
        assert own["command"].startswith(name)
        assert {qp["type"] for qp in own["qps"]} == {kind}
    if kind == "RC":
        assert {qp["peer_qpn"] for qp in sender["qps"]} == {qp["qpn"] for qp in receiver["qps"]}


@pytest.mark.both_kernels
def test_two_jobs_are_told_apart_and_a_stopped_one_is_idle(jobs):
    slow, fast = jobs.user("-r", 100), jobs.user("-r", 300)

    def measure():
        taken = watch.take(3)
        for job, rate in (slow, 100), (fast, 300):
            for key in "sq_pps", "rq_pps":
                assert statistics.median(rates(taken, job, key)) == pytest.approx(rate, rel=0.05)
        assert [each["pid"] for each in taken[-1]["processes"]] == [fast.pid, slow.pid, None]

    with Watch("--qps", prefix=UNPRIVILEGED) as watch:
        retry(measure)
        fast.send_signal(signal.SIGSTOP)
        sample = watch.until(lambda sample: (row(sample, fast)["qps"][0]["idle_s"] or 0) >= 1)
    assert (row(sample, fast)["sq_pps"], row(sample, fast)["rq_pps"]) == (0, 0)
    assert row(sample, slow)["sq_pps"] > 0 and row(sample, slow)["qps"][0]["idle_s"] == 0


@pytest.mark.both_kernels
def test_who_owns_what(jobs):
    settings = {"SLURM_JOB_ID": "81723", "SLURM_PROCID": "1", "RANK": "3", "TOKEN": "hunter2"}
    ours = jobs.user("-q", 2, "-e", "\x1b[2J\n", **settings)
    roots = jobs.user(prefix=(), **settings)
    threaded = jobs.user("-q", 4, "-t")
    sample, = samples("--once", "--qps", prefix=UNPRIVILEGED)
    keys = ("uid", "user", "job", "rank", "qp_count", "mr_bytes", "sq_pps")
    assert [row(sample, ours)[key] for key in keys] == [65534, "nobody", "81723", 3, 2, 65536, 0]
    assert [row(sample, roots)[key] for key in keys] == [0, "root", None, None, 1, 65536, 0]
    assert row(sample, ours)["command"] == f"{jobs.qp_user} -q 2 -e ?[2J?"
    assert row(sample, threaded)["qp_count"] == 4
    assert [each["command"] for each in sample["processes"] if not each["pid"]] == ["[ib_core]"]
    assert "hunter2" not in str(sample)

    with Terminal(prefix=UNPRIVILEGED) as terminal:
        terminal.expect("rxe0/1")
        terminal.press("2")
        terminal.expect(rf"^X +{ours.pid} ", rf"^  +{roots.pid} ")
        terminal.press("Home", "Enter")
        terminal.expect(rf"^X +{ours.qpns[1]} .* ERR .*\n  +{ours.qpns[0]} .* RTS ")
        ours.kill()
        terminal.expect("This process has gone")


@needs_nvml
def test_a_process_is_shown_with_its_gpu(jobs, tmp_path):
    """The lab has no PCI bus, so the GPUs are those that NVML lists."""
    job = jobs.user()
    (tmp_path / "0000:1a:00.0").touch()
    (tmp_path / "0000:1b:00.0").write_text(f"pid {job.pid}\n")
    Path("/dev/nvidiactl").touch()
    try:
        sample = samples("-n2", "--processes", "--gpus", env={
            **os.environ, "STAND_IN_NVML": str(tmp_path), "LD_LIBRARY_PATH": str(BUILT / "new")})[1]
    finally:
        Path("/dev/nvidiactl").unlink()
    assert row(sample, job)["gpus"] == [1] and sample["gpus"][1]["busy_share"] == 0.87
    assert samples("--topology", prefix=UNPRIVILEGED)[0]["paths"] == []


@pytest.mark.both_kernels
def test_owners_in_another_pid_namespace_share_one_row(jobs):
    jobs.user("-q", 2, "-r", 100)
    jobs.user("-q", 3)
    sample, = samples("--once", "--processes",
                      prefix=("unshare", "--pid", "--fork", "--mount-proc", *UNPRIVILEGED))
    assert [(each["pid"], each["command"], each["qp_count"]) for each in sample["processes"]] == [
        (None, "[unknown]", 5), (None, "[ib_core]", 1)]
    assert sample["processes"][0]["sq_pps"] > 0


def test_a_qp_that_the_rdma_cm_knows_has_its_peers_address(jobs):
    job = jobs.user("-q", 2)
    sh("ip address add 192.0.2.1/32 dev roce0; ip address add 192.0.2.2/32 dev roce0")
    wait_until(lambda: "c000:0202" in sh("cat /sys/class/infiniband/rxe0/ports/1/gids/[1-4]"),
               "its GID")
    tie = jobs.start(sys.executable, Path(__file__).with_name("cm_connect.py"), "192.0.2.1",
                     "192.0.2.2", job.qpns[0])
    assert tie.stdout.readline()
    sample, = samples("--once", "--qps", "-i", "100ms", prefix=UNPRIVILEGED)
    assert [qp["peer_address"] for qp in row(sample, job)["qps"]] == ["192.0.2.2", None]


def test_processes_that_come_and_go_make_no_spike(jobs):
    with (Watch("--processes", "-i", "250ms", prefix=UNPRIVILEGED) as watch,
          Terminal(prefix=UNPRIVILEGED) as terminal):
        terminal.expect("rxe0/1")
        terminal.press("2")
        for _ in range(2):
            jobs.user("-q", 5, "-r", 200).kill()
            job = jobs.user("-r", 200)
            terminal.expect(rf"^ +{job.pid} ")
            watch.until(lambda sample: row(sample, job).get("sq_pps"), "its rate")
            job.kill()
        terminal.expect(r"\[ib_core\]", without="nobody")
    assert max(each["sq_pps"] or 0 for taken in watch.samples for each in taken["processes"]) < 1000


def test_no_qp_is_queried_unless_processes_are_shown(jobs, queries):
    jobs.user("-r", 100)
    run("-n", 2, "-i", "200ms", "--counters", prefix=UNPRIVILEGED)
    with Terminal("-i", "200ms", prefix=UNPRIVILEGED) as terminal:
        terminal.expect(r"rxe0/1 .*ACTIVE .* \d+ ")
        assert queries() == 0
        terminal.press("2")
        terminal.expect("qp_user|/run/")
        assert queries() > 0


def test_an_option_reads_qps_on_an_old_kernel_and_says_so_once(jobs, queries, old_kernel):
    jobs.user()
    options = ("-n", 3, "-i", "100ms", "--json")
    assert run(*options, "--counters", prefix=old_kernel).stderr == "" and queries() == 0
    done = run(*options, "--processes", prefix=old_kernel)
    assert done.stderr.count("CVE-2026-92512") == 1 and "qp_user" in done.stdout
    assert run(*options, "--processes", prefix=UNPRIVILEGED).stderr == ""


@pytest.mark.parametrize("source", ["/dev/null", "unreadable"])
def test_symbols_that_cannot_be_read_are_not_taken_for_a_missing_fix(jobs, tmp_path, source):
    (tmp_path / "unreadable").touch(0)
    hidden = ("unshare", "--mount", "sh", "-ec",
              f'mount --bind {tmp_path / source} /proc/kallsyms; exec "$@"', "sh", *UNPRIVILEGED)
    said = run("--once", "-i", "100ms", "--processes", prefix=hidden).stderr
    assert "/proc/kallsyms cannot be read" in said and "shows no fix" not in said


def test_on_an_old_kernel_the_screen_shows_owners_and_asks_before_it_reads_qps(
        jobs, queries, old_kernel, tmp_path):
    job = jobs.user("-q", 3)
    options = {"prefix": old_kernel, "size": (100, 50), "env": {"XDG_CONFIG_HOME": str(tmp_path)}}
    with Terminal("-i", "250ms", **options) as terminal:
        terminal.expect("rxe0/1 .*ACTIVE")
        terminal.press("w")
        terminal.expect(f"{job.pid} ")
        terminal.press("Enter")
        terminal.expect("Processes.*QPs are not read", f"{job.pid} ")
        terminal.press("2", "s")
        terminal.expect(rf"^ +{job.pid} .* rxe0 +- +65\.5 kB +- +- ",
                        "shows no fix for CVE-2026-92512")
        for key in "Enter", "R":
            terminal.press(key)
            terminal.expect("Press y")
            terminal.press("Enter")
            terminal.expect("QPs are not read", without="Press y")
        assert (queries(), queries("pd")) == (0, 0)
        terminal.press("R")
        terminal.expect("Press y")
        terminal.press("y")
        terminal.expect(rf"^ +{job.pid} .* rxe0/1 +3 ", "CVE-2026-92512", without="not read")
        assert queries() > 0 and queries("pd") > 0
        terminal.press("1", "2")
        terminal.expect("QPs are not read")

    # The first run has saved its sort, and not its answer.
    before = queries()
    assert "processes" in (tmp_path / "rdmatop/settings").read_text()
    with Terminal("-i", "250ms", **options) as terminal:
        terminal.expect("rxe0/1 .*ACTIVE")
        terminal.press("2")
        terminal.expect(f"{job.pid} ", "QPs are not read")
    assert queries() == before


def test_each_host_with_an_old_kernel_is_asked_about(jobs, queries, old_kernel, tmp_path):
    job, cluster = jobs.user("-q", 3), Cluster(tmp_path / "cluster")
    with Terminal(*cluster.options("one,two"), "-i", "250ms", prefix=old_kernel) as terminal:
        terminal.expect("one +ok", "two +ok")
        terminal.press("2")
        terminal.expect("^rdmatop +one ", rf"^ +{job.pid} .* rxe0 +- ", "QPs are not read")
        assert queries() == 0
        terminal.press("R")
        terminal.expect("Press y")
        terminal.press("y")
        terminal.expect(rf"^ +{job.pid} .* rxe0/1 +3 ")
        terminal.press("4", "Down", "2")
        terminal.expect("^rdmatop +two ", rf"^ +{job.pid} .* rxe0 +- ", "QPs are not read")


def test_a_ports_detail_reads_qps_on_a_kernel_with_the_fix(jobs):
    jobs.user()
    with Terminal("-i", "250ms", prefix=UNPRIVILEGED) as terminal:
        terminal.expect("rxe0/1 .*ACTIVE")
        terminal.press("Enter")
        terminal.expect(r"Processes.*\d in all", without="not read")


def test_ten_thousand_qps_keep_to_the_budget_and_leave_the_screen_responsive(jobs, queries):
    job = jobs.user("-q", 10000, prefix=())
    with Terminal(prefix=UNPRIVILEGED) as terminal:
        terminal.expect("rxe0/1")
        began = time.monotonic()
        terminal.press("2")
        terminal.expect(r"rxe0: \d+ of 10001 QPs listed; idle ones refresh slowly, every 1\d")
        terminal.expect(rf"^ +{job.pid} .* 10000 ", timeout=60)
        # Half a second's allowance is saved up, and a dump comes in datagrams of some 400 QPs.
        assert 10000 <= queries() <= 2000 * (time.monotonic() - began) + 2000
        terminal.press("Home", "Enter")

        def jump():
            for key, qpn in zip(("Home", "End"), job.qpns):
                terminal.press(key)
                terminal.expect(rf"^ +{qpn} .* RC ", timeout=2)

        retry(jump)
        terminal.expect(r"\bLIVE\b")


def test_what_a_qp_did_while_nobody_looked_is_not_shown_as_now(jobs):
    # One write at a time, so that none is left to drain once the port shows 0.
    client, _ = jobs.perftest("ib_write_bw", "-t", 1)
    sending = rf"^ +{client.pid} .* \d[\d.]*k +\S+ .*ib_write_bw"
    # At 1 s, the scan's first result could be replaced before any frame has it.
    with Terminal("-i200ms", "--columns=label,tx_pps,rx_pps", size=(140, 30)) as terminal:
        terminal.expect("rxe0/1")
        terminal.press("2")
        terminal.expect(sending)
        terminal.press("1")
        terminal.expect("TX pps")
        client.send_signal(signal.SIGSTOP)
        terminal.expect(r"^. rxe0/1 +0 +0$")
        terminal.press("2")
        rates = rf"^ +{client.pid} .*B +(\d\S*) +(\d\S*) .*ib_write_bw"
        text = terminal.expect(rates)
        assert re.search(rates, text, re.M).groups() == ("0", "0"), text


def test_a_stopped_rank_is_the_suspect_of_a_hang(jobs):
    jobs.user("-r", 0, SLURM_JOB_ID="7", SLURM_PROCID="0")
    stopped = jobs.user("-r", 0, SLURM_JOB_ID="7", SLURM_PROCID="1")
    stopped.send_signal(signal.SIGSTOP)
    report, = samples("--diagnose", "--duration", 5, prefix=UNPRIVILEGED)
    stalled, = report["episodes"]
    assert (stalled["id"], stalled["severity"]) == ("job_stalled", "warning")
    assert stalled["suspects"][0]["why"].startswith(f"Process {stopped.pid} (rank 1) is stopped")
    assert report["jobs"][0]["job"] == "7"


def test_another_users_ranks_are_found_without_their_qps(jobs):
    user = jobs.user("-r", 0, RANK="3")
    user.send_signal(signal.SIGSTOP)

    def ranks(**options):
        lines = run("--bursts", "-n", 3, "--record", "-", **options).stdout.splitlines()
        assert not any('"census"' in line for line in lines)
        found = [json.loads(line)["ranks"]["list"] for line in lines if '"ranks"' in line]
        return {each[0]: each[1:] for each in found[-1]}[user.pid]

    number, halt, _, channel, on_cpu_us, *_ = ranks()
    assert (number, halt, channel) == (3, 1, "do_signal_stop") and on_cpu_us > 0
    number, halt, _, channel, on_cpu_us, *_ = ranks(prefix=("setpriv", "--reuid=1234"))
    assert (number, halt, channel) == (-1, 1, "") and on_cpu_us > 0
