//go:build interop

package iceberg

import (
	"errors"
	"log/slog"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/tailrace-cdc/tailrace/e2e/internal/fixture"
	"github.com/tailrace-cdc/tailrace/e2e/internal/peer"
	"github.com/tailrace-cdc/tailrace/e2e/internal/rig"
	"github.com/tailrace-cdc/tailrace/envelope"
	"github.com/tailrace-cdc/tailrace/sink"
	"github.com/tailrace-cdc/tailrace/sink/iceberg"
)

// inApacheCatalog returns a mirror of a source whose tables are in a schema with the source's name, since all tests share
// the catalog's namespaces.
func inApacheCatalog(t *testing.T, statements ...string) (*rig.Source, *rig.Mirror) {
	source := rig.NewSource(t)
	source.Exec("CREATE SCHEMA "+source.Name, "SET search_path = "+source.Name)
	source.Exec(statements...)
	return source, rig.Setup{Target: rig.LakeInApacheCatalog}.Mirror(t, source)
}

// maintain has Apache's library take the given steps on the meta log and on the changelogs of some tables. It returns the
// base names of the files that each step has replaced or deleted.
func maintain(t *testing.T, m *rig.Mirror, tables string, steps ...peer.Maintenance) map[peer.Maintenance][]string {
	t.Helper()
	names, affected := []string{m.Source.Name + "_log.cuts"}, map[peer.Maintenance][]string{}
	for table := range strings.FieldsSeq(tables) {
		names = append(names, m.Source.Name+"."+table+"_changes")
	}
	for _, step := range steps {
		for _, name := range names {
			files, err := rig.ApacheCatalog(t).Maintain(t.Context(), name, step)
			if err != nil {
				t.Fatal(err)
			}
			for _, file := range files {
				affected[step] = append(affected[step], path.Base(file))
			}
		}
	}
	return affected
}

var everyStep = []peer.Maintenance{peer.Compact, peer.Expire, peer.RemoveOrphans}

const secretTables = `CREATE TABLE people (id int PRIMARY KEY, name text, ssn text); INSERT INTO people VALUES (1, 'Ann', 'SECRET');
	CREATE TABLE private (id int PRIMARY KEY); INSERT INTO private VALUES (1)`

func mustKeepSecrets(t *testing.T, m *rig.Mirror, people ...string) {
	t.Helper()
	m.AwaitRows("SELECT * FROM "+m.Source.Name+".people ORDER BY id", people...)
	if _, err := m.Query("SELECT * FROM " + m.Source.Name + ".private"); err == nil {
		t.Error("the excluded table is mirrored")
	}
}

func TestMaintenanceLeavesAStoppedMirrorWhole(t *testing.T) {
	t.Parallel()
	create, insert := fixture.EveryType()
	source, m := inApacheCatalog(t, secretTables, create, insert(0))
	m.Once("--exclude-tables", source.Name+".private").MustSucceed(t)
	// A rewrite by Apache's library must not keep the column from being erased.
	maintain(t, m, "people t", peer.Compact)
	if m.FilesHolding("SECRET") == nil {
		t.Fatal("no file has the value that is to be erased")
	}
	m.Must("alter --exclude-columns " + source.Name + ".people.ssn")
	m.Once().MustSucceed(t)
	m.Must("suspend")

	orphans := maintain(t, m, "people t", everyStep...)[peer.RemoveOrphans]
	if !slices.Contains(orphans, "status.stats") || !slices.Contains(orphans, "definition-000000000001.stats") {
		t.Fatalf("the metastore's files were not removed: %q", orphans)
	}
	m.Once().MustFail(t, "is suspended")
	m.Must("resume")
	maintain(t, m, "people t", peer.RemoveOrphans)
	m.AwaitDescribed("state stopped", "people.ssn")

	source.Exec("INSERT INTO people VALUES (2, 'Bob', 'SECRET')", insert(100))
	if log := m.Once().MustSucceed(t).Stderr; strings.Contains(log, "msg=copied") {
		t.Errorf("the mirror took a new snapshot:\n%s", log)
	}
	mustKeepSecrets(t, m, "1 Ann", "2 Bob")
	if err := m.Compare(source.Name + ".t"); err != nil {
		t.Error(err)
	}
	if err := m.Lacks("SECRET"); err != nil {
		t.Error(err)
	}
}

func TestMaintenanceLeavesARunningMirrorWhole(t *testing.T) {
	t.Parallel()
	create, insert := fixture.EveryType()
	source, m := inApacheCatalog(t, create, insert(0))
	process := m.Start()
	process.AwaitOutput("streaming")
	source.Exec(insert(100))
	m.AwaitEqual()
	if expired := maintain(t, m, "t", peer.Compact, peer.Expire)[peer.Expire]; !slices.ContainsFunc(expired, func(name string) bool { return strings.HasPrefix(name, "snap-") }) {
		t.Fatalf("no manifest list has expired: %q", expired)
	}
	// There are enough checkpoints for the mirror's own compaction to take in the file that Apache's library has written.
	for n := range 10 {
		source.Exec(insert(200 + 100*n))
		source.AwaitConfirmed()
	}
	m.AwaitEqual()
	process.Stop()
	if files := maintain(t, m, "t", peer.Compact)[peer.Compact]; !slices.ContainsFunc(files, func(name string) bool { return strings.HasPrefix(name, "0-") }) {
		t.Errorf("the mirror has compacted none of %q", files)
	}
	must(t, m.Compare())
}

// A writer drives the sink itself, so that maintenance can come at an exact point. It writes the table t.
type writer struct {
	*iceberg.Sink
	t     *testing.T
	table *envelope.Table
	seq   uint64
}

func resumeWriter(t *testing.T, m *rig.Mirror, exclude ...string) (*writer, envelope.Checkpoint) {
	t.Helper()
	target, err := iceberg.ParseURL(m.Target)
	must(t, err)
	opened, err := iceberg.Open(t.Context(), iceberg.Config{Target: target, Mirror: "m", ExcludeColumns: exclude, Logger: slog.Default()})
	must(t, err)
	t.Cleanup(opened.Close)
	at, err := opened.Resume(t.Context())
	must(t, err)
	return &writer{Sink: opened, t: t, table: &envelope.Table{
		ID: "t", Schema: m.Source.Name, Name: "t", Version: 1, Copy: 1, Key: []int{0},
		Columns: []envelope.Column{{ID: 1, Name: "n", Type: envelope.Type{Kind: envelope.Int64}}},
	}}, at
}

// write writes rows of a snapshot, each with spaces between its values. An empty row is the start of the snapshot.
func (w *writer) write(rows ...string) {
	w.t.Helper()
	for _, row := range rows {
		change := &envelope.Change{Table: w.table, Op: envelope.Truncate, Seq: w.seq}
		for value := range strings.FieldsSeq(row) {
			change.Op, change.After = envelope.Read, append(change.After, envelope.Value{State: envelope.Present, Text: []byte(value)})
		}
		must(w.t, w.Write(w.t.Context(), change))
		w.seq++
	}
}

func checkpoint(token string, tables ...*envelope.Table) envelope.Checkpoint {
	return envelope.Checkpoint{Position: envelope.Position{Source: "numbers", Token: token}, Tables: tables}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestMaintenanceLeavesAnUnfinishedSnapshotWhole(t *testing.T) {
	t.Parallel()
	ctx := t.Context()
	source, m := inApacheCatalog(t)
	first, _ := resumeWriter(t, m)
	must(t, first.Copy(ctx))
	first.write("", "1")
	must(t, first.Draft(ctx, checkpoint("a", first.table)))
	maintain(t, m, "t", everyStep...)
	first.write("2")
	must(t, first.Draft(ctx, checkpoint("b", first.table)))
	maintain(t, m, "t", everyStep...)

	second, at := resumeWriter(t, m)
	if at.Draft == nil || at.Draft.Position.Token != "b" {
		t.Fatalf("the snapshot resumes from %+v", at.Draft)
	}
	maintain(t, m, "t", everyStep...)
	if err := first.Draft(ctx, checkpoint("c", first.table)); !errors.Is(err, sink.ErrFenced) {
		t.Errorf("the first writer gets %v", err)
	}
	must(t, second.ResumeCopy(ctx))
	second.write("3")
	must(t, second.Cut(ctx, checkpoint("d", second.table)))
	maintain(t, m, "t", everyStep...)
	current := "SELECT n FROM " + source.Name + ".t ORDER BY n"
	m.MustHold(current, "1", "2", "3")

	// A re-snapshot spans several checkpoints.
	old, incoming := second.table, *second.table
	incoming.Version, incoming.Copy, incoming.Status = 2, 2, envelope.Incoming
	second.table = &incoming
	second.write("", "4")
	must(t, second.Cut(ctx, checkpoint("e", old, &incoming)))
	maintain(t, m, "t", everyStep...)
	m.MustHold(current, "1", "2", "3")
	second.write("5")
	complete := incoming
	complete.Status = envelope.Following
	must(t, second.Cut(ctx, checkpoint("f", &complete)))
	maintain(t, m, "t", peer.Expire, peer.RemoveOrphans)
	m.MustHold(current, "4", "5")
	if table := m.ReadIceberg(source.Name + ".t_changes"); len(table.Rows) != 7 || table.Snapshots != 1 {
		t.Errorf("the changelog has %d rows and %d Iceberg snapshots", len(table.Rows), table.Snapshots)
	}
}

func TestACompactionInTheMiddleOfAnErasureLeavesNoValueInAKey(t *testing.T) {
	t.Parallel()
	ctx := t.Context()
	source, m := inApacheCatalog(t)
	w, _ := resumeWriter(t, m)
	w.table.Columns = append(w.table.Columns, envelope.Column{ID: 2, Name: "ssn", Type: envelope.Type{Kind: envelope.Text}})
	// The table's second snapshot has ssn no longer in its key.
	for i, key := range [][]int{{0, 1}, {0}} {
		next := *w.table
		next.Version, next.Copy, next.Key = i+1, i+1, key
		w.table = &next
		must(t, w.Copy(ctx))
		w.write("", "1 SECRET")
		must(t, w.Cut(ctx, checkpoint("a", w.table)))
	}
	must(t, w.Cut(ctx, checkpoint("b")))

	w, _ = resumeWriter(t, m, source.Name+".t.ssn")
	must(t, w.ApplyConfig(ctx))
	maintain(t, m, "t", peer.Compact)
	keys := "SELECT _key FROM " + source.Name + ".t_changes WHERE _op = 'R' ORDER BY _position"
	m.MustHold(keys, `[1,"SECRET"]`, "[1]")
	must(t, w.Redact(ctx))
	m.MustHold(keys, "[1,null]", "[1]")
	must(t, m.Lacks("SECRET"))
}

// The first release keeps its state and its definition in files that no metadata names, and has no backup.
func TestAnUpgradedMirrorNeedsNoneOfItsOldFiles(t *testing.T) {
	t.Parallel()
	source := rig.NewSource(t)
	source.Exec("CREATE SCHEMA "+source.Name, "SET search_path = "+source.Name, secretTables)
	m := rig.Setup{Target: rig.LakeInFolder}.Mirror(t, source)
	rig.WithFirstRelease(t, func() {
		m.Once("--exclude-tables", source.Name+".private", "--exclude-columns", source.Name+".people.ssn").MustSucceed(t)
		m.Must("resync --table " + source.Name + ".people")
	})
	mustKeepSecrets(t, m, "1 Ann")
	m.Once().MustSucceed(t)

	root, _, _ := strings.Cut(strings.TrimPrefix(m.Target, "iceberg+file://"), "?")
	unnamed, _ := filepath.Glob(root + "/tailrace/cuts/metadata/*.stats")
	for _, file := range unnamed {
		must(t, os.Remove(file))
	}
	m.AwaitDescribed("state stopped", "people.ssn")
	source.Exec("INSERT INTO people VALUES (2, 'Bob', 'SECRET')")
	m.Once().MustSucceed(t)
	mustKeepSecrets(t, m, "1 Ann", "2 Bob")
	m.MustHold("SELECT COUNT(*) FROM "+source.Name+".people_changes WHERE _op = 'R'", "2")
	rig.WithFirstRelease(t, func() { m.Once().MustFail(t, "upgrade Tailrace") })
}
