# Three exports at once for each customer. A rate cannot say that: one export a
# second is too many if each takes a minute, and too few if each takes a moment.
domain: exports
matching: hierarchical
keys:
  path: {normalize: [path, lowercase]} # //Exports/a?x=1 is /exports/a
  remote_address: {ipv6_prefix: 64} # one client can hold a whole /64
descriptors:
  - key: path
    value: /exports/*
    share_threshold: true # otherwise each path would have slots of its own
    # What the export servers can bear. A request that names no customer meets only this.
    rate_limit: {name: all-exports, concurrent: 50, max_hold: 5m}
    descriptors:
      - key: customer
        rate_limit:
          name: customer-exports
          concurrent: 3
          # A slot whose report is lost is free again after this long.
          # Keep it above the longest time that Envoy gives a request.
          max_hold: 5m
          message: Three of your exports are running. Try again when one has ended.

  # Every request, on any path.
  - key: remote_address
    rate_limit: {name: address, rate: 600/minute}
