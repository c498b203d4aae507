"""-f prometheus, --listen and contrib/, against Prometheus' own tools."""
import contextlib
import http.client
import re
import select as selectors
import socket
from pathlib import Path

import pytest
import yaml

from support import ROOT, command, run, wait_until
from support.cluster import Cluster, recording
from support.metrics import (assert_promtool_accepts, dashboard_queries, free_port, get, page_with,
                             running, select, value)

SENT = "rdmatop_port_transmit_bytes_total"
PEAK = "rdmatop_port_transmit_peak_bytes_per_second"
ONCE = ("-f", "prometheus", "-i", "20ms")


@contextlib.contextmanager
def rdmatop(*args):
    with running(*command(*args, "-i", "50ms")) as process:
        yield process
        process.terminate()
        assert process.wait(30) == 0


@pytest.fixture
def exporter(tree):
    """The port of a --listen whose one device has sent 4,000 bytes."""
    tree.add("mlx5_0").traffic(1000, 0, 0, 0)
    port = free_port()
    with rdmatop("--sysfs", tree, "--listen", port):
        page_with(port, SENT)
        yield port


def test_values_in_base_units_and_unknowns_absent(tree):
    tree.add("mlx5_0", like="mlx5-ib").traffic(2**60 + 1, 20, 3, 4).hw(packet_seq_err=7).pma(
        symbol_error=65535, port_xmit_wait=9).pci(current_link_width=4)
    tree.add("efa_0", like="efa", pma=False).hw(tx_bytes=123)
    tree.add("bare", pma=False, rate=None).down()
    text = run("--sysfs", tree, *ONCE, "--counters", "--expect-ports", 3).stdout
    assert_promtool_accepts(text)
    for name, labels, expected in [
        ("transmit_bytes_total", {}, 2**62 + 4), ("receive_bytes_total", {}, 80),
        ("transmit_packets_total", {}, 3), ("receive_packets_total", {}, 4),
        ("up", {}, 1), ("stale", {}, 0), ("speed_bytes_per_second", {}, 50e9),
        ("events_total", {"class": "retransmits", "counter": "packet_seq_err"}, 7),
        ("events_total", {"counter": "symbol_error"}, None),
        ("transmit_wait_ticks_total", {}, 9), ("raw_total", {"counter": "port_rcv_data"}, 20),
        ("finding", {"id": "pcie_degraded", "severity": "warning"}, 1),
        ("info", {"driver": "mlx5_core", "pci_address": "0000:19:00.0"}, 1),
        ("transmit_bytes_total", {"device": "efa_0"}, 123), ("up", {"device": "bare"}, 0),
        ("transmit_bytes_total", {"device": "bare"}, None),
        ("speed_bytes_per_second", {"device": "bare"}, None),
        ("transmit_peak_bytes_per_second", {"device": "bare"}, None),
    ]:
        labels = {"device": "mlx5_0", "port": "1", **labels}
        assert value(text, f"rdmatop_port_{name}", **labels) == expected, (name, labels)
    assert value(text, "rdmatop_finding", id="ports_missing", severity="fault") == 1
    assert "host=" not in text and "_raw_" not in run("--sysfs", tree, *ONCE).stdout


def test_label_values_are_escaped_and_series_stay_distinct(tree):
    tree.add('a"b\\n} 1').hw(**{'c"\\d': 5, "x\ny": 1, "x\ty": 2})
    tree.add("line\nbreak\udcff")
    text = run("--sysfs", tree, *ONCE, "--counters").stdout
    assert_promtool_accepts(text)
    assert value(text, "rdmatop_port_raw_total", device='a"b\\n} 1', counter='c"\\d') == 5
    assert len(select(text, "rdmatop_port_up")) == 2
    names = [line.rsplit(" ", 1)[0] for line in text.splitlines() if line[0] != "#"]
    assert len(set(names)) == len(names)


@pytest.mark.parametrize("seconds, gbps", [(5, 8), (15, 384), (69, 384), (73, 80), (200, 8)])
def test_the_peak_is_the_last_minutes(seconds, gbps):
    bursts = recording({"a": lambda second: [{10: 384, 30: 80}.get(second, 8)]}, seconds)
    text = run("--replay", "-", "-f", "prometheus", input=bursts).stdout
    assert value(text, PEAK) == pytest.approx(gbps * 1e9 / 8)


def test_many_hosts(tmp_path):
    cluster = Cluster(tmp_path / "cluster")
    cluster.script(dead="exit 255")
    text = run(*cluster.options("a,b,dead"), "--demo", *ONCE, status=1).stdout
    assert_promtool_accepts(text)
    assert all('{host="' in line for line in text.splitlines() if line[0] != "#")
    assert {labels["host"]: up for labels, up in select(text, "rdmatop_host_up")} == {
        "a": 1, "b": 1, "dead": 0}
    assert len(select(text, SENT)) == 18 and value(text, "rdmatop_info", host="a", source="demo")


def test_the_file_is_replaced_whole(tmp_path):
    path, seen = tmp_path / "rdma.prom", set()
    with rdmatop("--demo", "-f", "prometheus", "-o", path):
        wait_until(path.exists, path)
        with path.open() as held:
            first = held.read()

            def look():
                for text in (path.read_text() for _ in range(200)):
                    assert text.endswith("\n") and text.count("\n") >= first.count("\n")
                    seen.add(text)
                return len(seen) > 5

            wait_until(look, "new files")
            held.seek(0)
            assert held.read() == first
    assert list(tmp_path.iterdir()) == [path]


def test_node_exporter_serves_the_file(tree, tmp_path):
    tree.add("mlx5_0", like="mlx5-ib").traffic(1000, 0, 0, 0)
    run("--sysfs", tree, *ONCE, "--once", "--counters", "-o", tmp_path / "rdma.prom")
    port = free_port()
    with running("prometheus-node-exporter", f"--web.listen-address=127.0.0.1:{port}",
                 "--collector.disable-defaults", "--collector.textfile",
                 f"--collector.textfile.directory={tmp_path}"):
        page = page_with(port, SENT)
    assert (value(page, SENT), value(page, "node_textfile_scrape_error")) == (4000, 0)


def test_listen_is_on_loopback_alone(exporter):
    rows = [line.split() for name in ("tcp", "tcp6") if (path := Path("/proc/net", name)).exists()
            for line in path.read_text().splitlines()]
    assert [row[1] for row in rows if row[3] == "0A" and row[1].endswith(f":{exporter:04X}")] == [
        f"0100007F:{exporter:04X}"]


def test_one_connection_serves_many_scrapes(exporter):
    with contextlib.closing(http.client.HTTPConnection("127.0.0.1", exporter)) as client:
        for _ in range(3):
            client.request("GET", "/metrics")
            response = client.getresponse()
            assert SENT in response.read().decode() and not response.will_close


def test_requests(exporter):
    for method, path, status in [("GET", "/metrics?x=1", 200), ("HEAD", "/metrics", 200),
                                 ("GET", "/", 200), ("GET", "/x", 404), ("POST", "/metrics", 405)]:
        with contextlib.closing(http.client.HTTPConnection("127.0.0.1", exporter)) as client:
            client.request(method, path)
            response = client.getresponse()
            assert response.status == status
            assert response.headers["Content-Type"].startswith("text/plain; version=0.0.4")
    assert_promtool_accepts(get(exporter))
    assert "already in use" in run("--demo", "--listen", exporter, status=1).stderr


@pytest.mark.parametrize("endpoint", ["0", "65536", "name:14791", "::1:14791", "127.0.0.1"])
def test_bad_endpoints(endpoint):
    assert "give a port" in run("--demo", "--listen", endpoint, status=2).stderr


def test_listen_waits_for_a_device_and_follows_it(tree):
    port = free_port()
    with rdmatop("--sysfs", tree, "--listen", port):
        assert not select(page_with(port, "rdmatop_info"), SENT)
        tree.add("mlx5_0").traffic(1000, 0, 0, 0)
        wait_until(lambda: value(get(port), SENT) == 4000, "the new device")
        tree.remove("mlx5_0")
        wait_until(lambda: not select(get(port), SENT), "its removal")


def test_connections_are_bounded_and_idle_ones_closed(exporter):
    with contextlib.ExitStack() as stack:
        *idle, extra = (stack.enter_context(socket.create_connection(("127.0.0.1", exporter), 20))
                        for _ in range(65))
        extra.sendall(b"GET /metrics HTTP/1.0\r\n\r\n")
        assert b" 200 " in extra.recv(100)
        # It was served only once an idle one had lost its place.
        assert selectors.select(idle, [], [], 0)[0]
        assert all(client.recv(100) == b"" for client in idle)


def test_rules_dashboard_and_docs_name_the_real_metrics():
    real = set(re.findall(r'{ "(rdmatop_\w+)"',
                          (ROOT / "src/output/prometheus.c").read_text()))
    used = "".join(dashboard_queries()) + (ROOT / "contrib/prometheus/alerts.yml").read_text()
    assert set(re.findall(r"rdmatop_\w+", used)) <= real
    assert set(re.findall(r"rdmatop_\w+", (ROOT / "docs/prometheus.md").read_text())) <= real


def test_the_deployment_examples_pass_options_that_go_together(tmp_path):
    unit = (ROOT / "contrib/systemd/rdmatop.service").read_text()
    daemon_set = yaml.safe_load((ROOT / "contrib/kubernetes/daemonset.yaml").read_text())
    container, = daemon_set["spec"]["template"]["spec"]["containers"]
    for options in [*re.findall(r'RDMATOP_OPTIONS="?(.*)"', unit), " ".join(container["args"])]:
        # It gets as far as the devices, which this tree lacks.
        options = re.sub(r"--listen[= ]\S+", f"--listen {free_port()}", options)
        assert "absent" in run(*options.split(), "--sysfs", tmp_path / "absent", status=1).stderr
