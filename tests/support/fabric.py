"""An InfiniBand fabric in Debian's ibsim, with a real opensm, on a socket name of its own."""
import glob
import os
import re
import shutil
import subprocess
import uuid
from pathlib import Path

from support import wait_until

PRELOAD = next(iter(glob.glob("/usr/lib/*/umad2sim/libumad2sim.so")), None)
SEARCHED = os.environ["PATH"] + ":/usr/sbin"
HAS_IBSIM = PRELOAD and all(shutil.which(name, path=SEARCHED)
                            for name in ("ibsim", "opensm", "ibnetdiscover"))


def fat_tree(leaves, hosts, spines, links=2, slow=(), descriptions=None):
    """ibsim's net file. Two ports of each leaf are uncabled; `slow` maps (node, port) to a rate."""
    cables = [((f"leaf{leaf:02}", 1 + host), (f"h{leaf * hosts + host:04}", 1))
              for leaf in range(leaves) for host in range(hosts)]
    cables += [((f"leaf{leaf:02}", 1 + hosts + spine * links + link),
                (f"spine{spine:02}", 1 + leaf * links + link))
               for leaf in range(leaves) for spine in range(spines) for link in range(links)]
    lines = {}
    for ends in cables:
        rate = next((slow[end] for end in ends if end in slow), "4xHDR")
        for (node, port), (far, far_port) in (ends, ends[::-1]):
            lines.setdefault(node, []).append(
                f'[{port}] "{far}"[{far_port}] # lid 0 lmc 0 "{far}" lid 0 {rate}'
                if node[0] == "h" else f'[{port}] "{far}"[{far_port}] # "{far}" lid 0 {rate}')
    blocks = []
    for node, own in sorted(lines.items()):
        is_host = node[0] == "h"
        description = (descriptions or {}).get(node, f"gpu{node[1:]} mlx5_0" if is_host else node)
        head = "Hca 1" if is_host else f"Switch {len(own) + 2 * (node[0] == 'l')}"
        blocks.append("\n".join([f'{head} "{node}" # "{description}"', *own]))
    return "\n\n".join(blocks) + "\n"


class Fabric:
    """A context manager. Its clients run as h0000, in its folder, where each leaves files."""

    def __init__(self, folder, net, *limits):
        self.folder = Path(folder)
        name = "rdmatop" + uuid.uuid4().hex[:12]
        own = {**os.environ, "PATH": SEARCHED, "IBSIM_SOCKNAME": name}
        self.env = {**own, "SIM_HOST": "h0000", "LD_PRELOAD": PRELOAD,
                    "OSM_CACHE_DIR": str(folder), "OSM_TMP_DIR": str(folder)}
        self.options = {"env": self.env, "cwd": folder}
        self.marks = 0
        (self.folder / "fabric.net").write_text(net)
        with open(self.folder / "ibsim.log", "wb") as log:
            self.process = subprocess.Popen(["ibsim", *limits, "-s", "fabric.net"], cwd=folder,
                                            env=own, stdin=subprocess.PIPE, stdout=log, stderr=log)
        wait_until(lambda: f"@{name}:ctl" in Path("/proc/net/unix").read_text(), self.log)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.kill()
        self.process.communicate()

    def log(self):
        return (self.folder / "ibsim.log").read_text(errors="replace")

    def tool(self, *words):
        return subprocess.run(list(map(str, words)), check=True, capture_output=True, text=True,
                              errors="replace", timeout=300, **self.options).stdout

    def configure(self):
        """One sweep of the subnet manager, which gives out LIDs and routes."""
        self.tool("opensm", "-o", "-f", self.folder / "opensm.log")
        return self

    def tell(self, *commands):
        """Returns when the simulator has carried them out, as its answer to one more shows."""
        self.marks += 1
        mark = f'PerformanceSet "h0000"[1] PortCounters.VL15Dropped={self.marks}'
        self.process.stdin.write("".join(f"{line}\n" for line in (*commands, mark)).encode())
        self.process.stdin.flush()
        wait_until(lambda: re.search(rf"VL15Dropped has been set to {self.marks}\b", self.log()),
                   self.log)

    def set(self, node, port, **values):
        attribute = {True: "PortCountersExtended", False: "PortCounters"}
        self.tell(*(f'PerformanceSet "{node}"[{port}] '
                    f'{attribute[name.endswith("Data")]}.{name}={value}'
                    for name, value in values.items()))
