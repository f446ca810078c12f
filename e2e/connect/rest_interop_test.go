//go:build interop

package connect

import (
	"testing"

	"github.com/tailrace-cdc/tailrace/e2e/internal/rest"
	"github.com/tailrace-cdc/tailrace/e2e/internal/rig"
)

func TestRESTMatchesConnect(t *testing.T) {
	t.Parallel()
	theirs, ours := rig.NewCluster(t, rig.ApacheKafka(t)), rig.NewCluster(t, rig.ApacheKafka(t))
	jvm := theirs.StartJVM("3.7")
	want := rest.Transcribe(t, restScript, theirs, jvm.API)
	jvm.Kill()
	if *record {
		want.Record(t, restRecording)
	}
	rest.Transcribe(t, restScript, ours, ours.Start().API).MustMatch(t, want)
}
