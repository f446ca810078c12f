package postgres

import (
	"bytes"
	"fmt"
	"slices"

	"github.com/jackc/pgx/v5/pgtype"

	"github.com/tailrace-cdc/tailrace/envelope"
	"github.com/tailrace-cdc/tailrace/internal/mirror/exclusion"
	"github.com/tailrace-cdc/tailrace/internal/mirror/hashing"
	"github.com/tailrace-cdc/tailrace/source/postgres/pg"
)

// A hashedColumn is a column of a rowMapper's table whose values are replaced with their hashes.
type hashedColumn struct {
	index int
	clear pg.Type
}

// hashValue returns the hash of a value. The padding of a char(n) does not count, as it does not in a join with text.
func hashValue(key *hashing.Key, t pg.Type, text []byte) []byte {
	if t.BaseOID == pgtype.BPCharOID && !t.Array {
		text = bytes.TrimRight(text, " ")
	}
	return key.Hash(text)
}

// hash replaces the values of a row's hashed columns. The row may be nil.
func (mapper *rowMapper) hash(row envelope.Row) {
	for _, c := range mapper.hashed {
		if row != nil && row[c.index].State == envelope.Present {
			row[c.index].Text = hashValue(mapper.hashKey, c.clear, row[c.index].Text)
		}
	}
}

// hashKeyID returns the HashKey of the types that this run hashes, or "" if it has no key.
func (s *Source) hashKeyID() string {
	if s.cfg.HashKey == nil {
		return ""
	}
	return s.cfg.HashKey.Column(envelope.Column{}).Type.HashKey
}

// checkHashed fails if a table has a column in the clear that is now to be hashed, or hashes under another key. No
// change of such a table may be delivered, even from a backlog. now is nil if the catalog no longer has the table.
func (s *Source) checkHashed(entry *envelope.Table, now *table) error {
	for _, c := range entry.Columns {
		// The guard may never have seen a column that is gone.
		wanted := slices.ContainsFunc(s.cfg.HashColumns, exclusion.Column{Schema: entry.Schema, Table: entry.Name, Name: c.Name}.IsNamed)
		if now != nil {
			_, alive := now.attribute(int16(c.ID))
			wanted = now.hashes(int16(c.ID)) || (wanted && !alive)
		}
		if (wanted || c.Type.IsHashed()) && c.Type.HashKey != s.hashKeyID() {
			return fmt.Errorf("%w: the hashing of column %s has changed", errUnfollowable, c.Name)
		}
	}
	return nil
}
