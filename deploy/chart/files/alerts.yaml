# Alerts for computing-unit-exporter. Prometheus 2.42 or later loads this file as it is; the chart wraps it.
# docs/alerts.md says what they promise.
#
# `for:` restarts whenever a label changes or a scrape is missed, so the rules keep their own timers:
#
#   seen   when a trouble was last scraped
#   since  when it was first scraped; each evaluation carries it forward
#   age    seen - since
#
# Both are times of samples, so a series that lingers in the lookback window gets no older.
# Each rule reads those above it: keep a group whole and in order.
groups:
  - name: computing-units
    interval: 30s
    rules:
      - record: unit:trouble:seen
        labels: {trouble: failed}
        # The subquery catches a crash that came and went between two evaluations.
        expr: |
          timestamp(computing_unit_status{state="Failed"})
          or max_over_time(timestamp(computing_unit_status{state="Failed"})[1m:15s])

      - record: unit:trouble:seen
        labels: {trouble: unknown}
        expr: timestamp(computing_unit_status{state="Unknown"})

      - record: unit:trouble:seen
        labels: {trouble: stuck}
        expr: |
          timestamp(computing_unit_status{state="Pending", reason_code!="completed"})
          or timestamp(computing_unit_status{reason_code="not_ready"})

      - record: unit:trouble:seen
        labels: {trouble: unschedulable}
        expr: timestamp(computing_unit_status{reason_code="unschedulable"})

      - record: unit:trouble:seen
        labels: {trouble: overdue}
        expr: |
          timestamp(computing_unit_status{state="Terminating"})
          and on (cluster, namespace, pod)
          timestamp(computing_unit_deletion_deadline_timestamp_seconds)
            - computing_unit_deletion_deadline_timestamp_seconds >= 5 * 60

      - record: unit:recent_oom:timestamp
        expr: |
          computing_unit_last_oom_timestamp_seconds > time() - 15 * 60
          unless on (cluster, namespace, pod) computing_unit_status{state!="Running"}

      - record: unit:trouble:seen
        # A unit is not_ready for a moment after each kill. One code for both keeps it one alert, for the owner.
        labels: {trouble: oom, reason_code: oom_recovered}
        expr: timestamp(computing_unit_last_oom_timestamp_seconds) and unit:recent_oom:timestamp

      # A timer runs on while its unit is out of sight, and stops when the unit shows up without the trouble.
      # A crash loop's timer outlasts that too: its container may be up for ten minutes.
      #
      # The timer also fixes the alert's labels. PromQL cannot keep label_* by pattern, so the usual target labels
      # are dropped by name, and any other keeps the value that it had when the trouble began.
      - record: unit:trouble:since
        expr: |
          (
            unit:trouble:since
            and on (cluster, namespace, pod, trouble) (
              last_over_time(unit:trouble:seen[6m]) > time() - 6 * 60
              or last_over_time(unit:trouble:seen{trouble="failed"}[10m]) > time() - 10 * 60
            )
            unless on (cluster, namespace, pod, trouble) (
              unit:trouble:since{trouble=~"unknown|stuck|unschedulable"}
              unless on (cluster, namespace, pod, trouble) unit:trouble:seen
              and on (cluster, namespace, pod) computing_unit_status
            )
          )
          or on (cluster, namespace, pod, trouble)
          bottomk by (cluster, namespace, pod, trouble) (1,
            min without (
              state, reason_code,
              instance, job, container, endpoint, service, pod_template_hash, kubernetes_pod_name, prometheus_replica
            ) (unit:trouble:seen)
          )

      # One responder and advice per code, even while replicas of two versions disagree.
      # A code that has none still gets a series: a missing join must not swallow an alert.
      - record: reason_code:advice:info
        expr: |
          topk by (cluster, reason_code) (1,
            group by (cluster, reason_code, responder, advice) (last_over_time(computing_unit_reason_info[20m]))
          )
          or on (cluster, reason_code)
          group by (cluster, reason_code) (unit:trouble:seen or last_over_time(computing_unit_losses_total[20m]))

      - record: unit:trouble:age
        expr: |
          round(
            topk by (cluster, namespace, pod, trouble) (1, unit:trouble:seen > time() - 1.5 * 60)
            - on (cluster, namespace, pod, trouble) group_right (reason_code) unit:trouble:since
          )
          * on (cluster, reason_code) group_left (responder, advice) reason_code:advice:info

      # A label set to "" is left out of the alert's identity, but its annotations can still read it.
      - alert: ComputingUnitFailed
        expr: |
          (unit:trouble:age{trouble="failed"} >= 2 * 60)
          * on (cluster, namespace, pod) group_left (node)
          topk by (cluster, namespace, pod) (1, computing_unit_status{state="Failed"})
        keep_firing_for: 8m
        labels:
          severity: warning
          responder: '{{ or $labels.responder "platform" }}'
          advice: ""
          node: ""
          trouble: ""
        annotations:
          summary: "Unit {{ $labels.namespace }}/{{ $labels.pod }} has failed: {{ $labels.reason_code }}"
          description: >-
            It has been failing for two minutes or more{{ with $labels.node }}, on node {{ . }}{{ end }}.
            {{ $labels.advice }}
          runbook_url: https://example.com/runbook.md#computingunitfailed

      - alert: ComputingUnitUnknown
        expr: unit:trouble:age{trouble="unknown"} >= 2 * 60
        keep_firing_for: 6m
        labels:
          severity: critical
          responder: '{{ or $labels.responder "platform" }}'
          advice: ""
          trouble: ""
        annotations:
          summary: "Unit {{ $labels.namespace }}/{{ $labels.pod }} is out of reach: {{ $labels.reason_code }}"
          description: Node {{ $labels.node }} has been lost for two minutes or more. {{ $labels.advice }}
          runbook_url: https://example.com/runbook.md#computingunitunknown

      # keep_firing_for would outlast the 15 minutes, so this one holds its inputs through a gap instead.
      - alert: ComputingUnitOOMKilled
        expr: |
          topk by (cluster, namespace, pod) (1, last_over_time(unit:trouble:age{trouble="oom"}[6m]))
          and on (cluster, namespace, pod) last_over_time(unit:recent_oom:timestamp[6m]) > time() - 15 * 60
        labels:
          severity: info
          responder: '{{ or $labels.responder "owner" }}'
          advice: ""
          node: ""
          trouble: ""
        annotations:
          summary: "Unit {{ $labels.namespace }}/{{ $labels.pod }} ran out of memory: {{ $labels.reason_code }}"
          description: It was OOM-killed in the last 15 minutes. {{ $labels.advice }}
          runbook_url: https://example.com/runbook.md#computingunitoomkilled

      - alert: ComputingUnitStuck
        expr: unit:trouble:age{trouble="stuck"} >= 15 * 60
        keep_firing_for: 6m
        labels:
          severity: warning
          responder: '{{ or $labels.responder "platform" }}'
          advice: ""
          node: ""
          trouble: ""
        annotations:
          summary: "Unit {{ $labels.namespace }}/{{ $labels.pod }} is stuck: {{ $labels.reason_code }}"
          description: It has been Pending or not ready for 15 minutes or more. {{ $labels.advice }}
          runbook_url: https://example.com/runbook.md#computingunitstuck

      - alert: ComputingUnitStuckTerminating
        expr: unit:trouble:age{trouble="overdue"}
        keep_firing_for: 6m
        labels:
          severity: warning
          responder: '{{ or $labels.responder "platform" }}'
          advice: ""
          trouble: ""
        annotations:
          summary: "Unit {{ $labels.namespace }}/{{ $labels.pod }} does not go away: {{ $labels.reason_code }}"
          description: It is five minutes or more past its deletion deadline. {{ $labels.advice }}
          runbook_url: https://example.com/runbook.md#computingunitstuckterminating

      # increase() cannot see a loss from before an exporter's first scrape. But all that a young process
      # has counted is recent.
      - alert: ComputingUnitsLost
        expr: |
          group by (cluster, reason_code) (
            increase(computing_unit_losses_total[15m]) > 0
            or (
              last_over_time(computing_unit_losses_total[15m]) > 0
              and ignoring (reason_code) last_over_time(process_start_time_seconds[6m]) > time() - 15 * 60
            )
          )
          * on (cluster, reason_code) group_left (responder, advice) reason_code:advice:info
        # The sample from before the rise leaves the window up to one scrape early.
        keep_firing_for: 1m
        labels:
          severity: warning
          responder: '{{ or $labels.responder "platform" }}'
          advice: ""
        annotations:
          summary: "Units were lost: {{ $labels.reason_code }}"
          description: The exporter's log names the units lost in the last 15 minutes. {{ $labels.advice }}
          runbook_url: https://example.com/runbook.md#computingunitslost

      # Rounding keeps float error from deciding a comparison: 0.3 - 0.1 is less than 0.2.
      - record: nodepool:usage:ratio
        expr: |
          round(
            karpenter_nodepool_resources{kind="used"}
            / ignoring (kind) (karpenter_nodepool_resources{kind="limit"} > 0),
            1e-6
          )

      - record: nodepool:cpu_left:cores
        expr: |
          round(
            karpenter_nodepool_cpu_cores{kind="limit"} - ignoring (kind) karpenter_nodepool_cpu_cores{kind="used"},
            1e-6
          )

      - record: nodepool:trouble:seen
        labels: {trouble: near_limit}
        expr: |
          max by (cluster, nodepool, resource) (
            timestamp(karpenter_nodepool_resources{kind="limit"}) and ignoring (kind) nodepool:usage:ratio >= 0.9
          )

      # Less is left than the largest waiting unit asks for, or than the pool's average node has.
      - record: nodepool:trouble:seen
        labels: {trouble: full}
        expr: |
          max by (cluster, nodepool) (
            timestamp(karpenter_nodepool_cpu_cores{kind="limit"})
            and ignoring (kind) (
              nodepool:cpu_left:cores < on (cluster) group_left () (
                max by (cluster) (computing_unit_unschedulable_cpu_cores)
                or max by (cluster) (last_over_time(computing_unit_unschedulable_cpu_cores[6m]))
              )
              or
              nodepool:cpu_left:cores < ignoring (kind) round(
                karpenter_nodepool_cpu_cores{kind="used"}
                / ignoring (resource) (karpenter_nodepool_resources{resource="nodes", kind="used"} > 0),
                1e-6
              )
            )
          )

      - record: nodepool:trouble:seen
        labels: {trouble: not_ready}
        expr: max by (cluster, nodepool) (timestamp(karpenter_nodepool_ready) and karpenter_nodepool_ready == 0)

      - record: nodepool:trouble:since
        expr: |
          (
            nodepool:trouble:since
            and last_over_time(nodepool:trouble:seen[6m])
            unless (
              nodepool:trouble:since
              unless nodepool:trouble:seen
              and on (cluster, nodepool) (karpenter_nodepool_resources or karpenter_nodepool_ready)
            )
          )
          or nodepool:trouble:seen

      - record: nodepool:trouble:age
        expr: round((nodepool:trouble:seen > time() - 1.5 * 60) - nodepool:trouble:since)

      - alert: NodePoolNearLimit
        expr: |
          max by (cluster, nodepool, resource) (nodepool:usage:ratio)
          and ignoring (trouble) nodepool:trouble:age{trouble="near_limit"} >= 15 * 60
        keep_firing_for: 6m
        labels:
          severity: warning
          responder: platform
        annotations:
          summary: NodePool {{ $labels.nodepool }} is near its {{ $labels.resource }} limit
          description: >-
            Its nodes take up {{ $value | humanizePercentage }} of the limit.
            Raise the limit or remove idle units before new ones have to wait.
          runbook_url: https://example.com/runbook.md#nodepoolnearlimit

      - alert: NodePoolBlockingUnits
        expr: |
          min by (cluster, nodepool) (nodepool:cpu_left:cores)
          and ignoring (trouble) nodepool:trouble:age{trouble="full"} >= 5 * 60
          and on (cluster) unit:trouble:age{trouble="unschedulable"} >= 5 * 60
        keep_firing_for: 6m
        labels:
          severity: critical
          responder: platform
        annotations:
          summary: NodePool {{ $labels.nodepool }} is full while units wait
          description: >-
            Units have been unschedulable for five minutes or more, and the pool has {{ $value }} cores left:
            too few for another node. Raise its CPU limit or remove idle units.
          runbook_url: https://example.com/runbook.md#nodepoolblockingunits

      - alert: NodePoolNotReady
        expr: max by (cluster, nodepool) (nodepool:trouble:age{trouble="not_ready"}) >= 10 * 60
        keep_firing_for: 6m
        labels:
          severity: warning
          responder: platform
        annotations:
          summary: NodePool {{ $labels.nodepool }} is not ready
          description: It has been unable to launch nodes for 10 minutes or more. Check its conditions and its NodeClass.
          runbook_url: https://example.com/runbook.md#nodepoolnotready

  - name: computing-unit-exporter
    interval: 30s
    rules:
      - record: source:computing_unit_exporter_source_up:max
        expr: |
          max by (cluster, source) (
            computing_unit_exporter_source_up and timestamp(computing_unit_exporter_source_up) > time() - 1.5 * 60
          )

      # In order: a source is down; it was, and then the exporter went away; a cluster that had an exporter
      # in the last day has none; there is none anywhere.
      - alert: ComputingUnitExporterBlind
        expr: |
          source:computing_unit_exporter_source_up:max == 0
          or (
            last_over_time(source:computing_unit_exporter_source_up:max[6m]) == 0
            or group by (cluster) (last_over_time(source:computing_unit_exporter_source_up:max{cluster!=""}[1d]))
          ) unless on (cluster) source:computing_unit_exporter_source_up:max
          or absent(source:computing_unit_exporter_source_up:max)
            unless on () last_over_time(source:computing_unit_exporter_source_up:max{cluster!=""}[1d])
        for: 5m
        keep_firing_for: 6m
        labels:
          severity: critical
          responder: platform
        annotations:
          summary: >-
            {{ with $labels.source }}The exporter cannot read {{ . }}{{ else }}No exporter is being scraped{{ end }}
          description: >-
            Alerts that need this data cannot fire, so silence does not mean that all is well.
            {{ if $labels.source }}Check the exporter's log, its RBAC and the API server.
            {{- else }}Check the exporter's pods and Prometheus's targets.{{ end }}
          runbook_url: https://example.com/runbook.md#computingunitexporterblind
