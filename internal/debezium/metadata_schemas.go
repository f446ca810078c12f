package debezium

import (
	"github.com/tailrace-cdc/tailrace/envelope"
	"github.com/tailrace-cdc/tailrace/internal/connect/plugin"
	"github.com/tailrace-cdc/tailrace/schemas"
)

// metadataSchemas are the schemas of heartbeats, transaction metadata and notifications.
type metadataSchemas struct {
	heartbeatKey, heartbeat                 *schemas.Schema
	transactionKey, transaction, collection *schemas.Schema
	notificationKey, notification           *schemas.Schema
}

func newMetadataSchemas(release envelope.Release) metadataSchemas {
	text := func(name string) schemas.Field { return schemas.Required(name, schemas.TypeString) }
	number := func(name string) schemas.Field { return schemas.Required(name, schemas.TypeInt64) }
	named := func(name string, fields ...schemas.Field) *schemas.Schema {
		s := &schemas.Schema{Type: schemas.TypeStruct, Name: "io.debezium.connector.common." + name, Fields: fields}
		if release.Since(2, 0) {
			s.Version = 1
		}
		return s
	}
	collection := &schemas.Schema{Type: schemas.TypeStruct, Fields: []schemas.Field{text("data_collection"), number("event_count")}}
	s := metadataSchemas{
		heartbeatKey:   named("ServerNameKey", text("serverName")),
		heartbeat:      named("Heartbeat", number("ts_ms")),
		transactionKey: named("TransactionMetadataKey", text("id")),
		transaction: named("TransactionMetadataValue", text("status"), text("id"), schemas.Optional("event_count", schemas.TypeInt64),
			schemas.Field{Name: "data_collections", Schema: &schemas.Schema{Type: schemas.TypeArray, Optional: true, Value: collection}}),
		collection:      collection,
		notificationKey: named("NotificationKey", text("id")),
		notification: named("Notification", text("id"), text("type"), text("aggregate_type"),
			schemas.Field{Name: "additional_data", Schema: &schemas.Schema{Type: schemas.TypeMap, Optional: true, Key: text("").Schema, Value: text("").Schema}},
			number("timestamp")),
	}
	if release.Since(2, 0) {
		collection.Optional, collection.Name, collection.Version = true, "event.collection", 1
		s.transaction.Fields = append(s.transaction.Fields, number("ts_ms"))
	}
	return s
}

func structPayload(s *schemas.Schema, values ...any) plugin.Payload {
	return plugin.Payload{Schema: s, Tree: &schemas.Struct{Schema: s, Values: values}}
}
