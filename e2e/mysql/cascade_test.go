//go:build interop

package mysql

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tailrace-cdc/tailrace/e2e/internal/peer"
	"github.com/tailrace-cdc/tailrace/e2e/internal/rig"
	"github.com/tailrace-cdc/tailrace/e2e/internal/setups"
)

var copiedTable = regexp.MustCompile(`msg=copied .*table=\w+\.(\w+)`)

// mustCopy runs a mirror once, and fails unless exactly the given tables get a snapshot.
func mustCopy(t *testing.T, m *rig.Mirror, want ...string) {
	t.Helper()
	log := m.Once().MustSucceed(t).Stderr
	var got []string
	for _, match := range copiedTable.FindAllStringSubmatch(log, -1) {
		got = append(got, match[1])
	}
	if slices.Sort(got); !slices.Equal(got, want) {
		t.Fatalf("the tables %q were copied, want %q:\n%s", got, want, log)
	}
}

// web has every kind of cascade. Each table comes with the values that its columns draw on.
var web = []struct {
	name, definition string
	columns          []string
}{
	{"outside", "id INT PRIMARY KEY", []string{"id n"}},
	{"users", "id INT PRIMARY KEY, o INT, FOREIGN KEY (o) REFERENCES outside (id) ON DELETE CASCADE ON UPDATE CASCADE", []string{"id n", "o n"}},
	{"orders", `u INT, n INT, note TEXT, PRIMARY KEY (u, n), FOREIGN KEY (u) REFERENCES users (id) ON DELETE CASCADE ON UPDATE CASCADE`, []string{"u n", "n two", "note word"}},
	{"items", `id INT PRIMARY KEY, u INT, n INT, seller INT, FOREIGN KEY (u, n) REFERENCES orders (u, n) ON DELETE CASCADE ON UPDATE CASCADE,
		FOREIGN KEY (seller) REFERENCES users (id) ON DELETE SET NULL ON UPDATE SET NULL`, []string{"id many", "u n", "n two", "seller n"}},
	{"keyless", "u INT, v DOUBLE, FOREIGN KEY (u) REFERENCES users (id) ON DELETE CASCADE ON UPDATE CASCADE", []string{"u n", "v two"}},
	{"tree", `id INT PRIMARY KEY, up INT, peer INT, FOREIGN KEY (up) REFERENCES tree (id) ON DELETE CASCADE,
		FOREIGN KEY (peer) REFERENCES tree (id) ON DELETE SET NULL`, []string{"id n", "up n", "peer n"}},
	{"tags", "name VARCHAR(9) PRIMARY KEY", []string{"name word"}},
	{"tagged", "id INT PRIMARY KEY, tag VARCHAR(9), FOREIGN KEY (tag) REFERENCES tags (name) ON DELETE CASCADE ON UPDATE CASCADE", []string{"id many", "tag word"}},
}

var webValues = map[string][]string{
	"two": {"1", "2"}, "n": {"1", "2", "3", "4", "5", "NULL"}, "many": strings.Fields("1 2 3 4 5 6 7 8 9 10 11 12 13 14 15 16"),
	"word": {"'se'", "'SE'", "'Se '", "'sé'", "'ss'", "'ß'", "'x'", "'X'", "''", "NULL"},
}

// webStatement returns a random statement, which the server may refuse.
func webStatement(random *rand.Rand) string {
	table := web[random.IntN(len(web))]
	var assignments []string
	for _, column := range append(slices.Clip(table.columns), "region n", "email word") {
		name, kind, _ := strings.Cut(column, " ")
		assignments = append(assignments, name+" = "+webValues[kind][random.IntN(len(webValues[kind]))])
	}
	some := " WHERE " + strings.Replace(assignments[0], "=", []string{"=", "=", ">="}[random.IntN(3)], 1) + " LIMIT 3"
	switch n := random.IntN(40); {
	case n < 2:
		return "DELETE FROM " + table.name + some
	case n < 3:
		return "SET foreign_key_checks = 0; DELETE FROM " + table.name + some
	case n < 5:
		return "REPLACE INTO " + table.name + " SET " + strings.Join(assignments, ", ")
	case n < 12:
		return "UPDATE " + table.name + " SET " + assignments[random.IntN(len(assignments))] + " LIMIT 1"
	default:
		return "INSERT INTO " + table.name + " SET " + strings.Join(assignments, ", ")
	}
}

func TestRandomCascadesAreAppliedByRow(t *testing.T) { playSeeds(t, playCascades) }

func playCascades(t *testing.T, server *peer.MySQL, setup rig.Setup, seed uint64) {
	db, random := rig.NewMySQL(t, server), rand.New(rand.NewPCG(seed, 2))
	var mirrored []string
	for _, table := range web {
		db.Exec("CREATE TABLE " + table.name + " (region INT, email VARCHAR(9), " + table.definition + ") CHARSET utf8mb4")
		mirrored = append(mirrored, db.Name+"."+table.name)
	}
	m := setup.Mirror(t, db.Source())
	m.Flags = []string{"--exclude-tables", "outside"}
	drawLayout(random, m)
	if drawOption(random, m, "--hash-columns", "*.*.email", "--hash-key-file", keyFile(t, hashKey)) {
		m.Shape.Columns = map[string]rig.Expression{"email": {SQL: hashSQL(hashKey, "email"), Type: "text"}}
	}
	if seed%2 == 0 && drawOption(random, m, "--row-filter", "*.*: region < 4 OR region IS NULL") {
		m.Shape.Where = "region < 4 OR region IS NULL"
	}
	t.Log("the options are", m.Flags)
	for round := range 4 {
		for range 60 {
			db.Exec("BEGIN")
			for range 1 + random.IntN(12) {
				_ = db.Try(webStatement(random))
				db.Exec("SET foreign_key_checks = 1")
			}
			db.Exec("COMMIT")
		}
		if round == 0 || m.Shape.Where != "" { // A filter hides the rows between a parent and its grandchildren.
			m.Once().MustSucceed(t)
		} else {
			mustCopy(t, m)
		}
		must(t, m.Compare(mirrored[1:]...))
	}
	m.Verify().MustSucceed(t)
}

const family = `CREATE TABLE a (id INT PRIMARY KEY, v INT);
	CREATE TABLE b (id INT PRIMARY KEY, a INT, v INT, CONSTRAINT up FOREIGN KEY (a) REFERENCES a (id) ON DELETE CASCADE);
	CREATE TABLE c (id INT PRIMARY KEY, b INT, FOREIGN KEY (b) REFERENCES b (id) ON DELETE SET NULL);
	INSERT INTO a WITH RECURSIVE n (i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 9) SELECT i, i FROM n;
	INSERT INTO b SELECT id, id, id FROM a; INSERT INTO c SELECT id, id FROM a`

func TestKeysOfEveryTypeCascade(t *testing.T) {
	setups.On(t, setups.Fewer([]rig.Setup{throughKafka, lake, setups.Emulated}, []rig.Setup{throughKafka}), func(t *testing.T, setup rig.Setup) {
		db := rig.NewMySQL(t, rig.SharedMySQL(t))
		keys := [][3]string{
			{"BIGINT UNSIGNED", "18446744073709551615"}, {"DECIMAL(6,3)", "-0.5"}, {"BINARY(4)", "X'00FF'"}, {"DATE", "'2026-01-31'"},
			{"DATETIME(6)", "'2026-01-31 10:00:00.5'"}, {"TIMESTAMP(3)", "'2026-01-31 10:00:00'"}, {"ENUM('A', 'b')", "'A'"},
			{"CHAR(5) CHARSET latin1", "'Ab'", "'aB'"}, {"VARCHAR(5) COLLATE utf8mb4_bin", "'Ab'", "'Ab  '"}, {"VARCHAR(5) COLLATE utf8mb4_roman_ci", "'iv'", "'JU'"},
			{"VARCHAR(5) COLLATE utf8mb4_unicode_ci", "'ss'", "'ß '"},
		}
		var deletes []string
		for i, key := range keys {
			db.Exec(fmt.Sprintf(`CREATE TABLE p%d (k %s PRIMARY KEY); INSERT INTO p%[1]d VALUES (%[3]s);
				CREATE TABLE c%[1]d (k %[2]s, n INT, doc JSON NOT NULL, PRIMARY KEY (k, n), FOREIGN KEY (k) REFERENCES p%[1]d (k) ON DELETE CASCADE);
				INSERT INTO c%[1]d VALUES (%[3]s, 1, '{"a": 1}'), (%[4]s, 2, '[]')`, i, key[0], key[1], cmp.Or(key[2], key[1])))
			deletes = append(deletes, fmt.Sprintf("UPDATE c%d SET n = 3 WHERE n = 1; DELETE FROM p%[1]d", i))
		}
		m := setup.Mirror(t, db.Source())
		m.Sync()
		db.Exec(deletes...)
		mustCopy(t, m)
		must(t, m.Compare())
	})
}

func TestCascadesKeepTheirPlaceAmongTheChanges(t *testing.T) {
	t.Parallel()
	db := rig.NewMySQL(t, rig.SharedMariaDB(t), family)
	m := setups.Direct.Mirror(t, db.Source())
	m.Sync()
	db.Exec(`UPDATE b SET v = 10 WHERE id = 1; DELETE FROM a WHERE id = 1; INSERT INTO a VALUES (1, 1); INSERT INTO b VALUES (1, 1, 11);
		DELETE FROM a WHERE id = 2; ALTER TABLE b RENAME COLUMN v TO w, ADD x INT DEFAULT 4 FIRST; DELETE FROM a WHERE id = 3`)
	mustCopy(t, m)
	must(t, m.Compare())
	m.MustHold("SELECT _change_type, w FROM "+db.Name+".b$changes WHERE id = 1 AND w > 9 ORDER BY _lsn", "I 10", "D 10", "I 11")

	db.Exec("ALTER TABLE b RENAME COLUMN id TO n; DELETE FROM a WHERE id = 4")
	mustCopy(t, m, "c")
	db.Exec("DELETE FROM a WHERE id = 5")
	mustCopy(t, m)
	must(t, m.Compare())
}

func TestCascadesThatCannotBeExactLeadToASnapshot(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		flags, change   string
		copied, compare []string
	}{
		"an altered parent that is not mirrored":  {flags: "--tables=b,c", change: "ALTER TABLE a ADD n TEXT FIRST", compare: []string{"b", "c"}},
		"a filtered leaf":                         {flags: "--row-filter=c: id < 99"},
		"a hashed key":                            {flags: "--hash-columns=a.id,b.a", compare: []string{"c"}},
		"a dropped key":                           {change: "ALTER TABLE b DROP FOREIGN KEY up", copied: []string{"b", "c"}},
		"a table in between that is not mirrored": {flags: "--tables=a,c", copied: []string{"c"}, compare: []string{"a", "c"}},
		"a filtered table in between":             {flags: "--row-filter=b: id > 1", copied: []string{"c"}, compare: []string{"a", "c"}},
		"an excluded column":                      {flags: "--exclude-columns=b.a", copied: []string{"b", "c"}, compare: []string{"a", "c"}},
		"a column that the target cannot return":  {flags: "--column-types=c.id=text", copied: []string{"c"}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			db := rig.NewMySQL(t, rig.SharedMariaDB(t), family)
			m := setups.Direct.Mirror(t, db.Source())
			if c.flags != "" {
				m.Flags = []string{c.flags}
			}
			if strings.Contains(c.flags, "hash") {
				m.Flags = append(m.Flags, "--hash-key-file", keyFile(t, hashKey))
			}
			m.Once().MustSucceed(t)
			db.Exec(cmp.Or(c.change, "DO 0"), "DELETE FROM a WHERE id = 1; INSERT INTO c VALUES (20, 2); DELETE FROM a WHERE id = 2")
			mustCopy(t, m, c.copied...)
			for i := range c.compare {
				c.compare[i] = db.Name + "." + c.compare[i]
			}
			must(t, m.Compare(c.compare...))
		})
	}
}

func TestCascadesBesideATransactionThatFillsTheJournal(t *testing.T) {
	t.Parallel()
	db := rig.NewMySQL(t, rig.SharedMariaDB(t), family, "ALTER TABLE b ADD large MEDIUMTEXT")
	m := setups.Direct.Mirror(t, db.Source())
	m.Sync()
	fill := strings.Repeat("UPDATE b SET v = v + 1, large = REPEAT('x', 1000000) WHERE id = 9; ", 40)
	db.Exec("BEGIN; DELETE FROM a WHERE id = 1; " + fill + "COMMIT; DELETE FROM a WHERE id = 2")
	mustCopy(t, m)
	must(t, m.Compare())
	db.Exec("BEGIN; UPDATE b SET a = 3 WHERE id = 4; " + fill + "DELETE FROM a WHERE id = 3; COMMIT")
	mustCopy(t, m, "b", "c")
	must(t, m.Compare())
}

// Each transaction replaces a parent and its three children, so a mirror that stands at a commit has no orphan.
func TestASteadyStreamOfCascadesSurvivesKills(t *testing.T) {
	t.Parallel()
	db := rig.NewMySQL(t, rig.SharedMySQL(t), `CREATE TABLE a (id INT PRIMARY KEY);
		CREATE TABLE b (id INT AUTO_INCREMENT PRIMARY KEY, a INT, FOREIGN KEY (a) REFERENCES a (id) ON DELETE CASCADE)`)
	replace := func(i int) string {
		return fmt.Sprintf("BEGIN; DELETE FROM a WHERE id = %d; INSERT INTO a VALUES (%[1]d); INSERT INTO b (a) VALUES (%[1]d), (%[1]d), (%[1]d); COMMIT", i%20)
	}
	for i := range 20 {
		db.Exec(replace(i))
	}
	m := setups.Direct.Mirror(t, db.Source())
	m.Sync()
	stop := keepWriting(t, db, replace)
	for round := range 3 {
		process := m.Start()
		newest := db.Query("SELECT max(id) FROM b")[0][0]
		m.AwaitRows("SELECT min(id) > "+newest+" FROM "+db.Name+".b", "true")
		if round == 1 {
			m.Verify().MustSucceed(t)
		}
		time.Sleep(time.Duration(round*70) * time.Millisecond)
		process.Kill()
		m.MustHold("SELECT count(*), count(DISTINCT a) FROM "+db.Name+".b", "60 20")
		if log := process.Logged(); strings.Contains(log, "new snapshot") {
			t.Fatalf("a table got a snapshot:\n%s", log)
		}
	}
	stop()
	mustCopy(t, m)
	must(t, m.Compare())
}
