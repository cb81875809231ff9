BIN     := $(CURDIR)/.tools/bin
VERSION ?= $(shell git describe --tags --always --dirty)
STAMP   := -X github.com/prometheus/common/version.Version=$(VERSION) -X github.com/prometheus/common/version.Revision=$(shell git rev-parse HEAD)
TAGS    := e2e,bench,soak

.PHONY: build test e2e lint bench soak manifests

build:
	CGO_ENABLED=0 go build -ldflags '$(STAMP)' -o $(BIN)/computing-unit-exporter .

test:
	go test -race ./...

e2e: build
	tools/install.sh kubernetes etcd prometheus prometheus-2.42 alertmanager
	go test -race -tags e2e -count=1 -parallel 6 -timeout 30m ./e2e $(ARGS)

lint:
	tools/install.sh golangci-lint
	go vet -tags $(TAGS) ./...
	$(BIN)/golangci-lint run --build-tags $(TAGS) ./...

# SIZES are numbers of units, in rising order.
SIZES ?= 1000,10000,50000
bench: build
	tools/install.sh kubernetes etcd prometheus kube-state-metrics
	go test -tags bench -count=1 -v -timeout 2h ./bench -sizes $(SIZES) $(ARGS)

soak: build
	tools/install.sh kubernetes etcd
	go test -tags e2e,soak -count=1 -v -timeout 2h -run Soak ./e2e $(ARGS)

manifests:
	tools/install.sh kubernetes
	$(BIN)/helm template computing-unit-exporter deploy/chart --namespace monitoring -f deploy/install-values.yaml > deploy/install.yaml
