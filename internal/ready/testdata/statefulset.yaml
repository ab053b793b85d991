base:
  apiVersion: apps/v1
  kind: StatefulSet
  metadata: {name: db, namespace: shop, uid: db, generation: 2}
  spec: {replicas: 3, template: {}}
  status: {observedGeneration: 2, replicas: 3, updatedReplicas: 3, readyReplicas: 3, currentRevision: old, updateRevision: new}
states:
  - name: rolled out
    want: "Ready: 3 of 3 replicas are updated and ready"
  - name: status of the previous spec
    object: {metadata: {generation: 3}}
    want: "Waiting: its controller has not seen the change yet"
  - name: starting one by one
    object: {status: {replicas: 2, updatedReplicas: 2, readyReplicas: 1}}
    want: "Waiting: 1 of 3 replicas are ready"
  - name: rolling
    object: {status: {updatedReplicas: 1}}
    want: "Waiting: 1 of 3 replicas are updated"
  - name: scaling down
    object: {spec: {replicas: 1}}
    want: "Waiting: it is scaling down from 3 to 1 replicas"
  - name: zero replicas
    object: {spec: {replicas: 0}, status: {replicas: 0, updatedReplicas: null, readyReplicas: null}}
    want: "Ready: 0 of 0 replicas are updated and ready"
  - name: not ready for long enough
    object: {spec: {minReadySeconds: 30}, status: {availableReplicas: 2}}
    want: "Waiting: 2 of 3 replicas are ready"
  - name: OnDelete with old pods
    object: {spec: {updateStrategy: {type: OnDelete}}, status: {updatedReplicas: null}}
    want: "Ready with a note: 0 of 3 pods are updated; with the OnDelete strategy the others change only when they are deleted"
  - name: OnDelete with an unready pod
    object: {spec: {updateStrategy: {type: OnDelete}}, status: {updatedReplicas: null, readyReplicas: 2}}
    want: "Waiting: 2 of 3 replicas are ready"
  - name: partition not reached
    object: {spec: &partition {updateStrategy: {rollingUpdate: {partition: 2}}}, status: {updatedReplicas: 0}}
    want: "Waiting: 0 of 1 replicas are updated"
  - name: partition reached
    object: {spec: *partition, status: {updatedReplicas: 1}}
    around:
      - {kind: Pod, metadata: {name: db-1, ownerReferences: [{uid: db}], labels: {controller-revision-hash: old}}}
      - &canary
        kind: Pod
        metadata: {name: db-2, ownerReferences: [{uid: db}], labels: {controller-revision-hash: new}}
        status: {conditions: [{type: Ready, status: "True"}]}
    asks: [Pod]
    want: "Ready with a note: 1 of 3 replicas are updated; partition 2 holds back the others"
  - name: partition with pods that cannot be read
    object: {spec: *partition, status: {updatedReplicas: 1}}
    unreadable: [Pod]
    asks: [Pod]
    want: "Ready with a note: 1 of 3 replicas are updated; partition 2 holds back the others"
  - name: canary deleted, which the counts do not show yet
    object: {spec: *partition, status: {updatedReplicas: 2}}
    asks: [Pod]
    want: "Waiting: 0 of 1 updated replicas are ready"
  - name: canary made anew, which the counts do not show yet
    object: {spec: *partition, status: {updatedReplicas: 2}}
    around: [{<<: *canary, status: {phase: Pending}}]
    asks: [Pod]
    want: |
      Waiting: 0 of 1 updated replicas are ready
      └─ Pod db-2: it is not scheduled yet
  - name: renumbered, while the counts are those of the earlier pods
    object: {spec: {replicas: 1, ordinals: {start: 5}}, status: &one {replicas: 1, updatedReplicas: 1, readyReplicas: 1}}
    write: {before: {}}
    around: [*canary]
    asks: [Pod]
    want: |
      Waiting: 0 of 1 updated replicas are ready
      └─ Pod db-2: it is running and ready
  - name: renumbered
    object: {spec: {replicas: 1, ordinals: {start: 2}}, status: *one}
    write: {before: {}}
    around: [*canary]
    asks: [Pod]
    want: "Ready: 1 of 1 replicas are updated and ready"
  - name: partition past the last replica
    object: {spec: {updateStrategy: {rollingUpdate: {partition: 9}}}, status: {updatedReplicas: 0}}
    asks: [Pod]
    want: "Ready with a note: 0 of 3 replicas are updated; partition 3 holds back the others"
  - name: canary rolled back, with ordinals from 5
    object: {spec: {<<: *partition, ordinals: {start: 5}}, status: {updatedReplicas: 2}}
    around:
      - kind: Pod
        metadata: {name: db-7, ownerReferences: [{uid: db}], labels: {controller-revision-hash: canary}}
        status: {conditions: [{type: Ready, status: "True"}]}
    asks: [Pod]
    want: |
      Waiting: pod db-7 is not updated yet
      └─ Pod db-7: it is running and ready
  - name: mended behind a broken pod
    object: &stuck {status: {updatedReplicas: 2, readyReplicas: 2}}
    around:
      - &broken
        kind: Pod
        metadata: {name: db-2, ownerReferences: [{uid: db}], labels: {controller-revision-hash: broken}}
        spec: {nodeName: node}
        status: {containerStatuses: [{name: db, state: {waiting: {reason: ErrImagePull}}}]}
    want: &behind |
      Waiting: 2 of 3 replicas are updated
      ├─ the rollout is stuck behind pod db-2, which has an earlier template and is not ready (`kubectl delete pod db-2 -n shop` lets it go on)
      └─ Pod db-2: it is starting
         └─ container db: ErrImagePull
  - name: written behind a pod that never could start
    object: *stuck
    write: &written {before: {}}
    around: [&old {<<: *broken, metadata: {name: db-0, ownerReferences: [{uid: db}], labels: {controller-revision-hash: old}}}]
    deletes: db-0
    want: &unpulled |
      Waiting: 2 of 3 replicas are updated
      ├─ the rollout is stuck behind pod db-0, which has an earlier template and is not ready (`kubectl delete pod db-0 -n shop` lets it go on)
      └─ Pod db-0: it is starting
         └─ container db: ErrImagePull
  - name: patched, but not in its template
    object: *stuck
    write: {before: {}, declared: {spec: {template: null}}}
    around: [*old]
    want: *unpulled
  - name: written, and a pod with the new template is no better
    object: *stuck
    write: *written
    around: [*old, {kind: Pod, metadata: {name: db-2, ownerReferences: [{uid: db}], labels: {controller-revision-hash: new}}}]
    want: |
      Waiting: 2 of 3 replicas are updated
      ├─ the rollout is stuck behind pod db-0, which has an earlier template and is not ready (`kubectl delete pod db-0 -n shop` lets it go on)
      ├─ Pod db-0: it is starting
      │  └─ container db: ErrImagePull
      └─ Pod db-2: it is not scheduled yet
  - name: written, and the pods before the broken one are not there
    object: *stuck
    write: *written
    around: [*broken]
    want: *behind
  - name: written behind a pod that recovers from a crash
    object: *stuck
    write: *written
    around:
      - <<: *old
        status: &recovering
          phase: Running
          startTime: "2026-01-01T10:00:00Z"
          conditions: [{type: Ready, status: "False", lastTransitionTime: "2026-01-01T12:00:00Z"}]
          containerStatuses: [{name: db, state: {running: {}}, lastState: {terminated: {exitCode: 137}}}]
    want: |
      Waiting: 2 of 3 replicas are updated
      ├─ the rollout is stuck behind pod db-0, which has an earlier template and is not ready (`kubectl delete pod db-0 -n shop` lets it go on)
      └─ Pod db-0: it is running but not ready
         └─ container db ended with exit code 137
  - name: written behind a pod that recovers while its sidecar crashes
    object: *stuck
    write: *written
    around:
      - <<: *old
        status:
          <<: *recovering
          containerStatuses: [{name: db, state: {running: {}}}, &crashing {name: side, state: {waiting: {reason: CrashLoopBackOff}}}]
    want: |
      Waiting: 2 of 3 replicas are updated
      ├─ the rollout is stuck behind pod db-0, which has an earlier template and is not ready (`kubectl delete pod db-0 -n shop` lets it go on)
      └─ Pod db-0: it is running but not ready
         ├─ container db is running but not ready
         └─ container side: CrashLoopBackOff
  - name: written behind a pod that has served and now only crashes
    object: *stuck
    write: *written
    around: [{<<: *old, status: {<<: *recovering, containerStatuses: [*crashing]}}]
    deletes: db-0
    want: |
      Waiting: 2 of 3 replicas are updated
      ├─ the rollout is stuck behind pod db-0, which has an earlier template and is not ready (`kubectl delete pod db-0 -n shop` lets it go on)
      └─ Pod db-0: it is running but not ready
         └─ container side: CrashLoopBackOff
  - name: written behind a running pod of a rollout that was awaited in vain
    object: *stuck
    write: &mending {before: {status: {updateRevision: broken, readyReplicas: 2}}}
    around:
      - &unready
        <<: *broken
        metadata: {name: db-0, ownerReferences: [{uid: db}], labels: {controller-revision-hash: broken}}
        status: {phase: Running}
    deletes: db-0
    want: &running |
      Waiting: 2 of 3 replicas are updated
      └─ Pod db-0: it is running but not ready
  - name: written while the pod of a restart by hand is starting
    object: *stuck
    write: {before: {status: {updateRevision: old, readyReplicas: 3}}}
    around: [*unready]
    want: *running
  - name: written behind a canary that has served, and whose node is silent
    object: *stuck
    write: *mending
    around: [{<<: *unready, status: {<<: *recovering, containerStatuses: [{name: db, ready: true, state: {running: {}}}]}}]
    want: *running
  - name: written behind a pod within its startup probe
    object: *stuck
    write: *mending
    around: [{<<: *unready, status: {phase: Running, containerStatuses: [{name: db, started: false, state: {running: {}}}]}}]
    want: |
      Waiting: 2 of 3 replicas are updated
      └─ Pod db-0: it is running but not ready
         └─ container db is running but not ready
  - name: written behind a pod that a partition holds back
    object: {<<: *stuck, spec: {updateStrategy: {rollingUpdate: {partition: 1}}}}
    write: *mending
    around: [*unready]
    want: &held |
      Waiting: 2 of 3 replicas are ready
      └─ Pod db-0: it is running but not ready
  - name: written in parallel, where the controller replaces it
    object: {<<: *stuck, spec: {podManagementPolicy: Parallel}}
    write: *mending
    around: [*unready]
    want: *running
  - name: written behind a pod that the program replaces by hand
    object: {<<: *stuck, spec: {updateStrategy: {type: OnDelete}}}
    write: *mending
    around: [*unready]
    want: *held
