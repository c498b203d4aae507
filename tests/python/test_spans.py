"""import rdmatop: spans, on a saved tree whose counters the test moves."""
import asyncio
import concurrent.futures
import errno
import itertools
import pickle
import sys
import time
import types

import pytest

import rdmatop
from support import ROOT, wait_until
from support.library import program


class Wire:
    def __init__(self, port):
        self.port, self.sent = port, 0

    def send(self, count):
        self.sent += count
        self.port.pma(port_xmit_data=self.sent // 4, port_xmit_packets=self.sent // 1000)


@pytest.fixture
def wire(tree):
    return Wire(tree.add("mlx5_0"))


@pytest.fixture
def monitor(tree, wire):
    with rdmatop.Monitor(sysfs=tree.root, interval=0.01) as opened:
        yield opened


def await_samples(monitor, count=3):
    list(monitor.samples(wait=False))
    return list(itertools.islice(monitor.samples(), count))


def test_with_no_options_compute_has_nothing_and_the_all_reduce_has_all(tree, wire):
    with rdmatop.Monitor(sysfs=tree.root) as monitor:
        for _ in range(10):
            with monitor.span("compute") as compute:
                time.sleep(0.06)
            with monitor.span("all_reduce", bytes=1 << 30) as span:
                for _ in range(10):
                    wire.send(100_000_000)
                    time.sleep(0.003)
            assert (compute.tx_bytes, span.tx_bytes, span.rx_bytes) == (0, 10**9, 0)
            assert span.tx_gbps == pytest.approx(8 / span.wall_s, rel=1e-4)
    compute, reduce = monitor.summary()
    assert (compute.name, compute.count, compute.total.tx_bytes) == ("compute", 10, 0)
    assert (reduce.parameters, reduce.total.tx_bytes) == ({"bytes": 1 << 30}, 10**10)
    assert "all_reduce bytes=1073741824: 10 times" in monitor.report()


def test_a_summary_has_the_spread_of_its_spans(monitor, wire):
    spans = []
    for size in range(1, 202):
        with monitor.span("send") as span:
            wire.send(4000 * size)
        spans.append(span.result)
    summary, = monitor.summary()
    for key in "wall_s", "tx_gbps":
        values, spread = sorted(getattr(span, key) for span in spans), getattr(summary, key)
        assert [spread.min, spread.median, spread.p99, spread.max] == pytest.approx(
            [values[0], values[100], values[198], values[200]], rel=1e-3, abs=2e-6)


def test_a_result_is_a_value_with_each_port(tree, wire):
    other = Wire(tree.add("mlx5_1"))
    with rdmatop.Monitor(sysfs=tree.root) as monitor, monitor.span("both") as span:
        wire.send(4000), other.send(8000)
        with pytest.raises(RuntimeError, match="not ended"):
            span.tx_bytes
    assert {label: port.tx_bytes for label, port in span.ports.items()} == {
        "mlx5_0/1": 4000, "mlx5_1/1": 8000}
    assert span.as_dict()["tx_bytes"] == 12000 and "drops" not in span.as_dict()
    assert pickle.loads(pickle.dumps(span)) == span.result


def test_a_decorator_measures_each_call_and_a_failure_ends_the_span(monitor, wire):
    @monitor.span("send")
    def send(count):
        wire.send(count)
        return 4000 // (count - 8000)

    @monitor.span("wait")
    async def wait():
        await asyncio.sleep(0)
        wire.send(400)

    assert send(12000) == 1 and send.last.tx_bytes == 12000
    with pytest.raises(ZeroDivisionError):
        send(8000)
    asyncio.run(wait())
    assert [(row.name, row.count, row.total.tx_bytes) for row in monitor.summary()] == [
        ("send", 2, 20000), ("wait", 1, 400)]


def test_steps_need_no_profiler_and_lose_nothing(monitor, wire):
    sizes = [4000, 0, 12000]
    assert [wire.send(size) or monitor.step().tx_bytes for size in sizes] == sizes


def test_steps_have_a_row_of_their_own_and_no_time_between_them(monitor, wire):
    steps = []
    for _ in range(3):
        with monitor.span("step"):
            wire.send(4000)
        steps.append(monitor.step())
    assert {row.name: (row.count, row.total.tx_bytes) for row in monitor.summary()} == {
        "step": (3, 12000), "(step)": (3, 12000)}
    assert [step._end_ns for step in steps[:2]] == [step._start_ns for step in steps[1:]]


def test_one_ports_unknown_errors_are_not_hidden_by_anothers_zero(tree, wire):
    tree.add("mlx5_1")
    wire.port.pma(port_xmit_discards=500)
    with rdmatop.Monitor(sysfs=tree.root) as monitor:
        with monitor.span("reset", errors=True) as reset:
            wire.port.pma(port_xmit_discards=3)
        with monitor.span("unread", errors=True) as unread:
            wire.port.pma(symbol_error="broken")
        with monitor.span("after", errors=True) as after:
            wire.port.pma(symbol_error=500)
    assert (reset.drops, reset.ports["mlx5_1/1"].drops, reset.link_errors) == (None, 0, 0)
    assert (unread.drops, unread.link_errors, after.link_errors) == (0, None, None)
    assert [(row.total.drops, row.total.link_errors) for row in monitor.summary()[:2]] == [
        (None, 0), (0, None)]


def test_a_running_monitors_summary_waits_for_a_cheap_spans_sample(tree, wire):
    with rdmatop.Monitor(sysfs=tree.root, interval=0.3) as monitor:
        with monitor.span("cheap", exact=False):
            wire.send(4_000_000)
        total = monitor.summary()[0].total
    assert total.tx_margin_bytes and abs(total.tx_bytes - 4_000_000) <= total.tx_margin_bytes


def test_a_cheap_span_is_unknown_only_until_its_sample_comes(tree, wire):
    with rdmatop.Monitor(sysfs=tree.root, interval=3600) as monitor:
        with monitor.span("cheap", exact=False) as span:
            wire.send(4000)
        with pytest.warns(rdmatop.MeasurementWarning, match="unknown"):
            assert span.tx_bytes is None
        assert monitor.summary()[0].total.tx_bytes is None
    assert span.tx_bytes is not None


def test_a_row_says_that_some_of_its_time_is_missing(monitor, wire):
    wire.send(4000)
    with monitor.span("row"):
        wire.port.pma(port_xmit_data=1)
    while (row := monitor.summary()[0]).total.tx_bytes is None:
        with monitor.span("row"):
            time.sleep(0.05)
    assert 0.99 <= row.coverage < 1 and "of that time is missing" in monitor.report()


def test_a_reset_makes_traffic_and_errors_unknown(monitor, wire):
    wire.send(4000)
    wire.port.pma(port_xmit_discards=500)
    with monitor.span("reset", errors=True) as span:
        wire.port.pma(port_xmit_discards=3, port_xmit_data=1, symbol_error=2)
    with pytest.warns(rdmatop.MeasurementWarning, match="unknown"):
        assert (span.tx_bytes, span.tx_gbps, span.drops, span.link_errors) == (None, None, None, 2)


def test_a_cheap_span_says_how_far_off_it_may_be_and_is_billed_no_errors(tree, wire):
    with rdmatop.Monitor(sysfs=tree.root, interval=3600) as monitor:
        with monitor.span("guilty", exact=False) as guilty:
            wire.send(4_000_000)
            wire.port.pma(port_xmit_discards=500)
        with monitor.span("idle", exact=False) as idle:
            time.sleep(0.05)
    for truth, span, row in zip([4_000_000, 0], [guilty, idle], monitor.summary()):
        for found in span, row.total:
            assert found.estimated and found.drops is None
            assert 0 < abs(found.tx_bytes - truth) <= found.tx_margin_bytes
    assert "+-" in str(idle)


def test_a_failed_read_does_not_spoil_a_cheap_row_for_ever(monitor, wire):
    with monitor.span("long", exact=False):
        await_samples(monitor)
        wire.port.pma(port_xmit_data="broken")
        assert await_samples(monitor)[-1]["ports"][0]["tx_gbps"] is None
        wire.send(8000)
        while await_samples(monitor)[-1]["ports"][0]["tx_gbps"] is None:
            pass
    monitor.stop()
    assert monitor.summary()[0].total.tx_bytes == 8000


def test_a_cheap_span_that_is_open_at_the_stop_has_time_for_its_traffic(monitor, wire):
    with monitor.span("open", exact=False):
        await_samples(monitor)
        wire.send(8000)
        await_samples(monitor)
        monitor.stop()
        row, = monitor.summary()
    assert (row.count, row.total.tx_bytes) == (0, 8000) and row.total.wall_s > 0.02


def test_samples_end_when_the_monitor_stops(monitor, wire):
    await_samples(monitor)
    wire.send(8000)
    monitor.stop()
    assert list(monitor.samples())[-1]["ports"][0]["tx_bytes_total"] == 8000


def test_threads_share_a_monitor(monitor):
    def work(number):
        for _ in range(100):
            with monitor.span("outer"), monitor.span("inner", exact=False, thread=number):
                monitor.step()

    with concurrent.futures.ThreadPoolExecutor(4) as pool:
        list(pool.map(work, range(4)))
    assert sorted(row.count for row in monitor.summary()) == [100] * 4 + [400] * 2


def test_a_gpu_is_waited_for_when_asked_and_otherwise_told_of_once(monitor, wire, monkeypatch):
    queue = []
    monkeypatch.setitem(sys.modules, "torch.cuda", types.SimpleNamespace(
        is_initialized=lambda: True, synchronize=lambda: queue and wire.send(queue.pop())))
    queue.append(400)
    with monitor.span("waits", sync=True) as span:
        queue.append(8000)
    assert span.tx_bytes == 8000
    with pytest.warns(rdmatop.MeasurementWarning, match="sync=True") as told:
        for _ in range(3):
            with monitor.span("does not"):
                pass
    assert [each.filename for each in told] == [__file__]


@pytest.mark.parametrize("make, error, words", [
    (lambda monitor: monitor.span("x" * 64), ValueError, "1 to 63 bytes"),
    (lambda monitor: monitor.span(print), TypeError, "needs a name"),
    (lambda monitor: monitor.span("x", size=0.5), TypeError, "integer"),
    (lambda monitor: monitor.span("x", size=1 << 63), ValueError, "64 bits"),
    (lambda monitor: rdmatop.Monitor(demo=True, interval=0), ValueError, "interval"),
])
def test_a_mistake_is_named(monitor, make, error, words):
    with pytest.raises(error, match=words):
        make(monitor)


def test_without_rdma_any_port_is_unknown_but_with_it_a_wrong_label_is_an_error(tree):
    with pytest.warns(rdmatop.MeasurementWarning), rdmatop.Monitor(sysfs=tree.root) as monitor:
        with monitor.span("step") as span:
            pass
    for result in span, pickle.loads(pickle.dumps(span)):
        assert result.ports["mlx5_0/1"].tx_bytes is None and not result.ports
    tree.add("mlx5_0")
    with rdmatop.Monitor(sysfs=tree.root) as monitor, pytest.raises(KeyError):
        monitor.step().ports["mlx5_1/1"]


def test_without_rdma_a_script_runs_on_with_one_warning(tree, tmp_path):
    said, stderr = program("""
        with rdmatop.Monitor(sysfs=sys.argv[1]) as monitor:
            for _ in range(3):
                with monitor.span("step") as span:
                    time.sleep(0.01)
                say([span.tx_bytes, span.tx_gbps, span.wall_s >= 0.01, monitor.step().rx_bytes])
            say([monitor.available, list(monitor.samples()), monitor.summary()])
            monitor.write_trace(sys.argv[2])
        """, tree, tmp_path / "trace")
    assert said == [[None, None, True, None]] * 3 + [[False, [], []]]
    assert stderr.count("MeasurementWarning") == 1 and "unknown" in stderr
    with pytest.raises(OSError) as raised:
        rdmatop.Monitor(sysfs=tree.root, required=True)
    assert raised.value.errno == errno.ENXIO


def test_forked_workers_measure_nothing_and_leave_the_parent_whole():
    said, _ = program("""
        import signal, threading
        monitor = rdmatop.Monitor(demo=True, interval=0.001)

        def busy():
            while True:
                with monitor.span("busy") as span:
                    span.__repr__()
                span.result, monitor.step()

        parent = os.getpid()
        decorated = monitor.span("sync", sync=lambda: 1 / (os.getpid() == parent))(lambda: None)
        threading.Thread(target=busy, daemon=True).start()
        for _ in range(200):  # about one fork in twenty catches a span as it ends
            with monitor.span("epoch") as epoch:
                child = os.fork()
                if not child:
                    signal.alarm(30)
                    decorated()
                    with monitor.span("load") as load:
                        own = rdmatop.Monitor(demo=True)
                    say([load.tx_bytes, monitor.step().tx_bytes, own.step().tx_bytes > 0])
                    monitor.stop()
                    sys.exit()
                assert os.waitpid(child, 0)[1] == 0
            assert epoch.tx_bytes > 0
        say(next(row.count for row in monitor.summary() if row.name == "epoch"))
        """)
    assert said == [[None, None, True]] * 200 + [200]


def test_the_interpreter_exits_under_open_spans_and_readers():
    for _ in range(5):
        assert program("""
            import threading
            monitor = rdmatop.Monitor(demo=True, interval=0.001)
            threading.Thread(target=lambda: all(monitor.samples()), daemon=True).start()
            threading.Thread(target=lambda: all(iter(monitor.step, 0)), daemon=True).start()
            monitor.span("never ends").__enter__()
            next(monitor.samples())
            """) == ([], "")


def test_the_example_runs(tmp_path):
    said, _ = program("""
        import contextlib, io, runpy
        with contextlib.redirect_stdout(io.StringIO()) as text:
            runpy.run_path(sys.argv.pop(1), run_name="__main__")
        say(text.getvalue())
        """, ROOT / "examples/spans.py", "--demo", tmp_path / "trace")
    assert "all_reduce bytes=1048576: 3 times" in said[0] and (tmp_path / "trace").exists()


def test_the_rails_total_leaves_out_the_storage_port():
    said, _ = program("""
        with rdmatop.Monitor(demo=True, required=True) as monitor:
            with monitor.span("x") as span:
                time.sleep(0.05)
            for each in span, monitor.summary()[0].total:
                say([each.rx_bytes, each.rails.rx_bytes, each.ports["mlx5_8/1"].rx_bytes])
        """)
    assert len(said) == 2 and all(0 < storage == whole - rails for whole, rails, storage in said)


@pytest.mark.filterwarnings("ignore::rdmatop.MeasurementWarning")
def test_the_rails_total_is_unknown_once_a_rail_has_gone(tree, wire):
    tree.add("mlx5_9")
    with rdmatop.Monitor(sysfs=tree.root, interval=0.01) as monitor:
        with monitor.span("x") as span:
            wire.send(4000)
            tree.remove("mlx5_9")
            wait_until(lambda: len(await_samples(monitor, 1)[0]["ports"]) == 1, "the rail to go")
        assert (span.ports["mlx5_0/1"].tx_bytes, span.rails.tx_bytes) == (4000, None)
