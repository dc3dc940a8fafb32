// Package policy merges FleetPolicies.
package policy

import (
	"cmp"
	"slices"
	"strings"

	"github.com/daemonfleet/daemonfleet/apis/v1alpha1"
)

var defaults = v1alpha1.StackSettings{
	DaemonController: v1alpha1.ClusterDaemonController,
	PodUpdater:       v1alpha1.FleetPodUpdater,
	Client:           v1alpha1.ClientSettings{QPS: 50, Burst: 100},
	Nodes: v1alpha1.NodeSettings{
		Mode: v1alpha1.ObserveNodeMode, MonitorPeriod: "5s", GracePeriod: "50s", StartupGracePeriod: "60s",
		EvictionTimeout: "5m", EvictionsPerMinute: 6, UnhealthyThreshold: "55%",
		PodCIDRs: v1alpha1.PodCIDRSettings{MaskSizeIPv4: 24, MaskSizeIPv6: 64},
		Machines: v1alpha1.MachineSettings{Register: new(false), RegisterRetries: new(int32(10)), DeleteOrphanedNodes: new(false)},
	},
}

// Effective returns what a cluster in the namespace runs with, given the policies that select it.
func Effective(namespace string, matching []v1alpha1.FleetPolicy) v1alpha1.EffectivePolicy {
	slices.SortFunc(matching, func(a, b v1alpha1.FleetPolicy) int {
		return cmp.Or(cmp.Compare(b.Spec.Priority, a.Spec.Priority), cmp.Compare(a.Name, b.Name), cmp.Compare(a.Namespace, b.Namespace))
	})
	var effective v1alpha1.EffectivePolicy
	for _, p := range matching {
		effective.From = append(effective.From, strings.TrimPrefix(p.Namespace+"/"+p.Name, namespace+"/"))
		fill(&effective.StackSettings, &p.Spec.StackSettings)
	}
	fill(&effective.StackSettings, &defaults)
	return *effective.DeepCopy()
}

// fill gives the fields that are still unset the values of a weaker policy.
func fill(s, weaker *v1alpha1.StackSettings) {
	inherit(&s.DaemonController, weaker.DaemonController)
	inherit(&s.PodUpdater, weaker.PodUpdater)
	inherit(&s.Client.QPS, weaker.Client.QPS)
	inherit(&s.Client.Burst, weaker.Client.Burst)
	inherit(&s.Client.LeaseDuration, weaker.Client.LeaseDuration)
	inherit(&s.Client.DriftInterval, weaker.Client.DriftInterval)
	inherit(&s.Nodes.Mode, weaker.Nodes.Mode)
	inherit(&s.Nodes.MonitorPeriod, weaker.Nodes.MonitorPeriod)
	inherit(&s.Nodes.GracePeriod, weaker.Nodes.GracePeriod)
	inherit(&s.Nodes.StartupGracePeriod, weaker.Nodes.StartupGracePeriod)
	inherit(&s.Nodes.EvictionTimeout, weaker.Nodes.EvictionTimeout)
	inherit(&s.Nodes.EvictionsPerMinute, weaker.Nodes.EvictionsPerMinute)
	inherit(&s.Nodes.UnhealthyThreshold, weaker.Nodes.UnhealthyThreshold)
	inherit(&s.Nodes.PodCIDRs.MaskSizeIPv4, weaker.Nodes.PodCIDRs.MaskSizeIPv4)
	inherit(&s.Nodes.PodCIDRs.MaskSizeIPv6, weaker.Nodes.PodCIDRs.MaskSizeIPv6)
	inherit(&s.Nodes.Machines.Register, weaker.Nodes.Machines.Register)
	inherit(&s.Nodes.Machines.RegisterRetries, weaker.Nodes.Machines.RegisterRetries)
	inherit(&s.Nodes.Machines.DeleteOrphanedNodes, weaker.Nodes.Machines.DeleteOrphanedNodes)
	if s.Nodes.PodCIDRs.ClusterCIDRs == nil { // An empty list is a choice.
		s.Nodes.PodCIDRs.ClusterCIDRs = weaker.Nodes.PodCIDRs.ClusterCIDRs
	}
}

func inherit[T comparable](field *T, weaker T) { *field = cmp.Or(*field, weaker) }
