# Envoy between the host's loopback and Weir's admin socket, for docker-compose.yml.
# Whoever reaches this port can change limits. Anywhere else, use --admin-tokens.
static_resources:
  listeners:
    - address:
        socket_address: {address: 0.0.0.0, port_value: 6070}
      filter_chains:
        - filters:
            - name: envoy.filters.network.http_connection_manager
              typed_config:
                "@type": type.googleapis.com/envoy.extensions.filters.network.http_connection_manager.v3.HttpConnectionManager
                stat_prefix: console
                route_config:
                  virtual_hosts:
                    - name: console
                      # On a socket Weir checks Origin but not Host, so this keeps out
                      # a web page whose name has been pointed at 127.0.0.1.
                      domains: ["127.0.0.1:6070", "localhost:6070"]
                      routes:
                        - match: {prefix: /}
                          route: {cluster: admin, timeout: 60s}
                http_filters:
                  - name: envoy.filters.http.router
                    typed_config:
                      "@type": type.googleapis.com/envoy.extensions.filters.http.router.v3.Router

  clusters:
    - name: admin
      load_assignment:
        cluster_name: admin
        endpoints:
          - lb_endpoints:
              - endpoint:
                  address:
                    pipe: {path: /run/weir/admin.sock}
