"""Sound nodes of well-known kinds, as saved sysfs trees. The layouts follow public reports."""
import dataclasses
import json
import os
from pathlib import Path

from support import run
from support.recording import FIRST_COUNTER, seal
from support.tree import Tree, write_files

RATES = {25: "25 Gb/sec (1X EDR)", 40: "40 Gb/sec (4X QDR)", 50: "50 Gb/sec (1X HDR)",
         100: "100 Gb/sec (4X EDR)", 200: "200 Gb/sec (4X HDR)", 400: "400 Gb/sec (4X NDR)",
         800: "800 Gb/sec (4X XDR)"}
NO_GID = ":".join(["0000"] * 8)


def link(gtps, lanes, most_gtps=None):
    return {"current_link_speed": f"{gtps}.0 GT/s PCIe", "current_link_width": lanes,
            "max_link_speed": f"{most_gtps or gtps}.0 GT/s PCIe", "max_link_width": lanes}


def aer(kind, count):
    return f"RxErr 0\nBadTLP {count}\nTOTAL_ERR_{kind} {count}"


OLD_AER = {"aer_dev_correctable": aer("COR", 912), "aer_dev_nonfatal": aer("NONFATAL", 2),
           "aer_dev_fatal": aer("FATAL", 0)}


@dataclasses.dataclass
class Adapter:
    name: str
    role: str
    gbps: int
    folder: Path  # its port's
    function: Path
    bond: Path | None = None

    @property
    def label(self):
        return f"{self.name}/{self.folder.name}"


class Node:
    def __init__(self, root):
        self.tree = Tree(root)
        self.root, self.ports, self.bus = self.tree.root, [], 0x10
        (self.root / "bus/pci/devices").mkdir(parents=True)

    @property
    def rails(self):
        return [port for port in self.ports if port.role == "rail"]

    def plug(self, parent, files, function=0, driver="mlx5_core"):
        self.bus += not function
        folder = parent / f"0000:{self.bus:02x}:00.{function}"
        write_files(folder, files)
        (self.root / "bus/pci/devices" / folder.name).symlink_to(folder)
        if driver:
            (folder / "driver").symlink_to(f"../../bus/pci/drivers/{driver}")
        return folder

    def switch(self, files=None):
        """A root port, and the upstream port of a switch below it."""
        files = {"class": "0x060400", **(files or {**link(32, 16), **OLD_AER})}
        root_port = self.plug(self.root / "devices/pci0000:00", files, driver="pcieport")
        return self.plug(root_port, files, driver="pcieport")

    def slot(self, switch=None, files=None):
        return self.plug(switch or self.switch(files),
                         {"class": "0x060400", **(files or {**link(32, 16), **OLD_AER})},
                         driver="pcieport")

    def add(self, name, role, board, gbps, layer="InfiniBand", slot=None, function=0, up=True,
            pcie=None, driver="mlx5_core", like=None, physical=None):
        files = {"class": "0x020700" if layer == "InfiniBand" else "0x020000", "vendor": "0x15b3",
                 "device": "0x1021", **(pcie or {**link(32, 16), **OLD_AER})}
        if not pcie:
            files |= {"hwmon/hwmon3/" + name: value for name, value in {
                "temp1_input": 71000, "temp1_crit": 105000, "temp1_label": "asic",
                "temp2_input": 62000, "temp2_crit": 75000, "temp2_label": "Module0"}.items()}
        folder = self.plug(slot or self.slot(), files, function, driver)
        (folder / "infiniband" / name).mkdir(parents=True)
        if physical:
            (folder / "physfn").symlink_to(physical.function)
        like = like or ("mlx5-ib" if layer == "InfiniBand" else "mlx5-roce")
        port = self.tree.add(name, like=like, pma=like != "efa", board=board, link_layer=layer,
                             rate=RATES[gbps if up else 40])
        (port.device / "device").symlink_to(folder)
        if like != "efa":
            port.pma(symbol_error=3, link_downed=2).hw(out_of_buffer=4711)
        if not up:
            port.write(state="1: DOWN", phys_state="3: Disabled")
        if layer == "Ethernet":
            set_gids(port.folder, name, 3)
        self.ports.append(Adapter(name, role, gbps, port.folder, folder))
        return self.ports[-1]

    def add_bond(self, name, role, board, gbps):
        port = self.add(name, role, board, gbps // 2, "Ethernet")
        self.plug(port.function.parent, {"class": "0x020000", "vendor": "0x15b3"}, function=1)
        port.gbps, port.bond = gbps, self.root / "class/net" / f"b{name[-1]}"
        set_gids(port.folder, port.bond.name, 3)
        write_files(port.bond, {"speed": gbps * 1000, "bonding/mode": "802.3ad 4"})
        for side in "ab":
            write_files(port.bond.with_name(port.bond.name + side), {"operstate": "up"})
            (port.bond / f"lower_{port.bond.name}{side}").symlink_to(f"../{port.bond.name}{side}")


def gid_files(netdev, index):
    files = {f"gids/{number}": NO_GID for number in range(8)}
    link_local, ipv4 = "fe80:" + NO_GID[5:-1] + "7", NO_GID[:25] + "ffff:0a00:0007"
    for first, address in (0, link_local), (index - 1, ipv4):
        for number, kind in enumerate(("IB/RoCE v1", "RoCE v2"), first):
            files |= {f"gids/{number}": address, f"gid_attrs/types/{number}": kind,
                      f"gid_attrs/ndevs/{number}": netdev}
    return files


def set_gids(folder, netdev, index):
    write_files(folder, gid_files(netdev, index))


def add_rails(node, names, board="MT_0000000838", **options):
    """Two share each PCIe switch."""
    for number, name in enumerate(names):
        if number % 2 == 0:
            switch = node.switch()
        node.add(name, "rail", board, 400, slot=node.slot(switch), **options)


def dgx_h100(node):
    add_rails(node, [f"mlx5_{number}" for number in (0, 3, 4, 5, 6, 9, 10, 11)])
    for storage, management in ("mlx5_1", "mlx5_2"), ("mlx5_7", "mlx5_8"):
        slot = node.slot()
        node.add(storage, "other", "MT_0000000834", 400, slot=slot)
        node.add(management, "other", "MT_0000000834", 100, "Ethernet", slot, function=1)


def dgx_b200(node):
    add_rails(node, [f"mlx5_{number}" for number in (4, 7, 8, 9, 10, 13, 14, 15)])
    slot = node.slot()
    for number in range(4):
        port = node.add(f"mlx5_{number}", "fabric_manager", "MT_0000001121", 100, slot=slot,
                        function=number, up=number < 2, pcie=link(8, 2, most_gtps=16))
        for file in (port.folder / "counters").iterdir():
            file.unlink()
            file.symlink_to("/sys/class/net/lo/speed")  # which gives EINVAL
    for first in 5, 11:
        slot = node.slot()
        node.add(f"mlx5_{first}", "other", "MT_0000000884", 200, "Ethernet", slot)
        node.add(f"mlx5_{first + 1}", "spare", "MT_0000000884", 200, "Ethernet", slot, 1, up=False)


def azure_nd(node):
    guest = {"slot": node.root / "devices/vmbus", "pcie": {"current_link_width": 0}}
    for number in range(8):
        node.add(f"mlx5_ib{number}", "rail", "MSF0000000047", 400, **guest)
    node.add("mlx5_an0", "virtual", "MSF0000000041", 100, "Ethernet", **guest)


def aws_p5(node):
    for number in range(32):
        port = node.add(f"rdmap{80 + number}s0", "rail", None, 100, "Unknown",
                        node.slot(files={**link(8, 1), "current_link_speed": "2.5 GT/s PCIe"}),
                        driver="efa", like="efa", pcie=link(16, 8))
        write_files(port.function, {"vendor": "0x1d0f", "device": "0xefa1"})


def aws_p6e(node):
    """Each GPU has one EFA device at 400 Gb/s and one at 200."""
    for number in range(16):
        port = node.add(f"rdmap{80 + number}s0", "other" if number % 2 else "rail", None,
                        200 if number % 2 else 400, "Unknown", driver="efa", like="efa",
                        pcie=link(32, 16))
        write_files(port.function, {"vendor": "0x1d0f", "device": "0xefa3"})


def aws_p6_b200(node):
    """Eight EFA devices, each at 400 Gb/s."""
    for number in range(8):
        port = node.add(f"rdmap{80 + number}s0", "rail", None, 400, "Unknown", driver="efa",
                        like="efa", pcie=link(32, 16))
        write_files(port.function, {"vendor": "0x1d0f", "device": "0xefa3"})


def add_bluefield(node, names):
    slot = node.slot()
    for function, name in enumerate(names):
        node.add(name, "other", "MT_0000000884", 200, "Ethernet", slot, function)


def gb200_tray(node):
    """Its two BlueField-3 have as many ports as it has rails."""
    for number in 0, 1, 4, 5:
        node.add(f"mlx5_{number}", "rail", "MT_0000000838", 400)
    add_bluefield(node, ["mlx5_2", "mlx5_3"])
    add_bluefield(node, ["mlx5_6", "mlx5_7"])


def gb300_tray(node):
    """Each ConnectX-8 carries 800 Gb/s, on PCIe 6."""
    for number in range(4):
        node.add(f"mlx5_{number}", "rail", "MT_0000001513", 800,
                 slot=node.slot(files=link(64, 16)), pcie=link(64, 16))
    add_bluefield(node, ["mlx5_4", "mlx5_5"])


def storage_server(node):
    """Two dual-port cards, each on a link that is just wide enough for both ports."""
    for card in range(2):
        slot = node.slot()
        for function in range(2):
            node.add(f"mlx5_{2 * card + function}", "rail", "MT_0000000834", 200, slot=slot,
                     function=function)


def bonded_roce(node):
    node.add_bond("mlx5_bond_0", "other", "MT_0000000531", 50)
    for number in range(1, 9):
        node.add_bond(f"mlx5_bond_{number}", "rail", "MT_0000000834", 400)


def sriov_host(node):
    """Each rail has a VF in use and one not. The front end is in switchdev mode."""
    add_rails(node, [f"mlx5_{number}" for number in range(8)], layer="Ethernet")
    guest = {"layer": "Ethernet", "pcie": {"current_link_width": 0}}
    for number, rail in enumerate(node.rails):
        for up in True, False:
            node.add(f"mlx5_{10 + 2 * number + up}", "virtual", "MT_0000000838", 400,
                     slot=rail.function.parent, up=up, physical=rail, **guest)
    front = node.add("mlx5_8", "other", "MT_0000000359", 100, "Ethernet",
                     pcie=link(8, 16, most_gtps=16))
    write_files(front.folder.parents[1], {"hw_counters/rx_write_requests": 0})
    for number in 2, 3, 4:
        port = node.tree.add("mlx5_8", number, board="MT_0000000359", link_layer="Ethernet")
        node.ports.append(Adapter("mlx5_8", "representor", 100, port.folder, front.function))
        if number > 2:
            port.down()
    node.add("mlx5_9", "virtual", "MT_0000000359", 100, slot=front.function, driver="mlx5_core.sf",
             layer="Ethernet", pcie={"sfnum": 88})


def pod(node):
    """It has two of the host's devices, and sees the PCI functions of all but no counters."""
    dgx_h100(node)
    for port in node.ports[2:]:
        node.tree.remove(port.name)
    del node.ports[2:]
    for port in node.ports:
        for folder in "counters", "hw_counters":
            os.rename(port.folder / folder, node.root / f"{port.name}-{folder}")


def storage_of_the_rails_model(node):
    """Dual-port cards with one cable each; and a ninth, slower, for storage."""
    for number in range(9):
        slot = node.slot()
        node.add(f"mlx5_{2 * number}", "rail" if number < 8 else "other", "MT_0000000225",
                 200 if number < 8 else 50, slot=slot)
        node.add(f"mlx5_{2 * number + 1}", "spare", "MT_0000000225", 200, slot=slot, function=1,
                 up=False)


def replaced_card(node):
    add_rails(node, [f"mlx5_{number}" for number in range(7)])
    node.add("mlx5_7", "rail", "DEL0000000036", 400)
    node.add("mlx5_8", "other", "MT_0000000531", 25, "Ethernet")


LAYOUTS = {layout.__name__: layout for layout in (
    dgx_h100, dgx_b200, azure_nd, aws_p5, aws_p6e, aws_p6_b200, gb200_tray, gb300_tray,
    storage_server, bonded_roce, sriov_host, pod, storage_of_the_rails_model, replaced_card)}


def make(name, root):
    node = Node(root)
    LAYOUTS[name](node)
    return node


def with_traffic(node, seconds, gbps):
    """A recording of the node in which each port carries gbps(label, second) both ways."""
    lines = [json.loads(line) for line in
             run("--sysfs", node.tree, "--once", "-i", "1ms", "--record", "-").stdout.splitlines()]
    first = next(line for line in lines if line["type"] == "frame")
    lines = [{key: line[key] for key in line if key not in ("n", "crc")}
             for line in lines[:lines.index(first) + 1]]
    described = {line["id"]: line for line in lines if line["type"] == "port"}
    units = {"port_xmit_data": 4, "port_rcv_data": 4, "port_xmit_packets": 4000,
             "port_rcv_packets": 4000, "tx_bytes": 1, "rx_bytes": 1, "tx_pkts": 4000,
             "rx_pkts": 4000}
    sent = dict.fromkeys(described, 0)
    for second in range(1, seconds + 1):
        ports = []
        for number, *_ in first["ports"]:
            port = described[number]
            sent[number] += gbps(f"{port['device']}/{port['port']}", second) * 10**9 // 8
            ports.append([number, 0, *([0, FIRST_COUNTER + index, sent[number] // units[name]]
                                       for index, (_, name) in enumerate(port["counters"])
                                       if name in units and not port["flags"] & 8)])
        lines.append({"type": "frame", "h": 0, "ports": ports,
                      **{key: str(int(first[key]) + second * 10**9) for key in ("t", "wall")}})
    return seal(lines)
