# Takes the customer ("sub"), the plan and the billing day from a verified JWT,
# in which each must be a string. Set your own issuer, audience and public keys.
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
                route_config:
                  # Weir sends these, so the upstream's own would come out doubled.
                  response_headers_to_remove: [x-ratelimit-limit, x-ratelimit-remaining, x-ratelimit-reset, x-ratelimit-policy, x-ratelimit-used, x-ratelimit-resource, x-ratelimit-warning]
                  virtual_hosts:
                    - name: all
                      domains: ["*"]
                      routes:
                        # The backend answers this. Never route it to Weir, which would tell of any customer.
                        - match: {path: /usage}
                          route: {cluster: upstream}
                          typed_per_filter_config:
                            quota:
                              "@type": type.googleapis.com/envoy.extensions.filters.http.ratelimit.v3.RateLimitPerRoute
                              # In place of the filter's own, so that it spends no quota.
                              rate_limits:
                                - actions:
                                    - metadata:
                                        descriptor_key: usage_of
                                        metadata_key: {key: envoy.filters.http.jwt_authn, path: [{key: claims}, {key: sub}]}
                                        default_value: no-subject
                        - match: {prefix: /}
                          route: {cluster: upstream}
                http_filters:
                  # Before verification, which ends a request with a bad token. After it,
                  # such requests would meet no limit.
                  - name: envoy.filters.http.ratelimit
                    typed_config:
                      "@type": type.googleapis.com/envoy.extensions.filters.http.ratelimit.v3.RateLimit
                      domain: paid-plans-edge
                      # Otherwise a gRPC client is refused with UNAVAILABLE, which it retries.
                      rate_limited_as_resource_exhausted: true
                      timeout: 0.25s
                      rate_limit_service:
                        transport_api_version: V3
                        grpc_service: {envoy_grpc: {cluster_name: weir}}
                      rate_limits:
                        # Always sent, so that a missing or invented key still meets a limit.
                        - actions:
                            - remote_address: {}
                  - name: envoy.filters.http.jwt_authn
                    typed_config:
                      "@type": type.googleapis.com/envoy.extensions.filters.http.jwt_authn.v3.JwtAuthentication
                      providers:
                        issuer:
                          issuer: https://issuer.example.com
                          audiences: [api]
                          local_jwks: {filename: /etc/envoy/jwks.json}
                          payload_in_metadata: claims
                          # For the upstream. Envoy drops a client's own copies of these headers.
                          claim_to_headers:
                            - {claim_name: sub, header_name: x-customer}
                            - {claim_name: plan, header_name: x-plan}
                            - {claim_name: billing_day, header_name: x-billing-day}
                      rules:
                        - match: {prefix: /}
                          requires: {provider_name: issuer}
                  - name: quota
                    typed_config:
                      "@type": type.googleapis.com/envoy.extensions.filters.http.ratelimit.v3.RateLimit
                      domain: paid-plans
                      # Otherwise a gRPC client is refused with UNAVAILABLE, which it retries.
                      rate_limited_as_resource_exhausted: true
                      timeout: 0.25s
                      rate_limit_service:
                        transport_api_version: V3
                        grpc_service: {envoy_grpc: {cluster_name: weir}}
                      rate_limits:
                        # No client can write metadata. Each action says what a missing claim means,
                        # or Envoy would drop the descriptor, and the request would be unlimited.
                        - actions:
                            - metadata:
                                descriptor_key: plan
                                metadata_key: {key: envoy.filters.http.jwt_authn, path: [{key: claims}, {key: plan}]}
                                default_value: none
                            - metadata:
                                descriptor_key: customer
                                metadata_key: {key: envoy.filters.http.jwt_authn, path: [{key: claims}, {key: sub}]}
                                default_value: no-subject # such tokens share one quota
                            - metadata:
                                descriptor_key: weir.anchor
                                metadata_key: {key: envoy.filters.http.jwt_authn, path: [{key: claims}, {key: billing_day}]}
                                skip_if_absent: true # the quota then follows the calendar
                  - name: envoy.filters.http.router
                    typed_config:
                      "@type": type.googleapis.com/envoy.extensions.filters.http.router.v3.Router

  clusters:
    - name: weir
      type: STRICT_DNS
      dns_lookup_family: V4_ONLY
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
