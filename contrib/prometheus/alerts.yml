# rdmatop judges the counters itself. The critical rules rest on counters and on state, so that
# they miss nothing between two scrapes or over a restart. A peer that crashed is never critical.
groups:
  - name: rdmatop
    rules:
      # A fault can be over between two scrapes. A series that has just begun has no increase.
      - alert: RdmaPortFault
        expr: >
          max_over_time(rdmatop_port_finding{severity="fault"}[5m])
          or increase(rdmatop_port_findings_total{severity="fault"}[5m]) > 0
          or (rdmatop_port_findings_total{severity="fault"} > 0
              unless rdmatop_port_findings_total offset 5m
              and on (job, instance) rdmatop_info offset 5m)
        labels:
          severity: critical
        annotations:
          summary: "{{ $labels.id }} on {{ or $labels.host $labels.instance }} {{ $labels.device }}/{{ $labels.port }}"

      - alert: RdmaGpuFault
        expr: >
          max_over_time(rdmatop_gpu_finding{severity="fault"}[5m])
          or increase(rdmatop_gpu_findings_total{severity="fault"}[5m]) > 0
          or (rdmatop_gpu_findings_total{severity="fault"} > 0
              unless rdmatop_gpu_findings_total offset 5m
              and on (job, instance) rdmatop_info offset 5m)
        labels:
          severity: critical
        annotations:
          summary: "{{ $labels.id }} on {{ or $labels.host $labels.instance }} GPU {{ $labels.gpu }}"

      # ports_missing and unreachable have alerts of their own, below.
      - alert: RdmaHostFault
        expr: >
          max_over_time(rdmatop_finding{severity="fault", id!="ports_missing"}[5m])
          or increase(rdmatop_findings_total{severity="fault", id!~"ports_missing|unreachable"}[5m]) > 0
          or (rdmatop_findings_total{severity="fault", id!~"ports_missing|unreachable"} > 0
              unless rdmatop_findings_total offset 5m
              and on (job, instance) rdmatop_info offset 5m)
        labels:
          severity: critical
        annotations:
          summary: "{{ $labels.id }} on {{ or $labels.host $labels.instance }}"

      # A new rdmatop does not know that an idle port was up, or that a port went down and came back
      # meanwhile. A new pod brings new labels, so a port is matched only by those that name it.
      - alert: RdmaPortDown
        expr: >
          (rdmatop_port_up == 0
             and on (job, instance, host, device, port) max_over_time(rdmatop_port_up[1d]) == 1
           or max without (class, counter) (
             increase(rdmatop_port_events_total{counter="link_downed"}[5m]) > 0
             or rdmatop_port_events_total{counter="link_downed"}
               > on (job, instance, host, device, port) group_left ()
               max by (job, instance, host, device, port) (
                 last_over_time(rdmatop_port_events_total{counter="link_downed"}[1h] offset 5m))))
          unless on (job, instance, host, device, port)
            last_over_time(rdmatop_port_role{role=~"virtual|representor|fabric_manager"}[5m])
          unless on (job, instance, host, device, port)
            rdmatop_port_finding{id="link_down", severity="fault"}
          unless on (job, instance, host, device, port)
            increase(rdmatop_port_findings_total{id="link_down", severity="fault"}[6m]) > 0
        labels:
          severity: critical
        annotations:
          summary: "{{ or $labels.host $labels.instance }} {{ $labels.device }}/{{ $labels.port }} is or was down"

      - alert: RdmaPortWarning
        expr: max_over_time(rdmatop_port_finding{severity="warning"}[1m])
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.id }} on {{ or $labels.host $labels.instance }} {{ $labels.device }}/{{ $labels.port }}"

      - alert: RdmaGpuWarning
        expr: max_over_time(rdmatop_gpu_finding{severity="warning"}[1m])
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.id }} on {{ or $labels.host $labels.instance }} GPU {{ $labels.gpu }}"

      # The minute lets the ports of a node that has just booted come up.
      - alert: RdmaPortsMissing
        expr: rdmatop_finding{id="ports_missing", severity="fault"}
        for: 1m
        labels:
          severity: critical
        annotations:
          summary: "{{ or $labels.host $labels.instance }} has fewer active ports than expected"

      - alert: RdmaHostWarning
        expr: max_over_time(rdmatop_finding{severity="warning"}[1m])
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.id }} on {{ or $labels.host $labels.instance }}"

      # A job's verdict has already lasted 20 s or more, and the job's own timeout may soon end it.
      - alert: RdmaJobSuspect
        expr: max_over_time(rdmatop_job_suspect[1m])
        for: 1m
        labels:
          severity: warning
        annotations:
          summary: "A slow or stalled job points to {{ $labels.host }}{{ with $labels.device }} {{ . }}{{ end }}"

      - alert: RdmaPortStale
        expr: rdmatop_port_stale == 1
        for: 2m
        labels:
          severity: warning
        annotations:
          summary: "The driver of {{ or $labels.host $labels.instance }} {{ $labels.device }} does not answer"

      - alert: RdmaGpuStale
        expr: rdmatop_gpu_stale == 1
        for: 2m
        labels:
          severity: warning
        annotations:
          summary: "The driver of {{ or $labels.host $labels.instance }} GPU {{ $labels.gpu }} does not answer"

      - alert: RdmatopUnknown
        expr: rdmatop_unknown == 1
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: "rdmatop cannot see all that it was asked to watch on {{ or $labels.host $labels.instance }}"

      - alert: RdmatopHostUnreachable
        expr: rdmatop_host_up == 0
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: "rdmatop --hosts cannot read {{ $labels.host }}"

      - alert: RdmatopDown
        expr: up{job=~".*rdma.*"} == 0 or up == 0 and on (job, instance) max_over_time(rdmatop_info[1d])
        for: 1m
        labels:
          severity: warning
        annotations:
          summary: "rdmatop on {{ $labels.instance }} does not answer"

      # node_exporter goes on serving a text file whose writer has died.
      - alert: RdmatopNotSampling
        expr: time() - rdmatop_sample_timestamp_seconds > 300
        labels:
          severity: warning
        annotations:
          summary: "rdmatop on {{ or $labels.host $labels.instance }} has taken no sample for 5 minutes"
