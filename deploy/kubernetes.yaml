# Stateless replicas of "infer serve". Name your own image below, and make the key first:
#   kubectl create secret generic wick --from-literal=api-key=KEY
apiVersion: apps/v1
kind: Deployment
metadata:
  name: wick
spec:
  selector:
    matchLabels: {app: wick}
  strategy:
    rollingUpdate: {maxUnavailable: 0, maxSurge: 1}
  template:
    metadata:
      labels: {app: wick}
      annotations:
        prometheus.io/scrape: "true"
        prometheus.io/port: "8080"
    spec:
      automountServiceAccountToken: false
      terminationGracePeriodSeconds: 320 # longer than the drain's delay and timeout together
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        fsGroup: 65532
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: wick
          image: registry.example.com/wick:1
          args:
            - serve
            - --addr=:8080
            - --model=HuggingFaceTB/SmolLM2-360M-Instruct
            - --cache-budget=1024
            - --timeout=5m
            - --drain-delay=10s # until every proxy has heard that the pod is going
            - --drain-timeout=5m
          env:
            - name: WICK_API_KEY
              valueFrom:
                secretKeyRef: {name: wick, key: api-key}
          ports:
            - {name: http, containerPort: 8080}
          # The CPU limit sets the number of threads. Memory is for the weights, the cache budget and the requests.
          resources:
            requests: {cpu: "4", memory: 3Gi}
            limits: {cpu: "4", memory: 3Gi}
          livenessProbe: # passes while the model downloads
            httpGet: {path: /healthz, port: http}
            timeoutSeconds: 5
          readinessProbe:
            httpGet: {path: /readyz, port: http}
            periodSeconds: 3
            timeoutSeconds: 3
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: cache, mountPath: /cache}
      volumes:
        - name: cache # Each pod downloads the model. A shared volume saves that.
          emptyDir: {}
---
apiVersion: v1
kind: Service
metadata:
  name: wick
spec:
  selector: {app: wick}
  ports:
    - {name: http, port: 80, targetPort: http}
---
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata:
  name: wick
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: wick}
  minReplicas: 2
  maxReplicas: 8
  metrics:
    - type: Resource
      resource:
        name: cpu
        target: {type: Utilization, averageUtilization: 80}
