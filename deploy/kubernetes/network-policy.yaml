# Cameras prove their keys, so they may come from anywhere. The API and the metrics are for labelled namespaces.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: transom
spec:
  podSelector:
    matchLabels: {app.kubernetes.io/name: transom}
  policyTypes: [Ingress]
  ingress:
    - ports: [{port: cameras}]
    - ports: [{port: api}]
      from:
        - namespaceSelector:
            matchLabels: {transom-api: allowed}
    - ports: [{port: metrics}]
      from:
        - namespaceSelector:
            matchLabels: {transom-metrics: allowed}
