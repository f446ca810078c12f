package task

import (
	"cmp"
	"context"
	"fmt"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/tailrace-cdc/tailrace/envelope"
	"github.com/tailrace-cdc/tailrace/internal/cache"
	"github.com/tailrace-cdc/tailrace/internal/connect/converter"
	"github.com/tailrace-cdc/tailrace/internal/connect/plugin"
	"github.com/tailrace-cdc/tailrace/internal/connect/record"
	"github.com/tailrace-cdc/tailrace/internal/kafka"
	"github.com/tailrace-cdc/tailrace/schemas"
)

// serializer passes messages through a connector's transforms and converters. Unless one of them needs a message as a
// tree, its JSON is only copied.
type serializer struct {
	*sourceConnector
	pool     *kafka.RecordPool
	buf      []byte
	routes   cache.Cache[string, string]
	contexts cache.Cache[string, []kgo.RecordHeader] // by topic
}

// serialize turns a message into a Kafka record. It returns nil if a transform drops the message.
func (s *serializer) serialize(ctx context.Context, m *plugin.Message) (*kafka.PooledRecord, error) {
	if !s.chain.RoutesOnly() {
		return s.transform(ctx, m)
	}
	topic, err := s.routes.Get(m.Topic, func() (string, error) {
		routed := record.Record{Topic: m.Topic}
		_, err := s.chain.Apply(&routed)
		return routed.Topic, err
	})
	if err != nil {
		return nil, err
	}
	r, err := s.newRecord(ctx, topic, m.Partition, &m.Key, &m.Value)
	r.Timestamp = m.Time
	if err == nil && m.Header.Name != "" {
		err = s.addHeader(ctx, r, m.Header.Name, &m.Header.Payload)
	}
	if err == nil && m.Exact != nil {
		err = s.addHeader(ctx, r, envelope.ExactHeader, asPayload(exactHeader(m).Datum))
	}
	if err != nil || m.Context == nil {
		return r, err
	}
	headers, err := s.contexts.Get(topic, func() ([]kgo.RecordHeader, error) {
		kept := &kafka.PooledRecord{Record: kgo.Record{Topic: topic}, Bytes: []byte{}}
		err := s.addHeaders(ctx, kept, m.Context)
		return kept.Headers, err
	})
	if r.Headers == nil {
		r.Headers = headers
	} else {
		r.AddHeaders(headers...)
	}
	return r, err
}

func (s *serializer) transform(ctx context.Context, m *plugin.Message) (*kafka.PooledRecord, error) {
	key, keyErr := m.Key.Datum()
	value, valueErr := m.Value.Datum()
	header, headerErr := m.Header.Datum()
	if err := cmp.Or(keyErr, valueErr, headerErr); err != nil {
		return nil, err
	}
	tree := record.Record{Topic: m.Topic, Partition: m.Partition, Key: key, Value: value}
	if m.Header.Name != "" {
		tree.Headers = []record.Header{{Name: m.Header.Name, Datum: header}}
	}
	if m.Exact != nil {
		tree.Headers = append(tree.Headers, exactHeader(m))
	}
	tree.Headers = append(tree.Headers, m.Context...)
	if keep, err := s.chain.Apply(&tree); !keep || err != nil {
		return nil, err
	}
	r, err := s.newRecord(ctx, tree.Topic, tree.Partition, asPayload(tree.Key), asPayload(tree.Value))
	if err != nil {
		return nil, err
	}
	r.Timestamp = tree.Timestamp
	return r, s.addHeaders(ctx, r, tree.Headers)
}

var textSchema = &schemas.Schema{Type: schemas.TypeString}

func exactHeader(m *plugin.Message) record.Header {
	return record.Header{Name: envelope.ExactHeader, Datum: record.Datum{Schema: textSchema, Value: string(m.Exact)}}
}

func asPayload(d record.Datum) *plugin.Payload {
	return &plugin.Payload{Schema: d.Schema, Tree: d.Value}
}

func (s *serializer) newRecord(ctx context.Context, topic string, partition int32, key, value *plugin.Payload) (r *kafka.PooledRecord, err error) {
	r = s.pool.Get()
	r.Topic, r.Partition = topic, partition
	if r.Key, err = s.convert(ctx, converter.Key, r, key); err == nil {
		r.Value, err = s.convert(ctx, converter.Value, r, value)
	}
	return r, err
}

func (s *serializer) addHeaders(ctx context.Context, r *kafka.PooledRecord, headers []record.Header) error {
	for _, h := range headers {
		if err := s.addHeader(ctx, r, h.Name, asPayload(h.Datum)); err != nil {
			return err
		}
	}
	return nil
}

func (s *serializer) addHeader(ctx context.Context, r *kafka.PooledRecord, name string, p *plugin.Payload) error {
	value, err := s.convert(ctx, converter.Header, r, p)
	r.AddHeaders(kgo.RecordHeader{Key: name, Value: value})
	return err
}

// convert serializes a key, value or header. The result is nil, or points into the record's buffer.
func (s *serializer) convert(ctx context.Context, role converter.Role, r *kafka.PooledRecord, p *plugin.Payload) ([]byte, error) {
	if verbatim, ok := s.converters[role].(converter.Verbatim); ok && p.JSON != nil && (!p.Defaulted || !converter.NullsOf(s.converters[role]).Replaced) {
		if extended, ok := verbatim.AppendPayload(r.Bytes, p.Schema, p.JSON); ok {
			return r.Keep(extended), nil
		}
	}
	datum, err := p.Datum()
	var converted []byte
	if err == nil {
		converted, err = s.converters[role].Append(ctx, s.buf[:0], r.Topic, datum)
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", converterKeys[role], err)
	}
	if converted != nil {
		s.buf = converted
	}
	return r.Clone(converted), nil
}
