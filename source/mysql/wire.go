package mysql

import (
	"errors"
	"fmt"

	"github.com/tailrace-cdc/tailrace/envelope"
	"github.com/tailrace-cdc/tailrace/source/mysql/binlog"
	"github.com/tailrace-cdc/tailrace/source/mysql/value"
)

// A wire makes the changes of one lineage, by one definition.
type wire struct {
	reader *value.Reader
	bound  *binlog.TableMap // nil until a Rows event
	change envelope.Change
	admit  func(*envelope.Change) error
}

// newWire is for a lineage, or with nil for changes that are only there for a topic.
func (t *tracker) newWire(lineage *envelope.Table) *wire {
	shaped := *t.shown
	shaped.Status, shaped.Reason = envelope.Unmirrored, ""
	if lineage != nil {
		shaped = *lineage
	}
	shaped.Columns, shaped.Key = t.shape()
	shaped.Memo = nil
	return &wire{
		reader: value.NewReader(t.memo.Definition, value.Options{Columns: t.mirrored(), Charsets: t.source.server.Charsets}),
		change: envelope.Change{Table: &shaped}, admit: t.source.cfg.Admit(&shaped),
	}
}

func (w *wire) bind(to *binlog.TableMap) error {
	if w.bound == to {
		return nil
	}
	if err := w.reader.Bind(to.Types, to.Metadata); err != nil {
		return err
	}
	w.bound = to
	return nil
}

// refusal is why a change is not delivered, where that is its table's own fault.
type refusal struct{ error }

// vet takes the error of reading the wire's change.
func (w *wire) vet(err error) error {
	if value.IsUnrepresentable(err) {
		return refusal{fmt.Errorf("%s, %w", &w.change, err)}
	}
	return err
}

func (w *wire) check() error {
	if err := w.admit(&w.change); err != nil {
		return refusal{err}
	}
	return nil
}

func isRefusal(err error) bool {
	_, is := errors.AsType[refusal](err)
	return is
}
