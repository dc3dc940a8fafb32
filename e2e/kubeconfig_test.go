package e2e

import (
	"bytes"
	"cmp"
	"context"
	"crypto/tls"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"github.com/daemonfleet/daemonfleet/apis/v1alpha1"
	"github.com/daemonfleet/daemonfleet/e2e/internal/sandbox"
)

// TestKubeconfigForms shows that the forms which pass screening really connect.
// The wording of each refusal is tested beside the code that refuses.
func TestKubeconfigForms(t *testing.T) {
	w := newWorld(t)
	target, pki := w.hub, w.box.PKI()
	token := target.Token(sandbox.Controller)
	login := filepath.Join(t.TempDir(), "login")
	w.must(os.WriteFile(login, fmt.Appendf(nil, `#!/bin/sh
touch "$0.ran"
echo '{"apiVersion":"client.authentication.k8s.io/v1beta1","kind":"ExecCredential","status":{"token":"%s"}}'`, token), 0o700))
	w.run("--allow-exec="+login, "--allow-insecure-tls")
	certificate, key, err := pki.ClientCert(time.Now().Add(time.Hour))
	w.must(err)
	gateway := w.gateway(target, "/k8s/clusters/c-m-fake")
	proxy, tunnels := w.tunnel(target.Address)
	stranger, err := sandbox.NewPKI()
	w.must(err)

	type form struct {
		edit      func(*clientcmdapi.Cluster, *clientcmdapi.AuthInfo)
		save      func([]byte) []byte
		key       string
		namespace string
		reason    string
		words     string
	}
	byProgram := func(_ *clientcmdapi.Cluster, u *clientcmdapi.AuthInfo) {
		*u = clientcmdapi.AuthInfo{Exec: &clientcmdapi.ExecConfig{APIVersion: "client.authentication.k8s.io/v1beta1", Command: login, ProvideClusterInfo: true}}
	}
	check := func(t *testing.T, name string, f form) {
		w, config := w.in(t), target.Kubeconfig(token)
		if f.edit != nil {
			f.edit(config.Clusters["hub"], config.AuthInfos["hub"])
		}
		data, err := clientcmd.Write(*config)
		w.must(err)
		if f.save != nil {
			data = f.save(data)
		}
		secret := w.secret(name, target, token)
		secret.Namespace, secret.Data = cmp.Or(f.namespace, fleetNamespace), map[string][]byte{cmp.Or(f.key, "kubeconfig"): data}
		w.store(secret)
		cluster := w.awaitCluster(client.ObjectKey{Namespace: secret.Namespace, Name: name}, "has a verdict", func(c *v1alpha1.WorkloadCluster) error {
			return hasCondition(c.Status.Conditions, v1alpha1.ConnectedCondition, cmp.Or(f.reason, v1alpha1.ConnectedReason), f.words)
		})
		w.must(want("the token is in status", strings.Contains(fmt.Sprint(cluster), token), false))
		w.must(w.hub.Client.Delete(t.Context(), secret))
	}

	t.Run("exec outside the system namespace", func(t *testing.T) {
		check(t, "tenant", form{edit: byProgram, reason: v1alpha1.InvalidKubeconfigReason, words: "--allow-exec"})
		if _, err := os.Stat(login + ".ran"); !errors.Is(err, os.ErrNotExist) {
			t.Error("the program was run")
		}
	})
	for name, f := range map[string]form{
		"exec":     {edit: byProgram, namespace: "daemonfleet-system"},
		"only-key": {key: "anything"},
		"certificate": {key: "admin.conf", edit: func(_ *clientcmdapi.Cluster, u *clientcmdapi.AuthInfo) {
			*u = clientcmdapi.AuthInfo{ClientCertificateData: certificate, ClientKeyData: key}
		}},
		"certificate-and-token": {key: "value.yaml", edit: func(_ *clientcmdapi.Cluster, u *clientcmdapi.AuthInfo) {
			u.ClientCertificateData, u.ClientKeyData = certificate, key
		}},
		"server-with-a-path": {edit: func(c *clientcmdapi.Cluster, _ *clientcmdapi.AuthInfo) { c.Server = gateway }},
		"proxy":              {edit: func(c *clientcmdapi.Cluster, _ *clientcmdapi.AuthInfo) { c.ProxyURL = proxy }},
		"server-name":        {edit: func(c *clientcmdapi.Cluster, _ *clientcmdapi.AuthInfo) { c.TLSServerName = sandbox.ServerName }},
		"insecure": {edit: func(c *clientcmdapi.Cluster, _ *clientcmdapi.AuthInfo) {
			c.InsecureSkipTLSVerify, c.CertificateAuthorityData = true, nil
		}},
		"json": {save: func(data []byte) []byte { data, _ = yaml.YAMLToJSON(data); return data }},
		"from-windows": {save: func(data []byte) []byte {
			return append([]byte("\ufeff"), bytes.ReplaceAll(data, []byte("\n"), []byte("\r\n"))...)
		}},
		"lone-context": {save: func(data []byte) []byte { return bytes.Replace(data, []byte("current-context: hub\n"), nil, 1) }},
		"encoded-twice": {
			save:   func(data []byte) []byte { return base64.StdEncoding.AppendEncode(nil, data) },
			reason: v1alpha1.InvalidKubeconfigReason, words: "Secret encoded-twice-kubeconfig, key kubeconfig: it is base64-encoded twice",
		},
		"wrong-server-name": {
			edit:   func(c *clientcmdapi.Cluster, _ *clientcmdapi.AuthInfo) { c.TLSServerName = "other.test" },
			reason: v1alpha1.UnreachableReason, words: "tls-server-name",
		},
		"wrong-ca": {
			edit:   func(c *clientcmdapi.Cluster, _ *clientcmdapi.AuthInfo) { c.CertificateAuthorityData = stranger.CA },
			reason: v1alpha1.UnreachableReason, words: "certificate-authority-data",
		},
		"own-loopback": {
			edit:   func(c *clientcmdapi.Cluster, _ *clientcmdapi.AuthInfo) { c.Server = "https://" + sandbox.FreeAddress() },
			reason: v1alpha1.UnreachableReason, words: "loopback address is the controller's own",
		},
		"server-that-echoes": {
			edit: func(c *clientcmdapi.Cluster, _ *clientcmdapi.AuthInfo) {
				c.Server = strings.Replace(gateway, "c-m-fake", "other", 1)
			},
			reason: v1alpha1.UnreachableReason, words: "[redacted]",
		},
	} {
		t.Run(name, func(t *testing.T) { check(t, name, f) })
	}
	w.must(want("the proxy was used", tunnels.Load() > 0, true))
}

// gateway serves a cluster under a path, as Rancher does. Other paths get an
// error that repeats the request's credentials.
func (w *world) gateway(c *sandbox.Cluster, path string) string {
	mux := http.NewServeMux()
	mux.Handle(path+"/", http.StripPrefix(path, w.reverseProxy(c)))
	mux.HandleFunc("/", func(rw http.ResponseWriter, r *http.Request) {
		http.Error(rw, "no route for "+r.Header.Get("Authorization"), http.StatusBadGateway)
	})
	return w.serveTLS(mux) + path
}

// reverseProxy passes requests on to a cluster, with the credentials that they have.
func (w *world) reverseProxy(c *sandbox.Cluster) http.Handler {
	backend, err := url.Parse(c.Config.Host)
	w.must(err)
	proxy := httputil.NewSingleHostReverseProxy(backend)
	proxy.Transport, err = rest.TransportFor(rest.AnonymousClientConfig(c.Config))
	w.must(err)
	proxy.FlushInterval, proxy.ErrorLog = -1, log.New(io.Discard, "", 0)
	return proxy
}

// serveTLS starts a server that the sandbox's authority vouches for, and returns its URL.
func (w *world) serveTLS(handler http.Handler) string {
	pair, err := tls.X509KeyPair(w.box.PKI().ServerCert, w.box.PKI().ServerKey)
	w.must(err)
	server := httptest.NewUnstartedServer(handler)
	server.EnableHTTP2, server.TLS = true, &tls.Config{Certificates: []tls.Certificate{pair}}
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	server.Config.BaseContext = func(net.Listener) context.Context { return w.Context() }
	server.StartTLS()
	w.Cleanup(func() { server.CloseClientConnections(); server.Close() })
	return server.URL
}

// tunnel starts an HTTP proxy that connects to one address only.
func (w *world) tunnel(address string) (string, *atomic.Int32) {
	var used atomic.Int32
	server := httptest.NewServer(http.HandlerFunc(func(rw http.ResponseWriter, r *http.Request) {
		far, err := new(net.Dialer).DialContext(r.Context(), "tcp", address)
		if err != nil {
			return
		}
		defer far.Close()
		near, _, err := http.NewResponseController(rw).Hijack()
		if err != nil {
			return
		}
		defer near.Close()
		used.Add(1)
		fmt.Fprint(near, "HTTP/1.1 200 OK\r\n\r\n")
		go func() { _, _ = io.Copy(near, far) }()
		_, _ = io.Copy(far, near)
	}))
	w.Cleanup(server.Close)
	return server.URL, &used
}
