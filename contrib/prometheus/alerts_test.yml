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
