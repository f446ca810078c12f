// Package peer installs and starts the real servers that the interop tests run
// against, at pinned versions, on loopback.
package peer

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"

	"github.com/tailrace-cdc/tailrace/internal/testserver/child"
)

// Server is a running peer.
type Server struct {
	// Address is its 127.0.0.1:PORT.
	Address string
	port    int
	dir     string
	process *child.Process
	cmd     *exec.Cmd
}

// newServer picks a port and a temporary folder.
func newServer(ctx context.Context, name string) (*Server, error) {
	port, err := child.FreePort(ctx)
	if err != nil {
		return nil, err
	}
	dir, err := os.MkdirTemp("", "tailrace-"+name+"-")
	return &Server{Address: fmt.Sprintf("127.0.0.1:%d", port), port: port, dir: dir}, err
}

func (s *Server) start(ctx context.Context, cmd *exec.Cmd, ready func(context.Context) error) (err error) {
	s.cmd = cmd
	if s.process, err = child.Start(ctx, cmd, s.logPath(), ready); err != nil {
		return errors.Join(err, os.RemoveAll(s.dir))
	}
	return nil
}

func (s *Server) logPath() string { return filepath.Join(s.dir, "log") }

// PID returns the id of its process.
func (s *Server) PID() int { return s.cmd.Process.Pid }

// Log returns the end of what the server has printed.
func (s *Server) Log() string {
	output, _ := os.ReadFile(s.logPath())
	return string(output[max(0, len(output)-8192):])
}

// Outage kills the server, calls meanwhile, and starts it again on its data.
func (s *Server) Outage(ctx context.Context, meanwhile func()) error {
	s.process.Stop(syscall.SIGKILL)
	meanwhile()
	again := exec.CommandContext(ctx, s.cmd.Path, s.cmd.Args[1:]...)
	again.Env = s.cmd.Env
	return s.start(ctx, again, child.Listening(s.port))
}

// Stop ends the server and deletes its data.
func (s *Server) Stop() error {
	if s.process != nil {
		s.process.Stop(syscall.SIGKILL)
	}
	return os.RemoveAll(s.dir)
}

// pinned names a cache folder after what goes into it.
func pinned(name, content string) string {
	sum := sha256.Sum256([]byte(content))
	return fmt.Sprintf("%s-%x", name, sum[:4])
}
