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

// rejoinPause paces the attempts to get into the group.
const rejoinPause = time.Second

// Run runs connectors until ctx ends, and then stops them cleanly.
func (h *Herder) Run(ctx context.Context) error {
	if h.group == nil {
		return h.runAlone(ctx)
	}
	for said := ""; ; {
		served, err := h.runInGroup(ctx)
		switch {
		case ctx.Err() != nil:
			return nil //nolint:nilerr // whatever the stop has cut short is no failure
		case !errors.Is(err, group.ErrOccupied) && !errors.Is(err, group.ErrLost) && !retry.IsTransient(err):
			return err
		case served || said != err.Error():
			h.log.WarnContext(ctx, "waiting to join the group, and running no connector meanwhile", "because", err)
		}
		said = err.Error()
		h.stand(&standing{outside: err})
		if retry.Sleep(ctx, rejoinPause) != nil {
			return nil //nolint:nilerr // A stop is not a failure.
		}
	}
}

// runAlone ends if a connector that came as a file fails for good, since its user may be watching nothing but the process.
func (h *Herder) runAlone(ctx context.Context) error {
	lease := group.NewLease()
	crew, err := h.newCrew(ctx, lease)
	if err == nil {
		err = h.createGiven(ctx, lease)
	}
	for err == nil && ctx.Err() == nil {
		changed := h.ledger.Changed()
		plan := &group.Assignment{Self: h.self.ID, Leader: h.self.ID, Workers: map[string]group.Worker{h.self.ID: h.self}, Owners: map[string]string{}}
		for _, name := range h.runnable() {
			plan.Owners[name] = plan.Self
		}
		crew.follow(plan)
		h.stand(&standing{plan: plan, lease: lease, reporter: crew.reporter})
		select {
		case <-ctx.Done():
		case <-changed:
		case <-crew.freed:
		case err = <-crew.fatal:
		}
	}
	crew.disband(errLast)
	return err
}

// runInGroup lasts as long as one lease.
func (h *Herder) runInGroup(ctx context.Context) (served bool, err error) {
	member, err := group.NewMember(ctx, *h.group)
	if err != nil {
		return false, err
	}
	defer member.Leave()
	held := []string(nil)
	plan, err := member.Join(ctx, held, h.currentlyRunnable)
	if err != nil {
		return false, err
	}
	crew, err := h.newCrew(ctx, member.Lease)
	if err != nil {
		return false, err
	}
	defer func() {
		h.stand(&standing{outside: cmp.Or(member.Lease.Check(), errLeaving)})
		if ctx.Err() != nil && len(crew.plan.Load().Workers) == 1 {
			crew.disband(errLast)
		} else {
			crew.disband(plugin.ErrRestarting)
		}
	}()
	crew.plan.Store(plan)
	h.log.InfoContext(ctx, "joined the group", "group", h.group.ID, "workers", len(plan.Workers))
	if err := h.createGiven(ctx, member.Lease); err != nil {
		return true, err
	}
	for {
		if err := h.syncBriefly(ctx); err != nil { // the leader may know of more than we do
			return true, err
		}
		h.stand(&standing{plan: plan, lease: member.Lease, reporter: crew.reporter})
		if err := h.serve(ctx, member, crew, plan, held); err != nil {
			return true, err
		}
		held = crew.held()
		if plan, err = member.Join(ctx, held, h.currentlyRunnable); err != nil {
			return true, err
		}
	}
}

// serve follows a plan until it is time for another round.
func (h *Herder) serve(ctx context.Context, member *group.Member, crew *crew, plan *group.Assignment, offered []string) error {
	for {
		changed := h.ledger.Changed()
		crew.follow(plan)
		held := crew.held()
		handedOn := func(name string) bool {
			owner, planned := plan.Owners[name]
			return planned && owner == "" && !slices.Contains(held, name)
		}
		if !slices.Equal(h.runnable(), plan.Tasks()) || slices.ContainsFunc(offered, handedOn) {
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
		case <-crew.freed:
		}
	}
}

// syncBriefly gives up before the others give up on this worker.
func (h *Herder) syncBriefly(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, h.group.Rebalance/2)
	defer cancel()
	return h.ledger.Sync(ctx)
}

func (h *Herder) currentlyRunnable(ctx context.Context) ([]string, error) {
	err := h.syncBriefly(ctx)
	return h.runnable(), err
}

// runnable returns the units of the connectors whose class we have, in order, and reports the other connectors.
func (h *Herder) runnable() (names []string) {
	lacking := map[string]bool{}
	for _, name := range h.ledger.Names() {
		switch c := h.ledger.Connector(name); {
		case c == nil:
		case classOf(c) != nil:
			for task := range task.Tasks(c.Config) {
				names = append(names, unit{name, task}.String())
			}
		default:
			lacking[name] = true
			if !h.lacking[name] {
				h.log.Error("a connector is not run, and is left untouched for a JVM worker", "connector", name, "because", task.Unsupported(c.Config["connector.class"]))
			}
		}
	}
	h.lacking = lacking
	slices.Sort(names)
	return names
}

func classOf(c *storage.Connector) *plugin.Class {
	return task.FindClass(c.Config["connector.class"])
}
