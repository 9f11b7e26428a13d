# Prometheus alert rules for the figures that --metrics-port serves.
groups:
  - name: hll-server
    rules:
      - alert: HllPromotionBurst
        # Over 1,000 in five minutes (12 MB), at five times the rate of the hour before.
        expr: |
          increase(hll_promotions_total[5m]) > 1000
          unless rate(hll_promotions_total[5m]) <= 5 * rate(hll_promotions_total[1h] offset 5m)
        for: 2m
        labels:
          severity: warning
        annotations:
          summary: Sketches on {{ $labels.instance }} are turning dense unusually fast, and each then takes 12 KB.

      - alert: HllMemoryNearLimit
        expr: (hll_used_memory - hll_mem_not_counted_for_evict) / (hll_maxmemory > 0) > 0.9
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: The keys on {{ $labels.instance }} hold over 90% of maxmemory. Past it, writes are refused or keys evicted.

      - alert: HllLogFailing
        expr: hll_aof_last_write_status == 0
        for: 1m
        labels:
          severity: critical
        annotations:
          summary: The log on {{ $labels.instance }} cannot be written, so writes are refused. Check the disk.

      - alert: HllBackgroundSaveFailing
        expr: hll_rdb_last_bgsave_status == 0 or hll_aof_last_bgrewrite_status == 0
        for: 5m
        labels:
          severity: critical
        annotations:
          summary: A snapshot or a rewrite of the log failed on {{ $labels.instance }}. The server's log says why.

      - alert: HllReplicaLinkDown
        expr: hll_master_link_status == 0
        for: 5m
        labels:
          severity: critical
        annotations:
          summary: The replica {{ $labels.instance }} is not following its primary. INFO replication says why.
