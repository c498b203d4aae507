"""Each fact is made odd on one rail, one GPU and one host of each sound layout, and named there."""
import pytest

from support import ports, samples
from support.fleets import GID_PLACE, Host, fleet
from support.gpus import BUILT, needs_nvml
from support.nodes import LAYOUTS, make
from support.tree import write_files

pytestmark = needs_nvml

GPUS = [f"GPU{number}" for number in range(4)]


class Odd:
    """How a fact is made odd. `change` returns False for a part that does not have the fact."""

    def __init__(self, severity, change, sound=None, by_slot=False, is_model=False, also=()):
        self.severity, self.change, self.sound = severity, change, sound
        self.by_slot, self.is_model, self.also = by_slot or is_model, is_model, set(also)


def stated(severity, sound, odd, **options):
    return Odd(severity, lambda owner, name: owner.facts.update({name: odd}), sound, **options)


def text(severity, odd, **options):
    return Odd(severity, lambda part, name: part.line.update({name: odd}), **options)


def unless_efa(odd):
    """EFA has no board id, so its driver stands for its model; and AWS sets its speed."""
    change = odd.change
    odd.change = lambda part, name: part.line["driver"] != "efa" and change(part, name)
    return odd


def reading(severity, source, odd, **options):
    def change(part, _):
        if not part[source]:
            return False
        part[source] = odd(part[source]) if callable(odd) else odd

    return Odd(severity, change, **options)


def total(*sources):
    def change(part, _):
        source = next((name for name in sources if part[name] is not None), None)
        if not source:
            return False
        part[source] = 50000

    return Odd("info", change)


def gid(place):
    return Odd("warning", lambda part, _: bool(part.levels.get(GID_PLACE))
               and part.levels.update({GID_PLACE: place}))


def half(value):
    return value // 2


def slow_all_rails(host, _):
    return all(OF_PORT["link_gbps"].change(host.parts[label], "") is not False
               for label in host.rails)


# A severity of None stands for a fact whose finding is another rule's.
OF_PORT = {
    "board": unless_efa(text("info", "DEL0000000099", is_model=True)),
    "firmware": text("info", "28.41.1000"),
    "driver": unless_efa(text("info", "other_core")),
    "driver_version": stated("info", "24.10-1.1.4", "kernel"),
    "link_gbps": unless_efa(reading(None, "mbps", half, also=["rails_gbps"])),
    "lanes": reading("info", "lanes", 12),
    "pcie_gtps": reading(None, "pcie_mtps", 2500),
    "pcie_lanes": reading(None, "pcie_lanes", 1),
    "numa_node": reading("info", "numa_node", 3, by_slot=True),
    "has_char_device": stated("warning", "1", "0"),
    "mtu": reading("warning", "mtu", 1500),
    "has_address": gid(0),
    "gid_index": gid(6),
    "ipv6_gid_index": stated("warning", "3", "5"),
    "pkeys": stated("warning", "7fff,8012", "7fff"),
    "pfc": stated("warning", "3", "off"),
    "trust": stated("warning", "dscp", "pcp"),
    "dscp_map": stated("warning", "26:3", "26:5"),
    "ets": stated("info", "00010000/30,70", "00000000/100"),
    "ecn": stated("warning", "3", "off"),
    "traffic_class": stated("warning", "106", "none"),
    "traffic_priority": stated("warning", "3", "0"),
    "fec": stated("info", "rs", "off"),
    "link_downs_total": total("link_downed"),
    "retrainings_total": total("link_error_recovery"),
    "bit_errors_total": total("symbol_error"),
    "packet_errors_total": total("port_rcv_remote_physical_errors"),
    "pcie_errors_total": total("aer_nonfatal"),
    "pcie_corrections_total": total("aer_corrected"),
}
OF_GPU = {
    "name": text("info", "H200", is_model=True),
    "driver_version": stated("info", "570.86.15", "550.90.07"),
    "pcie_lanes": reading("warning", "pcie_lanes", 8),
    "busy_pcie_gtps": reading("warning", "pcie_mtps", 5000),
    "busy_clock_mhz": reading("warning", "clock_mhz", 702),
    "working_links": reading(None, "link1_state", 0),
    "fabric": stated(None, "completed", "in_progress"),
    "link_errors_total": total("link1_errors"),
    "link_recoveries_total": total("link1_recoveries"),
}
OF_HOST = {
    "active_rails": Odd("warning", lambda host, _: host.parts.pop(host.rails[-1]),
                        also=["rails_gbps"]),
    "rails_gbps": Odd("warning", slow_all_rails, also=["link_gbps"]),
    "gpu_count": stated("warning", "4", "3"),
    "kernel": stated("info", "6.8.0-52", "5.15.0-130"),
    "peer_memory": stated("warning", "nvidia_peermem", "none"),
    "dma_buf": stated("info", "likely", "no"),
    "iommu": stated("warning", "passthrough", "translated"),
    "acs": stated("warning", "unlikely", "likely"),
}
NOT_COMPARED = {
    "port": {"guid", "iommu_type", "neighbor_name", "neighbor_port", "neighbor_id",
             "planned_neighbor", "neighbor_problem", "peer_links_gbps", "down_reason",
             "corrected_ppb", "optic_vendor", "optic_part", "optic_serial", "optic_celsius",
             "optic_rx_dbm", "optic_tx_dbm", "optic_warning", "optic_alarm", "optic_problem",
             "missing_metrics"},
    "gpu": {"driver", "numa_node", "iommu_type"},
    "host": {"guest_gpus", "gpu_device_id", "exporter", "gpu_exporter", "scrape_interval_s",
             "namesakes"},
}


@pytest.fixture(scope="module", params=LAYOUTS)
def sound(request, tmp_path_factory):
    """The layout with four busy GPUs, and with the facts that no saved tree gives."""
    node = make(request.param, tmp_path_factory.mktemp(request.param) / "sys")
    settings = node.root.with_name("nvml")
    for _ in GPUS:
        gpu = node.plug(node.slot(), {"class": "0x030200", "vendor": "0x10de", "device": "0x2330",
                                      "current_link_speed": "32.0 GT/s PCIe",
                                      "current_link_width": 16}, driver="nvidia")
        write_files(settings, {gpu.name: "busy 99"})
    for rail in node.rails:
        if (rail.folder / "counters/symbol_error").exists():
            write_files(rail.folder, {"counters/port_rcv_remote_physical_errors": 0})
    host = Host("--sysfs", node.tree, "--gpus",
                env={"LD_LIBRARY_PATH": str(BUILT / "new"), "STAND_IN_NVML": str(settings)})
    host.layout = request.param
    host.rails = [rail.label for rail in node.rails]
    for number, label in enumerate(host.rails):
        host.parts[label]["numa_node"] = 1 + 2 * number // len(host.rails)
        host.parts[label]["mtu"] = 9000
    for table, owners in ((OF_HOST, [host]), (OF_GPU, map(host.parts.get, GPUS)),
                          (OF_PORT, map(host.parts.get, host.rails))):
        for owner in owners:
            owner.facts.update({name: odd.sound for name, odd in table.items() if odd.sound})
    return host


def made_odd(sound, labels, name, odd):
    host = sound.copy(*labels)
    changed = [odd.change(host.parts[label], name) is not False for label in labels]
    return host if all(changed) else None


def parts_of(line):
    return {"host": line, **ports(line), **{f"GPU{gpu['index']}": gpu for gpu in line["gpus"]}}


def shown(path, key, *args):
    return {line["host"]: {where: part[key] for where, part in parts_of(line).items() if part[key]}
            for line in samples("--replay", path, "--gpus", *args)}


def beyond(found, of_sound):
    """A sound host may have infos that compare no facts, such as that its counters are hidden."""
    assert all(each["severity"] == "info" and "fact" not in each
               for own in of_sound.values() for each in own)
    return {where: new for where, own in found.items() if (new := [
        each for each in own if each["id"] not in [old["id"] for old in of_sound.get(where, [])]])}


def assert_found(found, labels, name, odd):
    assert found and set(found) <= {*labels, "host"}, name
    if odd.severity:
        assert [[(each.get("fact"), each["severity"]) for each in own]
                for own in found.values()] == [[(name, odd.severity)]], name
    if odd.severity and len(labels) == 1 and name != "firmware":
        assert list(found) == labels, name


def assert_marked(marks, labels, name, odd):
    assert {where: set(facts) - odd.also for where, facts in marks.items()
            if set(facts) - odd.also} == dict.fromkeys(labels, {name}), name


def cases(sound):
    for table, labels in (OF_PORT, sound.rails), (OF_GPU, GPUS):
        for number, (name, odd) in enumerate(table.items()):
            # One layout's last rail is of a model of its own.
            yield name, odd, labels[number % (len(labels) - 1)], labels


def test_every_fact_is_made_odd_here_or_is_not_compared(tmp_path):
    line, = samples("--demo", "--gpus", "--inventory", "-i1ms")
    labels = {"port": {"device", "port", "role", "state", "netdev", "pci_address", "link_layer",
                       "neighbor"},
              "gpu": {"index", "vendor", "pci_address"},
              "host": {"version", "type", "host", "source", "time", "problem", "ports", "gpus"}}
    for kind, table, part in (("port", OF_PORT, line["ports"][0]), ("gpu", OF_GPU, line["gpus"][0]),
                              ("host", OF_HOST, line)):
        assert set(part) - labels[kind] - {"differs"} == set(table) | NOT_COMPARED[kind]


def test_the_odd_rail_or_gpu_of_one_host_is_named(sound, tmp_path):
    def found(host):
        (tmp_path / "run").write_text(fleet({"a": host}))
        return shown(tmp_path / "run", "findings")["a"]

    of_sound = found(sound)
    for name, odd, label, labels in cases(sound):
        # Two rails are an even split, and nothing on one host says what a slot should be.
        if len(labels) > 2 and not odd.by_slot and (host := made_odd(sound, [label], name, odd)):
            assert_found(beyond(found(host), of_sound), [label], name, odd)


def test_in_a_fleet_the_odd_rail_gpu_or_host_is_named(sound, tmp_path):
    hosts, expected = {}, {}

    def add(host, labels, name, odd):
        # Seven rails and a slow port of their model pass for eight rails, of which one is slow.
        if host and (sound.layout != "storage_of_the_rails_model"
                     or name not in ("board", "active_rails")):
            expected[f"h{len(hosts)}"], hosts[f"h{len(hosts)}"] = (labels, name, odd), host

    for name, odd, label, labels in cases(sound):
        add(made_odd(sound, [label], name, odd), [label], name, odd)
        if not odd.is_model:
            add(made_odd(sound, labels, name, odd), labels, name, odd)
    for name, odd in OF_HOST.items():
        host = sound.copy(*sound.rails)
        add(odd.change(host, name) is not False and host, ["host"], name, odd)
    path = tmp_path / "run"
    path.write_text(fleet(hosts | {"sound": sound}))
    marks, found = shown(path, "differs", "--inventory"), shown(path, "findings")
    assert not marks["sound"]
    for name, named in expected.items():
        assert_marked(marks[name], *named)
        assert_found(beyond(found[name], found["sound"]), *named)
