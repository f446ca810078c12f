//go:build interop

package mirror

import (
	"testing"

	"github.com/tailrace-cdc/tailrace/e2e/internal/fault"
	"github.com/tailrace-cdc/tailrace/e2e/internal/peer"
	"github.com/tailrace-cdc/tailrace/e2e/internal/rig"
	"github.com/tailrace-cdc/tailrace/e2e/internal/setups"
)

// The next run waits 30 seconds for the lease of the killed command.
func TestKilledRepairCountsWhollyOrNotAtAll(t *testing.T) {
	t.Parallel()
	for moment, want := range map[fault.Moment][]string{fault.Before: {"1 0", "2 20", "4 4"}, fault.After: {"1 1", "2 20", "3 3"}} {
		t.Run(string(moment)+" its manifest", func(t *testing.T) {
			t.Parallel()
			source := rig.NewSource(t, "CREATE TABLE t (id int PRIMARY KEY, n int); INSERT INTO t VALUES (1, 1), (2, 2), (3, 3)")
			m, traps := setups.Direct.Mirror(t, source), new(fault.Traps)
			m.Stage = "s3://" + peer.Bucket + "/cdc?endpoint=http://" + fault.S3(t, traps, rig.S3(t).Address).Address
			m.Sync()
			m.Tamper("UPDATE public.t SET n = 0", "UPDATE public.t SET id = 4, n = 4 WHERE id = 3")
			started := make(chan *rig.Process, 1)
			traps.Arm(fault.Trap{Point: fault.PutManifest, Moment: moment, Spring: func([]byte) fault.Outcome {
				(<-started).Kill()
				return fault.Outcome{HangUp: true}
			}})
			repair := rig.Start(t, append([]string{"verify", "--repair"}, m.Addresses()...)...)
			started <- repair
			repair.Wait()
			source.Exec("UPDATE t SET n = 20 WHERE id = 2")
			m.Once().MustSucceed(t)
			m.MustHold("SELECT id, n FROM public.t ORDER BY id", want...)
		})
	}
}
