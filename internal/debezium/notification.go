package debezium

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"github.com/google/uuid"

	"github.com/tailrace-cdc/tailrace/internal/connect/plugin"
	"github.com/tailrace-cdc/tailrace/internal/connect/record"
	"github.com/tailrace-cdc/tailrace/internal/java"
	"github.com/tailrace-cdc/tailrace/schemas"
)

// Notifier sends the notifications about one snapshot.
type Notifier struct {
	emitter       *Emitter
	aggregate, id string
}

// initialNotifier returns the Notifier of an initial or a blocking snapshot.
func (e *Emitter) initialNotifier() Notifier { return Notifier{e, "Initial Snapshot", ""} }

// IncrementalNotifier returns the Notifier of the incremental snapshot that a signal asked for.
func (e *Emitter) IncrementalNotifier(signalID string) Notifier {
	return Notifier{e, "Incremental Snapshot", signalID}
}

// laterDetails are the notification types and details that Debezium 2.7 does not have.
var laterDetails = strings.Fields("DATA_COLLECTIONS_RESOLVED total_rows total_chunks chunk_index")

// Notify sends a notification of a type, such as STARTED. The details are names and values in turn.
func (n Notifier) Notify(ctx context.Context, kind string, details ...string) error {
	e, s := n.emitter, n.emitter.settings
	later := func(name string) bool { return !s.Records.Release.Since(3, 7) && slices.Contains(laterDetails, name) }
	if later(kind) {
		return nil
	}
	var data schemas.Map
	for pair := range slices.Chunk(details, 2) {
		if !later(pair[0]) {
			data = append(data, schemas.Entry{Key: pair[0], Value: pair[1]})
		}
	}
	if s.logNotifications {
		e.log.InfoContext(ctx, "notification", "aggregate_type", n.aggregate, "type", kind, "additional_data", details)
	}
	if s.notificationTopic == "" {
		return nil
	}

	// Debezium copies a hash map of the details into one that is just large enough, and then adds the name.
	java.HashOrder(data, func(entry schemas.Entry) string { return entry.Key.(string) })
	buckets := 16
	if len(data) > 0 {
		for buckets = 1; buckets < len(data)*4/3+1; {
			buckets *= 2
		}
	}
	data = append(data, schemas.Entry{Key: "connector_name", Value: s.Records.Name})
	java.BucketOrder(data, buckets, func(entry schemas.Entry) int32 { return java.StringHash(entry.Key.(string)) })
	id := cmp.Or(n.id, uuid.NewString())
	return e.send(ctx, &plugin.Message{
		Topic: s.notificationTopic, Partition: record.AnyPartition,
		Key: structPayload(e.metadata.notificationKey, id), Value: structPayload(e.metadata.notification, id, kind, n.aggregate, data, time.Now().UnixMilli()),
	})
}
