package warehouse

import (
	"context"
	"slices"
	"strings"

	"github.com/tailrace-cdc/tailrace/envelope"
	"github.com/tailrace-cdc/tailrace/internal/check"
)

// deletionMarks are the columns with which other tools mark a deleted row.
var deletionMarks = []string{"_FIVETRAN_DELETED", "__ARTIE_DELETE"}

// checkConversions fails if adopting a table under --soft-delete would lose a value of a deleted row, which exists
// nowhere else. In a table without one of the deletionMarks, any row may turn out to be deleted.
func (s Session) checkConversions(ctx context.Context, source *envelope.Table, table Name, found []FoundColumn) error {
	if !s.Shape.SoftDelete {
		return nil
	}
	deleted := "TRUE"
	for _, c := range found {
		if slices.Contains(deletionMarks, strings.ToUpper(c.Name)) {
			deleted = s.Quote(c.Name)
		}
	}
	for i, c := range source.Columns {
		at := slices.IndexFunc(found, func(f FoundColumn) bool { return strings.EqualFold(f.Name, c.Name) })
		if at < 0 || c.Type.IsHashed() {
			continue
		}
		next, err := newColumn(c, slices.Contains(source.Key, i))
		if err != nil {
			return err
		}
		was := Column{Name: found[at].Name, Type: s.TypeOf(found[at], next.Type)}
		if s.SQLType(was.Type) == s.SQLType(next.Type) || was.Type.widensTo(next.Type) || (was.Type.Kind == envelope.Text && next.Type.Kind == envelope.Text) {
			continue
		}
		var lost int64
		query := "SELECT COUNT(*) FROM " + table.In(s.Plan) + " WHERE " + deleted + " AND " + s.Quote(was.Name) + " IS NOT NULL AND (" + s.converted(was, next) + ") IS NULL"
		if err := s.DB.QueryRowContext(ctx, query).Scan(&lost); err != nil {
			return StatementFailed(query, err)
		}
		if lost > 0 {
			return check.Errorf("cannot adopt %s.%s: %d of its rows that --soft-delete may keep have a value in column %s, of type %s, that %s cannot hold exactly",
				table.Schema, table.Table, lost, was.Name, found[at].DataType, s.SQLType(next.Type)).
				WithFix("rename that column in the target to keep it as it is, or keep its type with --column-types %s.%s=TYPE and run once with --recopy", source, c.Name)
		}
	}
	return nil
}
