"""Real NVMe over Fabrics on Soft-RoCE: its queues belong to its modules, not to the RDMA CM."""
import os
from pathlib import Path

import pytest

from support import samples, wait_until
from support.guest import UNPRIVILEGED, sh
from support.terminal import Terminal

TARGET = "/sys/kernel/config/nvmet"
ADDRESS, PORT = "192.0.2.9", 4420
QUEUES = 2  # the admin queue and one for I/O


@pytest.fixture
def nvme():
    """A target without a namespace and its host, which talk through the guest's dummy netdev."""
    sh(f"""soft-roce; ip address add {ADDRESS}/32 dev roce0
        modprobe -d {os.environ["LAB_MODULES"]} -a configfs nvmet-rdma nvme-rdma
        mountpoint -q /sys/kernel/config || mount -t configfs none /sys/kernel/config
        mkdir {TARGET}/ports/1 {TARGET}/subsystems/lab""")
    wait_until(lambda: "c000:0209" in sh("cat /sys/class/infiniband/rxe0/ports/1/gids/[1-3]"),
               "its GID")
    for name, value in {"subsystems/lab/attr_allow_any_host": 1, "ports/1/addr_trtype": "rdma",
                        "ports/1/addr_adrfam": "ipv4", "ports/1/addr_traddr": ADDRESS,
                        "ports/1/addr_trsvcid": PORT}.items():
        Path(TARGET, name).write_text(f"{value}\n")
    os.symlink(f"{TARGET}/subsystems/lab", f"{TARGET}/ports/1/subsystems/lab")
    sh(f"echo transport=rdma,traddr={ADDRESS},trsvcid={PORT},nqn=lab,nr_io_queues=1,queue_size=16"
       " >/dev/nvme-fabrics")
    yield
    sh(f"""echo 1 >/sys/class/nvme/nvme0/delete_controller
        rm {TARGET}/ports/1/subsystems/lab; rmdir {TARGET}/ports/1 {TARGET}/subsystems/lab""")


def test_the_queues_of_the_host_and_of_the_target_are_their_modules(nvme, old_kernel, tmp_path):
    live, = samples("--once", "--qps", "-i", "100ms", "--record", tmp_path / "rec")
    qps = {each["command"]: each["qps"] for each in live["processes"]}
    assert {name: len(own) for name, own in qps.items()} == {
        "[nvme_rdma]": QUEUES, "[nvmet_rdma]": QUEUES, "[ib_core]": 1}
    assert {(qp["peer_address"], qp["peer_port"]) for qp in qps["[nvme_rdma]"]} == {(ADDRESS, PORT)}
    assert len({qp["peer_port"] for qp in qps["[nvmet_rdma]"]} - {PORT, None}) == QUEUES
    assert qps["[ib_core]"][0]["peer_port"] is None
    assert [(each["address"], each["service"], each["qps"]) for each in live["peers"]] == [
        (ADDRESS, "NVMe-oF", 2 * QUEUES)]
    assert samples("--replay", tmp_path / "rec", "--qps")[0]["processes"] == live["processes"]
    with Terminal(prefix=(*old_kernel, *UNPRIVILEGED)) as terminal:
        terminal.expect("rxe0/1")
        terminal.press("2")
        terminal.expect(r"\[nvme_rdma\]", r"\[nvmet_rdma\]", "QPs are not read")
