base:
  apiVersion: apps/v1
  kind: Deployment
  metadata: {name: web, namespace: shop, uid: web, generation: 2, annotations: {deployment.kubernetes.io/revision: "2"}}
  spec: {replicas: 2, progressDeadlineSeconds: 600, selector: {matchLabels: {app: web}}}
  status: {observedGeneration: 2, replicas: 2, updatedReplicas: 2, availableReplicas: 2}
states:
  - name: rolled out
    want: "Ready: 2 of 2 replicas are updated and available"
  - name: restarted by hand, so its revision is ahead of its writes
    object: {metadata: {generation: 9, annotations: {deployment.kubernetes.io/revision: "7"}}, status: {observedGeneration: 9}}
    want: "Ready: 2 of 2 replicas are updated and available"
  - name: new
    object: {status: null}
    want: "Waiting: its controller has not seen the change yet"
  - name: status of the previous spec
    object: {metadata: {generation: 3}}
    want: "Waiting: its controller has not seen the change yet"
  - name: starting
    object: {status: {availableReplicas: 1}}
    want: "Waiting: 1 of 2 replicas are available"
  - name: old replicas stand in for new ones
    object: {status: {replicas: 3}}
    want: "Waiting: the new replicas have yet to take over from 1 old one"
  - name: scaled up during the rollout
    object: {spec: {replicas: 4}}
    want: "Waiting: 2 of 4 replicas are updated"
  - name: scaling down
    object: {spec: {replicas: 0}}
    want: "Waiting: it is scaling down from 2 to 0 replicas"
  - name: zero replicas
    object: {spec: {replicas: 0}, status: {replicas: null, updatedReplicas: null, availableReplicas: null}}
    want: "Ready: 0 of 0 replicas are updated and available"
  - name: paused
    object: {metadata: {generation: 3}, spec: {paused: true}}
    want: "Ready with a note: it is paused, so no change of its pods is rolled out until it is resumed"
  - name: being deleted
    object: {metadata: {deletionTimestamp: "2026-01-01T00:00:00Z"}}
    want: "Failed: it is being deleted"
  - name: deleted
    vanished: true
    want: "Failed: it was deleted before it became ready"

  - name: past the program's deadline
    object: &late
      spec: {progressDeadlineSeconds: 4}
      status: &missed
        availableReplicas: 0
        conditions: [{type: Progressing, status: "False", reason: ProgressDeadlineExceeded, lastUpdateTime: "2026-01-01T00:00:00Z"}]
    write: {seconds: 4}
    want: "Failed: ProgressDeadlineExceeded: no progress for 4s, and 0 of 2 replicas are available"
  - name: past the default deadline
    object: {status: *missed}
    write: {declared: {spec: {progressDeadlineSeconds: null}}}
    want: "Waiting: 0 of 2 replicas are available"
  - name: past a deadline that the program set to the default
    object: {status: *missed}
    write: {seconds: 600}
    want: "Failed: ProgressDeadlineExceeded: no progress for 600s, and 0 of 2 replicas are available"
  - name: found past the default deadline
    object: {status: *missed}
    want: "Failed: ProgressDeadlineExceeded: no progress for 600s, and 0 of 2 replicas are available"
  - name: deadline missed before the write
    object: *late
    write: {answer: *late, seconds: 1}
    want: "Waiting for 3s: 0 of 2 replicas are available"
  - name: deadline missed just after the write, counted from progress before it
    object: *late
    write: {seconds: 1}
    want: "Waiting for 3s: 0 of 2 replicas are available"
  - name: deadline missed before the write and again after it
    object: *late
    write: {answer: *late, seconds: 4}
    want: "Failed: ProgressDeadlineExceeded: no progress for 4s, and 0 of 2 replicas are available"
  - name: recovered after the deadline
    object: {status: {<<: *missed, availableReplicas: 2}}
    want: "Ready: 2 of 2 replicas are updated and available"

  - name: quota
    object:
      status:
        replicas: 0
        updatedReplicas: 0
        conditions: [{type: ReplicaFailure, status: "True", reason: FailedCreate, message: 'pods "web-2-x7k" is forbidden: exceeded quota: small'}]
    want: |
      Waiting: 0 of 2 replicas are updated
      └─ FailedCreate: the pod is forbidden: exceeded quota: small
  - name: new pods cannot pull while old ones crash
    object: {status: {replicas: 3, updatedReplicas: 1}}
    around:
      - &old {kind: ReplicaSet, metadata: {name: web-1, uid: rs1, ownerReferences: [{uid: web}], annotations: {deployment.kubernetes.io/revision: "1"}}}
      - {kind: ReplicaSet, metadata: {name: web-0, uid: rs0, ownerReferences: [{uid: web}]}, spec: {replicas: 0}}
      - {kind: ReplicaSet, metadata: {name: web-2, uid: rs2, ownerReferences: [{uid: web}], annotations: {deployment.kubernetes.io/revision: "2"}}}
      - kind: Pod
        metadata: {name: web-1-a, uid: a, ownerReferences: [{uid: rs1}]}
        spec: {nodeName: node}
        status: {phase: Running, containerStatuses: [{name: app, state: {terminated: {exitCode: 2}}}]}
      - &unpulled
        kind: Pod
        metadata: {name: web-2-b, uid: b, labels: {app: web}, ownerReferences: [{uid: rs2}]}
        spec: {nodeName: node}
        status: {phase: Pending, containerStatuses: [{name: app, state: {waiting: {reason: ImagePullBackOff, message: Back-off}}}]}
      - {kind: Event, involvedObject: {uid: b}, type: Warning, reason: Failed, message: not found}
    want: |
      Waiting: 1 of 2 replicas are updated
      ├─ ReplicaSet web-2: 0 of 1 replicas are ready
      │  └─ Pod web-2-b: it is starting
      │     ├─ container app: ImagePullBackOff: Back-off
      │     └─ event Failed: not found
      └─ ReplicaSet web-1: old, 0 of 1 replicas are ready
         └─ Pod web-1-a: it is running but not ready
            └─ container app ended with exit code 2
    row: "1 of 2 replicas are updated: Pod web-2-b: container app: ImagePullBackOff: Back-off; event Failed: not found"
  - name: ReplicaSets cannot be read
    object: {status: {availableReplicas: 1}}
    unreadable: [ReplicaSet, Event]
    around: [*unpulled]
    want: |
      Waiting: 1 of 2 replicas are available
      └─ Pod web-2-b: it is starting
         └─ container app: ImagePullBackOff: Back-off
  - name: Recreate behind an old pod
    object: {spec: {strategy: {type: Recreate}}, status: {replicas: 0, updatedReplicas: 0}}
    around:
      - *old
      - {kind: Pod, metadata: {name: web-1-a, ownerReferences: [{uid: rs1}], deletionTimestamp: "2026-01-01T00:00:00Z", finalizers: [a.io/drain]}}
    want: |
      Waiting: 0 of 2 replicas are updated
      └─ ReplicaSet web-1: old, 0 of 1 replicas are ready
         └─ Pod web-1-a: it is terminating
            └─ finalizer a.io/drain has not been removed by its controller
    row: "0 of 2 replicas are updated: Pod web-1-a: finalizer a.io/drain has not been removed by its controller"
