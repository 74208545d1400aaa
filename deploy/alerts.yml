groups:
  - name: gputap
    rules:
      - alert: GputapDown
        expr: up{job="gputap"} == 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "gputap on {{ $labels.instance }} cannot be scraped"
      - alert: GputapModuleDown
        expr: gputap_module_up == 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "The module {{ $labels.module }} on {{ $labels.instance }} gives nothing; /health says why"
      - alert: GpuUnreadable
        expr: gputap_gpu_failing_fields > 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "GPU {{ $labels.gpu }} on {{ $labels.instance }} fails to give its state; it may be off the bus"
      - alert: GpuMissing
        expr: gputap_gpus < max_over_time(gputap_gpus[1d])
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} has fewer GPUs than earlier today"
      - alert: GpuUncorrectedMemoryError
        expr: increase(gputap_gpu_ecc_uncorrected_total[15m]) > 0
        labels: {severity: critical}
        annotations:
          summary: "GPU {{ $labels.gpu }} on {{ $labels.instance }} had a memory error that could not be corrected"
      - alert: GpuFault
        expr: increase(gputap_gpu_faults_total[15m]) > 0
        labels: {severity: warning}
        annotations:
          summary: "GPU {{ $labels.gpu }} on {{ $labels.instance }} had an Xid fault; gputap_gpu_xid_faults_total says which"
      # Keeping to the power limit is ordinary under load, and so is no alert.
      - alert: GpuThrottledByHeat
        expr: avg_over_time(gputap_gpu_throttled_thermal_ratio[10m]) > 0.2
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "GPU {{ $labels.gpu }} on {{ $labels.instance }} is slowed down by heat"
      - alert: GpuThrottledByHardware
        expr: gputap_gpu_throttled_hardware_ratio > 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "GPU {{ $labels.gpu }} on {{ $labels.instance }} is slowed down by an emergency signal; check its supply"
      - alert: GpuHeldButIdle
        expr: >
          gputap_gpu_memory_used_bytes / gputap_gpu_memory_total_bytes > 0.25
          and gputap_gpu_utilization_ratio == 0
        for: 1h
        labels: {severity: info}
        annotations:
          summary: "GPU {{ $labels.gpu }} on {{ $labels.instance }} has held memory for an hour and run nothing"
      # It needs `gputap serve --jobs`. Ranks wait for each other, so a job has one alert.
      - alert: JobSlowedDown
        expr: >
          max by (job_id) (quantile_over_time(0.5, gputap_job_step_seconds[10m])
            / quantile_over_time(0.5, gputap_job_step_seconds[3h] offset 10m)) > 1.2
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "The steps of the job {{ $labels.job_id }} take {{ $value | humanizePercentage }} of their earlier time"
