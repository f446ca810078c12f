package postgres

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/jackc/pgx/v5"

	"github.com/tailrace-cdc/tailrace/envelope"
	"github.com/tailrace-cdc/tailrace/source/postgres/pg"
)

var errReadByKey = errors.New("read a row by its key")

// readAbsent reads the Absent values that a batch of changes needs. It returns the changes that it has dealt with,
// which are at least the first.
func (st *streamer) readAbsent(ctx context.Context, c *completion, batch []*queuedMessage, budget int) ([]*queuedMessage, error) {
	needed, key := c.neededPlaces(), c.places(c.table.KeyAttnums)
	isWhole := func(m *queuedMessage) bool { return m.After == nil || !lacksAny(m.After, needed) }
	if !slices.ContainsFunc(batch, func(m *queuedMessage) bool { return !isWhole(m) }) {
		return batch, nil
	}
	if err := st.awaitCommitted(ctx); err != nil {
		return nil, err
	}
	seen, err := pg.CurrentVisibility(ctx, st.source.conn)
	if err != nil {
		return nil, err
	}
	batch = before(batch, func(m *queuedMessage) bool {
		return !isWhole(m) && (len(key) == 0 || slices.Contains(key, -1) || lacksAny(m.After, key) || !seen.SeesStreamed(uint32(m.origin.TxID)))
	})
	if len(batch) == 0 {
		return nil, fmt.Errorf("%w: it lacks a value, which REPLICA IDENTITY FULL would put there", errUnfollowable)
	}
	lacking := slices.DeleteFunc(slices.Clone(batch), isWhole)
	places := slices.DeleteFunc(needed, func(place int) bool {
		return !slices.Contains(c.tested, place) && !slices.ContainsFunc(lacking, func(m *queuedMessage) bool { return m.After[place].State == envelope.Absent })
	})
	rows, err := st.source.readByKey(ctx, c, lacking, places, budget)
	if err != nil {
		return nil, err
	}
	newer := false
	for i, row := range rows {
		newer = c.takeRead(lacking[i], places, row) || newer
	}
	if len(rows) < len(lacking) {
		batch = batch[:slices.Index(batch, lacking[len(rows)])]
	}
	if newer {
		err = st.source.holdCheckpoints(ctx)
	}
	return batch, err
}

// before returns the changes before the first that meets a condition.
func before(batch []*queuedMessage, condition func(*queuedMessage) bool) []*queuedMessage {
	if i := slices.IndexFunc(batch, condition); i >= 0 {
		return batch[:i]
	}
	return batch
}

// neededPlaces returns the columns whose values a new row needs, for itself or for its generated columns.
func (c *completion) neededPlaces() []int {
	places := slices.Clone(c.whole)
	for _, g := range c.generated {
		places = append(places, g.inputs...)
	}
	slices.Sort(places)
	return slices.Compact(places)
}

// takeRead gives a change the values that were read for it, which follow the row's xmin. It reports whether a later
// transaction may have written them.
func (c *completion) takeRead(m *queuedMessage, places []int, read envelope.Row) (newer bool) {
	xmin, current := read[0], slices.Clone(m.After)
	for i, place := range places {
		current[place] = read[i+1]
	}
	newer = string(xmin.Text) != strconv.FormatUint(m.origin.TxID, 10)
	// A row that the filter may now keep out must not lend its values to a version that the filter lets in.
	known := slices.DeleteFunc(slices.Clone(c.tested), func(place int) bool { return m.After[place].State == envelope.Absent })
	if xmin.State == envelope.Null || (differs(m.After, current, known) && lacksAny(m.After, c.whole)) {
		m.result.inputs = nil
		return true
	}
	m.result.inputs, m.result.addedBytes = slices.Clone(m.After), rowBytes(read)
	for _, place := range places {
		if m.After[place].State != envelope.Absent {
			continue
		}
		if m.result.inputs[place] = current[place]; slices.Contains(c.whole, place) {
			m.result.After[place] = current[place]
		}
	}
	return newer
}

// differs reports whether two rows differ in any of some places.
func differs(a, b envelope.Row, places []int) bool {
	return slices.ContainsFunc(places, func(i int) bool { return a[i].State != b[i].State || !bytes.Equal(a[i].Text, b[i].Text) })
}

// keyOperatorsQuery finds the equality of each column of an index. For a type such as citext, a plain = would be
// another operator, which cannot use the index.
const keyOperatorsQuery = `
SELECT array_agg(format('OPERATOR(%s.%s)', oprnamespace::regnamespace, oprname) ORDER BY n)
FROM pg_index, unnest(indclass::oid[]) WITH ORDINALITY AS k (class, n)
JOIN pg_opclass c ON c.oid = class
JOIN pg_amop ON (amopfamily, amoplefttype, amoprighttype, amopstrategy) = (opcfamily, opcintype, opcintype, 3)
JOIN pg_operator o ON o.oid = amopopr
WHERE indexrelid = $1`

// readByKey returns the present xmin and some columns of the row of each change, or NULLs if the row is gone.
func (s *Source) readByKey(ctx context.Context, c *completion, changes []*queuedMessage, places []int, budget int) (rows []envelope.Row, err error) {
	if len(changes) == 0 {
		return nil, nil
	}
	t, keys := c.table, make([]valueList, len(c.table.KeyAttnums))
	for i, place := range c.places(t.KeyAttnums) {
		for _, m := range changes {
			keys[i].add(m.After[place])
		}
	}
	columns := make([]string, len(places))
	for i, place := range places {
		a, alive := t.attribute(c.attnums[place])
		if !alive {
			return nil, fmt.Errorf("%w: it lacks a value of a column that has since been dropped", errUnfollowable)
		}
		columns[i] = "t." + pgx.Identifier{a.Name}.Sanitize()
	}
	err = s.briefly(ctx, func() error {
		err := s.lockUnaltered(ctx, t)
		if err == nil && t.queries.keyOperators == nil {
			err = s.conn.QueryRow(ctx, keyOperatorsQuery, t.KeyIndex).Scan(&t.queries.keyOperators)
		}
		if err == nil && len(t.queries.keyOperators) != len(keys) { // The index has been dropped or rebuilt.
			err = errAltered
		}
		if err == nil {
			rows, err = s.fetch(ctx, t.byKeySQL(columns), keys, 1, budget)
		}
		return err
	})
	if err != nil {
		return nil, fmt.Errorf("%w: %w", errReadByKey, err)
	}
	return rows, nil
}

func (t *table) byKeySQL(columns []string) string {
	xmin, from := "t.xmin", "ONLY "+t.sql()
	if !t.Readable { // A grant on some columns does not cover xmin.
		xmin = "0"
	}
	if t.Partitioned {
		from = t.sql()
	}
	conditions := make([]string, len(t.KeyAttnums))
	for i, num := range t.KeyAttnums {
		a, _ := t.attribute(num)
		conditions[i] = fmt.Sprintf("t.%s %s u.v%d::%s", pgx.Identifier{a.Name}.Sanitize(), t.queries.keyOperators[i], i, a.Type.SQL)
	}
	return fmt.Sprintf("SELECT found.* FROM %s LEFT JOIN LATERAL (SELECT %s, %s FROM %s t WHERE %s LIMIT 1) found ON true ORDER BY u.n",
		unnestSQL(len(conditions)), xmin, strings.Join(columns, ", "), from, strings.Join(conditions, " AND "))
}
