package simulation

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/daemonfleet/daemonfleet/apis/v1alpha1"
	"github.com/daemonfleet/daemonfleet/fleet/internal/revision"
	"github.com/daemonfleet/daemonfleet/internal/corpus"
)

const (
	tickTime   = 10 * time.Second
	canarySoak = 20 * time.Second // Shorter than nodeGrace.
	stageSoak  = time.Minute
)

// simulation is one history: the real planner and real drivers on a simulated hub and clusters.
type simulation struct {
	*rand.Rand
	simHub
	time     time.Time
	clusters []*simCluster
	// faulty is true while requests are lost, caches lag and pods are slow.
	faulty bool
	// rotten releases have lost their image: their pods go on, but no new one starts.
	rotten map[string]bool
	// killersDisarmed is true once nodes withstand a release that has killed others.
	killersDisarmed bool
	// deleted is true once the FleetDaemonSet has gone.
	deleted bool
	names   int

	// soaked is the longest that a release has been healthy on a node of a stage.
	soaked map[soakKey]time.Duration
	// starts counts the revisions that have begun to roll. One that has passed its canary in this attempt may return.
	starts       int
	passedCanary map[string]bool
	// restartExpected is true if someone has done a thing that ends a stop, and the planner has yet to see it.
	restartExpected bool
	sabotage        string
	violations      []string

	// kind is nil unless the history is one of the scorecard's.
	kind          *corpus.Kind
	hasLateSecret bool
	hubStarted    time.Time
	prometheus    corpus.Prometheus
	tickTime      time.Duration

	digest digest
	// logf is nil unless the history is to be read.
	logf func(format string, args ...any)
}

type soakKey struct{ release, stage string }

func (s *simulation) chance(percent int) bool { return s.IntN(100) < percent }

func (s *simulation) fails(percent int) bool { return s.faulty && s.chance(percent) }

func pick[T any](s *simulation, choices ...T) T { return choices[s.IntN(len(choices))] }

func (s *simulation) nextName() int {
	s.names++
	return s.names
}

func (s *simulation) log(format string, args ...any) {
	if s.logf != nil {
		s.logf(s.time.Format("15:04:05 ")+format, args...)
	}
}

func matching(key, value string) metav1.LabelSelector {
	return metav1.LabelSelector{MatchLabels: map[string]string{key: value}}
}

func (s *simulation) number(choices ...int) *intstr.IntOrString {
	return new(intstr.FromInt(pick(s, choices...)))
}

func newEmptySimulation(seed uint64) *simulation {
	s := &simulation{
		Rand: rand.New(rand.NewPCG(seed, 0)), time: time.Unix(0, 0).UTC(), tickTime: tickTime, rotten: map[string]bool{},
		passedCanary: map[string]bool{}, soaked: map[soakKey]time.Duration{}, digest: newDigest(),
		simHub: simHub{
			set: &v1alpha1.FleetDaemonSet{}, revisions: map[string]*revision.Loaded{}, releases: map[string]string{}, secrets: map[string]string{},
			rollouts: map[string]*v1alpha1.ClusterRollout{}, lagging: map[string]*v1alpha1.ClusterRollout{},
		},
	}
	s.set.Name, s.set.Annotations = "agent", map[string]string{}
	return s
}

func newSimulation(seed uint64) *simulation {
	s := newEmptySimulation(seed)
	s.chooseRules()
	s.chooseFeatures()
	for range 3 + s.IntN(2) {
		s.addCluster()
	}
	s.publish("good")
	return s
}

func (s *simulation) chooseRules() {
	const auto, rollBack = v1alpha1.AutoStrategy, v1alpha1.RollbackOnFailure
	s.set.Spec.Update = v1alpha1.Update{
		Strategy: pick(s, auto, auto, auto, auto, auto, auto, v1alpha1.OTAStrategy, v1alpha1.OTAStrategy, v1alpha1.RollingUpdateStrategy), MaxUnavailable: s.number(1, 2, 3),
	}
	s.set.Spec.Rollout = v1alpha1.Rollout{
		Canary: v1alpha1.Canary{Nodes: new(pick[int32](s, 0, 1, 1, 2)), Soak: v1alpha1.Duration(canarySoak.String())}, FailAfter: "30s", ProgressDeadline: "3m",
		MaxUnavailableNodes: pick(s, nil, s.number(1, 2, 4), s.number(2, 3)), MaxConcurrentClusters: s.number(1, 2, 4),
		MaxFailedNodes: s.number(0, 0, 1), MaxFailedClusters: s.number(0, 0, 0, 1),
		OnFailure: pick(s, rollBack, rollBack, v1alpha1.PauseOnFailure), Removals: pick(s, v1alpha1.AutomaticApproval, v1alpha1.ManualApproval),
		Stages: []v1alpha1.Stage{{
			Name: "first", Soak: v1alpha1.Duration(stageSoak.String()), ClusterSelector: matching("stage", "first"), MaxConcurrentClusters: pick(s, nil, nil, s.number(1, 2)),
		}},
	}
}

func (s *simulation) chooseFeatures() {
	spec := &s.set.Spec
	if s.chance(25) {
		spec.Rollout.Stages = append(spec.Rollout.Stages, v1alpha1.Stage{Name: "manual", Approval: v1alpha1.ManualApproval})
	}
	if s.chance(35) {
		spec.SecretRefs, s.secret, s.secretMounted = []v1alpha1.SecretRef{{Name: "token"}}, "one", s.chance(70)
	}
	if s.chance(20) {
		spec.Placement = v1alpha1.ClaimsPlacement
		s.claims = []v1alpha1.DaemonClaim{{ObjectMeta: metav1.ObjectMeta{Name: "everywhere"}}}
	}
	if s.chance(30) {
		s.policy = &v1alpha1.UpdatePolicy{ObjectMeta: metav1.ObjectMeta{Name: "owners"}, Spec: v1alpha1.UpdatePolicySpec{
			RequireConsent: s.chance(20), MaxUnavailable: pick(s, nil, s.number(1)), AllowExpedite: s.chance(50),
			Windows: []v1alpha1.Window{{Schedule: "*/3 * * * *", Duration: "90s"}},
		}}
	}
}

func (s *simulation) addCluster() {
	c := &simCluster{sim: s, name: string(rune('a' + len(s.clusters))), stage: pick(s, "first", "later", "later"), zone: "east", selected: true, governed: s.chance(50)}
	for range 2 + s.IntN(4) {
		if c.addNode(); s.chance(10) {
			c.nodes[len(c.nodes)-1].Labels[corev1.LabelArchStable] = "arm64"
		}
	}
	s.clusters = append(s.clusters, c)
}

func (s *simulation) tick() {
	s.time = s.time.Add(s.tickTime)
	for _, c := range s.clusters {
		if s.kind == nil {
			c.tick()
		} else {
			c.playMachines()
		}
	}
	s.plan()
	for _, i := range s.Perm(len(s.clusters)) {
		s.clusters[i].drive()
		if s.fails(10) {
			s.plan()
		}
	}
	if s.kind == nil && (!s.faulty || s.chance(20)) {
		s.approve()
	}
}

// run plays the history: an install, a time of releases and faults, and a last good release, which must finish.
func (s *simulation) run() {
	s.settle("the install")
	s.publish(s.anyNature())
	s.faulty = true
	for range 30 + s.IntN(30) {
		s.tick()
		if s.chance(30) {
			s.disturb()
		}
	}
	s.mend()
	s.settle("the time of faults")
	if s.chance(10) {
		s.deleteSet()
		return
	}
	s.publishBesideADeadNode()
	s.settle("the last release")
	if status := &s.set.Status; status.StableRevision != s.revision {
		s.violate("the last release is good, and ends %s", s.readyMessage())
	}
}

func (s *simulation) settle(what string) {
	for range 400 {
		s.tick()
		if s.ended() {
			return
		}
	}
	s.violate("%s does not end: %s", what, s.readyMessage())
}

// mend ends all the trouble that is not a release's own.
func (s *simulation) mend() {
	s.log("the faults stop")
	s.faulty, s.set.Spec.Rollout.Paused, s.unreadable = false, false, ""
	delete(s.set.Annotations, v1alpha1.PinAnnotation)
	for _, c := range s.clusters {
		if c.paused {
			c.driver = nil
		}
		c.dark, c.paused, c.refuses, c.selected = false, false, false, true
		c.replaceDeadNodes()
	}
}

func (c *simCluster) replaceDeadNodes() {
	c.nodes = slices.DeleteFunc(c.nodes, func(n *simNode) bool { return n.killed })
	for _, n := range c.nodes {
		n.died = time.Time{}
	}
	for len(c.nodes) < 2 {
		c.addNode()
	}
}

// publishBesideADeadNode waits until the node is known to be dead, so that it is no evidence against the release.
func (s *simulation) publishBesideADeadNode() {
	s.killersDisarmed = true
	for _, c := range s.clusters {
		c.replaceDeadNodes()
	}
	if s.chance(50) {
		n := pick(s, pick(s, s.clusters...).nodes...)
		s.log("node %s dies for good", n.Name)
		n.died = s.time.Add(-nodeGrace)
		s.tick()
		if s.chance(50) {
			n.pod = nil
		}
	}
	if s.secret == wrongSecret {
		s.secret = "one"
	}
	s.publish("good")
}

func (s *simulation) deleteSet() {
	s.log("the FleetDaemonSet is deleted")
	s.set.DeletionTimestamp = new(metav1.NewTime(s.time))
	pick(s, s.clusters...).goDark()
	for i := 0; i < 40 && !s.deleted; i++ {
		s.tick()
	}
	for _, c := range s.clusters {
		if !s.deleted || (c.ds != nil && !c.dark) {
			s.violate("the deletion does not end in %s: %s", c.name, s.readyMessage())
		}
	}
}

func (s *simulation) readyMessage() string {
	return fmt.Sprintf("%s: %s", s.set.Status.Phase, s.set.Status.Conditions[0].Message)
}
