# Each key may read often, write less often, and seldom start a report.
domain: per-method
matching: hierarchical # a request meets the limits of every level
keys:
  path: {normalize: path} # //reports and /reports?x=1 are /reports
  remote_address: {ipv6_prefix: 64} # one client can hold a whole /64
descriptors:
  - key: api_key
    descriptors:
      - key: method
        values: [GET, HEAD, OPTIONS]
        share_threshold: true # one bucket for the three
        rate_limit: {name: reads, rate: 300/minute}
      # Every other method is a write, even one that nobody thought of.
      - key: method
        value: "*"
        share_threshold: true
        rate_limit: {name: writes, rate: 600/hour, burst: 20}
      # This has no limit of its own, so a POST is still a write.
      - key: method
        value: POST
        descriptors:
          - key: path
            value: /reports
            rate_limit: {name: reports, rate: 5/hour}

  # A missing or invented key still meets this.
  - key: remote_address
    rate_limit: {name: address, rate: 600/minute}
