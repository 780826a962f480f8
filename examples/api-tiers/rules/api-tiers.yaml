# Plans, told apart by the key's prefix. The repository's envoy/envoy.yaml
# sends the descriptors that these rules need.
domain: api
matching: hierarchical
keys:
  endpoint: {normalize: path}
  remote_address: {ipv6_prefix: 64} # one client can hold a whole /64
blacklist:
  api_key: [sk_revoked_*]
tiers:
  from: api_key
  default: free
  members:
    pro: [sk_pro_*, sk_free_upgraded] # an upgrade keeps its key, and what it has spent
descriptors:
  # Any tier: the defaults.
  - key: tier
    descriptors:
      - key: api_key
        rate_limit: {name: free, rate: 60/minute}
        descriptors:
          - {key: endpoint, value: /export, cost: 10} # in every tier

  - key: tier
    value: pro
    descriptors:
      - key: api_key
        rate_limit: {name: pro, rate: 600/minute, burst: 1000}
      # One customer's contract, in place of the tier's limit.
      - key: api_key
        value: sk_pro_contract
        rate_limit: {name: contract, rate: 3000/minute}

  # Clients without a key.
  - key: anonymous
    descriptors:
      - key: remote_address
        rate_limit: {name: anonymous, rate: 10/minute}

  # A missing or invented key still meets this.
  - key: remote_address
    rate_limit: {name: address, rate: 6000/minute}
