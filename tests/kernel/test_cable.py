"""What a cable tells: why it is down, its FEC, its optic, and its far end through a real lldpd."""
import socket
import struct
import subprocess
from pathlib import Path

import pytest

from support import alarms, findings, ports, run, samples, wait_until
from support.guest import UNPRIVILEGED, add_rail, add_roce, hca, optic_calls, sh
from support.watch import Watch

WITH_NET_ADMIN = (*UNPRIVILEGED, "--inh-caps=+net_admin", "--ambient-caps=+net_admin")
SIGNAL_INTEGRITY = 4


def write_optic(netdev, page, offset, data):
    hca(f"netdev optic {netdev} page={page} offset={offset} hex={data.hex()}")


def light(*dbm):
    return struct.pack(f">{len(dbm)}H", *(round(1e4 * 10 ** (level / 10)) for level in dbm))


def plug_osfp(netdev):
    """Four of its eight lanes are lit."""
    for page, offset, data in [
            (0, 0, b"\x19\x50\x00"), (0, 14, struct.pack(">h", 52 * 256)),
            (0, 129, b"ACME\x1b[2J OPTICS "), (0, 148, b"MMA4Z00-NS400   "),
            (0, 166, b"SN2417          "), (1, 160, b"\x07"),
            (2, 128, struct.pack(">4h", 80 * 256, -10 * 256, 70 * 256, 0)),
            (2, 176, light(5, -8, 4, -6)), (2, 192, light(5, -10, 4, -8)),
            (0x11, 154, light(1, 1, 1, 1)), (0x11, 186, light(0.5, -1, -2, 0))]:
        write_optic(netdev, page, offset, data)


@pytest.mark.both_kernels
def test_an_optic_is_read_at_the_start_and_after_a_finding_and_at_no_other_time():
    add_roce("roce")
    plug_osfp("e_roce")
    samples("--once", "-i", "10ms")
    assert optic_calls("e_roce") == (0, 0)
    port, = samples("--neighbors", "--inventory", prefix=WITH_NET_ADMIN)[0]["ports"]
    assert {key: value for key, value in port.items() if key.startswith("optic") and value} == {
        "optic_vendor": "ACME?[2J OPTICS", "optic_part": "MMA4Z00-NS400", "optic_serial": "SN2417",
        "optic_celsius": 52, "optic_rx_dbm": "0.5,-1.0,-2.0,0.0,dark,dark,dark,dark",
        "optic_tx_dbm": "1.0,1.0,1.0,1.0,dark,dark,dark,dark"}
    a_read = optic_calls("e_roce")[0]

    with Watch("--neighbors", "-i", "500ms") as watch:
        watch.take(2)
        write_optic("e_roce", 0x11, 188, light(-12.5))
        hca("netdev set e_roce rx_crc_errors_phy rate=500")
        sample = watch.until(lambda own: "optic_alarm" in findings(own["ports"][0]), timeout=60)
    assert optic_calls("e_roce") == (3 * a_read, 0)
    assert alarms(sample) == {"roce/1": {"link_errors", "optic_alarm"}}
    assert "lane 2 receives -12.5 dBm, beyond its alarm limit of -10.0" in str(sample)


def test_what_this_user_may_not_read_is_said_once():
    for name in "first", "second":
        add_roce(name)
        plug_osfp(f"e_{name}")
    add_rail("mlx5_0")
    errors = run("--neighbors", "-n", 3, "-i", "200ms", prefix=UNPRIVILEGED).stderr
    assert [errors.count(word) for word in ("CAP_NET_ADMIN", "lldpd", "ib_umad")] == [1, 1, 1]
    assert optic_calls("e_first") == (0, 0)


@pytest.mark.both_kernels
def test_the_reason_of_a_down_link_and_its_fec_blocks_need_no_privilege():
    add_roce("roce", statistics="rx_crc_errors_phy,fec_good,fec_bad")
    hca("netdev link e_roce fec=rs", "netdev set e_roce fec_good rate=1000000",
        "netdev set e_roce fec_bad rate=50")
    sh("ip link set e_roce up")
    with Watch("-i", "250ms", "--counters", prefix=UNPRIVILEGED) as watch:
        port = watch.until(lambda own: findings(own["ports"][0]))["ports"][0]
        assert findings(port) == {"link_errors": "info"}
        assert port["counters"]["fec_corrected_blocks"]["per_s"] == pytest.approx(1e6, rel=0.25)
        hca(f"netdev link e_roce down_reason={SIGNAL_INTEGRITY}", "link roce 1 state=down")
        watch.until(lambda own: "The driver says: bad signal integrity" in str(own["ports"]))
    assert sum("down: bad signal integrity" in event["message"]
               for sample in watch.samples for event in sample["events"]) == 1


def test_on_infiniband_the_ipoib_netdev_gives_bit_errors_that_only_rank_the_link():
    corrected = {2: 80000000, 3: 200000}
    for rail in range(8):
        hca(f"netdev add ib{rail} ipoib=1 counters=rx_corrected_bits_phy,rx_err_lane_0_phy,"
            "rx_err_lane_1_phy,link_down_events_phy",
            f"netdev set ib{rail} rx_corrected_bits_phy rate={corrected.get(rail, 400)}",
            f"netdev set ib{rail} rx_err_lane_1_phy rate=300",
            f"netdev set ib{rail} link_down_events_phy rate=10")
        add_rail(f"mlx5_{rail}", f"ipoib=ib{rail}")
    sample = samples("-n", 2, "--counters", prefix=UNPRIVILEGED)[-1]
    assert {label: findings(port) for label, port in ports(sample).items() if port["findings"]} == {
        "mlx5_2/1": {"link_errors": "info"}, "mlx5_3/1": {"errors_stand_out": "info"}}
    port = ports(sample)["mlx5_0/1"]
    assert port["counters"]["rx_err_lane_1_phy"]["per_s"] == pytest.approx(300, rel=0.25)
    assert (port["link_gbps"], port["link_errors_per_s"]) == (400, 0)


@pytest.fixture
def switch():
    """lldpd here, and another as leaf03 in a namespace behind the veth `uplink`."""
    sh("ip netns add leaf; ip link add uplink type veth peer name swp17 netns leaf;"
       "ip link set uplink up; ip -n leaf link set swp17 up; mkdir -p /run/lldpd")
    Path("/run/host.conf").write_text("configure lldp tx-interval 1\n")
    Path("/run/leaf.conf").write_text(
        "configure lldp tx-interval 1\nconfigure system hostname leaf03.example\n")
    daemons = [subprocess.Popen([*prefix, "lldpd", "-d", "-O", f"/run/{name}.conf", *more],
                                stderr=subprocess.DEVNULL)
               for name, prefix, more in [
                   ("host", [], ["-I", "uplink"]),
                   ("leaf", ["ip", "netns", "exec", "leaf"], ["-u", "/run/leaf.socket"])]]
    try:
        wait_until(lambda: "leaf03" in sh("lldpcli show neighbors || true"), "a neighbour", 90)
        yield
    finally:
        for daemon in daemons:
            daemon.terminate()
            daemon.wait()
        sh("ip netns delete leaf")


def test_lldpd_names_the_switch_and_a_plan_judges_it_or_stands_in(switch):
    add_rail("roce", "link=roce netdev=uplink", like="mlx5-roce")
    neighbor = samples("--neighbors", "--inventory")[0]["ports"][0]["neighbor"]
    assert (neighbor["name"], neighbor["port"]) == ("leaf03.example", "swp17")

    def plan(port):
        return {"input": f"host,device,switch,port\n{socket.gethostname()},uplink,LEAF03,{port}\n"}

    check = ("--cabling", "/dev/stdin", "--once", "-i", "10ms", "--check=warning", "-q")
    run(*check, **plan(17))
    assert "miscabled" in run(*check, status=3, **plan(18)).stderr
    with open("/run/plan.csv", "w") as file:
        file.write(plan(18)["input"])
    port, = samples("--cabling", file.name, "--once", "-i", "10ms", prefix=UNPRIVILEGED)[0]["ports"]
    assert port["neighbor"] == {"name": "LEAF03", "port": "18", "id": None, "from_plan": True}
    assert not port["findings"]
