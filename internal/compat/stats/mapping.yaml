# envoyproxy/ratelimit's Prometheus names, in statsd_exporter's format.
defaults:
  match_type: regex
mappings:
  - match: '^ratelimit\.service\.rate_limit\.([^.]*)\.([^.]*)\.(total_hits|total_negative_hits|within_limit|near_limit|over_limit|shadow_mode)$'
    name: ratelimit_service_rate_limit_$3
    help: Cost that met a rule.
    labels: {domain: $1, key1: $2}
  - match: '^ratelimit\.service\.rate_limit\.([^.]*)\.([^.]*)\.([^.]*)\.(?:.*\.)?(total_hits|total_negative_hits|within_limit|near_limit|over_limit|shadow_mode)$'
    name: ratelimit_service_rate_limit_$4
    help: Cost that met a rule.
    labels: {domain: $1, key1: $2, key2: $3}
  - match: '^ratelimit\.service\.call\.should_rate_limit\.(\w+)$'
    name: ratelimit_service_should_rate_limit_error
    help: Calls that met an error.
    labels: {err_type: $1}
  - match: '^ratelimit_server\.(\w+)\.total_requests$'
    name: ratelimit_service_total_requests
    help: Calls received.
    labels: {grpc_method: $1}
  - match: '^ratelimit_server\.(\w+)\.response_time$'
    name: ratelimit_service_response_time_seconds
    help: Time taken to decide a call.
    observer_type: histogram
    scale: 0.001
    labels: {grpc_method: $1}
