package herder

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/tailrace-cdc/tailrace/internal/connect/group"
	"github.com/tailrace-cdc/tailrace/internal/connect/storage"
	"github.com/tailrace-cdc/tailrace/internal/connect/task"
	"github.com/tailrace-cdc/tailrace/internal/metrics"
	"github.com/tailrace-cdc/tailrace/internal/properties"
)

// refreshTimeout is how long a read waits for Kafka before it is answered from what is already known.
const refreshTimeout = 2 * time.Second

// View is a connector as the API shows it.
type View struct {
	Name   string
	Config properties.Set
	// Type is source or sink, or unknown if the class is unsupported.
	Type   string
	Status storage.Status
	Tasks  []TaskView
}

// TaskView is a task as the API shows it.
type TaskView struct {
	Config properties.Set
	Status storage.Status
}

// Refresh catches up with the config and status topics, so that the next read includes what any worker has done so far.
func (h *Herder) Refresh(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, refreshTimeout)
	defer cancel()
	_ = h.store.SyncAll(ctx)
}

// Names returns the names of all connectors, in order.
func (h *Herder) Names() []string { return h.store.Names() }

// View returns a connector's view, or nil if there is no such connector.
func (h *Herder) View(name string) *View {
	c := h.store.Connector(name)
	if c == nil {
		return nil
	}
	m := h.currentMembership()
	v := &View{Name: name, Config: c.Config, Type: "unknown", Status: h.verifiedStatus(m, c, 0, h.store.Status(name))}
	if class := classOf(c); class != nil {
		v.Type = class.Type()
	}
	for i, config := range tasksOf(c) {
		v.Tasks = append(v.Tasks, TaskView{config, h.verifiedStatus(m, c, i, h.store.TaskStatus(name, i))})
	}
	return v
}

// verifiedStatus returns a reported status only if the worker that reported it still owns the task, since a worker that
// is killed writes no final status.
func (h *Herder) verifiedStatus(m *membership, c *storage.Connector, id int, reported storage.Status) storage.Status {
	if errors.Is(m.outsideCause, group.ErrOccupied) && reported.State != "" {
		return reported
	}
	if classOf(c) == nil {
		trace := "connector.class: " + task.Unsupported(c.Config["connector.class"]).Error() +
			". The connector is left untouched, for a JVM worker."
		return storage.Status{State: storage.Failed, Trace: &trace, Worker: h.self.ID}
	}
	var owner group.Worker
	if m.assignment != nil && m.lease.Check() == nil {
		owner = m.assignment.Workers[m.assignment.Owners[taskID{c.Name, id}.String()]]
	}
	if reported.State == "" || reported.Worker != owner.ID {
		return storage.Status{State: storage.Unassigned, Worker: cmp.Or(owner.ID, reported.Worker, h.self.ID)}
	}
	return reported
}

// tasksOf returns the configs of a connector's tasks. As in Connect, a connector gets its tasks when it first runs, and
// loses them when it is stopped.
func tasksOf(c *storage.Connector) []properties.Set {
	class := classOf(c)
	switch {
	case class == nil:
		return c.Tasks
	case c.Target == storage.Stop || (c.Target == storage.Pause && len(c.Tasks) == 0):
		return nil
	}
	config := maps.Clone(c.Config)
	config["task.class"] = class.TaskClass()
	return slices.Repeat([]properties.Set{config}, task.Tasks(c.Config))
}

// Topics returns the topics that a connector has used since they were last reset.
func (h *Herder) Topics(name string) ([]string, error) {
	if !h.tracksTopics {
		return nil, errNoTracking
	}
	return h.store.Topics(name), nil
}

// KindOf returns the kind of pipeline that a connector is in the metrics.
func KindOf(config properties.Set) metrics.Kind {
	switch class := task.FindClass(config["connector.class"]); {
	case class == nil:
		return "unknown"
	case task.IsMirror(config):
		return metrics.Mirror
	default:
		return metrics.Kind(class.Type())
	}
}
