//go:build compat

// Package compat holds today's tree to what each release has promised. `make compat` runs it.
package compat

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/daemonfleet/daemonfleet/e2e/internal/programs"
	"github.com/daemonfleet/daemonfleet/e2e/internal/released"
)

const module = "github.com/daemonfleet/daemonfleet"

var today = released.Release{Source: "../..", Binary: "../../bin/daemonfleet"}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func run(t *testing.T, dir, program string, args ...string) string {
	t.Helper()
	var warnings strings.Builder
	cmd := exec.CommandContext(t.Context(), program, args...)
	cmd.Dir, cmd.Stderr = dir, &warnings
	out, err := cmd.Output()
	if err != nil {
		t.Fatalf("%s %v: %v\n%s", program, args, err, &warnings)
	}
	return string(out)
}

// sinceEachRelease fails the test for each break that compare finds.
func sinceEachRelease(t *testing.T, compare func(*testing.T, released.Release) []string) {
	for _, commit := range must(released.Commits(t.Context())) {
		t.Run(commit, func(t *testing.T) {
			for _, broken := range compare(t, must(released.Get(t.Context(), commit))) {
				t.Error(broken)
			}
		})
	}
}

func goBreaks(t *testing.T, before, after string) []string {
	apidiff, exported := must(programs.GoTool(t.Context(), os.Stderr, programs.APIDiff)), filepath.Join(t.TempDir(), "exported")
	run(t, before, apidiff, "-m", "-w", exported, module)
	return strings.FieldsFunc(run(t, after, apidiff, "-m", "-incompatible", exported, module), func(r rune) bool { return r == '\n' })
}

func TestExportedGoNamesStay(t *testing.T) {
	sinceEachRelease(t, func(t *testing.T, release released.Release) []string {
		return goBreaks(t, release.Source, today.Source)
	})
}

func TestABreakInGoIsFound(t *testing.T) {
	tree := func(code string) string {
		dir := t.TempDir()
		for name, text := range map[string]string{"go.mod": "module " + module + "\ngo 1.26\n", "api.go": "package api\n" + code} {
			must(0, os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600))
		}
		return dir
	}
	breaks := goBreaks(t, tree("const Label = \"a\"\nfunc Gone() {}\nfunc Run() {}"), tree("const Label = \"b\"\nfunc New() {}\nfunc Run(int) {}"))
	if len(breaks) != 3 {
		t.Errorf("breaks = %q, want those of Label, Gone and Run", breaks)
	}
}
