package snowflake

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/tailrace-cdc/tailrace/internal/sqlgen/snowsql"
	"github.com/tailrace-cdc/tailrace/sink/warehouse"
)

// Policies are the policies and tags that users have attached to a table or a view, and to its columns.
type Policies struct {
	object  []clause
	columns map[string][]clause
	// clustered is set if the table has a clustering key, whose columns cannot be dropped either.
	clustered bool
}

// A clause attaches one policy, or a list of tags.
type clause struct {
	// text ends before the policy's arguments, if it has any.
	text      string
	arguments []string
}

func (c clause) isTag() bool { return strings.HasPrefix(strings.ToUpper(c.text), "WITH TAG") }

// ErrUnknownPolicy says that an object has a policy or a tag that Snowflake does not name to the role.
var ErrUnknownPolicy = errors.New("the role may not apply its policies or tags")

// ReadPolicies returns the policies and tags of a TABLE or a VIEW. It asks GET_DDL, which marks a policy that the role
// may not see. POLICY_REFERENCES would leave that policy out.
func ReadPolicies(ctx context.Context, db *sql.DB, kind, fullName string) (Policies, error) {
	var ddl string
	query := "SELECT GET_DDL(" + snowsql.Literal(kind) + ", " + snowsql.Literal(fullName) + ")"
	if err := db.QueryRowContext(ctx, query).Scan(&ddl); err != nil {
		return Policies{}, warehouse.StatementFailed(query, err)
	}
	policies := parsePolicies(ddl)
	policies.clustered = isClustered(ddl)
	return policies, nil
}

func isClustered(ddl string) bool {
	tokens := ddlToken.FindAllString(strings.ToUpper(ddl), -1)
	for i := 1; i < len(tokens); i++ {
		if tokens[i-1] == "CLUSTER" && tokens[i] == "BY" {
			return true
		}
	}
	return false
}

// Empty reports whether there are no policies and no tags.
func (p Policies) Empty() bool { return len(p.object)+len(p.columns) == 0 }

// Header returns what follows the name in a CREATE statement, to give an object with the given columns the same
// policies. The header is empty if there are no policies. For a view, types is nil. renamed has the new name of each
// renamed column, and "" for each dropped column.
func (p Policies) Header(columns, types []string, renamed map[string]string) (string, error) {
	if p.Empty() {
		return "", nil
	}
	definitions := make([]string, len(columns))
	for i, name := range columns {
		definitions[i] = snowsql.QuoteExact(name)
		if types != nil {
			definitions[i] += " " + types[i]
		}
	}
	for was, clauses := range p.columns {
		if i := slices.Index(columns, nextName(was, renamed)); i >= 0 {
			text, err := formatClauses(clauses, columns, renamed)
			if err != nil {
				return "", err
			}
			definitions[i] += text
		}
	}
	text, err := formatClauses(p.object, columns, renamed)
	return " (" + strings.Join(definitions, ", ") + ")" + text, err
}

func nextName(column string, renamed map[string]string) string {
	if name, found := renamed[column]; found {
		return name
	}
	if slices.Contains(slices.Collect(maps.Values(renamed)), column) { // Another column takes this column's name.
		return ""
	}
	return column
}

// formatClauses returns clauses as SQL, with a space before each clause, and with the arguments under their next names.
func formatClauses(clauses []clause, columns []string, renamed map[string]string) (string, error) {
	var text strings.Builder
	for _, c := range clauses {
		if strings.Contains(strings.ToUpper(c.text), "#UNKNOWN_") {
			return "", ErrUnknownPolicy
		}
		arguments := make([]string, len(c.arguments))
		for i, argument := range c.arguments {
			name := nextName(argument, renamed)
			if !slices.Contains(columns, name) {
				return "", fmt.Errorf("a policy depends on column %s", argument)
			}
			arguments[i] = snowsql.QuoteExact(name)
		}
		text.WriteString(" " + c.text)
		if len(arguments) > 0 {
			text.WriteString(" (" + strings.Join(arguments, ", ") + ")")
		}
	}
	return text.String(), nil
}

// ddlToken matches a literal, a name that may be qualified, or any other character.
var ddlToken = regexp.MustCompile(`(?s)'(?:[^'\\]|\\.|'')*'|(?:"(?:[^"]|"")*"|[\w$#.])+|\S`)

// A term is a token, or a list in parentheses, whose items are terms again.
type term struct {
	text  string
	items [][]term
}

// parseTerms reads up to the parenthesis that closes a list, and returns its items and the tokens after it.
func parseTerms(tokens []string) (items [][]term, rest []string) {
	items = [][]term{nil}
	for len(tokens) > 0 {
		t := term{text: tokens[0]}
		tokens = tokens[1:]
		switch t.text {
		case ")":
			return items, tokens
		case ",":
			items = append(items, nil)
			continue
		case "(":
			inside := tokens
			t.items, tokens = parseTerms(tokens)
			t.text += strings.Join(inside[:len(inside)-len(tokens)], " ")
		}
		items[len(items)-1] = append(items[len(items)-1], t)
	}
	return items, nil
}

func (t term) is(words ...string) bool { return slices.Contains(words, strings.ToUpper(t.text)) }

// parsePolicies reads the output of GET_DDL, in which each clause starts with WITH.
func parsePolicies(ddl string) Policies {
	items, _ := parseTerms(ddlToken.FindAllString(ddl, -1))
	head := items[0]
	if query := slices.IndexFunc(head, func(t term) bool { return t.is("AS") }); query >= 0 {
		head = head[:query]
	}
	p := Policies{object: parseClauses(head), columns: map[string][]clause{}}
	for _, t := range head { // Of the statement's lists, only the list of columns has clauses.
		for _, column := range t.items {
			if clauses := parseClauses(column); clauses != nil {
				p.columns[columnName(column[0].text)] = clauses
			}
		}
	}
	return p
}

func parseClauses(terms []term) (clauses []clause) {
	for i, t := range terms {
		if !t.is("WITH") {
			continue
		}
		body := terms[i+1:]
		if end := slices.IndexFunc(body, func(t term) bool { return t.is("WITH", "COMMENT", "CHANGE_TRACKING", "COPY", ";") }); end >= 0 {
			body = body[:end]
		}
		if !slices.ContainsFunc(body, func(t term) bool { return t.is("POLICY", "TAG") }) {
			continue
		}
		c := clause{text: "WITH"}
		for _, t := range body {
			if t.items == nil || c.isTag() {
				c.text += " " + t.text
				continue
			}
			for _, argument := range slices.Concat(t.items...) {
				c.arguments = append(c.arguments, columnName(argument.text))
			}
		}
		clauses = append(clauses, c)
	}
	return clauses
}

// columnName returns the name that an identifier stands for.
func columnName(identifier string) string {
	quoted := snowsql.Identifier(identifier)
	return strings.ReplaceAll(quoted[1:len(quoted)-1], `""`, `"`)
}
