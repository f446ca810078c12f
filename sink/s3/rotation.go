package s3

import (
	"time"

	"github.com/tailrace-cdc/tailrace/internal/properties"
)

// maxSpoolBytes keeps an object within the size that S3 accepts in one request.
const maxSpoolBytes = 4 << 30

// rotation says when a partition's open files are closed. An interval of 0 is not set.
type rotation struct {
	records            int
	interval, schedule time.Duration
	fallback           time.Duration
	onNewFolder        bool
	zone               *time.Location
	spoolBytes         int64
}

func readRotation(v properties.Values, zone *time.Location) rotation {
	r := rotation{
		records: v.AtLeast("flush.size", 1), zone: zone,
		spoolBytes: min(int64(v.AtLeast("tailrace.spool.bytes", 1<<16)), maxSpoolBytes),
		interval:   max(0, v.MillisAtLeast("rotate.interval.ms", -1)), schedule: max(0, v.MillisAtLeast("rotate.schedule.interval.ms", -1)),
		fallback: v.MillisAtLeast("tailrace.rotate.fallback.ms", 1),
	}
	r.onNewFolder = r.interval > 0 && v.Bool("rotate.file.on.partition.change")
	return r
}

// deadline returns when files that are opened now are closed, if nothing closes them sooner.
func (r *rotation) deadline(now time.Time) time.Time {
	if r.interval == 0 && r.schedule == 0 {
		return now.Add(r.fallback)
	}
	deadline := now.Add(r.interval)
	if r.schedule > 0 {
		year, month, date := now.In(r.zone).Date()
		since := now.Sub(time.Date(year, month, date, 0, 0, 0, 0, r.zone))
		next := since - since%r.schedule + r.schedule
		if since < day {
			next = min(next, day)
		}
		if scheduled := now.Add(next - since); r.interval == 0 || scheduled.Before(deadline) {
			return scheduled
		}
	}
	return deadline
}
