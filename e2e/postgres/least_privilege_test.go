package postgres

import (
	"slices"
	"testing"

	"github.com/tailrace-cdc/tailrace/e2e/internal/fixture"
	"github.com/tailrace-cdc/tailrace/e2e/internal/rig"
	"github.com/tailrace-cdc/tailrace/e2e/internal/setups"
)

// mustName checks that both run and check fail with a problem and its fix.
func mustName(t *testing.T, m *rig.Mirror, area, problem, fix string) {
	t.Helper()
	m.Once().MustFail(t, problem, fix)
	fixture.MustFind(t, fixture.Check(t, slices.Concat(m.Addresses(), m.Flags)...), "problem "+area+": "+problem+" => "+fix)
}

func TestRoleThatOwnsNothingIsToldEachThingThatItLacks(t *testing.T) {
	setups.OnNone(t)
	role := rig.UniqueName()
	source := rig.NewSource(t, "CREATE SCHEMA s; CREATE TABLE s.t (id int PRIMARY KEY, v text); INSERT INTO s.t VALUES (1, 'one')", "CREATE ROLE "+role+" LOGIN PASSWORD 'p'")
	m := setups.Direct.Mirror(t, source)
	m.SourceURL, m.Flags = source.URLAs(role, "p"), []string{"--publication", "p", "--tables", "s.t"}
	quoted := `"` + role + `"`

	m.Once().MustFail(t, "ALTER ROLE "+quoted+" REPLICATION")
	fixture.MustFind(t, fixture.Check(t, slices.Concat(m.Addresses(), m.Flags)...), "problem role: may not open a replication connection => ALTER ROLE "+quoted+" REPLICATION")
	source.Exec("ALTER ROLE " + role + " REPLICATION")
	mustName(t, m, "tables", "publication p does not exist", `CREATE PUBLICATION "p" FOR TABLE`)
	source.Exec("CREATE PUBLICATION p")
	for _, step := range [][2]string{
		{"is not in publication p", `ALTER PUBLICATION "p" ADD TABLE "s"."t"`},
		{"may not use the schema", `GRANT USAGE ON SCHEMA "s" TO ` + quoted},
		{"may not read table s.t", `GRANT SELECT ON "s"."t" TO ` + quoted},
	} {
		mustName(t, m, "tables", step[0], step[1])
		source.Exec(step[1])
	}

	m.Sync()
	source.Exec("ALTER TABLE s.t ADD r float DEFAULT random(); INSERT INTO s.t VALUES (2, 'two')")
	m.Sync()
	m.Verify().MustSucceed(t)
	m.Must("drop", "dropped slot")
}

func TestOwnerWithoutCreateOnTheDatabaseIsToldSo(t *testing.T) {
	setups.OnNone(t)
	role := rig.UniqueName()
	source := rig.NewSource(t, fixture.OneTable, "CREATE ROLE "+role+" LOGIN REPLICATION PASSWORD 'p'", "ALTER TABLE t OWNER TO "+role)
	m := setups.Direct.Mirror(t, source)
	m.SourceURL = source.URLAs(role, "p")
	grant := `GRANT CREATE ON DATABASE "` + source.Name + `" TO "` + role + `"`
	mustName(t, m, "tables", "lacks CREATE on the database", grant)
	source.Exec(grant)
	m.Sync()
}
