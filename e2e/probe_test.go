package e2e

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"regexp"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/daemonfleet/daemonfleet/e2e/internal/sandbox"
)

// probe reads what the controller's process holds.
type probe struct {
	w                 *world
	metrics, profiles string
}

var (
	// statusCode is left out of a series' name: which ones a server answers with depends on its load.
	statusCode = regexp.MustCompile(`code="[^"]*"`)
	// histogramDetail matches all lines of a histogram but its count, so that it is one series.
	histogramDetail = regexp.MustCompile(`^\w+_(bucket|sum)\b`)
)

type footprint struct {
	goroutines, files, heapBytes, stackBytes float64
	series                                   sets.Set[string]
}

func (w *world) runProbed(flags ...string) probe {
	p := probe{w: w, metrics: sandbox.FreeAddress(), profiles: sandbox.FreeAddress()}
	w.run(append(flags, "--metrics-secure=false", "--metrics-bind-address="+p.metrics, "--pprof-bind-address="+p.profiles)...)
	return p
}

func (w *world) get(url string) (int, string) {
	w.Helper()
	request, err := http.NewRequestWithContext(w.Context(), http.MethodGet, url, nil)
	w.must(err)
	response, err := http.DefaultClient.Do(request)
	w.must(err)
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	w.must(err)
	return response.StatusCode, string(body)
}

func (p probe) read() (f footprint) {
	p.w.Helper()
	for range 2 { // The second collection empties the pools.
		p.w.get("http://" + p.profiles + "/debug/pprof/heap?gc=1")
	}
	_, page := p.w.get("http://" + p.metrics + "/metrics")
	f.series = sets.New[string]()
	gauges := map[string]*float64{"go_goroutines": &f.goroutines, "process_open_fds": &f.files, "go_gc_heap_live_bytes": &f.heapBytes, "go_memstats_stack_inuse_bytes": &f.stackBytes}
	for line := range strings.Lines(page) {
		name, value, _ := strings.Cut(strings.TrimSpace(line), " ")
		if gauge := gauges[name]; gauge != nil {
			*gauge, _ = strconv.ParseFloat(value, 64)
		}
		if !histogramDetail.MatchString(name) {
			f.series.Insert(statusCode.ReplaceAllString(name, ""))
		}
	}
	if f.goroutines == 0 || f.heapBytes == 0 {
		p.w.Fatalf("the metrics lack the Go runtime's: %+v", f)
	}
	return f
}

// near allows for a request in flight and a verb or outcome not seen before.
// Its margins are far below what one leak for each reconnection would add up to.
func (f footprint) near(before footprint) error {
	within := func(what string, got, was, margin float64) error {
		if got > was+margin {
			return fmt.Errorf("%s grew from %.0f to %.0f", what, was, got)
		}
		return nil
	}
	return errors.Join(within("goroutines", f.goroutines, before.goroutines, 8), within("open files", f.files, before.files, 2),
		within("live heap", f.heapBytes, before.heapBytes, 2<<20),
		within(fmt.Sprint("metric series, with ", sets.List(f.series.Difference(before.series)), ","), float64(len(f.series)), float64(len(before.series)), 8))
}
