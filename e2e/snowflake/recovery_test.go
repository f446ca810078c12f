//go:build interop

package snowflake

import (
	"testing"

	"github.com/tailrace-cdc/tailrace/e2e/internal/fixture"
	"github.com/tailrace-cdc/tailrace/e2e/internal/rig"
	"github.com/tailrace-cdc/tailrace/e2e/internal/setups"
)

// ailing returns a mirror that is running under load, and quick to take a wait for a stall.
// Once it is well again, finish requires that nothing was lost.
func ailing(t *testing.T) (m *rig.Mirror, process *rig.Process, finish func()) {
	source, stop := fixture.BusyShop(t)
	m = setups.Emulated.Mirror(t, source)
	m.Target += "&stall_timeout=3s"
	process = m.Start()
	m.AwaitDescribed("public.orders following")
	return m, process, func() {
		source.Exec("UPDATE orders SET status = 'afterwards' WHERE id = 1")
		stop()
		m.AwaitEqual()
		process.Stop()
		m.Steer("forgive", "")
	}
}

func TestLostNotificationsAndSkippedFilesAreLoadedAgain(t *testing.T) {
	t.Parallel()
	m, process, finish := ailing(t)
	for _, lost := range []string{"notifications", "files"} {
		m.Steer("lose", lost)
		m.Source.Exec("UPDATE orders SET status = '" + lost + "' WHERE id = 2")
		m.AwaitRows("SELECT status FROM public.orders WHERE id = 2", lost)
	}
	process.AwaitOutput("loaded batches that Snowpipe has missed")
	finish()
}

func TestAStaleStreamIsRecreated(t *testing.T) {
	t.Parallel()
	m, process, finish := ailing(t)
	m.Steer("stale", "")
	process.AwaitOutput("recreating the Snowflake stream")
	finish()
}

func TestASuspendedTaskIsShownAndResumedOnceItsCauseIsGone(t *testing.T) {
	t.Parallel()
	m, process, finish := ailing(t)
	m.Steer("fail", "the resource monitor has exceeded its quota")
	m.AwaitDescribed("the task is suspended after failures", "exceeded its quota")
	process.AwaitOutput("is resumed once their cause is gone")
	runs := m.Steer("report", "").TaskRuns
	m.AwaitDescribed("suspended after failures")
	if m.Steer("fail", "").TaskRuns != runs {
		t.Error("the task was resumed while its cause was there")
	}
	m.AwaitDescribed("the task is started")

	m.Tamper("ALTER TASK " + m.Database() + "." + m.Own("applier") + " SUSPEND")
	process.AwaitOutput("someone has suspended the Snowflake task")
	m.Tamper("DROP TASK IF EXISTS " + m.Database() + "." + m.Own("applier"))
	finish()
}

func TestADroppedMirrorTableIsCopiedAgain(t *testing.T) {
	t.Parallel()
	m, _, finish := ailing(t)
	m.Tamper("DROP TABLE " + m.Database() + ".public.orders")
	finish()
}
