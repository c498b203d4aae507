"""Each allocation fails in turn: the result is right, unknown, or a clear error."""
import itertools
import json
import os
import re
import subprocess

from support import FAULTS_SHIM, ROOT, ports, run

# ASan has an allocator of its own.
RELEASE = ROOT / "rdmatop"


def with_each_failure(*args, step=1):
    """Yields the complete JSON lines of each run."""
    errors = 0
    for number in itertools.count(1, step):
        done = subprocess.run(
            [RELEASE, "--json", *map(str, args)], capture_output=True, text=True, timeout=60,
            env={**os.environ, "LD_PRELOAD": FAULTS_SHIM, "FAIL_ALLOCATION": str(number)})
        if "[fault]" not in done.stderr:
            break
        # A thread that lacks memory fails with EAGAIN.
        explained = done.returncode == 1 and re.search("allocate memory|unavailable", done.stderr)
        assert done.returncode == 0 or explained, (number, done.returncode, done.stderr)
        errors += done.returncode
        yield [json.loads(line) for line in done.stdout.splitlines()]
    assert errors > 5


def test_reading_and_recording_a_tree(tree):
    tree.add("mlx5_0", like="mlx5-ib").traffic(1000, 2000, 30, 40).pci()
    for taken in with_each_failure("--sysfs", tree, "-d", "mlx5_0", "-n", 2, "-i", "1ms",
                                   "--counters", "--record", os.devnull):
        for port in (ports(sample)["mlx5_0/1"] for sample in taken):
            assert port["tx_bytes_total"] in (4000, None) and port["rx_pps"] in (0, None)


def test_replaying_processes(tmp_path):
    recording = tmp_path / "demo.rec"
    run("--demo", "-d", "mlx5_8", "--qps", "-n", 2, "-i", "1ms", "--record", recording)
    whole = run("--replay", recording, "--json", "--qps").stdout.splitlines()
    for taken in with_each_failure("--replay", recording, "--qps", step=5):
        assert taken == [json.loads(line) for line in whole[:len(taken)]]
