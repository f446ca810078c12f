package smt

import (
	"slices"

	"github.com/tailrace-cdc/tailrace/internal/connect/record"
)

// FirstHeader returns the record's first header with the given name.
func FirstHeader(r *record.Record, name string) (_ record.Datum, found bool) {
	for _, h := range r.Headers {
		if h.Name == name {
			return h.Datum, true
		}
	}
	return record.Datum{}, false
}

// AddHeader appends a header, even if the record has one of that name.
func AddHeader(r *record.Record, name string, d record.Datum) {
	r.Headers = append(r.Headers, record.Header{Name: name, Datum: d})
}

// DropHeaders removes every header that has one of the names.
func DropHeaders(r *record.Record, names []string) {
	r.Headers = slices.DeleteFunc(slices.Clone(r.Headers), func(h record.Header) bool { return slices.Contains(names, h.Name) })
}
