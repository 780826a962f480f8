# An Envoy that asks an old service. The test adds what docs/migrating.md says, where the capitals and the comment stand.
admin:
  address:
    socket_address: {address: 127.0.0.1, port_value: 9901}
static_resources:
  listeners:
    - address:
        socket_address: {address: 127.0.0.1, port_value: 10000}
      filter_chains:
        - filters:
            - name: envoy.filters.network.http_connection_manager
              typed_config:
                "@type": type.googleapis.com/envoy.extensions.filters.network.http_connection_manager.v3.HttpConnectionManager
                stat_prefix: public
                route_config:
                  virtual_hosts:
                    - name: api
                      domains: ["*"]
                      routes: [{match: {prefix: /}, route: {cluster: upstream}}]
                      rate_limits:
                        - actions: [request_headers: {header_name: x-api-key, descriptor_key: api_key}]
                http_filters:
                  # the trial's filter
                  - name: envoy.filters.http.ratelimit
                    typed_config:
                      "@type": type.googleapis.com/envoy.extensions.filters.http.ratelimit.v3.RateLimit
                      domain: api
                      timeout: 10s
                      rate_limit_service:
                        transport_api_version: V3
                        grpc_service: {envoy_grpc: {cluster_name: old}}
                  - name: envoy.filters.http.router
                    typed_config: {"@type": type.googleapis.com/envoy.extensions.filters.http.router.v3.Router}
                access_log:
                  - name: envoy.access_loggers.stdout
                    typed_config:
                      "@type": type.googleapis.com/envoy.extensions.access_loggers.stream.v3.StdoutAccessLog
                      log_format: {text_format_source: {inline_string: "THE_FORMAT\n"}}
  clusters:
    - name: old
      typed_extension_protocol_options: &http2
        envoy.extensions.upstreams.http.v3.HttpProtocolOptions:
          "@type": type.googleapis.com/envoy.extensions.upstreams.http.v3.HttpProtocolOptions
          explicit_http_config: {http2_protocol_options: {}}
      load_assignment:
        cluster_name: old
        endpoints: [lb_endpoints: [endpoint: {hostname: old, address: THE_OLD_ADDRESS}]]
    - name: weir
      typed_extension_protocol_options: *http2
      load_assignment:
        cluster_name: weir
        endpoints: [lb_endpoints: [endpoint: {hostname: local, address: {socket_address: {address: 127.0.0.1, port_value: 8081}}}]]
    - name: upstream
      load_assignment:
        cluster_name: upstream
        endpoints: [lb_endpoints: [endpoint: {hostname: local, address: {socket_address: {address: 127.0.0.1, port_value: 8000}}}]]
