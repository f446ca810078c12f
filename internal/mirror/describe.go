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
	residents, err := a.target.Mirrors(ctx)
	all := []Description{}
	for _, r := range residents {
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
	k, err := a.locate(ctx)
	if err != nil {
		return Description{}, err
	}
	return k.summarize(ctx)
}

func (k *known) summarize(ctx context.Context) (Description, error) {
	status, err := k.home.Status(ctx)
	d := Description{Name: k.cfg.Name, State: string(status.State), Error: status.Error, SeenAt: status.At, Settings: k.definition.Settings}
	switch {
	case k.definition.Dropped:
		d.State = dropped
	case status.Alive():
	case k.definition.Suspended:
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
	k, err := a.locate(ctx)
	if err != nil {
		return Description{}, err
	}
	d, err := k.summarize(ctx)
	if err != nil || k.definition.Dropped {
		return d, err
	}
	h, err := k.readState(ctx)
	if err != nil {
		return d, err
	}
	report := &driver.Report{Redact: k.cfg.redact}
	for _, t := range h.Tables {
		table := driver.TableState{Name: t.String(), State: cmp.Or(string(t.Status), driver.Following), Reason: t.Reason, ID: t.ID, Lineage: t.Lineage()}
		if t.Status == envelope.Following && (k.definition.SnapshotDue() || slices.Contains(k.definition.Stale, t.Lineage())) {
			table.State, table.Reason = string(envelope.Copying), "a new snapshot was requested"
		}
		report.Tables = append(report.Tables, table)
	}
	report.Measure(ctx, "source", func(ctx context.Context, s *driver.Stage) error { return k.describeSource(ctx, h, s, report) })
	if len(k.cfg.Brokers) > 0 {
		report.Measure(ctx, "kafka", func(ctx context.Context, s *driver.Stage) error {
			_, waiting, err := k.upstream(ctx, h)
			if err == nil {
				s.Lag = &driver.Lag{Count: waiting, Unit: "changes"}
			}
			return err
		})
	}
	h.Describe(ctx, report)
	d.Stages, d.Tables = report.Stages, report.Tables
	return d, nil
}

// describeSource fills in the source's pipeline stage. It also adds the selected tables that the mirror does not have
// yet.
func (k *known) describeSource(ctx context.Context, h driver.State, s *driver.Stage, report *driver.Report) error {
	if k.source == nil {
		s.Detail = "give --source to see its lag"
		return nil
	}
	conn, err := k.openSource(ctx)
	if err != nil {
		return err
	}
	defer conn.Close()
	if db, isDatabase := conn.(driver.DatabaseConn); isDatabase {
		if err := k.checkSource(ctx, db, k.definition.Identity); isForeign(err) {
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
	return conn.Describe(ctx, h.Slot, h.Checkpoint, s)
}
