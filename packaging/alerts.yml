# Alert rules for the metrics of `tidemark serve`. They keep whatever labels --by gives.
groups:
  - name: tidemark
    rules:
      - alert: TidemarkThrottled
        expr: |
          sum without (state) (rate(tidemark_thread_seconds_total{state="throttled"}[5m]))
            / sum without (state) (rate(tidemark_thread_seconds_total{state=~"run|wait|throttled"}[5m]))
            > 0.25
          and sum without (state) (rate(tidemark_thread_seconds_total{state="throttled"}[5m])) > 0.01
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: A CPU quota holds {{ or $labels.cgroup $labels.comm $labels.instance }} back
          description: >-
            Its threads are throttled for {{ $value | humanizePercentage }} of the time that they
            want a CPU. Raise the quota, or run fewer threads under it.

      - alert: TidemarkLongWaits
        expr: |
          histogram_quantile(0.99, rate(tidemark_wait_seconds_bucket[5m])) > 0.02
          and rate(tidemark_wait_seconds_count[5m]) > 1
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: Threads of {{ or $labels.cgroup $labels.comm $labels.instance }} wait long for a CPU
          description: >-
            One wait in a hundred is longer than {{ $value | humanizeDuration }}.
            `tidemark why` on the host shows whom they wait behind.

      - alert: TidemarkLosingData
        expr: increase(tidemark_loss_reports_total[10m]) > 0
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: tidemark on {{ $labels.instance }} keeps losing data
          description: tidemark_lost_total says what kind, and how much.

      - alert: TidemarkTooManyGroups
        expr: tidemark_groups_folded > 0
        for: 30m
        labels:
          severity: info
        annotations:
          summary: tidemark on {{ $labels.instance }} sums {{ $value }} groups as (other)
          description: Raise --max-groups, shorten --expire, or choose coarser keys with --by.
