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

// schema holds the table definitions at the connector's position in the binlog, and the schema history that leads
// there.
type schema struct {
	*ddl.Catalog
	server  *binlog.Server
	history history.History
	// recorded has the end of each binlog statement that is in the history. The value is set if the catalog has applied
	// the statement.
	recorded map[statementEnd]bool
}

type statementEnd struct {
	file string
	pos  uint64
}

func newSchema(server *binlog.Server, past history.History) *schema {
	return &schema{Catalog: ddl.NewCatalog(), server: server, history: past, recorded: map[statementEnd]bool{}}
}

// replay applies the history up to an offset. A statement may be in the history twice, since it is recorded before its
// offset is stored.
func (s *schema) replay(ctx context.Context, upTo offset) error {
	charset, applied := s.server.Session("").ServerCharset, map[string]bool{}
	return s.history.Replay(ctx, func(r history.Record) error {
		at, err := parseOffset(r.Position)
		if err != nil {
			return check.Errorf("the schema history has a record with no position: %s", check.Split(err).Problem).
				WithFix("delete the history, which is then recovered")
		}
		due := s.server.Precedes(at.position(), upTo.position())
		if !at.inSnapshot() { // Debezium writes a record for each table of a statement.
			s.recorded[statementEnd{at.File, at.Pos}], due = due, due && !applied[at.position().String()+r.DDL]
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

// has reports whether the catalog has applied the statement that ends at an offset.
func (s *schema) has(at offset) bool { return s.recorded[statementEnd{at.File, at.Pos}] }

// record adds to the history a binlog statement that ends at an offset, unless the history already has it.
func (s *schema) record(ctx context.Context, statement *ddl.Statement, at offset) error {
	if _, has := s.recorded[statementEnd{at.File, at.Pos}]; has {
		return nil
	}
	return s.history.Add(ctx, history.Record{
		Position: at.encode(), Database: statement.Database, DDL: statement.Text,
		SQLMode: statement.SQLMode, Charset: statement.ServerCharset,
	})
}

// declare applies and records statements that are not from the binlog, but describe the tables as they are at a
// position.
func (s *schema) declare(ctx context.Context, p binlog.Position, statements ...*ddl.Statement) (effects [][]ddl.Effect, err error) {
	at, records := offsetAt(p), make([]history.Record, len(statements))
	at.Snapshot = true
	for i, statement := range statements {
		effects = append(effects, s.Apply(statement))
		records[i] = history.Record{Position: at.encode(), Database: statement.Database, DDL: statement.Text}
	}
	return effects, s.history.Add(ctx, records...)
}

func (s *schema) parse(database, text string) *ddl.Statement {
	return ddl.Parse(text, s.server.Session(database))
}

// unknownTableError marks a table whose definition at a position cannot be known.
type unknownTableError struct{ error }

// recover reads a table's definition from the server, provided that the binlog shows no change to it since a position.
func (s *schema) recover(ctx context.Context, name ddl.Name, since binlog.Position, lookahead *binlog.DDLLookahead) error {
	d, err := s.server.ReadDefinition(ctx, name)
	if err != nil && !binlog.IsTableError(err) {
		return err
	}
	if err := lookahead.Advance(ctx); err != nil {
		return err
	}
	switch {
	case lookahead.Saw(name) || errors.Is(err, binlog.ErrAltered):
		cause := fmt.Errorf("the schema history does not have table %s as it was at %s, and it has been altered since", name, since)
		return check.WithFix(unknownTableError{cause}, "restore the history, exclude the table, or reset the offsets for a new snapshot")
	case err != nil:
		return unknownTableError{err}
	}
	if err := s.recoverDatabase(ctx, name.Database, since); err != nil {
		return err
	}
	_, err = s.declare(ctx, since, s.parse(name.Database, "DROP TABLE IF EXISTS "+name.SQL()), s.parse(name.Database, d.Text))
	return err
}

// recoverDatabase reads a database's character set from the server, since a later table may have that as its default.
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
