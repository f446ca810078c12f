package snowflake

import (
	"context"
	"strings"

	"github.com/tailrace-cdc/tailrace/internal/sqlgen/snowsql"
)

// Remember stores a copy of the mirror's definition in the database.
func (w *Warehouse) Remember(ctx context.Context, definition string) error {
	return w.session.Remember(ctx, definition)
}

// Place returns a URL of the account and the database that is the same for every user, role and warehouse.
func (c Config) Place() string {
	account := strings.TrimSuffix(strings.ReplaceAll(strings.ToLower(c.account), "_", "-"), ".privatelink")
	return "snowflake://" + account + "/" + strings.Trim(snowsql.Identifier(c.Database), `"`)
}
