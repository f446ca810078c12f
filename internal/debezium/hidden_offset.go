package debezium

import (
	"bytes"
	"compress/gzip"
	"encoding/base64"
	"encoding/json"
	"io"
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/tailrace-cdc/tailrace/internal/check"
)

// These limits keep an offset small. An offset is one Kafka record, of at most 1 MB by default, and is written often.
const (
	// maxPlainBytes is the most that an offset holds as readable JSON. A longer text is compressed.
	maxPlainBytes = 4 << 10
	// maxDetailedBytes is the size above which an offset leaves out the columns that it can do without.
	maxDetailedBytes = 256 << 10
)

// detail says which tables keep all their columns in an offset. The columns help to tell a new column from a
// renamed one after DDL that came while the connector was stopped. Without them, more columns count as new and may be hidden.
type detail int

const (
	allTables detail = iota
	hidingTables
	noTables
)

// ownName replaces, in an offset, an As that is the column's present name.
const ownName = "."

// ParseHiddenColumns reads what Encode returned. For "", it returns a state without tables.
func ParseHiddenColumns(s *Settings, stored string) (*HiddenColumns, error) {
	h := &HiddenColumns{settings: s, state: hiddenState{Tables: map[string]*trackedTable{}}, touched: map[string]trackedTable{}}
	if stored == "" || !h.Active() {
		return h, nil
	}
	h.state.Tables = nil
	var text io.Reader = strings.NewReader(stored)
	var err error
	if stored[0] != '{' {
		text, err = gzip.NewReader(base64.NewDecoder(base64.StdEncoding, text))
	}
	if err == nil {
		err = json.NewDecoder(text).Decode(&h.state)
	}
	if err != nil || h.state.Tables == nil || slices.Contains(slices.Concat(h.state.Dropped, h.state.sorted()), nil) {
		return nil, check.Errorf("the stored offset's tailrace_hidden is damaged").
			WithFix("restore it, or remove it once the properties match the present name of each excluded or masked column")
	}
	for _, tracked := range h.state.Tables {
		tracked.unpack()
	}
	h.started = true
	return h, nil
}

// Encode returns the state as one string, since Connect allows no nesting in an offset. It returns "" if nothing is
// tracked.
func (h *HiddenColumns) Encode() string {
	for id, before := range h.touched {
		if !reflect.DeepEqual(&before, h.state.Tables[id]) {
			h.encoded = ""
		}
	}
	clear(h.touched)
	if h.encoded != "" || !h.started {
		return h.encoded
	}
	for _, d := range []detail{allTables, hidingTables, noTables} {
		if h.encoded = h.encode(d); len(h.encoded) <= maxDetailedBytes {
			break
		}
	}
	return h.encoded
}

// edit returns a table that the caller may change, or nil. Most edits change nothing, and Encode then has no work.
func (h *HiddenColumns) edit(table string) *trackedTable {
	tracked := h.state.Tables[table]
	if _, saved := h.touched[table]; tracked != nil && !saved {
		before := *tracked
		before.Columns = slices.Clone(tracked.Columns)
		h.touched[table] = before
	}
	return tracked
}

func (h *HiddenColumns) encode(d detail) string {
	stored := hiddenState{Tables: make(map[string]*trackedTable, len(h.state.Tables)), Dropped: h.state.Dropped}
	for id, tracked := range h.state.Tables {
		table := *tracked
		table.Columns = slices.Clone(table.Columns)
		if d == noTables || (d == hidingTables && !table.hides()) {
			table.abridge(h.settings)
		}
		table.pack()
		stored.Tables[id] = &table
	}
	text, _ := json.Marshal(stored) // The value has no type that can fail to marshal.
	if len(text) <= maxPlainBytes {
		return string(text)
	}
	var packed bytes.Buffer
	w := gzip.NewWriter(&packed)
	_, _ = w.Write(text) // A write to a Buffer cannot fail.
	_ = w.Close()
	return base64.StdEncoding.EncodeToString(packed.Bytes())
}

// abridge leaves out either the shown columns or those that column.include.list lacks, whichever are more. Renamed columns stay.
func (t *trackedTable) abridge(s *Settings) {
	if t.OmitsUnlisted {
		return
	}
	var m Matcher // A column stays if a pattern times out on it.
	withoutShown := slices.DeleteFunc(slices.Clone(t.Columns), func(c TrackedColumn) bool { return c.Was == "" && !c.hidden() })
	withoutUnlisted := slices.DeleteFunc(t.Columns, func(c TrackedColumn) bool {
		return c.Was == "" && c.As == t.String()+"."+c.Name && s.hidingLevel(&m, c.As) == unlisted && m.Err == nil
	})
	t.Columns = withoutShown
	if len(withoutUnlisted) < len(withoutShown) {
		t.Columns, t.OmitsUnlisted = withoutUnlisted, true
	}
}

// pack makes the columns compress well: each ID becomes the difference from the one before, and ownName replaces what it can.
func (t *trackedTable) pack() {
	prefix, lastID := t.String()+".", 0
	for i := range t.Columns {
		c := &t.Columns[i]
		c.ID, lastID = c.ID-lastID, c.ID
		if c.As == prefix+c.Name {
			c.As = ownName
		}
	}
}

// unpack undoes pack.
func (t *trackedTable) unpack() {
	for i := range t.Columns {
		c := &t.Columns[i]
		if i > 0 {
			c.ID += t.Columns[i-1].ID
		}
		if c.As == ownName {
			c.As = t.String() + "." + c.Name
		}
	}
}

// sorted returns the tables in the order of their IDs, so that every run decides alike.
func (s *hiddenState) sorted() (tables []*trackedTable) {
	for _, id := range slices.Sorted(maps.Keys(s.Tables)) {
		tables = append(tables, s.Tables[id])
	}
	return tables
}
