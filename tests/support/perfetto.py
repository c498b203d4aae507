"""Perfetto's own trace processor, which make test-deps installs."""
import json
import subprocess
from pathlib import Path

import pytest

from support import ROOT

FOLDER = next(ROOT.glob("build/perfetto/**/web_dist/v*/trace_processor.wasm"), None)
needs_perfetto = pytest.mark.skipif(
    not FOLDER, reason="needs Perfetto, which make test-deps fetches if micromamba is on the PATH")
LOAD, FINISH, QUERY = 1, 2, 3

# Each counter's values, with the time for which each holds.
LEVELS = """(select track.name as name, upid, ts, value,
             lead(ts) over (partition by track_id order by ts) - ts as dur
             from counter join process_counter_track track on track.id = track_id)"""


def varint(number):
    return bytes([number]) if number < 128 else bytes([number & 127 | 128]) + varint(number >> 7)


def field(number, value):
    if isinstance(value, int):
        return varint(number << 3) + varint(value)
    return varint(number << 3 | 2) + varint(len(value)) + value


def take_varint(text, at):
    number = shift = 0
    while True:
        number, shift, at = number | (text[at] & 127) << shift, shift + 7, at + 1
        if text[at - 1] < 128:
            return number, at


def find(text, *path):
    """The values at a path of field numbers, in a protocol buffer."""
    at = 0
    while at < len(text):
        tag, at = take_varint(text, at)
        value, at = take_varint(text, at)
        if tag & 7 == 2:
            value, at = text[at:at + value], at + value
        if tag >> 3 == path[0]:
            yield from find(value, *path[1:]) if path[1:] else [value]


def ask(trace, *queries):
    """The rows of each query, which is (columns, rest). The trace must load without a complaint."""
    queries = [("name", "from stats where value > 0 and severity != 'info'"), *queries]
    requests = [field(2, LOAD) + field(101, Path(trace).read_bytes()), field(2, FINISH)]
    # As JSON, each row is one cell of text.
    texts = [f"select json_array({columns}) {rest}" for columns, rest in queries]
    requests += [field(2, QUERY) + field(103, field(1, text.encode())) for text in texts]
    stream = b"".join(field(1, field(1, at) + request) for at, request in enumerate(requests))
    replies = subprocess.run(["node", Path(__file__).with_suffix(".js"), FOLDER.parent],
                             input=stream, stdout=subprocess.PIPE, check=True, timeout=120).stdout
    assert not any([*find(replies, 1, 201, 2), *find(replies, 1, 203, 2)]), replies
    answers = [[]]
    for batch in find(replies, 1, 203, 3):
        answers[-1] += map(json.loads, b"".join(find(batch, 5)).split(b"\0")[:-1])
        answers += [[]] * any(find(batch, 6))
    complaints, *answers, _ = answers
    assert complaints == [] and len(answers) == len(queries) - 1
    return answers
