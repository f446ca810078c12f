package mysql

import "github.com/tailrace-cdc/tailrace/source/mysql/ddl"

// A replacement says what became of the table whose rows the mirror has under a name. It is empty while the name still
// means that table.
type replacement string

const (
	// dropped means that the table was dropped, and that no other is known to have taken the name yet.
	dropped replacement = "dropped"
	// replaced means that an unrelated table has taken the name.
	replaced replacement = "replaced"
)

// noteReplacement records whether a statement has dropped a mirrored table, or given its name to another.
func (set *tableSet) noteReplacement(e ddl.Effect) {
	if e.Kind == ddl.DatabaseDropped {
		for name := range set.ByKey {
			if e.Touches(name) {
				set.noteReplacement(ddl.Effect{Kind: ddl.Dropped, Name: name})
			}
		}
		return
	}
	t := set.ByKey[e.Name]
	switch {
	case t == nil || t.Current.Columns == nil || t.meta.Replacement == replaced:
	case e.Kind == ddl.Dropped:
		t.meta.Replacement = dropped
	case e.Kind == ddl.Renamed && e.From.IsScratch(): // pt-online-schema-change's drop_swap drops the table first.
		t.meta.Replacement = ""
	case e.Kind == ddl.Renamed || (e.Kind == ddl.Created && (!e.Conditional || t.meta.Replacement == dropped)):
		t.meta.Replacement = replaced
	}
}
