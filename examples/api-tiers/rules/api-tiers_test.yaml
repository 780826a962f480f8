tests:
  - name: each tier has its limit, and an unknown key is free
    steps:
      - send: api_key=anything, endpoint=/items
        times: 61
        expect: {allowed: 60, limit: free, retry_after: 1s}
      - send: api_key=sk_pro_1, endpoint=/items
        times: 1001
        expect: {allowed: 1000, limit: pro}
      - send: api_key=sk_free_upgraded, endpoint=/items
        expect: {limit: pro}
      - send: api_key=sk_pro_contract, endpoint=/items
        expect: {limit: contract, remaining: 2999}

  - name: an export costs ten in every tier
    steps:
      - send: api_key=sk_free_1, endpoint=/export?format=csv
        times: 7
        expect: {allowed: 6, retry_after: 10s}
      - send: api_key=sk_pro_1, endpoint=/export
        expect: {limit: pro, remaining: 990}

  - name: a revoked key is blocked
    steps:
      - send: api_key=sk_revoked_1, endpoint=/items
        expect: {reason: blacklisted}

  - name: no key is worse than a free one
    steps:
      - send: anonymous=true, remote_address=192.0.2.1
        times: 11
        expect: {allowed: 10, limit: anonymous}
