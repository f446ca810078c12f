package warehouse

import (
	"cmp"
	"slices"
	"time"

	"github.com/tailrace-cdc/tailrace/envelope"
)

// The companions of a table have its name, and one of these.
const (
	liveSuffix    = "$live"
	changesSuffix = "$changes"
	// rawChangesSuffix is that of the table behind a $changes that is a view.
	rawChangesSuffix = "$raw$changes"
)

// A Table is what a warehouse has of one table: the table, and its two
// companions. It is stored in the registry, as JSON.
type Table struct {
	// ID identifies it for life, whatever is renamed or replaced.
	ID int `json:"slot"`

	SourceID     string `json:"source_id"`
	SourceSchema string `json:"source_schema"`
	SourceName   string `json:"source_name"`
	Status       string `json:"status"`
	Reason       string `json:"reason,omitempty"`

	// Schema and Name are empty until the first copy is whole.
	Schema string `json:"schema,omitempty"`
	Name   string `json:"name,omitempty"`
	// Lineage is that of the staged rows that it takes, and Copy their first version.
	Lineage   string `json:"lineage,omitempty"`
	Copy      int    `json:"copy,omitempty"`
	StoppedIn uint64 `json:"stopped_in,omitempty"`
	// Lost is the lineage that it had when its table was found dropped. It takes no rows until it has another.
	Lost string `json:"lost,omitempty"`
	// Blocked is set if Lost is a lineage whose change a policy has prevented. The table is whole.
	Blocked bool `json:"blocked,omitempty"`
	// RetiredAt and RetiredIn are the time and the layout at which it was retired.
	RetiredAt time.Time `json:"retired_at,omitzero"`
	RetiredIn int64     `json:"retired_in,omitempty"`
	// MatchByName is set if the IDs of its columns may no longer be the source's.
	MatchByName bool `json:"match_by_name,omitempty"`
	// Replays is the source table's.
	Replays bool `json:"replays,omitempty"`
	// Preloaded is set if the copy's rows came with the table.
	Preloaded bool `json:"preloaded,omitempty"`

	Columns []Column `json:"columns,omitempty"`
	// Retired are the columns of $changes that hold values of an earlier type, or of a dropped column.
	Retired []Column `json:"retired,omitempty"`

	// Built holds the generation that made each object, or 0 if there is none.
	Built struct {
		Table   int64 `json:"table"`
		Changes int64 `json:"changes"`
		Live    int64 `json:"live"`
		// Replaced is set if that table took the place of another.
		Replaced bool `json:"replaced,omitempty"`
		// Rows is the one that came with its latest copy.
		Rows int64 `json:"rows"`
	} `json:"built"`
	// SQL sums up the statements that were made for it.
	SQL string `json:"sql,omitempty"`

	Work Work `json:"work,omitzero"`
}

// Work is what a migration does to a Target, besides what follows from its two
// generations. It means nothing once that migration is done.
type Work struct {
	// CloneOf is the slot of the target whose tables it starts as a clone of.
	CloneOf int `json:"clone_of,omitempty"`
	// Reload is set if its table gets other columns and a new copy's rows, in place.
	Reload bool `json:"reload,omitempty"`
	// Missing are the tags of the columns that someone has dropped from that table.
	Missing []int `json:"missing,omitempty"`
	// Erase holds the statements that erase excluded columns.
	Erase []string `json:"erase,omitempty"`
	// Carried holds the policies of its objects, by suffix.
	Carried map[string]Carried `json:"carried,omitempty"`
	// KeepsView is set if $live is not to be replaced, for the sake of its policies.
	KeepsView bool `json:"keeps_view,omitempty"`
}

// present returns the columns that are not missing.
func (w Work) present(columns []Column) []Column {
	return slices.DeleteFunc(slices.Clone(columns), func(c Column) bool { return slices.Contains(w.Missing, c.Tag) })
}

// The statuses that no source gives a table.
const (
	following = "following"
	left      = "left"    // it is no longer mirrored, and stays as it was
	retired   = "retired" // the source has dropped it, and it stays for a while
)

// dropped is the status of a target that a migration removes.
const dropped = string(envelope.Dropped)

func statusOf(t *envelope.Table) string { return cmp.Or(string(t.Status), following) }

// Column is a column of a Target.
type Column struct {
	// Tag identifies it within the Target. ID is its place in staged rows.
	Tag int `json:"tag"`
	ID  int `json:"id"`
	// Source is its name in the source, Name in the table, and InChanges in $changes.
	Source    string `json:"source"`
	Name      string `json:"name,omitempty"`
	InChanges string `json:"in_changes"`

	Type Type `json:"type"`
	Key  bool `json:"key,omitempty"`
	// Large is set if an update may leave its value out.
	Large bool `json:"large,omitempty"`
	// Fill is the staged value of rows older than the column; nil for NULL.
	Fill *string `json:"fill,omitempty"`

	// Dropped is set for a Retired column whose values may still come, in rows staged before it was dropped.
	Dropped bool `json:"dropped,omitempty"`
	// Erased is set once its values have been set to NULL, because it is excluded.
	Erased bool `json:"erased,omitempty"`
	// Deduplicated is set if $changes stores each of its unchanged values once.
	Deduplicated bool `json:"deduplicated,omitempty"`
}

func (c Column) sameTag(other Column) bool { return c.Tag == other.Tag }

func withTag(columns []Column, tag int) (Column, bool) {
	if i := slices.IndexFunc(columns, Column{Tag: tag}.sameTag); i >= 0 {
		return columns[i], true
	}
	return Column{}, false
}

// inHistory returns the columns that hold its values in the table of changes.
func (c Column) inHistory() []Column {
	c.Name = c.InChanges
	if c.Deduplicated {
		return []Column{c, c.digests()}
	}
	return []Column{c}
}

// Type is a type as it is staged.
type Type struct {
	Kind envelope.Kind `json:"kind"`
	// Precision and Scale are those of a Decimal.
	Precision int `json:"precision,omitempty"`
	Scale     int `json:"scale,omitempty"`
	// Nanoseconds is set for a Timestamp that counts those.
	Nanoseconds bool `json:"nanoseconds,omitempty"`
}

var (
	moment    = Type{Kind: envelope.TimestampTZ}
	plainText = Type{Kind: envelope.Text}
)

func (t *Table) made() bool { return t.Built.Table > 0 }

// Left reports whether it is no longer mirrored.
func (t *Table) Left() bool { return t.Status == left || t.Status == retired }

func (t *Table) dropped() bool { return t.Status == dropped }

func (t *Table) source() string { return t.SourceSchema + "." + t.SourceName }

func (t *Table) clone() *Table {
	c := *t
	c.Columns, c.Retired, c.Work = slices.Clone(t.Columns), slices.Clone(t.Retired), Work{}
	return &c
}

// historySuffix returns that of the table which holds its changes.
func (t *Table) historySuffix() string {
	if t.deduplicates() {
		return rawChangesSuffix
	}
	return changesSuffix
}

// forgetHistory starts its changes anew in a generation, or with 0 does without them.
func (t *Table) forgetHistory(generation int64) {
	t.Built.Changes, t.Retired = generation, nil
	for i := range t.Columns {
		t.Columns[i].Deduplicated = false
	}
}

// An object is a TABLE or a VIEW that a Target may have.
type object struct {
	kind, suffix string
	exists       bool
}

// objects returns the same roles for every target: its table, $live, the table of its changes, and the view of that.
func (t *Table) objects() [4]object {
	exists := t.made() && !t.dropped()
	return [...]object{
		{"TABLE", "", exists},
		{"VIEW", liveSuffix, exists && t.Built.Live > 0},
		{"TABLE", t.historySuffix(), exists && t.Built.Changes > 0},
		{"VIEW", changesSuffix, exists && t.deduplicates()},
	}
}

// Objects returns the names of its table and of the companions that it has.
func (t *Table) Objects() (names []string) {
	for _, o := range t.objects() {
		if o.exists {
			names = append(names, t.Name+o.suffix)
		}
	}
	return names
}

// changeColumns returns the source's columns as the table of its changes has them.
func (t *Table) changeColumns() (columns []Column) {
	for _, c := range slices.Concat(t.Columns, t.Retired) {
		columns = append(columns, c.inHistory()...)
	}
	return columns
}

// recorded returns the target with every column whose staged values go into $changes.
func (t *Table) recorded() *Table {
	recorded := t.clone()
	recorded.Retired = nil
	for _, c := range t.Retired {
		if c.Dropped {
			recorded.Columns = append(recorded.Columns, c)
		} else {
			recorded.Retired = append(recorded.Retired, c)
		}
	}
	return recorded
}
