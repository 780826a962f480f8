tests:
  - name: three run at once, and the next starts when one has ended
    steps:
      - send: &export path=/exports/orders, customer=acme
        times: 9
        keep: exports
        expect: {allowed: 3, limit: customer-exports, code: CONCURRENCY_LIMIT_EXCEEDED, retry_after: 1s}
      - {close: exports, times: 1}
      - {send: *export, times: 2, expect: {allowed: 1}}

  - name: all of a customer's exports share its slots, and nothing else does
    steps:
      - {send: *export, times: 3, expect: allowed}
      - {send: "path=//Exports/users?all=1, customer=acme", expect: refused}
      - {send: "path=/orders, customer=acme", expect: allowed}
      - {send: "path=/exports/orders, customer=other", expect: allowed}

  - name: a slot whose report is lost is free after five minutes
    steps:
      - {send: *export, times: 3, expect: allowed}
      - advance: 4m59s
      - {send: *export, expect: refused}
      - advance: 1s
      - {send: *export, times: 4, expect: {allowed: 3}}

  - name: all customers share fifty slots
    steps:
      - {send: path=/exports/orders, times: 50, expect: allowed}
      - {send: *export, expect: {refused: 1, limit: all-exports}}
