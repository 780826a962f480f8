# A tenant has one budget, and no user can take all of it. Send (tenant, user)
# and (remote_address). A request that one level refuses costs the other nothing.
domain: user-within-tenant
matching: hierarchical # one descriptor meets both levels
keys:
  remote_address: {ipv6_prefix: 64} # one client can hold a whole /64
descriptors:
  - key: tenant
    rate_limit: {name: tenant, rate: 250/minute}
    descriptors:
      # The same user name in another tenant is another bucket.
      - key: user
        rate_limit: {name: user, rate: 100/minute}

  # A larger tenant. Its users keep the limit above.
  - key: tenant
    value: big
    rate_limit: {name: big-tenant, rate: 2500/minute}

  # A missing or invented key still meets this.
  - key: remote_address
    rate_limit: {name: address, rate: 6000/minute}
