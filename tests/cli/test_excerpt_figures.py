"""Figures that are summed up over windows are the same wherever a reader enters."""
import random

import pytest

from support import run, samples
from support.recording import HEADER, HOST, START_S, frame, port, seal


@pytest.fixture(scope="module")
def whole(tmp_path_factory):
    """Frames 100 ms apart, with uneven bursts and an uneven flow of errors."""
    chance, words, errors = random.Random(1), 0, 0
    lines = [HEADER, HOST, port()]
    lines[-1]["counters"].append(["hw", "packet_seq_err"])
    for tick in range(3200):
        ns = tick * 10**8 + chance.randrange(10**6)
        words += chance.randrange(10**8, 10**9) * (tick % 17 < 6)
        errors += chance.randrange(1000, 5000) * (tick < 2500)
        lines.append({**frame(0, [words, 0, words // 1000, 0, errors]),
                      "t": 10**12 + 37 * 10**7 + ns, "wall": str(START_S * 10**9 + ns)})
    path = tmp_path_factory.mktemp("whole") / "file"
    path.write_text(seal(lines))
    run("--replay", path, "--record", f"{path.parent}/folder/")
    return path


def compare(whole, tmp_path, figure):
    expected = {each["time"]: figure(each["ports"][0])
                for each in samples("--replay", whole, "--bursts")}
    for start in 121, 190.5, 247.3:
        part = (f"--from=@{START_S + start}", "--to=+10s")
        run("--replay", whole, *part, "--record", tmp_path / str(start))
        for source in (tmp_path / str(start),), (whole.parent / "folder", *part):
            taken = samples("--replay", *source, "--bursts")
            figures = [figure(each["ports"][0]) for each in taken]
            assert figures == [expected[each["time"]] for each in taken] and len(set(figures)) > 1


def test_the_share_of_errors(whole, tmp_path):
    compare(whole, tmp_path, lambda port: tuple(each["evidence"].get("share_of_packets")
                                                for each in port["findings"]))


def test_the_rate_while_busy(whole, tmp_path):
    compare(whole, tmp_path, lambda port: port["busy_gbps"])
