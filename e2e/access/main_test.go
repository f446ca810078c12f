//go:build interop

// Package access tests how mirrors and connectors reach a database that is locked down: through OpenSSH as a bastion,
// and with IAM authentication on a stand-in for RDS.
package access

import (
	"os"
	"strings"
	"testing"

	"github.com/tailrace-cdc/tailrace/e2e/internal/rig"
	"github.com/tailrace-cdc/tailrace/internal/testserver/localssh"
)

func TestMain(m *testing.M) { os.Exit(rig.Main(m)) }

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func startBastion(t *testing.T) *localssh.Server {
	t.Helper()
	bastion, err := localssh.Start(t.Context())
	must(t, err)
	t.Cleanup(func() { must(t, bastion.Stop()) })
	return bastion
}

// sshParameters returns the parameters, each NAME=VALUE, that lead through a bastion.
func sshParameters(bastion *localssh.Server) []string {
	return []string{
		"ssh_host=127.0.0.1", "ssh_port=" + bastion.Port(), "ssh_user=" + bastion.User,
		"ssh_key_file=" + bastion.KeyFile, "ssh_known_hosts_file=" + bastion.KnownHostsFile,
	}
}

// behind returns a URL that works only through the bastion.
func behind(bastion *localssh.Server, url string) string {
	separator := "?"
	if strings.Contains(url, "?") {
		separator = "&"
	}
	return strings.Replace(url, "@127.0.0.1:", "@"+localssh.PrivateHost+":", 1) + separator + strings.Join(sshParameters(bastion), "&")
}

const table = "CREATE TABLE t (id serial PRIMARY KEY, n int); INSERT INTO t (n) VALUES (0)"

// A database is one of either kind, with the table t.
type database struct {
	source *rig.Source
	mysql  *rig.MySQL // nil for Postgres
	exec   func(...string)
}

func onPostgresAndMySQL(t *testing.T, test func(*testing.T, database)) {
	t.Parallel()
	t.Run("postgres", func(t *testing.T) {
		t.Parallel()
		source := rig.NewSource(t, table)
		test(t, database{source: source, exec: source.Exec})
	})
	t.Run("mysql", func(t *testing.T) {
		t.Parallel()
		db := rig.NewMySQL(t, rig.SharedMySQL(t), table)
		test(t, database{source: db.Source(), mysql: db, exec: db.Exec})
	})
}

func (d database) insert() { d.exec("INSERT INTO t (n) VALUES (1)") }
