domain: jwt-claim
tests:
  - name: a user gets 20 at once, and then one every 6 seconds
    steps:
      - send: user=a
        times: 21
        expect: {allowed: 20, limit: user, retry_after: 6s}
      - send: user=b
        expect: {allowed: 1, remaining: 19}
      - advance: 6s
      - send: user=a
        times: 2
        expect: {allowed: 1}

  - name: a network is limited before any token is verified
    domain: jwt-edge
    steps:
      - send: remote_address=2001:db8::1
        times: 600
        expect: allowed
      - send: remote_address=2001:db8::2
        expect: {refused: 1, limit: address}
