# Programs on PATH win over those that scripts/install-tools fetched.
export PATH := $(PATH):$(CURDIR)/.tools/bin

# A program with the race detector otherwise sleeps for a second as it exits, and the tests run hundreds.
export GORACE ?= atexit_sleep_ms=0

# The contract and property tests, which also run on the other servers that Weir supports.
STORE_TESTS = -count=1 -vet=off -run 'TestContract|TestLuaAgreesWithGo|TestAdmissionBounds|TestCluster' ./internal/engine/redisstore

.PHONY: test-allocations test-cluster dist test-dist test-runtime image build run test test-quick test-fresh-seeds lint bench conformance differential demo record-release

# Build bin/weir.
build:
	go build -o bin/weir ./cmd/weir

# Serve the example rules on the embedded store. Needs only Go.
run: build
	bin/weir serve --rules rules

# Run every test. The integration tests mostly wait, and take longest, so they start first.
# For the race detector: make test TESTFLAGS=-race
test:
	@scripts/install-tools test || test -z "$$CI"
	go test $(TESTFLAGS) ./test/integration ./...
	@$(MAKE) --no-print-directory --jobs 3 test-allocations test-on-redis-server@7.2.4 test-on-valkey-server
	@scripts/install-tools --check test || echo "WARNING: the tests that need these programs were SKIPPED." >&2

test-allocations:
	go test -race=false -vet=off ./test/allocations

test-on-%:
	TEST_REDIS_SERVER=$* go test $(STORE_TESTS)

# Run the tests of the packages that need only Go and Redis. They mostly wait, so several run at a time.
test-quick:
	@scripts/install-tools redis-server
	go test -short -vet=off -p 4 $(TESTFLAGS) ./cmd/... ./internal/... ./pkg/... ./test/allocations ./test/docs ./test/layout

# Compare the Lua with the Go on seeds that are drawn afresh, and printed. To repeat one: make test-fresh-seeds SEED=123
SEEDS = 200
test-fresh-seeds:
	@scripts/install-tools redis-server
	cd internal/engine/redisstore && go test -vet=off -timeout 0 -run '^TestLuaAgreesWithGo(OnHolds)?$$' $(if $(SEED),-seed $(SEED),-fresh-seeds $(SEEDS))

# Tests behind these tags have a target of their own, and are linted with the rest.
TAGS = dist,cluster,runtime
lint:
	@scripts/install-tools lint
	go vet -tags $(TAGS) ./...
	golangci-lint run --allow-parallel-runners --build-tags $(TAGS)
	shellcheck .ci/run scripts/* packaging/version packaging/post* packaging/prerm
	actionlint .github/workflows/*.yml
	tsc@locked --project internal/admin/console
	cd internal/admin/console && biome@locked ci --error-on-warnings

# Run the benchmarks. To measure another service beside Weir: make bench PEER=/path/to/binary
BENCH = .
bench:
	@scripts/install-tools test
	go test -run '^$$' -bench '$(BENCH)' -p 1 -timeout 60m ./...

# Hold the direct gRPC server to HTTP/2 as far as grpc-go's keeps to it: make conformance H2SPEC=/path/to/binary
conformance:
	@test -n "$(H2SPEC)" || { echo "Name h2spec's binary: make conformance H2SPEC=/path/to/binary" >&2; exit 1; }
	H2SPEC="$(abspath $(H2SPEC))" go test -count=1 -v -run Conforms ./test/integration

# Compare the drop-in mode's answers with envoyproxy/ratelimit's: make differential PEER=/path/to/binary
differential:
	@test -n "$(PEER)" || { echo "Name envoyproxy/ratelimit's binary: make differential PEER=/path/to/binary" >&2; exit 1; }
	@scripts/install-tools test
	PEER="$(abspath $(PEER))" go test -count=1 -v -timeout 60m ./test/differential $(TESTFLAGS)

# Record what a release offers and stores, as docs/releases.md says: make record-release RELEASE=name SOURCE=/path/to/checkout
record-release:
	@test -n "$(RELEASE)" -a -n "$(SOURCE)" || { echo "Name the release and its checkout: make $@ RELEASE=name SOURCE=/path/to/checkout" >&2; exit 1; }
	@scripts/install-tools test
	CI=true go test -count=1 -v -run '^TestRecord$$' ./test/released -release "$(RELEASE)" -source "$(abspath $(SOURCE))" -binary "$(abspath $(BINARY))"

# Limit a burst through Envoy, Weir and Redis, without Docker, and show it in the console.
demo: build
	@scripts/install-tools demo
	@scripts/demo

# Build the archives and Debian packages into dist/.
DIST_VERSION ?= $(or $(shell packaging/version),$(error outside a git clone, name a version: make $@ DIST_VERSION=1.2.3))
dist:
	@scripts/install-tools dist
	DIST_VERSION=$(DIST_VERSION) goreleaser release --snapshot --clean

# Install what dist built and limit requests with it. Cross builds are too slow for make test.
test-dist: dist
	DIST_VERSION=$(DIST_VERSION) go test -tags dist -count=1 -v ./test/dist

# Run the image, the compose file, the systemd unit and the dashboard's queries. Needs Linux and root, but no Docker.
test-runtime:
	@scripts/install-tools runtime redis-server envoy curl docker-compose
	CI=true go test -tags runtime -count=1 -v -timeout 20m $(TESTFLAGS) ./test/runtime

# Have a real Kubernetes API server admit the chart and the manifests, and sign in through a real oauth2-proxy.
test-cluster:
	@scripts/install-tools cluster helm
	CI=true go test -tags cluster -count=1 -v -run Cluster ./test/deploy

IMAGE = weir
image:
	docker build --build-arg VERSION=v$(DIST_VERSION) --tag $(IMAGE) .
