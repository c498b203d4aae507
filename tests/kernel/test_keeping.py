"""A command's report, recordings and spans, against a real kernel."""
import json
import re
import subprocess
import time

import pytest

import rdmatop
from support import ROOT, command, findings, ports, run, samples, wait_until
from support.guest import (MIXED_RATES, UNPRIVILEGED, add_rail, assert_rates, driver_calls, hca,
                           retry, sh)


@pytest.mark.both_kernels
def test_a_command_reports_exactly_what_it_moved():
    for device in "mlx5_0", "mlx5_1":
        add_rail(device, rates=(0, 0, 0, 0))
    hca("set mlx5_0 1 port_xmit_data value=1000", "set mlx5_0 1 packet_seq_err value=2")
    script = "".join(f"echo set mlx5_0 1 {name} value={value} >/proc/fakehca; " for name, value in (
        ("port_xmit_data", 251000), ("port_xmit_packets", 250), ("packet_seq_err", 150)))
    report = json.loads(run("--json", "-i", "1m", "--", "sh", "-c", script + "exit 7",
                            status=7).stderr)
    busy, idle = ports(report).values()
    assert (busy["tx_bytes"], busy["tx_packets"], busy["rx_bytes"]) == (1000000, 250, 0)
    assert busy["counters"]["packet_seq_err"] == {"delta": 148}
    assert (idle["tx_bytes"], idle["counters"], report["exit_status"]) == (0, {}, 7)


def test_a_short_commands_mean_is_timed_by_each_ports_own_reads():
    def attempt():
        report = json.loads(run("--json", "-i", "1m", "--", "sleep", 0.2).stderr)
        assert [port["tx_gbps"] for port in report["ports"]] == pytest.approx([320] * 8, rel=0.01)

    for number in range(8):
        add_rail(f"mlx5_{number}")
    retry(attempt)


def test_the_recorders_unit_outlasts_a_full_file_system():
    unit = (ROOT / "contrib/systemd/rdmatop-recorder.service").read_text()
    options = re.search('Environment="RDMATOP_OPTIONS=(.*)"', unit)[1].split()
    add_rail("mlx5_0")
    sh("mkdir /run/small; mount -t tmpfs -o size=256k,mode=777 none /run/small")
    with subprocess.Popen(command("--record", "/run/small/log/", "-i50ms", *options,
                                  prefix=UNPRIVILEGED), stderr=subprocess.PIPE, text=True) as child:
        try:
            wait_until(lambda: run("--replay", "/run/small/log", status=None).stdout, "a sample")
            sh("cat /dev/zero >/run/small/filler || true")
            assert "No space left on device" in child.stderr.readline()
            hca("link mlx5_0 1 state=down")
            sh("rm /run/small/filler")
            assert "is being written again" in child.stderr.readline()
            wait_until(lambda: "link_down" in run("--replay", "/run/small/log", "--json").stdout,
                       "the fault that came in the gap")
        finally:
            child.kill()
    assert_rates([each for each in samples("--replay", "/run/small/log")
                  if each["ports"][0]["state"] == "ACTIVE"], "mlx5_0/1")
    sh("umount /run/small")


def test_a_replay_equals_the_live_run(tmp_path):
    for device in "mlx5_0", "mlx5_1":
        add_rail(device, rates=MIXED_RATES)
    hca("set mlx5_0 1 packet_seq_err rate=100000")
    live = samples("-n", 3, "-i", "600ms", "--counters", "--record", tmp_path / "r")
    replayed = samples("--replay", tmp_path / "r", "--counters")
    assert [sample["ports"] for sample in replayed] == [sample["ports"] for sample in live]
    assert len(replayed[-1]["ports"]) == 2 and replayed[-1]["source"] == "replay"
    assert "retransmits" in findings(ports(replayed[-1])["mlx5_0/1"])


def test_an_exact_span_agrees_with_rdma_statistic():
    def statistic():
        return json.loads(sh("rdma -j statistic show link rxe0/1"))[0]

    sh("soft-roce")
    with rdmatop.Monitor(required=True) as watching:
        sh("perftest-pair ib_write_bw 18515 -n 5 -s 4096")
        before = statistic()
        with watching.span("write") as span:
            sh("perftest-pair ib_write_bw 18516 -n 100 -s 16384")
        after = statistic()
    port = span.ports["rxe0/1"]
    assert before["sent_pkts"] > 0
    assert port.tx_packets == after["sent_pkts"] - before["sent_pkts"] >= 1600
    assert port.rx_packets == after["rcvd_pkts"] - before["rcvd_pkts"]


def test_only_exact_spans_call_the_driver():
    def calls_since(before):
        return {name: count - before["mlx5_0"][name]
                for name, count in driver_calls()["mlx5_0"].items()}

    add_rail("mlx5_0", rates=(0, 0, 0, 0))
    with rdmatop.Monitor(required=True) as watching:
        watching.stop()
        before = driver_calls()
        with watching.span("cheap", exact=False):
            pass
        assert driver_calls() == before
        with watching.span("traffic"):
            pass
        assert calls_since(before) == {"mad": 8, "stats": 0, "query_port": 0, "pkey": 0}
        with watching.span("all", errors=True):
            pass
        assert calls_since(before)["stats"] >= 2
        before = driver_calls()
        watching.step()
        assert calls_since(before) == {"mad": 4, "stats": 0, "query_port": 0, "pkey": 0}
        # A read that was far slower than the last is made again.
        hca("fault mlx5_0 fw_us=150000")
        watching.step()
        wait_until(lambda: calls_since(before)["mad"] == 4 + 8, "each read to be made twice")


def test_a_default_span_gives_a_short_all_reduce_all_of_its_bytes():
    for device in "mlx5_0", "mlx5_1":
        add_rail(device, rates=(0, 0, 0, 0))
    with rdmatop.Monitor(required=True) as watching:
        for step in range(1, 4):
            with watching.span("compute") as compute:
                pass
            with watching.span("all_reduce") as reduce:
                hca(*(f"set mlx5_{rail} 1 port_xmit_data value={step * 10**9}" for rail in (0, 1)))
            assert (compute.tx_bytes, reduce.tx_bytes) == (0, 8 * 10**9)
            assert watching.step().tx_bytes == 8 * 10**9


def test_slow_firmware_neither_inflates_a_spans_rate_nor_takes_a_collectives():
    add_rail("mlx5_0", "fw_us=2000")
    add_rail("mlx5_1", "fw_us=2000", rates=(0, 0, 0, 0))
    spans = []
    with rdmatop.Monitor(required=True, interval=3600) as watching:
        for step, length_s in enumerate([0, 0.002, 0.01, 0.03, 0.1], 1):
            with watching.span("both") as span:
                hca(f"set mlx5_1 1 port_xmit_data value={step * 10**5}")
                time.sleep(length_s)
            spans.append(span)
    for span in spans:
        steady, collective = span.ports["mlx5_0/1"], span.ports["mlx5_1/1"]
        assert steady.tx_bytes > 0 and steady.tx_gbps in (None, pytest.approx(320, rel=0.021))
        assert collective.tx_gbps == pytest.approx(0.0032 / span.wall_s, rel=0.01)
