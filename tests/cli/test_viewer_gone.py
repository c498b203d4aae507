"""A host's rdmatop ends with its viewer, also where nothing signals it or closes its output."""
import os
import signal
import subprocess

import pytest

import support
from support import command, run, wait_until
from support.cluster import processes

# As with `kubectl exec`, the client only copies. The process is the container runtime's child.
CLIENT = """#!/bin/bash
folder=${0%/*} input=/dev/null
if [[ $1 == -i ]]; then
  input=$folder/in
  cat <&0 >"$input" &
  shift
fi
setsid "${@:2}" <"$input" >"$folder/out" 2>/dev/null &
echo $! >"$folder/pid"
exec cat "$folder/out"
"""


class Pod:
    """When the client goes, the runtime closes the process's stdin and holds its output open."""

    def __init__(self, folder):
        self.folder, self.viewer = folder, None
        folder.mkdir()
        (folder / "client").write_text(CLIENT)
        (folder / "client").chmod(0o755)
        for name in "in", "out":
            os.mkfifo(folder / name)
        self.output = os.open(folder / "out", os.O_RDONLY | os.O_NONBLOCK)

    def watch(self, flag, *args):
        self.viewer = subprocess.Popen(
            command("--hosts", "pod", "--exec", f"{self.folder}/client {flag} {{}}",
                    "--remote-path", support.RDMATOP, *args),
            stdin=subprocess.DEVNULL, stdout=subprocess.PIPE)
        wait_until(self.pids, "the host's rdmatop")
        return self.viewer

    def pids(self):
        path = self.folder / "pid"
        leader = path.read_text().strip() if path.exists() else ""
        return [pid for pid, session, _ in processes() if str(session) == leader]

    def close(self):
        self.viewer.kill()
        self.viewer.communicate()
        for pid in self.pids():
            os.kill(pid, signal.SIGKILL)
        os.close(self.output)


@pytest.fixture
def pod(tmp_path):
    own = Pod(tmp_path / "pod")
    yield own
    own.close()


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGKILL])
@pytest.mark.parametrize("args", [["--json"], ["--record", "-"], ["--json", "--duration", "1h"]])
def test_a_host_ends_at_the_end_of_its_viewers_input(pod, tree, args, number):
    tree.add("mlx5_0")
    viewer = pod.watch("-i", "--sysfs", tree, "-i", "200ms", *args)
    while b"mlx5_0" not in viewer.stdout.readline():
        assert viewer.poll() is None
    viewer.send_signal(number)
    wait_until(lambda: not pod.pids(), "the end of the host's rdmatop", 8)


def test_a_host_without_input_ends_once_nobody_takes_its_output(pod):
    viewer = pod.watch("", "--demo", "--json", "--counters", "-i", "10ms")
    assert b"mlx5_0" in viewer.stdout.readline()
    viewer.kill()
    for pid, _, words in processes():
        if f"{pod.folder}/out".encode() in words:  # the client, which the viewer started
            os.kill(pid, signal.SIGKILL)
    wait_until(lambda: not pod.pids(), "the end of the host's rdmatop", 40)


@pytest.mark.parametrize("stdin", [{}, {"input": ""}, {"input": "the script's next line\n"}])
def test_without_a_viewer_the_end_of_stdin_means_nothing(stdin):
    text = run("--demo", "--record", "-", "-n", 5, "-i", "20ms", **stdin).stdout
    assert len(support.samples("--replay", "-", input=text)) == 5


def test_a_route_that_passes_no_input_on_is_read_to_the_end():
    assert len(support.samples("--hosts", "a", "--exec", "sh -c 'true | \"$@\"' {}", "--demo",
                               "--remote-path", support.RDMATOP, "-n", 5, "-i", "20ms")) == 5
