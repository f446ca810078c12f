//go:build interop

package mirror

import (
	"testing"

	"github.com/tailrace-cdc/tailrace/e2e/internal/fixture"
	"github.com/tailrace-cdc/tailrace/e2e/internal/rig"
)

// uploaded has a stage that a test can delete.
var uploaded = rig.Setup{Name: "folder-emulator", Stage: rig.Folder, Target: rig.Emulated}

func TestExclusionsOutliveTheStageInSnowflake(t *testing.T) {
	t.Parallel()
	exclusionsOutliveTheStage(t, uploaded)
}

func TestACloneInSnowflakeCannotChangeTheMirror(t *testing.T) {
	t.Parallel()
	source, m := fixture.MirrorOfOneTable(t, uploaded)
	clone := uploaded.Mirror(t, rig.NewSource(t))
	// The emulator has no CLONE, and it is by this row that a command finds the mirror.
	clone.Tamper("CREATE SCHEMA _tailrace_"+source.Name, "CREATE TABLE "+m.Own("state")+" AS SELECT * FROM "+m.Database()+"."+m.Own("state"))
	clone.Source, clone.SourceURL, clone.Stage = source, source.URL, ""
	fixture.MustRefuseAsForeign(t, clone.Do("drop", "--delete-data"), "is a copy or another target")
	mustKeepFollowing(t, m)
}

func TestAMirrorOfTheFirstReleaseAcquiresItsIdentity(t *testing.T) {
	t.Parallel()
	source := rig.NewSource(t, customersTable, privateTable)
	m := rig.Setup{Broker: rig.InProcessKafka, Target: rig.DuckDB}.Mirror(t, source)
	rig.WithFirstRelease(t, func() {
		m.Once("--exclude-columns", "public.customers.ssn", "--exclude-tables", "private").MustSucceed(t)
	})
	fixture.MustRefuseAsForeign(t, withCopiedTarget(t, m).Do("drop", "--delete-data"), "is a copy or another target")
	fixture.MustRefuseAsForeign(t, m.Once("--name", source.Name, "--source", rig.NewSource(t, customersTable).URL, "--on-gap", "recopy"), "has another source")
	m.Once().MustSucceed(t)
	m.MustHold("SELECT count(*) FROM public.customers$changes", "1")

	deleteStage(t, m)
	m.Once("--recopy").MustSucceed(t)
	mustHideTheSecrets(t, m, "customers")
}
