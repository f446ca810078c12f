package mysql

import (
	"errors"
	"fmt"

	"github.com/tailrace-cdc/tailrace/envelope"
	"github.com/tailrace-cdc/tailrace/source/mysql/binlog"
	"github.com/tailrace-cdc/tailrace/source/mysql/value"
)

// A rowMapper turns rows of one definition into the changes of one lineage.
type rowMapper struct {
	reader *value.Reader
	bound  *binlog.TableMap // nil until a Rows event
	change envelope.Change
	admit  func(*envelope.Change) error
}

// newMapper returns a mapper for a lineage. With nil it returns one for changes that only go to a topic.
func (t *tableState) newMapper(lineage *envelope.Table) *rowMapper {
	described := *t.Current
	described.Status, described.Reason = envelope.Unmirrored, ""
	if lineage != nil {
		described = *lineage
	}
	described.Columns, described.Key = t.columnsAndKey()
	described.Memo = nil
	return &rowMapper{
		reader: t.source.newReader(t.meta.Definition, t.mirrored(), described.Columns),
		change: envelope.Change{Table: &described}, admit: t.source.cfg.Admit(&described),
	}
}

// bind checks that the definition matches the columns of a binlog event, and prepares to read its rows.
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

// A rejectedError says why a change is not delivered, where the cause lies in that table alone.
type rejectedError struct{ error }

// classify turns the error of a value that cannot be represented into a rejectedError, which names the change.
func (mapper *rowMapper) classify(err error) error {
	if value.IsUnrepresentable(err) {
		return rejectedError{fmt.Errorf("%s, %w", &mapper.change, err)}
	}
	return err
}

// check returns a rejectedError if the sink cannot store the mapper's change.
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
