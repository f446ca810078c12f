package debezium

import (
	"encoding/json"
	"fmt"

	"github.com/tailrace-cdc/tailrace/envelope"
	"github.com/tailrace-cdc/tailrace/internal/check"
)

const positionFormat = 1

// position is a checkpoint's token.
type position struct {
	Format int `json:"format"`
	// Spent is the highest version that a table has had, so that a topic which is read anew starts a new lineage.
	Spent  int               `json:"spent"`
	Topics map[string]*place `json:"topics"`
	// Former are the topics that have had a table in the mirror, and are to be read from their start.
	Former []string `json:"former,omitempty"`
}

// A place is how far one topic has been read.
type place struct {
	// ID tells it from another of the same name, where the brokers give topics one.
	ID string `json:"id"`
	// Next has an offset for each partition.
	Next []int64 `json:"next"`
	// KeyForm is a hash of all in its keys but their values, or 0. Kafka's partitioner hashes that too.
	KeyForm uint64 `json:"key_form,omitempty"`
	// Deleted has a hash of the key, for each partition whose last record was a delete. Its tombstone adds nothing.
	Deleted map[int32]uint64 `json:"deleted,omitempty"`
	// Sources has, by the ID of each of the topic's tables, the source's tables whose rows it
	// may hold. With each goes the offset of its first record since it was last truncated.
	Sources map[string]map[string]int64 `json:"sources,omitempty"`
	// Widths has, for each of the source's tables, when it first showed more columns. Only a table with defaults needs them.
	Widths map[string][]width `json:"widths,omitempty"`
	// KeyChangeLSN is the highest position in the source's log of an update of a key. One that is not past it may be a replay.
	KeyChangeLSN int64 `json:"key_change_lsn,omitempty"`
	// Identified is set if its keys tell the source's tables apart.
	Identified bool `json:"identified,omitempty"`
	// Trimmed is set if it had lost its first records when it was first read, and has had no change since.
	Trimmed bool `json:"trimmed,omitempty"`
	// Merged is set if it was first read without regard to Sources. Its one table then has the rows of every schema.
	Merged bool `json:"merged,omitempty"`
}

func parsePosition(from envelope.Checkpoint) (p position, err error) {
	p = (position{Format: positionFormat, Topics: map[string]*place{}})
	if !from.IsZero() {
		err = json.Unmarshal([]byte(from.Position.Token), &p)
	}
	for _, t := range from.Tables {
		p.Spent = max(p.Spent, t.Version)
		if from.IsZero() {
			p.Former = append(p.Former, topicOf(t))
		}
	}
	switch {
	case p.Format > positionFormat:
		return p, check.Errorf("the stored position has format %d, and this release reads format %d", p.Format, positionFormat).
			WithFix("upgrade Tailrace")
	case err != nil:
		return p, fmt.Errorf("read the stored position: %w", err)
	default:
		return p, nil
	}
}

func (p position) token() string {
	token, _ := json.Marshal(p) // nothing in it can fail
	return string(token)
}
