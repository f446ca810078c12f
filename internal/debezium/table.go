package debezium

import (
	"slices"

	"github.com/tailrace-cdc/tailrace/envelope"
	"github.com/tailrace-cdc/tailrace/internal/check"
	"github.com/tailrace-cdc/tailrace/schemas"
)

// Table is one version of a captured table, ready to be written.
type Table struct {
	// Table is the table's definition, with the key that its records have.
	*envelope.Table
	Encoder *envelope.Encoder
	topic   string
	fields  []envelope.FieldOptions
	// derived marks the fields that hold a hash or a part of their value.
	derived []bool
	// keyDefaults is set if a key can have a null in a field that has a default.
	keyDefaults bool
}

// Hides reports whether a column is in neither rows nor keys.
func (t *Table) Hides(column int) bool {
	return t.fields[column].Hidden && !slices.Contains(t.Key, column)
}

// KeepsPlaceholder reports whether a consumer can recognise a column's placeholder for an absent value. Hashed or
// truncated, the placeholder would pass for a new value.
func (t *Table) KeepsPlaceholder(column int) bool {
	return t.Encoder.AcceptsAbsent(column) && !t.derived[column]
}

// Table applies the settings to a table, given how each of its columns is declared.
func (e *Emitter) Table(definition envelope.Table, declarations []Declaration) (*Table, error) {
	var m Matcher
	s := e.settings
	t := &Table{Table: &definition, topic: s.naming.topic(&definition)}
	// withheld marks the columns whose values a key may not show.
	withheld := make([]bool, len(t.Columns))
	for i, d := range declarations {
		allowed := s.Signals.IsTable(NameOf(t.Table)) || m.Any(s.allowed, t.String()+"."+t.Columns[i].Name)
		if allowed {
			d.Hiding = Hiding{}
		}
		field, derived := e.field(&m, t.Table, i, d, allowed)
		t.fields, t.derived = append(t.fields, field), append(t.derived, derived)
		rewritten := field.Rewrite != nil && (d.Character || (t.Columns[i].Type.Kind == envelope.Bytes && !t.Columns[i].Type.Array))
		withheld[i] = !allowed && (field.Hidden || rewritten)
	}
	custom := s.customKey(&m, t.Table)
	if m.Err != nil {
		return nil, m.Err
	}
	if custom != nil {
		t.Key = custom
	}
	for _, i := range t.Key {
		if withheld[i] && (custom != nil || declarations[i].Hiding.InKey) {
			return nil, check.Errorf("column %q of table %s is excluded or masked, but each record's key would show it", t.Columns[i].Name, t).
				WithFix("choose another key with message.key.columns, or add %s to %s", columnPattern(NameOf(t.Table), t.Columns[i].Name), AllowKey)
		}
	}
	if i := slices.IndexFunc(t.Key, func(i int) bool { return withheld[i] }); i >= 0 {
		e.WarnOnce("records have no key, since it would show an excluded or masked column",
			"choose another key with message.key.columns, or put the column in "+AllowKey, t.Table, t.Columns[t.Key[i]].Name)
		t.Key = nil
	}
	owners := map[string]string{}
	for i, f := range t.fields {
		if other, taken := owners[f.Name]; taken && !t.Hides(i) {
			return nil, check.Errorf("columns %q and %q of table %s would both be the field %s", other, t.Columns[i].Name, t, f.Name).
				WithFix("set field.name.adjustment.mode=avro_unicode, or exclude one")
		} else if !t.Hides(i) {
			owners[f.Name] = t.Columns[i].Name
		}
	}

	opts := e.options
	opts.Fields, opts.SchemaName = t.fields, func(part string) string { return s.naming.schemaName(t.Table, part) }
	encoder, err := envelope.NewEncoder(t.Table, opts)
	if err != nil {
		return nil, err
	}
	t.Encoder = encoder
	key, value := t.Encoder.Schemas()
	t.keyDefaults = key != nil && slices.ContainsFunc(key.Fields, func(f schemas.Field) bool { return f.Schema.Optional && f.Schema.Default != nil })
	for i, f := range t.fields {
		if !f.Hidden && value.Fields[0].Schema.Index(f.Name) < 0 {
			e.WarnOnce("column is left out, since Debezium does not map its type",
				"include.unknown.datatypes=true would keep it", t.Table, t.Columns[i].Name)
		}
	}
	return t, nil
}

// customKey returns the columns that message.key.columns makes a table's key, or nil.
func (s *Settings) customKey(m *Matcher, t *envelope.Table) (key []int) {
	for _, pattern := range s.keyColumns {
		for i, column := range t.Columns {
			if m.Any(Patterns{pattern}, t.String()+"."+column.Name) && !slices.Contains(key, i) {
				key = append(key, i)
			}
		}
	}
	return key
}

// field returns how a column is written. derived is set if the field holds a hash or a part of the value.
func (e *Emitter) field(m *Matcher, t *envelope.Table, i int, d Declaration, allowed bool) (f envelope.FieldOptions, derived bool) {
	s, column := e.settings, t.Columns[i].Name
	f.Name = s.naming.fieldMode.Field(column)
	f.Hidden = !m.Admits(s.columns, t.String()+"."+column) && !s.Signals.IsTable(NameOf(t))
	as := d.Hiding.As
	own, level := s.hidingLevel(m, t.String()+"."+column), s.hidingLevel(m, as)
	switch {
	case f.Hidden:
	case max(own, level) == masked && !d.Character && !d.Hiding.Derived && !allowed:
		f.Hidden = true
		e.WarnOnce("column is left out, since a mask applies only to character types",
			"to send it in the clear, put it in "+AllowKey, t, column)
	case level != shown:
		f.Hidden = level >= unlisted || d.Hiding.Derived || (!d.Character && !d.Hiding.NotText)
		if f.Hidden || own < level {
			e.WarnOnce("column is excluded or masked because it was, or may have the values of, "+as,
				"to show it, put it in "+AllowKey, t, column)
		}
	}
	var first *columnRule
	for _, rule := range s.columnRules {
		name := column
		if rule.byType {
			name = d.TypeName
		}
		follows := as != "" && (rule.hides || rule.truncates) && m.Any(rule.patterns, as)
		switch {
		case f.Hidden || (!follows && !m.Any(rule.patterns, t.String()+"."+name)):
			continue
		case first == nil || (rule.hides && (f.Rewrite == nil || (d.Character && !first.hides))):
			// Debezium stops at the first rule, even where that leaves a secret in the clear.
			first = &rule
			rule.apply(&f, column, d)
		}
	}
	return f, f.Rewrite != nil && !first.constant
}
