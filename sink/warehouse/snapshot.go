package warehouse

import (
	"fmt"
	"hash/crc32"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/tailrace-cdc/tailrace/envelope"
	"github.com/tailrace-cdc/tailrace/sink/stage"
)

// A snapshot comes in Parquet files, beside its batch's data files. A warehouse offers the files' rows to the table's
// steps as the table's loading table, which has the columns of snapshotFields and then c1, c2 and so on.
//
// Where DDL commits by itself, that is not enough for a new table, since a timeout could undo the one INSERT that fills
// it. There the loading table has the table's own columns, and gets the snapshot in many transactions, and then the rest
// of the batch. The migration clones it under the table's name. So the table appears complete, at its batch's commit.

const (
	loadingPrefix = "loading_"
	// LedgerTable has a row with the ID of the log that is being loaded, which each step locks. It also has a row for each
	// loading table that has received its batch's changes.
	LedgerTable = loadingPrefix + "ledger"
	// FilesTable is a temporary table with the files of one step. COPY can neither sort nor fill two tables.
	FilesTable = loadingPrefix + "files"
)

// snapshotFields are what a snapshot's row has besides its values. "changed" is the time of the snapshot.
var snapshotFields = []Column{
	{Name: "commit_lsn", Type: Type{Kind: envelope.Int64}},
	{Name: "version", Type: Type{Kind: envelope.Int32}},
	{Name: "changed", Type: timestampType},
}

// planLoad decides how a table gets the snapshot of a layout's first batch, if it gets one.
func (p Plan) planLoad(t *Table, generation, layout int64) {
	if t.Built.Rows != generation {
		return
	}
	t.Loading, t.ClonedIn = "", 0
	if t.Replays { // Its snapshot's rows are staged as changes.
		return
	}
	isNew := func(built int64) bool { return built == 0 || built == generation }
	if p.Unapplied != "" && t.Built.Table == generation && !t.Adopted && isNew(t.Built.Changes) && isNew(t.History.Built) {
		t.ClonedIn, t.Preloaded = layout, false
	}
	// With the checksum in the name, an interrupted load is resumed only if it was loading the same thing.
	load := SnapshotLoad{p, t}
	t.Loading = fmt.Sprintf("%s%d_%d_%08x", loadingPrefix, layout, t.ID, crc32.ChecksumIEEE(fmt.Append(nil, t.Lineage, load.Create(), load.FileRows(""))))
}

var loadingNamePattern = regexp.MustCompile(`(?i)^` + loadingPrefix + `(\d+)_\d+_[0-9a-f]{8}(\$\w+)?$`)

// LoadingLayout returns the layout that a loading table is for, or 0 for any other name.
func LoadingLayout(name string) (layout int64) {
	if match := loadingNamePattern.FindStringSubmatch(name); match != nil {
		layout, _ = strconv.ParseInt(match[1], 10, 64)
	}
	return layout
}

// IsLoadTable reports whether a name is one that the load of a snapshot gives its tables. Only such tables may be dropped
// after a load, since a self-test shares its schema with a user's tables.
func IsLoadTable(name string) bool {
	return LoadingLayout(name) > 0 || strings.EqualFold(name, LedgerTable) || strings.EqualFold(name, FilesTable)
}

// loadingName returns the name of a table's loading table, with the suffix of one of the table's objects.
func (p Plan) loadingName(t *Table, suffix string) Name {
	if p.Unapplied == "" {
		return Name{Database: "temp", Schema: "main", Table: t.Loading + suffix}
	}
	return Name{Database: p.Database, Schema: p.OwnSchema(), Table: t.Loading + suffix}
}

// A SnapshotLoad writes the SQL that fills one table's loading table.
type SnapshotLoad struct {
	plan  Plan
	Table *Table
}

// SnapshotLoads returns a load for each table that gets a snapshot with a migration's layout.
func (p Plan) SnapshotLoads(m Migration) (loads []SnapshotLoad) {
	for _, t := range m.Changed {
		if t.Active() && t.Built.Rows == m.Generation && t.Loading != "" {
			loads = append(loads, SnapshotLoad{p, t})
		}
	}
	return loads
}

// Name returns the name of the loading table.
func (l SnapshotLoad) Name() Name { return l.plan.loadingName(l.Table, "") }

// Names returns the names of all the tables that Create makes, as LoadTables lists them.
func (l SnapshotLoad) Names() (names []string) {
	for _, o := range l.Table.objects() {
		if o.exists && o.kind == "TABLE" && (o.suffix == "" || l.Table.ClonedIn != 0) {
			names = append(names, strings.ToUpper(l.Table.Loading+o.suffix))
		}
	}
	return names
}

// Source returns the table's name in the source.
func (l SnapshotLoad) Source() string { return l.Table.source() }

// Contents returns what a batch holds of the table, without its data files.
func (l SnapshotLoad) Contents(batch stage.Contents) (files []stage.SnapshotFile, counts stage.Activity) {
	for _, file := range batch.Snapshots {
		if file.Lineage == l.Table.Lineage {
			files = append(files, file)
		}
	}
	if i := slices.IndexFunc(batch.Tables, func(a stage.Activity) bool { return a.Lineage == l.Table.Lineage }); i >= 0 {
		counts = batch.Tables[i]
	}
	return files, counts
}

// FileColumns returns the columns to read from the snapshot's files, each with the type of the value that it stands for.
// A file lacks the columns that were added after it.
func (l SnapshotLoad) FileColumns() (columns []Column) {
	for _, name := range []string{stage.CommitLSNColumn, stage.MicrosColumn, stage.VersionColumn, stage.WidthColumn} {
		columns = append(columns, Column{Name: name, Type: Type{Kind: envelope.Int64}})
	}
	for _, c := range l.Table.Columns {
		columns = append(columns, Column{Name: stage.SnapshotColumn(c.ID), Type: c.Type})
	}
	return columns
}

// FileRows returns the query of the snapshot's rows in a relation that has the FileColumns.
func (l SnapshotLoad) FileRows(relation string) string {
	p, values := l.plan, make([]string, len(l.Table.Columns))
	for i, c := range l.Table.Columns {
		values[i] = p.FromParquet(c.Type, "files."+stage.SnapshotColumn(c.ID))
		if c.Fill != nil {
			values[i] = fmt.Sprintf("CASE WHEN %s < %d THEN %s ELSE %s END", stage.WidthColumn, c.ID, p.Convert(c.Type, p.Literal(*c.Fill)), values[i])
		}
		values[i] += " AS " + aliasOf(c)
	}
	return fmt.Sprintf("SELECT %s, %s, %s AS changed,\n      %s\n    FROM %s AS files",
		stage.CommitLSNColumn, stage.VersionColumn, p.FromParquet(timestampType, stage.MicrosColumn), strings.Join(values, ",\n      "), relation)
}

// StagedRows returns the query of the snapshot's rows in a relation of staged rows. Format 1 has them there.
func (l SnapshotLoad) StagedRows(relation string) string {
	return newSQLBuilder(l.plan, l.Table, relation).stagedSnapshot()
}

func (s *sqlBuilder) stagedSnapshot() string {
	return s.fill("SELECT commit_lsn, version, {time} AS changed,\n      {values}\n    FROM {lineage} AND op = {copied}")
}

// snapshotRows returns the relation of the snapshot's rows. It follows a FROM.
func (s *sqlBuilder) snapshotRows() string {
	if s.table.Loading == "" {
		return "(" + s.stagedSnapshot() + ") AS snapshot"
	}
	return s.plan.loadingName(s.table, "").In(s.plan)
}

// inKeyOrder returns the query that fills the table from a snapshot's rows. In Snowflake, the order in which rows are
// inserted decides which micro-partitions a later MERGE can skip.
func (s *sqlBuilder) inKeyOrder(rows string) string {
	values := s.fill("{columns}")
	if s.table.SoftDelete {
		values += ", FALSE"
	}
	if s.table.SyncedAt {
		values += ", changed"
	}
	query := "SELECT " + values + "\nFROM " + rows
	if len(s.key) > 0 && !s.plan.BoundedMemory {
		query += "\n" + s.fill("ORDER BY {key}")
	}
	return query
}

func (s *sqlBuilder) insertSnapshot(rows string) string {
	return s.withMarks().fill("INSERT INTO {table} ({names})") + "\n" + s.inKeyOrder(rows)
}

// standIn returns the table under the name of its loading table, for a table that is cloned from that.
func (l SnapshotLoad) standIn() *Table {
	t := l.Table.clone()
	t.Schema, t.Name, t.ClonedIn = l.Name().Schema, l.Name().Table, 0
	return t
}

// Create returns the statements that create the loading table, unless it exists.
func (l SnapshotLoad) Create() []string {
	p, t := l.plan, l.Table
	if t.ClonedIn == 0 {
		columns := slices.Clone(snapshotFields)
		for _, c := range t.Columns {
			columns = append(columns, Column{Name: aliasOf(c), Type: c.Type})
		}
		return []string{"CREATE TRANSIENT TABLE IF NOT EXISTS " + l.Name().In(p) + columnList(p.definitions(columns))}
	}
	var statements []string
	for _, o := range t.objects() {
		if o.exists && o.kind == "TABLE" {
			statements = append(statements, "CREATE "+t.kind()+" IF NOT EXISTS "+p.loadingName(t, o.suffix).In(p)+columnList(p.definitions(t.columnsOf(o.suffix))))
		}
	}
	return statements
}

// Insert returns the statements that add the rows of FileRows or StagedRows to the loading table.
func (l SnapshotLoad) Insert(query string) []string {
	if l.Table.ClonedIn == 0 {
		return []string{"INSERT INTO " + l.Name().In(l.plan) + "\n" + query}
	}
	t, rows := l.standIn(), "("+query+") AS snapshot"
	s := newSQLBuilder(l.plan, t, "")
	statements := []string{s.insertSnapshot(rows)}
	if t.Built.Changes > 0 {
		statements = append(statements, s.recordSnapshot(rows))
	}
	if t.History.Recording() {
		statements = append(statements, newHistoryBuilder(l.plan, t).addVersions(rows, "changed"))
	}
	return statements
}

// Changes returns the statements that apply the batch's changes to the loading table, if the table is cloned from that.
// Without them, a snapshot that was resumed is not of one commit.
func (l SnapshotLoad) Changes(counts stage.Activity) (statements []string) {
	if l.Table.ClonedIn == 0 {
		return nil
	}
	p := l.plan
	p.Due = fmt.Sprintf("(SELECT * FROM %s WHERE batch = %d) AS first_batch", p.Unapplied, l.Table.ClonedIn)
	for _, step := range p.Steps(l.standIn()) {
		if step.Runs(changesIn(counts)) {
			statements = append(statements, step.SQL)
		}
	}
	return statements
}

// SnapshotIn returns the activity of a snapshot among some counts, and changesIn returns the rest.
func SnapshotIn(counts stage.Activity) Activity {
	return activityOf(map[Activity]int64{Begun: counts.Begun, Copied: counts.Copied})
}

func changesIn(counts stage.Activity) Activity {
	return activityOf(map[Activity]int64{Truncates: counts.Truncates, Inserted: counts.Inserted, Changed: counts.Changed, Partial: counts.Partial})
}

func activityOf(counts map[Activity]int64) (activity Activity) {
	for kind, count := range counts {
		if count > 0 {
			activity |= kind
		}
	}
	return activity
}

// LoadTables returns the names in the mirror's own schema that pass IsLoadTable, in upper case and sorted.
func (p Plan) LoadTables(found Inventory) (names []string) {
	schema := strings.ToUpper(p.OwnSchema())
	for name := range found.foreignNames() {
		if name[0] == schema && IsLoadTable(name[1]) {
			names = append(names, name[1])
		}
	}
	slices.Sort(names)
	return names
}
