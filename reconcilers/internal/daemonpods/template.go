package daemonpods

import (
	"bytes"
	"cmp"
	"encoding/json"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"

	"github.com/daemonfleet/daemonfleet/internal/trial"
)

const (
	// HashLabel ties a pod to a ControllerRevision.
	HashLabel = appsv1.DefaultDaemonSetUniqueLabelKey
	// GenerationLabel ties a pod to the value of GenerationAnnotation at its creation.
	GenerationLabel = "pod-template-generation"
	// GenerationAnnotation is raised by the API server with each change of a DaemonSet's template.
	GenerationAnnotation = appsv1.DeprecatedTemplateGeneration
)

// Template is a DaemonSet's present template, read together with its history.
//
// Hashes are always taken from the history and never computed: the same template
// hashes differently in each version of Kubernetes.
type Template struct {
	Placement
	// MinReady is how long a pod must be Ready to be available.
	MinReady time.Duration
	// Hash is that of the template's ControllerRevision, or empty if none is seen yet.
	Hash string
	// Recorded is true once that revision is the newest in the history.
	Recorded bool
	// Began is when the newest template was first recorded. What happened to a
	// node before then is not this rollout's doing.
	Began time.Time

	// Revision is the one that Hash is from, or nil.
	Revision *appsv1.ControllerRevision
	// Ordered is the template that a rollout goes by. It is this one, unless the DaemonSet has a trial.Mark.
	Ordered *Template
	// Mark and way are set in an Ordered that comes from a mark.
	Mark *trial.Mark
	way  way

	generation string
	created    time.Time
	isCurrent  map[string]bool // by hash, for every revision in the history
}

// NewTemplate reads a DaemonSet with the ControllerRevisions that it controls.
func NewTemplate(ds *appsv1.DaemonSet, history []*appsv1.ControllerRevision) *Template {
	t := &Template{
		Placement:  PlacementOf(&ds.Spec.Template.Spec),
		MinReady:   time.Duration(ds.Spec.MinReadySeconds) * time.Second,
		generation: ds.Annotations[GenerationAnnotation],
		created:    ds.CreationTimestamp.Time,
		isCurrent:  map[string]bool{},
	}
	var current *appsv1.ControllerRevision
	var newest int64
	for _, revision := range history {
		newest = max(newest, revision.Revision)
		if revision.CreationTimestamp.After(t.Began) {
			t.Began = revision.CreationTimestamp.Time
		}
		if holds, _ := Holds(revision, &ds.Spec.Template); holds && (current == nil || ByAge(revision, current) > 0) {
			current = revision
		}
	}
	if current != nil {
		t.Revision, t.Hash, t.Recorded = current, RevisionHash(current), current.Revision == newest
	}
	for _, revision := range history {
		// Comparing the JSON tells apart templates that differ only in fields newer than our types.
		t.isCurrent[RevisionHash(revision)] = current != nil && SameData(revision.Data.Raw, current.Data.Raw)
	}
	t.Ordered = t.ordered(ds, history)
	return t
}

// IsCurrent reports whether the pod was made from this template.
//
// Either label will do, which keeps pods alive when an upgrade of Kubernetes
// changes defaults or hashing. But generations start again in a DaemonSet that is
// re-created, so a pod older than its DaemonSet is judged by its revision.
func (t *Template) IsCurrent(pod *corev1.Pod) bool {
	current, known := t.isCurrent[pod.Labels[HashLabel]]
	if current || (known && pod.CreationTimestamp.Time.Before(t.created)) {
		return current
	}
	return t.generation != "" && pod.Labels[GenerationLabel] == t.generation
}

// ByAge orders revisions, oldest first. Two may share a number after a race between controllers.
func ByAge(a, b *appsv1.ControllerRevision) int {
	return cmp.Or(cmp.Compare(a.Revision, b.Revision), cmp.Compare(a.Name, b.Name))
}

// RevisionHash returns the hash that the pods of this revision carry.
func RevisionHash(revision *appsv1.ControllerRevision) string {
	if hash := revision.Labels[HashLabel]; hash != "" {
		return hash
	}
	return revision.Name
}

// Holds reports whether the revision records this template, however it is encoded.
func Holds(revision *appsv1.ControllerRevision, template *corev1.PodTemplateSpec) (bool, error) {
	var recorded appsv1.DaemonSet
	if err := json.Unmarshal(revision.Data.Raw, &recorded); err != nil {
		return false, err
	}
	return equality.Semantic.DeepEqual(&recorded.Spec.Template, template), nil
}

// SameData reports whether two JSON documents are equal but for order, spacing
// and null fields. Servers before 1.34 write "creationTimestamp":null into templates.
func SameData(a, b []byte) bool {
	return bytes.Equal(a, b) || bytes.Equal(withoutNulls(a), withoutNulls(b))
}

func withoutNulls(document json.RawMessage) json.RawMessage {
	var (
		object map[string]json.RawMessage
		list   []json.RawMessage
	)
	// Encoding cannot fail below: every part has just been decoded.
	switch {
	case json.Unmarshal(document, &object) == nil:
		for key, value := range object {
			if string(value) == "null" {
				delete(object, key)
			} else {
				object[key] = withoutNulls(value)
			}
		}
		document, _ = json.Marshal(object)
	case json.Unmarshal(document, &list) == nil:
		for i := range list {
			list[i] = withoutNulls(list[i])
		}
		document, _ = json.Marshal(list)
	}
	return document
}
