"""Doubles and halves each number in src/jobs/thresholds.h, and expects a unit test to fail.

make bench-thresholds [PARTS='STALL_S NEAR_S']. It works on a copy of the sources.
"""
import os
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
TESTS = [f"build/release/tests/unit/test_{name}" for name in ("attribution", "job_rules")]


def passes(tree: Path) -> bool:
    subprocess.run(["make", "-s", "CFLAGS=-O1", *TESTS], cwd=tree, check=True)
    return not any(subprocess.run(test, cwd=tree, capture_output=True).returncode for test in TESTS)


def rewrite(header: Path, text: str, name: str) -> None:
    """Let make rebuild only what uses this threshold."""
    before = header.stat()
    header.write_text(text)
    os.utime(header, ns=(before.st_atime_ns, before.st_mtime_ns))
    for source in header.parent.parent.rglob("*.[ch]"):
        if source != header and name in source.read_text():
            source.touch()


def changed(value: str) -> list[str]:
    if value.isdigit():
        return [str(int(value) * 2), str(int(value) // 2)]
    return [repr(float(value) * 2), repr(float(value) / 2)]


def main() -> int:
    unnoticed = tried = 0
    with tempfile.TemporaryDirectory() as scratch:
        tree = Path(scratch, "tree")
        shutil.copytree(ROOT, tree, ignore=lambda folder, names: [
            name for name in names
            if name == ".git" or (Path(folder) == ROOT / "build" and name != "release")])
        header = tree / "src/jobs/thresholds.h"
        text = header.read_text()
        if not passes(tree):
            sys.exit("the tests fail as they are")
        for line, name, value in re.findall(r"^(#define (\w+) (\S+))$", text, re.M):
            for other in changed(value) if name in sys.argv[1:] or not sys.argv[1:] else ():
                rewrite(header, text.replace(line, f"#define {name} {other}"), name)
                is_unnoticed = passes(tree)
                rewrite(header, text, name)
                print(f"{name} {other}: {'UNNOTICED' if is_unnoticed else 'noticed'}", flush=True)
                unnoticed += is_unnoticed
                tried += 1
    print(f"{tried - unnoticed} of {tried} changes were noticed")
    return unnoticed > 0 or not tried


if __name__ == "__main__":
    sys.exit(main())
