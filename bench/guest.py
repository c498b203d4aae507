"""guest.py [PART...]: the half of the benchmark that runs in the lab, against the floor."""
import json
import os
import resource
import statistics
import subprocess
import time
import urllib.request
from datetime import datetime
from pathlib import Path
from typing import Any, Callable

from measure import RDMATOP, TOOLS, cpu_s, cpu_share, is_wanted, memory_mb, on_screen, row, running

FLOOR = str(TOOLS / "floor")
RAILS = [f"mlx5_{i}" for i in range(8)]
RECORD = [RDMATOP, "--record", os.devnull]
ROUNDS = 3


def hca(command: str) -> None:
    Path("/proc/fakehca").write_text(command)


def calls() -> dict[str, int]:
    lines = map(str.split, Path("/proc/fakehca").read_text().splitlines()[1:])
    return {name: sum(map(int, counts)) for name, *counts in lines}


def calls_during(action: Callable[[], object]) -> dict[str, int]:
    before = calls()
    action()
    return {name: count - before[name] for name, count in calls().items()}


def output(*command: str) -> list[str]:
    """By way of a file, so that no reader competes for the two processors."""
    with open("/dev/shm/output", "w+", encoding="utf-8") as file:
        subprocess.run(command, stdout=file, check=True)
        file.seek(0)
        return file.readlines()


def samples(*options: str) -> list[Any]:
    return [json.loads(line) for line in output(RDMATOP, "--json", *options)]


def driver_calls() -> None:
    made = calls_during(lambda: output(RDMATOP, "--json", "-i10ms", "-n500"))
    each = max(made.values()) / 500
    row("driver calls a port a sample, -i 10ms (at most 4.3)", f"{each:.2f}", each <= 4.3)
    made = calls_during(lambda: output(RDMATOP, "--json", "-n20", "-xmlx5_7"))
    each = max(made.values()) / 20
    row("driver calls a port a second, over 20 s (at most 12.5)", f"{each:.1f}", each <= 12.5)
    row("driver calls to a device left out (none)", str(made["mlx5_7"]), not made["mlx5_7"])


def lateness_ms(*options: str) -> list[float]:
    """How long after its end each of 20 samples arrives."""
    with subprocess.Popen([RDMATOP, "--json", "-n20", *options], stdout=subprocess.PIPE) as child:
        arrivals = [(time.time(), line) for line in child.stdout or ()]
    taken = [(at, json.loads(line)) for at, line in arrivals]
    if options and [gpu["pcie_is_estimate"] for gpu in taken[-1][1]["gpus"]] != [True] * 8:
        raise RuntimeError("the GPUs were not read")
    return [1000 * (at - datetime.fromisoformat(each["time"]).timestamp() - each["interval_s"])
            for at, each in taken]


def gpus() -> None:
    """Eight of the stand-in's, each with two calls of 20 ms in every read."""
    stand_in = TOOLS.parent / "tests/gpus/new"
    if not stand_in.exists():
        raise SystemExit("the stand-in for NVML needs its header: run make test-deps")
    Path("/dev/shm/nvml").mkdir()
    Path("/dev/nvidiactl").touch()
    for bus in range(8):
        Path(f"/dev/shm/nvml/0000:1{bus}:00.0").write_text("gpm 0\nlinks 18\n")
    os.environ.update(STAND_IN_NVML="/dev/shm/nvml", LD_LIBRARY_PATH=str(stand_in))
    late: list[list[float]] = []

    def calls_with(*options: str) -> int:
        return sum(calls_during(lambda: late.append(lateness_ms(*options))).values())

    made = calls_with(), calls_with("--gpus")
    row("driver calls to the ports in 20 s, with 8 GPUs and without (the same)",
        f"{made[1]} and {made[0]}", abs(made[1] / made[0] - 1) < 0.01)
    row("samples in that time, likewise (the same)", f"{len(late[1])} and {len(late[0])}",
        len(late[0]) == len(late[1]))
    delay_ms = statistics.median(late[1]) - statistics.median(late[0])
    row("what the GPUs add to a sample's delay (under one 20 ms call)", f"{delay_ms:.1f} ms",
        delay_ms < 20)


def floor_share() -> float:
    with running([FLOOR, "10000", "60", *RAILS], 0.5) as pid:
        return cpu_share(pid, 4)


def cpu() -> None:
    ratios = []
    for _ in range(ROUNDS):
        with running([*RECORD, "-i10ms"], 2) as pid:
            ours = cpu_share(pid, 4)
        ratios.append(ours / floor_share())
    ratio = statistics.median(ratios)
    row("CPU time over the floor's, -i 10ms --record (at most 3)", f"{ratio:.2f}", ratio <= 3)


def sample_ratio(interval_us: int, devices: list[str]) -> tuple[float, str]:
    results = []
    for _ in range(ROUNDS):
        floor = int(output(FLOOR, str(interval_us), "3", *devices)[0])
        lines = output(RDMATOP, "--record", "-", f"-i{interval_us}us", "--duration", "3",
                       "-d", ",".join(devices))
        ours = sum('"type":"frame"' in line for line in lines) - 1
        results.append((ours / floor, f"{ours / floor:.2f} ({ours} to {floor})"))
    return sorted(results)[ROUNDS // 2]


def pace() -> None:
    ratio, text = sample_ratio(1000, RAILS[:1])
    row("samples over the floor's, -i 1ms, one port (at least 0.9)", text, ratio >= 0.9)
    for rail in RAILS:
        hca(f"fault {rail} fw_us=200")
    ratio, text = sample_ratio(5000, RAILS)
    for rail in RAILS:
        hca(f"fault {rail} fw_us=0")
    row("samples over the floor's, -i 5ms, 200 us a call (at least 3)", text, ratio >= 3)


def bursts() -> None:
    hca("set mlx5_0 1 port_xmit_data on_ms=20 off_ms=80")
    rates = [sample["ports"][0]["tx_gbps"] or 0 for sample in samples("-i5ms", "-n600", "-dmlx5_0")]
    hca("set mlx5_0 1 port_xmit_data on_ms=0 off_ms=0")
    row("highest sample of 320 Gb/s bursts, -i 5ms (within 10%)", f"{max(rates):.1f} Gb/s",
        abs(max(rates) - 320) <= 32)


def burst_cost() -> None:
    ratios, reads = [], []
    for _ in range(ROUNDS):
        with running([*RECORD, "--bursts"], 3) as pid:
            before, began = calls()["mlx5_0"], time.monotonic()
            ours = cpu_share(pid, 8)
            reads.append((calls()["mlx5_0"] - before) / (time.monotonic() - began) / 100)
        with running(["env", "BYTES_ONLY=1", FLOOR, "10000", "60", *RAILS], 1) as pid:
            ratios.append(ours / cpu_share(pid, 8))
    each, ratio = statistics.median(reads), statistics.median(ratios)
    row("driver calls a port a read, --bursts (at most 2.2)", f"{each:.2f}", each <= 2.2)
    row("CPU time over a floor of two files, --bursts (at most 2)", f"{ratio:.2f}", ratio <= 2)


def time_of(option: str) -> float:
    times = []
    for _ in range(5):
        began = time.monotonic()
        output(RDMATOP, option)
        times.append(time.monotonic() - began)
    return statistics.median(times)


def once() -> None:
    took, loading = time_of("--once"), time_of("--version")
    row("--once (at most 1.1 s)", f"{took:.3f} s, of which {loading:.3f} s is loading the program",
        took <= 1.1)


def resident(most_mb: int, settle_s: float) -> None:
    with running(RECORD, settle_s) as pid, on_screen("/run", [RDMATOP], settle_s + 5) as screen:
        sizes = memory_mb(pid), memory_mb(screen)
    row(f"resident memory, {len(calls())} ports, --record and the screen (at most {most_mb} MB)",
        f"{sizes[0]:.1f} and {sizes[1]:.1f} MB", max(sizes) <= most_mb)


def memory() -> None:
    resident(8, 2)
    counter = Path("/dev/shm/allocations")
    counter.write_bytes(bytes(8))
    with running(["env", f"ALLOCATIONS={counter}", f"LD_PRELOAD={TOOLS}/allocations.so", *RECORD,
                  "--json", "-i10ms"], 15):
        before = int.from_bytes(counter.read_bytes(), "little")
        time.sleep(10)
        made = int.from_bytes(counter.read_bytes(), "little") - before
    # A buffer still grows when a stall brings it to a new high.
    row("allocations in 1,000 samples of --record --json (none a sample: under 10)",
        f"{made}, after {before} at the start", 0 < before and made < 10)


def peers() -> None:
    floor_s = floor_share() / 100
    exporter = ["prometheus-node-exporter", "--collector.disable-defaults",
                "--collector.infiniband", "--web.disable-exporter-metrics",
                "--web.listen-address=127.0.0.1:9100"]
    with running(exporter, 8) as pid:
        def scrape(times: int) -> None:
            for _ in range(times):
                urllib.request.urlopen("http://127.0.0.1:9100/metrics").read()
        scrape(2)
        before = cpu_s(pid)
        made = calls_during(lambda: scrape(10))
        ratio = (cpu_s(pid) - before) / 10 / floor_s
    row("node_exporter: driver calls a port a sample; time over the floor's",
        f"{made['mlx5_0'] / 10:.0f}; {ratio:.0f}")
    before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    made = calls_during(lambda: [output("rdma", "statistic", "show") for _ in range(10)])
    ratio = (sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before) / 10 / floor_s
    row("rdma statistic, which gives no traffic on mlx5: the same",
        f"{made['mlx5_0'] / 10:.0f}; {ratio:.0f}")


def cost_a_port(settle_s: float) -> float:
    with running(RECORD, settle_s) as pid:
        return cpu_share(pid, 12) / len(calls())


def scale() -> None:
    few = cost_a_port(3)
    for rail in RAILS:
        hca(f"del {rail}")
    subprocess.run(["gpu-node", "512"], check=True)
    lines = output("prlimit", "--nofile=1024:1024", RDMATOP, "--json", "-n2", "-i3")
    rates = [port["tx_gbps"] or 0 for port in json.loads(lines[-1])["ports"]]
    right = sum(abs(rate - 320) <= 3.2 for rate in rates)
    row("ports within 1% under a limit of 1,024 files (all 512)", str(right), right == 512)
    resource.setrlimit(resource.RLIMIT_NOFILE, (65536, 65536))
    ratio = cost_a_port(15) / few
    row("CPU time a port, 512 ports over 8 (at most 1.5)", f"{ratio:.2f}", ratio <= 1.5)
    resident(64, 12)


if __name__ == "__main__":
    subprocess.run(["gpu-node"], check=True)
    for part in (driver_calls, gpus, cpu, pace, bursts, burst_cost, once, memory, peers, scale):
        if is_wanted(part.__name__):
            part()
