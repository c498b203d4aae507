"""screen.py [PART...]: the screen on the most hosts and ports that it is meant for."""
import contextlib
import fcntl
import json
import os
import select
import statistics
import struct
import subprocess
import tempfile
import termios
import time
import zlib
from pathlib import Path
from typing import Iterator, Sequence

from measure import RDMATOP, ROOT, cpu_share, is_wanted, make_tree, memory_mb, row

FRAME_S = 0.1  # the screen is redrawn at most this often


class Screen:
    """rdmatop on a terminal of 220x60 that only drains what it is sent."""

    def __init__(self, terminal: int, pid: int) -> None:
        self.terminal, self.pid = terminal, pid

    def drain(self, quiet_s: float) -> None:
        while select.select([self.terminal], [], [], quiet_s)[0]:
            os.read(self.terminal, 1 << 16)

    def wait_for(self, text: bytes, most_s: float) -> None:
        sent, until = b"", time.monotonic() + most_s
        while text not in sent:
            if not select.select([self.terminal], [], [], max(until - time.monotonic(), 0))[0]:
                raise RuntimeError(f"the screen does not show {text!r}")
            sent = sent[-len(text):] + os.read(self.terminal, 1 << 16)

    def answer_s(self, keys: str) -> float:
        """Nothing is written until a whole screen has been made."""
        self.drain(0.05)
        began = time.monotonic()
        os.write(self.terminal, keys.encode())
        if not select.select([self.terminal], [], [], 5)[0]:
            raise RuntimeError(f"no answer to {keys!r}")
        return time.monotonic() - began

    def drawings(self, keys: str) -> int:
        """While a filter is typed, each drawing goes once to the last line."""
        self.answer_s(keys)
        sent = b""
        while select.select([self.terminal], [], [], 0.3)[0]:
            sent += os.read(self.terminal, 1 << 16)
        return sent.count(b"\x1b[60")


@contextlib.contextmanager
def screen(folder: str, args: Sequence[str]) -> Iterator[Screen]:
    ours, theirs = os.openpty()
    fcntl.ioctl(theirs, termios.TIOCSWINSZ, struct.pack("4H", 60, 220, 0, 0))
    env = {**os.environ, "TERM": "xterm-256color", "LC_ALL": "C.UTF-8", "XDG_CONFIG_HOME": folder}
    with subprocess.Popen([RDMATOP, *args], stdin=theirs, stdout=theirs, env=env) as child:
        try:
            yield Screen(ours, child.pid)
        finally:
            child.terminate()
            Screen(ours, child.pid).drain(1)
    os.close(ours)
    os.close(theirs)


def keys_rows(what: str, shown: Screen, keys: str) -> None:
    rounds = [[shown.answer_s(key) for key in keys] for _ in range(5)]
    took, key = max((statistics.median(each[at] for each in rounds), key)
                    for at, key in enumerate(keys))
    row(f"the slowest key on {what}, over a frame of 100 ms (at most 1)",
        f"{took / FRAME_S:.2f}: {key!r}", took <= FRAME_S)
    shown.answer_s("/")
    count = shown.drawings("".join(chr(ord("a") + at * at % 23) for at in range(2000)))
    row(f"drawings of a paste of 2,000 characters on {what} (1)", str(count), count == 1)


def long_watch() -> Iterator[dict[str, object]]:
    """One host's recording of 8 mlx5 ports, with intervals that fill each level of its graphs."""
    rows = (ROOT / "tests/lab/counter-names.tsv").read_text().splitlines()
    pma = ["port_xmit_data", "port_rcv_data", "port_xmit_packets", "port_rcv_packets",
           "symbol_error", "port_rcv_errors", "port_rcv_remote_physical_errors", "VL15_dropped",
           "port_rcv_switch_relay_errors", "port_xmit_discards", "link_error_recovery",
           "link_downed", "port_xmit_constraint_errors", "port_rcv_constraint_errors",
           "local_link_integrity_errors", "excessive_buffer_overrun_errors", "port_xmit_wait"]
    counters = [["pma", name] for name in pma] + [
        ["hw", line.split("\t")[3]] for line in rows if line.startswith("mlx5-ib\tport\t")]
    yield {"type": "header", "format": "rdmatop-recording", "version": 1}
    yield {"type": "host", "h": 0, "name": "gpu"}
    for port in range(8):
        yield {"type": "port", "h": 0, "id": port, "device_id": port, "port": 1, "board": "MT4129",
               "device": f"mlx5_{port}", "link_layer": "InfiniBand", "counters": counters}
    second = 1
    for interval in [1] * 65 + [10] * 33 + [60] * 33 + [300] * 33:
        values = [second * 10**9] * 2 + [second * 10**6] * 2
        values += [0] * (len(counters) - 4) if second < 3 else []
        yield {"type": "frame", "h": 0, "t": second * 10**9, "wall": second * 10**9,
               "ports": [[port, 0, [0, 0, 4, 5, 400000], [0, 11, *values]] for port in range(8)]}
        second += interval


def many_hosts(folder: str) -> None:
    with open(f"{folder}/host.rec", "w") as file:
        for number, line in enumerate(long_watch(), 1):
            text = json.dumps({**line, "n": number}, separators=(",", ":"))[:-1]
            print(f'{text},"crc":"{zlib.crc32(text.encode()):08x}"}}', file=file)
    Path(folder, "sent").touch()
    ssh = f"sh -c 'cat {folder}/host.rec; echo >>{folder}/sent; exec sleep 3600'"
    with screen(folder, ["--hosts", "gpu[0001-4096]", "-i1h", "--ssh", ssh]) as shown:
        while os.path.getsize(f"{folder}/sent") < 4096 or cpu_share(shown.pid, 2) > 0.3:
            shown.drain(0)
            time.sleep(0.2)
        size = memory_mb(shown.pid)
        row("the screen on 4,096 hosts of 8 ports, with full graphs (under 400 MB)",
            f"{size:.0f} MB", size < 400)
        keys_rows("4,096 hosts", shown, "jGgsrrSuccoo13e4??")


def many_ports(folder: str) -> None:
    make_tree(folder, 512)
    with screen(folder, ["--sysfs", folder]) as shown:
        for _ in range(10):
            shown.drain(0)
            time.sleep(0.5)
        keys_rows("512 ports", shown, "jGgsruvccoo3e1\r1??")


if __name__ == "__main__":
    for part in (many_hosts, many_ports):
        if is_wanted(part.__name__):
            with tempfile.TemporaryDirectory() as scratch:
                part(scratch)
