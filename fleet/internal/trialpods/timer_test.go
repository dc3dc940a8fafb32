package trialpods

import (
	"errors"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"

	"github.com/daemonfleet/daemonfleet/fleet/internal/exposure"
)

func TestALockOutIsReportedAtTheFirstAttempt(t *testing.T) {
	var attempts atomic.Int32
	firewall := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {
		attempts.Add(1)
		panic(http.ErrAbortHandler)
	}))
	defer firewall.Close()
	ds := &appsv1.DaemonSet{ObjectMeta: metav1.ObjectMeta{Namespace: "kube-system", Name: "agent"}}

	err := Run(t.Context(), &rest.Config{Host: firewall.URL}, []exposure.Step{{Action: exposure.Extend, DaemonSet: ds, Timer: "timer"}})[0]
	if !errors.Is(err, exposure.ErrNoNewConnection) || attempts.Load() != 1 {
		t.Errorf("got %v after %d attempts, want %v after one", err, attempts.Load(), exposure.ErrNoNewConnection)
	}
}
