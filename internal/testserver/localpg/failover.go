package localpg

import (
	"context"
	"syscall"
)

// Standby starts a streaming replica, with settings as for Start. It has the same password.
func (s *Server) Standby(ctx context.Context, settings ...string) (*Server, error) {
	return s.launch(ctx, s.password, settings, func(standby *Server) error {
		return standby.run(ctx, "pg_basebackup", "--dbname", s.URL("postgres"), "--pgdata", standby.dataDir(),
			"--write-recovery-conf", "--create-slot", "--slot", "standby", "--checkpoint", "fast", "--no-sync")
	})
}

// Upgrade shuts the server down, runs pg_upgrade, and starts the upgraded server.
func (s *Server) Upgrade(ctx context.Context, to Installation) (*Server, error) {
	s.process.Stop(syscall.SIGINT)
	s.process = nil
	return to.launch(ctx, s.password, s.settings, func(next *Server) error {
		if err := next.initialize(ctx); err != nil {
			return err
		}
		return next.run(ctx, "pg_upgrade", "--username", "postgres", "--no-sync", "--old-options", "-c wal_level=logical",
			"--old-bindir", s.Bin, "--old-datadir", s.dataDir(), "--new-bindir", to.Bin, "--new-datadir", next.dataDir())
	})
}

// Crash ends the server with no checkpoint, and leaves it down.
func (s *Server) Crash() {
	s.process.Stop(syscall.SIGQUIT)
	s.process = nil
}

// Down reports whether Crash or Upgrade has left the server down.
func (s *Server) Down() bool { return s.process == nil }
