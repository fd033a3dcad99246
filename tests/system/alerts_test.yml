# For `promtool test rules`: each alert beside a group that must not raise it.
rule_files: [../../packaging/alerts.yml]
tests:
  - interval: 1m
    input_series:
      - {series: 'tidemark_thread_seconds_total{cgroup="/held",state="run"}', values: 0+12x40}
      - {series: 'tidemark_thread_seconds_total{cgroup="/held",state="throttled"}', values: 0+48x40}
      - {series: 'tidemark_thread_seconds_total{cgroup="/held",state="sleep"}', values: 0+6000x40}
      - {series: 'tidemark_thread_seconds_total{cgroup="/free",state="run"}', values: 0+57x40}
      - {series: 'tidemark_thread_seconds_total{cgroup="/free",state="throttled"}', values: 0+3x40}
      - {series: 'tidemark_wait_seconds_bucket{cgroup="/slow",le="0.016777216"}', values: 0+900x40}
      - {series: 'tidemark_wait_seconds_bucket{cgroup="/slow",le="0.033554432"}', values: 0+1000x40}
      - {series: 'tidemark_wait_seconds_bucket{cgroup="/slow",le="+Inf"}', values: 0+1000x40}
      - {series: 'tidemark_wait_seconds_count{cgroup="/slow"}', values: 0+1000x40}
      - {series: 'tidemark_wait_seconds_bucket{cgroup="/free",le="0.016777216"}', values: 0+999x40}
      - {series: 'tidemark_wait_seconds_bucket{cgroup="/free",le="0.033554432"}', values: 0+1000x40}
      - {series: 'tidemark_wait_seconds_bucket{cgroup="/free",le="+Inf"}', values: 0+1000x40}
      - {series: 'tidemark_wait_seconds_count{cgroup="/free"}', values: 0+1000x40}
      - {series: 'tidemark_loss_reports_total{instance="lossy"}', values: 0+1x40}
      - {series: 'tidemark_loss_reports_total{instance="once"}', values: 0 1+0x39}
      - {series: 'tidemark_groups_folded{instance="full"}', values: 5+0x40}
      - {series: 'tidemark_groups_folded{instance="roomy"}', values: 0+0x40}
    promql_expr_test:
      - expr: count by (alertname, cgroup, instance) (ALERTS{alertstate="firing"})
        eval_time: 35m
        exp_samples:
          - {labels: '{alertname="TidemarkThrottled",cgroup="/held"}', value: 1}
          - {labels: '{alertname="TidemarkLongWaits",cgroup="/slow"}', value: 1}
          - {labels: '{alertname="TidemarkLosingData",instance="lossy"}', value: 1}
          - {labels: '{alertname="TidemarkTooManyGroups",instance="full"}', value: 1}
    alert_rule_test:
      - alertname: TidemarkThrottled
        eval_time: 35m
        exp_alerts:
          - exp_labels: {cgroup: /held, severity: warning}
            exp_annotations:
              summary: A CPU quota holds /held back
              description: >-
                Its threads are throttled for 80% of the time that they want a CPU.
                Raise the quota, or run fewer threads under it.
