// Package programs finds, fetches or builds the programs that the sandbox runs.
package programs

import (
	"bytes"
	"context"
	"crypto/sha256"
	"fmt"
	"io"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"
)

const (
	// FolderVariable may name a folder whose programs are used, whatever their version.
	// Those for any but the newest Version are in a subfolder, such as 1.31.
	FolderVariable = "DAEMONFLEET_PROGRAMS"

	releases = "https://dl.k8s.io/release"
)

// The programs.
const (
	APIServer         = "kube-apiserver"
	ControllerManager = "kube-controller-manager"
	Scheduler         = "kube-scheduler"
	Kubectl           = "kubectl"
	Etcd              = "etcd"
	APIDiff           = "apidiff"
)

var (
	controlPlane = []string{APIServer, ControllerManager, Scheduler}
	kubernetes   = append([]string{Kubectl}, controlPlane...)
	// goTools are pinned by the modules under e2e/tools.
	goTools = map[string]string{Etcd: "go.etcd.io/etcd/server/v3", APIDiff: "golang.org/x/exp/cmd/apidiff"}
)

// Paths says where each program is.
type Paths map[string]string

type finder struct {
	folder   string
	cache    string
	releases string
	progress io.Writer
}

// finding keeps two scenarios from fetching the same programs at once.
var finding sync.Mutex

func newFinder(progress io.Writer) (finder, error) {
	cache, err := os.UserCacheDir()
	return finder{folder: os.Getenv(FolderVariable), cache: filepath.Join(cache, "daemonfleet"), releases: releases, progress: progress}, err
}

// Ensure returns etcd, and the programs of the newest Kubernetes. It tells progress of anything that takes time.
func Ensure(ctx context.Context, progress io.Writer) (Paths, error) {
	paths, err := find(ctx, progress, Newest, kubernetes)
	if err == nil {
		paths[Etcd], err = GoTool(ctx, progress, Etcd)
	}
	return paths, err
}

// ControlPlane returns the API server, controller manager and scheduler of a version.
func ControlPlane(ctx context.Context, progress io.Writer, version Version) (Paths, error) {
	return find(ctx, progress, version, controlPlane)
}

func find(ctx context.Context, progress io.Writer, version Version, names []string) (Paths, error) {
	finding.Lock()
	defer finding.Unlock()
	if pinned[version] == "" {
		return nil, fmt.Errorf("the sandbox has no Kubernetes %q: choose one of %v", version, slices.Sorted(maps.Keys(pinned)))
	}
	f, err := newFinder(progress)
	if err != nil {
		return nil, err
	}
	where := "$" + FolderVariable
	if version != Newest {
		if where += "/" + string(version); f.folder != "" {
			f.folder = filepath.Join(f.folder, string(version))
		}
	}
	paths, err := f.kubernetes(ctx, pinned[version], names)
	if err != nil {
		return nil, fmt.Errorf("%w\nPut %s %s in the folder %s", err, strings.Join(names, ", "), pinned[version], where)
	}
	return paths, nil
}

// GoTool returns a program that is built from its module under e2e/tools.
func GoTool(ctx context.Context, progress io.Writer, name string) (string, error) {
	f, err := newFinder(progress)
	if err != nil {
		return "", err
	}
	path, err := f.goTool(ctx, name)
	if err != nil {
		return "", fmt.Errorf("building %s: %w", name, err)
	}
	return path, nil
}

// Checkout returns the root of the checkout that the working directory is in.
func Checkout(ctx context.Context) (string, error) {
	out, err := exec.CommandContext(ctx, "go", "env", "GOMOD").Output()
	return filepath.Dir(strings.TrimSpace(string(out))), err
}

func (f finder) kubernetes(ctx context.Context, release string, names []string) (Paths, error) {
	cached := filepath.Join(f.cache, "kubernetes-"+release)
	paths := Paths{}
	var missing []string
	for _, name := range names {
		if paths[name] = inFolder(f.folder, name); paths[name] == "" {
			paths[name] = inFolder(cached, name)
		}
		if paths[name] == "" {
			paths[name] = onPath(ctx, name, release)
		}
		if paths[name] == "" {
			paths[name], missing = filepath.Join(cached, name), append(missing, name)
		}
	}
	if len(missing) == 0 {
		return paths, nil
	}
	if err := os.MkdirAll(cached, 0o750); err != nil {
		return nil, err
	}
	if conda := findConda(); conda != "" {
		err := f.fromConda(ctx, conda, release, cached, missing)
		if err == nil {
			return paths, nil
		}
		f.say("That failed, so trying the official downloads: %v", err)
	}
	return paths, f.download(ctx, release, cached, missing)
}

func inFolder(folder, name string) string {
	if folder == "" {
		return ""
	}
	path, _ := filepath.Abs(filepath.Join(folder, name))
	path, _ = exec.LookPath(path) // Empty unless it can be run.
	return path
}

// onPath returns the program on PATH if it has the pinned version.
func onPath(ctx context.Context, name, release string) string {
	path, err := exec.LookPath(name)
	if err != nil {
		return ""
	}
	args := []string{"--version"}
	if name == Kubectl {
		args = []string{"version", "--client"}
	}
	if out, _ := exec.CommandContext(ctx, path, args...).Output(); !bytes.Contains(out, []byte("v"+release)) {
		return ""
	}
	return path
}

func (f finder) goTool(ctx context.Context, name string) (string, error) {
	if path := inFolder(f.folder, name); path != "" {
		return path, nil
	}
	root, err := Checkout(ctx)
	if err != nil {
		return "", err
	}
	module := filepath.Join(root, "e2e", "tools", name)
	pins, err := os.ReadFile(filepath.Join(module, "go.sum"))
	if err != nil {
		return "", err
	}
	sum := sha256.Sum256(pins)
	folder := filepath.Join(f.cache, fmt.Sprintf("%s-%x", name, sum[:6]))
	if path := inFolder(folder, name); path != "" {
		return path, nil
	}
	path := filepath.Join(folder, name)
	partial := fmt.Sprintf("%s.%d", path, os.Getpid())
	if err := f.run("Building "+name+", once", exec.CommandContext(ctx, "go", "-C", module, "build", "-o", partial, goTools[name])); err != nil {
		return "", err
	}
	return path, os.Rename(partial, path)
}

func (f finder) say(format string, args ...any) { _, _ = fmt.Fprintf(f.progress, format+"\n", args...) }

// run runs a slow command, and shows that it is still at work.
func (f finder) run(what string, cmd *exec.Cmd) error {
	f.say("%s", what)
	var output bytes.Buffer
	cmd.Stdout, cmd.Stderr = &output, &output
	done := make(chan error, 1)
	go func() { done <- cmd.Run() }()
	for began := time.Now(); ; {
		select {
		case <-time.After(20 * time.Second):
			f.say("  still at it (%s)", time.Since(began).Round(time.Second))
		case err := <-done:
			if err != nil {
				return fmt.Errorf("%w\n%s", err, output.Bytes())
			}
			return nil
		}
	}
}
