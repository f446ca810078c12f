package mirror

import (
	"context"
	"fmt"

	"github.com/tailrace-cdc/tailrace/internal/mirror/metastore"
)

// Suspend suspends the mirror. It returns once the process has stored what it had read, and has released the source and
// the target.
func (a *Admin) Suspend(ctx context.Context) ([]string, error) {
	return a.setSuspended(ctx, true, "suspended mirror %s; Postgres retains WAL until it is resumed, and a binlog may expire meanwhile")
}

// Resume lets a suspended mirror continue. It returns once the process is working again.
func (a *Admin) Resume(ctx context.Context) ([]string, error) {
	return a.setSuspended(ctx, false, "resumed mirror %s")
}

func (a *Admin) setSuspended(ctx context.Context, suspended bool, done string) ([]string, error) {
	lm, err := a.find(ctx)
	if err == nil {
		err = lm.update(ctx, func(d *metastore.Definition) error {
			d.Suspended = suspended
			return nil
		})
	}
	if err != nil {
		return nil, err
	}
	lines := []string{fmt.Sprintf(done, lm.cfg.Name)}
	status, err := lm.awaitAnswer(ctx, func(s metastore.Status) bool { return (s.State == metastore.Suspended) == suspended })
	if !status.Alive() {
		lines = append(lines, noProcess)
	}
	return lines, err
}
