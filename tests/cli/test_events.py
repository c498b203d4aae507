"""Events and verdicts reach every output, however it is read and by whatever route they come."""
import collections
import csv
import json
import random
import signal
import subprocess

import pytest

from support import command, run, samples, wait_until
from support.cluster import Cluster, recording, steady
from support.metrics import running
from support.recording import story


def events(*args, **options):
    return samples("--events", *args, **options)


def changes(log):
    return [(event["change"], event["id"]) for event in log]


@pytest.fixture
def flap(tmp_path):
    """The link is down from 08:00:10 to 08:00:15."""
    (tmp_path / "flap").write_text(story(40, down=range(10, 15)))
    return tmp_path / "flap"


def test_the_log_is_the_samples_events(flap):
    log = events("--replay", flap)
    assert changes(log) == [("noted", "state_changed"), ("raised", "link_down"),
                            ("noted", "state_changed"), ("cleared", "link_down")]
    assert log[1].items() >= {"type": "event", "time": "2027-01-15T08:00:10.000000Z", "port": 1,
                              "host": "node17", "device": "mlx5_0", "severity": "fault"}.items()
    inside = [event for sample in samples("--replay", flap) for event in sample["events"]]
    assert [{**event, "version": 1, "type": "event", "source": "replay"} for event in inside] == log


def test_the_log_as_csv_and_as_a_table(flap):
    text = run("--replay", flap, "--events", "-f", "csv").stdout
    assert changes(csv.DictReader(text.splitlines())) == changes(events("--replay", flap))
    lines = run("--replay", flap, "--events").stdout.splitlines()
    assert sum("mlx5_0/1" in line and "link_down" in line for line in lines) == 2


def test_csv_rows_name_their_findings_and_events(flap):
    rows = list(csv.DictReader(run("--replay", flap, "-f", "csv").stdout.splitlines()))
    assert [(row["severity"], row["findings"], row["events"]) for row in rows[8:11]] == [
        ("ok", "", ""), ("fault", "link_down", "noted:state_changed raised:link_down"),
        ("fault", "link_down", "")]


@pytest.mark.parametrize("args", ["--format prometheus", "--format perfetto", "-- true"])
def test_events_are_refused_where_they_have_no_form(args):
    assert "--events" in run("--demo", "--events", *args.split(), status=2).stderr


def test_a_stalled_reader_costs_samples_but_no_event_and_no_verdict(tree, tmp_path):
    def recorded(change):
        return lambda: (tmp_path / "run").exists() and (change, "link_down") in changes(
            events("--replay", tmp_path / "run", status=None))

    port = tree.add("mlx5_0")
    with subprocess.Popen(command("--sysfs", tree, "--json", "--check", "--duration", "1h", "-i",
                                  "1ms", "--record", tmp_path / "run"),
                          stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as process:
        try:
            process.stdout.buffer.peek(1)
            port.down()
            wait_until(recorded("raised"), "the fault")
            port.up()
            wait_until(recorded("cleared"), "its end")
            taken = [json.loads(process.stdout.readline())]
            while ("cleared", "link_down") not in changes(taken[-1]["events"]):
                taken.append(json.loads(process.stdout.readline()))
        finally:
            process.terminate()
        errors = process.communicate(timeout=60)[1]
    assert sum(sample["lost"] for sample in taken) > 0
    assert [change for sample in taken for change, name in changes(sample["events"])
            if name == "link_down"] == ["raised", "cleared"]
    assert process.returncode == 3 and "link_down" in errors


def test_each_host_is_told_its_own_loss(tmp_path):
    cluster = Cluster(tmp_path / "cluster")
    for host in "abc":
        cluster.send(host, recording({host: steady(320)}, 3000), then=f"touch {host}.sent; exit")
    with subprocess.Popen(command(*cluster.options("a,b,c"), "--json", "-n", 3000),
                          stdout=subprocess.PIPE, text=True) as process:
        wait_until(lambda: len(list(cluster.folder.glob("*.sent"))) == 3, "the hosts' ends")
        taken = list(map(json.loads, process.stdout))
    for host in "abc":
        lost = [sample["lost"] for sample in taken if sample["host"] == host]
        assert sum(lost) > 0 and len(lost) + sum(lost) == 3000


@pytest.mark.parametrize("limit, count", [("--once", 1), ("-n 3", 3), ("--duration 2", 2)])
def test_a_replays_limits_are_for_each_host(tmp_path, limit, count):
    hosts = {"a": steady(320), "b": lambda second: [None if second else 320], "c": steady(320)}
    (tmp_path / "hosts").write_text(recording(hosts, 9))
    done = run("--replay", tmp_path / "hosts", "--json", "--check", *limit.split(), status=3)
    assert collections.Counter(json.loads(line)["host"] for line in done.stdout.splitlines()) == {
        "a": count, "b": count, "c": count}
    assert "fault on b mlx5_0/1: link_down" in done.stderr


def test_a_host_that_cannot_be_read_is_an_event(tmp_path):
    cluster = Cluster(tmp_path / "cluster")
    cluster.script(dead="echo 'No route to host' >&2; exit 255")
    event, = events(*cluster.options("dead"), "--once", status=1)
    assert event.items() >= {"host": "dead", "id": "unreachable", "change": "raised",
                             "device": None, "message": "No route to host"}.items()


def random_connection(chance, name, first_s):
    """What a host sends before ssh ends: rails that go down, idle and come back, maybe damaged."""
    spells = [[chance.choice([320, 320, 320, 0, None]) for _ in range(4)] for _ in range(4)]
    lines = recording({name: lambda second: spells[min(second // 8, 3)]}, 30, last=False,
                      boot_s=first_s).splitlines(keepends=True)
    for number in chance.sample(range(8, len(lines)), chance.choice([0, 0, 3])):
        lines[number] = chance.choice(["", "junk\n", lines[number].replace("4", "5", 1)])
    return "".join(lines)


@pytest.mark.parametrize("seed", range(3))
def test_a_viewer_and_its_recording_agree_over_reconnects_and_damage(tmp_path, seed):
    """tests/unit/test_routes.c tries many more clusters, without the processes."""
    def by_host(log):
        return {host: [{**event, "source": None} for event in log if event["host"] == host]
                for host in "abc"}

    def own(log):
        return [(event["time"], event["device"], event["id"], event["change"]) for event in log]

    chance, cluster = random.Random(seed), Cluster(tmp_path / "cluster")
    for host in "abc":
        for call in 1, 2:
            (cluster.folder / f"{host}.{call}").write_text(
                random_connection(chance, host, chance.randrange(10**6)))
        cluster.script(**{host: f"cat {host}.$(wc -l <{host}.pids) || exec sleep 100; exit"})
    with open(tmp_path / "log", "w") as output, subprocess.Popen(
            command(*cluster.options("a,b,c"), "--events", "--json", "--record", tmp_path / "run"),
            stdout=output, stderr=subprocess.DEVNULL) as viewer:
        wait_until(lambda: all(len(cluster.pids(host)) >= 3 for host in "abc"), "two reconnects")
        viewer.send_signal(signal.SIGTERM)
    live = by_host(list(map(json.loads, (tmp_path / "log").read_text().splitlines())))
    assert live == by_host(events("--replay", tmp_path / "run", status=None))
    for host, log in live.items():
        log, first = ([event for event in some if event["id"] not in ("host_differs", "idle_rail")]
                      for some in (log, events("--replay", cluster.folder / f"{host}.1",
                                               status=None)))
        assert first and own(log[:len(first)]) == own(first)
        assert changes(log[len(first):][:2]) == [("raised", "unreachable"),
                                                 ("cleared", "unreachable")]


def test_a_host_that_fails_after_the_others_have_ended_is_in_their_output(tmp_path):
    cluster = Cluster(tmp_path / "cluster")
    cluster.send("a", recording({"a": steady(320)}, 1))
    cluster.script(late="until [ -f a.pids ] && ! kill -0 $(cat a.pids); do sleep .1; done; exit 9")
    sample, = samples(*cluster.options("a,late"), "--once", status=1)
    assert sample["unread_hosts"] == ["late"]
    assert changes(sample["events"]) == [("raised", "unreachable")]


def test_the_log_of_hosts_that_all_fail_reaches_its_file(tmp_path):
    cluster = Cluster(tmp_path / "cluster")
    cluster.script(dead="exit 255")
    with running(*command(*cluster.options("dead"), "--events", "-o", tmp_path / "log")):
        wait_until(lambda: (tmp_path / "log").exists()
                   and "unreachable" in (tmp_path / "log").read_text(), "the event")


def test_the_demos_log_says_that_it_is_simulated():
    args = "--demo", "--events", "--once", "-i", "10ms", "--expect-ports", 99
    assert run(*args).stdout.startswith("DEMO")
    assert run(*args, "-f", "csv").stdout.endswith(",demo\n")


@pytest.mark.parametrize("args, status", [("--once", 3), ("--duration 2", 3), ("-d mlx5_1", 3),
                                          ("-d mlx5_2", 1)])
def test_limits_and_filters_reach_every_joined_recording(tmp_path, args, status):
    (tmp_path / "both").write_text(recording({"a": steady(320)}, 30) + recording(
        {"b": lambda second: [320, None if second else 320]}, 30))
    run("--replay", tmp_path / "both", "--check", *args.split(), status=status)


def test_a_replay_that_stops_early_is_judged_like_a_live_run(tmp_path):
    text = recording({"a": steady(320, 320)}, 30)
    (tmp_path / "damaged").write_text(text.replace("mlx5_1", "mlx5_2"))
    assert "damaged" in run("--replay", tmp_path / "damaged", "--once", "--check", status=1).stderr
    (tmp_path / "unread").write_text(story(9, unread=range(9)))
    run("--replay", tmp_path / "unread", "--once", "--check=warning", status=3)


def test_a_lost_or_damaged_header_accuses_nobody(tmp_path):
    sound = recording({"a": steady(320)}, 3)
    spare = recording({"b": steady(None, 320)}, 30, boot_s=2000, first_words=0)
    for text in (sound + spare.split("\n", 1)[1],
                 sound.replace('"version":1', '"version":1,"expect_ports":8')):
        (tmp_path / "run").write_text(text)
        run("--replay", tmp_path / "run", "--check", status=1)


def test_a_check_prints_the_last_sample_of_a_host_that_died(tmp_path):
    cluster = Cluster(tmp_path / "cluster")
    cluster.send("a", recording({"a": lambda second: [None if second else 320]}, 3, last=False))
    sample, = samples(*cluster.options("a"), "--check", status=3)
    assert {("raised", "link_down"), ("raised", "unreachable")} <= set(changes(sample["events"]))
    assert sample["unread_hosts"] == ["a"]


def test_damage_on_the_way_from_a_host_is_told_live_and_in_the_recording(tmp_path):
    cluster = Cluster(tmp_path / "cluster")
    lines = recording({"a": steady(320)}, 9).splitlines(keepends=True)
    cluster.send("a", "".join(lines[:6] + lines[7:]))
    live = events(*cluster.options("a"), "-n", 9, "--record", tmp_path / "run", status=1)
    assert changes(live) == [("noted", "damaged")]
    assert changes(events("--replay", tmp_path / "run", status=1)) == changes(live)
    text = run("--replay", tmp_path / "run", "-f", "prometheus", status=1).stdout
    assert 'rdmatop_host_up{host="a"} 1' in text


def differing(text):
    return sorted({event["host"] for event in events("--replay", "-", input=text)
                   if event["id"] == "host_differs"})


def lacks_a_rail(*during):
    return lambda second: (100, 100, 100, None if second in range(*during) else 100)


@pytest.mark.parametrize("spans", [[(10, 20)] * 4, [(1, 20)] * 2, [(0, 20)] * 3,
                                   [(10, 22), (11, 20), (12, 20), (12, 21)]])
def test_a_rail_that_all_hosts_lose_and_regain_makes_none_differ(spans):
    assert differing(recording({f"n{at}": lacks_a_rail(*span) for at, span in enumerate(spans)},
                               30)) == []


@pytest.mark.parametrize("odd, others", [((10, 20), (0,)), ((10, 30), (10, 15))])
def test_a_host_that_alone_lacks_a_rail_differs(odd, others):
    assert differing(recording({name: lacks_a_rail(*odd if name == "b" else others)
                                for name in "abcd"}, 30)) == ["b"]


def test_hosts_whose_recordings_have_ended_are_no_expectation(tmp_path):
    for name, seconds in zip("abcde", (5, 5, 5, 120, 120)):
        (tmp_path / name).write_text(recording({name: lacks_a_rail(100, 200)}, seconds))
    assert "host_differs" not in run("--replay", *tmp_path.iterdir(), "--events").stdout
