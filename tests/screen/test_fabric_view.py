"""The screen on a fabric."""
from support.terminal import Terminal


def test_a_fabric_leads_with_its_worst_and_busiest_links_and_a_switch_shows_its_far_ends():
    with Terminal("--demo=fabric", "-i", "200ms", size=(100, 24)) as terminal:
        terminal.expect("12 switches", r"Worst links \(2 of 2\).*\n! leaf03 +port/11 +symbol_error",
                        r"Busiest links.*\n! leaf05 +port/19 +9\d% of 200G")
        terminal.press("Enter")
        terminal.expect("FAR END", r"port/11 +gpu11 mlx5_3 +ACTIVE")
