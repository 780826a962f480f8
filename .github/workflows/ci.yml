name: CI

on:
  push:
    branches: [main]
  pull_request:
  workflow_call:

permissions:
  contents: read

jobs:
  check:
    runs-on: ubuntu-24.04
    # As root on Debian, scripts/install-tools can install all that the tests need.
    container:
      image: golang:1.26-bookworm
      options: --init
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v4
        with: {persist-credentials: false}
      - uses: mamba-org/setup-micromamba@v2
        with: {init-shell: none}
      - run: git config --global --add safe.directory "$GITHUB_WORKSPACE"
      - run: apt-get update && apt-get install --yes --no-install-recommends python3-pip
      - run: .ci/run

  image:
    runs-on: ubuntu-24.04
    timeout-minutes: 15
    steps:
      - uses: actions/checkout@v4
        with: {persist-credentials: false}
      - run: make image
      - name: Serve on a read-only file system
        run: |
          docker run --detach --read-only --cap-drop ALL --publish 127.0.0.1:8080:8080 \
            --volume "$PWD/rules:/etc/weir/rules:ro" weir
          curl --fail --retry 10 --retry-delay 1 --retry-all-errors http://127.0.0.1:8080/readyz
          docker run --rm --read-only --entrypoint /bin/ratelimit weir --help
