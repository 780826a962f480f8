# Budgets in money for each team and each user, with a price for each model, and
# requests per minute. One call checks them all, and a refusal spends none of them.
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

  # Money is counted in millionths of a dollar. A request is admitted only if its
  # estimate fits, so parallel calls cannot overspend. Its report then replaces the
  # estimate with what was used. max_hold is above Envoy's max_stream_duration of 9 minutes.
  - key: meter
    value: money
    descriptors:
      - key: team
        rate_limit:
          name: team-budget
          rate: 1_000_000_000/month # $1,000
          algorithm: fixed_window
          charge: settled
          max_hold: 10m
          message: This request could cost more than is left of the team's budget for the month.
        descriptors:
          - key: user
            rate_limit:
              name: user-budget
              rate: 10_000_000/day # $10
              algorithm: fixed_window
              charge: settled
              max_hold: 10m
              message: This request could cost more than is left of your budget for the day.
            # The prices, in dollars for a million prompt tokens. Envoy counts a token
            # of the answer as 4 of those, so these answers cost $4, $12 and $40.
            descriptors:
              - {key: model, value: small, cost: 1}
              - {key: model, value: medium, cost: 3}
              # Any other name has the highest price, so an alias gains nothing.
              - {key: model, cost: 10}

  # A missing or invented key still meets this.
  - key: remote_address
    rate_limit: {name: address, rate: 600/minute}
