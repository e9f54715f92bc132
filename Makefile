# Each target installs what it needs under the checkout.

TOOLS := testbed/tools
LINT_VERSION := v2.15.0
LINT := .tools/golangci-lint-$(LINT_VERSION)/golangci-lint

# Stories spend much of their time waiting, so more of them than cores run at once.
# Go's cache of results cannot see what goes into the binary that they build.
TEST := go test -count=1 -parallel 4

# Extra arguments, such as: make demo ARGS=-live, make bench ARGS='-bench Review'
ARGS ?=

.PHONY: build run demo test test-all lint bench agents schemas managers probot

build:
	CGO_ENABLED=0 go build -o bin/moltenhub .

run: build agents
	PATH="$(CURDIR)/$(TOOLS)/agents/node_modules/.bin:$$PATH" bin/moltenhub serve $(ARGS)

demo: agents
	go run ./testbed/demo $(ARGS)

test: agents
	$(TEST) -timeout 15m $(ARGS) ./...

# The end-to-end tests again, on PostgreSQL.
.PHONY: test-postgres
test-postgres: agents
	E2E_DATABASE=postgres $(TEST) -timeout 20m $(ARGS) ./testbed/e2e

# The fault campaign; ARGS=-long for its full length.
.PHONY: campaign
campaign: agents
	CGO_ENABLED=0 go test -tags campaign -count=1 -v -timeout 60m ./testbed/campaign $(ARGS)

# The race detector is the one thing here that needs a C compiler.
test-all: agents schemas managers
	$(TEST) -race -tags full -timeout 60m $(ARGS) ./...

lint: $(LINT)
	go vet ./...
	go vet -tags full,image,campaign ./...
	go tool templ generate -check -path app
	go run github.com/rhysd/actionlint/cmd/actionlint@v1.7.12
	GOOS=darwin go build -o /dev/null .
	GOOS=windows go build -o /dev/null .
	$(LINT) run
	$(LINT) run --build-tags full,image,campaign

# Needs Docker Compose, actionlint and ShellCheck.
.PHONY: lint-deploy test-image
lint-deploy:
	deploy/check.sh

# Builds the image with Podman, as root, and takes some minutes.
test-image:
	testbed/image/run.sh $(ARGS)

bench: agents probot
	CGO_ENABLED=0 go test ./testbed/bench -run '^$$' -bench . -benchtime 1x -timeout 120m $(ARGS)

agents schemas managers probot: %: $(TOOLS)/%/node_modules/.package-lock.json

$(TOOLS)/%/node_modules/.package-lock.json: $(TOOLS)/%/package-lock.json
	cd $(TOOLS)/$* && npm ci --ignore-scripts --no-audit --no-fund
	touch $@

$(LINT):
	GOBIN=$(CURDIR)/$(@D) go install github.com/golangci/golangci-lint/v2/cmd/golangci-lint@$(LINT_VERSION)
