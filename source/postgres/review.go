package postgres

import (
	"context"
	"errors"
	"strings"

	"github.com/tailrace-cdc/tailrace/envelope"
	"github.com/tailrace-cdc/tailrace/internal/mirror/driver"
	"github.com/tailrace-cdc/tailrace/source"
)

// Review returns the selected tables and their problems, and looks up the tables that the given names mean. It changes
// nothing in the database.
func (s *Source) Review(ctx context.Context, names []string) (driver.Review, error) {
	r := driver.Review{Named: map[string]string{}, Unknown: map[string]error{}}
	_, catalog, err := s.begin(ctx, envelope.Checkpoint{})
	if err != nil {
		return r, err
	}
	for _, t := range catalog.order {
		r.Selected = append(r.Selected, t.String())
	}
	for _, name := range names {
		if found, err := s.resolve(catalog.relations, name); err != nil {
			r.Unknown[name] = err
		} else {
			r.Named[name] = found
		}
	}
	if err = s.checkSelection(ctx, catalog, envelope.Checkpoint{}); err != nil && !errors.Is(err, source.ErrInterrupted) {
		r.Problems, err = strings.Split(err.Error(), "\n"), nil
	}
	return r, err
}
