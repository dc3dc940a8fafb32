package probes

import (
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/rest"

	"github.com/daemonfleet/daemonfleet/apis/v1alpha1"
)

// maxReplyBytes holds a value for each of 5,000 nodes several times over.
const maxReplyBytes = 4 << 20

const clusterPlaceholder = "$(cluster.name)"

// Source is a Prometheus or a webhook, with the contents of its Secret.
type Source struct {
	v1alpha1.HealthSource
	Credentials map[string][]byte
}

// endpoint is a source that is ready to be asked.
type endpoint struct {
	address string
	client  *http.Client
	secrets []string
}

// ask calls a check's source, within the timeout. Its errors name the source, and show neither its address nor its credentials.
func (p *Prober) ask(ctx context.Context, name string, kind v1alpha1.HealthSourceType, call func(context.Context, endpoint) error) error {
	source, err := p.Source(ctx, name)
	if err != nil {
		return err
	}
	if source.Type != kind {
		return fmt.Errorf("source %s is of type %s: a check needs a query for a Prometheus, and none for a Webhook", name, source.Type)
	}
	ctx, cancel := context.WithTimeout(ctx, timeout) // Only now, so that a slow hub is not taken for a slow source.
	defer cancel()
	e, err := p.connect(source)
	if err == nil {
		err = call(ctx, e)
	}
	if tooLarge, is := errors.AsType[*http.MaxBytesError](err); is {
		return fmt.Errorf("source %s replies with more than %d MiB", name, tooLarge.Limit>>20)
	} else if errors.Is(err, context.DeadlineExceeded) {
		return fmt.Errorf("source %s does not reply within %s", name, timeout)
	} else if err != nil {
		return fmt.Errorf("source %s: %s", name, e.redact(withoutURL(err).Error()))
	}
	return nil
}

func (p *Prober) connect(source Source) (endpoint, error) {
	text := func(key string) string { return strings.TrimSpace(string(source.Credentials[key])) }
	config := &rest.Config{
		BearerToken: text(corev1.ServiceAccountTokenKey), Username: text(corev1.BasicAuthUsernameKey), Password: text(corev1.BasicAuthPasswordKey),
		TLSClientConfig: rest.TLSClientConfig{CAData: source.Credentials[corev1.ServiceAccountRootCAKey]},
	}
	e := endpoint{address: strings.ReplaceAll(source.URL, clusterPlaceholder, p.Cluster)}
	e.secrets = []string{config.BearerToken, base64.StdEncoding.EncodeToString([]byte(config.Username + ":" + config.Password)), config.Password}
	if service := source.Service; service != nil {
		server, _, err := rest.DefaultServerUrlFor(p.Config)
		if err != nil {
			return e, err
		}
		config = p.Config
		e.address = server.JoinPath("api/v1/namespaces", service.Namespace, "services", fmt.Sprintf("%s:%d", service.Name, service.Port), "proxy", service.Path).String()
		if service.Path == "" {
			e.address += "/"
		}
	}
	transport, err := rest.TransportFor(config)
	e.client = &http.Client{Transport: boundedTransport{transport}, CheckRedirect: func(*http.Request, []*http.Request) error {
		return errors.New("it redirects, which is not followed: name the final address in the FleetPolicy")
	}}
	return e, err
}

func (e endpoint) redact(text string) string {
	for _, secret := range e.secrets {
		if secret != "" {
			text = strings.ReplaceAll(text, secret, "[redacted]")
		}
	}
	return text
}

type boundedTransport struct{ http.RoundTripper }

func (t boundedTransport) RoundTrip(request *http.Request) (*http.Response, error) {
	response, err := t.RoundTripper.RoundTrip(request)
	if err == nil {
		response.Body = http.MaxBytesReader(nil, response.Body, maxReplyBytes)
	}
	return response, err
}

// withoutURL drops the address from an error. It may hold a key, and is for the policy's readers to know.
func withoutURL(err error) error {
	if failed, is := errors.AsType[*url.Error](err); is {
		return failed.Err
	}
	return err
}
