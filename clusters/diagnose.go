package clusters

import (
	"context"
	"crypto/tls"
	"errors"
	"net"
	"net/url"
	"regexp"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"

	"github.com/daemonfleet/daemonfleet/apis/v1alpha1"
	"github.com/daemonfleet/daemonfleet/clusters/internal/kubeconfig"
	"github.com/daemonfleet/daemonfleet/clusters/internal/lease"
)

// stackError is a failure of the stack, as opposed to the connection.
type stackError struct{ error }

func (e stackError) Unwrap() error { return e.error }

// ephemeral matches what differs between two occurrences of one error: our own
// port, and the time. Left in, they would make each retry a write.
var ephemeral = regexp.MustCompile(`\S+:\d+->|current time \S+ is `)

// diagnose says why a cluster is not connected, and what to do about it.
func diagnose(err error, config *rest.Config, tokens ...string) metav1.Condition {
	cause := ephemeral.ReplaceAllString(kubeconfig.Redact(config, err.Error(), tokens...), "")
	_, held := errors.AsType[*lease.HeldError](err)
	_, stackFailed := errors.AsType[stackError](err)
	_, untrusted := errors.AsType[*tls.CertificateVerificationError](err)
	switch {
	case held:
		return disconnected(v1alpha1.HeldElsewhereReason,
			cause+": unless that is a controller that has just stopped, this cluster is registered twice, and one registration must go")
	case apierrors.IsUnauthorized(err):
		return disconnected(v1alpha1.UnauthorizedReason, config.Host+" refuses the credentials: put new ones in the Secret")
	case apierrors.IsForbidden(err) && errors.Is(err, lease.ErrDefaultNamespace):
		return disconnected(v1alpha1.ForbiddenReason, cause+": grant that right in the workload cluster, or name another namespace in the annotation "+v1alpha1.LeaseNamespaceAnnotation)
	case apierrors.IsForbidden(err):
		return disconnected(v1alpha1.ForbiddenReason, cause+": grant that right in the workload cluster")
	case stackFailed:
		return disconnected(v1alpha1.StackFailedReason, "the cluster's stack failed and will be restarted: "+cause)
	case untrusted:
		cause += ": check certificate-authority-data and tls-server-name in the kubeconfig"
	case errors.Is(err, context.DeadlineExceeded):
		cause = config.Host + " does not answer"
	case isLoopback(config.Host):
		cause += " (a loopback address is the controller's own: if it runs elsewhere, put the cluster's real address in the kubeconfig)"
	}
	return disconnected(v1alpha1.UnreachableReason, cause)
}

func isLoopback(server string) bool {
	address, err := url.Parse(server)
	return err == nil && (address.Hostname() == "localhost" || net.ParseIP(address.Hostname()).IsLoopback())
}
