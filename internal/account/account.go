// Package account is what `daemonfleet join` notes on a cluster's Secret, and by which the controller renews its token.
package account

import (
	"cmp"
	"context"
	"time"

	authenticationv1 "k8s.io/api/authentication/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"

	"github.com/daemonfleet/daemonfleet/apis/v1alpha1"
)

const (
	// NameAnnotation names the ServiceAccount in the cluster.
	NameAnnotation = "daemonfleet.io/account"
	// LifetimeAnnotation is the lifetime to ask for, RenewAnnotation when to, and ExpiresAnnotation when the present
	// token ends. They are absent if it never does.
	LifetimeAnnotation = "daemonfleet.io/token-lifetime"
	RenewAnnotation    = "daemonfleet.io/token-renews"
	ExpiresAnnotation  = "daemonfleet.io/token-expires"

	// DefaultLifetime lets a cluster stay offline for 60 days.
	DefaultLifetime = 90 * 24 * time.Hour
	// MinLifetime is Kubernetes' own.
	MinLifetime = 10 * time.Minute
)

// Namespace returns that of the account and the Lease that go with a cluster's Secret.
func Namespace(secret *corev1.Secret) string {
	return cmp.Or(secret.Annotations[v1alpha1.LeaseNamespaceAnnotation], metav1.NamespaceSystem)
}

// RenewTime returns when a Secret's token is to be renewed, or zero if never. A time that cannot be read is long past.
func RenewTime(secret *corev1.Secret) time.Time {
	if secret.Annotations[NameAnnotation] == "" || secret.Annotations[LifetimeAnnotation] == "" {
		return time.Time{}
	}
	at, err := time.Parse(time.RFC3339, secret.Annotations[RenewAnnotation])
	if err != nil {
		return time.Unix(1, 0)
	}
	return at
}

// NewToken asks a cluster for a token of the account that a Secret names, and notes its times there. It is
// to be renewed after a third of its life. A cluster may grant less than is asked, so that life is returned too.
func NewToken(ctx context.Context, core corev1client.CoreV1Interface, secret *corev1.Secret) (token string, life time.Duration, _ error) {
	lifetime, err := time.ParseDuration(secret.Annotations[LifetimeAnnotation])
	if err != nil || lifetime < MinLifetime {
		lifetime = DefaultLifetime
	}
	request := &authenticationv1.TokenRequest{Spec: authenticationv1.TokenRequestSpec{ExpirationSeconds: new(int64(lifetime.Seconds()))}}
	granted, err := core.ServiceAccounts(Namespace(secret)).CreateToken(ctx, secret.Annotations[NameAnnotation], request, metav1.CreateOptions{})
	if err != nil {
		return "", 0, err
	}
	// Both ends of its life are by the cluster's clock, which may be wrong.
	now, life := time.Now().UTC(), granted.Status.ExpirationTimestamp.Sub(granted.CreationTimestamp.Time)
	life = max(min(life, lifetime), MinLifetime)
	secret.Annotations[RenewAnnotation], secret.Annotations[ExpiresAnnotation] = now.Add(life/3).Format(time.RFC3339), now.Add(life).Format(time.RFC3339)
	return granted.Status.Token, life, nil
}
