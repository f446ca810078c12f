package mirror

import (
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/tailrace-cdc/tailrace/e2e/internal/fixture"
	"github.com/tailrace-cdc/tailrace/e2e/internal/rig"
	"github.com/tailrace-cdc/tailrace/e2e/internal/setups"
)

func mustCopyOnlyWhereDue(t *testing.T, log string) {
	t.Helper()
	_, log, _ = strings.Cut(log, "msg=streaming")
	copied := regexp.MustCompile(`msg=copied table=(\w+)\.`).FindAllStringSubmatch(log, -1)
	for _, match := range copied {
		if !slices.ContainsFunc(fixture.SchemaChanges, func(c fixture.SchemaChange) bool { return c.Name == match[1] && c.Copies }) {
			t.Errorf("a table of schema %s was copied again", match[1])
		}
	}
	if len(copied) == 0 {
		t.Error("the log tells of no copy")
	}
}

func TestSchemaChangesAsTheyCome(t *testing.T) {
	setups.On(t, setups.All[:1], func(t *testing.T, setup rig.Setup) {
		source := rig.NewSource(t)
		m := fixture.ChangingSource(t, setup, source)
		process := m.Start()
		process.AwaitOutput("streaming")
		for n := 0; fixture.TakeStep(source, n); n++ {
			rig.Eventually(t, m.CompareWhole)
		}
		mustCopyOnlyWhereDue(t, process.AwaitOutput("streaming"))
		process.Stop()
	})
}

func TestSchemaChangesPiledUp(t *testing.T) {
	setups.On(t, setups.WithRealKafka(setups.All[:2]), func(t *testing.T, setup rig.Setup) { schemaChangesPiledUp(t, setup, rig.NewSource(t)) })
}

func schemaChangesPiledUp(t *testing.T, setup rig.Setup, source *rig.Source) {
	m := fixture.ChangingSource(t, setup, source)
	m.Once().MustSucceed(t)
	for n := 0; fixture.TakeStep(source, n); n++ {
		continue
	}
	mustCopyOnlyWhereDue(t, m.Once().MustSucceed(t).Stderr)
	if err := m.CompareWhole(); err != nil {
		t.Error(err)
	}
}
