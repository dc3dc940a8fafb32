version: "2"
run:
  build-tags: [kind, bench, compat]
linters:
  default: standard
  enable:
  - bodyclose
  - containedctx
  - copyloopvar
  - durationcheck
  - errorlint
  - exhaustive
  - misspell
  - nilerr
  - noctx
  - nolintlint
  - revive
  - unconvert
  - unparam
  - usestdlibvars
  - depguard
  - gocognit
  settings:
    exhaustive:
      default-signifies-exhaustive: true
    gocognit:
      min-complexity: 15
    revive:
      rules:
      - name: exported
        arguments: [disableChecksOnConstants]
      - name: package-comments
      - name: error-strings
      - name: indent-error-flow
      - name: superfluous-else
      - name: var-naming
    # Imports point down this list only: e2e, cmd, fleet, clusters, reconcilers, apis.
    depguard:
      rules:
        reconcilers:
          files: ["**/reconcilers/**"]
          deny:
          - {pkg: github.com/daemonfleet/daemonfleet/apis, desc: the stack knows nothing of the hub}
          - {pkg: github.com/daemonfleet/daemonfleet/clusters, desc: imports point down}
          - {pkg: github.com/daemonfleet/daemonfleet/fleet, desc: imports point down}
        clusters:
          files: ["**/clusters/**"]
          deny:
          - {pkg: github.com/daemonfleet/daemonfleet/fleet, desc: imports point down}
          - {pkg: k8s.io/api/apps, desc: clusters knows nothing of DaemonSets}
        # Within fleet, a package may import only those of ours that are listed for it.
        protocol:
          files: ["**/fleet/internal/protocol/*.go"]
          list-mode: lax
          deny: &ours [{pkg: github.com/daemonfleet/daemonfleet, desc: "see docs/architecture.md"}]
          allow:
          - github.com/daemonfleet/daemonfleet/apis
          - github.com/daemonfleet/daemonfleet/reconcilers$
        budget:
          files: ["**/fleet/internal/budget/*.go"]
          list-mode: lax
          deny: *ours
          allow:
          - github.com/daemonfleet/daemonfleet/apis
          - github.com/daemonfleet/daemonfleet/reconcilers$
        recheck:
          files: ["**/fleet/internal/recheck/*.go"]
          list-mode: lax
          deny: *ours
          allow:
          - github.com/daemonfleet/daemonfleet/apis
          - github.com/daemonfleet/daemonfleet/reconcilers$
        window:
          files: ["**/fleet/internal/window/*.go"]
          list-mode: lax
          deny: *ours
          allow:
          - github.com/daemonfleet/daemonfleet/apis
          - github.com/daemonfleet/daemonfleet/reconcilers$
        failures:
          files: ["**/fleet/internal/failures/*.go"]
          list-mode: lax
          deny: *ours
          allow:
          - github.com/daemonfleet/daemonfleet/apis
          - github.com/daemonfleet/daemonfleet/reconcilers$
        revision:
          files: ["**/fleet/internal/revision/*.go"]
          list-mode: lax
          deny: *ours
          allow:
          - github.com/daemonfleet/daemonfleet/apis
          - github.com/daemonfleet/daemonfleet/reconcilers$
          - github.com/daemonfleet/daemonfleet/fleet/render$
        plan:
          files: ["**/fleet/internal/plan/*.go"]
          list-mode: lax
          deny: *ours
          allow:
          - github.com/daemonfleet/daemonfleet/apis
          - github.com/daemonfleet/daemonfleet/reconcilers$
          - github.com/daemonfleet/daemonfleet/fleet/internal/protocol$
          - github.com/daemonfleet/daemonfleet/fleet/internal/budget$
          - github.com/daemonfleet/daemonfleet/fleet/internal/revision$
          - github.com/daemonfleet/daemonfleet/fleet/internal/window$
          - github.com/daemonfleet/daemonfleet/fleet/internal/failures$
          - github.com/daemonfleet/daemonfleet/fleet/internal/recheck$
          - github.com/daemonfleet/daemonfleet/internal/pins$
          - github.com/daemonfleet/daemonfleet/reconcilers/nodedaemon$
        health:
          files: ["**/fleet/internal/health/*.go"]
          list-mode: lax
          deny: *ours
          allow:
          - github.com/daemonfleet/daemonfleet/apis
          - github.com/daemonfleet/daemonfleet/reconcilers$
          - github.com/daemonfleet/daemonfleet/fleet/internal/protocol$
          - github.com/daemonfleet/daemonfleet/fleet/internal/recheck$
          - github.com/daemonfleet/daemonfleet/reconcilers/tracker$
        gates:
          files: ["**/fleet/internal/gates/*.go"]
          list-mode: lax
          deny: *ours
          allow:
          - github.com/daemonfleet/daemonfleet/apis
          - github.com/daemonfleet/daemonfleet/reconcilers/tracker$
        classes:
          files: ["**/fleet/internal/classes/*.go"]
          list-mode: lax
          deny: *ours
          allow:
          - github.com/daemonfleet/daemonfleet/apis
          - github.com/daemonfleet/daemonfleet/reconcilers$
          - github.com/daemonfleet/daemonfleet/reconcilers/tracker$
        probes:
          files: ["**/fleet/internal/probes/*.go"]
          list-mode: lax
          deny: *ours
          allow:
          - github.com/daemonfleet/daemonfleet/apis
          - github.com/daemonfleet/daemonfleet/fleet/internal/gates$
          - github.com/daemonfleet/daemonfleet/internal/trial$
        exposure:
          files: ["**/fleet/internal/{exposure,trialpods}/*.go"]
          list-mode: lax
          deny: *ours
          allow:
          - github.com/daemonfleet/daemonfleet/apis
          - github.com/daemonfleet/daemonfleet/fleet/internal/exposure$
          - github.com/daemonfleet/daemonfleet/internal/trial$
          - github.com/daemonfleet/daemonfleet/reconcilers/daemon$
        rollout:
          files: ["**/fleet/internal/rollout/*.go"]
          list-mode: lax
          deny: *ours
          allow:
          - github.com/daemonfleet/daemonfleet/apis
          - github.com/daemonfleet/daemonfleet/reconcilers$
          - github.com/daemonfleet/daemonfleet/fleet/internal/protocol$
          - github.com/daemonfleet/daemonfleet/fleet/internal/health$
          - github.com/daemonfleet/daemonfleet/fleet/internal/window$
          - github.com/daemonfleet/daemonfleet/fleet/internal/failures$
          - github.com/daemonfleet/daemonfleet/fleet/internal/recheck$
          - github.com/daemonfleet/daemonfleet/fleet/internal/ship$
          - github.com/daemonfleet/daemonfleet/fleet/internal/gates$
          - github.com/daemonfleet/daemonfleet/fleet/internal/classes$
          - github.com/daemonfleet/daemonfleet/fleet/internal/exposure$
          - github.com/daemonfleet/daemonfleet/internal/inventory$
          - github.com/daemonfleet/daemonfleet/internal/trial$
          - github.com/daemonfleet/daemonfleet/reconcilers/podupdater$
          - github.com/daemonfleet/daemonfleet/reconcilers/tracker$
        ship:
          files: ["**/fleet/internal/ship/*.go"]
          list-mode: lax
          deny: *ours
          allow:
          - github.com/daemonfleet/daemonfleet/apis
          - github.com/daemonfleet/daemonfleet/reconcilers$
          - github.com/daemonfleet/daemonfleet/fleet/render$
          - github.com/daemonfleet/daemonfleet/fleet/internal/protocol$
          - github.com/daemonfleet/daemonfleet/fleet/internal/health$
          - github.com/daemonfleet/daemonfleet/fleet/internal/recheck$
          - github.com/daemonfleet/daemonfleet/reconcilers/tracker$
          - github.com/daemonfleet/daemonfleet/internal/builtin$
          - github.com/daemonfleet/daemonfleet/internal/hooks$
          - github.com/daemonfleet/daemonfleet/internal/trial$
          - github.com/daemonfleet/daemonfleet/fleet/internal/exposure$
        store:
          files: ["**/fleet/internal/store/*.go"]
          list-mode: lax
          deny: *ours
          allow:
          - github.com/daemonfleet/daemonfleet/apis
          - github.com/daemonfleet/daemonfleet/reconcilers$
          - github.com/daemonfleet/daemonfleet/fleet/internal/revision$
          - github.com/daemonfleet/daemonfleet/fleet/render$
        nodes:
          files: ["**/fleet/internal/nodes/*.go"]
          list-mode: lax
          deny: *ours
          allow:
          - github.com/daemonfleet/daemonfleet/apis
          - github.com/daemonfleet/daemonfleet/reconcilers$
          - github.com/daemonfleet/daemonfleet/clusters$
          - github.com/daemonfleet/daemonfleet/reconcilers/nodelifecycle$
        member:
          files: ["**/fleet/member/*.go"]
          deny:
          - {pkg: github.com/daemonfleet/daemonfleet/fleet$, desc: a member knows of one cluster only}
          - {pkg: github.com/daemonfleet/daemonfleet/fleet/internal/plan, desc: a member knows of one cluster only}
          - {pkg: github.com/daemonfleet/daemonfleet/fleet/internal/budget, desc: a member knows of one cluster only}
        hub:
          files: ["**/fleet/*.go"]
          deny:
          - {pkg: github.com/daemonfleet/daemonfleet/fleet/member, desc: the planner never talks to a workload cluster}
          - {pkg: github.com/daemonfleet/daemonfleet/fleet/internal/rollout, desc: the planner never talks to a workload cluster}
          - {pkg: github.com/daemonfleet/daemonfleet/fleet/internal/ship, desc: the planner never talks to a workload cluster}
          - {pkg: github.com/daemonfleet/daemonfleet/fleet/internal/nodes, desc: the planner never talks to a workload cluster}
        pure:
          files: ["**/fleet/render/*.go", "**/fleet/internal/{protocol,budget,plan,health,gates,classes,exposure,revision,window,failures,recheck}/*.go"]
          deny:
          - {pkg: context, desc: a pure package takes values and returns values}
          - {pkg: net/http, desc: a pure package takes values and returns values}
          - {pkg: os, desc: a pure package takes values and returns values}
          - {pkg: k8s.io/client-go/rest, desc: a pure package takes values and returns values}
          - {pkg: k8s.io/utils/clock, desc: a pure package takes values and returns values}
          - {pkg: sigs.k8s.io/controller-runtime, desc: a pure package takes values and returns values}
  exclusions:
    presets: [std-error-handling]
    rules:
    - linters: [gocognit]
      path: _test\.go$
    - linters: [gocognit]
      path-except: ^fleet/(render|internal/(protocol|budget|plan|health|gates|classes|exposure|revision|window|failures|recheck|rollout|ship))/
formatters:
  enable: [gofmt, goimports]
  settings:
    goimports:
      local-prefixes: [github.com/daemonfleet/daemonfleet]
