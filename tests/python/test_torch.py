"""rdmatop.torch, with real PyTorch. Gloo's traffic on a private loopback stands for a port's."""
import gzip
import json
import os

import pytest

from support import ROOT
from support.library import program
from support.perfetto import LEVELS, ask, needs_perfetto

PYTHON = os.environ.get("TORCH_PYTHON", ROOT / "build/torch/bin/python")
pytestmark = [needs_perfetto, pytest.mark.skipif(
    not os.path.exists(PYTHON),
    reason="needs PyTorch, which make test-deps fetches if micromamba is on the PATH")]

ALONE = ["unshare", "-Urnm", "sh", "-ec",
         'mount -t sysfs none /sys; ip link set lo up; exec "$@"', "-"]
PAYLOAD, INTERVAL_NS = 2 * (16 << 20), 5_000_000
STEPS = ("ts, dur, " + ", ".join(f"extract_arg(arg_set_id, 'args.{key}')"
                                 for key in ("step", "tx_bytes", "tx_gbps")),
         "from slice where category = 'rdma' and name like 'step %' order by ts")
JOB = """
    import torch, torch.distributed as dist, rdmatop.torch
    from torch.profiler import profile, record_function, schedule
    os.environ["GLOO_SOCKET_IFNAME"] = "lo"
    rank, options = int(os.fork() == 0), {"sysfs": sys.argv[1]}
    dist.init_process_group("gloo", init_method=f"file://{os.getcwd()}/store", rank=rank,
                            world_size=2)
    tensor = torch.zeros(4 << 20)

    def train(count, end_step):
        for _ in range(count):
            time.sleep(0.06)
            with record_function("reduce"):
                dist.barrier()
                dist.all_reduce(tensor)
                dist.barrier()
            time.sleep(0.06)
            end_step()

    if rank:
        train(11, lambda: None)
        with rdmatop.torch.profile("spawned-%r.json", **options):
            pass
        os._exit(0)
    train(1, lambda: None)
    with rdmatop.torch.profile("own.json", **options) as prof:
        train(4, lambda: say(prof.step().tx_bytes))
    if torch.autograd.kineto_available():
        with profile(schedule=schedule(wait=0, warmup=1, active=2), on_trace_ready=
                     rdmatop.torch.trace_handler("traces/rank%r.json.gz", **options)) as prof:
            train(6, prof.step)
    else:
        train(6, lambda: None)
    os.wait()
    say(torch.autograd.kineto_available())
"""


@pytest.fixture(scope="module")
def job(tmp_path_factory):
    folder = tmp_path_factory.mktemp("job")
    port = folder / "sys/class/infiniband/efa_0/ports/1"
    (port / "hw_counters").mkdir(parents=True)
    for name, text in {"state": "4: ACTIVE", "phys_state": "5: LinkUp", "link_layer": "Ethernet",
                       "rate": "100 Gb/sec (4X EDR)", "hw_counters/lifespan": "0"}.items():
        (port / name).write_text(text + "\n")
    for name in "tx_bytes", "rx_bytes":
        (port / "hw_counters" / name).symlink_to(f"/sys/class/net/lo/statistics/{name}")
    said, stderr = program(JOB, folder / "sys", python=PYTHON, prefix=ALONE, cwd=folder)
    assert "rdmatop:" not in stderr
    return folder, said


def bytes_within(levels, start, end):
    return sum(value / 8 * max(min(ts + dur, end) - max(ts, start), 0) for ts, dur, value in levels)


def check_trace(path, numbers):
    steps, reduces, levels = ask(
        path, STEPS, ("ts, dur", "from slice where name = 'reduce' order by ts"),
        ("ts, dur, value", f"from {LEVELS} where name = 'efa_0/1 TX Gb/s' and dur"))
    assert [step[2] for step in steps][:len(numbers)] == numbers and len(reduces) == len(numbers)
    # A busy machine delays samples, so the interval is the one that was had.
    for (ts, dur, _, sent, gbps), (start, length) in zip(steps, reduces):
        interval = max(INTERVAL_NS,
                       *(span for at, span, value in levels if value and ts < at < ts + dur))
        assert sent == pytest.approx(PAYLOAD, rel=0.01)
        assert gbps == pytest.approx(sent * 8 / dur, rel=0.01)
        assert bytes_within(levels, ts, ts + dur) == pytest.approx(sent, rel=0.01)
        assert bytes_within(levels, start - interval, start + length + interval) > 0.99 * sent


def test_each_step_has_its_bytes_and_the_traffic_lies_under_its_all_reduce(job):
    folder, said = job
    assert said[:4] == pytest.approx([PAYLOAD] * 4, rel=0.01)
    check_trace(folder / "own.json", [0, 1, 2, 3])


def test_a_handler_adds_the_same_to_each_cycle_of_a_programs_own_profile(job):
    folder, said = job
    if not said[-1]:
        pytest.skip("this PyTorch has no Kineto")
    assert sorted(os.listdir(folder / "traces")) == ["rank0-2.json.gz", "rank0.json.gz"]
    check_trace(folder / "traces/rank0.json.gz", [1, 2])
    check_trace(folder / "traces/rank0-2.json.gz", [4, 5])


def test_a_rank_without_a_variable_is_named_by_its_process_group(job):
    assert (job[0] / "spawned-1.json").exists()


@pytest.fixture(scope="module")
def troubles(tmp_path_factory):
    """One interpreter for all, as PyTorch takes long to load."""
    folder = tmp_path_factory.mktemp("troubles")
    said, _ = program("""
        import pathlib, warnings, torch, rdmatop.torch
        from support.tree import Tree

        def trace(path, during=lambda prof: None, **options):
            with warnings.catch_warnings(record=True) as told:
                with rdmatop.torch.profile(path, **options) as prof:
                    torch.ones(8).sum()
                    during(prof)
                    prof.step()
            say([str(each.message) for each in told if each.category is rdmatop.MeasurementWarning])

        def fail(*_):
            raise OSError("the disk is full")

        def lose_link(prof):
            port.down()
            next(sample for sample in prof.monitor.samples() if sample["ports"][0]["findings"])

        def load(prof):
            say(sum(map(int, torch.utils.data.DataLoader(range(10), num_workers=2))))

        tree = Tree("sys")
        trace("none.json", sysfs="sys")
        trace("failed.json.gz", lambda prof: setattr(prof.monitor, "_write_trace", fail), demo=True)
        port = tree.add("mlx5_0")
        trace("down.json", lose_link, sysfs="sys", record_shapes=True)
        trace("loader.json", load, demo=True)
        os.mkdir("more")
        os.chdir("more")
        trace("x" * 245 + ".json", lambda prof: say(prof.monitor.summary()), demo=True)
        trace("/dev/null/trace.json", demo=True)
        trace("long.json", lambda prof: time.sleep(0.5), demo=True, capacity=90)
        trace("first.json", demo=True,
              on_trace_ready=rdmatop.torch.trace_handler("second.json.gz", demo=True))
        """, python=PYTHON, cwd=folder)
    return folder, said


def has_their_events(text):
    trace = json.loads(text)
    return any(event["name"] == "aten::sum"
               for event in (trace["traceEvents"] if isinstance(trace, dict) else trace))


def test_without_rdma_the_trace_is_pytorchs_with_one_warning(troubles):
    folder, said = troubles
    assert len(said[0]) == 1 and has_their_events((folder / "none.json").read_text())


def test_if_merging_fails_pytorchs_trace_is_kept(troubles):
    folder, said = troubles
    assert "PyTorch's trace alone" in said[1][0] and "the disk is full" in said[1][0]
    assert has_their_events(gzip.decompress((folder / "failed.json.gz").read_bytes()))
    assert sorted(os.listdir(folder)) == ["down.json", "failed.json.gz", "loader.json", "more",
                                          "none.json", "sys"]


def test_a_finding_is_a_slice_in_the_trace(troubles):
    assert ask(troubles[0] / "down.json",
               ("name", "from slice where dur and name in ('link_down', 'aten::sum') "
                        "group by name order by min(ts)")
               ) == [[["aten::sum"], ["link_down"]]]


def test_a_data_loaders_workers_do_no_harm(troubles):
    folder, said = troubles
    assert said[3:5] == [45, []] and ask(folder / "loader.json", STEPS)[0][0][3] > 0


def test_any_name_will_do_and_a_path_that_will_not_is_a_warning(troubles):
    folder, said = troubles
    assert said[5:7] == [[], []]
    assert has_their_events((folder / "more" / ("x" * 245 + ".json")).read_text())
    assert len(said[7]) == 1 and "cannot write /dev/null/trace.json" in said[7][0]


def test_a_trace_that_outlasts_the_samples_says_so(troubles):
    warning, = troubles[1][8]
    assert "lacks the traffic of its start" in warning and "capacity=" in warning


def test_a_second_export_is_a_copy_and_is_not_merged_again(troubles):
    folder, said = troubles
    first = (folder / "more/first.json").read_bytes()
    assert said[9] == [] and first.count(b'"name": "step 0"') == 1
    assert gzip.decompress((folder / "more/second.json.gz").read_bytes()) == first
