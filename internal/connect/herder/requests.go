package herder

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"strings"

	"github.com/tailrace-cdc/tailrace/internal/connect/storage"
	"github.com/tailrace-cdc/tailrace/internal/properties"
)

// The kinds of Refusal.
var (
	ErrNotFound  = errors.New("no such connector")
	ErrInvalid   = errors.New("invalid")
	ErrConflict  = errors.New("conflict")
	ErrForbidden = errors.New("forbidden")
)

// RequestError is the answer to a request that cannot be carried out as it stands.
type RequestError struct {
	Kind    error
	Message string
}

func (r RequestError) Error() string { return r.Message }
func (r RequestError) Unwrap() error { return r.Kind }

var errNoTracking = RequestError{ErrForbidden, "Topic tracking is disabled."}

// ParseTarget reads an initial_state.
func ParseTarget(state string) (_ storage.Target, known bool) {
	target, known := map[string]storage.Target{"": storage.Start, "RUNNING": storage.Start, "PAUSED": storage.Pause, "STOPPED": storage.Stop}[strings.ToUpper(strings.TrimSpace(state))]
	return target, known
}

// amend gives decide a connector as it is now, or nil.
func (h *Herder) amend(ctx context.Context, name string, decide func(*storage.ConfigUpdate, *storage.Connector) error) error {
	s, err := h.inside(ctx)
	if err != nil {
		return err
	}
	return h.ledger.Update(ctx, s.lease.Check, func(a *storage.ConfigUpdate) error { return decide(a, h.ledger.Connector(name)) })
}

// alter is amend for a connector that must exist.
func (h *Herder) alter(ctx context.Context, name string, decide func(*storage.ConfigUpdate, *storage.Connector) error) error {
	return h.amend(ctx, name, func(a *storage.ConfigUpdate, c *storage.Connector) error {
		if c == nil {
			return ErrNotFound
		}
		return decide(a, c)
	})
}

// configure takes target only for a connector that is new.
func configure(a *storage.ConfigUpdate, before *storage.Connector, name string, config properties.Set, target storage.Target) {
	after := storage.Connector{Name: name, Config: config, Target: target}
	if before != nil {
		after.Target, after.Tasks = before.Target, before.Tasks
	} else if target != storage.Start {
		a.SetTarget(name, target)
	}
	a.Configure(name, config)
	if tasks := tasksOf(&after); tasks != nil {
		a.SetTasks(name, tasks)
	}
}

// Create adds a connector, whose config must have been checked.
func (h *Herder) Create(ctx context.Context, name string, config properties.Set, target storage.Target) error {
	return h.amend(ctx, name, func(a *storage.ConfigUpdate, before *storage.Connector) error {
		if before != nil {
			return RequestError{ErrConflict, fmt.Sprintf("Connector %s already exists", name)}
		}
		configure(a, nil, name, config, target)
		return h.contest(name, config, target)
	})
}

// Put adds a connector or replaces its config, which must have been checked.
func (h *Herder) Put(ctx context.Context, name string, config properties.Set) (created bool, err error) {
	err = h.amend(ctx, name, func(a *storage.ConfigUpdate, before *storage.Connector) error {
		configure(a, before, name, config, storage.Start)
		if created = before == nil; created {
			return h.contest(name, config, storage.Start)
		}
		return h.contest(name, config, before.Target)
	})
	return created, err
}

// Replace is Put for a config that was made from an earlier one, which must not have changed since.
func (h *Herder) Replace(ctx context.Context, name string, earlier, config properties.Set) error {
	return h.alter(ctx, name, func(a *storage.ConfigUpdate, before *storage.Connector) error {
		if !maps.Equal(before.Config, earlier) {
			return RequestError{ErrConflict, fmt.Sprintf("Connector %s was changed meanwhile; send the request again", name)}
		}
		configure(a, before, name, config, before.Target)
		return h.contest(name, config, before.Target)
	})
}

// SetTarget pauses, resumes or stops a connector.
func (h *Herder) SetTarget(ctx context.Context, name string, target storage.Target) error {
	return h.alter(ctx, name, func(a *storage.ConfigUpdate, c *storage.Connector) error {
		if target == storage.Stop {
			a.SetTasks(name, nil)
		}
		a.SetTarget(name, target)
		c.Target = target
		if target != storage.Start || len(c.Tasks) > 0 || classOf(c) == nil {
			return nil
		}
		a.SetTasks(name, tasksOf(c))
		return h.contest(name, c.Config, target)
	})
}

// Restart asks the worker that has a connector to restart it.
func (h *Herder) Restart(ctx context.Context, name string, request storage.Restart) error {
	return h.alter(ctx, name, func(a *storage.ConfigUpdate, c *storage.Connector) error {
		if classOf(c) != nil { // or a tool that restarts what has failed would never leave it alone
			a.Restart(name, request)
		}
		return nil
	})
}

// Delete removes a connector, and keeps its offsets.
func (h *Herder) Delete(ctx context.Context, name string) error {
	var gone *storage.Connector
	err := h.alter(ctx, name, func(a *storage.ConfigUpdate, c *storage.Connector) error {
		gone = c
		a.Delete(name)
		return nil
	})
	if err != nil {
		return err
	}
	return h.report(ctx, func(r *storage.Reporter) {
		r.ForgetTopics(name)
		if classOf(gone) == nil { // which has no runner to do it
			r.Connector(name, storage.Status{})
			for task := range gone.Tasks {
				r.Task(name, task, storage.Status{})
			}
		}
	})
}

// ResetTopics empties the list of those that a connector has used.
func (h *Herder) ResetTopics(ctx context.Context, name string) error {
	switch {
	case !h.tracksTopics:
		return errNoTracking
	case !h.resetsTopics:
		return RequestError{ErrForbidden, "Topic tracking reset is disabled."}
	default:
		return h.report(ctx, func(r *storage.Reporter) { r.ForgetTopics(name) })
	}
}

func (h *Herder) report(ctx context.Context, say func(*storage.Reporter)) error {
	reporter, err := h.ledger.NewReporter(ctx, nil)
	if err != nil {
		return err
	}
	h.Refresh(ctx)
	say(reporter)
	return reporter.Close(ctx)
}

// SetLevel sets a logger's level on every worker.
func (h *Herder) SetLevel(ctx context.Context, logger, level string) error {
	return h.amend(ctx, "", func(a *storage.ConfigUpdate, _ *storage.Connector) error {
		a.SetLevel(logger, level)
		return nil
	})
}
