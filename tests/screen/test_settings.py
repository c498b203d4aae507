"""The picker of columns, and the file that remembers what was chosen."""
import contextlib
import fcntl
import os
import re

import pytest

from support import wait_until
from support.terminal import Terminal, port_rows

DEMO = ("--demo", "-i", "100ms")
CLEAN = "unit = bytes\nports.columns = label, condition, tx_gbps, numa_node\nports.sort = -label\n"


@pytest.fixture
def path(tmp_path):
    (tmp_path / "rdmatop").mkdir()
    return tmp_path / "rdmatop/settings"


@contextlib.contextmanager
def screen(path, *args, **options):
    with Terminal(*DEMO, *args, env={"XDG_CONFIG_HOME": str(path.parents[1])},
                  **options) as terminal:
        terminal.expect("mlx5_8/1")
        yield terminal


def test_each_title_in_the_picker_tells_its_column(path):
    with screen(path) as terminal:
        terminal.press("c")
        terminal.expect(r"\] TX_BAR +tx_bar")
        terminal.type("/state")
        terminal.expect(r"\] PHYS_STATE")
        terminal.until(lambda text: re.findall(r"\] STATE +(\w+)", text) == ["condition"])
        terminal.press("Enter")


def settings(path):
    return dict(re.findall(r"^([\w.]+) = (.*)$", path.read_text(), re.M))


def pick(terminal, name, key="Space"):
    terminal.type("/" + name)
    terminal.press("Enter", key, "Escape")
    terminal.expect(r"\] .*\n.*\] ")


def test_the_picker_adds_moves_and_removes_and_the_next_run_remembers(path):
    path.write_text("ports.columns = label, condition, tx_gbps\n")
    header = r"^  PORT +STATE +rx_write_requests/s +NUMA$"
    with screen(path, size=(100, 40)) as terminal:
        terminal.press("c")
        pick(terminal, "numa_node")
        terminal.expect(r"TX Gb/s +NUMA$")
        pick(terminal, "counter:rx_write_requests")
        pick(terminal, "counter:rx_write_requests", "Left")
        terminal.press("Home", "Down", "Down", "Space", "Escape")
        terminal.expect(header, r"mlx5_4/1 +ACTIVE +[\d.]+k +1$", without="MEANING")
    assert settings(path) == {
        "ports.columns": "label, condition, counter:rx_write_requests, numa_node"}
    with screen(path) as terminal:
        terminal.expect(header)
        terminal.press("c", "d", "Escape")
        terminal.expect("PORT +STATE +LINK")
    assert settings(path) == {"ports.columns": ""}


@pytest.mark.parametrize("key", ["Space", "Right"])
def test_changing_another_column_does_not_save_bursts(path, key):
    with screen(path) as terminal:
        terminal.press("b")
        terminal.expect("BUSY")
        terminal.press("c")
        terminal.expect("MEANING")
        terminal.press("Down", key)
        terminal.expect("whatever the width")
    columns = settings(path)["ports.columns"]
    assert "tx_gbps" in columns and "busy" not in columns and "peak" not in columns


@pytest.mark.parametrize("keys, table", [
    ("2", "processes"), ("5", "gpus"), ("2 Enter", "qps"), ("5 Enter", "links"), ("3", "findings"),
    ("e", "events"), ("Enter", "counters")])
def test_every_table_has_a_picker(path, keys, table):
    with screen(path, size=(132, 43)) as terminal:
        keys = keys.split()
        if keys[0] in ("2", "5"):
            terminal.press(keys[0])
            terminal.expect({"2": "48210", "5": "GPU7"}[keys.pop(0)])
        # Typed ahead, before the view has been drawn.
        terminal.press(*keys, "c")
        terminal.expect(r"\[x\]")
        terminal.press("Space")
    assert list(settings(path)) == [f"{table}.columns"]


def test_choices_are_saved_while_it_runs_but_not_options_or_panels(tmp_path):
    path = tmp_path / "new/rdmatop/settings"
    with screen(path, "--columns=label,condition", "--sort=-label") as terminal:
        terminal.expect(r"^  PORT. +STATE\n  mlx5_8/1")
        terminal.type("uvTwx")
        wait_until(path.exists, "the file")
    assert settings(path) == {"unit": "bytes", "graphs": "rails", "theme": "dark"}


@pytest.mark.parametrize("text", [
    CLEAN, "\ufeff" + CLEAN.replace("\n", "\r\n"), CLEAN.replace("\n", "\r"), CLEAN.strip(),
    CLEAN.replace(" ", ""), CLEAN.upper(), re.sub("= (.*)", r'=\t"\1"  # mine\n', CLEAN)])
def test_a_file_as_people_save_it(path, text):
    path.write_bytes(text.encode())
    with screen(path) as terminal:
        assert port_rows(terminal.expect(r"PORT. +STATE +TX GB/s +NUMA$"))[0] == "mlx5_8/1"
        assert terminal.stderr == ""
        terminal.press("u")
    assert path.read_bytes().decode() == re.sub('(?i)"?bytes"?', "bits", text)


def test_bad_lines_are_named_and_kept(path):
    text = "theme = pink\nfuture = 1\nports.columns = label, condition, later\nunit = bytes\n"
    path.write_text(text)
    with screen(path) as terminal:
        terminal.expect("GB/s")
        terminal.press("v")
        assert re.findall(r"line (\d): (.*)", terminal.stderr) == [
            ("1", "theme is one of: default dark light colorblind"),
            ("2", "there is no such setting"), ("3", "there is no column 'later'")]
    assert path.read_text() == text + "graphs = rails\n"


@pytest.mark.parametrize("content, mode, cause", [
    (CLEAN.encode(), 0o444, "read-only"), (CLEAN.encode("utf-16"), 0o644, "UTF-16"),
    (b"#" * (2 << 20), 0o644, "1 MiB")], ids=["read-only", "utf-16", "large"])
def test_a_file_that_cannot_be_saved_stays_as_it_is(path, content, mode, cause):
    path.write_bytes(content)
    path.chmod(mode)
    with screen(path) as terminal:
        terminal.press("v")
        terminal.expect("Settings last only for this run", "Rails")
        terminal.quit()
        assert re.search(f"not saved: .*{cause}", terminal.stderr)
    assert path.read_bytes() == content


def test_a_home_that_cannot_be_written_stops_nothing(tmp_path):
    (tmp_path / "file").touch()
    with screen(tmp_path / "file/rdmatop/settings") as terminal:
        terminal.press("u")
        terminal.expect("Settings last only for this run", "GB/s")


def test_runs_that_share_the_file_keep_each_others_choices(path, tmp_path):
    (tmp_path / "real").write_text("# mine\n")
    path.symlink_to(tmp_path / "real")
    with contextlib.ExitStack() as stack, open(f"{path}.lock", "w") as lock:
        terminals = [stack.enter_context(screen(path)) for _ in range(3)]
        fcntl.lockf(lock, fcntl.LOCK_EX)
        for terminal, key in zip(terminals, "uvT"):
            terminal.press(key, "q")
        for terminal in terminals:
            terminal.expect(without="rdmatop")
        assert settings(path) == {}
        lock.close()
        for terminal in terminals:
            terminal.wait()
    assert settings(path) == {"unit": "bytes", "graphs": "rails", "theme": "dark"}
    assert path.is_symlink() and sorted(os.listdir(path.parent)) == ["settings", "settings.lock"]


def test_a_change_to_the_options_list_leaves_the_saved_one(path):
    path.write_text("ports.columns = label, driver\n")
    with screen(path, "--columns=label,condition") as terminal:
        terminal.press("c")
        pick(terminal, "numa_node")
        terminal.press("Escape", "v")
        terminal.expect("STATE +NUMA$")
    assert settings(path) == {"ports.columns": "label, driver", "graphs": "rails"}


def test_a_second_space_undoes_the_first(path):
    with screen(path) as terminal:
        terminal.press("c")
        pick(terminal, "xmit_wait_per_s")
        wait_until(lambda: path.exists() and settings(path), "the file")
        pick(terminal, "xmit_wait_per_s")
    assert settings(path) == {"ports.columns": ""}


def test_an_unknown_sort_is_the_usual_order(path):
    path.write_text("ports.sort = -later\n")
    with screen(path) as terminal:
        assert port_rows(terminal.expect("mlx5_0/1"))[0] == "mlx5_0/1"


def test_the_panel_has_the_busiest_processes_however_their_view_is_sorted(path):
    path.write_text("processes.sort = -pid\n")
    with screen(path, size=(220, 60)) as terminal:
        terminal.press("w")
        pids = re.findall(r"\b4821\d\b", terminal.expect("48210", "48211", " PID "))
        assert pids != sorted(pids, reverse=True)
