package debezium

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"iter"
	"slices"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/tailrace-cdc/tailrace/envelope"
	"github.com/tailrace-cdc/tailrace/internal/cache"
	"github.com/tailrace-cdc/tailrace/internal/check"
	"github.com/tailrace-cdc/tailrace/internal/connect/converter"
	"github.com/tailrace-cdc/tailrace/internal/connect/record"
	"github.com/tailrace-cdc/tailrace/internal/debezium/column"
	"github.com/tailrace-cdc/tailrace/internal/debezium/event"
	"github.com/tailrace-cdc/tailrace/internal/properties"
	"github.com/tailrace-cdc/tailrace/schemas"
)

// A decoder turns Kafka records into changes.
type decoder struct {
	declared     column.Declared
	placeholder  column.Placeholder
	keys, values *converter.Detector
	// forMirror lets decimals widen. scaled has, for a table that is read again, an entry with the scales to start with.
	forMirror bool
	scaled    map[tableKey]*envelope.Table

	placeholders cache.Cache[*schemas.Schema, []any]
	change       envelope.Change
	rows         [2]envelope.Row
	text         []byte
}

func newDecoder(cfg Config) *decoder {
	client := cfg.client.Section(new(properties.Report)) // ParseURL has validated these properties.
	return &decoder{
		declared: cfg.declared, placeholder: cfg.placeholder,
		keys: converter.NewDetector(client), values: converter.NewDetector(client),
		forMirror: cfg.mirror != nil, scaled: map[tableKey]*envelope.Table{},
	}
}

// A registryError says that the schema registry has refused a request, which is no fault of any topic.
type registryError struct{ error }

func (e registryError) Unwrap() error { return e.error }

// convert decodes a record's key or value.
func convert(ctx context.Context, with *converter.Detector, data []byte) (record.Datum, error) {
	datum, err := with.Read(ctx, data)
	if err != nil && !errors.Is(err, converter.ErrUnreadable) && !errors.Is(err, converter.ErrNoRegistry) {
		err = registryError{err}
	}
	return datum, err
}

// fields yields the fields of a struct, or the entries of a map.
func fields(of any) iter.Seq2[string, record.Datum] {
	return func(yield func(string, record.Datum) bool) {
		s, _ := of.(*schemas.Struct)
		for i := 0; s != nil && i < len(s.Values); i++ {
			if !yield(s.Schema.Fields[i].Name, record.Datum{Schema: s.Schema.Fields[i].Schema, Value: s.Values[i]}) {
				return
			}
		}
		m, _ := of.(schemas.Map)
		for _, e := range m {
			if !yield(fmt.Sprint(e.Key), record.Datum{Value: e.Value}) {
				return
			}
		}
	}
}

// read decodes the value of a record. It returns nil for a record that changes nothing, such as a heartbeat.
func (d *decoder) read(ctx context.Context, r *kgo.Record) (*message, error) {
	value, err := convert(ctx, d.values, r.Value)
	if err != nil {
		return nil, fmt.Errorf("its value %w", err)
	}
	op := envelope.Delete // A tombstone counts as a delete, which compaction may have removed.
	if value.Value != nil {
		op, err = event.Op(value.Value)
	}
	switch keyless := r.Key == nil; {
	case errors.Is(err, event.ErrMetadataEvent), keyless && value.Value == nil:
		return nil, nil
	case err != nil:
		return nil, fmt.Errorf("its value %w: %w", converter.ErrUnreadable, err)
	case keyless && op != envelope.Truncate:
		return nil, check.Errorf("it has no key, so its order is unknown and a replay cannot be recognized").
			WithFix("give the table a primary key or message.key.columns, and %s", startOver)
	}
	return &message{Record: r, op: op, value: value.Value, block: event.Get[any](value.Value, "source")}, nil
}

// decode returns the change of a message that is not a TRUNCATE, and the table with any columns that the message adds
// or widens. The change is valid until the next call.
func (d *decoder) decode(ctx context.Context, m *message, t *table) (*envelope.Change, *table, error) {
	key, err := convert(ctx, d.keys, m.Key)
	if err != nil {
		return nil, nil, fmt.Errorf("its key %w", err)
	}
	before, after := event.Get[any](m.value, "before"), event.Get[any](m.value, "after")
	if t, err = t.withColumnsOf(d, event.Get[string](m.block, "connector"), key.Value, after, before); err != nil {
		return nil, nil, err
	}
	c, err := d.changeOf(m, t, key.Value, before, after)
	if d.forMirror && errors.Is(err, column.ErrUnrepresentable) {
		t = d.widened(t, after, before)
		c, err = d.changeOf(m, t, key.Value, before, after)
	}
	return c, t, err
}

// changeOf converts a message's key and rows to the types of a table that has all their columns.
func (d *decoder) changeOf(m *message, t *table, key, before, after any) (*envelope.Change, error) {
	exactBefore, exactAfter, err := m.exact()
	if err != nil {
		return nil, err
	}
	op := m.op
	c := &d.change
	*c, d.text = envelope.Change{Table: t.entry, Op: op, Origin: m.origin()}, d.text[:0]
	if op != envelope.Delete {
		c.After, err = d.row(0, t, m.hadColumns, key, after, exactAfter, op != envelope.Read)
	}
	// An old row may hold filler values for what the source did not log. Those must not replace the values that the new
	// row lacks, so the old row is used only if the new one is complete.
	if err == nil && (op == envelope.Delete || (op == envelope.Update && before != nil && isWhole(c.After))) {
		c.Before, err = d.row(1, t, m.hadColumns, key, before, exactBefore, true)
	}
	if err == nil && c.KeyChanged() { // The old key may be in another partition, and has a record of its own.
		c.Before = nil
	}
	if m.oldKey != nil {
		c.Op, c.Before = envelope.Update, t.rowOfKey(m.oldKey)
	}
	return c, err
}

func isWhole(row envelope.Row) bool {
	return !slices.ContainsFunc(row, func(v envelope.Value) bool { return v.State == envelope.Absent })
}

// keyOf returns a copy of the values of a change's key.
func keyOf(c *envelope.Change) []string {
	row := c.After
	if row == nil {
		row = c.Before
	}
	key := make([]string, len(c.Table.Key))
	for n, i := range c.Table.Key {
		key[n] = string(row[i].Text)
	}
	return key
}

// row fills one of the decoder's two row buffers. A key column that the row lacks gets its value from the record's key.
func (d *decoder) row(which int, t *table, hadColumns int, key, from any, exact map[string]any, mayLack bool) (envelope.Row, error) {
	row := slices.Grow(d.rows[which][:0], len(t.entry.Columns))[:len(t.entry.Columns)]
	d.rows[which] = row
	for i, c := range t.entry.Columns {
		row[i] = envelope.Value{}
		if c.Fill != nil && i >= hadColumns && from != nil && !slices.Contains(t.entry.Key, i) {
			row[i] = envelope.Value{State: envelope.Present, Text: []byte(*c.Fill)}
		}
	}
	for name, field := range fields(from) {
		i := t.index[name]
		var err error
		if text, found := exact[name]; found {
			err = d.setExact(&row[i], t, i, field, text)
		} else {
			err = d.set(&row[i], t, i, field, mayLack && !slices.Contains(t.entry.Key, i))
		}
		if err != nil {
			return nil, err
		}
	}
	for name, field := range fields(key) {
		i := t.index[name]
		if row[i].State == envelope.Null {
			if err := d.set(&row[i], t, i, field, false); err != nil {
				return nil, err
			}
		}
		if row[i].State == envelope.Null {
			return nil, check.Errorf("its key has a null in %s", name).WithFix("choose message.key.columns that have none, and %s", startOver)
		}
	}
	return row, nil
}

func (d *decoder) set(to *envelope.Value, t *table, i int, field record.Datum, mayLack bool) (err error) {
	c := &t.entry.Columns[i]
	*to = envelope.Value{}
	if field.Value == nil {
		return nil
	}
	if field.Schema == nil {
		if field, err = retype(field.Value, d.declaredSchema(t, c.Name)); err != nil {
			return check.Errorf("column %s of %s %w", c.Name, t.entry, err).WithFix("correct its line in the file of types")
		}
	}
	if mayLack {
		forms, _ := d.placeholders.Get(field.Schema, func() ([]any, error) { return d.placeholder.Forms(field.Schema), nil })
		if c.Type.CanBeAbsent() && column.IsAmong(field.Value, forms) {
			to.State = envelope.Absent
			return nil
		}
	}
	text, err := column.Append(d.text, c.Type, field.Schema, field.Value)
	return d.keep(to, t, c, text, err)
}

// setExact does the work of set for a field that has a member in the record's envelope.ExactHeader.
func (d *decoder) setExact(to *envelope.Value, t *table, i int, field record.Datum, member any) error {
	c := &t.entry.Columns[i]
	schema := cmp.Or(field.Schema, d.declaredSchema(t, c.Name))
	exact, isText := member.(string)
	switch {
	case member == nil && c.Type.CanBeAbsent() && !slices.Contains(t.entry.Key, i):
		*to = envelope.Value{State: envelope.Absent}
		return nil
	case !isText || schema == nil || (field.Value != nil && !column.Corrects(schema, exact)):
		return d.set(to, t, i, field, false)
	}
	text, err := column.AppendExact(d.text, c.Type, schema, exact)
	return d.keep(to, t, c, text, err)
}

func (d *decoder) declaredSchema(t *table, name string) *schemas.Schema {
	return cmp.Or(t.keySchemas[name], d.declared[[2]string{t.entry.String(), name}].Schema)
}

// keep stores a column's value, given the text and the error that resulted from appending the value to d.text.
func (d *decoder) keep(to *envelope.Value, t *table, c *envelope.Column, text []byte, err error) error {
	if err != nil {
		return check.Errorf("the value of column %s of %s %w its type, %s", c.Name, t.entry, err, column.Describe(c.Type)).
			WithFix("give it one that holds every value, such as text, in the file that &types= names, and for a mirror %s", readAgain)
	}
	*to, d.text = envelope.Value{State: envelope.Present, Text: slices.Clip(text[len(d.text):])}, text
	return nil
}

// retype parses a value that came without a schema again, using the schema that was declared for it.
func retype(v any, s *schemas.Schema) (record.Datum, error) {
	if s == nil {
		return record.Datum{}, errors.New("comes without a schema, and has no declared type")
	}
	if _, isText := v.(string); isText && s.Type == schemas.TypeString {
		return record.Datum{Schema: s, Value: v}, nil
	}
	text, err := schemas.JSONFormat{}.AppendValue(nil, nil, v)
	if _, isObject := v.(schemas.Map); isObject && column.EncodingOf(s).Kind == envelope.JSON && s.Type == schemas.TypeString {
		return record.Datum{Schema: s, Value: string(text)}, err
	}
	if err == nil {
		v, err = schemas.ParseJSON(s, text)
	}
	if err != nil {
		err = fmt.Errorf("is not as declared (%w)", err)
	}
	return record.Datum{Schema: s, Value: v}, err
}
