# Two API servers and three workers, on a Postgres of yours. docs/operations.md has the commands.
# Set both images to one that you have built from the Dockerfile and pushed.
apiVersion: v1
kind: Namespace
metadata:
  name: trueup
  labels:
    pod-security.kubernetes.io/enforce: restricted
    pod-security.kubernetes.io/warn: restricted
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: api, namespace: trueup}
spec:
  replicas: 2
  selector:
    matchLabels: {app: trueup-api}
  template:
    metadata:
      labels: {app: trueup-api}
    spec:
      # trueup reaches clusters through connections, this one included.
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: trueup
          image: trueup
          args: [serve, --workers=0, --listen=0.0.0.0:8080]
          env:
            - {name: TRUEUP_LOG_FORMAT, value: json}
            - name: DATABASE_URL
              valueFrom: {secretKeyRef: {name: trueup, key: database-url}}
            - name: TRUEUP_KEY
              valueFrom: {secretKeyRef: {name: trueup, key: key}}
            - name: TRUEUP_ADMIN_TOKEN
              valueFrom: {secretKeyRef: {name: trueup, key: admin-token}}
          ports:
            - {name: http, containerPort: 8080}
          # Migrations run before the first answer.
          startupProbe:
            httpGet: {path: /healthz, port: http}
            periodSeconds: 2
            failureThreshold: 150
          livenessProbe:
            httpGet: {path: /healthz, port: http}
            timeoutSeconds: 5
          readinessProbe:
            httpGet: {path: /readyz, port: http}
            timeoutSeconds: 5
          resources:
            requests: {cpu: 100m, memory: 256Mi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: scratch, mountPath: /home/trueup, subPath: home}
            - {name: scratch, mountPath: /tmp, subPath: tmp}
      volumes:
        - {name: scratch, emptyDir: {}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: worker, namespace: trueup}
spec:
  replicas: 3
  selector:
    matchLabels: {app: trueup-worker}
  template:
    metadata:
      labels: {app: trueup-worker}
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      # Calls in flight get ten minutes to finish, and are then asked to stop.
      terminationGracePeriodSeconds: 660
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: trueup
          image: trueup
          args: [worker]
          env:
            - {name: TRUEUP_LOG_FORMAT, value: json}
            - name: DATABASE_URL
              valueFrom: {secretKeyRef: {name: trueup, key: database-url}}
            - name: TRUEUP_KEY
              valueFrom: {secretKeyRef: {name: trueup, key: key}}
          resources:
            requests: {cpu: 500m, memory: 512Mi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: scratch, mountPath: /home/trueup, subPath: home}
            - {name: scratch, mountPath: /tmp, subPath: tmp}
      volumes:
        - {name: scratch, emptyDir: {}}
---
apiVersion: v1
kind: Service
metadata: {name: api, namespace: trueup}
spec:
  selector: {app: trueup-api}
  ports:
    - {name: http, port: 80, targetPort: http}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {name: api, namespace: trueup}
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {app: trueup-api}
