"""switches.py [fabric]: --fabric on 2,048 hosts, in ibsim and in our own simulation."""
import importlib
import statistics
import subprocess
import sys
import tempfile
import time

from measure import RDMATOP, ROOT, TOOLS, cpu_s, is_wanted, memory_mb, row


def modern() -> None:
    sent, ports, peak_mb = map(float, subprocess.check_output([TOOLS / "sweeps", "modern"]).split())
    row("datagrams a port a sweep, with 64-bit error counters (about 1)",
        f"{sent / ports:.2f}", sent / ports < 1.1)
    row("memory on 2,048 hosts' switches, with full graphs (under 100 MB)",
        f"{peak_mb:.0f} MB", peak_mb < 100)


def simulated(folder: str) -> None:
    sys.path.insert(0, str(ROOT / "tests"))
    ibsim = importlib.import_module("support.fabric")
    net = ibsim.fat_tree(64, 32, 32, links=1)
    with ibsim.Fabric(folder, net, "-N", "4000", "-S", "200", "-P", "20000") as fabric:
        fabric.configure()
        sweeps, wholes = [], []
        for _ in range(3):
            began = time.monotonic()
            subprocess.run(["ibqueryerrors", "--switch", "--counters", "--skip-sl"],
                           stdout=subprocess.DEVNULL, check=False, **fabric.options)
            theirs_s = time.monotonic() - began
            discovery_s, sweep_s = map(float, fabric.tool(TOOLS / "sweeps", "ibsim").split())
            sweeps.append(sweep_s / theirs_s)
            wholes.append((discovery_s + sweep_s) / theirs_s)
        ratio = statistics.median(sweeps)
        row("a sweep without the rate limit, over a run of ibqueryerrors (under 1)",
            f"{ratio:.2f}", ratio < 1)
        row("a discovery and a sweep, over that run, which also discovers",
            f"{statistics.median(wholes):.2f}")
        with subprocess.Popen([RDMATOP, "--fabric", "--json"], stdout=subprocess.PIPE,
                              **fabric.options) as child:
            marks = []
            for number, _line in enumerate(child.stdout or (), 1):
                if number % 96 == 0:
                    marks.append((time.monotonic(), cpu_s(child.pid), memory_mb(child.pid)))
                if number == 3 * 96:
                    child.terminate()
        (began, began_cpu, _), (ended, ended_cpu, peak_mb) = marks[0], marks[2]
        row("--fabric --json there, at its own pace (under 100 MB)",
            f"every {(ended - began) / 2:.0f} s, {(ended_cpu - began_cpu) / (ended - began):.1%} "
            f"of a core, {peak_mb:.0f} MB", peak_mb < 100)


if is_wanted("fabric"):
    modern()
    with tempfile.TemporaryDirectory() as scratch:
        simulated(scratch)
