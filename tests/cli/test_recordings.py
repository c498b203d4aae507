"""--record and --replay, with recordings that get copied, piped, cut and damaged."""
import gzip
import json
import lzma
import random
import resource
import signal
import subprocess
import time

import pytest

from support import ROOT, command, findings, ports, run, samples, series, wait_until
from support.recording import HEADER, HOST, frame, port, seal, story

FIXTURES = ROOT / "tests/fixtures"
STORY = story(5)
LINES = STORY.splitlines(keepends=True)


def replay(text, *args, status=0):
    """The TX Gb/s of each sample, and stderr."""
    done = run("--replay", "-", "--json", *args, status=status, text=False,
               input=text if isinstance(text, bytes) else text.encode())
    taken = list(map(json.loads, done.stdout.splitlines()))
    return series(taken, "mlx5_0/1", "tx_gbps"), done.stderr.decode()


def frames(path):
    return path.read_text().count('"type":"frame"') if path.exists() else 0


@pytest.fixture
def start():
    started = []

    def start(*args, **options):
        started.append(subprocess.Popen(command(*args), stdin=subprocess.DEVNULL, **options))
        return started[-1]

    yield start
    for process in started:
        process.kill()
        process.wait()


@pytest.mark.parametrize("options", [
    ("-f", "json", "--counters", "--qps"), ("-f", "csv"), ("-f", "table", "--processes"),
    ("-f", "prometheus", "--counters"), ("-f", "perfetto"),
], ids=lambda options: options[1])
def test_a_replay_prints_what_the_live_run_printed(tmp_path, options):
    live = run("--demo", "-n", 4, "-i", "50ms", "--record", tmp_path / "r", *options).stdout
    assert "mlx5_8" in live
    assert run("--replay", tmp_path / "r", *options).stdout == live


def test_a_recording_of_version_1_reads_as_it_did_live():
    """Never remake these files. Keys may be added, and findings may be reworded."""
    live = list(map(json.loads, (FIXTURES / "mixed-node-v1.json").read_text().splitlines()))
    replayed = samples("--replay", FIXTURES / "mixed-node-v1.rec")
    assert len(replayed) == len(live) == 4
    for now, then in zip(replayed, live):
        assert (now["source"], now["host"], now["time"]) == ("replay", "node17", then["time"])
        assert list(ports(now)) == list(ports(then))
        for port_now, port_then in zip(now["ports"], then["ports"]):
            assert findings(port_now).items() >= findings(port_then).items()
            del port_then["findings"]
            assert {key: port_now[key] for key in port_then} == port_then
    assert ports(replayed[-1])["mlx5_0/1"]["tx_gbps"] == pytest.approx(80, rel=0.01)


def test_filters_limits_and_checks_apply_to_a_replay():
    path = FIXTURES / "mixed-node-v1.rec"
    assert [list(ports(sample)) for sample in samples("--replay", path, "-d", "mlx4_0", "-x",
                                                      "mlx4_0/2", "-n", 2)] == [["mlx4_0/1"]] * 2
    assert "mlx5_0" in run("--replay", path, "-d", "mlx5_9", status=1).stderr
    assert replay(STORY, "--duration", 3)[0] == [1, 2, 3]
    assert "link_down" in replay(story(5, down=[3]), "--check", status=3)[1]


@pytest.mark.parametrize("text, rates", [
    pytest.param(STORY, [1, 2, 3, 4, 5], id="as written"),
    pytest.param("Welcome!\n{ authorised users }\n" + STORY + "Connection closed.\n",
                 [1, 2, 3, 4, 5], id="banner"),
    pytest.param("\ufeff" + STORY, [1, 2, 3, 4, 5], id="BOM"),
    pytest.param(STORY.replace("\n", "\r\n"), [1, 2, 3, 4, 5], id="CRLF"),
    pytest.param(STORY.replace("\n", "\n\n \n"), [1, 2, 3, 4, 5], id="blank lines"),
    pytest.param(STORY[:-1], [1, 2, 3, 4, 5], id="no last newline"),
    pytest.param(STORY[:-2], [1, 2, 3, 4], id="torn in the seal"),
    pytest.param(STORY[:-60], [1, 2, 3, 4], id="torn"),
    pytest.param(STORY[:-60] + "\0" * 4096, [1, 2, 3, 4], id="zeros after a power cut"),
    pytest.param(STORY + story(2), [1, 2, 3, 4, 5, 1, 2], id="cat"),
    pytest.param(STORY[:-60] + story(2), [1, 2, 3, 4, 1, 2], id="cat after a torn line"),
    pytest.param(LINES[0], [], id="only a header"),
    pytest.param(seal([HEADER, HOST, port(), {"type": "later", "h": 0}, frame(0, [0] * 4),
                       {**frame(1, [31250000, -3]), "later": 1}]), [1], id="later additions"),
])
def test_what_happens_to_files_changes_nothing(text, rates):
    assert replay(text) == (rates, "")


@pytest.mark.parametrize("sixth, rates, said", [
    (LINES[5].replace("93750000", "93750001"), [1, 2.5, 4, 5], "line 6 is damaged: its checksum"),
    (LINES[5][:40] + "\n", [1, 2.5, 4, 5], "line 6 is damaged: it is cut short"),
    ("", [1, 2.5, 4, 5], "line 6 is damaged: lines are missing"),
    (LINES[5] * 2, [1, 2, 3, 4, 5], "line 7 is damaged: it is repeated"),
], ids=["a digit", "cut", "missing", "repeated"])
def test_damage_is_reported_with_its_line_and_bridged(sixth, rates, said):
    got, errors = replay("".join([*LINES[:5], sixth, *LINES[6:]]), status=1)
    assert got == rates and said in errors


def test_an_edited_last_line_does_not_pass_for_a_torn_one():
    rates, errors = replay(STORY[:-2] + ",}\n", status=1)
    assert rates == [1, 2, 3, 4] and "line 9 is damaged" in errors


def test_an_unchanged_value_is_not_trusted_after_damage():
    lines = seal([HEADER, HOST, port(), frame(0, [0] * 4), frame(1, [31250000, -3]),
                  frame(2, [-4])]).splitlines(keepends=True)
    assert replay("".join(lines))[0] == [1, 0]
    assert replay("".join(lines[:4] + lines[5:]), status=1)[0] == [None]


@pytest.mark.parametrize("make, said", [
    (lambda: seal([{**HEADER, "version": 2}]), "use a newer rdmatop"),
    (lambda: gzip.compress(STORY.encode()), "zcat FILE | rdmatop --replay -"),
    (lambda: lzma.compress(STORY.encode()), "Only UTF-8 is read, plain or in a gzip file"),
    (lambda: STORY.encode("utf-16"), "Only UTF-8 is read, plain or in a gzip file"),
    (lambda: (FIXTURES / "mixed-node-v1.json").read_text(), "--json output"),
    (lambda: "".join(LINES[4:]), "lost its header"),
    (lambda: "", "empty"),
    (lambda: json.dumps(json.loads(LINES[0]), indent=2), "reformatted"),
    (lambda: "hello\n", "no recording"),
    (lambda: "hello\n" * 200000, "first megabyte"),
    (lambda: LINES[0] + "x" * (33 << 20), "line 2 is past a limit: it is longer than 32 MiB"),
    (lambda: seal([HEADER, '{"a":' + "[" * 3000 + "]" * 3000 + "}"]), "is no valid JSON"),
    (lambda: seal([HEADER, {**HOST, "h": 16384}]), "more than 16384 hosts"),
    (lambda: seal([HEADER, HOST, port(counters=map(str, range(8193)))]), "than 8192 counters"),
    (lambda: seal([HEADER, HOST, {**frame(0, []), "ports": [[]] * 65537}]), "than 65536 ports"),
    (lambda: seal([HEADER, HOST, port(), frame(0, [0] * 5)]), "belongs to no counter"),
    (lambda: seal([HEADER, HOST, port(), frame(0, [str(2**64)])]), "a value is malformed"),
])
def test_what_cannot_be_read_is_named(make, said):
    rates, errors = replay(make(), status=1)
    assert not rates and said in errors


def test_every_64_bit_value_is_exact(tree, tmp_path):
    values = {f"odd_{n}": n for n in (0, 2**53 - 1, 2**53 + 1, 2**63 - 1, 2**63, 2**64 - 2)}
    tree.add("mlx5_0").hw(**values, unfilled=2**64 - 1).traffic(2**64 - 2, 0, 0, 0)
    run("--sysfs", tree, "-n", 1, "-i", "20ms", "--counters", "--record", tmp_path / "r")
    replayed, = samples("--replay", tmp_path / "r", "--counters")[0]["ports"]
    assert {name: replayed["counters"][name]["value"] for name in values} == values
    assert replayed["tx_bytes_total"] == 4 * (2**64 - 2)
    # All ones is shown as unknown, but is recorded as it was read.
    assert f'"{2**64 - 1}"' in (tmp_path / "r").read_text()


def test_a_frame_of_eight_busy_ports_fits_12_mb_an_hour(tmp_path):
    run("--demo", "-x", "mlx5_8", "-n", 20, "-i", "10ms", "--record", tmp_path / "r")
    text = (tmp_path / "r").read_text()
    assert text.count('"device":"mlx5_') == 8
    assert max(len(line) for line in text.splitlines() if '"frame"' in line) < 12e6 / 3600


def test_a_file_that_exists_is_kept(tmp_path):
    (tmp_path / "r").write_text("precious")
    assert "exists" in run("--demo", "--record", tmp_path / "r", status=1).stderr
    assert (tmp_path / "r").read_text() == "precious"


def test_a_recorder_killed_at_any_moment_leaves_a_readable_file(tmp_path, start):
    for number in range(8):
        path = tmp_path / str(number)
        process = start("--demo", "-i", "1ms", "--record", path)
        wait_until(lambda: path.exists() and path.stat().st_size, "the header")
        time.sleep(delay := random.Random(number).uniform(0, 0.5))
        process.kill()
        process.wait()
        whole = path.read_text().rpartition("\n")[0].count('"type":"frame"')
        done = run("--replay", path, "-f", "csv", "-d", "mlx5_0")
        assert done.stdout.count("mlx5_0") == max(whole - 1, 0), delay


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGHUP, signal.SIGINT])
def test_a_signal_loses_nothing_that_was_printed(tmp_path, start, number):
    process = start("--demo", "-i", "20ms", "--json", "--record", tmp_path / "r", text=True,
                    stdout=subprocess.PIPE,
                    preexec_fn=lambda: signal.signal(number, signal.SIG_DFL))
    printed = process.stdout.readline()
    process.send_signal(number)
    printed += process.stdout.read()
    assert process.wait(30) == 0
    assert run("--replay", tmp_path / "r", "--json").stdout.startswith(printed)


@pytest.mark.parametrize("interval", ["200ms", "1h"])
def test_frames_reach_the_file_without_filling_a_buffer(tmp_path, start, interval):
    start("--demo", "-d", "mlx5_0", "-i", interval, "--record", tmp_path / "r")
    assert wait_until(lambda: frames(tmp_path / "r"), "a frame") < 10


def test_a_full_disk_is_an_error_and_what_was_written_is_readable(tmp_path):
    done = run("--demo", "-i", "5ms", "--record", tmp_path / "r", status=1,
               preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (30000, 30000)))
    assert f"cannot write to {tmp_path}/r" in done.stderr
    assert len(samples("--replay", tmp_path / "r")) >= frames(tmp_path / "r") - 2 > 0
    assert "No space left" in run("--demo", "--record", "/dev/full", status=1).stderr


def test_a_stalled_pipe_does_not_stall_the_capture_and_the_loss_is_recorded(tmp_path, start):
    live = tmp_path / "live"
    process = start("--demo", "-i", "1ms", "-n", 1000, "--record", "-", "-f", "csv", "-o", live,
                    stdout=subprocess.PIPE, pipesize=4096)
    wait_until(lambda: live.exists() and live.read_text().count("mlx5_0") > 700, "the capture")
    taken = samples("--replay", "-", "-d", "mlx5_0", input=process.stdout.read().decode())
    assert process.wait(30) == 0
    assert len(taken) < 1000 == len(taken) + sum(sample["lost"] for sample in taken)


def test_a_line_of_very_many_values_is_refused_and_one_of_qps_is_not():
    line = '{"type":"later","v":[' + "0," * 12_000_000 + "0]}"
    assert "more than 12000000 values" in replay(seal([HEADER, line]), status=1)[1]
    qp = "[0,1,123456,654321,2,3,0,0,1000000000,0,0]"
    line = ('{"type":"census","h":0,"id":9,"device_id":1,"owners":[{"pid":1}],"qps":['
            + ",".join([qp] * 780_000) + "]}")
    assert replay(seal([HEADER, HOST, port(), line, frame(0, [0] * 4), frame(1, [0] * 4)])) == (
        [0], "")


def test_a_taken_name_keeps_both_of_its_endings(tmp_path):
    for _ in range(2):
        run("--demo", "--record", tmp_path / "run.rec.gz", "--", "true")
    assert sorted(path.name for path in tmp_path.iterdir()) == ["run-2.rec.gz", "run.rec.gz"]


@pytest.mark.parametrize("ask", [["--processes"], ["--qps", "--json"]])
def test_a_recording_without_processes_says_so(tmp_path, ask):
    assert "have no processes" in run("--replay", "-", *ask, input=STORY).stderr
    run("--demo", "-n2", "-i10ms", "--processes", "--record", tmp_path / "r")
    assert not run("--replay", tmp_path / "r", *ask).stderr


@pytest.mark.parametrize("start", ["", "a"])
def test_a_table_cuts_no_character_in_two(start):
    text = seal([{**HEADER, "hosts": 2}, HOST, port(), frame(0, [0] * 4), frame(1, [0] * 4),
                 {**HOST, "h": 1, "name": "b", "problem": start + "é" * 300}])
    assert "éé" in run("--replay", "-", "--once", input=text, status=1, encoding="utf-8").stdout
