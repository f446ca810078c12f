package herder

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/tailrace-cdc/tailrace/internal/connect/group"
	"github.com/tailrace-cdc/tailrace/internal/connect/plugin"
	"github.com/tailrace-cdc/tailrace/internal/connect/storage"
	"github.com/tailrace-cdc/tailrace/internal/connect/task"
	"github.com/tailrace-cdc/tailrace/internal/retry"
)

// rejoinPause is the pause between attempts to reach Kafka or to join the group.
const rejoinPause = time.Second

// Run runs connectors until ctx ends, and then stops them cleanly.
func (h *Herder) Run(ctx context.Context) error {
	if h.group == nil {
		return h.runStandalone(ctx)
	}
	for lastCause := ""; ; {
		served, err := h.runInGroup(ctx)
		switch {
		case ctx.Err() != nil:
			return nil //nolint:nilerr // Work that the stop interrupted has not failed.
		case !errors.Is(err, group.ErrOccupied) && !errors.Is(err, group.ErrLost) && !retry.IsTransient(err):
			return err
		case served || lastCause != err.Error():
			h.log.WarnContext(ctx, "waiting to join the group, and running no connector meanwhile", "because", err)
		}
		lastCause = err.Error()
		h.setMembership(&membership{outsideCause: err})
		if retry.Sleep(ctx, rejoinPause) != nil {
			return nil //nolint:nilerr // A stop is not a failure.
		}
	}
}

// runStandalone runs every connector on this worker. It ends if a connector that came as a file fails permanently,
// since its user may be monitoring nothing but the process.
func (h *Herder) runStandalone(ctx context.Context) error {
	lease := group.NewLease()
	tasks, err := h.newTaskSet(ctx, lease)
	if err == nil {
		err = h.createStartupConnectors(ctx, lease)
	}
	for err == nil && ctx.Err() == nil {
		changed := h.store.Changed()
		assignment := &group.Assignment{Self: h.self.ID, Leader: h.self.ID, Workers: map[string]group.Worker{h.self.ID: h.self}, Owners: map[string]string{}}
		for _, name := range h.runnable() {
			assignment.Owners[name] = assignment.Self
		}
		tasks.apply(assignment)
		h.setMembership(&membership{assignment: assignment, lease: lease, reporter: tasks.reporter})
		select {
		case <-ctx.Done():
		case <-changed:
		case <-tasks.runnerEnded:
		case err = <-tasks.fatal:
		}
	}
	tasks.stopAll(errFinalStop)
	return err
}

// runInGroup joins the group, and runs the assigned tasks for the life of one lease.
func (h *Herder) runInGroup(ctx context.Context) (served bool, err error) {
	member, err := group.NewMember(ctx, *h.group)
	if err != nil {
		return false, err
	}
	defer member.Leave()
	held := []string(nil)
	assignment, err := member.Join(ctx, held, h.currentlyRunnable)
	if err != nil {
		return false, err
	}
	tasks, err := h.newTaskSet(ctx, member.Lease)
	if err != nil {
		return false, err
	}
	defer func() {
		h.setMembership(&membership{outsideCause: cmp.Or(member.Lease.Check(), errLeaving)})
		if ctx.Err() != nil && len(tasks.assignment.Load().Workers) == 1 {
			tasks.stopAll(errFinalStop)
		} else {
			tasks.stopAll(plugin.ErrRestarting)
		}
	}()
	tasks.assignment.Store(assignment)
	h.log.InfoContext(ctx, "joined the group", "group", h.group.ID, "workers", len(assignment.Workers))
	if err := h.createStartupConnectors(ctx, member.Lease); err != nil {
		return true, err
	}
	for {
		if err := h.syncStore(ctx); err != nil { // The leader may have read more of the config topic.
			return true, err
		}
		h.setMembership(&membership{assignment: assignment, lease: member.Lease, reporter: tasks.reporter})
		if err := h.serve(ctx, member, tasks, assignment, held); err != nil {
			return true, err
		}
		held = tasks.held()
		if assignment, err = member.Join(ctx, held, h.currentlyRunnable); err != nil {
			return true, err
		}
	}
}

// serve applies an assignment until another rebalance is needed.
func (h *Herder) serve(ctx context.Context, member *group.Member, tasks *taskSet, assignment *group.Assignment, joinedWith []string) error {
	for {
		changed := h.store.Changed()
		tasks.apply(assignment)
		held := tasks.held()
		released := func(name string) bool {
			owner, planned := assignment.Owners[name]
			return planned && owner == "" && !slices.Contains(held, name)
		}
		if !slices.Equal(h.runnable(), assignment.Tasks()) || slices.ContainsFunc(joinedWith, released) {
			return nil
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-member.Lease.Context().Done():
			return group.ErrLost
		case <-member.Outdated():
			return nil
		case <-changed:
		case <-tasks.runnerEnded:
		}
	}
}

// syncStore catches up with the config topic. It times out before the rebalance would drop this worker.
func (h *Herder) syncStore(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, h.group.Rebalance/2)
	defer cancel()
	return h.store.Sync(ctx)
}

func (h *Herder) currentlyRunnable(ctx context.Context) ([]string, error) {
	err := h.syncStore(ctx)
	return h.runnable(), err
}

// runnable returns, in order, the tasks of the connectors whose class is supported. It logs each other connector once.
func (h *Herder) runnable() (names []string) {
	unsupported := map[string]bool{}
	for _, name := range h.store.Names() {
		switch c := h.store.Connector(name); {
		case c == nil:
		case classOf(c) != nil:
			for task := range task.Tasks(c.Config) {
				names = append(names, taskID{name, task}.String())
			}
		default:
			unsupported[name] = true
			if !h.unsupported[name] {
				h.log.Error("a connector is not run, and is left untouched for a JVM worker", "connector", name, "because", task.Unsupported(c.Config["connector.class"]))
			}
		}
	}
	h.unsupported = unsupported
	slices.Sort(names)
	return names
}

func classOf(c *storage.Connector) *plugin.Class {
	return task.FindClass(c.Config["connector.class"])
}
