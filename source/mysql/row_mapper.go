package mysql

import (
	"errors"
	"fmt"

	"github.com/tailrace-cdc/tailrace/envelope"
	"github.com/tailrace-cdc/tailrace/source/mysql/binlog"
	"github.com/tailrace-cdc/tailrace/source/mysql/value"
)

// A rowMapper makes the changes of one lineage, by one definition.
type rowMapper struct {
	reader *value.Reader
	bound  *binlog.TableMap // nil until a Rows event
	change envelope.Change
	admit  func(*envelope.Change) error
}

// newMapper is for a lineage, or with nil for changes that are only there for a topic.
func (t *tableState) newMapper(lineage *envelope.Table) *rowMapper {
	described := *t.Current
	described.Status, described.Reason = envelope.Unmirrored, ""
	if lineage != nil {
		described = *lineage
	}
	described.Columns, described.Key = t.columnsAndKey()
	described.Memo = nil
	return &rowMapper{
		reader: value.NewReader(t.meta.Definition, value.Options{Columns: t.mirrored(), Charsets: t.source.server.Charsets}),
		change: envelope.Change{Table: &described}, admit: t.source.cfg.Admit(&described),
	}
}

func (mapper *rowMapper) bind(to *binlog.TableMap) error {
	if mapper.bound == to {
		return nil
	}
	if err := mapper.reader.Bind(to.Types, to.Metadata); err != nil {
		return err
	}
	mapper.bound = to
	return nil
}

// rejectedError is why a change is not delivered, where that is its table's own fault.
type rejectedError struct{ error }

// classify takes the error of reading the wire's change.
func (mapper *rowMapper) classify(err error) error {
	if value.IsUnrepresentable(err) {
		return rejectedError{fmt.Errorf("%s, %w", &mapper.change, err)}
	}
	return err
}

func (mapper *rowMapper) check() error {
	if err := mapper.admit(&mapper.change); err != nil {
		return rejectedError{err}
	}
	return nil
}

func isRejected(err error) bool {
	_, is := errors.AsType[rejectedError](err)
	return is
}
