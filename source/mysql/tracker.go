package mysql

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"reflect"
	"slices"
	"time"

	"github.com/tailrace-cdc/tailrace/envelope"
	"github.com/tailrace-cdc/tailrace/internal/check"
	"github.com/tailrace-cdc/tailrace/source/mysql/ddl"
	"github.com/tailrace-cdc/tailrace/source/mysql/value"
)

// A tracker follows one table. It does no I/O.
type tracker struct {
	source *Source
	// shown is what the mirror has, and incoming what a copy under way will replace it with, if any.
	shown, incoming *envelope.Table
	memo            memo
	wire            *wire // nil until a change needs it

	// wanted asks for a copy, no sooner than notBefore.
	wanted    bool
	notBefore time.Time
	failures  int
	// gaveWay is set if its last copy ended for DDL on any table. Its next one comes first, while the snapshot holds no other lock.
	gaveWay bool
}

// memo is stored with each checkpoint, as the table's Memo. Its format is the token's.
type memo struct {
	// Definition is that at the checkpoint, or nil if it is not known.
	Definition *ddl.Table `json:"definition,omitempty"`
	// LastID is the highest that a column has had.
	LastID int `json:"last"`
	// Listed is the name in Tables that has selected it, which goes on doing so after a rename.
	Listed string `json:"listed,omitempty"`
	// Excluded follow their columns through renames. Spent are those whose columns were dropped.
	Excluded []exclusion `json:"excluded,omitempty"`
	Spent    []exclusion `json:"spent,omitempty"`
	// Aliases and RenamedTables are the Source's. Every table has them all, so that they outlive any one table.
	Aliases       []alias        `json:"aliases,omitempty"`
	RenamedTables []renamedTable `json:"renamed_tables,omitempty"`
	// Later is set if the table was selected after the mirror's first snapshot.
	Later bool `json:"later,omitempty"`
	// Fate, unless it is empty, gives the table's next copy a new ID.
	Fate fate `json:"fate,omitempty"`
	// Ancestors are the foreign keys through which a cascade may reach it.
	Ancestors []ddl.Reference `json:"ancestors,omitempty"`
}

func readMemo(entry *envelope.Table) (m memo, err error) {
	if entry.Connector == "" { // it was copied from another kind of source
		return m, nil
	}
	if err := json.Unmarshal(entry.Memo, &m); err != nil {
		return m, fmt.Errorf("read what was stored of table %s: %w", entry, err)
	}
	return m, nil
}

func nameOf(t *envelope.Table) ddl.Name { return ddl.Name{Database: t.Schema, Table: t.Name} }

// tableID makes an ID of a name and what tells the table from others of that name.
func tableID(name ddl.Name, salt string) string {
	return fmt.Sprintf("%.8x", sha256.Sum256([]byte(name.SQL()+salt)))
}

// newTracker takes the position at which the table was first seen.
func (s *Source) newTracker(name ddl.Name, position string) *tracker {
	return &tracker{source: s, wanted: true, memo: memo{Listed: s.listing(name)}, shown: &envelope.Table{
		ID: tableID(name, position), Database: name.Database, Schema: name.Database, Name: name.Table, Connector: s.server.Connector(),
		Status: envelope.Copying, Reason: "it is new to the mirror",
	}}
}

func (t *tracker) name() ddl.Name { return nameOf(t.shown) }

// taker returns the lineage that takes the table's changes, if any does.
func (t *tracker) taker() *envelope.Table {
	if t.incoming != nil || t.shown.Status != envelope.Following {
		return t.incoming
	}
	return t.shown
}

// revise replaces shown, if an edit of it or of the memo has changed anything.
func (t *tracker) revise(edit func(*envelope.Table)) {
	next := *t.shown
	edit(&next)
	t.annotate(&next)
	t.wire = nil
	if !reflect.DeepEqual(&next, t.shown) {
		t.shown = &next
	}
}

// adopt takes a definition from the server, whose columns keep the IDs that their names had. It reports why it cannot be mirrored.
func (t *tracker) adopt(d definition) error {
	next := d.Clone()
	t.findExcluded(next)
	for i, c := range next.Columns {
		if e := t.exclusionOf(c.Name); e != nil && e.ID != 0 {
			next.Columns[i].ID = e.ID
		} else if was := slices.IndexFunc(t.shown.Columns, func(old envelope.Column) bool { return old.Name == c.Name }); was >= 0 && !t.excludesID(t.shown.Columns[was].ID) {
			next.Columns[i].ID = t.shown.Columns[was].ID
		} else {
			t.memo.LastID++
			next.Columns[i].ID = t.memo.LastID
		}
	}
	next.LastID, t.memo.Ancestors = t.memo.LastID, d.ancestors
	t.define(next)
	return t.flaw()
}

// define takes the next definition, which may be nil. Its columns have the IDs of the last, if that is known.
func (t *tracker) define(next *ddl.Table) {
	t.memo.Definition, t.wire = next, nil
	if next != nil {
		t.memo.LastID = max(t.memo.LastID, next.LastID)
		t.exclude(next.Columns)
		return
	}
	var mirrored []ddl.Column
	for _, c := range t.shown.Columns {
		mirrored = append(mirrored, ddl.Column{ID: c.ID, Name: c.Name})
	}
	t.exclude(mirrored)
}

// mirrored returns the indexes of the definition's columns that are not excluded, in the order of their IDs.
func (t *tracker) mirrored() (indexes []int) {
	columns := t.memo.Definition.Columns
	for i, c := range columns {
		if t.exclusionOf(c.Name) == nil {
			indexes = append(indexes, i)
		}
	}
	slices.SortFunc(indexes, func(a, b int) int { return columns[a].ID - columns[b].ID })
	return indexes
}

// flaw reports why the definition cannot be mirrored.
func (t *tracker) flaw() error {
	if err := t.missingExclusion(); err != nil {
		return err
	}
	d, mirrored := t.memo.Definition, t.mirrored()
	for _, name := range d.Key {
		if e := t.exclusionOf(name); e != nil && e.Resembles {
			return fmt.Errorf("the key column %s of table %s may hold the values of the excluded column %s; mirror it with --allow-columns %[2]s.%[1]s, or exclude the table", name, t.shown, e.Given)
		}
	}
	switch {
	case d.Versioned:
		return check.Errorf("table %s has system versioning, whose binlog shows history as rows", t.shown).WithFix("exclude the table")
	case d.Engine != "innodb":
		return check.Errorf("table %s has the engine %s, which gives no consistent snapshot", t.shown, d.Engine).
			WithFix("run ALTER TABLE %s ENGINE=InnoDB, or exclude it", t.name().SQL())
	case mirrored == nil || slices.ContainsFunc(d.Key, func(name string) bool { return !slices.Contains(mirrored, d.Find(name)) }):
		return check.Errorf("table %s would lose a column of its key, or its last one", t.shown).
			WithFix("exclude another column, or the table")
	}
	for _, i := range mirrored {
		if err := value.CheckLabels(&d.Columns[i]); err != nil {
			return fmt.Errorf("table %s: %w", t.shown, err)
		}
	}
	return nil
}

// shape returns the columns and the key that the definition gives, with their hints.
func (t *tracker) shape() (columns []envelope.Column, key []int) {
	d := t.memo.Definition
	if d == nil {
		return nil, nil
	}
	mirrored := t.mirrored()
	for _, i := range mirrored {
		c := d.Columns[i]
		if c.Type == "json" && t.source.server.MariaDB { // as its catalog has it
			c.Type = "longtext"
		}
		columns = append(columns, value.Describe(&c))
	}
	for _, name := range d.Key {
		key = append(key, slices.Index(mirrored, d.Find(name)))
	}
	return columns, key
}

// lineage returns the table for a new copy.
func (t *tracker) lineage(version int, status envelope.Status) *envelope.Table {
	next := *t.shown
	next.Version, next.Copy, next.Status, next.Reason, next.StoppedIn, next.Connector = version, version, status, "", 0, t.source.server.Connector()
	if t.memo.Fate != "" {
		next.ID = tableID(t.name(), t.shown.ID)
	}
	next.Columns, next.Key = t.shape()
	for i := range next.Columns {
		next.Columns[i].Hints = envelope.Hints{}
	}
	t.annotate(&next)
	return &next
}

// annotate gives an entry its Excluded and its Memo.
func (t *tracker) annotate(entry *envelope.Table) {
	t.listExcluded(entry)
	t.memo.Aliases, t.memo.RenamedTables = t.source.aliases, t.source.renamedTables
	entry.Memo, _ = json.Marshal(t.memo) // nothing in it can fail
}

// reshape gives shown the definition's columns, or says why only a copy can. Those with an ID above known are new to the table.
func (t *tracker) reshape(known int) (reason string) {
	if err := t.flaw(); err != nil {
		return err.Error()
	}
	columns, key := t.shape()
	ids := func(columns []envelope.Column, key []int) (ids []int) {
		for _, i := range key {
			ids = append(ids, columns[i].ID)
		}
		return ids
	}
	if !slices.Equal(ids(columns, key), ids(t.shown.Columns, t.shown.Key)) {
		return "its key has changed"
	}
	for n, i := range t.mirrored() {
		c := &columns[n]
		c.Hints = envelope.Hints{}
		switch was := slices.IndexFunc(t.shown.Columns, func(old envelope.Column) bool { return old.ID == c.ID }); {
		case was >= 0 && (t.shown.Columns[was].Type != c.Type || (t.source.cfg.WholeRows && t.shown.Columns[was].Name != c.Name)):
			return "column " + c.Name + " has changed"
		case was >= 0:
			c.Fill = t.shown.Columns[was].Fill
		case c.ID <= known:
			return "column " + c.Name + " is no longer excluded"
		default:
			var sure bool
			if c.Fill, sure = value.MissingValue(&t.memo.Definition.Columns[i]); !sure || !t.source.admitsFill(*c) {
				return "the binlog does not show what the new column " + c.Name + " holds"
			}
		}
	}
	t.revise(func(e *envelope.Table) { e.Columns, e.Key = columns, key })
	return ""
}

// maxFillBytes keeps a default short enough to be written into SQL.
const maxFillBytes = 4 << 10

func (s *Source) admitsFill(c envelope.Column) bool {
	if c.Fill == nil {
		return true
	}
	alone := &envelope.Table{Columns: []envelope.Column{c}}
	row := &envelope.Change{Table: alone, Op: envelope.Create, After: envelope.Row{{State: envelope.Present, Text: []byte(*c.Fill)}}}
	return !s.cfg.WholeRows && len(*c.Fill) <= maxFillBytes && s.cfg.Admit(alone)(row) == nil
}
