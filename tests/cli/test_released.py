"""What was written against a release still works. support/released.py keeps what each one gave."""
import csv
import json
import re
from pathlib import Path

import pytest

from support import RDMATOP, ROOT, run
from support.released import CLIENT, LIBRARY, RELEASES, REPLAYS, names, output, read

ALL = sorted(RELEASES.iterdir())
each_release = pytest.mark.parametrize("release", ALL, ids=lambda release: release.name)

# The keys whose values have been put right since a release. A message is prose, and may always
# change. An unknown share is no longer 1.
CORRECTED = {"a48ea81": {"unexplained_share"}}


def assert_kept(was, now, corrected, path=""):
    """Every value is where it was. More keys may have come."""
    if isinstance(was, dict):
        for key in was:
            assert key in now, f"{path}.{key}"
            if key not in corrected:
                assert_kept(was[key], now[key], corrected, f"{path}.{key}")
    elif isinstance(was, list):
        assert len(was) == len(now), path
        for index, pair in enumerate(zip(was, now)):
            assert_kept(*pair, corrected, f"{path}[{index}]")
    else:
        assert was == now, path


def each_replay(suffix):
    return pytest.mark.parametrize("release, name", [
        pytest.param(release, name, id=f"{release.name}-{name}") for release in ALL
        for name in REPLAYS if name.endswith(suffix) and (release / f"{name}.xz").exists()])


def then_and_now(release, name, folder):
    """The lines that the release printed for its own recording, and those that we print."""
    (folder / "run").write_text(read(release, Path(name).with_suffix(".rec")))
    return (read(release, name).splitlines(),
            run("--replay", folder / "run", *REPLAYS[name]).stdout.splitlines())


@each_replay(".json")
def test_recordings_give_the_same_numbers_and_findings(release, name, tmp_path):
    was, now = (list(map(json.loads, lines)) for lines in then_and_now(release, name, tmp_path))
    assert len(was) >= 4
    assert_kept(was, now, {"message", *CORRECTED.get(release.name, ())})


@each_replay(".csv")
def test_csv_columns_stay_where_they_were(release, name, tmp_path):
    was, now = (list(csv.reader(lines)) for lines in then_and_now(release, name, tmp_path))
    assert len(was) == 91 and [row[:len(was[0])] for row in now] == was


@each_replay(".prom")
def test_metrics_keep_their_types_labels_and_values(release, name, tmp_path):
    was, now = ({re.sub('version="[^"]*"', "", line) for line in lines if "# HELP" not in line}
                for lines in then_and_now(release, name, tmp_path))
    assert len(was) > 100 and not was - now


@each_release
def test_options_keys_findings_metrics_and_symbols_remain(release):
    was = set((release / "names").read_text().splitlines())
    assert {"option --hosts", "report .ports.tx_bytes", "port-key tx_gbps", "finding link_down",
            "metric rdmatop_port_up", "symbol rdmatop_open@@RDMATOP_0.1"} <= was
    assert not was - names(ROOT, RDMATOP)


@each_release
def test_a_client_that_was_built_against_its_header_runs(release, tmp_path):
    for path in map(Path, CLIENT):
        (tmp_path / path.name).write_text(read(release, path.name))
    output("cc", "-I.", "spans.c", ROOT / LIBRARY, "-o", "client", cwd=tmp_path)
    text = output(tmp_path / "client", "--demo", env={"LD_LIBRARY_PATH": (ROOT / LIBRARY).parent})
    assert re.search(r"^all_reduce bytes=1048576: 3 times.*exact\n.*\n +mlx5_0/1 +\d", text, re.M)
    assert re.search(r"^mlx5_0 sent \d+\.\d Gb/s", text, re.M)
