"""What the command-line, screen and lab tests share."""
import json
import os
import subprocess
import time
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
RDMATOP = os.environ.get("RDMATOP", str(ROOT / "rdmatop"))


def run(*args, status=0, prefix=(), timeout=120, **options):
    """Run rdmatop to its end, and check its exit status unless status is None."""
    options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True, **options}
    if "input" not in options:
        options.setdefault("stdin", subprocess.DEVNULL)
    done = subprocess.run([*prefix, RDMATOP, *map(str, args)], timeout=timeout, **options)
    assert status is None or done.returncode == status, done.stderr
    return done


def samples(*args, **options):
    return [json.loads(line) for line in run("--json", *args, **options).stdout.splitlines()]


def ports(sample):
    """A sample's or a report's ports by label, such as mlx5_0/1."""
    return {f"{port['device']}/{port['port']}": port for port in sample["ports"]}


def wait_until(condition, what, timeout=30):
    """Poll until condition() is true, and return its value. what may be a function."""
    deadline = time.monotonic() + timeout
    while not (value := condition()):
        assert time.monotonic() < deadline, f"timed out: {what() if callable(what) else what}"
        time.sleep(0.05)
    return value
