# A limit for each API key, where clients send the key in the URL.
domain: query-parameter
keys:
  remote_address: {ipv6_prefix: 64} # one client can hold a whole /64
descriptors:
  - key: api_key
    rate_limit: {name: key, rate: 600/hour, burst: 20}

  # A missing or invented key still meets this.
  - key: remote_address
    rate_limit: {name: address, rate: 600/minute}
