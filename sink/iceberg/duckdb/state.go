package duckdb

import (
	"context"
	"fmt"

	"github.com/tailrace-cdc/tailrace/internal/ui/resultset"
	"github.com/tailrace-cdc/tailrace/sink/iceberg"
)

// State is a changelog's current state as of one cut, which can be queried again and again.
type State struct {
	// Columns are quoted.
	Columns []string
	desk    desk
}

// OpenState works it out, in a temporary folder.
func OpenState(ctx context.Context, from *iceberg.Reader, c *iceberg.Changelog) (*State, error) {
	d, err := openDesk(ctx)
	if err != nil {
		return nil, err
	}
	scan, err := d.scan(ctx, from, c.Name, c.AllFields())
	if err == nil {
		err = d.Run(ctx, "CREATE VIEW changelog AS "+scan, "CREATE TABLE state AS "+rows(c, "changelog", fmt.Sprint(c.Position)))
	}
	if err != nil {
		d.close()
		return nil, err
	}
	s := &State{desk: d}
	for _, id := range c.Columns {
		s.Columns = append(s.Columns, dialect.Quote(c.Field(id).Name))
	}
	return s, nil
}

// Query runs the query that is made from its name.
func (s *State) Query(ctx context.Context, query func(from string) string, _ int, each func([]*string) error) error {
	return s.desk.Query(ctx, query("state"), resultset.Each(each))
}

// Close deletes the folder.
func (s *State) Close() { s.desk.close() }
