package peer

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/tailrace-cdc/tailrace/internal/testserver/child"
	"github.com/tailrace-cdc/tailrace/internal/testserver/toolcache"
)

// MariaDB is the release of StartMySQL that stands for the distribution's.
const MariaDB = "mariadb"

// MySQL is a server of either kind, whose user root has no password.
type MySQL struct {
	*Server
	Release string
}

// StartMySQL starts a release from conda-forge, or MariaDB, at an address, with a binlog of rows and then the given options.
func StartMySQL(ctx context.Context, ip, release string, options ...string) (*MySQL, error) {
	server, err := newServer(ctx, "mysql")
	if err != nil {
		return nil, err
	}
	server.Address = net.JoinHostPort(ip, strconv.Itoa(server.port))
	// A server that starts deletes every temporary table in its tmpdir, so none is shared.
	common := []string{"--no-defaults", "--datadir=" + filepath.Join(server.dir, "data"), "--tmpdir=" + server.dir, "--innodb-flush-method=nosync", "--innodb-doublewrite=0", "--innodb-use-native-aio=0"}
	if os.Geteuid() == 0 {
		common = append(common, "--user=root")
	}
	prepare := prepareMySQL
	if release == MariaDB {
		prepare = prepareMariaDB
	}
	cmd, err := prepare(ctx, release, common)
	if err != nil {
		return nil, errors.Join(err, server.Stop())
	}
	cmd.Args = slices.Concat(cmd.Args, []string{
		"--bind-address=" + ip, "--port=" + strconv.Itoa(server.port), "--socket=" + filepath.Join(server.dir, "socket"), "--tmpdir=" + server.dir,
		"--server-id=1", "--log-bin=binlog", "--binlog-format=ROW", "--sync-binlog=0", "--innodb-flush-log-at-trx-commit=2", "--performance-schema=OFF",
		"--character-set-server=utf8mb4", "--max-allowed-packet=128M",
	}, options)
	if ip != "127.0.0.1" {
		script := filepath.Join(server.dir, "init.sql")
		if err := os.WriteFile(script, []byte("CREATE USER IF NOT EXISTS root;\nGRANT ALL ON *.* TO root WITH GRANT OPTION;\n"), 0o600); err != nil {
			return nil, errors.Join(err, server.Stop())
		}
		cmd.Args = append(cmd.Args, "--init-file="+script, "--skip-name-resolve")
	}
	return &MySQL{server, release}, server.start(ctx, cmd, child.ListeningAt(server.Address))
}

func prepareMySQL(ctx context.Context, release string, common []string) (*exec.Cmd, error) {
	bin, err := toolcache.Conda(ctx, "mysql-server", release)
	if err != nil {
		return nil, err
	}
	mysqld := filepath.Join(bin, "mysqld")
	return exec.CommandContext(ctx, mysqld, append(common, "--loose-mysqlx=OFF")...), toolcache.Run(ctx, mysqld, append(slices.Clone(common), "--initialize-insecure")...)
}

func prepareMariaDB(ctx context.Context, _ string, common []string) (*exec.Cmd, error) {
	root, err := toolcache.Debian(ctx, "mariadb-server")
	if err != nil {
		return nil, err
	}
	libraries, _ := filepath.Glob(root + "/usr/lib/*-linux-gnu")
	command := func(path string, args ...string) *exec.Cmd {
		cmd := exec.CommandContext(ctx, root+path, slices.Concat(common, []string{"--basedir=" + root + "/usr"}, args)...)
		cmd.Env = append(os.Environ(), "LD_LIBRARY_PATH="+strings.Join(libraries, ":"))
		return cmd
	}
	if output, err := command("/usr/bin/mariadb-install-db", "--auth-root-authentication-method=normal", "--skip-test-db", "--skip-name-resolve").CombinedOutput(); err != nil {
		return nil, fmt.Errorf("%w: %s", err, output)
	}
	return command("/usr/sbin/mariadbd", "--skip-name-resolve"), nil
}
