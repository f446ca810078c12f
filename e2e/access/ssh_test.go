//go:build interop

package access

import (
	"context"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgerrcode"

	"github.com/tailrace-cdc/tailrace/e2e/internal/fixture"
	"github.com/tailrace-cdc/tailrace/e2e/internal/rig"
	"github.com/tailrace-cdc/tailrace/e2e/internal/setups"
	"github.com/tailrace-cdc/tailrace/source/postgres/pg"
)

func TestMirrorThroughABastion(t *testing.T) {
	onPostgresAndMySQL(t, func(t *testing.T, d database) {
		bastion, m := startBastion(t), setups.Direct.Mirror(t, d.source)
		m.Sync() // The mirror is made directly, and is the same one through the bastion.
		m.SourceURL = behind(bastion, m.SourceURL)
		fixture.MustFind(t, fixture.Check(t, m.Addresses()...), "ok tables: 1 table")

		d.insert()
		mirror := m.Start()
		m.AwaitEqual()
		bastion.Cut()
		d.insert()
		m.AwaitEqual()
		m.Verify().MustSucceed(t)

		hostKey, err := os.ReadFile(bastion.Path("host_ed25519"))
		must(t, err)
		must(t, bastion.NewKey(t.Context(), "host_ed25519", "-t", "ed25519"))
		bastion.Cut()
		mirror.Wait().MustFail(t, "the host key of the SSH bastion", "has changed to SHA256:")
		fixture.MustFind(t, fixture.Check(t, m.Addresses()...), "problem server: has changed to SHA256: => replace that line")

		must(t, os.WriteFile(bastion.Path("host_ed25519"), hostKey, 0o600))
		must(t, os.Remove(bastion.Path("host_ed25519.pub"))) // It is the other key's.
		m.Must("describe")
		m.Must("drop")
		if d.mysql == nil && len(d.source.Slots()) > 0 {
			t.Error("the slot is left")
		}
	})
}

func TestStatementIsCancelledThroughABastion(t *testing.T) {
	t.Parallel()
	source := rig.NewSource(t)
	cfg, err := pg.ParseURL(behind(startBastion(t), source.URL))
	must(t, err)
	conn, err := pg.Connect(t.Context(), cfg)
	must(t, err)
	defer conn.Close(t.Context())
	statement, done := context.WithCancel(t.Context())
	defer done()
	go func() { // A request that comes before the statement has no effect.
		for statement.Err() == nil {
			_ = conn.PgConn().CancelRequest(statement)
			time.Sleep(50 * time.Millisecond)
		}
	}()
	if _, err := conn.Exec(statement, "SELECT pg_sleep(120)"); !pg.HasCode(err, pgerrcode.QueryCanceled) {
		t.Error("the statement ends with", err)
	}
}

func TestCheckShowsAnUnknownHostKeyAndItsFixWorks(t *testing.T) {
	onPostgresAndMySQL(t, func(t *testing.T, d database) {
		bastion, m := startBastion(t), setups.Direct.Mirror(t, d.source)
		must(t, bastion.NewKey(t.Context(), "key", "-t", "ed25519", "-a", "1", "-N", "hunter2+"))
		must(t, bastion.Authorize("key"))
		must(t, os.WriteFile(bastion.KnownHostsFile, nil, 0o600))
		m.SourceURL = behind(bastion, m.SourceURL) + "&ssh_key_passphrase=hunter2+"
		var advised string
		for _, finding := range fixture.Check(t, m.Addresses()...) {
			if _, rest, found := strings.Cut(finding.Fix, "then set "); found {
				advised, _, _ = strings.Cut(rest, ",")
			}
		}
		m.SourceURL = strings.Replace(m.SourceURL, "ssh_known_hosts_file="+bastion.KnownHostsFile, advised, 1)
		if !strings.HasPrefix(advised, "ssh_host_key=SHA256:") {
			t.Fatalf("check advises %q", advised)
		}
		fixture.MustFind(t, fixture.Check(t, m.Addresses()...), "ok tables: 1 table")
	})
}
