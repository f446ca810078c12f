package iceberg

import (
	"context"
	"fmt"
	"maps"

	"github.com/tailrace-cdc/tailrace/envelope"
)

const (
	// Past heldBytes of rows in memory, the largest lane's are compressed. Past openBytes of that, its file is stored.
	heldBytes, openBytes = 6 << 20, 20 << 20
	// Past manyLanes, those end that have had none of the last heldBytes.
	manyLanes = 256
)

type laneKey struct {
	table *envelope.Table
	// withheld is set for the rows of a copy beside the stream.
	withheld bool
}

// A lane makes files of rows that have one shape.
type lane struct {
	*rows
	laneKey
	changelog *Changelog
	lineage   *lineage // nil for changes that a later copy includes
	folder    string
	// takenAt is what all lanes had taken at its last row.
	takenAt int

	file   *parquetFile
	stored []dataFile
}

func (l *Sink) lane(ctx context.Context, key laneKey) (*lane, error) {
	if found := l.lanes[key]; found != nil {
		return found, nil
	}
	if len(l.lanes) >= manyLanes && len(l.lanes)%(manyLanes/4) == 0 {
		if err := l.storeLanes(ctx, func(idle *lane) bool { return l.taken-idle.takenAt > heldBytes }); err != nil {
			return nil, err
		}
	}
	to, t := &lane{laneKey: key, takenAt: l.taken}, key.table
	if t.Status == envelope.Unmirrored {
		if to.changelog = l.changelogOwnedBy(t); to.changelog == nil {
			to.changelog = l.changelogNamed(t)
		}
	} else if to.lineage = l.lineageOf(t); to.lineage == nil {
		return nil, dropped(l.changelogNamed(t).Name)
	} else {
		to.changelog = to.lineage.changelog
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	o, err := l.openChangelog(ctx, to.changelog)
	if err != nil {
		return nil, err
	}
	to.folder, l.lanes[key] = o.location+"/data/", to
	ids := to.changelog.bind(t)
	if to.lineage != nil {
		l.noteFills(to.lineage, t, ids)
	}
	to.rows, err = newRows(to.changelog, t, ids)
	return to, err
}

// hold counts the bytes that a lane has just gathered.
func (l *Sink) hold(ctx context.Context, in *lane, bytes int) error {
	l.held, l.taken = l.held+bytes, l.taken+bytes
	in.takenAt = l.taken
	if l.held <= heldBytes {
		return nil
	}
	largest := in
	for _, lane := range l.lanes {
		if lane.bytes > largest.bytes {
			largest = lane
		}
	}
	return l.encode(ctx, largest, false)
}

// encode hands a lane's rows to the encoder, and returns the failure of an earlier job.
func (l *Sink) encode(ctx context.Context, from *lane, last bool) error {
	if l.failed.Err() != nil {
		return context.Cause(l.failed)
	}
	l.held -= from.bytes
	batch, prefix := from.take(), from.folder+l.numbered(l.state.Cut+1)+l.run
	l.encoder.Go(func() (err error) {
		defer batch.Release()
		if from.file == nil && batch.NumRows() > 0 {
			if from.file, err = newParquetFile(from.schema); err != nil {
				return err
			}
			l.unstored += from.file.held()
		}
		if from.file == nil {
			return nil
		}
		if before := from.file.held(); batch.NumRows() > 0 {
			err = from.file.write(batch)
			l.unstored += from.file.held() - before
		}
		if err == nil && (last || from.file.content.size > fileBytes || l.unstored > openBytes) {
			var stored dataFile
			l.unstored, l.count = l.unstored-from.file.held(), l.count+1
			stored, err = from.file.store(ctx, l.files, fmt.Sprintf("%s-%d.parquet", prefix, l.count))
			from.file, from.stored = nil, append(from.stored, stored)
		}
		return err
	})
	return nil
}

func anyLane(*lane) bool { return true }

// storeLanes ends some, and stores all their rows.
func (l *Sink) storeLanes(ctx context.Context, ends func(*lane) bool) error {
	ending := maps.Clone(l.lanes)
	maps.DeleteFunc(ending, func(_ laneKey, lane *lane) bool { return !ends(lane) })
	for _, lane := range ending {
		if err := l.encode(ctx, lane, true); err != nil {
			return err
		}
	}
	if err := l.encoder.Wait(); err != nil {
		return err
	}
	l.restart(ctx)
	for key, lane := range ending {
		if lane.withheld {
			lane.lineage.withheld = append(lane.lineage.withheld, lane.stored...)
			lane.stored = nil
		}
		l.touch(lane.changelog, lane.stored...)
		delete(l.lanes, key)
	}
	return nil
}
