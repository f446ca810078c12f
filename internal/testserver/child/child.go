// Package child runs throwaway servers on loopback, for the demo and the tests.
package child

import (
	"context"
	"fmt"
	"net"
	"os"
	"os/exec"
	"syscall"
	"time"
)

const (
	startTimeout = 2 * time.Minute
	stopTimeout  = 20 * time.Second
)

// Listening returns a readiness check for a loopback port.
func Listening(port int) func(context.Context) error {
	return ListeningAt(fmt.Sprintf("127.0.0.1:%d", port))
}

// ListeningAt returns a readiness check for a host and port.
func ListeningAt(address string) func(context.Context) error {
	return func(ctx context.Context) error {
		conn, err := new(net.Dialer).DialContext(ctx, "tcp", address)
		if err != nil {
			return err
		}
		return conn.Close()
	}
}

// Process is a running server.
type Process struct {
	cmd    *exec.Cmd
	exited chan struct{}
}

// Start runs cmd with its output appended to a log file, and waits until
// ready succeeds. The server is out of reach of the terminal's Ctrl-C, so that
// its owner can stop things in order.
func Start(ctx context.Context, cmd *exec.Cmd, logPath string, ready func(context.Context) error) (*Process, error) {
	log, err := os.OpenFile(logPath, os.O_CREATE|os.O_WRONLY|os.O_APPEND, 0o600)
	if err != nil {
		return nil, err
	}
	defer log.Close()
	cmd.Stdout, cmd.Stderr = log, log
	Tether(cmd)
	cmd.SysProcAttr.Setpgid = true
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	p := &Process{cmd: cmd, exited: make(chan struct{})}
	go func() {
		_ = cmd.Wait() // The log says more than the exit status.
		close(p.exited)
	}()

	ctx, cancel := context.WithTimeout(ctx, startTimeout)
	defer cancel()
	for ready(ctx) != nil {
		select {
		case <-time.After(50 * time.Millisecond):
			continue
		case <-p.exited:
		case <-ctx.Done():
			p.Stop(syscall.SIGKILL)
		}
		output, _ := os.ReadFile(logPath)
		return nil, fmt.Errorf("%s did not start:\n%s", cmd.Path, output[max(0, len(output)-4096):])
	}
	return p, nil
}

// Stop sends a signal, and waits for the server to exit. It kills a server that does not exit in time.
func (p *Process) Stop(signal os.Signal) {
	_ = p.cmd.Process.Signal(signal)
	select {
	case <-p.exited:
	case <-time.After(stopTimeout):
		_ = p.cmd.Process.Kill()
		<-p.exited
	}
}

// Tether makes a command end when this process does, on systems that support it.
func Tether(cmd *exec.Cmd) {
	if cmd.SysProcAttr == nil {
		cmd.SysProcAttr = new(syscall.SysProcAttr)
	}
	dieWithParent(cmd.SysProcAttr)
}
