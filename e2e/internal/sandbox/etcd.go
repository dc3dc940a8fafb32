package sandbox

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"net/http"
	"slices"
)

// etcd is the address of one. Its JSON gateway is all that we need of it.
type etcd string

// keyValue serves as a request, and as an entry of an answer.
type keyValue struct {
	Key      []byte `json:"key"`
	RangeEnd []byte `json:"range_end,omitempty"`
	Value    []byte `json:"value,omitempty"`
}

func (e etcd) call(ctx context.Context, method string, arguments keyValue) ([]keyValue, error) {
	body, err := json.Marshal(arguments)
	if err != nil {
		return nil, err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, string(e)+"/v3/kv/"+method, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		cause, _ := io.ReadAll(response.Body)
		return nil, fmt.Errorf("etcd answers %s with %s: %s", method, response.Status, cause)
	}
	var answer struct{ KVs []keyValue }
	err = json.NewDecoder(response.Body).Decode(&answer)
	return answer.KVs, err
}

// contents is all that one API server has stored, by key.
type contents map[string][]byte

func (e etcd) read(ctx context.Context, prefix string) (contents, error) {
	entries, err := e.call(ctx, "range", keyValue{Key: []byte(prefix + "/"), RangeEnd: []byte(prefix + "0")}) // The character after the slash.
	read := contents{}
	for _, entry := range entries {
		read[string(entry.Key)] = entry.Value
	}
	return read, err
}

// restore puts a prefix back as it was. It goes on until nothing differs, since a last write may be on its way.
func (e etcd) restore(ctx context.Context, prefix string, original contents) error {
	for {
		present, err := e.read(ctx, prefix)
		if err != nil || maps.EqualFunc(present, original, bytes.Equal) {
			return err
		}
		for _, key := range slices.Sorted(maps.Keys(present)) {
			if _, stays := original[key]; !stays && err == nil {
				_, err = e.call(ctx, "deleterange", keyValue{Key: []byte(key)})
			}
		}
		for key, value := range original {
			if !bytes.Equal(present[key], value) && err == nil {
				_, err = e.call(ctx, "put", keyValue{Key: []byte(key), Value: value})
			}
		}
		if err != nil {
			return err
		}
	}
}
