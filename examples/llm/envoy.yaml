# Holds a chat API in OpenAI's format to a budget. Envoy tells Weir the most that
# a request can use, and afterwards what it did use. Both are counted in prompt
# tokens, and a token of the answer counts as 4 of them. The rules have the prices.
admin:
  address: {socket_address: {address: 127.0.0.1, port_value: 9901}}

static_resources:
  listeners:
    - address: {socket_address: {address: 0.0.0.0, port_value: 10000}}
      # The largest JSON answer to a request with no body. The second buffer filter sets it for the others.
      per_connection_buffer_limit_bytes: &largest_answer 16777216
      filter_chains:
        - filters:
            - name: envoy.filters.network.http_connection_manager
              typed_config:
                "@type": type.googleapis.com/envoy.extensions.filters.network.http_connection_manager.v3.HttpConnectionManager
                stat_prefix: public
                # Otherwise a client could name any address in x-forwarded-for.
                use_remote_address: true
                # No request may outlast the rules' max_hold, or it would pay both its estimate and
                # its use. The route's timeout covers only the wait for the upstream, and this covers all.
                common_http_protocol_options: {max_stream_duration: 540s}
                route_config:
                  # Weir sends these, so the upstream's own would come out doubled.
                  response_headers_to_remove: [x-ratelimit-limit, x-ratelimit-remaining, x-ratelimit-reset, x-ratelimit-policy]
                  virtual_hosts:
                    - name: all
                      domains: ["*"]
                      # Envoy cannot read the usage in a compressed answer.
                      request_headers_to_remove: [accept-encoding]
                      routes:
                        - match: {prefix: /}
                          route: {cluster: upstream, timeout: 300s}
                http_filters:
                  # Your authentication filter goes here. It must overwrite x-team and x-user.

                  # The next five filters read the request into the metadata under "llm".
                  # This one waits for the whole body, so that its size is known.
                  - name: envoy.filters.http.buffer
                    typed_config:
                      "@type": type.googleapis.com/envoy.extensions.filters.http.buffer.v3.Buffer
                      max_request_bytes: 1048576
                  # Envoy holds a JSON answer back to read its usage, and the limit above would bound
                  # that too. The request is whole by now, so this raises the limit for the answer alone.
                  - name: answer_buffer
                    typed_config:
                      "@type": type.googleapis.com/envoy.extensions.filters.http.buffer.v3.Buffer
                      max_request_bytes: *largest_answer
                  # These values stand where the request or its answer has none that can be read.
                  - name: envoy.filters.http.set_metadata
                    typed_config:
                      "@type": type.googleapis.com/envoy.extensions.filters.http.set_metadata.v3.Config
                      metadata:
                        - metadata_namespace: llm
                          value:
                            "n": 1
                            max_tokens: 0
                            completion_tokens: 0
                            longest_answer: 16384 # the most tokens that any of your models writes
                  - name: envoy.filters.http.header_to_metadata
                    typed_config:
                      "@type": type.googleapis.com/envoy.extensions.filters.http.header_to_metadata.v3.Config
                      request_rules:
                        - {header: x-team, on_header_present: {metadata_namespace: llm, key: team}}
                        - {header: x-user, on_header_present: {metadata_namespace: llm, key: user}}
                  - name: envoy.filters.http.json_to_metadata
                    typed_config:
                      "@type": type.googleapis.com/envoy.extensions.filters.http.json_to_metadata.v3.JsonToMetadata
                      request_rules:
                        allow_content_types_regex: &json {regex: "(?i)application/json(;.*)?"}
                        rules:
                          - selectors: [{key: model}]
                            on_present: {metadata_namespace: llm, key: model, type: STRING}
                          - selectors: [{key: "n"}] # how many answers are wanted
                            on_present: {metadata_namespace: llm, key: "n", type: NUMBER}
                          - selectors: [{key: max_tokens}]
                            on_present: {metadata_namespace: llm, key: max_tokens, type: NUMBER}
                          # The newer name wins. Remove this rule if your upstream ignores that name.
                          - selectors: [{key: max_completion_tokens}]
                            on_present: {metadata_namespace: llm, key: max_tokens, type: NUMBER}
                      # An answer in JSON says what it used.
                      response_rules:
                        allow_content_types_regex: *json
                        rules:
                          - &prompt_tokens
                            selectors: [{key: usage}, {key: prompt_tokens}]
                            on_present: {metadata_namespace: llm, key: prompt_tokens, type: NUMBER}
                          - &completion_tokens
                            selectors: [{key: usage}, {key: completion_tokens}]
                            on_present: {metadata_namespace: llm, key: completion_tokens, type: NUMBER}
                  # A streamed answer says so in its last event. This filter holds no event back.
                  - name: envoy.filters.http.sse_to_metadata
                    typed_config:
                      "@type": type.googleapis.com/envoy.extensions.filters.http.sse_to_metadata.v3.SseToMetadata
                      response_rules:
                        content_parser:
                          name: envoy.content_parsers.json
                          typed_config:
                            "@type": type.googleapis.com/envoy.extensions.content_parsers.json.v3.JsonContentParser
                            rules: [{rule: *prompt_tokens}, {rule: *completion_tokens}]

                  # The estimate:
                  #  - A request with no body, such as for the list of models, starts no work.
                  #  - A token of text is at least one byte, so the body's size covers the prompt.
                  #  - There are n answers, from 1 to 128.
                  #  - Each is as long as max_tokens. If that is missing or out of range, it is the longest.
                  # The result must stay between 0 and 1,000,000,000, or Envoy drops the descriptor.
                  - name: envoy.filters.http.set_filter_state
                    typed_config:
                      "@type": type.googleapis.com/envoy.extensions.filters.http.set_filter_state.v3.Config
                      on_request_headers:
                        - object_key: llm.estimate
                          factory_key: envoy.string
                          format_string:
                            text_format_source:
                              inline_string: >-
                                %CEL(request.size == 0 ? 0 :
                                request.size + 4
                                * int(metadata.filter_metadata.llm.n > 128.0 ? 128.0 : metadata.filter_metadata.llm.n > 1.0 ? metadata.filter_metadata.llm.n : 1.0)
                                * int(metadata.filter_metadata.llm.max_tokens >= 1.0 && metadata.filter_metadata.llm.max_tokens <= metadata.filter_metadata.llm.longest_answer
                                ? metadata.filter_metadata.llm.max_tokens : metadata.filter_metadata.llm.longest_answer))%

                  - name: envoy.filters.http.ratelimit
                    typed_config:
                      "@type": type.googleapis.com/envoy.extensions.filters.http.ratelimit.v3.RateLimit
                      domain: llm
                      # Otherwise a gRPC client is refused with UNAVAILABLE, which it retries.
                      rate_limited_as_resource_exhausted: true
                      timeout: 0.25s
                      # Without Weir no budget holds, so requests get 500.
                      failure_mode_deny: true
                      rate_limit_service:
                        transport_api_version: V3
                        grpc_service: {envoy_grpc: {cluster_name: weir}}
                      rate_limits:
                        # Before the request: count it. Without the defaults, a request
                        # that names no team, user or model would skip these limits.
                        - actions:
                            - &requests {generic_key: {descriptor_key: meter, descriptor_value: requests}}
                            - &team {metadata: {descriptor_key: team, metadata_key: {key: llm, path: [{key: team}]}, default_value: (none)}}
                            - &user {metadata: {descriptor_key: user, metadata_key: {key: llm, path: [{key: user}]}, default_value: (none)}}
                        - actions:
                            - *requests
                            - &model {metadata: {descriptor_key: model, metadata_key: {key: llm, path: [{key: model}]}, default_value: unknown}}
                        # In the same call: set the estimate aside. Weir answers with a ticket.
                        - actions:
                            - &money {generic_key: {descriptor_key: meter, descriptor_value: money}}
                            - *team
                            - *user
                            - *model
                          hits_addend: {format: "%FILTER_STATE(llm.estimate:PLAIN)%"}
                        # When the request ends: put what it used in place of the estimate.
                        # A refused request has no ticket, and sends nothing.
                        - apply_on_stream_done: true
                          actions:
                            - *money
                            - *team
                            - *user
                            - *model
                            - metadata:
                                descriptor_key: weir.ticket
                                metadata_key: {key: envoy.filters.http.ratelimit, path: [{key: ticket}]}
                          # An error costs nothing, except Envoy's own for an answer that is too large,
                          # since the model has done that work. If no usage came, as then or when the
                          # client left early, the estimate stands. Otherwise the usage is what counts.
                          hits_addend:
                            format: >-
                              %CEL(has(response.code) && response.code >= 400
                              && !(has(response.code_details) && response.code_details == 'response_payload_too_large') ? 0 :
                              !has(metadata.filter_metadata.llm.prompt_tokens) ? filter_state['llm.estimate'] :
                              int(metadata.filter_metadata.llm.prompt_tokens)
                              + 4 * int(metadata.filter_metadata.llm.completion_tokens))%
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
