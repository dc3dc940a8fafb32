//go:build compat

package compat

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/daemonfleet/daemonfleet/e2e/internal/released"
)

var (
	flagLine     = regexp.MustCompile(`(?m)^ +(?:(-\w), )?(--[\w-]+)( \S+)?  .*?( \(default .*\))?$`)
	completionOf = regexp.MustCompile(`(?m)^([a-z][\w-]*)\t`)
)

// usage returns every command and flag, and for a flag its type and default.
func usage(t *testing.T, binary string) map[string]string {
	found := map[string]string{}
	for _, command := range completionOf.FindAllStringSubmatch(run(t, ".", binary, "__complete", ""), -1) {
		found[command[1]] = ""
		for _, flag := range flagLine.FindAllStringSubmatch(run(t, ".", binary, command[1], "--help"), -1) {
			if found[command[1]+" "+flag[2]] = strings.TrimSpace(flag[3] + flag[4]); flag[1] != "" {
				found[command[1]+" "+flag[1]] = flag[2]
			}
		}
	}
	return found
}

func usageBreaks(before, after map[string]string) (breaks []string) {
	for _, name := range slices.Sorted(maps.Keys(before)) {
		if now, stays := after[name]; !stays {
			breaks = append(breaks, name+" is gone")
		} else if now != before[name] {
			breaks = append(breaks, fmt.Sprintf("%s was %q, and is %q", name, before[name], now))
		}
	}
	return breaks
}

func TestCommandsAndFlagsStay(t *testing.T) {
	sinceEachRelease(t, func(t *testing.T, release released.Release) []string {
		return usageBreaks(usage(t, release.Binary), usage(t, today.Binary))
	})
}

func TestABreakInUsageIsFound(t *testing.T) {
	before := usage(t, today.Binary)
	after := maps.Clone(before)
	delete(after, "leave")
	delete(after, "import -f")
	after["run --forget-after"] = "duration (default 1m0s)"
	want := []string{"import -f is gone", "leave is gone", `run --forget-after was "duration (default 10m0s)", and is "duration (default 1m0s)"`}
	if got := usageBreaks(before, after); !slices.Equal(got, want) {
		t.Errorf("breaks = %q, want %q", got, want)
	}
}
