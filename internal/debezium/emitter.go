package debezium

import (
	"context"
	"log/slog"
	"math/bits"
	"time"

	"github.com/google/uuid"

	"github.com/tailrace-cdc/tailrace/envelope"
	"github.com/tailrace-cdc/tailrace/internal/check"
	"github.com/tailrace-cdc/tailrace/internal/connect/plugin"
	"github.com/tailrace-cdc/tailrace/internal/connect/record"
	"github.com/tailrace-cdc/tailrace/internal/metrics"
	"github.com/tailrace-cdc/tailrace/schemas"
)

// Emitter turns what a source reads into Debezium's records, for one run.
type Emitter struct {
	settings *Settings
	out      plugin.Output
	// Replaying is set while the source reads again what an earlier run has sent. Records are then made and counted,
	// but not sent.
	Replaying bool
	counter   *metrics.StageCounter
	log       *slog.Logger
	options   envelope.EncoderOptions
	context   []record.Header
	metadata  metadataSchemas

	messages    *envelope.MessageEncoder
	transaction transaction
	message     plugin.Message
	// warnings counts how often each warning has occurred.
	warnings map[warning]uint
}

type warning struct{ text, table, column string }

// NewEmitter returns an emitter for a database of a kind, such as postgresql.
func NewEmitter(s *Settings, task plugin.Task, kind, database string) *Emitter {
	e := &Emitter{
		settings: s, out: task.Output, counter: task.Meter.StageCounter(metrics.KafkaStage), log: task.Logger,
		options: s.Records, metadata: newMetadataSchemas(s.Records.Release), warnings: map[warning]uint{},
	}
	e.options.Strict, e.options.ReplaceNulls = !task.Schemaless, task.FillsDefaults
	e.options.NullSnapshotMark = !task.FillsDefaults && !task.MarksStreamed
	if s.transactions {
		e.options.Transaction = e.transaction.appendBlock
	}
	e.messages = envelope.NewMessageEncoder(database, e.options)
	if s.contextHeaders {
		text := &schemas.Schema{Type: schemas.TypeString}
		for _, h := range [][2]string{{"connectorLogicalName", s.Records.Name}, {"taskId", "0"}, {"connectorName", kind}, {"runId", uuid.NewString()}} {
			e.context = append(e.context, record.Header{Name: "__debezium.context." + h[0], Datum: record.Datum{Schema: text, Value: h[1]}})
		}
	}
	return e
}

func (e *Emitter) send(ctx context.Context, m *plugin.Message) error {
	if e.Replaying {
		return nil
	}
	return e.out.Send(ctx, m)
}

// WarnOnce logs a warning about a table or one of its columns, unless this run has already logged it. The fix and the
// column may be empty.
func (e *Emitter) WarnOnce(text, fix string, t *envelope.Table, column string) {
	w := warning{text, t.String(), column}
	if e.warnings[w]++; e.warnings[w] > 1 {
		return
	}
	attributes := []any{"table", w.table}
	if column != "" {
		attributes = append(attributes, "column", column)
	}
	if fix != "" {
		attributes = append(attributes, "fix", fix)
	}
	e.log.Warn(text, attributes...)
}

// WarnOfTruncate warns of a TRUNCATE that is skipped only because that is Debezium's default.
func (e *Emitter) WarnOfTruncate(t *envelope.Table) {
	if !e.settings.choseOperations {
		e.WarnOnce("a TRUNCATE is not sent, so consumers keep the table's rows",
			"set skipped.operations to none to send them, or to t to accept that", t, "")
	}
}

// Change sends the records of a change.
func (e *Emitter) Change(ctx context.Context, t *Table, c *envelope.Change) error {
	if e.transaction.open {
		e.transaction.collection = t.String()
	}
	if !e.Replaying {
		e.counter.Change(c)
	}
	now := time.Now()
	records := t.Encoder.Encode(c, now)
	if losses := t.Encoder.Losses(); len(losses) > 0 && len(records) > 0 {
		if send, err := e.handleLosses(losses, c); !send {
			return err
		}
	}
	keySchema, valueSchema := t.Encoder.Schemas()
	defaulted, m := t.keyDefaults, &e.message
	for i := range records {
		r := &records[i]
		*m = plugin.Message{Topic: t.topic, Partition: record.AnyPartition, Context: e.context, Exact: r.Exact, Time: now, About: c}
		if r.Key != nil {
			m.Key = plugin.Payload{Schema: keySchema, JSON: r.Key, Defaulted: defaulted}
		}
		if r.Value != nil {
			m.Value = plugin.Payload{Schema: valueSchema, JSON: r.Value, Defaulted: !e.options.ReplaceNulls}
		}
		if r.NewKey != nil {
			m.Header.Name, m.Header.Payload = "__debezium.newkey", plugin.Payload{Schema: keySchema, JSON: r.NewKey, Defaulted: defaulted}
		} else if r.OldKey != nil {
			m.Header.Name, m.Header.Payload = "__debezium.oldkey", plugin.Payload{Schema: keySchema, JSON: r.OldKey, Defaulted: defaulted}
		}
		if err := e.send(ctx, m); err != nil {
			return err
		}
	}
	return nil
}

// Stored tells the metrics that every change so far is durable.
func (e *Emitter) Stored() { e.counter.Stored() }

// handleLosses decides whether a change is sent although its records lack some of its values.
func (e *Emitter) handleLosses(losses []envelope.Loss, c *envelope.Change) (send bool, err error) {
	for _, loss := range losses {
		column := c.Table.Columns[loss.Column]
		problem := check.Errorf("%s: the value of column %s does not fit its schema", c, column.Name).
			WithFix("%s", fixForLoss(column.Type, loss))
		switch fatal := loss.Misleading || e.settings.failOnLoss; {
		case fatal && e.settings.skipMisleading:
			e.log.Warn("a change is skipped, as event.processing.failure.handling.mode asks", "cause", problem)
			return false, nil
		case fatal:
			return false, problem
		}
		// A column may lose every value, so the warnings about it become ever rarer.
		w := warning{table: c.Table.String(), column: column.Name}
		if e.warnings[w]++; bits.OnesCount(e.warnings[w]) == 1 {
			e.log.Warn("null is written in place of a value; see the record's header "+envelope.ExactHeader,
				"cause", problem, "times", e.warnings[w])
		}
	}
	return true, nil
}

func fixForLoss(t envelope.Type, loss envelope.Loss) string {
	switch {
	case loss.Absent:
		return "the log lacks the value, which REPLICA IDENTITY FULL would fix"
	case t.Kind == envelope.Decimal && !t.Array:
		return "decimal.handling.mode=string carries every number"
	case t.Kind == envelope.Interval && t.Native == "time":
		return "time.precision.mode=adaptive_time_microseconds carries every TIME"
	case t.Kind == envelope.Interval && !t.Array:
		return "interval.handling.mode=string carries every finite interval"
	case t.Kind == envelope.Timestamp && !t.Array:
		return "time.precision.mode=isostring carries every timestamp"
	case t.Array:
		return "only JSON without schemas or transforms carries several dimensions, and NULL among enums; or put the column in column.exclude.list"
	default:
		return "put the column in column.exclude.list"
	}
}

// LogicalMessage sends a message that an application has written to the log.
func (e *Emitter) LogicalMessage(ctx context.Context, prefix, content []byte, origin *envelope.Origin) error {
	e.transaction.collection = "LOGICAL_DECODING_MESSAGE"
	r := e.messages.Encode(prefix, content, origin, time.Now())
	keySchema, valueSchema := e.messages.Schemas()
	return e.send(ctx, &plugin.Message{
		Topic: e.settings.Records.Name + ".message", Partition: record.AnyPartition,
		Key: plugin.Payload{Schema: keySchema, JSON: r.Key}, Value: plugin.Payload{Schema: valueSchema, JSON: r.Value, Defaulted: !e.options.ReplaceNulls},
	})
}

// SourceBlock returns the schema and the JSON of a record's source block.
func (e *Emitter) SourceBlock(t *envelope.Table, origin *envelope.Origin) (*schemas.Schema, []byte, error) {
	return envelope.SourceBlock(t, e.options, origin)
}

// SchemaChange sends a record to the schema-change topic.
func (e *Emitter) SchemaChange(ctx context.Context, key, value plugin.Payload) error {
	return e.send(ctx, &plugin.Message{Topic: e.settings.Records.Name, Key: key, Value: value, Context: e.context})
}

// heartbeat sends a record to the heartbeat topic.
func (e *Emitter) heartbeat(ctx context.Context) error {
	return e.send(ctx, &plugin.Message{
		Topic: e.settings.naming.heartbeat,
		Key:   structPayload(e.metadata.heartbeatKey, e.settings.Records.Name), Value: structPayload(e.metadata.heartbeat, time.Now().UnixMilli()),
	})
}
