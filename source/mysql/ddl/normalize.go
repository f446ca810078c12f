package ddl

import (
	"slices"
	"strconv"
	"strings"
)

// TiDB's parser lacks spatial types, most of MariaDB's syntax and many expressions, and it forgets how a type was
// written. So a statement is normalized first: what has no bearing on rows is left out, and what matters but would not
// survive the parser is kept in notes.

// notes hold what a statement said that its normalized form does not.
type notes struct {
	columns                    map[string]Column // by name in lower case
	ignore, hidden, versioning bool
}

const (
	notColumns = "CONSTRAINT PRIMARY UNIQUE FOREIGN KEY INDEX FULLTEXT SPATIAL CHECK PARTITION"
	now        = "CURRENT_TIMESTAMP NOW LOCALTIME LOCALTIMESTAMP"
)

var unparsableTypes = append([]string{"uuid", "inet4", "inet6"}, spatialTypes...)

func bare(text string) token { return token{kind: word, text: text} }

// normalizeCreate normalizes what follows the table's name in CREATE TABLE.
func (n *notes) normalizeCreate(ts tokens) tokens {
	if ts.at(0).kind != group || ts[0].inner.is(0, "LIKE") {
		return ts
	}
	n.versioning = ts.has("WITH SYSTEM VERSIONING")
	return append(tokens{n.normalizeDefinitions(ts[0])}, normalizeOptions(ts[1:])...)
}

func (n *notes) normalizeDefinitions(list token) token {
	items := list.inner.split()
	for i, item := range items {
		items[i] = n.normalizeDefinition(item)
	}
	return token{kind: group, inner: join(items)}
}

// normalizeDefinition normalizes a column, a constraint or an index. It returns nil for one that does not matter.
func (n *notes) normalizeDefinition(ts tokens) tokens {
	if !ts.is(0, notColumns) && ts.skip(0, "PERIOD FOR") == 0 && ts.skip(0, "VECTOR INDEX") == 0 && ts.skip(0, "VECTOR KEY") == 0 {
		return n.normalizeColumn(ts)
	}
	parts := slices.IndexFunc(ts, func(t token) bool { return t.kind == group })
	switch {
	case parts < 0 || ts[:parts].has("CHECK"):
		return nil
	case ts[:parts].has("FOREIGN"):
		return ts
	}
	functional := slices.ContainsFunc(ts[parts].inner.split(), func(part tokens) bool { return part.at(0).kind == group })
	n.hidden = n.hidden || functional || ts.has("USING HASH")
	if functional || (!ts[:parts].has("PRIMARY") && !ts[:parts].has("UNIQUE")) {
		return nil
	}
	return slices.Concat(without(ts[:parts], "IF NOT EXISTS"), ts[parts:parts+1])
}

func without(ts tokens, phrase string) (rest tokens) {
	for i := ts.skip(0, phrase); i < len(ts); i = ts.skip(i+1, phrase) {
		rest = append(rest, ts[i])
	}
	return rest
}

// normalizeColumn normalizes a column's name, type and attributes.
func (n *notes) normalizeColumn(ts tokens) tokens {
	if len(ts) < 2 {
		return ts
	}
	noted, normalized := Column{Declared: strings.ToUpper(ts[1].text)}, tokens{{kind: quoted, text: ts[0].text}, ts[1]}
	if name := strings.ToLower(ts[1].text); slices.Contains(unparsableTypes, name) {
		noted.Type, normalized[1] = name, bare("LONGBLOB")
	}
	if ts.is(2, "PRECISION VARYING VARCHAR VARBINARY") || ts.is(1, "NATIONAL") {
		noted.Declared += " " + strings.ToUpper(ts.at(2).text)
	}
	if digits := ts.at(2).inner; noted.Declared == "FLOAT" && len(digits) == 1 {
		// The parser drops the precision of FLOAT(p).
		noted.Length, _ = strconv.Atoi(digits[0].text)
	}
	for i := 2; i < len(ts); i++ {
		switch {
		case ts.is(i-1, "AFTER REFERENCES ."):
			normalized = append(normalized, token{kind: quoted, text: ts[i].text})
		case ts.is(i, "DEFAULT") && !ts.is(i-1, "SERIAL SET COLUMN_FORMAT"):
			noted.Default, i = readDefault(ts, i+1)
		case ts.skip(i, "ON UPDATE") > i && ts.is(i+2, now):
			_, i = readDefault(ts, i+2)
		case ts.is(i, "AS"):
			noted.Generated, noted.Inputs, i = true, ts.at(i+1).inner.names(), i+1
		case ts.is(i, "SRID CHECK"):
			i++
		case ts.is(i, "COLLATE"):
			normalized, i = append(normalized, normalizeCollation(ts.at(i+1).text)...), i+1
		case ts.is(i+1, "="): // This is an engine's attribute, or a method of compression.
			i += 2
		case !ts.is(i, "GENERATED ALWAYS VIRTUAL STORED PERSISTENT VISIBLE INVISIBLE COMPRESSED"):
			normalized = append(normalized, ts[i])
		}
	}
	n.columns[strings.ToLower(ts[0].text)] = noted
	return normalized
}

// readDefault reads the default that starts at index i, and also returns the index of its last token.
func readDefault(ts tokens, i int) (Default, int) {
	t, next := ts.at(i), ts.at(i+1)
	switch text := strings.ToLower(t.text); {
	case t.kind == literal && next.kind == literal:
		rest, last := readDefault(ts, i+1)
		return Default{String, t.text + rest.Text}, last
	case t.kind == literal:
		return Default{String, t.text}, i
	case ts.is(i, "- +"):
		return Default{Number, strings.TrimPrefix(t.text+next.text, "+")}, i + 1
	case t.kind != word:
		return Default{Form: Expression}, i
	case text == "null":
		return Default{}, i
	case text == "true" || text == "false":
		return Default{Number, map[string]string{"true": "1", "false": "0"}[text]}, i
	case next.kind == literal: // The string follows a prefix or a character set.
		if form := map[string]Form{"x": HexDigits, "b": BitDigits, "n": String, "_utf8mb4": String}[text]; form != "" {
			return Default{form, next.text}, i + 1
		}
		return Default{Form: Expression}, i + 1
	case strings.HasPrefix(text, "0x"):
		return Default{HexDigits, text[2:]}, i
	case strings.HasPrefix(text, "0b"):
		return Default{BitDigits, text[2:]}, i
	case number.FindString(text) == text:
		return Default{Number, text}, i
	}
	d := Default{Form: Expression}
	if ts.is(i, now) {
		d.Form = Now
	}
	if next.kind == group {
		i++
	}
	return d, i
}

// normalizeCollation keeps only the character set that a collation implies, if it implies any.
func normalizeCollation(name string) tokens {
	if charset, _, _ := strings.Cut(strings.ToLower(name), "_"); charset == "binary" {
		return tokens{bare("COLLATE"), {kind: literal, text: charset}}
	} else if slices.Contains(charsets, charset) {
		return tokens{bare("COLLATE"), {kind: literal, text: charset + "_bin"}}
	}
	return nil
}

// normalizeOptions keeps only the engine and the character set among the options of a table or a database.
func normalizeOptions(ts tokens) (normalized tokens) {
	for i := 0; i < len(ts) && !ts.is(i, "PARTITION SELECT"); i++ {
		value := ts.at(ts.skip(i+1, "=")).text
		switch {
		case ts.is(i, "ENGINE"):
			normalized = append(normalized, ts[i], token{kind: literal, text: value})
		case ts.is(i, "CHARSET") || (ts.is(i, "SET") && ts.is(i-1, "CHARACTER CHAR")):
			normalized = append(normalized, bare("CHARSET"), token{kind: literal, text: value})
		case ts.is(i, "COLLATE"):
			normalized = append(normalized, normalizeCollation(value)...)
		}
	}
	return normalized
}

// normalizeAlter normalizes what follows the table's name in ALTER TABLE.
func (n *notes) normalizeAlter(ts tokens) tokens {
	n.versioning = ts.has("SYSTEM VERSIONING")
	items := ts.split()
	for i, item := range items {
		items[i] = n.normalizeAlterClause(item)
	}
	return join(items)
}

func (n *notes) normalizeAlterClause(ts tokens) tokens {
	rest := ts.skip(ts.skip(ts.skip(1, "COLUMN"), "IF EXISTS"), "IF NOT EXISTS")
	switch {
	case rest >= len(ts):
		return ts
	case ts.is(0, "ALGORITHM LOCK"), ts.skip(0, "ADD PARTITION") > 0:
		return nil
	case ts.is(0, "ADD") && ts[rest].kind == group:
		return slices.Concat(ts[:rest], tokens{n.normalizeDefinitions(ts[rest])}, ts[rest+1:])
	case ts.is(0, "ADD MODIFY"):
		if normalized := n.normalizeDefinition(ts[rest:]); normalized != nil {
			return slices.Concat(ts[:rest], normalized)
		}
		return nil
	case ts.is(0, "CHANGE"):
		return slices.Concat(ts[:rest+1], n.normalizeColumn(ts[rest+1:]))
	case ts.is(0, "ALTER") && ts.skip(rest+1, "SET DEFAULT") > rest+1:
		d, _ := readDefault(ts, rest+3)
		n.columns[strings.ToLower(ts[rest].text)] = Column{Default: d}
		return tokens{ts[0], ts[rest], bare("DROP DEFAULT")}
	case ts.is(0, "ALTER") && !ts.has("DEFAULT"): // The clause changes only visibility or enforcement.
		return nil
	case ts.is(0, "CONVERT") && ts.is(1, "TO"):
		return append(tokens{ts[0], ts[1]}, normalizeOptions(ts[2:])...)
	case ts.is(0, "DEFAULT CHARSET CHARACTER COLLATE COMMENT AUTO_INCREMENT ROW_FORMAT") && !ts.has("PARTITION"):
		return normalizeOptions(ts)
	default:
		return ts
	}
}
