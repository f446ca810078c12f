package debezium

import (
	"log/slog"
	"time"

	"github.com/tailrace-cdc/tailrace/internal/check"
	"github.com/tailrace-cdc/tailrace/internal/connect/record"
	"github.com/tailrace-cdc/tailrace/internal/connect/transform/smt"
	"github.com/tailrace-cdc/tailrace/schemas"
)

// outbox turns a row inserted into an outbox table into the event that it holds.
type outbox struct {
	id, payload, timestamp, route column
	// keys holds the key's column, and optionally a second column to use when the first is null.
	keys           []column
	rename         smt.Rename
	placements     []placement
	skipsMissing   bool
	onUpdate       string
	emptyTombstone bool
	nulls          smt.Nulls
	// expander is nil if the payload stays a string. wrapper is nil if the payload is the record's whole value.
	expander *expander
	wrapper  *outboxWrapper
}

func (o *outbox) apply(r *record.Record) error {
	if r.Value.Value == nil {
		return smt.ErrDrop
	}
	envelope := envelopeOf(r)
	if envelope == nil {
		return nil
	}
	if operation(envelope) == "u" {
		return o.handleUpdate(r.Topic)
	}
	row := nestedStruct(envelope, "after")
	if row == nil {
		return smt.ErrDrop
	}

	route, err := o.routeOf(row)
	if err != nil {
		return err
	}
	if r.Key, err = o.keyOf(row); err != nil {
		return err
	}
	if r.Timestamp, err = o.timestampOf(envelope, row); err != nil {
		return err
	}
	extraFields, err := o.applyPlacements(r, row)
	if err != nil {
		return err
	}
	if r.Value, err = o.payloadOf(row, r.Topic); err != nil {
		return err
	}
	if text, isText := r.Value.Value.(string); o.emptyTombstone && (r.Value.Value == nil || isText && isBlank(text)) {
		r.Value = record.Datum{}
	} else if o.wrapper != nil {
		if r.Value, err = o.wrapper.wrap(r.Value, extraFields, row, route); err != nil {
			return err
		}
	}
	r.Topic, _, err = o.rename(route)
	return err
}

// handleUpdate fails on an update of an outbox row, or logs and drops the update, as table.op.invalid.behavior says.
func (o *outbox) handleUpdate(topic string) error {
	const skipped, fix = "skipping an update of an outbox row", "insert a new row for each event"
	switch o.onUpdate {
	case "fatal":
		return check.Errorf("an outbox row was updated").
			WithFix("%s, or set table.op.invalid.behavior=warn to skip updates", fix)
	case "error":
		slog.Error(skipped, "topic", topic, "fix", fix)
	default:
		slog.Warn(skipped, "topic", topic, "fix", fix)
	}
	return smt.ErrDrop
}

func (o *outbox) routeOf(row *schemas.Struct) (string, error) {
	v, err := o.route.readAs(row, schemas.TypeString)
	route, ok := v.(string)
	if err == nil && !ok {
		err = check.Errorf("field %q is null, so the event has no topic", o.route.name).
			WithFix("make the column NOT NULL, or name another in %s", o.route.option)
	}
	return route, err
}

func (o *outbox) keyOf(row *schemas.Struct) (record.Datum, error) {
	key, err := o.keys[0].read(row, o.nulls)
	if key.Value == nil && len(o.keys) > 1 {
		key.Value = o.nulls.Field(row, o.keys[1].name).Value
	}
	return key, err
}

func (o *outbox) timestampOf(envelope, row *schemas.Struct) (time.Time, error) {
	if o.timestamp.name != "" {
		field := smt.KeepNulls.Field(row, o.timestamp.name)
		if field.Schema == nil {
			return time.Time{}, smt.MissingFieldError(o.timestamp.option, o.timestamp.name, row.Schema)
		}
		unit, known := timestampUnits[field.Schema.Name]
		if n, ok := field.Value.(int64); ok && known {
			return time.UnixMilli(n / int64(time.Millisecond/unit)).UTC(), nil
		} else if field.Value != nil {
			return time.Time{}, check.Errorf("field %q cannot be a record's timestamp", o.timestamp.name).
				WithFix("name a timestamp without time zone in %s, and leave time.precision.mode adaptive", o.timestamp.option)
		}
	}
	if millis, ok := smt.KeepNulls.Field(envelope, "ts_ms").Value.(int64); ok {
		return time.UnixMilli(millis).UTC(), nil
	}
	return time.Time{}, nil
}

// applyPlacements sets the record's headers and partition, and returns the fields that go into the value beside the
// payload.
func (o *outbox) applyPlacements(r *record.Record, row *schemas.Struct) (extraFields []record.Header, _ error) {
	id, err := o.id.read(row, o.nulls)
	if err != nil {
		return nil, err
	}
	smt.AddHeader(r, "id", id)
	r.Partition = record.AnyPartition
	for _, p := range o.placements {
		switch field, err := p.read(row, o.nulls); {
		case err != nil && o.skipsMissing:
		case err != nil:
			return nil, err
		case p.place == "header":
			smt.AddHeader(r, p.alias, field)
		case p.place == "envelope":
			extraFields = append(extraFields, record.Header{Name: p.alias, Datum: field})
		default:
			v, err := p.readAs(row, schemas.TypeInt32)
			if err != nil {
				return nil, err
			}
			if partition, ok := v.(int32); ok {
				r.Partition = partition
				if partition < 0 {
					return nil, check.Errorf("field %q is negative", p.name).
						WithFix("store a partition number in that column, or null to let the producer choose")
				}
			}
		}
	}
	return extraFields, nil
}

// payloadOf returns the row's payload, expanded into a struct if that is configured. Like Debezium, it leaves a
// payload unchanged if the payload cannot be expanded.
func (o *outbox) payloadOf(row *schemas.Struct, topic string) (record.Datum, error) {
	payload, err := o.payload.read(row, o.nulls)
	if err != nil || o.expander == nil || payload.Value == nil {
		return payload, err
	}
	text, _ := payload.Value.(string)
	expanded, cause := o.expander.expand(o.payload.name, []byte(text))
	if cause != nil {
		slog.Warn("leaving an outbox payload unexpanded", "topic", topic, "field", o.payload.name, "cause", cause)
		return payload, nil
	}
	return smt.Datum(expanded), nil
}
