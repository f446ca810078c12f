package mirror

import (
	"fmt"
	"strings"
	"testing"

	"github.com/tailrace-cdc/tailrace/e2e/internal/fixture"
	"github.com/tailrace-cdc/tailrace/e2e/internal/rig"
	"github.com/tailrace-cdc/tailrace/e2e/internal/setups"
)

func TestAdoptionRepairsOnlyTheRowsThatDiffer(t *testing.T) {
	setups.OnEvery(t, func(t *testing.T, setup rig.Setup) {
		for _, softDelete := range []bool{false, true} {
			t.Run(fmt.Sprint("soft delete ", softDelete), func(t *testing.T) {
				t.Parallel()
				adopt(t, setup, softDelete)
			})
		}
	})
}

func adopt(t *testing.T, setup rig.Setup, softDelete bool) {
	m := setup.Mirror(t, rig.NewSource(t, `
		CREATE TABLE t (id int PRIMARY KEY, name text, price numeric(8, 2), stamp timestamptz, doc jsonb, later int, secret text);
		INSERT INTO t SELECT i, 'n' || i, i + 0.25, '2024-01-02 03:04:05.678901Z', '{"k": 1}' FROM generate_series(1, 5) i`,
		fixture.KeylessTable, "INSERT INTO bag VALUES (1), (1), (2)"))
	m.Shape = rig.Shape{SoftDelete: softDelete, Only: []string{"id", "name", "price", "stamp", "doc", "later", "v"}}
	m.Flags = []string{"--exclude-columns", "public.t.secret", fmt.Sprint("--soft-delete=", softDelete)}
	m.Tamper("CREATE SCHEMA IF NOT EXISTS public", `CREATE TABLE public.t (_fivetran_synced INT NOT NULL, price DECIMAL(20, 6), name VARCHAR(256), id BIGINT,
			stamp TIMESTAMPTZ, doc VARCHAR, secret VARCHAR, _deleted INT, _fivetran_deleted BOOLEAN)`,
		`INSERT INTO public.t SELECT id, id + 0.25, name, id, '2024-01-02 03:04:05.678901Z'::TIMESTAMPTZ, '{"k": 1}', 'clear', 7, id = 9
			FROM (VALUES (1, 'n1'), (2, 'stale'), (3, 'n3'), (3, 'twice'), (4, 'n4'), (9, 'gone')) AS given (id, name)`,
		"CREATE TABLE public.bag (v BIGINT, _fivetran_id INT)", "INSERT INTO public.bag VALUES (1, 1), (2, 2), (3, 3)")
	if refused := m.Once(); refused.Code == 0 || !strings.Contains(refused.Stderr, "--adopt-tables") {
		t.Errorf("a run that may not adopt the tables gave %d: %s", refused.Code, refused.Stderr)
	}

	m.Flags = append(m.Flags, "--adopt-tables", "public.*", "--history", "t")
	m.Sync()
	rows, bag, aside := []string{"1 1", "2 2", "3 <NULL>", "4 4", "5 <NULL>"}, []string{"1 1", "1 <NULL>", "2 2"}, "_deleted"
	if softDelete {
		rows, bag, aside = append(rows, "9 9"), append(bag, "3 <NULL>"), "_deleted$0"
		m.MustHold("SELECT name, (price * 100)::INT AS cents FROM public.t WHERE _deleted", "gone 925")
	}
	const others = "SELECT id, _fivetran_synced FROM public.t ORDER BY id"
	m.MustHold(others, rows...)
	m.MustHold("SELECT v, _fivetran_id FROM public.bag ORDER BY v, _fivetran_id NULLS LAST", bag...)
	m.MustHold("SELECT "+aside+" FROM public.t WHERE id = 1", "7")
	if _, err := m.Query("SELECT secret FROM public.t"); err == nil {
		t.Error("the excluded column is still there")
	}

	m.Source.Exec("UPDATE t SET name = repeat('long', 100) WHERE id = 1", "ALTER TABLE t ALTER later TYPE text")
	m.Sync()
	m.MustHold(others, rows...)
	if err := m.CompareLive(); err != nil {
		t.Error(err)
	}
}

func TestATableInFivetransHistoryModeIsNotAdopted(t *testing.T) {
	setups.OnNone(t)
	source := rig.NewSource(t, fixture.OneTable)
	m := setups.Direct.Mirror(t, source)
	m.Tamper("CREATE SCHEMA public", "CREATE TABLE public.t AS FROM (VALUES (1, 'old', false), (1, 'one', true)) AS given (id, v, _fivetran_active)")
	m.Once("--adopt-tables", "t").MustFail(t, "history mode")
	m.MustHold("SELECT v FROM public.t ORDER BY v", "old", "one")
	if slots := source.Slots(); slots != nil {
		t.Errorf("the refused mirror has the slots %v", slots)
	}
}

func TestAdoptionOfADuckDBTableWithAPrimaryKey(t *testing.T) {
	setups.OnNone(t)
	source := rig.NewSource(t, fixture.OneTable)
	m := setups.Direct.Mirror(t, source)
	m.Tamper("CREATE SCHEMA shop", `CREATE TABLE shop.t ("ID" VARCHAR PRIMARY KEY, v ENUM('one', 'x'), note VARCHAR); INSERT INTO shop.t VALUES ('1', 'one', 'kept'), ('x', 'x', 'no key')`)
	m.Flags = []string{"--rename", "public.*=shop.*", "--adopt-tables", "t"}
	m.Once().MustSucceed(t)
	source.Exec("UPDATE t SET v = 'uno' WHERE id = 1")
	m.Once().MustSucceed(t)
	m.MustHold("SELECT id + 0, v, note FROM shop.t ORDER BY id", "1 uno kept", "2 two <NULL>")
}
