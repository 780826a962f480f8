# Envoy asks twice: about the address before it verifies the token, and about
# the user afterwards. Each call has its own domain.
domain: jwt-edge
headers: none # or the client would get each X-RateLimit header twice
keys:
  remote_address: {ipv6_prefix: 64} # one client can hold a whole /64
descriptors:
  # A missing or forged token still meets this.
  - key: remote_address
    rate_limit: {name: address, rate: 600/minute}
---
domain: jwt-claim
descriptors:
  # All of a user's tokens share one bucket.
  - key: user
    rate_limit: {name: user, rate: 600/hour, burst: 20}
