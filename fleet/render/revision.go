// Package render turns a revision into the objects that one cluster gets. It is pure.
package render

import (
	"encoding/json"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/daemonfleet/daemonfleet/apis/v1alpha1"
)

// MaxBytes bounds a revision, with room to spare below etcd's limit on an object.
const MaxBytes = 1 << 20

// Revision is all that a FleetDaemonSet ships.
//
// Its JSON is stored at the hub and hashed, and a new hash rolls a fleet. So a
// field is never renamed, and a new one must be omitted when it is not used.
type Revision struct {
	Namespace       string                `json:"namespace"`
	Name            string                `json:"name"`
	Labels          map[string]string     `json:"labels,omitempty"`
	Annotations     map[string]string     `json:"annotations,omitempty"`
	Selector        *metav1.LabelSelector `json:"selector,omitempty"`
	MinReadySeconds int32                 `json:"minReadySeconds,omitempty"`
	Template        json.RawMessage       `json:"template"`
	Resources       []json.RawMessage     `json:"resources,omitempty"`
	Secrets         []Secret              `json:"secrets,omitempty"`
	Overrides       []Override            `json:"overrides,omitempty"`
	Claims          bool                  `json:"claims,omitempty"`
	More            []DaemonSet           `json:"more,omitempty"`
	Pools           *v1alpha1.Pools       `json:"pools,omitempty"`
}

// DaemonSet is one of a revision's, with the fields of the same names.
type DaemonSet struct {
	Namespace       string                `json:"namespace"`
	Name            string                `json:"name"`
	Labels          map[string]string     `json:"labels,omitempty"`
	Annotations     map[string]string     `json:"annotations,omitempty"`
	Selector        *metav1.LabelSelector `json:"selector,omitempty"`
	MinReadySeconds int32                 `json:"minReadySeconds,omitempty"`
	Template        json.RawMessage       `json:"template"`
}

// daemonSets returns the first, and then the others.
func (r *Revision) daemonSets() []DaemonSet {
	return append([]DaemonSet{{r.Namespace, r.Name, r.Labels, r.Annotations, r.Selector, r.MinReadySeconds, r.Template}}, r.More...)
}

// Secret stands for a Secret whose contents are kept elsewhere.
type Secret struct {
	// Source is its name at the hub.
	Source    string               `json:"source"`
	Namespace string               `json:"namespace"`
	Name      string               `json:"name"`
	Selector  metav1.LabelSelector `json:"selector,omitzero"`
	// Digest names its contents. It is empty under Immediate rotation.
	Digest string `json:"digest,omitempty"`
	// Labels and Annotations are those that it gets in the clusters.
	Labels      map[string]string `json:"labels,omitempty"`
	Annotations map[string]string `json:"annotations,omitempty"`
}

// Override is the part of an override that ships.
type Override struct {
	Name     string               `json:"name"`
	Selector metav1.LabelSelector `json:"selector,omitzero"`
	Patches  []v1alpha1.Patch     `json:"patches"`
}
