# An attempt counts as a failure unless a step closes it with `used: 0`, as Envoy does after a success.
tests:
  - name: a success costs nothing, and forgives no failure
    steps:
      - send: &ann method=POST, path=/login, account=ann, remote_address=192.0.2.1
        times: 2
        keep: wrong
      - {close: wrong, used: 1}
      - {send: *ann, times: 3, keep: right, expect: allowed}
      - {close: right, used: 0}
      - {send: *ann, times: 5, expect: {allowed: 3, limit: login-pair}}

  - name: guesses that run in parallel get no more tries
    steps:
      - {send: *ann, times: 20, keep: guesses, expect: {allowed: 5}}
      - {close: guesses, used: 1}
      - {send: *ann, expect: {refused: 1, limit: login-pair, retry_after: 15m}}

  - name: one address cannot lock an account's owner out
    steps:
      - send: method=POST, path=/login, account=ann, remote_address=192.0.2.1
        times: 100
        expect: {allowed: 5, limit: login-pair, retry_after: 15m}
      - send: method=POST, path=/login, account=ann, remote_address=198.51.100.1
        expect: allowed

  - name: many addresses share the account's fifty tries
    steps:
      - send: method=POST, path=/login, account=ann # what all addresses have in common
        times: 50
        expect: allowed
      - advance: 59m
      - send: method=POST, path=/login, account=ANN, remote_address=198.51.100.1
        expect: {refused: 1, limit: login-account, retry_after: 1m}

  - name: one network gets thirty tries, whatever the accounts
    steps:
      - send: method=POST, path=/login, remote_address=2001:db8::1
        times: 30
        expect: allowed
      - send: method=POST, path=/Login/, remote_address=2001:db8::2
        expect: {refused: 1, limit: login-address}

  - name: a login without a readable name never passes
    steps:
      - send: method=POST, path=/login, account=(unreadable), remote_address=192.0.2.1
        expect: {refused: 1, limit: login-unreadable, retry_after: none}
