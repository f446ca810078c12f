package s3

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"time"

	"github.com/tailrace-cdc/tailrace/internal/check"
	"github.com/tailrace-cdc/tailrace/internal/spool"
)

// clockSlack is how far a producer's clock may be ahead of S3's.
const clockSlack = 5 * time.Minute

// An upload stores one file of a closed segment.
type upload struct {
	*writer
	partition *partition
	segment   *segment
	path      partitionPath
	file      *file
}

// run stores the file's rows. It leaves rows in the file only if they are in an existing object that reaches past the
// segment.
func (u upload) run(ctx context.Context) error {
	for !u.file.empty() {
		rows, err := u.file.take(func(*row) bool { return true })
		if err != nil {
			return err
		}
		primary := u.file.schema.primary()
		found, err := u.bucket.create(ctx, u.name(rows, primary), rows, func() (*spool.Buffer, error) { return u.encode(rows, primary) })
		if err != nil {
			return err
		}
		if found != nil {
			var whole bool
			if rows, whole, err = u.rowsIn(ctx, found, rows.first); err != nil || !whole {
				return err
			}
			u.task.Logger.InfoContext(ctx, "an object is there already, and is kept", "object", found.name, "last_offset", rows.last.offset)
		}
		// The primary part has decided which rows the other parts hold.
		for part := primary + 1; part < partCount; part++ {
			if u.file.schema[part] != nil {
				encode := func() (*spool.Buffer, error) { return u.encode(rows, part) }
				if _, err := u.bucket.create(ctx, u.name(rows, part), rows, encode); err != nil {
					return err
				}
			}
		}
		u.file.from = rows.last.end
	}
	return nil
}

func (u upload) name(rows span, part int) string {
	return u.layout.stem(u.partition.id, u.path, u.partition.pinned.wall, rows.first.offset) + partInfixes[part] + u.formats[part].Extension()
}

func (u upload) encode(rows span, part int) (_ *spool.Buffer, err error) {
	u.encoding <- struct{}{}
	defer func() { <-u.encoding }()
	content := u.spool.NewBuffer()
	writeErr := u.file.schema[part].Write(content, func(yield func([]byte) bool) {
		for r := range u.file.rows(rows.last.end, &err) {
			if !yield(r.parts[part]) {
				return
			}
		}
	})
	return content, errors.Join(err, writeErr)
}

// rowsIn returns the file's rows that an existing object, named after the first row, holds. It also reports whether the
// object holds no more than those.
func (u upload) rowsIn(ctx context.Context, found *object, first row) (rows span, whole bool, err error) {
	if found.extent == nil {
		return u.rowsInForeign(ctx, found, first)
	}
	e := found.extent
	rows, err = u.file.take(func(r *row) bool { return r.offset <= e.last })
	if err == nil && (first.checksum != e.firstChecksum || rows.count == 0 || rows.count > e.count ||
		(rows.last.offset == e.last && rows.last.checksum != e.lastChecksum)) {
		err = u.collision(found)
	}
	return rows, e.last < u.segment.end, err
}

// rowsInForeign is rowsIn for an object that Confluent's sink wrote, whose rows it has to count. The object may also
// hold records that have since been compacted out of the topic, so after a gap in the offsets a row is written twice
// rather than risk its loss.
func (u upload) rowsInForeign(ctx context.Context, found *object, first row) (rows span, whole bool, err error) {
	if time.UnixMilli(first.producedMillis).After(found.modified.Add(clockSlack)) {
		return rows, false, u.collision(found)
	}
	content, primary := u.spool.NewBuffer(), u.file.schema.primary()
	defer content.Release()
	if err := u.bucket.read(ctx, found.name, content); err != nil {
		return rows, false, err
	}
	left, err := u.formats[primary].Measure(io.NewSectionReader(content, 0, content.Size()))
	if err != nil || left == 0 {
		return rows, false, errors.Join(u.collision(found), err)
	}
	rows, err = u.file.take(func(r *row) bool {
		held := left > 0 && r.gaps == first.gaps
		if held {
			left -= u.formats[primary].Weigh(r.parts[primary])
		}
		return held
	})
	return rows, left <= 0 || u.segment.gaps != first.gaps, err
}

func (u upload) collision(found *object) error {
	return check.Errorf("%w: %s holds other records than %s has under that offset, as after a topic is recreated",
		fs.ErrExist, u.bucket.location(found.name), u.partition.id).
		WithFix("no object is ever replaced, since Snowpipe would not load it again, so choose another topics.dir")
}
