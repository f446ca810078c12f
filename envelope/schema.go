package envelope

import (
	"strings"

	"github.com/tailrace-cdc/tailrace/schemas"
)

// logical returns the schema of one of Debezium's own types.
func logical(t schemas.Type, name string, fields ...schemas.Field) schemas.Schema {
	return schemas.Schema{Type: t, Name: "io.debezium." + name, Version: 1, Fields: fields}
}

func enumSchema(labels []string) schemas.Schema {
	schema := logical(schemas.TypeString, "data.Enum")
	schema.Parameters = []schemas.Parameter{{Name: "allowed", Value: strings.Join(labels, ",")}}
	return schema
}

func mapSchema(key, value schemas.Type) schemas.Schema {
	return schemas.Schema{Type: schemas.TypeMap, Key: &schemas.Schema{Type: key}, Value: &schemas.Schema{Type: value}}
}

// transactionField describes an envelope's transaction block.
func transactionField(r Release) schemas.Field {
	s := &schemas.Schema{Type: schemas.TypeStruct, Optional: true, Fields: []schemas.Field{
		schemas.Required("id", schemas.TypeString), schemas.Required("total_order", schemas.TypeInt64),
		schemas.Required("data_collection_order", schemas.TypeInt64),
	}}
	if r.Since(2, 0) {
		s.Name, s.Version = "event.block", 1
	}
	return schemas.Field{Name: "transaction", Schema: s}
}
