// Package corpus holds the kinds of release that the scorecard runs, and judges each run from its pods.
// The sandbox and the simulation both play them, through World. Add a kind to bad.go, good.go or wrong.go.
package corpus

import (
	"cmp"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/daemonfleet/daemonfleet/apis/v1alpha1"
)

// Kind is a release, and what happens around it.
type Kind struct {
	Name string
	// Source is a public report of this kind of trouble.
	Source string
	Bad    bool
	// Miss says why a bad release is not caught yet.
	Miss string
	// Spills says why one that is caught may harm more nodes than a cluster's budget.
	Spills string
	// Quick kinds run on the sandbox in `make test` too. Keep them few: their nodes share two cores with every other scenario.
	Quick bool

	// Old and New are words for the images of the two releases, as package simpod reads them.
	Old, New string
	// Override has those of the new image in the second cluster, which an override sets.
	Override string
	// OldCompanion and NewCompanion have those of a Deployment that ships with each release. Without words there is none.
	OldCompanion, NewCompanion string
	// EditBoth changes the pods of both releases, and EditNew those of the new one.
	EditBoth, EditNew func(*corev1.PodSpec)
	// Checked kinds have a health check, which asks the world's Prometheus. Chosen ones have that exposure, and Guarded
	// ones a fail-safe too. No other setting differs from its default.
	Checked, Chosen, Guarded bool
	// LocksOut is true if the hub cannot reach a cluster while a node there has the new release.
	LocksOut bool
	// FirstInstall kinds have no old release.
	FirstInstall bool
	// Harms says on which nodes a bad release is bad. The default is all.
	Harms Target

	Events []Event
	// CutsOff is true if the events act on a whole cluster or on the hub, so that no other kind can share them.
	CutsOff bool
	// Patience is how long the run is watched at most, if not DefaultPatience.
	Patience time.Duration
}

// DefaultPatience outlasts the default progressDeadline.
const DefaultPatience = 14 * time.Minute

// Kinds returns the whole corpus.
func Kinds() []Kind {
	kinds := slices.Concat(badReleases, readyButWrong, goodReleases, falseAlarms)
	for i := range len(badReleases) + len(readyButWrong) {
		kinds[i].Bad = true
	}
	return kinds
}

// Configure sets the kind's exposure and fail-safe.
func (k Kind) Configure(rollout *v1alpha1.Rollout) {
	if k.Chosen {
		rollout.Exposure = v1alpha1.ChosenExposure
	}
	if k.Guarded {
		rollout.FailSafe = &v1alpha1.FailSafe{RevertAfter: "5m"}
	}
}

// Amid returns the kind with the trouble of a good one as well.
func (k Kind) Amid(good Kind) Kind {
	k.Name, k.Checked = k.Name+"+"+good.Name, k.Checked || good.Checked
	k.Old, k.New, k.Events = k.Old+"-"+good.Old, k.New+"-"+good.New, slices.Concat(k.Events, good.Events)
	k.OldCompanion, k.NewCompanion = cmp.Or(k.OldCompanion, good.OldCompanion), cmp.Or(k.NewCompanion, good.NewCompanion)
	k.EditBoth, k.EditNew = both(k.EditBoth, good.EditBoth), both(good.EditNew, k.EditNew)
	return k
}

func both(edits ...func(*corev1.PodSpec)) func(*corev1.PodSpec) {
	return func(spec *corev1.PodSpec) {
		for _, edit := range edits {
			if edit != nil {
				edit(spec)
			}
		}
	}
}

// releaseLabel tells the pods of the two releases apart.
const releaseLabel = "release"

func image(words, tag string) string { return strings.TrimRight("agent-"+words, "-") + ":" + tag }

// OldTemplate returns the pods that run before the release.
func (k Kind) OldTemplate() corev1.PodTemplateSpec { return template("old", k.Old, k.EditBoth) }

// NewTemplate returns those of the release, in a cluster.
func (k Kind) NewTemplate(cluster int) corev1.PodTemplateSpec {
	if cluster == Second && k.Override != "" {
		k.New = k.Override
	}
	return template("new", k.New, both(k.EditBoth, k.EditNew))
}

// CompanionTemplate returns the pod of the Deployment that ships with the old release or the new, or nil.
func (k Kind) CompanionTemplate(isNew bool) *corev1.PodTemplateSpec {
	release, words := "old", k.OldCompanion
	if isNew {
		release, words = "new", k.NewCompanion
	}
	if words == "" {
		return nil
	}
	pod := template(release, words, nil)
	pod.Labels["app"] = CompanionApp
	return &pod
}

// CompanionApp is the label app of a companion's pods, and the name of their Deployment.
const CompanionApp = "operator"

func template(release, words string, edit func(*corev1.PodSpec)) corev1.PodTemplateSpec {
	pod := corev1.PodTemplateSpec{
		ObjectMeta: metav1.ObjectMeta{Labels: map[string]string{"app": "agent", releaseLabel: release}},
		Spec:       corev1.PodSpec{Containers: []corev1.Container{{Name: "agent", Image: image(words, release)}}},
	}
	both(edit)(&pod.Spec)
	return pod
}
