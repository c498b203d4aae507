"""The screen on a fabric."""
from support.fleets import Host, fleet
from support.terminal import Terminal


def test_a_fabric_leads_with_its_worst_and_busiest_links_and_a_switch_shows_its_far_ends():
    with Terminal("--demo=fabric", "-i", "200ms", size=(100, 24)) as terminal:
        terminal.expect("12 switches", r"Worst links \(2 of 2\).*\n! leaf03 +port/11 +symbol_error",
                        r"Busiest links.*\n! leaf05 +port/19 +9\d% of 200G")
        terminal.press("Enter")
        terminal.expect("FAR END", r"port/11 +gpu11 mlx5_3 +ACTIVE")
        terminal.press("Enter")
        terminal.expect(r"─ port/11 \(InfiniBand\)")


def test_a_fabrics_screen_speaks_of_switches():
    with Terminal("--demo=fabric", "-i", "200ms", size=(80, 24)) as terminal:
        terminal.expect("4 Switches", " LINKS ", "Worst links")
        terminal.type("2")
        terminal.expect("A switch has no processes")


def test_a_long_far_end_is_shortened_and_keeps_the_other_columns(tmp_path):
    host = Host("--demo", "-d", "mlx5_0")
    host.parts["mlx5_0/1"].facts.update(neighbor_name="a-far-end-with-a-name-of-very-great-length")
    (tmp_path / "host").write_text(fleet({"gpu01": host}, 3))
    with Terminal("--replay", tmp_path / "host", size=(80, 24)) as terminal:
        terminal.expect(r"FAR END .* LINK .* ERR/s", r"mlx5_0/1 +a-far-end")
