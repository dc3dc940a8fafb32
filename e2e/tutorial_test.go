package e2e

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"
)

// TestTheTutorial runs its commands on the demo. A comment among them is a text that the commands of its block must print.
func TestTheTutorial(t *testing.T) {
	t.Parallel()
	w, folder := &world{T: t}, t.TempDir()
	page, err := os.ReadFile("../docs/tutorial.md")
	w.must(err)
	docs, err := filepath.Abs("../docs")
	w.must(errors.Join(err, os.Mkdir(filepath.Join(folder, "bin"), 0o700)))
	w.must(errors.Join(os.Symlink(daemonfleet.brief, filepath.Join(folder, "bin/daemonfleet")), os.Symlink(docs, filepath.Join(folder, "docs"))))

	const endOfBlock = "== end of block"
	script, blocks := w.startDemo(), regexp.MustCompile("(?s)```sh\n(.*?)```").FindAllStringSubmatch(string(page), -1)
	for _, block := range blocks {
		script += "\n" + block[1] + "echo " + endOfBlock
	}
	shell := exec.CommandContext(t.Context(), "bash", "-e", "-o", "pipefail", "-c", script)
	shell.Dir = folder
	output, err := shell.CombinedOutput()
	if err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
	printed := strings.Split(string(output), endOfBlock)
	w.must(want("blocks that ran", len(printed)-1, max(len(blocks), 1)))
	for i, block := range blocks {
		for _, comment := range regexp.MustCompile("(?m)^# (.*)$").FindAllStringSubmatch(block[1], -1) {
			w.must(contains("the output", printed[i], comment[1]))
		}
	}
}

// startDemo returns the line that the demo tells its user to run.
func (w *world) startDemo() (export string) {
	program, err := build(w.Context(), "./cmd/sandbox", false)
	w.must(err)
	log, err := os.Create(filepath.Join(w.TempDir(), "demo.log"))
	w.must(err)
	demo := exec.Command(program, "demo", "--daemonfleet", daemonfleet.brief) //nolint:noctx // It is interrupted, as by its user.
	demo.Stdout, demo.Stderr = log, log
	w.must(demo.Start())
	w.Cleanup(func() { w.must(errors.Join(demo.Process.Signal(syscall.SIGINT), demo.Wait(), log.Close())) })
	for _, text := range []string{"Rolling v2", "Releasing v3", "export KUBECONFIG="} {
		w.eventually("the demo goes on", func() error {
			printed, err := os.ReadFile(log.Name())
			export = regexp.MustCompile("export KUBECONFIG=.*").FindString(string(printed))
			return errors.Join(err, contains("its output", string(printed), text))
		})
	}
	return export
}
