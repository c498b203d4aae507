"""What a release promised, kept in tests/fixtures/released so that no test builds an old release.

To add a release, build its checkout with make, and run this in tests/:
    python3 -m support.released CHECKOUT NAME
"""
import json
import lzma
import re
import subprocess
import sys
import tempfile
from pathlib import Path

from support import ROOT
from support.cluster import Cluster
from support.nodes import make
from support.recording import story
from support.tree import Tree

RELEASES = ROOT / "tests/fixtures/released"
LIBRARY = "build/release/librdmatop.so.0"
CLIENT = "include/rdmatop.h", "examples/spans.c"

# The options that replay a recording, by the name of the file that keeps what they print.
JSON = "--json", "--counters", "--qps"
REPLAYS = {"demo.json": JSON, "tree.json": JSON, "node.json": JSON, "hosts.json": JSON,
           "gpus.json": ("--json", "--gpus", "--bursts"), "story.json": ("--json",),
           "story.csv": ("-f", "csv"), "demo.prom": ("-f", "prometheus", "--counters"),
           "gpus.prom": ("-f", "prometheus", "--gpus", "--bursts")}


def output(*words, **options):
    return subprocess.run(list(map(str, words)), stdin=subprocess.DEVNULL, stdout=subprocess.PIPE,
                          text=True, check=True, timeout=120, **options).stdout


def keys(value, path=""):
    if isinstance(value, dict):
        return {found for key in value
                for found in {f"{path}.{key}"} | keys(value[key], f"{path}.{key}")}
    items = value if isinstance(value, list) else []
    return {found for item in items for found in keys(item, path)}


def names(checkout, program):
    """Each name that a script or a program may rely on, after a word for its kind."""
    manual = (checkout / "man/rdmatop.1").read_text()
    report = output(program, "--demo", "--json", "--counters", "-o", "-", "--", "true")
    found = {"option": re.findall(r"(?<![\w-])--?[a-z][\w-]*", output(program, "--help")),
             # A counter's own name is the driver's.
             "report": [key for key in keys(json.loads(report)) if ".counters." not in key],
             "metric": re.findall(r"\\fB(rdmatop_\w+)", manual),
             "finding": re.findall(r"^\\fB(\w+) \((?:info|warning|fault)\)", manual, re.M),
             "symbol": re.findall(r" T (\S+)", output("nm", "-D", checkout / LIBRARY))}
    for kind, text in re.findall(r"BEGIN GENERATED (\w+) keys\n(.*?)END GENERATED", manual, re.S):
        found[f"{kind}-key"] = re.findall(r"^\\fB(\w+)", text, re.M)
    return {f"{kind} {name}" for kind in found for name in found[kind]}


def read(release, name):
    return lzma.decompress((release / f"{name}.xz").read_bytes()).decode()


def record(program, work):
    """Returns the text of each recording that this program can make, by its name."""
    tree = Tree(work / "sys")
    tree.add("mlx5_0", like="mlx5-ib").pci(current_link_width=4).pma(symbol_error=65535)
    tree.add("spare").down()
    sources = {"demo": ["--demo", "--qps"], "tree": ["--sysfs", tree],
               "node": ["--sysfs", make("bonded_roce", work / "node").tree],
               "hosts": ["--ssh", Cluster(work / "cluster").ssh, "--remote-path", program,
                         "--hosts", "a,b", "--demo", "-d", "mlx5_0"]}
    if "--gpus" in output(program, "--help"):
        sources["gpus"] = ["--demo", "--bursts", "--gpus", "-d", "mlx5_0"]
    return {"story": story(90, down={10, 11, 30}, unread=range(50, 70)),
            **{name: output(program, *args, "--counters", "-i", "400ms", "-n", 4, "--record", "-")
               for name, args in sources.items()}}


def keep(checkout, release):
    program = checkout / "rdmatop"
    with tempfile.TemporaryDirectory() as work:
        files = {f"{name}.rec": text for name, text in record(program, Path(work)).items()}
        for name, args in REPLAYS.items():
            if recording := files.get(str(Path(name).with_suffix(".rec"))):
                Path(work, "run").write_text(recording)
                files[name] = output(program, "--replay", Path(work, "run"), *args)
    files.update({Path(path).name: (checkout / path).read_text() for path in CLIENT})
    release.mkdir(parents=True)
    for name, text in files.items():
        (release / f"{name}.xz").write_bytes(lzma.compress(text.encode()))
    (release / "names").write_text("".join(f"{n}\n" for n in sorted(names(checkout, program))))


if __name__ == "__main__":
    keep(Path(sys.argv[1]).resolve(), RELEASES / sys.argv[2])
