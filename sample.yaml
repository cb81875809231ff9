# The made-up cluster that `demo` serves: a unit in every state, and three pools.
apiVersion: v1
kind: Pod
metadata:
  name: computing-unit-1
  namespace: sample
  labels: {type: computing-unit, cuid: "1"}
spec:
  nodeName: node-a
  containers:
  - name: main
    resources: {requests: {cpu: 500m}, limits: {memory: 2Gi}}
status:
  phase: Running
  containerStatuses:
  - {name: main, ready: true, state: {running: {}}}
---
apiVersion: v1
kind: Pod
metadata:
  name: computing-unit-2
  namespace: sample
  labels: {type: computing-unit, cuid: "2"}
spec:
  nodeName: node-a
  containers:
  - name: main
    resources: {requests: {cpu: 500m}, limits: {memory: 2Gi}}
status:
  phase: Running
  containerStatuses:
  - {name: main, ready: true, state: {running: {}}}
---
apiVersion: v1
kind: Pod
metadata:
  name: computing-unit-3
  namespace: sample
  labels: {type: computing-unit, cuid: "3"}
spec:
  nodeName: node-a
  containers:
  - name: main
    resources: {requests: {cpu: 500m}, limits: {memory: 2Gi}}
status:
  phase: Running
  containerStatuses:
  - name: main
    restartCount: 7
    state: {waiting: {reason: CrashLoopBackOff, message: back-off 5m0s restarting failed container=main}}
    lastState: {terminated: {reason: OOMKilled, exitCode: 137, finishedAt: "2027-01-01T09:30:00Z"}}
---
apiVersion: v1
kind: Pod
metadata:
  name: computing-unit-4
  namespace: sample
  labels: {type: computing-unit, cuid: "4"}
spec:
  nodeName: node-a
  containers:
  - name: main
    resources: {requests: {cpu: 500m}, limits: {memory: 2Gi}}
status:
  phase: Failed
  reason: Evicted
  message: "Pod ephemeral local storage usage exceeds the total limit of containers 10Gi. "
---
apiVersion: v1
kind: Pod
metadata:
  name: computing-unit-5
  namespace: sample
  labels: {type: computing-unit, cuid: "5"}
spec:
  nodeName: node-b
  containers:
  - name: main
    resources: {requests: {cpu: 500m}, limits: {memory: 2Gi}}
status:
  phase: Running
  containerStatuses:
  - {name: main, ready: true, state: {running: {}}}
---
apiVersion: v1
kind: Pod
metadata:
  name: computing-unit-6
  namespace: sample
  labels: {type: computing-unit, cuid: "6"}
spec:
  containers:
  - name: main
    resources: {requests: {cpu: "4"}, limits: {memory: 16Gi}}
status:
  phase: Pending
  conditions:
  - type: PodScheduled
    status: "False"
    reason: Unschedulable
    message: "0/2 nodes are available: 2 Insufficient cpu. preemption: not helpful."
---
apiVersion: v1
kind: Pod
metadata:
  name: computing-unit-7
  namespace: sample
  labels: {type: computing-unit, cuid: "7"}
  deletionTimestamp: "2027-01-01T09:35:00Z"
spec:
  nodeName: node-a
  containers:
  - name: main
    resources: {requests: {cpu: 500m}, limits: {memory: 2Gi}}
status:
  phase: Running
  containerStatuses:
  - {name: main, ready: true, state: {running: {}}}
---
apiVersion: v1
kind: Node
metadata: {name: node-a}
status:
  conditions: [{type: Ready, status: "True"}]
---
apiVersion: v1
kind: Node
metadata: {name: node-b}
status:
  conditions: [{type: Ready, status: "Unknown"}]
---
apiVersion: karpenter.sh/v1
kind: NodePool
metadata: {name: general}
spec: {limits: {cpu: 8, memory: 32Gi}}
status:
  resources: {cpu: 1750m, memory: 7Gi, nodes: "1"}
  conditions: [{type: Ready, status: "True"}]
---
apiVersion: karpenter.sh/v1
kind: NodePool
metadata: {name: large}
spec: {limits: {cpu: 64}}
status:
  resources: {cpu: "62", memory: 248Gi, nodes: "2"}
  conditions: [{type: Ready, status: "True"}]
---
apiVersion: karpenter.sh/v1
kind: NodePool
metadata: {name: spot}
spec: {}
status:
  resources: {cpu: "4", memory: 16Gi, nodes: "1"}
  conditions: [{type: Ready, status: "True"}]
