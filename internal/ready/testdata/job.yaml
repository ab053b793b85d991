base:
  apiVersion: batch/v1
  kind: Job
  metadata: {name: migrate, namespace: shop, uid: job}
  spec: {completions: 1, template: {spec: {restartPolicy: Never}}}
states:
  - name: running
    object: {status: {active: 1, startTime: "2026-01-01T00:00:00Z"}}
    want: "Waiting: it has not completed (0 of 1 completions)"
  - name: a work queue that retries
    object: {spec: {completions: null}, status: {succeeded: 1, failed: 2}}
    want: "Waiting: it has not completed (1 pod succeeded, 2 failed pods)"
  - name: complete
    object: {status: &complete {conditions: [{type: Complete, status: "True"}]}}
    want: "Ready: it has completed"
  - name: complete and being cleaned up
    object: {metadata: {deletionTimestamp: "2026-01-01T00:00:00Z"}, status: *complete}
    want: "Ready: it has completed"
  - name: failed
    object: {status: {conditions: [{type: Failed, status: "True", reason: PodFailurePolicy, message: rule 0 matched}]}}
    around:
      - kind: Pod
        metadata: {name: migrate-a, ownerReferences: [{uid: job}]}
        spec: {nodeName: node}
        status: {phase: Failed, containerStatuses: [{name: run, state: {terminated: {exitCode: 3, reason: Error}}}]}
    want: |
      Failed: PodFailurePolicy: rule 0 matched
      └─ Pod migrate-a: it has failed
         └─ container run ended with exit code 3
  - name: bound to fail
    object: {status: {conditions: [{type: FailureTarget, status: "True", reason: DeadlineExceeded}]}}
    want: "Failed: DeadlineExceeded"
  - name: suspended by the program
    object: &suspended {spec: {suspend: true}}
    write: {declared: *suspended}
    want: "Ready with a note: it is suspended, so it does not run until it is resumed"
  - name: suspended, and only patched by the program
    object: *suspended
    write: {declared: {spec: null}}
    want: "Ready with a note: it is suspended, so it does not run until it is resumed"
  - name: suspended by a queue
    object: *suspended
    write: {}
    want: "Waiting: it was suspended by something other than the program, such as a queue"
  - name: no parallelism
    object: {spec: {parallelism: 0}}
    want: "Ready with a note: its parallelism is 0, so it does not run until that is raised"
  - name: missing ServiceAccount
    around:
      - &refused
        kind: Event
        involvedObject: {uid: job}
        type: Warning
        reason: FailedCreate
        message: 'pods "migrate-" is forbidden: serviceaccount "runner" not found'
        lastTimestamp: "2026-01-01T00:00:00Z"
      - {kind: Event, involvedObject: {uid: job}, type: Normal, reason: Resumed}
    want: |
      Waiting: it has not completed (0 of 1 completions)
      └─ event FailedCreate: the pod is forbidden: serviceaccount "runner" not found
  - name: a refusal that has passed
    around:
      - *refused
      - {kind: Pod, metadata: {name: migrate-a, ownerReferences: [{uid: job}], creationTimestamp: "2026-01-01T00:00:05Z"}}
    want: |
      Waiting: it has not completed (0 of 1 completions)
      └─ Pod migrate-a: it is not scheduled yet
  - name: completed and expired unseen
    object: &expiring {spec: {ttlSecondsAfterFinished: 0}}
    vanished: true
    around: [{kind: Event, involvedObject: {uid: job}, type: Normal, reason: Completed}]
    asks: [Event]
    want: "Ready: it has completed, and was removed under ttlSecondsAfterFinished"
  - name: failed and expired unseen
    object: *expiring
    vanished: true
    around: [{kind: Event, involvedObject: {uid: job}, type: Warning, reason: BackoffLimitExceeded}]
    asks: [Event]
    want: "Failed: BackoffLimitExceeded"
  - name: expired unseen, with no event yet
    object: *expiring
    vanished: true
    goneFor: 1
    asks: [Event]
    want: "Waiting for 9s: it is gone, and no event says yet how it ended"
  - name: deleted while it ran
    object: *expiring
    vanished: true
    goneFor: 10
    asks: [Event]
    want: &deleted "Failed: it was deleted before it was seen to end; if ttlSecondsAfterFinished did that, a larger one leaves time to see it"
  - name: expired unseen, with events unreadable
    object: *expiring
    vanished: true
    unreadable: [Event]
    asks: [Event]
    want: *deleted
