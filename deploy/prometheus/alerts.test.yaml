# promtool test rules deploy/prometheus/alerts.test.yaml
rule_files: [../helm/files/alerts.yaml]
evaluation_interval: 1m

tests:
  - name: a healthy policy is quiet, though its schedule lets it lag for hours
    interval: 1m
    input_series:
      - { series: 'skep_state_up{policy="sales"}', values: 1x70 }
      - { series: 'skep_phase{policy="sales",phase="incremental"}', values: 1x70 }
      - { series: 'skep_source_up{policy="sales"}', values: 1x70 }
      - { series: 'skep_phase{policy="sales",phase="paused"}', values: 0x70 }
      - { series: 'skep_lease_held{policy="sales",component="tailer"}', values: 1x70 }
      - { series: 'skep_next_cycle_timestamp_seconds{policy="sales"}', values: 86400x70 }
      - { series: 'skep_oldest_dirty_seconds{policy="sales"}', values: 9000x70 }
      - { series: 'skep_lag_seconds{policy="sales"}', values: 20000x70 }
      - { series: 'skep_overdue_seconds{policy="sales"}', values: 0x70 }
      - { series: 'skep_stop_code{policy="sales"}', values: 0x70 }
      - { series: 'skep_brake_engaged{policy="sales"}', values: 0x70 }
      - { series: 'skep_problems{policy="sales"}', values: 0x70 }
      - { series: 'skep_unread_events_expiry_seconds{policy="sales"}', values: 86400x70 }
      - { series: 'skep_log_retention_seconds{policy="sales"}', values: 86400x70 }
      - { series: 'skep_last_cycle_success{policy="sales"}', values: 1x70 }
      - { series: 'skep_drifted_tables{policy="sales"}', values: 0x70 }
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 65m
        exp_samples: []

  - name: a long bootstrap that copies is quiet
    interval: 1m
    input_series:
      - { series: 'skep_state_up{policy="sales"}', values: 1x70 }
      - { series: 'skep_phase{policy="sales",phase="incremental"}', values: 0x70 }
      - { series: 'skep_overdue_seconds{policy="sales"}', values: 9000x70 }
      - { series: 'skep_oldest_dirty_seconds{policy="sales"}', values: 9000x70 }
      - { series: 'skep_pending_files{policy="sales"}', values: 500x70 }
      - { series: 'skep_copied_files_total{policy="sales"}', values: 3x70 }
      - { series: 'skep_copied_bytes_total{policy="sales"}', values: 0+1000x70 }
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 65m
        exp_samples: []

  - name: a takeover is quiet
    interval: 1m
    input_series:
      - { series: 'skep_state_up{policy="sales"}', values: 1x70 }
      - { series: 'skep_lease_held{policy="sales",component="tailer"}', values: 1 0 0 1x5 }
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 2m
        exp_samples: []

  - name: a pause raises its own alert only
    interval: 1m
    input_series:
      - { series: 'skep_state_up{policy="sales"}', values: 1x70 }
      - { series: 'skep_phase{policy="sales",phase="paused"}', values: 1x70 }
      - { series: 'skep_phase{policy="sales",phase="incremental"}', values: 0x70 }
      - { series: 'skep_lease_held{policy="sales",component="load-applier"}', values: 1x70 }
      - { series: 'skep_overdue_seconds{policy="sales"}', values: 4000x70 }
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 65m
        exp_samples:
          - { labels: '{alertname="SkepPaused"}', value: 1 }

  - name: a failover raises its own alert only
    interval: 1m
    input_series:
      - { series: 'skep_state_up{policy="sales"}', values: 1x70 }
      - { series: 'skep_phase{policy="sales",phase="failed-over"}', values: 1x70 }
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 65m
        exp_samples:
          - { labels: '{alertname="SkepFailedOver"}', value: 1 }

  - name: a source that is away raises one alert
    interval: 1m
    input_series:
      - { series: 'skep_state_up{policy="sales"}', values: 1x70 }
      - { series: 'skep_phase{policy="sales",phase="incremental"}', values: 1x70 }
      - { series: 'skep_source_up{policy="sales"}', values: 0x70 }
      - { series: 'skep_problems{policy="sales"}', values: 2x70 }
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 10m
        exp_samples:
          - { labels: '{alertname="SkepSourceDown"}', value: 1 }

  - name: the reports end
    interval: 1m
    input_series:
      - { series: 'skep_state_up{policy="sales"}', values: 1x3 stale }
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 15m
        exp_samples:
          - { labels: '{alertname="SkepAbsent"}', value: 1 }
          - { labels: '{alertname="SkepPolicyVanished"}', value: 1 }

  - name: Redis is away
    interval: 1m
    input_series:
      - { series: 'skep_state_up{policy="sales"}', values: 0x70 }
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 3m
        exp_samples:
          - { labels: '{alertname="SkepStateUnreadable"}', value: 1 }

  - name: one process that cannot read Redis is outvoted
    interval: 1m
    input_series:
      - { series: 'skep_state_up{policy="sales",instance="a"}', values: 0x70 }
      - { series: 'skep_state_up{policy="sales",instance="b"}', values: 1x70 }
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 10m
        exp_samples: []

  - name: the tailer is gone for half the retention
    interval: 1m
    input_series:
      - { series: 'skep_state_up{policy="sales"}', values: 1x70 }
      - { series: 'skep_phase{policy="sales",phase="incremental"}', values: 1x70 }
      - { series: 'skep_lease_held{policy="sales",component="tailer"}', values: 0x70 }
      - { series: 'skep_overdue_seconds{policy="sales"}', values: 50000x70 }
      - { series: 'skep_unread_events_expiry_seconds{policy="sales"}', values: 36400x70 }
      - { series: 'skep_log_retention_seconds{policy="sales"}', values: 86400x70 }
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 6m
        exp_samples:
          - { labels: '{alertname="SkepServiceDown"}', value: 1 }
          - { labels: '{alertname="SkepLagging"}', value: 1 }
          - { labels: '{alertname="SkepEventsExpiring"}', value: 1 }

  - name: no copier runs
    interval: 1m
    input_series:
      - { series: 'skep_state_up{policy="sales"}', values: 1x70 }
      - { series: 'skep_phase{policy="sales",phase="incremental"}', values: 1x70 }
      - { series: 'skep_pending_files{policy="sales"}', values: 4x70 }
      - { series: 'skep_copied_files_total{policy="sales"}', values: 3x70 }
      - { series: 'skep_copied_bytes_total{policy="sales"}', values: 9x70 }
      - { series: 'skep_oldest_dirty_seconds{policy="sales"}', values: 4000x70 }
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 25m
        exp_samples:
          - { labels: '{alertname="SkepCopiesStalled"}', value: 1 }
          - { labels: '{alertname="SkepTableLongDirty"}', value: 1 }

  - name: a stop, the brake and drift alert at once
    interval: 1m
    input_series:
      - { series: 'skep_state_up{policy="sales"}', values: 1x70 }
      - { series: 'skep_stop_code{policy="sales"}', values: 40000x70 }
      - { series: 'skep_brake_engaged{policy="sales"}', values: 1x70 }
      - { series: 'skep_drifted_tables{policy="sales"}', values: 2x70 }
      - { series: 'skep_failing_tables{policy="sales"}', values: 1x70 }
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 0m
        exp_samples:
          - { labels: '{alertname="SkepStopped"}', value: 1 }
          - { labels: '{alertname="SkepBrakeEngaged"}', value: 1 }
          - { labels: '{alertname="SkepDrift"}', value: 1 }

  - name: failures that last
    interval: 1m
    input_series:
      - { series: 'skep_state_up{policy="sales"}', values: 1x70 }
      - { series: 'skep_source_up{policy="sales"}', values: 1x70 }
      - { series: 'skep_problems{policy="sales"}', values: 1x70 }
      - { series: 'skep_failing_tables{policy="sales"}', values: 1x70 }
      - { series: 'skep_incomplete_tables{policy="sales"}', values: 1x70 }
      - { series: 'skep_last_cycle_success{policy="sales"}', values: 0x70 }
      - { series: 'skep_last_verification_success{policy="sales"}', values: 0x70 }
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 31m
        exp_samples:
          - { labels: '{alertname="SkepServiceTroubled"}', value: 1 }
          - { labels: '{alertname="SkepTablesFailing"}', value: 1 }
          - { labels: '{alertname="SkepTablesIncomplete"}', value: 1 }
          - { labels: '{alertname="SkepCycleFailed"}', value: 1 }
          - { labels: '{alertname="SkepVerificationFailed"}', value: 1 }

  - name: two processes that report one stop give one alert, which says what to type
    interval: 1m
    input_series:
      - { series: 'skep_stop_code{policy="sales",instance="a"}', values: 40000x5 }
      - { series: 'skep_stop_code{policy="sales",instance="b"}', values: 40000x5 }
    alert_rule_test:
      - alertname: SkepStopped
        eval_time: 1m
        exp_alerts:
          - exp_labels: { policy: sales, severity: critical }
            exp_annotations:
              summary: sales stopped with code 40000
              description: "`skep status sales` gives the cause and the remedy."
