# A limit for each bearer token. It suits long-lived tokens: a client that can
# get a new token gets a new bucket with it. For those, see the jwt-claim recipe.
domain: bearer-token
keys:
  remote_address: {ipv6_prefix: 64} # one client can hold a whole /64
descriptors:
  # Bucket names are hashes, so the token never reaches Redis.
  - key: token
    rate_limit: {name: token, rate: 600/hour, burst: 20}

  # A missing or invented key still meets this.
  - key: remote_address
    rate_limit: {name: address, rate: 600/minute}
