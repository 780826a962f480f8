tests:
  - name: writes share a bucket, and leave reads alone
    steps:
      - send: api_key=k, method=PUT, path=/items/1
        times: 15
      - send: api_key=k, method=POST, path=/items
        times: 6
        expect: {allowed: 5, limit: writes}
      - send: api_key=k, method=GET, path=/items
        expect: {allowed: 1, limit: reads, remaining: 299}

  - name: a report is a write with a limit of its own
    steps:
      - send: api_key=k, method=POST, path=/reports
        times: 6
        expect: {allowed: 5, limit: reports, retry_after: 12m}
      - send: api_key=k, method=DELETE, path=/items/1
        expect: {limit: writes, remaining: 14}
