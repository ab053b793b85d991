# The programs that these targets need are installed on first use, in the folder that tools/where prints.
TOOLS := $(shell tools/where)
export PATH := $(PATH):$(TOOLS)/bin

CLUSTER := etcd kubernetes kwok
PULUMI := pulumi yaml
# Scripts spend much of their time waiting, so more of them run at once than there are cores.
TEST := go test -timeout 40m -parallel 6
PLATFORMS ?= linux/amd64 linux/arm64 darwin/amd64 darwin/arm64 windows/amd64 windows/arm64

.PHONY: help build tools demo test test-faults test-race test-swap test-install test-oldest dist bench lint schema

help: ## List the targets
	@sed -n 's/^\([a-z-]*\):.*## /\1:/p' $(MAKEFILE_LIST) | awk -F: '{ printf "  make %-12s %s\n", $$1, $$2 }'

build: ## Build the plugin and fairlead into bin/
	@tools/install
	@echo "building the plugin and fairlead (about 2 minutes the first time)" >&2
	@go build -o bin/ ./cmd/...

tools: ## Install what the tests need
	@tools/install $(CLUSTER) $(PULUMI) helm node

demo: ## Deploy an example application to a throwaway cluster
	@tools/install $(CLUSTER) $(PULUMI)
	@$(MAKE) --no-print-directory build
	@PATH="$(CURDIR)/bin:$(TOOLS)/bin:$$PATH" fairlead sandbox -- examples/demo

test: tools ## Run the tests
	$(TEST) ./...

test-race: tools ## Run the end-to-end tests, with 1,000 rollouts at once, and the plugin under the race detector (needs a C compiler)
	CGO_ENABLED=1 GOFLAGS=-race $(TEST) -count=1 ./e2e -pods 1000

test-faults: tools ## Kill and disturb runs of a 60-object stack, for SEEDS seeds (200) from FIRST (1)
	go test -timeout 3h -parallel 6 -count=1 -v ./e2e -run TestSeededFaults -first-seed $(or $(FIRST),1) -seeds $(or $(SEEDS),200)

test-swap: tools ## Swap stacks between Fairlead and the stock provider
	@tools/install stock
	$(TEST) ./e2e -run 'TestScripts/swap' -swap

test-install: tools ## Install from an archive and from Git, in each way, and deploy the example
	$(TEST) -count=1 ./e2e -run TestInstall -install

test-oldest: tools ## Run the end-to-end tests on the oldest Kubernetes that is supported
	@tools/install oldest
	PATH="$(TOOLS)/oldest:$$PATH" $(TEST) -count=1 ./internal/sandbox ./e2e

dist: ## Build archives and checksums into dist/, for each of PLATFORMS
	@tools/dist dist $(PLATFORMS)

bench: tools ## Measure Fairlead beside stock; ARGS=-h lists the options
	@tools/install stock
	@go run ./bench $(ARGS)

# The linter's cache knows a package by its content, but keeps the full paths of its findings. Shared with another
# checkout, it would look for nolint comments in that one's files, which may have changed or gone.
lint: ## Run the linter and go vet
	@tools/install lint
	GOLANGCI_LINT_CACHE="$(TOOLS)/lint$(CURDIR)" $(TOOLS)/bin/golangci-lint run ./...
	go vet ./...

schema: ## Generate the package schema again
	go generate ./internal/schema
