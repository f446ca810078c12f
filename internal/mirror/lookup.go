package mirror

import (
	"context"

	"github.com/tailrace-cdc/tailrace/envelope"
	"github.com/tailrace-cdc/tailrace/internal/mirror/driver"
)

// lookup is the session's driver.LookupFunc.
func (s *session) lookup(context.Context, driver.Lookup, func(envelope.Row) error) error {
	return driver.ErrNoLookup
}
