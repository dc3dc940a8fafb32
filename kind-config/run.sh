#!/usr/bin/env bash
# Runs the kind scenarios: `make e2e-kind`. It saves logs if they fail, and always cleans up.
#
# With Docker or Podman and a registry in reach it uses kind's stock node image.
# Otherwise, or with KIND_OFFLINE=1, it sources offline/recipe.sh, which replaces
# the functions under "The stock way".
set -euo pipefail
here=$(cd "$(dirname "$0")" && pwd)
cd "$here/.."

kind_version=0.31.0
kubernetes_version=1.34.3
cache=${XDG_CACHE_HOME:-$HOME/.cache}/daemonfleet/kind
clusters=(hub shop edge)
logs=bin/kind-logs
arch=$(go env GOARCH)
work=$(mktemp -d)
node_image=kindest/node:v$kubernetes_version
engine=
export KUBECONFIG=$work/kubeconfig PATH=$cache/tools/bin:$PATH

command -v helm >/dev/null || { echo "helm must be on PATH" >&2; exit 1; }

say() { printf '== %s (%ss)\n' "$*" "$SECONDS"; }

# The stock way.
prepare() {
  command -v kind >/dev/null || GOBIN=$cache/tools/bin go install "sigs.k8s.io/kind@v$kind_version"
  if ! command -v kubectl >/dev/null; then
    echo "kubectl must be on PATH" >&2
    return 1
  fi
}
inside() { "$@"; }
cluster_config() { cat "$here/$1.yaml"; }
save_logs() { kind export logs "$logs/$1" --name "daemonfleet-$1"; }
tear_down() { :; }

for candidate in docker podman; do
  if [ -z "$engine${KIND_OFFLINE:-}" ] && "$candidate" info >/dev/null 2>&1 &&
    { "$candidate" image inspect "$node_image" >/dev/null 2>&1 || "$candidate" pull "$node_image"; }; then
    engine=$candidate
  fi
done
if [ -z "$engine" ]; then
  say "No engine has kind's node image, so building one from local parts"
  # shellcheck source=offline/recipe.sh
  . "$here/offline/recipe.sh"
fi
export KIND_EXPERIMENTAL_PROVIDER=$engine

created=()
finish() {
  local status=$? name
  trap - EXIT
  set +e
  [ "$status" = 0 ] || { rm -rf "$logs"; mkdir -p "$logs"; }
  for name in "${created[@]}"; do
    [ "$status" = 0 ] || save_logs "$name" >/dev/null 2>&1
    inside "$engine" unpause "daemonfleet-$name-"{control-plane,worker,worker2} >/dev/null 2>&1
    inside kind delete cluster --quiet --name "daemonfleet-$name"
  done
  tear_down
  rm -rf "$work"
  if [ "$status" = 0 ]; then say "Passed"; else say "Failed; any logs are in $logs"; fi
  exit "$status"
}
trap finish EXIT
trap 'exit 130' INT TERM

say "Building the controller, the agent and the scenarios"
make --no-print-directory build "bin/linux-$arch/daemonfleet"
CGO_ENABLED=0 GOOS=linux go build -o "$work/agent/agent" ./e2e/cmd/agent
go test -c -tags kind -o "$work/scenarios" ./e2e
prepare

say "Building images with $engine"
inside "$engine" build --quiet --build-arg "TARGETARCH=$arch" --tag localhost/daemonfleet:e2e .
printf 'FROM scratch\nARG CRASH\nARG CRASH_AFTER\nENV CRASH=$CRASH CRASH_AFTER=$CRASH_AFTER\nCOPY agent /agent\nENTRYPOINT ["/agent"]\n' >"$work/agent/Dockerfile"
# Podman 4.3 would take one from its cache for the other, whatever the argument.
inside "$engine" build --quiet --no-cache --build-arg CRASH= --build-arg CRASH_AFTER= --tag localhost/agent:1 --tag localhost/agent:2 --tag localhost/agent:3 "$work/agent"
inside "$engine" build --quiet --no-cache --build-arg 'CRASH=fatal: cannot open /etc/agent/config' --build-arg CRASH_AFTER= --tag localhost/crash:2 "$work/agent"
inside "$engine" build --quiet --no-cache --build-arg CRASH=late --build-arg CRASH_AFTER=5s --tag localhost/crash-after-5s:2 "$work/agent"

load() {
  inside "$engine" save --output "$work/image.tar" "localhost/$2" 2>"$work/save.log" || { cat "$work/save.log" >&2; return 1; }
  inside kind load image-archive --quiet --name "daemonfleet-$1" "$work/image.tar"
  rm "$work/image.tar"
}
for name in "${clusters[@]}"; do
  say "Starting the cluster $name"
  if inside kind get clusters 2>/dev/null | grep -qx "daemonfleet-$name"; then
    echo "A kind cluster daemonfleet-$name exists: delete it, or wait for the run that uses it" >&2
    exit 1
  fi
  created+=("$name")
  cluster_config "$name" >"$work/$name.yaml"
  inside kind create cluster --quiet --retain --name "daemonfleet-$name" --image "$node_image" --config "$work/$name.yaml" --kubeconfig "$work/$name-admin.kubeconfig"
  images=(agent:1 agent:2 agent:3 crash:2)
  [ "$name" != shop ] || images+=(crash-after-5s:2)
  [ "$name" != hub ] || images=(daemonfleet:e2e)
  for image in "${images[@]}"; do load "$name" "$image"; done
done

say "Running the scenarios"
cd e2e
status=0
inside "$work/scenarios" -test.v -test.run "TestKind/${RUN:+(clusters_join|$RUN)}" -test.timeout 40m -patience 5m -kind-engine "$engine" -kind-dir "$work" || status=$?
cd ..
exit "$status"
