"""The facts that only a real kernel gives: the MTU, DCB, FEC, GIDs and partition keys."""
import os

import pytest

from support import ports, run, samples
from support.guest import (MLX5_STATISTICS, UNPRIVILEGED, add_rail, add_roce, dcb_calls,
                           driver_calls, hca, netdev_calls, sh)
from support.watch import Watch

SENT = "tx_prio0_bytes,tx_prio3_bytes,tx_vport_rdma_unicast_bytes"


def add_rails(count):
    """Each is set up as NVIDIA's guide has it, and sends on priority 3."""
    for number in range(count):
        add_roce(f"r{number}", statistics=f"{MLX5_STATISTICS},{SENT}", board="CX7")
        hca(f"netdev link e_r{number} pfc=8 ets_percent=70 fec=rs",
            *(f"netdev set e_r{number} {name} rate=40000000000" for name in SENT.split(",")[1:]))
    sh("ip -batch - <<END\n" + "".join(f"link set e_r{number} mtu 9000 up\n"
                                       for number in range(count)) + "END")
    sh("dcb -b - <<END\n" + "".join(f"app add dev e_r{number} dscp-prio 26:3 48:6\n"
                                    for number in range(count)) + "END")


def inventory(*args):
    line, = samples("--inventory", "-i", "500ms", *args, prefix=UNPRIVILEGED)
    return ports(line)


def differences(found):
    return {label: port["differs"] for label, port in found.items() if port["differs"]}


@pytest.mark.both_kernels
def test_roces_settings_are_read_without_privilege_and_the_odd_rail_is_named():
    add_rails(8)
    found = inventory()
    expected = {"mtu": 9000, "pfc": "3", "trust": "dscp", "dscp_map": "26:3,48:6", "fec": "rs",
                "ets": "00010000/30,70", "traffic_priority": 3, "ecn": None, "pkeys": None}
    assert {key: found["r0/1"][key] for key in expected} == expected and not differences(found)
    sh("ip link set e_r1 mtu 1500; dcb app flush dev e_r2 dscp-prio\n"
       "dcb app replace dev e_r3 dscp-prio 26:5")
    hca("netdev link e_r4 pfc=0", "netdev link e_r5 ets_percent=10 fec=baser",
        "netdev set e_r6 tx_prio3_bytes rate=0", "netdev set e_r6 tx_prio0_bytes rate=40000000000")
    # The last rail sends over TCP, and its driver refuses DCB: both are unknown, and no difference.
    hca("netdev set e_r7 tx_prio3_bytes rate=0", "netdev set e_r7 tx_prio0_bytes rate=40000000000",
        "netdev set e_r7 tx_vport_rdma_unicast_bytes rate=0", "netdev fault e_r7 dcb_errno=22")
    assert differences(inventory()) == {
        "r1/1": ["mtu"], "r2/1": ["trust"], "r3/1": ["dscp_map"], "r4/1": ["pfc"],
        "r5/1": ["ets", "fec"], "r6/1": ["traffic_priority"]}
    told = run("--check=warning", "-q", "--once", prefix=UNPRIVILEGED, status=3).stderr
    assert "r1/1: config_differs: MTU is 1500, and 9000 on the other 7 rails\n" in told
    assert told.count("\n") == 5


def test_settings_are_read_once_again_after_a_change_of_state_and_never_without_ethtool():
    add_rails(1)
    add_rail("ib0")

    def calls():
        return dcb_calls("e_r0"), driver_calls()["ib0"]["pkey"]

    before, all_before = calls(), netdev_calls()
    assert inventory("--no-ethtool", "-d", "r0")["r0/1"]["pfc"] is None
    assert netdev_calls() == all_before
    with Watch("-i", "250ms", "--columns", "+pfc,pkeys", prefix=UNPRIVILEGED) as watch:
        watch.take(20)
        assert [now - then for now, then in zip(calls(), before)] == [1, 4]
        hca("link r0 1 state=down", "link ib0 1 state=down")
        watch.until(lambda sample: all(port["state"] == "DOWN" for port in sample["ports"]))
        hca("netdev link e_r0 pfc=0x28", "link r0 1 state=active",
            "link ib0 1 state=active pkey1=0x8001")
        watch.until(lambda sample: (ports(sample)["r0/1"]["pfc"], ports(sample)["ib0/1"]["pkeys"])
                    == ("3,5", "ffff,8001"))
        # A switch's settings arrive some seconds after the link.
        hca("netdev link e_r0 pfc=8")
        watch.until(lambda sample: ports(sample)["r0/1"]["pfc"] == "3", timeout=70)


@pytest.mark.both_kernels
def test_a_rail_outside_its_partition_is_named():
    for number in range(4):
        add_rail(f"ib{number}", "pkey0=0x7fff" + " pkey1=0x8012" * (number != 2))
    found = inventory()
    assert [port["pkeys"] for port in found.values()] == ["7fff,8012"] * 2 + ["7fff", "7fff,8012"]
    assert differences(found) == {"ib2/1": ["pkeys"]}


def test_a_rail_without_its_address_or_its_character_device_is_named():
    sh("for n in 0 1 2 3; do soft-roce $n; done; ip address flush dev roce1")
    name, = (name for name in os.listdir("/sys/class/infiniband_verbs") if name != "abi_version"
             and open(f"/sys/class/infiniband_verbs/{name}/ibdev").read() == "rxe2\n")
    os.unlink(f"/dev/infiniband/{name}")
    line, = samples("--inventory", prefix=UNPRIVILEGED)
    assert differences(ports(line)) == {"rxe1/1": ["has_address"], "rxe2/1": ["has_char_device"]}
    assert line["kernel"] == os.uname().release
