package peer

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/tailrace-cdc/tailrace/internal/testserver/child"
)

// StartPgBouncer starts the system's PgBouncer, which admits any user. Each database is a line of its [databases] section.
func StartPgBouncer(ctx context.Context, databases ...string) (*Server, error) {
	program, err := exec.LookPath("pgbouncer")
	if err != nil {
		program = "/usr/sbin/pgbouncer" // Debian has it outside a user's PATH
	}
	s, err := newServer(ctx, "pgbouncer")
	if err != nil {
		return nil, err
	}
	path := filepath.Join(s.dir, "pgbouncer.ini")
	config := fmt.Sprintf("[databases]\n%s\n[pgbouncer]\nlisten_addr = 127.0.0.1\nlisten_port = %d\nunix_socket_dir =\nauth_type = any\n", strings.Join(databases, "\n"), s.port)
	err = os.WriteFile(path, []byte(config), 0o600)
	cmd := exec.CommandContext(ctx, program, path)
	if os.Geteuid() == 0 { // PgBouncer refuses to run as root
		const nobody = 65534
		cmd.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: nobody, Gid: nobody}}
		err = errors.Join(err, os.Chown(s.dir, nobody, nobody), os.Chown(path, nobody, nobody))
	}
	if err != nil {
		return nil, errors.Join(err, s.Stop())
	}
	return s, s.start(ctx, cmd, child.Listening(s.port))
}
