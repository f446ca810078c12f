package duckdb

import "context"

// Remember stores a copy of the mirror's definition in the file.
func (w *Warehouse) Remember(ctx context.Context, definition string) error {
	return w.session.Remember(ctx, definition)
}
