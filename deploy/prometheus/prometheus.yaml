# For a Prometheus on the network of docker-compose.yml. Copy helm/files/alerts.yaml to where rule_files says.
rule_files: [/etc/prometheus/skep-alerts.yaml]

scrape_configs:
  - job_name: skep
    scrape_interval: 15s
    authorization:
      credentials_file: /etc/prometheus/skep-token
    # By DNS, which finds every copier.
    dns_sd_configs:
      - names: [dashboard, tailer, dump-writer, load-applier, external-table-copier]
        type: A
        port: 7537
