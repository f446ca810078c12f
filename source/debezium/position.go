package debezium

import (
	"encoding/json"
	"fmt"

	"github.com/tailrace-cdc/tailrace/envelope"
	"github.com/tailrace-cdc/tailrace/internal/check"
)

const positionFormat = 1

// A position is the content of a checkpoint's token.
type position struct {
	Format int `json:"format"`
	// MaxVersion is the highest version that any table has had, so that a topic which is read again starts a new
	// lineage.
	MaxVersion int                       `json:"spent"`
	Topics     map[string]*topicProgress `json:"topics"`
	// Former lists the topics that have had a table in the mirror, and are to be read from their start.
	Former []string `json:"former,omitempty"`
}

// A topicProgress records how far one topic has been read, and what its records have shown.
type topicProgress struct {
	// ID tells the topic from another of the same name, if the brokers give topics an ID.
	ID string `json:"id"`
	// Next holds the next offset to read in each partition.
	Next []int64 `json:"next"`
	// KeyForm is a hash of the schema in the topic's keys, or 0. Kafka's partitioner hashes the schema with the values.
	KeyForm uint64 `json:"key_form,omitempty"`
	// Deleted holds a hash of the deleted key, for each partition whose last record was a delete. The tombstone that
	// follows such a delete is skipped.
	Deleted map[int32]uint64 `json:"deleted,omitempty"`
	// Sources lists, by the ID of each of the topic's mirror tables, the source tables whose rows it may hold. Each
	// source table has the offset of its first record since it was last truncated.
	Sources map[string]map[string]int64 `json:"sources,omitempty"`
	// Widths records, for each source table, when it first showed more columns. Only a table with defaults needs this.
	Widths map[string][]width `json:"widths,omitempty"`
	// WholeDigits has the most digits that a value of each decimal column has had before the point.
	WholeDigits map[string]int `json:"whole_digits,omitempty"`
	// KeyChangeLSN is the highest position of a key change in the source's log. A key change that is not past it may be
	// a replay.
	KeyChangeLSN int64 `json:"key_change_lsn,omitempty"`
	// Identified is set if the topic's keys tell the source tables apart.
	Identified bool `json:"identified,omitempty"`
	// Trimmed is set if the topic had lost its first records when it was first read, and has had no change since.
	Trimmed bool `json:"trimmed,omitempty"`
	// Merged is set if the topic was first read without tracking Sources. Its one table then has the rows of every
	// schema.
	Merged bool `json:"merged,omitempty"`
}

func parsePosition(from envelope.Checkpoint) (p position, err error) {
	p = position{Format: positionFormat, Topics: map[string]*topicProgress{}}
	if !from.IsZero() {
		err = json.Unmarshal([]byte(from.Position.Token), &p)
	}
	for _, t := range from.Tables {
		p.MaxVersion = max(p.MaxVersion, t.Version)
		if from.IsZero() && !isStandIn(t) {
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
	token, _ := json.Marshal(p) // No field of a position can fail to marshal.
	return string(token)
}
