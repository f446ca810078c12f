//go:build interop

package mysql

import (
	"log/slog"
	"strings"
	"testing"

	"github.com/tailrace-cdc/tailrace/e2e/internal/rig"
	"github.com/tailrace-cdc/tailrace/e2e/internal/setups"
	"github.com/tailrace-cdc/tailrace/internal/mirror/driver"
	"github.com/tailrace-cdc/tailrace/source/mysql"
)

func TestPatternsTakeInWhatAppearsLater(t *testing.T) {
	t.Parallel()
	db := rig.NewMySQL(t, rig.SharedMariaDB(t))
	tenant := func(name string) string {
		db.Exec(strings.ReplaceAll(`CREATE DATABASE @; CREATE TABLE @.users (id INT PRIMARY KEY, mail TEXT, api_token TEXT); CREATE TABLE @.users_tmp (id INT);
			CREATE TABLE @._users_gho (id INT); CREATE TABLE @.other (id INT); INSERT INTO @.users VALUES (1, 'secret', 'secret')`, "@", db.Name+name))
		return db.Name + name
	}
	first, all := tenant("_1"), db.Name+"_*"
	m := setups.Direct.Mirror(t, db.Source())
	for _, flag := range []string{"--tables=" + all + ".nothing*", "--schemas=" + all + "x", "--exclude-tables=*.nothing*", "--exclude-columns=*.*.nothing*"} {
		_, name, _ := strings.Cut(flag, "=")
		m.Once("--schemas", all, flag).MustFail(t, name)
		if checked := rig.Run(t, "check", "--source", m.SourceURL, "--schemas", all, flag); checked.Code != 1 || !strings.Contains(checked.Stdout, name) {
			t.Errorf("check with %s says:\n%s", flag, checked.Stdout)
		}
	}
	m.Flags = []string{
		"--tables", all + ".*users*", "--exclude-tables", "*.*_tmp", "--exclude-columns", all + ".*.*_token",
		"--hash-columns", all + ".users.mail", "--hash-key-file", keyFile(t, hashKey),
	}
	mustKeepSecrets(t, m)
	second := tenant("_2")
	db.Exec("ALTER TABLE " + first + ".users ADD new_token VARCHAR(9) DEFAULT 'secret'; UPDATE " + first + ".users SET id = 2")
	mustKeepSecrets(t, m)
	m.MustHold("SELECT * FROM "+first+".users UNION ALL SELECT * FROM "+second+".users ORDER BY 1", "1 "+hashOf(hashKey, "secret"), "2 "+hashOf(hashKey, "secret"))
	m.MustHold("SELECT DISTINCT table_name FROM information_schema.tables WHERE table_schema LIKE '"+db.Name+"_%' AND table_name NOT LIKE '%$%'", "users")

	db.Exec("CREATE TABLE "+first+".more_users (id INT)", "DROP TABLE "+first+".users; DROP DATABASE "+second)
	for _, drop := range []string{"DO 0", "DROP DATABASE " + first, "DO 0"} { // No match is left, and then no table.
		m.Once().MustSucceed(t)
		db.Exec(drop)
	}
	third := tenant("_3")
	mustKeepSecrets(t, m)
	m.MustHold("SELECT * FROM "+third+".users", "1 "+hashOf(hashKey, "secret"))
}

func TestAPreviewHasTheComments(t *testing.T) {
	t.Parallel()
	db := rig.NewMySQL(t, rig.SharedMariaDB(t), "CREATE TABLE t (id INT PRIMARY KEY COMMENT 'the key') COMMENT 'the table'")
	parsed, err := mysql.Driver.Parse(db.URL(), driver.SourceSettings{})
	must(t, err)
	tables, err := parsed.Preview(t.Context(), driver.SourceOptions{Logger: slog.New(slog.DiscardHandler)})
	must(t, err)
	if got := tables[0].Comment + ", " + tables[0].Columns[0].Hints.Doc; got != "the table, the key" {
		t.Errorf("the comments are %q", got)
	}
}
