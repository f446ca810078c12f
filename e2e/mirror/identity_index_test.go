package mirror

import (
	"regexp"
	"testing"

	"github.com/tailrace-cdc/tailrace/e2e/internal/fixture"
	"github.com/tailrace-cdc/tailrace/e2e/internal/rig"
	"github.com/tailrace-cdc/tailrace/e2e/internal/setups"
)

func TestCheckSuggestsAUniqueIndexAsTheReplicaIdentity(t *testing.T) {
	setups.OnNone(t)
	source := rig.NewSource(t, `CREATE TABLE t (a int NOT NULL, b int NOT NULL, ssn text NOT NULL UNIQUE, UNIQUE (a, b));
		CREATE TABLE unfit (a int UNIQUE, b int NOT NULL UNIQUE DEFERRABLE, c int NOT NULL); CREATE UNIQUE INDEX ON unfit (c) WHERE c > 0; CREATE UNIQUE INDEX ON unfit ((c + 1));
		CREATE TABLE parted (id int NOT NULL UNIQUE) PARTITION BY LIST (id); CREATE TABLE part PARTITION OF parted DEFAULT;
		INSERT INTO t VALUES (1, 1, ''); INSERT INTO parted VALUES (1)`)
	flags := []string{"--exclude-columns", "t.ssn"}
	findings := fixture.Check(t, append(flags, "--source", source.URL)...)
	fixture.MustFind(t, findings,
		`problem tables: public.t has no usable => USING INDEX "t_a_b_key"`, "problem tables: public.unfit has no usable => REPLICA IDENTITY FULL",
		`problem tables: public.parted has no usable => USING INDEX "parted_id_key"`, `problem tables: partition public.part of => USING INDEX "part_id_key"`)
	for _, finding := range findings {
		if statement := regexp.MustCompile("ALTER TABLE .*;").FindString(finding.Fix); statement != "" {
			source.Exec(statement)
		}
	}
	m := setups.Direct.Mirror(t, source)
	m.Shape.Only = []string{"id", "a", "b", "c"}
	m.Sync(flags...)
	source.Exec("UPDATE t SET a = 2; UPDATE parted SET id = 2")
	m.Sync()
}
