# A quota that follows the invoice. Send (account) and (remote_address).
# The count lives in Redis: give that Redis persistence and no eviction, and
# bill from your own records.
domain: monthly-quota
timezone: America/New_York # the month turns at midnight there
headers: both # RateLimit-Policy shows clients both limits
keys:
  remote_address: {ipv6_prefix: 64} # one client can hold a whole /64
descriptors:
  - key: account
    rate_limit:
      # A fixed window follows the calendar. A token bucket would refill all month.
      - name: month
        rate: 10000/month
        algorithm: fixed_window
        message: This month's quota is used up.
      # Keeps a runaway loop from spending the month in seconds.
      - {name: pace, rate: 5000/hour}

  # A missing or invented key still meets this.
  - key: remote_address
    rate_limit: {name: address, rate: 6000/minute}
