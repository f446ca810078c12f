package verify

import (
	"fmt"
	"runtime"
	"testing"
)

func liveBytes() int64 {
	var stats runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&stats)
	return int64(stats.HeapAlloc)
}

func TestRowsAreSortedInBoundedMemory(t *testing.T) {
	const columns = 1024
	const large = 4 * sortBytes / (8 * columns)
	for _, c := range []struct{ rows, buckets int }{{0, 1}, {100, 1 << 16}, {large, 1 << 16}, {large, 200}, {large, 1}} {
		before, seen, last := liveBytes(), map[uint64]bool{}, ""
		err := inBucketOrder(func(each func(row) error) (err error) {
			for i := 0; err == nil && i < c.rows; i++ {
				r := row{Bucket: fmt.Sprintf("%04x", i*7919%c.buckets), Values: make([]uint64, columns)}
				r.Values[0] = uint64(i)
				err = each(r)
			}
			return err
		}, func(r row) error {
			if r.Bucket < last || seen[r.Values[0]] {
				return fmt.Errorf("row %d is out of order, or repeated", r.Values[0])
			}
			seen[r.Values[0]], last = true, r.Bucket
			if len(seen)%1000 == 1 {
				if held := liveBytes() - before; held > 2*sortBytes {
					return fmt.Errorf("%d bytes are in memory", held)
				}
			}
			return nil
		})
		if err != nil || len(seen) != c.rows {
			t.Errorf("%d rows in %d buckets gave %d: %v", c.rows, c.buckets, len(seen), err)
		}
	}
}
