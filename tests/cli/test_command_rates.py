"""A command's report gives no rate or amount that its counters cannot know."""
import json

from support import ports, run


def reported(tree, script):
    port, = ports(json.loads(
        run("--json", "--sysfs", tree, "-i", "1h", "--", "sh", "-c", script).stderr)).values()
    return port


def test_a_short_command_has_no_rate_that_its_link_cannot_carry(tree):
    port = tree.add("mlx5_0", rate="2.5 Gb/sec (1X SDR)")
    found = reported(tree, f"echo 750000000 >{port.folder}/counters/port_xmit_data")
    assert (found["tx_bytes"], found["tx_gbps"], found["tx_peak_gbps"]) == (3e9, None, None)
    assert (found["rx_bytes"], found["rx_gbps"]) == (0, 0)


def test_a_refresh_of_the_firmware_is_not_taken_for_a_short_commands_traffic(tree):
    port = tree.add("bnxt_re0", like="bnxt_re-oot", pma=False, link_layer="Ethernet")
    found = reported(tree, f"echo 50000000 >{port.folder}/hw_counters/tx_bytes")
    assert [found[key] for key in ("tx_bytes", "rx_bytes", "tx_gbps", "rx_gbps")] == [
        None] * 4
