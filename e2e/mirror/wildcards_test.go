package mirror

import (
	"strings"
	"testing"

	"github.com/tailrace-cdc/tailrace/e2e/internal/fixture"
	"github.com/tailrace-cdc/tailrace/e2e/internal/rig"
	"github.com/tailrace-cdc/tailrace/e2e/internal/setups"
)

func tenantWithTokens(schema string) string {
	return strings.ReplaceAll(`CREATE SCHEMA @; CREATE TABLE @.users (id int PRIMARY KEY, api_token text DEFAULT '`+hiddenSSN+`', n int DEFAULT 0);
		CREATE TABLE @.users_old (id int PRIMARY KEY); CREATE VIEW @.users_view AS SELECT 1; INSERT INTO @.users (id) VALUES (1)`, "@", schema)
}

func TestWildcardsTakeInWhatAppearsLater(t *testing.T) {
	setups.OnNone(t)
	source := rig.NewSource(t, tenantWithTokens("tenant_1"), tenantWithTokens("shop"), "CREATE TABLE log_1 (id int PRIMARY KEY); CREATE TABLE other (id int PRIMARY KEY)")
	m := setups.Direct.Mirror(t, source)
	m.Stage, m.Flags = rig.Folder(t), []string{
		"--schemas", "tenant_*", "--tables", "public.log_*", "--exclude-tables", "*.*_old", "--exclude-columns", "tenant_*.users.*_token,tenant_1.users.api_token",
	}
	process := m.Start()
	m.AwaitRows(statuses(m), "public.log_1 following", "tenant_1.users following")

	source.Exec(tenantWithTokens(`"Tenant_2"`), "CREATE TABLE log_2 (id int PRIMARY KEY)",
		"ALTER TABLE tenant_1.users ADD reset_token text DEFAULT '"+hiddenSSN+"'; ALTER TABLE tenant_1.users RENAME api_token TO renamed; INSERT INTO tenant_1.users (id) VALUES (2)")
	m.AwaitRows(statuses(m), "Tenant_2.users following", "public.log_1 following", "public.log_2 following", "tenant_1.users following")
	m.AwaitRows(`SELECT * FROM tenant_1.users UNION ALL SELECT * FROM "Tenant_2".users ORDER BY 1`, "1 0", "1 0", "2 0")
	process.Stop()

	// The mirror goes on without the last match of each pattern.
	source.Exec(`DROP SCHEMA tenant_1, "Tenant_2", shop CASCADE; INSERT INTO log_2 VALUES (1)`)
	m.Once().MustSucceed(t)
	source.Exec("DROP TABLE log_1, log_2")
	m.Once().MustSucceed(t)
	source.Exec(tenantWithTokens("tenant_3"))
	m.Once().MustSucceed(t)
	m.MustHold("SELECT * FROM tenant_3.users", "1 0")
	mustHideSSN(t, m, process.Logged())
}

func TestWildcardThatMatchesNothingIsRefused(t *testing.T) {
	setups.OnNone(t)
	source := rig.NewSource(t, customersWithSSN)
	key := fixture.WriteFile(t, "key", hashSecret)
	for flag, problem := range map[string]string{
		"--tables":          "x*.y matches no table",
		"--schemas":         "has no schema x*.y",
		"--exclude-tables":  "x*.y matches no table",
		"--exclude-columns": "has the excluded column x*.y",
		"--allow-columns":   "has the allowed column x*.y",
		"--hash-columns":    "has the hashed column x*.y",
	} {
		flags := []string{flag, "x*.y"}
		if flag == "--hash-columns" {
			flags = append(flags, "--hash-key-file", key)
		}
		fixture.MustFind(t, fixture.Check(t, append(flags, "--source", source.URL)...), "problem tables: "+problem)
		setups.Direct.Mirror(t, source).Once(flags...).MustFail(t, problem)
	}
	setups.Direct.Mirror(t, source).Once("--exclude-columns", "customers.*").MustFail(t, "is part of the key")
	if made := source.Value("SELECT count(*) FROM pg_publication"); made != "0" || source.Slots() != nil {
		t.Errorf("the source has %s publications, and the slots %q", made, source.Slots())
	}
}
