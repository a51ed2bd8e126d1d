apiVersion: v1
kind: Namespace
metadata:
  name: transom
  labels:
    pod-security.kubernetes.io/enforce: restricted
