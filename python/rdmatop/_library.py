"""librdmatop, through ctypes."""
from __future__ import annotations

import ctypes
import functools
from ctypes import c_char_p, c_int, c_int64, c_size_t, c_uint64, c_void_p
from pathlib import Path

NAME = "librdmatop.so.0"
CHEAP, EXACT, TRAFFIC = range(3)
TABLE, JSON = range(2)
MOST_PARAMETERS = 4
MOST_NAME_BYTES = 63

_SIGNATURES: dict[str, tuple[type | None, list[type]]] = {
    "error": (c_char_p, []),
    "config_new": (c_void_p, []),
    "config_free": (None, [c_void_p]),
    "config_add_devices": (c_int, [c_void_p, c_char_p]),
    "config_exclude_devices": (c_int, [c_void_p, c_char_p]),
    "config_set_interval_ns": (c_int, [c_void_p, c_int64]),
    "config_set_capacity": (c_int, [c_void_p, c_size_t]),
    "config_use_demo": (c_int, [c_void_p]),
    "config_use_sysfs": (c_int, [c_void_p, c_char_p]),
    "config_disable_ethtool": (c_int, [c_void_p]),
    "open": (c_int, [c_void_p, c_void_p]),
    "stop": (c_int, [c_void_p]),
    "close": (None, [c_void_p]),
    "read": (c_int, [c_void_p, c_void_p, c_int]),
    "lost": (c_uint64, [c_void_p]),
    "sample_new": (c_void_p, []),
    "sample_free": (None, [c_void_p]),
    "sample_json": (c_char_p, [c_void_p]),
    "span_start": (c_int, [c_void_p, c_void_p, c_char_p, c_int, c_size_t, c_void_p, c_void_p]),
    "span_finish": (c_int, [c_void_p, c_void_p]),
    "span_step": (c_int, [c_void_p, c_void_p, c_void_p]),
    "span_between": (c_int, [c_void_p, c_void_p, c_int64, c_int64]),
    "span_json": (c_char_p, [c_void_p, c_void_p]),
    "span_free": (None, [c_void_p]),
    "write_spans": (c_int, [c_void_p, c_int, c_int]),
    "write_readable_trace": (c_int, [c_void_p, c_int, c_int64, c_int64, c_int64]),
}


def built_file(name: str) -> str | None:
    """The wheel's own copy, or else the checkout's."""
    package = Path(__file__).resolve().parent
    paths = (package / name, package.parent.parent / "build/release" / name)
    return next((str(path) for path in paths if path.exists()), None)


@functools.lru_cache(maxsize=None)
def load() -> ctypes.CDLL:
    """Without a copy of our own, the system's. Raises OSError."""
    library = ctypes.CDLL(built_file(NAME) or NAME)
    for name, (result, arguments) in _SIGNATURES.items():
        function = getattr(library, f"rdmatop_{name}", None)
        if function is None:
            raise OSError(f"{NAME} is older than this package: it lacks rdmatop_{name}")
        function.restype, function.argtypes = result, arguments
    return library


def last_error() -> str:
    return bytes(load().rdmatop_error()).decode(errors="replace")


def check(status: int) -> None:
    if status < 0:
        raise OSError(-status, last_error())
