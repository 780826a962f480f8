# Envoy on port 10000, in front of your service on port 8000, asking Weir about every request.
# Run it with: envoy -c envoy-ratelimit.yaml
# If you have an Envoy config already, copy the numbered parts into it.
admin:
  address:
    socket_address: {address: 127.0.0.1, port_value: 9901}

static_resources:
  listeners:
    - name: public
      address:
        # Use 0.0.0.0 to serve other machines.
        socket_address: {address: 127.0.0.1, port_value: 10000}
      filter_chains:
        - filters:
            - name: envoy.filters.network.http_connection_manager
              typed_config:
                "@type": type.googleapis.com/envoy.extensions.filters.network.http_connection_manager.v3.HttpConnectionManager
                stat_prefix: public

                # 1. Without this, a client can name any address in x-forwarded-for.
                # Behind a load balancer, also set xff_num_trusted_hops.
                use_remote_address: true

                route_config:
                  # 2. Weir sends these, so your service's own would come out doubled.
                  #    Leave the line out while Weir runs with --observe-only, and sends none.
                  response_headers_to_remove: [x-ratelimit-limit, x-ratelimit-remaining, x-ratelimit-reset, x-ratelimit-policy]
                  virtual_hosts:
                    - name: service
                      domains: ["*"]
                      routes:
                        - match: {prefix: /}
                          route: {cluster: upstream}

                http_filters:
                  # 3. After your authentication filter, and before the router.
                  - name: envoy.filters.http.ratelimit
                    typed_config:
                      "@type": type.googleapis.com/envoy.extensions.filters.http.ratelimit.v3.RateLimit
                      domain: api
                      # The default, 20 ms, is less than Weir's --redis-timeout of 50 ms.
                      timeout: 0.25s
                      failure_mode_deny: false  # requests pass when Weir does not answer
                      # Otherwise gRPC clients are refused with UNAVAILABLE, which they retry.
                      rate_limited_as_resource_exhausted: true
                      rate_limit_service:
                        transport_api_version: V3
                        grpc_service:
                          envoy_grpc: {cluster_name: weir}
                      # Each item is one descriptor for rules/limits.yaml.
                      rate_limits:
                        - actions:  # left out when the request has no such header
                            - request_headers: {header_name: x-api-key, descriptor_key: api_key}
                        - actions:  # always sent, so that a missing or invented key still meets a limit
                            - remote_address: {}
                  - name: envoy.filters.http.router
                    typed_config:
                      "@type": type.googleapis.com/envoy.extensions.filters.http.router.v3.Router

  clusters:
    # 4. With the address of Weir's --grpc.
    - name: weir
      type: STRICT_DNS
      dns_lookup_family: V4_PREFERRED
      # Stop calling a replica that is gone or draining. Envoy does not repeat a call that fails.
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
                    socket_address: {address: 127.0.0.1, port_value: 8081}

    # Your service. Until it runs, requests that Weir allows get 503.
    - name: upstream
      type: STRICT_DNS
      dns_lookup_family: V4_PREFERRED
      load_assignment:
        cluster_name: upstream
        endpoints:
          - lb_endpoints:
              - endpoint:
                  address:
                    socket_address: {address: 127.0.0.1, port_value: 8000}
