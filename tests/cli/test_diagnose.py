"""--bursts and --diagnose, on recordings with known answers and on the demo."""
import csv
import io
import json
import os
import signal
import statistics
import subprocess

import pytest

from support import ROOT, command, findings, ports, run, samples, wait_until
from support.cluster import Cluster
from support.jobs import BUSY_GBPS, bursts, job, rank, scripted
from support.recording import HEADER, HOST, START_S, frame, port, seal, story

ALL = ["gpu01", "gpu02", "gpu03", "gpu04"]
UTC = {**os.environ, "TZ": "UTC"}
STORIES = {
    "healthy": dict(seconds=30),
    "narrow": dict(seconds=40, slow_from=15, narrow=2),
    "slow_rail": dict(seconds=40, slow_from=15),
    "straggler": dict(seconds=45, longer_from=15),
    "silent": dict(seconds=45, stop=10),
}


@pytest.fixture(scope="module")
def stories(tmp_path_factory):
    folder = tmp_path_factory.mktemp("stories")
    for name, plan in STORIES.items():
        (folder / name).write_text(job(**plan))
    return folder


def diagnose(*args, **options):
    report, = samples("--diagnose", *args, **options)
    return report


def diagnose_text(text, *args, **options):
    return diagnose("--replay", "-", *args, input=text, **options)


def episodes(report):
    return {each["id"]: each for each in report["episodes"]}


def suspects(episode):
    return [(suspect["host"], suspect["device"]) for suspect in episode["suspects"]]


def test_a_healthy_job_has_its_figures_and_no_episode(stories):
    report = diagnose("--replay", stories / "healthy", "--check=warning")
    assert {key: report[key] for key in ("version", "type", "source", "from", "to", "hosts",
                                         "unread_hosts", "episodes")} == {
        "version": 1, "type": "diagnosis", "source": "replay", "from": "2027-01-15T08:00:00Z",
        "to": "2027-01-15T08:00:30Z", "hosts": ALL, "unread_hosts": [], "episodes": []}
    found, = report["jobs"]
    assert (found["job"], found["hosts"]) == (None, ALL)
    assert [found["step_s"], found["busy_share"], found["busy_gbps"]] == pytest.approx(
        [1, 0.4, BUSY_GBPS], rel=0.05)
    assert not any("Too few" in line for line in report["unseen"])


def test_a_narrow_link_is_the_suspect_of_its_slow_rail(stories):
    report = diagnose("--replay", stories / "narrow", "--check=warning", status=3)
    assert list(episodes(report)) == ["slow_rail", "pcie_degraded"]
    slow = report["episodes"][0]
    assert (slow["severity"], slow["hosts"], slow["devices"], slow["until"]) == (
        "warning", ALL, ["mlx5_1"], None)
    assert "2027-01-15T08:00:14Z" <= slow["since"] <= "2027-01-15T08:00:17Z"
    assert suspects(slow) == [("gpu03", "mlx5_1")] and "x8" in slow["suspects"][0]["why"]
    assert [slow["evidence"][key] for key in ("busy_gbps", "other_rails_gbps")] == pytest.approx(
        [BUSY_GBPS / 2, BUSY_GBPS], rel=0.02)


def test_the_report_opens_with_the_verdict(stories):
    lines = run("--replay", stories / "narrow", "--diagnose", env=UTC).stdout.splitlines()
    assert lines[0].startswith("Steps take 1.4 s, up from 1.0 s since 08:00:1")
    assert lines[0].endswith("Rail mlx5_1 is the limit: 180 Gb/s while busy, against 360 on the "
                             "others.")
    assert lines[1].startswith("Suspect: gpu03 mlx5_1. PCIe runs at 32 GT/s x8")
    assert any(line.startswith("  warning slow_rail on gpu[01-04] mlx5_1, ") for line in lines)
    assert lines.index("Jobs") < lines.index("Episodes") < lines.index("Not seen")


def test_without_evidence_nobody_is_accused(stories):
    slow, = diagnose("--replay", stories / "slow_rail")["episodes"]
    assert (slow["id"], slow["devices"], slow["suspects"]) == ("slow_rail", ["mlx5_1"], [])
    assert "This rail, host unknown." in run("--replay", stories / "slow_rail", "--diagnose").stdout


def with_odd_pfc(text, host, device, from_s=0):
    """Every port has PFC on priority 3, but for one from that second on."""
    lines, start_ns = [], None
    for line in map(json.loads, text.splitlines()):
        del line["n"], line["crc"]
        if line["type"] == "port":
            line["facts"] = {"pfc": "3"}
            if (line["h"], line["device"]) == (host, device):
                sound_id, unsaid = line["id"], [{**line, "id": 99, "facts": {"pfc": "off"}}]
        if line["type"] == "frame" and line["h"] == host:
            start_ns = start_ns or int(line["t"])
            for entry in line["ports"]:
                if entry[0] == sound_id and int(line["t"]) - start_ns >= from_s * 10**9:
                    entry[0], lines, unsaid = 99, lines + unsaid, []
        lines.append(line)
    return seal(lines)


@pytest.mark.parametrize("story, verdict, device, from_s, named", [
    ("slow_rail", "slow_rail", "mlx5_1", 0, True), ("slow_rail", "slow_rail", "mlx5_2", 0, False),
    ("straggler", "job_slowed", "mlx5_1", 15, False)])
def test_a_difference_is_a_clue_where_and_when_it_fits(stories, story, verdict, device, from_s,
                                                       named):
    report = diagnose_text(with_odd_pfc((stories / story).read_text(), 2, device, from_s))
    assert set(episodes(report)) == {verdict, "config_differs"}
    assert suspects(episodes(report)[verdict]) == [("gpu03", device)] * named


@pytest.mark.parametrize("from_s, named", [(15, [("gpu03", "GPU1")]), (0, [])])
def test_a_gpu_that_began_to_differ_as_the_steps_grew_is_their_suspect(from_s, named):
    def gpus(host, index, now):
        return {"lanes": 4 if (host, index) == (2, 1) and now >= from_s else 16}

    traffic = bursts(45, 3, longer_from=15)
    report = diagnose_text(scripted(45, lambda host, rail: traffic[rail], gpus=gpus))
    assert suspects(episodes(report)["job_slowed"]) == named


def test_after_a_hang_a_difference_on_the_failed_rail_is_a_clue():
    text = job(5, interval_s=1, stop=0, ranks=lambda host, rail: [(rank(host, rail), rail == 1)])
    for device, named in ("mlx5_1", [("gpu03", "mlx5_1")]), ("mlx5_2", []):
        assert suspects(episodes(diagnose_text(with_odd_pfc(text, 2, device)))[
            "job_stalled"]) == named


def test_longer_steps_on_sound_rails_are_not_the_network(stories):
    slowed, = diagnose("--replay", stories / "straggler")["episodes"]
    assert (slowed["id"], slowed["suspects"]) == ("job_slowed", [])
    assert slowed["evidence"] == pytest.approx({"step_s": 1.3, "usual_step_s": 1}, rel=0.02)
    assert "not the network" in slowed["message"]


def test_silence_alone_is_an_info_and_only_after_half_a_minute(stories):
    stalled, = diagnose("--replay", stories / "silent", "--check=warning")["episodes"]
    assert (stalled["id"], stalled["severity"]) == ("job_stalled", "info")
    early = diagnose("--replay", stories / "silent", "--duration", 35)
    assert not early["episodes"] and any("has stopped" in line for line in early["unseen"])


def test_only_bursts_or_diagnose_let_a_job_fail_a_check(stories):
    replay = "--replay", stories / "slow_rail"
    run(*replay, "-q", "--check=warning")
    assert "slow_rail" not in run(*replay, "-f", "prometheus").stdout
    failed = run(*replay, "-q", "--check=warning", "--bursts", status=3).stderr
    assert failed.count("slow_rail") == 1
    run(*replay, "-q", "--check=warning", "--bursts", "--severity", "slow_rail=info")
    metrics = run(*replay, "-f", "prometheus", "--bursts").stdout
    assert 'rdmatop_finding{host="gpu02",id="slow_rail",severity="warning"} 1' in metrics
    assert 'rdmatop_port_busy_bytes_per_second{host="gpu01",device="mlx5_0",port="1"} 4' in metrics


def test_a_verdict_is_on_every_host_and_in_the_log(stories):
    taken = samples("--replay", stories / "slow_rail", "--bursts")
    assert [findings(sample) for sample in taken[-4:]] == [{"slow_rail": "warning"}] * 4
    assert sorted(event["host"] for sample in taken for event in sample["events"]) == ALL


def test_a_short_interval_gives_the_figures_of_bursts(stories):
    replay = "--replay", stories / "healthy", "--duration", 5
    last = samples(*replay, "--bursts")[-1]["ports"][0]
    keys = "busy_share", "busy_gbps", "tx_peak_gbps", "rx_peak_gbps"
    assert [last[key] for key in keys] == pytest.approx([0.4] + [BUSY_GBPS] * 3, rel=0.01)
    assert [samples(*replay)[-1]["ports"][0][key] for key in keys] == [None] * 4
    rows = list(csv.DictReader(io.StringIO(run(*replay, "--bursts", "-f", "csv").stdout)))
    assert tuple(rows[-1])[-4:] == keys and float(rows[-1]["busy_gbps"]) == pytest.approx(BUSY_GBPS)
    assert "BUSY Gb/s" in run(*replay, "--bursts").stdout and "BUSY" not in run(*replay).stdout


def test_slow_reads_give_no_figures_and_no_false_step():
    report = diagnose_text(job(120, interval_s=1.2, longer_from=40, slow_from=80))
    slowed, = report["episodes"]
    assert slowed["id"] == "job_slowed" and "network" not in slowed["message"]
    assert slowed["evidence"]["fall"] == pytest.approx(1 - 1 / 1.7, abs=0.03)
    assert [report["jobs"][0][key] for key in ("step_s", "busy_share", "busy_gbps")] == [None] * 3
    assert any("too slow to show bursts" in line for line in report["unseen"])


def test_against_an_earlier_run(stories):
    replay = "--replay", stories / "slow_rail", "--against", stories / "healthy"
    earlier, = diagnose(*replay)["against"]
    assert earlier["step_s"] == pytest.approx(1, rel=0.02)
    assert earlier["rails"][1] == pytest.approx(
        {"device": "mlx5_1", "tx_bytes": 4 * 30 * 18e9, "rx_bytes": 4 * 30 * 18e9,
         "step_bytes": 36e9, "busy_gbps": BUSY_GBPS, "errors": 0}, rel=0.02)
    text = run(*replay, "--diagnose").stdout
    assert "are 40% longer: 1.4 s, and 1.0 s then. Rail mlx5_1 has lost most" in text
    assert "No such file" in run("--demo", "--diagnose", "--against", "none", status=1).stderr


# The ranks of a job that hung before we came, the totals, and who is to be named.
LATE = {
    "stopped": (lambda host, rail: [(rank(host, rail, halt=int((host, rail) == (1, 2))), False)],
                {}, [("gpu02", None)]),
    "all stopped": (lambda host, rail: [(rank(host, rail, halt=1), False)], {}, []),
    "flapped": (lambda host, rail: [(rank(host, rail), (host, rail) == (1, 2))],
                {(2, 2): (9, 0), (0, 0): (1, 3)}, [("gpu03", "mlx5_2")]),
    "flapped on another rail": (lambda host, rail: [(rank(host, rail), (host, rail) == (1, 2))],
                                {(2, 0): (9, 0)}, []),
    "unlisted": (lambda host, rail: None if host == 1 else [(rank(host, rail), host == 0)],
                 {(2, 2): (9, 0)}, []),
    "gone": (lambda host, rail: [] if host == 1 else [(rank(host, rail), host == 0)],
             {(2, 2): (9, 0)}, [("gpu02", None)]),
}


@pytest.mark.parametrize("case", LATE)
def test_someone_who_comes_after_a_hang_gets_an_answer(case):
    ranks, totals, named = LATE[case]
    report = diagnose_text(job(5, interval_s=1, stop=0, ranks=ranks, totals=totals))
    stalled, = report["episodes"]
    assert (stalled["id"], stalled["severity"]) == ("job_stalled", "warning")
    assert suspects(stalled) == named and report["jobs"][0]["job"] == "77"


def test_old_totals_on_idle_hosts_are_shown_and_accuse_nobody():
    text = job(5, interval_s=1, stop=0, totals={(2, 2): (9, 0), (1, 1): (1, 20)})
    report = diagnose_text(text)
    assert not report["episodes"] and report["outliers"] == [
        {"host": "gpu03", "device": "mlx5_2", "counter": "link_downed", "total": 9, "usual": 0}]
    assert "gpu03 mlx5_2" in run("--replay", "-", "--diagnose", input=text).stdout.split("\n")[1]


def test_a_kernel_at_risk_says_what_processes_would_add():

    text = seal([HEADER, HOST, port(), *({**frame(second, [0] * 4), "qp_race": True}
                                         for second in range(3))])
    assert any("--processes takes that risk" in line for line in diagnose_text(text)["unseen"])


def test_a_hosts_name_stays_text():
    text = job(2, names='a"\x1b[2J{}')
    assert diagnose_text(text)["hosts"][0] == 'a"?[2J1'
    assert "\x1b" not in run("--replay", "-", "--diagnose", input=text).stdout


def test_bursts_survive_a_recording(tmp_path):
    live = samples("--demo=healthy", "--bursts", "-n", 3, "-i", 0.5, "--record", tmp_path / "rec")
    replayed = samples("--replay", tmp_path / "rec")
    assert len(live) == len(replayed) == 48
    for key in "busy_share", "busy_gbps", "tx_peak_gbps":
        assert [ports(sample)["mlx5_0/1"][key] for sample in replayed] == pytest.approx(
            [ports(sample)["mlx5_0/1"][key] for sample in live], rel=1e-3)
    assert statistics.mean(ports(sample)["mlx5_0/1"]["busy_gbps"] for sample in live[:16]
                           ) == pytest.approx(372, rel=0.01)


def test_a_command_is_diagnosed_and_keeps_its_status():
    done = run("--demo", "--diagnose", "--json", "--", "sh", "-c", "sleep 0.3; exit 7", status=7)
    assert json.loads(done.stderr)["type"] == "diagnosis" and not done.stdout


def test_an_interrupt_still_gives_the_report(tmp_path):
    with subprocess.Popen(command("--demo", "--diagnose", "--record", tmp_path / "rec"),
                          stdout=subprocess.PIPE, text=True) as process:
        wait_until(lambda: any("frame" in path.read_text() for path in tmp_path.iterdir()),
                   "a frame")
        process.send_signal(signal.SIGINT)
        assert "Not seen" in process.communicate(timeout=30)[0]


def test_an_unread_host_is_named_and_an_older_one_is_told_to_upgrade(tmp_path):
    cluster = Cluster(tmp_path / "cluster")
    cluster.script(dead="exit 255", old='command="$command --not-yet"')
    done = run(*cluster.options("new,old,dead"), "--demo", "--diagnose", "--json", "--duration",
               1.1, status=1)
    report = json.loads(done.stdout)
    assert (report["hosts"], report["unread_hosts"]) == (["new", "old", "dead"], ["old", "dead"])
    assert "old: another version of rdmatop refuses our options: upgrade" in done.stderr


def test_once_opens_with_a_line_for_each_host_in_their_order(tmp_path):
    cluster = Cluster(tmp_path / "cluster")
    cluster.script(z="sleep 0.3", dead="echo 'No route to host' >&2; exit 255")
    lines = run(*cluster.options("z,dead,a"), "--demo", "--once", "-i", 0.1,
                status=1).stdout.splitlines()
    assert [line.split()[:2] for line in lines[:4]] == [
        ["HOST", "STATE"], ["z", "ok"], ["dead", "unreachable"], ["a", "ok"]]
    assert lines[2].endswith("No route to host")
    assert [line.split()[0] for line in lines if "DEMO" in line] == ["z", "a"]


def test_exec_passes_separate_words_and_no_shell(tmp_path):
    script = tmp_path / "reach"
    script.write_text('#!/bin/sh\nprintf "%s\\n" "$@" >"${0%/*}/words"; shift 2; exec "$@"\n')
    script.chmod(0o755)
    sample, = samples("--hosts", "pod-1", "--exec", f"{script} 'name={{}};{{}}' --", "--demo",
                      "--remote-path", ROOT / "rdmatop", "--once", "-i", 0.1, "-x", "$(x) y")
    words = (tmp_path / "words").read_text().splitlines()
    assert sample["host"] == "pod-1" and words[:2] == ["name=pod-1;pod-1", "--"]
    assert words[2:5] == [str(ROOT / "rdmatop"), "--record", "-"] and "--exclude=$(x) y" in words


@pytest.mark.parametrize("args, said", [
    ("--hosts a --exec srun", "needs a {}"), ("--exec {}", "without --hosts"),
    ("--hosts a --exec {} --ssh ssh", "do not go together"), ("--job 1;2", "job's id"),
    ("--job=-1", "job's id"), ("--job 1 --hosts a", "do not go together"),
    ("--against x", "without --diagnose"), ("--diagnose -f csv", "table or json"),
    ("--bursts=1s", "to 250ms"), ("--bursts 5ms", "--bursts=5ms"), ("--demo=x", "slow-rail"),
    ("--demo hang", "--demo=hang"), ("--demo=hang --hosts a", "hosts of its own")])
def test_usage(args, said):
    assert said in run(*args.split(), status=2).stderr


def test_a_replay_judges_jobs_if_its_run_did(stories, tmp_path):
    """Here the frames are the reads, so they hold no bursts to tell by."""
    lines = [json.loads(line) for line in (stories / "narrow").read_text().splitlines()]
    for line in lines:
        del line["n"], line["crc"]
    (tmp_path / "file").write_text(seal(
        {**line, "with_bursts": True} if line["type"] == "frame" else line for line in lines))
    run("--replay", tmp_path / "file", "--record", f"{tmp_path}/folder/")
    judged = samples("--replay", stories / "narrow", "--bursts", "--events")
    assert "slow_rail" in [event["id"] for event in judged]
    assert "slow_rail" not in run("--replay", stories / "narrow", "--events").stdout
    for name in "file", "folder":
        assert samples("--replay", tmp_path / name, "--events") == judged
        assert "slow_rail" in run("--replay", tmp_path / name, "--from=-2s", "--check=warning",
                                  status=3).stderr
    run("--demo", "--bursts", "-i10ms", "-n2", "--record", tmp_path / "live")
    assert (tmp_path / "live").read_text().count('"with_bursts":true') == 3


def test_a_gap_is_not_counted_as_watched(tmp_path):
    for name, start_s in ("a", START_S), ("b", START_S + 3600):
        (tmp_path / name).write_text(story(20, start_s=start_s))
    text = run("--replay", tmp_path, "--diagnose").stdout
    assert "Watched 1 host for 40s from" in text
    assert "A part of the time is missing on node17" in text
    assert "is missing" not in run("--replay", tmp_path / "a", "--diagnose").stdout
