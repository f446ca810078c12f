package iceberg

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/apache/iceberg-go"
	"github.com/apache/iceberg-go/table"

	"github.com/tailrace-cdc/tailrace/envelope"
)

// secretField is the id that the second column of a table gets.
const secretField = 10

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func resumeSink(ctx context.Context, target Target, exclude ...string) (*Sink, error) {
	s, err := Open(ctx, Config{Target: target, Mirror: "m", ExcludeColumns: exclude, Logger: slog.New(slog.DiscardHandler)})
	if err == nil {
		_, err = s.Resume(ctx)
	}
	return s, err
}

// targetWithSecrets has the numbers up to 3 in two tables that are no longer selected. The changelog
// of the first also has a secret column, a tag at its second number, a statistics file and an orphan.
func targetWithSecrets(t *testing.T) Target {
	ctx, target := t.Context(), inFolder(t.TempDir())
	s, err := resumeSink(ctx, target)
	must(t, err)
	defer s.Close()
	a, b := tableOfNumbers("a"), tableOfNumbers("b")
	a.Columns = append(a.Columns, envelope.Column{ID: 2, Name: "secret", Type: envelope.Type{Kind: envelope.Int64}})
	for n := range 4 {
		change := numberFor(a, n, uint64(2*n))
		change.After = append(change.After, change.After...)
		must(t, errors.Join(s.Write(ctx, change), s.Write(ctx, numberFor(b, n, uint64(2*n+1))), s.Cut(ctx, envelope.Checkpoint{Tables: []*envelope.Table{a, b}})))
	}
	must(t, s.Cut(ctx, envelope.Checkpoint{}))

	h := s.opened[usualName(Name{a.Schema, a.Name})].handle
	statistics := h.Location() + "/metadata/sketches.stats"
	must(t, s.files.create(ctx, statistics, []byte("sketches")))
	_, err = s.catalog.commit(ctx, h.name, h.version, []table.Update{
		table.NewSetSnapshotRefUpdate("audit", *h.CurrentSnapshot().ParentSnapshotID, table.TagRef, 1<<40, -1, -1),
		table.NewSetStatisticsUpdate(table.StatisticsFile{SnapshotID: *h.head(), StatisticsPath: statistics}),
	})
	must(t, err)
	live, err := h.live(ctx)
	must(t, err)
	content, err := s.files.read(ctx, live[len(live)-1].DataFile().FilePath())
	must(t, errors.Join(err, s.files.create(ctx, h.Location()+"/data/"+s.filePrefix(2)+"orphan.parquet", content)))
	return target
}

func redactSecrets(ctx context.Context, target Target, fault *faultyCatalog) error {
	s, err := resumeSink(ctx, target, "s.a.secret")
	if err != nil {
		return err
	}
	defer s.Close()
	if fault != nil {
		fault.catalog, s.log.catalog = s.catalog, fault
		for _, o := range s.opened {
			o.handle.catalog = fault
		}
	}
	if err := s.ApplyConfig(ctx); err != nil {
		return err
	}
	return s.Redact(ctx)
}

func filesWithSecrets(t *testing.T, target Target) (paths []string) {
	isSecret := func(id int) bool { return id == secretField }
	must(t, filepath.WalkDir(target.Root.Path, func(path string, _ fs.DirEntry, err error) error {
		content, _ := os.ReadFile(path)
		if holds, _ := holdsValues(content, isSecret); holds || holdsBounds(content, isSecret) || string(content) == "sketches" {
			paths = append(paths, path)
		}
		return err
	}))
	return paths
}

func TestRedactionSurvivesAFaultAtAnyCommit(t *testing.T) {
	const commits = 8 // The checkpoint takes three, each of the two refs two, and the property one.
	for nth := int64(1); nth <= commits; nth++ {
		for _, stored := range []bool{false, true} {
			t.Run(fmt.Sprint(nth, " ", stored), func(t *testing.T) {
				t.Parallel()
				ctx, target := t.Context(), targetWithSecrets(t)
				if found := filesWithSecrets(t, target); len(found) != 8 { // Three data files, their manifests, the orphan and the statistics.
					t.Fatalf("before the redaction: %q", found)
				}
				fault := &faultyCatalog{fault: func(commit func() error) error {
					if stored {
						return errors.Join(commit(), ErrUnavailable)
					}
					return ErrUnavailable
				}}
				fault.left.Store(nth)
				if err := redactSecrets(ctx, target, fault); !errors.Is(err, ErrUnavailable) {
					t.Fatal(err)
				}
				must(t, redactSecrets(ctx, target, nil))

				if found := filesWithSecrets(t, target); found != nil {
					t.Errorf("after the redaction: %q", found)
				}
				mustHaveCounted(t, target, 3)
				mustHaveTagged(t, target, 1, 2)
			})
		}
	}
}

func mustHaveTagged(t *testing.T, target Target, want ...int64) {
	t.Helper()
	r, _ := NewReader(t.Context(), target)
	h, err := r.load(t.Context(), Name{"s", "a_changes"})
	must(t, err)
	live, err := h.liveAt(t.Context(), h.SnapshotByName("audit"))
	must(t, err)
	var got []int64
	for _, entry := range live {
		got = append(got, numbersIn(t, entry.DataFile().FilePath()[len("file://"):])...)
	}
	slices.Sort(got)
	if !slices.Equal(got, want) {
		t.Errorf("the tag has %v", got)
	}
	for name, ref := range h.Refs() {
		if name == "audit" && (ref.SnapshotRefType != table.TagRef || ref.MaxRefAgeMs == nil) {
			t.Errorf("the tag has become %+v", ref)
		}
	}
}

// denied refuses the files that have one name.
type denied string

func (d denied) CheckPath(path string) error {
	if filepath.Base(path) == string(d) {
		return fs.ErrPermission
	}
	return nil
}

func TestAnOldStateThatCannotBeDeletedHoldsUpOnlyTheRedaction(t *testing.T) {
	t.Parallel()
	ctx, target := t.Context(), targetWithSecrets(t)
	const name = "cut-000000000001-crashed.stats"
	old := filepath.Join(target.Root.Path, target.Log, LogTable, "metadata", name)
	must(t, os.WriteFile(old, []byte("bounds"), 0o600))
	for range 2 {
		s, err := Open(ctx, Config{Target: target, Mirror: "m", ExcludeColumns: []string{"s.a.secret"}, Logger: slog.New(slog.DiscardHandler)})
		must(t, err)
		s.files.allowed = denied(name)
		_, err = s.Resume(ctx)
		must(t, err)
		must(t, s.ApplyConfig(ctx))
		if err := s.Redact(ctx); !errors.Is(err, fs.ErrPermission) {
			t.Errorf("Redact returns %v", err)
		}
		s.Close()
	}
	must(t, redactSecrets(ctx, target, nil))
	if _, err := os.Stat(old); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("the old state stays: %v", err)
	}
}

// A dump that is restored elsewhere may give a table the same OID, and its columns other numbers.
func TestFieldsGoByNameAcrossAChangeOfDatabase(t *testing.T) {
	t.Parallel()
	ctx, target := t.Context(), inFolder(t.TempDir())
	copyFrom := func(source string, version int, columns map[int]string, excluded ...envelope.ExcludedColumn) *Changelog {
		s, err := resumeSink(ctx, target)
		must(t, err)
		defer s.Close()
		a := tableOfNumbers("a")
		a.Version, a.Copy, a.Excluded = version, version, excluded
		for id := range 6 {
			if columns[id] != "" {
				a.Columns = append(a.Columns, envelope.Column{ID: id, Name: columns[id], Type: envelope.Type{Kind: envelope.Int64}})
			}
		}
		s.ExpectSource(source)
		at := envelope.Checkpoint{Position: envelope.Position{Source: source, Token: "A"}, Tables: []*envelope.Table{a}}
		must(t, errors.Join(s.Copy(ctx), s.Write(ctx, numberFor(a, 0, 0)), s.Cut(ctx, at)))
		return s.state.Changelogs[0]
	}
	list := func(fields []Field) (text string) {
		for _, f := range fields {
			text += fmt.Sprint(f.Name, " ", f.ID, " ")
		}
		return strings.TrimSpace(text)
	}
	copyFrom("old", 1, map[int]string{3: "name", 4: "ssn", 5: "note"})
	copyFrom("old", 2, map[int]string{3: "name", 4: "ssn", 5: "remark"})
	c := copyFrom("new", 3, map[int]string{2: "name", 4: "remark"}, envelope.ExcludedColumn{ID: 3, Name: "ssn"})
	if kept, erased := list(c.Fields), list(c.Erased); kept != "n 9 name 10 remark 12" || erased != "ssn 11" {
		t.Errorf("the changelog has %s, and has erased %s", kept, erased)
	}
}

func TestLastColumnName(t *testing.T) {
	var schemas []*iceberg.Schema
	for _, names := range []map[int]string{{9: "ssn", 10: "_op$10", 11: "old"}, {9: "ssn$v9", 11: "note", 12: "ssn"}, {9: "ssn$v9", 12: "tax_id"}} {
		var fields []Field
		for id, name := range names {
			fields = append(fields, Field{ID: id, Name: name, Type: Type{Kind: envelope.Text}})
		}
		schemas = append(schemas, schemaOf(fields))
	}
	for id, want := range map[int]string{9: "tax_id", 10: "_op", 11: "note", 12: "tax_id", 13: ""} {
		if got := lastColumnName(schemas, id); got != want {
			t.Errorf("field %d: got %q, want %q", id, got, want)
		}
	}
}
