# Neither library may probe a cloud's metadata address from a test or the demo.
export AWS_EC2_METADATA_DISABLED := true
export SNOWFLAKE_DISABLE_PLATFORM_DETECTION := true

# The tag keeps the Snowflake driver from unpacking a native library.
TAGS    := minicore_disabled
VERSION := $(shell git describe --tags --always --dirty 2>/dev/null || echo unreleased)
TEST    := go test -count=1 -vet=off $(TESTFLAGS)

# make takes `make demo --keep` for its own --keep-going, and so passes on a k.
KEEP ?= $(findstring k,$(filter-out --% %=%,$(firstword -$(MAKEFLAGS))))

.PHONY: build demo test race interop soak test-snowflake test-redpanda bench lint install dist check-dist check-deploy check-image clean

# The compiler spends over a quarter of its time collecting garbage at Go's default, so the builds trade memory for that.
BUILD := GOGC=400 go build -tags $(TAGS)

# The binary is stripped, which keeps its stack traces. make build STRIP= keeps the symbols for a debugger.
STRIP ?= -s -w

build:
	@test -e bin/tailrace || echo 'The first build compiles every library, which takes about 6 minutes of CPU: a little over 3 minutes on 2 cores. Later builds take seconds.'
	$(BUILD) -ldflags '$(STRIP) -X main.version=$(VERSION)' -o bin/tailrace ./cmd/tailrace

demo: build
	@bin/tailrace demo $(if $(KEEP),--keep)

# Unit tests, and end-to-end tests on Postgres with an in-process broker and DuckDB.
test:
	$(TEST) -tags $(TAGS) -timeout 40m ./...

# The concurrent packages under the race detector, and then a busy mirror and a busy cluster of workers
# on a binary that is built with it. That build compiles every library again.
race:
	$(BUILD) -race -ldflags '$(STRIP)' -o bin/tailrace-race ./cmd/tailrace
	$(TEST) -race -tags $(TAGS) ./internal/kafka ./internal/kafka/control ./internal/connect/group ./internal/connect/storage/... \
		./internal/mirror ./internal/mirror/pipeline ./source/internal/... ./source/postgres/pg ./sink/kafka
	TAILRACE_TEST_BINARY='$(CURDIR)/bin/tailrace-race' $(TEST) -tags $(TAGS) -timeout 20m -p 1 \
		-run '^TestCopyUnderLoadIsNeverSeenInPart$$|^TestThreeWorkersUnderLoad$$/^killed$$' ./e2e/mirror ./e2e/connect

# How many packages make interop tests at a time. Each starts its own Kafka, S3 server and emulator.
PACKAGES ?= 2

# The same scenarios on Apache Kafka, an S3 server and the Snowflake emulator.
interop:
	$(TEST) -tags $(TAGS),interop -timeout 2h -p $(PACKAGES) ./e2e/... ./source/internal/tunnel

# The long form of the fault suite, and the proof that it can fail.
soak:
	go test -count=1 -tags $(TAGS),interop,soak -timeout 24h ./e2e/faults $(TESTFLAGS)

# The same scenarios on a real account. docs/internals/testing.md says what it needs.
test-snowflake:
	$(TEST) -tags $(TAGS),snowflake -timeout 8h -p 1 ./e2e/...

# The broker scenarios on your own cluster, of Redpanda or of anything else that speaks Kafka's protocol:
# make test-redpanda KAFKA=HOST:PORT,... [KAFKA_CONFIG=client.properties]. docs/internals/testing.md says what it touches.
test-redpanda:
	@test -n '$(KAFKA)' || { echo 'Give the brokers: make test-redpanda KAFKA=HOST:PORT [KAFKA_CONFIG=FILE]' >&2; exit 2; }
	$(TEST) -tags $(TAGS),interop -timeout 2h -p 1 -skip /emulator ./e2e/mirror ./e2e/connect ./e2e/topics ./e2e/s3 \
		-args -kafka '$(KAFKA)' -kafka-config '$(abspath $(KAFKA_CONFIG))'

BENCH := go test -tags $(TAGS),interop -run '^$$' -benchtime 1x -timeout 2h

# The databases are behind a veth, which needs root. What depends on the network runs again at 1 ms of round trip.
bench:
	$(BENCH) ./e2e/bench -bench . $(BENCHFLAGS)
	$(BENCH) ./e2e/bench -bench 'Throughput|Latency|MySQL|FirstSnapshot' -round-trip 1ms $(BENCHFLAGS)
	$(BENCH) ./e2e/mirror -bench .

lint:
	go vet -tags $(TAGS),interop,soak,image ./...
	go vet -tags $(TAGS),snowflake ./e2e/...
	golangci-lint run
	ruff check --no-cache --select E,F,W,I,B,UP,ANN --line-length 170 e2e/internal/peer/snowflake
	npx --yes --package typescript@5.9.3 tsc --noEmit --strict --checkJs --target es2023 --module es2022 --moduleDetection force internal/ui/web/assets/page.js

PREFIX ?= /usr/local

install: build
	install -d '$(DESTDIR)$(PREFIX)/bin'
	install -m 0755 bin/tailrace '$(DESTDIR)$(PREFIX)/bin/tailrace'

# This machine's archive. STATIC='linux/arm64 darwin/arm64' adds others, without DuckDB, at minutes each.
dist: build
	deploy/scripts/dist.sh '$(VERSION)' '$(TAGS)' $(STATIC)

# The demo, from that archive and outside the checkout.
check-dist: dist
	deploy/scripts/check-dist.sh '$(VERSION)'

# What is in deploy/, each part by its own tool. CHECKS='chart alerts' picks some.
check-deploy: build bin/tools/installed
	PATH='$(CURDIR)/bin/tools/bin':"$$PATH" deploy/scripts/check-deploy.sh '$(TAGS)' $(CHECKS)

# The image's final stage, with that binary in it. It needs root, buildah and mmdebstrap.
check-image: build
	$(TEST) -tags $(TAGS),image -timeout 20m ./e2e/image

bin/tools/installed: deploy/scripts/install-tools.sh
	$< $(@D)
	touch $@

clean:
	rm -rf bin dist
