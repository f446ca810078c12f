package task

import (
	"context"
	"log/slog"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/tailrace-cdc/tailrace/internal/connect/converter"
	"github.com/tailrace-cdc/tailrace/internal/connect/plugin"
	"github.com/tailrace-cdc/tailrace/internal/connect/provider"
	"github.com/tailrace-cdc/tailrace/internal/connect/transform"
	"github.com/tailrace-cdc/tailrace/internal/metrics"
	"github.com/tailrace-cdc/tailrace/internal/properties"
)

var converterKeys = [...]string{converter.Key: "key.converter", converter.Value: "value.converter", converter.Header: "header.converter"}

// A Connector is a validated source, sink or mirror, with the transforms and converters that the worker applies to its
// records. It can be run once.
type Connector interface {
	// Probe adds to a report the problems that only a connection to the source or store can reveal.
	Probe(ctx context.Context, report *properties.Report)
	// CheckConflicts reports an error if two connectors would take changes from each other.
	CheckConflicts(other Connector, report *properties.Report)

	// Run runs one of the connector's tasks until ctx ends. Nothing reaches Kafka once the lease is lost.
	Run(ctx context.Context, task int, lease Lease, watcher Watcher) error
	// RetryPolicy says how to handle a run that fails or stalls.
	RetryPolicy() RetryPolicy
	// Guard monitors the log that the source retains while no task runs, until stop is called.
	Guard(ctx context.Context, m *metrics.Meter) (stop func())

	// Offsets returns all offsets that are stored under the connector's name.
	Offsets(ctx context.Context) ([]Offset, error)
	// Fence aborts the transaction that an interrupted run has left open, and fences off that run.
	Fence(ctx context.Context, lease Lease) error
	// AlterOffsets replaces offsets, which must be compact JSON. The connector must not be running.
	AlterOffsets(ctx context.Context, lease Lease, changes []Offset) error
}

// RetryPolicy says what to do about a task that fails or stalls.
type RetryPolicy struct {
	// MaxRetries is -1 for no limit.
	MaxRetries int
	RetryWait  time.Duration
	// StallFix is the advice that is shown for a stalled task.
	StallFix string
}

// base is what sources, sinks and mirrors have in common.
type base struct {
	host   *Host
	name   string
	log    *slog.Logger
	config provider.Resolved

	chain      *transform.Chain
	converters [len(converterKeys)]converter.Converter
	tolerant   bool
}

// New validates a config, with the current values of its providers. It returns nil if the report has errors.
func (h *Host) New(given properties.Set, report *properties.Report) Connector {
	if c := h.build(given, report); report.Errors == nil {
		return c
	}
	return nil
}

// build returns a connector even if its config has errors. It returns nil only if the class is unsupported, or the
// config names a file that it may not use.
func (h *Host) build(given properties.Set, report *properties.Report) Connector {
	config := h.providers.Resolve(given, report)
	defer config.RedactReport(report)
	section := config.Section(report)
	class := FindClass(config.Set["connector.class"])
	switch {
	case strings.TrimSpace(config.Set["connector.class"]) == "":
		section.Fail("connector.class", "is required").WithFix("check that this is a connector's config, and set it to one of %s", ClassNames())
		return nil
	case class == nil:
		section.Fail("connector.class", "%w", Unsupported(config.Set["connector.class"]))
		return nil
	}
	if !h.files.checkPaths(config.Set, section) {
		return nil
	}
	name := strings.TrimSpace(config.Set["name"])
	b := base{host: h, name: name, log: h.log.With("connector", name), config: config}
	if class.Name == MirrorClass {
		return newMirror(b, section)
	}
	return b.newSourceOrSink(class, section)
}

// newSourceOrSink builds a source or sink connector.
func (b base) newSourceOrSink(class *plugin.Class, section properties.Section) (c Connector) {
	b.host.inheritConverters(b.config.Set, section)
	v := section.Read(slices.Concat(DefinitionsFor(class), class.Definitions))
	b.tolerant = v.Text("errors.tolerance") == "all"
	for role, name := range converterKeys {
		b.converters[role] = converter.New(section, name, converter.Role(role))
	}
	if class.NewSink != nil {
		c = newSinkConnector(b, class.NewSink(v), v)
	} else {
		c = newSourceConnector(b, class.New(v), v)
	}
	v.AtLeast("tasks.max", 1)
	if strings.ContainsFunc(b.name, unicode.IsControl) {
		v.Fail("name", "has a control character").WithFix("remove it")
	}
	return c
}

// inheritConverters gives a connector the worker's converter wherever it sets none of its own. As in Connect, a
// converter's class and its settings come from the same place.
func (h *Host) inheritConverters(config properties.Set, section properties.Section) {
	for _, name := range converterKeys {
		if strings.TrimSpace(config[name]) != "" {
			continue
		}
		for _, key := range section.Under(name).Names() {
			section.Under(name).Warn(key, "is ignored, as in Connect, since the connector does not set %s itself", name)
			delete(config, name+"."+key)
		}
		config[name], _ = h.config.Raw(name)
		for _, key := range h.config.Under(name).Names() {
			config[name+"."+key], _ = h.config.Under(name).Raw(key)
		}
	}
}
