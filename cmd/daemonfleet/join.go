package main

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"net"
	"net/url"
	"strings"
	"time"

	"github.com/spf13/cobra"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	metavalidation "k8s.io/apimachinery/pkg/apis/meta/v1/validation"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/daemonfleet/daemonfleet/apis/v1alpha1"
	"github.com/daemonfleet/daemonfleet/internal/account"
)

// requestTimeout keeps a command from hanging on a cluster that does.
const requestTimeout = 30 * time.Second

type joinOptions struct {
	hub                                 hubFlags
	kubeconfig, context, server, output string
	namespace                           string
	labels                              map[string]string
	wide                                bool
	lifetime                            time.Duration
}

func newJoinCommand(hub hubFlags) *cobra.Command {
	j := joinOptions{hub: hub}
	cmd := &cobra.Command{
		Use:   "join NAME --cluster-kubeconfig FILE",
		Short: "Add a cluster: make an account there, and store its kubeconfig at the hub",
		Example: `  daemonfleet join berlin --cluster-kubeconfig ~/.kube/config --cluster-context berlin --label tier=edge
  daemonfleet join berlin --cluster-kubeconfig berlin.yaml --wide -o yaml | kubeseal`,
		Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error { return j.run(cmd, args[0]) },
	}
	f := cmd.Flags()
	f.StringVar(&j.kubeconfig, "cluster-kubeconfig", "", "an administrator's kubeconfig for the cluster; it is not stored")
	f.StringVar(&j.context, "cluster-context", "", "the context in it; the default is the current one")
	f.StringVar(&j.namespace, "cluster-namespace", "", "the namespace there for the account and the Lease; the default is that of the last join, or else kube-system")
	f.StringVar(&j.server, "server", "", "the cluster's address as the hub reaches it; the default is the kubeconfig's")
	f.StringToStringVar(&j.labels, "label", nil, "a label for the cluster, as KEY=VALUE; may be repeated")
	f.BoolVar(&j.wide, "wide", false, "also allow shipping RBAC, CRDs and any other kind, which amounts to cluster-admin")
	f.DurationVar(&j.lifetime, "token-lifetime", account.DefaultLifetime,
		"how long each token lasts; the cluster may stay offline for two thirds of it. 0 never expires, and is the default with --output")
	f.StringVarP(&j.output, "output", "o", "", `"yaml" prints the Secret instead of storing it`)
	require(cmd, "cluster-kubeconfig")
	return cmd
}

func (j *joinOptions) validate(name string) error {
	address, err := url.Parse(cmp.Or(j.server, "https://unset"))
	switch problems := validation.IsDNS1123Subdomain("daemonfleet-" + name); {
	case len(problems) > 0 || len(validation.IsDNS1123Subdomain(name)) > 0:
		return fmt.Errorf("the name %q must be of lower-case letters, digits, '-' and '.', and begin and end with a letter or digit", name)
	case j.namespace != "" && len(validation.IsDNS1123Label(j.namespace)) > 0:
		return fmt.Errorf("--cluster-namespace is %q: it must be of lower-case letters, digits and '-', and begin and end with a letter or digit", j.namespace)
	case j.lifetime != 0 && j.lifetime < account.MinLifetime:
		return fmt.Errorf("--token-lifetime is %s: it must be at least %s, or 0", j.lifetime, account.MinLifetime)
	case j.output != "" && j.output != "yaml":
		return fmt.Errorf("--output is %q: it must be yaml", j.output)
	case err != nil || address.Scheme != "https" || address.Host == "":
		return fmt.Errorf("--server is %q: it must be like https://10.0.0.1:6443", j.server)
	}
	return metavalidation.ValidateLabels(j.labels, field.NewPath("--label")).ToAggregate()
}

func (j *joinOptions) run(cmd *cobra.Command, name string) error {
	ctx := cmd.Context()
	if j.output != "" && !cmd.Flags().Changed("token-lifetime") { // A tool that keeps the Secret as it is in Git would undo each renewal.
		j.lifetime = 0
	}
	if err := j.validate(name); err != nil {
		return err
	}
	config, entry, err := loadClusterKubeconfig(j.kubeconfig, j.context)
	if err != nil {
		return fmt.Errorf("--cluster-kubeconfig %q: %w", j.kubeconfig, err)
	}
	secret := &corev1.Secret{
		TypeMeta:   metav1.TypeMeta{APIVersion: "v1", Kind: "Secret"},
		ObjectMeta: metav1.ObjectMeta{Namespace: j.hub.namespace(), Name: name + "-kubeconfig"},
	}
	var hub client.Client
	if j.output == "" {
		if hub, err = j.hub.client(); err != nil {
			return err
		}
		if err := checkFree(ctx, hub, secret, name); err != nil {
			return err
		}
	}
	if j.namespace != "" {
		metav1.SetMetaDataAnnotation(&secret.ObjectMeta, v1alpha1.LeaseNamespaceAnnotation, j.namespace)
	}
	if err := j.makeCredentials(cmd, name, config, entry, secret); err != nil {
		return err
	}
	if hub == nil {
		var out bytes.Buffer
		err := writeYAML(&out, []*corev1.Secret{secret})
		_, writeErr := out.WriteTo(cmd.OutOrStdout())
		return errors.Join(err, writeErr)
	}
	if secret.ResourceVersion == "" {
		err = hub.Create(ctx, secret)
	} else {
		err = hub.Update(ctx, secret)
	}
	if err != nil {
		return fmt.Errorf("storing Secret %s at the hub; the account is made, so join again: %w", secret.Name, err)
	}
	fmt.Fprintf(cmd.OutOrStdout(), "%s has joined. See: kubectl get workloadcluster %[1]s -n %s -o wide\n", name, secret.Namespace)
	return nil
}

// makeCredentials makes the account, and puts its kubeconfig into secret. If that fails, a new account is taken back.
func (j *joinOptions) makeCredentials(cmd *cobra.Command, name string, admin *rest.Config, entry *clientcmdapi.Cluster, secret *corev1.Secret) (err error) {
	ctx := cmd.Context()
	version, err := serverVersion(ctx, admin)
	if err != nil {
		return fmt.Errorf("the cluster in %s does not answer: %w", j.kubeconfig, err)
	}
	if warning := workloadVersionWarning(version); warning != "" {
		cmd.PrintErrln("warning:", warning)
	}
	made := clusterAccount{namespace: account.Namespace(secret), name: "daemonfleet-" + name}
	if made.cluster, err = newClient(admin); err != nil {
		return err
	}
	existed, err := made.exists(ctx)
	if err != nil {
		return fmt.Errorf("reading ClusterRole %s in the cluster, which takes an administrator: %w", made.name, err)
	}
	defer func() {
		if err != nil && !existed {
			err = errors.Join(err, made.revoke(context.WithoutCancel(ctx)))
		}
	}()
	if err := made.ensure(ctx, j.wide); err != nil {
		return err
	}
	token, err := j.makeToken(cmd, made, admin, secret)
	if err != nil {
		return err
	}
	if entry.Server = cmp.Or(j.server, entry.Server); entry.InsecureSkipTLSVerify {
		if entry.CertificateAuthorityData, err = made.authority(ctx); err != nil {
			return err
		}
		entry.InsecureSkipTLSVerify = false
		cmd.PrintErrln("warning: the kubeconfig skips the check of the server's certificate, so the hub will trust the CA that the cluster has just named")
	}
	if isLoopback(entry.Server) {
		cmd.PrintErrf("warning: %s is a loopback address, which a controller in a pod cannot reach: --server gives another\n", entry.Server)
	}
	try := func() error {
		return cmp.Or(j.fill(secret, name, entry, token), tryCredentials(ctx, secret, made.cluster))
	}
	if err = try(); isUntrusted(err) && j.server != "" {
		// The kubeconfig's CA is that of a proxy, which --server goes round.
		if entry.CertificateAuthorityData, err = made.authority(ctx); err == nil {
			entry.TLSServerName = ""
			err = try()
		}
	}
	if isUnreachable(err) && j.server != "" {
		cmd.PrintErrf("warning: %s cannot be reached from here, so the new credentials are untried: see whether the WorkloadCluster connects\n", entry.Server)
		return nil
	}
	return err
}

// makeToken returns a token of the account, and notes on the Secret how it is to be renewed.
func (j *joinOptions) makeToken(cmd *cobra.Command, made clusterAccount, admin *rest.Config, secret *corev1.Secret) (string, error) {
	metav1.SetMetaDataAnnotation(&secret.ObjectMeta, account.NameAnnotation, made.name)
	if j.lifetime == 0 {
		for _, key := range []string{account.LifetimeAnnotation, account.RenewAnnotation, account.ExpiresAnnotation} {
			delete(secret.Annotations, key)
		}
		lasting, err := made.lastingToken(cmd.Context())
		if err != nil {
			return "", err
		}
		return string(lasting.Data[corev1.ServiceAccountTokenKey]), nil
	}
	core, err := corev1client.NewForConfig(admin)
	if err != nil {
		return "", err
	}
	secret.Annotations[account.LifetimeAnnotation] = j.lifetime.String()
	token, life, err := account.NewToken(cmd.Context(), core, secret)
	if err != nil {
		return "", fmt.Errorf("asking the cluster for a token of %s/%s: %w", made.namespace, made.name, err)
	}
	if life < j.lifetime-time.Minute {
		cmd.PrintErrf("warning: the cluster's tokens last only %s, so it must join again if it is offline for %s; with --token-lifetime 0 it need not\n", life.Round(time.Minute), (life * 2 / 3).Round(time.Minute))
	}
	return token, nil
}

// checkFree reads the Secret of an earlier join into secret, and refuses one that someone else has made.
func checkFree(ctx context.Context, hub client.Client, secret *corev1.Secret, name string) error {
	var other corev1.Secret
	if hub.Get(ctx, client.ObjectKey{Namespace: secret.Namespace, Name: name}, &other) == nil && other.Labels[v1alpha1.ClusterLabel] == "true" {
		return fmt.Errorf("the Secret %s already registers a cluster of that name: delete it, or choose another name", name)
	}
	if err := hub.Get(ctx, client.ObjectKeyFromObject(secret), secret); client.IgnoreNotFound(err) != nil {
		return fmt.Errorf("reading Secret %s at the hub: %w", secret.Name, err)
	}
	if secret.ResourceVersion != "" && secret.Annotations[account.NameAnnotation] == "" {
		return fmt.Errorf("the Secret %s was not made by join, and is left alone: delete it, or choose another name", secret.Name)
	}
	return nil
}

func (j *joinOptions) fill(secret *corev1.Secret, name string, server *clientcmdapi.Cluster, token string) error {
	data, err := clientcmd.Write(clientcmdapi.Config{
		Clusters:  map[string]*clientcmdapi.Cluster{name: server},
		AuthInfos: map[string]*clientcmdapi.AuthInfo{name: {Token: token}},
		Contexts:  map[string]*clientcmdapi.Context{name: {Cluster: name, AuthInfo: name}}, CurrentContext: name,
	})
	secret.Data = map[string][]byte{"kubeconfig": data}
	metav1.SetMetaDataLabel(&secret.ObjectMeta, v1alpha1.ClusterLabel, "true")
	maps.Copy(secret.Labels, j.labels)
	return err
}

func isLoopback(server string) bool {
	address, err := url.Parse(server)
	if err != nil {
		return false
	}
	ip := net.ParseIP(address.Hostname())
	return strings.EqualFold(address.Hostname(), "localhost") || ip.IsLoopback() || ip.IsUnspecified()
}
