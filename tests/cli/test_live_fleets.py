"""--prometheus on a server that scrapes real exporters, which read saved trees."""
import contextlib
import json

import pytest

import support
from support import alarms, command, ports, wait_until
from support import nodes
from support.metrics import free_port, get, running, value
from support.servers import gateway, job, node_exporter, prometheus, without_proxy
from support.terminal import Terminal
from support.tree import Tree

# node_exporter cannot read the other layouts, or has no counters of them.
LAYOUTS = ("dgx_h100", "azure_nd", "bonded_roce", "sriov_host", "storage_of_the_rails_model",
           "replaced_card")


def make_faulty(root):
    tree = Tree(root)
    own = [tree.add(f"mlx5_{number}", like="mlx5-ib") for number in range(8)]
    for number, port in enumerate(own):
        port.traffic(10**12 + number, 2 * 10**12 + number, 10**9, 2 * 10**9)
        port.pma(symbol_error=number)
    own[2].down()
    own[5].write(rate="200 Gb/sec (4X HDR)")
    own[6].pma(symbol_error=65535)
    return tree


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    folder = tmp_path_factory.mktemp("site")
    trees = {name: nodes.make(name, folder / name).tree for name in LAYOUTS}
    trees |= {name: make_faulty(folder / name) for name in ("faulty", "changing")}
    ours, demo = free_port(), free_port()
    with contextlib.ExitStack() as stack:
        exporters = {name: stack.enter_context(node_exporter(tree)) for name, tree in trees.items()}
        stack.enter_context(running(*command("--sysfs", trees["faulty"], "--listen", ours,
                                             "-i", "200ms")))
        stack.enter_context(running(*command("--demo=healthy", "--gpus", "--listen", demo)))
        server = stack.enter_context(prometheus(folder / "server", jobs=[
            job("node", exporters), job("rdmatop", {"ours": ours}), job("demo", {"head": demo})]))
        wait_until(lambda: len(server.ask("sum_over_time(up[1m]) >= 7")) == len(trees) + 2,
                   "seven scrapes of each", timeout=120)
        server.trees = trees
        yield server


def run(site, *args, **options):
    return support.run("--prometheus", site.url, *args, env=without_proxy(), **options)


def summary(sample):
    keys = ("state", "link_gbps", "role", *(f"{way}_{unit}_total" for way in ("tx", "rx")
                                            for unit in ("bytes", "packets")))
    return {label: ([port[key] for key in keys], support.findings(port))
            for label, port in ports(sample).items()}, support.findings(sample)


@pytest.mark.parametrize("host", ["faulty", "ours"])
def test_the_totals_and_findings_are_those_of_sysfs(site, host):
    direct, = support.samples("--sysfs", site.trees["faulty"], "--once", "-i", "10ms")
    scraped = json.loads(run(site, "--hosts", host, "--once", "--json").stdout)
    assert alarms(direct) == {"mlx5_2/1": {"link_down"}, "mlx5_5/1": {"link_degraded"}}
    assert scraped["source"] == "live" and scraped["interval_s"] == pytest.approx(1, abs=0.5)
    if host == "ours":
        # rdmatop has no series for a counter that is saturated.
        ports(direct)["mlx5_6/1"]["findings"] = []
    assert summary(scraped) == summary(direct)


def test_one_rdmatop_serves_many_hosts_with_their_gpus_and_facts(site):
    taken = [json.loads(line) for line in
             run(site, "--match", "job=demo", "--once", "--json", "--gpus").stdout.splitlines()]
    assert len({one["host"] for one in taken}) == len(taken) == 16
    assert all(len(one["gpus"]) == 8 and one["gpus"][0]["memory_used_bytes"] > 0 for one in taken)
    direct, scraped = (json.loads(done.stdout.splitlines()[0]) for done in (
        support.run("--demo=healthy", "--inventory", "--json"),
        run(site, "--match", "job=demo", "--inventory", "--json")))
    for key in "kernel", "gpu_count", "iommu", "peer_memory":
        assert scraped[key] == direct[key] is not None
    for key in "board", "firmware", "pci_address", "lanes", "pcie_gtps", "has_char_device", "pkeys":
        assert scraped["ports"][0][key] == direct["ports"][0][key] is not None


@pytest.mark.parametrize("layout", LAYOUTS)
def test_a_sound_node_passes_without_its_pci_addresses(site, layout):
    run(site, "--hosts", layout, "--check=warning", "--once")


def test_faults_and_gaps_arrive_as_they_happen(site, tmp_path):
    def has(text):
        return wait_until(lambda: text in (tmp_path / "log").read_text(), text)

    port = site.trees["changing"].devices / "mlx5_0/ports/1"
    with gateway(site) as door, open(tmp_path / "log", "w") as log, \
            running(*command("--prometheus", door.url, "--hosts", "changing", "--events"),
                    stdout=log, env=without_proxy()):
        wait_until(lambda: len([query for query in door.queries if "up|" in query]) > 1, "a page")
        support.tree.write_files(port, {"counters/link_downed": 1})
        has("mlx5_0/1  raised fault link_down")
        support.tree.write_files(port, {"rate": "bad"})
        has("node_exporter answers, but cannot read the ports")
        support.tree.write_files(port, {"rate": "400 Gb/sec (4X NDR)"})
        has("It can be read again")
    assert "ports_missing" not in (tmp_path / "log").read_text()
    # After the first, a page holds only what is new.
    lengths = [int(query.rsplit("[", 1)[1][:-3]) for query in door.queries if "up|" in query]
    assert lengths[0] > 60000 and max(lengths[1:]) < 15000


def test_it_serves_what_it_reads_and_outlasts_the_server(site):
    port, is_broken = free_port(), []
    with gateway(site, lambda *_: (400, {}, "closed") if is_broken else None) as door, \
            running(*command("--prometheus", door.url, "--hosts", "faulty", "--listen", port),
                    env=without_proxy()):
        for up in 1, 0, 1:
            is_broken[:] = [] if up else [True]
            wait_until(lambda: value(get(port), "rdmatop_host_up", host="faulty") == up, up)


def test_a_long_pause_that_the_server_asks_for_is_kept_while_watching(site):
    def answer(query, _):
        if is_busy:
            refused.append(query)
        return (429, {"Retry-After": 1800}, "slow down") if is_busy else None

    port, is_busy, refused = free_port(), False, []
    with gateway(site, answer) as door, \
            running(*command("--prometheus", door.url, "--hosts", "faulty", "--listen", port),
                    env=without_proxy()):
        for up in 1, 0:
            wait_until(lambda: value(get(port), "rdmatop_host_up", host="faulty") == up, up)
            is_busy = True
    assert len(refused) == 1


def test_the_screen_leaves_the_present_and_comes_back(site):
    with Terminal("--prometheus", site.url, "--match", "job!=demo", size=(120, 40),
                  env={"no_proxy": "*"}) as screen:
        screen.expect("9 hosts  LIVE")
        screen.expect("faulty +fault")
        screen.press("t", "-1h", "Enter")
        screen.expect("REPLAY +PAUSED")
        screen.expect("faulty +unreachable")
        screen.press("]")
        screen.expect("9 hosts  LIVE")
        screen.expect("faulty +fault")
        screen.press("Space")
        screen.expect("REPLAY +PAUSED")
        screen.press("Space")
        screen.expect("9 hosts  LIVE")
