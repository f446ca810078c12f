// Package rename reads the rules of --rename, which choose the names of a mirror's tables in its target.
//
// A rule is FROM=TO. FROM is a table's name in the source, with the wildcards of package pattern. TO is schema.table,
// or a table's name alone, which keeps the schema. Each * of TO stands for the text that a * of FROM has matched. A
// rule that leaves a * of FROM unused gives several tables one name, and each of them is a shard of that name.
package rename

import (
	"cmp"
	"errors"
	"slices"
	"strings"

	"github.com/tailrace-cdc/tailrace/envelope"
	"github.com/tailrace-cdc/tailrace/internal/check"
	"github.com/tailrace-cdc/tailrace/internal/mirror/pattern"
)

// Rules are a mirror's rules, the most specific first. The zero value renames nothing.
type Rules []rule

// Target is the name that a source table has in the target.
type Target struct {
	Schema, Name string
	// Rule is the rule that chose the name, as the user wrote it. It is empty if the table keeps its own name.
	Rule string
	// Shard is empty unless the rule gives several tables this name. It then tells the table from the others: it is the
	// table's schema, which all tables of a tenant have in common, or schema.table if their names differ too.
	Shard string
}

// String returns schema.name, for messages.
func (t Target) String() string { return t.Schema + "." + t.Name }

// Parse reads rules. It returns an error for each bad rule, together with the good rules.
func Parse(given []string) (Rules, error) {
	var rules Rules
	var problems []error
	for _, text := range given {
		r, err := parseRule(text)
		if i := slices.IndexFunc(rules, r.contradicts); err == nil && i >= 0 {
			err = check.Errorf("the rules %s and %s of --rename give the same tables two names", rules[i].text, text).WithFix("remove one of them")
		}
		if err != nil {
			problems = append(problems, err)
			continue
		}
		rules = append(rules, r)
	}
	slices.SortFunc(rules, moreSpecific)
	return rules, errors.Join(problems...)
}

// Apply returns the name that the most specific rule gives a table, or the table's own name if no rule matches it.
func (rules Rules) Apply(schema, table string) Target {
	for _, r := range rules {
		if target, matches := r.apply(schema, table); matches {
			return target
		}
	}
	return Target{Schema: schema, Name: table}
}

// HasShards reports whether any rule gives several tables one name.
func (rules Rules) HasShards() bool { return slices.ContainsFunc(rules, rule.combines) }

// CheckMatches returns an error for each rule that matches none of the tables.
func (rules Rules) CheckMatches(tables []*envelope.Table) error {
	var problems []error
	for _, r := range rules {
		if !slices.ContainsFunc(tables, func(t *envelope.Table) bool { _, matches := r.apply(t.Schema, t.Name); return matches }) {
			problems = append(problems, check.Errorf("the rule %s of --rename matches no mirrored table", r.text).
				WithFix("correct the name before the =, or remove the rule"))
		}
	}
	return errors.Join(problems...)
}

// A name is one side of a rule. Its schema is zero if the user gave none.
type name struct{ schema, table pattern.Part }

type rule struct {
	text     string
	from, to name
}

func parseRule(text string) (rule, error) {
	from, to := cutAtEquals(text)
	r := rule{text: text}
	var fromOK, toOK bool
	r.from, fromOK = parseName(from)
	r.to, toOK = parseName(to)
	switch {
	case !fromOK || !toOK:
		return r, check.Errorf("the rule %q of --rename is not FROM=TO", text).
			WithFix("write each side as schema.table or table, such as public.*=shop.* or public.users=crm.people")
	case r.to.stars() > r.from.stars():
		return r, check.Errorf("the rule %s of --rename has more * after the = than before it", text).
			WithFix("write the new name out, since each * of it stands for what a * of the old name has matched")
	case r.combines() && (takesSome(r.from.schema, r.to.schema) || takesSome(r.from.table, r.to.table)):
		return r, check.Errorf("the rule %s of --rename does not say which * before the = each * after it stands for", text).
			WithFix("use every * of the old name, or else only those of its schema in the new schema, or those of its table in the new table")
	}
	return r, nil
}

// cutAtEquals splits a rule at its one = outside double quotes. The sides are empty if there is not exactly one.
func cutAtEquals(text string) (from, to string) {
	var found []int
	quoted := false
	for i, c := range text {
		if quoted = quoted != (c == '"'); c == '=' && !quoted {
			found = append(found, i)
		}
	}
	if len(found) != 1 || quoted {
		return "", ""
	}
	return strings.TrimSpace(text[:found[0]]), strings.TrimSpace(text[found[0]+1:])
}

func parseName(text string) (n name, ok bool) {
	parts := pattern.Split(text)
	if len(parts) > 2 || slices.ContainsFunc(parts, func(p pattern.Part) bool {
		return p.Text == "" || (!p.Quoted && strings.Contains(p.Text, `"`))
	}) {
		return n, false
	}
	if n.table = parts[len(parts)-1]; len(parts) == 2 {
		n.schema = parts[0]
	}
	return n, true
}

func stars(p pattern.Part) int {
	if p.Quoted {
		return 0
	}
	return strings.Count(p.Text, "*")
}

func (n name) stars() int { return stars(n.schema) + stars(n.table) }

// takesSome reports whether a new part has wildcards, but not as many as the old part.
func takesSome(from, to pattern.Part) bool { return stars(to) > 0 && stars(to) != stars(from) }

// combines reports whether the rule leaves a * unused. A new name without a schema uses up those of the old schema.
func (r rule) combines() bool {
	if r.to.schema.Text == "" && stars(r.to.table) == stars(r.from.table) {
		return false
	}
	return r.to.stars() < r.from.stars()
}

func (r rule) contradicts(other rule) bool {
	same := func(a, b pattern.Part) bool {
		return a == b || (!a.Quoted && !b.Quoted && strings.EqualFold(a.Text, b.Text))
	}
	return same(r.from.schema, other.from.schema) && same(r.from.table, other.from.table) && r.to != other.to
}

func (r rule) apply(schema, table string) (Target, bool) {
	ofSchema, schemaMatches := r.from.schema.Captures(schema)
	ofTable, tableMatches := r.from.table.Captures(table)
	if !tableMatches || (!schemaMatches && r.from.schema.Text != "") {
		return Target{}, false
	}
	if r.to.stars() == r.from.stars() { // A * may then move from the schema to the table, or back.
		all := slices.Concat(ofSchema, ofTable)
		ofSchema, ofTable = all[:stars(r.to.schema)], all[stars(r.to.schema):]
	}
	target := Target{Schema: cmp.Or(fill(r.to.schema, ofSchema), schema), Name: cmp.Or(fill(r.to.table, ofTable), table), Rule: r.text}
	if r.combines() {
		if target.Shard = schema; stars(r.to.table) < stars(r.from.table) {
			target.Shard += "." + table
		}
	}
	return target, true
}

// fill returns a part of a new name, with a capture in place of each *.
func fill(p pattern.Part, captures []string) string {
	if !p.IsWild() {
		return p.Text
	}
	pieces := strings.Split(p.Text, "*")
	for i := range len(pieces) - 1 {
		pieces[i] += captures[i]
	}
	return strings.Join(pieces, "")
}

// moreSpecific sorts first a rule that names its table in full, then one that names its schema in full, then the one
// that spells out more. The rule's text settles a tie, so that the order in which rules are given never matters.
func moreSpecific(a, b rule) int {
	rank := func(r rule) []int {
		schema, table := r.from.schema, r.from.table
		return []int{
			count(!table.IsWild()), count(!schema.IsWild() && schema.Text != ""),
			len(schema.Text) + len(table.Text) - r.from.stars(), count(schema.Quoted) + count(table.Quoted),
		}
	}
	return cmp.Or(slices.Compare(rank(b), rank(a)), cmp.Compare(a.text, b.text))
}

func count(holds bool) int {
	if holds {
		return 1
	}
	return 0
}
