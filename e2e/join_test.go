package e2e

import (
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"k8s.io/client-go/tools/clientcmd"

	"github.com/daemonfleet/daemonfleet/apis/v1alpha1"
	"github.com/daemonfleet/daemonfleet/e2e/internal/sandbox"
)

// lockedSystem forbids our writes in kube-system, as GKE Autopilot does everyone's.
const lockedSystem = `{apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingAdmissionPolicy, metadata: {name: locked}, spec: {
  matchConstraints: {resourceRules: [{apiGroups: ["*"], apiVersions: ["*"], resources: ["*"], operations: [CREATE, UPDATE], scope: Namespaced}]},
  validations: [{expression: "request.namespace != 'kube-system' || !request.name.startsWith('daemonfleet')", reason: Forbidden, message: the namespace is managed}]}}
---
{apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingAdmissionPolicyBinding, metadata: {name: locked}, spec: {policyName: locked, validationActions: [Deny]}}`

func TestJoiningAwkwardClusters(t *testing.T) {
	w := newWorld(t, workloads(1, "shop")...)
	shop, file := w.clusters[0], filepath.Join(t.TempDir(), "shop.kubeconfig")
	w.run("--forget-after=1ms")
	nothingMade := func(w *world) {
		w.Helper()
		w.must(errors.Join(want("Secrets at the hub", w.kubectl(w.hub, "", "get", "secrets", "-o", "name"), ""),
			want("the role", w.kubectl(shop, "", "get", "clusterrole", "daemonfleet-shop", "--ignore-not-found"), "")))
		w.eventually("the account is collected", func() error {
			return want("it is there", strings.Contains(w.kubectl(shop, "", "get", "-A", "serviceaccounts,secrets,clusterrolebindings", "-o", "name"), "daemonfleet"), false)
		})
	}

	t.Run("a kubeconfig that is no use is named, with the cause", func(t *testing.T) {
		w := w.in(t)
		for text, words := range map[string]string{
			"": "it is empty", "# to do\n": "it is empty", "clusters: [{name: a, cluster: {server: a}}]": "it has no context", "[": "cannot be read as a kubeconfig",
			"contexts: [{name: a, context: {}}, {name: b, context: {}}]": `choose one of ["a" "b"]`, "contexts: [{name: a, context: {cluster: gone}}]": `cluster "gone"`,
		} {
			w.must(os.WriteFile(file, []byte(text), 0o600))
			w.must(contains("the error", w.exits(1, "", "join", "shop", "--cluster-kubeconfig", file), file, words))
		}
	})

	t.Run("credentials that a proxy refuses are not stored", func(t *testing.T) {
		w, config, proxy := w.in(t), shop.Kubeconfig(shop.Token(sandbox.Admin)), w.reverseProxy(shop)
		config.Clusters["shop"].Server = w.serveTLS(http.HandlerFunc(func(rw http.ResponseWriter, r *http.Request) {
			if r.Header.Get("Authorization") != "Bearer "+shop.Token(sandbox.Admin) {
				http.Error(rw, "must authenticate", http.StatusUnauthorized)
				return
			}
			proxy.ServeHTTP(rw, r)
		}))
		w.must(clientcmd.WriteToFile(*config, file))
		join := []string{"join", "shop", "--cluster-kubeconfig", file}
		w.must(contains("the error", w.exits(1, "", join...), "refuses the new account's token", "--server"))
		nothingMade(w)
		w.must(contains("the warning", w.exits(0, "", append(join, "-o", "yaml", "--server", "https://"+sandbox.FreeAddress())...), "the new credentials are untried"))
		w.daemonfleet(append(join, "--server", "https://"+shop.Address)...)
		w.awaitConnection("shop", v1alpha1.ConnectedReason)
		w.daemonfleet("leave", "shop")
		nothingMade(w)
	})

	join := []string{"join", "shop", "--cluster-kubeconfig", shop.KubeconfigFile(sandbox.Admin)}
	w.step("a cluster that forbids writes in kube-system joins with another namespace", func(w *world) {
		w.kubectl(shop, lockedSystem, "apply", "-f", "-")
		w.eventually("the policy is in force", func() error {
			_, err := shop.Kubectl(w.Context(), "", "create", "serviceaccount", "daemonfleet", "-n", "kube-system", "--dry-run=server")
			return contains("the error", fmt.Sprint(err), "the namespace is managed")
		})
		w.must(contains("the error", w.exits(1, "", join...), "the namespace is managed", "--cluster-namespace"))
		nothingMade(w)
		w.store(w.secret("twin", shop, shop.Token(sandbox.Controller)))
		w.awaitConnection("twin", v1alpha1.ForbiddenReason, v1alpha1.LeaseNamespaceAnnotation)
		w.unregister("twin")

		w.daemonfleet(append(join, "--cluster-namespace", "fleet")...)
		w.daemonfleet(join...) // It remembers.
		w.install()
		w.must(contains("the holder", w.kubectl(shop, "", "get", "lease", "daemonfleet", "-n", "fleet", "-o", "jsonpath={.spec.holderIdentity}"), "default/shop"))
	})

	w.step("and still has one writer", func(w *world) {
		w.kubectl(shop, lockedSystem, "delete", "-f", "-")
		third := w.secret("third", shop, shop.Token(sandbox.Controller))
		third.Annotations = map[string]string{v1alpha1.LeaseNamespaceAnnotation: "elsewhere"}
		w.store(w.secret("twin", shop, shop.Token(sandbox.Controller)))
		w.awaitConnection("twin", v1alpha1.HeldElsewhereReason, "the Lease fleet/daemonfleet", "default/shop")

		// A tenant's Lease stops nobody.
		w.kubectl(shop, `{apiVersion: coordination.k8s.io/v1, kind: Lease, metadata: {name: daemonfleet}, spec: {holderIdentity: tenant, leaseDurationSeconds: 100000}}`, "create", "-f", "-")
		w.unregister("twin")
		w.daemonfleet("leave", "shop")
		w.store(w.secret("twin", shop, shop.Token(sandbox.Controller)))
		w.awaitConnection("twin", v1alpha1.ConnectedReason)
		w.store(third)
		w.awaitConnection("third", v1alpha1.HeldElsewhereReason, "the Lease kube-system/daemonfleet", "default/twin")
	})
}
