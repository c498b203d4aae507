"""Debian's Slurm, with accounting and three nodes, in a network namespace of its own."""
import os
import re
import socket
import subprocess
from pathlib import Path

import support
from support import ROOT, wait_until

NODES = "gpu01", "gpu02", "gpu03"
COMMON = "AuthType=auth/none\nSlurmUser=root\n"
SLURM_CONF = COMMON + """ClusterName=test
SlurmctldHost={host}(127.0.0.1)
CredType=cred/none
StateSaveLocation={folder}
SlurmdSpoolDir={folder}/%n
SlurmctldPidFile={folder}/slurmctld.pid
SlurmdPidFile={folder}/%n.pid
ProctrackType=proctrack/linuxproc
MpiDefault=none
MailProg=/bin/true
AccountingStorageType=accounting_storage/slurmdbd
AccountingStorageHost=127.0.0.1
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU_Memory
DefMemPerCPU=100
SlurmdParameters=config_overrides
NodeName=gpu[01-03] NodeHostname={host} NodeAddr=127.0.0.1 Port=[17001-17003] CPUs=2 RealMemory=999
PartitionName=all Nodes=ALL Default=YES State=UP
"""
DBD_CONF = COMMON + """DbdHost=localhost
PidFile={folder}/slurmdbd.pid
StorageType=accounting_storage/mysql
StorageHost=127.0.0.1
StorageUser=root
"""
PROMPT_SCHEDULING = "batch_sched_delay=0,sched_interval=1,bf_interval=1,"

# The nodes share this machine, so each is given its own saved tree. A node without one is not
# checked. While NODE.hangs exists, the node does not let go of its job.
SCRIPT = """#!/bin/sh
node={folder}/$SLURMD_NODENAME
export PATH={folder}/bin RDMATOP_STATE=$node.state
export RDMATOP_OPTIONS="--sysfs $node.sys --expect-ports 1"
while [ {name} = epilog ] && [ -e "$node.hangs" ]; do /bin/sleep 0.1; done
[ ! -e "$node.sys" ] || PATH=$PATH:/usr/bin exec {root}/contrib/slurm/{name}
"""


def write_program(path, text):
    path.parent.mkdir(exist_ok=True)
    path.write_text(text)
    path.chmod(0o755)


class Slurm:
    def __init__(self, folder):
        self.folder, self.started, self.logged = Path(folder), [], ""
        self.syslog = socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM | socket.SOCK_NONBLOCK)
        # Without an address beside 127.0.0.1, getaddrinfo gives Slurm none at all.
        holder = self.start("unshare", "--net", "sh", "-c", "ip link set lo up; "
                            "ip address add 127.0.0.2/8 dev lo; echo; exec sleep 900",
                            stdout=subprocess.PIPE)
        holder.stdout.readline()
        self.prefix = ("nsenter", f"--net=/proc/{holder.pid}/ns/net", "env",
                       f"SLURM_CONF={folder}/slurm.conf")

    def start(self, *words, **options):
        self.started.append(subprocess.Popen(words, **options))
        return self.started[-1]

    def ask(self, *words):
        return subprocess.run([*self.prefix, *words], capture_output=True, text=True, timeout=60,
                              cwd=self.folder).stdout.strip()

    def configure(self):
        """The settings for the prolog and the epilog are those that the prolog's comment gives."""
        advised = "".join(re.findall(r"^#   (.*\n)", (ROOT / "contrib/slurm/prolog").read_text(),
                                     re.M))
        advised = advised.replace("/etc/slurm", "{folder}").replace(
            "SchedulerParameters=", "SchedulerParameters=" + PROMPT_SCHEDULING)
        for name, text in ("slurm", SLURM_CONF + advised), ("slurmdbd", DBD_CONF):
            path = self.folder / f"{name}.conf"
            path.write_text(text.format(folder=self.folder, host=os.uname().nodename.split(".")[0]))
            path.chmod(0o600)
        for name in "prolog", "epilog":
            write_program(self.folder / f"{name}.d/50-rdmatop",
                          SCRIPT.format(folder=self.folder, name=name, root=ROOT))
        self.syslog.bind(f"{self.folder}/log")
        write_program(self.folder / "bin/logger",
                      f'#!/bin/sh\nexec /usr/bin/logger --socket {self.folder}/log "$@"\n')
        (self.folder / "bin/rdmatop").symlink_to(support.RDMATOP)

    def boot(self):
        self.configure()
        (self.folder / "data").mkdir()
        self.start(*self.prefix, "mariadbd", "--no-defaults", "--user=root", "--skip-grant-tables",
                   f"--datadir={self.folder}/data", f"--socket={self.folder}/socket",
                   "--bind-address=127.0.0.1", "--innodb-flush-method=nosync",
                   "--innodb-log-file-size=4M")
        wait_until((self.folder / "socket").exists, "the database")
        self.start(*self.prefix, "slurmdbd", "-D")
        wait_until(lambda: self.ask("ss", "-Hltn", "sport = :6819"), "slurmdbd")
        self.start(*self.prefix, "slurmctld", "-D")
        for node in NODES:
            self.start(*self.prefix, "slurmd", "-D", "-N", node)
        self.await_idle_nodes()

    def await_idle_nodes(self):
        wait_until(lambda: self.ask("sinfo", "-ho", "%D %t") == "3 idle", "the nodes")

    def submit(self, *args, script="echo began; sleep 600"):
        return self.ask("sbatch", "--parsable", *args, "--wrap", script)

    def await_queue(self, job, expected):
        """expected has "STATE HOSTS" for each part of the job."""
        def shown():
            return sorted(map(str.strip, self.ask("squeue", "-hj", job, "--states=all", "-o",
                                                  "%T %N").splitlines()))

        wait_until(lambda: shown() == sorted(expected), shown)

    def await_accounting(self, job, state, hosts):
        wait_until(lambda: f"{state} {hosts}" in self.ask(
            "sacct", "-XDPj", job, "--delimiter= ", "--format=State,NodeList"), "the job's record")

    def run_job(self, hosts, *args):
        job = self.submit("-w", hosts, *args)
        self.await_queue(job, [f"RUNNING {hosts}"])
        self.await_script(job)
        return job

    def await_script(self, job):
        """Slurm can lose a cancellation that comes during the prolog or the launch."""
        output = self.folder / f"slurm-{job}.out"
        wait_until(lambda: output.exists() and "began" in output.read_text(), "the job's script")
        output.unlink()

    def log(self):
        """All that has reached the system log."""
        while True:
            try:
                self.logged += self.syslog.recv(4096).decode() + "\n"
            except BlockingIOError:
                return self.logged

    def reset(self):
        for path in [*self.folder.glob("*.hangs"), *self.folder.glob("*.sys")]:
            path.unlink()
        self.ask("scancel", "--user=root")
        wait_until(lambda: not self.ask("squeue", "-h"), "the jobs to end")
        for node in NODES:
            self.ask("scontrol", "update", f"nodename={node}", "state=resume")
        self.await_idle_nodes()

    def kill(self):
        for process in reversed(self.started):
            process.kill()
            process.communicate()
        self.syslog.close()
