package pg

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"
)

func TestLinesPassThroughBlocksWhateverTheirLength(t *testing.T) {
	var want, got []string
	for _, length := range []int{0, 1, blockBytes - 4, blockBytes, 3, 2 * readerBlocks * blockBytes, 5} {
		want = append(want, strings.Repeat("x", length)+"\n")
	}
	r := newChunkReader()
	go func() {
		r.takeBlock()
		for _, line := range want {
			_, _ = r.Write([]byte(line))
		}
		r.full <- block{bytes: r.filling, last: true}
	}()
	err := r.next(func(line []byte) error {
		got = append(got, string(line))
		return nil
	})
	if err != nil || !slices.Equal(got, want) {
		t.Errorf("%d lines, %v", len(got), err)
	}
}

func TestTimeLeft(t *testing.T) {
	var start time.Time
	for want, g := range map[string]progressLogger{
		"[table t rows 10 done 25% time_left 3m0s]":  {rows: 10, pages: 1, rowsInPages: 10, total: Extent{Pages: 4, Rows: 20}},
		"[table t rows 10 done 50% time_left 1m0s]":  {rows: 10, total: Extent{Pages: 4, Rows: 20}},
		"[table t rows 10 done 75% time_left 1m0s]":  {rows: 10, from: 2, pages: 1, rowsInPages: 10, total: Extent{Pages: 4, Rows: 40}},
		"[table t rows 4 done 60% time_left 4m0s]":   {rows: 4, from: 2, total: Extent{Pages: 4, Rows: 40}},
		"[table t rows 16 done 40% time_left 1m30s]": {rows: 16, pages: 1, rowsInPages: 10, total: Extent{Pages: 4}},
		"[table t rows 10]":                          {rows: 10, total: Extent{Pages: 4}},
	} {
		g.table = "t"
		if fmt.Sprint(g.progress(start.Add(time.Minute))) != want {
			t.Errorf("got %v, want %s", g.progress(start.Add(time.Minute)), want)
		}
	}
}
