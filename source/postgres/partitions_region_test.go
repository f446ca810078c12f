package postgres

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/tailrace-cdc/tailrace/envelope"
	"github.com/tailrace-cdc/tailrace/internal/mirror/driver"
)

// A partitioning is a table with the columns a and b, some partitions and a default one, and a row for each pair of
// some values.
type partitioning struct {
	columnType, key string
	bounds          []string
	values          string
}

func (p partitioning) create(name string) string {
	sql := fmt.Sprintf("CREATE TABLE %s (gone int, a %s, b %[2]s) PARTITION BY %s; ALTER TABLE %[1]s DROP gone;", name, p.columnType, p.key)
	for i, bound := range p.bounds {
		sql += fmt.Sprintf("CREATE TABLE %s_%d PARTITION OF %[1]s FOR VALUES %[3]s;", name, i, bound)
	}
	if !strings.HasPrefix(p.key, "HASH") {
		sql += fmt.Sprintf("CREATE TABLE %s_rest PARTITION OF %[1]s DEFAULT;", name)
	}
	return sql
}

func (p partitioning) fill(name string) string {
	return fmt.Sprintf("INSERT INTO %s SELECT * FROM unnest(ARRAY[%s, NULL]::%s[]) a, unnest(ARRAY[%[2]s, NULL]::%[3]s[]) b", name, p.values, p.columnType)
}

var partitionings = map[string]partitioning{
	"ints": {"int", "RANGE (a)", []string{"FROM (MINVALUE) TO (-10)", "FROM (-10) TO (9)", "FROM (9) TO (10)", "FROM (100) TO (MAXVALUE)"}, "-11, -10, -9, 8, 9, 10, 99, 100"},
	"decimals": {"numeric", "RANGE (a)", []string{"FROM (-1.5) TO (1.50)", "FROM (10) TO (1e30)", "FROM (1e30) TO (MAXVALUE)"},
		"'-Infinity', -1.51, -1.50, 1.499, 1.5, 9, 10.0, 1e30, 'Infinity', 'NaN'"},
	"dates": {"date", "RANGE (a)", []string{"FROM ('0100-01-01 BC') TO ('0001-06-01 BC')", "FROM ('2024-01-01') TO ('10000-01-01')", "FROM ('10000-01-01') TO ('infinity')"},
		"'-infinity', '0101-12-31 BC', '0100-02-01 BC', '0001-05-31 BC', '0001-06-01 BC', '0001-01-01', '2024-01-01', '9999-12-31', '10000-01-01', 'infinity'"},
	"moments": {"timestamptz", "RANGE (a)", []string{"FROM ('2024-01-01 02:00+02') TO ('2024-01-01 00:00:00.5Z')", "FROM ('2024-01-01 00:00:00.5Z') TO ('2024-02-01Z')"},
		"'2023-12-31 23:59:59.999999Z', '2024-01-01Z', '2024-01-01 00:00:00.49Z', '2024-01-01 00:00:00.5Z', '2024-01-01 00:00:00.55Z', '2024-02-01Z'"},
	"uuids": {"uuid", "RANGE (a)", []string{"FROM (MINVALUE) TO ('a0000000-0000-0000-0000-000000000000')"},
		"'9fffffff-0000-0000-0000-000000000000', 'A0000000-0000-0000-0000-000000000000'"},
	"pairs": {"int", "RANGE (b, a)", []string{"FROM (1, MINVALUE) TO (1, 3)", "FROM (1, 3) TO (2, 2)", "FROM (2, 3) TO (3, MAXVALUE)", "FROM (4, MAXVALUE) TO (MAXVALUE, MAXVALUE)"},
		"0, 1, 2, 3, 4, 5"},
	"words": {"varchar(20)", "LIST (a)", []string{`IN ('it''s', 'a, (b)', '\', '')`, "IN (NULL, 'true')", "IN ('NULL', 'MAXVALUE', E'\\n')"},
		`'it''s', 'a, (b)', '\', '', 'true', 't', 'NULL', 'MAXVALUE', E'\n', 'It''s'`},
	"codes":  {"char(3)", "LIST (a)", []string{"IN ('us', 'deu')"}, "'us', 'us ', 'deu', 'u'"},
	"flags":  {"bool", "LIST (a)", []string{"IN (true)"}, "true, false"},
	"labels": {"mood", "LIST (a)", []string{"IN ('sad')"}, "'sad', 'glad'"},
	"nested": {"int", "RANGE (a)", []string{"FROM (0) TO (2)", `FROM (2) TO (4) PARTITION BY LIST (b);
		CREATE TABLE nested_one PARTITION OF nested_1 FOR VALUES IN (1); CREATE TABLE nested_others PARTITION OF nested_1 DEFAULT`}, "1, 2, 3, 4"},
}

// Postgres itself says which partition has each row.
func TestRegionHasExactlyItsPartitionsRows(t *testing.T) {
	t.Parallel()
	url, exec := startDatabase(t)
	exec("CREATE TYPE mood AS ENUM ('sad', 'glad')")
	for name, p := range partitionings {
		exec(p.create(name) + p.fill(name))
	}
	s, catalog := openAndRead(t, url, driver.SourceOptions{Publication: "p"})
	query := func(sql string) [][][]byte {
		result := s.conn.PgConn().ExecParams(t.Context(), sql, nil, nil, nil, nil).Read()
		must(t, result.Err)
		return result.Rows
	}
	for _, table := range catalog.order {
		for _, p := range slices.DeleteFunc(slices.Clone(table.partitions), func(p partition) bool { return !p.Leaf }) {
			r, exact := table.partitionTree().region(p.OID)
			if !exact {
				t.Errorf("%s has no region of its own", p.Name)
				continue
			}
			for _, values := range query(fmt.Sprintf("SELECT a, b, tableoid = %d, %s FROM %s", p.OID, r.sql(table), table.sql())) {
				placed := placedRow{table: table.Table, row: make(envelope.Row, 2)}
				for i, text := range values[:2] {
					if text != nil {
						placed.row[i] = envelope.Value{State: envelope.Present, Text: text}
					}
				}
				if want, inGo := string(values[2]) == "t", placed.isInAny(r); inGo != want || string(values[3]) != string(values[2]) {
					t.Errorf("is %q in %s? Postgres says %v, the region %v, and its SQL %q", values[:2], p.Name, want, inGo, values[3])
				}
			}
			plan := fmt.Sprintf("%s", query("EXPLAIN SELECT FROM "+table.sql()+" WHERE "+r.sql(table)))
			// The planner prunes less by a key of several columns.
			if scans := regexp.MustCompile(`Scan on \w+`).FindAllString(plan, -1); len(scans) != 1 && table.Name != "pairs" {
				t.Errorf("reading %s takes %q", p.Name, scans)
			}
		}
	}
	if len(catalog.order) != len(partitionings) {
		t.Errorf("%d tables were tested", len(catalog.order))
	}
}

func TestPartitionHasNoRegionUnlessValuesTellItsRows(t *testing.T) {
	t.Parallel()
	url, exec := startDatabase(t)
	exec("CREATE COLLATION loose (provider = icu, locale = 'und-u-ks-level2', deterministic = false)")
	opaque := map[string]partitioning{
		"hashed":     {columnType: "int", key: "HASH (a)", bounds: []string{"WITH (MODULUS 2, REMAINDER 0)"}},
		"computed":   {columnType: "int", key: "RANGE (a, (b + 1))", bounds: []string{"FROM (0, 0) TO (1, 1)"}},
		"sorted":     {columnType: "text", key: "RANGE (a)", bounds: []string{"FROM ('a') TO ('b')"}},
		"folded":     {columnType: "text", key: "LIST (a COLLATE loose)", bounds: []string{"IN ('a')"}},
		"patterned":  {columnType: "text", key: "LIST (a text_pattern_ops)", bounds: []string{"IN ('a')"}},
		"fractional": {columnType: "float8", key: "LIST (a)", bounds: []string{"IN (0)"}},
		"secret":     {columnType: "text", key: "LIST (a)", bounds: []string{"IN ('a')"}},
	}
	for name, p := range opaque {
		exec(p.create(name))
	}
	_, catalog := openAndRead(t, url, driver.SourceOptions{Publication: "p", Tables: []string{"secret"}, ExcludeColumns: []string{"public.secret.a"}})
	tables := catalog.order
	_, catalog = openAndRead(t, url, driver.SourceOptions{Publication: "p", ExcludeTables: []string{"secret"}})
	if tables = append(tables, catalog.order...); len(tables) != len(opaque) {
		t.Fatalf("%d tables are selected", len(tables))
	}
	for _, table := range tables {
		tree := table.partitionTree()
		for _, p := range table.partitions {
			if r, _ := tree.region(p.OID); !r.isWholeTable() || tree[p.OID].In != nil {
				t.Errorf("%s has the bound %+v", p.Name, tree[p.OID])
			}
		}
	}
}
