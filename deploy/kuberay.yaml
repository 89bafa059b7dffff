# One trust domain on Kubernetes: whoever has this cluster's token can read every site's rows.
# Needs the KubeRay operator, the image of deploy/Dockerfile, and a claim with each site's files.
#     kubectl create secret generic fedpc-ray --from-literal token="$(openssl rand -hex 32)"
#     kubectl apply --filename deploy/kuberay.yaml
#     kubectl exec service/fedpc-head-svc -- fedpc learn north=/data south=/data \
#         --ray-address auto --out out
apiVersion: ray.io/v1
kind: RayCluster
metadata:
  name: fedpc
spec:
  headGroupSpec:
    rayStartParams:
      include-dashboard: "false"
    template:
      spec:
        containers:
          - name: ray
            image: fedpc:latest
            imagePullPolicy: IfNotPresent
            env: &token
              - {name: RAY_AUTH_MODE, value: token}
              - {name: RAY_AUTH_TOKEN, valueFrom: {secretKeyRef: {name: fedpc-ray, key: token}}}
            resources:
              limits: {cpu: "2", memory: 4Gi}
            # KubeRay's own probes ask the dashboard, which fedpc does not install.
            readinessProbe: {tcpSocket: {port: 6379}}
            livenessProbe: {tcpSocket: {port: 6379}, initialDelaySeconds: 60}
  workerGroupSpecs:
    - groupName: north
      replicas: 1
      minReplicas: 1
      maxReplicas: 1
      rayStartParams:
        node-manager-port: "6380"
        # The resource site:NAME pins that site's actor to this pod.
        resources: '"{\"site:north\": 1}"'
      template:
        spec:
          containers: &worker
            - name: ray
              image: fedpc:latest
              imagePullPolicy: IfNotPresent
              env: *token
              resources:
                limits: {cpu: "2", memory: 4Gi}
              readinessProbe: {tcpSocket: {port: 6380}}
              livenessProbe: {tcpSocket: {port: 6380}, initialDelaySeconds: 60}
              volumeMounts: [{name: data, mountPath: /data, readOnly: true}]
          volumes: [{name: data, persistentVolumeClaim: {claimName: north-data}}]
    - groupName: south
      replicas: 1
      minReplicas: 1
      maxReplicas: 1
      rayStartParams:
        node-manager-port: "6380"
        resources: '"{\"site:south\": 1}"'
      template:
        spec:
          containers: *worker
          volumes: [{name: data, persistentVolumeClaim: {claimName: south-data}}]
