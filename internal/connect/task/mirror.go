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
	Note: "It runs [a mirror](../guides/lifecycle.md). Of the keys of every connector it takes name, connector.class and tasks.max, and any other key is an error.",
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

// IsMirror reports whether a connector is one.
func IsMirror(config properties.Set) bool {
	return mirrorClass.AnswersTo(strings.TrimSpace(config["connector.class"]))
}

// Mirror is the Job that runs one. It keeps its position in its own stage or lake, and not among the worker's offsets.
type Mirror struct {
	base
	cfg     mirror.Config
	checked *mirror.Mirror
}

func newMirror(b base, section properties.Section) *Mirror {
	c := &Mirror{base: b, cfg: mirror.Read(section)}
	c.cfg.Logger, c.cfg.Host, c.cfg.Files = b.log, mirrorHost{connector: c}, b.host.files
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

type mirrorHost struct {
	Watcher   // nil unless it runs
	connector *Mirror
}

func (h mirrorHost) Redact(text string) string { return h.connector.config.Redact(text) }

// Administer acts on the mirror, and keeps what providers gave out of an error.
func (c *Mirror) Administer(act func(*mirror.Admin) error) error {
	admin, err := mirror.NewAdmin(c.cfg)
	if err == nil {
		err = act(admin)
	}
	return c.redact(err)
}

// Preflight checks all that the mirror would reach.
func (c *Mirror) Preflight(ctx context.Context) []check.Finding {
	return mirror.Check(ctx, c.cfg)
}

// Probe implements Job.
func (c *Mirror) Probe(ctx context.Context, report *properties.Report) {
	if err := c.checked.Probe(ctx); err != nil {
		c.config.Section(report).Fail("source", "%w", c.redact(err))
	}
}

// CheckConflicts implements Job.
func (c *Mirror) CheckConflicts(other Connector, report *properties.Report) {
	if other, ok := other.(*Mirror); ok && c.checked.Excludes(other.checked) {
		c.config.Section(report).Fail("target", "is also that of %s, and takes only one mirror at a time", other.name).WithFix("give each its own")
	}
}

// Run implements Job. The slot and the stage shut out a run that has lost its lease.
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

// Guard implements Job.
func (c *Mirror) Guard(ctx context.Context, m *metrics.Meter) (stop func()) {
	cfg := c.cfg
	cfg.Meter, cfg.Logger = m, m.Tee(c.log)
	idle, err := mirror.New(cfg)
	if err != nil { // as it did not when the job was made
		return func() {}
	}
	return idle.Guard(ctx)
}

// RetryPolicy implements Job.
func (c *Mirror) RetryPolicy() RetryPolicy {
	return RetryPolicy{MaxRetries: -1, RetryWait: 10 * time.Second, StallFix: "see tailrace mirror describe; Postgres retains WAL meanwhile"}
}

// Offsets implements Job.
func (c *Mirror) Offsets(context.Context) ([]Offset, error) { return nil, nil }

// Fence implements Job.
func (c *Mirror) Fence(context.Context, Lease) error { return nil }

// AlterOffsets implements Job.
func (c *Mirror) AlterOffsets(context.Context, Lease, []Offset) error {
	return check.Errorf("a mirror has no offsets to alter").WithFix("to copy its tables again, use tailrace mirror resync")
}
