# Slows password guessing. Only failed logins count.
domain: login
matching: hierarchical
headers: none # do not tell a guesser how many tries are left
keys:
  path: {normalize: [path, lowercase]} # //Login/?x=1 is /login
  account: {normalize: lowercase}
  remote_address: {ipv6_prefix: 64} # one client can hold a whole /64

# What the three limits on logins have in common.
x-failures: &failures
  # An attempt is counted before the password is checked, and is taken back if it
  # succeeds. Counting afterwards would let any number of parallel guesses through.
  charge: settled
  max_hold: 1m # above Envoy's max_stream_duration, which is 50 s
  # Each count holds over any stretch of its period, with no burst at an edge.
  algorithm: sliding_window_log
  # While Redis cannot count them, logins are refused. Other paths stay open.
  on_failure: deny

descriptors:
  - key: method
    value: POST
    descriptors:
      - key: path
        value: /login
        descriptors:
          # One address that tries many accounts.
          - key: remote_address
            rate_limit: {<<: *failures, name: login-address, rate: 30/15m}

          # Names that Envoy could not read. An upstream that trims spaces would
          # take " ann" for "ann", so names with spaces at an end are refused too.
          - key: account
            regex: '\(unreadable\)|(?s)[\pZ\pC].*|.*[\pZ\pC]'
            rate_limit: {name: login-unreadable, rate: 0/minute, message: Send JSON with a username.}

          # Many addresses that try one account. This also locks its owner out, so it
          # is above the 20 an hour that one address can spend. Refusals cost nothing.
          - key: account
            rate_limit: {<<: *failures, name: login-account, rate: 50/hour}
            descriptors:
              # One address that tries one account.
              - key: remote_address
                rate_limit: {<<: *failures, name: login-pair, rate: 5/15m}

  # Every request, on any path.
  - key: remote_address
    rate_limit: {name: address, rate: 600/minute}
