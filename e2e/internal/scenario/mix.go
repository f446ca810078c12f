package scenario

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"

	"github.com/tailrace-cdc/tailrace/e2e/internal/rig"
)

// Mix makes random DML and DDL for whatever tables a source has. It draws on
// few names and values, so that they collide and return. Postgres refuses some
// of what it makes.
type Mix struct {
	generator
	source *rig.Source
	made   int
	// fixed are the columns that every table has, and that no DDL touches.
	fixed []fixedColumn
}

// NewMix gives an empty source its first tables.
func NewMix(seed uint64, source *rig.Source) *Mix { return newMix(seed, source, nil) }

// NewShapedMix is NewMix for tables that also have the FixedColumns.
func NewShapedMix(seed uint64, source *rig.Source) *Mix { return newMix(seed, source, fixedColumns) }

type fixedColumn struct{ name, definition string }

var fixedColumns = []fixedColumn{
	{"region", "integer"}, {"email", "text"}, {"amount", "numeric"}, {"span", "interval"}, {"twice", "integer GENERATED ALWAYS AS (region * 2) STORED"},
}

// FixedColumns returns the names of the columns that the rules of a shaped mirror can rely on.
func FixedColumns() (names []string) {
	for _, c := range fixedColumns {
		names = append(names, c.name)
	}
	return names
}

func newMix(seed uint64, source *rig.Source, fixed []fixedColumn) *Mix {
	m := &Mix{generator: generator{Rand: rand.New(rand.NewPCG(seed, 1))}, source: source, fixed: fixed}
	source.Exec("CREATE SCHEMA other", m.create("t1"), m.create("t2"), m.create("t3"))
	return m
}

var (
	mixedTables  = []string{"t1", "t2", "t3", "t4"}
	mixedColumns = []string{"a", "b", "c", "d", "e"}
	mixedTypes   = []string{"integer", "bigint", "text", "text", "character varying(20)", "numeric(12,2)", "jsonb", "date"}
)

func (m *Mix) create(name string) string {
	ddl := "CREATE TABLE " + name + " (id int NOT NULL"
	for _, c := range m.fixed {
		ddl += ", " + c.name + " " + c.definition
	}
	ddl += ", a text, b integer)"
	switch m.IntN(5) {
	case 0:
		return ddl + "; ALTER TABLE " + name + " REPLICA IDENTITY FULL"
	case 1:
		m.made++
		return fmt.Sprintf(`%s PARTITION BY RANGE (id); ALTER TABLE %s ADD PRIMARY KEY (id);
			CREATE TABLE low%d PARTITION OF %[2]s FOR VALUES FROM (0) TO (4); CREATE TABLE high%[3]d PARTITION OF %[2]s FOR VALUES FROM (4) TO (8)`, ddl, name, m.made)
	default:
		return ddl + "; ALTER TABLE " + name + " ADD PRIMARY KEY (id), ALTER a SET STORAGE EXTERNAL"
	}
}

func (m *Mix) value(sqlType string) string {
	n := m.IntN(8)
	switch {
	case sqlType == "text" && m.IntN(3) == 0:
		return fmt.Sprintf("(SELECT string_agg(md5((i * %d)::text), '') FROM generate_series(1, 200) i)", n+1)
	case sqlType == "numeric":
		return fmt.Sprintf("%d / 2.0 ^ %d", n-2, m.IntN(10))
	case sqlType == "interval":
		return fmt.Sprintf("'%d mons -%d days 1.25 s'", 3*n, n)
	case sqlType == "date":
		return fmt.Sprintf("'2026-01-0%d'", n+1)
	default:
		return fmt.Sprintf("'%d'", n)
	}
}

// mixedTable is a table's name, its columns as pairs of name and type, and its partitions.
type mixedTable struct {
	name    string
	columns [][]string
	parts   [][]string
}

func (m *Mix) table() mixedTable {
	tables := m.source.Query(`SELECT oid::regclass FROM pg_class WHERE relkind IN ('r', 'p') AND NOT relispartition AND oid >= 16384 ORDER BY oid::regclass::text`)
	t := mixedTable{name: pick(m.generator, tables...)[0]}
	t.columns = m.source.Query("SELECT attname, format_type(atttypid, atttypmod) FROM pg_attribute " +
		"WHERE attrelid = '" + t.name + "'::regclass AND attnum > 0 AND NOT attisdropped AND attgenerated = '' ORDER BY attnum")
	t.parts = m.source.Query("SELECT inhrelid::regclass::text FROM pg_inherits WHERE inhparent = '" + t.name + "'::regclass ORDER BY 1")
	return t
}

// Statement returns the next, for the tables as the source's session sees them.
func (m *Mix) Statement() string {
	t := m.table()
	if m.IntN(6) == 0 {
		return m.ddl(t)
	}
	column := pick(m.generator, t.columns...)
	one := fmt.Sprintf("(tableoid, ctid) = (SELECT tableoid, ctid FROM %s ORDER BY %s OFFSET %d LIMIT 1)", t.name, t.columns[0][0], m.IntN(4))
	switch n := m.IntN(10); {
	case n < 4:
		names, values := make([]string, len(t.columns)), make([]string, len(t.columns))
		for i, c := range t.columns {
			names[i], values[i] = c[0], m.value(c[1])
			if i > 0 && m.IntN(5) == 0 {
				values[i] = "DEFAULT"
			}
		}
		return "INSERT INTO " + t.name + " (" + strings.Join(names, ", ") + ") VALUES (" + strings.Join(values, ", ") + ")"
	case n < 5:
		return "DELETE FROM " + t.name + " WHERE " + one
	default:
		return "UPDATE " + t.name + " SET " + column[0] + " = " + m.value(column[1]) + " WHERE " + one
	}
}

// ddl leaves a table its first column, and an identity.
func (m *Mix) ddl(t mixedTable) string {
	m.made++
	t.columns = slices.DeleteFunc(t.columns, func(c []string) bool { return slices.Contains(FixedColumns(), c[0]) })
	column, other := pick(m.generator, t.columns...), pick(m.generator, t.columns...)
	name, sqlType, table := pick(m.generator, mixedColumns...), pick(m.generator, mixedTypes...), pick(m.generator, mixedTables...)
	alter := "ALTER TABLE " + t.name + " "
	add := fmt.Sprintf("ADD %s %s", name, sqlType)
	rekey := "DO $$ BEGIN EXECUTE coalesce((SELECT '" + alter + "DROP CONSTRAINT ' || conname FROM pg_constraint " +
		"WHERE conrelid = '" + t.name + "'::regclass AND contype = 'p'), ''); END $$; "
	choices := []string{
		alter + add, alter + add + " DEFAULT " + m.value(sqlType), alter + "ADD " + name + " integer DEFAULT 7", alter + "ADD " + name + " integer DEFAULT random() * 7",
		alter + "RENAME " + column[0] + " TO " + name,
		fmt.Sprintf("%sRENAME %s TO tmp; %[1]sRENAME %[3]s TO %[2]s; %[1]sRENAME tmp TO %[3]s", alter, column[0], other[0]),
		alter + "RENAME TO " + table, alter + "SET SCHEMA " + pick(m.generator, "public", "other"),
		fmt.Sprintf("%sRENAME TO tmp; ALTER TABLE %s RENAME TO %s; ALTER TABLE tmp RENAME TO %[2]s", alter, table, t.name),
		m.create(table), "DROP TABLE " + t.name + "; " + m.create(table), "TRUNCATE " + t.name, "VACUUM FULL " + t.name,
	}
	if column[0] != t.columns[0][0] {
		drop := rekey + alter + "ADD PRIMARY KEY (" + t.columns[0][0] + "); " + alter + "DROP " + column[0]
		if m.source.Value(fmt.Sprintf("SELECT count(*) FROM pg_index WHERE indrelid = '%s'::regclass AND indnatts > 1", t.name)) == "0" {
			drop = alter + "DROP " + column[0]
		}
		choices = append(choices, drop, drop, drop+", ADD "+column[0]+" "+column[1],
			fmt.Sprintf("%sALTER %s DROP DEFAULT, ALTER %[2]s TYPE %s USING %[2]s::text::%[3]s", alter, column[0], sqlType))
		if column[1] == "integer" {
			choices = append(choices, fmt.Sprintf("%sALTER %s TYPE integer USING %[2]s + 1", alter, column[0]),
				rekey+alter+"ADD PRIMARY KEY ("+t.columns[0][0]+", "+column[0]+")")
		}
	}
	if len(t.parts) == 0 {
		return pick(m.generator, append(choices, rekey+alter+"REPLICA IDENTITY FULL")...)
	}
	part := pick(m.generator, t.parts...)[0]
	return pick(m.generator, append(choices, "TRUNCATE "+part, "DROP TABLE "+part, alter+"DETACH PARTITION "+part,
		fmt.Sprintf("CREATE TABLE born%d PARTITION OF %s DEFAULT", m.made, t.name),
		fmt.Sprintf("CREATE TABLE came%d (LIKE %s INCLUDING ALL); INSERT INTO came%[1]d VALUES (9); %[3]sATTACH PARTITION came%[1]d FOR VALUES FROM (9) TO (10)",
			m.made, t.name, alter))...)
}
