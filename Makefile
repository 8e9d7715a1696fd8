PREFIX ?= /usr/local
VERSION ?= $(shell git describe --tags --always --dirty 2>/dev/null)
export RALPH_TEST_TOOLS ?= $(or $(XDG_CACHE_HOME),$(HOME)/.cache)/ralph-test-tools
export PATH := $(RALPH_TEST_TOOLS)/bin:$(PATH):/usr/sbin:/sbin

.PHONY: build install docs release test test-all lint demo bench

GO_BUILD = CGO_ENABLED=0 go build -ldflags '-X ralph/internal/cli.version=$(VERSION)'

# On Linux ralph is its own guest. Elsewhere it carries a Linux build inside.
build:
ifeq ($(shell go env GOOS),linux)
	$(GO_BUILD) -o bin/ralph ./cmd/ralph
else
	GOOS=linux $(GO_BUILD) -o sandbox/guest/embedded/linux-$(shell go env GOARCH) ./cmd/ralph
	$(GO_BUILD) -tags embedguest -o bin/ralph ./cmd/ralph
endif

install: build
	mkdir -p '$(DESTDIR)$(PREFIX)/bin'
	install -m 755 bin/ralph '$(DESTDIR)$(PREFIX)/bin/ralph'

docs:
	go run ./internal/manual reference >docs/commands.md

# Archives and packages for every platform, in dist/. Nothing is published.
release:
	scripts/install-tools release
	goreleaser release --snapshot --clean

test:
	scripts/install-tools engines projects claude terminal
	scripts/with-daemons go test -count=1 -timeout 30m -parallel 4 ./...

# The suites that need heavy parts are the tests named TestHeavy, in files with the tag heavy.
test-all: test
	scripts/install-tools $(notdir $(basename $(wildcard scripts/tools/*.sh)))
	scripts/with-daemons go test -count=1 -timeout 30m -parallel 4 -tags heavy -run '^TestHeavy' $$(git grep -l '^func TestHeavy' -- '*_test.go' | xargs -n1 dirname | sort -u | sed 's|^|./|')

# The cache is the checkout's own, as one that is shared reports findings in the files of another.
lint:
	scripts/install-tools lint
	go vet -tags heavy ./...
	GOLANGCI_LINT_CACHE='$(CURDIR)/.lint-cache' golangci-lint run --build-tags heavy ./...

demo: build
	examples/demo/run bin/ralph

bench:
	scripts/install-tools engines
	CGO_ENABLED=0 scripts/with-daemons go test -timeout 2h -run '^$$' -bench . -benchtime 1x ./bench
