"""Today's whole output for a matrix of options, so that a change to it is always deliberate.

After such a change, run this file with REPIN=1 and read the difference of fixtures/pinned.txt.
"""
import hashlib
import itertools
import os
import re

import pytest

from support import ROOT, run

FIXTURES = ROOT / "tests/fixtures"
PINNED = FIXTURES / "pinned.txt"
INPUTS = ["mixed-node-v1.rec", "folders/dead-link --from=-15s", "folders/gpus --from=-15s"]
PRODUCTS = ["", "--json", "-f csv", "-f prometheus", "-f perfetto", "-f perfetto --readable",
            "--events", "--events --json", "--diagnose", "--diagnose --json", "--command-report",
            "--record -"]
MODIFIERS = ["", "--once", "--duration 2", "-i 5s", "--check", "--check=warning -q", "--gpus",
             "--processes", "--counters", "--bursts", "--columns +busy_gbps", "-d mlx5_1"]


def outcome(words):
    done = run("--replay", *words.split(), status=None, cwd=FIXTURES,
               env={**os.environ, "TZ": "UTC"})
    if "--record" in words and done.stdout:
        done.stdout = run("--replay", "-", "--json", input=done.stdout).stdout
    text = re.sub(r'(version="|"release":"|"program":")[^"]*', "", done.stdout + done.stderr)
    digest = hashlib.sha256(text.encode()).hexdigest()[:12]
    return f"{words}: status {done.returncode}, {text.count(chr(10))} lines, {digest}"


def matrix(source):
    return [" ".join(" ".join(parts).split())
            for parts in itertools.product([source], PRODUCTS, MODIFIERS)]


@pytest.mark.parametrize("source", INPUTS)
@pytest.mark.usefixtures("without_sanitizer")
def test_the_output_is_as_pinned(source):
    pinned = PINNED.read_text().splitlines() if PINNED.exists() else []
    now = list(map(outcome, matrix(source)))
    if os.environ.get("REPIN"):
        pinned = sorted([line for line in pinned if not line.startswith(source)] + now)
        PINNED.write_text("\n".join(pinned) + "\n")
    assert not sorted(set(now) - set(pinned))
