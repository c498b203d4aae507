"""Simulated hosts for --hosts, behind a stand-in for ssh that never leaves this machine."""
import os
import shlex
from pathlib import Path

import support
from support.recording import FIRST_COUNTER, HEADER, seal
from support.tree import PMA_TRAFFIC

# A host with a script of its own runs that first. Then the command goes to a shell, as with sshd.
SSH = """#!/bin/sh
cd "${0%/*}" || exit
for word; do host=$command command=$word; done
printf '%s\\n' "$@" >"$host.words"
echo $$ >>"$host.pids"
[ ! -f "$host.sh" ] || . "./$host.sh"
exec sh -c "$command"
"""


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


def describe(number, name, rails):
    return [{"type": "host", "h": number, "name": name, "source": "live"},
            *({"type": "port", "h": number, "id": rail, "device_id": rail, "port": 1,
               "device": f"mlx5_{rail}", "link_layer": "InfiniBand", "protocol": "ib",
               "driver": "mlx5_core", "board": "MT4129",
               "counters": [["pma", counter] for counter in PMA_TRAFFIC]} for rail in range(rails))]


def recording(hosts, seconds, boot_s=1000, last=True, first_words=10**9):
    """A frame a second of 400G rails, laid out as rdmatop does. hosts maps a name to a function
    from a second to the Gb/s that each rail carries in it, both ways; None is a link that is down.
    """
    lines = [HEADER]
    totals = {name: [first_words] * len(rates(0)) for name, rates in hosts.items()}
    for second in range(seconds + 1):
        for number, (name, rates) in enumerate(hosts.items()):
            if not second:
                lines += describe(number, name, len(totals[name]))
            # The states, 400,000 Mb/s and 4 lanes; then the counters, with 4,000-byte packets.
            ports = [[rail, 0, [0, 0, *((1, 2) if gbps is None else (4, 5)), 400000, 4],
                      [0, FIRST_COUNTER, words, words, words // 1000, words // 1000]]
                     for rail, (words, gbps) in enumerate(zip(totals[name], rates(second)))]
            lines.append({"type": "frame", "h": number, "t": (boot_s + second) * 10**9,
                          "wall": (1_700_000_000 + second) * 10**9,
                          **({"at": second * 10**9 + number} if len(hosts) > 1 else {}),
                          "last": last and second == seconds, "ports": ports})
            totals[name] = [words + round((gbps or 0) * 1e9 / 32)
                            for words, gbps in zip(totals[name], rates(second))]
    return seal(lines)


def steady(*gbps):
    return lambda second: gbps
