package snowflake

import (
	"context"
	"strings"

	"github.com/tailrace-cdc/tailrace/internal/sqlgen/snowsql"
)

// BackUpDefinition stores a copy of the mirror's definition in the database.
func (w *Warehouse) BackUpDefinition(ctx context.Context, definition string) error {
	return w.session.BackUpDefinition(ctx, definition)
}

// Address returns a URL of the account and the database that is the same for every user, role and warehouse.
func (c Config) Address() string {
	account := strings.TrimSuffix(strings.ReplaceAll(strings.ToLower(c.account), "_", "-"), ".privatelink")
	return "snowflake://" + account + "/" + strings.Trim(snowsql.Identifier(c.Database), `"`)
}
