# Envoy asks twice: about the address before it verifies the token, and about
# the customer afterwards. The count lives in Redis: give that Redis
# persistence and no eviction, and bill from your own records.
domain: paid-plans
body: problem
headers: github
keys:
  # An upgrade raises the limit, and keeps what was spent this month.
  plan: {in_bucket: false}
descriptors:
  - key: plan
    value: pro
    descriptors:
      - key: customer
        rate_limit:
          - &month
            name: month
            rate: 100000/month
            algorithm: fixed_window
            align: anchor # the month turns on the billing day
            warn_at: 80%
            message: This month's quota is used up.
          # Guards the backend. The headers tell of the quota until this refuses.
          - {name: pace, rate: 3000/minute, advertise: false}

  # The free plan, any plan that has no rule yet, and a token that names none.
  - key: plan
    descriptors:
      - key: customer
        rate_limit:
          - {<<: *month, rate: 1000/month}
          - {name: pace, rate: 300/minute, advertise: false}

  # A look at the usage spends no quota, and works when none is left.
  - key: usage_of
    rate_limit: {name: usage, rate: 60/minute}
---
domain: paid-plans-edge
body: problem
headers: none # or the client would get each X-RateLimit header twice
keys:
  remote_address: {ipv6_prefix: 64} # one client can hold a whole /64
descriptors:
  # A missing or forged token still meets this.
  - key: remote_address
    rate_limit: {name: address, rate: 6000/minute}
