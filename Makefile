GOLANGCI_LINT_VERSION := 2.12.2
GOLANGCI_LINT ?= bin/golangci-lint-$(GOLANGCI_LINT_VERSION)
# A cache that checkouts share reports findings under the paths of another.
export GOLANGCI_LINT_CACHE ?= $(CURDIR)/bin/lint-cache

.PHONY: build test race lint generate

build:
	go build -o bin/quorate ./cmd/quorate

test:
	go test ./...
	go test -C cmd/quorate-bench ./...
	@command -v chromium >/dev/null || echo "The workbench's browser test was skipped: there is no chromium on the PATH."

race:
	go test -race ./...

lint: $(GOLANGCI_LINT)
	$(GOLANGCI_LINT) run ./...
	cd cmd/quorate-bench && $(abspath $(GOLANGCI_LINT)) run ./...

bin/golangci-lint-$(GOLANGCI_LINT_VERSION):
	GOBIN=$(CURDIR)/bin go install github.com/golangci/golangci-lint/v2/cmd/golangci-lint@v$(GOLANGCI_LINT_VERSION)
	mv bin/golangci-lint $@

include $(wildcard */targets.mk */*/targets.mk)

generate:
	go generate ./...
