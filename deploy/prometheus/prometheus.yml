# A whole configuration, for a Prometheus on the server's host. The rules rely on the job's name.
global:
  scrape_interval: 15s
  evaluation_interval: 15s

rule_files:
  - alerts.yml

scrape_configs:
  - job_name: transom
    static_configs:
      - targets: ["127.0.0.1:9357"]
