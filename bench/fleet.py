"""fleet.py [PART...]: many hosts, from Prometheus and from recordings."""
import contextlib
import http.server
import json
import os
import re
import resource
import subprocess
import sys
import tempfile
import threading
import time
import urllib.parse
from pathlib import Path
from typing import Iterator, Sequence

from measure import RDMATOP, ROOT, cpu_s, is_wanted, memory_mb, row
from screen import keys_rows, screen

sys.path.append(str(ROOT / "tests"))
from support.fleets import Host, fleet  # type: ignore[import]  # noqa: E402
from support.nodes import make  # type: ignore[import]  # noqa: E402
from support.servers import prometheus, without_proxy  # type: ignore[import]  # noqa: E402

# What Debian's node_exporter gives for a port, and rdmatop asks for.
TRAFFIC = {"port_data_transmitted_bytes": 25e9, "port_data_received_bytes": 25e9,
           "port_packets_transmitted": 6e6, "port_packets_received": 6e6, "port_transmit_wait": 1e4}
LEVELS = {"state_id": 4, "physical_state_id": 5, "rate_bytes_per_second": 50 * 10**9}
ERRORS = ("link_downed", "link_error_recovery", "symbol_error", "port_errors_received",
          "port_receive_remote_physical_errors", "port_receive_switch_relay_errors",
          "local_link_integrity_errors", "excessive_buffer_overrun_errors",
          "port_discards_transmitted", "port_constraint_errors_transmitted",
          "port_constraint_errors_received")
START = int(time.time()) // 7200 * 7200 - 7200
PHASES = 16


def series_of_host(times: Sequence[float]) -> Iterator[tuple[str, dict[str, str], list[int]]]:
    """The name, the labels and the values at these times, of each series of 8 ports."""
    ones = [1] * len(times)
    yield "up", {}, ones
    yield "node_scrape_collector_success", {"collector": "infiniband"}, ones
    for number in range(8):
        port = {"device": f"mlx5_{number}", "port": "1"}
        yield "node_infiniband_info", {"device": port["device"], "board_id": "MT_0000000838"}, ones
        for name, value in {**LEVELS, **{f"{name}_total": 0 for name in ERRORS}}.items():
            yield f"node_infiniband_{name}", port, [value] * len(times)
        for name, rate in TRAFFIC.items():
            yield (f"node_infiniband_{name}_total", port,
                   [int((at - START + 86400) * rate) for at in times])


def instance_of(host: int) -> str:
    return f"gpu{host:05}:9100"


class StandIn(http.server.BaseHTTPRequestHandler):
    """Answers as Prometheus does. The real one needs many gigabytes for 2.6 million series."""
    hosts, interval = 0, 0

    def do_POST(self) -> None:
        form = urllib.parse.parse_qs(self.rfile.read(int(self.headers["Content-Length"])).decode())
        query, end, parts = form["query"][0], float(form["time"][0]), []
        if query.startswith("{"):
            length = int(re.findall(r"\[(\d+)ms\]", query)[0]) / 1000
            made: dict[int, str] = {}
            for host in map(int, re.findall(r"gpu(\d+):9100", query)):
                if host % PHASES not in made:
                    made[host % PHASES] = self.host_text(query, host % PHASES, end - length, end)
                parts.append(made[host % PHASES].replace("@", instance_of(host)))
        elif "(count_over_time(node_infiniband_state_id" in query:
            parts = [json.dumps({"metric": {"instance": instance_of(host), "job": "node"},
                                 "value": [end, "8"]}) for host in range(self.hosts)]
        self.send_response(200)
        self.end_headers()
        self.wfile.write(('{"status":"success","data":{"result":[%s]}}' % ",".join(parts)).encode())

    def host_text(self, query: str, phase: int, first: float, last: float) -> str:
        steps = range(int(first // self.interval), int(last // self.interval) + 1)
        times = [at for step in steps
                 if first <= (at := (step + phase / PHASES) * self.interval) <= last]
        return ",".join(json.dumps(
            {"metric": {"__name__": name, **labels, "instance": "@", "job": "node"},
             "values": [[at, str(value)] for at, value in zip(times, values)]},
            separators=(",", ":")) for name, labels, values in series_of_host(times)
            if name in query)

    def log_message(self, format: str, *args: object) -> None:
        pass


@contextlib.contextmanager
def stand_in(hosts: int, interval: int) -> Iterator[str]:
    StandIn.hosts, StandIn.interval = hosts, interval
    with http.server.HTTPServer(("127.0.0.1", 0), StandIn) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


def children_cpu_s(pid: int) -> float:
    fields = Path(f"/proc/{pid}/stat").read_text().rsplit(")", 1)[1].split()
    return (int(fields[13]) + int(fields[14])) / os.sysconf("SC_CLK_TCK")


def fleet_screen(folder: str) -> None:
    with stand_in(16384, 30) as url, screen(folder, ["--prometheus", url]) as shown:
        shown.wait_for(b"LIVE", 600)
        cpu, wall = cpu_s(shown.pid) + children_cpu_s(shown.pid), time.monotonic()
        while time.monotonic() < wall + 120:
            shown.drain(0)
            time.sleep(0.2)
        share = (cpu_s(shown.pid) + children_cpu_s(shown.pid) - cpu) / (time.monotonic() - wall)
        row("the screen on 16,384 hosts scraped every 30 s, with its curls (under 20% of a core)",
            f"{share:.1%}", share < 0.2)
        keys_rows("16,384 hosts", shown, "jGgsrrSuvvvvccoo13e4??")
        size = memory_mb(shown.pid)
        row("its memory (under 1 GB)", f"{size:.0f} MB", size < 1000)


class Past:
    """Twelve minutes of 1,000 hosts, scraped every 15 s."""

    def write_openmetrics(self, path: Path) -> None:
        with open(path, "w") as out:
            for phase in range(PHASES):
                times = [START + (step + phase / PHASES) * 15 for step in range(48)]
                for name, labels, values in series_of_host(times):
                    pairs = "".join(f'{key}="{text}",' for key, text in labels.items())
                    text = "".join(f'{name}{{{pairs}instance="@",job="node"}} {value} {at:.3f}\n'
                                   for at, value in zip(times, values))
                    out.writelines(text.replace("@", instance_of(host))
                                   for host in range(phase, 1000, PHASES))
            out.write("# EOF\n")


def timed(command: Sequence[str], **environment: str) -> tuple[float, float]:
    """The elapsed time, and the CPU time of the command and its children."""
    before, began = resource.getrusage(resource.RUSAGE_CHILDREN), time.monotonic()
    subprocess.run(command, stdout=subprocess.DEVNULL, check=True, env=os.environ | environment)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return (time.monotonic() - began,
            after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime)


def check_of(url: str, minutes: int) -> list[str]:
    return [RDMATOP, "--prometheus", url, "--check", "-q", "--from", f"@{START + 90}",
            "--to", f"+{minutes}m"]


def fleet_check(folder: str) -> None:
    spy = Path(folder, "curl")
    spy.write_text(f'#!/bin/sh\ntee "$(mktemp {folder}/page.XXXXXX)" | '
                   'PATH=${PATH#*:} curl "$@"\n')
    spy.chmod(0o755)
    with prometheus(Path(folder, "server"), Past()) as server:
        before = memory_mb(server.process.pid, "VmRSS")
        Path(f"/proc/{server.process.pid}/clear_refs").write_text("5")
        timed(check_of(server.url, 10), PATH=f"{folder}:{os.environ['PATH']}")
        growth = memory_mb(server.process.pid) - before
        pages = ["sh", "-ec", f'for page in {folder}/page.*; do curl -q --config "$page"; done']
        rounds = [(timed(check_of(server.url, 10))[0], timed(pages)[0]) for _ in range(3)]
    ours, curls = min(both[0] for both in rounds), min(both[1] for both in rounds)
    row("--check of ten minutes of 1,000 hosts, over curl for the same pages (at most 2)",
        f"{ours / curls:.2f}: {ours:.1f} s", ours <= 2 * curls)
    row("the growth of Prometheus' memory in it (under 300 MB)", f"{growth:.0f} MB", growth < 300)


def fleet_growth(folder: str) -> None:
    def work(hosts: int, minutes: int) -> float:
        with stand_in(hosts, 15) as url:
            return min(timed(check_of(url, minutes))[1] for _ in range(3))

    base = work(400, 5)
    for what, size in ("hosts", (4000, 5)), ("time", (400, 50)):
        ratio = work(*size) / base
        row(f"the CPU time of a check from Prometheus, for ten times the {what} (at most 11)",
            f"{ratio:.1f}", ratio <= 11)


def fleet_comparing(folder: str) -> None:
    host = Host("--sysfs", make("gb200_tray", Path(folder, "sys")).tree)

    def work(hosts: int) -> float:
        path = Path(folder, f"{hosts}.rec")
        path.write_text(fleet({f"gpu{number}": host for number in range(hosts)}, seconds=3))
        return min(timed([RDMATOP, "--replay", str(path), "--check=warning", "-q"])[1]
                   for _ in range(3))

    ratio = work(4096) / work(512)
    row("the CPU time of comparing 4,096 hosts, over that of 512 (at most 10)", f"{ratio:.1f}",
        ratio <= 10)


def fleet_reading(folder: str) -> None:
    """RELEASED names release 0.1.0's program. Without it, the other rows are still printed."""
    path = f"{folder}/job.rec.gz"
    subprocess.run([RDMATOP, "--demo=healthy", "--bursts", "--gpus", "--duration", "60s",
                    "--record", f"{folder}/minute.rec"], check=True)
    subprocess.run([RDMATOP, "--replay", f"{folder}/minute.rec", "--record", path], check=True)

    def work(*command: str) -> float:
        return min(timed(command)[1] for _ in range(9))

    ours = work(RDMATOP, "--replay", path, "--diagnose")
    row("--diagnose of a recording, over inflating it", f"{ours / work('gzip', '-t', path):.1f}")
    if released := os.environ.get("RELEASED"):
        gain = work(released, "--replay", path, "--diagnose") / ours
        row("how many times as fast that is as release 0.1.0 (at least 2.5)", f"{gain:.2f}",
            gain >= 2.5)


if __name__ == "__main__":
    direct = without_proxy()
    os.environ.clear()
    os.environ.update(direct)
    for part in (fleet_screen, fleet_check, fleet_growth, fleet_comparing, fleet_reading):
        if is_wanted(part.__name__):
            with tempfile.TemporaryDirectory() as scratch:
                part(scratch)
