# No image is published: build one with the Dockerfile beside this file, and name it below.
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: rdmatop
  labels:
    app.kubernetes.io/name: rdmatop
spec:
  selector:
    matchLabels:
      app.kubernetes.io/name: rdmatop
  template:
    metadata:
      labels:
        app.kubernetes.io/name: rdmatop
      annotations:
        prometheus.io/scrape: "true"
        prometheus.io/port: "14791"
    spec:
      # The RDMA devices and their netdevs are in the host's network namespace.
      hostNetwork: true
      automountServiceAccountToken: false
      nodeSelector:
        kubernetes.io/os: linux
      tolerations:
        - {operator: Exists, effect: NoSchedule}
      containers:
        - name: rdmatop
          image: registry.example/rdmatop:0.2.0
          # On an IPv6 cluster, write [$(NODE_IP)]:14791.
          args: ["--listen", "$(NODE_IP):14791"]
          env:
            - name: NODE_IP
              valueFrom:
                fieldRef: {fieldPath: status.hostIP}
          ports:
            - {name: metrics, containerPort: 14791}
          readinessProbe:
            httpGet: {path: /metrics, port: metrics}
          resources:
            requests: {cpu: 10m, memory: 32Mi}
            limits: {memory: 128Mi}
          securityContext:
            runAsNonRoot: true
            runAsUser: 65534
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
            seccompProfile: {type: RuntimeDefault}
