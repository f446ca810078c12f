package warehouse

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"reflect"
	"slices"

	"github.com/tailrace-cdc/tailrace/envelope"
	"github.com/tailrace-cdc/tailrace/internal/check"
	"github.com/tailrace-cdc/tailrace/internal/mirror/exclusion"
	"github.com/tailrace-cdc/tailrace/internal/typemap"
	"github.com/tailrace-cdc/tailrace/sink/stage"
)

// Check reports every reason why the tables cannot be mirrored into what was
// found. One that only a copy of everything can bring back must still be there, unless that is coming.
func (f Found) Check(tables []*envelope.Table, copying bool) error {
	var problems []error
	for _, t := range f.targets {
		if !copying && t.Replays && t.made() && !t.Left() && !f.existing[fold(t.Schema, t.Name)] {
			problems = append(problems, fmt.Errorf("%w: table %s was dropped from the target", envelope.ErrNeedsSnapshot, t.source()))
		}
	}
	foreign := f.foreign()
	for _, t := range tables {
		if f.Generation == 0 && foreign[fold(t.Schema, t.Name)] {
			problems = append(problems, check.Errorf("the target already has a table %s that this mirror did not make", t).
				WithFix("if another mirror did, give its --name, which tailrace mirror describe shows; or else drop or rename the table"))
		}
	}
	return errors.Join(problems...)
}

// Arrange decides what the warehouse is to hold for the tables of a layout,
// given that layout's first manifest.
func (p Plan) Arrange(found Found, first stage.Manifest, tables []*envelope.Table) (Migration, error) {
	m := Migration{Generation: found.Generation + 1, Layout: first.Batch, from: first.Copy, before: found.targets}
	// In a copy of everything, the tables may be those of another database.
	afresh := first.Copy == first.Batch && found.Layout != first.Batch
	tables = slices.DeleteFunc(slices.Clone(tables), func(t *envelope.Table) bool { return t.Status == envelope.Incoming })
	heirs := inherit(found.targets, tables, afresh)
	rules := exclusion.New(p.ExcludeColumns, tables)

	var all []*Table
	for _, old := range found.targets {
		if !slices.Contains(heirs, old) {
			all = append(all, p.leave(old, tables, found, first.Batch, afresh))
		}
		m.Erases = m.Erases || old.hasExcluded(rules)
	}
	slots := found.lastSlot
	for i, t := range tables {
		if t.Status == envelope.Dropped {
			continue
		}
		old := heirs[i]
		switch {
		case old == nil:
			slots++
			old = &Table{ID: slots}
		case found.isReplaced(old, t, tables, afresh) && found.has(old, ""):
			slots++
			all = append(all, found.retireClone(old, slots, first.Batch, afresh))
		}
		next, err := p.succeed(old, t, found, afresh)
		if err != nil {
			return Migration{}, err
		}
		all = append(all, next)
	}
	nameTables(all, found.foreign())
	for _, next := range all {
		p.complete(next, m.old(cmp.Or(next.Work.CloneOf, next.ID)), found, rules)
		if !reflect.DeepEqual(next.clone(), m.old(next.ID).clone()) { // Work alone is no change.
			m.Changed = append(m.Changed, next)
		}
	}
	slices.SortFunc(m.Changed, func(a, b *Table) int { return a.ID - b.ID })
	return m, nil
}

// leave returns what becomes of a target that no table of a layout is mirrored into.
func (p Plan) leave(old *Table, tables []*envelope.Table, found Found, layout int64, afresh bool) *Table {
	next := old.clone()
	last := slices.IndexFunc(tables, func(t *envelope.Table) bool { return t.ID == old.SourceID && t.Status == envelope.Dropped })
	switch {
	case !old.made() || p.hasExpired(old, found.now):
		next.Status = dropped
		return next
	case old.Status == retired:
		if afresh || layout != old.RetiredIn {
			next.Lineage = ""
		}
	case last >= 0:
		next = found.retire(old, layout)
		next.StoppedIn = tables[last].StoppedIn
	default:
		next.Status, next.Reason = left, "it is no longer selected"
		if old.Blocked {
			next.Blocked, next.Lost = false, ""
		}
	}
	next.MatchByName = next.MatchByName || afresh
	found.forgetMissing(old, next)
	return next
}

// complete adds what depends on a target's name, or on the rehearsal of its change.
func (p Plan) complete(next, old *Table, found Found, rules *exclusion.Rules) {
	if !next.made() || next.dropped() {
		return
	}
	if next.Active() && !next.Left() {
		dropExcluded(rules, old, next)
	} else {
		p.eraseExcluded(rules, found, old, next)
	}
	for i, c := range next.Columns {
		if next.Built.Changes > 0 && slices.Contains(p.Deduplicate[next.Lineage], c.ID) {
			next.Columns[i].Deduplicated = true
		}
	}
	verdict := found.verdicts[next.ID]
	next.Work.Carried, next.Work.KeepsView = verdict.carried, verdict.keepsView
	if verdict.dropsView {
		next.Built.Live = 0
	}
	if !next.Left() {
		next.SQL = p.digest(next)
	}
}

// inherit returns the target that each table has had, if any. A first copy
// takes the place of a table that has gone from under its name.
func inherit(targets []*Table, tables []*envelope.Table, afresh bool) []*Table {
	heirs, taken := make([]*Table, len(tables)), map[*Table]bool{}
	pass := func(match func(*Table, *envelope.Table) bool) {
		for i, t := range tables {
			for _, old := range targets {
				if heirs[i] == nil && !taken[old] && t.Status != envelope.Dropped && old.Status != retired && match(old, t) {
					heirs[i], taken[old] = old, true
				}
			}
		}
	}
	sameID := func(old *Table, t *envelope.Table) bool { return old.SourceID == t.ID }
	sameName := func(old *Table, t *envelope.Table) bool {
		return old.made() && old.SourceSchema == t.Schema && old.SourceName == t.Name && (t.Copy > 0 || afresh)
	}
	if afresh {
		pass(sameName)
	}
	pass(func(old *Table, t *envelope.Table) bool { return old.made() && sameID(old, t) })
	pass(sameName)
	pass(sameID)
	return heirs
}

// succeed returns what becomes of a target, but for the name of its table.
func (p Plan) succeed(old *Table, t *envelope.Table, found Found, afresh bool) (*Table, error) {
	next, generation := old.clone(), found.Generation+1
	next.SourceID, next.Status, next.Reason, next.StoppedIn = t.ID, statusOf(t), t.Reason, t.StoppedIn
	next.Blocked, next.MatchByName = false, old.made() && (old.MatchByName || afresh || old.SourceID != t.ID)
	if !found.has(old, old.historySuffix()) {
		next.forgetHistory(0)
	}
	if obstacle := found.verdicts[old.ID].obstacle; obstacle != "" {
		next.Status, next.Reason = string(envelope.Quarantined), obstacle
		next.Lineage, next.Lost, next.Blocked = "", t.Lineage(), true
		return next, nil
	}
	whole := found.isWhole(old)
	if missing := old.made() && !whole; !afresh && (old.Lost == t.Lineage() || (missing && (t.Copy == 0 || old.Lineage == t.Lineage()))) {
		next.Lineage, next.Lost = "", t.Lineage()
		if t.Status != envelope.Quarantined {
			next.Status, next.Reason = string(envelope.Copying), "it, or a column of it, was dropped from the target"
			if old.Blocked {
				next.Reason = "it has missed changes while a policy was in the way"
			} else if old.Lost == next.Lost && old.Status == next.Status {
				next.Reason = old.Reason
			}
		}
		return next, nil
	}
	next.Lost = ""
	if t.Copy == 0 { // whatever it has stays, until a copy replaces it
		next.Lineage = ""
		if !old.made() {
			next.SourceSchema, next.SourceName = t.Schema, t.Name
		}
		return next, nil
	}
	if old.SourceSchema != t.Schema || old.SourceName != t.Name {
		next.SourceSchema, next.SourceName, next.Name = t.Schema, t.Name, ""
	}
	next.Lineage, next.Copy, next.Replays = t.Lineage(), t.Copy, t.Replays
	if err := p.succeedColumns(old, next, t); err != nil {
		return nil, fmt.Errorf("table %s: %w", t, err)
	}
	if afresh || old.Lineage != next.Lineage {
		next.Built.Rows, next.Preloaded = generation, false
		switch exists := found.has(old, ""); {
		case whole && slices.Equal(p.definitions(old.Columns), p.definitions(next.Columns)):
		case exists && p.Unapplied != "": // Replacing the table would drop its policies.
			next.Preloaded, next.Work.Reload, next.Work.Missing = true, true, found.missingColumns(old)
		default:
			next.Built.Table, next.Built.Replaced, next.Preloaded = generation, exists, p.Unapplied != "" && found.Generation > 0
		}
	}
	switch {
	case p.Retention == 0:
		next.forgetHistory(0)
	case next.Built.Changes == 0:
		next.forgetHistory(generation)
	}
	if !found.has(old, liveSuffix) || (next.deduplicates() && !found.has(old, changesSuffix)) {
		next.Built.Live = generation
	}
	return next, nil
}

// succeedColumns matches the table's columns to the old ones by ID, or else by
// name. An old column that has no match, or another type, stays in $changes.
func (p Plan) succeedColumns(old, next *Table, t *envelope.Table) error {
	tags := 0
	for _, c := range old.changeColumns() {
		tags = max(tags, c.Tag)
	}
	byName := next.MatchByName
	same := func(was Column, c envelope.Column) bool {
		return (byName && was.Source == c.Name) || (!byName && was.ID == c.ID)
	}
	next.Columns, next.Retired, next.MatchByName = nil, nil, false
	retire := func(was Column, dropped bool) {
		column := Column{Tag: was.Tag, ID: was.ID, Source: was.Source, InChanges: was.InChanges, Type: was.Type, Erased: was.Erased, Deduplicated: was.Deduplicated}
		switch i := slices.IndexFunc(t.Columns, func(c envelope.Column) bool { return same(was, c) }); {
		case i >= 0:
			column.ID, column.Source = t.Columns[i].ID, t.Columns[i].Name
		case byName:
			column.ID = 0
		default:
			column.Dropped = dropped && old.Lineage == next.Lineage
		}
		next.Retired = append(next.Retired, column)
	}
	for _, was := range old.Retired {
		retire(was, was.Dropped)
	}
	for i, c := range t.Columns {
		column, err := newColumn(c, slices.Contains(t.Key, i))
		if err != nil {
			return err
		}
		if at := slices.IndexFunc(old.Columns, func(was Column) bool { return same(was, c) }); at >= 0 {
			was := old.Columns[at]
			if was.Source == c.Name {
				column.Name, column.InChanges = was.Name, was.InChanges
			}
			if p.SQLType(was.Type) == p.SQLType(column.Type) {
				column.Tag, column.Deduplicated = was.Tag, was.Deduplicated
			} else {
				was.InChanges = fmt.Sprintf("%s$v%d", c.Name, old.Copy)
				retire(was, false)
			}
		}
		if column.Tag == 0 {
			tags++
			column.Tag = tags
		}
		next.Columns = append(next.Columns, column)
	}
	for _, was := range old.Columns {
		if !slices.ContainsFunc(t.Columns, func(c envelope.Column) bool { return same(was, c) }) {
			retire(was, true)
		}
	}
	p.nameColumns(next)
	return nil
}

func newColumn(c envelope.Column, key bool) (Column, error) {
	column := Column{ID: c.ID, Source: c.Name, Type: Type{Kind: typemap.StagedKind(c.Type, key), Nanoseconds: typemap.InNanoseconds(c.Type)}, Key: key, Large: !key && c.Type.CanBeAbsent()}
	if column.Type.Kind == envelope.Decimal {
		column.Type.Precision, column.Type.Scale = c.Type.Precision, c.Type.Scale
	}
	if c.Fill == nil {
		return column, nil
	}
	fill, err := stage.StagedFill(c)
	column.Fill = &fill
	return column, err
}

// digest lets a release whose SQL differs know that it has to replace what is stored.
func (p Plan) digest(t *Table) string {
	hash := sha256.New()
	for _, step := range p.Steps(t) {
		fmt.Fprintln(hash, step.Any, step.None, step.SQL)
	}
	fmt.Fprint(hash, p.live(t))
	return hex.EncodeToString(hash.Sum(nil)[:8])
}
