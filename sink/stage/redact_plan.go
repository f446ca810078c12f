package stage

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/tailrace-cdc/tailrace/internal/mirror/exclusion"
)

// A sourcePeriod is a range of batches, from the batch since on, that were read from one database. Another database may
// use the same IDs for other columns.
type sourcePeriod struct {
	since int64
	// excluded has the IDs of the excluded columns, by their table's ID. kept has, by lineage, the IDs of the columns
	// whose values are hashes that stay.
	excluded, kept map[string][]int
}

func newSourcePeriod(since int64) sourcePeriod {
	return sourcePeriod{since: since, excluded: map[string][]int{}, kept: map[string][]int{}}
}

// erased returns the IDs of the columns to erase from the rows of a lineage.
func (s sourcePeriod) erased(lineage string) []int {
	ids, kept := s.excluded[tableOf(lineage)], s.kept[lineage]
	if kept == nil {
		return ids
	}
	return slices.DeleteFunc(slices.Clone(ids), func(id int) bool { return slices.Contains(kept, id) })
}

func (p *redaction) periodOf(batch int64) (period sourcePeriod) {
	for _, e := range p.periods {
		if e.since <= batch {
			period = e
		}
	}
	return period
}

func columnRule(c exclusion.Column) string {
	if c.Hashed {
		c.Hashed = false
		return columnRule(c) + " as hashes"
	}
	if c.ID == 0 {
		return c.Schema + "." + c.Table + "/" + c.Name
	}
	return fmt.Sprintf("%s/%d", c.TableID, c.ID)
}

// A columnHistory is what the schema files say of one column's clear values, or of its hashes.
type columnHistory struct {
	// Column describes the column as of the last schema file that has it. It has no IDs if that file is of an earlier
	// period.
	exclusion.Column
	// inPeriod describes the column as of each period, by the period's index.
	inPeriod map[int]exclusion.Column
	// until is the first batch whose schema no longer has the column, or 0.
	until       int64
	identifying map[string]bool
	withValue   []string
	// hashedIn has the column's ID in each lineage that has its hashes.
	hashedIn map[periodLineage]int
}

// A periodLineage is a lineage in the period that has an index.
type periodLineage struct {
	period  int
	lineage string
}

// planUnpurged plans the redaction of the batches that follow both the batch after and the horizon. It deletes what a
// purge has yet to delete of the batches up to the horizon, since their manifests no longer say what their files hold.
func (l *Log) planUnpurged(ctx context.Context, rules *exclusion.Rules, after int64, latest Manifest) (p *redaction, err error) {
	for planned := int64(-1); ; {
		horizon, err := l.horizon(ctx)
		if err != nil {
			return nil, err
		}
		if horizon == planned { // No purge has taken a manifest from under the plan.
			return p, l.deleteContents(ctx, horizon)
		}
		if p, err = l.planRedaction(ctx, rules, max(after, horizon), latest); err != nil {
			return nil, err
		}
		planned = horizon
	}
}

// planRedaction finds the excluded columns in the schema files of the batches from after on.
func (l *Log) planRedaction(ctx context.Context, rules *exclusion.Rules, after int64, latest Manifest) (*redaction, error) {
	p := &redaction{
		log: l, after: after, rules: rules.List(),
		periods: []sourcePeriod{newSourcePeriod(0)}, identifying: map[string]bool{},
	}
	var all []*columnHistory
	var source string
	histories := map[string]*columnHistory{} // by columnRule
	historyOf := func(stored exclusion.Column) *columnHistory {
		c := histories[columnRule(stored)]
		if c == nil {
			byName := columnRule(exclusion.Column{Schema: stored.Schema, Table: stored.Table, Name: stored.Name, Hashed: stored.Hashed})
			if c = histories[byName]; c == nil {
				c = &columnHistory{inPeriod: map[int]exclusion.Column{}, identifying: map[string]bool{}, hashedIn: map[periodLineage]int{}}
				all = append(all, c)
			}
			delete(histories, byName)
			histories[columnRule(stored)] = c
		}
		return c
	}
	err := l.eachSchema(ctx, after, latest.Batch, func(m Manifest, files []tableFile) {
		if source != "" && m.Batch > 0 && m.Batch == m.Copy && m.Position.Source != source {
			p.periods = append(p.periods, newSourcePeriod(m.Batch))
			clear(histories)
			for _, c := range all {
				c.TableID, c.ID = "", 0
				histories[columnRule(c.Column)] = c
			}
		}
		source = m.Position.Source
		for _, c := range all {
			c.until = cmp.Or(c.until, m.Batch)
		}
		for _, file := range files {
			for _, t := range file.tables {
				for i, column := range t.Columns {
					stored := exclusion.Column{TableID: t.ID, ID: column.ID, Schema: t.Schema, Table: t.Name, Name: column.Name, Hashed: column.Type.IsHashed()}
					c := historyOf(stored)
					c.Column, c.inPeriod[len(p.periods)-1], c.until = stored, stored, 0
					if len(t.Key) == 0 || slices.Contains(t.Key, i) {
						c.identifying[t.Lineage()] = true
					}
					if stored.Hashed {
						c.hashedIn[periodLineage{len(p.periods) - 1, t.Lineage()}] = column.ID
					}
					if column.Fill != nil || (t.Progress != nil && slices.Contains(t.Key, i)) {
						c.withValue = append(c.withValue, file.path)
					}
				}
			}
		}
	})
	for _, c := range all {
		if rules.Excludes(c.Column) {
			p.exclude(c, latest.Batch)
		} else {
			p.keep(c)
		}
	}
	return p, err
}

func (p *redaction) exclude(c *columnHistory, latest int64) {
	p.rules, p.columns, p.withValue = append(p.rules, columnRule(c.Column)), append(p.columns, c.Column), append(p.withValue, c.withValue...)
	for i, then := range c.inPeriod {
		p.periods[i].excluded[then.TableID] = append(p.periods[i].excluded[then.TableID], then.ID)
	}
	p.last = max(p.last, cmp.Or(c.until, latest))
	maps.Copy(p.identifying, c.identifying)
}

// keep spares a column's hashes, which have the same ID as its clear values.
func (p *redaction) keep(c *columnHistory) {
	for in, id := range c.hashedIn {
		kept := p.periods[in.period].kept
		kept[in.lineage] = append(kept[in.lineage], id)
	}
}
