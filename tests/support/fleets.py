"""Recordings of fleets that are made from one reading of a node, with each host changed at will."""
import copy
import itertools
import json

from support import run
from support.recording import FIRST_COUNTER, HEADER, START_S, seal

# Where a port's readings are, as docs/contributing/recording-format.md has them.
ATTRIBUTES = "state phys_state mbps lanes lid mtu numa_node pcie_mtps pcie_lanes".split()
GID_PLACE = 8


def by_index(runs):
    return {index: value for _, first, *values in runs for index, value in enumerate(values, first)}


def as_runs(values):
    return [[0, index, value] for index, value in values.items()]


class Part:
    """A port or a GPU. It is indexed by the names of its attributes and counters."""

    def __init__(self, line, runs, levels):
        self.line, self.readings, self.levels = line, by_index(runs), by_index(levels)
        self.facts = line.setdefault("facts", {})
        self.label = line["device"] + (f"/{line['port']}" if line["type"] == "port" else "")
        self.indexes = {name: index for index, name in enumerate(ATTRIBUTES)} | {
            name: index for index, (_, name) in enumerate(line["counters"], FIRST_COUNTER)}

    def __getitem__(self, name):
        return self.readings.get(self.indexes.get(name))

    def __setitem__(self, name, value):
        self.readings[self.indexes[name]] = value


class Host:
    def __init__(self, *args, **options):
        lines = [{key: value for key, value in json.loads(line).items() if key not in ("n", "crc")}
                 for line in run(*args, "--once", "-i1ms", "--record", "-",
                                 **options).stdout.splitlines()]
        frame = next(line for line in lines if line["type"] == "frame")
        described = {line["id"]: line for line in lines if line["type"] in ("port", "gpu")}
        self.facts = frame.get("facts", {})
        self.parts = {part.label: part for part in (
            Part(described[number], runs, levels)
            for (number, _, *runs), levels in zip(
                frame["ports"], frame.get("levels", itertools.repeat([]))))}

    def copy(self, *labels):
        """The parts with these labels are the copy's own."""
        other = copy.copy(self)
        other.facts = dict(self.facts)
        other.parts = self.parts | {label: copy.deepcopy(self.parts[label]) for label in labels}
        return other

    def describe(self, number, name):
        return [{"type": "host", "h": number, "name": name, "source": "live"},
                *({**part.line, "h": number} for part in self.parts.values())]

    def frame(self, number, second, last):
        parts = self.parts.values()
        return {"type": "frame", "h": number, "t": (1000 + second) * 10**9, "at": second * 10**9,
                "wall": str((START_S + second) * 10**9), "last": last, "facts": self.facts,
                "ports": [[part.line["id"], 0, *as_runs(part.readings)] for part in parts],
                "levels": [as_runs(part.levels) for part in parts]}


def fleet(hosts, seconds=1):
    """The text of a recording of these hosts, by name, in which nothing moves."""
    return seal([
        {**HEADER, **({"hosts": len(hosts)} if len(hosts) > 1 else {})},
        *(line for number, (name, host) in enumerate(hosts.items())
          for line in host.describe(number, name)),
        *(host.frame(number, second, second == seconds) for second in range(seconds + 1)
          for number, host in enumerate(hosts.values()))])
