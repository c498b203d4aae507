"""The man page's lists and the completions are those that the program's tables give."""
import os
import subprocess

import pytest

from support import ROOT, wait_until

GENERATE = ROOT / "build/release/generate"
COMPLETIONS = {"bash": "rdmatop.bash", "zsh": "_rdmatop", "fish": "rdmatop.fish"}


def output(*command, **options):
    return subprocess.run(command, check=True, text=True, capture_output=True, **options).stdout


@pytest.fixture
def with_devices(tmp_path):
    for name in ("mlx5_0", "mlx5_1", "efa_0"):
        (tmp_path / "class/infiniband" / name).mkdir(parents=True)
    return {**os.environ, "RDMATOP_COMPLETION_SYSFS": str(tmp_path), "HOME": str(tmp_path)}


def test_the_man_page_is_up_to_date():
    page = (ROOT / "man/rdmatop.1").read_text()
    assert output(GENERATE, "man", input=page) == page, "run make generate"


@pytest.mark.parametrize("page", sorted((ROOT / "man").iterdir()), ids=lambda page: page.name)
def test_a_man_page_formats_without_a_warning(page):
    done = subprocess.run(["groff", "-t", "-man", "-Tascii", "-P-cbou", "-ww", page], text=True,
                          capture_output=True)
    assert (done.stderr, "NAME" in done.stdout) == ("", True)


@pytest.mark.parametrize("shell", COMPLETIONS)
def test_the_completions_are_up_to_date(shell):
    committed = (ROOT / "packaging/completions" / COMPLETIONS[shell]).read_text()
    assert output(GENERATE, shell) == committed, "run make generate"


@pytest.mark.parametrize("words, expected", [
    ("--exp", ["--expect-ports", "--expect-gbps", "--expect-gpus"]),
    ("-d mlx", ["mlx5_0", "mlx5_1"]),
    ("-x mlx5_0,e", ["mlx5_0,efa_0"]),
    ("--format = p", ["prometheus", "perfetto"]),
    ("--check = w", ["warning"]),
    ("--check --js", ["--json"]),
])
def test_bash_completes(with_devices, words, expected):
    script = (f". {ROOT}/packaging/completions/rdmatop.bash; COMP_WORDS=(rdmatop {words});"
              'COMP_CWORD=$((${#COMP_WORDS[@]} - 1)); _rdmatop; echo "${COMPREPLY[@]}"')
    assert output("bash", "-c", script, env=with_devices).split() == expected


def test_fish_completes_devices(with_devices):
    script = f"source {ROOT}/packaging/completions/rdmatop.fish; complete -C 'rdmatop -d mlx'"
    lines = output("fish", "--no-config", "-c", script, env=with_devices).splitlines()
    assert [line.split("\t")[0] for line in lines] == ["mlx5_0", "mlx5_1"]


def test_zsh_completes_devices(with_devices, tmp_path):
    (tmp_path / ".zshrc").write_text(
        f"fpath=({ROOT}/packaging/completions $fpath); autoload compinit; compinit -u -D; "
        "PS1='ready> '\n")

    def tmux(*words):
        return output("tmux", "-f", os.devnull, "-S", tmp_path / "tmux", *words, env=with_devices)

    def expect(text):
        wait_until(lambda: text in tmux("capture-pane", "-p"), lambda: tmux("capture-pane", "-p"))

    tmux("new", "-d", "zsh", "-d", "-i")
    try:
        expect("ready>")
        tmux("send-keys", "rdmatop -d ef", "Tab")
        expect("rdmatop -d efa_0")
    finally:
        tmux("kill-server")
