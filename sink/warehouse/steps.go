package warehouse

import "slices"

// Activity is a set of the kinds of change that batches hold for a table.
type Activity int

// Each kind is named after the field of stage.Activity that counts it.
const (
	Begun     Activity = 1 << iota // the start of a snapshot
	Copied                         // the rows of a snapshot
	Truncates                      // the source's truncations
	Inserted                       // inserts
	Changed                        // updates and deletes
	Partial                        // updates with an absent value
	// Sweep is in no batch. It makes a table without changes delete the expired rows of its $changes.
	Sweep
)

// A Step is one of the statements that bring a table up to date. It runs if the batches hold any activity in Any and no
// activity in None, so that inserts alone never read the table.
type Step struct {
	Any, None Activity
	SQL       string
	// Rewrite, if it is set, has the same effect as SQL. It deletes and inserts where SQL updates, for an engine that
	// holds a transaction's updates in memory.
	Rewrite string
}

// Runs reports whether batches with the given activity need the step.
func (s Step) Runs(a Activity) bool { return a&s.Any != 0 && a&s.None == 0 }

// Steps returns the steps of a table, in order. A snapshot comes before all changes, whatever the sequence numbers of
// its rows. Changes are added to $changes before they are applied, while the table still has their absent values.
func (p Plan) Steps(t *Table) (steps []Step) {
	s := newSQLBuilder(p, t, p.Due)
	const streamed = Inserted | Changed
	if !t.Preloaded {
		steps = []Step{
			{Any: Begun, SQL: s.fill("DELETE FROM {table}")}, // Unlike TRUNCATE, DELETE is part of the transaction.
			{Any: Copied, SQL: s.insert(s.snapshotRows())},
		}
	}
	// Filling in absent values costs a join, so batches without absent values have simpler steps. A table without large
	// columns uses only the simpler steps, even for Partial: an update may still lack the value of a column that has
	// since been dropped.
	var partial Activity
	if len(s.large) > 0 {
		partial = Partial
	}
	recorder := newSQLBuilder(p, t.recorded(), p.Due)
	if t.Built.Changes > 0 {
		steps = append(steps,
			Step{Any: Copied, SQL: recorder.recordSnapshot()},
			Step{Any: streamed, None: partial, SQL: recorder.record(recorder.typedChanges(s.streamedRows()))})
		if partial != 0 {
			steps = append(steps, recorder.recordPartial()...)
		}
	}
	steps = append(steps,
		Step{Any: Truncates, SQL: s.clear()},
		Step{Any: Inserted, None: Changed, SQL: s.insert(s.survivingRows())})
	steps = append(steps, s.unfilledSteps()...)
	merge := func(on, unless Activity, with, latest string) {
		outcome := with + "\n  " + latest
		steps = append(steps, Step{Any: on, None: unless, SQL: s.mergeByKey(outcome), Rewrite: s.rewriteByKey(outcome)})
	}
	if len(s.key) == 0 {
		steps = append(steps, Step{Any: Changed, SQL: s.mergeByCount()})
	} else {
		merge(Changed, partial, s.typedChanges(s.survivingRows()), s.fill(latestOfEachKey))
	}
	if partial != 0 {
		with, latest := s.latestChanges(s.survivingRows())
		merge(Partial, 0, with, latest)
	}
	if t.Built.Changes > 0 && p.Retention != forever && t.Status != retired {
		steps = append(steps, Step{Any: Copied | streamed | Sweep, SQL: s.expire()})
		steps = append(steps, s.expireValues()...)
	}
	return slices.Clip(steps)
}

func (s *sqlBuilder) insert(rows string) string {
	return s.fill("INSERT INTO {table} ({names})\nSELECT {values}\nFROM {rows}", "rows", rows)
}

func (s *sqlBuilder) preload() string {
	return s.fill("SELECT {values}\nFROM {rows}", "rows", s.snapshotRows())
}

func (s *sqlBuilder) clear() string {
	if s.table.StoppedIn == 0 {
		return s.fill("DELETE FROM {table}")
	}
	return s.fill("DELETE FROM {table} WHERE EXISTS (SELECT 1 FROM {own} AND op = {truncated})")
}
