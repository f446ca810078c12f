package postgres

import (
	"slices"
	"testing"

	"github.com/tailrace-cdc/tailrace/envelope"
	"github.com/tailrace-cdc/tailrace/internal/mirror/driver"
	"github.com/tailrace-cdc/tailrace/internal/mirror/hashing"
)

func TestListedTablesHaveTheirComments(t *testing.T) {
	t.Parallel()
	url, exec := startDatabase(t)
	exec(`CREATE TABLE t (secret text, id int PRIMARY KEY, mail text, plain int); COMMENT ON TABLE t IS 'People';
		COMMENT ON COLUMN t.secret IS 'Left out'; COMMENT ON COLUMN t.id IS 'The key'; COMMENT ON COLUMN t.mail IS 'It''s hashed'`)
	s, _ := openAndRead(t, url, driver.SourceOptions{
		Publication: "p", ExcludeColumns: []string{"t.secret"}, HashColumns: []string{"t.mail"}, HashKey: hashing.NewKey([]byte("key")),
	})
	tables, err := s.Tables(t.Context(), envelope.Checkpoint{})
	must(t, err)
	got := []string{tables[0].Comment}
	for _, c := range tables[0].Columns {
		got = append(got, c.Hints.Doc)
	}
	if want := []string{"People", "The key", "It's hashed", ""}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}
