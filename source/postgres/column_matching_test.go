package postgres

import (
	"fmt"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5/pgtype"

	"github.com/tailrace-cdc/tailrace/source/postgres/pg"
)

// attributes reads columns such as "1id 3A". One in upper case is text, and any other an integer.
func attributes(text string) (all []pg.Attribute) {
	for _, field := range strings.Fields(text) {
		a := pg.Attribute{Name: strings.TrimLeft(field, "0123456789"), TypeRef: pg.TypeRef{OID: pgtype.Int4OID}}
		_, _ = fmt.Sscanf(field, "%d", &a.Num)
		if a.Name == strings.ToUpper(a.Name) {
			a.OID = pgtype.TextOID
		}
		a.Type.BaseOID = a.OID
		all = append(all, a)
	}
	return all
}

func TestMatchColumns(t *testing.T) {
	for name, c := range map[string]struct {
		was, log, now string
		last          int16
		want          string
	}{
		"names mean nothing":       {"1id 2a 3b", "id b a", "1id 2x 3y", 3, "[1 2 3]"},
		"before a drop":            {"1id 2a 3b", "id a b", "1id 3b", 3, "[1 2 3]"},
		"after it":                 {"1id 2a 3b", "id b", "1id 3b", 3, "[1 3]"},
		"between two adds":         {"1id", "id a", "1id 2a 3b", 3, "[1 2]"},
		"another kind is added":    {"1id 2a", "id B", "1id 3B", 3, "[1 3]"},
		"either of two dropped":    {"1id 2a 3b", "id b", "1id", 3, "[1 0]"},
		"one that came and went":   {"1id", "id t A", "1id 3A", 3, "[1 2 3]"},
		"dropped and added again":  {"1id 2a", "id a", "1id 3a", 3, errAmbiguous.Error()},
		"added, dropped and added": {"1id", "id a", "1id 3a", 3, errAmbiguous.Error()},
		"a survivor is missing":    {"1id 2a", "id", "1id 2a", 2, errSchemaMismatch.Error()},
		"another type for a while": {"1id 2a", "id A", "1id 2a", 2, errSchemaMismatch.Error()},
	} {
		was := &table{sent: attributes(c.was)}
		was.LastAttnum = was.sent[len(was.sent)-1].Num
		now := &table{all: attributes(c.now), tableSummary: tableSummary{class: class{LastAttnum: c.last}}}
		nums, err := matchColumns(attributes(c.log), candidatesBetween(was.baseline(), now))
		got := fmt.Sprint(nums)
		if err != nil {
			got = err.Error()
		}
		if got != c.want {
			t.Errorf("%s: got %s, want %s", name, got, c.want)
		}
	}
}
