package e2e

import (
	"errors"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/daemonfleet/daemonfleet/apis/v1alpha1"
	"github.com/daemonfleet/daemonfleet/e2e/internal/sandbox"
)

// slowLink is an HTTP proxy that connects to one address only, as the tunnel to a cluster behind NAT does.
type slowLink struct {
	address string
	// delay is added in each direction.
	delay time.Duration
	bytes atomic.Int64
	open  sync.Map
}

// registerOver registers a cluster under a name that does not resolve, so that only its proxy-url reaches it.
func (w *world) registerOver(c *sandbox.Cluster, roundTrip time.Duration) *slowLink {
	link, kubeconfig := &slowLink{address: c.Address, delay: roundTrip / 2}, c.Kubeconfig(c.Token(sandbox.Controller))
	server := httptest.NewServer(link)
	w.Cleanup(func() { link.drop(); server.Close() })
	entry := kubeconfig.Clusters[c.Name]
	entry.Server, entry.TLSServerName, entry.ProxyURL = "https://behind-nat.invalid:6443", sandbox.ServerName, server.URL
	secret, err := sandbox.Secret(fleetNamespace, c.Name, kubeconfig, map[string]string{"site": c.Name})
	w.must(err)
	w.store(secret)
	w.awaitConnection(c.Name, v1alpha1.ConnectedReason)
	return link
}

func (l *slowLink) ServeHTTP(rw http.ResponseWriter, r *http.Request) {
	far, err := new(net.Dialer).DialContext(r.Context(), "tcp", l.address)
	if err != nil {
		return
	}
	defer far.Close()
	near, _, err := http.NewResponseController(rw).Hijack()
	if err != nil {
		return
	}
	l.open.Store(near, true)
	defer l.open.Delete(near)
	time.Sleep(2 * l.delay) // For TCP's own handshake.
	_, _ = io.WriteString(near, "HTTP/1.1 200 OK\r\n\r\n")
	go l.carry(near, far)
	l.carry(far, near)
}

// carry delays each chunk, without holding up those behind it.
func (l *slowLink) carry(to, from net.Conn) {
	type chunk struct {
		data []byte
		due  time.Time
	}
	chunks := make(chan chunk, 1024)
	go func() {
		defer close(chunks)
		for {
			data := make([]byte, 16<<10)
			n, err := from.Read(data)
			if l.bytes.Add(int64(n)); err != nil {
				return
			}
			chunks <- chunk{data[:n], time.Now().Add(l.delay)}
		}
	}()
	for next := range chunks {
		time.Sleep(time.Until(next.due))
		_, _ = to.Write(next.data) // The other direction notices.
	}
	_ = to.Close()
}

// drop ends every connection, and loses what is on its way to the hub.
func (l *slowLink) drop() (dropped int) {
	for near := range l.open.Range {
		_ = near.(net.Conn).Close()
		dropped++
	}
	return dropped
}

func TestAReleaseOverASlowLinkThatDrops(t *testing.T) {
	const roundTrip, dropEvery = 600 * time.Millisecond, 10 * time.Second
	w := newWorld(t, workloads(3, "ship")...)
	ship := w.clusters[0]
	w.run("--cluster-lease-duration=30s")
	link := w.registerOver(ship, roundTrip)
	var dropped atomic.Int64
	go func() {
		for tick := time.Tick(dropEvery); t.Context().Err() == nil; <-tick {
			dropped.Add(int64(link.drop()))
		}
	}()
	companions := func(level string) specEdit {
		names := []string{"{apiVersion: v1, kind: ConfigMap, metadata: {name: settings}, data: {level: " + level + "}}"}
		for _, name := range []string{"a", "b", "c", "d", "e", "f", "g", "h", "i"} {
			names = append(names, "{apiVersion: v1, kind: ServiceAccount, metadata: {name: "+name+"}}")
		}
		return resources(names...)
	}
	w.install(companions("one"), budget("1"), with("rollout: {failAfter: 10s}"))
	w.neverOverlap(ship)

	w.step("a good one finishes within the budget", func(w *world) {
		seen := w.watchPods(ship)
		w.apply(image("agent:2"), companions("two"), chosen, with("rollout: {failAfter: 10s}"))
		w.awaitReason(v1alpha1.CompleteReason)
		w.awaitPlain(ship, "agent:2")
		w.must(want("most nodes down", seen.mostDown(), 1))
	})
	w.step("a bad one is stopped at its first node", func(w *world) {
		seen := w.watchPods(ship)
		w.apply(image("crash:3"), with("rollout: {exposure: Template}"))
		w.awaitRolledBack(v1alpha1.NodesFailedReason, "CrashLoopBackOff")
		w.must(errors.Join(w.runs(ship, "agent:2", 3), want("nodes reached", len(seen.reached("crash:3")), 1)))
	})
	t.Logf("%d connections were dropped", dropped.Load())
	w.must(want("some were dropped", dropped.Load() > 2, true))
}
