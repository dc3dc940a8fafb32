package kubelet

import (
	"context"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
)

// LogLine is the last line in the log of every container.
const LogLine = "fatal: cannot open /etc/agent/config"

// serveLogs answers the API server's requests for logs until ctx ends, and returns its port.
func serveLogs(ctx context.Context) int32 {
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(rw http.ResponseWriter, r *http.Request) {
		query := r.URL.Query()
		for second, line := range []string{"starting", LogLine} {
			if query.Get("timestamps") == "true" {
				fmt.Fprintf(rw, "2026-01-01T00:00:%02d.000000000Z ", second)
			}
			fmt.Fprintln(rw, line)
		}
		if query.Get("follow") == "true" && http.NewResponseController(rw).Flush() == nil {
			<-r.Context().Done()
		}
	}))
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	server.Config.BaseContext = func(net.Listener) context.Context { return ctx }
	server.StartTLS()
	context.AfterFunc(ctx, server.Close)
	return int32(server.Listener.Addr().(*net.TCPAddr).Port)
}
