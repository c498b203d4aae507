"""Every view and key."""
import re

import pytest

from support.recording import HEADER, HOST, frame, port, seal
from support.terminal import Terminal, port_rows
from support.tree import PMA_TRAFFIC

DEMO = ("--demo", "-i", "100ms")
DEMO_PORTS = [f"mlx5_{number}/1" for number in range(9)]
BRAILLE = "[\u2801-\u28ff]"


def expect_rows(terminal, labels):
    terminal.until(lambda text: port_rows(text) == labels, labels)


def number_after(pattern, text):
    return float(re.search(pattern + r" +([\d.]+)", text)[1])


@pytest.fixture
def demo():
    with Terminal(*DEMO) as terminal:
        terminal.expect(r"mlx5_8/1 +ACTIVE +200G +\d")
        yield terminal


def test_the_ports_view_fits_80x24(demo):
    text = demo.expect(r"DEMO +LIVE 100ms .*TX \d.*RX \d.* Gb/s", "1 Ports +2 Processes +3 Health",
                       r"PORT +STATE +LINK +TX Gb/s +RX Gb/s +TX pps .*ERR/s", r"^\? help +q quit",
                       r"─ mlx5_0/1 .*─ node ", r"400 ┤", r"ago ─+ now", BRAILLE)
    assert port_rows(text) == DEMO_PORTS
    rows = re.findall(r"ACTIVE +(\d+)G +([\d.]+) ([━╸┄]+)", text)
    assert sum(float(row[1]) for row in rows) == pytest.approx(number_after("TX", text), abs=0.5)
    for link, rate, bar in rows:
        assert abs(bar.count("━") - float(rate) / int(link) * len(bar)) <= 1


def test_the_event_log_goes_back_to_where_it_was_opened(demo):
    for key, shown in [("2", "COMMAND"), ("e", "Nothing has happened"), ("?", "─ Help"),
                       ("Escape", "Nothing has happened"), ("Escape", "COMMAND")]:
        demo.press(key)
        demo.expect(shown)


def test_tabs_and_going_back(demo):
    for key, shown in [("3", "No findings"), ("e", "Events.*\n+ +Nothing has happened"),
                       ("Escape", "No findings"), ("2", "COMMAND"), ("1", "TX pps"),
                       ("Tab", "COMMAND"), ("Tab", "No findings"), ("Tab", "RAILS"),
                       ("Tab", "NEAREST"),
                       ("Tab", "TX pps"), ("Enter", "COUNTER"), ("?", "─ Help"),
                       ("?", "COUNTER"), ("Escape", "TX pps"), ("F1", "─ Help"),
                       ("BSpace", "TX pps")]:
        demo.press(key)
        demo.expect(shown, without="No findings" if key == "e" else None)


def test_help_lists_the_keys_and_scrolls_to_its_end(demo):
    demo.press("?")
    demo.expect(*(rf"^  {re.escape(key)}  " for key in "? q Enter Esc s / Space m z r".split()))
    demo.press("End")
    demo.expect("Ctrl-L", "Unknown", "Graphs", without="Show or close")


def test_the_selection_moves_and_follows_its_port(demo):
    for key, number in [("Down", 1), ("j", 2), ("Up", 1), ("k", 0), ("k j", 1), ("End", 8),
                        ("j k", 7), ("Home", 0), ("G", 8), ("g", 0), ("j", 1)]:
        demo.press(*key.split())
        demo.expect_selected(f"mlx5_{number}/1")
    demo.press("r")
    expect_rows(demo, DEMO_PORTS[::-1])
    demo.expect_selected("mlx5_1/1")
    demo.expect("─ mlx5_1/1 ")


def test_the_mouse(demo):
    for button, line, number in (65, 5, 1), (65, 5, 2), (64, 5, 1), (0, 9, 5):
        demo.mouse(button, 5, line)
        demo.expect_selected(f"mlx5_{number}/1")


def test_sorting_by_every_column(demo):
    for title in "PORT", "NETDEV", "STATE", "LINK", "TX Gb/s":
        demo.press("s")
        demo.expect(f"Sorted by {title}")
    text = demo.expect("TX Gb/s▾")
    rates = [float(rate) for rate in re.findall(r"ACTIVE +\d+G +([\d.]+)", text)]
    assert len(rates) == 9 and all(b <= a * 1.06 for a, b in zip(rates, rates[1:]))
    demo.press("r")
    assert port_rows(demo.expect("TX Gb/s▴"))[0] == "mlx5_8/1"
    for title in "RX Gb/s", "TX pps", "RX pps", "ERR/s", "DROP/s", "RETX/s", "CONG/s":
        demo.press("s")
        demo.expect(f"Sorted by {title}", f"{title}▾")
    demo.press("S")
    demo.expect("RETX/s▾")


def test_the_filter(demo):
    demo.type("/MLX5_3q")
    demo.expect("Nothing matches")
    demo.press("BSpace", "Enter")
    expect_rows(demo, ["mlx5_3/1"])
    demo.press("Escape")
    expect_rows(demo, DEMO_PORTS)
    demo.type("/ens1")
    expect_rows(demo, ["mlx5_8/1"])
    demo.press("Escape")
    expect_rows(demo, DEMO_PORTS)


def test_units_mean_zoom_and_interval(demo):
    demo.press("Space")
    bits = demo.expect("PAUSED")
    demo.press("u")
    text = demo.expect("TX GB/s", without="Gb/s")
    for place in "TX", r"mlx5_0/1 +ACTIVE +400G":
        assert number_after(place, text) == pytest.approx(number_after(place, bits) / 8, abs=0.1)
    demo.press("u", "p")
    demo.expect("LIVE", "TX Gb/s")
    for seconds in 5, 15, 60:
        demo.press("a")
        demo.expect(f"mean {seconds}s", r"mlx5_0/1 +ACTIVE +400G +\d")
    demo.press("a")
    span = re.search(r"\S+ ago", demo.expect("ago", without=r"mean \d"))[0]
    demo.press("z")
    demo.expect("ago", without=span)
    demo.press("Z")
    demo.expect(span)
    for key, interval in ("+", "200ms"), ("=", "500ms"), ("-", "200ms"):
        demo.press(key)
        demo.expect(f"LIVE {interval}")


def test_detail_shows_identity_and_counters_and_the_mark_counts_from_now(tree):
    port = tree.add("mlx5_0", like="mlx5-ib").pci().traffic(10**6, 0, 0, 0).hw(out_of_buffer=500)
    with Terminal("--sysfs", tree, "-i", "100ms", size=(100, 30)) as terminal:
        terminal.expect("mlx5_0/1 +ACTIVE")
        terminal.press("Enter")
        terminal.expect("driver mlx5_core", r"firmware 28\.39\.1002", "board MT4129", "LID 42",
                        "GUID 0c42:a103:0000:0001", "physical LinkUp", "PCI 0000:19:00.0", "NUMA 1",
                        "PCIe 32 GT/s x16", r"out_of_buffer +drops +500 +0 +0", "words of 4 bytes")
        port.hw(out_of_buffer=507)
        terminal.expect(r"COUNTER.*\n[ i] out_of_buffer +drops +507 +\S+ +7\b")
        terminal.press("m")
        terminal.expect(r"Counters.*since \d\d:", r"out_of_buffer +drops +507 +\S+ +0\b")
        port.hw(out_of_buffer=510).traffic(10**6 + 5 * 10**8, 0, 0, 0)
        terminal.expect(r"out_of_buffer +drops +510 +\S+ +3\b")
        terminal.type("/out_of_buffer\r")
        terminal.expect("receive buffer", without="port_xmit_data")
        terminal.press("1")
        terminal.expect("SENT +RECEIVED +ERRORS", r"mlx5_0/1 .* 2\.00 GB +0 B +3\b")
        terminal.press("M")
        terminal.expect("TX pps", without="SENT")
        terminal.press("Enter")
        tree.remove("mlx5_0")
        terminal.expect("This port is gone")
        terminal.press("1")
        terminal.expect("no RDMA port")


def test_health_lists_the_worst_first_and_logs_events_while_paused(tree):
    tree.add("a_note").pma(symbol_error=65535)
    tree.add("b_warning").pci(current_link_width=8)
    port = tree.add("c_fault")
    other = tree.add("d_other", board="OTHER").traffic(10**9, 0, 0, 0)
    tree.add("e_leaving")
    with Terminal("--sysfs", tree, "-i", "100ms", size=(120, 40)) as terminal, \
            Terminal("--sysfs", tree, "-i", "100ms") as witness:
        for screen in terminal, witness:
            screen.expect(r"^i a_note/1", r"^! b_warning/1", r"Health \(3\)")
        terminal.press("Space")
        terminal.expect("PAUSED")
        port.down()
        other.traffic(5, 0, 0, 0).write(rate="800 Gb/sec (4X XDR)")
        tree.remove("e_leaving")
        tree.add("f_coming")
        witness.expect("c_fault/1 +DOWN", "f_coming/1", without="e_leaving/1 +ACTIVE")
        terminal.expect("PAUSED", "c_fault/1 +ACTIVE", "e_leaving/1")
        terminal.press("Space", "3")
        terminal.expect(r"c_fault/1 +fault +link_down +\d\d:\d\d:\d\d.*\n"
                        r".*node +warning +ports_missing.*\n"
                        r".*b_warning/1 +warning +pcie_degraded.*\n"
                        r".*a_note/1 +info .*\n.*a_note/1 +info ",
                        "counter_saturated", "errors_stand_out", "Check the cable")
        terminal.press("j", "j", "Enter")
        terminal.expect("─ b_warning/1", "Reseat the adapter")
        terminal.press("e")
        terminal.expect(r"\d\d:\d\d:\d\d \S+ +c_fault/1 +link down", "d_other/1 .*reset",
                        "d_other/1 .*400 to 800", "e_leaving/1", "f_coming/1",
                        "b_warning/1 +pcie_degraded")


def test_hiding_spares_trouble_and_unknowns(tree):
    tree.add("down").down()
    tree.add("idle")
    tree.add("troubled").pci(current_link_width=8)
    tree.add("unknown", pma=False, board=None)
    labels = ["down/1", "idle/1", "troubled/1", "unknown/1"]
    with Terminal("--sysfs", tree, "-i", "100ms") as terminal:
        terminal.expect(r"idle/1 +ACTIVE +400G +0", r"unknown/1 +ACTIVE +400G +- +- ", "^! trou")
        for shown in labels[1:], labels[2:], labels:
            terminal.press("h")
            expect_rows(terminal, shown)


def test_a_gap_is_drawn_as_a_gap(tree):
    port = tree.add("mlx5_0")
    with Terminal("--sysfs", tree, "-i", "100ms") as terminal:
        terminal.expect(r"ACTIVE +400G +0", without="░")
        port.traffic("N/A", "N/A", "N/A", "N/A")
        terminal.expect(r"ACTIVE +400G +- ", "░")


def test_a_failed_capture_keeps_the_screen_and_sets_the_status(tree):
    tree.add("mlx5_0")
    with Terminal("--sysfs", tree, "-i", "20ms") as terminal:
        terminal.expect("mlx5_0/1 +ACTIVE")
        tree.devices.rename(tree.root / "elsewhere")
        terminal.expect("STALE", "cannot list the devices", "mlx5_0/1")
        terminal.press("q")
        terminal.wait(status=1)
        assert "cannot list the devices" in terminal.stderr


def test_64_ports_scroll(tree):
    for number in range(64):
        tree.add(f"mlx5_{number}")
    with Terminal("--sysfs", tree) as terminal:
        page = len(port_rows(terminal.expect("1 of 64", "mlx5_0/1 +ACTIVE")))
        assert page >= 8
        for key, number in ("PageDown", page - 1), ("End", 63), ("PageUp", 64 - page), ("Home", 0):
            terminal.press(key)
            terminal.expect_selected(f"mlx5_{number}/1")
        terminal.resize(250, 70)
        terminal.until(lambda text: len(port_rows(text)) >= 40, "more rows")


def test_hostile_names_do_not_reach_the_terminal(tree):
    for name in "a\x1b[2Jb", "c\nd", "网卡", "x" * 255:
        tree.add(name)
    with Terminal("--sysfs", tree, "-i", "100ms") as terminal:
        terminal.expect(r"a.\[2Jb/1 +ACTIVE", "c.d/1 +ACTIVE", "网卡/1 +ACTIVE", "xxx.* ACTIVE")
        terminal.press("j", "j", "Enter")
        terminal.expect("─ xxx", "COUNTER", "LIVE")


@pytest.mark.parametrize("counter, step, title", [("port_xmit_wait", 10**8, "WAIT/s"),
                                                  ("symbol_error", 100, "LINK/s")])
def test_a_column_that_shows_trouble_is_kept_on_a_narrow_screen(tmp_path, counter, step, title):
    (tmp_path / "rec").write_text(seal([
        HEADER, HOST, port(counters=[*PMA_TRAFFIC, counter]),
        *(frame(at, [at * 10**9] * 4 + [at * step]) for at in range(20))]))
    with Terminal("--replay", tmp_path / "rec", size=(60, 24)) as terminal:
        terminal.expect("REPLAY")
        terminal.press("]")
        terminal.expect("END", title, without="DROP/s|CONG/s")
        terminal.press("Enter")
        terminal.expect(r"port_xmit_data .* 1\.00G +4\.00 GB")


def test_a_rate_gives_way_where_not_all_columns_of_trouble_fit(tmp_path):
    errors = ["symbol_error", "port_xmit_discards"]
    (tmp_path / "rec").write_text(seal([
        HEADER, HOST, port(counters=[*PMA_TRAFFIC, "port_xmit_wait", *errors]),
        *(frame(at, [at * 10**9] * 4 + [at * 10**8] + [at * 1000] * 2) for at in range(20))]))
    with Terminal("--replay", tmp_path / "rec", size=(50, 24)) as terminal:
        terminal.expect("REPLAY")
        terminal.press("]")
        terminal.expect("END", "PORT .*DROP/s +LINK/s +WAIT/s", without="RX Gb/s")
