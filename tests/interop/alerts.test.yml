# For `promtool test rules`. Each alert fires for the instance "bad", and for no other.
rule_files: [../../deploy/alerts.yml]
tests:
  - interval: 1m
    input_series:
      - { series: 'hll_promotions_total{instance="bad"}', values: "0+10x110 2100+1000x10" }
      - { series: 'hll_promotions_total{instance="always busy"}', values: "0+1000x121" }
      - { series: 'hll_promotions_total{instance="small burst"}', values: "0+0x110 100+100x10" }
      - { series: 'hll_used_memory{instance="bad"}', values: "960x121" }
      - { series: 'hll_mem_not_counted_for_evict{instance="bad"}', values: "10x121" }
      - { series: 'hll_maxmemory{instance="bad"}', values: "1000x121" }
      - { series: 'hll_used_memory{instance="large buffers"}', values: "960x121" }
      - { series: 'hll_mem_not_counted_for_evict{instance="large buffers"}', values: "500x121" }
      - { series: 'hll_maxmemory{instance="large buffers"}', values: "1000x121" }
      - { series: 'hll_used_memory{instance="no limit"}', values: "960x121" }
      - { series: 'hll_mem_not_counted_for_evict{instance="no limit"}', values: "10x121" }
      - { series: 'hll_maxmemory{instance="no limit"}', values: "0x121" }
      - { series: 'hll_aof_last_write_status{instance="bad"}', values: "1x110 0x10" }
      - { series: 'hll_aof_last_write_status{instance="recovered"}', values: "0x110 1x10" }
      - { series: 'hll_rdb_last_bgsave_status{instance="bad"}', values: "1x121" }
      - { series: 'hll_aof_last_bgrewrite_status{instance="bad"}', values: "1x110 0x10" }
      - { series: 'hll_master_link_status{instance="bad"}', values: "1x110 0x10" }
      - { series: 'hll_master_link_status{instance="brief break"}', values: "1x116 0x4" }
    promql_expr_test:
      - expr: count by (alertname, instance) (ALERTS{alertstate="firing"})
        eval_time: 118m
        exp_samples:
          - { labels: '{alertname="HllPromotionBurst", instance="bad"}', value: 1 }
          - { labels: '{alertname="HllMemoryNearLimit", instance="bad"}', value: 1 }
          - { labels: '{alertname="HllLogFailing", instance="bad"}', value: 1 }
          - { labels: '{alertname="HllBackgroundSaveFailing", instance="bad"}', value: 1 }
          - { labels: '{alertname="HllReplicaLinkDown", instance="bad"}', value: 1 }
