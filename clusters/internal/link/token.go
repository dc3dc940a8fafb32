package link

import (
	"context"
	"io"
	"net/http"
	"sync"
)

// Token is a bearer token that can change under the links that use it.
type Token struct {
	mu              sync.Mutex
	value, previous string
	// current ends when the value is replaced.
	current  context.Context //nolint:containedctx // It is a signal, and no request's.
	replaced context.CancelFunc
}

// NewToken returns a token with this value. An empty one is never sent.
func NewToken(value string) *Token {
	t := &Token{value: value}
	t.current, t.replaced = context.WithCancel(context.Background())
	return t
}

// Value returns the token that requests now carry.
func (t *Token) Value() string { return t.Recent()[0] }

// Recent returns the value, and the one before it, which an answer on its way may still quote.
func (t *Token) Recent() []string {
	t.mu.Lock()
	defer t.mu.Unlock()
	return []string{t.value, t.previous}
}

// Set replaces the value. Open watches end as if the server had closed them. They resume where they
// were, with the new token, so that a right which it lacks shows at once.
func (t *Token) Set(value string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if value != t.value {
		t.replaced()
		t.value, t.previous = value, t.value
		t.current, t.replaced = context.WithCancel(context.Background())
	}
}

func (t *Token) authorize(next http.RoundTripper) http.RoundTripper {
	return roundTripper(func(request *http.Request) (*http.Response, error) {
		t.mu.Lock()
		value, current := t.value, t.current
		t.mu.Unlock()
		if value == "" {
			return next.RoundTrip(request)
		}
		request = request.Clone(request.Context())
		request.Header.Set("Authorization", "Bearer "+value)
		response, err := next.RoundTrip(request)
		if err == nil && request.URL.Query().Get("watch") == "true" {
			body := response.Body
			response.Body = &watchBody{body, current.Done(), context.AfterFunc(current, func() { _ = body.Close() })}
		}
		return response, err
	})
}

// watchBody is the stream of a watch, which ends with its token.
type watchBody struct {
	io.ReadCloser
	replaced <-chan struct{}
	forget   func() bool
}

func (b *watchBody) Read(p []byte) (int, error) {
	n, err := b.ReadCloser.Read(p)
	select {
	case <-b.replaced:
		if err != nil {
			err = io.EOF
		}
	default:
	}
	return n, err
}

func (b *watchBody) Close() error {
	b.forget()
	return b.ReadCloser.Close()
}
