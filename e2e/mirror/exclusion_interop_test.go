//go:build interop

package mirror

import (
	"errors"
	"net/url"
	"strings"
	"testing"

	"github.com/tailrace-cdc/tailrace/e2e/internal/rig"
	"github.com/tailrace-cdc/tailrace/internal/testserver/child"
)

func TestPgRepackLetsOutNoExcludedValue(t *testing.T) {
	t.Parallel()
	source := rig.NewSource(t, customersWithSSN, "CREATE EXTENSION pg_repack", "CREATE TABLE gate (id int PRIMARY KEY)")
	m := mirrorWithoutSSN(t, source)
	m.Once().MustSucceed(t)

	// pg_repack logs rows until the transactions that were open when it began have ended.
	older := source.Session()
	older.Exec("BEGIN; SELECT FROM gate")
	address, err := url.Parse(source.URL) // pg_repack takes no URL
	if err != nil {
		t.Fatal(err)
	}
	password, _ := address.User.Password()
	repack := rig.SharedServer(t).Command(t.Context(), "pg_repack", "--host", address.Hostname(), "--port", address.Port(),
		"--username", address.User.Username(), "--no-password", "--dbname", source.Name, "--table", "customers")
	repack.Env = append(repack.Env, "PGPASSWORD="+password)
	repack.Stderr = t.Output()
	child.Tether(repack)
	if err := repack.Start(); err != nil {
		t.Fatal(err)
	}
	rig.Eventually(t, func() error {
		if source.Value("SELECT count(*) FROM pg_tables WHERE schemaname = 'repack' AND tablename ^@ 'log_'") == "0" {
			return errors.New("pg_repack has not made its log table")
		}
		return nil
	})
	source.Exec("UPDATE customers SET n = 1")
	m.Once().MustSucceed(t)
	m.MustHold(statuses(m), "public.customers following", "public.gate following")

	older.Exec("COMMIT")
	if err := repack.Wait(); err != nil {
		t.Fatal(err)
	}
	source.Exec("INSERT INTO customers (id) VALUES (2)")
	m.Once().MustSucceed(t)
	m.MustHold("SELECT * FROM public.customers ORDER BY id", "1 1", "2 0")
	mustHideSSN(t, m)
}

func TestExclusionsOfTheFirstReleaseHold(t *testing.T) {
	t.Parallel()
	for name, flags := range map[string][]string{"resumed": nil, "copied again": {"--recopy"}} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			source := rig.NewSource(t, strings.Replace(customersWithSSN, ";", " PARTITION BY LIST (id); CREATE TABLE part PARTITION OF customers DEFAULT;", 1),
				"CREATE TABLE staff (id int PRIMARY KEY, ssn text); INSERT INTO staff VALUES (1, 'mirrored from the start')")
			m := mirrorWithoutSSN(t, source)
			rig.WithFirstRelease(t, func() { m.Once().MustSucceed(t) })
			source.Exec("ALTER TABLE customers RENAME ssn TO tax_id; ALTER TABLE customers RENAME TO clients; INSERT INTO clients (id) VALUES (2)")
			if log := m.Once(flags...).MustSucceed(t).Stderr; flags == nil && strings.Contains(log, "msg=copied") {
				t.Errorf("the upgrade took a new snapshot:\n%s", log)
			}
			source.Exec("ALTER TABLE clients DETACH PARTITION part; ALTER TABLE part RENAME tax_id TO code")
			m.Once().MustSucceed(t)
			m.MustHold("SELECT * FROM public.part ORDER BY id", "1 0", "2 0")
			m.MustHold("SELECT * FROM public.staff", "1 mirrored from the start")
			mustHideSSN(t, m)
		})
	}
}

// Postgres 18 is the first to send generated columns.
func TestColumnGeneratedFromAnExcludedOneIsExcluded(t *testing.T) {
	t.Parallel()
	source := rig.NewSourceOn(t, rig.ExtendedServer(t), "", customersWithSSN,
		"ALTER TABLE customers ADD label text GENERATED ALWAYS AS ('SSN ' || ssn) STORED, ADD next int GENERATED ALWAYS AS (n + 1) STORED")
	m := mirrorWithoutSSN(t, source)
	m.Once().MustSucceed(t)
	source.Exec("INSERT INTO customers (id) VALUES (2)")
	m.Once().MustSucceed(t)
	m.MustHold("SELECT * FROM public.customers ORDER BY id", "1 0 1", "2 0 1")
	mustHideSSN(t, m)
}
