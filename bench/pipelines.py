"""The verdicts on two real pipeline-parallel jobs: make bench-pipelines TRACES=FOLDER

FOLDER holds timeline-AR.json.gz and timeline-ST.json.gz, from ByteDance Seed's StragglerAnalysis.
They have the times of operations and no bytes. So TP rank 0 of each stage becomes a host, and each
operation moves the bytes of its kind's median time, ending when the operation ends.
If $KEEP names a folder, recordings are left there, and those that are there already are replayed.
"""
import collections
import gzip
import json
import os
import re
import statistics
import subprocess
import sys
import tempfile
import zlib
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parent.parent
READ_S, BYTES_PER_S, WATCH_S = 0.02, 45e9, 420
SLOWED = {"AR": "p0s0", "ST": None}

# For each host and read, the bytes that it has sent and received since the read before.
Traffic = dict[str, dict[int, list[float]]]


def directions(name: str) -> list[int]:
    if re.search("gather|scatter|embedding", name):
        return [0, 1]
    return [0] if name.endswith("-send") else [1] if name.endswith("-recv") else []


def traffic_of(path: Path) -> Traffic:
    trace = json.load(gzip.open(path))
    events = trace["traceEvents"] if isinstance(trace, dict) else trace
    hosts = {(each["pid"], each["tid"]): f"p{each['pid']}s{stage[1]}" for each in events
             if each["name"] == "thread_name"
             and (stage := re.match(r"PP rank (\d+), TP rank 0,", each["args"]["name"]))}
    moves = [each for each in events if each["ph"] == "X" and directions(each["name"])]
    lengths = {name: statistics.median(each["dur"] for each in moves if each["name"] == name) / 1e6
               for name in {each["name"] for each in moves}}
    traffic: Traffic = {host: collections.defaultdict(lambda: [0.0, 0.0])
                        for host in sorted(hosts.values())}
    for each in moves:
        end = (each["ts"] + each["dur"]) / 1e6
        start, host = end - lengths[each["name"]], hosts.get((each["pid"], each["tid"]))
        for read in range(int(start / READ_S), int(end / READ_S) + 1):
            for direction in directions(each["name"]) if host else ():
                traffic[str(host)][read][direction] += BYTES_PER_S * (
                    min(end, (read + 1) * READ_S) - max(start, read * READ_S))
    return traffic


def record(traffic: Traffic, path: Path) -> None:
    totals, count = {host: [0.0, 0.0] for host in traffic}, 0
    with open(path, "w") as file:
        def put(**keys: Any) -> None:
            nonlocal count
            count += 1
            body = json.dumps({**keys, "n": count}, separators=(",", ":"))[:-1]
            file.write('%s,"crc":"%08x"}\n' % (body, zlib.crc32(body.encode())))

        put(type="header", format="rdmatop-recording", version=1, hosts=len(traffic))
        for index, host in enumerate(traffic):
            put(type="host", h=index, name=host, source="live")
            put(type="port", h=index, id=1, device_id=1, port=1, device="mlx5_0",
                link_layer="InfiniBand", driver="mlx5_core",
                counters=[["pma", "port_xmit_data"], ["pma", "port_rcv_data"]])
        last = max(read for reads in traffic.values() for read in reads)
        for read in range(min(last, int(WATCH_S / READ_S))):
            ns = 10**12 + round(read * READ_S * 1e9)
            for index, (host, total) in enumerate(totals.items()):
                total[:] = [a + b for a, b in zip(total, traffic[host].get(read, (0, 0)))]
                put(type="frame", h=index, t=ns, at=ns, wall=str(ns + 18 * 10**17), ports=[[
                    1, 0, *[[0, 0, 4, 5, 400000]] * (read % 50 == 0),
                    [0, 11, *(int(each / 4) for each in total)]]])


def main() -> int:
    wrong = 0
    with tempfile.TemporaryDirectory() as scratch:
        for name, slowed in SLOWED.items():
            recording = Path(os.environ.get("KEEP", scratch), f"{name}.rec")
            if not recording.exists():
                record(traffic_of(Path(sys.argv[1], f"timeline-{name}.json.gz")), recording)
            report = json.loads(subprocess.check_output(
                [ROOT / "rdmatop", "--replay", recording, "--diagnose", "--json"]))
            warnings = [each for each in report["episodes"] if each["severity"] != "info"]
            named = {suspect["host"] for each in warnings for suspect in each["suspects"]}
            is_right = len(report["jobs"]) == 1 and (
                slowed in named and len(named) <= 2 if slowed else not warnings)
            wrong += not is_right
            print(f"{name}: {'right' if is_right else 'WRONG'}; steps of",
                  [each["step_s"] for each in report["jobs"]],
                  [each["message"] for each in report["episodes"]])
    return bool(wrong)


if __name__ == "__main__":
    sys.exit(main())
