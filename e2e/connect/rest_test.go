package connect

import (
	"testing"

	"github.com/tailrace-cdc/tailrace/e2e/internal/rest"
	"github.com/tailrace-cdc/tailrace/e2e/internal/rig"
	"github.com/tailrace-cdc/tailrace/e2e/internal/setups"
)

const restScript, restRecording = "testdata/rest/api.requests", "testdata/rest/api.answers"

// TestRESTMatchesConnectsRecording needs no JVM. TestRESTMatchesConnect makes
// the recording, when given -record.
func TestRESTMatchesConnectsRecording(t *testing.T) {
	setups.OnNone(t)
	cluster := rig.NewCluster(t, rig.InProcessKafka(t))
	rest.Transcribe(t, restScript, cluster, cluster.Start().API).MustMatch(t, rest.Recorded(t, restRecording))
}
