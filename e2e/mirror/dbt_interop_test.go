//go:build interop

package mirror

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tailrace-cdc/tailrace/e2e/internal/fixture"
	"github.com/tailrace-cdc/tailrace/e2e/internal/peer"
	"github.com/tailrace-cdc/tailrace/e2e/internal/rig"
	"github.com/tailrace-cdc/tailrace/e2e/internal/setups"
)

func TestDBTTellsAnIdleMirrorFromAStoppedOne(t *testing.T) {
	t.Parallel()
	const comment = "Who: \"they\" are, it's #1 {{ 6 * 7 }} {% endraw %} {# not a note #} {{{ é\n  - second: line"
	source := rig.NewSource(t, usersAndOrders, newTenant("tenant_a"), newTenant("tenant_b"), `CREATE TABLE "Odd ""{{ x }}' one" ("order" int PRIMARY KEY)`,
		"COMMENT ON TABLE users IS $$"+comment+"$$; COMMENT ON COLUMN users.name IS $$"+comment+"$$; COMMENT ON COLUMN tenant_b.orders.code IS 'null'")
	m := setups.Direct.Mirror(t, source)
	m.Flags = []string{"--rename", "tenant_*.orders=app.orders,public.users=crm.people"}
	m.Once().MustSucceed(t)
	sources := rig.Run(t, append([]string{"dbt", "sources"}, m.Addresses()...)...).MustSucceed(t).Stdout
	project, err := peer.NewDBT(t.Context(), t.TempDir(), strings.TrimPrefix(m.Target, "duckdb://"), map[string]string{
		"sources.yml": sources,
		"revenue.sql": "SELECT sum(total) AS total FROM {{ source('app', 'orders') }}",
	})
	if err != nil {
		t.Fatal(err)
	}

	// The mirror has been stopped for a day, during which the source has been idle.
	m.Tamper("UPDATE " + m.Own("progress") + " SET last_merge = make_timestamptz(epoch_us(last_merge) - 86400000000), " +
		"complete_until = make_timestamptz(epoch_us(complete_until) - 86400000000)")
	if output, err := project.Run(t.Context(), "source", "freshness"); err == nil || strings.Count(output, "ERROR STALE freshness") != 4 {
		t.Fatalf("a stopped mirror is not stale: %v\n%s\n%s", err, output, sources)
	}
	m.Once().MustSucceed(t)
	if output, err := project.Run(t.Context(), "source", "freshness"); err != nil || strings.Count(output, "PASS freshness") != 4 || strings.Contains(output, "WARN") {
		t.Fatalf("an idle mirror is not fresh: %v\n%s", err, output)
	}
	if output, err := project.Run(t.Context(), "run"); err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
	m.MustHold("FROM main.revenue", fixture.SourceRows(t, source, "SELECT sum(total) FROM (TABLE tenant_a.orders UNION ALL TABLE tenant_b.orders) AS o")...)

	var manifest struct {
		Sources map[string]struct {
			Description string
			Columns     map[string]struct{ Description string }
		}
	}
	content, err := os.ReadFile(filepath.Join(project.Dir, "target", "manifest.json"))
	if err != nil || json.Unmarshal(content, &manifest) != nil {
		t.Fatalf("dbt's manifest cannot be read: %v", err)
	}
	people, orders := manifest.Sources["source.analytics.crm.people"], manifest.Sources["source.analytics.app.orders"]
	if people.Description != comment || people.Columns["name"].Description != comment || orders.Columns["code"].Description != "null" || len(orders.Columns) != 4 {
		t.Errorf("dbt has read %+v and %+v from:\n%s", people, orders, sources)
	}
}
