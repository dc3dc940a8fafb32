package main

import (
	"cmp"
	"context"
	"fmt"

	utilversion "k8s.io/apimachinery/pkg/util/version"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/rest"

	"github.com/daemonfleet/daemonfleet/internal/builtin"
)

var (
	// oldestSupported holds for hubs and workload clusters. Older hubs lack CEL functions that our CRDs use.
	oldestSupported = utilversion.MajorMinor(1, 31)
	oldestTried     = utilversion.MajorMinor(1, builtin.OldestTried)
)

func serverVersion(ctx context.Context, config *rest.Config) (*utilversion.Version, error) {
	config = rest.CopyConfig(config)
	config.Timeout = cmp.Or(config.Timeout, requestTimeout)
	server, err := discovery.NewDiscoveryClientForConfig(config)
	if err != nil {
		return nil, err
	}
	info, err := server.ServerVersionWithContext(ctx)
	if err != nil {
		return nil, err
	}
	return utilversion.ParseGeneric(info.GitVersion)
}

func checkHubVersion(ctx context.Context, hub hubFlags) error {
	config, err := hub.config()
	if err != nil {
		return err
	}
	version, err := serverVersion(ctx, config)
	if err != nil {
		return fmt.Errorf("asking the hub for its version: %w", err)
	}
	if version.LessThan(oldestSupported) {
		return fmt.Errorf("the hub runs Kubernetes %s, which is too old: upgrade it to %s or later; nothing is installed", version, oldestSupported)
	}
	return nil
}

// workloadVersionWarning refuses nothing: a cluster that lags is better in the fleet than outside it.
func workloadVersionWarning(version *utilversion.Version) string {
	const tooOld = "the cluster runs Kubernetes %s, which is too old to be supported: upgrade it to %s or later. "
	switch {
	case version.LessThan(oldestTried):
		return fmt.Sprintf(tooOld+"Nothing before %s has been tested, so rollouts may fail there.", version, oldestSupported, oldestTried)
	case version.LessThan(oldestSupported):
		return fmt.Sprintf(tooOld+"Rollouts do pass our tests on it.", version, oldestSupported)
	}
	return ""
}
