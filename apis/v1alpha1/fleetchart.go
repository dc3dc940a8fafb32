package v1alpha1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
)

// FleetChart rolls a Helm chart across the fleet. The hub renders the chart, and writes the result as a
// FleetDaemonSet of the same name, which the FleetChart owns. No Helm runs in the workload clusters.
//
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:resource:categories=daemonfleet
// +kubebuilder:validation:XValidation:rule="size(self.metadata.name) <= 63",message="metadata.name must be at most 63 characters, since it becomes a label value"
// +kubebuilder:printcolumn:name=Version,type=string,JSONPath=`.spec.chart.version`
// +kubebuilder:printcolumn:name=Phase,type=string,JSONPath=`.status.phase`
// +kubebuilder:printcolumn:name=Age,type=date,JSONPath=`.metadata.creationTimestamp`
// +kubebuilder:printcolumn:name=Message,type=string,priority=1,JSONPath=`.status.conditions[?(@.type=="Ready")].message`
type FleetChart struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	Spec FleetChartSpec `json:"spec"`
	// Status says whether the chart has been rendered, and how its rollout goes. Its observedGeneration starts at
	// -1, so that tools built on kstatus do not take a new object for a finished one.
	// +kubebuilder:default={"observedGeneration":-1}
	// +optional
	Status FleetChartStatus `json:"status,omitzero"`
}

// FleetChartSpec says which chart is rendered, with which values, and how it is rolled out.
type FleetChartSpec struct {
	// Chart says where the chart is. The controller's --allow-chart-source must cover that place.
	Chart ChartSource `json:"chart"`
	// ReleaseName is the chart's .Release.Name, from which most charts name their objects. It defaults to the name
	// of the FleetChart. To take a Helm release over, give that release's name.
	// +kubebuilder:validation:MaxLength=53
	// +kubebuilder:validation:Pattern=`^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$`
	// +optional
	ReleaseName string `json:"releaseName,omitempty"`
	// Values are the chart's values in all clusters, as in a values file. Anyone who can read the FleetChart can
	// read them.
	// +kubebuilder:pruning:PreserveUnknownFields
	// +optional
	Values *runtime.RawExtension `json:"values,omitempty"`
	// ClusterValues are further values for some clusters. Every entry that selects a cluster is merged over
	// spec.values, in the order of the list, as further values files would be.
	// +kubebuilder:validation:MaxItems=32
	// +kubebuilder:validation:XValidation:rule="self.all(a, self.exists_one(b, a.name == b.name))",message="names must be unique"
	// +listType=atomic
	// +optional
	ClusterValues []ClusterValues `json:"clusterValues,omitempty"`
	// KubeVersion is the version of Kubernetes that the chart is told it runs on, in all clusters.
	// +kubebuilder:validation:Pattern=`^v?1\.[0-9]{1,3}(\.[0-9]{1,4})?$`
	// +kubebuilder:default="1.31.0"
	// +optional
	KubeVersion string `json:"kubeVersion,omitempty"`
	// APIVersions are added to the chart's .Capabilities.APIVersions, which has Kubernetes' own groups. An entry is
	// like monitoring.coreos.com/v1 or monitoring.coreos.com/v1/ServiceMonitor.
	// +kubebuilder:validation:MaxItems=100
	// +listType=atomic
	// +optional
	APIVersions []string `json:"apiVersions,omitempty"`
	// Template holds all that the FleetDaemonSet has beside the chart's objects.
	Template FleetDaemonSetTemplate `json:"template"`
}

// ChartSource locates one version of a chart.
//
// +kubebuilder:validation:XValidation:rule="self.url.startsWith('oci://') || has(self.name)",message="name must say which chart of the HTTP repository is meant"
type ChartSource struct {
	// URL is an OCI reference without a tag, such as oci://example.com/charts/agent, or the address of an HTTP
	// repository, such as https://charts.example.com.
	// +kubebuilder:validation:MaxLength=1024
	// +kubebuilder:validation:XValidation:rule="self.matches('^(oci|https?)://[^@?# ]+$')",message="must begin with oci://, https:// or http://, and have no credentials, digest or query: credentials go in secretRef"
	URL string `json:"url"`
	// Name is the chart's name in an HTTP repository. For an OCI reference, it is added to a URL that lacks it.
	// +kubebuilder:validation:MaxLength=253
	// +optional
	Name string `json:"name,omitempty"`
	// Version is the chart's exact version, such as 1.4.2. A range is refused, since it would roll the fleet
	// whenever the vendor publishes.
	// +kubebuilder:validation:MaxLength=63
	// +kubebuilder:validation:XValidation:rule="self.matches('^v?[0-9]+([.][0-9]+){0,2}([-+][-+.0-9A-Za-z]+)?$')",message="must be one exact version, such as 1.4.2"
	Version string `json:"version"`
	// SecretRef names a Secret with the credentials for the URL's host.
	// +optional
	SecretRef *ChartSecretRef `json:"secretRef,omitempty"`
	// PlainHTTP reaches an OCI registry without TLS.
	// +optional
	PlainHTTP bool `json:"plainHTTP,omitempty"`
}

// ChartSecretRef names a Secret in the FleetChart's namespace.
type ChartSecretRef struct {
	// Name is that of a Secret labelled daemonfleet.io/chart-credentials: "true". It has the keys username and
	// password, or .dockerconfigjson, and may have ca.crt for a server with a private certificate.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=253
	Name string `json:"name"`
}

// ClusterValues are a chart's values for the clusters that they select.
type ClusterValues struct {
	// Name identifies the entry in error messages and in the FleetDaemonSet's overrides. It must be unique.
	// +kubebuilder:validation:MaxLength=63
	// +kubebuilder:validation:Pattern=`^[a-z0-9]([-a-z0-9]*[a-z0-9])?$`
	Name string `json:"name"`
	// ClusterSelector picks, by the labels of their WorkloadClusters, the clusters that get these values.
	ClusterSelector metav1.LabelSelector `json:"clusterSelector"`
	// Values are merged over the chart's other values in the selected clusters.
	// +kubebuilder:pruning:PreserveUnknownFields
	Values runtime.RawExtension `json:"values"`
}

// FleetDaemonSetTemplate is a FleetDaemonSet without its DaemonSets.
type FleetDaemonSetTemplate struct {
	// Metadata holds labels and annotations for the FleetDaemonSet.
	// +optional
	Metadata FleetDaemonSetMetadata `json:"metadata,omitzero"`
	// Spec holds the FleetDaemonSet's settings. Editing them never fetches or renders the chart again.
	Spec FleetDaemonSetSettings `json:"spec"`
}

// FleetDaemonSetMetadata is the part of a FleetDaemonSet's metadata that a FleetChart chooses.
type FleetDaemonSetMetadata struct {
	// Labels are put on the FleetDaemonSet.
	// +optional
	Labels map[string]string `json:"labels,omitempty"`
	// Annotations, such as daemonfleet.io/approve, are put on the FleetDaemonSet. Each is written when it changes
	// here, so what a command sets in between stands.
	// +optional
	Annotations map[string]string `json:"annotations,omitempty"`
}

// FleetDaemonSetSettings are the fields of a FleetDaemonSet's spec that do not come from a chart.
type FleetDaemonSetSettings struct {
	Scope `json:",inline"`
	// TargetNamespace is the chart's .Release.Namespace in each workload cluster. It is created if missing, and
	// the field cannot be changed.
	// +kubebuilder:validation:MaxLength=63
	// +kubebuilder:validation:Pattern=`^[a-z0-9]([-a-z0-9]*[a-z0-9])?$`
	// +kubebuilder:validation:XValidation:rule="self == oldSelf",message="must not change: create another FleetChart to move a daemon"
	TargetNamespace string `json:"targetNamespace"`
	// Release is the FleetDaemonSet's spec.release, a name for this version that approvals may use. It defaults to
	// the chart's version.
	// +kubebuilder:validation:MaxLength=63
	// +optional
	Release string `json:"release,omitempty"`
	// Resources are whole manifests to ship along with the chart's.
	// +kubebuilder:validation:MaxItems=500
	// +listType=atomic
	// +optional
	Resources []runtime.RawExtension `json:"resources,omitempty"`
	// SecretRefs lists Secrets in this namespace to copy to the workload clusters. One takes the place of a Secret
	// of the same name that the chart renders.
	// +kubebuilder:validation:MaxItems=100
	// +listType=atomic
	// +optional
	SecretRefs []SecretRef `json:"secretRefs,omitempty"`
	// Pools is the FleetDaemonSet's spec.pools, which vary the chart's first DaemonSet from node to node.
	// +optional
	Pools *Pools `json:"pools,omitempty"`
	// Placement is the FleetDaemonSet's spec.placement, which says how the daemon's nodes are chosen.
	// +optional
	Placement Placement `json:"placement,omitempty"`
	// Adopt is the FleetDaemonSet's spec.adopt, which says what to do with objects that are already installed.
	// IfEqual takes a Helm release over without restarting a pod.
	// +optional
	Adopt Adoption `json:"adopt,omitempty"`
	// DeletionPolicy is the FleetDaemonSet's spec.deletionPolicy, which says what becomes of objects that are no
	// longer shipped.
	// +optional
	DeletionPolicy DeletionPolicy `json:"deletionPolicy,omitempty"`
	// Overrides patch the rendered objects, and vary the update strategy, in the clusters that they select. They
	// apply after spec.clusterValues.
	// +kubebuilder:validation:MaxItems=100
	// +kubebuilder:validation:XValidation:rule="self.all(a, self.exists_one(b, a.name == b.name))",message="names must be unique"
	// +listType=atomic
	// +optional
	Overrides []Override `json:"overrides,omitempty"`
	// Update says how pods are replaced within one cluster. A field that is not set follows the updateStrategy of
	// the chart's DaemonSet.
	// +optional
	Update UpdateOverride `json:"update,omitzero"`
	// Rollout is the FleetDaemonSet's spec.rollout, which says how a new revision moves from cluster to cluster.
	// Its field paused is written when it changes here, so `daemonfleet pause` outlasts other edits.
	// +kubebuilder:default={}
	// +optional
	Rollout Rollout `json:"rollout,omitzero"`
}

// FleetChartStatus says what has become of a FleetChart's present spec.
type FleetChartStatus struct {
	// ObservedGeneration is the metadata.generation that this status describes.
	// +optional
	ObservedGeneration int64 `json:"observedGeneration,omitempty"`
	// Phase is that of the FleetDaemonSet, or Failed if the present spec has not been written to it.
	// +optional
	Phase Phase `json:"phase,omitempty"`
	// Version is that of the chart that was last written to the FleetDaemonSet.
	// +optional
	Version string `json:"version,omitempty"`
	// Digest is the SHA-256 of that chart's archive.
	// +optional
	Digest string `json:"digest,omitempty"`
	// Notes say what was left out of the rendered chart or changed in it, such as a test hook: the first 20.
	// +listType=atomic
	// +optional
	Notes []string `json:"notes,omitempty"`
	// Conditions holds Rendered, which is true once the FleetDaemonSet has the present spec, and that object's own
	// Ready, Reconciling and Stalled.
	// +listType=map
	// +listMapKey=type
	// +optional
	Conditions []metav1.Condition `json:"conditions,omitempty"`
}

// FleetChartList is a list of FleetCharts.
//
// +kubebuilder:object:root=true
type FleetChartList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []FleetChart `json:"items"`
}

// Labels for FleetCharts.
const (
	// ChartLabel holds the name of a FleetChart, on the FleetDaemonSet and the Secrets that it writes. Put it on a
	// FleetDaemonSet that exists already, to let the FleetChart of the same name take it over.
	ChartLabel = "daemonfleet.io/chart"
	// ChartCredentialsLabel, set to "true" on a Secret, allows a FleetChart in its namespace to send it to a chart's server.
	ChartCredentialsLabel = "daemonfleet.io/chart-credentials"
)

// RenderedCondition, on a FleetChart, is true once its FleetDaemonSet has the present spec.
const RenderedCondition = "Rendered"

// Reasons of RenderedCondition, beside InvalidSpecReason.
const (
	RenderedReason    = "Rendered"
	FetchFailedReason = "FetchFailed"
	// RenderFailedReason is for a chart that cannot be rendered with these values, or not twice alike.
	RenderFailedReason = "RenderFailed"
)
