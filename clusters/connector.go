package clusters

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/validation"
	coordinationclient "k8s.io/client-go/kubernetes/typed/coordination/v1"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	ctrlsource "sigs.k8s.io/controller-runtime/pkg/source"

	"github.com/daemonfleet/daemonfleet/apis/v1alpha1"
	"github.com/daemonfleet/daemonfleet/clusters/internal/kubeconfig"
	"github.com/daemonfleet/daemonfleet/clusters/internal/lease"
	"github.com/daemonfleet/daemonfleet/clusters/internal/policy"
	"github.com/daemonfleet/daemonfleet/clusters/internal/replicas"
	"github.com/daemonfleet/daemonfleet/clusters/internal/source"
	"github.com/daemonfleet/daemonfleet/internal/account"
	"github.com/daemonfleet/daemonfleet/reconcilers"
)

// maxActionBytes is the API server's limit on an event's action.
const maxActionBytes = 128

// connector keeps a session for each WorkloadCluster, and writes its status. It
// talks only to the hub.
type connector struct {
	hub      client.Client
	secrets  client.Reader
	finder   *source.Finder
	options  Options
	sessions *sessions
	// owns reports whether a cluster is this replica's to serve.
	owns func(key string) bool
}

func setUpConnector(mgr manager.Manager, finder *source.Finder, options Options, process string) error {
	c := &connector{
		hub: client.WithFieldOwner(mgr.GetClient(), fieldManager), secrets: mgr.GetAPIReader(),
		finder: finder, options: options, sessions: newSessions(options, process, mgr.GetLogger()),
	}
	c.sessions.hubAccess = hubAccess{secrets: c.secrets, hub: c.hub}
	events := mgr.GetEventRecorder("daemonfleet")
	c.sessions.warn = func(ctx context.Context, key client.ObjectKey, reason, note string) {
		var cluster v1alpha1.WorkloadCluster
		if c.hub.Get(ctx, key, &cluster) == nil {
			// The recorder merges events that differ only in their note, but not in their action.
			events.Eventf(&cluster, nil, corev1.EventTypeWarning, reason, reconcilers.PlainText(note, maxActionBytes), "%s", reconcilers.PlainText(note, maxMessageBytes))
		}
	}
	sessionChanges := ctrlsource.Func(func(_ context.Context, queue requestQueue) error {
		c.sessions.wake = func(key client.ObjectKey, after time.Duration) {
			queue.AddAfter(reconcile.Request{NamespacedName: key}, after)
		}
		return nil
	})
	rebalanced, err := c.joinReplicas(mgr, process)
	if err != nil {
		return err
	}
	return errors.Join(mgr.Add(c.sessions), builder.ControllerManagedBy(mgr).Named("cluster-connector").
		For(&v1alpha1.WorkloadCluster{}).
		WatchesRawSource(sourceChanges(mgr.GetCache(), finder)).
		WatchesRawSource(sessionChanges).
		WatchesRawSource(ctrlsource.Channel(rebalanced, enqueueAll(mgr.GetCache(), &v1alpha1.WorkloadClusterList{}))).
		Watches(&v1alpha1.FleetPolicy{}, enqueueAll(mgr.GetCache(), &v1alpha1.WorkloadClusterList{}), builder.WithPredicates(predicate.GenerationChangedPredicate{})).
		Watches(&corev1.Namespace{}, enqueueAll(mgr.GetCache(), &v1alpha1.WorkloadClusterList{}), builder.WithPredicates(relabelled)).
		WithOptions(controller.Options{MaxConcurrentReconciles: 16, NeedLeaderElection: new(!options.Replicas)}).
		Complete(c))
}

// joinReplicas returns a channel that tells when clusters may have changed hands.
func (c *connector) joinReplicas(mgr manager.Manager, process string) (<-chan event.GenericEvent, error) {
	rebalanced := make(chan event.GenericEvent, 1)
	if c.owns = func(string) bool { return true }; !c.options.Replicas {
		return rebalanced, nil
	}
	coordination, err := coordinationclient.NewForConfigAndClient(mgr.GetConfig(), mgr.GetHTTPClient())
	if err != nil {
		return nil, err
	}
	set := &replicas.Set{Leases: coordination.Leases(c.options.SystemNamespace), Identity: process, Duration: c.options.LeaseDuration / 2, Changed: func() {
		select {
		case rebalanced <- event.GenericEvent{Object: &v1alpha1.WorkloadCluster{}}:
		default:
		}
	}}
	c.owns = set.Owns
	return rebalanced, mgr.Add(set)
}

func (c *connector) Reconcile(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
	if !c.owns(request.String()) {
		c.sessions.stop(request.NamespacedName)
		return reconcile.Result{}, nil
	}
	var cluster v1alpha1.WorkloadCluster
	if err := c.hub.Get(ctx, request.NamespacedName, &cluster); err != nil {
		if apierrors.IsNotFound(err) {
			c.sessions.stop(request.NamespacedName)
		}
		return reconcile.Result{}, client.IgnoreNotFound(err)
	}
	policies, err := c.policiesOf(ctx, &cluster)
	if err != nil {
		return reconcile.Result{}, err
	}
	seen := c.connect(ctx, &cluster, policy.Effective(cluster.Namespace, policies))
	if errors.Is(seen.unreadable, source.ErrNotSynced) {
		return reconcile.Result{}, nil
	}
	status := statusOf(&cluster, seen, time.Now())
	if !equality.Semantic.DeepEqual(status, cluster.Status) {
		cluster.Status = status
		if err := c.hub.Status().Update(ctx, &cluster); client.IgnoreNotFound(err) != nil && !isStaleWrite(err) {
			return reconcile.Result{}, fmt.Errorf("writing the status of cluster %s: %w", request, err)
		}
	}
	return reconcile.Result{}, seen.unreadable
}

// policiesOf returns those that select a cluster. One that cannot be read selects nothing: the defaults write least.
func (c *connector) policiesOf(ctx context.Context, cluster *v1alpha1.WorkloadCluster) (matching []v1alpha1.FleetPolicy, err error) {
	scopes := Scopes{Hub: c.hub, SystemNamespace: c.options.SystemNamespace}
	for _, namespace := range slices.Compact([]string{cluster.Namespace, cmp.Or(scopes.SystemNamespace, cluster.Namespace)}) {
		var policies v1alpha1.FleetPolicyList
		if err := c.hub.List(ctx, &policies, client.InNamespace(namespace)); err != nil {
			return nil, fmt.Errorf("listing FleetPolicies: %w", err)
		}
		for _, p := range policies.Items {
			selects, err := scopes.Selector(ctx, namespace, &p.Spec.Scope)
			if _, invalid := errors.AsType[ScopeError](err); err != nil && !invalid {
				return nil, err
			} else if err == nil && selects(cluster) {
				matching = append(matching, p)
			}
		}
	}
	return matching, nil
}

// connect starts, replaces or stops the cluster's session, and returns what it saw.
func (c *connector) connect(ctx context.Context, cluster *v1alpha1.WorkloadCluster, effective v1alpha1.EffectivePolicy) observation {
	key := client.ObjectKeyFromObject(cluster)
	seen := observation{policy: effective}
	want, running := c.sessions.settings(key)
	want.policy, want.leaseNamespace = effective.StackSettings, cmp.Or(cluster.Annotations[v1alpha1.LeaseNamespaceAnnotation], lease.DefaultNamespace)

	seen.source, seen.unreadable = c.finder.Find(ctx, key)
	present := seen.source != nil && seen.source.Unused == ""
	if present && seen.source.SecretVersion != want.secretVersion {
		var secret corev1.Secret
		if err := c.secrets.Get(ctx, client.ObjectKey{Namespace: key.Namespace, Name: seen.source.SecretName}, &secret); err != nil {
			seen.unreadable = fmt.Errorf("reading Secret %s: %w", seen.source.SecretName, err)
		} else {
			want.credentials, seen.invalid = c.loadKubeconfig(&secret, seen.source)
		}
	}
	if present {
		seen.invalid = cmp.Or(seen.invalid, checkLeaseNamespace(want.leaseNamespace))
		want.sourcePaused = seen.source.Paused
	}
	want.paused = cluster.Spec.Paused || want.sourcePaused

	// In doubt, a session goes on with the credentials that it has.
	if inDoubt := seen.unreadable != nil; (inDoubt && running) || (!inDoubt && present && seen.invalid == nil) {
		seen.session = c.sessions.ensure(key, want, &cluster.Status).snapshot()
	} else {
		c.sessions.stop(key)
	}
	seen.paused, seen.sourcePaused = want.paused, want.sourcePaused
	return seen
}

func (c *connector) loadKubeconfig(secret *corev1.Secret, found *source.Source) (credentials, error) {
	permits := kubeconfig.Permits{InsecureTLS: c.options.AllowInsecureTLS}
	if secret.Namespace == c.options.SystemNamespace || slices.Contains(c.options.AllowExecIn, secret.Namespace) {
		permits.Exec = c.options.AllowExec
	}
	config, err := loadKubeconfig(secret, found.Keys, permits)
	if err != nil {
		return credentials{}, err
	}
	return credentials{
		config: config, digest: kubeconfig.DigestWithoutToken(config), secretVersion: found.SecretVersion,
		renewal: renewal{secret: client.ObjectKeyFromObject(secret), at: account.RenewTime(secret)},
	}, nil
}

func checkLeaseNamespace(name string) error {
	if len(validation.IsDNS1123Label(name)) > 0 {
		return fmt.Errorf("the annotation %s is %q: it must be the name of a namespace", v1alpha1.LeaseNamespaceAnnotation, name)
	}
	return nil
}
