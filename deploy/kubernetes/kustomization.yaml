# docs/deploy.md says how to make the three secrets that these need.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: transom
resources:
  - namespace.yaml
  - servers.yaml
  - services.yaml
  - network-policy.yaml
configMapGenerator: # Its name changes with its content, so a change of settings restarts the servers.
  - name: transom-settings
    files: [server.toml]
images:
  - name: transom-server
    newName: registry.example.org/transom-server
    newTag: 0.1.0
