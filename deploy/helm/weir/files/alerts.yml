# docs/runbook.md says what to do about each alert. A job is one fleet of replicas.
groups:
  - name: weir
    rules:
      # Below one request a second, a share says little.
      - alert: WeirManyRefusals
        expr: |
          sum by (job, domain) (rate(rate_limit_requests_total{result!~"no_limit|within_limit|whitelisted"}[5m]))
            / sum by (job, domain) (rate(rate_limit_requests_total[5m])) > 0.05
          and sum by (job, domain) (rate(rate_limit_requests_total[5m])) > 1
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: More than 5% of the requests to {{ $labels.domain }} are refused.
          runbook: docs/runbook.md#weirmanyrefusals

      - alert: WeirRedisSlow
        expr: histogram_quantile(0.99, sum by (job, le) (rate(rate_limit_redis_duration_seconds_bucket[5m]))) > 0.005
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: More than 1% of the round trips to Redis take over 5 ms.
          runbook: docs/runbook.md#weirredisslow

      - alert: WeirStorageErrors
        expr: sum by (job) (rate(rate_limit_storage_errors_total[2m])) > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: The store keeps failing to answer some checks.
          runbook: docs/runbook.md#weirstorageerrors

      # With Redis, which is when there are breakers, memory holds only a cache.
      - alert: WeirEvictions
        expr: |
          max by (job) (increase(rate_limit_redis_evicted_keys_total[10m])) > 0
          or max by (job) (
            increase(rate_limit_memory_evictions_total[10m]) unless on (job, instance) rate_limit_circuit_breaker_state
          ) > 0
        labels: {severity: warning}
        annotations:
          summary: The store is full and forgets buckets, so clients get spent quota back.
          runbook: docs/runbook.md#weirevictions

      - alert: WeirKeySurge
        expr: |
          max by (job) (rate_limit_active_keys) > 10000
          and max by (job) (rate_limit_active_keys) > 2 * max by (job) (rate_limit_active_keys offset 30m)
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: The number of keys has more than doubled in 30 minutes.
          runbook: docs/runbook.md#weirkeysurge

      - alert: WeirDegraded
        expr: max by (job, shard) (rate_limit_circuit_breaker_state) == 1
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: Checks are decided without Redis at {{ $labels.shard }}.
          runbook: docs/runbook.md#weirdegraded

      # Ten minutes let a new Redis make its first snapshot.
      - alert: WeirRedisUnfit
        expr: max by (job, cause, level) (rate_limit_redis_findings) > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: 'The checkup of Redis has a {{ $labels.level }}, with the cause "{{ $labels.cause }}". weir status names the cure.'
          runbook: docs/runbook.md#weirredisunfit

      - alert: WeirReloadFailed
        expr: min by (job) (rate_limit_rules_last_reload_successful) == 0
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: The latest rules were rejected, and a replica that restarts will not come up.
          runbook: docs/runbook.md#weirreloadfailed

      - alert: WeirRulesDiffer
        # A replica of an older release has no digest. It counts by its hash, unless a newer one has that hash too.
        expr: >-
          count by (job) (
            count by (job, digest) (rate_limit_rules_digest_info)
            or count by (job, hash) (rate_limit_rules_info unless on (job, hash) rate_limit_rules_digest_info)
          ) > 1
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: Replicas enforce different rules.
          runbook: docs/runbook.md#weirrulesdiffer

      - alert: WeirControlStoreNearlyFull
        expr: max by (job, room) (rate_limit_control_fill_ratio) >= 0.8
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: 'The control store''s room "{{ $labels.room }}" is {{ $value | humanizePercentage }} full. Once it is full, it refuses new entries.'
          runbook: docs/runbook.md#weircontrolstorenearlyfull

      - alert: WeirOlderReplicasLackEntries
        expr: max by (job) (rate_limit_control_unseen_entries) > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: Replicas of an older release do not enforce some run-time entries.
          runbook: docs/runbook.md#weirolderreplicaslackentries

      - alert: WeirHotKey
        expr: sum by (job) (rate_limit_hottest_key_requests_per_second) > 10000
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: One key gets more than 10,000 requests a second.
          runbook: docs/runbook.md#weirhotkey

      # A hold whose report is late usually counts as lapsed too, so the two are not added up.
      - alert: WeirHoldsLapse
        expr: |
          max by (job, domain, rule) (
            sum by (job, domain, rule, event) (increase(rate_limit_holds_total{event=~"lapsed|late"}[15m]))
          ) >= 3
          > 0.05 * sum by (job, domain, rule) (increase(rate_limit_holds_total{event="taken"}[15m]))
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: More than 5% of the holds of {{ $labels.rule }} in {{ $labels.domain }} lapse or are reported late.
          runbook: docs/runbook.md#weirholdslapse

      # Some clients may have no billing day, but none should have a malformed one.
      - alert: WeirAnchorsUnusable
        expr: |
          sum by (job, domain, rule, result) (increase(rate_limit_anchors_total{result="malformed"}[15m])) >= 3
          or
          sum by (job, domain, rule, result) (increase(rate_limit_anchors_total{result="missing"}[15m])) >= 3
          > ignoring (result) group_left 0.05 * sum by (job, domain, rule) (increase(rate_limit_anchors_total[15m]))
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: Requests meet {{ $labels.rule }} in {{ $labels.domain }} with a {{ $labels.result }} anchor, so their quotas follow the calendar.
          runbook: docs/runbook.md#weiranchorsunusable
