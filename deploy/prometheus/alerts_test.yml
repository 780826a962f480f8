# Each test has a fleet that must alert, and one just short of it that must not.
rule_files: [alerts.yml]

tests:
  # 6% fires, whatever the reason; 4% does not, nor half of a trickle.
  - interval: 1m
    input_series:
      - {series: 'rate_limit_requests_total{job="bad", instance="a", domain="api", result="within_limit"}', values: 0+940x20}
      - {series: 'rate_limit_requests_total{job="bad", instance="a", domain="api", result="over_limit"}', values: 0+30x20}
      - {series: 'rate_limit_requests_total{job="bad", instance="b", domain="api", result="banned"}', values: 0+30x20}
      - {series: 'rate_limit_requests_total{job="fine", instance="a", domain="api", result="whitelisted"}', values: 0+960x20}
      - {series: 'rate_limit_requests_total{job="fine", instance="a", domain="api", result="over_limit"}', values: 0+40x20}
      - {series: 'rate_limit_requests_total{job="quiet", instance="a", domain="api", result="within_limit"}', values: 0+5x20}
      - {series: 'rate_limit_requests_total{job="quiet", instance="a", domain="api", result="over_limit"}', values: 0+5x20}
    alert_rule_test:
      - {alertname: WeirManyRefusals, eval_time: 9m}
      - alertname: WeirManyRefusals
        eval_time: 15m
        exp_alerts:
          - exp_labels: {job: bad, domain: api, severity: warning}
            exp_annotations:
              summary: More than 5% of the requests to api are refused.
              runbook: docs/runbook.md#weirmanyrefusals

  # 2% of slow trips fire; 0.5% do not.
  - interval: 1m
    input_series:
      - {series: 'rate_limit_redis_duration_seconds_bucket{job="bad", instance="a", le="0.005"}', values: 0+980x20}
      - {series: 'rate_limit_redis_duration_seconds_bucket{job="bad", instance="a", le="0.01"}', values: 0+1000x20}
      - {series: 'rate_limit_redis_duration_seconds_bucket{job="bad", instance="a", le="+Inf"}', values: 0+1000x20}
      - {series: 'rate_limit_redis_duration_seconds_bucket{job="fine", instance="a", le="0.005"}', values: 0+995x20}
      - {series: 'rate_limit_redis_duration_seconds_bucket{job="fine", instance="a", le="0.01"}', values: 0+1000x20}
      - {series: 'rate_limit_redis_duration_seconds_bucket{job="fine", instance="a", le="+Inf"}', values: 0+1000x20}
    alert_rule_test:
      - {alertname: WeirRedisSlow, eval_time: 4m}
      - alertname: WeirRedisSlow
        eval_time: 10m
        exp_alerts:
          - exp_labels: {job: bad, severity: warning}
            exp_annotations:
              summary: More than 1% of the round trips to Redis take over 5 ms.
              runbook: docs/runbook.md#weirredisslow

  # A finding that lasts fires, even on one replica; one that is mended does not.
  - interval: 1m
    input_series:
      - {series: 'rate_limit_redis_findings{job="bad", instance="a", cause="eviction", level="problem"}', values: 1x20}
      - {series: 'rate_limit_redis_findings{job="bad", instance="a", cause="rights", level="problem"}', values: 0x20}
      - {series: 'rate_limit_redis_findings{job="bad", instance="b", cause="eviction", level="problem"}', values: 0x20}
      - {series: 'rate_limit_redis_findings{job="fine", instance="a", cause="persistence", level="warning"}', values: 1x6 0x14}
    alert_rule_test:
      - {alertname: WeirRedisUnfit, eval_time: 9m}
      - alertname: WeirRedisUnfit
        eval_time: 11m
        exp_alerts:
          - exp_labels: {job: bad, cause: eviction, level: problem, severity: warning}
            exp_annotations:
              summary: The checkup of Redis has a problem, with the cause "eviction". weir status names the cure.
              runbook: docs/runbook.md#weirredisunfit

  # Steady errors fire; one hiccup does not.
  - interval: 1m
    input_series:
      - {series: 'rate_limit_storage_errors_total{job="bad", instance="a"}', values: 0+3x20}
      - {series: 'rate_limit_storage_errors_total{job="fine", instance="a"}', values: 0 0 0 0 500+0x15}
    alert_rule_test:
      - {alertname: WeirStorageErrors, eval_time: 4m}
      - alertname: WeirStorageErrors
        eval_time: 8m
        exp_alerts:
          - exp_labels: {job: bad, severity: warning}
            exp_annotations:
              summary: The store keeps failing to answer some checks.
              runbook: docs/runbook.md#weirstorageerrors

  # Redis and the embedded store fire; old evictions and the outage cache do not.
  - interval: 1m
    input_series:
      - {series: 'rate_limit_redis_evicted_keys_total{job="redis", instance="a"}', values: 0 0 0 7+0x10}
      - {series: 'rate_limit_memory_evictions_total{job="embedded", instance="a"}', values: 0 0 0 7+0x10}
      - {series: 'rate_limit_redis_evicted_keys_total{job="fine", instance="a"}', values: 9+0x13}
      - {series: 'rate_limit_memory_evictions_total{job="fine", instance="a"}', values: 0+5x13}
      - {series: 'rate_limit_circuit_breaker_state{job="fine", instance="a", shard="redis:6379"}', values: 0+0x13}
    alert_rule_test:
      - {alertname: WeirEvictions, eval_time: 2m}
      - alertname: WeirEvictions
        eval_time: 5m
        exp_alerts:
          - exp_labels: {job: redis, severity: warning}
            exp_annotations:
              summary: The store is full and forgets buckets, so clients get spent quota back.
              runbook: docs/runbook.md#weirevictions
          - exp_labels: {job: embedded, severity: warning}
            exp_annotations:
              summary: The store is full and forgets buckets, so clients get spent quota back.
              runbook: docs/runbook.md#weirevictions

  # A tripling fires; less growth, a small store or a new replica does not.
  - interval: 1m
    input_series:
      - {series: 'rate_limit_active_keys{job="bad", instance="a"}', values: 10000+0x30 30000+0x10}
      - {series: 'rate_limit_active_keys{job="fine", instance="a"}', values: 10000+0x30 19000+0x10}
      - {series: 'rate_limit_active_keys{job="fine", instance="b"}', values: _x31 19000+0x10}
      - {series: 'rate_limit_active_keys{job="small", instance="a"}', values: 10+0x30 9000+0x10}
    alert_rule_test:
      - {alertname: WeirKeySurge, eval_time: 33m}
      - alertname: WeirKeySurge
        eval_time: 38m
        exp_alerts:
          - exp_labels: {job: bad, severity: warning}
            exp_annotations:
              summary: The number of keys has more than doubled in 30 minutes.
              runbook: docs/runbook.md#weirkeysurge

  # One replica's open breaker fires; one that has just opened does not.
  - interval: 1m
    input_series:
      - {series: 'rate_limit_circuit_breaker_state{job="bad", instance="a", shard="redis:6379"}', values: 0 0 1+0x5}
      - {series: 'rate_limit_circuit_breaker_state{job="bad", instance="b", shard="redis:6379"}', values: 0+0x7}
      - {series: 'rate_limit_circuit_breaker_state{job="fine", instance="a", shard="redis:6379"}', values: 0 0 1 0 1 0}
    alert_rule_test:
      - {alertname: WeirDegraded, eval_time: 2m}
      - alertname: WeirDegraded
        eval_time: 4m
        exp_alerts:
          - exp_labels: {job: bad, shard: "redis:6379", severity: critical}
            exp_annotations:
              summary: Checks are decided without Redis at redis:6379.
              runbook: docs/runbook.md#weirdegraded

  # One replica's rejection fires; one that was mended does not.
  - interval: 1m
    input_series:
      - {series: 'rate_limit_rules_last_reload_successful{job="bad", instance="a"}', values: 1 0+0x8}
      - {series: 'rate_limit_rules_last_reload_successful{job="bad", instance="b"}', values: 1+0x9}
      - {series: 'rate_limit_rules_last_reload_successful{job="fine", instance="a"}', values: 1 0 1+0x7}
    alert_rule_test:
      - {alertname: WeirReloadFailed, eval_time: 2m}
      - alertname: WeirReloadFailed
        eval_time: 5m
        exp_alerts:
          - exp_labels: {job: bad, severity: warning}
            exp_annotations:
              summary: The latest rules were rejected, and a replica that restarts will not come up.
              runbook: docs/runbook.md#weirreloadfailed

  # A lasting difference fires; a rollout does not.
  - interval: 1m
    input_series:
      - {series: 'rate_limit_rules_info{job="bad", instance="a", hash="old"}', values: 1+0x20}
      - {series: 'rate_limit_rules_info{job="bad", instance="b", hash="new"}', values: 1+0x20}
      - {series: 'rate_limit_rules_info{job="fine", instance="a", hash="new"}', values: 1+0x20}
      - {series: 'rate_limit_rules_info{job="fine", instance="b", hash="old"}', values: 1+0x4 stale}
      - {series: 'rate_limit_rules_info{job="fine", instance="b", hash="new"}', values: _x5 1+0x15}
    alert_rule_test:
      - {alertname: WeirRulesDiffer, eval_time: 9m}
      - alertname: WeirRulesDiffer
        eval_time: 12m
        exp_alerts:
          - exp_labels: {job: bad, severity: warning}
            exp_annotations:
              summary: Replicas enforce different rules.
              runbook: docs/runbook.md#weirrulesdiffer

  # Renamed files do not fire, nor does an older release with the files of a newer one.
  - interval: 1m
    input_series:
      - {series: 'rate_limit_rules_info{job="renamed", instance="a", hash="h1"}', values: 1+0x20}
      - {series: 'rate_limit_rules_digest_info{job="renamed", instance="a", hash="h1", digest="d1"}', values: 1+0x20}
      - {series: 'rate_limit_rules_info{job="renamed", instance="b", hash="h2"}', values: 1+0x20}
      - {series: 'rate_limit_rules_digest_info{job="renamed", instance="b", hash="h2", digest="d1"}', values: 1+0x20}
      - {series: 'rate_limit_rules_info{job="renamed", instance="older", hash="h2"}', values: 1+0x20}
      - {series: 'rate_limit_rules_info{job="changed", instance="a", hash="h1"}', values: 1+0x20}
      - {series: 'rate_limit_rules_digest_info{job="changed", instance="a", hash="h1", digest="d1"}', values: 1+0x20}
      - {series: 'rate_limit_rules_info{job="changed", instance="b", hash="h2"}', values: 1+0x20}
      - {series: 'rate_limit_rules_digest_info{job="changed", instance="b", hash="h2", digest="d2"}', values: 1+0x20}
      - {series: 'rate_limit_rules_info{job="stalled", instance="a", hash="h1"}', values: 1+0x20}
      - {series: 'rate_limit_rules_digest_info{job="stalled", instance="a", hash="h1", digest="d1"}', values: 1+0x20}
      - {series: 'rate_limit_rules_info{job="stalled", instance="older", hash="h2"}', values: 1+0x20}
    alert_rule_test:
      - alertname: WeirRulesDiffer
        eval_time: 12m
        exp_alerts:
          - exp_labels: {job: changed, severity: warning}
            exp_annotations:
              summary: Replicas enforce different rules.
              runbook: docs/runbook.md#weirrulesdiffer
          - exp_labels: {job: stalled, severity: warning}
            exp_annotations:
              summary: Replicas enforce different rules.
              runbook: docs/runbook.md#weirrulesdiffer

  # Each room counts by itself, and the replicas, which hold the same entries, do not add up.
  - interval: 1m
    input_series:
      - {series: 'rate_limit_control_fill_ratio{job="bad", instance="a", room="general"}', values: 0.8+0x9}
      - {series: 'rate_limit_control_fill_ratio{job="bad", instance="a", room="blocks"}', values: 0.1+0x9}
      - {series: 'rate_limit_control_fill_ratio{job="fine", instance="a", room="general"}', values: 0.79+0x9}
      - {series: 'rate_limit_control_fill_ratio{job="fine", instance="b", room="general"}', values: 0.79+0x9}
    alert_rule_test:
      - {alertname: WeirControlStoreNearlyFull, eval_time: 4m}
      - alertname: WeirControlStoreNearlyFull
        eval_time: 6m
        exp_alerts:
          - exp_labels: {job: bad, room: general, severity: warning}
            exp_annotations:
              summary: The control store's room "general" is 80% full. Once it is full, it refuses new entries.
              runbook: docs/runbook.md#weircontrolstorenearlyfull

  # A rollout that stalls fires; one that ends does not.
  - interval: 1m
    input_series:
      - {series: 'rate_limit_control_unseen_entries{job="bad", instance="a"}', values: 3+0x9}
      - {series: 'rate_limit_control_unseen_entries{job="fine", instance="a"}', values: 3 3 3 0+0x6}
    alert_rule_test:
      - alertname: WeirOlderReplicasLackEntries
        eval_time: 6m
        exp_alerts:
          - exp_labels: {job: bad, severity: warning}
            exp_annotations:
              summary: Replicas of an older release do not enforce some run-time entries.
              runbook: docs/runbook.md#weirolderreplicaslackentries

  # The replicas' shares add up.
  - interval: 1m
    input_series:
      - {series: 'rate_limit_hottest_key_requests_per_second{job="bad", instance="a"}', values: 6000+0x9}
      - {series: 'rate_limit_hottest_key_requests_per_second{job="bad", instance="b"}', values: 6000+0x9}
      - {series: 'rate_limit_hottest_key_requests_per_second{job="fine", instance="a"}', values: 4900+0x9}
      - {series: 'rate_limit_hottest_key_requests_per_second{job="fine", instance="b"}', values: 4900+0x9}
    alert_rule_test:
      - {alertname: WeirHotKey, eval_time: 1m}
      - alertname: WeirHotKey
        eval_time: 4m
        exp_alerts:
          - exp_labels: {job: bad, severity: warning}
            exp_annotations:
              summary: One key gets more than 10,000 requests a second.
              runbook: docs/runbook.md#weirhotkey

  # Replicas add up. Lapsed and late holds do not, and a handful says nothing.
  - interval: 1m
    input_series:
      - {series: 'rate_limit_holds_total{job="j", instance="a", domain="api", rule="unwired", event="taken"}', values: 0+100x30}
      - {series: 'rate_limit_holds_total{job="j", instance="a", domain="api", rule="unwired", event="lapsed"}', values: 0+3x30}
      - {series: 'rate_limit_holds_total{job="j", instance="b", domain="api", rule="unwired", event="lapsed"}', values: 0+3x30}
      - {series: 'rate_limit_holds_total{job="j", instance="a", domain="api", rule="slow", event="taken"}', values: 0+100x30}
      - {series: 'rate_limit_holds_total{job="j", instance="a", domain="api", rule="slow", event="late"}', values: 0+6x30}
      - {series: 'rate_limit_holds_total{job="j", instance="a", domain="api", rule="fine", event="taken"}', values: 0+100x30}
      - {series: 'rate_limit_holds_total{job="j", instance="a", domain="api", rule="fine", event="lapsed"}', values: 0+4x30}
      - {series: 'rate_limit_holds_total{job="j", instance="a", domain="api", rule="fine", event="late"}', values: 0+4x30}
      - {series: 'rate_limit_holds_total{job="j", instance="a", domain="api", rule="quiet", event="taken"}', values: 0+0.1x30}
      - {series: 'rate_limit_holds_total{job="j", instance="a", domain="api", rule="quiet", event="lapsed"}', values: 0+0.1x30}
    alert_rule_test:
      - {alertname: WeirHoldsLapse, eval_time: 4m}
      - alertname: WeirHoldsLapse
        eval_time: 20m
        exp_alerts:
          - exp_labels: {job: j, domain: api, rule: unwired, severity: warning}
            exp_annotations:
              summary: More than 5% of the holds of unwired in api lapse or are reported late.
              runbook: docs/runbook.md#weirholdslapse
          - exp_labels: {job: j, domain: api, rule: slow, severity: warning}
            exp_annotations:
              summary: More than 5% of the holds of slow in api lapse or are reported late.
              runbook: docs/runbook.md#weirholdslapse

  # Missing anchors count by their share, and malformed ones however many are valid.
  - interval: 1m
    input_series:
      - {series: 'rate_limit_anchors_total{job="j", instance="a", domain="api", rule="unwired", result="missing"}', values: 0+100x30}
      - {series: 'rate_limit_anchors_total{job="j", instance="a", domain="api", rule="garbled", result="valid"}', values: 0+1000x30}
      - {series: 'rate_limit_anchors_total{job="j", instance="a", domain="api", rule="garbled", result="malformed"}', values: 0+1x30}
      - {series: 'rate_limit_anchors_total{job="j", instance="a", domain="api", rule="fine", result="valid"}', values: 0+100x30}
      - {series: 'rate_limit_anchors_total{job="j", instance="a", domain="api", rule="fine", result="missing"}', values: 0+4x30}
      - {series: 'rate_limit_anchors_total{job="j", instance="a", domain="api", rule="quiet", result="missing"}', values: 0+0.1x30}
      - {series: 'rate_limit_anchors_total{job="j", instance="a", domain="api", rule="quiet", result="malformed"}', values: 0+0.1x30}
    alert_rule_test:
      - {alertname: WeirAnchorsUnusable, eval_time: 4m}
      - alertname: WeirAnchorsUnusable
        eval_time: 20m
        exp_alerts:
          - exp_labels: {job: j, domain: api, rule: unwired, result: missing, severity: warning}
            exp_annotations:
              summary: Requests meet unwired in api with a missing anchor, so their quotas follow the calendar.
              runbook: docs/runbook.md#weiranchorsunusable
          - exp_labels: {job: j, domain: api, rule: garbled, result: malformed, severity: warning}
            exp_annotations:
              summary: Requests meet garbled in api with a malformed anchor, so their quotas follow the calendar.
              runbook: docs/runbook.md#weiranchorsunusable
