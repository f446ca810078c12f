package debezium

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/tailrace-cdc/tailrace/envelope"
	"github.com/tailrace-cdc/tailrace/internal/check"
	"github.com/tailrace-cdc/tailrace/internal/debezium/column"
	"github.com/tailrace-cdc/tailrace/internal/debezium/event"
	"github.com/tailrace-cdc/tailrace/schemas"
)

// maxColumns is more than any database allows.
const maxColumns = 4096

// A table is a mirror table with every column that its topic has shown, since partitions and replays bring old schemas
// after new ones. Like its entry, a table never changes.
type table struct {
	entry *envelope.Table
	index map[string]int // of the columns, by name
	// keySchemas holds the schemas of the key's columns, for a tombstone whose key comes without a schema. They are
	// stored in the entry's Memo.
	keySchemas map[string]*schemas.Schema
}

var notInTopic = regexp.MustCompile(`[^a-zA-Z0-9._-]`)

// newTable returns a table without columns. Its name comes from the source block, unless a router has given the topic
// another name.
func newTable(id string, m *message, version int) *table {
	topic, name := m.Topic, event.Get[string](m.block, "table")
	if name == "" || !strings.HasSuffix(topic, notInTopic.ReplaceAllString(name, "_")) {
		name = cmp.Or(topic[strings.LastIndexByte(topic, '.')+1:], topic)
	}
	return &table{entry: &envelope.Table{
		ID: id, Database: event.Get[string](m.block, "db"), Schema: m.schema(), Name: name,
		Version: version, Copy: version, Replays: true,
	}}
}

// resumeTable returns the table of a checkpoint's entry, without the entry's quarantine.
func resumeTable(entry *envelope.Table) (*table, error) {
	if entry.Status != envelope.Following {
		entry = new(*entry)
		entry.Status, entry.Reason = envelope.Following, ""
	}
	t := &table{entry: entry, index: map[string]int{}, keySchemas: map[string]*schemas.Schema{}}
	for i, c := range entry.Columns {
		t.index[c.Name] = i
	}
	var stored map[string]json.RawMessage
	err := json.Unmarshal(entry.Memo, &stored)
	for name, text := range stored {
		if err == nil {
			t.keySchemas[name], err = schemas.ParseJSONSchema(text)
		}
	}
	if err != nil {
		return nil, fmt.Errorf("read what was stored of table %s: %w", entry, err)
	}
	return t, nil
}

func (t *table) revised(edit func(*envelope.Table)) *table {
	next := &table{entry: new(*t.entry), index: map[string]int{}, keySchemas: t.keySchemas}
	maps.Copy(next.index, t.index)
	next.entry.Columns = slices.Clone(t.entry.Columns)
	edit(next.entry)
	return next
}

// rowOfKey returns an old row of which only the key is known.
func (t *table) rowOfKey(key []string) envelope.Row {
	row := slices.Repeat(envelope.Row{{State: envelope.Absent}}, len(t.entry.Columns))
	for n, i := range t.entry.Key {
		row[i] = envelope.Value{State: envelope.Present, Text: []byte(key[n])}
	}
	return row
}

// withColumnsOf returns the table with any new columns that a record's rows and key have.
func (t *table) withColumnsOf(types *decoder, connector string, key any, rows ...any) (_ *table, err error) {
	first, keySchemas := t.entry.Key == nil, map[string]*schemas.Schema(nil)
	if first {
		keySchemas = map[string]*schemas.Schema{}
	}
	var undeclared []string
	known := t
	for _, part := range append(rows, key) {
		for name, field := range fields(part) {
			if _, has := t.index[name]; has {
				continue
			}
			d, given := types.declared[[2]string{t.entry.String(), name}]
			if field.Schema != nil && !given {
				d.Type = types.typeOf(t, name, field.Schema, connector)
			} else if given && d.Schema != nil {
				d.Type = types.unbounded(d.Type, d.Schema)
			}
			if d.Schema = cmp.Or(field.Schema, d.Schema); d.Schema == nil {
				undeclared = append(undeclared, name)
			}
			if t == known {
				t = t.revised(func(*envelope.Table) {})
			}
			t.index[name] = len(t.entry.Columns)
			t.entry.Columns = append(t.entry.Columns, envelope.Column{ID: len(t.entry.Columns) + 1, Name: name, Type: d.Type, Fill: initialDefault(d)})
			if _, inKey := event.Field(key, name); inKey && first {
				keySchemas[name] = d.Schema
			}
		}
	}
	switch {
	case undeclared != nil:
		return nil, check.Errorf("it has no schema, and JSON alone does not tell a decimal from text, or a date from a number").
			WithFix("add &types=FILE to the source, with a line such as %s,%s,TYPE for each of: %.500s",
				t.entry, undeclared[0], strings.Join(undeclared, ", "))
	case len(t.entry.Columns) > maxColumns:
		return nil, fmt.Errorf("it takes the table past %d columns", maxColumns)
	case first:
		return t, t.adoptKey(key, keySchemas)
	default:
		return t, t.checkKey(key)
	}
}

// initialDefault returns the value of a new column in older rows, which is the field's default, as in Avro. A default
// of the start of 1970 or of the nil UUID is ignored, since Debezium writes those in place of a function.
func initialDefault(d column.Declaration) *string {
	if d.Schema == nil || d.Schema.Default == nil {
		return nil
	}
	text, err := column.Append(nil, d.Type, d.Schema, d.Schema.Default)
	epoch, isMoment := d.Type.Kind.Epoch(text)
	if err != nil || (isMoment && epoch == 0) || (d.Type.Kind == envelope.UUID && strings.Trim(string(text), "0-") == "") {
		return nil
	}
	return new(string(text))
}

func (t *table) adoptKey(key any, keySchemas map[string]*schemas.Schema) (err error) {
	if len(keySchemas) == 0 {
		return check.Errorf("its key is not a struct of the key's columns").
			WithFix("write keys with JsonConverter or AvroConverter, and no transform")
	}
	stored := map[string]json.RawMessage{}
	for name := range fields(key) {
		i := t.index[name]
		t.entry.Key, t.entry.Columns[i].Fill = append(t.entry.Key, i), nil
		stored[name] = schemas.AppendJSONSchema(nil, keySchemas[name])
	}
	t.keySchemas = keySchemas
	t.entry.Memo, err = json.Marshal(stored)
	return err
}

func (t *table) checkKey(key any) error {
	count, same := 0, true
	for name := range fields(key) {
		count, same = count+1, same && slices.Contains(t.entry.Key, t.index[name])
	}
	if !same || count != len(t.entry.Key) {
		return check.Errorf("its key has other columns than the earlier ones of %s", t.entry).WithFix(startOver)
	}
	return nil
}
