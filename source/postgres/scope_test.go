package postgres

import (
	"fmt"
	"log/slog"
	"reflect"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"

	"github.com/tailrace-cdc/tailrace/envelope"
	"github.com/tailrace-cdc/tailrace/internal/mirror/driver"
	"github.com/tailrace-cdc/tailrace/internal/testserver/localpg"
	"github.com/tailrace-cdc/tailrace/source/postgres/pg"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// startDatabase starts a server, and returns its URL and a function that runs a transaction there.
func startDatabase(t *testing.T) (url string, exec func(string)) {
	installation, err := localpg.Find(t.Context())
	must(t, err)
	server, err := installation.Start(t.Context(), "autovacuum=off", "max_locks_per_transaction=256")
	must(t, err)
	t.Cleanup(func() { must(t, server.Stop()) })
	conn, err := pgx.Connect(t.Context(), server.URL("postgres"))
	must(t, err)
	return server.URL("postgres"), func(sql string) {
		t.Helper()
		if _, err := conn.Exec(t.Context(), sql); err != nil {
			t.Fatalf("%s: %v", sql, err)
		}
	}
}

// openAndRead opens a source, and takes its first catalog snapshot.
func openAndRead(t *testing.T, url string, cfg driver.SourceOptions) (*Source, *catalogSnapshot) {
	cfg.Logger = slog.New(slog.DiscardHandler)
	s, err := Open(t.Context(), url, cfg)
	must(t, err)
	t.Cleanup(s.Close)
	_, first, err := s.begin(t.Context(), envelope.Checkpoint{})
	must(t, err)
	return s, first
}

// outcome is all that a mirror takes from a catalog snapshot.
func outcome(s *Source, catalog *catalogSnapshot, everSelected map[uint32]bool) (facts []any) {
	for _, t := range catalog.order {
		everSelected[t.OID] = true
		facts = append(facts, t.String(), t.tableSummary, t.Columns, t.excluded, fmt.Sprint(s.validateTable(catalog, t)))
	}
	exists := map[uint32]bool{}
	for oid := range everSelected {
		exists[oid] = catalog.relations.byOID[oid] != nil
	}
	return append(facts, exists, fmt.Sprint(catalog.unselected), string(s.storedExclusions))
}

func TestScopeMissesNothingThatAReadOfTheWholeCatalogFinds(t *testing.T) {
	t.Parallel()
	url, exec := startDatabase(t)
	exec(`CREATE SCHEMA s; CREATE SCHEMA "Odd.one"; CREATE SCHEMA elsewhere;
		CREATE TABLE t (id int PRIMARY KEY, secret text); CREATE TABLE s.hidden (id int PRIMARY KEY, pin int); CREATE TABLE other (id int PRIMARY KEY);
		CREATE TABLE s.parted (id int PRIMARY KEY, n int NOT NULL) PARTITION BY RANGE (id); CREATE TABLE elsewhere.p1 PARTITION OF s.parted FOR VALUES FROM (0) TO (10);
		CREATE PUBLICATION listed FOR TABLE t, s.parted WITH (publish_via_partition_root); CREATE PUBLICATION leaves FOR TABLE s.parted;
		CREATE PUBLICATION whole FOR ALL TABLES`)
	long := strings.Repeat("n", 63) // This is the longest identifier.
	type follower struct {
		scoped, whole *Source
		last          *catalogSnapshot
		everSelected  map[uint32]bool
	}
	followers := map[string]*follower{}
	for name, cfg := range map[string]driver.SourceOptions{
		"everything": {Publication: "listed", ExcludeTables: []string{"s.parted"}},
		"tables":     {Publication: "listed", Tables: []string{"T", "S.Parted", `"Odd.one"."La""ter"`, "Odd.one.a.b"}},
		"long names": {Publication: "none", Tables: []string{long + "." + long}, Schemas: []string{`"` + long + `"`}},
		"wildcards": {
			Publication: "none", Tables: []string{"*.LA*", "mov*.t*", "*.un*ed"}, Schemas: []string{"odd*"}, ExcludeTables: []string{"*.a*b"},
			ExcludeColumns: []string{"*.later.p*"},
		},
		"a partition": {Publication: "leaves", External: true, Tables: []string{"elsewhere.p1"}},
		"schemas":     {Publication: "none", Schemas: []string{"S", `"Odd.one"`}, ExcludeTables: []string{"s.hidden"}},
		"listed":      {Publication: "listed", External: true},
		"leaves":      {Publication: "leaves", External: true},
		"all tables":  {Publication: "whole", External: true},
		"exclusions":  {Publication: "none", Tables: []string{"t", "other"}, ExcludeColumns: []string{"public.t.secret", "s.parted.n", "elsewhere.later.pin"}},
	} {
		f := &follower{everSelected: map[uint32]bool{}}
		f.whole, _ = openAndRead(t, url, cfg)
		f.scoped, f.last = openAndRead(t, url, cfg)
		followers[name] = f
	}
	for _, ddl := range []string{
		"INSERT INTO other VALUES (1)",
		"CREATE TABLE elsewhere.unrelated (id int PRIMARY KEY)",
		`CREATE TABLE "Odd.one"."La""ter" (id int PRIMARY KEY)`,
		`CREATE TABLE "Odd.one"."a.b" (id int PRIMARY KEY)`,
		fmt.Sprintf("CREATE SCHEMA %s; CREATE TABLE %[1]s.%[1]s (id int PRIMARY KEY)", long),
		"ALTER TABLE elsewhere.unrelated SET SCHEMA s",
		"ALTER EXTENSION plpgsql ADD TABLE s.unrelated",
		"ALTER EXTENSION plpgsql DROP TABLE s.unrelated",
		"ALTER PUBLICATION listed ADD TABLE other",
		"ALTER PUBLICATION listed DROP TABLE other",
		"CREATE TABLE elsewhere.p2 PARTITION OF s.parted FOR VALUES FROM (10) TO (20) PARTITION BY RANGE (id)",
		"CREATE TABLE elsewhere.p21 PARTITION OF elsewhere.p2 FOR VALUES FROM (10) TO (15)",
		"TRUNCATE elsewhere.p21",
		"ALTER TABLE elsewhere.p21 REPLICA IDENTITY USING INDEX p21_pkey; CREATE UNIQUE INDEX by_n ON elsewhere.p21 (n)",
		"ALTER TABLE elsewhere.p21 REPLICA IDENTITY USING INDEX by_n",
		"ALTER TABLE elsewhere.p21 SET UNLOGGED",
		"ALTER TABLE elsewhere.p2 DETACH PARTITION elsewhere.p21",
		"ALTER TABLE elsewhere.p2 ATTACH PARTITION elsewhere.p21 FOR VALUES FROM (10) TO (15)",
		"CREATE TABLE elsewhere.later (id int PRIMARY KEY, pin int); ALTER TABLE t ADD pin int",
		"CREATE TABLE elsewhere.child (id int NOT NULL, secret text, pin int)",
		"ALTER TABLE elsewhere.child INHERIT t",
		"ALTER TABLE t ADD n int",
		"ALTER TABLE elsewhere.child NO INHERIT t",
		"ALTER TABLE elsewhere.later INHERIT other",
		"ALTER TABLE elsewhere.later NO INHERIT other",
		"ALTER SCHEMA elsewhere RENAME TO moved",
		"ALTER TABLE s.hidden RENAME TO shown",
		"ALTER TABLE t RENAME TO former",
		"ALTER TABLE moved.child SET SCHEMA public; ALTER TABLE child RENAME TO t",
		"ALTER TABLE s.parted DROP CONSTRAINT parted_pkey",
		"ALTER TABLE s.parted RENAME TO renamed",
		"DROP TABLE moved.p1",
		"DROP TABLE former; DROP SCHEMA s CASCADE",
	} {
		exec(ddl)
		for name, f := range followers {
			whole, err := f.whole.readCatalog(t.Context(), nil)
			must(t, err)
			f.last, err = f.scoped.readCatalog(t.Context(), f.last)
			must(t, err)
			if want, got := outcome(f.whole, whole, f.everSelected), outcome(f.scoped, f.last, f.everSelected); !reflect.DeepEqual(got, want) {
				t.Fatalf("%s, after %s:\n got %+v\nwant %+v", name, ddl, got, want)
			}
		}
	}
}

// catalogRowsRead takes a catalog snapshot after a commit, and returns how many rows of the catalog that took.
func catalogRowsRead(t *testing.T, s *Source, last *catalogSnapshot) (catalog *catalogSnapshot, rows int) {
	count := func() (n int) {
		must(t, s.conn.QueryRow(t.Context(), "SELECT sum(seq_tup_read + idx_tup_fetch) FROM pg_stat_xact_sys_tables").Scan(&n))
		return n
	}
	seen, err := pg.BeginSnapshot(t.Context(), s.conn, s.server)
	must(t, err)
	first := count()
	before := count()
	catalog, err = s.readCatalogIn(t.Context(), s.conn, seen, last)
	must(t, err)
	rows = count() - before - (before - first) // Counting reads the catalog too.
	_, err = s.conn.Exec(t.Context(), "ROLLBACK")
	must(t, err)
	return catalog, rows
}

func TestCatalogSnapshotReadsRowsOnlyForTheMirroredTables(t *testing.T) {
	t.Parallel()
	const partitions = 500
	url, exec := startDatabase(t)
	exec(fmt.Sprintf(`CREATE TABLE t (id int PRIMARY KEY); CREATE TABLE parted (id int PRIMARY KEY) PARTITION BY LIST (id);
		DO $$ BEGIN FOR n IN 1..%d LOOP EXECUTE format('CREATE TABLE p%%s PARTITION OF parted FOR VALUES IN (%%1$s)', n); END LOOP; END $$;
		CREATE PUBLICATION one FOR TABLE t; CREATE PUBLICATION many FOR TABLE parted WITH (publish_via_partition_root); ANALYZE`, partitions))
	for _, c := range []struct {
		publication, commit string
		most                int
	}{
		{"one", "CREATE TABLE unrelated (); DROP TABLE unrelated", 100},
		{"one", "TRUNCATE t", 100},
		{"many", "CREATE TABLE unrelated (); DROP TABLE unrelated", 8 * partitions},
		{"many", "TRUNCATE p1", 100 * partitions},
	} {
		s, catalog := openAndRead(t, url, driver.SourceOptions{Publication: c.publication, External: true})
		var rows int
		for range 8 { // The server settles on a plan after five runs of a query.
			exec(c.commit)
			catalog, rows = catalogRowsRead(t, s, catalog)
		}
		if rows > c.most || rows <= 0 {
			t.Errorf("for publication %s, a catalog snapshot after %s read %d rows", c.publication, c.commit, rows)
		}
	}
}
