"""Totals by peer, and advice that fits who holds the QPs."""
import pytest

from support import run, samples
from support.jobs import scripted
from support.metrics import assert_promtool_accepts, value
from support.recording import HEADER, HOST, frame, port, seal

OWNERS = [{"command": "[nvmet_rdma]"}, {"command": "[rpcrdma]"}, {"command": "[ko2iblnd]"},
          {"command": "[ib_isert]"}, {"pid": 5, "command": "/opt/bin/fio job"}]
# The owner, the packets sent and received in a second, and the peer's address and port.
QPS = [(0, 10, 100, "10.0.0.2", 40001), (0, 20, 200, "10.0.0.2", 40002),
       (0, 5000, 1, "10.0.0.10", 40001), (1, 7, 7, "10.0.0.2", 900), (2, 3, 3, "fd00::1", 1023),
       (2, -1, -1, "fd00::1", 1022), (3, -1, -1, "10.0.0.4", 50000), (4, 2, 0, "10.0.0.9", 4420),
       (4, 1, 0, "10.0.0.9", 18515), (4, 9999, 0)]
SERVER = seal([HEADER, HOST, port(), frame(0, [0] * 4), {
    "type": "census", "h": 0, "id": 1, "device_id": 1, "qp_total": len(QPS), "refresh_ns": 10**9,
    "owners": OWNERS, "ports": [],
    "qps": [[owner, 1, 100 + at, 200, 2, 3, sent, received, 10**9, 0, 1, *peer]
            for at, (owner, sent, received, *peer) in enumerate(QPS)]},
    {**frame(1, [0] * 4), "censuses": [1]}])
ASK = ("--replay", "-", "--processes")


def test_the_busiest_client_comes_first_with_its_service():
    sample, = samples(*ASK, input=SERVER)
    assert [[peer[key] for key in ("address", "service", "qps", "sq_pps", "rq_pps", "lower_bound")]
            for peer in sample["peers"]] == [
        ["10.0.0.10", "NVMe-oF", 1, 5000, 1, False], ["10.0.0.2", "NVMe-oF", 2, 30, 300, False],
        ["10.0.0.2", "NFS", 1, 7, 7, False], ["fd00::1", "Lustre", 2, 3, 3, True],
        ["10.0.0.9", "NVMe-oF", 1, 2, 0, False], ["10.0.0.9", None, 1, 1, 0, False],
        ["10.0.0.4", "iSER", 1, None, None, False]]
    assert {(peer["device"], peer["port"]) for peer in sample["peers"]} == {("mlx5_0", 1)}


def test_the_table_and_the_metrics_have_them():
    assert "10.0.0.2   NVMe-oF  mlx5_0/1    2        30       300" in run(*ASK, input=SERVER).stdout
    page = run(*ASK, "-f", "prometheus", input=SERVER).stdout
    assert_promtool_accepts(page)
    assert value(page, "rdmatop_peer_receive_packets_per_second", address="10.0.0.2",
                 service="NVMe-oF") == 300
    assert value(page, "rdmatop_peer_send_packets_per_second", address="10.0.0.4") is None


def test_csv_has_a_row_for_each_peer_if_its_columns_are_theirs():
    rows = run(*ASK, "-f", "csv", "--columns", "address,service,rq_pps", input=SERVER).stdout
    assert [row.split(",")[2:] for row in rows.splitlines()[:3]] == [
        ["address", "service", "rq_pps"], ["10.0.0.10", "NVMe-oF", "1"],
        ["10.0.0.2", "NVMe-oF", "300"]]


@pytest.mark.parametrize("owner, advice", [
    ({"command": "[nvmet_rdma]"}, "multipath"), ({"pid": 5, "command": "python"}, "NCCL_IB_HCA"),
    (None, "the job or the storage service")])
def test_the_advice_for_an_idle_rail_fits_who_holds_the_qps(owner, advice):
    text = scripted(30, lambda host, rail: [(0, 30 if rail else 10, 100)], hosts=1, rails=4,
                    interval_s=1, ranks=owner and (lambda *_: [(owner, False)]))
    finding, = samples("--replay", "-", input=text)[-1]["ports"][0]["findings"]
    assert advice in finding["hint"]
    assert ("NCCL" in finding["hint"]) == (advice == "NCCL_IB_HCA")
