package connector

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/tailrace-cdc/tailrace/envelope"
	"github.com/tailrace-cdc/tailrace/internal/connect/plugin"
	"github.com/tailrace-cdc/tailrace/internal/java"
	"github.com/tailrace-cdc/tailrace/schemas"
	"github.com/tailrace-cdc/tailrace/source/mysql/ddl"
)

// sendSchemaChanges sends the schema-change events of a statement. As in Debezium, each table of a DROP or a RENAME
// gets an event of its own.
func (t *task) sendSchemaChanges(ctx context.Context, s *ddl.Statement, effects []ddl.Effect, origin envelope.Origin) error {
	if !t.sendsSchemaChanges {
		return nil
	}
	var tables []string
	for _, e := range effects {
		tables = append(tables, e.Name.Table)
	}
	tables = slices.Compact(tables)
	java.HashOrder(tables, func(table string) string { return effects[0].Name.Database + "." + table })
	if n := len(effects); n == 0 || effects[n-1].Name.Table == "" {
		about := ddl.Name{Database: s.Database}
		if n > 0 {
			about = effects[n-1].Name
		}
		effects, tables = []ddl.Effect{{Kind: ddl.DatabaseDefined, Name: about}}, nil
	}
	for _, e := range effects {
		text, changes := strings.TrimRight(strings.TrimSpace(s.Text), ";"), []any{}
		switch {
		case e.Name.Database != "" && !t.keepsDDL(e.Name) && (e.Kind != ddl.Renamed || !t.keepsDDL(e.From)):
			continue
		case s.Verb() == "RENAME":
			text = "RENAME TABLE " + s.NameAsWritten(e.From) + " TO " + s.NameAsWritten(e.Name)
		case e.Kind == ddl.Dropped && s.IfExists():
			text = "DROP TABLE IF EXISTS " + e.Name.SQL()
		case e.Kind == ddl.Dropped:
			text = "DROP TABLE " + e.Name.SQL()
		}
		source := envelope.Table{Database: e.Name.Database, Name: strings.Join(tables, ","), Connector: t.kind}
		if kind := changeTypes[e.Kind]; kind != "" && !s.IsIndexing() && (e.Table != nil || e.Kind == ddl.Dropped) {
			changes = append(changes, t.describeChange(kind, e))
		}
		if err := t.sendSchemaChange(ctx, &source, &origin, s.IsIndexing(), text, changes); err != nil {
			return err
		}
	}
	return nil
}

var changeTypes = map[ddl.Kind]string{ddl.Created: "CREATE", ddl.Altered: "ALTER", ddl.Renamed: "ALTER", ddl.Dropped: "DROP"}

func namedSchema(name string, fields ...schemas.Field) *schemas.Schema {
	return &schemas.Schema{Type: schemas.TypeStruct, Name: "io.debezium.connector." + name, Version: 1, Fields: fields}
}

func listField(name string, optional bool, of *schemas.Schema) schemas.Field {
	return schemas.Field{Name: name, Schema: &schemas.Schema{Type: schemas.TypeArray, Optional: optional, Value: of}}
}

var (
	textSchema   = &schemas.Schema{Type: schemas.TypeString}
	columnSchema = namedSchema("schema.Column",
		schemas.Required("name", schemas.TypeString), schemas.Required("jdbcType", schemas.TypeInt32), schemas.Optional("nativeType", schemas.TypeInt32),
		schemas.Required("typeName", schemas.TypeString), schemas.Optional("typeExpression", schemas.TypeString),
		schemas.Optional("charsetName", schemas.TypeString),
		schemas.Optional("length", schemas.TypeInt32), schemas.Optional("scale", schemas.TypeInt32), schemas.Required("position", schemas.TypeInt32),
		schemas.Optional("optional", schemas.TypeBoolean), schemas.Optional("autoIncremented", schemas.TypeBoolean),
		schemas.Optional("generated", schemas.TypeBoolean),
		schemas.Optional("comment", schemas.TypeString), schemas.Optional("defaultValueExpression", schemas.TypeString), listField("enumValues", true, textSchema))
	tableSchema = &schemas.Schema{Type: schemas.TypeStruct, Name: "io.debezium.connector.schema.Table", Version: 1, Optional: true, Fields: []schemas.Field{
		schemas.Optional("defaultCharsetName", schemas.TypeString), listField("primaryKeyColumnNames", true, textSchema), listField("columns", false, columnSchema),
		schemas.Optional("comment", schemas.TypeString),
	}}
	changeSchema = namedSchema("schema.Change", schemas.Required("type", schemas.TypeString), schemas.Required("id", schemas.TypeString),
		schemas.Field{Name: "table", Schema: tableSchema})
)

func structOf(s *schemas.Schema, values ...any) *schemas.Struct {
	return &schemas.Struct{Schema: s, Values: values}
}

func (t *task) sendSchemaChange(ctx context.Context, about *envelope.Table, origin *envelope.Origin, ofIndex bool, text string, changes []any) error {
	blockSchema, block, err := t.Emit.SourceBlock(about, origin)
	if err != nil {
		return err
	}
	source, err := schemas.ParseJSON(blockSchema, block)
	if err != nil {
		return err
	}
	if ofIndex { // Debezium names no table in the event of an index.
		source.(*schemas.Struct).Values[blockSchema.Index("table")] = ""
	}
	key := namedSchema(t.kind+".SchemaChangeKey", schemas.Required("databaseName", schemas.TypeString))
	value := namedSchema(t.kind+".SchemaChangeValue", schemas.Field{Name: "source", Schema: blockSchema}, schemas.Required("ts_ms", schemas.TypeInt64),
		schemas.Optional("databaseName", schemas.TypeString), schemas.Optional("schemaName", schemas.TypeString), schemas.Optional("ddl", schemas.TypeString),
		listField("tableChanges", false, changeSchema))
	return t.Emit.SchemaChange(ctx, plugin.Payload{Schema: key, Tree: structOf(key, about.Database)},
		plugin.Payload{Schema: value, Tree: structOf(value, source, time.Now().UnixMilli(), about.Database, nil, text, changes)})
}

// describeChange returns an entry of an event's tableChanges.
func (t *task) describeChange(kind string, e ddl.Effect) *schemas.Struct {
	quote := func(name string) string { return `"` + strings.ReplaceAll(name, `"`, `""`) + `"` }
	id := quote(e.Name.Database) + "." + quote(e.Name.Table)
	if e.Table == nil {
		return structOf(changeSchema, kind, id, nil)
	}
	key, columns := []any{}, []any{}
	for _, name := range e.Table.Identity() {
		key = append(key, name)
	}
	for i := range e.Table.Columns {
		columns = append(columns, t.describeColumn(&e.Table.Columns[i], i))
	}
	return structOf(changeSchema, kind, id, structOf(tableSchema, nilIf(e.Table.Charset, ""), key, columns, nil))
}

// nilIf returns a value, or nil if the value equals none.
func nilIf[T comparable](value, none T) any {
	if value == none {
		return nil
	}
	return value
}

func (t *task) describeColumn(c *ddl.Column, index int) *schemas.Struct {
	var labels []any
	for _, label := range c.Labels {
		labels = append(labels, "'"+strings.ReplaceAll(label, "'", "''")+"'")
	}
	var enumValues, comment, given any
	if labels != nil {
		enumValues = labels
	}
	if t.comments {
		comment = nilIf(c.Comment, "")
	}
	switch c.Default.Form {
	case ddl.Now:
		given = "1970-01-01 00:00:00"
	case ddl.String, ddl.Number, ddl.BitDigits, ddl.HexDigits:
		given = c.Default.Text
	}
	d := declare(c)
	return structOf(columnSchema, c.Name, jdbcType(c), nil, d.TypeName, d.TypeName, nilIf(c.Charset, ""), nilIf(int32(d.Length), -1), nilIf(int32(d.Scale), -1),
		int32(index+1), !c.NotNull, c.AutoIncrement, c.AutoIncrement, comment, given, enumValues)
}
