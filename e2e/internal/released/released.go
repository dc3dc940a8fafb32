// Package released provides the source and the binary of each release that DEVELOPERS.md lists.
package released

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"

	"github.com/daemonfleet/daemonfleet/e2e/internal/programs"
)

var (
	listing = regexp.MustCompile(`(?s)Released so far:[^.]*`)
	commit  = regexp.MustCompile(`\b[0-9a-f]{7,40}\b`)
)

// Commits returns those of all releases.
func Commits(ctx context.Context) ([]string, error) {
	root, err := programs.Checkout(ctx)
	if err != nil {
		return nil, err
	}
	text, err := os.ReadFile(filepath.Join(root, "DEVELOPERS.md"))
	commits := commit.FindAllString(string(listing.Find(text)), -1)
	if len(commits) == 0 {
		return nil, errors.Join(errors.New(`DEVELOPERS.md must list a commit after "Released so far:"`), err)
	}
	return commits, nil
}

// Release is a commit, unpacked and built.
type Release struct{ Source, Binary string }

// Get builds a release once, and keeps it in the user's cache folder.
func Get(ctx context.Context, commit string) (Release, error) {
	cache, err := os.UserCacheDir()
	if err != nil {
		return Release{}, err
	}
	source := filepath.Join(cache, "daemonfleet", "release-"+commit)
	release := Release{Source: source, Binary: filepath.Join(source, "bin", "daemonfleet")}
	if _, err := os.Stat(release.Binary); err == nil {
		return release, nil
	}
	root, err := programs.Checkout(ctx)
	if err = errors.Join(err, os.MkdirAll(source, 0o750)); err != nil {
		return release, err
	}
	fmt.Fprintf(os.Stderr, "Building release %s, once\n", commit)
	archive, partial := filepath.Join(source, "source.tar"), fmt.Sprint(release.Binary, ".", os.Getpid())
	for _, step := range [][]string{
		{"git", "-C", root, "archive", "--output", archive, commit},
		{"tar", "-C", source, "-xf", archive},
		{"go", "-C", source, "build", "-buildvcs=false", "-o", partial, "./cmd/daemonfleet"},
	} {
		if out, err := exec.CommandContext(ctx, step[0], step[1:]...).CombinedOutput(); err != nil {
			return release, fmt.Errorf("building release %s, which a shallow clone lacks until `git fetch --unshallow`: %w\n%s", commit, err, out)
		}
	}
	return release, os.Rename(partial, release.Binary)
}
