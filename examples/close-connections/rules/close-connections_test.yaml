tests:
  - name: an address that is merely over its limit can still connect
    steps:
      - send: &request ["generic_key=requests, remote_address=192.0.2.1", remote_address=192.0.2.1]
        times: 100
        expect: {allowed: 60, limit: requests}
      - send: &connection remote_address=192.0.2.1, connection=new
        expect: {allowed: 1, remaining: 200}

  - name: an address that floods cannot connect until its ban ends
    steps:
      - send: *request
        times: 310
      - advance: 4m
      - send: *connection
        expect: {reason: banned, retry_after: 1m}
      - send: remote_address=192.0.2.2, connection=new
        expect: allowed
      - advance: 1m
      - send: *connection
        expect: allowed
