#!/usr/bin/env python3
"""Measure the steps of a Python program with librdmatop: spans.py [--demo] [TRACE_FILE]"""
from __future__ import annotations

import ctypes
import sys
import time
from contextlib import closing, contextmanager
from ctypes import c_char_p, c_int, c_int64, c_size_t, c_void_p
from typing import IO, Iterator


class Monitor:
    """Samples every RDMA port in the background, from now until stop() or close()."""

    def __init__(self, demo: bool = False, library: str = "librdmatop.so.0") -> None:
        self._lib = ctypes.CDLL(library)
        self._lib.rdmatop_error.restype = c_char_p
        self._lib.rdmatop_config_new.restype = c_void_p
        self._handle = c_void_p()
        config = c_void_p(self._lib.rdmatop_config_new())
        try:
            if demo:
                self._check(self._lib.rdmatop_config_use_demo(config))
            self._check(self._lib.rdmatop_open(ctypes.byref(self._handle), config))
        finally:
            self._lib.rdmatop_config_free(config)

    def _check(self, status: int) -> None:
        if status < 0:
            raise OSError(-status, self._lib.rdmatop_error().decode(errors="replace"))

    @contextmanager
    def span(self, name: str, /, exact: bool = False, **parameters: int) -> Iterator[None]:
        """An exact span reads the counters at both ends; any other is cheap, and an estimate."""
        count = len(parameters)
        names = (c_char_p * count)(*(key.encode() for key in parameters))
        values = (c_int64 * count)(*parameters.values())
        self._check(self._lib.rdmatop_span_begin(self._handle, name.encode(), c_int(exact),
                                                 c_size_t(count), names, values))
        try:
            yield
        finally:
            self._check(self._lib.rdmatop_span_end(self._handle, name.encode()))

    def stop(self) -> None:
        self._check(self._lib.rdmatop_stop(self._handle))

    def write_spans(self, file: IO[str], as_json: bool = False) -> None:
        file.flush()
        self._check(self._lib.rdmatop_write_spans(self._handle, c_int(as_json), file.fileno()))

    def write_trace(self, file: IO[str]) -> None:
        file.flush()
        self._check(self._lib.rdmatop_write_trace(self._handle, file.fileno()))

    def close(self) -> None:
        self._lib.rdmatop_close(self._handle)
        self._handle = c_void_p()


def main(arguments: list[str]) -> None:
    with closing(Monitor(demo="--demo" in arguments)) as monitor:
        span = monitor.span
        for _ in range(3):
            with span("step"):
                time.sleep(0.02)  # compute
                with span("all_reduce", exact=True, bytes=1 << 20):
                    time.sleep(0.03)  # communicate
        monitor.stop()
        monitor.write_spans(sys.stdout)
        for path in set(arguments) - {"--demo"}:
            with open(path, "w") as trace:
                monitor.write_trace(trace)


if __name__ == "__main__":
    try:
        main(sys.argv[1:])
    except OSError as error:
        sys.exit(f"spans.py: {error}")
