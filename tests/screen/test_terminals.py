"""Sizes, terminal types, signals, and what is sent down the line."""
import contextlib
import os
import re
import select
import signal
import subprocess
import time
from pathlib import Path

import pytest

from support import command, wait_until
from support.terminal import Terminal, port_rows

DEMO = ("--demo", "-i", "100ms")
RUNNING = r"mlx5_0/1 +ACTIVE +400G +\d"
COLOUR = r"\x1b\[(\d+;)*(3[0-8]|9[0-7])[;m]"
BACKGROUND = r"\x1b\[(4[0-8]|10[0-7])[;m]"
LEAVES_AND_RETURNS = rb"\x1b\[\?1049l.*\x1b\[\?1049h.*quit"


def test_a_large_screen_adds_columns_and_history():
    with Terminal(*DEMO, size=(250, 70)) as terminal:
        terminal.expect("NETDEV .*DROP/s +RETX/s +CONG/s +LINK/s +APP/s .*HISTORY",
                        "mlx5_0/1 .*[▁-█]", r"^\? help")
        terminal.press("Enter")
        terminal.expect("COUNTER", "ago ─+ now")


def test_resizing_drops_whole_columns_and_says_when_it_is_too_small():
    with Terminal(*DEMO, size=(90, 24)) as terminal:
        terminal.expect(RUNNING, "RX pps")
        terminal.resize(40, 8)
        terminal.expect(r"PORT .*TX Gb/s +RX Gb/s", r"mlx5_0/1 .* \d+\.\d +\d+\.\d",
                        without="RX pps")
        terminal.resize(39, 8)
        terminal.expect("Too small: 39x8, needs 40x8")
        terminal.resize(1, 1)
        terminal.press("j", "Enter", "s", "1")
        terminal.resize(132, 43)
        assert len(port_rows(terminal.expect("HISTORY", r"^\? help"))) == 9


@pytest.mark.parametrize("size", [(40, 8), (41, 13), (73, 20), (150, 9), (250, 70)], ids=str)
def test_every_view_survives_every_key(size):
    keys = "j PageDown End s S r m z z z z z z Z a u h h Space Home M Space C-l".split()
    keys += "/ m l x BSpace Enter + - - + Tab Tab Tab".split()
    with Terminal(*DEMO, "--expect-ports", 20, "--expect-gbps", 400, size=size) as terminal:
        terminal.expect("mlx5_0/1")
        for view in ["1"], ["Enter"], ["2"], ["Enter"], ["3"], ["Enter"], ["e"], ["?"]:
            terminal.press(*view, *keys)
        terminal.press("1", "?")
        terminal.expect("─ Help")


@pytest.mark.parametrize("key", ["q", "Q", "F10", "C-c"])
def test_keys_answer_at_once_at_the_longest_interval(key):
    with Terminal("--demo", "-i", "1h") as terminal:
        terminal.expect("LIVE 1h", "mlx5_0/1 +ACTIVE")
        terminal.press("?")
        terminal.expect("─ Help")
        terminal.press(key)
        terminal.wait()


def test_shortening_the_longest_interval_takes_effect_at_once():
    with Terminal("--demo", "-i", "1h") as terminal:
        terminal.expect("LIVE 1h")
        terminal.press(*"-" * 10)
        terminal.expect("LIVE 100ms", RUNNING)


@pytest.mark.parametrize("number, status", [
    (signal.SIGTERM, 0), (signal.SIGHUP, 0), (signal.SIGQUIT, 128 + signal.SIGQUIT)])
def test_a_signal_restores_the_terminal(number, status):
    with Terminal(*DEMO, prefix=["prlimit", "--core=0"]) as terminal:
        terminal.expect(RUNNING)
        os.kill(terminal.pid, number)
        terminal.wait(status)


def test_ctrl_z_restores_the_terminal_and_fg_takes_it_back():
    with Terminal(*DEMO) as terminal:
        terminal.expect(RUNNING)
        for number, width in (1, 80), (2, 140):
            terminal.press("C-z")
            terminal.expect(rf"(?s)(Suspended.*){{{number}}}", without="mlx5_0")
            terminal.expect_restored()
            terminal.resize(width, 24)
            terminal.press("Enter")
            terminal.expect(RUNNING.replace(" +", " .*", 1), "LIVE", f"^.{{{width - 4}}}Gb/s$")
            terminal.press("Down")
            terminal.expect_selected(f"mlx5_{number}/1")


def wait_for_state(pid, state):
    status = Path(f"/proc/{pid}/status")
    wait_until(lambda: f"State:\t{state}" in status.read_text(), f"state {state}", 20)


def kill_as_a_shell_does(pid):
    wait_for_state(pid, "T")
    os.kill(pid, signal.SIGTERM)
    os.kill(pid, signal.SIGCONT)
    wait_for_state(pid, "Z")


def test_kill_ends_it_when_it_was_started_in_the_background():
    script = '"$@" & echo "job $!."; read -r line'
    with Terminal(*DEMO, prefix=["sh", "-mc", script, "sh"]) as terminal:
        kill_as_a_shell_does(int(re.search(r"job (\d+)", terminal.expect(r"job \d+\."))[1]))
        terminal.press("Enter")
        terminal.wait()


@pytest.mark.parametrize("is_after_bg", [False, True])
def test_kill_ends_it_while_it_is_suspended(is_after_bg):
    with Terminal(*DEMO) as terminal:
        terminal.expect(RUNNING)
        terminal.press("C-z")
        terminal.expect("Suspended")
        if is_after_bg:
            os.kill(terminal.pid, signal.SIGCONT)
        kill_as_a_shell_does(terminal.pid)
        terminal.press("Enter")
        terminal.wait()


def test_ctrl_l_repaints():
    with Terminal("--demo", "-i", "1h") as terminal:
        terminal.expect("mlx5_0/1 +ACTIVE")
        with open(terminal.tmux("display", "-p", "#{pane_tty}").strip(), "w") as line:
            line.write("\x1b[2J\x1b[HA message from another program")
        wait_until(lambda: "another program" in terminal.text(), "the message")
        terminal.press("C-l")
        terminal.expect("mlx5_0/1 +ACTIVE", without="another program")


@pytest.mark.parametrize("args, env, coloured, is_ascii", [
    ("", "TERM=tmux-256color", True, False),
    ("", "TERM=xterm-256color", True, False),
    ("", "TERM=screen", True, False),
    ("", "TERM=linux", True, True),
    ("", "TERM=vt100", False, True),
    ("", "LC_ALL=C", True, True),
    ("", "LC_ALL=xx_XX.UTF-8", True, True),
    ("--ascii", "NO_COLOR=", True, True),
    ("", "NO_COLOR=1", False, False),
    ("--color=always", "NO_COLOR=1", True, False),
    ("--color=never", "NO_COLOR=", False, False),
])
def test_terminal_types_locales_and_colour(args, env, coloured, is_ascii):
    with Terminal(*DEMO, *args.split(), env=[env.split("=")]) as terminal:
        text = terminal.expect(RUNNING, "ago", r"^\? help")
        assert text.isascii() == is_ascii and len(port_rows(text)) == 9
        terminal.press("Down")
        terminal.expect_selected("mlx5_1/1")
        styled = terminal.text(styled=True)
        assert bool(re.search(COLOUR, styled)) == coloured
        assert not re.search(BACKGROUND, styled)


@pytest.mark.parametrize("name", ["no-such-terminal", "dumb", ""])
def test_a_terminal_that_cannot_be_drawn_on_gets_a_clear_message(name):
    # ncurses itself leaks when it cannot find a terminal's description.
    env = {"TERM": name, "ASAN_OPTIONS": "detect_leaks=0:exitcode=99"}
    with Terminal(*DEMO, env=env) as terminal:
        terminal.wait(status=1)
        assert f"'{name}'" in terminal.stderr and "--once" in terminal.stderr


def test_once_prints_text_on_a_terminal_too():
    with Terminal(*DEMO, "--once", size=(132, 24)) as terminal:
        terminal.wait()
        terminal.expect("^mlx5_0/1 .*ACTIVE", "^total")


def test_keys_come_from_the_terminal_when_stdin_is_something_else():
    with Terminal(*DEMO, prefix=["sh", "-c", 'exec "$@" </dev/null', "sh"]) as terminal:
        terminal.expect(RUNNING)


def read_until(line, pattern):
    sent, deadline = b"", time.monotonic() + 20
    while not re.search(pattern, sent, re.S):
        assert select.select([line], [], [], 20)[0] and time.monotonic() < deadline, sent[-500:]
        sent += line.read(65536)


@contextlib.contextmanager
def on_bare_line(*args):
    """rdmatop on a pseudo-terminal that is not its controlling one, and so sends no SIGHUP."""
    ours, theirs = os.openpty()
    process = subprocess.Popen(
        command(*args), stdin=theirs, stdout=theirs, start_new_session=True,
        preexec_fn=lambda: signal.signal(signal.SIGTSTP, signal.SIG_DFL),
        env={**os.environ, "TERM": "xterm-256color", "LC_ALL": "C.UTF-8", "LINES": "24",
             "COLUMNS": "80"})
    os.close(theirs)
    try:
        with open(ours, "r+b", buffering=0) as line:
            read_until(line, b"ACTIVE")
            yield process, line
    finally:
        process.kill()
        process.wait()


def listen(line, seconds):
    """The bytes that arrive in this time."""
    sent, deadline = b"", time.monotonic() + seconds
    while (left := deadline - time.monotonic()) > 0 and select.select([line], [], [], left)[0]:
        sent += line.read(65536)
    return sent


def counted(process, name, pattern):
    with open(f"/proc/{process.pid}/task/{process.pid}/{name}") as file:
        return int(re.search(pattern, file.read())[1])


@pytest.mark.parametrize("interval", ["10ms", "1h"])
def test_it_exits_when_its_terminal_goes_away(interval):
    with on_bare_line("--demo", "-i", interval) as (process, line):
        line.close()
        assert process.wait(20) in (0, 1)


@pytest.mark.parametrize("keys", [b"", b"j"], ids=["while_it_waits", "while_it_draws"])
def test_no_ctrl_z_is_lost_and_none_ends_the_program(keys):
    # With no shell to resume it, the kernel does not stop it: it leaves the screen and comes back.
    with on_bare_line("--demo", "-i", "1h") as (process, line):
        for _ in range(150):
            line.write(keys)
            process.send_signal(signal.SIGTSTP)
            read_until(line, LEAVES_AND_RETURNS)
        process.terminate()
        read_until(line, rb"\x1b\[\?1049l")
        assert process.wait(20) == 0


def test_ctrl_z_reaches_a_write_that_waits_for_room():
    # Ctrl-Z also flushes the line, and then the kernel may never wake that write for room.
    with on_bare_line("--demo", "-i", "1h") as (process, line):
        def is_stalled():
            written = counted(process, "io", r"wchar: (\d+)")
            line.write(b"\x0c")
            time.sleep(0.05)
            return counted(process, "io", r"wchar: (\d+)") == written

        wait_until(lambda: all(is_stalled() for _ in range(5)), "a full line")
        process.send_signal(signal.SIGTSTP)
        status = Path(f"/proc/{process.pid}/status")
        wait_until(lambda: re.search(r"ShdPnd:\s0+\n", status.read_text()), "the signal's delivery")
        read_until(line, LEAVES_AND_RETURNS)


def test_an_idle_screen_sends_almost_nothing_and_does_not_spin(tree):
    for number in range(8):
        tree.add(f"mlx5_{number}")
    with on_bare_line("--sysfs", tree) as (process, line):
        listen(line, 1.5)
        wait_until(lambda: len(listen(line, 3)) < 600, "a quiet line, after the first rates", 5)
        before_ns = counted(process, "schedstat", r"(\d+)")
        assert len(listen(line, 3)) < 600
        assert counted(process, "schedstat", r"(\d+)") - before_ns < 0.3e9


def test_a_frame_takes_few_writes():
    with on_bare_line("--demo", "-i", "1h") as (process, line):
        before = counted(process, "io", r"syscw: (\d+)")
        line.write(b"?")
        read_until(line, b"Zoom")
        assert counted(process, "io", r"syscw: (\d+)") - before < 10


def test_a_paste_that_switches_views_draws_few_frames():
    with on_bare_line("--demo", "-i", "1h") as (process, line):
        before = counted(process, "io", r"syscw: (\d+)")
        line.write(b"13" * 1000 + b"1?")
        read_until(line, b"Zoom")
        assert counted(process, "io", r"syscw: (\d+)") - before < 200


def test_a_resize_just_after_a_paste_is_followed():
    with Terminal("--demo", "-i", "1h") as terminal:
        terminal.expect("mlx5_8/1")
        for width in 132, 100, 120:
            terminal.tmux("send-keys", "-l", "jk" * 10, ";", "run-shell", "-d", 0.015, ";",
                          "resize-window", "-x", width, "-y", 30)
            terminal.expect(f"^.{{{width - 4}}}Gb/s$")


def test_redraws_are_capped_however_fast_it_samples():
    with on_bare_line("--demo", "-i", "1ms") as (process, line):
        began = time.monotonic()
        sent = listen(line, 2)
        # A whole screen is about 5 kB, and a redraw for each sample would send 400 kB a second.
        assert 0 < len(sent) / (time.monotonic() - began) < 10 * 5000
