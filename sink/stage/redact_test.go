package stage

import (
	"errors"
	"io"
	"io/fs"
	"slices"
	"strings"
	"testing"

	"github.com/klauspost/compress/gzip"

	"github.com/tailrace-cdc/tailrace/envelope"
)

// stagedText returns the lines of every data file, whether or not a manifest lists it.
func stagedText(t *testing.T, log *Log) string {
	t.Helper()
	names, _, err := log.store.List(t.Context(), log.dataDir(), "")
	must(t, err)
	var text strings.Builder
	for _, name := range names {
		file, err := log.OpenFile(t.Context(), File{Name: name})
		must(t, err)
		lines, err := gzip.NewReader(file)
		must(t, err)
		_, err = io.Copy(&text, lines)
		must(t, errors.Join(err, file.Close()))
	}
	return text.String()
}

// excluding returns a table as it is once its second column is excluded.
func excluding(t *envelope.Table) *envelope.Table {
	next := *t
	next.Columns, next.Excluded = slices.Delete(slices.Clone(t.Columns), 1, 2), []envelope.ExcludedColumn{{ID: 2, Name: "v"}}
	return &next
}

func stage(t *testing.T, w *Writer, table *envelope.Table, rows ...envelope.Row) {
	t.Helper()
	for seq, values := range rows {
		must(t, w.Write(t.Context(), &envelope.Change{Table: table, Op: envelope.Update, Seq: uint64(seq), After: values}))
	}
}

func cutAt(t *testing.T, w *Writer, tables ...*envelope.Table) {
	t.Helper()
	must(t, w.Cut(t.Context(), envelope.Checkpoint{Position: envelope.Position{Token: "A"}, Tables: tables}))
}

func redact(t *testing.T, r *Redactor, applied int64) {
	t.Helper()
	latest, err := r.log.Latest(t.Context())
	must(t, err)
	_, err = r.Redact(t.Context(), latest, applied)
	must(t, err)
}

func TestRedactionKeepsEveryRowThatIsYetToBeApplied(t *testing.T) {
	log := newLog(t)
	incoming := *table
	incoming.Status, incoming.Version, incoming.Copy = envelope.Incoming, 2, 2
	w, _ := resume(t, log)
	stage(t, w, table, row("1", `secret \",null] \`, "1970-01-03"), row("2", "ABSENT", "NULL"))
	stage(t, w, &incoming, row("3", "secret held", "NULL"))
	cutAt(t, w, table, &incoming)
	stage(t, w, table, row("4", "secret orphan", "NULL"))
	must(t, w.endFiles(t.Context()))

	w, _ = resume(t, log)
	cutAt(t, w, excluding(table), excluding(&incoming))
	redact(t, NewRedactor(log, nil, nil), 0)
	const want = `{"n":0,"t":"7.1","d":1,"c":0,"x":0,"w":0,"l":0,"o":"u","v":["1",null,null,"2"]}
{"n":0,"t":"7.2","d":2,"c":0,"x":0,"w":0,"l":0,"o":"u","v":["3",null,null,null]}
{"n":2,"t":"7.1","d":1,"c":0,"x":0,"w":0,"l":0,"o":"u","v":["2",null,null,null],"a":"0000"}
`
	if got := strings.Join(slices.Sorted(strings.Lines(stagedText(t, log))), ""); got != want {
		t.Error(got)
	}
}

func TestRedactionWaitsWhereTheColumnIdentifiesRows(t *testing.T) {
	log := newLog(t)
	keyless := *table
	keyless.Key = nil
	w, _ := resume(t, log)
	stage(t, w, &keyless, row("1", "secret", "NULL"))
	cutAt(t, w, &keyless)
	cutAt(t, w, excluding(&keyless))

	r := NewRedactor(log, nil, nil)
	redact(t, r, 0)
	if !strings.Contains(stagedText(t, log), "secret") {
		t.Error("a row that has not been applied has lost a value that identifies it")
	}
	redact(t, r, 2)
	if stagedText(t, log) != "" {
		t.Error("the file stays although it has been applied")
	}
}

// Through Kafka, the staging area goes on getting a column for a while after the Config has excluded it.
func TestRedactionGoesBackWhenATableLeaves(t *testing.T) {
	log := newLog(t)
	w, _ := resume(t, log)
	named := *table
	named.Schema = "public"
	r := NewRedactor(log, []string{"T.v"}, nil)
	for range 2 {
		stage(t, w, &named, row("1", "secret", "NULL"))
		cutAt(t, w, &named)
		redact(t, r, 0)
	}
	cutAt(t, w)
	redact(t, r, 0)
	if strings.Contains(stagedText(t, log), "secret") {
		t.Error(stagedText(t, log))
	}
	must(t, log.Erase(t.Context()))
	if _, err := log.store.Open(t.Context(), redactedName); !errors.Is(err, fs.ErrNotExist) {
		t.Error(err)
	}
}

func TestRedactionGoesOnWhenManifestsHaveExpired(t *testing.T) {
	log := newLog(t)
	w, _ := resume(t, log)
	stage(t, w, table, row("1", "secret", "NULL"))
	cutAt(t, w, table)
	redact(t, NewRedactor(log, []string{"other.v"}, nil), 1)
	must(t, log.store.Delete(t.Context(), log.manifestName(1)))

	stage(t, w, table, row("2", "secret", "NULL"))
	cutAt(t, w, table)
	cutAt(t, w, excluding(table))
	redact(t, NewRedactor(log, nil, nil), 1)
	if text := stagedText(t, log); strings.Contains(text, "secret") || strings.Count(text, "\n") != 2 {
		t.Error(text)
	}
}

func TestRedactionGoesByNameAcrossAChangeOfDatabase(t *testing.T) {
	for purged := range int64(3) {
		log := newLog(t)
		w, _ := resume(t, log)
		commit := func(source string, table *envelope.Table) {
			must(t, w.Cut(t.Context(), envelope.Checkpoint{Position: envelope.Position{Source: source, Token: "A"}, Tables: []*envelope.Table{table}}))
		}
		copyFrom := func(source string, version int, second, third string) *envelope.Table {
			text := envelope.Type{Kind: envelope.Text}
			next := *table
			next.Version, next.Copy, next.Columns = version, version, []envelope.Column{table.Columns[0], {ID: 2, Name: second, Type: text}, {ID: 3, Name: third, Type: text}}
			must(t, w.Copy(t.Context()))
			for range 3 {
				stage(t, w, &next, row("1", "of "+second, "of "+third))
				commit(source, &next)
			}
			return &next
		}
		copyFrom("old", 1, "name", "v")
		commit("new", excluding(copyFrom("new", 2, "v", "name")))
		purge(t, log, purged)
		redact(t, NewRedactor(log, nil, nil), purged)
		if text := stagedText(t, log); strings.Contains(text, "of v") || int64(strings.Count(text, "of name")) != 6-purged {
			t.Errorf("with %d batches purged:\n%s", purged, text)
		}
	}
}

func TestRedactionErasesClearValuesAndKeepsTheirHashes(t *testing.T) {
	log := newLog(t)
	hashed := *table
	hashed.Columns, hashed.Version, hashed.Copy = slices.Clone(table.Columns), 2, 2
	hashed.Columns[1].Type.HashKey = "k"
	w, _ := resume(t, log)
	stage(t, w, table, row("1", "secret", "NULL"))
	cutAt(t, w, table)
	stage(t, w, table, row("2", "secret", "NULL"))
	stage(t, w, &hashed, row("1", "digest", "NULL"))
	cutAt(t, w, &hashed)

	redact(t, NewRedactor(log, nil, nil), 0)
	if text := stagedText(t, log); strings.Contains(text, "secret") || !strings.Contains(text, "digest") || strings.Count(text, "\n") != 3 {
		t.Error(text)
	}
	cutAt(t, w, excluding(&hashed))
	redact(t, NewRedactor(log, nil, nil), 0)
	if text := stagedText(t, log); strings.Contains(text, "digest") {
		t.Errorf("the hashes of an excluded column stay: %s", text)
	}
}

func TestRedactionErasesTheKeyAtWhichAResnapshotStood(t *testing.T) {
	log := newLog(t)
	incoming := *table
	incoming.Status, incoming.Version, incoming.Copy, incoming.Key, incoming.Progress = envelope.Incoming, 2, 2, []int{1}, []byte(`"secret"`)
	w, _ := resume(t, log)
	cutAt(t, w, table, &incoming)
	first, err := log.Latest(t.Context())
	must(t, err)
	cutAt(t, w, excluding(table))
	redact(t, NewRedactor(log, nil, nil), 2)
	tables, err := log.Tables(t.Context(), first)
	if must(t, err); len(tables) != 2 || tables[1].Progress != nil {
		t.Errorf("the first batch still has %+v", tables[len(tables)-1])
	}
}
