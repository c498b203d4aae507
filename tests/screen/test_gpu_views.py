"""The GPUs' views, and what the others gain."""
from support import run, wait_until
from support.cluster import Cluster
from support.gpus import needs_nvml, with_pairs
from support.terminal import Terminal


def test_a_node_without_gpus_has_no_trace_of_them(tree):
    tree.add("mlx5_0")
    with Terminal("--sysfs", tree, "-i0.1") as terminal:
        ports = "mlx5_0/1 +ACTIVE +400G +0"
        terminal.expect(ports, without="GPU")
        terminal.press("5", "Tab")
        terminal.expect(without="GPU|TX pps|No findings")
        for shown in "No findings", ports:
            terminal.press("Tab")
            terminal.expect(shown, without="GPU")


@needs_nvml
def test_nvml_is_held_only_while_a_view_shows_gpus(tmp_path):
    machine = with_pairs(tmp_path, 2)
    with Terminal("--sysfs", machine.tree, "-i0.2", env=machine.env(), size=(140, 36)) as terminal:
        terminal.expect("4 Hosts +5 GPUs", " GPU +HISTORY$",
                        r"mlx5_1/1 +ACTIVE +400G +0.* 1 +▁*$")
        assert not machine.log
        terminal.press("5")
        terminal.expect(r"GPU1 +H100 +87% .* 1980 +512 +61 +(79|80)\.\d .* 335\.5 +83\.9 +mlx5_1/1",
                        "GPU0 NVLink", "─ PCIe")
        terminal.press("j", "Enter")
        terminal.expect(r"GPU1 \(H100\)", r"^ +3 +up +212.5G +3[12]\.\d .* 7 +3 +3$")
        terminal.press("1")
        wait_until(lambda: machine.log == ["init", "shutdown"], lambda: machine.log)
        terminal.press("e")
        terminal.expect("Esc back", without="GPU[01]")


def test_a_small_screen_keeps_the_nearest_ports_and_the_detail_has_the_farthest():
    with Terminal("--demo", "--gpus", "-i0.2", size=(80, 24)) as terminal:
        terminal.expect("LINK RX Gb/s +NEAREST", "GPU7 .* mlx5_7/1$")
        terminal.press("Enter")
        terminal.expect("SYS +mlx5_4/1")


@needs_nvml
def test_a_call_that_hangs_holds_up_no_key(tmp_path):
    machine = with_pairs(tmp_path, 2)
    with Terminal("--sysfs", machine.tree, "--gpus", "-i0.2", env=machine.env()) as terminal:
        terminal.expect("GPU0 +87%")
        machine.set(0, hangs=1)
        machine.set(1, reasons=0x20)
        terminal.expect("GPU0: Its driver does not answer", r"GPU0 +- +- ", "! GPU1 .*thermal")
        terminal.press("3")
        terminal.expect("GPU1 +warning +gpu_throttled")
        terminal.type("/throttled\r\r")
        terminal.expect(r"GPU1 \(H100\)", "check the fans")


def test_processes_replays_and_hosts_show_their_gpus(tmp_path):
    run("--demo", "--gpus", "--processes", "-i0.2", "-n3", "--record", tmp_path / "r")
    for args in ["--replay", tmp_path / "r"], [*Cluster(tmp_path / "c").options("a"), "--demo"]:
        with Terminal(*args, size=(120, 30)) as terminal:
            terminal.expect("5 GPUs")
            terminal.press("5")
            terminal.expect("GPU7 .* power_cap")
            terminal.press("2")
            terminal.expect("48213 .* 3 +mlx5_3/1")
