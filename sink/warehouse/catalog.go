package warehouse

import (
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/tailrace-cdc/tailrace/envelope"
	"github.com/tailrace-cdc/tailrace/internal/mirror/driver"
	"github.com/tailrace-cdc/tailrace/internal/sqlgen"
)

// Relations describes the tables and union views by which users query the mirror, sorted by name. The comments are
// those of the given source tables.
func (r Reader) Relations(ctx context.Context, sources []*envelope.Table) (relations []driver.Relation, err error) {
	found, err := r.Survey(ctx)
	unions, described := unionsOf(slices.Concat(found.tables, found.others.tables())), map[foldedName]driver.Relation{}
	for _, t := range found.tables {
		if !t.created() || t.Left() {
			continue
		}
		name := foldName(t.queriedName())
		relation, seen := described[name]
		switch {
		case seen:
		case t.isShard():
			relation = r.relation(t, r.unionColumns(unions[name]), found.others.mirrorsIn(name))
		default:
			relation = r.relation(t, t.columnsOf(""), nil)
		}
		if i := slices.IndexFunc(sources, func(source *envelope.Table) bool { return source.String() == t.source() }); i >= 0 {
			addComments(&relation, t, sources[i])
		}
		described[name] = relation
	}
	for _, name := range sortedNames(described) {
		relations = append(relations, described[name])
	}
	return relations, err
}

// mirrorsIn returns the other mirrors that have a shard in a union view.
func (o others) mirrorsIn(view foldedName) []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(o.mirrors)), func(mirror string) bool {
		return unionsOf(o.mirrors[mirror].tables)[view].shards == nil
	})
}

func (p Plan) relation(t *Table, columns []Column, otherMirrors []string) driver.Relation {
	identifier := func(name string) driver.Identifier { return driver.Identifier{Name: name, Quoted: p.Quote(name)} }
	schema, name := t.queriedName()
	relation := driver.Relation{
		Database: p.Database, Schema: identifier(schema), Table: identifier(name), Freshness: p.freshnessQuery(t, otherMirrors),
	}
	for _, c := range columns {
		relation.Columns = append(relation.Columns, driver.RelationColumn{Identifier: identifier(c.Name), Type: p.SQLType(c.Type)})
	}
	return relation
}

// freshnessQuery returns the query of the time up to which a table is complete. A union view is as complete as its
// least complete shard, and a table that has no time yet counts as very old.
func (p Plan) freshnessQuery(t *Table, otherMirrors []string) string {
	var views []string
	for _, mirror := range append([]string{p.Mirror}, otherMirrors...) {
		p.Mirror = mirror
		views = append(views, "SELECT target_table, status, complete_until FROM "+p.Own(StatusView))
	}
	return sqlgen.Fill(`
SELECT COALESCE(MIN(COALESCE(complete_until, {never})), {never})
FROM ({views}) AS mirrored
WHERE UPPER(target_table) = UPPER({name}) AND status NOT IN ('{left}', '{retired}')`,
		"never", "CAST('1970-01-01 00:00:00+00:00' AS "+p.SQLType(timestampType)+")", "views", strings.Join(views, " UNION ALL "),
		"name", p.Literal(p.targetTable(t)), "left", left, "retired", retired)
}

// addComments gives a relation the comments of a source table, except where an earlier shard has given it some.
func addComments(relation *driver.Relation, t *Table, source *envelope.Table) {
	if relation.Comment == "" {
		relation.Comment = source.Comment
	}
	comments := map[string]string{} // by the folded name in the relation
	for _, c := range t.Columns {
		if t.isShard() {
			c.Name = nameInUnion(c)
		}
		if i := slices.IndexFunc(source.Columns, func(own envelope.Column) bool { return own.Name == c.Source }); i >= 0 {
			comments[strings.ToUpper(c.Name)] = source.Columns[i].Hints.Doc
		}
	}
	for i, c := range relation.Columns {
		if c.Comment == "" {
			relation.Columns[i].Comment = comments[strings.ToUpper(c.Name)]
		}
	}
}
