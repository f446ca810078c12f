package warehouse

// These are the names of the columns that --soft-delete and --synced-at add to a table and its $live. A source's column
// with such a name gets a suffix.
const (
	DeletedColumn  = "_deleted"
	SyncedAtColumn = "_synced_at"
)

// PresentRows returns a relation of the rows that the source still has. It may follow FROM, and takes an alias.
func (p Plan) PresentRows(t *Table) string {
	if t.SoftDelete {
		return "(SELECT * FROM " + p.TableName(t) + " WHERE NOT " + p.Quote(DeletedColumn) + ")"
	}
	return p.TableName(t)
}
