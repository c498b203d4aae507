"""Debian's Prometheus and VictoriaMetrics on loopback, with made-up pasts or real exporters."""
import contextlib
import http.server
import json
import os
import subprocess
import threading
import urllib.error
import urllib.parse
import urllib.request

from support import wait_until
from support.metrics import DIRECT, free_port, get, running

QUIET = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
GBPS = 10**9 // 8


def without_proxy():
    """An environment in which curl goes straight to the URL."""
    return {name: value for name, value in os.environ.items()
            if not name.lower().endswith("_proxy")} | {"no_proxy": "*", "TZ": "UTC"}


class Past:
    """Series with their samples. A value is a number, or a function of the seconds since the
    start that gives None where there is no sample."""

    def __init__(self, start, seconds=600, interval=15):
        self.start, self.seconds, self.interval, self.series = start, seconds, interval, []

    def add(self, name, labels, value, phase=0.0, when=lambda second: True):
        seconds = [step + phase for step in range(0, self.seconds, self.interval)]
        values = [(second, value(second) if callable(value) else value)
                  for second in seconds if when(second)]
        if samples := [(self.start + at, number) for at, number in values if number is not None]:
            self.series.append((name, labels, samples))

    def node(self, target, name=None, ports=4, phase=0.0, up=lambda second: True,
             works=lambda second: True, listed=lambda device, second: True, gbps=100, **changes):
        """A node_exporter. changes maps a metric to a function of the device and the second."""
        def add(metric, labels, value, when):
            self.add(metric, {"job": "node", **target, **labels}, value, phase, when)

        add("up", {}, lambda second: int(up(second)), lambda second: True)
        add("node_scrape_collector_success", {"collector": "infiniband"},
            lambda second: int(works(second)), up)
        add("node_scrape_collector_success", {"collector": "zfs"}, 0, up)
        if name:
            add("node_uname_info", {"nodename": name, "release": "6.8.0"}, 1, up)
        values = {"state_id": lambda *_: 4, "physical_state_id": lambda *_: 5,
                  "rate_bytes_per_second": lambda *_: 400 * GBPS,
                  "link_downed_total": lambda *_: 2, "symbol_error_total": lambda *_: 3,
                  "port_discards_transmitted_total": lambda *_: 0,
                  "port_data_transmitted_bytes_total": lambda _, at: 2**40 + int(at * gbps * GBPS),
                  "port_data_received_bytes_total": lambda _, at: 2**40 + int(at * gbps * GBPS),
                  "port_packets_transmitted_total": lambda _, at: int(at * gbps * GBPS / 4000),
                  "port_packets_received_total": lambda _, at: int(at * gbps * GBPS / 4000),
                  **changes}
        for number in range(ports):
            def when(second, number=number):
                return up(second) and works(second) and listed(number, second)

            device = {"device": f"mlx5_{number}"}
            add("node_infiniband_info",
                {**device, "board_id": "MT_0000000838", "firmware_version": "28.39.1002"}, 1, when)
            for metric, value in values.items():
                add(f"node_infiniband_{metric}", {**device, "port": "1"},
                    lambda second, value=value, number=number: value(number, second), when)

    def write_openmetrics(self, path):
        with open(path, "w") as out:
            for name, labels, samples in sorted(self.series, key=lambda series: series[0]):
                pairs = ",".join(f"{key}={json.dumps(text, ensure_ascii=False)}"
                                 for key, text in labels.items())
                out.writelines(f"{name}{{{pairs}}} {value} {at:.3f}\n" for at, value in samples)
            out.write("# EOF\n")

    def json_lines(self):
        return "".join(json.dumps({"metric": {"__name__": name, **labels},
                                   "values": [value for _, value in samples],
                                   "timestamps": [round(at * 1000) for at, _ in samples]}) + "\n"
                       for name, labels, samples in self.series).encode()


class Server:
    def __init__(self, port, process):
        self.port, self.process, self.url = port, process, f"http://127.0.0.1:{port}"

    def ask(self, query):
        page = get(self.port, "/api/v1/query?" + urllib.parse.urlencode({"query": query}))
        return json.loads(page)["data"]["result"] if page else []


@contextlib.contextmanager
def prometheus(folder, past=None, jobs=(), flags=()):
    folder.mkdir(exist_ok=True)
    if past:
        past.write_openmetrics(folder / "past")
        subprocess.run(["promtool", "tsdb", "create-blocks-from", "openmetrics", folder / "past",
                        folder / "data"], check=True, stdout=subprocess.DEVNULL)
    (folder / "config").write_text(json.dumps(
        {"global": {"scrape_interval": "1s", "scrape_timeout": "1s"}, "scrape_configs": jobs}))
    port = free_port()
    with running("prometheus", f"--config.file={folder}/config", *flags,
                 f"--storage.tsdb.path={folder}/data", f"--web.listen-address=127.0.0.1:{port}",
                 env=without_proxy(), **QUIET) as process:
        wait_until(lambda: get(port, "/-/ready"), "Prometheus", timeout=120)
        yield Server(port, process)


@contextlib.contextmanager
def victoria_metrics(folder, past):
    port = free_port()
    with running("victoria-metrics", f"-storageDataPath={folder}", "-search.disableCache",
                 f"-httpListenAddr=127.0.0.1:{port}", **QUIET) as process:
        server = Server(port, process)
        wait_until(lambda: get(port, "/health"), "VictoriaMetrics", timeout=120)
        DIRECT.open(f"{server.url}/api/v1/import", past.json_lines(), timeout=60).close()

        def has_all():
            get(port, "/internal/force_flush")
            found = server.ask('sum(count_over_time({__name__!=""}[7d]) keep_metric_names)')
            return found and int(found[0]["value"][1]) == sum(len(own[2]) for own in past.series)

        wait_until(has_all, "the imported samples", timeout=120)
        yield server


@contextlib.contextmanager
def node_exporter(tree):
    port = free_port()
    with running("prometheus-node-exporter", f"--web.listen-address=127.0.0.1:{port}",
                 "--collector.disable-defaults", "--collector.infiniband", f"--path.sysfs={tree}",
                 "--web.disable-exporter-metrics", **QUIET):
        wait_until(lambda: get(port), "node_exporter")
        yield port


def job(name, ports):
    """Scrapes these ports of loopback, each as the instance of its key."""
    return {"job_name": name, "static_configs": [
        {"targets": [f"127.0.0.1:{port}"], "labels": {"instance": f"{host}:9100"}}
        for host, port in ports.items()]}


@contextlib.contextmanager
def gateway(server, answer=lambda query, headers: None, edit=lambda query, body: body):
    """Stands before a server, as a site's proxy does. Where answer gives a status, headers and a
    body, those are sent in place of the server's. edit may change any body.
    The result has `url` and `queries`."""
    class Handler(http.server.BaseHTTPRequestHandler):
        def do_POST(self):
            form = self.rfile.read(int(self.headers["Content-Length"]))
            query = urllib.parse.parse_qs(form.decode())["query"][0]
            own.queries.append(query)
            status, headers, body = answer(query, self.headers) or self.pass_on(form)
            body = edit(query, body)
            self.send_response(status)
            for pair in {"Content-Length": len(body.encode()), **headers}.items():
                self.send_header(*pair)
            self.end_headers()
            self.wfile.write(body.encode())

        def pass_on(self, form):
            try:
                with DIRECT.open(server.url + self.path, form, timeout=60) as response:
                    return response.status, {}, response.read().decode()
            except urllib.error.HTTPError as error:
                return error.code, {}, error.read().decode()

        def log_message(self, *_):
            pass

    with http.server.HTTPServer(("127.0.0.1", 0), Handler) as own:
        own.url, own.queries = f"http://127.0.0.1:{own.server_port}", []
        threading.Thread(target=own.serve_forever, args=(0.02,), daemon=True).start()
        yield own
        own.shutdown()
