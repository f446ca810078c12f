package mirror

import (
	"testing"

	"github.com/tailrace-cdc/tailrace/e2e/internal/rig"
	"github.com/tailrace-cdc/tailrace/e2e/internal/setups"
)

func TestDecimalWidensInEveryObjectWithoutASnapshot(t *testing.T) {
	setups.OnEvery(t, func(t *testing.T, setup rig.Setup) {
		m := setup.Mirror(t, rig.NewSource(t, "CREATE TABLE t (id numeric PRIMARY KEY, amount numeric, brief numeric)",
			"INSERT INTO t VALUES (1, 12345678901234567890.5, 1), (2, -2, 2)"))
		m.Flags = []string{"--soft-delete", "--history", "t"}
		m.Once().MustSucceed(t)
		m.Source.Exec("DELETE FROM t WHERE id = 2", "INSERT INTO t VALUES (3.5, 0.001, 0.25)", "ALTER TABLE t DROP brief", "UPDATE t SET amount = amount + 0.001 WHERE id = 1")
		m.Once().MustSucceed(t)
		const values = "SELECT id::VARCHAR AS k, (amount * 1000)::DECIMAL(38, 0)::VARCHAR AS thousandths"
		for _, object := range []string{"t", "t$live"} {
			m.MustHold(values+", _deleted FROM public."+object+" ORDER BY id", "1.0 12345678901234567890501 false", "2.0 -2000 true", "3.5 1 false")
		}
		written := []string{"1.0 12345678901234567890500 100", "1.0 12345678901234567890501 <NULL>", "2.0 -2000 200", "3.5 1 25"}
		m.MustHold(values+", (brief * 100)::INT AS cents FROM public.t$history ORDER BY id, amount", written...)
		m.MustHold(values+", (brief * 100)::INT AS cents FROM public.t$changes WHERE _change_type <> 'D' ORDER BY id, amount", written...)
	})
}
