package sandbox

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net"
	"os"
	"slices"
	"strings"
	"sync"
	"syscall"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/daemonfleet/daemonfleet/apis/v1alpha1"
	"github.com/daemonfleet/daemonfleet/e2e/internal/programs"
)

// Starting an API server costs more than most scenarios do. So each is lent to one scenario
// after another, and between two, all that it has stored is put back as it was, in etcd.

// restoreTimeout bounds that. A server that takes longer is not lent again.
const restoreTimeout = time.Minute

// serverKind is what a borrower asks for.
type serverKind struct {
	version programs.Version
	// installer is the daemonfleet whose CRDs it has, if any.
	installer string
}

// apiServer is one kube-apiserver, with its own part of etcd.
type apiServer struct {
	serverKind
	host            *Sandbox
	programs        programs.Paths
	id              string
	address, secret string
	process         *Process
	// original is what it had stored when it was first lent.
	original contents
	hung     bool
}

// idleServers are those that wait for a borrower, the longest idle first.
type idleServers struct {
	mu   sync.Mutex
	list []*apiServer
}

func (i *idleServers) take(kind serverKind) *apiServer {
	i.mu.Lock()
	defer i.mu.Unlock()
	at := slices.IndexFunc(i.list, func(server *apiServer) bool { return server.serverKind == kind })
	if at < 0 {
		return nil
	}
	server := i.list[at]
	i.list = slices.Delete(i.list, at, at+1)
	return server
}

// giveBack makes a server idle, or else ends it. Its borrower's processes must have ended.
func (a *apiServer) giveBack() {
	ctx, cancel := context.WithTimeout(a.host.lifetime, restoreTimeout)
	defer cancel()
	inDemand := a.version == a.host.Version // An idle server is not free.
	if a.original == nil || a.hung || a.process.Ended() || !inDemand || a.host.etcd.restore(ctx, a.prefix(), a.original) != nil {
		if a.process != nil {
			a.process.End(syscall.SIGKILL)
		}
		return
	}
	idle := &a.host.idle
	idle.mu.Lock()
	defer idle.mu.Unlock()
	idle.list = append(idle.list, a)
}

// newServer prepares one. It does not start it.
func (s *Sandbox) newServer(ctx context.Context, kind serverKind) (_ *apiServer, err error) {
	a := &apiServer{serverKind: kind, host: s, address: FreeAddress(), secret: rand.Text()}
	_, port, _ := net.SplitHostPort(a.address)
	a.id = "apiserver-" + port
	if a.programs, err = programs.ControlPlane(ctx, os.Stderr, kind.version); err != nil {
		return nil, err
	}
	tokens := fmt.Sprintf("%s,%s,1,system:masters\n%s,%s,2,system:masters\n%s,%s,3\n", a.token(Admin), Admin, a.token(Controller), Controller, a.token(Limited), Limited)
	return a, errors.Join(s.write(a.id+".tokens", []byte(tokens)), s.write(a.id+".audit-policy", []byte(auditPolicy)))
}

func (a *apiServer) token(user User) string { return string(user) + "-" + a.secret }
func (a *apiServer) prefix() string         { return "/" + a.id }
func (a *apiServer) auditLog() string       { return a.host.path(a.id + ".audit") }

func (a *apiServer) start() (err error) {
	s := a.host
	_, port, _ := net.SplitHostPort(a.address)
	a.process, err = s.startComponent(a.id, a.programs[programs.APIServer],
		"--etcd-servers="+string(s.etcd), "--etcd-prefix="+a.prefix(),
		"--bind-address=127.0.0.1", "--advertise-address=127.0.0.1", "--secure-port="+port,
		"--endpoint-reconciler-type=none", "--kubelet-preferred-address-types=InternalIP",
		"--tls-cert-file="+s.path("tls.crt"), "--tls-private-key-file="+s.path("tls.key"), "--client-ca-file="+s.path("ca.crt"),
		"--token-auth-file="+s.path(a.id+".tokens"), "--authorization-mode=RBAC",
		"--service-account-issuer=https://"+ServerName, "--service-account-key-file="+s.path("tls.key"),
		"--service-account-signing-key-file="+s.path("tls.key"), "--service-cluster-ip-range=10.96.0.0/16",
		"--audit-policy-file="+s.path(a.id+".audit-policy"), "--audit-log-path="+a.auditLog(), "--audit-log-maxsize=100000",
		"--allow-privileged", "--enable-priority-and-fairness=false", "--etcd-count-metric-poll-period=0", "--watch-cache-sizes="+uncached())
	return err
}

// cachedKinds are the built-in ones that daemonfleet watches. They keep their watch caches, whose lag it must cope with.
var cachedKinds = []string{"Pod", "Node", "DaemonSet", "ControllerRevision", "Secret", "Namespace"}

// uncached turns off the watch caches of all others, which are most of what an idle server costs.
func uncached() string {
	sizes := sets.New[string]()
	for kind := range scheme.AllKnownTypes() {
		object, _ := scheme.New(kind)
		if _, stored := object.(metav1.Object); stored && kind.Group != v1alpha1.GroupVersion.Group && !slices.Contains(cachedKinds, kind.Kind) {
			plural, _ := meta.UnsafeGuessKindToResource(kind)
			sizes.Insert(plural.GroupResource().String() + "#0")
		}
	}
	return strings.Join(sets.List(sizes), ",")
}
