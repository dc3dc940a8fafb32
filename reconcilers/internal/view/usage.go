package view

import (
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/daemonfleet/daemonfleet/internal/trial"
	"github.com/daemonfleet/daemonfleet/reconcilers/internal/daemonpods"
)

// Usage says which templates a DaemonSet's pods were made from. Terminating pods count.
type Usage struct {
	// Generation is the DaemonSet's, or zero if there is none.
	Generation int64
	// Templates holds the data of each ControllerRevision that has a pod.
	Templates [][]byte
	// OldPods is true if any pod is not of the present template.
	OldPods bool
	// OtherPods is true if any pod is of a template that Templates lacks, such as a trial pod of a release that was given up.
	OtherPods bool
}

// Usage returns that of one DaemonSet.
func (c *Cluster) Usage(key types.NamespacedName) Usage {
	ds, template := c.Template(key)
	if ds == nil {
		return Usage{}
	}
	usage, hashes := Usage{Generation: ds.Generation}, sets.New[string]()
	ordered := template.Ordered
	for _, pod := range append(c.Pods(ds.UID), c.Pods(heldKey(ds.UID))...) {
		hashes.Insert(pod.Labels[daemonpods.HashLabel])
		usage.OldPods = usage.OldPods || !ordered.IsCurrent(pod)
		usage.OtherPods = usage.OtherPods || (trial.HasOwnHash(pod) && !ordered.IsCurrent(pod))
	}
	for _, revision := range c.Revisions(ds.UID) {
		if hashes.Has(daemonpods.RevisionHash(revision)) {
			usage.Templates = append(usage.Templates, revision.Data.Raw)
		}
	}
	return usage
}
