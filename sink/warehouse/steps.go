package warehouse

import "slices"

// Activity is a set of the things that batches can hold for a table.
type Activity int

// Each is named as the manifest's count of it is.
const (
	Begun     Activity = 1 << iota // the start of a copy
	Copied                         // its rows
	Truncates                      //
	Inserted                       //
	Changed                        // updates and deletes
	Partial                        // updates that lack a value
	// Sweep is in no batch. It asks a table without changes to expire old ones.
	Sweep
)

// A Step is one of the statements that bring a table up to date. It runs if
// the batches hold Any of some things for the table, and None of others, so
// that inserts alone never read the table.
type Step struct {
	Any, None Activity
	SQL       string
	// Rewrite may stand in for SQL. It deletes and inserts where that updates,
	// for an engine that holds a transaction's updates in memory.
	Rewrite string
}

// Runs reports whether the step is called for.
func (s Step) Runs(a Activity) bool { return a&s.Any != 0 && a&s.None == 0 }

// Steps returns the steps of a table, in order. A copy comes before all
// changes, whatever its rows are numbered. Changes are recorded before they
// are applied, while the table still has the values that they left out.
func (p Plan) Steps(t *Table) (steps []Step) {
	s := newStepper(p, t, p.Due)
	const streamed = Inserted | Changed
	if !t.Preloaded {
		steps = []Step{
			{Any: Begun, SQL: s.fill("DELETE FROM {table}")}, // not TRUNCATE, so that it is part of the transaction
			{Any: Copied, SQL: s.insert(s.copied())},
		}
	}
	// Filling in absent values costs a join, so batches without any have steps of their own.
	// A table without large columns has only those: an update may still lack the value of a column since dropped.
	var partial Activity
	if len(s.large) > 0 {
		partial = Partial
	}
	recorder := newStepper(p, t.recorded(), p.Due)
	if t.Built.Changes > 0 {
		steps = append(steps,
			Step{Any: Copied, SQL: recorder.recordCopy()},
			Step{Any: streamed, None: partial, SQL: recorder.record(recorder.asSent(s.streamed()))})
		if partial != 0 {
			steps = append(steps, recorder.recordPartial()...)
		}
	}
	steps = append(steps,
		Step{Any: Truncates, SQL: s.clear()},
		Step{Any: Inserted, None: Changed, SQL: s.insert(s.surviving())})
	steps = append(steps, s.unfilledSteps()...)
	merge := func(on, unless Activity, with, latest string) {
		outcome := with + "\n  " + latest
		steps = append(steps, Step{Any: on, None: unless, SQL: s.mergeByKey(outcome), Rewrite: s.rewriteByKey(outcome)})
	}
	if len(s.key) == 0 {
		steps = append(steps, Step{Any: Changed, SQL: s.mergeByCount()})
	} else {
		merge(Changed, partial, s.asSent(s.surviving()), s.fill(latestOfEachKey))
	}
	if partial != 0 {
		with, latest := s.outcomes(s.surviving())
		merge(Partial, 0, with, latest)
	}
	if t.Built.Changes > 0 && p.Retention != forever && t.Status != retired {
		steps = append(steps, Step{Any: Copied | streamed | Sweep, SQL: s.expire()})
		steps = append(steps, s.expireValues()...)
	}
	return slices.Clip(steps)
}

func (s *stepper) insert(rows string) string {
	return s.fill("INSERT INTO {table} ({names})\nSELECT {values}\nFROM {rows}", "rows", rows)
}

func (s *stepper) preload() string {
	return s.fill("SELECT {values}\nFROM {rows}", "rows", s.copied())
}

func (s *stepper) clear() string {
	if s.target.StoppedIn == 0 {
		return s.fill("DELETE FROM {table}")
	}
	return s.fill("DELETE FROM {table} WHERE EXISTS (SELECT 1 FROM {own} AND op = {truncated})")
}
