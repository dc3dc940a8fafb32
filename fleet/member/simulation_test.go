package member

import (
	"context"
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/utils/ptr"

	"github.com/daemonfleet/daemonfleet/apis/v1alpha1"
	"github.com/daemonfleet/daemonfleet/fleet/internal/plan"
	"github.com/daemonfleet/daemonfleet/fleet/internal/revision"
)

var (
	histories = flag.Uint64("histories", 50, "how many random histories the simulation runs; `make test` runs thousands")
	onlySeed  = flag.Int64("seed", -1, "run only this history, and log it")
)

const (
	tickTime   = 10 * time.Second
	canarySoak = 20 * time.Second // Shorter than it takes to notice a dead node.
	stageSoak  = time.Minute
)

// simulation runs the real planner and real drivers against a simulated hub and
// clusters, and judges them by what happens to the pods.
type simulation struct {
	*rand.Rand
	time   time.Time
	faulty bool
	names  int

	set       *v1alpha1.FleetDaemonSet
	revision  string
	revisions map[string]*revision.Loaded
	releases  map[string]string // by revision
	clusters  []*simCluster
	// rollouts is the hub, and lagging what the planner's cache shows of it.
	rollouts, lagging map[string]*v1alpha1.ClusterRollout

	// soaked is the longest that a release has been healthy on a node of a stage.
	soaked   map[[2]string]time.Duration
	sabotage string
	broken   []string
	log      func(format string, args ...any)
}

func (s *simulation) chance(percent int) bool { return s.IntN(100) < percent }

func (s *simulation) fails(percent int) bool { return s.faulty && s.chance(percent) }

func (s *simulation) violate(format string, args ...any) {
	s.broken = append(s.broken, s.time.Format("15:04:05 ")+fmt.Sprintf(format, args...))
}

func pick[T any](s *simulation, choices ...T) T { return choices[s.IntN(len(choices))] }

func newSimulation(seed uint64, sabotage string) *simulation {
	s := &simulation{
		Rand: rand.New(rand.NewPCG(seed, 0)), time: time.Unix(0, 0).UTC(), sabotage: sabotage, log: func(string, ...any) {},
		set: &v1alpha1.FleetDaemonSet{}, revisions: map[string]*revision.Loaded{}, releases: map[string]string{}, soaked: map[[2]string]time.Duration{},
		rollouts: map[string]*v1alpha1.ClusterRollout{}, lagging: map[string]*v1alpha1.ClusterRollout{},
	}
	number := func(choices ...int) *intstr.IntOrString { return new(intstr.FromInt(pick(s, choices...))) }
	s.set.Name = "agent"
	s.set.Spec.Update = v1alpha1.Update{Strategy: v1alpha1.AutoStrategy, MaxUnavailable: number(1, 2, 3)}
	s.set.Spec.Rollout = v1alpha1.Rollout{
		Canary: v1alpha1.Canary{Nodes: new(pick[int32](s, 0, 1, 1, 2)), Soak: v1alpha1.Duration(canarySoak.String())}, FailAfter: "30s", ProgressDeadline: "3m",
		MaxUnavailableNodes: pick(s, nil, number(1, 2, 4), number(2, 3)), MaxConcurrentClusters: number(1, 2, 4), MaxFailedNodes: number(0, 0, 1), MaxFailedClusters: number(0, 0, 0, 1),
		OnFailure: pick(s, v1alpha1.RollbackOnFailure, v1alpha1.RollbackOnFailure, v1alpha1.PauseOnFailure), Removals: v1alpha1.AutomaticApproval,
		Stages: []v1alpha1.Stage{{Name: "first", Soak: v1alpha1.Duration(stageSoak.String()), ClusterSelector: metav1.LabelSelector{MatchLabels: map[string]string{"stage": "first"}}}},
	}
	for range 3 + s.IntN(2) {
		s.addCluster()
	}
	s.publish("good")
	return s
}

func (s *simulation) addCluster() {
	c := &simCluster{sim: s, name: string(rune('a' + len(s.clusters))), stage: pick(s, "first", v1alpha1.RestStage, v1alpha1.RestStage), selected: true}
	for range 2 + s.IntN(4) {
		c.addNode()
	}
	s.clusters = append(s.clusters, c)
}

func (s *simulation) publish(nature string) {
	release := fmt.Sprintf("%s-%d", nature, len(s.releases))
	s.set.Spec.DaemonSet.Template.Raw = fmt.Appendf(nil, `{"release":%q}`, release)
	encoded, err := revision.Of(context.Background(), nil, s.set)
	if err == nil {
		s.revisions[encoded.Hash], err = revision.Open(encoded.Data, encoded.Hash)
	}
	if err != nil {
		panic(err)
	}
	s.revision, s.releases[encoded.Hash] = encoded.Hash, release
	s.log("publish %s as %s", release, encoded.Hash)
}

func (s *simulation) store(name string, rollout *v1alpha1.ClusterRollout) {
	s.names++
	rollout.ResourceVersion, s.rollouts[name] = fmt.Sprint(s.names), rollout
}

func (s *simulation) tick() {
	s.time = s.time.Add(tickTime)
	for _, c := range s.clusters {
		c.tick()
	}
	s.plan()
	for _, i := range s.Perm(len(s.clusters)) {
		if s.drive(s.clusters[i]); s.fails(10) {
			s.plan()
		}
	}
}

func (s *simulation) plan() {
	in := plan.Input{Set: s.set, Revision: s.revision, Revisions: s.revisions, Now: s.time}
	in.Selects = func(cluster *v1alpha1.WorkloadCluster) bool { return cluster.Labels["selected"] == "true" }
	for _, c := range s.clusters {
		connected := map[bool]metav1.ConditionStatus{true: metav1.ConditionFalse, false: metav1.ConditionTrue}[c.dark && s.time.Sub(c.darkSince) >= 20*time.Second]
		in.Clusters = append(in.Clusters, v1alpha1.WorkloadCluster{
			ObjectMeta: metav1.ObjectMeta{Name: c.name, Labels: map[string]string{"stage": c.stage, "selected": fmt.Sprint(c.selected)}},
			Status: v1alpha1.WorkloadClusterStatus{ClusterUID: "uid", Nodes: v1alpha1.ClusterNodes{Total: int32(len(c.nodes))},
				Conditions: []metav1.Condition{{Type: v1alpha1.ConnectedCondition, Status: connected}}},
		})
		if !s.fails(30) {
			s.lagging[c.name] = s.rollouts[c.name]
		}
		if rollout := s.lagging[c.name]; rollout != nil {
			in.Rollouts = append(in.Rollouts, *rollout)
		}
	}
	next := plan.Next(in)
	if s.fails(5) {
		return
	}
	s.watchGates(&s.set.Status, &next.Status)
	if s.set.Status = next.Status; len(next.Events) > 0 {
		s.log("events %v", next.Events)
	}
	for _, order := range next.Orders {
		name := order.Spec.Cluster.Name
		stored := s.rollouts[name].DeepCopy()
		if s.fails(10) || (stored != nil && stored.ResourceVersion != order.Rollout.ResourceVersion) {
			continue
		}
		if stored == nil {
			stored = &v1alpha1.ClusterRollout{ObjectMeta: metav1.ObjectMeta{UID: types.UID(fmt.Sprint(s.names))}}
		}
		stored.Spec, stored.Generation = *order.Spec.DeepCopy(), stored.Generation+1
		s.store(name, stored)
		s.lagging[name] = stored
		s.log("order %s: %s", name, describeOrder(s, &stored.Spec))
	}
	for _, rollout := range next.Drop {
		s.rollouts[rollout.Spec.Cluster.Name], s.lagging[rollout.Spec.Cluster.Name] = nil, nil
	}
}

func describeGrant(g v1alpha1.Grant) string {
	return fmt.Sprintf("allowance %d share %d", ptr.Deref(g.Allowance, -1), ptr.Deref(g.Share, -1))
}

func describeOrder(s *simulation, o *v1alpha1.ClusterRolloutSpec) string {
	return fmt.Sprintf("%s %s turn %d %s paused %t stable %t rollback %t repair %t", o.Action, s.releases[o.Revision], o.Turn, describeGrant(o.Grant), o.Paused, o.Stable, o.Rollback, o.Repair)
}

func (s *simulation) drive(c *simCluster) {
	if c.dark {
		return
	}
	if stored := s.rollouts[c.name]; c.driver == nil || stored == nil || c.cached == nil || c.cached.UID != stored.UID {
		c.driver, c.shipped, c.cached = &driver{site: c}, "", stored
	} else if !s.fails(30) {
		c.cached = stored
	}
	if c.cached == nil {
		return
	}
	rollout, before := c.cached.DeepCopy(), c.cached
	switch s.sabotage {
	case "ignore the share":
		rollout.Spec.Share = nil
	case "ignore the allowance":
		if rollout.Spec.Allowance != nil {
			*rollout.Spec.Allowance += 2
		}
	}
	if _, _ = c.driver.drive(context.Background(), rollout); c.cached != before {
		r := &c.cached.Status
		s.log("report %s: turn %d %s %s down %d moved %d wanted %d proven %t failed %t/%d: %s", c.name, r.Turn, r.State, describeGrant(r.Grant),
			r.Down, r.Moved, r.Wanted, r.ProvenTime != nil, r.Failed, r.Nodes.Failed, r.Message)
	}
}

func (s *simulation) tamperWithReport(report *v1alpha1.ClusterRolloutStatus) {
	if s.sabotage == "skip the soak" && report.HealthySince != nil {
		report.ProvenTime = report.HealthySince
	}
}

// disturb does one random thing to the world.
func (s *simulation) disturb() {
	c := pick(s, s.clusters...)
	n := pick(s, c.nodes...)
	what := pick(s, "publish", "publish", "crash", "crash", "go dark", "return", "return", "node dies", "node returns", "add node", "remove node", "leave or join", "pause or resume", "retry")
	s.log("%s: %s %s", what, c.name, n.Name)
	switch what {
	case "publish":
		s.publish(pick(s, "good", "good", "good", "crash", "unready", "flap", "killer"))
	case "crash":
		for _, c := range s.clusters {
			c.driver = nil
		}
	case "go dark":
		if !c.dark {
			c.dark, c.darkSince, c.driver = true, s.time, nil
		}
	case "return":
		c.dark = false
	case "node dies":
		if n.died.IsZero() {
			n.died = s.time
		}
	case "node returns":
		if !n.killed {
			n.died = time.Time{}
		}
	case "add node":
		c.addNode()
	case "remove node":
		if len(c.nodes) > 2 {
			c.nodes = slices.DeleteFunc(c.nodes, func(other *simNode) bool { return other == n })
		}
	case "leave or join":
		c.selected = !c.selected
		for _, n := range c.nodes {
			n.movedIn = "" // A canary that leaves proves nothing, and another is taken.
		}
	case "pause or resume":
		s.set.Spec.Rollout.Paused = !s.set.Spec.Rollout.Paused && s.chance(50)
	case "retry":
		s.set.Annotations = map[string]string{v1alpha1.RetryAnnotation: fmt.Sprint(s.revision, "=", s.time.Unix())}
	}
}

// attempt names the present try at the present revision.
func (s *simulation) attempt() string {
	return fmt.Sprint(s.set.Status.Revision, s.set.Status.Progress.Attempt)
}

// inForce reports whether a cluster has the order that the hub has. One that has not heard of a newer revision rightly goes on with the older.
func (s *simulation) inForce(c *simCluster) bool {
	return c.cached.Spec.Revision == s.set.Status.Revision && c.cached.Spec.Attempt == s.set.Status.Progress.Attempt
}

func (s *simulation) watchDelete(c *simCluster, n *simNode) {
	s.log("delete %s on %s/%s for %s", releaseOf(n.pod), c.name, n.Name, c.release)
	if !n.serves() || !n.ready() {
		if isGood(releaseOf(n.pod)) && !n.ready() && (!c.cached.Spec.Repair || (n.pod == n.cleared && n.serves())) {
			s.violate("a pod was deleted on dark node %s", n.Name)
		}
		return
	}
	rules, status := &s.set.Spec.Rollout, &s.set.Status
	if n.takenFor = c.release; s.inForce(c) && c.selected {
		n.movedIn = s.attempt()
	}
	var here, everywhere, canaries int32
	for _, other := range s.clusters {
		order := s.rollouts[other.name]
		for _, node := range other.nodes {
			// What an abandoned revision has broken, or an outage has, is not the present one's to answer for.
			down := node.takenFor == other.release && node.died.IsZero() && order != nil && order.Spec.Action == v1alpha1.RunAction
			if down && other == c {
				here++
			}
			if down && (other == c || isGood(other.release) || (!order.Spec.Paused && s.releases[order.Spec.Revision] == other.release)) {
				everywhere++
			}
			if node.movedIn == s.attempt() && other.selected && order != nil && !order.Status.Failed && !order.Spec.Paused {
				canaries++
			}
		}
	}
	switch {
	case here > s.set.Spec.Update.MaxUnavailable.IntVal:
		s.violate("%d nodes of %s are down", here, c.name)
	case rules.MaxUnavailableNodes != nil && everywhere > rules.MaxUnavailableNodes.IntVal:
		s.violate("%d nodes of the fleet are down", everywhere)
	case *rules.Canary.Nodes > 0 && !status.Progress.CanaryPassed && status.StableRevision != status.Revision && rules.MaxFailedClusters.IntVal == 0 &&
		s.inForce(c) && canaries > *rules.Canary.Nodes:
		s.violate("%d nodes were moved before the canary passed", canaries)
	}
}

func (s *simulation) watchReport(c *simCluster, rollout *v1alpha1.ClusterRollout) {
	proven := rollout.Spec.Stable && rollout.Status.ProvenTime != nil && rollout.Status.Movable == 0
	if !proven || !isGood(c.release) || s.releases[rollout.Spec.Revision] != c.release {
		return
	}
	for _, n := range c.nodes {
		if n.pod != nil && releaseOf(n.pod) == c.release {
			n.cleared = n.pod
		}
	}
}

func (s *simulation) watchApply(c *simCluster, release string) {
	status := &s.set.Status
	if c.stage != "first" && s.inForce(c) && status.StableRevision != status.Revision && !slices.Contains(status.Progress.PassedStages, "first") {
		s.violate("%s got %s before the first stage had passed it", c.name, release)
	}
}

func (s *simulation) watchGates(before, after *v1alpha1.FleetDaemonSetStatus) {
	release := s.releases[after.Revision]
	fresh := before.Revision != after.Revision
	if after.Progress.CanaryPassed && (fresh || !before.Progress.CanaryPassed) &&
		max(s.soaked[[2]string{release, "first"}], s.soaked[[2]string{release, v1alpha1.RestStage}]) < canarySoak-tickTime {
		s.violate("the canary passed %s without evidence", release)
	}
	populated := slices.ContainsFunc(s.clusters, func(c *simCluster) bool { return c.selected && c.stage == "first" })
	if slices.Contains(after.Progress.PassedStages, "first") && (fresh || !slices.Contains(before.Progress.PassedStages, "first")) && populated &&
		s.soaked[[2]string{release, "first"}] < stageSoak-2*tickTime {
		s.violate("the first stage passed %s without evidence", release)
	}
}

// ended reports whether the rollout has come to an end that is true of the pods.
func (s *simulation) ended() bool {
	status := &s.set.Status
	if status.Revision != s.revision {
		return false
	}
	wanted := s.releases[status.StableRevision]
	switch status.Phase {
	case v1alpha1.FailedPhase:
		return status.Progress.Halt != nil || !isGood(wanted) || !isGood(s.releases[s.revision]) || s.hasDeadNodes()
	case v1alpha1.CompletePhase, v1alpha1.ConvergingPhase, v1alpha1.RolledBackPhase:
		return !isGood(wanted) || s.hasDeadNodes() || !slices.ContainsFunc(s.clusters, func(c *simCluster) bool {
			return slices.ContainsFunc(c.nodes, func(n *simNode) bool { return !n.serves() || releaseOf(n.pod) != wanted })
		})
	default: // A stage in which every node is dead rightly waits.
		return status.Conditions[0].Reason == v1alpha1.NoEvidenceReason && s.hasDeadNodes()
	}
}

func (s *simulation) hasDeadNodes() bool {
	return slices.ContainsFunc(s.clusters, func(c *simCluster) bool {
		return slices.ContainsFunc(c.nodes, func(n *simNode) bool { return !n.died.IsZero() })
	})
}

func (s *simulation) settle() {
	for range 400 {
		if s.tick(); s.ended() {
			return
		}
	}
	s.violate("the rollout does not end: %s", s.set.Status.Conditions[0].Message)
}

func (s *simulation) run() []string {
	s.settle()
	s.publish(pick(s, "good", "good", "crash", "unready", "flap", "killer"))
	s.faulty = true
	for range 30 + s.IntN(30) {
		if s.tick(); s.chance(25) {
			s.disturb()
		}
	}
	s.log("the faults stop")
	s.faulty, s.set.Spec.Rollout.Paused = false, false
	for _, c := range s.clusters {
		c.dark, c.selected = false, true
		// Somebody replaces the nodes that a release has killed.
		c.nodes = slices.DeleteFunc(c.nodes, func(n *simNode) bool { return n.killed })
		for _, n := range c.nodes {
			n.died = time.Time{}
		}
		for len(c.nodes) < 2 {
			c.addNode()
		}
	}
	s.settle()
	return s.broken
}

func TestSimulation(t *testing.T) {
	if *onlySeed >= 0 {
		s := newSimulation(uint64(*onlySeed), "")
		t.Logf("%+v\n%+v", s.set.Spec.Update, s.set.Spec.Rollout)
		s.log = func(format string, args ...any) { t.Logf(s.time.Format("15:04:05 ")+format, args...) }
		if broken := s.run(); len(broken) > 0 {
			t.Error(broken[0])
		}
		return
	}
	const shards = 2
	for shard := range uint64(shards) {
		t.Run(fmt.Sprint(shard), func(t *testing.T) {
			t.Parallel()
			ends := map[v1alpha1.Phase]int{}
			for seed := shard; seed < *histories; seed += shards {
				s := newSimulation(seed, "")
				if broken := s.run(); len(broken) > 0 {
					t.Errorf("-seed=%d: %s", seed, broken[0])
				}
				ends[s.set.Status.Phase]++
			}
			if t.Log(ends); len(ends) < 3 {
				t.Error("the histories are too much alike")
			}
		})
	}
}

func TestTwentySettledClustersWriteNothingForFiveMinutes(t *testing.T) {
	s := newSimulation(1, "")
	for len(s.clusters) < 20 {
		s.addCluster()
	}
	s.settle()
	s.tick()
	s.tick()
	writes, status := s.names, fmt.Sprint(s.set.Status)
	for range 5 * time.Minute / tickTime {
		s.tick()
	}
	if len(s.broken) > 0 || s.names != writes || fmt.Sprint(s.set.Status) != status {
		t.Errorf("%d writes, and %v", s.names-writes, s.broken)
	}
}

func TestTheSimulationCatchesABrokenRule(t *testing.T) {
	for sabotage, words := range map[string]string{
		"ignore the share": "of the fleet are down", "ignore the allowance": "before the canary passed", "skip the soak": "without evidence",
	} {
		caught := false
		for seed := uint64(0); seed < 100 && !caught; seed++ {
			caught = strings.Contains(fmt.Sprint(newSimulation(seed, sabotage).run()), words)
		}
		if !caught {
			t.Errorf("members that %s go unnoticed", sabotage)
		}
	}
}
