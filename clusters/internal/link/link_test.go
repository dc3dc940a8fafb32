package link

import (
	"errors"
	"net/http"
	"net/http/httptest"
	"slices"
	"testing"

	"k8s.io/client-go/rest"
)

func TestAGuardStopsWritesButNotReads(t *testing.T) {
	var arrived []string
	server := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { arrived = append(arrived, r.Method) }))
	wire, err := Open(&rest.Config{Host: server.URL}, NewToken(""), "test")
	if err != nil {
		t.Fatal(err)
	}
	defer wire.Close()
	lapsed := errors.New("lapsed")
	transport := wire.GuardedConfig(func() error { return lapsed }).Transport
	for method, want := range map[string]error{http.MethodGet: nil, http.MethodDelete: lapsed, http.MethodPatch: lapsed} {
		request, _ := http.NewRequestWithContext(t.Context(), method, server.URL, nil)
		response, err := transport.RoundTrip(request)
		if err == nil {
			response.Body.Close()
		}
		if !errors.Is(err, want) {
			t.Errorf("%s: error = %v, want %v", method, err, want)
		}
	}
	server.Close()
	if !slices.Equal(arrived, []string{http.MethodGet}) {
		t.Errorf("the server saw %v", arrived)
	}
}
