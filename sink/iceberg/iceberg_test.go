package iceberg

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"path/filepath"
	"slices"
	"strconv"
	"sync/atomic"
	"testing"

	"github.com/apache/arrow-go/v18/parquet/file"
	"github.com/apache/iceberg-go/table"

	"github.com/tailrace-cdc/tailrace/envelope"
	"github.com/tailrace-cdc/tailrace/internal/objectstore"
	"github.com/tailrace-cdc/tailrace/sink"
)

// faultyCatalog calls a fault in place of its nth commit.
type faultyCatalog struct {
	catalog
	left  atomic.Int64
	fault func(commit func() error) error
}

func (u *faultyCatalog) commit(ctx context.Context, name Name, base *version, updates []table.Update) (v *version, err error) {
	commit := func() (err error) {
		v, err = u.catalog.commit(ctx, name, base, updates)
		return err
	}
	if u.left.Add(-1) == 0 {
		err = u.fault(commit)
	} else {
		err = commit()
	}
	return v, err
}

func tableOfNumbers(name string) *envelope.Table {
	return &envelope.Table{
		ID: name, Schema: "s", Name: name, Version: 1, Copy: 1, Key: []int{0}, Columns: []envelope.Column{{ID: 1, Name: "n", Type: envelope.Type{Kind: envelope.Int64}}},
	}
}

// numberFor returns the change that inserts a number, or a truncation for 0.
func numberFor(t *envelope.Table, n int, seq uint64) *envelope.Change {
	if n == 0 {
		return &envelope.Change{Table: t, Op: envelope.Truncate, Seq: seq}
	}
	return &envelope.Change{Table: t, Op: envelope.Create, Seq: seq, After: envelope.Row{{State: envelope.Present, Text: []byte(strconv.Itoa(n))}}}
}

// count resumes a target, and writes the numbers up to upTo into each of two tables, with a checkpoint for each number.
func count(ctx context.Context, target Target, upTo int, wrap func(catalog) catalog) error {
	s, err := Open(ctx, Config{Target: target, Mirror: "m", Logger: slog.Default()})
	if err != nil {
		return err
	}
	defer s.Close()
	s.cachedChangelogs = 1 // One table keeps its metadata in memory, and the other does not.
	if wrap != nil {
		s.catalog = wrap(s.catalog)
		s.log.catalog = s.catalog
	}
	at, err := s.Resume(ctx)
	if err != nil {
		return err
	}
	next, _ := strconv.Atoi(at.Position.Token)
	for _, name := range []string{"a", "b"}[len(at.Tables):] {
		at.Tables = append(at.Tables, tableOfNumbers(name))
	}
	for seq := uint64(0); next <= upTo; next++ {
		for _, t := range at.Tables {
			if err := s.Write(ctx, numberFor(t, next, seq)); err != nil {
				return err
			}
			seq++
		}
		at.Position = envelope.Position{Source: "numbers", Token: strconv.Itoa(next + 1)}
		if err := s.Cut(ctx, at); err != nil {
			return err
		}
	}
	return nil
}

func mustHaveCounted(t *testing.T, target Target, upTo int) {
	t.Helper()
	r, _ := NewReader(t.Context(), target)
	for _, name := range []Name{{"s", "a_changes"}, {"s", "b_changes"}} {
		paths, err := r.Fetch(t.Context(), name, "")
		if err != nil {
			t.Fatal(err)
		}
		var got []int64
		for _, path := range paths {
			got = append(got, numbersIn(t, path)...)
		}
		slices.Sort(got)
		if len(got) != upTo || len(slices.Compact(got)) != upTo || got[upTo-1] != int64(upTo) {
			t.Fatalf("%s has %v", name, got)
		}
	}
}

func numbersIn(t *testing.T, path string) (numbers []int64) {
	f, err := file.OpenParquetFile(path, false)
	if err != nil {
		t.Fatal(err)
	}
	defer f.Close()
	for group := range f.NumRowGroups() {
		column, err := f.RowGroup(group).Column(len(headerFields))
		if err != nil {
			t.Fatal(err)
		}
		values := make([]int64, f.NumRows())
		_, n, err := column.(*file.Int64ColumnChunkReader).ReadBatch(f.NumRows(), values, make([]int16, len(values)), nil)
		if err != nil {
			t.Fatal(err)
		}
		numbers = append(numbers, values[:n]...)
	}
	return numbers
}

func TestAFaultAtAnyCommitNeitherDropsNorRepeats(t *testing.T) {
	const upTo = 11 // past a compaction
	for _, kind := range []string{"before", "after", "answered as a conflict", "second writer"} {
		for _, nth := range []int64{1, 2, 3, 4, 5, 6, 7, 9, 42, 43} {
			t.Run(fmt.Sprint(kind, " ", nth), func(t *testing.T) {
				t.Parallel()
				target := inFolder(t.TempDir())
				u := &faultyCatalog{fault: func(commit func() error) error {
					switch kind {
					case "before":
						return ErrUnavailable
					case "after":
						return errors.Join(commit(), ErrUnavailable)
					case "answered as a conflict":
						return errors.Join(commit(), errConflict)
					default:
						if err := count(t.Context(), target, upTo-1, nil); err != nil {
							t.Error(err)
						}
						return commit()
					}
				}}
				u.left.Store(nth)
				err := count(t.Context(), target, upTo, func(c catalog) catalog { u.catalog = c; return u })
				want := map[string]error{"before": ErrUnavailable, "after": ErrUnavailable, "second writer": sink.ErrFenced}[kind]
				if kind == "second writer" && nth == 1 { // which is the commit that shuts the other out
					want = nil
				}
				if !errors.Is(err, want) {
					t.Errorf("got %v, want %v", err, want)
				}
				if err := count(t.Context(), target, upTo, nil); err != nil {
					t.Fatal(err)
				}
				mustHaveCounted(t, target, upTo)
			})
		}
	}
}

func TestAnIdleTablesWriterIsClosedAndReopened(t *testing.T) {
	t.Parallel()
	target := inFolder(t.TempDir())
	s, err := Open(t.Context(), Config{Target: target, Mirror: "m", Logger: slog.Default()})
	if err != nil {
		t.Fatal(err)
	}
	defer s.Close()
	at, err := s.Resume(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	var seq uint64
	write := func(to *envelope.Table, from, upTo int) {
		for n := from; n <= upTo; n, seq = n+1, seq+1 {
			if err := s.Write(t.Context(), numberFor(to, n, seq)); err != nil {
				t.Fatal(err)
			}
		}
	}
	begin := func(name string, upTo int) *envelope.Table {
		added := tableOfNumbers(name)
		write(added, 0, upTo)
		at.Tables = append(at.Tables, added)
		return added
	}
	const rows = maxBufferedBytes / rowOverhead
	idle := begin("a", 1)
	begin("b", rows)
	for n := range manyWriters {
		begin(fmt.Sprint("other", n), 1)
	}
	if s.writers[writerKey{table: idle}] != nil {
		t.Error("the idle table still has its lane")
	}
	write(idle, 2, rows)
	if err := s.Cut(t.Context(), at); err != nil {
		t.Fatal(err)
	}
	mustHaveCounted(t, target, rows)
}

func TestThousandsOfCommitsLeaveLittle(t *testing.T) {
	t.Parallel()
	const checkpoints = 500 // of four commits each
	target := inFolder(t.TempDir())
	target.snapshots = 10
	var counts [2]int
	for i := range counts {
		if err := count(t.Context(), target, checkpoints/2*(i+1), nil); err != nil {
			t.Fatal(err)
		}
		err := filepath.WalkDir(target.Root.Path, func(_ string, entry fs.DirEntry, err error) error {
			if info, _ := entry.Info(); info.Size() > 32<<10 && filepath.Ext(entry.Name()) != ".parquet" {
				t.Errorf("%s has %d bytes", entry.Name(), info.Size())
			}
			counts[i]++
			return err
		})
		if err != nil {
			t.Fatal(err)
		}
	}
	if slices.Max(counts[:]) > 200 {
		t.Errorf("files halfway, and at the end: %v", counts)
	}
	mustHaveCounted(t, target, checkpoints)
}

// inFolder returns the target that a folder is, with no parameters.
func inFolder(dir string) Target {
	return Target{Kind: Folder, Root: objectstore.Location{Path: dir}, Log: defaultLog, snapshots: defaultSnapshots}
}
