package iceberg

import (
	"context"
	"fmt"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/tailrace-cdc/tailrace/envelope"
)

// copyPositions are set aside for the rows of a copy that runs beside the stream, so that they sort before the changes that they lack.
const copyPositions = 1 << 36

// writing is what has come since the last cut.
type writing struct {
	// A change has the position base + 2×Seq, and the next too if it takes two rows.
	base  int64
	whole bool // from Copy up to the next cut
	// hasCut is set once this run has made a cut of its own.
	hasCut bool
	lanes  map[laneKey]*lane
	// lineages has those that this run has had rows of.
	lineages map[string]*lineage
	// held is the bytes that the lanes have gathered and not handed on, and taken all that they have.
	held, taken int
	// added has the files that are stored, for each changelog that has been touched.
	added map[string][]dataFile

	// encoder runs one job at a time, beside the gathering of the next. Only its jobs touch a lane's files, and these two.
	encoder         *errgroup.Group
	failed          context.Context
	unstored, count int
}

func newWriting(ctx context.Context, base int64) writing {
	w := writing{base: base, lanes: map[laneKey]*lane{}, lineages: map[string]*lineage{}, added: map[string][]dataFile{}}
	w.restart(ctx)
	return w
}

func (w *writing) restart(ctx context.Context) {
	w.encoder, w.failed = errgroup.WithContext(context.WithoutCancel(ctx))
	w.encoder.SetLimit(1)
}

// A lineage is one copy of a table, and the changes that follow it.
type lineage struct {
	changelog *Changelog
	// copy is the position of its first T, last that of its latest row, and copied that of the latest row of a copy beside the stream.
	copy, last, copied int64
	// settled is what last was before the transaction that commits at lsn.
	settled int64
	lsn     uint64
	// withheld are the files of that copy, until it is whole.
	withheld []dataFile
	// needsRedaction is set if those files were written before a field was erased.
	needsRedaction bool
	noKeyChains    bool
}

func (g *lineage) reach(position int64, lsn uint64) {
	if position > g.last {
		if lsn != g.lsn {
			g.settled, g.lsn = g.last, lsn
		}
		g.last = position
	}
}

// end returns the position of the last row that counts.
func (g *lineage) end(t *envelope.Table) int64 {
	if t.Status != envelope.Following && t.StoppedIn != 0 && t.StoppedIn == g.lsn {
		return g.settled
	}
	return g.last
}

// ExpectSource gives the Source of the positions that are about to come. A copy from another source than the last matches fields by name.
func (l *Sink) ExpectSource(identity string) { l.source = identity }

// Copy implements sink.Sink.
func (l *Sink) Copy(ctx context.Context) error {
	if last := positionOf(l.log.version).Source; l.source != "" && l.source != last {
		for _, c := range l.state.Changelogs {
			c.disown(last)
		}
	}
	l.whole = true
	if l.draft != nil {
		l.files.discard(ctx, l.draft.paths()...)
	}
	return nil
}

// Write implements sink.Sink.
func (l *Sink) Write(ctx context.Context, c *envelope.Change) error {
	begins := c.Op == envelope.Truncate && c.Table.Version == c.Table.Copy && c.Table.Status != envelope.Unmirrored
	key := laneKey{c.Table, c.Table.Status == envelope.Incoming && (begins || c.Op == envelope.Read)}
	s := stamp{position: l.base + 2*int64(c.Seq), capturedMs: time.Now().UnixMilli(), origin: &c.Origin}
	if begins {
		l.lineages[c.Table.Lineage()] = &lineage{changelog: l.changelogNamed(c.Table), copy: s.position, copied: s.position, noKeyChains: true}
	}
	to, err := l.lane(ctx, key)
	if err != nil {
		return err
	}
	switch {
	case key.withheld && begins:
		l.base += copyPositions
	case key.withheld:
		to.lineage.copied++
		s.position = to.lineage.copied
	default:
		l.state.CommitMicros = max(l.state.CommitMicros, c.Origin.TimeMicros)
	}
	if to.lineage != nil {
		s.copy = to.lineage.copy
	}
	if c.Op == envelope.Create && lacksValue(c.After) {
		l.cfg.Logger.ErrorContext(ctx, "a new row lacks a value, which is NULL in the current state unless this is a replay", "row", c.String(), "fix", "have the connector send the row again")
	}
	before, values := to.bytes, c.After
	switch s.op = ops[c.Op]; {
	case c.Op == envelope.Delete:
		values = c.Before
	case c.Op == envelope.Update && (len(c.Table.Key) == 0 || c.KeyChanged()):
		s.op = "D"
		err = to.add(s, c.Before)
		s.op, s.position = "I", s.position+1
		if to.lineage != nil && lacksValue(c.After) {
			to.lineage.noKeyChains = false
		}
	}
	if err == nil {
		err = to.add(s, values)
	}
	if err != nil {
		return fmt.Errorf("%s, %w", c, err)
	}
	l.state.NextPosition = max(l.state.NextPosition, l.base+2*int64(c.Seq)+2)
	if to.lineage != nil {
		to.lineage.reach(s.position, c.Origin.CommitLSN)
	}
	return l.hold(ctx, to, to.bytes-before)
}

func lacksValue(row envelope.Row) bool {
	return slices.ContainsFunc(row, func(v envelope.Value) bool { return v.State == envelope.Absent })
}

var ops = map[envelope.Op]string{envelope.Read: "R", envelope.Create: "I", envelope.Update: "U", envelope.Delete: "D", envelope.Truncate: "T"}

func (l *Sink) changelogNamed(t *envelope.Table) *Changelog {
	c := named(l.state.Changelogs, t)
	if c == nil {
		l.Expect([]*envelope.Table{t})
		c = named(l.expected, t)
		l.state.Changelogs = append(l.state.Changelogs, c)
		if c.Name != usualName(t) || c.State != t.Name {
			l.cfg.Logger.Warn("a name is taken, so the table goes by others", "table", t.String(), "changelog", c.Name.String(), "current_state", c.Schema+"."+c.State)
		}
	}
	return c
}

// Expect names the changelogs of tables that are about to come, so that their order does not decide who gets which name.
func (l *Sink) Expect(tables []*envelope.Table) {
	l.expected = append(l.expected, newChangelogs(tables, slices.Concat(l.state.Changelogs, l.expected))...)
}

func (l *Sink) changelogOwnedBy(t *envelope.Table) *Changelog {
	if i := slices.IndexFunc(l.state.Changelogs, func(c *Changelog) bool { return c.Owner == t.ID }); i >= 0 {
		return l.state.Changelogs[i]
	}
	return nil
}

// lineageOf returns nil for one that has no copy here.
func (l *Sink) lineageOf(t *envelope.Table) *lineage {
	if c := l.changelogOwnedBy(t); l.lineages[t.Lineage()] == nil && c != nil && c.Lineage == t.Lineage() {
		l.lineages[t.Lineage()] = &lineage{changelog: c, copy: c.Copy, last: c.Position, noKeyChains: c.NoKeyChains}
	}
	return l.lineages[t.Lineage()]
}
