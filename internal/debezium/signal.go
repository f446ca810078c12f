package debezium

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/tailrace-cdc/tailrace/internal/check"
	"github.com/tailrace-cdc/tailrace/internal/java"
	"github.com/tailrace-cdc/tailrace/internal/properties"
)

// SignalSettings say where signals come from, and how they are acted on.
type SignalSettings struct {
	// Tables are the signal tables. The first also gets the watermarks of incremental snapshots.
	Tables []TableName
	// FromTables is false if the signal tables are only written to.
	FromTables bool
	ChunkRows  int
	// DeletesWatermarks closes a window by deleting the row that opened it.
	DeletesWatermarks bool

	kafka        *kafkaSettings
	file         string
	fileInterval time.Duration
}

func readSignalSettings(v properties.Values) SignalSettings {
	s := SignalSettings{
		ChunkRows:         v.AtLeast("incremental.snapshot.chunk.size", 1),
		DeletesWatermarks: v.Text("incremental.snapshot.watermarking.strategy") == "insert_delete",
		fileInterval:      v.Millis("signal.poll.interval.ms"),
	}
	for _, listed := range v.List("signal.data.collection") {
		name, ok := ParseTableName(listed)
		if !ok {
			v.Fail("signal.data.collection", "is %.200q", listed).WithFix("write SCHEMA.TABLE")
		}
		s.Tables = append(s.Tables, name)
	}
	for _, channel := range v.List("signal.enabled.channels") {
		switch channel {
		case "source":
			s.FromTables = true
		case "kafka":
			s.kafka = readKafkaSettings(v)
		case "file":
			s.file = v.Text("signal.file")
		default:
			v.Warn("signal.enabled.channels", "signals are not received over jmx").WithFix("use source, kafka or file")
		}
	}
	return s
}

// IsTable reports whether a table is a signal table.
func (s *SignalSettings) IsTable(t TableName) bool {
	return slices.ContainsFunc(s.Tables, func(name TableName) bool { return strings.EqualFold(name.String(), t.String()) })
}

// Enabled reports whether a signal can arrive at all.
func (s *SignalSettings) Enabled() bool {
	return (s.FromTables && len(s.Tables) > 0) || s.kafka != nil || s.file != ""
}

// Signal is a request to a running connector.
type Signal struct {
	ID   string `json:"id"`
	Type string `json:"type"`
	Data struct {
		Type        string      `json:"type"`
		Collections []string    `json:"data-collections"`
		Conditions  []condition `json:"additional-conditions"`
		// Condition is the old way to filter every table.
		Condition    string `json:"additional-condition"`
		SurrogateKey string `json:"surrogate-key"`
		Message      string `json:"message"`
	} `json:"data"`
}

type condition struct {
	Collection string `json:"data-collection"`
	Filter     string `json:"filter"`
}

// ParseSignal reads the three columns of a signal table's row.
func ParseSignal(id, kind, data []byte) (s Signal, err error) {
	s.ID, s.Type = string(id), strings.TrimSpace(string(kind))
	if len(strings.TrimSpace(string(data))) > 0 {
		err = unmarshal(data, &s.Data)
	}
	return s, err
}

// unmarshal is json.Unmarshal with an error for a value of the wrong type that speaks of JSON's types, and not of Go's.
func unmarshal(text []byte, into any) error {
	err := json.Unmarshal(text, into)
	wrong, ok := errors.AsType[*json.UnmarshalTypeError](err)
	if !ok {
		return err
	}
	wanted := map[reflect.Kind]string{reflect.Slice: "an array", reflect.String: "a string"}[wrong.Type.Kind()]
	return fmt.Errorf("%s has a JSON %s where %s belongs", cmp.Or(wrong.Field, "it"), wrong.Value, cmp.Or(wanted, "an object"))
}

// Blocking reports whether the signal asks for a blocking snapshot, during which streaming pauses.
func (s Signal) Blocking() (bool, error) {
	switch kind := strings.ToLower(s.Data.Type); {
	case len(s.Data.Collections) == 0:
		return false, errors.New("its data has no data-collections")
	case kind != "" && kind != "incremental" && kind != "blocking":
		return false, check.Errorf("its type is %.80q", s.Data.Type).WithFix("choose incremental or blocking")
	default:
		return kind == "blocking", nil
	}
}

// SnapshotRequest returns what a blocking snapshot is to read. The filters of such a signal are whole queries.
func (s Signal) SnapshotRequest() (r SnapshotRequest, err error) {
	r.Queries = map[TableName]string{}
	for _, c := range s.Data.Conditions {
		name, ok := ParseTableName(c.Collection)
		if !ok {
			return r, check.Errorf("it has a condition for %.200q", c.Collection).WithFix("write SCHEMA.TABLE")
		}
		r.Queries[name] = statement(c.Filter)
	}
	for _, collection := range s.Data.Collections {
		if name, ok := ParseTableName(collection); ok && strings.Contains(collection, `"`) {
			collection = `\Q` + strings.ReplaceAll(name.String(), ",", `\,`) + `\E`
		}
		patterns, err := CompilePatterns(collection)
		if err != nil || patterns == nil {
			return r, fmt.Errorf("its data-collections has %.200q, which is no pattern", collection)
		}
		r.Tables = append(r.Tables, patterns...)
	}
	return r, nil
}

// Select returns the tables that data-collections names, in its order. An item that matches no known table is taken as
// a table's name.
func (s Signal) Select(known []TableName) (selected []TableName, err error) {
	var m Matcher
	for _, collection := range s.Data.Collections {
		var found []TableName
		if pattern, err := java.Compile(strings.TrimSpace(collection)); err == nil {
			found = slices.DeleteFunc(slices.Clone(known), func(t TableName) bool { return !m.Any(Patterns{pattern}, t.String()) })
		}
		if name, ok := ParseTableName(collection); ok && len(found) == 0 {
			found = []TableName{name}
		} else if len(found) == 0 {
			return nil, check.Errorf("its data-collections has %.200q, which names no captured table", collection).WithFix("write SCHEMA.TABLE")
		}
		for _, name := range found {
			if !slices.Contains(selected, name) {
				selected = append(selected, name)
			}
		}
	}
	return selected, m.Err
}

// Filter returns the condition on the rows of an incremental snapshot of a table, or "".
func (s Signal) Filter(t TableName) (string, error) {
	var m Matcher
	for _, c := range s.Data.Conditions {
		pattern, err := java.CompileFold(c.Collection)
		if name, _ := ParseTableName(c.Collection); name == t || (err == nil && m.Any(Patterns{pattern}, t.String())) {
			return c.Filter, m.Err
		}
	}
	return s.Data.Condition, m.Err
}
