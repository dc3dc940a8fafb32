// Package link is the network connection to one workload cluster.
package link

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"time"

	utilnet "k8s.io/apimachinery/pkg/util/net"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/transport"
)

// Link owns its sockets. client-go's own transports are cached for the whole
// process, and would outlive a cluster or its credentials.
type Link struct {
	host, userAgent string
	transport       http.RoundTripper
	close           context.CancelFunc
}

// Open prepares a link. It dials nothing until a request is made. The token takes the place
// of the configuration's, and the user agent tells replicas apart in the cluster's audit log.
func Open(config *rest.Config, token *Token, userAgent string) (*Link, error) {
	settings, err := config.TransportConfig()
	if err != nil {
		return nil, err
	}
	tlsConfig, err := transport.TLSConfigFor(settings)
	if err != nil {
		return nil, err
	}
	open, closeAll := context.WithCancel(context.Background())
	shared := utilnet.SetTransportDefaults(&http.Transport{
		Proxy:              settings.Proxy,
		TLSClientConfig:    tlsConfig,
		DialContext:        dialWhile(open),
		DisableCompression: settings.DisableCompression,
	})
	wrapped, err := transport.HTTPWrappersForConfig(settings, roundTripper(func(request *http.Request) (*http.Response, error) {
		if request.Close {
			return singleUse(shared).RoundTrip(request)
		}
		return shared.RoundTrip(request)
	}))
	if err != nil {
		closeAll()
		return nil, err
	}
	if config.ExecProvider != nil {
		wrapped = abandonable(wrapped)
	}
	return &Link{host: config.Host, userAgent: userAgent, transport: token.authorize(wrapped), close: closeAll}, nil
}

// singleUse returns a transport that dials a connection of its own, to show that one can still be made.
func singleUse(shared *http.Transport) *http.Transport {
	own := &http.Transport{Proxy: shared.Proxy, DialContext: shared.DialContext, TLSClientConfig: shared.TLSClientConfig.Clone(), DisableKeepAlives: true}
	if own.TLSClientConfig != nil {
		own.TLSClientConfig.NextProtos = nil
	}
	return own
}

// Close closes every socket, those still being dialled too.
func (l *Link) Close() { l.close() }

// Config returns a configuration without a rate limit whose requests use the link.
func (l *Link) Config() *rest.Config {
	return &rest.Config{Host: l.host, UserAgent: l.userAgent, Transport: l.transport, QPS: -1}
}

// GuardedConfig is like Config, but asks mayWrite at the last moment before each
// write. A process that was frozen for longer than its Lease thus wakes up harmless.
func (l *Link) GuardedConfig(mayWrite func() error) *rest.Config {
	config := l.Config()
	config.Transport = resending(func(request *http.Request) (*http.Response, error) {
		if request.Method != http.MethodGet {
			if err := mayWrite(); err != nil {
				if request.Body != nil {
					_ = request.Body.Close() // Nothing was read from it.
				}
				return nil, fmt.Errorf("not sent: %w", err)
			}
		}
		return l.transport.RoundTrip(request)
	})
	return config
}

type roundTripper func(*http.Request) (*http.Response, error)

func (f roundTripper) RoundTrip(request *http.Request) (*http.Response, error) { return f(request) }

// abandonable makes a request obey its context although a login program, which
// may wait for a person for ever, does not.
func abandonable(next http.RoundTripper) http.RoundTripper {
	return roundTripper(func(request *http.Request) (*http.Response, error) {
		var (
			response *http.Response
			err      error
		)
		done := make(chan struct{})
		go func() {
			defer close(done)
			response, err = next.RoundTrip(request) //nolint:bodyclose // The caller closes it, or its context has.
		}()
		select {
		case <-done:
			return response, err
		case <-request.Context().Done():
			return nil, request.Context().Err()
		}
	})
}

// dialWhile returns a dialer whose sockets last no longer than open.
func dialWhile(open context.Context) func(context.Context, string, string) (net.Conn, error) {
	dialer := net.Dialer{Timeout: 30 * time.Second}
	return func(_ context.Context, network, address string) (net.Conn, error) {
		conn, err := dialer.DialContext(open, network, address)
		if err != nil {
			return nil, err
		}
		return &socket{Conn: conn, forget: context.AfterFunc(open, func() { _ = conn.Close() })}, nil
	}
}

type socket struct {
	net.Conn
	forget func() bool
}

func (s *socket) Close() error {
	s.forget()
	return s.Conn.Close()
}
