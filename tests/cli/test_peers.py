"""Totals by peer, and advice that fits who holds the QPs."""
import json

import pytest


from support import run, samples
from support.jobs import scripted
from support.metrics import assert_promtool_accepts, value
from support.recording import HEADER, HOST, START_S, frame, port, seal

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


def server(seconds, qps, frames_per_s=1, start_s=START_S):
    """qps(second) gives an NVMe target's QPs: the peer, the packets sent, and their seconds."""
    lines = [HEADER, HOST, port()]
    for tick in range(seconds * frames_per_s + 1):
        second, part = divmod(tick, frames_per_s)
        if not part:
            lines.append({"type": "census", "h": 0, "id": 1 + second, "device_id": 1,
                          "qp_total": 9, "refresh_ns": 10**9, "owners": OWNERS[:1], "ports": [],
                          "qps": [[0, 1, 100 + at, 200, 2, 3, sent, 0, span_s * 10**9, 0, 1, peer]
                                  for at, (peer, sent, span_s) in enumerate(qps(second))]})
        line, part_ns = frame(second, [0] * 4, start_s=start_s), part * 10**9 // frames_per_s
        lines.append({**line, "t": line["t"] + part_ns, "wall": str(int(line["wall"]) + part_ns),
                      "censuses": [1 + second]})
    return seal(lines)


def sent(text, *more):
    return [(peer["address"], peer["sq_pps"], peer["lower_bound"])
            for peer in samples(*ASK, *more, input=text)[-1]["peers"]]


def test_a_peer_whose_known_qps_are_idle_is_not_known_to_be_idle():
    text = server(1, lambda _: [("10.0.0.1", 0, 1), ("10.0.0.1", -1, 1)])
    assert sent(text) == [("10.0.0.1", None, False)]
    page = run(*ASK, "-f", "prometheus", input=text).stdout
    assert value(page, "rdmatop_peer_send_packets_per_second", address="10.0.0.1") is None


def clients(second):
    """One speeds up, one is read only every 5 s, and one leaves."""
    return [("10.0.0.1", 100 * second, 1), ("10.0.0.2", 1000, 5),
            *[("10.0.0.3", 100, 1)] * (second <= 4)]


@pytest.mark.parametrize("frames_per_s", [1, 4])
def test_a_summary_has_each_peers_mean(frames_per_s):
    text = server(10, clients, frames_per_s)
    assert sent(text, "--summary") == [
        ("10.0.0.1", 550, False), ("10.0.0.2", 200, False), ("10.0.0.3", 40, True)]
    assert sent(text, "--summary", "--from=+6s") == [
        ("10.0.0.1", 850, False), ("10.0.0.2", 200, False)]
    assert ["10.0.0.3", "NVMe-oF", "mlx5_0/1", "1", "40+", "-"] in [
        line.split() for line in run(*ASK, "--summary", input=text).stdout.splitlines()]


def test_a_period_that_begins_within_a_snapshot_counts_only_its_part():
    text = server(2, lambda _: [("10.0.0.1", 100, 1)], 4)
    assert sent(text, "--summary", "--from=+250ms") == [("10.0.0.1", 100, False)]


def test_a_peers_mean_over_missed_time_is_a_lower_bound():
    def steady(_):
        return [("10.0.0.1", 100, 1)]

    text = server(10, steady) + server(10, steady, start_s=START_S + 30)
    assert sent(text, "--summary") == [("10.0.0.1", 50, True)]
    (_, rate, is_lower_bound), = sent(server(10, steady), "--summary", "-i5s")
    assert rate <= 100 and is_lower_bound


def test_peers_that_were_not_read_are_unknown_in_a_summary():
    text = seal([HEADER, HOST, port(), frame(0, [0] * 4), frame(1, [0] * 4)])
    assert samples(*ASK, "--summary", input=text)[0]["peers"] is None
    assert "peers are unknown" in run(*ASK, "--summary", input=text).stdout


def test_a_commands_report_has_the_peers_live_and_recorded(tmp_path):
    report = json.loads(run("--demo", "--processes", "--json", "--record", tmp_path / "run", "--",
                            "sleep", "0.3").stderr)
    peer, = report["peers"]
    storage = report["ports"][-1]
    assert peer["rq_pps"] == pytest.approx(storage["rx_gbps"] * 1e9 / 8 / 4130, rel=0.05)
    replayed, = samples("--replay", tmp_path / "run", "--command-report", "--processes")
    assert replayed["peers"] == [peer]


TARGET = {"command": "[nvmet_rdma]"}


@pytest.mark.parametrize("owners, advice", [
    ([TARGET], "multipath"), ([TARGET, {"pid": 5, "command": "python"}], "NCCL_IB_HCA"),
    ([TARGET, {"pid": 5, "command": "/usr/sbin/ibacm --systemd"}], "multipath"),
    ([TARGET, {"command": "[unknown]"}], "the job or the storage service"),
    (None, "the job or the storage service")])
def test_the_advice_for_an_idle_rail_fits_who_holds_the_qps(owners, advice):
    text = scripted(30, lambda host, rail: [(0, 30 if rail else 10, 100)], hosts=1, rails=4,
                    interval_s=1, ranks=owners and (lambda *_: [(own, False) for own in owners]))
    finding, = samples("--replay", "-", input=text)[-1]["ports"][0]["findings"]
    assert advice in finding["hint"]
    assert ("NCCL" in finding["hint"]) == (advice == "NCCL_IB_HCA")
