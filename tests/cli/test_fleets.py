"""--prometheus on the past, against real servers. Each case is a `cluster` label of one past."""
import contextlib
import json
import re
import time

import pytest

import support
from support import ports
from support.metrics import free_port
from support.servers import GBPS, Past, gateway, prometheus, victoria_metrics, without_proxy
from support.terminal import Terminal

START = int(time.time()) // 7200 * 7200 - 7200 + 600
PERIOD = "--from", f"@{START + 120}", "--to", f"@{START + 480}"
ODD_NAME = 'a.b|.*"}\\(é'
SECRET = "s3cr3t-t0ken"
STALLS = {"ends": {}, "one": {2: 680}, "two": {2: 680, 5: 681}, "late": {2: 680, 5: 920}}


def add_fleet(past, case, hosts=4, odd=None):
    """Hosts CASE1 and on, of which the second differs by `odd`."""
    for number in range(1, hosts + 1):
        past.node({"cluster": case, "instance": f"10.0.0.{number}:9100"}, f"{case}{number}",
                  phase=number * 1.125 % 15, **(odd if odd and number == 2 else {}))


def add_other_exporters(past):
    def add(case, job, instance, series, phase=0.0, when=lambda second: True):
        for name, labels, value in [("up", {}, 1), *series]:
            past.add(name, {"cluster": case, "job": job, "instance": instance, **labels}, value,
                     phase, when)

    port = {"device": "mlx5_0", "port": "1"}
    info = {**port, "link_layer": "Ethernet", "link_speed": "200 Gb/sec", "link_width": "4X",
            "netdev": "eth2", "pci_addr": "0000:1a:00.0", "is_vf": "false"}
    past.node({"cluster": "rdma", "instance": "10.0.0.1:9100"}, "roce1", ports=1, gbps=7)
    add("rdma", "rdma", "10.0.0.1:9879", [
        ("rdma_port_info", {**info, "state": "ACTIVE", "phys_state": "LinkUp"},
         lambda at: 1 if at < 400 else None),
        ("rdma_port_info", {**info, "state": "DOWN", "phys_state": "Disabled"},
         lambda at: 1 if at >= 400 else None),
        ("rdma_port_xmit_data_total", port, lambda at: 2**40 + int(at * 40 * GBPS / 4)),
        ("rdma_port_rcv_data_total", port, lambda at: 2**40 + int(at * 20 * GBPS / 4)),
        *((f"rdma_{name}_total", port, 0)
          for name in ("link_downed", "port_rcv_errors", "port_xmit_discards")),
        ("rdma_roce_pfc_pause_duration_total", {**port, "direction": "rx", "priority": "3"},
         lambda at: int(at * 500000))], phase=5)
    for case in "efa", "bare":
        add(case, "node", "10.0.0.1:9100", [
            (f"node_infiniband_{name}", {"device": "rdmap80s0", "port": "1"}, value)
            for name, value in {"state_id": 4, "rate_bytes_per_second": 100 * GBPS}.items()])
    add("efa", "efa", "10.0.0.1:9109", [
        (f"node_amazonefa_{name}", {"device": "rdmap80s0", "port": "1"},
         lambda at, gbps=gbps: int(at * gbps * GBPS))
        for name, gbps in {"tx_bytes": 30, "rx_bytes_total": 10, "rx_drops": 0}.items()],
        phase=3)
    add_fleet(past, "gpu", 3)
    for number, label in (1, "Hostname"), (2, "hostname"):
        gpu = {"gpu": "0", "device": "nvidia0", "modelName": "NVIDIA H100",
               "pci_bus_id": "00000000:3B:00.0", label: f"gpu{number}.example.org"}
        add("gpu", "dcgm", f"10.9.0.{number}:9400", [
            (f"DCGM_FI_DEV_{name}", gpu, value) for name, value in {
                "GPU_TEMP": 61, "GPU_UTIL": 97, "POWER_USAGE": 612.5, "FB_USED": 1024,
                "XID_ERRORS": lambda at, number=number: 79 if number == 2 and at > 300 else 13,
                "CLOCKS_EVENT_REASONS": 0x40 * (number - 1)}.items()], phase=7)


def add_stall(past, case, broken):
    """A job with steps of 2.3 s stops at 680 s. broken maps a host to when its link falls."""
    def sent(_, at):
        steps, rest = divmod(min(at, 680), 2.3)
        return 2**40 + int((steps * 0.6 + min(rest, 0.6)) * 380 * GBPS)

    for number in range(1, 9):
        past.node({"cluster": case, "instance": f"10.0.0.{number}:9100"}, f"n{number}",
                  phase=number * 3 % 8 * past.interval / 8, port_data_transmitted_bytes_total=sent,
                  port_data_received_bytes_total=sent,
                  port_packets_transmitted_total=lambda *when: sent(*when) // 4000,
                  port_packets_received_total=lambda *when: sent(*when) // 4000,
                  state_id=lambda device, at, falls=broken.get(number, 9999):
                  1 if device == 3 and at >= falls else 4)


def add_dead_hosts(past):
    """All of one job has been down for a while; and a dead target is later taken off the list."""
    add_fleet(past, "rack")
    earlier = Past(START - 3000, 150)
    for own, up in (earlier, True), (past, False):
        own.node({"cluster": "rack", "job": "rack2", "instance": "10.0.2.1:9100"}, "rack21",
                 ports=1, up=lambda at, up=up: up)
    past.series += earlier.series
    past.add("up", {"cluster": "rack", "job": "web", "instance": "10.0.3.1:80"}, 0)
    add_fleet(past, "removed", 2)
    past.add("up", {"cluster": "removed", "job": "node", "instance": "10.0.0.3:9100"}, 0,
             when=lambda at: at < 450)


def make_past():
    def between(first, last):
        return lambda at: not first <= at < last

    past = Past(START)
    add_fleet(past, "ok")
    add_fleet(past, "down", odd={"state_id": lambda device, at: 1 if device and at > 300 else 4})
    add_fleet(past, "flap", odd={"link_downed_total": lambda device, at: device and int(at > 300)})
    add_fleet(past, "dead", odd={"up": between(200, 400)})
    add_fleet(past, "gone", odd={"up": lambda at: False})
    add_fleet(past, "failing", odd={"works": between(200, 400)})
    add_fleet(past, "portless", odd={"works": lambda at: False})
    add_fleet(past, "missed", odd={"up": between(200, 215)})
    add_fleet(past, "torn", odd={"listed": lambda device, at: device or not 200 <= at < 215})
    add_fleet(past, "lost", odd={"listed": lambda device, at: device or at < 300})
    add_fleet(past, "reset", odd={"port_data_transmitted_bytes_total":
                                  lambda _, at: int(at % 300 * 100 * GBPS) + 2**40})
    errors = ["link_downed_total", "symbol_error_total", "port_errors_received_total",
              "port_discards_transmitted_total"]
    add_fleet(past, "dropped", odd=dict.fromkeys(errors, lambda *_: None))
    add_fleet(past, "thinned", odd={"port_discards_transmitted_total": lambda *_: None})
    add_fleet(past, "cut", odd=dict.fromkeys(errors, lambda _, at: 2 if at < 300 else None))
    add_fleet(past, "blink",
              odd=dict.fromkeys(errors, lambda _, at: None if 300 < at < 315 else 2))
    add_fleet(past, "flaps", odd={"link_downed_total": lambda device, at: at // 90 * (device == 1),
                                  "symbol_error_total": lambda device, at: at * 5 * (device == 2)})
    past.node({"cluster": "six", "instance": "[fd00::7]:9100"})
    add_fleet(past, "big", 12)
    for interval in 15, 60:
        own = Past(START - 480, 1080, interval)
        for case, broken in STALLS.items():
            add_stall(own, f"{case}{interval}", broken)
        past.series += own.series
    for replica, phase in ("a", 1), ("b", 6):
        past.node({"cluster": "twice", "instance": "10.0.0.1:9100", "replica": replica}, "twice1",
                  phase=phase)
    for number in 1, 2:
        past.node({"cluster": "clones", "instance": f"10.0.0.{number}:9100"}, "clone", phase=number)
    for name, gbps in (ODD_NAME, 50), ("a-b", 10):
        past.node({"cluster": "odd", "instance": f"{name}:9100"}, gbps=gbps)
    add_other_exporters(past)
    add_dead_hosts(past)
    return past


@pytest.fixture(scope="module")
def servers(tmp_path_factory):
    past, folder = make_past(), tmp_path_factory.mktemp("servers")
    with prometheus(folder / "prometheus", past) as first, \
            victoria_metrics(folder / "victoria", past) as second:
        yield {"prometheus": first, "victoria": second}


@pytest.fixture(params=["prometheus", "victoria"])
def either(servers, request):
    return servers[request.param]


@pytest.fixture
def server(servers):
    return servers["prometheus"]


def run(server, case, *args, period=PERIOD, **options):
    options.setdefault("env", without_proxy())
    return support.run("--prometheus", server.url, "--match", f'cluster="{case}"', *period, *args,
                       **options)


def lines(*args, **options):
    return [json.loads(line) for line in run(*args, "--json", **options).stdout.splitlines()]


def news(server, case, *args):
    """The events that are no info, as host, port, id and change."""
    return [(event["host"], event["device"], event["id"], event["change"])
            for event in lines(server, case, "--events", *args) if event["severity"] != "info"]


def test_rates_and_times_are_those_of_the_scrapes(either):
    taken = lines(either, "ok")
    assert len(taken) == 4 * 24 and [one["host"] for one in taken[:4]] == [
        "ok1", "ok2", "ok3", "ok4"]
    assert taken[0]["time"].startswith(
        time.strftime("%FT%T.125", time.gmtime(START + 121)))
    for port in (port for one in taken for port in one["ports"]):
        assert (port["tx_gbps"], port["rx_gbps"]) == pytest.approx((100, 100), rel=1e-5)
        assert (port["state"], port["link_gbps"], port["role"]) == ("ACTIVE", 400, "rail")
        assert not port["findings"]


def test_hosts_are_found_in_the_middle_of_a_period(server):
    done = run(server, "ok", "--json", period=("--from", f"@{START - 7200}"), status=None)
    assert len({json.loads(line)["host"] for line in done.stdout.splitlines()}) == 4


@pytest.mark.parametrize("case, status, said", [
    ("ok", 0, "node_exporter, on 4 hosts, show no link layers"),
    ("missed", 0, ""),
    ("reset", 0, ""),
    ("down", 3, "fault on down2 mlx5_1/1: link_down"),
    ("flap", 3, "fault on flap2 mlx5_1/1: link_down"),
    ("dead", 1, "dead2: the server cannot scrape node_exporter"),
    ("gone", 1, "10.0.0.2: the server cannot scrape node_exporter"),
    ("removed", 1, "10.0.0.3: the server cannot scrape node_exporter"),
    ("failing", 1, "failing2: node_exporter answers, but cannot read the ports"),
    ("portless", 0, "node_exporter shows no ports on portless2"),
    ("twice", 0, "has the series of twice1 twice"),
    ("clones", 1, "several targets go by the name of clone"),
    ("bare", 1, "10.0.0.1 rdmap80s0/1: The server has no series of its bytes or errors"),
    ("dropped", 1, "dropped2 mlx5_3/1: The server has no series of its errors\n"),
    ("thinned", 0, ""),
    ("cut", 1, "cut2 mlx5_0/1: The server has no series of its errors\n"),
    ("blink", 0, ""),
    ("efa", 0, ""),
    ("none", 1, "has no RDMA metrics that fit --match")])
def test_checks(either, case, status, said):
    assert said in run(either, case, "--check", status=status).stderr


def test_a_site_may_do_without_the_series_that_it_drops(server):
    assert re.search("dropped2 +unknown", run(server, "dropped", "--check", status=1).stdout)
    run(server, "dropped", "--check", "--severity", "counters_hidden=off")


def test_hosts_are_unknown_even_if_all_of_their_job_is_down(either):
    said = run(either, "rack", "--check", status=1).stderr
    assert "rack21: the server cannot scrape node_exporter" in said
    assert "1 host could not be read" in said and "scrapes come every 15s" in said


@pytest.mark.parametrize("case, row", [("dead", "dead2 +unknown .* unreachable until"),
                                       ("flap", "flap2 +recovered .*/1: link_down until")])
def test_the_table_of_a_check_speaks_of_all_of_its_time(server, case, row):
    assert re.search(row, run(server, case, "--check", status=None).stdout)


def test_a_host_whose_recording_ends_early_is_not_ok(server, tmp_path):
    for host, end in ("ok1", 480), ("ok2", 300):
        run(server, "ok", "--hosts", host, "--record", tmp_path / host,
            period=[*PERIOD[:3], f"@{START + end}"])
    done = support.run("--replay", tmp_path / "ok1", "--replay", tmp_path / "ok2", *PERIOD,
                       "--check", status=1)
    assert re.search("ok1 +ok .*\nok2 +unknown .* a part of the time is missing", done.stdout)


def test_a_fault_that_stood_at_the_first_scrape_gets_no_time_of_its_own(server):
    later = "--from", f"@{START + 420}", *PERIOD[2:]
    assert "is now DOWN, at " in run(server, "down", "--check", status=3).stderr
    done = run(server, "down", "--check", period=later, status=3)
    assert "is now DOWN; it was already so at " in done.stderr and "or earlier)" in done.stdout
    assert "or earlier to the end" in run(server, "down", "--diagnose", period=later).stdout


@pytest.mark.parametrize("case", ["dead", "failing"])
def test_a_gap_accuses_nobody(either, case):
    assert news(either, case) == [(f"{case}2", None, "unreachable", change)
                                  for change in ("raised", "cleared")]


def test_a_port_is_lost_only_once_its_exporter_says_so_twice(server):
    assert {event[2] for event in news(server, "torn")} <= {"unreadable"}
    assert run(server, "torn", "--check=warning")
    assert ("lost2", None, "ports_missing", "raised") in news(server, "lost")


@pytest.mark.parametrize("case, unknowns", [("missed", 0), ("reset", 4), ("twice", 0)])
def test_no_rate_is_wrong(either, case, unknowns):
    rates = [port["tx_gbps"] for one in lines(either, case) for port in one["ports"]]
    assert rates.count(None) == unknowns and len(rates) >= 4 * 24
    assert all(rate == pytest.approx(100, rel=1e-5) for rate in rates if rate is not None)


def test_hosts_and_devices_are_chosen(either):
    done = run(either, "ok", "--hosts", "ok[2-3],10.0.0.4,absent", "-d", "mlx5_1", "--once",
               "--json", status=1)
    assert {one["host"]: list(ports(one)) for one in map(json.loads, done.stdout.splitlines())} == {
        host: ["mlx5_1/1"] for host in ("ok2", "ok3", "10.0.0.4")}
    assert "absent: the server has no RDMA metrics of a host by this name" in done.stderr
    assert "mlx5_0" in run(either, "ok", "-d", "hfi1_0", status=1).stderr


@pytest.mark.parametrize("clusters", ["ok|down", "bare|efa"])
def test_two_machines_at_one_address_are_not_taken_for_each_other(either, clusters):
    said = support.run("--prometheus", either.url, "--match", f"cluster=~{clusters}", *PERIOD,
                       "--check", status=1, env=without_proxy()).stderr
    assert "several machines have its `instance` label" in said and "link_down" not in said


def test_a_name_stays_text_in_a_query(either):
    assert {one["host"]: round(one["ports"][0]["tx_gbps"])
            for one in lines(either, "odd", "--once")} == {ODD_NAME: 50, "a-b": 10}


def test_rdma_exporter_with_node_exporters_description(either):
    taken = lines(either, "rdma")
    port, = taken[0]["ports"]
    assert (taken[0]["host"], port["link_layer"], port["netdev"]) == ("roce1", "Ethernet", "eth2")
    assert 'firmware="28.39.1002"' in run(either, "rdma", "-f", "prometheus").stdout
    assert (port["tx_gbps"], port["rx_gbps"], port["link_gbps"]) == pytest.approx((40, 20, 200))
    assert support.findings(port) == {"congestion": "warning"}
    assert taken[-1]["ports"][0]["state"] == "DOWN"


def test_efa_has_its_state_from_node_exporter(either):
    port, = lines(either, "efa")[-1]["ports"]
    assert (port["tx_gbps"], port["rx_gbps"]) == pytest.approx((30, 10))
    assert port["state"] == "ACTIVE"


def test_gpus_join_by_name(either):
    last = {one["host"]: one["gpus"] for one in lines(either, "gpu", "--gpus")}
    assert last["gpu3"] == [] and support.findings(last["gpu1"][0]) == {}
    assert support.findings(last["gpu2"][0])["gpu_throttled"] == "warning"
    assert [(event["host"], event["severity"])
            for event in lines(either, "gpu", "--gpus", "--events")
            if event["id"] == "gpu_xid" and event["change"] == "raised"] == [("gpu2", "fault")]
    assert {"name": "NVIDIA H100", "pci_address": "0000:3b:00.0", "busy_share": 0.97,
            "memory_used_bytes": 2**30}.items() <= last["gpu1"][0].items()
    assert "lacks the GPUs of gpu3" in run(either, "gpu", "--gpus", "--check", status=3).stderr


@pytest.mark.parametrize("case", ["down", "dead", "gpu"])
def test_a_recording_replays_alike(server, case, tmp_path):
    direct = run(server, case, "--json", "--record", tmp_path / "rec").stdout
    assert support.run("--replay", tmp_path / "rec", "--json").stdout == direct != ""
    assert str(server.port) not in re.sub(r"\d{6,}|\"crc\":\"\w+\"", "",
                                          (tmp_path / "rec").read_text())


@pytest.mark.parametrize("case, args", [
    ("big", ["--check", "--summary"]), ("dead", ["--diagnose"]), ("dropped", ["--check"]),
    ("clones", ["--check"]), ("gpu", ["--check", "--gpus"]), ("big", ["--check"])])
def test_a_recording_is_judged_as_its_server_is(server, case, args, tmp_path):
    run(server, case, *args, "--record", tmp_path / "rec", status=None)
    direct = run(server, case, *args, status=None)
    replayed = support.run("--replay", tmp_path / "rec", *args, status=direct.returncode)
    assert (replayed.stdout, replayed.stderr) == (direct.stdout, direct.stderr)
    assert "crapes come every 15s" in replayed.stdout + replayed.stderr


def test_the_diagnosis_counts_hosts_that_came_back_and_lists_a_flapping_port_once(server):
    assert "1 of its hosts could not always be read" in run(server, "dead", "--diagnose").stdout
    text = run(server, "flaps", "--diagnose").stdout
    assert len(re.findall("link_down on flaps2 mlx5_1.*; and 3 more times, last at", text)) == 1
    assert text.count("link_down on") == 1 and "link_errors on flaps2 mlx5_2" in text


def test_the_screen_goes_to_times_before_the_first_scrape(server):
    def clock(second):
        return time.strftime("%F %T", time.gmtime(START + second))

    def go_to(second):
        screen.press("t")
        screen.type(clock(second))
        screen.press("Enter")

    with Terminal("--prometheus", server.url, "--match", "cluster=ok", *PERIOD[:2], size=(120, 30),
                  env={"no_proxy": "*", "TZ": "UTC"}) as screen:
        screen.expect("ok4 +ok")
        go_to(-10000)
        screen.expect(f"PAUSED {clock(-10000)}", f"has no data at {clock(-10000)}")
        go_to(110)
        screen.expect(f"PAUSED {clock(109)}", "ok1 +ok", "ok4 +ok", without="recovered")
        screen.press("Down")
        screen.expect_selected("ok2")
        screen.expect(f"PAUSED {clock(109)}")


def test_scrapes_that_arrive_late_or_in_parts_accuse_nobody_and_lose_no_bytes(tmp_path):
    def delay(query, body):
        reply = json.loads(body)
        for series in reply["data"]["result"] if "up|" in query else []:
            labels = series["metric"]
            if labels["instance"] == "late:9100" or labels.get("device") == "mlx5_1":
                series["values"] = [one for one in series["values"] if one[0] < time.time() - 5]
        return json.dumps(reply)

    past = Past(int(time.time()) - 90, 200, 1)
    for name in "torn", "late":
        past.node({"instance": f"{name}:9100"}, name, ports=2)
    with prometheus(tmp_path, past) as own, gateway(own, edit=delay) as door:
        done = support.run("--prometheus", door.url, "-n", 3, "--json", env=without_proxy())
    taken = [json.loads(line) for line in done.stdout.splitlines()]
    assert sorted(one["host"] for one in taken) == ["late"] * 3 + ["torn"] * 3
    for one in taken:
        assert (one["interval_s"], one["findings"], one["events"]) == (1, [], [])
        assert [port["tx_gbps"] for port in one["ports"]] == pytest.approx([100, 100])


def test_hosts_that_come_and_go_end_the_run_at_the_limit(server):
    def answer(query, _):
        if "count_over_time(node_infiniband_state_id" in query:
            searches.append(query)
            result = [{"metric": {"instance": f"h{len(searches)}-{number}:9100", "job": "node"},
                       "value": [START, "8"]} for number in range(9000)]
        else:
            result = []
        return 200, {}, json.dumps({"status": "success", "data": {"result": result}})

    searches = []
    with gateway(server, answer) as door:
        said = run(door, "ok", "--check", period=["--from", f"@{START}"], status=1).stderr
    assert "16384 hosts during this run, of which 9000 have gone: start again" in said


def test_an_empty_answer_names_what_was_asked(server):
    assert run(server, "six", "--hosts", "fd00::7", "--check")
    said = run(server, "typo", period=["--from", f"@{START}"], status=1).stderr
    assert time.strftime("from %F %T", time.gmtime(START)) in said
    assert "check the labels and values of --match" in said


def test_the_diagnosis_says_what_scrapes_cannot_show(server):
    text = " ".join(run(server, "down", "--diagnose").stdout.split())
    assert "down2" in text and "Scrapes come every 15s" in text and "--bursts" not in text


@pytest.mark.parametrize("interval", [15, 60])
@pytest.mark.parametrize("case, suspects", [("ends", []), ("one", ["n2"]), ("two", ["n2", "n5"]),
                                            ("late", ["n2"])])
def test_causes_within_one_interval_are_named_together(server, case, interval, suspects):
    report, = lines(server, f"{case}{interval}", "--diagnose",
                    period=["--from", f"@{START - 300}", "--to", f"@{START + 530}"])
    stalls = [episode for episode in report["episodes"]
              if episode["id"].startswith(("job_", "slow_")) and episode["severity"] != "info"]
    assert sorted(one["host"] for stall in stalls for one in stall["suspects"]) == suspects
    assert len(stalls) == bool(suspects)


def test_an_ended_job_gives_the_hosts_and_the_times(server, tmp_path):
    start, end = (time.strftime("%FT%T", time.gmtime(START + at)) for at in (240, 300))
    for name, record in ("squeue", ""), ("sacct", f"FAILED|ok[2-3]|{start}|{end}|{start}|7|7"):
        (tmp_path / name).write_text(f"#!/bin/sh\necho '{record}'\n")
        (tmp_path / name).chmod(0o755)
    env = without_proxy()
    taken = lines(server, "ok", "--job", 7, period=[],
                  env=env | {"PATH": f"{tmp_path}:{env['PATH']}"})
    assert [one["host"] for one in taken] == ["ok2", "ok3"] * 4 and taken[0]["time"] > start


def test_the_inventory_and_the_summary(either):
    text = run(either, "gpu", "--inventory", "--gpus").stdout
    assert re.search(r"^gpu1 +4 +1600 +1 +6\.8\.0 +node_exporter +dcgm-exporter +15$", text, re.M)
    assert re.search(r"^gpu3 +mlx5_3/1 +rail +ACTIVE .* MT_0000000838 +28.39.1002 +400", text, re.M)
    text = run(either, "flap", "--summary").stdout
    assert re.search(r"flap1 +mlx5_0/1 +4.50 TB", text)
    assert re.search(r"flap2 +mlx5_1/1 +link_downed +1", text)


@pytest.mark.parametrize("period", [
    ["--from", "{120}-{480}"], ["--from", "{120}", "--to", "+6m"],
    ["--from", "{120}", "--to", f"@{START + 480}"]], ids=range(3))
def test_a_time_of_day_is_the_last_that_has_come(server, period):
    typed = [re.sub(r"{(\d+)}", lambda at: time.strftime("%T", time.gmtime(START + int(at[1]))),
                    word) for word in period]
    assert lines(server, "ok", period=typed) == lines(server, "ok")


def pages(door):
    return [query for query in door.queries if 'collector=~"infiniband|"' in query]


@pytest.mark.parametrize("refusal", [
    (422, {}, '{"status":"error","error":"too many samples"}'), (504, {}, "<html>"),
    (200, {}, '{"status":"success","data":{"result":[]},"warnings":["a store is down"]}'),
    (200, {}, '{"status":"success","isPartial":true,"data":{"result":[]}}'),
    (200, {"Content-Length": 9999}, '{"status":"success","data":{"result":[')], ids=range(5))
def test_a_page_that_fails_is_halved(server, refusal):
    def answer(query, _):
        return refusal if "|\"," in query and query.count(":9100") > 3 and "up|" in query else None

    with gateway(server, answer) as door:
        assert lines(door, "big") == lines(server, "big")
    assert [query.count(":9100") for query in pages(door)] == [12, 6, 3, 3, 3, 3]


def test_a_real_limit_shortens_the_window(server, tmp_path):
    past = Past(START)
    past.node({"cluster": "ok", "instance": "10.0.0.1:9100"}, "ok1", phase=1.125)
    with prometheus(tmp_path, past, flags=["--query.max-samples=600"]) as strict:
        assert lines(strict, "ok") == lines(server, "ok", "--hosts", "ok1")


def test_a_host_that_cannot_be_fetched_is_unknown_with_the_servers_words(server):
    def answer(query, _):
        return (422, {}, '{"status":"error","error":"chunk 7 is bad"}') \
            if "up|" in query and r"0\\.2:9100" in query else None

    with gateway(server, answer) as door:
        said = run(door, "ok", "--check", status=1).stderr
    assert re.search("ok2: .*chunk 7 is bad", said) and "1 host could not be read" in said


def test_one_bad_host_does_not_have_the_others_fetched_again(server):
    def is_bad(query):
        return r"0\\.9:9100" in query

    with gateway(server, lambda query, _: (500, {}, "chunk 7 is bad")
                 if "up|" in query and is_bad(query) else None) as door:
        assert "1 host could not be read" in run(door, "big", "--check", status=1).stderr
    assert [query.count(":9100") for query in pages(door) if not is_bad(query)] == [6, 1, 1, 3]


def test_a_busy_server_is_left_alone_for_as_long_as_it_asks(server):
    times = []

    def answer(*_):
        times.append(time.monotonic())
        return (429, {"Retry-After": 2}, "slow down") if len(times) == 1 else None

    with gateway(server, answer) as door:
        assert "asked again in 2s: status 429: slow down" in run(door, "ok", "--check").stderr
    assert times[1] - times[0] >= 2


@pytest.mark.parametrize("start", [b"", b"\xef\xbb\xbf"])
def test_secrets_reach_only_the_server(server, tmp_path, start):
    def answer(_, headers):
        arguments.extend(path.read_bytes() for path in curl_command_lines())
        return None if headers["Authorization"] == f"Bearer {SECRET}" else (401, {}, "who?")

    def curl_command_lines():
        for folder in support.Path(f"/proc/{process.pid}/task").iterdir():
            with contextlib.suppress(OSError):
                for child in (folder / "children").read_text().split():
                    yield support.Path(f"/proc/{child}/cmdline")

    arguments, config = [], tmp_path / "curl"
    config.write_bytes(start + f'header = "Authorization: Bearer {SECRET}"\r\nverbose'.encode())
    with gateway(server, answer) as door:
        process = support.subprocess.Popen(
            support.command("--prometheus", door.url, "--match", "cluster=ok", *PERIOD,
                            "--curl-config", config, "--record", tmp_path / "rec"),
            env=without_proxy())
        assert process.wait(60) == 0
    assert set(arguments) == {b"curl\0-q\0--config\0-\0"}
    assert SECRET not in (tmp_path / "rec").read_text()
    with gateway(server, lambda _, headers: (403, {}, f"bad {headers['Authorization']}")) as door:
        said = run(door, "ok", "--curl-config", config, status=1).stderr
    assert "status 403: bad Bearer ***" in said and "--curl-config" in said


@pytest.mark.parametrize("option", [f'header = "Authorization: Bearer {SECRET * 70}"',
                                    f'user = "me:{SECRET}"'], ids=["long", "encoded"])
def test_a_secret_that_comes_back_cut_or_encoded_is_hidden(server, tmp_path, option):
    def answer(_, headers):
        sent.append(headers["Authorization"].split()[1])
        return 403, {}, f"bad {sent[0]}" if "Bearer" in option else f"bad Basic {sent[0]}"

    sent = []
    (tmp_path / "curl").write_text(option)
    with gateway(server, answer) as door:
        said = run(door, "ok", "--curl-config", tmp_path / "curl", status=1).stderr
    assert re.search(r"status 403: bad (Basic )?\*+; --curl", said) and sent[0][:6] not in said


def test_no_redirect_is_followed(server, tmp_path):
    (tmp_path / "curl").write_text("location\n")
    with gateway(server) as other, \
            gateway(server,
                    lambda *_: (307, {"Location": other.url + "/api/v1/query"}, "")) as door:
        assert "no redirect" in run(door, "ok", "--curl-config", tmp_path / "curl", status=1).stderr
    assert not other.queries and len(door.queries) == 1


def test_what_stands_in_the_way_is_named(server, tmp_path):
    def said(url, *args, **options):
        return support.run("--prometheus", url, "--check", *args, status=1,
                           **{"env": without_proxy(), **options}).stderr

    assert "curl: (7)" in said(f"127.0.0.1:{free_port()}")
    assert "status 404" in said(server.url + "/graph/")
    assert "error parsing regexp" in said(server.url, "--match", 'a=~"("')
    assert "cannot run curl" in said(server.url, env={"PATH": str(tmp_path)})
    assert "No such file" in said(server.url, "--curl-config", tmp_path / "absent")
    assert "has not come yet" in said(server.url, "--from", "2100-01-01 03:00")
    assert "a server has none" in said(server.url, "--from", "+5m")


@pytest.mark.parametrize("args, said", [
    (["--prometheus", f"http://me:{SECRET}@127.0.0.1"], "no user, password or parameter"),
    (["--prometheus", "file:///etc/passwd"], "a server's URL"),
    (["--prometheus", "127.0.0.1", "--match", 'a="b"} or {c'], "give labels and their values"),
    (["--prometheus", "127.0.0.1", "--match", 'a="b", device=~"mlx5_.*"'], "ports with -d"),
    (["--prometheus", "127.0.0.1", "--match", "port=1"], "ports with -d"),
    (["--prometheus", "127.0.0.1", "--processes"], "do not go together"),
    (["--match", "a=b"], "means nothing without --prometheus")])
def test_usage(args, said):
    done = support.run(*args, status=2, env=without_proxy())
    assert said in done.stderr and SECRET not in done.stderr
