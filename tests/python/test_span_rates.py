"""A span's rate is right or unknown, and never more than its link can carry."""
import time

import pytest

import rdmatop

LINK_GBPS = 400
DEMO_MOST_GBPS = 376  # the most that a rail of the demo ever carries


def spin(seconds):
    until = time.perf_counter() + seconds
    while time.perf_counter() < until:
        pass


def rates(traffic):
    return [rate for each in (traffic, *traffic.ports.values())
            for rate in (each.tx_gbps, each.rx_gbps) if rate is not None]


@pytest.mark.parametrize("errors", [False, True])
def test_a_short_span_in_steady_traffic_is_not_inflated_by_its_own_reads(errors):
    with rdmatop.Monitor("mlx5_0", demo=True) as monitor:
        spans = []
        for length_s in [0, 2e-5, 1e-4, 3e-4] * 50 + [0.1] * 3:
            with monitor.span("short", errors=errors, us=int(length_s * 1e6)) as span:
                spin(length_s)
            spans.append(span)
    assert all(span.tx_bytes > 0 for span in spans)
    assert max(span.tx_gbps or 0 for span in spans[-3:]) > 300
    found = [rate for span in spans for rate in rates(span)]
    for row in monitor.summary():
        found += [*rates(row.total), row.tx_gbps.max or 0]
    assert max(found) <= 1.021 * DEMO_MOST_GBPS


def test_an_immediate_first_step_is_not_inflated():
    for _ in range(20):
        with rdmatop.Monitor("mlx5_0", demo=True) as monitor:
            step = monitor.step()
        assert step.tx_bytes > 0 and max(rates(step), default=0) <= 1.021 * DEMO_MOST_GBPS


def test_a_collective_inside_a_span_keeps_its_rate_however_slow_the_reads(tree):
    """A read of these counters waits out the kernel's cache, which is twice the span's length."""
    port = tree.add("efa_0", like="efa", pma=False, link_layer="Unknown")
    port.hw(lifespan=20)
    with rdmatop.Monitor(sysfs=tree.root, interval=3600) as monitor:
        with monitor.span("all_reduce") as span:
            port.hw(tx_bytes=50_000_000)
            time.sleep(0.01)
    assert span.tx_bytes == 50_000_000
    assert span.tx_gbps == pytest.approx(0.4 / span.wall_s, rel=1e-3)


@pytest.mark.parametrize("exact", [True, False])
def test_bytes_that_the_link_cannot_have_carried_in_the_time_have_no_rate(tree, exact):
    port = tree.add("mlx5_0", rate="10 Gb/sec (1X FDR10)")
    with rdmatop.Monitor(sysfs=tree.root, interval=3600) as monitor:
        with monitor.span("leap", exact=exact) as span:
            port.pma(port_xmit_data=750_000_000)
            time.sleep(0.02)
    row, = monitor.summary()
    assert span.tx_bytes == 3 * 10**9 if exact else span.tx_bytes > 0
    assert (span.tx_gbps, span.ports["mlx5_0/1"].tx_gbps, span.rx_gbps) == (None, None, 0)
    assert (row.total.tx_gbps, row.tx_gbps.max) == (None, None)
    assert "MB at - Gb/s, RX 0.0 MB at 0.0 Gb/s" in str(span)


def test_a_span_follows_a_link_that_has_come_back_faster(tree):
    port = tree.add("mlx5_0", rate="2.5 Gb/sec (1X SDR)")
    with rdmatop.Monitor(sysfs=tree.root, interval=0.05) as monitor:
        port.down()
        next(each for each in monitor.samples() if each["ports"][0]["state"] == "DOWN")
        port.write(rate="400 Gb/sec (4X NDR)").up()
        next(each for each in monitor.samples() if each["ports"][0]["link_gbps"] == LINK_GBPS)
        with monitor.span("all_reduce") as span:
            port.pma(port_xmit_data=125_000_000)
            time.sleep(0.02)
    assert span.tx_gbps == pytest.approx(4 / span.wall_s, rel=1e-3)


def test_efas_stated_speed_of_100_does_not_hide_a_faster_span(tree):
    port = tree.add("efa_0", like="efa", pma=False, link_layer="Unknown",
                    rate="100 Gb/sec (4X EDR)")
    with rdmatop.Monitor(sysfs=tree.root) as monitor, monitor.span("all_reduce") as span:
        port.hw(tx_bytes=2_500_000_000)
        time.sleep(0.05)
    assert span.tx_gbps == pytest.approx(20 / span.wall_s, rel=1e-3)
