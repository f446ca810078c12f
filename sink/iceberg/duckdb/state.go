package duckdb

import (
	"context"
	"fmt"

	"github.com/tailrace-cdc/tailrace/internal/ui/resultset"
	"github.com/tailrace-cdc/tailrace/sink/iceberg"
)

// State is a changelog's current state as of one checkpoint, materialized so that it can be queried many times.
type State struct {
	// Columns has the quoted names of the columns.
	Columns []string
	db      scratchDB
}

// OpenState computes a changelog's current state in a temporary database.
func OpenState(ctx context.Context, from *iceberg.Reader, c *iceberg.Changelog) (*State, error) {
	d, err := openScratchDB(ctx)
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
	s := &State{db: d}
	for _, id := range c.Columns {
		s.Columns = append(s.Columns, dialect.Quote(c.Field(id).Name))
	}
	return s, nil
}

// Query runs the SQL that query returns for the name of the state's table, and calls each for every row.
func (s *State) Query(ctx context.Context, query func(from string) string, _ int, each func([]*string) error) error {
	return s.db.Query(ctx, query("state"), resultset.Each(each))
}

// Close deletes the temporary database.
func (s *State) Close() { s.db.close() }
