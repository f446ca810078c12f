// Package localpg runs a throwaway Postgres server on loopback.
package localpg

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/tailrace-cdc/tailrace/internal/testserver/child"
)

// nobody is the user and group that run Postgres in place of root.
const nobody = 65534

const loopback = "127.0.0.1"

// Server is a running Postgres, set up for logical replication.
type Server struct {
	Installation
	dir      string
	port     int
	password string
	settings []string
	process  *child.Process
}

// Start makes a cluster in a temporary folder and starts it. Settings, each name=value, override the defaults. A name
// alone leaves that setting to the cluster's configuration files.
func (in Installation) Start(ctx context.Context, settings ...string) (*Server, error) {
	return in.launch(ctx, rand.Text(), settings, func(s *Server) error { return s.initialize(ctx) })
}

// launch starts a server once populate has made its data folder.
func (in Installation) launch(ctx context.Context, password string, settings []string, populate func(*Server) error) (*Server, error) {
	dir, err := os.MkdirTemp("", "tailrace-postgres-")
	if err != nil {
		return nil, err
	}
	s := &Server{Installation: in, dir: dir, password: password, settings: settings}
	if s.port, err = child.FreePort(ctx); err == nil {
		err = chownToRunner(dir)
	}
	if err == nil {
		err = populate(s)
	}
	if err == nil {
		err = s.start(ctx)
	}
	if err != nil {
		return nil, errors.Join(err, os.RemoveAll(dir))
	}
	return s, nil
}

func (s *Server) initialize(ctx context.Context) error {
	passwordFile := filepath.Join(s.dir, "password")
	err := os.WriteFile(passwordFile, []byte(s.password), 0o600)
	if err == nil {
		err = chownToRunner(passwordFile)
	}
	if err != nil {
		return err
	}
	err = s.run(ctx, "initdb", "--pgdata", s.dataDir(), "--username", "postgres", "--pwfile", passwordFile,
		"--auth", "scram-sha-256", "--encoding", "UTF8", "--locale", "C", "--no-sync")
	if err != nil || s.host() == loopback {
		return err
	}
	return os.WriteFile(filepath.Join(s.dataDir(), "pg_hba.conf"), []byte("host all,replication all samenet scram-sha-256\n"), 0o600)
}

// host returns the address that the server listens on.
func (s *Server) host() string {
	for _, setting := range s.settings {
		if address, found := strings.CutPrefix(setting, "listen_addresses="); found {
			return address
		}
	}
	return loopback
}

func (s *Server) dataDir() string { return filepath.Join(s.dir, "data") }

func (s *Server) start(ctx context.Context) (err error) {
	args := []string{"-D", s.dataDir(), "-p", strconv.Itoa(s.port)}
	defaults := []string{"listen_addresses=" + loopback, "unix_socket_directories=", "wal_level=logical", "fsync=off", "jit=off"}
	for _, setting := range append(defaults, s.settings...) {
		if name, _, _ := strings.Cut(setting, "="); !slices.Contains(s.settings, name) {
			args = append(args, "-c", setting)
		}
	}
	cmd := s.Command(context.WithoutCancel(ctx), "postgres", args...)
	dropRoot(cmd)
	s.process, err = child.Start(ctx, cmd, filepath.Join(s.dir, "log"), func(ctx context.Context) error {
		conn, err := pgconn.Connect(ctx, s.URL("postgres"))
		if err != nil {
			return err
		}
		return conn.Close(ctx)
	})
	return err
}

// URL returns the superuser's URL for a database.
func (s *Server) URL(database string) string {
	u := url.URL{
		Scheme: "postgres", User: url.UserPassword("postgres", s.password),
		Host: fmt.Sprintf("%s:%d", s.host(), s.port), Path: "/" + database, RawQuery: "sslmode=disable",
	}
	return u.String()
}

// Restart makes a fast shutdown, calls meanwhile with the data folder, and
// starts the server again on the same port.
func (s *Server) Restart(ctx context.Context, meanwhile func(data string) error) error {
	s.process.Stop(syscall.SIGINT)
	if err := meanwhile(s.dataDir()); err != nil {
		return err
	}
	return s.start(ctx)
}

// Stop ends the server and deletes its data.
func (s *Server) Stop() error {
	if s.process != nil {
		s.process.Stop(syscall.SIGQUIT)
	}
	return os.RemoveAll(s.dir)
}

func dropRoot(cmd *exec.Cmd) {
	if os.Geteuid() == 0 {
		cmd.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: nobody, Gid: nobody}}
	}
}

// run runs one of the installation's programs as the server's owner, in its folder.
func (s *Server) run(ctx context.Context, program string, args ...string) error {
	cmd := s.Command(ctx, program, args...)
	cmd.Dir, cmd.Env = s.dir, append(cmd.Env, "PGPASSWORD="+s.password)
	dropRoot(cmd)
	if output, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("%s: %w\n%s", program, err, output)
	}
	return nil
}

// chownToRunner gives a file to the user that dropRoot runs a program as.
func chownToRunner(path string) error {
	if os.Geteuid() != 0 {
		return nil
	}
	return os.Chown(path, nobody, nobody)
}
