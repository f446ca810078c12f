// Package control is the protocol by which a mirror passes through Kafka
// without losing its commits. docs/reference/formats.md describes the bytes.
//
// The data topics hold Debezium's records, each with a Stamp in a header. A
// control topic of one partition says which of them count. A producer starts
// with a claim, whose offset is its epoch. Once all the records up to a source
// commit are acknowledged, it appends a cut, which lists where they are.
//
// Kafka has no conditional write, so each entry states the offset at which its
// writer expected it to land, and is void anywhere else. A producer that has
// been superseded cannot know of the newer claim, so its cut lands too late.
// Every reader can tell that from the entry alone.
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

// SupersededKeysTopic returns the topic of the copied rows that a change has
// overtaken. On their table's topic they would undo that change.
func SupersededKeysTopic(prefix string) string { return "__tailrace-overtaken." + prefix }

// DataTopic returns a table's topic, spelt as Debezium does.
func DataTopic(prefix string, t *envelope.Table) string {
	return illegalInTopic.ReplaceAllString(prefix+"."+t.Schema+"."+t.Name, "_")
}

var illegalInTopic = regexp.MustCompile(`[^a-zA-Z0-9._-]`)

// Entry is one record of the control topic: a cut, a draft, a version of a table, a
// list of those, or, with none of them, a claim. A version is known by the
// offset of its entry.
type Entry struct {
	Format int    `json:"format"`
	Mirror string `json:"mirror"`
	Offset int64  `json:"offset"`
	Cut    *Cut   `json:"cut,omitempty"`
	// Draft is a part of a copy, and counts only if a cut lists it.
	Draft *Cut            `json:"draft,omitempty"`
	Table *envelope.Table `json:"table,omitempty"`
	List  []int64         `json:"list,omitzero"`
}

func (e Entry) isClaim() bool {
	return e.Cut == nil && e.Draft == nil && e.Table == nil && e.List == nil
}

// Cut says that the changes numbered from FirstSeq up to NextSeq lead from the
// previous cut to a source commit.
type Cut struct {
	Epoch    int64             `json:"epoch"`
	Position envelope.Position `json:"position"`
	// TablesAt is the offset of the list of tables as of the cut.
	TablesAt int64 `json:"tables_at"`
	// Copy is set if this cut holds a copy of every table.
	Copy bool `json:"copy,omitempty"`
	// Drafts are the offsets of those that the copy starts with.
	Drafts   []int64 `json:"drafts,omitempty"`
	FirstSeq uint64  `json:"first_seq"`
	NextSeq  uint64  `json:"next_seq"`
	Ranges   []Range `json:"ranges,omitempty"`
	// Truncates holds the last one of each table, since topics carry none.
	Truncates []Truncate `json:"truncates,omitempty"`
}

// Range locates the cut's records in one partition. Other producers' records
// may lie among them.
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

// parseEntry reports false for an entry that is void.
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
