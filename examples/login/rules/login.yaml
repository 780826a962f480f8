# Slows password guessing. Every attempt counts, right or wrong. The sliding log
# makes each count hold over any stretch of its period, with no burst at an edge.
# While Redis cannot count them, logins are refused; other paths stay open.
domain: login
matching: hierarchical
headers: none # do not tell a guesser how many tries are left
keys:
  path: {normalize: [path, lowercase]} # //Login/?x=1 is /login
  account: {normalize: lowercase}
  remote_address: {ipv6_prefix: 64} # one client can hold a whole /64
descriptors:
  - key: method
    value: POST
    descriptors:
      - key: path
        value: /login
        descriptors:
          # One address that tries many accounts.
          - key: remote_address
            rate_limit: {name: login-address, rate: 30/15m, algorithm: sliding_window_log, on_failure: deny, strict: true}

          # Names that Envoy could not read. An upstream that trims spaces would
          # take " ann" for "ann", so names with spaces at an end are refused too.
          - key: account
            regex: '\(unreadable\)|(?s)[\pZ\pC].*|.*[\pZ\pC]'
            rate_limit: {name: login-unreadable, rate: 0/minute, message: Send JSON with a username.}

          # Many addresses that try one account. This also locks its owner out, so it
          # is above the 20 an hour that one address can spend. Refusals cost nothing.
          - key: account
            rate_limit: {name: login-account, rate: 50/hour, algorithm: sliding_window_log, on_failure: deny, strict: true}
            descriptors:
              # One address that tries one account.
              - key: remote_address
                rate_limit: {name: login-pair, rate: 5/15m, algorithm: sliding_window_log, on_failure: deny, strict: true}

  # Every request, on any path.
  - key: remote_address
    rate_limit: {name: address, rate: 600/minute}
