package connector

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/tailrace-cdc/tailrace/internal/check"
	"github.com/tailrace-cdc/tailrace/source/mysql/binlog"
	"github.com/tailrace-cdc/tailrace/source/mysql/connector/history"
	"github.com/tailrace-cdc/tailrace/source/mysql/ddl"
)

// schema is the definitions at the stream's position, and the history that leads there.
type schema struct {
	*ddl.Catalog
	server  *binlog.Server
	history history.History
	// recorded has the ends of the binlog's statements that the history has, each with whether the catalog has taken it in.
	recorded map[recording]bool
}

type recording struct {
	file string
	pos  uint64
}

func newSchema(server *binlog.Server, past history.History) *schema {
	return &schema{Catalog: ddl.NewCatalog(), server: server, history: past, recorded: map[recording]bool{}}
}

// recall replays the history up to an offset. A statement may be there twice, since it is recorded before its offset is stored.
func (s *schema) recall(ctx context.Context, upTo offset) error {
	charset, applied := s.server.Session("").ServerCharset, map[string]bool{}
	return s.history.Replay(ctx, func(r history.Record) error {
		at, err := parseOffset(r.Position)
		if err != nil {
			return fmt.Errorf("the schema history has a record with no position; delete the history, which is then recovered: %w", err)
		}
		due := s.server.Precedes(at.position(), upTo.position())
		if !at.inSnapshot() { // Debezium has a record for each table of a statement
			s.recorded[recording{at.File, at.Pos}], due = due, due && !applied[at.position().String()+r.DDL]
			applied[at.position().String()+r.DDL] = true
		}
		if due {
			session := s.server.Session(r.Database)
			session.SQLMode, session.ServerCharset = r.SQLMode, cmp.Or(r.Charset, charset)
			s.Apply(ddl.Parse(r.DDL, session))
		}
		return nil
	})
}

// has reports whether the catalog has taken in the statement that ends at an offset.
func (s *schema) has(at offset) bool { return s.recorded[recording{at.File, at.Pos}] }

// record adds a statement of the binlog, which ends at an offset, unless the history has it.
func (s *schema) record(ctx context.Context, statement *ddl.Statement, at offset) error {
	if _, has := s.recorded[recording{at.File, at.Pos}]; has {
		return nil
	}
	return s.history.Add(ctx, history.Record{Position: at.encode(), Database: statement.Database, DDL: statement.Text, SQLMode: statement.SQLMode, Charset: statement.ServerCharset})
}

// declare takes in statements that the binlog does not have, as true at a position.
func (s *schema) declare(ctx context.Context, p binlog.Position, statements ...*ddl.Statement) (effects [][]ddl.Effect, err error) {
	at, records := offsetAt(p), make([]history.Record, len(statements))
	at.Snapshot = true
	for i, statement := range statements {
		effects, records[i] = append(effects, s.Apply(statement)), history.Record{Position: at.encode(), Database: statement.Database, DDL: statement.Text}
	}
	return effects, s.history.Add(ctx, records...)
}

func (s *schema) parse(database, text string) *ddl.Statement {
	return ddl.Parse(text, s.server.Session(database))
}

// stranger marks a table whose definition at a position cannot be known.
type stranger struct{ error }

// recover takes a table's definition from the server, if the binlog shows that it has not changed since a position.
func (s *schema) recover(ctx context.Context, name ddl.Name, since binlog.Position, scout *binlog.DDLLookahead) error {
	d, err := s.server.Define(ctx, name)
	if err != nil && !binlog.IsTablesOwn(err) {
		return err
	}
	if err := scout.Advance(ctx); err != nil {
		return err
	}
	switch {
	case scout.Saw(name) || errors.Is(err, binlog.ErrAltered):
		return stranger{check.Errorf("the schema history does not have table %s as it was at %s, and it has been altered since", name, since).
			WithFix("restore the history, exclude the table, or reset the offsets for a new snapshot")}
	case err != nil:
		return stranger{err}
	}
	if err := s.recoverDatabase(ctx, name.Database, since); err != nil {
		return err
	}
	_, err = s.declare(ctx, since, s.parse(name.Database, "DROP TABLE IF EXISTS "+name.SQL()), s.parse(name.Database, d.Text))
	return err
}

// recoverDatabase takes its character set, which a later table may have by default.
func (s *schema) recoverDatabase(ctx context.Context, name string, since binlog.Position) error {
	if s.Charsets[name] != "" {
		return nil
	}
	rows, err := s.server.Query(ctx, "SELECT default_character_set_name FROM information_schema.schemata WHERE schema_name = "+binlog.Literal(name))
	if len(rows) == 0 {
		return err
	}
	_, err = s.declare(ctx, since, s.parse(name, "CREATE DATABASE IF NOT EXISTS "+ddl.Quote(name)+" CHARSET "+rows[0][0]))
	return err
}
