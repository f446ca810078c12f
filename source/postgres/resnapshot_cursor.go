package postgres

import (
	"bytes"
	"fmt"
	"slices"

	"github.com/tailrace-cdc/tailrace/envelope"
)

// A cursor is how far a scan has come. The scan reads a range of pages from one partition after another, so a single
// place would not do.
type cursor struct {
	// Page is the first page of which any row may be left.
	Page int64 `json:"page"`
	// Last has the place of the last row taken from each partition, if that is not before Page.
	Last []place `json:"last,omitempty"`
}

// A place is a row's ctid as text, which follows the OID of its partition if it is in one.
type place []byte

// placeSQL returns the expression for the place of a table's row.
func placeSQL(t *table) string {
	if t.Partitioned {
		return "tableoid::text || ctid::text"
	}
	return "ctid::text"
}

// withPlace returns a table with one more column, for the result of placeSQL.
func withPlace(t *envelope.Table) *envelope.Table {
	placed := *t
	placed.Columns = append(slices.Clip(t.Columns), envelope.Column{Name: "ctid", Type: envelope.Type{Kind: envelope.Text, Native: "text"}})
	return &placed
}

func (p place) MarshalText() ([]byte, error) { return p, nil }

func (p *place) UnmarshalText(text []byte) error {
	*p = bytes.Clone(text)
	if _, _, err := p.tuple(); err != nil {
		return fmt.Errorf("%q is not the place of a row: %w", text, err)
	}
	return nil
}

func (p place) partition() []byte { return p[:max(0, bytes.IndexByte(p, '('))] }

func (p place) tuple() (page int64, item int, err error) {
	_, err = fmt.Sscanf(string(p[len(p.partition()):]), "(%d,%d)", &page, &item)
	return page, item, err
}

func (c *cursor) passRow(at place) {
	for i := len(c.Last) - 1; i >= 0; i-- {
		if bytes.Equal(c.Last[i].partition(), at.partition()) {
			c.Last[i] = append(c.Last[i][:0], at...)
			return
		}
	}
	c.Last = append(c.Last, bytes.Clone(at))
}

func (c *cursor) passPage(next int64) {
	c.Page = next
	c.Last = slices.DeleteFunc(c.Last, func(at place) bool {
		page, _, _ := at.tuple() // Every place is the server's, or was checked when it was read.
		return page < next
	})
}

// rest returns the rows that are left.
func (c *cursor) rest() rowRange {
	rows := rowRange{from: c.Page}
	for _, at := range c.Last {
		page, item, _ := at.tuple()
		condition := fmt.Sprintf("ctid > '(%d,%d)'", page, item)
		if oid := at.partition(); len(oid) > 0 {
			condition = fmt.Sprintf("(tableoid <> %d::oid OR %s)", parseOID(string(oid)), condition)
		}
		rows.condition += " AND " + condition
	}
	return rows
}
