package mirror

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync/atomic"

	"github.com/tailrace-cdc/tailrace/envelope"
	"github.com/tailrace-cdc/tailrace/internal/check"
	"github.com/tailrace-cdc/tailrace/internal/kafka"
	"github.com/tailrace-cdc/tailrace/internal/mirror/driver"
	"github.com/tailrace-cdc/tailrace/internal/mirror/shape"
	"github.com/tailrace-cdc/tailrace/internal/properties"
	kafkasink "github.com/tailrace-cdc/tailrace/sink/kafka"
)

// NewForCheck is New for a Config that need not have a target.
func NewForCheck(cfg Config) (*Mirror, error) {
	switch {
	case cfg.Source == "":
		return nil, check.Errorf("the mirror has no source").WithFix("give its URL")
	case cfg.Target == "":
		return NewFor(cfg, noTarget)
	default:
		return New(cfg)
	}
}

// Check checks every part of a mirror, and changes nothing. The Config need not have a target.
func Check(ctx context.Context, cfg Config) []check.Finding {
	m, err := NewForCheck(cfg)
	if err != nil {
		n := check.NewNotes("settings", cfg.redactText)
		n.Report(err)
		return n.Findings()
	}
	// The checks run in three rounds: the metastore gives the source's check the slot, and the source gives the
	// target's check the tables. A check that has timed out may still be running when the next round reads its results.
	var loaded atomic.Pointer[checkedMirror]
	var tables atomic.Pointer[[]*envelope.Table]
	loaded.Store(&checkedMirror{Mirror: m})
	tables.Store(new([]*envelope.Table))

	var stores []check.Check
	if cfg.Target+cfg.Stage != "" {
		stores = append(stores, m.storage.CheckStore(func(ctx context.Context, n check.Notes) error {
			found, err := m.loadForCheck(ctx, n)
			if err == nil {
				loaded.Store(found)
			}
			return err
		}))
	}
	ofStores := check.Run(ctx, cfg.redactText, stores...)
	c := loaded.Load()
	ofStores = append(ofStores, c.checkKafka(ctx)...) // The brokers may be known only from the metastore.
	ofSource := check.Run(ctx, cfg.redactText, c.source.Check(c.sourceOptions(), driver.CheckInput{
		Slot: c.slot, From: c.from, RecopiesOnGap: c.cfg.recopiesOnGap(), HasCeiling: c.cfg.WALCeiling > 0,
		Found: func(found []*envelope.Table) { tables.Store(&found) },
	}))
	if len(c.cfg.Brokers) > 0 {
		ofStores = append(ofStores, kafka.CheckACLs(ctx, cfg.redactText, ofStores, kafkasink.Needs(c.kafka.Cluster, c.cfg.TopicPrefix, *tables.Load()))...)
	}
	ofTarget := check.Run(ctx, cfg.redactText, c.storage.CheckTarget(c.shaped(*tables.Load()))...)
	return slices.Concat(ofSource, c.ruleFindings(*tables.Load()), ofStores, ofTarget)
}

// ruleFindings reports a hash key that cannot be read, and the rules that do not fit the source's tables.
func (m *checkedMirror) ruleFindings(tables []*envelope.Table) []check.Finding {
	n := check.NewNotes("settings", m.cfg.redactText)
	problems := m.hashKeyErr
	if len(tables) > 0 {
		problems = errors.Join(problems, m.checkRules(tables, m.accepted))
	}
	if problems != nil {
		n.Report(problems)
	}
	return n.Findings()
}

// checkKafka checks the client's settings, the brokers that the mirror passes through, and its schema registry.
func (m *checkedMirror) checkKafka(ctx context.Context) []check.Finding {
	n := check.NewNotes("broker", m.cfg.redactText)
	m.warnOfKafkaConfig(n.Logger())
	if len(m.cfg.Brokers) == 0 {
		return n.Findings()
	}
	return append(n.Findings(), check.Run(ctx, m.cfg.redactText, kafka.CheckCluster(m.kafka.Cluster, nil), m.checkRegistry())...)
}

// checkedMirror is a mirror as its next run would find it.
type checkedMirror struct {
	*Mirror
	slot string
	// from is the checkpoint from which the run would resume, or zero if the run would take a snapshot.
	from envelope.Checkpoint
	// hasRun is set if the mirror has stored a checkpoint.
	hasRun bool
	// accepted are the stored settings.
	accepted properties.Set
}

// loadForCheck returns the mirror with its stored settings, and notes whether it has run before or been dropped.
func (m *Mirror) loadForCheck(ctx context.Context, n check.Notes) (*checkedMirror, error) {
	store, err := m.storage.Metastore(ctx)
	if store == nil {
		return &checkedMirror{Mirror: m, slot: m.newSlot()}, err
	}
	d, err := store.Definition(ctx)
	if err != nil {
		return nil, err
	}
	if d.Revision > 0 && !d.Dropped {
		if err := cmp.Or(m.checkTarget(ctx, targetOf(d.Identity, m.layout.Stage.URL())), m.rejectForeignSource(ctx, d.Identity)); err != nil {
			return nil, err
		}
	}
	accepted := d.Settings
	d.MergeGiven(m.given.stored())
	if m, err = m.withDefinition(d); err != nil {
		return nil, err
	}
	state, err := m.readState(ctx)
	c := &checkedMirror{Mirror: m, slot: state.Slot, hasRun: !state.IsZero(), accepted: accepted}
	switch {
	case err != nil:
		return nil, err
	case d.Dropped:
		n.Add(check.Warning, "the mirror was dropped, and does not run as it is", "make it again with tailrace mirror create")
	case !state.IsZero() && !d.SnapshotDue() && !m.cfg.Recopy:
		c.from = state.Checkpoint
		c.from.Tables = shape.Strip(state.Tables)
		n.OK("the mirror has run before, and continues from its stored position")
	}
	return c, nil
}
