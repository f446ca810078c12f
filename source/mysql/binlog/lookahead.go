package binlog

import (
	"context"
	"slices"

	"github.com/tailrace-cdc/tailrace/source/mysql/ddl"
)

// A DDLLookahead reads ahead in the binlog for DDL. The server's catalog shows only the present, which is also valid at
// an earlier position if no DDL lies between the two.
type DDLLookahead struct {
	server  *Server
	from    Position
	stream  *Stream // nil until the binlog has moved
	effects []ddl.Effect
	// rewrites are the effects after which a table's columns may not read as they did.
	rewrites []ddl.Effect
	// existing has the tables that are known to have existed at from.
	existing map[ddl.Name]bool
}

// StartLookahead returns a DDLLookahead that starts at a position.
func (s *Server) StartLookahead(from Position) *DDLLookahead {
	return &DDLLookahead{server: s, from: from}
}

// Advance reads the binlog up to its present end.
func (s *DDLLookahead) Advance(ctx context.Context) error {
	end, err := s.server.End(ctx)
	if err != nil || (s.from.Server == end.Server && s.from.LSN() == end.LSN()) {
		return err
	}
	if s.stream == nil {
		if s.stream, err = s.server.Follow(ctx, s.from, StreamOptions{}); err != nil {
			return err
		}
	}
	defer context.AfterFunc(ctx, s.stream.Close)()
	for s.stream.Reached() < end.LSN() {
		e, err := s.stream.Next(ctx)
		if err != nil {
			return err
		}
		if e.Kind != Statement {
			continue
		}
		for _, effect := range ddl.NewCatalog().Apply(e.Statement) {
			if effect.Kind == ddl.Created && s.existing[effect.Name] {
				// MySQL logs a CREATE TABLE IF NOT EXISTS even if it does nothing.
				continue
			}
			s.effects = append(s.effects, effect)
			if !e.Statement.KeepsColumns() {
				s.rewrites = append(s.rewrites, effect)
			}
		}
	}
	return nil
}

// Saw reports whether any DDL so far was about a table.
func (s *DDLLookahead) Saw(name ddl.Name) bool {
	return slices.ContainsFunc(s.effects, func(e ddl.Effect) bool { return e.Touches(name) })
}

func (s *DDLLookahead) sawRewrite(name ddl.Name) bool {
	return slices.ContainsFunc(s.rewrites, func(e ddl.Effect) bool { return e.Touches(name) })
}

// Named returns the tables that DDL so far has named, with repeats.
func (s *DDLLookahead) Named() (names []ddl.Name) {
	for _, e := range s.effects {
		names = append(names, e.Name, e.From)
	}
	return slices.DeleteFunc(names, func(name ddl.Name) bool { return name.Table == "" })
}

// Close closes the lookahead's replication stream.
func (s *DDLLookahead) Close() {
	if s.stream != nil {
		s.stream.Close()
	}
}
