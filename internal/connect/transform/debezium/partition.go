package debezium

import (
	"encoding/binary"
	"math"
	"strings"

	"github.com/tailrace-cdc/tailrace/internal/check"
	"github.com/tailrace-cdc/tailrace/internal/connect/record"
	"github.com/tailrace-cdc/tailrace/internal/connect/transform/smt"
	"github.com/tailrace-cdc/tailrace/internal/properties"
)

var partitionRouting = smt.Class{
	Name: javaPackage + "partitions.PartitionRouting",
	Definitions: properties.Definitions{
		{Name: "partition.payload.fields", Kind: properties.List, Required: true},
		{Name: "partition.topic.num", Kind: properties.Int, Required: true},
		{Name: "partition.hash.function", Default: "java", Choices: []string{"java", "murmur"}},
	},
	HeaderList: smt.SameList,
	New: func(c smt.Config) smt.Func {
		p := partitioner{count: c.AtLeast("partition.topic.num", 1), murmur: c.Text("partition.hash.function") == "murmur"}
		for _, field := range c.List("partition.payload.fields") {
			p.written = append(p.written, payloadPath(field, "after"))
			p.deleted = append(p.deleted, payloadPath(field, "before"))
		}
		return p.apply
	},
}

// payloadPath parses a field's name, and replaces the block "change" with row, which is "before" or "after".
func payloadPath(field, row string) smt.Path {
	steps := strings.Split(field, ".")
	for i := range steps {
		if steps[i] = strings.TrimSpace(steps[i]); steps[i] == "change" && i < len(steps)-1 {
			steps[i] = row
		}
	}
	return steps
}

type partitioner struct {
	// written and deleted are the paths of the same fields, in an event that writes a row and in a delete event.
	written, deleted []smt.Path
	count            int
	murmur           bool
}

func (p *partitioner) apply(r *record.Record) error {
	envelope := envelopeOf(r)
	if envelope == nil || operation(envelope) == "t" {
		return nil
	}
	paths := p.written
	if operation(envelope) == "d" {
		paths = p.deleted
	}
	var sum int32
	found := false
	for _, path := range paths {
		if v, _ := path.Value(envelope, smt.UseDefaults); v != nil { // A missing or null field is skipped.
			hash, stable := p.hash(v)
			if !stable {
				return check.Errorf("field %q holds a struct, whose hash differs from one JVM to the next", strings.Join(path, ".")).
					WithFix("name a plain field in partition.payload.fields")
			}
			sum, found = sum+hash, true
		}
	}
	if found {
		r.Partition = int32(int(sum&math.MaxInt32) % math.MaxInt32 % p.count)
	}
	return nil
}

func (p *partitioner) hash(v any) (hash int32, stable bool) {
	if text, ok := v.(string); ok && p.murmur {
		return murmur([]byte(text)), true
	}
	hash, stable = hashCode(v)
	if p.murmur {
		hash = murmur(binary.LittleEndian.AppendUint32(nil, uint32(hash)))
	}
	return hash, stable
}
