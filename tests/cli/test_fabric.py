"""--fabric and --neighbors against ibsim and opensm, checked by infiniband-diags."""
import json
import re
import socket

import pytest

import support
from support import alarms, findings, ports, run, samples
from support.fabric import HAS_IBSIM, Fabric, fat_tree
from support.watch import Watch

pytestmark = pytest.mark.skipif(not HAS_IBSIM, reason="needs ibsim, opensm and infiniband-diags")

SWITCHES = ["leaf00", "leaf01", "leaf02", "spine00", "spine01"]


@pytest.fixture(autouse=True, scope="module")
def without_sanitizer():
    """The simulator's library reads beyond its own buffers."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(support, "RDMATOP", str(support.ROOT / "build/release/rdmatop"))
        yield


@pytest.fixture
def fabric(tmp_path):
    with Fabric(tmp_path, fat_tree(3, 4, 2)) as own:
        yield own.configure()


def by_host(taken):
    return {sample["host"]: sample for sample in taken}


def of(host, condition):
    return lambda sample: sample["host"] == host and condition(sample)


def test_the_links_and_counters_are_those_of_ibnetdiscover_and_perfquery(fabric):
    fabric.set("leaf01", 2, SymbolErrorCounter=11, LinkErrorRecoveryCounter=12,
               LinkDownedCounter=13,
               PortRcvErrors=14, PortRcvRemotePhysicalErrors=15, PortRcvSwitchRelayErrors=16,
               PortXmitDiscards=17, PortXmitConstraintErrors=18, PortRcvConstraintErrors=19,
               LocalLinkIntegrityErrors=3, ExcessiveBufferOverrunErrors=5, VL15Dropped=20,
               PortXmitWait=4000000000, PortXmitData=2 ** 40 + 1, PortRcvData=2 ** 41 + 2)
    seen = by_host(samples("--fabric", "--once", "--counters", **fabric.options))
    links = re.findall(r"^SW +(\d+) +(\d+) \S+ 4x HDR - \w+ +\d+ +(\d+) \S+ \( '(.*)' - '(.*)' \)",
                       fabric.tool("ibnetdiscover", "-p"), re.M)
    assert list(seen) == SWITCHES and len(links) == 36
    assert {(host, port["port"], port["neighbor"]["name"], port["neighbor"]["port"],
             port["link_gbps"])
            for host, sample in seen.items() for port in sample["ports"]} == {
        (name, int(port), far, far_port, 200) for _, port, far_port, name, far in links}

    lid = next(lid for lid, *_, name, _ in links if name == "leaf01")
    theirs = dict(re.findall(r"^(\w+):\.+(\d+)$", fabric.tool("perfquery", lid, 2)
                             + fabric.tool("perfquery", "-x", lid, 2), re.M))
    theirs = {re.sub("counter$", "", name.lower()).replace("pkts", "packets"): int(value)
              for name, value in theirs.items()}
    ours = ports(seen["leaf01"])["port/2"]["counters"]
    assert len(ours) == 17 and ours["port_xmit_data"]["value"] > 2 ** 40
    for name, counter in ours.items():
        # The simulator counts each query as traffic.
        margin = 1000 if name.endswith(("_data", "_packets")) else 0
        assert 0 <= theirs[name.replace("_", "").lower()] - counter["value"] <= margin, name
    assert not any(alarms(sample) or sample["findings"] for sample in seen.values())


def test_errors_saturation_and_links_that_come_and_go(fabric):
    fabric.tell('Unlink "leaf02"[3]')
    with Watch("--fabric", **fabric.options) as watch:
        assert "port/3" not in ports(watch.until(of("leaf02", bool)))
        fabric.set("leaf01", 2, SymbolErrorCounter=900)
        fabric.set("leaf01", 3, PortXmitWait=2 ** 32 - 1)
        fabric.tell('Unlink "leaf01"[7]', 'ReLink "leaf02"[3]')
        fabric.configure()
        sample = watch.until(of("leaf01", lambda own: len(alarms(own)) == 2))
        assert alarms(sample) == {"port/2": {"link_errors"}, "port/7": {"link_down"}}
        assert ports(sample)["port/2"]["findings"][0]["message"].endswith("Far end: gpu0005 mlx5_0")
        assert ports(sample)["port/7"]["neighbor"]["name"] == "spine01"
        assert ports(sample)["port/3"]["xmit_wait_per_s"] is None
        assert "counter_saturated" in findings(ports(sample)["port/3"])
        sample = watch.until(of("leaf02", lambda own: "port/3" in ports(own)))
        assert ports(sample)["port/3"]["neighbor"]["name"] == "gpu0010 mlx5_0"
        assert alarms(watch.until(of("spine01", alarms))) == {"port/3": {"link_down"}}


def test_a_dead_leaf_is_named_apart_from_other_links_that_are_down(fabric, tmp_path):
    with Watch("--fabric", "--record", "fabric.rec", **fabric.options) as watch:
        watch.until(of("spine01", bool))
        fabric.tell('Unlink "leaf02"[1]', 'Unlink "leaf00"[3]', 'Unlink "leaf01"')
        for _ in range(3):
            watch.until(of("spine01", alarms))
    done = run("--replay", tmp_path / "fabric.rec", "--diagnose")
    assert re.match(r"The worst finding is on spine\[00-01\] port/\[3-4\], .*: "
                    r"The switch leaf01 was lost.*\nAction: Check that switch", done.stdout)
    assert re.search(r"on leaf\[00,02\] port/\[1,3\], .*\n +The first of 2, on "
                     r"(leaf00 port/3: .* gpu0002|leaf02 port/1: .* gpu0008)", done.stdout)
    assert done.stderr.count("every link") == 1
    report, = samples("--replay", tmp_path / "fabric.rec", "--diagnose")
    assert [own["host"] for own in report["episodes"][0]["suspects"]] == ["leaf01"]


def test_links_that_are_slow_from_the_start_fail_the_check_and_its_replay(tmp_path):
    slow = {("leaf01", 2): "1xHDR", ("leaf02", 6): "4xEDR"}
    with Fabric(tmp_path, fat_tree(3, 4, 2, slow=slow)) as fabric:
        live = run("--fabric", "--once", "--check=warning", "--record", "fabric.rec", status=3,
                   **fabric.configure().options)
    assert set(re.findall(r"on (\S+ \S+): (\w+): The link runs at (\d+)", live.stderr)) == {
        ("leaf01 port/2", "link_degraded", "50"), ("leaf02 port/6", "link_degraded", "100"),
        ("spine00 port/6", "link_degraded", "100")}
    assert "on 1 lane." in live.stderr
    replayed = by_host(samples("--replay", tmp_path / "fabric.rec"))
    assert {host: alarms(sample) for host, sample in replayed.items() if alarms(sample)} == {
        "leaf01": {"port/2": {"link_degraded"}}, "leaf02": {"port/6": {"link_degraded"}},
        "spine00": {"port/6": {"link_degraded"}}}


@pytest.mark.parametrize("dropped", [
    '"leaf02" 100', '"spine00" 100',  '"spine00" 100 29', '"leaf01" 100 18'])
def test_a_silent_switch_is_unknown_and_hides_no_other(fabric, dropped):
    fabric.tell(f"Error {dropped}")
    fabric.configure()  # It routes around a switch that forwards nothing.
    done = run("--fabric", "--once", "--check", "--json", status=1, **fabric.options)
    seen = by_host(map(json.loads, done.stdout.splitlines()))
    assert re.search("check cannot tell|does not answer", done.stderr)
    assert len(set(done.stderr.splitlines())) == len(done.stderr.splitlines())
    for name in set(SWITCHES) - {dropped.split('"')[1]}:
        assert all(port["tx_gbps"] is not None for port in seen[name]["ports"])


def test_nothing_more_is_sent_when_the_first_hop_fails(fabric):
    fabric.tell('Error "leaf00" 100')
    assert "M_Key" in run("--fabric", "--once", status=1, **fabric.options).stderr


def test_without_a_subnet_manager_it_says_so(tmp_path):
    with Fabric(tmp_path, fat_tree(2, 2, 1)) as fabric:
        assert "subnet manager" in run("--fabric", "--once", status=1, **fabric.options).stderr


def test_names_are_unique_clean_and_taken_from_the_map(tmp_path):
    described = {"leaf00": "MF0;rack1:MQM8700/U1", "leaf01": "twin", "leaf02": "twin",
                 "spine00": "Quantum Mellanox Technologies", "h0001": "evil\x1b[2J\x07 HCA-1"}
    (tmp_path / "map").write_bytes(b'\xef\xbb\xbf# Spines\r\n0x0000000000200004 "core B" # new\r\n')
    with Fabric(tmp_path, fat_tree(3, 4, 2, descriptions=described)) as fabric:
        seen = by_host(samples("--fabric", "--once", "--node-name-map", "map",
                               **fabric.configure().options))
    assert set(seen) == {"rack1", "twin-0000000000200001", "twin-0000000000200002",
                         "Quantum-0000000000200003", "core B"}
    assert ports(seen["rack1"])["port/2"]["neighbor"]["name"] == "evil?[2J? HCA-1"


def test_a_hosts_neighbor_and_the_errors_that_it_counts(fabric):
    inventory, = samples("--neighbors", "--inventory", **fabric.options)
    assert inventory["ports"][0]["neighbor"] == {
        "name": "leaf00", "port": "1", "id": "0x0000000000200000", "from_plan": False}
    with Watch("--neighbors", "-i", "250ms", **fabric.options) as watch:
        watch.take(1)
        fabric.set("leaf00", 1, SymbolErrorCounter=900)
        finding, = watch.until(alarms)["ports"][0]["findings"]
    assert re.fullmatch("neighbor_symbol_error at .* Far end: leaf00 port 1", finding["message"])


def test_a_plan_finds_the_cables_that_differ(fabric, tmp_path):
    plan = fabric.tool("ibnetdiscover")
    (tmp_path / "right").write_text(plan)
    (tmp_path / "ports").write_text(fabric.tool("ibnetdiscover", "-p"))
    (tmp_path / "wrong.csv").write_text(
        f"host,device,switch,port\n{socket.gethostname()},ibsim0,leaf01,1\n")
    check = ("--once", "--check=warning", "-q", "--cabling")
    run(*check, "right", **fabric.options)
    run("--fabric", *check, "ports", **fabric.options)
    assert "leads to leaf00 port 1, and the plan has leaf01 port 1" in run(
        *check, "wrong.csv", status=3, **fabric.options).stderr

    fabric.tell('Unlink "leaf01"[2]', 'Unlink "leaf02"[2]', 'Unlink "leaf02"[5]',
                'Link "leaf01"[2] "h0009"[1]', 'Link "leaf02"[2] "h0005"[1]')
    done = run("--fabric", *check, "right", status=3, **fabric.configure().options)
    assert set(re.findall(r"on (\S+ \S+): miscabled: (.*)", done.stderr)) == {
        ("leaf01 port/2", "The cable leads to gpu0009 mlx5_0, and the plan has gpu0005 mlx5_0"),
        ("leaf02 port/2", "The cable leads to gpu0005 mlx5_0, and the plan has gpu0009 mlx5_0"),
        ("leaf02 port/5", "There is no link, and the plan has spine00 port 5"),
        ("spine00 port/5", "There is no link, and the plan has leaf02 port 5")}


@pytest.fixture(scope="module")
def described(tmp_path_factory):
    """A recording of leaves with four hosts each, some of which are described as real ones are."""
    folder = tmp_path_factory.mktemp("described")
    names = {"h0002": "dgx HCA-1", "h0006": "dgx HCA-6", "h0003": "localhost HCA-1",
             "h0007": "localhost HCA-1", "h0005": "MT4129 ConnectX7   Mellanox Technologies",
             "leaf02": "Quantum Mellanox Technologies", "leaf03": "rack.a", "leaf04": "rack.b",
             "spine00": "SW-6IB4 Voltaire", "spine01": "MF0;sw1:MCS8500/L01/U1"}
    with Fabric(folder, fat_tree(5, 4, 2, links=1, descriptions=names)) as fabric:
        run("--fabric", "--once", "--record", "fabric.rec", **fabric.configure().options)
        (folder / "ports").write_text(fabric.tool("ibnetdiscover", "-p"))
        (folder / "topology").write_text(fabric.tool("ibnetdiscover"))
    return folder


def judge(folder, plan, status):
    return run("--replay", folder / "fabric.rec", "--check=warning", "-q", "--cabling",
               folder / plan, status=status).stderr


@pytest.mark.parametrize("rows, status, says", [
    *((f"gpu0001,mlx5_0,{place}", 0, "") for place in (
        "leaf00,1/1/2", "leaf00,swp2", "LEAF00.example,P02", "leaf00,", "0x200000,2")),
    ("gpu0001,ib0,leaf00,2", 0, ""),
    ("dgx,HCA-1,leaf00,2/1 dgx,HCA-6,leaf01,3 dgx,HCA-6,leaf01,3", 0, ""),
    ("gpu0012,mlx5_0,rack.a,1 gpu0016,mlx5_0,rack.b,1", 0, ""),
    *((f"gpu0001,mlx5_0,{switch},{port}", 3,
       f"leaf00 port/2: miscabled: .* the plan has gpu0001 mlx5_0 at {switch}")
      for switch, port in (("leaf00", "1/2/1"), ("leaf00", "swp7"), ("laef00", 2), ("leaf01", ""),
                           ("0x0000000000200001", 2))),
    ("gpu0099,mlx5_0,leaf00,1/4/1", 3, "leaf00 port/7: miscabled: There is no link"),
    ("gpu0099,mlx5_0,leaf09,1", 1, "line 2 is not judged: .* no such link"),
    ("gpu0099,mlx5_0,leaf00,2", 1, "line 2 is not judged: .* is gpu0001 mlx5_0 at leaf00 port 2"),
    ("gpu0001,mlx5_1,leaf00,2", 1, "line 2 is not judged"),
    ("gpu0001,mlx5_0,leaf00,1/1/2001", 1, "line 2 is not judged"),
    ("gpu0008,mlx5_0,leaf02,1", 1, "line 2 is not judged: .* at Quantum-"),
    ("gpu0012,mlx5_0,rack.b,1", 1, "line 2 is not judged"),
    ("dgx,mlx5_5,leaf00,3 dgx,mlx5_0,leaf01,3", 1, "line 2 .*HCA-1.*\n.*line 3 .*HCA-6"),
])
def test_each_row_of_a_plan_is_confirmed_or_differs_or_is_named(described, rows, status, says):
    (described / "plan").write_text("\n".join(["gpu0000,mlx5_0,leaf00,1", *rows.split()]))
    said = judge(described, "plan", status)
    assert re.search(says, said) and bool(says) == bool(said)


@pytest.mark.parametrize("plan", ["ports", "topology"])
def test_adapters_with_one_description_are_told_apart_by_their_guids(described, plan):
    assert not judge(described, plan, 0)
    text = (described / plan).read_text()
    a, b = re.findall(r"(?:^SW.* 0x|H-)(\w{16}).*localhost", text, re.M)[:2]
    (described / "swapped").write_text(
        re.sub(f"{a}|{b}", lambda own: b if own[0] == a else a, text))
    assert set(re.findall(r"on (.*): miscabled", judge(described, "swapped", 3))) == {
        "leaf00 port/4", "leaf01 port/4"}


@pytest.mark.parametrize("name", ["SW-6IB4 Voltaire", "sw1/L01"])
def test_only_hosts_takes_a_switchs_name(described, name):
    ask = ("--replay", described / "fabric.rec", "--check", "--only-hosts")
    assert set(by_host(samples(*ask, f"{name},leaf00"))) == {name, "leaf00"}
    assert "nothing of Voltaire" in run(*ask, "leaf00 Voltaire", status=1).stderr


def test_a_row_for_this_host_that_matches_no_port_is_named(tmp_path):
    (tmp_path / "plan").write_text("a,mlx5_0,leaf00,1\na,mlx5_77,leaf01,1\nb,mlx5_0,leaf00,2\n")
    run("--hosts", "a", "--exec", "env HOST={}", "--remote-path", support.RDMATOP, "--demo", "-d",
        "mlx5_0", "--once", "-i", "10ms", "--record", tmp_path / "fabric.rec")
    assert re.findall(r"line (\d) .* (the host has no such port)", judge(tmp_path, "plan", 1)) == [
        ("2", "the host has no such port")]


@pytest.mark.parametrize("more", [("--hosts", "a,b"), ("--job", "1"), ("--gpus",), ("--", "true")])
def test_what_does_not_go_with_a_fabric_is_refused(more):
    assert "fabric" in run("--fabric", *more, status=2).stderr


def test_a_viewer_applies_its_own_plan_to_the_neighbors_that_the_hosts_read(tmp_path):
    (tmp_path / "plan.csv").write_text("a,mlx5_0,leaf00,1\nb,mlx5_0,leaf07,1\n")
    done = run("--hosts", "a,b", "--exec", "env HOST={}", "--remote-path", support.RDMATOP,
               "--demo", "-d", "mlx5_0", "--cabling", tmp_path / "plan.csv", "--once", "-i", "10ms",
               "--check=warning", status=3)
    assert re.findall(r"on (.*): miscabled", done.stderr) == ["b mlx5_0/1"]


def test_the_demo_has_its_troubles_and_serves_them_as_metrics():
    text = run("--demo=fabric", "-i", "100ms", "-f", "prometheus").stdout
    assert re.search(r'^rdmatop_port_finding\{host="leaf03",.*port="11",id="link_errors".* 1$',
                     text, re.M)
    assert len(set(re.findall(r'host="(\w+)"', text))) == 12
