package kafka

import (
	"context"
	"maps"
	"slices"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/tailrace-cdc/tailrace/envelope"
	"github.com/tailrace-cdc/tailrace/internal/kafka"
	"github.com/tailrace-cdc/tailrace/internal/kafka/control"
	"github.com/tailrace-cdc/tailrace/internal/retry"
	"github.com/tailrace-cdc/tailrace/schemas"
)

// A version is one version of a table, with what the sink has prepared for writing its changes.
type version struct {
	*envelope.Table
	offset int64 // of the table's record on the control topic, unless the table is Unmirrored
	topic  topic
	// The following fields are nil until the version has a change.
	serializer *serializer
	context    []kgo.RecordHeader // the headers that every record has
	// avroEntries has the offset of the entry for each Avro schema that the version's records have had.
	avroEntries map[*avroSchema]int64
}

type topic struct {
	name     string
	maxBytes int
}

// topic returns a topic and its size limit, and creates the topic if it does not exist.
func (s *Sink) topic(ctx context.Context, name string) (topic, error) {
	if _, known := s.limits.Load(name); !known {
		limit, err := kafka.EnsureTopic(ctx, s.client, kafka.Topic{Name: name, Partitions: -1})
		if err != nil {
			return topic{}, err
		}
		s.limits.Store(name, min(limit, kafka.MaxRecordBytes))
	}
	return topic{name, int(s.batchLimit(name))}, nil
}

// announce puts a version on the control topic, if it is not there yet.
func (s *Sink) announce(ctx context.Context, t *envelope.Table) (v *version, err error) {
	if v = s.versions[t]; v != nil {
		return v, nil
	}
	v = &version{Table: t}
	if t.Status != envelope.Unmirrored {
		if v.offset, err = s.control.AppendTable(ctx, t); err != nil {
			return nil, err
		}
	}
	s.versions[t] = v
	return v, nil
}

// compile prepares a version of a table for its changes. It fails, before it writes anything, for a table that cannot
// be encoded.
func (s *Sink) compile(ctx context.Context, t *envelope.Table) (*version, error) {
	serializer, err := s.newSerializer(t)
	if err != nil {
		return nil, err
	}
	v, err := s.announce(ctx, t)
	if err != nil {
		return nil, err
	}
	if v.topic, err = s.topic(ctx, control.DataTopic(s.cfg.Prefix, t)); err != nil {
		return nil, err
	}
	v.serializer, v.avroEntries, v.context = serializer, map[*avroSchema]int64{}, []kgo.RecordHeader{
		{Key: "__debezium.context.connectorLogicalName", Value: []byte(s.cfg.Prefix)},
		{Key: "__debezium.context.taskId", Value: []byte("0")},
		{Key: "__debezium.context.connectorName", Value: []byte(t.ConnectorName())},
		{Key: "__debezium.context.runId", Value: s.runID},
	}
	return v, nil
}

// serialize converts a record of a version to the topics' format. It returns the offset of the control topic's entry
// with which the record is read back.
func (s *Sink) serialize(ctx context.Context, v *version, r *envelope.Record) (entry int64, err error) {
	schema, err := v.serializer.serialize(ctx, r)
	if concernsOneTable(err) {
		// Admit got no answer, or another one. The next session asks again, and can then quarantine the table.
		err = retry.Transient(err)
	}
	if err != nil || schema == nil || r.Residue == nil {
		return v.offset, err
	}
	entry, known := v.avroEntries[schema]
	if known {
		return entry, nil
	}
	if schema.because != "" {
		s.cfg.Logger.WarnContext(ctx, "records get a schema in which every column is optional", "table", v.String(), "because", schema.because)
	}
	rows, err := schema.rows()
	if err != nil {
		return 0, err
	}
	if entry, err = s.control.AppendAvroTable(ctx, v.Table, &control.Avro{Schema: rows, Fields: v.serializer.fields}); err == nil {
		v.avroEntries[schema] = entry
	}
	return entry, err
}

// list stores the list of the open checkpoint's tables. Each table that is Following gets its topic, even if it has no
// rows.
func (s *Sink) list(ctx context.Context, tables []*envelope.Table) (err error) {
	offsets, unchanged := make([]int64, len(tables)), map[string]bool{}
	for i, t := range tables {
		unchanged[t.ID] = slices.Contains(s.listed, t)
		v, err := s.announce(ctx, t)
		if err == nil && t.Status == envelope.Following {
			_, err = s.topic(ctx, control.DataTopic(s.cfg.Prefix, t))
		}
		if err != nil {
			return err
		}
		offsets[i] = v.offset
	}
	maps.DeleteFunc(s.versions, func(t *envelope.Table, _ *version) bool { return !unchanged[t.ID] && !slices.Contains(tables, t) })
	if !slices.ContainsFunc(tables, func(t *envelope.Table) bool { return t.Status == envelope.Incoming }) {
		s.superseded.reset()
	}
	s.listed = tables
	s.checkpoint.TablesAt, err = s.control.AppendList(ctx, offsets)
	return err
}

// keyHeader converts a key's JSON to the text of Connect's header converter, which is nearly JSON. A key that does not
// match its schema stays JSON.
func (v *version) keyHeader(key []byte) []byte {
	schema, _ := v.serializer.encoder.Schemas()
	value, err := schemas.ParseJSON(schema, key)
	if err != nil {
		return key
	}
	return schemas.AppendHeaderText(nil, schema, value)
}
