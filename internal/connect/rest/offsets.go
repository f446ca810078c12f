package rest

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"

	"github.com/tailrace-cdc/tailrace/internal/connect/task"
)

func (s *Server) offsets(ctx context.Context, r request) reply {
	offsets, err := s.herder.Offsets(ctx, r.name())
	return r.outcome(err, notFound, ok(map[string][]task.Offset{"offsets": offsets}))
}

func (s *Server) alterOffsets(ctx context.Context, r request) reply {
	var given struct {
		Offsets []map[string]map[string]json.RawMessage
	}
	if err := r.decode(&given, `{"offsets": [{"partition": {...}, "offset": {...}}]}`); err != nil {
		return failure(err)
	}
	if len(given.Offsets) == 0 {
		return failure(invalid("Partitions / offsets need to be provided for an alter offsets request"))
	}
	var changes []task.Offset
	for _, o := range given.Offsets {
		if _, has := o["offset"]; !has && len(o) > 1 { // A typo in "offset" must not remove the offset.
			return failure(invalid(`Each entry needs "partition" and "offset"; to remove an offset, make it null`))
		}
		partition, partitionErr := compact(o["partition"])
		offset, offsetErr := compact(o["offset"])
		if err := cmp.Or(partitionErr, offsetErr); err != nil {
			return failure(err)
		}
		if partition == nil {
			return failure(invalid(`Each offset needs its partition, such as {"server": "TOPIC_PREFIX"}`))
		}
		changes = append(changes, task.Offset{Partition: partition, Offset: offset})
	}
	return r.outcome(s.herder.AlterOffsets(ctx, r.name(), changes), notFound, changed("altered"))
}

func (s *Server) resetOffsets(ctx context.Context, r request) reply {
	return r.outcome(s.herder.AlterOffsets(ctx, r.name(), nil), notFound, changed("reset"))
}

// changed returns Connect's reply to a change of offsets. Its warning holds here too, since a replication slot is not
// moved.
func changed(how string) reply {
	return ok(map[string]string{"message": fmt.Sprintf("The Connect framework-managed offsets for this connector have been %[1]s successfully. "+
		"However, if this connector manages offsets externally, they will need to be manually %[1]s in the system that the connector uses.", how)})
}

// compact encodes a partition or an offset as compact JSON. It keeps nil as nil, and numbers as they were written.
func compact(fields map[string]json.RawMessage) (json.RawMessage, error) {
	if fields == nil {
		return nil, nil
	}
	for name, value := range fields {
		if kind := map[byte]string{'{': "MAP", '[': "ARRAY"}[value[0]]; kind != "" {
			return nil, fmt.Errorf("Offsets may only contain primitive types as values, but field %s contains %s", name, kind) //nolint:staticcheck // The text is Connect's.
		}
	}
	var encoded bytes.Buffer
	encoder := json.NewEncoder(&encoded)
	encoder.SetEscapeHTML(false)
	err := encoder.Encode(fields)
	return bytes.TrimSpace(encoded.Bytes()), err
}
