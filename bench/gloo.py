"""Real training without RDMA: PyTorch's gloo between network namespaces, over shaped links.

As root, with a Python that has torch:
    make bench-gloo [PARTS='ddp-hang fsdp-cpu-quota'] [GLOO_RUNS=10]
If $KEEP names a folder, recordings are left there, and those that are there already are replayed.
"""
import contextlib
import dataclasses
import json
import os
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parent.parent
RDMATOP = os.environ.get("RDMATOP", str(ROOT / "rdmatop"))
HOSTS, RAILS, LINK_MBPS = 4, 2, 300
HEALTHY_S, WATCH_S = 35, 85
CULPRIT, LEAST_RIGHT = 2, 0.9
PREFIX = f"rt{os.getpid() % 10000}"

# sshd's stand-in gives each host its own tree, and beside that a proc with only its own rank.
REACH = '#!/bin/sh\nhost=$1; shift; exec "$@" --sysfs "${0%/*}/$host/sys"\n'


@dataclasses.dataclass
class Job:
    folder: Path
    stack: contextlib.ExitStack
    ranks: list["subprocess.Popen[str]"]


def sh(command: str) -> None:
    subprocess.run(command.split(), check=True)


def shape(host: int, rail: int, mbps: int) -> None:
    sh(f"tc -n {PREFIX}h{host} qdisc replace dev rail{rail} root tbf rate {mbps}mbit "
       "burst 128kb limit 16mb")


def add_link(folder: Path, host: int, rail: int) -> None:
    end, space = f"{PREFIX}h{host}r{rail}", f"{PREFIX}h{host}"
    sh(f"ip link add {end} type veth peer name rail{rail} netns {space}")
    sh(f"ip link set {end} master {PREFIX}b{rail} up")
    sh(f"ip -n {space} address add 198.51.100.{16 * rail + host + 1}/28 dev rail{rail}")
    sh(f"ip -n {space} link set rail{rail} up")
    shape(host, rail, LINK_MBPS)
    port = folder / f"gpu{host}/sys/class/infiniband/mlx5_{rail}/ports/1"
    (port / "hw_counters").mkdir(parents=True)
    for name, text in {"state": "4: ACTIVE", "phys_state": "5: LinkUp", "link_layer": "Ethernet",
                       "rate": f"{LINK_MBPS / 1000} Gb/sec (1X SDR)", "../../board_id": "veth",
                       "hw_counters/lifespan": "0"}.items():
        (port / name).write_text(text + "\n")
    # What the bridge's end receives, the host has sent.
    for own, other in ("tx", "rx"), ("rx", "tx"):
        (port / f"hw_counters/{own}_bytes").symlink_to(
            f"/sys/class/net/{end}/statistics/{other}_bytes")


def start_rank(job: Job, python: str, workload: str, host: int) -> None:
    log = job.stack.enter_context(open(f"{os.environ.get('KEEP', job.folder)}/ranks.log", "a"))
    rank = job.stack.enter_context(subprocess.Popen(
        ["ip", "netns", "exec", f"{PREFIX}h{host}", python, "-B", str(ROOT / "bench/gloo_rank.py"),
         workload, str(RAILS), str(job.folder)], stdout=subprocess.PIPE, stderr=log, text=True,
        env={**os.environ, "RANK": str(host), "WORLD_SIZE": str(HOSTS)}))
    job.stack.callback(rank.kill)
    job.ranks.append(rank)
    for link, target in (f"proc/{rank.pid}", f"/proc/{rank.pid}"), ("sys/fs", "/sys/fs"):
        (job.folder / f"gpu{host}" / link).parent.mkdir(exist_ok=True)
        (job.folder / f"gpu{host}" / link).symlink_to(target)


@contextlib.contextmanager
def running_job(python: str, workload: str) -> Iterator[Job]:
    with tempfile.TemporaryDirectory() as path, contextlib.ExitStack() as stack:
        job = Job(Path(path), stack, [])
        for rail in range(RAILS):
            sh(f"ip link add {PREFIX}b{rail} up arp off type bridge")
            stack.callback(sh, f"ip link delete {PREFIX}b{rail}")
        for host in range(HOSTS):
            sh(f"ip netns add {PREFIX}h{host}")
            stack.callback(sh, f"ip netns delete {PREFIX}h{host}")
            sh(f"ip -n {PREFIX}h{host} link set lo up")
            for rail in range(RAILS):
                add_link(job.folder, host, rail)
                stack.callback(sh, f"ip link delete {PREFIX}h{host}r{rail}")
        for host in range(HOSTS):
            start_rank(job, python, workload, host)
        for rank in job.ranks:
            assert rank.stdout and rank.stdout.readline(), f"{python} did not start a rank"
        yield job


def set_quota(job: Job) -> None:
    """The rank gets a twentieth of a CPU, in a cgroup of its own."""
    rank, is_v1 = job.ranks[CULPRIT], Path("/sys/fs/cgroup/cpu/cpu.cfs_quota_us").exists()
    group = Path("/sys/fs/cgroup/cpu" if is_v1 else "/sys/fs/cgroup", PREFIX)
    group.mkdir()
    job.stack.callback(group.rmdir)
    job.stack.callback(rank.wait)
    job.stack.callback(rank.kill)
    (group / ("cpu.cfs_quota_us" if is_v1 else "cpu.max")).write_text("5000")
    (group / "cgroup.procs").write_text(str(rank.pid))


def start_neighbours(job: Job) -> None:
    """The hosts share this machine's CPUs, so the neighbours get one that only their rank uses."""
    *others, own = sorted(os.sched_getaffinity(0))
    for host, rank in enumerate(job.ranks):
        for thread in os.listdir(f"/proc/{rank.pid}/task"):
            os.sched_setaffinity(int(thread), [own] if host == CULPRIT else others)
    for _ in range(8):
        neighbour = job.stack.enter_context(subprocess.Popen(["sh", "-c", "while :; do :; done"]))
        job.stack.callback(neighbour.kill)
        os.sched_setaffinity(neighbour.pid, [own])


def sleep_for(seconds: float) -> Callable[[Job], object]:
    return lambda job: (job.folder / f"sleep{CULPRIT}").write_text(str(seconds))


def slow_links(job: Job, rails: list[int]) -> None:
    for rail in rails:
        shape(CULPRIT, rail, LINK_MBPS * 4 // 10)


# What is done to the job; the verdict that is right; and whether the host must be named.
Fault = tuple[Callable[[Job], object], list[str], bool]
FAULTS: dict[str, Fault] = {
    "healthy": (lambda job: None, [], False),
    "sleeping-rank": (sleep_for(0.5), ["job_slowed"], True),
    "cpu-quota": (set_quota, ["job_slowed"], True),
    "busy-neighbour": (start_neighbours, ["job_slowed"], True),
    # gloo chooses which of the rails carries most of a model's bytes.
    "slow-link": (lambda job: slow_links(job, list(range(RAILS))), ["slow_rail"], False),
    "hang": (sleep_for(1000), ["job_stalled"], True),
}
CASES: dict[str, Fault] = {
    **{f"{workload}-{name}": fault for workload in ("ddp", "fsdp")
       for name, fault in FAULTS.items()},
    "rails-slow-link": (lambda job: slow_links(job, [1]), ["slow_rail"], False),
    "rails-stopped-rank": (lambda job: job.ranks[CULPRIT].send_signal(signal.SIGSTOP),
                           ["job_stalled"], True),
}


def record(name: str, python: str, recording: Path) -> None:
    with running_job(python, name.split("-")[0]) as job:
        reach = job.folder / "reach"
        reach.write_text(REACH)
        reach.chmod(0o755)
        with subprocess.Popen(
                [RDMATOP, "--hosts", f"gpu[0-{HOSTS - 1}]", "--exec", f"{reach} {{}}",
                 "--remote-path", RDMATOP, "--bursts", "--duration", str(WATCH_S),
                 "--record", str(recording)]):
            time.sleep(HEALTHY_S)
            CASES[name][0](job)


def diagnose(name: str, python: str, recording: Path) -> Any:
    if not recording.exists():
        record(name, python, recording)
    return json.loads(subprocess.check_output(
        [RDMATOP, "--replay", str(recording), "--diagnose", "--json"]))


def main() -> int:
    runs, right, wrongly_named = [], 0, 0
    for number in range(int(os.environ.get("RUNS") or 1)):
        runs += [(name, number) for name in sys.argv[2:] or CASES]
    with tempfile.TemporaryDirectory() as scratch:
        for name, number in runs:
            report = diagnose(name, sys.argv[1],
                              Path(os.environ.get("KEEP", scratch), f"{name}-{number}.rec"))
            verdicts = [each for each in report["episodes"] if each["severity"] != "info"]
            named = {suspect["host"] for each in verdicts for suspect in each["suspects"]}
            _, expected, must_name = CASES[name]
            is_wrong = bool(named - {f"gpu{CULPRIT}"} or (named and not expected))
            is_right = (not is_wrong and sorted({each["id"] for each in verdicts}) == expected
                        and bool(named or not must_name) and len(report["jobs"]) == 1)
            right += is_right
            wrongly_named += is_wrong
            print(f"{name}: {'right' if is_right else 'WRONG'}; steps of",
                  [each["step_s"] for each in report["jobs"]],
                  [each["message"] for each in verdicts], flush=True)
    print(f"{right} of {len(runs)} right, and a wrong host named in {wrongly_named}")
    return right < LEAST_RIGHT * len(runs) or wrongly_named > 0


if __name__ == "__main__":
    sys.exit(main())
