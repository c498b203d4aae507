"""rdmatop -- COMMAND: the report, and a command that cannot tell that it is watched."""
import contextlib
import json
import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from support import children, command, findings, ports, run, samples, wait_until
from support.cluster import processes

WAITS = "echo ready; exec sleep 60"


def report(*args, **options):
    return json.loads(run("--json", *args, **options).stderr)


def setting(port, **files):
    """A shell script that sets files of a port; a name is FOLDER__FILE."""
    return "".join(f"echo {value} >{port.folder}/{name.replace('__', '/')}; "
                   for name, value in files.items())


def start(*args, **options):
    process = subprocess.Popen(command(*args), stdin=subprocess.DEVNULL, stdout=subprocess.PIPE,
                               stderr=subprocess.PIPE, text=True, **options)
    assert process.stdout.readline() == "ready\n"
    return process


def test_a_command_shorter_than_the_interval_is_exact(tree):
    port = tree.add("mlx5_0", like="mlx5-ib").traffic(1000, 5, 7, 9)
    script = setting(port, counters__port_xmit_data=251000, counters__port_xmit_packets=257,
                     hw_counters__packet_seq_err=148)
    result = report("--sysfs", tree, "-i", "1h", "--", "sh", "-c", script)
    moved = ports(result)["mlx5_0/1"]
    assert [moved[f"{way}_{unit}"] for unit in ("bytes", "packets")
            for way in ("tx", "rx")] == [1000000, 0, 250, 0]
    assert moved["counters"] == {"port_xmit_data": {"delta": 250000},
                                 "port_xmit_packets": {"delta": 250},
                                 "packet_seq_err": {"delta": 148}}
    assert (result["type"], result["command"]) == ("report", ["sh", "-c", script])


def test_the_table_has_the_amounts_the_findings_and_the_caveat(tree):
    port = tree.add("mlx5_0", like="mlx5-ib")
    script = setting(port, counters__port_xmit_data=250, hw_counters__packet_seq_err=148,
                     state="1: DOWN")
    text = run("--sysfs", tree, "-i", "1h", "--", "sh", "-c", script).stderr
    rows = [line.split() for line in text.splitlines()]
    assert ["mlx5_0/1", "1.00", "kB", "0", "B", "0", "0"] in [row[:7] for row in rows]
    assert ["mlx5_0/1", "packet_seq_err", "148"] in rows
    assert "fault" in text.lower() and "include other processes' traffic" in text


def test_the_table_has_a_total_and_the_share_of_the_link():
    text = run("--demo", "-xmlx5_8", "--", "sleep", "0.5").stderr
    rows = [line.split() for line in text.splitlines() if " GB " in line]
    assert [row[0] for row in rows[7:]] == ["mlx5_7/1", "total"]
    assert float(rows[8][1]) == pytest.approx(sum(float(row[1]) for row in rows[:8]), rel=0.01)
    for row in rows[:8]:
        assert int(row[-1].strip("%")) == pytest.approx(float(row[7]) / 4, abs=1.5)


def test_an_amount_across_a_reset_is_unknown(tree):
    port = tree.add("mlx5_0").traffic(10**12, 0, 0, 0)
    script = setting(port, counters__port_xmit_data=5, state="1: DOWN")
    moved, = report("--sysfs", tree, "-i", "1h", "--", "sh", "-c", script)["ports"]
    assert (moved["tx_bytes"], moved["tx_gbps"], moved["rx_bytes"]) == (None, None, 0)
    assert findings(moved)["link_down"] == "fault"


def test_times_memory_and_peaks_are_the_commands_and_match_a_recording(tmp_path):
    work = "import time\nheld = b'x' * 10**8\nwhile time.process_time() < 0.4: pass"
    done = run("--demo", "--json", "-o", tmp_path / "report", "--record", tmp_path / "r", "--",
               sys.executable, "-c", work)
    result = json.loads((tmp_path / "report").read_text())
    assert (done.stdout, done.stderr, result["source"]) == ("", "", "demo")
    assert 0.39 < result["user_s"] + result["system_s"] <= result["wall_s"] + 0.02
    assert 10**8 < result["max_rss_bytes"] < 2 * 10**8
    taken = samples("--replay", tmp_path / "r")
    port = result["ports"][0]
    rates = [sample["ports"][0]["tx_gbps"] for sample in taken]
    assert port["tx_bytes"] * 8e-9 == pytest.approx(
        sum((rate or 0) * sample["interval_s"] for rate, sample in zip(rates, taken)), rel=0.02)
    assert port["tx_peak_gbps"] >= max(port["tx_gbps"], *rates[:-1]) - 0.001
    assert port["tx_gbps"] == pytest.approx(
        port["tx_bytes"] * 8e-9 / sum(sample["interval_s"] for sample in taken), rel=0.02)


@pytest.mark.parametrize("words, status, said", [
    (["sh", "-c", "exit 42"], 42, "exit status 42"),
    (["sh", "-c", "kill -KILL $$"], 137, "exit status 137"),
    (["no-such-command"], 127, "cannot run no-such-command"),
    (["/etc/passwd"], 126, "Permission denied"),
])
def test_the_status_comes_through(words, status, said):
    assert said in run("--demo", "--", *words, status=status).stderr


@pytest.mark.parametrize("option", ["-o", "--record", "-d"])
def test_a_failure_before_the_start_is_125_and_runs_nothing(tmp_path, option):
    done = run("--demo", option, "absent/1" if option == "-d" else tmp_path / "absent/1", "--",
               "echo", "ran", status=125)
    assert done.stdout == "" and "absent" in done.stderr


@pytest.mark.parametrize("option", ["-o", "--record"])
@pytest.mark.parametrize("own, status", [(0, 125), (9, 9)])
def test_a_full_disk_does_not_harm_the_command(option, own, status):
    done = run("--demo", option, "/dev/full", "--", "sh", "-c", f"sleep 0.1; echo ran; exit {own}",
               status=status)
    assert done.stdout == "ran\n" and "No space left" in done.stderr


def test_with_no_device_the_command_still_runs(tree):
    done = run("--sysfs", tree, "--", "sh", "-c", "echo ran; exit 4", status=4)
    assert done.stdout == "ran\n" and "warning: no RDMA device" in done.stderr


def test_the_streams_are_the_commands():
    done = run("--demo", "-o", os.devnull, "--", "sh", "-c", "cat; echo own >&2", input="given\n")
    assert (done.stdout, done.stderr) == ("given\n", "own\n")


@pytest.mark.parametrize("probe", [
    ["ls", "/proc/self/fd"], ["grep", "-E", "^Sig(Blk|Ign)", "/proc/self/status"],
    ["cat", "/proc/self/limits"],
])
def test_the_command_inherits_what_it_would_without_us(tree, tmp_path, probe):
    def prepare():
        signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGUSR2])
        signal.signal(signal.SIGHUP, signal.SIG_IGN)
        signal.signal(signal.SIGCHLD, signal.SIG_IGN)

    tree.add("mlx5_0")
    with open(os.devnull) as extra:
        options = {"preexec_fn": prepare, "pass_fds": [extra.fileno()]}
        alone = subprocess.check_output(probe, text=True, stdin=subprocess.DEVNULL, **options)
        watched = run("--sysfs", tree, "--record", tmp_path / "r", "-o", tmp_path / "o", "--",
                      *probe, **options).stdout
    # ASan turns core files off.
    assert ([line for line in watched.splitlines() if "core file" not in line]
            == [line for line in alone.splitlines() if "core file" not in line])


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGUSR1])
@pytest.mark.parametrize("send", [os.kill, os.killpg])
def test_a_signal_reaches_the_command_and_the_report_follows(number, send):
    process = start("--demo", "--json", "--", "sh", "-c", WAITS, start_new_session=True,
                    preexec_fn=lambda: signal.signal(number, signal.SIG_DFL))
    send(process.pid, number)
    errors = process.communicate(timeout=30)[1]
    assert process.returncode == json.loads(errors)["exit_status"] == 128 + number


# Prints each signal that arrives, and ends at SIGUSR2.
LISTENS = """import os, signal, sys
signal.pthread_sigmask(signal.SIG_BLOCK, signal.valid_signals())
if sys.argv[1] == "apart": os.setpgid(0, 0)
print("ready", flush=True)
while (info := signal.sigwaitinfo(signal.valid_signals())).si_signo != signal.SIGUSR2:
    print(info.si_signo, flush=True)
"""


def is_waiting_for_signals(pid):
    """Only inside sigtimedwait are they unblocked."""
    fields = dict(line.split(":") for line in Path(f"/proc/{pid}/status").read_text().splitlines()
                  if line.startswith(("SigBlk", "ShdPnd", "State")))
    signals = int(fields["SigBlk"], 16) | int(fields["ShdPnd"], 16)
    return "sleeping" in fields["State"] and not signals


def send_by_name(pid, number):
    """As pkill and pidof find them."""
    for other, session, _ in processes():
        if session == pid and os.path.samefile(f"/proc/{other}/exe", f"/proc/{pid}/exe"):
            os.kill(other, number)


def send_to_job(pid, number):
    """As Slurm and systemd do."""
    for other in sorted(other for other, session, _ in processes() if session == pid):
        with contextlib.suppress(ProcessLookupError):
            os.kill(other, number)


@pytest.mark.parametrize("send, group", [
    (os.kill, "same"), (os.killpg, "same"), (send_by_name, "same"), (send_to_job, "same"),
    (os.killpg, "apart")])
def test_each_signal_reaches_the_command_once(send, group):
    process = start("--demo", "-o", os.devnull, "--", sys.executable, "-c", LISTENS, group,
                    start_new_session=True)
    for number in [signal.SIGUSR1, signal.SIGTERM, signal.SIGINT, signal.SIGHUP, signal.SIGXCPU,
                   signal.SIGALRM, signal.SIGRTMIN] * 2:
        send(process.pid, number)
        assert process.stdout.readline() == f"{number:d}\n"
        wait_until(lambda: is_waiting_for_signals(process.pid), "rdmatop to have dealt with it")
    process.send_signal(signal.SIGUSR2)
    assert process.stdout.read() == "" and process.wait(30) == 0
    assert not [other for other, session, _ in processes() if session == process.pid]


def test_a_signal_by_name_reaches_a_command_that_has_only_just_begun(inject):
    process = start("--demo", "-o", os.devnull, "--", sys.executable, "-c", LISTENS, "same",
                    start_new_session=True, env=inject(PAUSE_AT="execl"))
    send_by_name(process.pid, signal.SIGUSR1)
    process.send_signal(signal.SIGUSR2)
    assert process.communicate(timeout=30)[0] == f"{signal.SIGUSR1:d}\n"


@contextlib.contextmanager
def before_the_command(env, *words):
    """rdmatop and its witness, as soon as that exists."""
    with subprocess.Popen(command("--demo", "-o", os.devnull, "--", *words),
                          start_new_session=True, env=env, stderr=subprocess.PIPE) as process:
        try:
            yield process, int(wait_until(lambda: children(process)[1:], "a witness")[0])
        finally:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)


@pytest.mark.parametrize("send", [os.kill, os.killpg, send_by_name])
@pytest.mark.parametrize("call", ["execl", "fork"])
def test_a_signal_just_before_the_command_begins_reaches_it(inject, call, send):
    with before_the_command(inject(PAUSE_AT=call), "sleep", 600) as (process, _):
        # The third fork is the command's. The witness pauses at execl as soon as it exists.
        for _ in range(3 if call == "fork" else 0):
            assert process.stderr.readline() == b"[pause]\n"
        send(process.pid, signal.SIGTERM)
        assert process.wait(30) == 128 + signal.SIGTERM


def test_a_witness_that_does_not_start_holds_up_no_command(inject):
    env = inject(PAUSE_AT="execl")
    with before_the_command(env, "sh", "-c", "sleep 1; exit 7") as (process, witness):
        os.kill(witness, signal.SIGSTOP)
        assert process.wait(30) == 7


def test_a_signal_to_our_children_does_not_hide_the_next_one_to_us():
    process = start("--demo", "-o", os.devnull, "--", sys.executable, "-c", LISTENS, "same")
    before = children(process)
    for child in before:
        os.kill(int(child), signal.SIGUSR1)
    assert process.stdout.readline() == f"{signal.SIGUSR1:d}\n"
    wait_until(lambda: children(process) != before and is_waiting_for_signals(process.pid),
               "rdmatop to have noticed")
    process.send_signal(signal.SIGUSR1)
    process.send_signal(signal.SIGUSR2)
    assert process.stdout.read() == f"{signal.SIGUSR1:d}\n" and process.wait(30) == 0


@pytest.mark.parametrize("hang_up, status", [(False, 130), (True, 129)])
def test_ctrl_c_and_a_hangup_reach_the_command_from_its_terminal(tmp_path, hang_up, status):
    def prepare():
        os.close(os.open(os.ttyname(0), os.O_RDWR))
        for number in signal.SIGINT, signal.SIGHUP:
            signal.signal(number, signal.SIG_DFL)

    ours, theirs = os.openpty()
    process = subprocess.Popen(
        command("--demo", "--json", "-o", tmp_path / "o", "--", "sh", "-c",
                "test -t 0 && echo ready && exec sleep 15"),
        stdin=theirs, stdout=subprocess.PIPE, start_new_session=True, preexec_fn=prepare)
    os.close(theirs)
    with open(ours, "wb", buffering=0) as terminal:
        assert process.stdout.readline() == b"ready\n"
        terminal.close() if hang_up else terminal.write(b"\x03")
        assert process.wait(30) == status
    assert json.loads((tmp_path / "o").read_text())["exit_status"] == status


def test_the_command_outlives_the_measuring_process(tmp_path):
    process = start("--demo", "--", "sh", "-c",
                    f"echo ready; until test -e {tmp_path}/go; do sleep 0.02; done; echo ran")
    worker = int(children(process)[0])
    os.kill(worker, signal.SIGKILL)
    wait_until(lambda: ") Z " in open(f"/proc/{worker}/stat").read(), "its end")
    (tmp_path / "go").touch()
    output, errors = process.communicate(timeout=30)
    assert (output, process.returncode) == ("ran\n", 125) and "signal 9" in errors
