"""rdmatop.torch's handler, with a stand-in for the profiler, so that no PyTorch is needed."""
import gzip
import json
import os
import time

import pytest

import rdmatop.torch


class Profiler:
    """With `compresses`, it adds .gz to the name, as PyTorch's cupti_monitor backend does."""

    def __init__(self, compresses=False, cut_bytes=0):
        self.compresses, self.cut_bytes = compresses, cut_bytes

    def export_chrome_trace(self, path):
        step = {"ph": "X", "name": "ProfilerStep#1", "ts": 0, "dur": 1}
        data = json.dumps({"baseTimeNanoseconds": time.time_ns() - 10**6,
                           "traceEvents": [step]}).encode()
        if self.compresses:
            path, data = path + ".gz", gzip.compress(data)
        with open(path, "wb") as file:
            file.write(data[:len(data) - self.cut_bytes])


def handle(path, profiler):
    handler = rdmatop.torch.trace_handler(path, demo=True)
    next(handler.monitor.samples())
    handler(profiler)
    handler.close()


@pytest.mark.parametrize("name, opener", [("trace.json", open), ("trace.json.gz", gzip.open)])
def test_a_trace_that_pytorch_compressed_unasked_gets_the_steps(tmp_path, name, opener):
    handle(tmp_path / name, Profiler(compresses=True))
    assert os.listdir(tmp_path) == [name]
    with opener(tmp_path / name) as file:
        names = {event["name"] for event in json.load(file)["traceEvents"]}
    assert {"ProfilerStep#1", "step 1"} <= names


def test_a_compressed_trace_that_is_damaged_is_kept_and_named(tmp_path):
    with pytest.warns(rdmatop.MeasurementWarning, match="ended before") as told:
        handle(tmp_path / "trace.json", Profiler(compresses=True, cut_bytes=12))
    kept, = tmp_path.iterdir()
    assert f"PyTorch's trace is {kept}" in str(told[0].message)


def test_a_rank_of_mpich_under_slurm_is_not_its_proxys(tmp_path, monkeypatch):
    for name, value in {"SLURM_PROCID": "0", "PMIX_RANK": "0", "PMI_RANK": "2"}.items():
        monkeypatch.setenv(name, value)
    handle(tmp_path / "%r.json", Profiler())
    assert os.listdir(tmp_path) == ["2.json"]
