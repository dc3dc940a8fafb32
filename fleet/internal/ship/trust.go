package ship

import (
	"cmp"

	appsv1 "k8s.io/api/apps/v1"

	"github.com/daemonfleet/daemonfleet/apis/v1alpha1"
	"github.com/daemonfleet/daemonfleet/internal/trial"
)

// TemplateID names what a DaemonSet with these annotations runs. Content that comes back
// after another template has a new one, since its pods have been replaced meanwhile.
func TemplateID(live map[string]string) string {
	return live[v1alpha1.ContentAnnotation] + "/" + live[appsv1.DeprecatedTemplateGeneration]
}

// TrustedGeneration returns the mark that an order leaves on a DaemonSet with these annotations: the generation
// of the template that came before its content. After a turn that may have done harm, the mark stays where it was.
func TrustedGeneration(live map[string]string, rollout *v1alpha1.ClusterRollout) string {
	return trustedGeneration(live, live, rollout)
}

// trustedGeneration is that of any of a release's DaemonSets. Primary holds the annotations of the first, which is written last.
func trustedGeneration(live, primary map[string]string, rollout *v1alpha1.ClusterRollout) string {
	generation := cmp.Or(live[appsv1.DeprecatedTemplateGeneration], "0")
	// The planner must suspect a turn that was begun. If the trusted content is still there, that turn did nothing.
	untouched := TemplateID(primary) == rollout.Status.Trusted && live[v1alpha1.ContentAnnotation] == primary[v1alpha1.ContentAnnotation]
	if (rollout.Spec.Repair && !untouched) || live[v1alpha1.ContentAnnotation] == rollout.Spec.Content {
		return cmp.Or(live[v1alpha1.TrustedGenerationAnnotation], generation)
	}
	return generation
}

// SameTemplate reports whether the content of a DaemonSet with these annotations came without a new pod template.
func SameTemplate(live map[string]string) bool {
	return live[trial.Annotation] == "" && live[v1alpha1.TrustedGenerationAnnotation] == live[appsv1.DeprecatedTemplateGeneration]
}
