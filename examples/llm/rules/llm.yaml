# Requests and tokens per minute: for everyone, each team, each user and each
# model. One call checks all eight limits, and a refusal spends none of them.
domain: llm
matching: hierarchical
keys:
  remote_address: {ipv6_prefix: 64} # one client can hold a whole /64
descriptors:
  - key: meter
    value: requests
    rate_limit: {name: global-requests, rate: 3000/minute}
    descriptors:
      - key: team
        rate_limit: {name: team-requests, rate: 300/minute}
        descriptors:
          - key: user
            rate_limit: {name: user-requests, rate: 60/minute}
      - key: model
        value: small
        rate_limit: {name: small-model-requests, rate: 2500/minute}
      # All other names share the scarce budget, so an alias gains nothing.
      - key: model
        value: "*"
        share_threshold: true
        rate_limit: {name: large-model-requests, rate: 1000/minute}

  # Tokens are known only after the response. `charge: always` records them even
  # past the limit, and the next request waits until the debt is paid. Requests in
  # flight together all pass the check; the limits above bound how many.
  - key: meter
    value: tokens
    rate_limit: {name: global-tokens, rate: 2000000/minute, charge: always}
    descriptors:
      - key: team
        rate_limit: {name: team-tokens, rate: 200000/minute, charge: always}
        descriptors:
          - key: user
            rate_limit: {name: user-tokens, rate: 40000/minute, charge: always}
      - key: model
        value: small
        rate_limit: {name: small-model-tokens, rate: 1500000/minute, charge: always}
      # All other names share the scarce budget, so an alias gains nothing.
      - key: model
        value: "*"
        share_threshold: true
        rate_limit: {name: large-model-tokens, rate: 500000/minute, charge: always}

  # A missing or invented key still meets this.
  - key: remote_address
    rate_limit: {name: address, rate: 600/minute}
