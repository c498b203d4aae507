"""RDMA traffic in PyTorch's own traces.

    with rdmatop.torch.profile("trace.json") as prof:
        for batch in loader:
            train(batch)
            prof.step()

Code that already profiles passes on_trace_ready=rdmatop.torch.trace_handler("trace.json").
In a path, %r is the rank, %j the job, %h the host and %p the pid. The counters are the host's, so
never add up the ranks of one. A step is timed on the host: with sync=True, profile waits for the
GPU.
"""
from __future__ import annotations

import collections
import functools
import importlib
import inspect
import os
import re
import socket
import sys
import time
from pathlib import Path
from typing import Any, Callable, Union

from . import _library
from ._merge import Step, copy, export
from ._monitor import Monitor
from ._results import Traffic
from ._span import Span, key_of
from ._trace_file import ANCHOR
from ._warning import warn

__all__ = ["Step", "TraceHandler", "profile", "trace_handler"]

_PathLike = Union[str, "os.PathLike[str]"]
_INTERVAL_S = 0.005
_MOST_STEPS = 10000
# Each letter has its fallback, and then the variables in the order of src/util/launcher.c.
_VARIABLES = {
    "r": ("0", "RANK", "OMPI_COMM_WORLD_RANK", "MV2_COMM_WORLD_RANK", "PMI_RANK", "PMIX_RANK",
          "PALS_RANKID", "FLUX_TASK_RANK", "SLURM_PROCID"),
    "j": ("nojob", "SLURM_JOB_ID", "SLURM_JOBID", "PBS_JOBID", "LSB_JOBID", "FLUX_JOB_ID")}


def _path_of(pattern: _PathLike, cycle: int) -> Path:
    """The second cycle's is trace-2.json."""
    values = {"%": "%", "h": socket.gethostname(), "p": str(os.getpid())}
    for letter, (fallback, *names) in _VARIABLES.items():
        values[letter] = next(filter(None, map(os.environ.get, names)), fallback)
    # The ranks that mp.spawn starts have no variable, or all have their parent's.
    distributed = sys.modules.get("torch.distributed")
    if distributed and distributed.is_available() and distributed.is_initialized():
        values["r"] = str(distributed.get_rank())
    path = Path(re.sub("%([%hprj])", lambda found: re.sub(r"^\.|/", "_", values[found[1]]),
                       os.fspath(pattern)))
    name = re.sub(r"((\.pt\.trace)?(\.json)?(\.gz)?)$", rf"-{cycle}\1", path.name, count=1)
    return path.with_name(name) if cycle > 1 else path


def _monitor_of(options: dict[str, Any]) -> Monitor:
    options = {"interval": _INTERVAL_S, **options}
    return Monitor(**options)


class TraceHandler:
    """For on_trace_ready. Its monitor samples from now until close(), so make it just in time.

    steps are those of the last trace, which has some only under a schedule. Their traffic is
    estimated from the samples.
    """

    def __init__(self, path: _PathLike, **options: Any) -> None:
        if options.get("sync"):
            warn("a trace_handler is not there when a step ends, so sync= is only for its "
                 "monitor's spans. Use rdmatop.torch.profile, or wait for the GPU before step()")
        self.monitor = _monitor_of(options)
        self.steps: list[Step] = []
        self._path, self._cycles = path, 0

    def __call__(self, profiler: Any) -> None:
        self._cycles += 1
        path = _path_of(self._path, self._cycles)
        if isinstance(profiler, _Profile):
            profiler.export_chrome_trace(path)
            self.steps = profiler._exported_steps
        else:
            self.steps = export(self.monitor, profiler.export_chrome_trace, path)

    def close(self) -> None:
        self.monitor.stop()


trace_handler = TraceHandler


class _Profile:
    """Goes before torch.profiler.profile among the bases of what profile() returns."""

    step_num: int

    def __init__(self, path: _PathLike | None, options: dict[str, Any],
                 on_trace_ready: Callable[[Any], object] | None = None, **theirs: Any) -> None:
        self._torch = importlib.import_module("torch")
        self._path, self._options, self._their_handler = path, options, on_trace_ready
        self._cycles = 0
        self._exported: Path | None = None
        self._exported_steps: list[Step] = []
        self._span: Span | None = None
        self._needs_anchors = not self._torch.autograd.kineto_available()
        self.steps: collections.deque[Step] = collections.deque(maxlen=_MOST_STEPS)
        # PyTorch marks the steps only where there is a schedule.
        record = self._torch.profiler.ProfilerAction.RECORD
        theirs["schedule"] = theirs.get("schedule") or (lambda step: record)
        self._theirs.__init__(on_trace_ready=self._ready, **theirs)

    @property
    def _theirs(self) -> Any:
        return super()

    def _ready(self, profiler: object) -> None:
        self._cycles += 1
        self._exported = None
        if self._path is not None:
            self.export_chrome_trace(_path_of(self._path, self._cycles))
        if self._their_handler:
            self._their_handler(self)

    def export_chrome_trace(self, path: _PathLike, *args: Any, **keywords: Any) -> None:
        """PyTorch exports each cycle only once, so a second export is a copy."""
        if not self._exported:
            self._exported_steps = export(
                self.monitor, lambda to: self._theirs.export_chrome_trace(to, *args, **keywords),
                Path(path), list(self.steps), self._needs_anchors)
            self._exported = Path(path)
        elif self._exported.resolve() != Path(path).resolve():
            try:
                Path(path).parent.mkdir(parents=True, exist_ok=True)
                copy(self._exported, Path(os.path.realpath(path)))
            except OSError as error:
                warn(f"cannot copy {self._exported} to {path}: {error.strerror}")

    def _drop_anchor(self) -> None:
        for _ in range(3 * self._needs_anchors):
            with self._torch.profiler.record_function(f"{ANCHOR}{time.monotonic_ns()}"):
                pass

    def _begin_step(self) -> None:
        self._span = Span(self.monitor._capture, key_of(None, _library.TRAFFIC),
                          self.monitor._sync).__enter__()
        self._drop_anchor()

    def _end_step(self, failure: object = None) -> Traffic | None:
        span, self._span = self._span, None
        if not span:
            return None
        self._drop_anchor()
        span.__exit__(failure)
        self.steps.append(Step(self.step_num, span._start_ns, span._end_ns, span.result))
        return span.result

    def start(self) -> None:
        self.monitor = _monitor_of(self._options)
        self._theirs.start()
        self._begin_step()

    def step(self) -> Traffic | None:
        """As PyTorch's, and it returns the traffic of the step that has ended."""
        traffic = self._end_step()
        self._theirs.step()
        self._begin_step()
        return traffic

    def stop(self) -> None:
        try:
            self._end_step()
        finally:
            # First, so that no sample is overwritten while PyTorch exports.
            self.monitor.stop()
            self._theirs.stop()


@functools.lru_cache(maxsize=None)
def _profile_class() -> type:
    return type("profile", (_Profile, importlib.import_module("torch.profiler").profile), {})


def profile(path: _PathLike | None = None, **options: Any) -> Any:
    """A torch.profiler.profile whose trace has the ports' tracks, findings and steps' traffic.

    It takes the keywords of both that and Monitor, and writes each cycle to path. Its step() reads
    the counters, so a step's bytes are exact. It also has monitor, for spans, and steps.
    """
    ours = inspect.signature(Monitor).parameters
    return _profile_class()(path, {key: options[key] for key in options if key in ours},
                            **{key: options[key] for key in options if key not in ours})
