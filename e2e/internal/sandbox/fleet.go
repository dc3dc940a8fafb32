package sandbox

import (
	"context"
	"maps"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	"github.com/daemonfleet/daemonfleet/apis/v1alpha1"
)

// StartFleet starts a hub with daemonfleet's CRDs and, at the same time, workload clusters.
func (s *Sandbox) StartFleet(ctx context.Context, daemonfleet string, specs ...Workload) (hub *Cluster, workloads []*Cluster, err error) {
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() (err error) {
		hub, err = s.startCluster(ctx, "hub", serverKind{version: s.Version, installer: daemonfleet})
		return err
	})
	workloads = make([]*Cluster, len(specs))
	for i, spec := range specs {
		group.Go(func() (err error) {
			workloads[i], err = s.StartWorkload(ctx, spec)
			return err
		})
	}
	err = group.Wait()
	return hub, workloads, err
}

// Secret returns the Secret that registers a cluster under this name.
func Secret(namespace, name string, kubeconfig *clientcmdapi.Config, labels map[string]string) (*corev1.Secret, error) {
	data, err := clientcmd.Write(*kubeconfig)
	secret := &corev1.Secret{
		ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: name + "-kubeconfig", Labels: map[string]string{v1alpha1.ClusterLabel: "true"}},
		Data:       map[string][]byte{"kubeconfig": data},
	}
	maps.Copy(secret.Labels, labels)
	return secret, err
}
