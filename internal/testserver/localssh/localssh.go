// Package localssh runs Debian's OpenSSH server as a bastion for tests. The package is unpacked and not installed, so
// no system service starts.
package localssh

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"strings"
	"sync"
	"syscall"

	"github.com/tailrace-cdc/tailrace/internal/testserver/child"
	"github.com/tailrace-cdc/tailrace/internal/testserver/toolcache"
)

// PrivateHost and its alias are names of 127.0.0.1 that only the bastion can resolve.
const (
	PrivateHost  = "database.private.invalid"
	PrivateAlias = "alias.private.invalid"
)

// nobody is the user and group that run sshd in place of root.
const nobody = 65534

const config = `
HostKey DIR/host_ed25519
HostKey DIR/host_ecdsa
AuthorizedKeysFile DIR/authorized_keys
AuthenticationMethods publickey
UsePAM no
StrictModes no
MaxSessions 0
AllowTcpForwarding local
`

// Server is a bastion on loopback. It starts sshd for each connection, as inetd does, so a test can cut or freeze the
// connections, and a change of config applies to the next one.
type Server struct {
	// Address is its 127.0.0.1:PORT.
	Address string
	// User can sign in with the private key in KeyFile. KnownHostsFile has the server's Ed25519 key.
	User, KeyFile, KnownHostsFile string

	dir, sshd string
	env       []string
	listener  net.Listener
	running   sync.WaitGroup

	mu       sync.Mutex
	options  []string
	accepted int
	open     map[*exec.Cmd]bool
}

// Start makes the keys, and listens.
func Start(ctx context.Context) (_ *Server, err error) {
	s := &Server{open: map[*exec.Cmd]bool{}}
	if s.dir, err = os.MkdirTemp("", "tailrace-sshd-"); err != nil {
		return nil, err
	}
	s.KeyFile, s.KnownHostsFile = s.Path("key"), s.Path("known_hosts")
	if s.listener, err = new(net.ListenConfig).Listen(ctx, "tcp", "127.0.0.1:0"); err != nil {
		return nil, errors.Join(err, os.RemoveAll(s.dir))
	}
	s.Address = s.listener.Addr().String()
	if err := errors.Join(s.install(ctx), s.configure(ctx)); err != nil {
		return nil, errors.Join(err, s.Stop())
	}
	s.running.Go(func() { s.accept(context.WithoutCancel(ctx)) })
	return s, nil
}

func (s *Server) install(ctx context.Context) error {
	server, err := toolcache.Debian(ctx, "openssh-server")
	if err != nil {
		return err
	}
	resolver, err := toolcache.Debian(ctx, "libnss-wrapper")
	libraries, _ := filepath.Glob(server + "/usr/lib/*-linux-gnu")
	preload, _ := filepath.Glob(resolver + "/usr/lib/*-linux-gnu/libnss_wrapper.so")
	s.sshd, s.env = server+"/usr/sbin/sshd", []string{
		"LD_LIBRARY_PATH=" + strings.Join(libraries, ":"), "LD_PRELOAD=" + strings.Join(preload, ":"), "NSS_WRAPPER_HOSTS=" + s.Path("hosts"),
	}
	return err
}

func (s *Server) configure(ctx context.Context) error {
	account, err := user.Current()
	if os.Geteuid() == 0 {
		account, err = user.LookupId(fmt.Sprint(nobody))
	}
	if err != nil {
		return err
	}
	s.User = account.Username
	err = errors.Join(s.NewKey(ctx, "key", "-t", "ed25519"), s.NewKey(ctx, "host_ed25519", "-t", "ed25519"), s.NewKey(ctx, "host_ecdsa", "-t", "ecdsa"))
	if err != nil {
		return err
	}
	hostKey, err := os.ReadFile(s.Path("host_ed25519.pub"))
	return errors.Join(err, s.Authorize("key"), os.Chmod(s.dir, 0o755),
		os.WriteFile(s.KnownHostsFile, fmt.Appendf(nil, "[127.0.0.1]:%s %s", s.Port(), hostKey), 0o644),
		os.WriteFile(s.Path("hosts"), []byte("127.0.0.1 "+PrivateHost+" "+PrivateAlias+"\n"), 0o644),
		os.WriteFile(s.Path("config"), []byte(strings.ReplaceAll(config, "DIR", s.dir)), 0o644))
}

// Port returns the port of its Address.
func (s *Server) Port() string { return strings.TrimPrefix(s.Address, "127.0.0.1:") }

// Path returns the path of a file in its folder. Its host keys are host_ed25519 and host_ecdsa.
func (s *Server) Path(name string) string { return filepath.Join(s.dir, name) }

// NewKey has ssh-keygen make a key in the server's folder, in place of any with that name.
func (s *Server) NewKey(ctx context.Context, name string, options ...string) error {
	_ = os.Remove(s.Path(name)) // There may be none.
	err := toolcache.Run(ctx, "ssh-keygen", append([]string{"-q", "-N", "", "-f", s.Path(name)}, options...)...)
	if err == nil && os.Geteuid() == 0 {
		err = os.Chown(s.Path(name), nobody, nobody)
	}
	return err
}

// Authorize lets the User sign in with the key of a name, and with no other.
func (s *Server) Authorize(name string) error {
	key, err := os.ReadFile(s.Path(name + ".pub"))
	return errors.Join(err, os.WriteFile(s.Path("authorized_keys"), key, 0o644))
}

// Set gives new connections an option of sshd_config, as NAME=VALUE.
func (s *Server) Set(option string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.options = append(s.options, "-o", option)
}

func (s *Server) accept(ctx context.Context) {
	for {
		conn, err := s.listener.Accept()
		if err != nil {
			return
		}
		s.running.Go(func() {
			defer conn.Close()
			_ = s.serve(ctx, conn.(*net.TCPConn)) // The client notices any failure.
		})
	}
}

func (s *Server) serve(ctx context.Context, conn *net.TCPConn) error {
	socket, err := conn.File()
	if err != nil {
		return err
	}
	defer socket.Close()
	s.mu.Lock()
	cmd := exec.CommandContext(ctx, s.sshd, append([]string{"-i", "-f", s.Path("config")}, s.options...)...)
	cmd.Env, cmd.Stdin, cmd.Stdout, cmd.SysProcAttr = s.env, socket, socket, &syscall.SysProcAttr{Setpgid: true}
	if os.Geteuid() == 0 {
		cmd.SysProcAttr.Credential = &syscall.Credential{Uid: nobody, Gid: nobody}
	}
	child.Tether(cmd)
	if err = cmd.Start(); err == nil {
		s.open[cmd] = true
		s.accepted++
	}
	s.mu.Unlock()
	err = errors.Join(err, cmd.Wait())
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.open, cmd)
	return err
}

// Accepted returns the number of SSH connections so far.
func (s *Server) Accepted() int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.accepted
}

// Cut kills the sshd of each open connection.
func (s *Server) Cut() { s.signal(syscall.SIGKILL) }

// Freeze stops the sshd of each open connection, which then stays open and silent.
func (s *Server) Freeze() { s.signal(syscall.SIGSTOP) }

func (s *Server) signal(signal syscall.Signal) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for cmd := range s.open {
		_ = syscall.Kill(-cmd.Process.Pid, signal) // It may have just ended.
	}
}

// Stop ends the server and deletes its files.
func (s *Server) Stop() error {
	err := s.listener.Close()
	s.Cut()
	s.running.Wait()
	return errors.Join(err, os.RemoveAll(s.dir))
}
