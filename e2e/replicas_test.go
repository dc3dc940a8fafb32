package e2e

import (
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"regexp"
	"strings"
	"syscall"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/yaml"

	"github.com/daemonfleet/daemonfleet/apis/v1alpha1"
	"github.com/daemonfleet/daemonfleet/e2e/internal/sandbox"
)

// startReplica runs one of several controllers. They share a log.
func (w *world) startReplica(flags ...string) *sandbox.Process {
	w.run(append(flags, "--leader-elect")...)
	return w.controller
}

// holders returns the processes that hold the clusters' Leases.
func (w *world) holders() sets.Set[string] {
	holders := sets.New[string]()
	for _, c := range w.clusters {
		holder, _ := c.Kubectl(w.Context(), "", "get", "-n", "kube-system", "lease/daemonfleet", "--ignore-not-found", "-o", "jsonpath={.spec.holderIdentity}")
		process, _, _ := strings.Cut(holder, " ")
		holders.Insert(process)
	}
	return holders
}

func TestReplicasShareTheFleet(t *testing.T) {
	w := newWorld(t, workloads(2, "a", "b")...)
	address := sandbox.FreeAddress()
	first := w.startReplica("--metrics-bind-address=" + address)
	w.registerAll()
	w.install(concurrency("2"))
	untouched, original := w.samePods(w.clusters...), w.holders()

	w.step("metrics need a token that may read them", func(w *world) {
		scrape := func(token string) (int, string) {
			request, _ := http.NewRequestWithContext(w.Context(), http.MethodGet, "https://"+address+"/metrics", nil)
			request.Header.Set("Authorization", "Bearer "+token)
			selfSigned := http.Client{Transport: &http.Transport{TLSClientConfig: &tls.Config{InsecureSkipVerify: true}}}
			response, err := selfSigned.Do(request)
			w.must(err)
			defer response.Body.Close()
			body, _ := io.ReadAll(response.Body)
			return response.StatusCode, string(body)
		}
		w.kubectl(w.hub, "", "apply", "-f", "../config/rbac/metrics_reader_role.yaml")
		anonymous, _ := scrape("")
		forbidden, _ := scrape(w.account(w.hub, "nobody", "none"))
		_, page := scrape(w.account(w.hub, "prometheus", "daemonfleet-metrics-reader"))
		w.must(errors.Join(want("without a token", anonymous, http.StatusUnauthorized), want("without the role", forbidden, http.StatusForbidden),
			contains("the metrics", page, `daemonfleet_clusters{namespace="default",reason="Connected"} 2`, `phase="Complete"} 1`, `state="available"} 4`, `target="workload"`)))
		alerts, err := os.ReadFile("../config/prometheus/alerts.yaml")
		w.must(err)
		for _, name := range regexp.MustCompile(`daemonfleet_\w+`).FindAllString(string(alerts), -1) {
			w.must(want("an alert's metric "+name+" exists", strings.Contains(page, name) || name == "daemonfleet_clusters_braked", true))
		}
		w.checkServiceMonitor(page)
	})

	second := w.startReplica()
	w.step("a graceful stop hands over", func(w *world) {
		w.eventually("both are known", func() error {
			return want("replicas", strings.Count(w.kubectl(w.hub, "", "get", "leases", "-n", "daemonfleet-system", "-o", "name"), "replica"), 2)
		})
		first.End(syscall.SIGTERM)
		w.must(want("a Lease was left to lapse", w.holders().HasAny(sets.List(original)...), false))
		w.eventually("the other serves both", func() error { return want("holders", w.holders().Delete("").Len() == 1 && !w.holders().Has(""), true) })
		w.must(untouched())
	})

	w.step("a dead replica's clusters are served again", func(w *world) {
		w.startReplica()
		second.End(syscall.SIGKILL)
		w.apply(image("agent:2"))
		w.awaitReason(v1alpha1.CompleteReason)
		for _, c := range w.clusters {
			w.must(errors.Join(w.runs(c, "agent:2", 2), oneWriter(c)))
		}
	})
}

// checkServiceMonitor requires that the shipped one finds our Service, and keeps the labels that the alerts read.
func (w *world) checkServiceMonitor(metrics string) {
	var service corev1.Service
	var monitor struct {
		Metadata metav1.ObjectMeta
		Spec     struct {
			Selector  metav1.LabelSelector
			Endpoints []struct {
				Port, Scheme string
				HonorLabels  bool
			}
		}
	}
	serviceText, serviceErr := os.ReadFile("../config/manager/metrics_service.yaml")
	monitorText, monitorErr := os.ReadFile("../config/prometheus/monitor.yaml")
	w.must(errors.Join(serviceErr, monitorErr, yaml.Unmarshal(serviceText, &service), yaml.Unmarshal(monitorText, &monitor)))
	// The Prometheus Operator gives every target these, and by default they displace a series' own.
	clashes := regexp.MustCompile(`daemonfleet_\w+\{(.*,)?(namespace|service|pod|container|endpoint|job|instance)=`).MatchString(metrics)
	endpoint := monitor.Spec.Endpoints[0]
	w.must(errors.Join(want("the namespace", monitor.Metadata.Namespace, service.Namespace), want("the selector", fmt.Sprint(monitor.Spec.Selector.MatchLabels), fmt.Sprint(service.Labels)),
		want("the port", endpoint.Port, service.Spec.Ports[0].Name), want("the scheme", endpoint.Scheme, "https"), want("honorLabels", endpoint.HonorLabels, clashes)))
}

// oneWriter checks, in a cluster's audit log, that only the holder of its Lease has written.
func oneWriter(c *sandbox.Cluster) error {
	requests, err := c.Audit()
	holder := ""
	for _, r := range requests {
		if r.ObjectRef.Resource == "leases" {
			if r.ResponseStatus.Code < http.StatusBadRequest {
				holder = r.UserAgent
			}
		} else if r.UserAgent != holder {
			return fmt.Errorf("in %s, %s sent %s %s while %s held the Lease", c.Name, r.UserAgent, r.Verb, r.RequestURI, holder)
		}
	}
	return err
}
