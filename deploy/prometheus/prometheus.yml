# Prometheus for docker-compose.yml.
global:
  scrape_interval: 5s
  evaluation_interval: 15s

rule_files: [alerts.yml]

scrape_configs:
  - job_name: weir
    # One target for each replica. Through a load balancer, their counters would mix.
    dns_sd_configs:
      - {names: [weir], type: A, port: 8080, refresh_interval: 5s}
