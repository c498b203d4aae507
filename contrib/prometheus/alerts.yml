# rdmatop judges the counters itself, and these rules pass its findings on.
groups:
  - name: rdmatop
    rules:
      # A fault can be over in seconds, so the alert outlasts it.
      - alert: RdmaPortFault
        expr: max_over_time(rdmatop_port_finding{severity="fault"}[5m])
        labels:
          severity: critical
        annotations:
          summary: "{{ $labels.id }} on {{ or $labels.host $labels.instance }} {{ $labels.device }}/{{ $labels.port }}"

      - alert: RdmaPortWarning
        expr: max_over_time(rdmatop_port_finding{severity="warning"}[1m])
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.id }} on {{ or $labels.host $labels.instance }} {{ $labels.device }}/{{ $labels.port }}"

      # Needs --expect-ports.
      - alert: RdmaPortsMissing
        expr: rdmatop_finding{id="ports_missing"}
        for: 1m
        labels:
          severity: critical
        annotations:
          summary: "{{ or $labels.host $labels.instance }} has fewer active ports than expected"

      - alert: RdmaPortStale
        expr: rdmatop_port_stale == 1
        for: 2m
        labels:
          severity: warning
        annotations:
          summary: "The driver of {{ or $labels.host $labels.instance }} {{ $labels.device }} does not answer"

      - alert: RdmatopHostUnreachable
        expr: rdmatop_host_up == 0
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: "rdmatop --hosts cannot read {{ $labels.host }}"

      # node_exporter goes on serving a text file whose writer has died.
      - alert: RdmatopNotSampling
        expr: time() - rdmatop_sample_timestamp_seconds > 300
        labels:
          severity: warning
        annotations:
          summary: "rdmatop on {{ or $labels.host $labels.instance }} has taken no sample for 5 minutes"
