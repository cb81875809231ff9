# An example for Alertmanager 0.22 or later. Replace the two webhooks with your own receivers.
route:
  receiver: platform
  group_by: [cluster, alertname, reason_code]
  group_wait: 30s
  group_interval: 5m
  repeat_interval: 4h
  routes:
    # An owner hears about one unit at a time. ComputingUnitsLost names no unit, so it has no owner to go to.
    - matchers: ['responder="owner"', 'pod!=""']
      receiver: owner
      group_by: [cluster, namespace, pod]
    # All the units of a lost node, from Unknown to stuck Terminating, make one notification.
    - matchers: ['reason_code="node_unreachable"', 'node!=""']
      group_by: [cluster, node]

inhibit_rules:
  # Whatever else ailed a unit, its lost node comes first.
  - source_matchers: ['alertname="ComputingUnitUnknown"']
    target_matchers: ['alertname=~"ComputingUnit(Failed|Stuck|OOMKilled)"']
    equal: [cluster, namespace, pod]
  - source_matchers: ['alertname="ComputingUnitUnknown"']
    target_matchers: ['alertname="ComputingUnitsLost"']
    equal: [cluster, reason_code]
  # An OOM crash loop is also an OOM kill each time that it comes up.
  - source_matchers: ['alertname="ComputingUnitFailed"']
    target_matchers: ['alertname=~"ComputingUnit(Stuck|OOMKilled)"']
    equal: [cluster, namespace, pod]
  # Units wait because a pool cannot grow.
  - source_matchers: ['alertname=~"NodePool(BlockingUnits|NotReady)"']
    target_matchers: ['alertname="ComputingUnitStuck"', 'reason_code="unschedulable"']
    equal: [cluster]
  - source_matchers: ['alertname="NodePoolBlockingUnits"']
    target_matchers: ['alertname="NodePoolNearLimit"', 'resource="cpu"']
    equal: [cluster, nodepool]

receivers:
  - name: platform
    webhook_configs:
      - url: http://notifier.invalid/platform
        send_resolved: true
  # Point this at something that can look up a unit's owner by label_cuid.
  - name: owner
    webhook_configs:
      - url: http://notifier.invalid/owner
        send_resolved: true
