package verify

import (
	"fmt"
	"maps"
	"math/big"
	"slices"
	"strings"
)

// bucketTotals adds up the rows of each bucket, and their hashes.
type bucketTotals map[string]*bucketTotal

type bucketTotal struct {
	rows   int64
	hashes big.Int
}

func (b bucketTotals) add(bucket string, rows int64, hashes *big.Int) {
	t := b[bucket]
	if t == nil {
		t = new(bucketTotal)
		b[bucket] = t
	}
	t.rows += rows
	t.hashes.Add(&t.hashes, hashes)
}

// sums returns each bucket's totals as text, and the number of all rows.
func (b bucketTotals) sums() (sums map[string]string, rows int64) {
	sums = make(map[string]string, len(b))
	for bucket, t := range b {
		sums[bucket] = fmt.Sprint(t.rows, " ", &t.hashes)
		rows += t.rows
	}
	return sums, rows
}

// sortBytes bounds the rows that are sorted in memory.
const sortBytes = 8 << 20

// inBucketOrder calls each for the rows that fetch produces, sorted by bucket.
func inBucketOrder(fetch func(each func(row) error) error, each func(row) error) error {
	return sortFromDigit(0, fetch, each)
}

// sortFromDigit is inBucketOrder for rows whose buckets differ only from a given digit on.
// Rows that do not fit in memory are spread over files by that digit, and each file is sorted in the same way.
func sortFromDigit(digit int, fetch func(each func(row) error) error, each func(row) error) error {
	var held []row
	var size int
	files := map[byte]*spool{}
	defer func() {
		for _, file := range files {
			file.close()
		}
	}()
	spill := func() error {
		for _, r := range held {
			key := r.Bucket[digit]
			if files[key] == nil {
				file, err := newSpool()
				if err != nil {
					return err
				}
				files[key] = file
			}
			if err := files[key].write(r); err != nil {
				return err
			}
		}
		held, size = nil, 0
		return nil
	}
	err := fetch(func(r row) error {
		if digit == len(r.Bucket) { // All the rows are of one bucket.
			return each(r)
		}
		held, size = append(held, r), size+r.size()
		if size < sortBytes {
			return nil
		}
		return spill()
	})
	if err == nil && len(files) > 0 {
		err = spill()
	}
	slices.SortFunc(held, func(a, b row) int { return strings.Compare(a.Bucket, b.Bucket) })
	for i := 0; err == nil && i < len(held); i++ {
		err = each(held[i])
	}
	for _, key := range slices.Sorted(maps.Keys(files)) {
		if err == nil {
			err = sortFromDigit(digit+1, files[key].each, each)
		}
	}
	return err
}

// size estimates the bytes of memory that a row takes.
func (r row) size() int {
	const overhead = 128
	return overhead + len(r.Name) + 8*len(r.Values)
}
