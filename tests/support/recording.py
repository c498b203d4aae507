"""Recordings written from docs/contributing/recording-format.md  alone, with known rates."""
import json
import zlib

from support.tree import PMA_TRAFFIC

START_S = 1_800_000_000  # 2027-01-15T08:00:00Z
FIRST_COUNTER = 11
HEADER = {"type": "header", "format": "rdmatop-recording", "version": 1}
HOST = {"type": "host", "h": 0, "name": "node17", "source": "live"}


def seal(lines):
    """The text of a recording with these objects; a string is an object that is already JSON."""
    text = ""
    for number, line in enumerate(lines, 1):
        line = line if isinstance(line, str) else json.dumps(line, separators=(",", ":"))
        body = f'{line[:-1]},"n":{number}'
        text += f'{body},"crc":"{zlib.crc32(body.encode()):08x}"}}\n'
    return text


def port(number=1, counters=PMA_TRAFFIC):
    return {"type": "port", "h": 0, "id": number, "device_id": 1, "port": number,
            "device": "mlx5_0", "link_layer": "InfiniBand",
            "counters": [["pma", name] for name in counters]}


def frame(second, values, up=True, start_s=START_S):
    link = [4, 5, 400000] if up else [1, 2, 400000]
    return {"type": "frame", "h": 0, "t": (1000 + second) * 10**9,
            "wall": str((start_s + second) * 10**9),
            "ports": [[1, 0, [0, 0, *link], [0, FIRST_COUNTER, *values]]]}


def story(seconds, down=(), unread=(), start_s=START_S):
    """mlx5_0/1 sends 1 + N % 100 Gb/s during second N. The others name frames by their time."""
    lines, words = [HEADER, HOST, port()], 0
    for second in range(seconds + 1):
        values = [None] * 4 if second in unread else [words, 0, words // 1000, 0]
        lines.append(frame(second, values, second not in down, start_s))
        words += (1 + second % 100) * 31_250_000
    return seal(lines)
