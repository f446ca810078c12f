package mirror

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/tailrace-cdc/tailrace/envelope"
	"github.com/tailrace-cdc/tailrace/internal/mirror/metastore"
	"github.com/tailrace-cdc/tailrace/sink/warehouse"
	"github.com/tailrace-cdc/tailrace/sink/warehouse/snowflake"
)

// stageTimeout keeps one part that is out of reach from hiding the others.
const stageTimeout = 20 * time.Second

// List returns the mirrors that the target has, without their stages and tables.
func (a *Admin) List(ctx context.Context) ([]Description, error) {
	residents, err := a.residents(ctx)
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

// Summarize is Describe without the stages and tables.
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

// Describe tells how a mirror stands. A part that cannot be asked has that as its problem.
func (a *Admin) Describe(ctx context.Context) (Description, error) {
	k, err := a.locate(ctx)
	if err != nil {
		return Description{}, err
	}
	d, err := k.summarize(ctx)
	if err != nil || k.definition.Dropped {
		return d, err
	}
	h, err := k.readHoldings(ctx)
	if err != nil {
		return d, err
	}
	for _, t := range h.Tables {
		state := TableState{Name: t.String(), State: cmp.Or(string(t.Status), following), Reason: t.Reason, id: t.ID, lineage: t.Lineage()}
		if t.Status == envelope.Following && (k.definition.SnapshotDue() || slices.Contains(k.definition.Stale, t.Lineage())) {
			state.State, state.Reason = string(envelope.Copying), "a new copy was asked for"
		}
		d.Tables = append(d.Tables, state)
	}
	add := func(name string, look func(context.Context, *Stage) error) {
		ctx, cancel := context.WithTimeout(ctx, stageTimeout)
		defer cancel()
		stage := Stage{Name: name}
		if err := look(ctx, &stage); err != nil {
			stage.Problem = k.cfg.redact(err)
		}
		d.Stages = append(d.Stages, stage)
	}
	add("source", func(ctx context.Context, s *Stage) error { return k.describeSource(ctx, h, s, &d) })
	if len(k.cfg.Brokers) > 0 {
		add("kafka", func(ctx context.Context, s *Stage) error {
			_, waiting, err := k.upstream(ctx, h)
			if err == nil {
				s.Lag = &Lag{Count: waiting, Unit: "changes"}
			}
			return err
		})
	}
	if k.lake != nil {
		return d, nil
	}
	if h.log == nil {
		d.Stages = append(d.Stages, Stage{Name: "stage", Problem: "it was deleted or emptied; restore it, or use tailrace mirror resync"})
	} else if h.last.Batch > 0 {
		d.Stages = append(d.Stages, Stage{Name: "stage", Detail: fmt.Sprintf("batch %d was written at %s", h.last.Batch, h.last.CreatedAt.UTC().Format(time.RFC3339))})
	}
	add("merge", func(ctx context.Context, s *Stage) error { return k.describeTarget(ctx, h, s, &d) })
	return d, nil
}

const following = "following"

func (k *known) describeSource(ctx context.Context, h holdings, s *Stage, d *Description) error {
	if k.cfg.Source == "" {
		s.Detail = "give --source to see its lag"
		return nil
	}
	if k.topics != nil {
		return k.describeTopics(ctx, h, s)
	}
	db, err := k.visitSource(ctx)
	if err != nil {
		return err
	}
	defer db.Close()
	if err := k.checkSource(ctx, db, k.definition.Identity); isForeign(err) {
		return err
	}
	review, err := db.review(ctx, nil)
	for _, name := range review.Selected {
		if !slices.ContainsFunc(d.Tables, func(t TableState) bool { return t.Name == name }) {
			d.Tables = append(d.Tables, TableState{Name: name, State: string(envelope.Copying), Reason: "it awaits its first copy"})
		}
	}
	if err != nil {
		return err
	}
	return db.describe(ctx, h.slot, h.Position, s)
}

func (k *known) describeTopics(ctx context.Context, h holdings, s *Stage) error {
	topics, err := newRun(k.Mirror, orders{}, false, false).dialTopics(ctx)
	if err != nil {
		return err
	}
	defer topics.Close()
	unread, err := topics.Backlog(ctx, h.Checkpoint)
	if err == nil {
		s.Lag = &Lag{Count: unread, Unit: "records"}
	}
	return err
}

// lagAfter returns that of a stage which has taken the batches up to one.
func (h holdings) lagAfter(ctx context.Context, taken int64) (*Lag, error) {
	taken = max(taken, h.last.Copy-1)
	if taken >= h.last.Batch {
		return &Lag{Unit: "batches"}, nil
	}
	oldest, err := h.log.Manifest(ctx, taken+1)
	if err != nil {
		return nil, err
	}
	return &Lag{Count: uint64(h.last.Batch - taken), Unit: "batches", Seconds: max(0, time.Since(oldest.CreatedAt).Round(time.Second).Seconds())}, nil
}

func (k *known) describeTarget(ctx context.Context, h holdings, s *Stage, d *Description) error {
	reader, err := k.target.visit(ctx)
	if err != nil {
		return err
	}
	defer reader.Close()
	reader.Mirror = k.cfg.Name
	targets, applied, err := reader.Registry(ctx)
	if err != nil {
		return err
	}
	d.noteTargets(targets, applied < h.last.Copy)
	if s.Lag, err = h.lagAfter(ctx, applied); err != nil {
		return err
	}
	if _, isSnowflake := k.target.(SnowflakeTarget); !isSnowflake || h.IsZero() {
		return nil
	}
	health, err := snowflake.ReadHealth(ctx, reader)
	if err != nil {
		return err
	}
	load := Stage{Name: "load", Detail: "Tailrace uploads each batch"}
	if health.Pipe != "" {
		load.Detail = "the pipe is " + health.Pipe
	}
	load.Lag, err = h.lagAfter(ctx, max(applied, health.Loaded))
	d.Stages, s.Detail = append(d.Stages, load), "the task is "+string(health.Task)
	if health.Error != "" {
		err = errors.Join(err, errors.New("its last run failed: "+health.Error))
	}
	if health.Stale {
		err = errors.Join(err, errors.New("the stream is stale or gone; a running mirror makes it anew"))
	}
	return err
}

// noteTargets adds what only the target knows of the tables.
func (d *Description) noteTargets(targets []*warehouse.Table, copyUnapplied bool) {
	for i, t := range d.Tables {
		at := slices.IndexFunc(targets, func(target *warehouse.Table) bool { return target.SourceID == t.id })
		switch {
		case t.State != following:
		case at >= 0 && targets[at].Lost == t.lineage:
			d.Tables[i].State, d.Tables[i].Reason = targets[at].Status, targets[at].Reason
		case at < 0 || copyUnapplied || targets[at].Lineage != t.lineage:
			d.Tables[i].State, d.Tables[i].Reason = "loading", "its copy is staged, and not applied yet"
		}
	}
	for _, target := range targets {
		name := target.SourceSchema + "." + target.SourceName
		if target.Left() && !slices.ContainsFunc(d.Tables, func(t TableState) bool { return t.Name == name }) {
			d.Tables = append(d.Tables, TableState{Name: name, State: target.Status, Reason: target.Reason})
		}
	}
}
