PREFIX ?= /usr/local
VERSION ?= $(shell git describe --tags --always --dirty 2>/dev/null)
export RALPH_TEST_TOOLS ?= $(or $(XDG_CACHE_HOME),$(HOME)/.cache)/ralph-test-tools
export PATH := $(RALPH_TEST_TOOLS)/bin:$(PATH):/usr/sbin:/sbin

.PHONY: guests build install docs release test test-all lint demo bench rate-reviewer

GO_BUILD = CGO_ENABLED=0 go build -ldflags '-s -w -X ralph/internal/cli.version=$(VERSION)'
AS_INSTALLED = CGO_ENABLED=0 GOFLAGS='$(GOFLAGS) -tags=embedguest'

# ralph carries a small guest for each processor that an engine may have. A plain `go build` is its own guest, on Linux.
build: guests
	$(GO_BUILD) -tags embedguest -o bin/ralph ./cmd/ralph

guests:
	scripts/build-guests

install: build
	mkdir -p '$(DESTDIR)$(PREFIX)/bin'
	install -m 755 bin/ralph '$(DESTDIR)$(PREFIX)/bin/ralph'

docs:
	go run ./internal/manual reference >docs/commands.md
	go run ./internal/config/schemagen >schemas/ralph.schema.json

# Archives and packages for every platform, in dist/. Nothing is published.
release:
	scripts/install-tools release
	goreleaser release --snapshot --clean

GO_TEST = scripts/with-daemons go test -count=1 -timeout 30m -parallel 4

# These suites spend their time in other processes, which the race detector cannot watch. All other packages run under it.
SYSTEM_TESTS = ./e2e/... ./bench/... ./sandbox/sandboxtest/...

test:
	scripts/install-tools race engines projects claude terminal
	CGO_ENABLED=1 $(GO_TEST) -race $(filter-out $(shell go list $(SYSTEM_TESTS)),$(shell go list ./...))
	$(GO_TEST) $(SYSTEM_TESTS)

# The suites that need heavy parts are the tests named TestHeavy, in files with the tag heavy.
# Like the benchmarks, they run the build that is installed.
test-all: test guests
	scripts/install-tools $(notdir $(basename $(wildcard scripts/tools/*.sh)))
	$(AS_INSTALLED) $(GO_TEST) -tags heavy -run '^TestHeavy' $$(git grep -l '^func TestHeavy' -- '*_test.go' | xargs -n1 dirname | sort -u | sed 's|^|./|')

# The cache is the checkout's own, as one that is shared reports findings in the files of another.
lint:
	scripts/install-tools lint
	go vet -tags heavy ./...
	GOLANGCI_LINT_CACHE='$(CURDIR)/.lint-cache' golangci-lint run --build-tags heavy ./...

demo: build
	examples/demo/run bin/ralph

# `make bench BENCH=HandOver` runs one.
BENCH ?= .
bench: guests
	scripts/install-tools engines bench
	$(AS_INSTALLED) scripts/with-daemons go test -timeout 3h -run '^$$' -bench '$(value BENCH)' -benchtime 1x ./bench

# Calls a real model. `make rate-reviewer REVIEWER=codex MODEL=NAME` overrides ralph's choice.
rate-reviewer:
	go test -C e2e -timeout 3h -parallel 4 -run '^TestRateReviewer$$' -rate-reviewer -reviewer '$(REVIEWER)' -reviewer-model '$(MODEL)'
