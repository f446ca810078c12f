package warehouse

import (
	"cmp"
	"context"
	"hash/crc32"
	"log/slog"
	"maps"
	"slices"
	"time"

	"github.com/tailrace-cdc/tailrace/internal/retry"
)

// A rule of --rename may give several source tables one name. Each of these shards keeps a table of its own, and the
// name goes to a union view over those tables, whichever mirrors of the database have them. The shards' $live, $changes
// and $history have a union view each too.
//
// A union view follows from the registries alone, so any mirror can replace it at any time. A mirror does so after
// each migration that changes one of its shards, and when it starts, in case it had stopped between the two.

var unionSuffixes = [...]string{"", liveSuffix, changesSuffix, historySuffix}

// otherMigrationWait is how long a view that cannot be replaced is tried again while another mirror alters its tables.
const otherMigrationWait = time.Minute

// A union is one union view.
type union struct {
	// name ends with suffix, which says what object of each shard the view reads.
	schema, name, suffix string
	shards               []*Table
}

// joinsUnion reports whether one of a table's objects belongs in a union view. Of a table that is no longer mirrored,
// only the history does.
func (t *Table) joinsUnion(suffix string) bool {
	return t.isShard() && (!t.Left() || suffix == historySuffix) && t.hasObject(suffix)
}

func (t *Table) isInUnion() bool { return slices.ContainsFunc(unionSuffixes[:], t.joinsUnion) }

// unionsOf returns the union views over the shards among some tables.
func unionsOf(tables []*Table) map[foldedName]union {
	unions := map[foldedName]union{}
	for _, t := range tables {
		for _, suffix := range unionSuffixes {
			if t.joinsUnion(suffix) {
				name := foldName(t.Naming.Schema, t.Naming.View+suffix)
				unions[name] = union{t.Naming.Schema, t.Naming.View + suffix, suffix, append(unions[name].shards, t)}
			}
		}
	}
	return unions
}

func sortedNames[V any](byName map[foldedName]V) []foldedName {
	return slices.SortedFunc(maps.Keys(byName), func(a, b foldedName) int { return slices.Compare(a[:], b[:]) })
}

// UnionViews returns the names of the mirror's union views once the migration is done, by their schema.
func (m Migration) UnionViews() map[string][]string {
	names := map[string][]string{}
	for _, u := range unionsOf(m.all()) {
		names[u.schema] = append(names[u.schema], u.name)
	}
	return names
}

// CreateUnions returns the statements that create the union views of a first migration, in an empty database.
func (p Plan) CreateUnions(m Migration) (statements []string) {
	unions := unionsOf(m.all())
	for _, name := range sortedNames(unions) {
		statements = append(statements, p.createUnion(unions[name])...)
	}
	return statements
}

func (p Plan) unionName(u union) Name { return Name{p.Database, u.schema, u.name} }

func (p Plan) createUnion(u union) (statements []string) {
	if !p.KeepsSchemas {
		statements = []string{"CREATE SCHEMA IF NOT EXISTS " + p.Database + "." + p.Quote(u.schema)}
	}
	return append(statements, "CREATE OR REPLACE VIEW "+p.unionName(u).In(p)+" AS\n"+p.unionQuery(u))
}

// LeaveUnions runs before a migration. It takes the mirror out of the union views in which it will have no shard, and
// drops those that no other mirror is in, since the migration may need their names.
func (s Session) LeaveUnions(ctx context.Context, m Migration) error {
	return s.leaveUnions(ctx, m.before, m.all())
}

func (s Session) leaveUnions(ctx context.Context, before, after []*Table) error {
	leaving, staying := unionsOf(before), unionsOf(after)
	maps.DeleteFunc(leaving, func(name foldedName, _ union) bool { return staying[name].shards != nil })
	if len(leaving) == 0 {
		return nil
	}
	o, err := s.reader().readOthers(ctx)
	remaining := unionsOf(o.tables())
	for _, name := range sortedNames(leaving) {
		switch {
		case err != nil || !o.views[name]:
		case remaining[name].shards == nil:
			err = s.Run(ctx, "DROP VIEW IF EXISTS "+s.unionName(leaving[name]).In(s))
		default:
			err = s.replaceUnion(ctx, remaining[name], o)
		}
	}
	return err
}

// Unions keeps a mirror's union views up to date. The zero value takes them all to be out of date.
type Unions struct {
	current bool
	problem error
}

// Problem returns why the last Update has left a view out of date, or nil.
func (u *Unions) Problem() error { return u.problem }

// Update runs after a migration. It replaces the union views that the migration has changed, and those that are missing
// or out of date. It only logs a failure, because the shards' own tables are exact and can go on.
func (u *Unions) Update(ctx context.Context, s Session, m Migration, log *slog.Logger) {
	changed := m.all()
	if u.current {
		changed = slices.Clone(m.Changed)
	}
	for _, t := range m.Changed {
		changed = append(changed, m.old(t.ID))
	}
	u.problem = s.replaceUnions(ctx, m.all(), unionsOf(changed))
	if u.current = u.problem == nil; !u.current && ctx.Err() == nil {
		log.ErrorContext(ctx, "a union view is out of date, while its shards go on", "error", u.problem)
	}
}

// replaceUnions replaces the stale and the missing views. Another mirror may be doing the same from an earlier reading
// of the registries. So each mirror reads them again afterwards, and starts over if they have changed.
func (s Session) replaceUnions(ctx context.Context, own []*Table, stale map[foldedName]union) error {
	ours := unionsOf(own)
	if len(ours)+len(stale) == 0 {
		return nil
	}
	deadline := time.Now().Add(otherMigrationWait)
	o, err := s.reader().readOthers(ctx)
	for err == nil {
		var problem error // the first
		unions := unionsOf(slices.Concat(own, o.tables()))
		for _, name := range sortedNames(unions) {
			if stale[name].shards != nil || (ours[name].shards != nil && !o.existing[name]) {
				stale[name], problem = unions[name], cmp.Or(problem, s.replaceUnion(ctx, unions[name], o))
			}
		}
		earlier := o
		if o, err = s.reader().readOthers(ctx); err == nil && earlier.sameRegistries(o) && (problem == nil || !o.isMigrating() || time.Now().After(deadline)) {
			return problem
		}
		if err == nil && problem != nil {
			err = retry.Sleep(ctx, time.Second)
		}
	}
	return err
}

// replaceUnion creates or replaces a view, which keeps its grants and policies. It leaves out the shards that someone
// has damaged, since one of them would make the whole view unreadable.
func (s Session) replaceUnion(ctx context.Context, u union, o others) error {
	u.shards = slices.DeleteFunc(slices.Clone(u.shards), func(t *Table) bool {
		damaged := (t.Lost != "" && !t.Blocked) || !o.existing[foldName(t.Schema, t.Name)]
		return !o.existing[foldName(t.Schema, t.Name+u.suffix)] || (damaged && (u.suffix == "" || u.suffix == liveSuffix))
	})
	if len(u.shards) == 0 {
		return nil
	}
	if !o.existing[foldName(u.schema, u.name)] {
		return s.Run(ctx, s.createUnion(u)...)
	}
	header, err := s.unionPolicies(ctx, u)
	if err != nil {
		return err
	}
	return s.Run(ctx, "CREATE OR REPLACE VIEW "+s.unionName(u).In(s)+header+s.OnReplace+" AS\n"+s.unionQuery(u))
}

// unionPolicies returns the clauses that carry a view's policies over to its replacement.
func (s Session) unionPolicies(ctx context.Context, u union) (string, error) {
	if s.DryRun == nil {
		return "", nil
	}
	probe := tempName("probeunion", int(crc32.ChecksumIEEE([]byte(s.Mirror))>>1))
	a := Alteration{Kind: "VIEW", Name: s.unionName(u), Probe: Name{s.Database, u.schema, probe}}
	for _, c := range s.unionColumns(u) { // Each counts as new, since its earlier type is not known.
		a.Columns = append(a.Columns, NextColumn{Name: c.Name, Type: c.Type, Was: c.Name, New: true})
	}
	carried, err := s.DryRun(ctx, a)
	return carried[""], err
}

// sorted returns the shards in the order of their _source.
func (u union) sorted() []*Table {
	return slices.SortedStableFunc(slices.Values(u.shards), func(a, b *Table) int { return cmp.Compare(a.Naming.Shard, b.Naming.Shard) })
}
