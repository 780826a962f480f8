domain: paid-plans
start: 2026-02-10T00:00:00Z
tests:
  - name: the quota warns, runs out, and renews on the billing day
    steps:
      - {send: &free "plan=free, customer=acme, weir.anchor=2025-12-31", cost: 300}
      - advance: 1m
      - {send: *free, cost: 300}
      - advance: 1m
      - {send: *free, cost: 199, expect: {warning: none}}
      - send: *free
        expect: {warning: month, headers: {X-RateLimit-Used: 800, X-RateLimit-Warning: month}}
      - advance: 58m
      - send: *free
        times: 201
        expect:
          allowed: 200
          code: RATE_LIMIT_EXCEEDED
          # February has no 31st.
          body: {status: 429, detail: This month's quota is used up., reset_at: 2026-02-28T00:00:00Z}
      - advance: 17d22h
      - {send: *free, expect: refused}
      - advance: 1h
      - {send: *free, expect: {allowed: 1, remaining: 999}}

  - name: an upgrade keeps what was spent
    steps:
      - {send: *free, cost: 300}
      - send: plan=pro, customer=acme, weir.anchor=2025-12-31
        expect: {headers: {X-RateLimit-Limit: 100000, X-RateLimit-Used: 301}}

  - name: the pace shows only when it refuses
    steps:
      - {send: *free, times: 300, expect: {allowed: 300, headers: {X-RateLimit-Resource: month}}}
      - {send: *free, expect: {refused: 1, headers: {X-RateLimit-Resource: pace}}}

  - name: without a plan or a billing day, the free quota follows the calendar
    steps:
      - send: plan=none, customer=acme
        expect: {headers: {X-RateLimit-Limit: 1000, X-RateLimit-Reset: 1772323200}} # 1 March
