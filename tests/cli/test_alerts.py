"""Every finding in the program's tables reaches an alert and the dashboard, under promtool."""
import itertools
import json
import re
import subprocess

from support import ROOT
from support.metrics import dashboard_queries

# The labels that name a finding's subject, by the metric that carries such findings.
SUBJECTS = {"rdmatop_finding": "", "rdmatop_port_finding": 'device="mlx5_0",port="1",',
            "rdmatop_gpu_finding": 'gpu="3",'}
STANDS, BEGINS_AT_ONE, RISES = "1x20", "_x18 1x2", "0x17 1x3"


def listed(section, pattern):
    """From a generated list of the man page, which test_generated.py holds to the program."""
    text = re.search(rf"BEGIN GENERATED {section}\n(.*?)END GENERATED",
                     (ROOT / "man/rdmatop.1").read_text(), re.S)[1]
    return sorted(set(re.findall(pattern, text)))


IDS = listed("findings", r"\\fB(\w+) \(\w+\)")


def findings(*severities, counted=None, ids=IDS):
    """A series for each finding on an instance of its own. --severity allows any combination."""
    for (metric, subject), name, severity in itertools.product(SUBJECTS.items(), ids, severities):
        yield (f'{metric}{"s_total" if counted else ""}', f"{metric} {name} {severity}",
               f'{subject}id="{name}",severity="{severity}"', counted or STANDS)


def assert_reached(folder, series, by, reached=True):
    """promtool names each instance that the expression `by` has, or lacks, against expectation."""
    inputs = []
    for metric, instance, labels, values in series:
        inputs += [{"series": f'{metric}{{instance="{instance}",{labels}}}', "values": values},
                   {"series": f'rdmatop_info{{instance="{instance}"}}', "values": STANDS}]
    (folder / "test.yml").write_text(json.dumps({
        "rule_files": [str(ROOT / "contrib/prometheus/alerts.yml")],
        "tests": [{"interval": "1m", "input_series": inputs, "promql_expr_test": [
            {"expr": "count(rdmatop_info)", "eval_time": "20m",
             "exp_samples": [{"labels": "{}", "value": len(inputs) // 2}]},
            {"expr": f"rdmatop_info {'unless' if reached else 'and'} on (instance) ({by})",
             "eval_time": "20m", "exp_samples": []}]}]}))
    subprocess.run(["promtool", "test", "rules", folder / "test.yml"], check=True)


def firing(severity):
    return f'ALERTS{{alertstate="firing",severity=~"{severity}"}}'


def panels(naming):
    """As one expression, the panels' queries that have this in them, with All chosen."""
    queries = " or ".join(f"({query}) > 0" for query in dashboard_queries() if naming in query)
    return re.sub(r"\$(instance|device)", ".*", queries).replace("$__rate_interval", "4m")


def test_the_tables_were_found_and_every_subject_is_known():
    assert {"gpu_lost", "link_down", "ports_missing", "counter_saturated"} <= set(IDS)
    assert listed("metrics", r"\\fB(rdmatop_\w*finding)\b") == sorted(SUBJECTS)


def test_every_fault_is_critical(tmp_path):
    assert_reached(tmp_path, findings("fault"), firing("critical"))


def test_a_fault_between_two_scrapes_is_critical(tmp_path):
    # A node that has just booted lacks ports for a moment.
    ids = [name for name in IDS if name != "ports_missing"]
    for values in BEGINS_AT_ONE, RISES:
        assert_reached(tmp_path, findings("fault", counted=values, ids=ids), firing("critical"))


def test_every_warning_is_a_warning_and_no_info_is_an_alert(tmp_path):
    assert_reached(tmp_path, findings("warning"), firing("warning"))
    assert_reached(tmp_path, findings("warning", "info"), firing("critical"), reached=False)
    assert_reached(tmp_path, findings("info"), firing(".*"), reached=False)


def test_every_finding_is_on_the_dashboard(tmp_path):
    assert_reached(tmp_path, findings("fault", "warning", "info"), panels("_finding{"))
    assert_reached(tmp_path, findings("fault", counted=RISES), panels("_findings_total{"))


def test_a_host_that_is_not_fully_seen_is_a_warning_and_is_on_the_dashboard(tmp_path):
    for value, reached in (1, True), (0, False):
        series = [("rdmatop_unknown", "unknown", 'host="a"', f"{value}x20"),
                  ("rdmatop_host_up", "unreachable", 'host="a"', f"{1 - value}x20")]
        assert_reached(tmp_path, series, firing("warning"), reached)
        assert_reached(tmp_path, series, panels("_finding{"), reached)


def test_the_rules_own_examples():
    subprocess.run(["promtool", "test", "rules", ROOT / "contrib/prometheus/alerts_test.yml"],
                   check=True)
