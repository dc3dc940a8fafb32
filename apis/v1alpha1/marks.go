package v1alpha1

import (
	"crypto/sha256"
	"fmt"

	"k8s.io/apimachinery/pkg/util/validation"
)

// Labels.
const (
	// ClusterLabel, set to "true", marks a Secret that holds a workload cluster's kubeconfig.
	ClusterLabel = "daemonfleet.io/cluster"
	// ClusterNameLabel names the cluster, on WorkloadClusters and ClusterRollouts.
	ClusterNameLabel = "daemonfleet.io/cluster-name"
	// DistributeLabel, set to "true", lets a Secret leave the hub.
	DistributeLabel = "daemonfleet.io/distribute"
	// DaemonSetLabel names the FleetDaemonSet, on its revisions, its
	// ClusterRollouts and the DaemonSets that it ships.
	DaemonSetLabel = "daemonfleet.io/daemonset"
)

// Annotations.
const (
	// OwnerAnnotation holds the namespace/name of the FleetDaemonSet that ships a
	// DaemonSet. It is no UID, so that a hub restored from backup knows its daemons.
	OwnerAnnotation = "daemonfleet.io/owner"
	// RevisionAnnotation holds the revision that a shipped DaemonSet was rendered from.
	RevisionAnnotation = "daemonfleet.io/revision"
	// ContentAnnotation holds a digest of that revision as tailored to the cluster.
	ContentAnnotation = "daemonfleet.io/content"
	// TrustedGenerationAnnotation holds the last generation of a shipped DaemonSet's
	// template before the present rollout. Pods of later ones are ours to repair.
	TrustedGenerationAnnotation = "daemonfleet.io/trusted-generation"
	// ClaimsAnnotation names the DaemonClaims that a shipped DaemonSet serves.
	ClaimsAnnotation = "daemonfleet.io/claims"
	// OriginAnnotation says of every shipped object whether it was Created or Adopted.
	OriginAnnotation = "daemonfleet.io/origin"
	// LeaseNamespaceAnnotation, on a WorkloadCluster or on the Secret or Cluster that it inherits
	// from, names the namespace of our Lease in that cluster. The default is kube-system.
	LeaseNamespaceAnnotation = "daemonfleet.io/lease-namespace"
	// ConsentAnnotation, on a pod, holds the revision that may replace it under the OTA strategy.
	ConsentAnnotation = "daemonfleet.io/consent"
)

// Finalizer keeps a deleted FleetDaemonSet until its daemons are removed.
const Finalizer = "daemonfleet.io/remove-daemons"

// ClusterNameLabelValue returns the value of ClusterNameLabel for a cluster: its
// name, shortened and given a hash if it is too long for a label.
func ClusterNameLabelValue(name string) string {
	if len(name) <= validation.LabelValueMaxLength {
		return name
	}
	sum := sha256.Sum256([]byte(name))
	return fmt.Sprintf("%.54s-%x", name, sum[:4])
}
