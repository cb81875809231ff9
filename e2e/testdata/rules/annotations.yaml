# What each alert says. rules_test.go checks when it fires.
rule_files: [../../../deploy/chart/files/alerts.yaml]
evaluation_interval: 1m
tests:
  - interval: 1m
    input_series:
      # Text from the cluster must come out as it went in, never run as a template.
      - series: computing_unit_reason_info{reason_code="oom_crash_loop", responder="owner", advice="Use <more> {{ 1 }} & \"memory\"."}
        values: 1x15
      - series: computing_unit_reason_info{reason_code="oom_recovered", responder="owner", advice="Watch it."}
        values: 1x15
      - series: computing_unit_reason_info{reason_code="node_unreachable", responder="platform", advice="Check the node."}
        values: 1x15
      - series: computing_unit_reason_info{reason_code="unschedulable", responder="platform", advice="Make room."}
        values: 1x15
      - series: computing_unit_reason_info{reason_code="none", advice="Read its events."}
        values: 1x15
      - series: computing_unit_status{namespace="ns", pod="a", label_cuid="{{ 2 }}", node="n1", state="Failed", reason_code="oom_crash_loop"}
        values: 1x15
      - series: computing_unit_status{namespace="ns", pod="b", node="n2", state="Unknown", reason_code="node_unreachable"}
        values: 1x15
      - series: computing_unit_status{namespace="ns", pod="c", node="n1", state="Running", reason_code="oom_recovered"}
        values: 1x15
      - series: computing_unit_last_oom_timestamp_seconds{namespace="ns", pod="c"}
        values: 0x4 300x10
      - series: computing_unit_status{namespace="ns", pod="d", state="Pending", reason_code="unschedulable"}
        values: 1x15
      - series: computing_unit_unschedulable_cpu_cores{namespace="ns", pod="d"}
        values: 4x15
      - series: computing_unit_status{namespace="ns", pod="e", node="n1", state="Terminating", reason_code="none"}
        values: 1x15
      - series: computing_unit_deletion_deadline_timestamp_seconds{namespace="ns", pod="e"}
        values: 30x15
      - series: computing_unit_losses_total{reason_code="node_unreachable"}
        values: 0x9 1x5
      - series: karpenter_nodepool_cpu_cores{nodepool="p", kind="used"}
        values: 7.6x15
      - series: karpenter_nodepool_cpu_cores{nodepool="p", kind="limit"}
        values: 8x15
      - series: karpenter_nodepool_resources{nodepool="p", resource="cpu", kind="used"}
        values: 7.6x15
      - series: karpenter_nodepool_resources{nodepool="p", resource="cpu", kind="limit"}
        values: 8x15
      - series: karpenter_nodepool_ready{nodepool="p"}
        values: 0x15
      - series: computing_unit_exporter_source_up{source="nodes"}
        values: 0x15
    alert_rule_test:
      - alertname: ComputingUnitFailed
        eval_time: 15m
        exp_alerts:
          - exp_labels: {severity: warning, responder: owner, namespace: ns, pod: a, label_cuid: "{{ 2 }}", reason_code: oom_crash_loop}
            exp_annotations:
              summary: "Unit ns/a has failed: oom_crash_loop"
              description: "It has been failing for two minutes or more, on node n1. Use <more> {{ 1 }} & \"memory\"."
              runbook_url: https://example.com/runbook.md#computingunitfailed
      - alertname: ComputingUnitUnknown
        eval_time: 15m
        exp_alerts:
          - exp_labels: {severity: critical, responder: platform, namespace: ns, pod: b, node: n2, reason_code: node_unreachable}
            exp_annotations:
              summary: "Unit ns/b is out of reach: node_unreachable"
              description: "Node n2 has been lost for two minutes or more. Check the node."
              runbook_url: https://example.com/runbook.md#computingunitunknown
      - alertname: ComputingUnitOOMKilled
        eval_time: 15m
        exp_alerts:
          - exp_labels: {severity: info, responder: owner, namespace: ns, pod: c, reason_code: oom_recovered}
            exp_annotations:
              summary: "Unit ns/c ran out of memory: oom_recovered"
              description: "It was OOM-killed in the last 15 minutes. Watch it."
              runbook_url: https://example.com/runbook.md#computingunitoomkilled
      - alertname: ComputingUnitStuck
        eval_time: 15m
        exp_alerts:
          - exp_labels: {severity: warning, responder: platform, namespace: ns, pod: d, reason_code: unschedulable}
            exp_annotations:
              summary: "Unit ns/d is stuck: unschedulable"
              description: "It has been Pending or not ready for 15 minutes or more. Make room."
              runbook_url: https://example.com/runbook.md#computingunitstuck
      - alertname: ComputingUnitStuckTerminating
        eval_time: 15m
        exp_alerts:
          - exp_labels: {severity: warning, responder: platform, namespace: ns, pod: e, node: n1, reason_code: none}
            exp_annotations:
              summary: "Unit ns/e does not go away: none"
              description: "It is five minutes or more past its deletion deadline. Read its events."
              runbook_url: https://example.com/runbook.md#computingunitstuckterminating
      - alertname: ComputingUnitsLost
        eval_time: 15m
        exp_alerts:
          - exp_labels: {severity: warning, responder: platform, reason_code: node_unreachable}
            exp_annotations:
              summary: "Units were lost: node_unreachable"
              description: "The exporter's log names the units lost in the last 15 minutes. Check the node."
              runbook_url: https://example.com/runbook.md#computingunitslost
      - alertname: NodePoolNearLimit
        eval_time: 15m
        exp_alerts:
          - exp_labels: {severity: warning, responder: platform, nodepool: p, resource: cpu}
            exp_annotations:
              summary: "NodePool p is near its cpu limit"
              description: "Its nodes take up 95% of the limit. Raise the limit or remove idle units before new ones have to wait."
              runbook_url: https://example.com/runbook.md#nodepoolnearlimit
      - alertname: NodePoolBlockingUnits
        eval_time: 15m
        exp_alerts:
          - exp_labels: {severity: critical, responder: platform, nodepool: p}
            exp_annotations:
              summary: "NodePool p is full while units wait"
              description: "Units have been unschedulable for five minutes or more, and the pool has 0.4 cores left: too few for another node. Raise its CPU limit or remove idle units."
              runbook_url: https://example.com/runbook.md#nodepoolblockingunits
      - alertname: NodePoolNotReady
        eval_time: 15m
        exp_alerts:
          - exp_labels: {severity: warning, responder: platform, nodepool: p}
            exp_annotations:
              summary: "NodePool p is not ready"
              description: "It has been unable to launch nodes for 10 minutes or more. Check its conditions and its NodeClass."
              runbook_url: https://example.com/runbook.md#nodepoolnotready
      - alertname: ComputingUnitExporterBlind
        eval_time: 15m
        exp_alerts:
          - exp_labels: {severity: critical, responder: platform, source: nodes}
            exp_annotations:
              summary: "The exporter cannot read nodes"
              description: "Alerts that need this data cannot fire, so silence does not mean that all is well. Check the exporter's log, its RBAC and the API server."
              runbook_url: https://example.com/runbook.md#computingunitexporterblind

  - interval: 1m
    alert_rule_test:
      - alertname: ComputingUnitExporterBlind
        eval_time: 15m
        exp_alerts:
          - exp_labels: {severity: critical, responder: platform}
            exp_annotations:
              summary: "No exporter is being scraped"
              description: "Alerts that need this data cannot fire, so silence does not mean that all is well. Check the exporter's pods and Prometheus's targets."
              runbook_url: https://example.com/runbook.md#computingunitexporterblind
