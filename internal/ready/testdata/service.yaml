base:
  apiVersion: v1
  kind: Service
  metadata: {name: web, namespace: shop, uid: service}
  spec: {type: ClusterIP, clusterIP: 10.0.0.9, selector: {app: web}}
states:
  - name: external name
    object: {spec: {type: ExternalName}}
    want: "Ready: it has its address, and no endpoint is awaited"
  - name: headless
    object: {spec: {clusterIP: None}}
    want: "Ready: it has its address, and no endpoint is awaited"
  - name: no selector
    object: {spec: {selector: null}}
    want: "Ready: it has its address, and no endpoint is awaited"
  - name: load balancer with no address
    object: {spec: {type: LoadBalancer}}
    around: [{kind: Event, involvedObject: {uid: service}, type: Warning, reason: SyncLoadBalancerFailed, message: no subnet}]
    want: |
      Waiting: its load balancer has no address yet
      └─ event SyncLoadBalancerFailed: no subnet
  - name: load balancer with an address and no pods
    object: {spec: {type: LoadBalancer}, status: {loadBalancer: {ingress: [{hostname: lb.example}]}}}
    asks: [EndpointSlice, Pod]
    want: "Ready: it has its address, and selects no running pod"
  - name: found with a ready endpoint
    around:
      - &serving
        kind: EndpointSlice
        metadata: {name: web-a, labels: {kubernetes.io/service-name: web}}
        endpoints: [{targetRef: {name: web-1}, conditions: {ready: true}}]
    asks: [EndpointSlice]
    want: "Ready: it has a ready endpoint"
  - name: written, with a ready endpoint
    write: {}
    around: [*serving, &pod {kind: Pod, metadata: {name: web-1, labels: {app: web}}, spec: {nodeName: node}, status: {phase: Running}}]
    asks: [EndpointSlice, Pod]
    want: "Ready: it has a ready endpoint"
  - name: written, with the endpoints of its previous selector
    write: {}
    around: [*serving, {<<: *pod, metadata: {name: web-2, labels: {app: web}}}]
    asks: [EndpointSlice, Pod]
    want: |
      Waiting: none of the pods that it selects is a ready endpoint
      └─ Pod web-2: it is running but not ready
  - name: written with a port that its pod does not have
    object: &named {spec: {ports: [{port: 80, targetPort: http}]}}
    write: {}
    around: [&routed {<<: *serving, ports: [{port: 8080}]}, *pod]
    asks: [EndpointSlice, Pod]
    want: &portless |
      Waiting: none of the pods that it selects is a ready endpoint
      ├─ no pod has a port named http, which is its targetPort
      └─ Pod web-1: it is running but not ready
  - name: found with a port that its pod does not have
    object: *named
    around: [*serving, *pod]
    asks: [EndpointSlice, Pod]
    want: *portless
  - name: a Release's, with a port that its pod does not have
    object: {<<: *named, metadata: {labels: {app.kubernetes.io/managed-by: Helm}}}
    write: {}
    around: [*serving, *pod]
    asks: [EndpointSlice, Pod]
    want: "Ready with a note: none of its pods has a port that it names"
  - name: a Chart's, with a port that its pod does not have
    object: {<<: *named, metadata: {labels: {helm.sh/chart: shop-1.0.0}}}
    write: {}
    around: [*serving, *pod]
    asks: [EndpointSlice, Pod]
    want: "Ready with a note: none of its pods has a port that it names"
  - name: written with two ports, of which a sidecar has one
    object: {spec: {ports: [{port: 81, targetPort: metrics}, {port: 80, targetPort: http}]}}
    write: {}
    around: [*routed, {<<: *pod, spec: {initContainers: [{ports: [{name: http}]}]}}]
    asks: [EndpointSlice, Pod]
    want: "Ready: it has a ready endpoint"
  - name: written with a new selector that matches nothing
    write: {before: {spec: {selector: {app: blue}}}}
    around: [*serving]
    asks: [EndpointSlice, Pod]
    want: "Ready with a note: its new selector matches no running pod"
  - name: running pods that are not ready
    around: [{<<: *serving, endpoints: [{targetRef: {name: web-1}, conditions: {ready: false}}]}, *pod]
    asks: [EndpointSlice, Pod]
    want: |
      Waiting: none of the pods that it selects is a ready endpoint
      └─ Pod web-1: it is running but not ready
  - name: its pods say what may be another resource's secret
    around:
      - <<: *pod
        metadata: {name: web-1, uid: pod, labels: {app: web}}
        status:
          phase: Running
          containerStatuses:
            - {name: app, state: {waiting: {reason: CrashLoopBackOff}}, lastState: {terminated: {exitCode: 1, message: hunter2}}}
            - {name: proxy, state: {waiting: {reason: RunContainerError, message: "exec: hunter2: not found"}}}
      - {kind: Event, involvedObject: {uid: pod}, type: Warning, reason: Unhealthy, message: "Readiness probe failed: hunter2"}
    asks: [EndpointSlice, Pod]
    want: |
      Waiting: none of the pods that it selects is a ready endpoint
      └─ Pod web-1: it is running but not ready
         ├─ container app ended with exit code 1 and is in CrashLoopBackOff
         ├─ container proxy: RunContainerError
         └─ event Unhealthy: Readiness probe failed
  - name: only pods that have ended or are going
    around:
      - {<<: *pod, status: {phase: Succeeded}}
      - {<<: *pod, metadata: {name: web-2, labels: {app: web}, deletionTimestamp: "2026-01-01T00:00:00Z"}}
    asks: [EndpointSlice, Pod]
    want: "Ready: it has its address, and selects no running pod"
  - name: its workload is being written
    coming: [&workload {apiVersion: apps/v1, kind: Deployment, metadata: {name: web, namespace: shop}, spec: {template: &template {metadata: {labels: {app: web}}}}}]
    asks: [EndpointSlice, Pod]
    want: "Waiting: it has no ready endpoint yet, and expects one from Deployment shop/web"
  - name: its workload wants no replicas, or is paused
    coming: [{<<: *workload, spec: {replicas: 0, template: *template}}, {<<: *workload, spec: {paused: true, template: *template}}]
    asks: [EndpointSlice, Pod]
    want: "Ready: it has its address, and selects no running pod"
  - name: its workload has failed
    failed: [web]
    around: [*pod]
    asks: [EndpointSlice, Pod]
    want: |
      Failed: it has no ready endpoint, since Deployment web did not become ready
      └─ Pod web-1: it is running but not ready
  - name: just updated, and the run has not come to its workload
    write: {before: {}, seconds: 1}
    around: [*pod, &ours {<<: *workload, metadata: {name: web, managedFields: [{manager: pulumi-kubernetes-0a1b2c3d}]}}]
    asks: [EndpointSlice, Pod]
    want: |
      Waiting for 4s: none of the pods that it selects is a ready endpoint
      └─ Pod web-1: it is running but not ready
  - name: updated, and the run does not come to its workload
    write: &updated {before: {}, seconds: 5}
    around: [*pod, *ours]
    asks: [Deployment, EndpointSlice, Pod]
    want: &passed "Ready with a note: it has no ready endpoint, and its pods belong to Deployment shop/web, which this run has not come to"
  - name: updated, and its workload names its own field manager
    write: *updated
    around: [*pod, {<<: *workload, metadata: {name: web, annotations: {pulumi.com/patchFieldManager: shop}, managedFields: [{manager: shop}]}}]
    asks: [Deployment, EndpointSlice, Pod]
    want: *passed
  - name: updated, and its workload keeps a field manager that it once named
    write: *updated
    around: [*pod, {<<: *workload, metadata: {name: web, annotations: {fairlead.dev/owner: a-b}, managedFields: [{manager: shop}]}}]
    asks: [Deployment, EndpointSlice, Pod]
    want: *passed
  - name: updated, and the run leaves its workload as it is
    write: *updated
    around: [*pod, *ours]
    planned: [web]
    asks: [DaemonSet, Deployment, EndpointSlice, Pod, StatefulSet]
    want: &unserved |
      Waiting: none of the pods that it selects is a ready endpoint
      └─ Pod web-1: it is running but not ready
  - name: new, and the run does not come to its stack's workload
    object: &marked {metadata: {annotations: {fairlead.dev/owner: a-b-here}}}
    write: {seconds: 5}
    around: [*pod, {<<: *workload, metadata: {name: web, annotations: {fairlead.dev/owner: c-d-here}}}]
    asks: [Deployment, EndpointSlice, Pod]
    want: *passed
  - name: new, and its workload is another stack's
    object: *marked
    write: {seconds: 5}
    around: [*pod, {<<: *workload, metadata: {name: web, annotations: {fairlead.dev/owner: c-d-there}}}]
    asks: [DaemonSet, Deployment, EndpointSlice, Pod, StatefulSet]
    want: *unserved
  - name: updated, and its workload is not Pulumi's
    write: *updated
    around: [*pod, *workload]
    asks: [DaemonSet, Deployment, EndpointSlice, Pod, StatefulSet]
    want: *unserved
  - name: pods cannot be read
    write: {}
    around: [*serving]
    unreadable: [Pod]
    asks: [EndpointSlice, Pod]
    want: "Ready: it has a ready endpoint"
  - name: endpoints cannot be read
    around: [*pod]
    unreadable: [EndpointSlice, Endpoints]
    asks: [EndpointSlice, Endpoints]
    want: "Ready: it has its address; its endpoints cannot be read"
  - name: only the older Endpoints can be read
    around: [*pod, {kind: Endpoints, metadata: {name: web}, subsets: [{addresses: [{targetRef: {name: web-1}}]}]}]
    unreadable: [EndpointSlice]
    asks: [EndpointSlice, Endpoints]
    want: "Ready: it has a ready endpoint"
  - name: only the older Endpoints can be read, and none is ready
    around: [{kind: Endpoints, metadata: {name: web}, subsets: [{notReadyAddresses: [{targetRef: {name: web-1}}]}]}]
    unreadable: [EndpointSlice, Pod]
    asks: [EndpointSlice, Endpoints, Pod]
    want: |
      Waiting: none of the pods that it selects is a ready endpoint
      └─ its pods cannot be seen without the permission to "list" them
