tests:
  - name: a token gets 20 at once, and then one every 6 seconds
    steps:
      - send: token=a
        times: 21
        expect: {allowed: 20, limit: token, retry_after: 6s}
      - send: token=b
        expect: {allowed: 1, remaining: 19}
      - advance: 6s
      - send: token=a
        times: 2
        expect: {allowed: 1}

  - name: a new token does not lift the address's limit
    steps:
      - send: remote_address=2001:db8::1
        times: 600
        expect: allowed
      - send: ["token=invented", "remote_address=2001:db8::2"]
        expect: {refused: 1, limit: address}
