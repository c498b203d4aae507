"""Options, wrong usage and installation."""
import os
import re
import subprocess

import pytest

from support import ROOT, ports, run, samples
from support.terminal import Terminal

OPTIONS = ("-d, --device", "-x, --exclude", "-i, --interval", "--once", "-n, --count", "--duration",
           "-f, --format", "--json", "-o, --output", "--counters", "--check", "--expect-ports",
           "--expect-gbps", "--sysfs", "--demo", "--ascii", "--color", "-h, --help",
           "-V, --version")


def test_help_lists_the_options_within_80_columns():
    done = run("--help")
    assert not [option for option in OPTIONS if option not in done.stdout]
    assert max(map(len, done.stdout.splitlines())) <= 80
    assert done.stderr == ""


@pytest.mark.parametrize("option", ["-V", "--version"])
def test_version(option):
    assert re.match(r"rdmatop \d+\.\d+\.\d+", run(option).stdout)


@pytest.mark.parametrize("args, told", [
    *((["-i", value], "100us to 1h") for value in
      ("0", "nan", "inf", "-1", "99us", "61m", "1x", "1,5", "0x10", "1e999", "9" * 30, "")),
    *((["-n", value], "from 1 to") for value in ("-1", "0", "1.5", "x", str(2**64 + 1), "")),
    (["--duration", "0"], "from 100us"),
    (["--expect-ports", "-1"], "from 1 to"),
    (["--expect-gbps", "nan"], "from 0.001"),
    (["-f", "xml"], "json"),
    (["--color", "maybe"], "always"),
    (["--check=info"], "warning"),
    (["--check", "warning"], "--check=warning"),
    (["-d", "mlx5_0/x"], "mlx5_0/1"),
    (["-d", "a,,b"], "--device"),
    (["-o", ""], "--output"),
    (["-i"], "needs a value"),
    (["--once=1"], "takes no value"),
    (["--nonsense"], "--nonsense"),
    (["-Z"], "-Z"),
    (["mlx5_0"], "mlx5_0"),
    (["--json", "-f", "csv"], "json"),
    (["--once", "-n", "2"], "--once"),
    (["--once", "--duration", "2"], "--once"),
    (["--sysfs", "/"], "--sysfs"),
    (["-f", "csv", "--counters"], "--json"),
], ids=lambda value: " ".join(value) if isinstance(value, list) else "")
def test_wrong_usage_exits_2_and_says_what_is_valid(args, told):
    done = run("--demo", *args, status=2, timeout=20)
    assert told in done.stderr and "--help" in done.stderr and done.stdout == ""


@pytest.mark.parametrize("text, shown", [
    ("0.05", "50ms"), (".05s", "50ms"), ("50ms", "50ms"), ("50000us", "50ms"), ("0.001m", "60ms")])
def test_an_interval_takes_units(text, shown):
    with Terminal("--demo", "-i", text) as terminal:
        terminal.expect(f"LIVE {shown} ")


@pytest.fixture
def node(tree):
    for name in "mlx5_10", "mlx5_2", "mlx5_1":
        tree.add(name)
    tree.add("mlx4_0", 1)
    tree.add("mlx4_0", 2, link_layer="Ethernet").write("gid_attrs/ndevs", **{"0": "eth7"})
    return tree


@pytest.mark.parametrize("args, chosen", [
    ("", "mlx4_0/1 mlx4_0/2 mlx5_1/1 mlx5_2/1 mlx5_10/1"),
    ("-d mlx5_1", "mlx5_1/1"),
    ("--device=mlx4_0", "mlx4_0/1 mlx4_0/2"),
    ("-d mlx4_0/2", "mlx4_0/2"),
    ("-d mlx4_0:1", "mlx4_0/1"),
    ("-d eth7", "mlx4_0/2"),
    ("-d mlx5_1*", "mlx5_1/1 mlx5_10/1"),
    ("-d mlx5_[10-12]", "mlx5_10/1"),
    ("-d mlx5_[0-2]", "mlx5_1/1 mlx5_2/1"),
    ("-x mlx5_[2,10-12],mlx4_0", "mlx5_1/1"),
    ("-d mlx5_10,mlx5_2 -d mlx5_2", "mlx5_2/1 mlx5_10/1"),
    ("-x mlx5_1,absent --exclude mlx4_0/1", "mlx4_0/2 mlx5_2/1 mlx5_10/1"),
    ("-d mlx4* -x eth7", "mlx4_0/1"),
])
def test_choosing_ports(node, args, chosen):
    sample, = samples("--sysfs", node, "--once", "-i", "1ms", *args.split())
    assert list(ports(sample)) == chosen.split()


@pytest.mark.parametrize("args", ["-d mlx5", "-d mlx5_1,typo", "-d mlx5_1/2", "-x *"])
def test_no_match_exits_1_and_lists_the_devices(node, args):
    done = run("--sysfs", node, "--once", *args.split(), status=1)
    assert "mlx4_0, mlx5_1, mlx5_2, mlx5_10" in done.stderr and done.stdout == ""


@pytest.mark.parametrize("suffix", ["", "/absent"])
def test_no_device_exits_1_and_says_where_it_looked(tree, suffix):
    done = run("--sysfs", f"{tree}{suffix}", status=1)
    assert f"{tree}{suffix}/class/infiniband" in done.stderr and "--demo" in done.stderr
    assert done.stdout == ""


@pytest.mark.parametrize("settings, prefix", [([], "usr/local"), (["PREFIX=/opt/x"], "opt/x")])
def test_install_and_uninstall_honour_destdir_and_prefix(tmp_path, settings, prefix):
    def make(target):
        env = {"PATH": os.environ["PATH"]}
        subprocess.run(["make", "-s", "-C", ROOT, target, f"DESTDIR={stage}", *settings], env=env,
                       check=True)

    stage = tmp_path / "a stage"
    make("install")
    subprocess.run([stage / prefix / "bin/rdmatop", "--version"], check=True)
    assert ".TH" in (stage / prefix / "share/man/man1/rdmatop.1").read_text()
    assert all(path.is_relative_to(stage / prefix) for path in stage.rglob("*") if path.is_file())
    make("uninstall")
    assert not [path for path in stage.rglob("*") if not path.is_dir()]
