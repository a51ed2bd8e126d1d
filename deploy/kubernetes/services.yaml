apiVersion: v1
kind: Service
metadata:
  name: transom-cameras
spec:
  type: LoadBalancer
  selector: {app.kubernetes.io/name: transom}
  ports:
    - {name: cameras, port: 7357, targetPort: cameras}
---
apiVersion: v1
kind: Service
metadata:
  name: transom-api
spec:
  sessionAffinity: ClientIP # An enrolment in progress lives on one server.
  selector: {app.kubernetes.io/name: transom}
  ports:
    - {name: api, port: 8357, targetPort: api}
---
apiVersion: v1
kind: Service
metadata:
  name: transom-metrics
spec:
  clusterIP: None
  publishNotReadyAddresses: true # A server that has lost its database is the one to hear from.
  selector: {app.kubernetes.io/name: transom}
  ports:
    - {name: metrics, port: 9357, targetPort: metrics}
