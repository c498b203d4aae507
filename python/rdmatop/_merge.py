"""A monitor's tracks and each step's traffic go into a profiler's trace, on that one's clock."""
from __future__ import annotations

import contextlib
import gzip
import itertools
import json
import os
import secrets
import shutil
import time
import zlib
from pathlib import Path
from typing import IO, Callable, Iterator, NamedTuple, Sequence, cast

from ._monitor import Monitor
from ._results import Traffic
from ._trace_file import ANCHOR, STEP, Outline, outline_of, splice
from ._warning import warn

_TRAFFIC_PID = 5000000  # the library's first
_STEPS_TID = 5999999
_YEAR_2001_NS = 10**18


class Step(NamedTuple):
    """Its times are those of time.monotonic_ns()."""

    number: int
    start_ns: int
    end_ns: int
    traffic: Traffic


def _origin_of(outline: Outline) -> int:
    """The moment of time.monotonic_ns() at which the trace's clock was 0."""
    epoch_ns = time.monotonic_ns() - time.time_ns()
    if outline.anchors:
        # Each one's name has a moment just before its start.
        return max(int(each.name[len(ANCHOR):]) - each.start_ns for each in outline.anchors)
    if outline.base_ns is not None:
        return epoch_ns + outline.base_ns
    if outline.window and outline.window.start_ns > _YEAR_2001_NS:
        return epoch_ns
    raise ValueError("this PyTorch does not say when its trace began: use rdmatop.torch.profile")


def _window_of(outline: Outline, origin_ns: int) -> tuple[int, int]:
    slices = [*outline.steps, *outline.anchors, *([outline.window] if outline.window else [])]
    if not slices:
        raise ValueError("the trace has neither a window nor a step")
    return (origin_ns + min(each.start_ns for each in slices),
            origin_ns + max(each.end_ns for each in slices))


def _estimate_steps(monitor: Monitor, outline: Outline, origin_ns: int) -> Iterator[Step]:
    for name, start_ns, end_ns in outline.steps:
        start_ns, end_ns = start_ns + origin_ns, end_ns + origin_ns
        yield Step(int(name[len(STEP):]), start_ns, end_ns, monitor.between(start_ns, end_ns))


def _step_events(steps: Sequence[Step], origin_ns: int) -> Iterator[bytes]:
    place = {"pid": _TRAFFIC_PID, "tid": _STEPS_TID}
    yield json.dumps({"ph": "M", "name": "thread_name", **place, "ts": 0,
                      "args": {"name": "steps"}}).encode()
    for step in steps:
        start_us, end_us = (max(ns - origin_ns, 0) // 1000 for ns in (step.start_ns, step.end_ns))
        numbers = {key: value for key, value in vars(step.traffic).items()
                   if key in ("tx_bytes", "rx_bytes", "tx_gbps", "rx_gbps", "estimated")
                   or (key.endswith("margin_bytes") and value)}
        yield json.dumps({"ph": "X", "name": f"step {step.number}", "cat": "rdma", **place,
                          "ts": start_us, "dur": end_us - start_us,
                          "args": {"step": step.number, **numbers}}).encode()


def _beside(path: Path, suffix: str) -> Path:
    """Its name is short, and no other rank's on any host."""
    return path.with_name(f"rdmatop-{secrets.token_hex(6)}{suffix}")


@contextlib.contextmanager
def _replacing(path: Path) -> Iterator[IO[bytes]]:
    draft = _beside(path, ".draft")
    try:
        with open(draft, "wb") as file:
            if path.suffix == ".gz":
                with gzip.GzipFile(path.name, "wb", 1, file) as compressed:
                    yield cast(IO[bytes], compressed)
            else:
                yield file
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def _merge(monitor: Monitor, source: IO[bytes], path: Path, measured: Sequence[Step] | None,
           with_anchors: bool) -> list[Step]:
    outline = outline_of(source, with_anchors)
    if outline.events_at is None:
        raise ValueError("the trace has no list of events")
    origin_ns = _origin_of(outline)
    from_ns, to_ns = _window_of(outline, origin_ns)
    if monitor._has_forgotten(from_ns):
        warn(f"{path} lacks the traffic of its start, whose samples were no longer kept. Pass a "
             "larger capacity= or a longer interval=, or profile fewer steps")
    if measured is None:
        steps = list(_estimate_steps(monitor, outline, origin_ns))
    else:
        steps = [step for step in measured
                 if from_ns <= (step.start_ns + step.end_ns) // 2 <= to_ns]
    events = itertools.chain(monitor._trace_events(from_ns, to_ns, origin_ns),
                             _step_events(steps, origin_ns))
    with _replacing(path) as target:
        splice(source, outline.events_at, events, target)
    return steps


def copy(trace: Path, path: Path) -> None:
    """Each is compressed if its name says so."""
    with open(trace, "rb") as file, _replacing(path) as target:
        shutil.copyfileobj(gzip.GzipFile(fileobj=file) if trace.suffix == ".gz" else file, target)


def _keep(theirs: Path, path: Path) -> Path:
    if path.suffix != ".gz":
        return theirs.replace(path)
    try:
        copy(theirs, path)
    except OSError:
        return theirs.replace(path.with_suffix(""))
    theirs.unlink()
    return path


def _complete(monitor: Monitor, theirs: Path, path: Path, measured: Sequence[Step] | None,
              with_anchors: bool) -> list[Step]:
    try:
        if monitor.available:
            with open(theirs, "rb") as source:
                steps = _merge(monitor, source, path, measured, with_anchors)
            theirs.unlink()
            return steps
        reason = None
    except Exception as error:  # Whatever is wrong with ours, theirs must not be lost to it.
        reason = str(error) or repr(error)
    except BaseException:
        _keep(theirs, path)
        raise
    kept = _keep(theirs, path)
    if reason:
        warn(f"{kept} is PyTorch's trace alone, since ours could not be added: {reason}")
    return []


def export(monitor: Monitor, write: Callable[[str], object], path: Path,
           measured: Sequence[Step] | None = None, with_anchors: bool = False) -> list[Step]:
    """Have the profiler write its trace, and leave that at path with ours in it, or else without.

    Returns the steps that are in it: those that were measured, or else the trace's own.
    """
    path = Path(os.path.realpath(path))
    theirs = _beside(path, ".json")
    # PyTorch's cupti_monitor backend compresses the trace, and adds .gz to the name it is given.
    compressed = theirs.with_suffix(".json.gz")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        write(str(theirs))
        if compressed.exists():
            copy(compressed, theirs)
            compressed.unlink()
        return _complete(monitor, theirs, path, measured, with_anchors)
    except (OSError, EOFError, zlib.error) as error:  # PyTorch only logs that it cannot write.
        kept = next(filter(os.path.exists, (theirs, compressed)), None)
        warn(f"cannot write {path}: {getattr(error, 'strerror', None) or error}"
             + (f". PyTorch's trace is {kept}" if kept else ""))
        return []
