// Package offsets keeps connectors' positions where Kafka Connect keeps them,
// and in its formats: a topic, or a standalone worker's file.
package offsets

import (
	"context"
	"encoding/json"

	"github.com/tailrace-cdc/tailrace/schemas"
)

// Store holds an offset, as JSON, under each key. It is safe for concurrent use.
type Store interface {
	// Load returns every connector's offsets.
	Load(ctx context.Context) (map[string][]byte, error)
	// Save returns once the offset is durable. For nil, it removes the key.
	Save(ctx context.Context, key, offset []byte) error
}

// Key returns the key of a connector's partition. The partition must be compact JSON, since Connect compares keys as
// bytes.
func Key(connector string, partition []byte) []byte {
	key := schemas.AppendJSONString([]byte("["), []byte(connector))
	return append(append(append(key, ','), partition...), ']')
}

// Partition returns the only source partition that a Debezium connector has.
func Partition(topicPrefix string) []byte {
	return append(schemas.AppendJSONString([]byte(`{"server":`), []byte(topicPrefix)), '}')
}

// SplitKey undoes Key. It returns "" for a key of another form.
func SplitKey(key []byte) (connector string, partition json.RawMessage) {
	if json.Unmarshal(key, &[]any{&connector, &partition}) != nil || partition == nil {
		return "", nil
	}
	return connector, partition
}
