tests:
  - name: the quota comes back at midnight in New York, not in UTC
    start: 2028-02-29T20:00:00Z
    steps:
      - {send: account=a, cost: 5000, expect: allowed}
      - advance: 1h
      - {send: account=a, cost: 5000, expect: allowed}
      - advance: 3h # March has begun in UTC
      - send: account=a
        expect: {refused: 1, limit: month, retry_after: 5h}
      - advance: 5h
      - {send: account=a, cost: 5000, expect: allowed}

  - name: an hour cannot spend the month
    steps:
      - send: account=a
        times: 5001
        expect: {allowed: 5000, limit: pace}

  - name: a refund gives quota back
    steps:
      - {send: account=a, cost: 5000}
      - advance: 1h
      - {send: account=a, cost: 5000}
      - advance: 1h
      - {send: account=a, cost: 3, refund: true}
      - send: account=a
        times: 4
        expect: {allowed: 3, limit: month}
