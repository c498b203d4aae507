"""Simulated hosts for --hosts, behind a stand-in for ssh that never leaves this machine."""
import json
import os
import shlex
import zlib
from pathlib import Path

import support

# A host with a script of its own runs that first. Then the command goes to a shell, as with sshd.
SSH = """#!/bin/sh
cd "${0%/*}" || exit
for word; do host=$command command=$word; done
printf '%s\\n' "$@" >"$host.words"
echo $$ >>"$host.pids"
[ ! -f "$host.sh" ] || . "./$host.sh"
exec sh -c "$command"
"""
RAIL_COUNTERS = ("port_xmit_data", "port_rcv_data", "port_xmit_packets", "port_rcv_packets")


class Cluster:
    def __init__(self, folder):
        self.folder = Path(folder)
        self.folder.mkdir()
        self.ssh = self.folder / "ssh"
        self.ssh.write_text(SSH)
        self.ssh.chmod(0o755)

    def options(self, hosts):
        return ("--ssh", self.ssh, "--remote-path", support.RDMATOP, "--hosts", hosts)

    def script(self, **hosts):
        for host, script in hosts.items():
            (self.folder / f"{host}.sh").write_text(script + "\n")

    def send(self, host, text, then="exit"):
        (self.folder / f"{host}.out").write_text(text)
        self.script(**{host: f"cat {shlex.quote(host)}.out; {then}"})

    def called(self):
        return {path.stem for path in self.folder.glob("*.pids")}

    def words(self, host):
        return (self.folder / f"{host}.words").read_text().splitlines()

    def pids(self, host):
        """One for each time that the host was called."""
        path = self.folder / f"{host}.pids"
        return list(map(int, path.read_text().split())) if path.exists() else []


def processes():
    """The pid, session and command line of each living process."""
    for pid in filter(str.isdigit, os.listdir("/proc")):
        try:
            state, _, _, session, *_ = Path(f"/proc/{pid}/stat").read_text().split(")")[-1].split()
            if state != "Z":
                yield int(pid), int(session), Path(f"/proc/{pid}/cmdline").read_bytes()
        except OSError:
            continue


def sealed(lines):
    """A recording's text, from its lines as dictionaries."""
    texts = (json.dumps({**line, "n": number}, separators=(",", ":"))[:-1]
             for number, line in enumerate(lines, 1))
    return "".join(f'{text},"crc":"{zlib.crc32(text.encode()):08x}"}}\n' for text in texts)


def header(version=1):
    return {"type": "header", "format": "rdmatop-recording", "version": version}


def recording(hosts, seconds, boot_s=1000, last=True):
    """A frame a second of 400G rails. hosts maps a name to a function from a second to the Gb/s
    that each rail carries in it, both ways."""
    lines, totals = [header()], {}
    for number, (name, rates) in enumerate(hosts.items()):
        totals[name] = [10**9] * len(rates(0))
        lines.append({"type": "host", "h": number, "name": name, "source": "live"})
        lines += [{"type": "port", "h": number, "id": rail, "device_id": rail, "port": 1,
                   "device": f"mlx5_{rail}", "link_layer": "InfiniBand", "protocol": "ib",
                   "driver": "mlx5_core", "board": "MT4129",
                   "counters": [["pma", counter] for counter in RAIL_COUNTERS]}
                  for rail in range(len(rates(0)))]
    for second in range(seconds + 1):
        for number, (name, rates) in enumerate(hosts.items()):
            # Active, LinkUp, 400,000 Mb/s and 4 lanes; then the counters, with 4,000-byte packets.
            ports = [[rail, 0, [0, 0, 4, 5, 400000, 4],
                      [0, 11, words, words, words // 1000, words // 1000]]
                     for rail, words in enumerate(totals[name])]
            lines.append({"type": "frame", "h": number, "t": (boot_s + second) * 10**9,
                          "wall": (1_700_000_000 + second) * 10**9,
                          "last": last and second == seconds, "ports": ports})
            totals[name] = [words + round(gbps * 1e9 / 32)
                            for words, gbps in zip(totals[name], rates(second))]
    return sealed(lines)


def steady(*gbps):
    return lambda second: gbps
