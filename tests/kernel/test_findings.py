"""One node with every fault and every harmless oddity, watched once at the default interval."""
import itertools
import types

import pytest

from support import alarms, findings, ports, run, samples, series
from support.guest import UNPRIVILEGED, add_rail, hca, remove_devices, set_traffic, sh
from support.watch import Watch

SAMPLES_TO_FIND = 12
IDLE = (0, 0, 0, 0)
EFA_NAMES = ("tx_bytes", "rx_bytes", "tx_pkts", "rx_pkts")

# For each device: its finding, the severity, the counter behind it, and what brings it about.
FAULTS = {
    "symbols": ("link_errors", "warning", "symbol_error", "set {} 1 symbol_error rate=50"),
    "sequence": ("retransmits", "warning", "packet_seq_err", "set {} 1 packet_seq_err rate=50000"),
    "efa": ("retransmits", "warning", "retrans_pkts", "set {} 1 retrans_pkts rate=7000000"),
    "buffers": ("drops", "warning", "out_of_buffer", "set {} 1 out_of_buffer rate=3000"),
    "access": ("app_errors", "warning", "req_remote_access_errors",
               "set {} 1 req_remote_access_errors rate=100"),
    "retries": ("retries_exceeded", "warning", "req_transport_retries_exceeded",
                "set {} 1 req_transport_retries_exceeded value=1"),
    "down": ("link_down", "fault", None, "link {} 1 state=down"),
    "flapping": ("link_flap", "warning", "link_downed", "set {} 1 link_downed rate=1"),
    "half_width": ("link_degraded", "warning", None, "link {} 1 lanes=2"),
    "half_speed": ("link_degraded", "warning", None, ""),
    "idle": ("idle_rail", "warning", None, ""),
    "failing": ("unreadable", "warning", "port_xmit_data", "fault {} pma=fail stats_errno=5"),
}
CURES = {
    "symbols": "set {} 1 symbol_error rate=0",
    "sequence": "set {} 1 packet_seq_err rate=0",
    "buffers": "set {} 1 out_of_buffer rate=0",
    "half_width": "link {} 1 lanes=4",
    "down": "link {} 1 state=active",
    "idle": "set {} 1 port_xmit_data rate=10000000000",
}
HARMLESS = ("healthy", "old_errors", "management", "spare", "full", "ecn", "efa", "iwarp",
            "flushed", "saturated", *(f"few{number}" for number in range(6)),
            *(f"bursty{number}" for number in range(4)))


def build_node():
    for name in FAULTS.keys() - {"efa", "half_speed"}:
        add_rail(f"bad_{name}")
    add_rail("bad_half_speed", speed="hdr", rates=(160, 80, 5e6, 2.5e6))
    for name in "bad_efa", "ok_efa":
        hca(f"add {name} like=efa link=efa")
        set_traffic(name, counters=EFA_NAMES)
    for name in "healthy", "old_errors", "flushed", "saturated":
        add_rail(f"ok_{name}")
    add_rail("ok_management", speed="edr", rates=IDLE)
    add_rail("ok_spare", "state=down", board="FOURTH", rates=IDLE)
    add_rail("ok_full", rates=(400, 400, 12e6, 12e6))
    add_rail("ok_ecn", "link=roce", like="mlx5-roce")
    for number in range(6):
        add_rail(f"ok_few{number}", board="OTHER", rates=IDLE)
    for number in range(4):
        add_rail(f"ok_bursty{number}", board="THIRD")
        set_traffic(f"ok_bursty{number}", options=f"on_ms={1500 + 300 * number} off_ms=2500")
    set_traffic("ok_few0")
    set_traffic("ok_few1")
    hca("add ok_iwarp like=irdma link=roce", "set ok_iwarp 1 ip4OutPkts rate=2500000",
        "set ok_iwarp 1 tcpRetransSegs rate=12500", "set ok_efa 1 retrans_pkts rate=50000",
        "set ok_efa 1 retrans_bytes rate=200000000", "set ok_efa 0 keep_alive_rcvd rate=1",
        "set ok_full 1 port_xmit_wait rate=5000000", "set ok_saturated 1 symbol_error value=65535",
        *(f"set ok_ecn 1 {counter} rate=200000"
          for counter in ("np_ecn_marked_roce_packets", "np_cnp_sent", "rp_cnp_handled")),
        *(f"set ok_old_errors 1 {counter} value=200"
          for counter in ("symbol_error", "link_downed", "out_of_buffer", "packet_seq_err",
                          "req_transport_retries_exceeded")))


@pytest.fixture(scope="module")
def story():
    build_node()
    with Watch(prefix=UNPRIVILEGED) as watch, \
            Watch("--check=warning", "-d", "ok_*", prefix=UNPRIVILEGED) as good, \
            Watch("--check", "-d", "bad_down,ok_healthy", prefix=UNPRIVILEGED) as bad:
        start = len(watch.take(2))
        hca(*(fault[3].format(f"bad_{name}") for name, fault in FAULTS.items() if fault[3]),
            # Firmware gives both in one answer, so no read may fall between these two.
            "fault ok_flushed stats_errno=5", "set ok_flushed 1 req_cqe_flush_error value=40000",
            "set ok_flushed 1 req_cqe_error value=40000", "fault ok_flushed stats_errno=0")
        set_traffic("bad_idle", IDLE)
        faulty = watch.take(SAMPLES_TO_FIND)
        hca(*(cure.format(f"bad_{name}") for name, cure in CURES.items()))
        watch.until(lambda sample: len(watch.samples) > start + SAMPLES_TO_FIND + 25 or
                    not alarms(sample).keys() & {f"bad_{name}/1" for name in CURES})
        checks = {"good": good, "bad": bad}
        errors = {name: check.process.communicate(timeout=60)[1] for name, check in checks.items()}
        good.read()
    remove_devices()
    return types.SimpleNamespace(samples=watch.samples, faulty=faulty, errors=errors, **checks)


@pytest.mark.parametrize("name", FAULTS)
def test_a_fault_is_found_on_its_port_and_does_not_flicker(story, name):
    wanted, severity, counter, _ = FAULTS[name]
    label = f"bad_{name}/1"
    history = [next((finding for finding in found if finding["id"] == wanted), None)
               for found in series(story.faulty, label, "findings")]
    held = list(itertools.dropwhile(lambda finding: not finding, history))
    assert held and all(held), history
    assert len({finding["since"] for finding in held}) == 1
    assert held[-1]["severity"] == severity and held[-1]["message"] and held[-1]["hint"]
    assert held[-1]["counter"] == counter or name == "failing"
    also = {"link_down"} if name == "flapping" else set()
    assert alarms(story.faulty[-1])[label] - also == {wanted}


@pytest.mark.parametrize("name", CURES)
def test_a_finding_clears_by_itself(story, name):
    assert f"bad_{name}/1" not in alarms(story.samples[-1])


@pytest.mark.parametrize("name", HARMLESS)
def test_no_false_alarm(story, name):
    label = f"ok_{name}/1"
    assert label in ports(story.samples[-1])
    assert not [alarms(sample)[label] for sample in story.samples if label in alarms(sample)]


def test_saturation_and_congestion_are_notes(story):
    found = ports(story.faulty[-1])
    assert findings(found["ok_saturated/1"]) == {"counter_saturated": "info",
                                                 "errors_stand_out": "info"}
    assert findings(found["ok_ecn/1"]) == {"congestion": "info"}


def test_check_passes_the_harmless_ports_and_prints_one_sample(story):
    assert story.good.process.returncode == 0, story.errors["good"]
    assert len(story.good.samples) == 1


def test_check_fails_a_link_that_goes_down_and_says_why(story):
    assert story.bad.process.returncode == 3
    assert "bad_down/1: link_down" in story.errors["bad"]
    assert "ok_healthy" not in story.errors["bad"]


def test_a_port_left_in_init_or_down_from_the_start_is_named():
    # A port that has carried traffic would have lost its link, so these are idle.
    for number in range(8):
        add_rail(f"mlx5_{number}", rates=IDLE)
    hca("link mlx5_2 1 state=init", "link mlx5_5 1 state=down")
    sample, = samples("--once", "-i", "200ms", "--check", "--expect-ports", 8, status=3)
    assert alarms(sample) == {"mlx5_2/1": {"link_inactive"}, "mlx5_5/1": {"link_down"}}
    assert sample["findings"][0]["message"].endswith("lacking mlx5_2/1, mlx5_5/1")


def test_an_epilog_sees_a_flap_and_a_reload_of_the_driver(tmp_path):
    def epilog(status):
        return run("--once", "-i", "50ms", "--check", "-q", "--since", tmp_path / "start",
                   status=status).stderr

    sh("gpu-node 2")
    hca("set mlx5_1 1 port_xmit_data value=900000000000000")
    run("--once", "-i", "50ms", "--record", tmp_path / "start")
    assert epilog(0) == ""
    hca("del mlx5_1")
    add_rail("mlx5_1")
    assert "mlx5_1/1: What rose since the recording is unknown" in epilog(1)
    hca("set mlx5_0 1 link_downed value=1")
    assert "fault on mlx5_0/1: link_down" in epilog(3)
