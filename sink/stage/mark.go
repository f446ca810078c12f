package stage

import (
	"context"
	"fmt"

	"github.com/tailrace-cdc/tailrace/envelope"
)

const markDir = "marks"

// A mark stores a position that the source reached after a batch without any
// change to the mirror's tables. It lies outside Dir, so it wakes no warehouse.
type mark struct {
	Format   int               `json:"format"`
	Batch    int64             `json:"batch"`
	Count    int64             `json:"count"` // of marks so far
	Position envelope.Position `json:"position"`
}

func (m mark) name() string {
	return fmt.Sprintf("%s/%s-%s.json", markDir, numbered(m.Batch), numbered(m.Count))
}

// lastMark returns the newest mark, or the zero one.
func (l *Log) lastMark(ctx context.Context) (m mark, err error) {
	last := ""
	for more := true; more; {
		var names []string
		if names, more, err = l.store.List(ctx, markDir, last); err != nil {
			return m, err
		}
		if len(names) > 0 {
			last = names[len(names)-1]
		}
	}
	if last != "" {
		err = l.read(ctx, markDir+"/"+last, &m)
	}
	return m, err
}

// replaceMark stores next, and removes the mark that it outdates.
func (l *Log) replaceMark(ctx context.Context, old, next mark) error {
	if err := l.create(ctx, next.name(), next); err != nil || old.Count == 0 {
		return err
	}
	return l.store.Delete(ctx, old.name())
}
