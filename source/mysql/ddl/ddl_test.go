package ddl

import (
	"fmt"
	"reflect"
	"strings"
	"testing"
)

// summarize spells a definition as name:type, with ! for NOT NULL and = before a default, and then its identity.
func summarize(t *Table) string {
	if t == nil {
		return "unknown"
	}
	var parts []string
	for _, c := range t.Columns {
		part := fmt.Sprintf("%d%s:%s", c.ID, c.Name, c.Type)
		for suffix, applies := range map[string]bool{"/" + c.Charset: c.Charset != "" && c.Charset != "utf8mb4", "+": c.Unsigned} {
			if applies {
				part += suffix
			}
		}
		if c.NotNull {
			part += "!"
		}
		if c.Default.Form != "" {
			part += "=" + string(c.Default.Form[0]) + c.Default.Text
		}
		parts = append(parts, part)
	}
	return strings.Join(parts, " ") + " " + fmt.Sprint(t.Identity())
}

func apply(statements string) (*Catalog, []Effect) {
	c, effects := NewCatalog(), []Effect(nil)
	for text := range strings.SplitSeq("CREATE DATABASE d;;"+statements, ";;") {
		effects = c.Apply(Parse(text, Session{Database: "d", ServerCharset: "utf8mb4"}))
	}
	return c, effects
}

const start = "CREATE TABLE t (a INT PRIMARY KEY, b VARCHAR(5));;"

var definitions = map[string]string{
	"CREATE TABLE t (p POINT NOT NULL /*!80003 SRID 4326 */, point INT INVISIBLE, u UUID DEFAULT uuid(), SPATIAL KEY (p))":                                        "1p:point! 2point:int 3u:uuid=e []",
	"create or replace table `d`.`t` (`a``b` serial, c nchar(2), e text collate koi8r_bin, f char(1) charset binary) /* x */ `PAGE`='1' -- y":                     "1a`b:bigint+! 2c:char/utf8mb3 3e:text/koi8r 4f:binary [a`b]",
	"CREATE TABLE t (a INT DEFAULT -1, b BIT DEFAULT b'1', c TEXT DEFAULT ('x'), d DATETIME(3) DEFAULT NOW(3) ON UPDATE NOW(3), 1e INT AS (a -> '$') PERSISTENT)": "1a:int=n-1 2b:bit=b1 3c:text=e 4d:datetime=n 51e:int []",
	`CREATE TABLE t (a CHAR(9) DEFAULT 'it''s\n' "b" CHECK (json_valid(a)), period INT, vector INT) CHARSET=cp1251 PARTITION BY KEY () PARTITIONS 2`:              "1a:char/cp1251=sit's\nb 2period:int 3vector:int []",
	"CREATE TABLE t (a INT, b INT NOT NULL, UNIQUE (a), CONSTRAINT c UNIQUE KEY k USING BTREE (b DESC) COMMENT 'x') START TRANSACTION":                            "1a:int 2b:int! [b]",
	"ALTER DATABASE CHARACTER SET latin2;;CREATE TABLE t (a TEXT)":                                                                                                "1a:text/latin2 []",
	start + "ALTER TABLE t CHANGE a b INT, CHANGE b a VARCHAR(9) FIRST":                                                                                           "2a:varchar 1b:int! [b]",
	start + "ALTER TABLE t ADD c INT AFTER x, RENAME COLUMN a TO x, DROP b, ADD b TEXT, DEFAULT CHARSET gbk":                                                      "1x:int! 3c:int 4b:text/gbk [x]",
	start + "ALTER ONLINE TABLE t WAIT 3 ADD IF NOT EXISTS b INT, DROP COLUMN IF EXISTS z, ALGORITHM=NOCOPY":                                                      "1a:int! 2b:varchar [a]",
	start + "SET STATEMENT max_statement_time=1 FOR ALTER TABLE t ADD (c POINT, d INT), ALTER b SET DEFAULT 5":                                                    "1a:int! 2b:varchar=n5 3c:point 4d:int [a]",
	start + "ALTER TABLE t MODIFY b CHAR(1) NOT NULL, DROP PRIMARY KEY;;CREATE UNIQUE INDEX i ON t (b)":                                                           "1a:int! 2b:char! [b]",
	start + "DROP INDEX `PRIMARY` ON t":                                                                  "1a:int! 2b:varchar []",
	start + "ALTER TABLE t ADD FULLTEXT (b), ALTER b SET VISIBLE":                                        "1a:int! 2b:varchar [a]",
	start + "ALTER TABLE t CONVERT TO CHARACTER SET latin1":                                              "1a:int! 2b:varchar/latin1 [a]",
	start + "ALTER TABLE t ROW_FORMAT=DYNAMIC COMMENT 'x' DEFAULT CHARSET=gbk;;ALTER TABLE t ADD c TEXT": "1a:int! 2b:varchar 3c:text/gbk [a]",
	start + "ALTER TABLE t ADD c INT /*M!100100 , DROP b */":                                             "1a:int! 2b:varchar 3c:int [a]",
	start + "ALTER TABLE t AUTO_INCREMENT=5":                                                             "1a:int! 2b:varchar [a]",
	start + "RENAME TABLE t TO u;;CREATE TABLE t (LIKE u)":                                               "1a:int! 2b:varchar [a]",
	start + "DROP TEMPORARY TABLE t;;CREATE VIEW t AS SELECT 1":                                          "1a:int! 2b:varchar [a]",
	start + "ALTER TABLE t DROP nothing":                                                                 "unknown",
	start + "ALTER TABLE t BEND b":                                                                       "unknown",
	start + "ALTER TABLE t ADD SYSTEM VERSIONING":                                                        "unknown",
	start + "DROP SCHEMA d":                                                                              "unknown",
}

func TestDefinitions(t *testing.T) {
	for statements, want := range definitions {
		if c, _ := apply(statements); summarize(c.Tables[Name{"d", "t"}]) != want {
			t.Errorf("%s\n got %q\nwant %q", statements, summarize(c.Tables[Name{"d", "t"}]), want)
		}
	}
}

func TestWhatRewritesRows(t *testing.T) {
	for alteration, rewrites := range map[string]bool{
		"MODIFY b VARCHAR(500)": false, "ADD INDEX (b), ADD PARTITION (PARTITION p VALUES LESS THAN (1))": false, "CHANGE b c VARCHAR(5) COMMENT 'x'": false,
		"MODIFY b VARCHAR(4)": true, "MODIFY b VARCHAR(5) NOT NULL": true, "MODIFY b VARCHAR(5) CHARSET ascii": true, "MODIFY a INT UNSIGNED": true,
		"MODIFY a INT AUTO_INCREMENT": true, "TRUNCATE PARTITION p": true, "ENGINE=BLACKHOLE": true, "EXCHANGE PARTITION p WITH TABLE u": true,
		"ADD FOREIGN KEY (a) REFERENCES u (a) ON DELETE CASCADE": true, "CONVERT PARTITION p TO TABLE u": true,
		"ADD c INT REFERENCES u ON UPDATE CASCADE": true, "COMMENT 'x' ENGINE=BLACKHOLE": true,
	} {
		_, effects := apply(start + "ALTER TABLE t " + alteration)
		for _, e := range effects {
			if (e.Rewrite != "") != rewrites {
				t.Errorf("%s: %+v", alteration, e)
			}
		}
		if effects == nil {
			t.Errorf("%s has no effect", alteration)
		}
	}
}

func FuzzAnyStatementLeavesAWholeCatalog(f *testing.F) {
	for statements := range definitions {
		f.Add(statements)
	}
	f.Fuzz(func(t *testing.T, statements string) {
		c, _ := apply(statements)
		for _, table := range c.Tables {
			for _, name := range table.Identity() {
				if table.Find(name) < 0 {
					t.Errorf("the key has the lost column %s", name)
				}
			}
		}
	})
}

// FuzzTokensSurviveRequoting checks what normalization relies on: the text that is handed to the parser has the same
// tokens as the statement, whatever SQL mode that was written in and whatever its names and strings hold.
func FuzzTokensSurviveRequoting(f *testing.F) {
	for statements := range definitions {
		f.Add(statements, uint64(0))
	}
	f.Add(`ALTER TABLE "a""b" ADD "c`+"`"+`" TEXT DEFAULT 'd\' COMMENT '''), DROP e -- '`, uint64(ansiQuotes|noBackslashEscapes))
	f.Fuzz(func(t *testing.T, text string, sqlMode uint64) {
		first := (&lexer{text, Session{SQLMode: sqlMode}}).tokens()
		if second := (&lexer{rest: first.String()}).tokens(); !reflect.DeepEqual(first, second) {
			t.Errorf("%q is rewritten as %q, which reads as %q", text, first, second)
		}
	})
}
