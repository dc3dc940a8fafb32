package link

import (
	"net/http"

	"k8s.io/apimachinery/pkg/types"
	utilnet "k8s.io/apimachinery/pkg/util/net"
)

const maxResends = 2

// resending sends a write again whose connection has dropped, if that can do no harm. client-go does so only for reads,
// and a release of many objects would never get to its last on a link that drops more often than they take.
func resending(send roundTripper) roundTripper {
	return func(request *http.Request) (*http.Response, error) {
		response, err := send(request)
		for range maxResends {
			if !hasDropped(err) || !isRepeatable(request) {
				break
			}
			request = request.Clone(request.Context())
			if request.Body, err = request.GetBody(); err == nil {
				response, err = send(request)
			}
		}
		return response, err
	}
}

func hasDropped(err error) bool {
	return utilnet.IsProbableEOF(err) || utilnet.IsConnectionReset(err) || utilnet.IsHTTP2ConnectionLost(err)
}

func isRepeatable(request *http.Request) bool {
	return request.GetBody != nil && (request.Header.Get("Content-Type") == string(types.ApplyYAMLPatchType) || request.URL.Query().Has("dryRun"))
}
