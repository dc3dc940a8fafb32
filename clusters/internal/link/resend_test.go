package link

import (
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
)

func TestOnlyRepeatableWritesAreSentAgain(t *testing.T) {
	for name, tc := range map[string]struct {
		contentType, query string
		failure            error
		want               string
	}{
		"an apply":               {"application/apply-patch+yaml", "", io.ErrUnexpectedEOF, "body body body "},
		"a dry run":              {"application/json", "dryRun=All", io.EOF, "body body body "},
		"any other write":        {"application/merge-patch+json", "", io.EOF, "body "},
		"one that was held back": {"application/apply-patch+yaml", "", io.ErrNoProgress, "body "},
	} {
		var sent strings.Builder
		request := httptest.NewRequestWithContext(t.Context(), http.MethodPatch, "/?"+tc.query, strings.NewReader("body "))
		request.GetBody = func() (io.ReadCloser, error) { return io.NopCloser(strings.NewReader("body ")), nil }
		request.Header.Set("Content-Type", tc.contentType)
		_, err := resending(func(request *http.Request) (*http.Response, error) {
			_, _ = io.Copy(&sent, request.Body)
			return nil, tc.failure
		})(request) //nolint:bodyclose // There is no response.
		if sent.String() != tc.want || err == nil {
			t.Errorf("%s: %q was sent, and the error is %v", name, sent.String(), err)
		}
	}
}
