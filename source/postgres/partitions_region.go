package postgres

import (
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"

	"github.com/tailrace-cdc/tailrace/envelope"
	"github.com/tailrace-cdc/tailrace/internal/mirror/driver"
	"github.com/tailrace-cdc/tailrace/source/postgres/pg"
)

// A region is the rows of a table that are within every bound of Where, and within no bound of Except. It outlasts the
// partition that it was made from. The same region can be tested on a row, read from the source and looked up in the
// mirror.
type region struct {
	Where  []bound `json:"where,omitempty"`
	Except []bound `json:"except,omitempty"`
	// Vacant is set if the mirror has no row here, except in other stale regions.
	Vacant bool `json:"vacant,omitempty"`
}

func (r region) isWholeTable() bool { return len(r.Where)+len(r.Except) == 0 }

func (r region) sameRows(other region) bool {
	return reflect.DeepEqual(r.Where, other.Where) && reflect.DeepEqual(r.Except, other.Except)
}

// columns returns the IDs of the columns that the bounds test, some perhaps more than once.
func (r region) columns() (ids []int) {
	for _, b := range slices.Concat(r.Where, r.Except) {
		ids = append(ids, b.Columns...)
	}
	return ids
}

// isInAny reports whether the row is in one of some regions.
func (p *placedRow) isInAny(regions ...region) bool {
	return slices.ContainsFunc(regions, func(r region) bool {
		return !slices.ContainsFunc(r.Where, func(b bound) bool { return !p.isIn(b) }) && !slices.ContainsFunc(r.Except, p.isIn)
	})
}

// sql returns the region as a condition on a table, in a form by which the planner prunes partitions.
func (r region) sql(t *table) string {
	var conditions []string
	for _, b := range r.Where {
		conditions = append(conditions, b.sql(t, true))
	}
	for _, b := range r.Except {
		conditions = append(conditions, b.sql(t, false))
	}
	return allOf(conditions...)
}

// sql returns the condition for the rows inside the bound, or else for those outside it.
func (b bound) sql(t *table, inside bool) string {
	var names, nulls []string
	for _, id := range b.Columns {
		a, _ := t.attribute(int16(id))
		name := pgx.Identifier{a.Name}.Sanitize()
		names, nulls = append(names, name), append(nulls, name+" IS NULL")
	}
	switch {
	case b.In != nil && inside:
		return listSQL(names[0], b.In)
	case b.In != nil:
		return "NOT " + listSQL(names[0], b.In)
	case inside:
		return allOf("NOT "+anyOf(nulls...), b.From.sql(names, ">"), b.To.sql(names, "<"))
	default:
		return anyOf(anyOf(nulls...), b.From.sql(names, "<"), b.To.sql(names, ">"))
	}
}

// listSQL returns a condition that is never NULL, so that it can be negated.
func listSQL(name string, values []*string) string {
	var literals, conditions []string
	for _, value := range values {
		if value == nil {
			conditions = append(conditions, name+" IS NULL")
		} else {
			literals = append(literals, pg.Literal(*value))
		}
	}
	if literals != nil {
		conditions = append(conditions, allOf(name+" IS NOT NULL", name+" IN ("+strings.Join(literals, ", ")+")"))
	}
	return anyOf(conditions...)
}

// sql returns the condition for the rows on one side of the limit, which is < or >. The planner does not prune by a
// comparison of whole rows, so this compares column by column.
func (l limit) sql(names []string, side string) string {
	inclusive := l.MaxValue == (side == "<")
	switch {
	case len(l.Values) == 0 && inclusive:
		return "true"
	case len(l.Values) == 0:
		return "false"
	}
	compared := func(operator string) string { return names[0] + " " + operator + " " + pg.Literal(l.Values[0]) }
	if len(l.Values) == 1 && inclusive {
		return compared(side + "=")
	}
	return anyOf(compared(side), allOf(compared("="), limit{l.Values[1:], l.MaxValue}.sql(names[1:], side)))
}

func allOf(conditions ...string) string { return "(" + strings.Join(conditions, " AND ") + ")" }
func anyOf(conditions ...string) string { return "(" + strings.Join(conditions, " OR ") + ")" }

// lookup returns a Lookup that selects at least the region's rows.
func (r region) lookup(entry *envelope.Table, columns []int) driver.Lookup {
	lookup := driver.Lookup{Table: entry, Columns: columns}
	for _, b := range r.Where {
		condition, _ := b.condition()
		lookup.Where = append(lookup.Where, condition)
	}
	for _, b := range r.Except {
		if condition, exact := b.condition(); exact {
			lookup.Except = append(lookup.Except, condition)
		}
	}
	return lookup
}

// condition returns a Condition that the bound's rows meet. Unless it is exact, other rows meet it too.
func (b bound) condition() (c driver.Condition, exact bool) {
	c.Columns = b.Columns

	for _, value := range b.In {
		row := envelope.Row{{}}
		if value != nil {
			row = rowOf(*value)
		}
		c.In = append(c.In, row)
	}
	// A Condition has no MAXVALUE for only some of its columns.
	c.From = rowOf(b.From.Values...)
	if !b.To.MaxValue {
		c.To = rowOf(b.To.Values...)
	}
	return c, !b.From.MaxValue && (!b.To.MaxValue || len(b.To.Values) == 0)
}

func rowOf(values ...string) (row envelope.Row) {
	for _, value := range values {
		row = append(row, envelope.Value{State: envelope.Present, Text: []byte(value)})
	}
	return row
}

// A partitionTree has the bound of each of a table's partitions, by OID. The OID 0 stands for the table itself.
type partitionTree map[uint32]bound

// maxBoundBytes limits the bounds that are stored of a table, since its entry has to fit in one Kafka record.
const maxBoundBytes = 512 << 10

// partitionTree returns nil if the bounds are too long to store. It has no values of a column that is excluded or
// hashed.
func (t *table) partitionTree() partitionTree {
	const overhead = 48 // about what JSON adds to a bound
	isHidden := func(id int) bool { return !hasClearValues(t.Table, id) }

	tree, size := partitionTree{}, 0
	for _, p := range t.partitions {
		columns := p.ParentKey
		if len(columns) == 0 || slices.ContainsFunc(columns, isHidden) {
			columns = nil
		}
		b := parseBound(p.Bound, columns)
		b.Parent = p.Parent
		if b.Columns != nil {
			size += len(p.Bound)
		}
		if size += overhead; size > maxBoundBytes {
			return nil
		}
		tree[p.OID] = b
	}
	return tree
}

// hasClearValues reports whether a table has a column, and does not hash it.
func hasClearValues(t *envelope.Table, id int) bool {
	i := columnIndex(t.Columns, id)
	return i >= 0 && !t.Columns[i].Type.IsHashed()
}

func (tree partitionTree) hasDefault() bool {
	return slices.ContainsFunc(slices.Collect(maps.Values(tree)), func(b bound) bool { return b.Default })
}

// region returns the region of a partition. If bounds cannot tell the partition's rows from their neighbours, it returns
// the region of the nearest ancestor whose rows they can tell, and exact is false.
func (tree partitionTree) region(oid uint32) (r region, exact bool) {
	b, known := tree[oid]
	switch {
	case !known:
		return r, oid == 0
	case b.Default:
		return tree.remainder(b.Parent)
	}
	if r, exact = tree.region(b.Parent); !exact || b.Columns == nil {
		return r, false
	}
	b.Parent = 0
	r.Where = append(r.Where, b)
	return r, true
}

// remainder is like region, for the rows that a default partition of a parent has, or would have.
func (tree partitionTree) remainder(parent uint32) (r region, exact bool) {
	if r, exact = tree.region(parent); !exact {
		return r, false
	}
	var except []bound
	for _, oid := range slices.Sorted(maps.Keys(tree)) {
		switch b := tree[oid]; {
		case b.Parent != parent || b.Default:
		case b.Columns == nil:
			return r, false
		default:
			except = appendMerged(except, b)
		}
	}
	r.Except = append(r.Except, except...)
	return r, true
}

// appendMerged appends a bound, or extends the last one if together they make one list or one range.
func appendMerged(bounds []bound, b bound) []bound {
	b.Parent = 0
	if len(bounds) == 0 {
		return []bound{b}
	}
	switch last := &bounds[len(bounds)-1]; {
	case b.In != nil:
		last.In = slices.Concat(last.In, b.In)
	case reflect.DeepEqual(last.To, b.From):
		last.To = b.To
	default:
		return append(bounds, b)
	}
	return bounds
}

// locate finds the partition that would hold a row, and returns its region. certain is set if the way there leads only
// through lists and ranges of partitions that are not among the unsettled.
func (tree partitionTree) locate(p *placedRow, unsettled []uint32) (r region, certain bool) {
	for parent := uint32(0); ; {
		holder, isLeaf := uint32(0), true
		for oid, b := range tree {
			if b.Parent != parent {
				continue
			}
			if isLeaf = false; !b.Default && b.Columns != nil && p.isIn(b) {
				holder = oid
				break
			}
		}
		switch {
		case isLeaf:
			r, _ = tree.region(parent)
			return r, parent != 0
		case holder == 0:
			r, _ = tree.remainder(parent)
			return r, false
		case slices.Contains(unsettled, holder):
			r, _ = tree.region(holder)
			return r, false
		}
		parent = holder
	}
}
