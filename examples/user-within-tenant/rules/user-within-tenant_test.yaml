tests:
  - name: one user cannot drain the tenant, but several can
    steps:
      - send: tenant=a, user=ann
        times: 1000
        expect: {allowed: 100, limit: user}
      - send: tenant=a, user=bob # the 900 refusals cost the tenant nothing
        times: 100
        expect: allowed
      - send: tenant=a, user=cy
        times: 100
        expect: {allowed: 50, limit: tenant}
      - send: tenant=b, user=ann
        expect: {allowed: 1, remaining: 99}

  - name: a larger tenant keeps the limit for each user
    steps:
      - send: tenant=big, user=ann
        times: 101
        expect: {allowed: 100, limit: user}
      - send: tenant=big
        expect: {limit: big-tenant, remaining: 2399}
