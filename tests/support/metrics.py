"""Prometheus' text format, and servers on loopback."""
import contextlib
import json
import re
import socket
import subprocess
import urllib.request

from support import ROOT, wait_until

DIRECT = urllib.request.build_opener(urllib.request.ProxyHandler({}))


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


def get(port, path="/metrics"):
    """The page, or None while the server refuses or is not ready."""
    try:
        with DIRECT.open(f"http://127.0.0.1:{port}{path}", timeout=20) as response:
            return response.read().decode()
    except OSError:
        return None


@contextlib.contextmanager
def running(*words, **options):
    process = subprocess.Popen(list(map(str, words)), stdin=subprocess.DEVNULL, **options)
    try:
        yield process
    finally:
        process.kill()
        process.wait()


def select(text, name, **wanted):
    """The labels and value of each series of this name that has the wanted labels."""
    found = []
    for pairs, number in re.findall(rf"^{name}(?:{{(.*)}})? (\S+)$", text or "", re.M):
        labels = {key: json.loads(quoted)
                  for key, quoted in re.findall(r'(\w+)=("(?:[^"\\]|\\.)*")', pairs)}
        if wanted.items() <= labels.items():
            found.append((labels, int(number) if number.isdigit() else float(number)))
    return found


def value(text, name, **wanted):
    """Of the one such series, or None."""
    found = select(text, name, **wanted)
    assert len(found) <= 1, found
    return found[0][1] if found else None


def page_with(port, name, **wanted):
    """The first page that has such a series."""
    return wait_until(lambda: select(page := get(port), name, **wanted) and page, name)


def assert_promtool_accepts(text):
    done = subprocess.run(["promtool", "check", "metrics"], input=text, capture_output=True,
                          text=True)
    assert text and (done.returncode, done.stdout + done.stderr) == (0, "")


def dashboard_queries():
    dashboard = json.loads((ROOT / "contrib/grafana/dashboard.json").read_text())
    return [target["expr"] for panel in dashboard["panels"] for target in panel["targets"]]
