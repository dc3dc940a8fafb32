package simulation

import (
	"cmp"
	"flag"
	"fmt"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/daemonfleet/daemonfleet/apis/v1alpha1"
	"github.com/daemonfleet/daemonfleet/fleet/internal/plan"
	"github.com/daemonfleet/daemonfleet/internal/corpus"
)

var mixes = flag.Int("mixes", 0, "how many mixes of the corpus's kinds are scored; `make scorecard` runs thousands")

var allChosen = flag.Bool("chosen", false, "play every mix under exposure: Chosen, and every second one with a fail-safe")

// newDefaultFleet has clusters of these sizes, and a FleetDaemonSet with the CRD's defaults.
func newDefaultFleet(seed uint64, kind corpus.Kind, sizes ...int) *simulation {
	s := newEmptySimulation(seed)
	s.kind, s.tickTime = &kind, 5*time.Second
	percent := func(text string) *intstr.IntOrString { return new(intstr.FromString(text)) }
	s.set.Spec.Update = v1alpha1.Update{Strategy: v1alpha1.AutoStrategy, MaxUnavailable: percent("10%")}
	s.set.Spec.Rollout = v1alpha1.Rollout{
		Canary: v1alpha1.Canary{Nodes: new(int32(1)), Soak: "1m"}, FailAfter: "1m", ProgressDeadline: "10m", MaxConcurrentClusters: percent("25%"),
		MaxFailedNodes: percent("2%"), MaxFailedClusters: percent("2%"), OnFailure: v1alpha1.RollbackOnFailure, Removals: v1alpha1.ManualApproval,
	}
	for at, size := range sizes {
		c := &simCluster{sim: s, name: string(rune('a' + at)), selected: true}
		if at == corpus.Second && kind.Override != "" {
			c.zone = "overridden"
		}
		for range size {
			c.addNode()
		}
		s.clusters = append(s.clusters, c)
	}
	return s
}

// atRest reports whether the rollout will do nothing more by itself.
func (s *simulation) atRest() bool {
	status := &s.set.Status
	ended := plan.StateOf(s.set).Halted() || status.Phase == v1alpha1.CompletePhase || status.Phase == v1alpha1.ConvergingPhase
	return status.Revision == s.revision && ended && status.Rollback == nil
}

// play installs the old release, publishes the new one, and returns the result and how long that took to come to rest.
func (s *simulation) play(patience time.Duration) (result corpus.Result, took time.Duration) {
	s.hasLateSecret = false
	if !s.kind.FirstInstall {
		s.publish(oldRelease)
		for i := 0; i < 200 && !s.atRest(); i++ {
			s.tick()
		}
	}
	run := corpus.NewRun(*s.kind, world{s})
	for run.Advance(s.time) {
		s.tick()
	}
	if s.kind.Checked {
		s.set.Spec.Rollout.Health.Checks = []v1alpha1.HealthCheck{corpus.Check("records")}
	}
	s.kind.Configure(&s.set.Spec.Rollout)
	s.publish(newRelease)
	run.Published()
	began := s.time
	for s.time.Sub(began) < patience {
		s.tick()
		if busy := run.Advance(s.time); !s.atRest() {
			took = s.time.Sub(began) + s.tickTime
		} else if !busy && run.Result().Right != (s.kind.Miss != "") {
			break
		}
	}
	result = run.Result()
	result.Right = result.Right && len(s.violations) == 0
	return result, took
}

// goodPatience is long, since a slow release takes its time on each wave.
const goodPatience = 3 * time.Hour

// patienceFor gives a bad release that can be caught the time that is asked for.
func patienceFor(kind *corpus.Kind, asked time.Duration) time.Duration {
	switch {
	case !kind.Bad:
		return goodPatience
	case kind.Miss != "":
		return corpus.DefaultPatience
	}
	return asked
}

// The natures of the corpus's two releases.
const oldRelease, newRelease = "old", "new"

// mix returns a kind amid the trouble of up to two good ones, each delayed at random, on a random fleet.
func mix(seed uint64) (*simulation, []int) {
	dice, kinds := newEmptySimulation(seed), corpus.Kinds()
	good := slices.DeleteFunc(slices.Clone(kinds), func(k corpus.Kind) bool { return k.Bad })
	kind := kinds[seed%uint64(len(kinds))]
	for range dice.IntN(3) {
		trouble := pick(dice, good...)
		// The words of two images, or two edits of one pod, would cancel each other.
		clashes := (trouble.New != "" && kind.New != "" && kind.New != "-") || (trouble.EditNew != nil && kind.EditNew != nil) ||
			(trouble.NewCompanion != "" && kind.NewCompanion != "")
		if clashes || strings.Contains(kind.Name, trouble.Name) || kind.FirstInstall {
			continue
		}
		trouble.Events = slices.Clone(trouble.Events)
		for i := range trouble.Events {
			if event := &trouble.Events[i]; !event.Before && event.On != corpus.FirstNodeExposed && trouble.EditNew == nil {
				event.Do = slices.Clone(event.Do)
				event.Do[0].After += time.Duration(dice.IntN(90)) * time.Second
			}
		}
		kind = kind.Amid(trouble)
	}
	sizes := make([]int, 2+dice.IntN(4))
	for i := range sizes {
		sizes[i] = pick(dice, 3, 4, 6, 10, 20, 30)
	}
	if slices.Sort(sizes); *allChosen {
		kind.Chosen, kind.Guarded = true, kind.Guarded || dice.chance(50)
	}
	return newDefaultFleet(seed, kind, sizes...), sizes
}

// scoreMixes returns the score, and a line for each run that went wrong.
func scoreMixes(count int, sabotage string) (score corpus.Score, wrong []string) {
	type scored struct {
		kind    corpus.Kind
		result  corpus.Result
		sizes   []int
		message string
	}
	runs := make([]scored, count)
	var group errgroup.Group
	group.SetLimit(runtime.GOMAXPROCS(0))
	for seed := range runs {
		group.Go(func() error {
			s, sizes := mix(uint64(seed))
			s.sabotage = sabotage
			result, _ := s.play(patienceFor(s.kind, time.Hour))
			runs[seed] = scored{*s.kind, result, sizes, s.readyMessage()}
			return nil
		})
	}
	must(0, group.Wait())
	for seed, run := range runs {
		score.Add(run.kind, run.result, run.sizes)
		if run.kind.Miss == "" && !run.result.Right {
			wrong = append(wrong, fmt.Sprintf("-seed=%d: %s: %.250s", seed, run.kind.Name, run.message))
		}
	}
	return score, wrong
}

func TestEachKindAlone(t *testing.T) {
	sizes, kinds := []int{3, 30, 30}, corpus.Kinds()
	for _, kind := range slices.Clone(kinds) {
		chosen, guarded := kind, kind
		chosen.Name, chosen.Chosen = kind.Name+"/chosen", true
		guarded.Name, guarded.Chosen, guarded.Guarded = kind.Name+"/guarded", true, true
		kinds = append(kinds, chosen, guarded)
	}
	for _, kind := range kinds {
		t.Run(kind.Name, func(t *testing.T) {
			sizes := sizes
			if kind.Chosen { // Each pass then reads the DaemonSet's history anew.
				sizes = []int{3, 12}
			}
			s := newDefaultFleet(0, kind, sizes...)
			if *onlySeed >= 0 {
				s.logf = t.Logf
			}
			switch result, _ := s.play(patienceFor(&kind, cmp.Or(kind.Patience, corpus.DefaultPatience))); {
			case result.Right != (kind.Miss == ""):
				t.Errorf("it ends rightly: %t, with %d nodes harmed: %s %q", result.Right, result.TotalHarmed(), s.readyMessage(), s.violations[:min(1, len(s.violations))])
			case kind.Miss == "" && kind.Spills == "" && !result.WithinBudget(sizes):
				t.Errorf("the nodes harmed in each cluster are %v", result.Harmed)
			}
		})
	}
}

func TestScorecard(t *testing.T) {
	if *onlySeed >= 0 {
		s, sizes := mix(uint64(*onlySeed))
		s.logf = t.Logf
		result, _ := s.play(goodPatience)
		t.Logf("%s on %v: %+v", s.kind.Name, sizes, result)
		return
	}
	if *mixes == 0 {
		t.Skip("it needs -mixes, which `make test` sets apart from the race detector")
	}
	score, wrong := scoreMixes(*mixes, "")
	t.Logf("these went wrong:\n%s", strings.Join(wrong, "\n"))
	fmt.Print(corpus.Table([]string{"Simulation"}, &score))
	// A few runs that go wrong weigh more in a small sample.
	if slack := 2; score.Bad.Right+slack < score.Bad.Runs*99/100 || score.Good.Right+slack < score.Good.Runs*99/100 || score.MedianHarmed() != 1 {
		t.Error("the score has fallen")
	}
}

func TestTheTimeOfAGoodRelease(t *testing.T) {
	if *mixes < 1000 {
		t.Skip("`make scorecard` measures it")
	}
	result, took := newDefaultFleet(0, corpus.Kind{}, slices.Repeat([]int{100}, 20)...).play(goodPatience)
	if fmt.Printf("| Time for a good release, 20 clusters of 100 nodes | %s |\n", took); !result.Right {
		t.Error("it does not finish")
	}
}

func TestABrokenRuleLowersTheScore(t *testing.T) {
	if *mixes == 0 {
		t.Skip("it needs -mixes")
	}
	count := len(corpus.Kinds())
	sound, _ := scoreMixes(count, "")
	for sabotage, isLower := range map[string]func(corpus.Score) bool{
		"ignore the steps":                  func(s corpus.Score) bool { return s.OverBudget > sound.OverBudget },
		"blame nodes that were dead before": func(s corpus.Score) bool { return s.Good.Right < sound.Good.Right },
		"report no failure":                 func(s corpus.Score) bool { return s.Bad.Right < sound.Bad.Right },
	} {
		t.Run(sabotage, func(t *testing.T) {
			broken, _ := scoreMixes(count, sabotage)
			if table := corpus.Table([]string{"sound", "broken"}, &sound, &broken); !isLower(broken) {
				t.Errorf("it goes unnoticed:\n%s", table)
			} else {
				t.Log("\n" + table)
			}
		})
	}
}
