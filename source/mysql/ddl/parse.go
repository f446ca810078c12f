package ddl

import (
	"errors"
	"slices"
	"strings"

	"github.com/pingcap/tidb/pkg/parser"
	"github.com/pingcap/tidb/pkg/parser/ast"
	"github.com/pingcap/tidb/pkg/parser/charset"
	_ "github.com/pingcap/tidb/pkg/parser/test_driver" // This gives the parser its literals when it runs without TiDB.

	"github.com/tailrace-cdc/tailrace/internal/check"
)

var charsets = strings.Fields(`armscii8 ascii big5 cp1250 cp1251 cp1256 cp1257 cp850 cp852 cp866 cp932 dec8 eucjpms euckr gb18030 gb2312 gbk geostd8 greek hebrew hp8
	keybcs2 koi8r koi8u latin1 latin2 latin5 latin7 macce macroman sjis swe7 tis620 ucs2 ujis utf16 utf16le utf32 utf8 utf8mb3 utf8mb4`)

// init registers the character sets that TiDB cannot store, which its parser would otherwise reject.
func init() {
	for _, name := range charsets {
		if _, err := charset.GetCharsetInfo(name); err != nil {
			charset.AddCharset(&charset.Charset{Name: name})
		}
	}
}

// Session holds the settings that a statement's meaning depends on.
type Session struct {
	Database string
	SQLMode  uint64
	// ServerCharset is the default character set of a new database.
	ServerCharset string
	// FoldsNames is lower_case_table_names.
	FoldsNames bool
	// MariaDB is set for a MariaDB server, which runs some comments that MySQL does not.
	MariaDB bool
}

// Fold returns a name as the server keeps it.
func (s Session) Fold(n Name) Name {
	if s.FoldsNames {
		return Name{strings.ToLower(n.Database), strings.ToLower(n.Table)}
	}
	return n
}

// Statement is a statement of any kind from a binlog.
type Statement struct {
	Session
	Text string

	tokens tokens // from its verb on
	notes  notes
	// subjects are the tables that the statement may be about, as far as its words tell.
	subjects []Name
	parsed   ast.StmtNode // nil if it defines no table and no database
	err      error
}

// Parse reads a statement. It never fails: a statement that it cannot read has the Effect Unparsed.
func Parse(text string, session Session) *Statement {
	s := &Statement{Session: session, Text: text, tokens: (&lexer{text, session}).tokens(), notes: notes{columns: map[string]Column{}}}
	if s.tokens.skip(0, "SET STATEMENT") > 0 {
		s.tokens = s.tokens[1+slices.IndexFunc(s.tokens, func(t token) bool { return t.kind == word && strings.EqualFold(t.text, "FOR") }):]
	}
	if normalized := s.normalize(); normalized != nil {
		s.parsed, s.err = parser.New().ParseOneStmt(normalized.String(), "", "")
	}
	if s.err != nil { // The parser's message may quote a column's default.
		s.err = errors.New("its DDL cannot be parsed")
	}
	return s
}

// MarkUnparsed gives the statement the Effect Unparsed on any tables that it would alter or empty.
func (s *Statement) MarkUnparsed(cause error) {
	if s.subjects != nil && (s.IsIndexing() || !s.tokens.is(0, "CREATE DROP")) {
		s.err = cause
	}
}

// Verb returns the statement's first word, in upper case.
func (s *Statement) Verb() string { return strings.ToUpper(s.tokens.at(0).text) }

// IsIndexing reports whether the statement is CREATE INDEX or DROP INDEX.
func (s *Statement) IsIndexing() bool {
	_, alters := s.parsed.(*ast.AlterTableStmt)
	return alters && s.Verb() != "ALTER"
}

// KeepsColumns reports whether the statement is an ALTER TABLE that only adds columns, or changes indexes or defaults.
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

// Writes reports whether the statement changes rows, which means that it was logged in place of them.
func (s *Statement) Writes() bool {
	return s.tokens.is(0, "INSERT UPDATE DELETE REPLACE LOAD SELECT DO CALL WITH")
}

// IfExists reports whether the statement has IF EXISTS.
func (s *Statement) IfExists() bool { return s.tokens.has("IF EXISTS") }

// NameAsWritten returns the name of a table as the statement writes it.
func (s *Statement) NameAsWritten(table Name) string {
	for i, t := range s.tokens {
		if name, end := s.tokens.name(i, s.Database); t.isName() && s.Fold(name) == table && !s.tokens.is(i-1, ".") {
			return strings.ReplaceAll(s.tokens[i:end].String(), " . ", ".")
		}
	}
	return table.SQL()
}

// MayAddForeignKey reports whether the statement may add a foreign key.
func (s *Statement) MayAddForeignKey() bool { return s.tokens.has("REFERENCES") }

// MayDropForeignKey reports whether the statement may drop a foreign key.
func (s *Statement) MayDropForeignKey() bool {
	return s.tokens.has("DROP FOREIGN") || s.tokens.has("DROP CONSTRAINT")
}

// MayRedefine reports whether the statement may give a column another definition.
func (s *Statement) MayRedefine(column string) bool {
	return (s.tokens.has("MODIFY") || s.tokens.has("CHANGE")) &&
		slices.ContainsFunc(s.tokens, func(t token) bool { return t.isName() && strings.EqualFold(t.text, column) })
}

// Mentions returns every table that a word of the statement could name.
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
