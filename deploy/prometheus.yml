# A whole configuration for Prometheus. To add gputap to your own, take the job and the rule file.
rule_files:
  - alerts.yml

scrape_configs:
  - job_name: gputap
    scrape_interval: 15s
    static_configs:
      # One for each node. Another host's gputap needs --listen.
      - targets: ["127.0.0.1:9477"]
