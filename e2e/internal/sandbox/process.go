package sandbox

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"syscall"
)

// Process is a program that runs in the sandbox, and ends with it.
type Process struct {
	cmd     *exec.Cmd
	logFile string
	ended   chan struct{}
}

// Start runs a program. Its output is added to the log of that name.
func (s *Sandbox) Start(name, program string, args ...string) (*Process, error) {
	return s.start(name, nil, program, args)
}

// startComponent runs a part of a control plane.
func (s *Sandbox) startComponent(name, program string, args ...string) (*Process, error) {
	return s.start(name, s.host.env, program, args)
}

func (s *Sandbox) start(name string, env []string, program string, args []string) (*Process, error) {
	p := &Process{cmd: exec.CommandContext(context.Background(), program, args...), logFile: s.path(name + ".log"), ended: make(chan struct{})}
	log, err := os.OpenFile(p.logFile, os.O_CREATE|os.O_WRONLY|os.O_APPEND, 0o600)
	if err != nil {
		return nil, err
	}
	defer log.Close()
	p.cmd.Stdout, p.cmd.Stderr = log, log
	p.cmd.Env = slices.Concat(os.Environ(), env, []string{"HOME=" + s.Dir, "KUBECONFIG="}) // The user's own clusters stay out of reach.
	p.cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true, Pgid: s.anchor.Process.Pid}
	if err := p.cmd.Start(); err != nil {
		return nil, fmt.Errorf("starting %s: %w", name, err)
	}
	s.running.Go(func() {
		_ = p.cmd.Wait() // Most are killed.
		close(p.ended)
	})
	return p, nil
}

// PID returns the process's id.
func (p *Process) PID() int { return p.cmd.Process.Pid }

// Signal sends a signal, unless the process has ended.
func (p *Process) Signal(signal syscall.Signal) { _ = p.cmd.Process.Signal(signal) }

// End sends a signal, and waits for the process to end.
func (p *Process) End(signal syscall.Signal) {
	p.Signal(signal)
	<-p.ended
}

// Ended reports whether the process has ended.
func (p *Process) Ended() bool {
	select {
	case <-p.ended:
		return true
	default:
		return false
	}
}

// Log returns all that processes of this name have printed.
func (p *Process) Log() string {
	log, _ := os.ReadFile(p.logFile)
	return string(log)
}

// Tail returns the last lines of Log.
func (p *Process) Tail(count int) string {
	lines := slices.Collect(strings.Lines(p.Log()))
	return strings.Join(lines[max(0, len(lines)-count):], "")
}
