package mirror

import (
	"cmp"
	"context"
	"slices"

	"github.com/tailrace-cdc/tailrace/envelope"
	"github.com/tailrace-cdc/tailrace/internal/mirror/driver"
	"github.com/tailrace-cdc/tailrace/internal/mirror/metastore"
)

// List returns the target's mirrors, without their pipeline stages and tables.
func (a *Admin) List(ctx context.Context) ([]Description, error) {
	mirrors, err := a.target.Mirrors(ctx)
	all := []Description{}
	for _, r := range mirrors {
		cfg := a.cfg
		cfg.Name, cfg.Stage = r.Name, a.stageOf(ctx, r)
		d, err := (&Admin{cfg, a.target}).Summarize(ctx)
		if err != nil {
			d = Description{Name: r.Name, State: Unknown, Error: err.Error()}
		}
		all = append(all, d)
	}
	return all, err
}

// Summarize is Describe without the pipeline stages and the tables.
func (a *Admin) Summarize(ctx context.Context) (Description, error) {
	lm, err := a.locate(ctx)
	if err != nil {
		return Description{}, err
	}
	return lm.summarize(ctx)
}

func (lm *loadedMirror) summarize(ctx context.Context) (Description, error) {
	status, err := lm.store.Status(ctx)
	d := Description{Name: lm.cfg.Name, State: string(status.State), Error: status.Error, SeenAt: status.At, Settings: lm.definition.Settings}
	switch {
	case lm.definition.Dropped:
		d.State = dropped
	case status.Alive():
	case lm.definition.Suspended:
		d.State = string(metastore.Suspended)
	case status.State == "":
		d.State = created
	case status.State == metastore.Stopped && status.Error != "":
		d.State = failed
	default:
		d.State = string(metastore.Stopped)
	}
	return d, err
}

// Describe returns a mirror's state, the lag of each pipeline stage, and the state of each table. A pipeline stage that
// cannot be reached has the error as its Problem.
func (a *Admin) Describe(ctx context.Context) (Description, error) {
	lm, err := a.locate(ctx)
	if err != nil {
		return Description{}, err
	}
	d, err := lm.summarize(ctx)
	if err != nil || lm.definition.Dropped {
		return d, err
	}
	state, err := lm.readState(ctx)
	if err != nil {
		return d, err
	}
	report := &driver.Report{Redact: lm.cfg.redactError}
	for _, t := range state.Tables {
		table := driver.TableState{Name: t.String(), State: cmp.Or(string(t.Status), driver.Following), Reason: t.Reason, ID: t.ID, Lineage: t.Lineage()}
		if t.Status == envelope.Following && (lm.definition.SnapshotDue() || slices.Contains(lm.definition.Stale, t.Lineage())) {
			table.State, table.Reason = string(envelope.Copying), "a new snapshot was requested"
		}
		report.Tables = append(report.Tables, table)
	}
	report.Measure(ctx, "source", func(ctx context.Context, s *driver.Stage) error { return lm.describeSource(ctx, state, s, report) })
	if len(lm.cfg.Brokers) > 0 {
		report.Measure(ctx, "kafka", func(ctx context.Context, s *driver.Stage) error {
			_, waiting, err := lm.upstream(ctx, state)
			if err == nil {
				s.Lag = &driver.Lag{Count: waiting, Unit: "changes"}
			}
			return err
		})
	}
	state.Describe(ctx, report)
	d.Stages, d.Tables = report.Stages, report.Tables
	return d, nil
}

// describeSource fills in the source's pipeline stage. It also adds the selected tables that the mirror does not have
// yet.
func (lm *loadedMirror) describeSource(ctx context.Context, state driver.State, s *driver.Stage, report *driver.Report) error {
	if lm.source == nil {
		s.Detail = "give --source to see its lag"
		return nil
	}
	conn, err := lm.openSource(ctx)
	if err != nil {
		return err
	}
	defer conn.Close()
	if db, isDatabase := conn.(driver.DatabaseConn); isDatabase {
		if err := lm.checkSource(ctx, db, lm.definition.Identity); isForeign(err) {
			return err
		}
		review, err := db.Review(ctx, nil)
		for _, name := range review.Selected {
			if !report.HasTable(name) {
				report.Tables = append(report.Tables, driver.TableState{Name: name, State: string(envelope.Copying), Reason: "it awaits its initial snapshot"})
			}
		}
		if err != nil {
			return err
		}
	}
	return conn.Describe(ctx, state.Slot, state.Checkpoint, s)
}
