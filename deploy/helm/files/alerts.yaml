# Prometheus alert rules. Several processes may report one policy, hence each `max by`.
groups:
  - name: skep
    rules:
      - alert: SkepAbsent
        expr: absent(skep_state_up)
        for: 5m
        labels: { severity: critical }
        annotations:
          summary: "No process reports on Skep's policies"
          description: "Start `skep dashboard`, and check the scrape and its token."

      - alert: SkepPolicyVanished
        expr: >-
          max by (skep_namespace, policy) (max_over_time(skep_state_up[1h]))
          unless max by (skep_namespace, policy) (skep_state_up)
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.policy }} is no longer reported"
          description: "Unless it was removed, start `skep dashboard` for it."

      - alert: SkepStateUnreadable
        expr: max by (skep_namespace, policy) (skep_state_up) == 0
        for: 2m
        labels: { severity: critical }
        annotations:
          summary: "{{ $labels.policy }}: Skep's state cannot be read"
          description: "Run `skep doctor`."

      - alert: SkepSourceDown
        expr: max by (skep_namespace, policy) (skep_source_up) == 0
        for: 2m
        labels: { severity: critical }
        annotations:
          summary: "{{ $labels.policy }}: the source metastore does not answer"
          description: "Run `skep doctor`."

      - alert: SkepStopped
        expr: max by (skep_namespace, policy) (skep_stop_code) > 0
        labels: { severity: critical }
        annotations:
          summary: "{{ $labels.policy }} stopped with code {{ $value }}"
          description: "`skep status {{ $labels.policy }}` gives the cause and the remedy."

      - alert: SkepServiceDown
        expr: max by (skep_namespace, policy, component) (skep_lease_held) == 0
        for: 2m
        labels: { severity: critical }
        annotations:
          summary: "{{ $labels.policy }}: no {{ $labels.component }} is running"
          description: "Run `skep run {{ $labels.component }}`, or read why it ended in its log."

      - alert: SkepServiceTroubled
        expr: >-
          max by (skep_namespace, policy) (skep_problems) > 0
          unless on (skep_namespace, policy) skep_source_up == 0
        for: 5m
        labels: { severity: critical }
        annotations:
          summary: "{{ $labels.policy }}: a service cannot work"
          description: "`skep status {{ $labels.policy }}` gives the error, and `skep doctor` the fix."

      - alert: SkepBrakeEngaged
        expr: max by (skep_namespace, policy) (skep_brake_engaged) == 1
        labels: { severity: critical }
        annotations:
          summary: "{{ $labels.policy }}: removals are held"
          description: "Read `skep status {{ $labels.policy }}`. If they are meant, run `skep resume {{ $labels.policy }}`."

      - alert: SkepEventsExpiring
        expr: >-
          max by (skep_namespace, policy) (skep_unread_events_expiry_seconds)
          < max by (skep_namespace, policy) (skep_log_retention_seconds) / 2
        for: 5m
        labels: { severity: critical }
        annotations:
          summary: "{{ $labels.policy }}: unread events expire in {{ $value | humanizeDuration }}"
          description: "Run `skep run tailer`, or every table will have to be compared again."

      - alert: SkepDrift
        expr: max by (skep_namespace, policy) (skep_drifted_tables) > 0
        labels: { severity: critical }
        annotations:
          summary: "{{ $labels.policy }}: {{ $value }} table(s) differ from the source"
          description: "Run `skep verify {{ $labels.policy }} --repair`."

      - alert: SkepTablesFailing
        expr: max by (skep_namespace, policy) (skep_failing_tables) > 0
        for: 10m
        labels: { severity: critical }
        annotations:
          summary: "{{ $labels.policy }}: {{ $value }} table(s) keep failing"
          description: "`skep status {{ $labels.policy }}` gives each reason."

      - alert: SkepLagging
        expr: >-
          max by (skep_namespace, policy) (skep_overdue_seconds) > 300
          and on (skep_namespace, policy) skep_phase{phase="incremental"} == 1
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.policy }} is {{ $value | humanizeDuration }} late"
          description: "`skep status {{ $labels.policy }}` shows where the events wait."

      - alert: SkepCopiesStalled
        expr: >-
          max by (skep_namespace, policy) (skep_pending_files) > 0
          and max by (skep_namespace, policy) (changes(skep_copied_files_total[10m]) + changes(skep_copied_bytes_total[10m])) == 0
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.policy }}: files wait, and none is being copied"
          description: "Run `skep run external-table-copier`, or read the copiers' logs."

      - alert: SkepTableLongDirty
        expr: >-
          max by (skep_namespace, policy) (skep_oldest_dirty_seconds) > 3600
          and on (skep_namespace, policy) skep_phase{phase="incremental"} == 1
          unless on (skep_namespace, policy) skep_next_cycle_timestamp_seconds
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.policy }}: a table has been dirty for {{ $value | humanizeDuration }}"
          description: "`skep status {{ $labels.policy }}` says what it waits for."

      - alert: SkepTablesIncomplete
        expr: max by (skep_namespace, policy) (skep_incomplete_tables) > 0
        for: 30m
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.policy }}: {{ $value }} table(s) are incomplete"
          description: "`skep status {{ $labels.policy }}` says what each lacks."

      - alert: SkepCycleFailed
        expr: max by (skep_namespace, policy) (skep_last_cycle_success) == 0
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.policy }}: the last cycle failed"
          description: "Run `skep history {{ $labels.policy }}`."

      - alert: SkepVerificationFailed
        expr: max by (skep_namespace, policy) (skep_last_verification_success) == 0
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.policy }}: the last verification did not finish"
          description: "Run `skep verify {{ $labels.policy }}`."

      - alert: SkepPaused
        expr: max by (skep_namespace, policy) (skep_phase{phase="paused"}) == 1
        for: 1h
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.policy }} has been paused for an hour"
          description: "Run `skep resume {{ $labels.policy }}`."

      - alert: SkepFailedOver
        expr: max by (skep_namespace, policy) (skep_phase{phase="failed-over"}) == 1
        for: 1h
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.policy }} is failed over, and has no second copy"
          description: "Run `skep status {{ $labels.policy }}` for the next step."
