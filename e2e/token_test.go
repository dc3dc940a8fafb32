package e2e

import (
	"encoding/base64"
	"encoding/json"
	"errors"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/daemonfleet/daemonfleet/apis/v1alpha1"
	"github.com/daemonfleet/daemonfleet/e2e/internal/sandbox"
)

// storedToken returns the token of the cluster shop, and how long it lasts in all. That is zero if it never expires.
func (w *world) storedToken() (token string, life time.Duration) {
	var secret corev1.Secret
	w.must(w.hub.Client.Get(w.Context(), atHub("shop-kubeconfig"), &secret))
	config, err := clientcmd.Load(secret.Data["kubeconfig"])
	w.must(err)
	token = config.AuthInfos["shop"].Token
	var claims struct{ Iat, Exp int64 }
	payload, err := base64.RawURLEncoding.DecodeString(strings.Split(token, ".")[1])
	w.must(errors.Join(err, json.Unmarshal(payload, &claims)))
	return token, time.Duration(claims.Exp-claims.Iat) * time.Second
}

func TestJoinsTokenIsRenewed(t *testing.T) {
	w := newWorld(t, workloads(1, "shop")...)
	shop := w.clusters[0]
	w.run()
	join := []string{"join", "shop", "--cluster-kubeconfig", shop.KubeconfigFile(sandbox.Admin)}
	makeDue := func(w *world) {
		w.kubectl(w.hub, "", "annotate", "secret/shop-kubeconfig", "--overwrite", "daemonfleet.io/token-renews=2020-01-01T00:00:00Z")
	}

	w.step("a printed Secret has a token that lasts, as earlier joins made", func(w *world) {
		printed, _, err := w.command("", append(join, "-o", "yaml")...)
		w.must(err)
		w.kubectl(w.hub, printed, "create", "-f", "-")
		w.install()
		_, life := w.storedToken()
		w.must(want("its life", life, 0))
	})

	w.step("another join brings one that expires, and leaves the old one working", func(w *world) {
		old, _ := w.storedToken()
		w.must(contains("the error", w.exits(1, "", append(join, "--token-lifetime=1m")...), "at least 10m"))
		w.daemonfleet(join...)
		_, life := w.storedToken()
		w.must(want("its life", life, 90*24*time.Hour))
		w.kubectl(shop, "", "get", "nodes", "--token="+old)
		renews, err := time.Parse(time.RFC3339, w.kubectl(w.hub, "", "get", "secret/shop-kubeconfig", "-o", `jsonpath={.metadata.annotations.daemonfleet\.io/token-renews}`))
		w.must(errors.Join(err, want("days until its renewal", time.Until(renews).Round(24*time.Hour), 30*24*time.Hour)))
	})

	w.step("the controller renews it when that is due, and stays connected", func(w *world) {
		old, _ := w.storedToken()
		connections := strings.Count(w.controller.Log(), `"msg":"Connected"`)
		makeDue(w)
		w.eventually("there is a new one", func() error {
			token, life := w.storedToken()
			return errors.Join(want("it is new", token != old, true), want("its life", life, 90*24*time.Hour))
		})
		w.apply(image("agent:2"))
		w.awaitReason(v1alpha1.CompleteReason)
		token, _ := w.storedToken()
		w.must(errors.Join(want("connections", strings.Count(w.controller.Log(), `"msg":"Connected"`), connections), want("the log has it", strings.Contains(w.controller.Log(), token), false)))
	})

	w.step("one that cannot be renewed is told of, long before it expires", func(w *world) {
		rules := w.kubectl(shop, "", "get", "clusterrole/daemonfleet-shop", "-o", "yaml")
		w.kubectl(shop, strings.Replace(rules, "serviceaccounts/token", "serviceaccounts/none", 1), "replace", "-f", "-")
		w.eventually("the right has gone", func() error {
			token, _ := w.storedToken()
			_, err := shop.Kubectl(w.Context(), "", "create", "token", "daemonfleet-shop", "-n", "kube-system", "--token="+token)
			return want("it is refused", err != nil, true)
		})
		makeDue(w)
		w.restart(syscall.SIGTERM) // Otherwise it would wait a minute after its last attempt.
		w.awaitEvent(w.hub, "shop TokenNotRenewed", "expires at 20", "serviceaccounts/token", "daemonfleet join")
	})

	w.step("a kubeconfig that checks no certificate gets the cluster's own CA", func(w *world) {
		config, file := shop.Kubeconfig(shop.Token(sandbox.Admin)), filepath.Join(w.TempDir(), "kubeconfig")
		config.Clusters["shop"].CertificateAuthorityData, config.Clusters["shop"].InsecureSkipTLSVerify = nil, true
		w.must(clientcmd.WriteToFile(*config, file))
		w.kubectl(shop, "", "create", "configmap", "kube-root-ca.crt", "-n", "kube-system", "--from-literal=ca.crt="+string(w.box.PKI().CA))
		w.must(contains("the warning", w.exits(0, "", "join", "shop", "--cluster-kubeconfig", file), "will trust the CA"))
	})
}
