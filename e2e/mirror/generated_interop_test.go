//go:build interop

package mirror

import (
	"testing"

	"github.com/tailrace-cdc/tailrace/e2e/internal/fixture"
	"github.com/tailrace-cdc/tailrace/e2e/internal/rig"
	"github.com/tailrace-cdc/tailrace/e2e/internal/setups"
)

func TestGeneratedColumnsOnTheOldestAndTheNewestPostgres(t *testing.T) {
	t.Parallel()
	for _, version := range []string{"14.23", "18.6"} {
		t.Run(version, func(t *testing.T) {
			server := rig.OwnServer(t, fixture.PostgresRelease(t, version))
			followGeneratedColumns(t, setups.Direct.Mirror(t, rig.NewSourceOn(t, server, "", generatedTables)))
		})
	}
}

// Postgres 18 logs a generated column only for a publication that asks for it.
func TestGeneratedColumnsOfAnotherOwnersPublication(t *testing.T) {
	t.Parallel()
	source := rig.NewSourceOn(t, rig.OwnServer(t, fixture.PostgresRelease(t, "18.6")), "",
		`CREATE TABLE t (id int PRIMARY KEY, n int, g int GENERATED ALWAYS AS (id - n) STORED); CREATE TABLE listed (LIKE t INCLUDING ALL);
		CREATE TABLE parted (LIKE t INCLUDING ALL) PARTITION BY LIST (id); CREATE TABLE alike (n int, id int NOT NULL, g int GENERATED ALWAYS AS (id - n) STORED);
		ALTER TABLE parted ATTACH PARTITION alike FOR VALUES IN (1);
		CREATE PUBLICATION p FOR TABLE t, parted, listed (id, n) WITH (publish_via_partition_root)`)
	m := setups.Direct.Mirror(t, source)
	m.Flags = []string{"--publication", "p"}
	m.Once().MustSucceed(t)
	source.Exec("INSERT INTO t VALUES (1, 5); INSERT INTO listed VALUES (1, 5); INSERT INTO parted VALUES (1, 5)")
	m.Once().MustSucceed(t)
	m.MustHold("SELECT * FROM public.t UNION ALL SELECT * FROM public.parted", "1 5 -4", "1 5 -4")
	m.MustHold("SELECT * FROM public.listed", "1 5")

	source.Exec("ALTER TABLE t ALTER g SET EXPRESSION AS (id + n); INSERT INTO t VALUES (2, 5)", "ALTER TABLE parted ALTER g SET EXPRESSION AS (id * n)")
	m.Once().MustSucceed(t)
	m.MustHold("SELECT g FROM public.t UNION ALL SELECT g FROM public.parted ORDER BY 1", "5", "6", "7")

	// The two expressions have the same tree, and mean other columns.
	source.Exec(`ALTER TABLE parted ALTER g SET EXPRESSION AS (id - n); CREATE TABLE unlike (n int, id int NOT NULL, g int GENERATED ALWAYS AS (n - id) STORED);
		ALTER TABLE parted ATTACH PARTITION unlike FOR VALUES IN (2)`)
	m.Once().MustSucceed(t)
	source.Exec("INSERT INTO parted VALUES (2, 5)")
	m.Once().MustFail(t, "public.parted is quarantined", "its partitions do not all have the same expression")
}
