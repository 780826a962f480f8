# Limits failures of POST /login by address, and by the "username" in its JSON body.
# The upstream must take the name from that field alone, spelled exactly so,
# and must answer with a status of 2xx only if the password was right.
admin:
  address: {socket_address: {address: 127.0.0.1, port_value: 9901}}

static_resources:
  listeners:
    - address: {socket_address: {address: 0.0.0.0, port_value: 10000}}
      filter_chains:
        - filters:
            - name: envoy.filters.network.http_connection_manager
              typed_config:
                "@type": type.googleapis.com/envoy.extensions.filters.network.http_connection_manager.v3.HttpConnectionManager
                stat_prefix: public
                # Otherwise a client could name any address in x-forwarded-for.
                use_remote_address: true
                # Weir keeps %2F apart from /, and an upstream might not.
                path_with_escaped_slashes_action: REJECT_REQUEST
                # No login may outlast the rules' max_hold, or a success would count as a failure.
                # The route's timeout does not cover a slow upload, and this does.
                common_http_protocol_options: {max_stream_duration: 50s}
                route_config:
                  # Weir sends these, so the upstream's own would come out doubled.
                  response_headers_to_remove: [x-ratelimit-limit, x-ratelimit-remaining, x-ratelimit-reset, x-ratelimit-policy]
                  virtual_hosts:
                    - name: all
                      domains: ["*"]
                      routes:
                        - match: {prefix: /}
                          route: {cluster: upstream}
                http_filters:
                  # This buffers every JSON request, up to Envoy's buffer limit (1 MiB).
                  - name: envoy.filters.http.json_to_metadata
                    typed_config:
                      "@type": type.googleapis.com/envoy.extensions.filters.http.json_to_metadata.v3.JsonToMetadata
                      request_rules:
                        allow_content_types_regex: {regex: "(?i)application/json(;.*)?"}
                        rules:
                          - selectors: [{key: username}]
                            on_present: {metadata_namespace: login, key: account, type: STRING}
                  - name: envoy.filters.http.ratelimit
                    typed_config:
                      "@type": type.googleapis.com/envoy.extensions.filters.http.ratelimit.v3.RateLimit
                      domain: login
                      # Otherwise a gRPC client is refused with UNAVAILABLE, which it retries.
                      rate_limited_as_resource_exhausted: true
                      timeout: 0.25s
                      # Without Weir nobody logs in, and no other request passes this listener.
                      failure_mode_deny: true
                      rate_limit_service:
                        transport_api_version: V3
                        grpc_service: {envoy_grpc: {cluster_name: weir}}
                      rate_limits:
                        # Before the login: count it as a failure. Weir answers with a ticket.
                        - actions:
                            - &method {request_headers: {header_name: ":method", descriptor_key: method}}
                            - &path {request_headers: {header_name: ":path", descriptor_key: path}}
                            - remote_address: {}
                        - actions:
                            - *method
                            - *path
                            # Without the default, a body that Envoy cannot read would skip these limits.
                            - &account
                              metadata:
                                descriptor_key: account
                                metadata_key: {key: login, path: [{key: account}]}
                                default_value: (unreadable)
                            - remote_address: {}
                        # After it: report a cost of 0 if it succeeded. A client that hangs up early
                        # gets no status, and pays like any other failure. Requests that are refused
                        # or are no logins have no ticket, and send nothing.
                        - apply_on_stream_done: true
                          actions:
                            - *method
                            - *path
                            - remote_address: {}
                            - &ticket
                              metadata:
                                descriptor_key: weir.ticket
                                metadata_key: {key: envoy.filters.http.ratelimit, path: [{key: ticket}]}
                          hits_addend: &failures
                            format: "%CEL(has(response.code) && response.code >= 200 && response.code < 300 ? 0 : 1)%"
                        - apply_on_stream_done: true
                          actions: [*method, *path, *account, {remote_address: {}}, *ticket]
                          hits_addend: *failures
                        # Always sent, so that a missing or invented key still meets a limit.
                        - actions:
                            - remote_address: {}
                  - name: envoy.filters.http.router
                    typed_config:
                      "@type": type.googleapis.com/envoy.extensions.filters.http.router.v3.Router

  clusters:
    - name: weir
      type: STRICT_DNS
      dns_lookup_family: V4_ONLY
      # Stop calling a replica that is gone. Envoy does not send a lost report again.
      health_checks:
        - {grpc_health_check: {}, interval: 1s, no_traffic_interval: 1s, timeout: 1s, unhealthy_threshold: 1, healthy_threshold: 1}
      common_lb_config: {update_merge_window: 0s}
      typed_extension_protocol_options:
        envoy.extensions.upstreams.http.v3.HttpProtocolOptions:
          "@type": type.googleapis.com/envoy.extensions.upstreams.http.v3.HttpProtocolOptions
          explicit_http_config: {http2_protocol_options: {}}
      load_assignment:
        cluster_name: weir
        endpoints:
          - lb_endpoints:
              - endpoint:
                  address:
                    socket_address: {address: weir, port_value: 8081}
    - name: upstream
      type: STRICT_DNS
      dns_lookup_family: V4_ONLY
      load_assignment:
        cluster_name: upstream
        endpoints:
          - lb_endpoints:
              - endpoint:
                  address:
                    socket_address: {address: upstream, port_value: 8000}
