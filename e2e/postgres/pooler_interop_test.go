//go:build interop

package postgres

import (
	"fmt"
	"net"
	"net/url"
	"slices"
	"strings"
	"testing"

	"github.com/tailrace-cdc/tailrace/e2e/internal/fixture"
	"github.com/tailrace-cdc/tailrace/e2e/internal/peer"
	"github.com/tailrace-cdc/tailrace/e2e/internal/rig"
	"github.com/tailrace-cdc/tailrace/e2e/internal/setups"
)

// behindPgBouncer returns the database as a client of a pool with some options has it.
func behindPgBouncer(t *testing.T, source *rig.Source, pool string) *rig.Source {
	address, err := url.Parse(source.URL)
	if err != nil {
		t.Fatal(err)
	}
	password, _ := address.User.Password()
	pooler, err := peer.StartPgBouncer(t.Context(), fmt.Sprintf("%s = host=127.0.0.1 port=%s user=postgres password=%s %s", source.Name, address.Port(), password, pool))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = pooler.Stop() })
	pooled := source.Session()
	address.Host = pooler.Address
	pooled.URL = address.String()
	return pooled
}

func TestNothingIsLeftOnAPooledConnection(t *testing.T) {
	t.Parallel()
	source, m := fixture.MirrorOfOneTable(t, setups.Direct)
	pooled := behindPgBouncer(t, source, "pool_mode=transaction pool_size=1")
	m.SourceURL = pooled.URL
	const named = "is a connection pooler"
	const traces = `SELECT name FROM pg_settings WHERE source = 'session' AND name NOT IN ('application_name', 'client_encoding', 'DateStyle', 'TimeZone')
		UNION ALL SELECT statement FROM pg_prepared_statements UNION ALL SELECT locktype FROM pg_locks WHERE locktype = 'advisory' AND pid = pg_backend_pid()`
	// PgBouncer refuses the parameters that the rig's own connections have.
	address, _ := url.Parse(pooled.URL)
	host, port, _ := net.SplitHostPort(address.Host)
	application := func(sql string) string {
		output, err := rig.SharedServer(t).Command(t.Context(), "psql", "-XAt", "-h", host, "-p", port, "-U", "postgres", "-d", source.Name, "-c", sql).CombinedOutput()
		if err != nil {
			t.Fatalf("the application's query fails: %v: %s", err, output)
		}
		return strings.TrimSpace(string(output))
	}
	printed := func(r rig.Result) string { return r.Stdout + r.Stderr }
	connector := connectorAt(t, pooled, rig.InProcessKafka(t))

	for _, command := range []struct {
		name string
		run  func() string
	}{
		{"check", func() string { return printed(rig.Run(t, slices.Concat([]string{"check"}, m.Addresses())...)) }},
		{"verify", func() string { return printed(m.Verify()) }},
		{"describe", func() string { return printed(m.Do("describe")) }},
		{"slots", func() string { return printed(rig.Run(t, "mirror", "slots", "--source", pooled.URL)) }},
		{"run", func() string { return printed(m.Once()) }},
		{"connect", func() string { return connector.Launch().AwaitOutput(named) }},
	} {
		output := command.run()
		application("SELECT FROM t")
		if left := application(traces); left != "" {
			t.Fatalf("%s has left on the connection: %s", command.name, left)
		}
		if !strings.Contains(output, named) {
			t.Errorf("%s does not name the pooler:\n%s", command.name, output)
		}
	}
}

func TestPoolerInSessionModeServesOrdinaryConnections(t *testing.T) {
	t.Parallel()
	source, _ := fixture.MirrorOfOneTable(t, setups.Direct)
	pooled := behindPgBouncer(t, source, "pool_mode=session")
	if listed := rig.Run(t, "mirror", "slots", "--source", pooled.URL).MustSucceed(t).Stdout; !strings.Contains(listed, source.Slots()[0]) {
		t.Error(listed)
	}
}
