package sandbox

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
)

const auditPolicy = `
apiVersion: audit.k8s.io/v1
kind: Policy
omitStages: [RequestReceived]
rules:
- level: Metadata
  users: [` + string(Controller) + `, ` + string(Limited) + `]
  verbs: [create, update, patch, delete, deletecollection]
`

// Request is a request to write that Controller or Limited has made.
type Request struct {
	Verb, RequestURI, UserAgent string
	ObjectRef                   struct{ Resource string }
	ResponseStatus              struct{ Code int }
}

// Audit lists them all, in the order of their answers.
func (c *Cluster) Audit() (requests []Request, err error) {
	log, err := os.ReadFile(c.server.auditLog())
	for line := range bytes.Lines(log[min(c.auditStart, int64(len(log))):]) {
		var request Request
		if json.Unmarshal(line, &request) == nil { // The last line may be half written.
			requests = append(requests, request)
		}
	}
	return requests, err
}

// Writes lists them but for Leases.
func (c *Cluster) Writes() (writes []string, err error) {
	requests, err := c.Audit()
	for _, request := range requests {
		if request.ObjectRef.Resource != "leases" {
			writes = append(writes, fmt.Sprintf("%s %s", request.Verb, request.RequestURI))
		}
	}
	return writes, err
}
