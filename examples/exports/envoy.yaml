# Limits how many exports run at once, for the customer in x-customer.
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
                # No request may outlast the rules' max_hold, or its slot would be given away
                # while it runs. The route's timeout does not cover a slow upload, and this does.
                common_http_protocol_options: {max_stream_duration: 270s}
                route_config:
                  # Weir sends these, so the upstream's own would come out doubled.
                  response_headers_to_remove: [x-ratelimit-limit, x-ratelimit-remaining, x-ratelimit-reset, x-ratelimit-policy]
                  virtual_hosts:
                    - name: all
                      domains: ["*"]
                      routes:
                        - match: {prefix: /}
                          route: {cluster: upstream, timeout: 240s}
                http_filters:
                  # Your authentication filter goes here. It must overwrite x-customer.
                  - name: envoy.filters.http.ratelimit
                    typed_config:
                      "@type": type.googleapis.com/envoy.extensions.filters.http.ratelimit.v3.RateLimit
                      domain: exports
                      # Otherwise a gRPC client is refused with UNAVAILABLE, which it retries.
                      rate_limited_as_resource_exhausted: true
                      timeout: 0.25s
                      rate_limit_service:
                        transport_api_version: V3
                        grpc_service: {envoy_grpc: {cluster_name: weir}}
                      rate_limits:
                        # Before the request: take a slot. Weir answers with a ticket.
                        - actions:
                            - &path {request_headers: {header_name: ":path", descriptor_key: path}}
                            - &customer {request_headers: {header_name: x-customer, descriptor_key: customer, skip_if_absent: true}}
                        # When the request ends, however it ends: the same entries and the ticket
                        # free the slot. A request that took none has no ticket, and sends nothing.
                        # Envoy reads the headers again here, so no route may rewrite or remove them.
                        - apply_on_stream_done: true
                          actions:
                            - *path
                            - *customer
                            - metadata:
                                descriptor_key: weir.ticket
                                metadata_key: {key: envoy.filters.http.ratelimit, path: [{key: ticket}]}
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
