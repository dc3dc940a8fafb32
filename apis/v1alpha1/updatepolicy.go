package v1alpha1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
)

// UpdatePolicy is the cluster owner's say over every FleetDaemonSet. It only ever
// tightens, and every policy that selects a cluster applies.
//
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:resource:categories=daemonfleet
// +kubebuilder:printcolumn:name=Clusters,type=integer,JSONPath=`.status.clusters`
// +kubebuilder:printcolumn:name=Consent,type=boolean,JSONPath=`.spec.requireConsent`
// +kubebuilder:printcolumn:name=Ready,type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].status`
// +kubebuilder:printcolumn:name=Age,type=date,JSONPath=`.metadata.creationTimestamp`
// +kubebuilder:printcolumn:name=Message,type=string,priority=1,JSONPath=`.status.conditions[?(@.type=="Ready")].message`
type UpdatePolicy struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	Spec UpdatePolicySpec `json:"spec"`
	// The default keeps kstatus from taking a new object for a finished one.
	// +kubebuilder:default={"observedGeneration":-1}
	// +optional
	Status PolicyStatus `json:"status,omitzero"`
}

// UpdatePolicySpec picks clusters, and says when and how fast they may be updated.
type UpdatePolicySpec struct {
	Scope `json:",inline"`
	// RequireConsent makes every update over-the-air.
	// +optional
	RequireConsent bool `json:"requireConsent,omitempty"`
	// MaxUnavailable caps each daemon's budget.
	// +kubebuilder:validation:XIntOrString
	// +kubebuilder:validation:MaxLength=4
	// +kubebuilder:validation:Pattern=`^[0-9]+%$`
	// +kubebuilder:validation:XValidation:rule="type(self) in [int] ? self >= 1 && self <= 1000000 : self == '100%' || (size(self) <= 3 && self.endsWith('%') && !self.startsWith('0'))",message="must be a number from 1 to 1000000, or a percentage from 1% to 100%"
	// +optional
	MaxUnavailable *intstr.IntOrString `json:"maxUnavailable,omitempty"`
	// Windows are the times at which a new revision may be written. With none, that is always.
	// +kubebuilder:validation:MaxItems=20
	// +listType=atomic
	// +optional
	Windows []Window `json:"windows,omitempty"`
	// AllowExpedite lets an expedited rollout ignore these windows.
	// +optional
	AllowExpedite bool `json:"allowExpedite,omitempty"`
}

// Window is a recurring span of time.
type Window struct {
	// Schedule says when it opens, in cron's five fields.
	// +kubebuilder:validation:MaxLength=128
	Schedule string `json:"schedule"`
	// Duration is how long it stays open.
	// +kubebuilder:validation:XValidation:rule="duration(self) >= duration('1s')",message="must be at least 1s"
	Duration Duration `json:"duration"`
	// TimeZone is a name such as Europe/Berlin. The default is UTC.
	// +kubebuilder:validation:MaxLength=64
	// +optional
	TimeZone string `json:"timeZone,omitempty"`
}

// Calendar is the windows of one UpdatePolicy, any of which lets a cluster be updated.
type Calendar struct {
	// Policy names the UpdatePolicy.
	Policy string `json:"policy"`
	// Windows are its windows. It has none if the policy cannot be read, and is then never open.
	// +kubebuilder:validation:MaxItems=20
	// +listType=atomic
	// +optional
	Windows []Window `json:"windows,omitempty"`
}

// UpdatePolicyList is a list of UpdatePolicies.
//
// +kubebuilder:object:root=true
type UpdatePolicyList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []UpdatePolicy `json:"items"`
}
