package main

import (
	"context"
	_ "embed"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/daemonfleet/daemonfleet/apis/v1alpha1"
	"github.com/daemonfleet/daemonfleet/e2e/internal/programs"
	"github.com/daemonfleet/daemonfleet/e2e/internal/sandbox"
)

//go:embed demo.yaml
var logAgent string

func newDemoCommand() *cobra.Command {
	var d demo
	cmd := &cobra.Command{
		Use:   "demo",
		Short: "Roll a daemon across three local clusters",
		RunE:  func(cmd *cobra.Command, _ []string) error { return d.run(cmd.Context()) },
	}
	cmd.Flags().StringVar(&d.daemonfleet, "daemonfleet", "daemonfleet", "the daemonfleet binary")
	cmd.Flags().BoolVar(&d.exit, "exit", false, "end after the rollouts, instead of waiting for Ctrl-C")
	return cmd
}

type demo struct {
	daemonfleet string
	exit        bool

	hub        *sandbox.Cluster
	clusters   []*sandbox.Cluster
	controller *sandbox.Process
	dashboard  string
	began      time.Time
}

func (d *demo) run(ctx context.Context) error {
	paths, err := programs.Ensure(ctx, os.Stdout)
	if err != nil {
		return err
	}
	box, err := sandbox.New(paths)
	if err != nil {
		return err
	}
	defer box.Close()
	d.began = time.Now()
	if err := d.setUp(ctx, box); err != nil {
		return err
	}
	if err := d.play(ctx); err != nil || d.exit {
		return err
	}
	fmt.Printf(`
The clusters stay up until Ctrl-C, with the dashboard at %s. In another terminal:

  export KUBECONFIG=%s PATH=%s:$PATH
  bin/daemonfleet status log-agent
  kubectl edit fleetdaemonset log-agent     # an image with "crash" in its name crashes
  kubectl get pods -n logging -o wide --kubeconfig %s
`, d.dashboard, d.hub.KubeconfigFile(sandbox.Admin), filepath.Dir(paths[programs.Kubectl]), d.clusters[0].KubeconfigFile(sandbox.Admin))
	<-ctx.Done()
	return nil
}

func (d *demo) setUp(ctx context.Context, box *sandbox.Sandbox) (err error) {
	act("Starting a hub and three clusters: real control planes, simulated kubelets")
	d.hub, d.clusters, err = box.StartFleet(ctx, d.daemonfleet,
		sandbox.Workload{Name: "berlin", Nodes: 4}, sandbox.Workload{Name: "lisbon", Nodes: 6}, sandbox.Workload{Name: "oslo", Nodes: 10})
	if err != nil {
		return err
	}
	if d.controller, err = box.Start("daemonfleet", d.daemonfleet, "run", "--kubeconfig="+d.hub.KubeconfigFile(sandbox.Controller)); err != nil {
		return err
	}
	address := sandbox.FreeAddress()
	_, port, _ := net.SplitHostPort(address)
	if _, err := box.Start("dashboard", d.daemonfleet, "dashboard", "--port="+port, "--kubeconfig="+d.hub.KubeconfigFile(sandbox.Admin)); err != nil {
		return err
	}
	d.dashboard = "http://" + address
	act("The dashboard is at %s", d.dashboard)
	act("Labelling a kubeconfig Secret for each")
	for _, c := range d.clusters {
		secret, err := sandbox.Secret("default", c.Name, c.Kubeconfig(c.Token(sandbox.Controller)), map[string]string{"tier": "edge"})
		if err != nil {
			return err
		}
		if err := d.hub.Client.Create(ctx, secret); err != nil {
			return err
		}
	}
	return nil
}

func (d *demo) play(ctx context.Context) error {
	inPhase := func(phase v1alpha1.Phase) func(*v1alpha1.FleetDaemonSetStatus) bool {
		return func(status *v1alpha1.FleetDaemonSetStatus) bool { return status.Phase == phase }
	}
	lisbon, dark := d.clusters[1], "node-002"

	act("Installing log-agent v1")
	if err := d.release(ctx, "v1", "log-agent:1", inPhase(v1alpha1.CompletePhase)); err != nil {
		return err
	}
	act("Cutting the link to %s in %s, which the cluster takes ten seconds to notice", dark, lisbon.Name)
	lisbon.Darken(dark)
	if err := d.follow(ctx, inPhase(v1alpha1.ConvergingPhase)); err != nil {
		return err
	}
	act("Rolling v2 past the offline node")
	if err := d.release(ctx, "v2", "log-agent:2", inPhase(v1alpha1.ConvergingPhase)); err != nil {
		return err
	}
	act("The node comes back, and catches up")
	lisbon.Revive(dark)
	if err := d.follow(ctx, inPhase(v1alpha1.CompletePhase)); err != nil {
		return err
	}
	act("Releasing v3, which crashes: it reaches one node, and is rolled back")
	if err := d.release(ctx, "v3", "log-agent:3-crash", func(status *v1alpha1.FleetDaemonSetStatus) bool {
		return strings.HasPrefix(meta.FindStatusCondition(status.Conditions, v1alpha1.ReadyCondition).Message, "rolled back")
	}); err != nil {
		return err
	}
	act("daemonfleet status log-agent")
	status := exec.CommandContext(ctx, d.daemonfleet, "status", "log-agent", "--kubeconfig="+d.hub.KubeconfigFile(sandbox.Admin))
	status.Stdout, status.Stderr = os.Stdout, os.Stderr
	return status.Run()
}

func act(format string, args ...any) { fmt.Printf("\n== "+format+"\n", args...) }

func (d *demo) release(ctx context.Context, release, image string, done func(*v1alpha1.FleetDaemonSetStatus) bool) error {
	manifest := strings.NewReplacer("release: v1", "release: "+release, "log-agent:1", image).Replace(logAgent)
	if _, err := d.hub.Kubectl(ctx, manifest, "apply", "-f", "-"); err != nil {
		return err
	}
	return d.follow(ctx, done)
}

// follow prints the status each time it changes, until it is done.
func (d *demo) follow(ctx context.Context, done func(*v1alpha1.FleetDaemonSetStatus) bool) error {
	var last string
	err := wait.PollUntilContextTimeout(ctx, 200*time.Millisecond, 5*time.Minute, true, func(ctx context.Context) (bool, error) {
		if d.controller.Ended() {
			return false, errors.New("the controller has stopped")
		}
		var set v1alpha1.FleetDaemonSet
		if err := d.hub.Client.Get(ctx, client.ObjectKey{Namespace: "default", Name: "log-agent"}, &set); err != nil {
			return false, err
		}
		ready := meta.FindStatusCondition(set.Status.Conditions, v1alpha1.ReadyCondition)
		if ready == nil || set.Status.ObservedGeneration != set.Generation {
			return false, nil
		}
		nodes := set.Status.Nodes
		bar := strings.Repeat("#", int(nodes.Updated)) + strings.Repeat(".", int(max(0, nodes.Desired-nodes.Updated)))
		if line := fmt.Sprintf("%-11s [%-20s] %s", set.Status.Phase, bar, ready.Message); line != last {
			fmt.Printf("%4.0fs %s\n", time.Since(d.began).Seconds(), line)
			last = line
		}
		return done(&set.Status), nil
	})
	if err != nil {
		return fmt.Errorf("following the rollout: %w\n%s", err, d.controller.Tail(20))
	}
	return nil
}
