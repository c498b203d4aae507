"""--hosts, through a stand-in for ssh and through a real sshd on loopback."""
import getpass
import json
import os
import shutil
import signal
import subprocess
import time

import pytest

import support
from support import ROOT, findings, ports, run, samples, wait_until
from support.cluster import Cluster, processes, recording, steady
from support.recording import HEADER, seal
from support.metrics import free_port, running
from support.watch import Watch

ONCE = ("--once", "-i", "20ms")


@pytest.fixture
def cluster(tmp_path):
    return Cluster(tmp_path / "cluster")


def listed(hosts, **options):
    """The names that a list stands for, each of which fails and so is named once."""
    errors = run("--ssh", "false", "--hosts", hosts, "--once", status=1, **options).stderr
    return sorted(line.split(": ")[1] for line in errors.splitlines()[:-1])


def by_host(text):
    return {(sample := json.loads(line))["host"]: sample for line in text.splitlines()}


def living(sessions):
    return [process for process in processes() if process[1] in sessions]


@pytest.mark.parametrize("hosts, names", [
    ("gpu[008-011]", "gpu008 gpu009 gpu010 gpu011"),
    ("gpu[9-10,12],login", "gpu10 gpu12 gpu9 login"),
    ("r[1-2]n[1-2].ib", "r1n1.ib r1n2.ib r2n1.ib r2n2.ib"),
    ("me@a[1-2], b a,b,", "a b me@a1 me@a2"),
    ("10.0.0.[1-2],fd00::1", "10.0.0.1 10.0.0.2 fd00::1"),
])
def test_host_lists(hosts, names):
    assert listed(hosts) == names.split()


FORMS = {
    "open-mpi": "# job 81\n\na1 slots=8 max_slots=8\n  a2\tslots = 8 # new\n#a9\na3",
    "open-mpi-one-line": "a1 slots=8 a2 slots=8 a3 slots=8",
    "rank-file": "rank 0=a1 slot=0:0-3\nrank 1=a2 slot=1\nrank 2 = a3 slot=0,1\n",
    "repeats": "a1\r\na1\r\na2\r\na2\r\na3\r\na1\r\n",
    "cr": "a1\ra2\ra3\r",
    "mpich": "a1:8\na2:8 ifhn=a2-ib\na3 8\na1:4\n",
    "horovodrun": "a1:8,a2:128,a3:384",
    "slurm": "a[1-2],a3\n",
    "slurm-hostfile": "a1*4\na2*4,a3\n",
    "lsb-hosts": "a1 a1 a2 a2 a3 a3\n",
    "lsb-mcpu-hosts": "a1 8 a2 1024 a3 8 ",
    "bjobs": "8*a1:a2:16*a3",
    "bjobs-serial": "a1:a2:a3",
    "lsf-affinity": "a1 0,1,2\na2 4,5\na3 7\n",
    "pbs-exec-host": "a1/0*8+a2/0*8+a3/1",
    "pbs-exec-vnode": "(a1:ncpus=8:mem=1gb)+(a2:ncpus=8)+(a3:ncpus=8)",
    "pbs-vnodes": "(a1[0]:ncpus=8+a1[1]:ncpus=8)+(a2[0]:ncpus=8)+(a3:ncpus=8)",
    "torque": "a1/0-3,8+a2/0,2,4-7+a3:ppn=8",
    "grid-engine": "a1 8 all.q@a1 UNDEFINED\na2 8 all.q@a2 <NULL>\na3 2 gpu.q@a3 0,0:0,1\n",
    "pdsh": "ssh:a[1-2],a3",
}


@pytest.mark.parametrize("text", FORMS.values(), ids=FORMS)
def test_each_form_is_the_same_in_a_file_and_on_the_command_line(tmp_path, text):
    (tmp_path / "my hosts").write_bytes(text.encode())
    assert listed(f"@{tmp_path}/my hosts,b") == ["a1", "a2", "a3", "b"]
    assert listed(text) == ["a1", "a2", "a3"]


@pytest.mark.parametrize("text, logins", [
    ("me@a:2201\nme@a:2202\na:22\n", ["2201 me@a", "2202 me@a", "22 a"]),
    ("a port=99 slots=8 user=me", ["99 me@a"]),
    ("ssh://me@a:80,ssh://b", ["80 me@a", "b"]),
    ("me@[fd00::1]:2222 [fd00::2]:8 fd00::3:2222", ["2222 me@fd00::1", "fd00::2", "fd00::3:2222"]),
    ("a[1-2]:2222", ["2222 a1", "2222 a2"]),
    ("head 10-0-0-1 10-0-0-2,a:822", ["head", "10-0-0-1", "10-0-0-2", "822 a"]),
    ("a 8 me@b 8 c user-name=you", ["a", "me@b", "you@c"]),
    ("101,102", ["101", "102"]),
])
def test_ports_and_users_reach_ssh(tmp_path, text, logins):
    ssh = tmp_path / "ssh"
    ssh.write_text('#!/bin/sh\n[ "$1" != -p ] || port="$2 "\nwhile [ $# -gt 2 ]; do shift; done\n'
                   f'echo "$port$1" >>{tmp_path}/log\n')
    ssh.chmod(0o755)
    errors = run("--ssh", ssh, "--hosts", text, "--once", status=1).stderr
    assert sorted((tmp_path / "log").read_text().splitlines()) == sorted(logins)
    assert len({line.split(": ")[1] for line in errors.splitlines()[:-1]}) == len(logins)


@pytest.mark.parametrize("text, told", [
    ("gpu01,02,03", "'02' beside gpu01 may be a host or a count"),
    ("  8 a1\n  8 a2\n", "'8' beside a1 may be a host or a count"),
    ("a1 np=8 bigmem", "'bigmem' may be a host, or a property"),
    ("a1:2222 alice", "write a user as user@host"),
    ("a1 alice\na2 alice\n", "write alice@a2"),
    ("a1 alice\na2\n", "write alice@a1"), ("a1 me2\na2 me2\n", "write me2@a2"),
    ("gpu01 02", "may be a host or a count"), ("gpu1 2 3", "may be a host or a count"),
    ("rank 0=+n0 slot=0", "relative"), ("+n2,+e:2", "relative"),
    ("rank 0=a slot=0 rank 1=b slot=0", "no line of a rank file"),
    ("2:ppn=8", "names none"), ("(Resources)", "is no host name"), ("a1,#a2,a3", "no host name"),
    ("a[1-10:2]", "bad range"),
    ("a1 root", "write root@a1"),
    ("a1:201\na1\na1:202\n", "may be slots or ssh ports"),
    ("a1:8:a2:8", "'a2' follows the number of a1"),
    ("a1:70000", "neither a count of slots nor an ssh port"),
    ("a1:ib0", "neither a count"), ("a1:", "neither a count"), ("a1 port=0", "neither a count"),
    ("10.0.0.0/24", "is a network"),
    ("a[1-4],-a2", "list only the hosts to watch"), ("a1\n^a2\n", "list only the hosts to watch"),
    ("a1\n#include more\n", "#include is not followed"),
    ("slots=8", "is no host name"),
])
def test_the_ambiguous_is_refused_with_its_cause(cluster, tmp_path, text, told):
    (tmp_path / "hosts").write_text(text)
    for hosts in text, f"@{tmp_path}/hosts":
        assert told in run(*cluster.options(hosts), "--once", status=2).stderr
    assert not cluster.called()


def test_a_byte_order_mark_is_skipped_and_an_empty_second_list_is_not(tmp_path):
    (tmp_path / "hosts").write_text("\ufeffa1\r\na2\r\n")
    assert listed(f"@{tmp_path}/hosts") == ["a1", "a2"]
    assert "names no host" in run("--hosts", "a", "--hosts", "", status=2).stderr


def test_a_second_list_is_checked_against_the_first():
    assert "slots or ssh ports" in run("--hosts", "a:201", "--hosts", "a:202", status=2).stderr


def test_a_host_file_at_home_or_from_a_pipe(tmp_path):
    (tmp_path / "hosts").write_text("a\n")
    assert listed("@~/hosts", env={**os.environ, "HOME": str(tmp_path)}) == ["a"]
    assert listed("@/dev/stdin", input="a\nb\n") == ["a", "b"]


@pytest.mark.parametrize("content, told", [
    (b"", "names no host"), ("a1\n".encode("utf-16"), "save it as UTF-8"),
    (b"a1\n-oProxyCommand\n", "line 2: '-oProxyCommand' is no host name"), (None, "No such file"),
])
def test_bad_host_files(cluster, tmp_path, content, told):
    if content is not None:
        (tmp_path / "hosts").write_bytes(content)
    assert told in run(*cluster.options(f"@{tmp_path}/hosts"), "--once", status=2).stderr
    assert not cluster.called()


@pytest.mark.parametrize("hosts, told", [
    *((name, "is no host name") for name in (
        "-oProxyCommand=true", "me@-x", "a;true", "$(true)", "`true`", "a'b", "a%h", "a\x1bb")),
    *((name, "bad range") for name in ("a[2-1]", "a[1-", "a[]", "a[x]")),
    *((name, "limit of 16384") for name in (
        "a[1-16385]", "a[1-16384],b", "a[1-99999999999]", "a[1-4000]b[1-4000]c[1-4000]")),
    ("a" * 128, "longer than 127"), (",", "names no host"),
])
def test_refused_lists_start_nothing(cluster, hosts, told):
    errors = run(*cluster.options(hosts), "--once", status=2).stderr
    assert told in errors and "\x1b" not in errors
    assert not cluster.called()


def test_the_limit_itself_is_allowed(cluster):
    run(*cluster.options("a[1-16384]"), "--version")


def test_the_command_line_of_ssh(cluster):
    run("--ssh", f"{cluster.ssh} -F 'my config'", "--hosts", "me@a", "--remote-path", "~/no such",
        "-d", "mlx5_*", "--once", "--counters", "--no-ethtool", status=1)
    assert cluster.words("me@a") == [
        "-F", "my config", "-T", "-a", "-x", "-oBatchMode=yes", "-oConnectTimeout=10",
        "-oClearAllForwardings=yes", "-oRemoteCommand=none", "me@a",
        "~/'no such' --record - --interval=1 --for-viewer --count=1 --no-ethtool --counters "
        "'--device=mlx5_*'"]


@pytest.mark.parametrize("shell", ["sh", "bash", "zsh -f", "fish --no-config"])
def test_filters_stay_text_in_the_remote_shell(cluster, tree, shell):
    names = ["$(>made)", "`>made`", "';>made;'", "a\\';>made;#", "--help", 'a"!b']
    for name in [*names, "kept"]:
        tree.add(name)
    cluster.script(a=f'HOME=$PWD exec {shell} -c "$command"')
    excluded = (f"--exclude={name}".replace("\\", "?") for name in names)
    sample, = samples(*cluster.options("a"), "--sysfs", tree, *ONCE, *excluded, "-x", "\\';>made;#")
    assert list(ports(sample)) == ["kept/1"]
    assert not (cluster.folder / "made").exists()


def test_rates_use_each_hosts_clock_and_names_are_the_listed_ones(cluster):
    cluster.send("a", recording({"liar": steady(320, 100)}, 1, boot_s=5))
    cluster.send("b", "Welcome!\nno line break" + recording({"a": steady(40)}, 1, boot_s=10**7))
    taken = by_host(run(*cluster.options("a,b"), "--once", "--json").stdout)
    assert {host: [port["tx_gbps"] for port in sample["ports"]]
            for host, sample in taken.items()} == {"a": [320, 100], "b": [40]}


def test_a_host_is_done_with_its_last_sample(cluster):
    cluster.send("a", recording({"a": steady(320)}, 1), then="sleep 100")
    assert len(samples(*cluster.options("a"), "--once", timeout=6)) == 1
    wait_until(lambda: not living(cluster.pids("a")), "the end of ssh")


def test_each_failing_host_is_named_with_its_reason(cluster):
    cluster.script(
        dead="echo 'ssh: connect to host dead port 22: No route to host' >&2; exit 255",
        password="echo 'me@password: Permission denied (publickey,password).' >&2; exit 255",
        stranger="echo 'Host key verification failed.' >&2; exit 255",
        missing="command=no-such-rdmatop", older='command="$command --not-yet"',
        empty='command="$command --device=mlx9"', chatty="echo hello; exit", endless="exec yes",
        binary=f"head -c 100000 {support.RDMATOP}; exit",
        painter=r"printf '\033[2J\033]0;title\007\377' >&2; exit 1")
    cluster.send("newer", seal([{**HEADER, "version": 99}]))
    cluster.send("damaged", recording({"a": steady(1)}, 1).replace("400000", "400001"))
    cluster.send("twins", recording({"a": steady(1), "good": steady(1)}, 1))
    cluster.send("cut", recording({"a": steady(1)}, 0, last=False))
    reasons = {"dead": "No route to host", "password": "set up a key", "stranger": "host key",
               "missing": "install it, or give --remote-path", "older": "upgrade rdmatop",
               "empty": "mlx9", "chatty": "no recording", "endless": "no recording",
               "binary": "no recording", "painter": "title", "newer": "version 99",
               "damaged": "checksum", "twins": "more than 1 host", "cut": "connection closed"}
    done = run(*cluster.options(",".join([*reasons, "good"])), "--demo", "--json", *ONCE, status=1)
    *lines, summary = done.stderr.splitlines()
    told = dict(line.split(": ", 2)[1:] for line in lines)
    assert told.keys() == reasons.keys() and summary == "rdmatop: 14 hosts could not be read"
    assert {host: text for host, text in told.items() if reasons[host] not in text} == {}
    assert all(map(str.isprintable, lines)) and not told["empty"].startswith("rdmatop")
    assert [host for host, sample in by_host(done.stdout).items() if sample["ports"]] == ["good"]


@pytest.mark.parametrize("said, status, told", [
    ("Access denied by pam_slurm_adopt: you have no active jobs on this node\n"
     "Connection closed by 10.0.0.7 port 22", 255, "no active jobs"),
    ("channel 0: open failed: connect failed: No route to host\nstdio forwarding failed\n"
     "kex_exchange_identification: Connection closed by remote host", 255, "No route to host"),
    ("me@jump: Permission denied (publickey).\n"
     "kex_exchange_identification: Connection closed by remote host", 255, "set up a key"),
    ("rdmatop: error while loading shared libraries: libnl-3.so.200", 127, "the static build"),
    ("rdmatop: /lib64/libc.so.6: version GLIBC_2.34 not found", 1, "the static build"),
    ("rdmatop: warning: an old kernel\nrdmatop: no RDMA device found", 1, "a: no RDMA device"),
])
def test_the_cause_is_told_and_not_tried_again(cluster, said, status, told):
    cluster.script(a=f"echo '{said}' >&2; exit {status}")
    assert told in run("--ssh", cluster.ssh, "--hosts", "a", "--once", status=1).stderr
    assert len(cluster.pids("a")) == 1


def test_a_host_that_is_turned_away_is_tried_again_even_in_a_check(cluster):
    refuse = "{ echo 'kex_exchange_identification: read: Connection reset' >&2; exit 255; }"
    cluster.script(busy=f"[ $(wc -l <busy.pids) -gt 3 ] || {refuse}", shut=refuse)
    done = run(*cluster.options("busy,shut"), "--demo", "--check", "--json", *ONCE, status=1)
    assert list(by_host(done.stdout)) == ["busy"] and "MaxStartups" in done.stderr
    assert [len(cluster.pids(host)) for host in ("busy", "shut")] == [4, 7]


def test_the_viewers_own_path_is_tried_where_the_path_has_none(cluster, tmp_path):
    (tmp_path / "bin").mkdir()
    (tmp_path / "bin/rdmatop").symlink_to(support.RDMATOP)
    lacks = 'case $command in rdmatop*) command="PATH=/absent; $command";; esac'
    cluster.script(has=f"PATH={tmp_path}/bin:$PATH", lacks=lacks, nowhere="exit 127", csh=(
        "case $command in rdmatop*) echo 'rdmatop: Command not found.' >&2; exit 1;; esac"))
    done = run("--ssh", cluster.ssh, "--hosts", "has,lacks,csh,nowhere", "--demo", "--json", *ONCE,
               status=1)
    assert by_host(done.stdout).keys() == {"has", "lacks", "csh"}
    assert "nowhere: rdmatop is not found there" in done.stderr
    assert [len(cluster.pids(host)) for host in ("has", "lacks", "nowhere")] == [1, 2, 2]
    run("--ssh", cluster.ssh, "--remote-path", "rdmatop", "--hosts", "lacks", "--demo", *ONCE,
        status=1)


def test_a_program_in_a_public_folder_is_run_only_if_it_is_ours(cluster, tmp_path):
    (tmp_path / "public").mkdir()
    (tmp_path / "public").chmod(0o1777)
    viewer = shutil.copy(support.RDMATOP, tmp_path / "public")
    lacks = 'case $command in rdmatop*) exit 127;; esac'
    # The stand-in for another's file: a root-owned one, or as root one that is nobody's.
    planted = shutil.copy("/bin/true", tmp_path) if os.geteuid() == 0 else "/bin/true"
    if os.geteuid() == 0:
        os.chown(planted, 65534, 65534)
    cluster.script(ours=lacks,
                   theirs=f'{lacks}; command=$(echo "$command" | sed "s|{viewer}|{planted}|")')
    done = subprocess.run([viewer, "--ssh", cluster.ssh, "--hosts", "ours,theirs", "--demo",
                           "--json", *ONCE], capture_output=True, text=True, timeout=60)
    assert list(by_host(done.stdout)) == ["ours"]
    assert "theirs: rdmatop is not found there" in done.stderr


def test_a_missing_ssh(tmp_path):
    assert "install it" in run("--ssh", tmp_path / "no", "--hosts", "a", "--once", status=1).stderr


@pytest.mark.parametrize("hosts, status", [("a", 0), ("a,dead", 1), ("a,b", 3), ("a,b,dead", 3)])
def test_the_status_of_a_check(cluster, hosts, status):
    cluster.send("a", recording({"a": steady(1, 1)}, 1))
    cluster.send("b", recording({"b": steady(1)}, 1))
    cluster.script(dead="exit 255")
    done = run(*cluster.options(hosts), "--check", "--expect-ports", 2, "--json", status=status)
    assert not findings(by_host(done.stdout)["a"])
    assert ("ports_missing" in done.stderr) == (status == 3)
    assert ("dead" in done.stderr) == ("dead" in hosts)


def test_deadlines_and_retries(cluster):
    """These all take the same 12 s, so they share them."""
    cluster.script(slow="exec sleep 100", dead="date +%s.%N >>times; exit 255",
                   flaky="[ -e flaky.seen ] || { : >flaky.seen; exit 255; }")
    cluster.send("mute", recording({"a": steady(1)}, 1, last=False), then="exec sleep 100")
    with Watch(*cluster.options("slow,mute,dead,flaky,good"), "--demo", "-i", "250ms") as watch, \
            Watch(*cluster.options("other"), "--demo", "-i", "250ms") as suspended:
        suspended.take(1)
        suspended.process.send_signal(signal.SIGSTOP)
        watch.until(lambda sample: sample["host"] == "good")
        assert living(cluster.pids("slow"))
        watch.until(lambda sample: sample["host"] == "flaky" and sample["ports"])
        wait_until(lambda: not living(cluster.pids("slow")[:1]), "the slow host's deadline")
        suspended.process.send_signal(signal.SIGCONT)
        suspended.until(lambda sample: len(suspended.samples) > 50)
        assert suspended.stop() == ""
        errors = watch.stop()
    assert "slow: no answer for 1" in errors and "mute: silent for" in errors
    assert len(cluster.pids("good")) == 1
    first, second, third, *_ = map(float, (cluster.folder / "times").read_text().split())
    assert second - first > 1.9 and third - second > 3.9


def test_connections_open_in_batches_that_hung_hosts_do_not_block(cluster):
    cluster.script(**{f"a{number}": "exec sleep 100" for number in range(1, 41)})
    started = time.time()
    with Watch(*cluster.options("a[1-40],good"), "--demo", "-i", "100ms") as watch:
        assert watch.until(bool)["host"] == "good"
        wait_until(lambda: len(cluster.called()) == 41, "every host's turn")
        assert watch.stop() == ""
    early = {path.stem for path in cluster.folder.glob("*.pids")
             if path.stat().st_mtime < started + 0.95}
    assert early <= {f"a{number}" for number in range(1, 33)}


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT, signal.SIGKILL])
def test_no_process_outlives_the_viewer(cluster, number):
    cluster.script(hung="exec sleep 100", child='sh -c "$command"; exit')
    with Watch(*cluster.options("a,child,hung"), "--demo", "-i", "100ms") as watch:
        watch.until(lambda sample: sample["host"] == "child")
        wait_until(lambda: all(map(cluster.pids, ("a", "hung"))), "every host's turn")
        sessions = [pid for host in cluster.called() for pid in cluster.pids(host)]
        assert len(living(sessions)) >= 4
        watch.stop(number, status=-number if number == signal.SIGKILL else 0)
    wait_until(lambda: not living(sessions), lambda: living(sessions), 10)


def test_a_replay_of_many_hosts_shows_what_was_seen(cluster, tmp_path):
    cluster.script(dead="echo 'No route to host' >&2; exit 255")
    live = samples(*cluster.options("a[1-4],dead"), "--demo", "-n", 3, "-i", "20ms", "--qps",
                   "--record", tmp_path / "all", status=1)
    done = run("--replay", tmp_path / "all", "--json", "--qps")
    assert "dead: No route to host" in done.stderr
    replayed = [sample for sample in map(json.loads, done.stdout.splitlines()) if sample["ports"]]
    assert replayed == [sample for sample in live if sample["ports"]]
    assert sorted(sample["host"] for sample in replayed) == sorted(["a1", "a2", "a3", "a4"] * 3)
    assert replayed[-1]["processes"]


@pytest.fixture
def sshd(tmp_path):
    """Gives --ssh. Its config takes every name to our own server, where two of them fail."""
    port = free_port()
    for key in "host", "user":
        subprocess.run(["ssh-keygen", "-qt", "ed25519", "-N", "", "-f", tmp_path / key], check=True)
    (tmp_path / "known").write_text(f"ours {(tmp_path / 'host.pub').read_text()}")
    (tmp_path / "sshd_config").write_text(f"""
        ListenAddress 127.0.0.1:{port}
        HostKey {tmp_path}/host
        AuthorizedKeysFile {tmp_path}/user.pub
        PidFile none
        StrictModes no
        PermitUserRC no
        PermitRootLogin prohibit-password
        SetEnv HOME={tmp_path}
        """)
    (tmp_path / "ssh_config").write_text(f"""
        Host stranger
            HostKeyAlias unknown
        Host keyless
            PubkeyAuthentication no
        Host behind*
            ProxyJump jump
        Host configured
            RemoteCommand tmux attach
            LocalForward 127.0.0.1:{port} 127.0.0.1:{port}
            ExitOnForwardFailure yes
        Host shared
            ControlMaster auto
            ControlPath {tmp_path}/c
            ControlPersist 1
        Host *
            HostName 127.0.0.1
            Port {port}
            HostKeyAlias ours
            IdentityFile {tmp_path}/user
            IdentityAgent none
            UserKnownHostsFile {tmp_path}/known
            GlobalKnownHostsFile none
        """)
    if os.geteuid() == 0:
        os.makedirs("/run/sshd", exist_ok=True)
    log = tmp_path / "log"
    log.touch()
    with running("/usr/sbin/sshd", "-D", "-f", tmp_path / "sshd_config", "-E", log):
        wait_until(lambda: "listening" in log.read_text(), log.read_text)
        yield ("--ssh", f"ssh -F {tmp_path}/ssh_config")


def test_a_real_sshd(sshd, tree):
    tree.add("mlx5_0").traffic(1000, 0, 0, 0)
    tree.add("mlx5_1")
    good = f"{getpass.getuser()}@good"
    options = (*sshd, "--remote-path", support.RDMATOP, "--sysfs", tree, "-d", "mlx5_0*")
    done = run(*options, "--hosts", f"{good},keyless,stranger", "--json", *ONCE, status=1)
    assert [port["tx_bytes_total"] for port in by_host(done.stdout)[good]["ports"]] == [4000]
    assert "keyless: ssh wants a password" in done.stderr
    assert "stranger: its host key is not accepted" in done.stderr
    assert "give --remote-path" in run(*sshd, "--remote-path", tree.root / "no", "--hosts", good,
                                       "--once", status=1).stderr


def test_all_64_hosts_answer_through_a_jump_host_with_sshds_defaults(sshd, tree):
    tree.add("mlx5_0")
    done = run(*sshd, "--remote-path", ROOT / "rdmatop", "--sysfs", tree, "--hosts", "behind[1-64]",
               "--check", "--json", *ONCE, timeout=300)
    assert len(by_host(done.stdout)) == 64


def test_a_logins_remote_command_and_forwards_are_left_out(sshd):
    assert samples(*sshd, "--remote-path", support.RDMATOP, "--demo", "--hosts", "configured",
                   *ONCE)


@pytest.mark.parametrize("host", ["good", "shared"])
def test_nothing_stays_behind_a_real_sshd(sshd, tree, host):
    tree.add("mlx5_0")

    def remote():
        return [pid for pid, _, words in processes()
                if b"\0--record\0" in words and bytes(tree.root) in words]

    # With an hour to its next write, it has to notice by itself that the viewer has gone.
    with Watch(*sshd, "--remote-path", support.RDMATOP, "--sysfs", tree, "--hosts", host,
               "-i", "1h") as watch:
        pid, = wait_until(remote, "the remote rdmatop")
        wait_until(lambda: support.proc_status(pid, "Threads") > 2, "its capture")
        watch.stop(signal.SIGKILL, status=-signal.SIGKILL)
    wait_until(lambda: not remote(), "the end of the remote rdmatop", 10)


def test_a_host_that_ignores_the_limit_is_held_to_it(cluster):
    cluster.script(endless=f"exec {support.RDMATOP} --demo -i 20ms --record -")
    assert len(samples(*cluster.options("endless"), "-n", 2, "-i", "20ms", timeout=30)) == 2


def test_very_many_hosts_get_the_advice_to_use_prometheus(tmp_path):
    # The output cannot be opened, so the run ends before any connection.
    for hosts, is_advised in ("a[1-2048]", False), ("a[1-2049]", True):
        done = run("--hosts", hosts, "--ssh", "false", "-o", tmp_path / "absent/out", status=1)
        assert ("--prometheus" in done.stderr) == is_advised and "absent/out" in done.stderr
