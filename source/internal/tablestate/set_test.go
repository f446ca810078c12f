package tablestate

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/tailrace-cdc/tailrace/envelope"
)

// table is the simplest Table: its key is its name, and a lineage is just an entry.
type table struct{ State[envelope.Table] }

func (t *table) Key() string                                 { return t.Current.Name }
func (*table) Entry(lineage *envelope.Table) *envelope.Table { return lineage }

func (t *table) Revise(edit func(*envelope.Table)) {
	next := *t.Current
	edit(&next)
	t.Current = &next
}

func load(entry *envelope.Table) (*table, error) {
	return &table{State[envelope.Table]{Current: entry}}, nil
}

func entry(name string, status envelope.Status) *envelope.Table {
	return &envelope.Table{ID: name, Name: name, Version: 1, Copy: 1, Status: status}
}

// fixture is a Set that records the calls of its hooks.
type fixture struct {
	*Set[string, envelope.Table, *table]
	hooks []string
}

func restore(t *testing.T, entries ...*envelope.Table) *fixture {
	t.Helper()
	f := new(fixture)
	f.Set = NewSet[string, envelope.Table](Options[string, *table]{
		Logger:    slog.New(slog.DiscardHandler),
		Compare:   cmp.Compare[string],
		OnRestart: func(t *table) { f.hooks = append(f.hooks, "restart "+t.Key()) },
		OnRemove:  func(t *table) { f.hooks = append(f.hooks, "remove "+t.Key()) },
	})
	if err := f.Restore(entries, load); err != nil {
		t.Fatal(err)
	}
	return f
}

// begin gives a table a next lineage with an ID.
func (f *fixture) begin(t *table, id string, read ReadFunc) *Task[*table] {
	version := f.ReserveVersion(t)
	return f.BeginNext(t, &envelope.Table{ID: id, Name: t.Key(), Version: version, Copy: version, Status: envelope.Incoming}, read)
}

// describe gives each entry's lineage, version and status, and then any reason and @StoppedIn.
func describe(entries []*envelope.Table) string {
	var all []string
	for _, e := range entries {
		text := strings.TrimSpace(fmt.Sprintf("%s v%d %s %s", e.Lineage(), e.Version, cmp.Or(e.Status, "following"), e.Reason))
		if e.StoppedIn != 0 {
			text += fmt.Sprint(" @", e.StoppedIn)
		}
		all = append(all, text)
	}
	return strings.Join(all, ", ")
}

func keys(tables []*table) (names []string) {
	for _, t := range tables {
		names = append(names, t.Key())
	}
	return names
}

// run takes a table through some steps, which are separated by spaces.
func (f *fixture) run(t *table, steps string) {
	ctx := context.Background()
	for step := range strings.FieldsSeq(steps) {
		map[string]func(){
			"request":       func() { f.RequestResnapshot(ctx, t, "altered", 7) },
			"request-again": func() { f.RequestResnapshot(ctx, t, "renamed", 8) },
			"stale":         func() { f.ResnapshotIfStale(ctx, t, isLineage("a.1")) },
			"other-stale":   func() { f.ResnapshotIfStale(ctx, t, isLineage("a.0")) },
			"quarantine":    func() { f.Quarantine(ctx, t, errors.New("bad value"), 9) },
			"want":          func() { t.ResnapshotWanted = true },
			"begin":         func() { f.begin(t, "a", nil) },
			"begin-other":   func() { f.begin(t, "z", nil) },
			"rename":        func() { t.Revise(func(e *envelope.Table) { e.Version++ }) },
			"truncate-next": func() { t.Next.Version++ },
			"promote":       func() { f.Promote(t) },
			"drop":          func() { f.Drop(t) },
			"deselect":      func() { f.Deselect(ctx, t) },
			"checkpoint":    func() { f.Entries() },
		}[step]()
	}
}

func TestTransitions(t *testing.T) {
	type outcome struct {
		entries string
		// active is the lineage that takes changes, and hooks are the calls of the Options' hooks.
		active, hooks               string
		checkpointNow, due, awaited bool
	}
	const waiting, running = "a.1 v1 copying altered @7", "a.1 v2 copying altered @7, a.2 v2 incoming"
	// Each case starts with one table, which is Following.
	for steps, want := range map[string]outcome{
		"":            {entries: "a.1 v1 following", active: "a.1"},
		"want":        {entries: "a.1 v1 following", active: "a.1"},
		"other-stale": {entries: "a.1 v1 following", active: "a.1"},
		"stale":       {entries: "a.1 v1 copying a new snapshot was requested", checkpointNow: true, due: true, awaited: true},

		"request":                          {entries: waiting, checkpointNow: true, due: true, awaited: true},
		"request checkpoint request-again": {entries: waiting, due: true, awaited: true},
		"request checkpoint begin":         {entries: running, active: "a.2"},
		"request checkpoint begin want":    {entries: running, active: "a.2"},
		"request checkpoint begin stale":   {entries: running, active: "a.2"},

		"request begin checkpoint request-again": {entries: "a.1 v2 copying altered @7", hooks: "restart a", awaited: true},
		"request begin request begin checkpoint": {entries: "a.1 v3 copying altered @7, a.3 v3 incoming", active: "a.3", hooks: "restart a"},

		"request begin checkpoint promote":    {entries: "a.2 v2 following", active: "a.2", checkpointNow: true},
		"request begin rename promote":        {entries: "a.2 v3 following", active: "a.2", checkpointNow: true},
		"request begin truncate-next promote": {entries: "a.2 v3 following", active: "a.2", checkpointNow: true},
		"request begin-other promote":         {entries: "a.1 v2 dropped @7, z.2 v2 following", active: "z.2", checkpointNow: true},

		"quarantine":                          {entries: "a.1 v1 quarantined bad value @9", checkpointNow: true},
		"quarantine checkpoint stale":         {entries: "a.1 v1 quarantined bad value @9"},
		"quarantine checkpoint request":       {entries: "a.1 v1 quarantined bad value @9", due: true, awaited: true},
		"quarantine begin quarantine want":    {entries: "a.1 v2 quarantined bad value @9", checkpointNow: true},
		"quarantine begin promote":            {entries: "a.2 v2 following", active: "a.2", checkpointNow: true},
		"request begin checkpoint quarantine": {entries: "a.1 v2 quarantined bad value @7", checkpointNow: true},
		"quarantine quarantine begin promote quarantine want": {
			entries: "a.2 v2 quarantined bad value @9", checkpointNow: true, due: true, awaited: true,
		},

		"drop":                          {entries: "a.1 v1 dropped", hooks: "remove a", checkpointNow: true},
		"drop checkpoint":               {hooks: "remove a"},
		"quarantine checkpoint drop":    {entries: "a.1 v1 dropped @9", hooks: "remove a", checkpointNow: true},
		"request begin checkpoint drop": {entries: "a.1 v2 dropped @7", hooks: "remove a", checkpointNow: true},
		"deselect":                      {active: "a.1", hooks: "remove a", checkpointNow: true},
		"request begin deselect":        {hooks: "remove a", checkpointNow: true},
	} {
		t.Run(steps, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				stored := entry("a", envelope.Following)
				f := restore(t, stored)
				a := f.ByKey["a"]
				f.run(a, steps)
				got := outcome{
					hooks: strings.Join(f.hooks, ", "), checkpointNow: f.CheckpointNow, due: len(f.Due()) > 0, awaited: f.AwaitsResnapshot(),
				}
				if active := f.Active(a); active != nil {
					got.active = active.Lineage()
				}
				got.entries = describe(f.Entries())
				if got != want {
					t.Errorf("got  %+v\nwant %+v", got, want)
				}
				if got := describe([]*envelope.Table{stored}); got != "a.1 v1 following" {
					t.Errorf("an entry that was handed out has changed to %s", got)
				}
			})
		})
	}
}

func TestPauses(t *testing.T) {
	for steps, pause := range map[string]time.Duration{
		"request begin request":           time.Second,
		strings.Repeat("quarantine ", 2):  5 * time.Second,
		strings.Repeat("quarantine ", 3):  10 * time.Second,
		strings.Repeat("quarantine ", 4):  20 * time.Second,
		strings.Repeat("quarantine ", 12): time.Hour,
		strings.Repeat("quarantine ", 99): time.Hour,
	} {
		synctest.Test(t, func(t *testing.T) {
			f := restore(t, entry("a", envelope.Following))
			f.run(f.ByKey["a"], steps+" want")
			time.Sleep(pause - time.Millisecond)
			early := len(f.Due())
			time.Sleep(2 * time.Millisecond)
			if late := len(f.Due()); early != 0 || late != 1 {
				t.Errorf("after %s, %d tables are due just before %v, and %d just after", steps, early, pause, late)
			}
		})
	}
}

func TestRestore(t *testing.T) {
	following, copying, quarantined := entry("c", envelope.Following), entry("b", envelope.Copying), entry("a", envelope.Quarantined)
	for name, c := range map[string]struct {
		extra         []*envelope.Table
		checkpointNow bool
	}{
		"only current lineages":     {},
		"an unfinished re-snapshot": {[]*envelope.Table{entry("b", envelope.Incoming)}, true},
		"a dropped table":           {[]*envelope.Table{entry("d", envelope.Dropped)}, true},
	} {
		f := restore(t, append([]*envelope.Table{following, copying, quarantined}, c.extra...)...)
		if due := keys(f.Due()); f.CheckpointNow != c.checkpointNow || !slices.Equal(due, []string{"a", "b"}) {
			t.Errorf("%s: CheckpointNow is %t, and %v are due", name, f.CheckpointNow, due)
		}
		if got := f.Entries(); !slices.Equal(got, []*envelope.Table{quarantined, copying, following}) {
			t.Errorf("%s: the checkpoint lists %s", name, describe(got))
		}
	}
}

func TestRestoreReportsADamagedEntry(t *testing.T) {
	damaged := errors.New("damaged")
	err := restore(t).Restore([]*envelope.Table{entry("a", envelope.Following)}, func(*envelope.Table) (*table, error) { return nil, damaged })
	if !errors.Is(err, damaged) {
		t.Errorf("got %v", err)
	}
}

func TestANewTableIsDueAtOnce(t *testing.T) {
	f := restore(t)
	f.Add(&table{State[envelope.Table]{Current: &envelope.Table{ID: "a", Name: "a"}}})
	if due := keys(f.Due()); !f.CheckpointNow || !slices.Equal(due, []string{"a"}) {
		t.Errorf("CheckpointNow is %t, and %v are due", f.CheckpointNow, due)
	}
	if got := describe(f.Entries()); got != "a.0 v0 copying "+ReasonNew {
		t.Errorf("the checkpoint lists %s", got)
	}
}

func TestDroppedTablesComeFirst(t *testing.T) {
	for sorted, want := range map[bool]string{
		false: "c.1 v1 dropped, b.1 v1 dropped, a.1 v1 following",
		true:  "b.1 v1 dropped, c.1 v1 dropped, a.1 v1 following",
	} {
		f := restore(t, entry("a", envelope.Following), entry("b", envelope.Following), entry("c", envelope.Following))
		f.Drop(f.ByKey["c"])
		f.Drop(f.ByKey["b"])
		if sorted {
			f.SortDropped()
		}
		if got := describe(f.Entries()); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func isLineage(lineage string) func(*envelope.Table) bool {
	return func(t *envelope.Table) bool { return t.Lineage() == lineage }
}
