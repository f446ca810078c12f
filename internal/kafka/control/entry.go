// Package control is the protocol by which a mirror passes through Kafka without losing its commits.
// docs/reference/formats.md describes the bytes.
//
// The data topics hold Debezium's records, each with a Stamp in a header. A control topic of one partition says which
// of them count. A producer starts with a claim, whose offset is its epoch. Once all the records up to a source commit
// are acknowledged, it appends a checkpoint record (a Cut), which lists where they are.
//
// Kafka has no conditional write, so each entry states the offset at which its writer expected it to land, and is void
// anywhere else. A producer that has been superseded cannot know of the newer claim, so its checkpoint record lands at
// a later offset than it states. Every reader can tell that from the entry alone.
package control

import (
	"encoding/json"
	"regexp"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/tailrace-cdc/tailrace/envelope"
	"github.com/tailrace-cdc/tailrace/internal/check"
)

// format is the version of entries and stamps.
const format = 1

// Topic returns the control topic of a prefix. Like Debezium's heartbeat
// topic, it lies outside the pattern that matches the data topics.
func Topic(prefix string) string { return "__tailrace-control." + prefix }

// SupersededKeysTopic returns the topic for snapshot rows that a later change has superseded. On their table's topic
// they would undo that change.
func SupersededKeysTopic(prefix string) string { return "__tailrace-overtaken." + prefix }

// DataTopic returns a table's topic, named as Debezium names it.
func DataTopic(prefix string, t *envelope.Table) string {
	return illegalInTopic.ReplaceAllString(prefix+"."+t.Schema+"."+t.Name, "_")
}

var illegalInTopic = regexp.MustCompile(`[^a-zA-Z0-9._-]`)

// Entry is one record of the control topic. It holds a checkpoint, a snapshot checkpoint, a version of a table, or a
// list of such versions. An entry with none of them is a claim. A table's version is identified by the offset of its
// entry.
type Entry struct {
	Format int    `json:"format"`
	Mirror string `json:"mirror"`
	Offset int64  `json:"offset"`
	Cut    *Cut   `json:"cut,omitempty"`
	// Draft is a snapshot checkpoint: a part of a snapshot, which counts only if a Cut lists it.
	Draft *Cut            `json:"draft,omitempty"`
	Table *envelope.Table `json:"table,omitempty"`
	// Avro is set beside Table if the records that refer to this entry are in Avro.
	Avro *Avro   `json:"avro,omitempty"`
	List []int64 `json:"list,omitzero"`
}

func (e Entry) isClaim() bool {
	return e.Cut == nil && e.Draft == nil && e.Table == nil && e.List == nil
}

// Cut is a checkpoint record. It says that the changes numbered from FirstSeq up to NextSeq lead from the previous
// checkpoint to a source commit.
type Cut struct {
	Epoch    int64             `json:"epoch"`
	Position envelope.Position `json:"position"`
	// TablesAt is the offset of the list of tables at this checkpoint.
	TablesAt int64 `json:"tables_at"`
	// Copy is set if this checkpoint holds a snapshot of every table.
	Copy bool `json:"copy,omitempty"`
	// Drafts are the offsets of the snapshot checkpoints that hold the earlier parts of the snapshot.
	Drafts   []int64 `json:"drafts,omitempty"`
	FirstSeq uint64  `json:"first_seq"`
	NextSeq  uint64  `json:"next_seq"`
	Ranges   []Range `json:"ranges,omitempty"`
	// Truncates holds the last truncation of each table, since the data topics carry none.
	Truncates []Truncate `json:"truncates,omitempty"`
	// Encoding is for the next producer. A reader has no need of it. It is zero if the producer had no such settings.
	Encoding Encoding `json:"encoding,omitzero"`
}

// Range locates a checkpoint's records in one partition. Other producers' records may lie among them.
type Range struct {
	Topic     string `json:"topic"`
	Partition int32  `json:"partition"`
	First     int64  `json:"first"`
	Last      int64  `json:"last"`
	// Changes is the number of stamped records.
	Changes int64 `json:"changes"`
}

// Truncate is a truncation of the table whose version is at an offset.
type Truncate struct {
	Table  int64           `json:"table"`
	Seq    uint64          `json:"seq"`
	Origin envelope.Origin `json:"origin"`
}

// parseEntry decodes a record of the control topic. valid is false if the entry is void.
func parseEntry(record *kgo.Record) (e Entry, valid bool, err error) {
	if json.Unmarshal(record.Value, &e) != nil || e.Format < 1 {
		return e, false, check.Errorf("topic %s holds a record at offset %d that Tailrace did not write", record.Topic, record.Offset).
			WithFix("use another topic prefix")
	}
	if e.Format > format {
		return e, false, check.Errorf("topic %s has format %d, and this release reads format %d", record.Topic, e.Format, format).
			WithFix("upgrade Tailrace")
	}
	return e, e.Offset == record.Offset, nil
}
