"""The units in contrib/, as shipped, under a real systemd that is pid 1 of a namespace."""
import contextlib
import os
import shutil
import socket
import stat
from pathlib import Path

import pytest

import support
from support import ROOT, children, ports, samples, wait_until
from support.gpus import BUILT, needs_nvml
from support.guest import UNPRIVILEGED, add_rail, sh
from support.metrics import page_with, running, value

SYSTEMD = "/lib/systemd/systemd"
UNITS = Path("/run/units")
BOTH = "rdmatop rdmatop-recorder"
BUSY = "rdmatop_gpu_busy_ratio"
EXPORTER, RECORDER = 14791, 14792

pytestmark = pytest.mark.skipif(not os.path.exists(SYSTEMD),
                                reason="needs systemd, which make test-deps installs on Debian")


def write(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)


@pytest.fixture(scope="module")
def systemctl():
    """A systemd that knows the two units and nothing else. The guest's files vanish with it."""
    shutil.copy(support.RDMATOP, "/usr/local/bin/rdmatop")
    sh("useradd --system --no-create-home rdmatop")
    for name in "sysinit", "basic", "shutdown", "default":
        write(UNITS / f"{name}.target", "[Unit]\nDefaultDependencies=no\n")
    for unit in BOTH.split():
        shutil.copy(ROOT / f"contrib/systemd/{unit}.service", UNITS)
    write(UNITS / "service.d/log.conf",
          f"[Service]\nStandardOutput=null\nStandardError=append:{UNITS}/errors\n")
    write(Path("/etc/default/rdmatop-recorder"),
          f'RDMATOP_OPTIONS="--keep 7d,1GB --bursts --processes --listen {RECORDER}"\n')
    name = socket.gethostname()  # systemd sets another
    with running("unshare", "--pid", "--kill-child", "--mount-proc", "sh", "-c",
                 f"mount -t cgroup2 none /sys/fs/cgroup && exec {SYSTEMD} --log-target=null",
                 env={"container": "other", "SYSTEMD_UNIT_PATH": str(UNITS),
                      "PATH": os.environ["PATH"]}) as namespace:
        wait_until(Path("/run/systemd/private").exists, "systemd")
        pid, = children(namespace)
        yield lambda words: sh(f"nsenter --pid --mount --target {pid} systemctl {words}")
    socket.sethostname(name)
    os.unlink("/usr/local/bin/rdmatop")


@contextlib.contextmanager
def both_units(systemctl):
    add_rail("mlx5_0")
    systemctl(f"start {BOTH}")
    try:
        yield
    finally:
        systemctl(f"stop {BOTH}")
    assert (UNITS / "errors").read_text() == ""


def test_both_units_see_the_devices_and_the_hosts_name(systemctl):
    with both_units(systemctl):
        for port in EXPORTER, RECORDER:
            assert value(page_with(port, "rdmatop_port_up"), "rdmatop_port_up") == 1
        taken = wait_until(lambda: samples("--replay", "/var/log/rdmatop", status=None,
                                           prefix=UNPRIVILEGED), "a recording")
        assert list(ports(taken[-1])) == ["mlx5_0/1"]
        exporter, recorder = sh("pgrep -x rdmatop -P $(pgrep -x systemd)").split()
        for pid in exporter, recorder:
            assert os.readlink(f"/proc/{pid}/ns/uts") == os.readlink("/proc/self/ns/uts")
            assert support.proc_status(pid, "Uid") != 0


@needs_nvml
def test_the_drop_in_gives_both_units_the_gpus(systemctl):
    """The lab has no GPU. Its device is a virtual console's, which a closed cgroup refuses too."""
    shutil.copytree(BUILT / "new", UNITS / "nvml")
    (UNITS / "nvml/0000:1a:00.0").touch()
    (UNITS / "nvml/log").symlink_to("/dev/null")
    for unit in BOTH.split():
        write(UNITS / f"{unit}.service.d/gpus.conf",
              (ROOT / "contrib/systemd/gpus.conf").read_text())
    write(UNITS / "service.d/nvml.conf",
          f"[Service]\nEnvironment=LD_LIBRARY_PATH={UNITS}/nvml STAND_IN_NVML={UNITS}/nvml\n"
          "ExecStartPre=sh -c ': </dev/nvidiactl'\n")
    systemctl("daemon-reload")
    os.mknod("/dev/nvidiactl", stat.S_IFCHR, os.makedev(7, 0))
    try:
        os.chmod("/dev/nvidiactl", 0o666)
        with both_units(systemctl):
            for port in EXPORTER, RECORDER:
                assert value(page_with(port, BUSY), BUSY) == 0.87
    finally:
        os.unlink("/dev/nvidiactl")
