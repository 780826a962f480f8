tests:
  - name: an answer may overshoot, and the next request waits for the debt
    steps:
      - send: &ask # Envoy's call before the request
          - meter=requests, team=a, user=ann
          - meter=requests, model=small
          - {descriptor: "meter=tokens, team=a, user=ann", cost: 0}
          - {descriptor: "meter=tokens, model=small", cost: 0}
        expect: allowed
      - send: # its call after the response
          - meter=tokens, team=a, user=ann
          - meter=tokens, model=small
        cost: 60000
      - send: *ask
        expect: {refused: 1, limit: user-tokens, retry_after: 31s}
      - advance: 31s
      - send: *ask
        expect: allowed

  - name: small requests are limited too
    steps:
      - send: *ask
        times: 61
        expect: {allowed: 60, limit: user-requests}

  - name: a team's users share its tokens
    steps:
      - {send: "meter=tokens, team=a, user=bob", cost: 200000}
      - send: *ask
        expect: {refused: 1, limit: team-tokens}

  - name: all teams share a model's tokens
    steps:
      - {send: "meter=tokens, model=small", cost: 1500000}
      - send: *ask
        expect: {refused: 1, limit: small-model-tokens}

  - name: all models share the global tokens
    steps:
      - {send: "meter=tokens, model=large", cost: 2000000}
      - send: *ask
        expect: {refused: 1, limit: global-tokens}
