"""A check as sites use it: policy, prologs and epilogs, burn-in, probes, and many hosts."""
import json
import os
import subprocess
import urllib.error

import pytest

from support import RDMATOP, ROOT, alarms, command, findings, ports, run, samples, wait_until
from support.cluster import Cluster, recording
from support.metrics import DIRECT, free_port, get, running
from support.nodes import RATES, Node, make
from support.recording import HEADER, HOST, frame, port as described_port, seal
from support.tree import write_files

ONCE = "--once", "-i", "10ms"


@pytest.fixture
def node(tmp_path):
    return make("dgx_h100", tmp_path / "node")


def change(port, folder=".", **files):
    write_files(port.folder / folder, files)


@pytest.mark.parametrize("args, status, found", [
    ("", 0, {"pcie_degraded": "warning"}),
    ("--severity pcie_degraded=fault", 3, {"pcie_degraded": "fault"}),
    ("--severity drops=off,pcie_degraded=info --check=warning", 0, {"pcie_degraded": "info"}),
    ("--severity pcie_degraded=fault --severity pcie_degraded=off --check=warning", 0, {}),
])
def test_a_sites_own_severities(node, args, status, found):
    write_files(node.rails[0].function, {"current_link_width": 8})
    sample, = samples("--sysfs", node.tree, *ONCE, "--check", *args.split(), status=status)
    assert findings(ports(sample)["mlx5_0/1"]) == found
    assert {event["id"]: event["severity"] for event in sample["events"]} == found


def test_a_policy_does_not_make_a_fault_of_a_stray_error(node):
    counter = node.rails[0].folder / "counters/symbol_error"
    for value, status in (4, 0), (900, 3):
        run("--sysfs", node.tree, "--check", "--severity", "link_errors=fault", "--", "sh", "-c",
            f"echo {value} >{counter}.new; mv {counter}.new {counter}", status=status)


@pytest.mark.parametrize("args, told", [
    ("--severity drop=off", "no finding 'drop'"), ("--severity drops", "ID=LEVEL"),
    ("--severity drops=high", "ID=LEVEL"), ("--severity drops=ok", "ID=LEVEL"),
    ("--severity unreachable=off", "no finding"), ("-q", "--check")])
def test_wrong_usage(args, told):
    assert told in run("--demo", "--once", *args.split(), status=2).stderr


@pytest.mark.parametrize("script, status", [("true", 3), ("exit 7", 7)])
def test_a_commands_own_failure_wins_over_a_finding(node, script, status):
    done = run("--sysfs", node.tree, "--check", "--expect-ports", 20, "--", "sh", "-c", script,
               status=status)
    assert "check failed" in done.stderr and "RDMA on" in done.stderr
    assert run("--sysfs", node.tree, "--check", "-q", "--", "echo", "hello").stderr == ""


@pytest.fixture
def since(node, tmp_path):
    run("--sysfs", node.tree, *ONCE, "--record", tmp_path / "start")
    return lambda status, *args: run("--sysfs", node.tree, *ONCE, "--check=warning", "-q", *args,
                                     "--since", tmp_path / "start", status=status).stderr


@pytest.mark.parametrize("folder, files, status, told", [
    ("counters", {"port_xmit_data": 10**9, "symbol_error": 4}, 0, ""),
    ("counters", {"link_downed": 3}, 3, "fault on mlx5_4/1: link_down: link_downed rose by 1 "),
    ("counters", {"symbol_error": 503}, 3, "mlx5_4/1: link_errors: symbol_error rose by 500 "),
    ("hw_counters", {"req_transport_retries_exceeded": 1}, 3, "warning on mlx5_4/1: retries_exc"),
    ("hw_counters", {"req_cqe_error": 9000, "req_cqe_flush_error": 9000}, 0, ""),
    (".", {"state": "1: DOWN"}, 3, "fault on mlx5_4/1: link_down"),
    (".", {"rate": RATES[200]}, 3, "mlx5_4/1: link_degraded"),
    ("counters", {"link_downed": 0}, 1, "mlx5_4/1: What rose since the recording is unknown"),
    ("counters", {"link_downed": "N/A (no PMA)"}, 1, "link_downed is stuck at its maximum, or"),
    ("hw_counters", {"out_of_buffer": 3}, 1, "out_of_buffer has been reset"),
])
def test_what_changed_since_a_recording(node, since, folder, files, status, told):
    change(node.rails[2], folder, **files)
    said = since(status)
    assert told in said and said.count("\n") == bool(told)


def test_an_adapter_that_has_gone_since_is_named_unless_it_is_left_out(node, since):
    node.tree.remove("mlx5_1")
    assert "Vanished while active: mlx5_1/1" in since(3)
    since(0, "-x", "mlx5_1")
    node.tree.remove("mlx5_3")
    assert "fault on the node: ports_missing" in since(3, "--check")


@pytest.mark.parametrize("key, value, told", [
    ("wall", lambda wall: str(int(wall) - 3600 * 10**9), "rebooted"),
    ("t", lambda time: str(int(time) + 3600 * 10**9), "rebooted"),
    ("name", lambda name: "another", "this host")])
def test_a_reboot_or_another_hosts_recording_is_no_pass(since, tmp_path, key, value, told):
    lines = list(map(json.loads, (tmp_path / "start").read_text().splitlines()))
    (tmp_path / "start").write_text(seal(
        {name: value(line[name]) if name == key else line[name]
         for name in line if name not in ("n", "crc")} for line in lines))
    assert told in since(1)
    since(0, "--severity", "since_unknown=off")


def test_a_missing_or_wrong_file_to_compare_with_is_an_error(since, tmp_path):
    (tmp_path / "start").write_text("time,host\n")
    assert "start" in since(1, "--expect-ports", 8)
    since(3, "--expect-ports", 13)
    (tmp_path / "start").unlink()
    assert "No such file" in since(1)


def test_the_prolog_and_the_epilog(node, tmp_path):
    def slurm(script):
        """Its exit status, what it logged, and what it asked of scontrol."""
        for name in "logger", "scontrol":
            (tmp_path / name).write_text(f'#!/bin/sh\necho "$@" >>{tmp_path}/{name}.words\n')
            (tmp_path / name).chmod(0o755)
            (tmp_path / f"{name}.words").write_text("")
        env = {**os.environ, "PATH": f"{tmp_path}:/usr/bin:/bin", "SLURM_JOB_ID": "7",
               "SLURMD_NODENAME": "n1", "RDMATOP_STATE": str(tmp_path / "state"),
               "RDMATOP_OPTIONS": f"--sysfs {node.tree} --expect-ports 8"}
        done = subprocess.run([ROOT / "contrib/slurm" / script], capture_output=True, text=True,
                              env=env)
        return done.returncode, *((tmp_path / f"{name}.words").read_text()
                                  for name in ("logger", "scontrol"))

    (tmp_path / "rdmatop").symlink_to(RDMATOP)
    assert slurm("prolog") == slurm("prolog") == slurm("epilog") == (0, "", "")
    assert not os.listdir(tmp_path / "state") and "unknown" in slurm("epilog")[1]
    slurm("prolog")
    change(node.rails[1], "hw_counters", req_transport_retries_exceeded=9)
    status, said, drained = slurm("epilog")
    assert (status, drained) == (0, "") and "retries_exceeded" in said
    slurm("prolog")
    change(node.rails[1], "hw_counters", req_transport_retries_exceeded=0)
    status, said, drained = slurm("epilog")
    assert (status, drained) == (0, "") and "after job 7: " in said and "has been reset" in said
    slurm("prolog")
    change(node.rails[1], "counters", link_downed=3)
    status, _, drained = slurm("epilog")
    assert status == 1 and drained.count("\n") == 1
    assert drained.startswith("update nodename=n1 state=drain reason=rdmatop: fault on mlx5_3/1")
    change(node.rails[1], state="1: DOWN")
    status, _, drained = slurm("prolog")
    assert status == 1 and drained.endswith("lacking mlx5_3/1\n")
    (tmp_path / "rdmatop").unlink()
    (tmp_path / "rdmatop").symlink_to("/bin/false")
    for script in "prolog", "epilog":
        status, said, drained = slurm(script)
        assert (status, drained) == (0, "") and "status 1, so the node's health is unknown" in said


def test_healthz_follows_faults_alone(node):
    def failure():
        try:
            DIRECT.open(f"http://127.0.0.1:{port}/healthz", timeout=20).close()
        except urllib.error.HTTPError as error:
            return error.code, error.read().decode()

    port = free_port()
    write_files(node.rails[0].function, {"current_link_width": 8})
    with running(*command("--sysfs", node.tree, "--listen", port, "-i", "50ms")):
        assert wait_until(lambda: get(port, "/healthz"), "an answer") == "ok\n"
        change(node.rails[1], state="1: DOWN")
        status, reasons = wait_until(failure, "a failure")
    assert status == 503
    assert reasons.endswith("mlx5_3/1: link_down: The link was up and is now DOWN\n")


def test_a_virtual_function_or_a_representor_may_go_down_or_away(tmp_path):
    node = make("sriov_host", tmp_path)
    leaving = [port for port in node.ports if port.role in ("virtual", "representor")]
    script = "".join(f"echo '1: DOWN' >{tmp_path}/new; mv {tmp_path}/new {port.folder}/state; "
                     for port in leaving)
    run("--sysfs", node.tree, "--check=warning", "--", "sh", "-c",
        f"{script} mv {node.tree.devices}/mlx5_9 {node.tree.devices}/mlx5_13 {tmp_path}")


def hosts_of(tmp_path, **layouts):
    cluster = Cluster(tmp_path / "cluster")
    nodes = {name: make(layout, tmp_path / name) for name, layout in layouts.items()}
    cluster.script(**{name: f'command="$command --sysfs {tmp_path / name}"' for name in nodes})

    def look():
        args = *cluster.options(",".join(nodes)), *ONCE, "--record", tmp_path / "run"
        (tmp_path / "run").unlink(missing_ok=True)
        live, replayed = ({sample["host"]: (sample["findings"], alarms(sample)) for sample in taken
                           if sample["findings"] or alarms(sample)}
                          for taken in (samples(*args), samples("--replay", tmp_path / "run")))
        assert live == replayed
        return {host: ([(item["id"], item["severity"], item["message"]) for item in found], rest)
                for host, (found, rest) in live.items()}

    return nodes, look


def test_the_other_hosts_are_the_expectation(tmp_path):
    nodes, look = hosts_of(tmp_path, a="dgx_h100", b="dgx_h100", c="dgx_h100", d="dgx_h100",
                           e="dgx_h100", f="bonded_roce", g="bonded_roce")
    assert look() == {}
    nodes["a"].tree.remove("mlx5_4")
    for rail in nodes["b"].rails:
        change(rail, rate=RATES[200])
    write_files(nodes["c"].tree.devices / "mlx5_9", {"fw_ver": "28.41.1000"})
    found = look()
    assert found.pop("a") == ([("host_differs", "warning", "Active rails: 7, and 8 on the other "
                                "hosts; lacking mlx5_4/1")], {})
    (name, severity, message), = found.pop("b")[0]
    assert (name, severity) == ("host_differs", "warning") and "1600 Gb/s, and to 3200" in message
    assert found == {"c": ([("host_differs", "info", "mlx5_9/1: firmware is 28.41.1000, and "
                             "28.39.1002 on the other 38 rails")], {})}


def test_a_port_that_is_slower_on_every_host_is_no_finding(tmp_path):
    nodes, look = hosts_of(tmp_path, a="dgx_h100", b="dgx_h100", c="dgx_h100")
    for node in nodes.values():
        change(node.rails[3], rate=RATES[100])
    assert look() == {}
    change(nodes["b"].rails[4], rate=RATES[200])
    found = look()
    assert list(found) == ["b"] and found["b"][1] == {"mlx5_6/1": {"link_degraded"}}


def test_a_rail_that_the_job_uses_on_other_hosts_is_idle_though_it_never_worked(tmp_path):
    def verdict(*idle_on):
        hosts = {name: lambda second, name=name: [320] * 7 + [0 if name in idle_on else 320]
                 for name in "abcd"}
        (tmp_path / "run").write_text(recording(hosts, 15))
        return run("--replay", tmp_path / "run", "--check=warning", "-q", status=None).stderr

    assert verdict(*"abcd") == ""
    assert verdict("c").startswith("rdmatop: check failed: warning on c mlx5_7/1: idle_rail")


def test_links_that_lead_nowhere_are_explained(tree):
    (tree.devices / "mlx5_0").symlink_to("../../devices/pci0000:10/0000:10:00.0/infiniband/mlx5_0")
    errors = run("--sysfs", tree, "--once", status=1).stderr
    assert "mount the host's /sys/devices" in errors and "driver" not in errors


@pytest.mark.parametrize("files, found", [
    ({"current_link_speed": "16.0 GT/s PCIe"}, "info"), ({"current_link_width": 4}, "warning")])
def test_pcie_is_a_warning_only_where_it_cannot_carry_the_port(node, files, found):
    for rail in node.rails:
        change(rail, rate=RATES[200])
    for place in node.rails[0].function, node.rails[7].function.parents[1]:
        write_files(place, files)
    sample, = samples("--sysfs", node.tree, *ONCE)
    assert {label: findings(port) for label, port in ports(sample).items() if port["findings"]} == {
        rail.label: {"pcie_degraded": found} for rail in node.rails[:1] + node.rails[6:]}


def test_an_ethernet_function_with_no_driver_is_missed_but_not_one_given_to_a_guest(node):
    files = {"class": "0x020000", "vendor": "0x15b3", "device": "0x101d"}
    node.plug(node.slot(), {**files, "class": "0x020700"}, driver="vfio-pci")
    node.plug(node.slot(), {**files, "vendor": "0x8086"}, driver=None)
    assert not samples("--sysfs", node.tree, *ONCE)[0]["findings"]
    address = node.plug(node.slot(), files, driver=None).name
    finding, = samples("--sysfs", node.tree, *ONCE)[0]["findings"]
    assert finding["message"].endswith(f": {address}")
    assert not samples("--sysfs", node.tree, *ONCE, "-d", "mlx5_0")[0]["findings"]


def test_a_replay_has_what_only_the_rules_need(node, tmp_path):
    write_files(node.rails[0].function, {"hwmon/hwmon3/temp1_input": 106000})
    write_files(node.rails[7].function.parents[1], {"current_link_width": 4})
    node.plug(node.slot(), {"class": "0x020700"}, driver=None)
    live = samples("--sysfs", node.tree, "-n", 3, "-i", "10ms", "--record", tmp_path / "run")
    assert len(alarms(live[-1])) == 3 and live[-1]["findings"]
    replayed = samples("--replay", tmp_path / "run")
    assert [{**sample, "source": "live"} for sample in replayed] == live


@pytest.mark.parametrize("count", range(1, 9))
@pytest.mark.parametrize("speed", [(), ("--expect-gbps", 400)])
def test_any_number_of_rails_down_or_a_few_gone_fails(node, count, speed):
    args = "--sysfs", node.tree, *ONCE, "--check", "-q", "--expect-ports", 8, *speed
    for rail in node.rails[:count]:
        change(rail, state="1: DOWN", phys_state="2: Polling", rate=RATES[40])
    labels = ", ".join(rail.label for rail in node.rails[:count])
    assert run(*args, status=3).stderr.endswith(f"lacking {labels}\n")
    for rail in node.rails[:count]:
        node.tree.remove(rail.name)
    if count != 4:
        run(*args, status=3)


@pytest.mark.parametrize("rails, front_ends", [(1, 1), (1, 2), (2, 1), (2, 2), (4, 1)])
def test_a_small_nodes_front_end_hides_no_rail(tree, rails, front_ends):
    def told(status, *args):
        return run("--sysfs", tree, *ONCE, "--check=warning", "-q", *args, status=status).stderr

    for number in range(front_ends):
        tree.add(f"eth_{number}", board="FRONT", link_layer="Ethernet", rate=RATES[100])
    last = [tree.add(f"ib_{number}", rate=RATES[100]) for number in range(rails)][-1]
    assert told(0, "--expect-ports", rails) + told(0, "--expect-ports", rails + front_ends) == ""
    last.down()
    said = told(3, "--expect-ports", rails)
    assert f"lacking ib_{rails - 1}/1" in said and "eth" not in said
    told(0 if rails == 2 else 3)
    last.traffic(10**12, 10**12, 10**9, 10**9)
    assert told(3).startswith(f"rdmatop: check failed: fault on ib_{rails - 1}/1: link_down")


def test_storage_servers_with_odd_cabling_are_silent(tmp_path):
    for name, links in ("three", [100, 100, 100, None]), ("mixed", [100, 25, 100, 25]):
        node = Node(tmp_path / name)
        for number, gbps in enumerate(links):
            slot = node.slot() if number % 2 == 0 else node.ports[-1].function.parent
            node.add(f"mlx5_{number}", None, "CX6", gbps, "Ethernet", slot, number % 2, bool(gbps))
        run("--sysfs", node.tree, *ONCE, "--check=warning")


def test_most_hosts_may_each_lack_another_rail(tmp_path):
    nodes, look = hosts_of(tmp_path, a="dgx_h100", b="dgx_h100", c="dgx_h100")
    nodes["b"].tree.remove("mlx5_3")
    nodes["c"].tree.remove("mlx5_4")
    assert {host: found[0][0][2].split()[-1] for host, found in look().items()} == {
        "b": "mlx5_3/1", "c": "mlx5_4/1"}


def test_a_sensor_that_fails_hides_no_other_and_a_link_at_its_least_is_found(node):
    sensors = node.rails[0].function / "hwmon/hwmon3"
    (sensors / "temp1_input").unlink()
    (sensors / "temp1_input").symlink_to("/sys/class/net/lo/speed")
    write_files(node.rails[7].function.parents[1],
                {"current_link_speed": "2.5 GT/s PCIe", "current_link_width": 1})
    done = run("--sysfs", node.tree, "--json", "-o", "-", "--", "sh", "-c",
               f"echo 80000 >{sensors}/new; mv {sensors}/new {sensors}/temp2_input")
    assert alarms(json.loads(done.stdout)) == {
        "mlx5_0/1": {"overheating"}, "mlx5_10/1": {"pcie_degraded"}, "mlx5_11/1": {"pcie_degraded"}}


def test_flushed_work_is_not_exported_as_errors_and_the_total_never_falls(tree, tmp_path):
    counters = "req_cqe_error", "req_cqe_flush_error"
    described = {**described_port(), "counters": [["hw", name] for name in counters]}
    (tmp_path / "run").write_text(seal([HEADER, HOST, described, frame(0, [4010, 10]),
                                        frame(1, [9010, 5010]), frame(2, [9010, 5020])]))
    text = run("--replay", tmp_path / "run", "-f", "prometheus").stdout
    assert 'class="app_errors",counter="req_cqe_error"} 4000\n' in text
