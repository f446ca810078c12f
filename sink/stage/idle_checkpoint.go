package stage

import (
	"context"
	"fmt"
	"math"

	"github.com/tailrace-cdc/tailrace/envelope"
)

const idleCheckpointDir = "marks"

// An idleCheckpoint stores a position that the source reached after a batch, without any change to the mirror's tables.
// It lies outside Dir, so it resumes no warehouse.
type idleCheckpoint struct {
	Format   int               `json:"format"`
	Batch    int64             `json:"batch"`
	Count    int64             `json:"count"` // the number of idle checkpoints so far
	Position envelope.Position `json:"position"`
}

func (m idleCheckpoint) name() string {
	return fmt.Sprintf("%s/%s-%s.json", idleCheckpointDir, numbered(m.Batch), numbered(m.Count))
}

// lastIdleCheckpoint returns the newest idle checkpoint, or the zero value if the log has no idle checkpoint.
func (l *Log) lastIdleCheckpoint(ctx context.Context) (m idleCheckpoint, err error) {
	last := ""
	for more := true; more; {
		var names []string
		if names, more, err = l.store.List(ctx, idleCheckpointDir, last); err != nil {
			return m, err
		}
		if len(names) > 0 {
			last = names[len(names)-1]
		}
	}
	if last != "" {
		err = l.read(ctx, idleCheckpointDir+"/"+last, &m)
	}
	return m, err
}

// replaceIdleCheckpoint stores next, and then deletes old.
func (l *Log) replaceIdleCheckpoint(ctx context.Context, old, next idleCheckpoint) error {
	if err := l.create(ctx, next.name(), next); err != nil || old.Count == 0 {
		return err
	}
	return l.store.Delete(ctx, old.name())
}

// deleteOldIdleCheckpoints deletes the idle checkpoints that killed or stale writers have left behind.
func (l *Log) deleteOldIdleCheckpoints(ctx context.Context) error {
	names, err := l.list(ctx, idleCheckpointDir, 0, math.MaxInt64)
	for i := 0; i < len(names)-1 && err == nil; i++ {
		err = l.store.Delete(ctx, idleCheckpointDir+"/"+names[i])
	}
	return err
}
