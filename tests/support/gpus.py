"""PCI trees with GPUs, a stand-in for NVML, and AMD's tables."""
import itertools
import os
import struct

import pytest

from support import ROOT
from support.tree import Tree, write_files

HEADERS = ROOT / "build/gpu-headers"
BUILT = ROOT / "build/release/tests/gpus"
needs_nvml = pytest.mark.skipif(
    not (HEADERS / "nvml.h").exists(),
    reason="needs NVIDIA's header, which make test-deps fetches if micromamba is on the PATH")


class Machine:
    """A route is a host bridge's number and then names; equal beginnings are the same bridges."""

    def __init__(self, root):
        self.tree, self.buses, self.bridges = Tree(root / "sys"), itertools.count(0x10), {}
        self.root, self.settings = self.tree.root, root / "nvml"
        self.gpus, self.ports = [], []
        self.settings.mkdir()
        (self.settings / "log").touch()
        (self.root / "bus/pci/devices").mkdir(parents=True)

    def plug(self, route, numa, driver, **files):
        parent = self.root / f"devices/pci0000:{route[0]:02x}"
        if len(route) > 1:
            if route not in self.bridges:
                self.bridges[route] = self.plug(route[:-1], numa, "pcieport", **{
                    "class": "0x060400", "vendor": "0x1000"})
            parent = self.bridges[route]
        bus = next(self.buses)
        folder = parent / f"{bus >> 8:04x}:{bus & 255:02x}:00.0"
        write_files(folder, {"numa_node": numa, **files})
        (folder / "driver").symlink_to(f"../../bus/pci/drivers/{driver}")
        (self.root / "bus/pci/devices" / folder.name).symlink_to(folder)
        return folder

    def add_gpu(self, *route, numa=0, amd=False, **settings):
        self.gpus.append(self.plug(route, numa, "amdgpu" if amd else "nvidia", **{
            "class": "0x120000" if amd else "0x030200", "vendor": "0x1002" if amd else "0x10de"}))
        self.set(-1, **settings)
        return self.gpus[-1]

    def add_port(self, *route, numa=0):
        function = self.plug(route, numa, "mlx5_core", **{"class": "0x020700", "vendor": "0x15b3"})
        self.ports.append(self.tree.add(f"mlx5_{len(self.ports)}"))
        (self.ports[-1].device / "device").symlink_to(function)
        return function

    def add_pair(self, bridge=0, numa=0, **settings):
        """A GPU and an adapter under a switch of their own."""
        switch = (bridge, f"root{len(self.gpus)}", "up")
        return self.add_gpu(*switch, "a", numa=numa, **settings), self.add_port(*switch, "b",
                                                                                numa=numa)

    def set(self, gpu, **settings):
        """Replace what the stand-in says of a GPU, or with None of the library."""
        name = "library" if gpu is None else self.gpus[gpu].name
        write_files(self.settings, {name: "\n".join(f"{key} {int(value)}"
                                                    for key, value in settings.items())})

    def env(self, library="new"):
        return {"LD_LIBRARY_PATH": str(BUILT / library), "STAND_IN_NVML": str(self.settings)}

    def environ(self, library="new"):
        return {**os.environ, **self.env(library)}

    @property
    def log(self):
        return (self.settings / "log").read_text().splitlines()


def with_pairs(root, count, **settings):
    machine = Machine(root)
    for _ in range(count):
        machine.add_pair(**settings)
    return machine


def amd_values(second, hot=False):
    """By the ids of revision 1.9, with their types. Link N writes N * 10^6 KB a second."""
    written = [2**64 - 1, *(second * link * 10**6 for link in range(1, 8))]
    return {0: ("H", [71]), 3: ("H", [640]), 4: ("H", [93]), 33: ("H", [2100] * 8),
            18: ("H", [16]), 19: ("H", [32]), 32: ("Q", [second * 10**8]),
            9: ("I", [second * 1000]), 10: ("I", [0]), 11: ("I", [second * 900]),
            12: ("I", [second * 500 * hot]), 13: ("I", [0]), 14: ("I", [0]),
            29: ("Q", [written[0], *(each // 2 for each in written[1:])]), 30: ("Q", written),
            31: ("H", [0xffff, 0, 1, 1, 1, 1, 1, 1])}


def amd_table(revision, values):
    if revision == 9:
        body = struct.pack("<i", len(values)) + b"".join(
            struct.pack(f"<Q{len(items)}{kind}",
                        len(items) | key << 10 | "BbHhIiQq".index(kind) << 20, *items)
            for key, (kind, items) in values.items())
        return struct.pack("<HBB", 4 + len(body), 1, 9) + body
    shift = 8 * (revision > 6)
    offsets = {0: 4, 3: 10, 4: 12, 18: 64 + shift, 19: 66 + shift, 29: 128 + shift,
               30: 192 + shift, **{key: 32 + shift + 4 * (key - 9) for key in range(9, 15)},
               **({31: 264, 32: 288, 33: 296} if shift else {32: 256, 33: 264})}
    table = bytearray(struct.pack("<HBB", 1664, 1, revision).ljust(1664, b"\xff"))
    for key, offset in offsets.items():
        kind, items = values[key]
        struct.pack_into(f"<{len(items)}{kind}", table, offset, *items)
    return bytes(table)


def write_table(function, table):
    (function / ".draft").write_bytes(table)
    (function / ".draft").replace(function / "gpu_metrics")
