package programs

import (
	"crypto/sha256"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
)

// releaseServer serves each program as its own name, and counts requests.
func releaseServer(t *testing.T, tamper string) (finder, *atomic.Int32) {
	t.Helper()
	t.Setenv("PATH", t.TempDir())
	var requests atomic.Int32
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		requests.Add(1)
		name, checksum := strings.CutSuffix(path.Base(r.URL.Path), ".sha256")
		switch {
		case !strings.HasPrefix(r.URL.Path, "/v"+pinned[Oldest]+"/bin/"):
			http.NotFound(w, r)
		case checksum:
			fmt.Fprintf(w, "%x\n", sha256.Sum256([]byte(name)))
		case name == tamper:
			fmt.Fprint(w, "something else")
		default:
			fmt.Fprint(w, name)
		}
	}))
	t.Cleanup(server.Close)
	return finder{cache: t.TempDir(), releases: server.URL, progress: io.Discard}, &requests
}

func TestDownloadsOnceAndThenUsesTheCache(t *testing.T) {
	f, requests := releaseServer(t, "")
	for range 2 {
		paths, err := f.kubernetes(t.Context(), pinned[Oldest], kubernetes)
		if err != nil {
			t.Fatal(err)
		}
		for _, name := range kubernetes {
			if content, _ := os.ReadFile(paths[name]); string(content) != name {
				t.Errorf("%s holds %q", name, content)
			}
		}
	}
	if got, want := int(requests.Load()), 2*len(kubernetes); got != want {
		t.Errorf("%d requests, want %d", got, want)
	}
}

func TestDiscardsADownloadWithTheWrongChecksum(t *testing.T) {
	f, _ := releaseServer(t, Scheduler)
	if _, err := f.kubernetes(t.Context(), pinned[Oldest], kubernetes); err == nil || !strings.Contains(err.Error(), "checksum") {
		t.Fatalf("error = %v, want one about the checksum", err)
	}
	if kept, _ := filepath.Glob(filepath.Join(f.cache, "*", Scheduler+"*")); len(kept) > 0 {
		t.Errorf("kept %v", kept)
	}
}

func TestPrefersTheNamedFolderAndAPinnedVersionOnPath(t *testing.T) {
	f, _ := releaseServer(t, "")
	f.folder = t.TempDir()
	script := func(folder, name, version string) string {
		file := filepath.Join(folder, name)
		if err := os.WriteFile(file, []byte("#!/bin/sh\necho Kubernetes v"+version+"\n"), 0o700); err != nil {
			t.Fatal(err)
		}
		return file
	}
	named := script(f.folder, APIServer, "1.99.0")
	matching := script(os.Getenv("PATH"), Scheduler, pinned[Oldest])
	other := script(os.Getenv("PATH"), Kubectl, "1.20.0")

	paths, err := f.kubernetes(t.Context(), pinned[Oldest], kubernetes)
	if err != nil {
		t.Fatal(err)
	}
	if paths[APIServer] != named || paths[Scheduler] != matching || paths[Kubectl] == other {
		t.Errorf("paths = %v", paths)
	}
}
