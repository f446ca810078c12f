package stage

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"math"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/tailrace-cdc/tailrace/envelope"
	"github.com/tailrace-cdc/tailrace/internal/mirror/exclusion"
	"github.com/tailrace-cdc/tailrace/internal/objectstore"
)

const redactedName = "redacted.json"

// redacted records that the batches up to Batch hold no value that the Rules exclude.
type redacted struct {
	Format int      `json:"format"`
	Batch  int64    `json:"batch"`
	Rules  []string `json:"rules"`
}

// A Redactor erases from a Log the values of a column that were staged before the column was excluded or hashed.
//
// It replaces a file with one that has the same rows under the same sequence numbers, and NULL for the column.
// So the manifest stays true, and a warehouse that loads both versions applies each row once. That would be wrong where
// the column identifies a row, as every column does in a table without a key. Such a file is deleted once it has been
// applied.
//
// Every step can be repeated, and progress is stored last. A Redactor may run beside the Log's Writer.
type Redactor struct {
	log                *Log
	names, hashedNames []string
	started            time.Time

	// schema names the schema file that was last handled. While it is the latest, there is no more work until the batch
	// awaited has been applied. If awaited is 0, there is no more work at all.
	schema  string
	awaited int64
}

// NewRedactor returns a Redactor for the names in --exclude-columns and --hash-columns.
func NewRedactor(log *Log, names, hashedNames []string) *Redactor {
	return &Redactor{log: log, names: names, hashedNames: hashedNames, started: time.Now()}
}

// Redact erases the columns that are excluded as of the latest batch. It returns the columns that no earlier redaction
// has found.
func (r *Redactor) Redact(ctx context.Context, latest Manifest, applied int64) (found []exclusion.Column, err error) {
	if latest.Schema == r.schema && (r.awaited == 0 || applied < r.awaited) {
		return nil, nil
	}
	tables, err := r.log.Tables(ctx, latest)
	if err != nil {
		return nil, err
	}
	var awaited int64
	if rules := exclusion.New(r.names, tables).WithHashed(r.hashedNames); !rules.Empty() {
		if found, awaited, err = r.redact(ctx, rules, latest, applied); err != nil {
			return nil, fmt.Errorf("erase the excluded columns from the staging area: %w", err)
		}
	}
	r.schema, r.awaited = latest.Schema, awaited
	return found, nil
}

func (r *Redactor) redact(ctx context.Context, rules *exclusion.Rules, latest Manifest, applied int64) (found []exclusion.Column, awaited int64, err error) {
	var done redacted
	if err := r.log.read(ctx, redactedName, &done); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, 0, err
	}
	isNew := func(rule string) bool { return !slices.Contains(done.Rules, rule) }
	p, err := r.log.planUnpurged(ctx, rules, done.Batch, latest)
	if err == nil && done.Batch > 0 && slices.ContainsFunc(p.rules, isNew) {
		p, err = r.log.planUnpurged(ctx, rules, 0, latest)
	}
	if err != nil {
		return nil, 0, err
	}
	if applied > 0 {
		last, err := r.log.Manifest(ctx, applied)
		switch {
		case err == nil:
			p.needed = last.oldestNeeded()
		case !errors.Is(err, fs.ErrNotExist):
			return nil, 0, err
		}
	}
	if awaited, err = p.redactRows(ctx, latest); err != nil {
		return nil, 0, err
	}
	next := redacted{Format: Format, Batch: latest.Batch, Rules: p.rules}
	if awaited > 0 {
		next.Batch = p.after // The next attempt has to find the same schemas.
	} else if err := p.redactSchemas(ctx); err != nil {
		return nil, 0, err
	}
	if err := objectstore.DeletePartial(ctx, r.log.store, r.started); err != nil {
		return nil, 0, err
	}
	found = slices.DeleteFunc(p.columns, func(c exclusion.Column) bool { return !isNew(columnRule(c)) })
	return found, awaited, r.log.replace(ctx, redactedName, next)
}

// A redaction is the plan for erasing excluded columns from the batches that follow the batch after.
type redaction struct {
	log   *Log
	after int64
	// rules has a line for each exclusion, and for each column that the exclusions match in these batches.
	rules   []string
	columns []exclusion.Column
	// periods has the IDs of the excluded columns. No batch after last has such a column.
	periods []sourcePeriod
	last    int64
	// identifying has the lineages in which an excluded column identifies rows.
	identifying map[string]bool
	// withValue has the paths of the schema files that hold a value of an excluded column.
	withValue []string
	// needed is the first batch whose files the warehouse may still load.
	needed int64
}

// redactRows rewrites or deletes the data and snapshot files that hold excluded values. It returns the batch that has to
// be applied before the remaining files can be deleted, or 0 if no such file remains.
func (p *redaction) redactRows(ctx context.Context, latest Manifest) (awaited int64, err error) {
	if awaited, err = p.redactFolder(ctx, latest, p.log.dataDir(), p.rewriteData); err != nil {
		return 0, err
	}
	forSnapshots, err := p.redactFolder(ctx, latest, p.log.snapshotDir(), p.rewriteSnapshot)
	return max(awaited, forSnapshots), err
}

// redactFolder is redactRows for the files of one folder.
func (p *redaction) redactFolder(
	ctx context.Context, latest Manifest, dir string, rewrite func(ctx context.Context, file string) error,
) (awaited int64, err error) {
	files, err := p.log.list(ctx, dir, p.after+1, latest.Batch)
	if err != nil {
		return 0, err
	}
	// Only the last batch of a writer's run can have files that no manifest lists.
	lastOfRun := map[string]int64{}
	for _, file := range files {
		lastOfRun[runOf(file)] = batchOf(file)
	}
	var m Manifest
	for _, file := range files {
		n := batchOf(file)
		if n > p.last && n != lastOfRun[runOf(file)] {
			continue
		}
		if m.Batch != n {
			if m, err = p.log.Manifest(ctx, n); err != nil && !errors.Is(err, fs.ErrNotExist) {
				return 0, err
			}
		}
		lineages, listed := m.lineagesIn(file)
		identifies := slices.ContainsFunc(lineages, func(lineage string) bool { return p.identifying[lineage] })
		switch {
		case m.Batch != n: // The manifest has expired, so nothing will load the file again.
			err = rewrite(ctx, file)
		case !listed:
			err = p.log.store.Delete(ctx, dir+"/"+file)
		case n > p.last || !slices.ContainsFunc(lineages, func(lineage string) bool { return len(p.periodOf(n).erased(lineage)) > 0 }):
		case !identifies:
			err = rewrite(ctx, file)
		case n < p.needed:
			err = p.log.store.Delete(ctx, dir+"/"+file)
		case latest.PendingSince > 0 && latest.PendingSince <= n:
			awaited = math.MaxInt64 // The end of that re-snapshot brings a new schema file.
		default:
			awaited = max(awaited, latest.Batch)
		}
		if err != nil && !errors.Is(err, fs.ErrNotExist) { // The file may have just expired.
			return 0, err
		}
	}
	return awaited, nil
}

// lineagesIn reports whether the manifest lists one of the batch's own files, and returns the lineages whose rows the
// file may hold.
func (m *Manifest) lineagesIn(file string) (lineages []string, listed bool) {
	for _, c := range []Contents{m.Contents, m.Pending} {
		if i := slices.IndexFunc(c.Snapshots, func(f SnapshotFile) bool { return f.Name == file }); i >= 0 {
			return []string{c.Snapshots[i].Lineage}, true
		}
		if slices.ContainsFunc(c.Files, func(f File) bool { return f.Name == file }) {
			for _, a := range c.Tables {
				lineages = append(lineages, a.Lineage)
			}
			return lineages, true
		}
	}
	return nil, false
}

func runOf(file string) string {
	return file[NumberDigits:max(NumberDigits, strings.LastIndexByte(file, '-'))]
}

func tableOf(lineage string) string { return lineage[:max(0, strings.LastIndexByte(lineage, '.'))] }

// redactSchemas removes an excluded column's values from the schema files: the one that older rows get, and the key at
// which a re-snapshot stood.
func (p *redaction) redactSchemas(ctx context.Context) error {
	slices.Sort(p.withValue)
	for _, file := range slices.Compact(p.withValue) {
		s, err := p.log.readSchema(ctx, file)
		if errors.Is(err, fs.ErrNotExist) {
			continue
		} else if err != nil {
			return err
		}
		for _, t := range s.Tables {
			for i, column := range t.Columns {
				if slices.Contains(p.periodOf(batchOf(path.Base(file))).erased(t.Lineage()), column.ID) {
					t.Columns[i].Fill = nil
					if slices.Contains(t.Key, i) {
						t.Progress = nil
					}
				}
			}
		}
		if err := p.log.replace(ctx, file, s); err != nil {
			return err
		}
	}
	return nil
}

// Stores reports whether a name from --exclude-columns or --hash-columns means a column that the log has had, as far as
// its remaining files can tell.
func (l *Log) Stores(ctx context.Context, name string) bool {
	var done redacted
	if l.read(ctx, redactedName, &done) == nil && (slices.Contains(done.Rules, name) || slices.Contains(done.Rules, exclusion.HashedRule(name))) {
		return true
	}
	files, _ := l.list(ctx, schemaDir, 0, math.MaxInt64)
	var holders []tableFile
	for _, file := range slices.Backward(files) {
		holders, _ = l.tableFiles(ctx, strings.TrimSuffix(file, ".json"), holders)
		for _, t := range tablesIn(holders) {
			if slices.ContainsFunc(t.Columns, func(c envelope.Column) bool {
				return exclusion.Column{Schema: t.Schema, Table: t.Name, Name: c.Name}.IsNamed(name)
			}) {
				return true
			}
		}
	}
	return false
}
