# promtool test rules alerts_test.yml
rule_files: [alerts.yml]
evaluation_interval: 1m
tests:
  - name: a fault that one scrape saw fires at once, and ends
    interval: 1m
    input_series:
      - series: rdmatop_port_finding{instance="gpu1",device="mlx5_0",port="1",id="link_down",severity="fault"}
        values: _ _ 1 stale
    alert_rule_test:
      - {eval_time: 1m, alertname: RdmaPortFault}
      - eval_time: 4m
        alertname: RdmaPortFault
        exp_alerts:
          - exp_labels: {instance: gpu1, device: mlx5_0, port: "1", id: link_down, severity: critical}
            exp_annotations: {summary: link_down on gpu1 mlx5_0/1}
      - {eval_time: 9m, alertname: RdmaPortFault}

  - name: only a warning that lasts fires, and an info never does
    interval: 1m
    input_series:
      - series: rdmatop_port_finding{instance="login",host="gpu2",device="mlx5_0",port="1",id="drops",severity="warning"}
        values: 1x10
      - series: rdmatop_port_finding{instance="gpu3",device="mlx5_0",port="1",id="drops",severity="warning"}
        values: 1 1 stale
      - series: rdmatop_port_finding{instance="gpu4",device="mlx5_0",port="1",id="congestion",severity="info"}
        values: 1x10
    alert_rule_test:
      - {eval_time: 2m, alertname: RdmaPortWarning}
      - {eval_time: 6m, alertname: RdmaPortFault}
      - eval_time: 6m
        alertname: RdmaPortWarning
        exp_alerts:
          - exp_labels: {instance: login, host: gpu2, device: mlx5_0, port: "1", id: drops, severity: warning}
            exp_annotations: {summary: drops on gpu2 mlx5_0/1}

  - name: missing ports, a stuck driver, a lost host and a dead writer, each beside a sound one
    interval: 1m
    input_series:
      - {series: 'rdmatop_finding{instance="gpu1",id="ports_missing",severity="fault"}', values: 1x10}
      - {series: 'rdmatop_port_stale{instance="gpu1",device="mlx5_0",port="1"}', values: 1x10}
      - {series: 'rdmatop_port_stale{instance="gpu1",device="mlx5_1",port="1"}', values: 0x10}
      - {series: 'rdmatop_host_up{instance="login",host="gpu1"}', values: 1x10}
      - {series: 'rdmatop_host_up{instance="login",host="gpu2"}', values: 0x10}
      - {series: 'rdmatop_sample_timestamp_seconds{instance="gpu1"}', values: 0+60x10}
      - {series: 'rdmatop_sample_timestamp_seconds{instance="gpu2"}', values: 0x10}
    alert_rule_test:
      - eval_time: 6m
        alertname: RdmaPortsMissing
        exp_alerts:
          - exp_labels: {instance: gpu1, id: ports_missing, severity: critical}
            exp_annotations: {summary: gpu1 has fewer active ports than expected}
      - eval_time: 6m
        alertname: RdmaPortStale
        exp_alerts:
          - exp_labels: {instance: gpu1, device: mlx5_0, port: "1", severity: warning}
            exp_annotations: {summary: The driver of gpu1 mlx5_0 does not answer}
      - eval_time: 6m
        alertname: RdmatopHostUnreachable
        exp_alerts:
          - exp_labels: {instance: login, host: gpu2, severity: warning}
            exp_annotations: {summary: rdmatop --hosts cannot read gpu2}
      - eval_time: 6m
        alertname: RdmatopNotSampling
        exp_alerts:
          - exp_labels: {instance: gpu2, severity: warning}
            exp_annotations: {summary: rdmatop on gpu2 has taken no sample for 5 minutes}

  - name: a flap between two scrapes, and a fault whose series is new
    interval: 30s
    input_series:
      - {series: 'rdmatop_info{job="j",instance="gpu1"}', values: 1x60}
      - {series: 'rdmatop_port_findings_total{job="j",instance="gpu1",device="a",port="1",id="link_down",severity="fault"}', values: 0x19 1x40}
      - {series: 'rdmatop_port_events_total{job="j",instance="gpu1",device="a",port="1",class="link_errors",counter="link_downed"}', values: 4x19 5x40}
      - {series: 'rdmatop_port_findings_total{job="j",instance="gpu1",device="b",port="1",id="pcie_errors",severity="fault"}', values: _x20 1x40}
      - {series: 'rdmatop_port_findings_total{job="j",instance="gpu1",device="c",port="1",id="retries_exceeded",severity="warning"}', values: _x20 1x40}
    alert_rule_test:
      - {eval_time: 9m, alertname: RdmaPortFault}
      - eval_time: 11m
        alertname: RdmaPortFault
        exp_alerts:
          - exp_labels: {job: j, instance: gpu1, device: a, port: "1", id: link_down, severity: critical}
            exp_annotations: {summary: link_down on gpu1 a/1}
          - exp_labels: {job: j, instance: gpu1, device: b, port: "1", id: pcie_errors, severity: critical}
            exp_annotations: {summary: pcie_errors on gpu1 b/1}
      - {eval_time: 11m, alertname: RdmaPortDown}
      - {eval_time: 20m, alertname: RdmaPortFault}

  - name: a port that is down over a restart, beside a spare and a virtual function
    interval: 30s
    input_series:
      - {series: 'rdmatop_port_up{instance="gpu1",device="rail",port="1"}', values: 1x9 stale _x3 0x20}
      - {series: 'rdmatop_port_up{instance="gpu1",device="spare",port="1"}', values: 0x9 stale _x3 0x20}
      - {series: 'rdmatop_port_up{instance="gpu1",device="vf",port="1"}', values: 1x9 stale _x3 0x20}
      - {series: 'rdmatop_port_role{instance="gpu1",device="vf",port="1",role="virtual"}', values: 1x34}
    alert_rule_test:
      - eval_time: 15m
        alertname: RdmaPortDown
        exp_alerts:
          - exp_labels: {instance: gpu1, device: rail, port: "1", severity: critical}
            exp_annotations: {summary: gpu1 rail/1 is or was down}

  - name: a dead exporter beside another dead target, and a host that differs
    interval: 30s
    input_series:
      - {series: 'up{job="j",instance="gpu1"}', values: 1x3 0x20}
      - {series: 'rdmatop_info{job="j",instance="gpu1"}', values: 1x3 stale}
      - {series: 'up{job="web",instance="www"}', values: 1x3 0x20}
      - {series: 'rdmatop_finding{instance="login",host="a",id="host_differs",severity="warning"}', values: 1x20}
      - {series: 'rdmatop_finding{instance="login",host="b",id="host_differs",severity="info"}', values: 1x20}
    alert_rule_test:
      - eval_time: 10m
        alertname: RdmatopDown
        exp_alerts:
          - exp_labels: {job: j, instance: gpu1, severity: warning}
            exp_annotations: {summary: rdmatop on gpu1 does not answer}
      - eval_time: 10m
        alertname: RdmaHostWarning
        exp_alerts:
          - exp_labels: {instance: login, host: a, id: host_differs, severity: warning}
            exp_annotations: {summary: host_differs on a}

  - name: a port that falls, or falls and returns, while its pod is replaced, beside a sound one
    interval: 1m
    input_series:
      - {series: 'rdmatop_port_up{instance="gpu1",pod="old",device="down",port="1"}', values: 1x9 stale}
      - {series: 'rdmatop_port_up{instance="gpu1",pod="new",device="down",port="1"}', values: _x11 0x20}
      - {series: 'rdmatop_port_events_total{instance="gpu1",pod="old",device="flap",port="1",counter="link_downed"}', values: 4x9 stale}
      - {series: 'rdmatop_port_events_total{instance="gpu1",pod="new",device="flap",port="1",counter="link_downed"}', values: _x11 5x20}
      - {series: 'rdmatop_port_events_total{instance="gpu1",pod="old",device="sound",port="1",counter="link_downed"}', values: 4x9 stale}
      - {series: 'rdmatop_port_events_total{instance="gpu1",pod="new",device="sound",port="1",counter="link_downed"}', values: _x11 4x20}
      - {series: 'rdmatop_port_events_total{instance="gpu1",pod="old",device="reset",port="1",counter="link_downed"}', values: 4x9 stale}
      - {series: 'rdmatop_port_events_total{instance="gpu1",pod="new",device="reset",port="1",counter="link_downed"}', values: _x11 0x20}
    alert_rule_test:
      - eval_time: 13m
        alertname: RdmaPortDown
        exp_alerts:
          - exp_labels: {instance: gpu1, pod: new, device: down, port: "1", severity: critical}
            exp_annotations: {summary: gpu1 down/1 is or was down}
          - exp_labels: {instance: gpu1, pod: new, device: flap, port: "1", severity: critical}
            exp_annotations: {summary: gpu1 flap/1 is or was down}
      - eval_time: 20m
        alertname: RdmaPortDown
        exp_alerts:
          - exp_labels: {instance: gpu1, pod: new, device: down, port: "1", severity: critical}
            exp_annotations: {summary: gpu1 down/1 is or was down}

  - name: GPUs, a host's fault and an unknown, beside sound ones and a host that was unreachable
    interval: 1m
    input_series:
      - {series: 'rdmatop_gpu_finding{instance="a",gpu="3",id="gpu_lost",severity="fault"}', values: 1x10}
      - {series: 'rdmatop_gpu_finding{instance="a",gpu="4",id="gpu_throttled",severity="warning"}', values: 1x10}
      - {series: 'rdmatop_gpu_stale{instance="a",gpu="5"}', values: 1x10}
      - {series: 'rdmatop_gpu_stale{instance="a",gpu="6"}', values: 0x10}
      - {series: 'rdmatop_finding{instance="a",id="host_differs",severity="fault"}', values: 1x10}
      - {series: 'rdmatop_findings_total{instance="b",id="unreachable",severity="fault"}', values: 0+1x10}
      - {series: 'rdmatop_unknown{instance="a"}', values: 1x10}
      - {series: 'rdmatop_unknown{instance="b"}', values: 0x10}
    alert_rule_test:
      - eval_time: 6m
        alertname: RdmaGpuFault
        exp_alerts:
          - exp_labels: {instance: a, gpu: "3", id: gpu_lost, severity: critical}
            exp_annotations: {summary: gpu_lost on a GPU 3}
      - eval_time: 6m
        alertname: RdmaGpuWarning
        exp_alerts:
          - exp_labels: {instance: a, gpu: "4", id: gpu_throttled, severity: warning}
            exp_annotations: {summary: gpu_throttled on a GPU 4}
      - eval_time: 6m
        alertname: RdmaGpuStale
        exp_alerts:
          - exp_labels: {instance: a, gpu: "5", severity: warning}
            exp_annotations: {summary: The driver of a GPU 5 does not answer}
      - eval_time: 6m
        alertname: RdmaHostFault
        exp_alerts:
          - exp_labels: {instance: a, id: host_differs, severity: critical}
            exp_annotations: {summary: host_differs on a}
      - eval_time: 6m
        alertname: RdmatopUnknown
        exp_alerts:
          - exp_labels: {instance: a, severity: warning}
            exp_annotations: {summary: rdmatop cannot see all that it was asked to watch on a}

  - name: the suspects of two jobs, and one that passed
    interval: 30s
    input_series:
      - {series: 'rdmatop_job_suspect{instance="login",host="gpu11",device="mlx5_3"}', values: 1x10}
      - {series: 'rdmatop_job_suspect{instance="login",host="gpu20"}', values: 1x10}
      - {series: 'rdmatop_job_suspect{instance="login",host="gpu30"}', values: 1 stale}
    alert_rule_test:
      - eval_time: 3m
        alertname: RdmaJobSuspect
        exp_alerts:
          - exp_labels: {instance: login, host: gpu11, device: mlx5_3, severity: warning}
            exp_annotations: {summary: A slow or stalled job points to gpu11 mlx5_3}
          - exp_labels: {instance: login, host: gpu20, severity: warning}
            exp_annotations: {summary: A slow or stalled job points to gpu20}
