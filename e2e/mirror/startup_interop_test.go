//go:build interop

package mirror

import (
	"testing"

	"github.com/tailrace-cdc/tailrace/e2e/internal/fixture"
	"github.com/tailrace-cdc/tailrace/e2e/internal/rig"
	"github.com/tailrace-cdc/tailrace/e2e/internal/setups"
)

func TestBucketRefusals(t *testing.T) {
	t.Parallel()
	m := setups.ThroughKafka.Mirror(t, rig.NewSource(t, fixture.OneTable))
	mustRefuse(t, m, []string{"--stage", "s3://no-such-bucket/cdc?endpoint=http://" + rig.S3(t).Address}, "bucket no-such-bucket does not exist", "create it")
	mustRefuse(t, m, []string{"--stage", "s3://stage/cdc?endpoint=http://" + fixture.ClosedAddress(t)}, "cannot reach S3", "check the endpoint")
}
