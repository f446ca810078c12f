//go:build interop

package connect

import (
	"testing"

	"github.com/tailrace-cdc/tailrace/e2e/internal/fixture"
	"github.com/tailrace-cdc/tailrace/e2e/internal/rig"
)

// Postgres 18 is the first to send generated columns.
func TestConnectorHidesAColumnGeneratedFromAHiddenOne(t *testing.T) {
	t.Parallel()
	source := rig.NewSourceOn(t, rig.ExtendedServer(t), "", `CREATE TABLE t (id int PRIMARY KEY, ssn text, card text,
		label text GENERATED ALWAYS AS ('SSN ' || ssn) STORED, next int GENERATED ALWAYS AS (id + 1) STORED); INSERT INTO t VALUES (1, 'secret', 'secret')`)
	c := fixture.ConnectorOn(t, source, append(fixture.PlainJSON, "column.exclude.list=public.t.ssn", "column.mask.with.3.chars=public.t.card")...).Start()
	source.Exec("ALTER TABLE t ADD tail text GENERATED ALWAYS AS (right(card, 6)) STORED", "INSERT INTO t VALUES (2, 'secret', 'secret')", "CREATE TABLE backup AS TABLE t")
	c.CatchUp()
	mustSendNoSecret(t, c)
	c.MustHave("t", "id card next", "r 1 *** 2", "c 2 *** 3")
	c.MustHave("backup", "id card next", "c 1 *** 2", "c 2 *** 3")
}
