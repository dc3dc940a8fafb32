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
  settings:
    exhaustive:
      default-signifies-exhaustive: true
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
  exclusions:
    presets: [std-error-handling]
formatters:
  enable: [gofmt, goimports]
  settings:
    goimports:
      local-prefixes: [github.com/daemonfleet/daemonfleet]
