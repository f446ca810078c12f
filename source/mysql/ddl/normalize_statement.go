package ddl

import (
	"slices"
	"strings"
)

// normalize returns the statement in a form that the parser accepts, and records its subjects. It returns nil for a
// statement that defines no table and no database.
func (s *Statement) normalize() tokens {
	ts, object := s.tokens, s.tokens.skip(1, "OR REPLACE")
	for ; ts.is(object, "ONLINE IGNORE UNIQUE FULLTEXT SPATIAL VECTOR"); object++ {
		s.notes.ignore = s.notes.ignore || ts.is(object, "IGNORE")
	}
	if ts.is(0, "TRUNCATE") {
		name, _ := ts.name(ts.skip(1, "TABLE"), s.Database)
		s.subjects = []Name{name}
		return tokens{ts[0], bare(name.SQL())}
	}
	at := ts.skip(ts.skip(object+1, "IF EXISTS"), "IF NOT EXISTS")
	switch {
	case !ts.is(0, "CREATE ALTER DROP RENAME") || at >= len(ts):
		return nil
	case ts.is(object, "DATABASE SCHEMA"):
		if ts.is(0, "ALTER") && ts.is(at, "DEFAULT CHARACTER CHARSET COLLATE") {
			ts = slices.Insert(slices.Clone(ts), at, token{kind: quoted, text: s.Database})
		}
		return slices.Concat(ts[:1], ts[object:at], tokens{{kind: quoted, text: ts[at].text}}, normalizeOptions(ts[at+1:]), noopOption(ts))
	case ts.is(object, "INDEX"):
		return s.normalizeIndex(object)
	case !ts.is(object, "TABLE TABLES"):
		return nil
	case ts.is(0, "DROP RENAME"):
		return s.normalizeList(ts[at:])
	}
	name, end := ts.name(at, s.Database)
	s.subjects = []Name{name}
	rest := skipWait(ts[end:])
	if ts.is(0, "CREATE") {
		return slices.Concat(ts[:1], ts[object:at], tokens{bare(name.SQL())}, s.notes.normalizeCreate(rest))
	}
	for i := range rest {
		if other, _ := rest.name(i+1, s.Database); rest.is(i, "RENAME TO AS TABLE") {
			s.subjects = append(s.subjects, other)
		}
	}
	return slices.Concat(tokens{bare("ALTER TABLE " + name.SQL())}, s.notes.normalizeAlter(rest))
}

// noopOption returns an option without any effect for an ALTER DATABASE, which does not parse without one.
func noopOption(ts tokens) tokens {
	if ts.is(0, "ALTER") {
		return tokens{bare("ENCRYPTION 'N'")}
	}
	return nil
}

func skipWait(ts tokens) tokens {
	if ts.is(0, "WAIT") && len(ts) > 1 {
		return ts[2:]
	}
	return ts[ts.skip(0, "NOWAIT"):]
}

// normalizeList normalizes the list of tables of DROP TABLE and RENAME TABLE.
func (s *Statement) normalizeList(ts tokens) tokens {
	items := ts.split()
	for i, item := range items {
		name, end := item.name(0, s.Database)
		s.subjects, items[i] = append(s.subjects, name), tokens{bare(name.SQL())}
		if rest := skipWait(item[end:]); rest.is(0, "TO") {
			name, _ = rest.name(1, s.Database)
			s.subjects, items[i] = append(s.subjects, name), append(items[i], rest[0], bare(name.SQL()))
		}
	}
	return append(tokens{s.tokens[0], bare("TABLE")}, join(items)...)
}

// normalizeIndex turns CREATE INDEX and DROP INDEX into the ALTER TABLE that they stand for.
func (s *Statement) normalizeIndex(object int) tokens {
	ts := s.tokens
	on := slices.IndexFunc(ts, func(t token) bool { return t.kind == word && strings.EqualFold(t.text, "ON") })
	if on <= object {
		return nil
	}
	name, end := ts.name(on+1, s.Database)
	s.subjects = []Name{name}
	index := slices.Concat(tokens{ts[0]}, ts[object:on])
	if ts.is(0, "CREATE") {
		index = slices.Concat(tokens{bare("ADD")}, ts[ts.skip(1, "OR REPLACE"):on], ts[end:])
	}
	return append(tokens{bare("ALTER TABLE " + name.SQL())}, s.notes.normalizeAlterClause(index)...)
}
