package mysql

import (
	"slices"
	"strings"

	"github.com/tailrace-cdc/tailrace/envelope"
	"github.com/tailrace-cdc/tailrace/source/mysql/ddl"
	"github.com/tailrace-cdc/tailrace/source/mysql/value"
)

// A hashed column has an exclusion like an excluded one, so that it is followed through DDL in the same way. The two
// differ only in what is delivered. A column that merely resembles a hashed one is excluded.

// hashes reports whether a column is delivered as hashes. A column that is excluded as well is not.
func (t *tableState) hashes(column string) (named bool) {
	cfg := &t.source.cfg
	for _, e := range t.meta.Excluded {
		if !strings.EqualFold(e.Column, column) {
			continue
		}
		if slices.Contains(cfg.ExcludeColumns, e.Given) {
			return false
		}
		named = named || !e.Resembles
	}
	return named && cfg.HashKey != nil
}

// omits reports whether a column is not delivered in any form.
func (t *tableState) omits(column string) bool {
	return t.exclusionOf(column) != nil && !t.hashes(column)
}

// mayStoreKey reports whether a snapshot's progress may have the key of any row in the clear.
func (t *tableState) mayStoreKey() bool {
	return !t.isFiltered() && !slices.ContainsFunc(t.meta.Definition.Key, func(column string) bool { return t.exclusionOf(column) != nil })
}

// asDelivered returns a column as it is delivered, with its Fill.
func (t *tableState) asDelivered(c envelope.Column) envelope.Column {
	if t.hashes(c.Name) {
		return t.source.cfg.HashKey.Column(c)
	}
	return c
}

// newReader returns a reader of some of a definition's columns, which hashes those that are described as hashed.
func (s *Source) newReader(d *ddl.Table, indexes []int, described []envelope.Column) *value.Reader {
	opts := value.Options{Columns: indexes, Charsets: s.server.Charsets, Hash: s.cfg.HashKey.Hash}
	for i, c := range described {
		if c.Type.IsHashed() {
			opts.Hashed = append(opts.Hashed, i)
		}
	}
	return value.NewReader(d, opts)
}

// withoutDefaults returns a definition, which may be nil, without the defaults of the columns that picks accepts. A
// default is one of its column's values.
func withoutDefaults(d *ddl.Table, picks func(column string) bool) *ddl.Table {
	if d == nil {
		return nil
	}
	d = d.Clone()
	for i, c := range d.Columns {
		if picks(c.Name) {
			d.Columns[i].Default = ddl.Default{}
		}
	}
	return d
}
