# The servers share a PostgreSQL database and one key, so a camera can be handed to any of them.
# Each keeps a volume, for the list of erasures that outlives the database, and for compiled code.
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: transom
spec:
  replicas: 2
  serviceName: transom-metrics
  podManagementPolicy: Parallel
  selector:
    matchLabels: {app.kubernetes.io/name: transom}
  template:
    metadata:
      labels: {app.kubernetes.io/name: transom}
    spec:
      automountServiceAccountToken: false
      # A service called transom-server would set TRANSOM_SERVER_PORT, which is refused as an unknown setting.
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        runAsGroup: 10001
        fsGroup: 10001
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile: {type: RuntimeDefault}
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {app.kubernetes.io/name: transom}
      containers:
        - name: server
          image: transom-server
          env:
            - {name: TRANSOM_SERVER_CONFIG, value: /etc/transom/settings/server.toml}
            - name: TRANSOM_SERVER_WORKERS # It would otherwise count the node's cores.
              valueFrom:
                resourceFieldRef: {resource: requests.cpu}
            - name: TRANSOM_SERVER_DATABASE_URL # Required: without it, each server would keep a gallery of its own.
              valueFrom:
                secretKeyRef: {name: transom-environment, key: TRANSOM_SERVER_DATABASE_URL}
          envFrom:
            - secretRef: {name: transom-environment}
          ports:
            - {name: cameras, containerPort: 7357}
            - {name: api, containerPort: 8357}
            - {name: metrics, containerPort: 9357}
          startupProbe:
            httpGet: {path: /healthz, port: api, scheme: HTTPS}
            periodSeconds: 5
            failureThreshold: 60
          livenessProbe: # Not /readyz: a restart is no cure for a lost database.
            httpGet: {path: /healthz, port: api, scheme: HTTPS}
            timeoutSeconds: 5
            failureThreshold: 6
          readinessProbe:
            httpGet: {path: /readyz, port: api, scheme: HTTPS}
            periodSeconds: 5
            timeoutSeconds: 5
          resources:
            requests: {cpu: "2", memory: 1Gi}
            limits: {memory: 2Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: state, mountPath: /data, subPath: data}
            - {name: state, mountPath: /cache, subPath: cache}
            - {name: key, mountPath: /data/server.key, subPath: server.key, readOnly: true}
            - {name: settings, mountPath: /etc/transom/settings, readOnly: true}
            - {name: tls, mountPath: /etc/transom/tls, readOnly: true}
            - {name: scratch, mountPath: /tmp, subPath: tmp}
            - {name: scratch, mountPath: /data/scratch, subPath: data}
      volumes:
        - name: key
          secret: {secretName: transom-key, defaultMode: 0440}
        - name: tls
          secret: {secretName: transom-tls, defaultMode: 0440}
        - name: settings
          configMap: {name: transom-settings}
        - name: scratch # Uploaded faces pass through here, so it is kept off the node's disk.
          emptyDir: {medium: Memory, sizeLimit: 512Mi}
  volumeClaimTemplates:
    - metadata:
        name: state
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests: {storage: 1Gi}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: transom
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels: {app.kubernetes.io/name: transom}
