package s3

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"time"

	"github.com/tailrace-cdc/tailrace/internal/spool"
)

// clockSlack is how far a producer's clock may be ahead of S3's.
const clockSlack = 5 * time.Minute

// An upload stores one file of a closed segment.
type upload struct {
	*writer
	partition *partition
	segment   *segment
	lane      lane
	file      *file
}

// run leaves rows in the file only if an object holds them that reaches past the segment.
func (u upload) run(ctx context.Context) error {
	for !u.file.empty() {
		rows, err := u.file.take(func(*row) bool { return true })
		if err != nil {
			return err
		}
		lead := u.file.shape.lead()
		found, err := u.bucket.create(ctx, u.name(rows, lead), rows, func() (*spool.Buffer, error) { return u.encode(rows, lead) })
		if err != nil {
			return err
		}
		if found != nil {
			var whole bool
			if rows, whole, err = u.within(ctx, found, rows.first); err != nil || !whole {
				return err
			}
			u.task.Logger.InfoContext(ctx, "an object is there already, and is kept", "object", found.name, "last_offset", rows.last.offset)
		}
		// The lead has settled which rows the others hold.
		for part := lead + 1; part < partCount; part++ {
			if u.file.shape[part] != nil {
				if _, err := u.bucket.create(ctx, u.name(rows, part), rows, func() (*spool.Buffer, error) { return u.encode(rows, part) }); err != nil {
					return err
				}
			}
		}
		u.file.from = rows.last.end
	}
	return nil
}

func (u upload) name(rows span, part int) string {
	return u.layout.stem(u.partition.id, u.lane, u.partition.pledge.wall, rows.first.offset) + partInfixes[part] + u.formats[part].Extension()
}

func (u upload) encode(rows span, part int) (_ *spool.Buffer, err error) {
	u.encoding <- struct{}{}
	defer func() { <-u.encoding }()
	content := u.spool.NewBuffer()
	writeErr := u.file.shape[part].Write(content, func(yield func([]byte) bool) {
		for r := range u.file.rows(rows.last.end, &err) {
			if !yield(r.parts[part]) {
				return
			}
		}
	})
	return content, errors.Join(err, writeErr)
}

// within returns the rows that an object of the first one's name holds, and
// whether those are all that it holds.
func (u upload) within(ctx context.Context, found *object, first row) (rows span, whole bool, err error) {
	if found.extent == nil {
		return u.withinForeign(ctx, found, first)
	}
	e := found.extent
	rows, err = u.file.take(func(r *row) bool { return r.offset <= e.last })
	if err == nil && (first.checksum != e.firstChecksum || rows.count == 0 || rows.count > e.count || (rows.last.offset == e.last && rows.last.checksum != e.lastChecksum)) {
		err = u.collision(found)
	}
	return rows, e.last < u.segment.end, err
}

// withinForeign counts the rows of an object that Confluent's sink wrote. It may
// also have those that were compacted away since, so after a gap a row is
// rather written twice than not at all.
func (u upload) withinForeign(ctx context.Context, found *object, first row) (rows span, whole bool, err error) {
	if time.UnixMilli(first.producedMillis).After(found.modified.Add(clockSlack)) {
		return rows, false, u.collision(found)
	}
	content, lead := u.spool.NewBuffer(), u.file.shape.lead()
	defer content.Release()
	if err := u.bucket.read(ctx, found.name, content); err != nil {
		return rows, false, err
	}
	left, err := u.formats[lead].Measure(io.NewSectionReader(content, 0, content.Size()))
	if err != nil || left == 0 {
		return rows, false, errors.Join(u.collision(found), err)
	}
	rows, err = u.file.take(func(r *row) bool {
		held := left > 0 && r.gaps == first.gaps
		if held {
			left -= u.formats[lead].Weigh(r.parts[lead])
		}
		return held
	})
	return rows, left <= 0 || u.segment.gaps != first.gaps, err
}

func (u upload) collision(found *object) error {
	return fmt.Errorf("%w: %s holds other records than %s has under that offset, as after a topic is made anew; "+
		"no object is ever replaced, since Snowpipe would not load it again, so choose another topics.dir", fs.ErrExist, u.bucket.location(found.name), u.partition.id)
}
