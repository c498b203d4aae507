"""Miscabled rails without a plan, and switches and their links as a job's suspects."""
import json
import random

import pytest

from support import alarms, run, samples
from support.fleets import Host, fleet
from support.jobs import bursts, job, scripted
from support.recording import FIRST_COUNTER, HEADER, START_S, seal

OF_SWITCH, LEADS_TO_SWITCH, WIDE_ERRORS = 1 << 22, 1 << 23, 1 << 26
SLOW_FROM, SECONDS = 30, 55


def by_rail(host, rail):
    return f"leaf{rail}"


def by_rail_and_pair(host, rail):
    return f"leaf{rail}{'ab'[host // 2]}"


def plan(folder, switch_of):
    (folder / "plan.csv").write_text("host,device,switch,port\n" + "".join(
        f"gpu{host + 1:02},mlx5_{rail},{switch_of(host, rail)},{10 * rail + host + 1}\n"
        for host in range(4) for rail in range(3)))
    return "--cabling", folder / "plan.csv"


def suspects(*args, **options):
    report, = samples("--diagnose", *args, **options)
    return [suspect for episode in report["episodes"] for suspect in episode["suspects"]]


def names(found):
    return [(suspect["host"], suspect["device"]) for suspect in found]


def hang(broken):
    """The links of these ports drop as the traffic stops."""
    traffic = bursts(40, 3, stop=10)
    return scripted(40, lambda host, rail: traffic[rail],
                    totals=lambda host, rail, now: (int((host, rail) in broken and now >= 10), 0))


@pytest.mark.parametrize("broken, switch_of, expected", [
    ({(host, 1) for host in range(4)}, by_rail, [("leaf1", None)]),
    ({(0, 1), (1, 1)}, by_rail_and_pair, [("leaf1a", None)]),
    ({(0, 1), (2, 1)}, by_rail_and_pair, [("gpu01", "mlx5_1"), ("gpu03", "mlx5_1")]),
    ({(0, 1), (0, 2)}, lambda *_: "only", [("gpu01", "mlx5_1"), ("gpu01", "mlx5_2")]),
])
def test_links_that_fail_together_name_their_one_switch(tmp_path, broken, switch_of, expected):
    found = suspects("--replay", "-", *plan(tmp_path, switch_of), input=hang(broken))
    assert names(found) == expected
    assert all(own["neighbor"]["name"] for own in found if own["device"])


@pytest.fixture(scope="module")
def slow_rail(tmp_path_factory):
    path = tmp_path_factory.mktemp("job") / "job.rec"
    path.write_text(job(SECONDS, slow_from=SLOW_FROM))
    return path


@pytest.mark.parametrize("switch_of, expected", [
    (by_rail, [("leaf1", None)]), (by_rail_and_pair, []), (lambda *_: "only", [])])
def test_a_slow_rail_names_a_switch_of_its_own(tmp_path, slow_rail, switch_of, expected):
    cabling = plan(tmp_path, switch_of)
    assert names(suspects("--replay", slow_rail, *cabling)) == expected
    metrics = run("--replay", slow_rail, *cabling, "--bursts", "-f", "prometheus").stdout
    assert [line for line in metrics.splitlines() if line.startswith("rdmatop_job_suspect")] == [
        f'rdmatop_job_suspect{{host="{host}",device=""}} 1' for host, _ in expected]


def test_a_cause_on_a_host_is_not_laid_on_its_switch(tmp_path):
    found = suspects("--replay", "-", *plan(tmp_path, by_rail),
                     input=job(SECONDS, slow_from=SLOW_FROM, narrow=2))
    assert names(found) == [("gpu03", "mlx5_1")]


def test_errors_that_the_far_end_counts_name_that_switch_port():
    traffic = bursts(SECONDS, 3, slow_from=SLOW_FROM)

    def totals(host, rail, now):
        return 0, round(140 * max(now - SLOW_FROM, 0)) * ((host, rail) == (2, 1))

    lines = [{key: value for key, value in json.loads(line).items() if key not in ("n", "crc")}
             for line in scripted(SECONDS, lambda host, rail: traffic[rail], interval_s=0.05,
                                  totals=totals).splitlines()]
    for line in lines:
        if line["type"] == "port":
            line["counters"][3] = ["neighbor", "neighbor_symbol_error"]
            line["facts"] = {"neighbor_name": f"leaf{line['id']}",
                             "neighbor_port": str(15 + line["h"])}
    text = run("--replay", "-", "--diagnose", input=seal(lines)).stdout
    assert ("Suspect: leaf1 port 17. It is the far end of gpu03 mlx5_1: "
            "neighbor_symbol_error at 140/s") in text
    assert "Until then, drain gpu03." in text


def fabric(switch_of, bad, since, times=range(0, SECONDS + 1, 2)):
    """Each leaf has its hosts, and port 20 to the spine. One port has symbol errors."""
    links = {"spine": {}}
    for host in range(4):
        for rail in range(3):
            leaf = links.setdefault(switch_of(host, rail), {})
            leaf[1 + host] = f"gpu{host + 1:02} mlx5_{rail}", 1
    for number, leaf in enumerate(sorted(set(links) - {"spine"}), 1):
        links[leaf][20], links["spine"][number] = ("spine", number), (leaf, 20)
    lines = [{**HEADER, "hosts": len(links)}]
    for index, (name, own) in enumerate(links.items()):
        lines.append({"type": "host", "h": index, "name": name, "source": "live"})
        lines += [{"type": "port", "h": index, "id": number, "device_id": 1, "port": number,
                   "device": "port", "link_layer": "InfiniBand",
                   "counters": [["pma", "symbol_error"]],
                   "flags": OF_SWITCH | WIDE_ERRORS | LEADS_TO_SWITCH * (" " not in far),
                   "facts": {"neighbor_name": far, "neighbor_port": str(far_port)}}
                  for number, (far, far_port) in own.items()]
    lines += [{"type": "frame", "h": index, "t": (9000 + now) * 10**9, "at": now * 10**9,
               "wall": str((START_S + now) * 10**9),
               "ports": [[number, 0, [0, 0, 4, 5, 400000, 4],
                          [0, FIRST_COUNTER,
                           140 * max(now - since, 0) * ((name, number) == bad)]]
                         for number in own]}
              for now in times
              for index, (name, own) in enumerate(links.items())]
    return seal(lines)


@pytest.mark.parametrize("switch_of, bad, since, expected", [
    (by_rail_and_pair, ("leaf1b", 20), SLOW_FROM, [("leaf1b", "port 20")]),
    (by_rail_and_pair, ("spine", 4), SLOW_FROM, [("spine", "port 4")]),
    (by_rail_and_pair, ("leaf1b", 3), SLOW_FROM, [("leaf1b", "port 3")]),
    (by_rail_and_pair, ("leaf2b", 20), SLOW_FROM, []),
    (by_rail, ("leaf1", 20), SLOW_FROM, []),
    (by_rail_and_pair, ("leaf1b", 20), -100, []),
])
def test_a_fabrics_recording_names_a_bad_link_that_the_slow_rail_uses(
        tmp_path, slow_rail, switch_of, bad, since, expected):
    (tmp_path / "fabric.rec").write_text(fabric(switch_of, bad, since))
    report, = samples("--diagnose", "--replay", slow_rail, tmp_path / "fabric.rec")
    slow, = (episode for episode in report["episodes"] if episode["id"] == "slow_rail")
    assert names(slow["suspects"]) == expected
    assert [own["hosts"] for own in report["jobs"]] == [["gpu01", "gpu02", "gpu03", "gpu04"]]
    assert "leaf" not in " ".join(report["unseen"])


@pytest.mark.parametrize("watched_from, since, expected", [
    (0, 90, []), (90, 0, [("leaf1b", "port 20")])])
def test_a_link_that_was_sound_after_the_rail_slowed_is_not_named(
        tmp_path, watched_from, since, expected):
    (tmp_path / "job.rec").write_text(job(110, slow_from=SLOW_FROM))
    (tmp_path / "fabric.rec").write_text(
        fabric(by_rail_and_pair, ("leaf1b", 20), since, range(watched_from, 111, 2)))
    assert names(suspects("--replay", tmp_path / "job.rec", tmp_path / "fabric.rec")) == expected


@pytest.fixture(scope="module")
def node():
    return Host("--demo", "-x", "mlx5_8")


def at_random(seed):
    return lambda host, rail: "leaf" + str(
        random.Random(f"{seed} {host} {rail}").randrange(2 + seed % 5))


def swapped(host, rail):
    return f"leaf{rail ^ 1 if host == 5 and rail in (2, 3) else rail}"


@pytest.mark.parametrize("switch_of, expected", [
    (swapped, {"gpu5": {"mlx5_2/1", "mlx5_3/1"}}),
    (lambda host, rail: f"unit{host // 4}{swapped(host, rail)}",
     {"gpu5": {"mlx5_2/1", "mlx5_3/1"}}),
    (lambda host, rail: f"leaf{(rail ^ 2 if host == 5 and rail in (1, 3) else rail) // 2}",
     {"gpu5": {"mlx5_1/1", "mlx5_3/1"}}),
    (by_rail, {}),
    (lambda host, rail: f"unit{host == 7}leaf{rail}", {}),
    (lambda host, rail: f"rack{host // 4 + ((host, rail) == (0, 3))}", {}),
    *((at_random(seed), {}) for seed in range(15)),
])
def test_without_a_plan_only_a_pattern_shows_a_wrong_cable(node, switch_of, expected):
    hosts = {f"gpu{number}": node.copy(*node.parts) for number in range(8)}
    for number, host in enumerate(hosts.values()):
        for rail in range(8):
            host.parts[f"mlx5_{rail}/1"].facts.update(neighbor_name=switch_of(number, rail),
                                                      neighbor_port=str(number + 1))
    last = {sample["host"]: sample for sample in samples("--replay", "-", input=fleet(hosts, 3))}
    found = {name: {label for label, ids in alarms(sample).items() if "miscabled" in ids}
             for name, sample in last.items()}
    assert {name: labels for name, labels in found.items() if labels} == expected
