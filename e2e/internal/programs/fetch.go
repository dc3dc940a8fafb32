package programs

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
)

func findConda() string {
	for _, name := range []string{"micromamba", "conda"} {
		if path, err := exec.LookPath(name); err == nil {
			return path
		}
	}
	return ""
}

func (f finder) fromConda(ctx context.Context, conda, release, into string, names []string) error {
	scratch, err := os.MkdirTemp(into, "conda")
	if err != nil {
		return err
	}
	defer os.RemoveAll(scratch)
	prefix := filepath.Join(scratch, "env")
	if err := f.run("Installing Kubernetes "+release+" from conda-forge, once", exec.CommandContext(ctx, conda,
		"create", "--yes", "--quiet", "--prefix", prefix, "--override-channels", "--channel", "conda-forge",
		"kubernetes-server="+release, "kubernetes-client="+release)); err != nil {
		return err
	}
	for _, name := range names {
		program, err := os.ReadFile(filepath.Join(prefix, "bin", name))
		if err != nil {
			return err
		}
		if err := store(into, name, program); err != nil {
			return err
		}
	}
	return nil
}

func (f finder) download(ctx context.Context, release, into string, names []string) error {
	for _, name := range names {
		url := fmt.Sprintf("%s/v%s/bin/%s/%s/%s", f.releases, release, runtime.GOOS, runtime.GOARCH, name)
		f.say("Downloading %s, once", url)
		published, err := get(ctx, url+".sha256")
		if err != nil {
			return err
		}
		program, err := get(ctx, url)
		if err != nil {
			return err
		}
		if sum := sha256.Sum256(program); !bytes.HasPrefix(published, []byte(hex.EncodeToString(sum[:]))) {
			return fmt.Errorf("%s does not have its published checksum, and was discarded", url)
		}
		if err := store(into, name, program); err != nil {
			return err
		}
	}
	return nil
}

func get(ctx context.Context, url string) ([]byte, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
	if err != nil {
		return nil, err
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return nil, fmt.Errorf("%s: %s", url, response.Status)
	}
	return io.ReadAll(response.Body)
}

// store puts a program in the cache whole or not at all.
func store(folder, name string, program []byte) error {
	file, err := os.CreateTemp(folder, name)
	if err != nil {
		return err
	}
	defer os.Remove(file.Name())
	_, err = file.Write(program)
	if err := errors.Join(err, file.Chmod(0o755), file.Close()); err != nil {
		return err
	}
	return os.Rename(file.Name(), filepath.Join(folder, name))
}
