package mirror

import (
	"testing"

	"github.com/tailrace-cdc/tailrace/e2e/internal/rig"
	"github.com/tailrace-cdc/tailrace/e2e/internal/setups"
)

func TestNoNameLeavesTheExcludedColumnsByAccident(t *testing.T) {
	setups.OnNone(t)
	m := setups.Direct.Mirror(t, rig.NewSource(t, customersTable))
	m.Once("--exclude-columns", "customers.ssn").MustSucceed(t)
	for _, result := range []rig.Result{m.Once("--exclude-columns", "customers.name"), m.Do("alter", "--exclude-columns", "customers.name"), m.Do("apply")} {
		result.MustFail(t, "lacks customers.ssn", "allow.columns", "--reset exclude.columns")
	}
	m.Once().MustSucceed(t)
	m.MustHold("SELECT * FROM public.customers", "1 Ann")

	m.Must("alter --reset exclude.columns --exclude-columns customers.name", "! column customers.ssn is no longer excluded")
	m.Once().MustSucceed(t)
	m.MustHold("SELECT * FROM public.customers", "1 078-05-1120")
	m.Must("apply --allow-columns customers.name", "! column customers.name is no longer excluded")
	m.Once().MustSucceed(t)
	m.MustHold("SELECT name, ssn FROM public.customers", "Ann 078-05-1120")
}

func TestAnAllowedColumnStaysUntilItIsReset(t *testing.T) {
	setups.OnNone(t)
	source := rig.NewSource(t, customersTable)
	m := setups.Direct.Mirror(t, source)
	m.Once("--exclude-columns", "customers.ssn").MustSucceed(t)
	source.Exec("CREATE TABLE ships (id int PRIMARY KEY, ssn text); INSERT INTO ships VALUES (1, 'submarine')")
	mustHold := func(want string, flags ...string) {
		t.Helper()
		m.Once(flags...).MustSucceed(t)
		m.MustHold("SELECT * FROM public.ships", want)
	}
	mustHold("1")
	m.Do("alter", "--allow-columns", "customers.ssn").MustFail(t, "is in both")
	m.Do("alter", "--allow-columns", "ships.snn").MustFail(t, "ships.snn")
	m.Must("alter --allow-columns ships.ssn", "! column ships.ssn is mirrored")
	mustHold("1 submarine")
	m.Must("alter --reset allow.columns", "! column ships.ssn is no longer allowed")
	mustHold("1")
	mustHold("1 submarine", "--allow-columns", "ships.ssn")
	mustHold("1 submarine") // A flag that is left out erases nothing.
	m.MustHold("SELECT * FROM public.customers", "1 Ann")
}
