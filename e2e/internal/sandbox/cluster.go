package sandbox

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"syscall"
	"time"

	corev1 "k8s.io/api/core/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/kubernetes"
	clientgoscheme "k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/daemonfleet/daemonfleet/apis/v1alpha1"
	"github.com/daemonfleet/daemonfleet/e2e/internal/kubelet"
	"github.com/daemonfleet/daemonfleet/e2e/internal/programs"
)

// User is an account that every cluster has.
type User string

const (
	// Admin may do anything.
	Admin User = "admin"
	// Controller may do anything, and its writes are audited.
	Controller User = "daemonfleet"
	// Limited has only the rights that are bound to it, and its writes are audited.
	Limited User = "limited"
)

const startTimeout = 3 * time.Minute

var scheme = func() *runtime.Scheme {
	s := runtime.NewScheme()
	utilruntime.Must(errors.Join(clientgoscheme.AddToScheme(s), apiextensionsv1.AddToScheme(s), v1alpha1.AddToScheme(s)))
	return s
}()

// Cluster is an API server, and for a workload cluster what makes pods run.
type Cluster struct {
	Name string
	// Address is the API server's host and port.
	Address string
	// Config, Client and Clientset are the administrator's.
	Config    *rest.Config
	Client    client.WithWatch
	Clientset kubernetes.Interface
	// Kubelets play a workload cluster's nodes.
	*kubelet.Kubelets

	sandbox *Sandbox
	server  *apiServer
	// Scheduler is set for a workload cluster.
	Scheduler         *Process
	controllerManager *Process
	// auditStart is the size of the server's audit log when the cluster began.
	auditStart int64
}

// StartHub starts a cluster that is only an API server. An empty version is the sandbox's.
func (s *Sandbox) StartHub(ctx context.Context, name string, version programs.Version) (*Cluster, error) {
	return s.startCluster(ctx, name, serverKind{version: cmp.Or(version, s.Version)})
}

// startCluster borrows an API server, or starts one if none is idle.
func (s *Sandbox) startCluster(ctx context.Context, name string, kind serverKind) (_ *Cluster, err error) {
	server := s.host.idle.take(kind)
	if server == nil {
		if server, err = s.host.newServer(ctx, kind); err != nil {
			return nil, err
		}
	}
	s.borrow(server)
	c := &Cluster{Name: name, Address: server.address, sandbox: s, server: server}
	for _, user := range []User{Admin, Controller, Limited} {
		err = errors.Join(err, clientcmd.WriteToFile(*c.Kubeconfig(c.Token(user)), c.KubeconfigFile(user)))
	}
	if err := errors.Join(err, c.connect(c.ConfigFor(Admin))); err != nil {
		return nil, err
	}
	if audit, err := os.Stat(server.auditLog()); err == nil {
		c.auditStart = audit.Size()
	}
	if server.original != nil {
		return c, nil
	}
	if err := c.StartAPIServer(ctx); err != nil {
		return nil, err
	}
	if kind.installer != "" {
		if out, err := exec.CommandContext(ctx, kind.installer, "install", "--crds-only", "--kubeconfig="+c.KubeconfigFile(Admin)).CombinedOutput(); err != nil {
			return nil, fmt.Errorf("daemonfleet install: %w: %s", err, out)
		}
	}
	original, err := s.host.etcd.read(ctx, server.prefix())
	if err == nil {
		server.original = original
	}
	return c, err
}

// Attach returns a cluster that runs elsewhere, whose kubeconfig is NAME-admin.kubeconfig
// in a folder. Only its clients and Kubectl work.
func Attach(dir, name string) (*Cluster, error) {
	c := &Cluster{Name: name, sandbox: &Sandbox{Dir: dir, programs: programs.Paths{programs.Kubectl: "kubectl"}}}
	config, err := clientcmd.BuildConfigFromFlags("", c.KubeconfigFile(Admin))
	if err != nil {
		return nil, err
	}
	config.QPS = -1
	return c, c.connect(config)
}

func (c *Cluster) connect(config *rest.Config) (err error) {
	c.Config = config
	if c.Client, err = client.NewWithWatch(config, client.Options{Scheme: scheme}); err == nil {
		c.Clientset, err = kubernetes.NewForConfig(config)
	}
	return err
}

// StartAPIServer starts the API server, at first or after StopAPIServer, and waits for it.
func (c *Cluster) StartAPIServer(ctx context.Context) error {
	if err := c.server.start(); err != nil {
		return err
	}
	return c.await(ctx, "the API server", c.server.process, func(ctx context.Context) error {
		err := c.Clientset.CoreV1().RESTClient().Get().AbsPath("/readyz").Do(ctx).Error()
		for _, name := range []string{metav1.NamespacePublic, corev1.NamespaceNodeLease, metav1.NamespaceDefault} {
			if err == nil {
				err = c.Client.Get(ctx, client.ObjectKey{Name: name}, &corev1.Namespace{})
			}
		}
		return err
	})
}

// await polls until ready returns nil, and gives up if the process ends.
func (c *Cluster) await(ctx context.Context, what string, p *Process, ready func(context.Context) error) error {
	var last error
	if wait.PollUntilContextTimeout(ctx, 200*time.Millisecond, startTimeout, true, func(ctx context.Context) (bool, error) {
		last = ready(ctx)
		return last == nil || p.Ended(), nil
	}) != nil || last != nil {
		return fmt.Errorf("waiting for %s of %s: %w\n%s", what, c.Name, errors.Join(ctx.Err(), last), p.Tail(15))
	}
	return nil
}

// StopAPIServer kills the API server, so that connections are refused.
func (c *Cluster) StopAPIServer() { c.server.process.End(syscall.SIGKILL) }

// Hang freezes the API server: it accepts connections and never answers.
func (c *Cluster) Hang() {
	c.server.hung = true
	c.server.process.Signal(syscall.SIGSTOP)
}

// Resume ends Hang.
func (c *Cluster) Resume() {
	c.server.hung = false
	c.server.process.Signal(syscall.SIGCONT)
}

// Token returns a user's bearer token.
func (c *Cluster) Token(user User) string { return c.server.token(user) }

// ConfigFor returns a user's client configuration.
func (c *Cluster) ConfigFor(user User) *rest.Config {
	return &rest.Config{
		Host: "https://" + c.Address, BearerToken: c.Token(user), QPS: -1, WarningHandler: rest.NoWarnings{},
		TLSClientConfig: rest.TLSClientConfig{CAData: c.sandbox.PKI().CA},
	}
}

// Kubeconfig returns one that logs in with the token. All its entries have the cluster's name.
func (c *Cluster) Kubeconfig(token string) *clientcmdapi.Config {
	return &clientcmdapi.Config{
		Clusters:       map[string]*clientcmdapi.Cluster{c.Name: {Server: "https://" + c.Address, CertificateAuthorityData: c.sandbox.PKI().CA}},
		AuthInfos:      map[string]*clientcmdapi.AuthInfo{c.Name: {Token: token}},
		Contexts:       map[string]*clientcmdapi.Context{c.Name: {Cluster: c.Name, AuthInfo: c.Name}},
		CurrentContext: c.Name,
	}
}

// KubeconfigFile returns the path of a user's kubeconfig.
func (c *Cluster) KubeconfigFile(user User) string {
	return c.sandbox.path(fmt.Sprintf("%s-%s.kubeconfig", c.Name, user))
}

// Kubectl runs kubectl as the administrator, and returns all that it prints.
func (c *Cluster) Kubectl(ctx context.Context, stdin string, args ...string) (string, error) {
	args = append([]string{"--kubeconfig=" + c.KubeconfigFile(Admin), "--cache-dir=" + c.sandbox.path("kubectl")}, args...)
	cmd := exec.CommandContext(ctx, c.sandbox.programs[programs.Kubectl], args...)
	cmd.Stdin, cmd.Env = bytes.NewBufferString(stdin), append(os.Environ(), "GOGC=off", "GOMAXPROCS=1") // Hundreds run, each for a moment.
	out, err := cmd.CombinedOutput()
	if err != nil {
		err = fmt.Errorf("kubectl %v: %w: %s", args[2:], err, out)
	}
	return string(out), err
}
