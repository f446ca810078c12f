package herder

import (
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/tailrace-cdc/tailrace/internal/check"
	"github.com/tailrace-cdc/tailrace/internal/connect/group"
	"github.com/tailrace-cdc/tailrace/internal/connect/storage"
	"github.com/tailrace-cdc/tailrace/internal/properties"
)

// AddAtStart validates a connector that the worker is to create or update when it starts.
func (h *Herder) AddAtStart(config properties.Set, report *properties.Report) {
	config = maps.Clone(config)
	target, known := ParseTarget(config["initial_state"])
	delete(config, "initial_state")
	if !known {
		config.Section(report).Fail("initial_state", "is not known").WithFix("choose from RUNNING, PAUSED, STOPPED")
	}
	config["name"] = strings.TrimSpace(config["name"])
	h.host.Trust(config)
	connector := h.host.New(config, report)
	if connector == nil {
		return
	}
	for i, other := range h.startup {
		if other.Name == config["name"] {
			config.Section(report).Fail("name", "is also that of an earlier connector").WithFix("give each its own")
		}
		connector.CheckConflicts(h.startupChecked[i], report)
	}
	h.startup, h.startupChecked = append(h.startup, storage.Connector{Name: config["name"], Config: config, Target: target}), append(h.startupChecked, connector)
}

// createStartupConnectors stores the connectors that came as files. It keeps the target state of an existing connector,
// so that a restart does not undo a pause.
func (h *Herder) createStartupConnectors(ctx context.Context, lease *group.Lease) error {
	if h.startup == nil {
		return nil
	}
	err := h.store.Update(ctx, lease.Check, func(u *storage.ConfigUpdate) error {
		for _, c := range h.startup {
			switch before := h.store.Connector(c.Name); {
			case before != nil && classOf(before) == nil:
				return check.Errorf("connector %s exists, and is of another class", c.Name).WithFix("delete it, or give the file's another name")
			case before == nil || !maps.Equal(before.Config, c.Config):
				configure(u, before, c.Name, c.Config, c.Target)
			}
		}
		return nil
	})
	if err == nil && h.group != nil {
		h.startup = nil // From here on, only the API changes these connectors.
	}
	return err
}

// failureIsFatal reports whether the worker ends when this connector fails. It does if the worker is standalone and the
// connector came as a file.
func (h *Herder) failureIsFatal(c *storage.Connector) bool {
	return h.group == nil && slices.ContainsFunc(h.startup, func(given storage.Connector) bool { return maps.Equal(given.Config, c.Config) })
}
