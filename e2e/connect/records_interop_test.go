//go:build interop

package connect

import (
	"flag"
	"slices"
	"strings"
	"testing"

	"github.com/tailrace-cdc/tailrace/e2e/internal/rig"
	"github.com/tailrace-cdc/tailrace/e2e/internal/scenario"
	"github.com/tailrace-cdc/tailrace/internal/testserver/localpg"
)

var record = flag.Bool("record", false, "write what Debezium produces to testdata/scenarios")

func TestRecordsMatchDebezium(t *testing.T) {
	t.Parallel()
	for dir, server := range map[string]func(testing.TB) *localpg.Server{
		"testdata/scenarios": rig.SharedServer, "testdata/scenarios/extended": rig.ExtendedServer,
	} {
		all := scenario.Load(t, dir)
		if testing.Short() { // make test holds the other variants to their recordings
			all = slices.CompactFunc(all, func(a, b scenario.Scenario) bool {
				return strings.Split(a.Name, ".")[0] == strings.Split(b.Name, ".")[0]
			})
		}
		for _, s := range all {
			t.Run(s.Name, func(t *testing.T) {
				t.Parallel()
				if transcript := s.Live(t, server(t)); *record {
					s.Record(t, transcript)
				}
			})
		}
	}
}
