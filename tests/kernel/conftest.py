import os
import shutil
import tempfile

import pytest

import support
from support import guest


@pytest.fixture(scope="session", autouse=True)
def lab():
    if not guest.CONTROL.exists():
        pytest.exit("these tests change devices and the clock: run them with make test-lab", 2)
    # The checkout may lie in a folder that an unprivileged user cannot enter.
    folder = tempfile.mkdtemp(dir="/run")
    os.chmod(folder, 0o755)
    support.RDMATOP = shutil.copy(support.RDMATOP, folder)


@pytest.fixture(autouse=True)
def no_devices_left():
    yield
    guest.remove_devices()


@pytest.fixture
def old_kernel(tmp_path):
    """A prefix under which the kernel's symbols lack the fix for the race with a QP's end."""
    (tmp_path / "symbols").write_text("0000000000000000 T rdma_restrack_del\t[ib_core]\n")
    return ("unshare", "--mount", "sh", "-ec",
            f'mount --bind {tmp_path}/symbols /proc/kallsyms; exec "$@"', "sh")
