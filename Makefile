SHELL       := bash
.SHELLFLAGS := -o pipefail -c

# The race detector needs a C compiler.
RACE    := $(if $(shell command -v $$(go env CC)),-race)
VERSION ?= $(shell git describe --tags --always --dirty 2>/dev/null)

# Turns the package names that `go build -v` prints into a count, and passes errors on.
COUNT_PACKAGES = while IFS= read -r line; do \
	if [[ $$line == *[[:space:]]* ]]; then echo "$$line" >&2; elif ((++built % 100 == 0)); then echo "  $$built packages built"; fi; done

CONTROLLER_GEN = $(shell go -C e2e/tools/controller-gen tool -n controller-gen)
SOURCE         = ./apis/... ./clusters/... ./cmd/... ./config/... ./fleet/... ./internal/... ./reconcilers/...
SCENARIOS      = -count=1 -parallel=$(PARALLEL) -timeout=40m -v ./e2e
COMMA          = ,
# The race detector multiplies the controller's CPU, so `make test` has it in scenarios that cover each of its parts, and `make test-race` in all.
RACED          = Replicas|AHungCluster|AnIncident|BuiltInGates|FromHelm|OnlyChosen
# `make test` leaves the longest scenarios to `make test-all`, so that it takes under a quarter of an hour on 2 cores.
SLOW           = Scorecard|SettlesLike|TellsTheTruth|OfflineNodesAre|NodesFare|SafeFromADistance|FollowTheirMachines|Credentials|AThousand|NodesBeyond|AChartWithTwo|HandedOver|ATrialSurvives|ASlowLink|TheTutorial
# These race with Kubernetes' own controllers, so `make test-versions` runs them on the older versions too.
RACING         = OnlyChosen|ATrialSurvives|AGuardedNode|NodePools
OLDER          = 1.31 1.32 1.33

# Tests trade memory for the time that collections take, and do not have each command sleep a second under the race detector.
test test-unit test-e2e test-race test-versions cover scorecard: export GOGC = 300
test test-unit test-e2e test-race test-versions cover scorecard: export GORACE = atexit_sleep_ms=0

PARALLEL  ?= 6
HISTORIES ?= 300
IMAGE     ?= daemonfleet:dev
ENGINE    ?= docker
ARCH      ?= $(shell go env GOARCH)
PLATFORMS ?= linux-amd64 linux-arm64 darwin-amd64 darwin-arm64

.PHONY: help build image dist chart publish demo test test-unit digests test-e2e test-all test-race test-versions compat cover scorecard e2e-kind chaos bench programs generate lint FORCE

help: ## List these targets.
	@awk -F ':.*## ' '/^[a-z0-9-]+:.*## / { printf "  %-14s %s\n", $$1, $$2 }' Makefile

build: ## Build bin/daemonfleet.
	@echo "Building daemonfleet (the first time takes a few minutes)"
	@go build -v -ldflags '-X main.release=$(VERSION)' -o bin/daemonfleet ./cmd/daemonfleet 2>&1 | $(COUNT_PACKAGES)

bin/%/daemonfleet: FORCE
	CGO_ENABLED=0 GOOS=$(word 1,$(subst -, ,$*)) GOARCH=$(word 2,$(subst -, ,$*)) \
		go build -trimpath -ldflags '-s -w -X main.release=$(VERSION)' -o $@ ./cmd/daemonfleet

image: bin/linux-$(ARCH)/daemonfleet ## Build the image IMAGE, with ENGINE.
	$(ENGINE) build --platform linux/$(ARCH) --build-arg TARGETARCH=$(ARCH) --tag $(IMAGE) .

dist: $(PLATFORMS:%=bin/%/daemonfleet) ## Write archives and their checksums to dist.
	rm -rf dist && mkdir dist
	for platform in $(PLATFORMS); do tar -czf dist/daemonfleet-$(VERSION)-$$platform.tar.gz README.md -C bin/$$platform daemonfleet || exit; done
	cd dist && $(if $(shell command -v sha256sum),sha256sum,shasum -a 256) *.tar.gz > checksums.txt

chart: ## Write the controller's Helm chart to dist, for the image IMAGE.
	rm -rf bin/chart && mkdir -p bin dist && cp -RL charts/daemonfleet bin/chart
	sed 's|^image: .*|image: $(IMAGE)|' charts/daemonfleet/values.yaml > bin/chart/values.yaml
	helm package bin/chart --destination dist --version $(VERSION:v%=%) --app-version $(VERSION)

# VERSION is a tag such as v1.2.3, and REGISTRY a host and a path. Log in to it first, with podman and with helm.
publish: IMAGE = $(REGISTRY)/daemonfleet:$(VERSION)
publish: dist chart ## Push an image for all Linux platforms, and the chart, to REGISTRY.
	podman manifest rm $(IMAGE) 2>/dev/null; podman manifest create $(IMAGE)
	for arch in $(patsubst linux-%,%,$(filter linux-%,$(PLATFORMS))); do podman build --platform linux/$$arch --build-arg TARGETARCH=$$arch --manifest $(IMAGE) . || exit; done
	podman manifest push --all $(PODMAN_PUSH) $(IMAGE) docker://$(IMAGE)
	helm push $(HELM_PUSH) dist/daemonfleet-$(VERSION:v%=%).tgz oci://$(REGISTRY)/charts

demo: build ## Roll a daemon across three local clusters. DEMO_FLAGS=--exit ends it afterwards.
	@go build -o bin/sandbox ./e2e/cmd/sandbox
	@bin/sandbox demo --daemonfleet bin/daemonfleet $(DEMO_FLAGS)

test: ## Run the unit tests, and all but the longest scenarios.
	@echo "Building (the first time takes a few minutes)"
	@go build -v $(RACE) ./cmd/... ./reconcilers 2>&1 | $(COUNT_PACKAGES)
	@$(MAKE) --no-print-directory -j2 test-unit test-e2e SKIP='$(SLOW)'

test-unit: ## Run the tests that need no cluster.
	@$(if $(RACE),,echo "No C compiler was found, so the race detector is off.")
	go test $(RACE) -vet=off -skip EachKindAlone $(SOURCE) ./e2e/internal/...
	go test -timeout=30m ./fleet/internal/simulation -run 'TestSimulation|EachKindAlone|TestScorecard' -histories=$(HISTORIES) -mixes=60

digests: ## Record the simulation's digests, after a change of behaviour that is meant.
	GOGC=300 go test ./fleet/internal/simulation -run 'TestSimulation$$' -histories=3000 -update

test-e2e: programs ## Run the scenarios on real control planes. RUN=regexp picks some.
	go test $(SCENARIOS) $(RACE:%=-race-in='$(RACED)') -run '$(RUN)' $(if $(SKIP),-skip '$(SKIP)')

test-race: programs ## Run the scenarios and a short chaos, with the tests' own process under the race detector too.
	go test -race $(SCENARIOS) -race-programs -run '$(RUN)' -chaos-seeds=1 -differential-seeds=2

test-all: export HISTORIES := 3000
test-all: test compat test-race test-versions scorecard chaos e2e-kind ## Run those, and all that is slow by nature.

test-versions: programs ## Run the main job on a hub of each version, with a workload cluster of every version.
	go test $(SCENARIOS) $(RACE:%=-race-programs) -parallel=1 -run '^TestTheMainJob$$' -all-versions
	for version in $(OLDER); do go test $(SCENARIOS) -run '$(RACING)' -kubernetes=$$version || exit; done

compat: build ## Compare exported Go names, CRD fields, commands and flags with each release in DEVELOPERS.md.
	go test -tags compat -count=1 -timeout=30m ./e2e/compat

COVERAGE = $(CURDIR)/bin/coverage
COVER    = -covermode=atomic -coverpkg=$(subst $() ,$(COMMA),$(SOURCE))
cover: programs ## Count what the unit tests and the scenarios run, in the controller's process too.
	rm -rf $(COVERAGE) && mkdir -p $(COVERAGE)/data
	go test $(COVER) -count=1 $(SOURCE) -args -test.gocoverdir=$(COVERAGE)/data | { grep -v 'coverage:' || true; }
	go test $(COVER) $(SCENARIOS) -cover-into=$(COVERAGE)/data -test.gocoverdir=$(COVERAGE)/data 2>&1 | grep --line-buffered -v '^ *===\|^ *--- PASS\|coverage:\|^warning: no packages'
	go tool covdata textfmt -i=$(COVERAGE)/data -o=/dev/stdout | grep -v 'zz_generated\|/examples/' > $(COVERAGE)/profile
	go tool cover -html=$(COVERAGE)/profile -o=$(COVERAGE)/index.html
	@go tool cover -func=$(COVERAGE)/profile | tail -n 1
	@echo "Line by line: bin/coverage/index.html"

MIXES ?= 3000
scorecard: programs ## Score bad and good releases, on the sandbox and in the simulation. RUN=regexp picks kinds for the sandbox.
	@go test -count=1 -timeout=1h -run '^TestScorecard$$' -v ./e2e -scorecard='$(or $(RUN),.)' | grep --line-buffered -v '^ *\(===\|--- PASS\)'
	@go test -count=1 -timeout=1h -run '^TestScorecard$$|TimeOfAGoodRelease' -v ./fleet/internal/simulation -mixes=$(MIXES) | grep -v '^ *\(===\|--- PASS\)'
	@go test -count=1 -timeout=1h -run LowersTheScore ./fleet/internal/simulation -mixes=1

e2e-kind: ## Run the scenarios on kind, with the controller as a pod. RUN=regexp picks steps.
	@RUN='$(RUN)' kind-config/run.sh

SEEDS    ?= 1
EXPOSURE ?= Template
chaos: programs ## Roll releases across 20 clusters and 3 replicas under faults. SEEDS=1,2,3 runs several, and EXPOSURE=Chosen with trial pods.
	go test -count=1 -timeout=2h -v -run '^TestChaos$$' ./e2e -chaos-seeds=$(SEEDS) -chaos-exposure=$(EXPOSURE) -chaos-clusters=20 -chaos-time=1m -chaos-rest=5m -patience=10m

bench: programs ## Measure daemonfleet beside kube-controller-manager. RUN=regexp picks some, by the names in docs/scale.md.
	@go test -tags bench -count=1 -parallel=1 -timeout=4h -v -run '^TestBench($(RUN))' ./e2e -patience=10m $(BENCH_FLAGS) | grep --line-buffered -v '^ *\(===\|--- PASS\)'
	@go test -run '^$$' -bench Pass ./fleet/internal/plan | awk '/^BenchmarkPass/ { split($$1, name, "[/-]"); printf "| One planning pass, %s clusters | %.1f ms |\n", name[2], $$3 / 1e6 }'

programs: ## Fetch or build what the sandbox runs.
	@go run ./e2e/cmd/sandbox programs

generate: ## Write deep copies, CRDs, RBAC and the API reference from the Go source.
	@$(CONTROLLER_GEN) object crd:allowDangerousTypes=true rbac:roleName=daemonfleet $(addprefix paths=,$(SOURCE)) \
		output:crd:dir=config/crd/bases output:rbac:dir=config/rbac
	@go run ./e2e/cmd/apidoc config/crd/bases/*.yaml > docs/api.md

lint: ## Run go vet and golangci-lint.
	go vet -tags kind,bench,compat ./...
	golangci-lint run ./...
