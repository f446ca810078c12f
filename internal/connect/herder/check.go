package herder

import (
	"context"
	"fmt"
	"strings"

	"github.com/tailrace-cdc/tailrace/internal/check"
	"github.com/tailrace-cdc/tailrace/internal/connect/storage"
	"github.com/tailrace-cdc/tailrace/internal/connect/task"
	"github.com/tailrace-cdc/tailrace/internal/mirror"
	"github.com/tailrace-cdc/tailrace/internal/properties"
)

// Check returns every error in a connector's config. If the config itself is valid, it also probes the source or the
// store.
func (h *Herder) Check(ctx context.Context, config properties.Set) []properties.Problem {
	var report properties.Report
	if connector := h.host.New(config, &report); connector != nil {
		connector.Probe(ctx, &report)
	}
	return report.Errors
}

// Invalid returns a RequestError that lists a config's problems in Connect's format, or nil if there are none.
func Invalid(problems []properties.Problem) error {
	if len(problems) == 0 {
		return nil
	}
	lines := []string{fmt.Sprintf("Connector configuration is invalid and contains the following %d error(s):", len(problems))}
	for _, p := range problems {
		lines = append(lines, p.String())
	}
	lines = append(lines, "You can also find the above list of errors at the endpoint `/connector-plugins/{connectorType}/config/validate`")
	return RequestError{ErrInvalid, strings.Join(lines, "\n")}
}

// Administer calls act with the Admin of the mirror that a config describes.
func (h *Herder) Administer(config properties.Set, act func(*mirror.Admin) error) error {
	var report properties.Report
	if connector, isMirror := h.host.New(config, &report).(*task.Mirror); isMirror {
		return connector.Administer(act)
	}
	return Invalid(report.Errors)
}

// Preflight validates a mirror's config, and if it is valid, checks every service that the mirror would use.
func (h *Herder) Preflight(ctx context.Context, config properties.Set) []check.Finding {
	var report properties.Report
	if connector, isMirror := h.host.New(config, &report).(*task.Mirror); isMirror {
		return connector.Preflight(ctx)
	}
	n := check.NewNotes("settings", nil)
	for _, p := range report.Errors {
		n.Report(p.Err())
	}
	return n.Findings()
}

// CheckConflicts returns the error that Put would return for a conflict with another connector. It stores nothing.
func (h *Herder) CheckConflicts(name string, config properties.Set) error {
	return h.checkConflicts(name, config, storage.Start)
}

// checkConflicts rejects a connector that would take changes away from another, unless one of the two is stopped.
func (h *Herder) checkConflicts(name string, config properties.Set, target storage.TargetState) error {
	connector := h.host.New(config, new(properties.Report))
	if connector == nil || target == storage.Stop {
		return nil
	}
	var report properties.Report
	for _, otherName := range h.store.Names() {
		if c := h.store.Connector(otherName); c != nil && otherName != name && c.Target != storage.Stop {
			if other := h.host.New(c.Config, new(properties.Report)); other != nil {
				connector.CheckConflicts(other, &report)
			}
		}
	}
	return Invalid(report.Errors)
}

// Host returns the settings and services that the worker shares with its connectors.
func (h *Herder) Host() *task.Host { return h.host }
