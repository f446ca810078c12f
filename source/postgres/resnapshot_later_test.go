package postgres

import (
	"errors"
	"maps"
	"math/rand/v2"
	"slices"
	"strconv"
	"testing"

	"github.com/tailrace-cdc/tailrace/envelope"
	"github.com/tailrace-cdc/tailrace/source/postgres/pg"
)

// A toyTable has rows of two large values, by key.
type toyTable map[string][2]string

var toyEntry = &envelope.Table{Columns: []envelope.Column{{ID: 1}, {ID: 2}, {ID: 3}}, Key: []int{0}}

func toyRow(texts ...string) (row envelope.Row) {
	for _, text := range texts {
		if text == "" {
			row = append(row, envelope.Value{State: envelope.Absent})
		} else {
			row = append(row, envelope.Value{State: envelope.Present, Text: []byte(text)})
		}
	}
	return row
}

// apply does what a target does. An absent value of a row that it lacks stays empty.
func (rows toyTable) apply(c *envelope.Change) {
	old := c.Before
	if old == nil {
		old = c.After
	}
	values := rows[string(old[0].Text)]
	if delete(rows, string(old[0].Text)); c.Op == envelope.Delete {
		return
	}
	for i, v := range c.After[1:] {
		if v.State == envelope.Present {
			values[i] = string(v.Text)
		}
	}
	rows[string(c.After[0].Text)] = values
}

func (rows toyTable) randomChange(random *rand.Rand) *envelope.Change {
	key, other := strconv.Itoa(random.IntN(12)), strconv.Itoa(random.IntN(12))
	value := func(odds int) string {
		if random.IntN(odds) > 0 {
			return ""
		}
		return strconv.Itoa(random.Int())
	}
	_, exists := rows[key]
	switch _, taken := rows[other]; {
	case !exists:
		return &envelope.Change{Table: toyEntry, Op: envelope.Create, After: toyRow(key, value(1), value(1))}
	case random.IntN(4) == 0:
		return &envelope.Change{Table: toyEntry, Op: envelope.Delete, Before: toyRow(key, "", "")}
	case !taken:
		return &envelope.Change{Table: toyEntry, Op: envelope.Update, Before: toyRow(key, "", ""), After: toyRow(other, value(4), value(4))}
	default:
		return &envelope.Change{Table: toyEntry, Op: envelope.Update, After: toyRow(key, value(4), value(4))}
	}
}

// unseenBy returns a transaction snapshot, and a transaction that it does not see.
func unseenBy(t *testing.T) (seen pg.Visibility, tx pg.Transaction) {
	if err := seen.Scan("10:10:"); err != nil {
		t.Fatal(err)
	}
	return seen, pg.Transaction{ID: 11}
}

func TestUpdatesAmongLaterChangesMakeAnEmptyMirrorExact(t *testing.T) {
	seen, tx := unseenBy(t)
	for seed := range uint64(3000) {
		random, source, mirror, room := rand.New(rand.NewPCG(seed, 0)), toyTable{}, toyTable{}, maxLaterBytes
		for range 20 {
			source.apply(source.randomChange(random))
		}
		snapshot, later := maps.Clone(source), newLaterChanges(seen, &room)
		stream := func() {
			for range random.IntN(8) {
				c := source.randomChange(random)
				source.apply(c)
				later.note(c, tx)
				mirror.apply(c)
			}
		}
		for _, key := range slices.Sorted(maps.Keys(snapshot)) {
			stream()
			update, err := later.bringUpToDate(&envelope.Change{Table: toyEntry, Op: envelope.Update, After: toyRow(key, snapshot[key][0], snapshot[key][1])})
			if err != nil {
				t.Fatal(err)
			}
			if update == nil {
				continue
			}
			mirror.apply(update)
			if now := string(update.After[0].Text); mirror[now] != source[now] {
				t.Fatalf("seed %d: row %s is sent as %v, and is %v", seed, now, mirror[now], source[now])
			}
		}
		if stream(); !maps.Equal(source, mirror) {
			t.Fatalf("seed %d: the source has %v, and the mirror %v", seed, source, mirror)
		}
	}
}

func TestLaterChangesEndTheScanWhenTheyCannotBeFollowed(t *testing.T) {
	seen, tx := unseenBy(t)
	row := &envelope.Change{Table: toyEntry, Op: envelope.Update, After: toyRow("1", "a", "b")}
	for name, c := range map[string]struct {
		room   int
		change *envelope.Change
	}{
		"no room":    {1, row},
		"truncation": {maxLaterBytes, &envelope.Change{Table: toyEntry, Op: envelope.Truncate}},
	} {
		later := newLaterChanges(seen, &c.room)
		later.note(c.change, tx)
		later.note(c.change, tx)
		if _, err := later.bringUpToDate(row); !errors.Is(err, errOvertaken) {
			t.Errorf("%s: the error is %v", name, err)
		}
	}
}
