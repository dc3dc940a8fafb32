// Package sandbox runs real Kubernetes control planes as plain processes on
// loopback, with simulated kubelets.
package sandbox

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"sync/atomic"
	"syscall"

	"github.com/daemonfleet/daemonfleet/e2e/internal/programs"
)

// Sandbox is a folder, and the processes and clusters that end with it.
type Sandbox struct {
	// Dir holds the logs and kubeconfigs. It is removed when the sandbox ends.
	Dir string
	// Version is that of the clusters which name none.
	Version programs.Version

	programs programs.Paths
	lifetime context.Context //nolint:containedctx // Kubelets outlive the call that starts them.
	end      context.CancelFunc

	// host is the sandbox that runs the API servers, which may be this one. Only it has the fields below.
	host *Sandbox
	env  []string
	pki  *PKI
	etcd etcd
	idle idleServers

	mu       sync.Mutex
	borrowed []*apiServer

	// anchor leads the process group of everything that the sandbox starts.
	anchor, sweeper *exec.Cmd
	lifelines       []io.Closer
	running         sync.WaitGroup
}

// The two shells wait for their input to close, which it does however our process
// ends. One then kills the whole group, stopped members too; the other removes Dir.
const (
	anchorScript  = `trap '' HUP INT TERM; read -r _; kill -9 0`
	sweeperScript = `trap '' HUP INT TERM; read -r _; [ -d "$1" ] && sleep 1; rm -rf "$1"`
)

// New starts a sandbox with an etcd of its own, and no cluster in it. The variables, as KEY=VALUE, are for its control planes.
func New(paths programs.Paths, env ...string) (*Sandbox, error) {
	s := &Sandbox{programs: paths, Version: programs.Newest, env: env}
	s.host = s
	err := s.open()
	if err == nil {
		err = s.startEtcd()
	}
	if err != nil {
		s.Close()
		return nil, err
	}
	return s, nil
}

// Guest starts a sandbox that borrows its API servers from this one, and gives them back emptied.
func (s *Sandbox) Guest() (*Sandbox, error) {
	guest := &Sandbox{programs: s.programs, Version: s.Version, host: s}
	if err := guest.open(); err != nil {
		guest.Close()
		return nil, err
	}
	return guest, nil
}

func (s *Sandbox) open() (err error) {
	s.lifetime, s.end = context.WithCancel(context.Background())
	if s.Dir, err = os.MkdirTemp("", "daemonfleet-sandbox-"); err != nil {
		return err
	}
	if s.anchor, err = s.watchdog(anchorScript); err != nil {
		return err
	}
	s.sweeper, err = s.watchdog(sweeperScript)
	return err
}

func (s *Sandbox) startEtcd() (err error) {
	if s.pki, err = NewPKI(); err != nil {
		return err
	}
	if err := errors.Join(s.write("tls.crt", s.pki.ServerCert), s.write("tls.key", s.pki.ServerKey), s.write("ca.crt", s.pki.CA)); err != nil {
		return err
	}
	clients, peer := "http://"+FreeAddress(), "http://"+FreeAddress()
	s.etcd = etcd(clients)
	_, err = s.startComponent("etcd", s.programs[programs.Etcd], "--data-dir="+s.path("etcd"), "--unsafe-no-fsync", "--log-level=warn",
		"--listen-client-urls="+clients, "--advertise-client-urls="+clients,
		"--listen-peer-urls="+peer, "--initial-advertise-peer-urls="+peer, "--initial-cluster=default="+peer)
	return err
}

func (s *Sandbox) borrow(server *apiServer) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.borrowed = append(s.borrowed, server)
}

func (s *Sandbox) watchdog(script string) (*exec.Cmd, error) {
	cmd := exec.CommandContext(context.Background(), "sh", "-c", script, "daemonfleet-sandbox", s.Dir)
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	lifeline, err := cmd.StdinPipe()
	if err != nil {
		return nil, err
	}
	s.lifelines = append(s.lifelines, lifeline)
	return cmd, cmd.Start()
}

// Close ends every process, and removes Dir.
func (s *Sandbox) Close() {
	s.end()
	for i, watchdog := range []*exec.Cmd{s.anchor, s.sweeper} {
		if watchdog != nil {
			_ = s.lifelines[i].Close()
			_ = watchdog.Wait() // The anchor kills itself.
		}
		s.running.Wait()
		_ = os.RemoveAll(s.Dir)
	}
	for _, server := range s.borrowed {
		server.giveBack()
	}
}

func (s *Sandbox) path(name string) string { return filepath.Join(s.Dir, name) }

func (s *Sandbox) write(name string, data []byte) error {
	return os.WriteFile(s.path(name), data, 0o600)
}

// Ports are taken in turn from below the range that the kernel gives to clients,
// so that none is snatched between our choice and its program's start.
const firstPort, portCount = 12000, 20000

var (
	portOffset = rand.IntN(portCount)
	portsTaken atomic.Int64
)

// FreeAddress returns a loopback address that nothing listens on.
func FreeAddress() string {
	for {
		address := fmt.Sprintf("127.0.0.1:%d", firstPort+(portOffset+int(portsTaken.Add(1)))%portCount)
		if listener, err := new(net.ListenConfig).Listen(context.Background(), "tcp", address); err == nil {
			_ = listener.Close()
			return address
		}
	}
}
