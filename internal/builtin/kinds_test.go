package builtin

import (
	"fmt"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/runtime/schema"
)

func TestCheckKind(t *testing.T) {
	const fine = "<nil>"
	for given, want := range map[string]string{
		"v1 ConfigMap":                                          fine,
		"autoscaling/v1 HorizontalPodAutoscaler":                fine,
		"apiregistration.k8s.io/v1 APIService":                  fine,
		"flowcontrol.apiserver.k8s.io/v1beta3 FlowSchema":       fine,
		"networking.k8s.io/v1alpha1 ServiceCIDR":                fine,
		"networking.k8s.io/v1 SomethingNew":                     fine,
		"crd.projectcalico.org/v1 NetworkPolicy":                fine,
		"serving.knative.dev/v1 Service":                        fine,
		"networking.x-k8s.io/v1alpha1 NetworkPolicy":            fine,
		"rbac.authorization.k8s.io/v1beta1 ClusterRole":         "in Kubernetes 1.22: use apiVersion rbac.authorization.k8s.io/v1",
		"extensions/v1beta1 Deployment":                         "in Kubernetes 1.16: use apiVersion apps/v1",
		"batch/v1beta1 CronJob":                                 "use apiVersion batch/v1",
		"autoscaling/v2beta2 HorizontalPodAutoscaler":           "use apiVersion autoscaling/v2",
		"apiextensions.k8s.io/v1beta1 CustomResourceDefinition": "use apiVersion apiextensions.k8s.io/v1",
		"policy/v1beta1 PodSecurityPolicy":                      "Pod Security admission",
		"v1 Deployment":                                         "use apiVersion apps/v1",
		"app/v1 DaemonSet":                                      "use apiVersion apps/v1",
		"rbac.authorisation.k8s.io/v1 Role":                     "use apiVersion rbac.authorization.k8s.io/v1",
		"v1 Configmap":                                          "did you mean ConfigMap",
		"apps/v1 DeamonSet":                                     "did you mean DaemonSet",
		"vendor/v1 Widget":                                      "must have a dot",
	} {
		apiVersion, kind, _ := strings.Cut(given, " ")
		if got := fmt.Sprint(CheckKind(schema.FromAPIVersionAndKind(apiVersion, kind))); !strings.Contains(got, want) {
			t.Errorf("%s: %s, want %s", given, got, want)
		}
	}
}
