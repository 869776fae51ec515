# Scrapes Backroom as a viewer: backroom client create prometheus --role viewer
global:
  scrape_interval: 30s
  evaluation_interval: 30s

rule_files: [alerts.yml]

scrape_configs:
  - job_name: backroom # the alert BackroomDown looks for this name
    scheme: https
    basic_auth:
      username: prometheus
      password_file: backroom-secret
    static_configs:
      - targets: [backroom.example:443] # each instance, not a load balancer
