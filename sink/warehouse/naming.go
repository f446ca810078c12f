package warehouse

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/tailrace-cdc/tailrace/envelope"
	"github.com/tailrace-cdc/tailrace/internal/mirror/pattern"
	renaming "github.com/tailrace-cdc/tailrace/internal/mirror/rename"
)

// In both warehouses the names that Tailrace uses ignore case, so two names in the source may collide in the target.
// The first to arrive keeps the name. The other permanently gets a $ and its ID as a suffix. The same goes for a name
// that a rule of --rename gives, if the collision arises too late for CheckNames to refuse it.

// A foldedName is a schema and a name, both in upper case.
type foldedName [2]string

func foldName(schema, name string) foldedName {
	return foldedName{strings.ToUpper(schema), strings.ToUpper(name)}
}

var suffixes = [...]string{"", liveSuffix, changesSuffix, rawChangesSuffix, historySuffix}

var systemSchemas = []string{"INFORMATION_SCHEMA", "PG_CATALOG"}

// A nameSet holds names of tables and views.
type nameSet map[foldedName]bool

// add adds a name, with each of its suffixes.
func (set nameSet) add(schema, name string) {
	for _, suffix := range suffixes {
		set[foldName(schema, name+suffix)] = true
	}
}

// hasAny reports whether the set has a name with any of the given suffixes.
func (set nameSet) hasAny(schema, name string, suffixes []string) bool {
	return slices.ContainsFunc(suffixes, func(suffix string) bool { return set[foldName(schema, name+suffix)] })
}

// claim adds and returns the first name that is free, of the given name and those with more and more endings.
func (set nameSet) claim(schema, name, ending string) string {
	for tempNamePattern.MatchString(name) || set.hasAny(schema, name, suffixes[:]) {
		name += ending
	}
	set.add(schema, name)
	return name
}

// foreignNames returns the names of the tables and views that the mirror did not create.
func (f Inventory) foreignNames() nameSet {
	foreign := nameSet{}
	maps.Copy(foreign, f.existing)
	for _, t := range f.tables {
		for _, suffix := range suffixes {
			delete(foreign, foldName(t.Schema, t.Name+suffix))
		}
	}
	for name := range unionsOf(f.tables) {
		delete(foreign, name)
	}
	for name := range unionsOf(f.others.tables()) {
		foreign[name] = true
	}
	return foreign
}

// plainFirst sorts an ordinary name before a name that needs quotes.
func plainFirst(a, b string) int {
	odd := func(name string) int {
		if strings.Contains(name, "$") || name != strings.ToLower(name) {
			return 1
		}
		return 0
	}
	return cmp.Compare(odd(a), odd(b))
}

// Naming is the name that a rule of --rename gives a Table. It is zero for a table that keeps its name in the source.
// The table is renamed when the rules come to give it another Naming.
type Naming struct {
	Schema string `json:"schema"`
	Name   string `json:"name"`
	// Shard is empty unless the name is that of a union view. It is then the table's value in the column _source.
	Shard string `json:"shard,omitempty"`
	// View is the name that the union view really has, which is Name unless that was taken.
	View string `json:"view,omitempty"`
}

// wanted returns the Naming as the rules give it.
func (n Naming) wanted() Naming {
	n.View = ""
	return n
}

func (p Plan) renameRules() renaming.Rules {
	rules, _ := renaming.Parse(p.Shape.Rename) // The mirror has refused any bad rule.
	return rules
}

// naming returns the Naming that the rules give a source table.
func (p Plan) naming(rules renaming.Rules, schema, name string) Naming {
	switch target := rules.Apply(schema, name); {
	case target.Shard != "":
		return Naming{Schema: target.Schema, Name: target.Name, Shard: p.Mirror + "." + target.Shard}
	case target.Schema == schema && target.Name == name:
		return Naming{}
	default:
		return Naming{Schema: target.Schema, Name: target.Name}
	}
}

// targetName returns the name by which users are to query a source table, unless that name is taken.
func (p Plan) targetName(schema, name string) (targetSchema, targetName string) {
	target := p.renameRules().Apply(schema, name)
	return target.Schema, target.Name
}

// TargetSchemas returns the schemas in which users will find the given source tables, each once.
func (p Plan) TargetSchemas(tables []*envelope.Table) (schemas []string) {
	for _, t := range tables {
		schema, _ := p.targetName(t.Schema, t.Name)
		if !slices.ContainsFunc(schemas, func(other string) bool { return p.Quote(other) == p.Quote(schema) }) {
			schemas = append(schemas, schema)
		}
	}
	return schemas
}

func (t *Table) isShard() bool { return t.Naming.Shard != "" }

// wantedName returns the name by which users are to query a table, unless that name is taken.
func (t *Table) wantedName() (schema, name string) {
	return cmp.Or(t.Naming.Schema, t.SourceSchema), cmp.Or(t.Naming.Name, t.SourceName)
}

// queriedName returns the name by which users query a table's rows. For a shard, that is its union view.
func (t *Table) queriedName() (schema, name string) {
	if t.isShard() && !t.Left() {
		return t.Naming.Schema, cmp.Or(t.Naming.View, t.Naming.Name)
	}
	return t.Schema, t.Name
}

// isDisplaced reports whether users have to query a table by another name than the one that it is meant to have.
func (t *Table) isDisplaced() bool { return foldName(t.queriedName()) != foldName(t.wantedName()) }

// targetTable returns the quoted name by which users query a table's rows, without the database.
func (p Plan) targetTable(t *Table) string {
	schema, name := t.queriedName()
	return Name{Schema: schema, Table: name}.In(p)
}

// baseName returns the name that the table itself is to have within its schema.
func (t *Table) baseName() string {
	if t.isShard() {
		return t.SourceSchema + "$" + t.SourceName
	}
	return cmp.Or(t.Naming.Name, t.SourceName)
}

// schemaFor returns the schema that is to hold a table. A shard is kept among the mirror's own objects.
func (p Plan) schemaFor(t *Table) string {
	switch schema, _ := t.wantedName(); {
	case t.isShard():
		return p.OwnSchema()
	case slices.Contains(systemSchemas, strings.ToUpper(schema)):
		return schema + "$"
	default:
		return schema
	}
}

// adopts reports whether a source table may take over a table that another tool has filled.
func (p Plan) adopts(schema, name string) bool {
	return slices.ContainsFunc(p.Shape.Adopt, func(given string) bool { return pattern.Match(given, schema, name) })
}

// mayAdopt reports whether a table that is new in the target takes over the table that has its name.
func (p Plan) mayAdopt(t *Table, found Inventory) bool {
	name := foldName(t.Schema, t.Name)
	return p.adopts(t.SourceSchema, t.SourceName) && !t.isShard() && !found.table(t.ID).created() &&
		!found.others.views[name] && !found.others.versioned[name] && found.others.owner(name) == ""
}

// table returns the present state of the table with an ID, which is empty if the table is new.
func (f Inventory) table(id int) *Table { return Migration{before: f.tables}.old(id) }

// canMove reports whether a rule can rename a table now. A damaged table keeps its name until it has been restored.
func (f Inventory) canMove(t *Table) bool {
	old := f.table(t.ID)
	for _, o := range old.objects() {
		if o.exists && o.kind == "TABLE" && !f.has(old, o.suffix) {
			return false
		}
	}
	return t.Lost == "" && !f.dryRuns[t.ID].keepsView
}

// applyRules gives each mirrored table the Naming of the present rules. A table whose Naming changes loses its name.
func (p Plan) applyRules(mirrored []*Table, found Inventory) {
	rules := p.renameRules()
	for _, t := range mirrored {
		if t.Left() || t.dropped() {
			continue
		}
		if wanted := p.naming(rules, t.SourceSchema, t.SourceName); wanted != t.Naming.wanted() && (t.Name == "" || found.canMove(t)) {
			t.Naming, t.Name = wanted, ""
		}
	}
}

// nameTables names each table and union view that needs a name. A table that is no longer mirrored gives up its name to
// a table that is mirrored.
func (p Plan) nameTables(mirrored []*Table, found Inventory) {
	p.applyRules(mirrored, found)
	taken, unclaimed := found.foreignNames(), found.foreignNames()
	var unnamed, stale, retiring []*Table
	for _, t := range mirrored {
		switch {
		case !t.created() || t.dropped():
		case t.Status == left:
			stale = append(stale, t)
		case t.Name == "" && t.Status == retired:
			retiring = append(retiring, t)
		case t.Name == "":
			unnamed = append(unnamed, t)
		default:
			taken.add(t.Schema, t.Name)
		}
	}
	nameUnions(mirrored, found, taken)
	slices.SortStableFunc(unnamed, func(a, b *Table) int { return plainFirst(a.source(), b.source()) })
	for _, t := range unnamed {
		t.Schema, t.Name = p.schemaFor(t), t.baseName()
		if name := foldName(t.Schema, t.Name); unclaimed[name] && p.mayAdopt(t, found) {
			delete(taken, name)
			delete(unclaimed, name)
		}
		t.Name = taken.claim(t.Schema, t.Name, "$"+t.SourceID)
	}
	for _, t := range stale {
		t.Name = taken.claim(t.Schema, t.Name, "$"+t.SourceID)
	}
	for _, t := range retiring {
		t.Name = taken.claim(t.Schema, t.retiredName(), "$"+t.SourceID)
	}
}

// nameUnions tells each shard the name of its union view. That is the view which the other shards are in already,
// whichever mirror has them.
func nameUnions(mirrored []*Table, found Inventory, taken nameSet) {
	views := map[foldedName]string{} // by the wanted name
	for _, t := range slices.Concat(found.others.tables(), found.tables) {
		if t.isInUnion() {
			views[foldName(t.wantedName())] = t.Naming.View
		}
	}
	for _, t := range mirrored {
		if !t.isInUnion() {
			continue
		}
		wanted := foldName(t.wantedName())
		if views[wanted] == "" {
			views[wanted] = taken.claim(t.Naming.Schema, t.Naming.Name, "$shards")
		}
		t.Naming.View = views[wanted]
		taken.add(t.Naming.Schema, t.Naming.View)
	}
}

// nameColumns names the columns that have no name.
func (p Plan) nameColumns(t *Table) {
	order := make([]*Column, len(t.Columns))
	for i := range t.Columns {
		order[i] = &t.Columns[i]
	}
	slices.SortStableFunc(order, func(a, b *Column) int { return plainFirst(a.Source, b.Source) })
	name := func(field func(*Column) *string, wanted func(*Column) string, taken map[string]bool) {
		for _, c := range order {
			taken[strings.ToUpper(*field(c))] = true
		}
		for _, c := range order {
			if *field(c) == "" {
				*field(c) = p.freeName(wanted(c), c.ID, taken)
			}
		}
	}
	name(func(c *Column) *string { return &c.Name }, func(c *Column) string { return c.Source }, map[string]bool{})

	inChanges := map[string]bool{}
	for _, c := range changeFields {
		inChanges[strings.ToUpper(c.Name)] = true
	}
	name(func(c *Column) *string { return &c.InChanges }, func(c *Column) string { return c.Name }, inChanges)
	for i, c := range t.Retired {
		t.Retired[i].InChanges = p.freeName(c.InChanges, c.Tag, inChanges)
	}
}

func (p Plan) freeName(name string, id int, taken map[string]bool) string {
	for taken[strings.ToUpper(name)] || p.Reserved(name) || tempNamePattern.MatchString(name) {
		name += "$" + strconv.Itoa(id)
	}
	taken[strings.ToUpper(name)] = true
	return name
}
