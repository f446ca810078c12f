package duckdb

import "context"

// BackUpDefinition stores a copy of the mirror's definition in the file.
func (w *Warehouse) BackUpDefinition(ctx context.Context, definition string) error {
	return w.session.BackUpDefinition(ctx, definition)
}
