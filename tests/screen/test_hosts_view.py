"""The Hosts view."""
import contextlib
import os
import re
import signal

import pytest

from support.cluster import Cluster, recording, steady
from support.jobs import job, rank
from support.terminal import Terminal, port_rows

FULL = [320] * 8


def host_rows(text):
    states = "ok|suspect|held up|recovered|warning|fault|unreachable|waiting"
    return re.findall(rf"^[ i!X] (\S+) +({states})\b", text, re.M)


def marks_in_map(text):
    """For each rail that has any, the columns of its marks."""
    rails = re.findall(r"^ +(mlx5_\d)/1 (\S+)$", text, re.M)
    assert len(rails) == 8
    return {rail: columns for rail, cells in rails
            if (columns := [column for column, cell in enumerate(cells) if cell in "X!<?"])}


@contextlib.contextmanager
def replay(tmp_path, count, odd_ones, **options):
    hosts = {f"gpu{number:03}": steady(*FULL) for number in range(1, count + 1)}
    (tmp_path / "hosts").write_text(recording({**hosts, **odd_ones}, 4))
    with Terminal("--replay", tmp_path / "hosts", **options) as terminal:
        terminal.expect("REPLAY")
        terminal.type("++++")
        yield terminal


def test_one_bad_rail_among_2048_stands_out(tmp_path):
    with replay(tmp_path, 256, {"gpu137": steady(*FULL[:5], None, 320, 320)}) as terminal:
        text = terminal.expect("256 hosts.*END", "1 fault, 255 ok", "worst of 4 hosts",
                               r"^X gpu137 +fault +7 +2240.0 +2240.0 +▅▅▅▅▅X▅▅ ",
                               "^  gpu137: mlx5_5/1: The link was up and is now DOWN",
                               r"^ +gpu001 +gpu\d+")
        assert host_rows(text)[:2] == [("gpu137", "fault"), ("gpu001", "ok")]
        assert marks_in_map(text) == {"mlx5_5": [136 // 4]}
        terminal.resize(280, 50)
        text = terminal.expect("a column is a host", r"mlx5_7/1 ▅{256}$", "HISTORY .*TROUBLE")
        assert marks_in_map(text) == {"mlx5_5": [136]}
        terminal.resize(40, 8)
        terminal.expect("gpu137 +fault +▅▅▅▅▅X▅▅", without="255 ok")
        terminal.resize(80, 24)
        terminal.press("Enter")
        terminal.expect("^rdmatop +gpu137 ", r"mlx5_5/1 +DOWN")
        terminal.press("Escape")
        terminal.expect_selected("gpu137")


def test_a_large_terminal_shows_every_host_in_bands(tmp_path):
    with replay(tmp_path, 400, {"gpu399": steady(None, *FULL[1:])}, size=(120, 70)) as terminal:
        text = terminal.expect("END", "a column is a host")
        assert re.findall(r"^ +mlx5_0/1 (\S+)$", text, re.M) == ["▅" * 100] * 3 + ["▅" * 98 + "X▅"]


def test_hosts_are_grouped_with_the_worst_group_first(tmp_path):
    odd_ones = {"gpu237": steady(*FULL[:5], None, 320, 320), "r7-n1": steady(*FULL),
                "r7-n2.example.org": steady(*FULL)}
    with replay(tmp_path, 256, odd_ones, size=(140, 40)) as terminal:
        terminal.expect("END")
        terminal.type("vvv")
        text = terminal.expect(
            r"^X gpu2\* +fault +455 +145600 .* ▅▅▅▅▅X▅▅ .* 1 fault, 56 ok; gpu237")
        assert [name for name, _ in host_rows(text)[:4]] == ["gpu2*", "gpu0*", "gpu1*", "r7-n*"]
        terminal.press("Enter")
        text = terminal.expect("1 of 57", r"gpu2\*: 1 fault, 56 ok")
        assert host_rows(text)[:2] == [("gpu237", "fault"), ("gpu200", "ok")]
        terminal.press("Enter")
        terminal.expect("^rdmatop +gpu237 ")
        terminal.press("Escape")
        terminal.expect("1 of 57")
        terminal.press("Escape")
        terminal.expect_selected("gpu2*")


def test_hosts_are_grouped_by_job(tmp_path):
    (tmp_path / "job").write_text(job(40, slow_from=15, narrow=2))
    with Terminal("--replay", tmp_path / "job", size=(140, 30)) as terminal:
        terminal.expect("REPLAY")
        terminal.expect("hosts  ")
        terminal.type(">v")
        terminal.expect("END", r"^! job \S+ +suspect .* 1 suspect, \d held up; gpu03")


def test_hosts_are_grouped_by_the_switch_of_their_first_rail(tmp_path):
    (tmp_path / "hosts").write_text(recording({f"gpu{n}": steady(*FULL[:4]) for n in range(5)}, 4))
    (tmp_path / "plan").write_text("host,device,switch,port\n" + "".join(
        f"gpu{n},mlx5_{rail},leaf{n // 3}{rail},{n + 1}\n" for n in range(4) for rail in range(4)))
    with Terminal("--replay", tmp_path / "hosts", "--cabling", tmp_path / "plan",
                  size=(140, 30)) as terminal:
        terminal.expect("5 hosts")
        terminal.type(">vv")
        terminal.expect("END", r"leaf00 +\w+ +12 ", r"leaf10 +\w+ +4 ", r"no known switch +\w+ +4 ")


def test_equal_hosts_read_alike_whichever_second_their_bursts_fall_in(tmp_path):
    hosts = {f"gpu{phase}": lambda second, phase=phase: [360 * ((second + phase) % 3 == 0)] * 8
             for phase in range(3)}
    (tmp_path / "hosts").write_text(recording(hosts, 20))
    with Terminal("--replay", tmp_path / "hosts", size=(120, 30)) as terminal:
        terminal.expect("REPLAY")
        terminal.type(">")
        text = terminal.expect("END", "mean of 10s")
        rates = list(map(float, re.findall(r"^  gpu\d +ok +8 +([\d.]+)", text, re.M)))
        assert rates == pytest.approx([8 * 120] * 3, rel=0.05)


def test_the_view_leads_with_the_verdict_and_its_suspect_in_ascii(tmp_path):
    (tmp_path / "job").write_text(job(40, slow_from=15, narrow=2))
    with Terminal("--replay", tmp_path / "job", env={"LC_ALL": "C"}) as terminal:
        terminal.expect("REPLAY")
        terminal.type(">")
        text = terminal.expect("END", "Suspect: gpu03", r"gpu01 +held up .*[^ <]<[^ <] ")
        assert text.splitlines()[2].startswith("! Steps take 1.4 s, up from 1.0 s since ")
        assert host_rows(text)[:2] == [("gpu03", "suspect"), ("gpu01", "held up")]
        assert text.isascii()
        terminal.press("3")
        terminal.expect(r"Health \(2\)", r"^. .*slow_rail .*\n. .*pcie_degraded")


def test_a_suspects_note_names_the_adapter_that_it_is_about(tmp_path):
    (tmp_path / "job").write_text(job(
        5, interval_s=1, stop=0, totals={(2, 2): (9, 0)},
        ranks=lambda host, rail: [(rank(host, rail), (host, rail) == (1, 2))]))
    with Terminal("--replay", tmp_path / "job") as terminal:
        terminal.expect("REPLAY")
        terminal.type(">")
        terminal.expect("END", "gpu03 +suspect", "^  gpu03: mlx5_2: ")


def test_a_lower_mean_rate_is_no_verdict(tmp_path):
    with replay(tmp_path, 9, {"gpu003": steady(150, *FULL[1:])}, size=(120, 24)) as terminal:
        terminal.expect("END", "gpu003 +ok", "which this recording lacks")


@pytest.mark.parametrize("gbps, rails", [(0, 8), (320, 32)])
def test_idle_hosts_are_ok_and_32_rails_fit(tmp_path, gbps, rails):
    hosts = {f"gpu00{number}": steady(*[gbps] * rails) for number in range(1, 5)}
    with replay(tmp_path, 4, hosts, size=(120, 24)) as terminal:
        terminal.expect("END", f"gpu004 +ok .* [▁▅]{{{rails}}} ")


def test_a_key_turns_bursts_on_for_every_host_without_a_reconnect(tmp_path):
    cluster = Cluster(tmp_path / "cluster")
    with Terminal(*cluster.options("one,two"), "--demo", "-i", "500ms") as terminal:
        terminal.expect(r"two +ok +9")
        terminal.press("b", "Down", "Enter")
        terminal.expect("^rdmatop +DEMO +two ", "BUSY Gb/s")
        terminal.press("b")
        terminal.expect("TX pps", without="BUSY")
        assert len(cluster.pids("two")) == 1


def test_live_hosts_fail_and_recover_in_their_own_rows(tmp_path):
    cluster = Cluster(tmp_path / "cluster")
    cluster.script(dead="echo 'No route to host' >&2; exit 255", slow="exec sleep 100")
    with Terminal(*cluster.options("good,slow,dead"), "--demo", "--processes", "-i",
                  "200ms",
                  size=(90, 24)) as terminal:
        text = terminal.expect("3 hosts", r"good +ok +9 +\d", "slow +waiting .*connecting",
                               "^X dead +unreachable .*No route to host")
        assert [name for name, _ in host_rows(text)] == ["dead", "slow", "good"]
        cluster.script(dead="")
        terminal.expect(r"dead +recovered +9 +\d.*unreachable until")
        terminal.type("/good\r")
        terminal.expect_selected("good")
        terminal.press("Enter")
        terminal.until(lambda text: len(port_rows(text)) == 9 and "good" in text, "its ports")
        terminal.press("2")
        terminal.expect("^rdmatop +DEMO +good ", "python")


def test_the_selected_hosts_note_is_named_and_whole_at_80_columns(tmp_path):
    cluster, host = Cluster(tmp_path / "cluster"), "gpu-r12-n07.hall3.cluster.example.org"
    why = ("ssh: this account has expired on all the nodes of this hall, and the people who can "
           "renew it are those of the second floor, on any working day before noon")
    cluster.script(**{host: f"echo '{why}' >&2; exit 255"})
    with Terminal(*cluster.options(f"{host},one,two"), "--demo", "-i", "200ms") as terminal:
        terminal.expect(r"^X gpu-r12\S+ +unreachable", "two +ok")
        terminal.until(lambda text: re.search(f"{host}: .*{why}", " ".join(text.split())),
                       "the whole note")


def test_a_host_that_falls_silent_has_no_history_and_leaves_its_group_a_lower_bound(tmp_path):
    cluster = Cluster(tmp_path / "cluster")
    with Terminal(*cluster.options("gpu1,gpu2"), "--demo", "-i", "200ms",
                  size=(140, 24)) as terminal:
        terminal.expect(r"gpu1 +ok .* [▁-█]{9} +[▁-█]+ ")
        cluster.script(gpu1="exit 255")
        os.killpg(cluster.pids("gpu1")[0], signal.SIGTERM)
        terminal.expect(r"gpu1 +unreachable +- +- +- +\?{9} +- ")
        terminal.type("vvv")
        terminal.expect(r"gpu\* +unreachable .* [\d.]+\+ +[\d.]+\+ +\?{9} +[▁-█]+ +\S+\+ ")


def test_a_hosts_processes_are_fetched_without_a_reconnect(tmp_path):
    cluster = Cluster(tmp_path / "cluster")
    with Terminal(*cluster.options("one,two"), "--demo", "-i", "200ms") as terminal:
        terminal.expect(r"one +ok +9", r"two +ok +9")
        terminal.press("Enter", "m")
        mark = re.search(r"mark [\d:]+", terminal.expect("mark [0-9]"))[0]
        terminal.press("2")
        terminal.expect("python train.py")
        terminal.press("1")
        terminal.expect(mark, "mlx5_0/1 +ACTIVE")
        assert len(cluster.pids("one")) == len(cluster.pids("two")) == 1


def test_a_fault_outlasts_a_look_at_the_processes_and_a_reconnect(tmp_path, tree):
    cluster, port = Cluster(tmp_path / "cluster"), tree.add("mlx5_0")
    cluster.script(one=f'command="$command --sysfs {tree}"')
    with Terminal(*cluster.options("one"), "-i", "100ms", size=(120, 24)) as terminal:
        terminal.expect("one +ok +1")
        port.down()
        terminal.expect("one +fault")
        terminal.press("2")
        terminal.expect(without="one +fault")
        terminal.press("4")
        terminal.expect("one +fault")
        cluster.script(one="exit 255")
        os.killpg(cluster.pids("one")[0], signal.SIGTERM)
        terminal.expect("one +unreachable")
        cluster.script(one=f'command="$command --sysfs {tree}"')
        terminal.expect("one +fault .*now DOWN")
        port.up()
        terminal.press("e")
        terminal.expect("link_down +Cleared", "unreachable +It can be read again")
