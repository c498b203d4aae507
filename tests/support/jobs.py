"""Recordings of a synchronous job, laid out as the first release would have made them."""
import collections
import itertools
import math

from support.recording import FIRST_COUNTER, HEADER, START_S, seal

COUNTERS = ("port_xmit_data", "port_rcv_data", "link_downed", "symbol_error")
BUSY_GBPS, BURST_S, COMPUTE_S = 360, 0.4, 0.6


def bursts(seconds, rails, slow_from=None, longer_from=None, stop=None):
    """For each rail, its bursts as (start, length, Gb/s). A slow rail 1 runs at half speed."""
    found, now = [[] for _ in range(rails)], 0
    while now < (seconds if stop is None else stop):
        now += COMPUTE_S + (0.3 if longer_from is not None and now >= longer_from else 0)
        factors = [2 if rail == 1 and slow_from is not None and now >= slow_from else 1
                   for rail in range(rails)]
        for own, factor in zip(found, factors):
            own.append((now, BURST_S * factor, BUSY_GBPS / factor))
        now += BURST_S * max(factors)
    return found


def steps(start, end, step_s, burst_s=BURST_S, gbps=BUSY_GBPS):
    """One rail's bursts, each at the end of its step. step_s may be a function of the time."""
    found = []
    while start < end:
        start += step_s(start) if callable(step_s) else step_s
        found.append((start - burst_s, burst_s, gbps))
    return found


def words(own, interval_s):
    """The counter at each tick."""
    done, own = 0, collections.deque(own)
    for tick in itertools.count():
        while own and own[0][0] + own[0][1] <= tick * interval_s:
            done += math.prod(own.popleft()[1:])
        begun = max(tick * interval_s - own[0][0], 0) * own[0][2] if own else 0
        yield round((done + begun) * 1e9 / 32)


def census(ranks):
    """ranks are (owner, whether its QP has failed); or None where they cannot be listed."""
    return {"qp_total": 4 if ranks is None else len(ranks), "errno": int(ranks is None),
            "refresh_ns": 10**9, "owners": [owner for owner, _ in ranks or ()], "ports": [],
            "qps": [[at, 1, 100 + at, 200, 2, 6 if failed else 3, 0, 0, 10**9, 10**9, 0]
                    for at, (_, failed) in enumerate(ranks or ())]}


def add_gpu(lines, described, host, index, busy=100, hot=False, pid=None, lost=False, lanes=None,
            tensor=None):
    """Describe the GPU beside a rail if it is new or has changed, and give its part of a frame."""
    line = {"type": "gpu", "h": host, "device_id": 2**31 + index, "port": index,
            "device": f"GPU{index}", "flags": 64 + 128 * lost, "nearest_ports": f"mlx5_{index}/1",
            "counters": [["gpu", "busy_percent"], ["gpu", "slowdowns"], ["gpu", "pcie_lanes"],
                         *([["gpu", "tensor_percent"]] if tensor else [])],
            **({"name": "H100", "pci_address": f"0000:1{index}:00.0"} if lanes else {}),
            **({"pids": str(pid)} if pid and not lost else {})}
    if described.get((host, index), (0, None))[1] != line:
        described[host, index] = 1000 + len(lines), line
        lines.append({**line, "id": described[host, index][0]})
    return [described[host, index][0], 0,
            [0, FIRST_COUNTER, *([None] * 3 if lost else [busy, int(hot), lanes]),
             *([tensor] if tensor else [])]]


def describe(host, name, rails):
    return [{"type": "host", "h": host, "name": name, "source": "live"},
            *({"type": "port", "h": host, "id": rail, "device_id": rail, "port": 1,
               "device": f"mlx5_{rail}", "link_layer": "InfiniBand", "board": "MT4129",
               "driver": "mlx5_core", "counters": [["pma", counter] for counter in COUNTERS]}
              for rail in range(rails))]


def scripted(seconds, traffic, hosts=4, rails=3, interval_s=0.1, names="gpu{:02}", ranks=None,
             totals=lambda *_: (0, 0), pcie_lanes=lambda *_: 16, away=lambda *_: False,
             shared_clock=True, gpus=None, gpu_count=3):
    """traffic(host, rail) gives bursts, and away(host, time) a lost connection. The others take a
    host, a rail and a time, and give a census's ranks, link_downed with symbol_error, and lanes.
    gpus takes a host, an index and a time, and gives add_gpu's settings.
    """
    lines, known, described = [{**HEADER, "hosts": hosts}], {}, {}
    counters = [[words(traffic(host, rail), interval_s) for rail in range(rails)]
                for host in range(hosts)]
    for tick, host in itertools.product(range(round(seconds / interval_s) + 1), range(hosts)):
        now, name = tick * interval_s, names.format(host + 1)
        wall = str(START_S * 10**9 + round(now * 1e9))
        ports = [[rail, 0, [0, FIRST_COUNTER, *[next(counter)] * 2]]
                 for rail, counter in enumerate(counters[host])]
        if away(host, now):
            if known.pop(host, None) is not None:
                lines.append({**describe(host, name, 0)[0], "problem": "lost", "wall": wall})
            continue
        if host not in known or tick % max(round(1 / interval_s), 1) == 0:
            lines += [] if host in known else describe(host, name, rails)
            censuses = known.setdefault(host, {})
            for rail, port in enumerate(ports):
                port += [[0, 0, 4, 5, 400000, 4],
                         [0, 7, 32000, pcie_lanes(host, rail, now), 32000, 16],
                         [0, FIRST_COUNTER + 2, *totals(host, rail, now)]]
                if ranks:
                    censuses[rail] = len(lines)
                    lines.append({"type": "census", "h": host, "id": len(lines), "device_id": rail,
                                  **census(ranks(host, rail, now))})
        parts = [add_gpu(lines, described, host, index, **gpus(host, index, now))
                 for index in range(gpu_count if gpus else 0)]
        lines.append({"type": "frame", "h": host, "t": round((1000 * (host + 1) + now) * 1e9),
                      "wall": wall, "ports": ports, "censuses": list(known[host].values()),
                      **({"gpus": parts} if gpus else {}),
                      **({"at": round(now * 1e9) + host} if shared_clock else {})})
    return seal(lines)


def job(seconds, interval_s=0.05, narrow=None, totals=(), ranks=None, names="gpu{:02}", **plan):
    """Four like hosts. narrow is the one whose rail 1 loses half its PCIe lanes as it slows."""
    traffic = bursts(seconds, 3, **plan)
    return scripted(
        seconds, lambda host, rail: traffic[rail], interval_s=interval_s, names=names,
        ranks=ranks and (lambda host, rail, now: ranks(host, rail)),
        totals=lambda host, rail, now: dict(totals).get((host, rail), (0, 0)),
        pcie_lanes=lambda *port: 8 if port[:2] == (narrow, 1) and port[2] >= plan["slow_from"]
        else 16)


def rank(host, rail, first_pid=500, **more):
    return {"command": "train", "job": "77", "pid": first_pid + rail, "rank": 3 * host + rail,
            **more}
