package e2e

import (
	"cmp"
	"encoding/json"
	"flag"
	"fmt"
	"regexp"
	"slices"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/intstr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/daemonfleet/daemonfleet/apis/v1alpha1"
	"github.com/daemonfleet/daemonfleet/e2e/internal/sandbox"
	"github.com/daemonfleet/daemonfleet/internal/corpus"
)

var scoredKinds = flag.String("scorecard", "", "a regexp for the kinds that TestScorecard plays, each beside a stock DaemonSet; the default is the quick ones, alone")

// poolSizes are the nodes of a run in each cluster.
var poolSizes = []int{2, 6}

const (
	// kindsAtOnce keeps the heartbeats of their nodes within what two cores can serve.
	kindsAtOnce  = 22
	scorecardLag = 250 * time.Millisecond
	// restTime is for how long a run is watched after its last event, and after the hub has come to rest.
	restTime = 5 * time.Second
)

// played is what has become of one kind.
type played struct {
	ours, stock corpus.Result
	took        time.Duration
	// says is the hub's last word. It decides nothing.
	says string
}

func TestScorecard(t *testing.T) {
	w, picked := newSandbox(t), regexp.MustCompile(*scoredKinds)
	kinds := slices.DeleteFunc(corpus.Kinds(), func(k corpus.Kind) bool { return !picked.MatchString(k.Name) || (*scoredKinds == "" && !k.Quick) })
	slices.SortStableFunc(kinds, func(a, b corpus.Kind) int { return cmp.Compare(slowness(b), slowness(a)) })
	shared, results := w.newArena(), make([]played, len(kinds))
	var group errgroup.Group
	group.SetLimit(kindsAtOnce)
	for i, kind := range kinds {
		group.Go(func() error {
			t.Run(kind.Name, func(t *testing.T) { results[i] = playKind(t, shared, kind, i) })
			return nil
		})
	}
	w.must(group.Wait())

	var ours, stock corpus.Score
	table := "| Kind | daemonfleet | Stock DaemonSet | Time |\n|---|---|---|---|\n"
	for i, kind := range kinds {
		ours.Add(kind, results[i].ours, poolSizes)
		stock.Add(kind, results[i].stock, poolSizes)
		table += fmt.Sprintf("| %s | %s | %s | %s |\n", kind.Name, spellResult(kind, results[i].ours), spellResult(kind, results[i].stock), results[i].took.Round(time.Second))
	}
	if *scoredKinds != "" {
		fmt.Print(table, "\n", corpus.Table([]string{"Sandbox", "Stock DaemonSet at 10%"}, &ours, &stock))
	}
}

// slowness puts first the kinds that take longest: good releases that are slow on every node, and bad ones that take minutes to judge.
func slowness(kind corpus.Kind) int {
	if kind.New == "unready" || regexp.MustCompile("^(leaks|fills)-").MatchString(kind.Name) || (!kind.Bad && (kind.Old+kind.New != "" || kind.Patience > 0)) {
		return 1
	}
	return 0
}

func spellResult(kind corpus.Kind, result corpus.Result) string {
	switch {
	case kind.Bad && result.Right:
		return fmt.Sprintf("repaired, %d harmed", result.TotalHarmed())
	case kind.Bad:
		return fmt.Sprintf("not repaired, %d harmed", result.TotalHarmed())
	case result.Right:
		return "finished"
	}
	return "not finished"
}

func playKind(t *testing.T, shared *arena, kind corpus.Kind, number int) played {
	a := *shared
	if a.world = shared.in(t); kind.CutsOff {
		a = *guestSandbox(t).newArena()
	}
	pools := []*pool{{arena: &a, name: fmt.Sprint("ours-", number)}}
	if *scoredKinds != "" {
		pools = append(pools, &pool{arena: &a, name: fmt.Sprint("stock-", number), stock: true})
	}
	var runs []*corpus.Run
	for _, p := range pools {
		p.install(kind)
		runs = append(runs, corpus.NewRun(kind, p))
	}
	advance := func() (busy bool) {
		time.Sleep(scorecardLag)
		for _, run := range runs {
			busy = run.Advance(time.Now()) || busy
		}
		return busy
	}
	for busy := true; busy; {
		busy = advance()
	}
	for i, p := range pools {
		p.publish(kind, kind.NewTemplate, true)
		runs[i].Published()
	}
	result := watchKind(pools[0], kind, runs[0], advance)
	if result.ours = runs[0].Result(); len(runs) > 1 {
		result.stock = runs[1].Result()
	}
	if kind.Miss == "" && (!result.ours.Right || (kind.Spills == "" && !result.ours.WithinBudget(poolSizes))) {
		t.Errorf("%s, by cluster %v; the hub says: %s", spellResult(kind, result.ours), result.ours.Harmed, result.says)
	}
	for _, p := range pools {
		p.remove()
	}
	return result
}

// watchKind plays a run until nothing more will happen. The hub's status only saves waiting: the verdict comes from the pods.
func watchKind(p *pool, kind corpus.Kind, run *corpus.Run, advance func() bool) (result played) {
	began, lastBusy, atRest := time.Now(), time.Now(), false
	for round := 0; time.Since(began) < cmp.Or(kind.Patience, corpus.DefaultPatience) && time.Since(lastBusy) < restTime; round++ {
		if round%8 == 0 {
			atRest, result.says = p.atRest()
		}
		if !atRest {
			result.took = time.Since(began)
		}
		if busy := advance(); busy || !atRest || (!run.Result().Right && time.Since(began) < result.took+time.Minute) {
			lastBusy = time.Now()
		}
	}
	return result
}

func (p *pool) atRest() (bool, string) {
	var set v1alpha1.FleetDaemonSet
	p.must(p.hub.Client.Get(p.Context(), atHub(p.name), &set))
	ready := meta.FindStatusCondition(set.Status.Conditions, v1alpha1.ReadyCondition)
	if ready == nil || set.Status.ObservedGeneration != set.Generation {
		return false, "nothing yet"
	}
	return (ready.Status == metav1.ConditionTrue || set.Status.Progress.Halt != nil) && set.Status.Rollback == nil, ready.Message
}

// install adds the pool's nodes, and runs the old release on them.
func (p *pool) install(kind corpus.Kind) {
	p.tenants = map[tenantKey]*corev1.Pod{}
	p.metrics.add(p)
	for at, size := range poolSizes {
		p.must(p.clusters[at].Client.Create(p.Context(), &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: p.name}}))
		for range size {
			p.Join(corpus.Node{Cluster: at}, true)
		}
	}
	if !kind.FirstInstall {
		p.publish(kind, func(int) corev1.PodTemplateSpec { return kind.OldTemplate() }, false)
	}
	p.eventually("the old release runs", func() error {
		up := slices.DeleteFunc(p.Nodes(), func(n corpus.Node) bool { return !n.Ready || (!n.Serves() && !kind.FirstInstall) })
		if !p.stock && !kind.FirstInstall {
			if atRest, says := p.atRest(); !atRest {
				return fmt.Errorf("the hub says: %s", says)
			}
		}
		return want("nodes", len(up), poolSizes[0]+poolSizes[1])
	})
}

// publish writes a FleetDaemonSet, whose settings are the defaults once the release is the one that is scored, or else plain DaemonSets.
func (p *pool) publish(kind corpus.Kind, templateIn func(cluster int) corev1.PodTemplateSpec, scored bool) {
	templates := []corev1.PodTemplateSpec{templateIn(corpus.First), templateIn(corpus.Second)}
	for at := range templates {
		templates[at].Spec.NodeSelector = map[string]string{poolLabel: p.name}
	}
	selector := &metav1.LabelSelector{MatchLabels: map[string]string{"app": "agent"}}
	companion := p.companion(kind.CompanionTemplate(scored))
	if p.stock {
		for at, c := range p.clusters {
			ds := &appsv1.DaemonSet{ObjectMeta: metav1.ObjectMeta{Namespace: p.name, Name: "agent"}, Spec: appsv1.DaemonSetSpec{Selector: selector, Template: templates[at]}}
			ds.Spec.UpdateStrategy.RollingUpdate = &appsv1.RollingUpdateDaemonSet{MaxUnavailable: new(intstr.FromString("10%"))}
			if p.put(c, ds); companion != nil {
				p.put(c, companion.DeepCopy())
			}
		}
		return
	}
	spec := v1alpha1.FleetDaemonSetSpec{TargetNamespace: p.name}
	raw, err := json.Marshal(templates[corpus.First])
	p.must(err)
	spec.DaemonSet.Selector, spec.DaemonSet.Template.Raw = selector, raw
	if !scored {
		spec.Rollout.Canary.Nodes = new(int32(0))
	}
	if scored {
		kind.Configure(&spec.Rollout)
	}
	if scored && kind.Checked {
		spec.Rollout.Health.Checks = []v1alpha1.HealthCheck{corpus.Check(p.name)}
	}
	if scored && kind.Override != "" {
		with(`overrides: [{name: second, clusterSelector: {matchLabels: {site: b}}, patches: [{jsonPatch: [{op: replace, path: /spec/template/spec/containers/0/image, value: %q}]}]}]`,
			templates[corpus.Second].Spec.Containers[0].Image)(&spec)
	}
	if companion != nil {
		raw, err := json.Marshal(companion)
		p.must(err)
		spec.Resources = []runtime.RawExtension{{Raw: raw}}
	}
	set := &v1alpha1.FleetDaemonSet{ObjectMeta: metav1.ObjectMeta{Namespace: fleetNamespace, Name: p.name}, Spec: spec}
	if scored && !kind.FirstInstall {
		edit(p.world, p.hub, atHub(p.name), &v1alpha1.FleetDaemonSet{}, func(set *v1alpha1.FleetDaemonSet) { set.Spec = spec })
	} else {
		p.must(p.hub.Client.Create(p.Context(), set))
	}
}

func (p *pool) put(c *sandbox.Cluster, object client.Object) {
	if c.Client.Update(p.Context(), object.DeepCopyObject().(client.Object)) != nil {
		p.must(c.Client.Create(p.Context(), object))
	}
}

// companion returns nil for nil.
func (p *pool) companion(template *corev1.PodTemplateSpec) *appsv1.Deployment {
	if template == nil {
		return nil
	}
	template.Spec.NodeSelector = map[string]string{poolLabel: p.name}
	return &appsv1.Deployment{
		TypeMeta: metav1.TypeMeta{APIVersion: "apps/v1", Kind: "Deployment"}, ObjectMeta: metav1.ObjectMeta{Namespace: p.name, Name: corpus.CompanionApp},
		Spec: appsv1.DeploymentSpec{Selector: &metav1.LabelSelector{MatchLabels: map[string]string{"app": corpus.CompanionApp}}, Template: *template},
	}
}

// remove ends the heartbeats of the pool's nodes, and the work for its daemon.
func (p *pool) remove() {
	for _, n := range p.Nodes() {
		p.Delete(n)
	}
	for _, c := range p.clusters {
		p.must(c.Client.DeleteAllOf(p.Context(), &corev1.Pod{}, client.InNamespace(p.name), client.GracePeriodSeconds(0)))
	}
	p.must(client.IgnoreNotFound(p.hub.Client.Delete(p.Context(), &v1alpha1.FleetDaemonSet{ObjectMeta: metav1.ObjectMeta{Namespace: fleetNamespace, Name: p.name}})))
}
