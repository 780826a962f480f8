# yaml-language-server: $schema=../../../schema/rules.schema.json
# Answers a busy address with 429, and closes the new connections of one that floods.
domain: close-connections
matching: hierarchical

keys:
  remote_address: {ipv6_prefix: 64}

descriptors:
  # The ordinary limit. Connections do not meet it, so a client that is merely over it still gets its 429.
  - key: generic_key
    value: requests
    descriptors:
      - key: remote_address
        rate_limit: {name: requests, rate: 60/minute}

  - key: remote_address
    rate_limit:
      name: flood
      rate: 300/minute
      charge: always               # refused requests count too
      penalty: {after: 10, within: 1m, ban: 5m, max_ban: 1d}
    descriptors:
      # The network filter only looks: it is refused while the bucket is banned or empty.
      - {key: connection, cost: 0}
