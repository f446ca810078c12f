package task

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/tailrace-cdc/tailrace/internal/check"
	"github.com/tailrace-cdc/tailrace/internal/connect/plugin"
	"github.com/tailrace-cdc/tailrace/internal/metrics"
	"github.com/tailrace-cdc/tailrace/internal/mirror"
	"github.com/tailrace-cdc/tailrace/internal/properties"
)

// MirrorClass is the connector.class of a mirror.
const MirrorClass = "io.tailrace.MirrorConnector"

var mirrorClass = plugin.Class{Version: "1", Class: properties.Class{
	Name: MirrorClass, Definitions: mirrorDefinitions(),
	Note: "It runs [a mirror](../guides/lifecycle.md). " +
		"Of the keys that every connector has, it accepts only name, connector.class and tasks.max. A key that is not listed is an error.",
}}

func mirrorDefinitions() (defs properties.Definitions) {
	defaults := mirror.Defaults()
	for _, s := range mirror.Settings {
		d := properties.Definition{Name: s.Key, Default: s.In(&defaults).String(), Required: s.Key == "source" || s.Key == "target"}
		if s.Role == mirror.Address {
			d.Kind = properties.Secret
		}
		if s.Key != "name" {
			defs = append(defs, d)
		}
	}
	return defs
}

// IsMirror reports whether a connector's config is that of a mirror.
func IsMirror(config properties.Set) bool {
	return mirrorClass.HasName(strings.TrimSpace(config["connector.class"]))
}

// Mirror is the Connector that runs a mirror. It stores its position in its own staging area or Iceberg target, and not
// among the worker's offsets.
type Mirror struct {
	base
	cfg     mirror.Config
	checked *mirror.Mirror
}

func newMirror(b base, section properties.Section) *Mirror {
	c := &Mirror{base: b, cfg: mirror.Read(section)}
	c.cfg.Logger, c.cfg.Host, c.cfg.Files = b.log, mirrorHost{connector: c}, b.host.files
	c.cfg.WorkerProducer, c.cfg.WorkerConsumer = b.host.mirrorClient("producer", producerDefinitions), b.host.mirrorClient("consumer", consumerDefinitions)
	missing := slices.DeleteFunc([]string{"name", "source", "target"}, func(key string) bool { return c.cfg.Properties(mirror.Address)[key] != "" })
	for _, key := range missing {
		section.Fail(key, "is required").WithFix("set it")
	}
	var err error
	if c.checked, err = mirror.New(c.cfg); err != nil && len(missing) == 0 {
		section.Fail("connector.class", "the mirror cannot be run: %w", err)
	}
	return c
}

// mirrorHost is what a mirror sees of its worker.
type mirrorHost struct {
	Watcher   // nil unless the mirror runs
	connector *Mirror
}

func (h mirrorHost) Redact(text string) string { return h.connector.config.Redact(text) }

// Administer calls act with the mirror's Admin, and redacts provided values from the error.
func (c *Mirror) Administer(act func(*mirror.Admin) error) error {
	admin, err := mirror.NewAdmin(c.cfg)
	if err == nil {
		err = act(admin)
	}
	return c.redact(err)
}

// Preflight checks every service that the mirror would use.
func (c *Mirror) Preflight(ctx context.Context) []check.Finding {
	return mirror.Check(ctx, c.cfg)
}

// Probe implements Connector.
func (c *Mirror) Probe(ctx context.Context, report *properties.Report) {
	if err := c.checked.Probe(ctx); err != nil {
		c.config.Section(report).Fail("source", "%w", c.redact(err))
	}
}

// CheckConflicts implements Connector.
func (c *Mirror) CheckConflicts(other Connector, report *properties.Report) {
	if other, ok := other.(*Mirror); ok && c.checked.ConflictsWith(other.checked) {
		c.config.Section(report).Fail("target", "is also that of %s, and accepts only one mirror at a time", other.name).WithFix("give each its own")
	}
}

// Run implements Connector. It does not need the lease, since the slot and the staging area fence off an older run.
func (c *Mirror) Run(ctx context.Context, _ int, _ Lease, watcher Watcher) error {
	if c.host.OnMirror != nil {
		c.host.OnMirror()
	}
	cfg := c.cfg
	cfg.Host, cfg.Meter = mirrorHost{watcher, c}, watcher.Meter()
	m, err := mirror.New(cfg)
	if err == nil {
		err = m.Run(ctx)
	}
	return c.redact(err)
}

// Guard implements Connector.
func (c *Mirror) Guard(ctx context.Context, m *metrics.Meter) (stop func()) {
	cfg := c.cfg
	cfg.Meter, cfg.Logger = m, m.Tee(c.log)
	idle, err := mirror.New(cfg)
	if err != nil { // The same config was valid in newMirror.
		return func() {}
	}
	return idle.Guard(ctx)
}

// RetryPolicy implements Connector.
func (c *Mirror) RetryPolicy() RetryPolicy {
	return RetryPolicy{MaxRetries: -1, RetryWait: 10 * time.Second, StallFix: "see tailrace mirror describe; Postgres retains WAL meanwhile"}
}

// Offsets implements Connector.
func (c *Mirror) Offsets(context.Context) ([]Offset, error) { return nil, nil }

// Fence implements Connector.
func (c *Mirror) Fence(context.Context, Lease) error { return nil }

// AlterOffsets implements Connector.
func (c *Mirror) AlterOffsets(context.Context, Lease, []Offset) error {
	return check.Errorf("a mirror has no offsets to alter").WithFix("to take a new snapshot of its tables, use tailrace mirror resync")
}
