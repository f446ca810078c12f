package mirror

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/tailrace-cdc/tailrace/envelope"
	"github.com/tailrace-cdc/tailrace/internal/check"
	"github.com/tailrace-cdc/tailrace/internal/mirror/driver"
	"github.com/tailrace-cdc/tailrace/internal/mirror/metastore"
	"github.com/tailrace-cdc/tailrace/internal/retry"
)

const (
	// answerPoll is the time between two reads of a process's status. answerTimeout bounds a wait for a status that has
	// no other limit.
	answerPoll    = 200 * time.Millisecond
	answerTimeout = time.Minute
)

// await returns the status of the mirror's process once wanted accepts it, or no process is running.
func (k *known) await(ctx context.Context, wanted func(metastore.Status) bool) (status metastore.Status, err error) {
	err = retry.Poll(ctx, answerPoll, func() (_ bool, err error) {
		status, err = k.home.Status(ctx)
		return !status.Alive() || wanted(status), err
	})
	return status, err
}

// awaitAnswer is await with a timeout, for a command whose change is already stored.
func (k *known) awaitAnswer(ctx context.Context, wanted func(metastore.Status) bool) (metastore.Status, error) {
	timed, cancel := context.WithTimeout(ctx, answerTimeout)
	defer cancel()
	status, err := k.await(timed, wanted)
	if err != nil && timed.Err() != nil && ctx.Err() == nil {
		err = check.Errorf("the request is stored, and the process has not acted on it within %s", answerTimeout).WithFix("see its log")
	}
	return status, err
}

const noProcess = "nothing is running it now; its next run applies this change"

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
	k, err := a.find(ctx)
	if err == nil {
		err = k.amend(ctx, func(d *metastore.Definition) error {
			d.Suspended = suspended
			return nil
		})
	}
	if err != nil {
		return nil, err
	}
	lines := []string{fmt.Sprintf(done, k.cfg.Name)}
	status, err := k.awaitAnswer(ctx, func(s metastore.Status) bool { return (s.State == metastore.Suspended) == suspended })
	if !status.Alive() {
		lines = append(lines, noProcess)
	}
	return lines, err
}

// Resync requests a re-snapshot of the named tables, while the other tables keep streaming. With no names, it requests
// a snapshot of every table, from a new slot.
func (a *Admin) Resync(ctx context.Context, names []string) (lines []string, err error) {
	k, err := a.find(ctx)
	if err != nil {
		return nil, err
	}
	if len(names) == 0 {
		lines = []string{"every table will get a new snapshot"}
		err = k.amend(ctx, func(d *metastore.Definition) error {
			d.CopiesAsked++
			return nil
		})
	} else {
		lines, err = k.resyncNamed(ctx, names)
	}
	if err != nil {
		return nil, err
	}
	status, err := k.home.Status(ctx)
	if !status.Alive() {
		lines = append(lines, noProcess)
	}
	return lines, err
}

// resyncNamed matches each name exactly, or else in any case, or else without its schema.
func (k *known) resyncNamed(ctx context.Context, names []string) (lines []string, err error) {
	h, err := k.readState(ctx)
	if err != nil {
		return nil, err
	}
	var tables []*envelope.Table
	for _, name := range names {
		bare := strings.ReplaceAll(name, `"`, "")
		at := slices.IndexFunc(h.Tables, func(t *envelope.Table) bool { return t.String() == name || t.String() == bare })
		if at < 0 {
			at = slices.IndexFunc(h.Tables, func(t *envelope.Table) bool { return strings.EqualFold(t.String(), bare) })
		}
		if named := func(t *envelope.Table) bool { return strings.EqualFold(t.Name, bare) }; at < 0 {
			if at = slices.IndexFunc(h.Tables, named); slices.ContainsFunc(h.Tables[at+1:], named) {
				return nil, check.Errorf("the mirror has several tables %s", name).WithFix("write SCHEMA.TABLE")
			}
		}
		switch {
		case at < 0:
			return nil, check.Errorf("the mirror has no table %s", name).WithFix("tailrace mirror describe lists its tables")
		case h.Tables[at].Replays:
			return nil, errors.New("a mirror of topics reads some of them again through recopy= in its source's URL, and all with no --table")
		}
		tables, lines = append(tables, h.Tables[at]), append(lines, fmt.Sprintf("table %s will get a new snapshot", h.Tables[at]))
	}
	return lines, k.spoil(ctx, h, tables)
}

// markStale requests a re-snapshot of some tables. It also forgets the stale lineages that have been replaced.
func (k *known) spoil(ctx context.Context, h driver.State, tables []*envelope.Table) error {
	return k.amend(ctx, func(d *metastore.Definition) error {
		d.Stale = slices.DeleteFunc(slices.Clone(d.Stale), func(lineage string) bool {
			return !slices.ContainsFunc(h.Tables, func(t *envelope.Table) bool { return t.Lineage() == lineage })
		})
		for _, t := range tables {
			d.MarkStale(t.Lineage())
		}
		return nil
	})
}
