package connector

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/jackc/pglogrepl"
	"github.com/jackc/pgx/v5"

	"github.com/tailrace-cdc/tailrace/envelope"
	"github.com/tailrace-cdc/tailrace/internal/check"
	"github.com/tailrace-cdc/tailrace/internal/debezium"
	"github.com/tailrace-cdc/tailrace/source/postgres/pg"
)

// line is one of test_decoding's, such as
//
//	table public.t: UPDATE: old-key: id[integer]:1 new-tuple: id[integer]:2 v[text]:'it''s'
type line struct {
	lsn  pglogrepl.LSN
	txID uint64
	text string
	// timeMicros is the commit time, and is only set for a BEGIN.
	timeMicros int64
}

const quotedOrPlain = `(?:"(?:[^"]|"")*"|[^"\s\[.,:]+)`

var (
	qualifiedName = regexp.MustCompile(quotedOrPlain + `\.` + quotedOrPlain)
	changeHead    = regexp.MustCompile(`^table ((?:` + qualifiedName.String() + `(?:, )?)+): (INSERT|UPDATE|DELETE|TRUNCATE):`)
	columnHead    = regexp.MustCompile(`^ (` + quotedOrPlain + `)\[((?:"(?:[^"]|"")*"|[^"])*?)\]:`)
	operations    = map[string]envelope.Op{"INSERT": envelope.Create, "UPDATE": envelope.Update, "DELETE": envelope.Delete, "TRUNCATE": envelope.Truncate}
)

// lineReader hands lines to a task as if they came from pgoutput. The lines name their tables and columns, which the
// reader looks up in the present catalog.
type lineReader struct {
	*task
	byName map[string]*table
}

func (r *lineReader) handle(ctx context.Context, l line) error {
	r.origin.LSN = uint64(l.lsn)
	switch {
	case strings.HasPrefix(l.text, "BEGIN"):
		r.origin.TxID, r.origin.TimeMicros = l.txID, l.timeMicros
		return r.task.handle(ctx, &pg.Message{Kind: pg.Begin})
	case strings.HasPrefix(l.text, "COMMIT"):
		r.origin.PriorLSN = uint64(l.lsn)
		return r.task.handle(ctx, &pg.Message{Kind: pg.Commit, Reached: l.lsn})
	}
	head := changeHead.FindStringSubmatch(l.text)
	if head == nil {
		return fmt.Errorf("test_decoding sent a line at %s that is not known", l.lsn)
	}
	for _, name := range qualifiedName.FindAllString(head[1], -1) {
		table, err := r.lookUp(ctx, name)
		if err != nil {
			return err
		}
		if table == nil {
			continue
		}
		op := operations[head[2]]
		before, after, ok := table.parseRows(op, l.text[len(head[0]):])
		if !ok {
			return changedSince(name)
		}
		if op == envelope.Delete && before == nil { // The table has no replica identity.
			continue
		}
		if err := r.handleChange(ctx, table.schema.oid, op, before, after); err != nil {
			return err
		}
	}
	return nil
}

func changedSince(table string) error {
	return check.Errorf("table %s has been altered or dropped since changes that the old slot still holds", table).
		WithFix("let Debezium catch up, and then start Tailrace again")
}

func (r *lineReader) lookUp(ctx context.Context, name string) (*table, error) {
	if table, known := r.byName[name]; known {
		return table, nil
	}
	parsed, _ := debezium.ParseTableName(name)
	if captured, err := r.catalog.captures(parsed); err != nil || !captured {
		r.byName[name] = nil
		return nil, err
	}
	var oid uint32
	var isTable bool // test_decoding also reports materialized views.
	err := r.conn.QueryRow(ctx, `SELECT oid, relkind = 'r' FROM pg_class WHERE oid = to_regclass($1)`, name).Scan(&oid, &isTable)
	if errors.Is(err, pgx.ErrNoRows) {
		return nil, changedSince(name)
	}
	var tables []*table
	if err == nil && isTable {
		tables, err = r.catalog.tables(ctx, r.conn, oid)
	}
	r.byName[name] = append(tables, nil)[0]
	r.tables[oid] = r.byName[name]
	return r.byName[name], pg.Classify(err)
}

// parseRows reads the old and the new row of a change. It reports false if the columns are not the table's.
func (t *table) parseRows(op envelope.Op, text string) (before, after envelope.Row, ok bool) {
	if op == envelope.Truncate || text == " (no-tuple-data)" {
		return nil, nil, op == envelope.Truncate || op == envelope.Delete
	}
	if rest, found := strings.CutPrefix(text, " old-key:"); found || op == envelope.Delete {
		// An old row leaves out its NULLs.
		missing := envelope.Absent
		if t.now.Identity == "f" {
			missing = envelope.Null
		}
		before = slices.Repeat(envelope.Row{{State: missing}}, len(t.Columns))
		if text, _, ok = t.parseRow(before, rest); !ok || op == envelope.Delete {
			return before, nil, ok && text == ""
		}
		text = strings.TrimPrefix(text, " new-tuple:")
	}
	after = make(envelope.Row, len(t.Columns))
	text, count, ok := t.parseRow(after, text)
	pg.FillAbsent(after, before)
	return before, after, ok && text == "" && count == len(after)
}

// parseRow reads columns into a row. It skips a column that the table does not have, such as a generated one.
func (t *table) parseRow(row envelope.Row, text string) (rest string, count int, ok bool) {
	for head := columnHead.FindStringSubmatch(text); head != nil; head = columnHead.FindStringSubmatch(text) {
		var value envelope.Value
		value, text = parseValue(text[len(head[0]):])
		name := strings.ReplaceAll(strings.TrimSuffix(strings.TrimPrefix(head[1], `"`), `"`), `""`, `"`)
		i := slices.IndexFunc(t.Columns, func(c envelope.Column) bool { return c.Name == name })
		if i < 0 {
			continue
		}
		if modifier.ReplaceAllString(t.Columns[i].Type.Native, "") != modifier.ReplaceAllString(head[2], "") {
			return text, count, false
		}
		row[i], count = value, count+1
	}
	return text, count, true
}

// modifier matches what test_decoding leaves out of a type's name.
var modifier = regexp.MustCompile(`\([-\d,\w]*\)| (year|month|day|hour|minute|second|to)\b`)

func parseValue(text string) (value envelope.Value, rest string) {
	value.State = envelope.Present
	if quoted, ok := strings.CutPrefix(strings.TrimPrefix(text, "B"), "'"); ok {
		for {
			piece, rest, _ := strings.Cut(quoted, "'")
			value.Text = append(value.Text, piece...)
			if quoted, ok = strings.CutPrefix(rest, "'"); !ok {
				return value, rest
			}
			value.Text = append(value.Text, '\'')
		}
	}
	word, _, _ := strings.Cut(text, " ")
	switch word {
	case "null":
		value.State = envelope.Null
	case "unchanged-toast-datum":
		value.State = envelope.Absent
	case "true", "false":
		value.Text = []byte(word[:1])
	default:
		value.Text = []byte(word)
	}
	return value, text[len(word):]
}
