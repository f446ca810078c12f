package binlog

import (
	"context"
	"fmt"
	"math/big"
	"sync"

	"github.com/go-mysql-org/go-mysql/mysql"
)

const (
	// A range is sized to take rangeBytes, so that a connection can read it whole while the earlier ranges are being
	// delivered. The size of a table's rows is not known until its first range has been read.
	rangeBytes, firstRangeRows = queueBytes / 2, 1024
	// maxWidening is how many times wider than the one before a range may be, since denser keys may follow sparse ones.
	maxWidening = 4
)

// A splitter decides where each range of a key ends. Its sizes are only estimates: a range of any size is read right.
//
// The server can find an end by counting rows along the key, which suits any key, but has it read each row twice. So once
// the density of an integer key is known, a range is instead given a width, from its first row on. Either way, gaps
// between keys cost nothing.
type splitter struct {
	key *scanKey
	// query selects the key's columns, and lacks its WHERE clause.
	query string

	mu sync.Mutex
	// rows and width are the size of the next range. width is nil until it is known.
	rows  int64
	width *big.Int
}

// findEnd returns the key at which the range after another key ends, or nil if that range reaches the end of the table.
func (s *splitter) findEnd(ctx context.Context, conn *Conn, after [][]byte) ([][]byte, error) {
	s.mu.Lock()
	skipped, width := s.rows-1, s.width
	s.mu.Unlock()
	if width != nil {
		skipped = 0
	}
	var found Cursor
	query := fmt.Sprintf("%s%s LIMIT %d, 1", s.query, s.key.between(after, nil), skipped)
	err := conn.stream(ctx, query, func(row []mysql.FieldValue) { s.key.mark(&found, row) })
	if first := s.key.integer(found.Key); first != nil && width != nil {
		return [][]byte{first.Add(first, width).Append(nil, 10)}, err
	}
	return found.Key, err
}

// learn sizes the next ranges by one that has been read, from the key of its first row to its end.
func (s *splitter) learn(first, end [][]byte, rows, bytes int64) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.rows = max(1, rangeBytes*rows/bytes)
	if from, width := s.key.integer(first), s.key.integer(end); from != nil && width != nil {
		width.Sub(width, from).Add(width, big.NewInt(1)).Mul(width, big.NewInt(min(s.rows, maxWidening*rows)))
		s.width = width.Quo(width, big.NewInt(rows))
	}
}
