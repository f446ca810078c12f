package ddl

import (
	"errors"
	"slices"
	"strings"

	"github.com/pingcap/tidb/pkg/parser"
	"github.com/pingcap/tidb/pkg/parser/ast"
	"github.com/pingcap/tidb/pkg/parser/charset"
	_ "github.com/pingcap/tidb/pkg/parser/test_driver" // the parser's literals, for those who run it without TiDB

	"github.com/tailrace-cdc/tailrace/internal/check"
)

var charsets = strings.Fields(`armscii8 ascii big5 cp1250 cp1251 cp1256 cp1257 cp850 cp852 cp866 cp932 dec8 eucjpms euckr gb18030 gb2312 gbk geostd8 greek hebrew hp8
	keybcs2 koi8r koi8u latin1 latin2 latin5 latin7 macce macroman sjis swe7 tis620 ucs2 ujis utf16 utf16le utf32 utf8 utf8mb3 utf8mb4`)

// The parser refuses the character sets that TiDB cannot store.
func init() {
	for _, name := range charsets {
		if _, err := charset.GetCharsetInfo(name); err != nil {
			charset.AddCharset(&charset.Charset{Name: name})
		}
	}
}

// Session is what a statement's meaning depends on.
type Session struct {
	Database string
	SQLMode  uint64
	// ServerCharset is the default of a new database.
	ServerCharset string
	// FoldsNames is lower_case_table_names.
	FoldsNames bool
	// MariaDB runs some comments that MySQL does not.
	MariaDB bool
}

// Fold returns a name as the server keeps it.
func (s Session) Fold(n Name) Name {
	if s.FoldsNames {
		return Name{strings.ToLower(n.Database), strings.ToLower(n.Table)}
	}
	return n
}

// Statement is one from a binlog, of any kind.
type Statement struct {
	Session
	Text string

	tokens tokens // from its verb on
	notes  notes
	// subjects are the tables that it may be about, as far as its words tell.
	subjects []Name
	parsed   ast.StmtNode // nil if it defines no table and no database
	err      error
}

// Parse never fails: a statement that it cannot read has the Effect Obscured.
func Parse(text string, session Session) *Statement {
	s := &Statement{Session: session, Text: text, tokens: (&lexer{text, session}).tokens(), notes: notes{columns: map[string]Column{}}}
	if s.tokens.skip(0, "SET STATEMENT") > 0 {
		s.tokens = s.tokens[1+slices.IndexFunc(s.tokens, func(t token) bool { return t.kind == word && strings.EqualFold(t.text, "FOR") }):]
	}
	if normalized := s.normalize(); normalized != nil {
		s.parsed, s.err = parser.New().ParseOneStmt(normalized.String(), "", "")
	}
	if s.err != nil { // whose text may quote a default
		s.err = errors.New("its DDL cannot be parsed")
	}
	return s
}

// normalize returns nil for a statement that defines no table and no database.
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

// noopOption gives ALTER DATABASE an option, which it cannot be without.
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

// normalizeList is for the tables of DROP and RENAME.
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

// normalizeIndex makes CREATE INDEX and DROP INDEX the ALTER TABLE that they stand for.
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

// MarkUnparsed gives it the Effect Obscured, on any tables that it would alter or empty.
func (s *Statement) MarkUnparsed(cause error) {
	if s.subjects != nil && (s.IsIndexing() || !s.tokens.is(0, "CREATE DROP")) {
		s.err = cause
	}
}

// Verb returns its first word, in upper case.
func (s *Statement) Verb() string { return strings.ToUpper(s.tokens.at(0).text) }

// IsIndexing reports whether it is CREATE INDEX or DROP INDEX.
func (s *Statement) IsIndexing() bool {
	_, alters := s.parsed.(*ast.AlterTableStmt)
	return alters && s.Verb() != "ALTER"
}

// KeepsColumns reports whether it is an ALTER TABLE that only adds columns, or changes indexes or defaults.
func (s *Statement) KeepsColumns() bool {
	node, alters := s.parsed.(*ast.AlterTableStmt)
	if !alters || s.err != nil || s.notes.ignore || s.notes.versioning || s.tokens.has("PARTITION") {
		return false
	}
	return !slices.ContainsFunc(node.Specs, func(spec *ast.AlterTableSpec) bool {
		return !slices.Contains([]ast.AlterTableType{
			ast.AlterTableAddColumns, ast.AlterTableAlterColumn, ast.AlterTableAddConstraint, ast.AlterTableDropIndex, ast.AlterTableRenameIndex,
		}, spec.Tp)
	})
}

// Writes reports whether it changes rows, as one does that was logged in place of them.
func (s *Statement) Writes() bool {
	return s.tokens.is(0, "INSERT UPDATE DELETE REPLACE LOAD SELECT DO CALL WITH")
}

// IfExists reports whether it has those words.
func (s *Statement) IfExists() bool { return s.tokens.has("IF EXISTS") }

// Spelling returns the name of a table as it has that.
func (s *Statement) Spelling(table Name) string {
	for i, t := range s.tokens {
		if name, end := s.tokens.name(i, s.Database); t.isName() && s.Fold(name) == table && !s.tokens.is(i-1, ".") {
			return strings.ReplaceAll(s.tokens[i:end].String(), " . ", ".")
		}
	}
	return table.SQL()
}

// Relinks reports whether it may add a foreign key, or rename a column that one refers to.
func (s *Statement) Relinks() bool {
	return slices.ContainsFunc([]string{"REFERENCES", "CHANGE", "RENAME COLUMN"}, s.tokens.has)
}

// Mentions returns all that its words could mean as names of tables.
func (s *Statement) Mentions() []Name { return s.mentions(s.tokens) }

func (s *Statement) mentions(ts tokens) (names []Name) {
	for i, t := range ts {
		names = append(names, s.mentions(t.inner)...)
		if t.isName() && !ts.is(i-1, ".") {
			name, _ := ts.name(i, s.Database)
			names = append(names, s.Fold(name))
		}
	}
	return names
}

func (s *Statement) nameOf(t *ast.TableName) Name {
	if t.Schema.O == "" {
		return s.Fold(Name{s.Database, t.Name.O})
	}
	return s.Fold(Name{t.Schema.O, t.Name.O})
}

// ParseTable reads the answer to SHOW CREATE TABLE.
func ParseTable(text string, session Session) (*Table, error) {
	effects := NewCatalog().Apply(Parse(text, session))
	if len(effects) != 1 || effects[0].Table == nil {
		return nil, check.Errorf("its definition cannot be parsed").
			WithFix("leave the table out, and report SHOW CREATE TABLE as a fault of Tailrace")
	}
	return effects[0].Table, nil
}
