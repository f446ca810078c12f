//go:build interop

package mirror

import (
	"net/url"
	"slices"
	"testing"

	"github.com/tailrace-cdc/tailrace/e2e/internal/rig"
	"github.com/tailrace-cdc/tailrace/e2e/internal/setups"
	"github.com/tailrace-cdc/tailrace/internal/testserver/child"
)

func TestPgRepackOfAPartitionReadsItAloneAndChangesNothing(t *testing.T) {
	t.Parallel()
	source := rig.NewSource(t, monthlyTable, "CREATE EXTENSION pg_repack")
	m := setups.Direct.Mirror(t, source)
	m.Once().MustSucceed(t)

	address, err := url.Parse(source.URL) // pg_repack takes no URL
	if err != nil {
		t.Fatal(err)
	}
	password, _ := address.User.Password()
	repack := rig.SharedServer(t).Command(t.Context(), "pg_repack", "--host", address.Hostname(), "--port", address.Port(),
		"--username", address.User.Username(), "--no-password", "--dbname", source.Name, "--table", "feb")
	repack.Env, repack.Stderr = append(repack.Env, "PGPASSWORD="+password), t.Output()
	child.Tether(repack)
	if err := repack.Run(); err != nil {
		t.Fatal(err)
	}

	log := m.Once().MustSucceed(t).Stderr
	mustTakeNoResnapshot(t, log)
	if got := rowsRead(log); !slices.Equal(got, []string{"10"}) {
		t.Errorf("the reads had %q rows", got)
	}
	m.MustHold("SELECT _change_type, COUNT(*) FROM public.t$changes GROUP BY 1", "S 40")
}
