# A step's cost is what Envoy sends: prompt tokens, and 4 for each token of the answer.
tests:
  - name: parallel calls cannot overspend, and what they leave unused comes back
    steps:
      - send: &large meter=money, team=a, user=ann, model=large
        cost: 300_000 # $3
        times: 9
        keep: calls
        expect: {allowed: 3, limit: user-budget}
      - {close: calls, used: 100_000} # $1 each
      - {send: *large, cost: 300_000, times: 9, expect: {allowed: 2, remaining: 1_000_000}}

  - name: each model has its price, and an unknown one has the highest
    steps:
      - {send: "meter=money, team=a, user=ann, model=small", cost: 1000, expect: {remaining: 9_999_000}}
      - {send: "meter=money, team=a, user=bob, model=medium", cost: 1000, expect: {remaining: 9_997_000}}
      - {send: "meter=money, team=a, user=cy, model=small-latest", cost: 1000, expect: {remaining: 9_990_000}}

  - name: an error costs nothing
    steps:
      - {send: *large, cost: 1_000_000, keep: call, expect: allowed}
      - {close: call, used: 0}
      - {send: *large, cost: 1_000_000, expect: allowed}

  - name: a call whose report is lost pays its estimate
    steps:
      - {send: *large, cost: 1_000_000, expect: allowed}
      - advance: 1h
      - {send: *large, expect: {refused: 1, limit: user-budget, retry_after: 23h}}

  - name: use beyond the estimate is charged, and counts for the team after the day is over
    steps:
      - {send: *large, cost: 1000, keep: call}
      - {close: call, used: 100_000_000} # $1,000
      - advance: 1d
      - {send: "meter=money, team=a, user=bob, model=small", expect: {refused: 1, limit: team-budget}}

  - name: small requests are limited too
    steps:
      - send: ["meter=requests, team=a, user=ann", "meter=requests, model=small"]
        times: 61
        expect: {allowed: 60, limit: user-requests}
