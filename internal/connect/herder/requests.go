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

// These errors are the kinds of RequestError.
var (
	ErrNotFound  = errors.New("no such connector")
	ErrInvalid   = errors.New("invalid")
	ErrConflict  = errors.New("conflict")
	ErrForbidden = errors.New("forbidden")
)

// RequestError rejects a request. Its Kind decides the HTTP status.
type RequestError struct {
	Kind    error
	Message string
}

func (r RequestError) Error() string { return r.Message }
func (r RequestError) Unwrap() error { return r.Kind }

var errNoTracking = RequestError{ErrForbidden, "Topic tracking is disabled."}

// ParseTarget parses an initial_state.
func ParseTarget(state string) (_ storage.TargetState, known bool) {
	targets := map[string]storage.TargetState{"": storage.Start, "RUNNING": storage.Start, "PAUSED": storage.Pause, "STOPPED": storage.Stop}
	target, known := targets[strings.ToUpper(strings.TrimSpace(state))]
	return target, known
}

// update runs a config update. It calls decide with the connector's current state, or with nil if there is no such
// connector.
func (h *Herder) update(ctx context.Context, name string, decide func(*storage.ConfigUpdate, *storage.Connector) error) error {
	m, err := h.awaitMembership(ctx)
	if err != nil {
		return err
	}
	return h.store.Update(ctx, m.lease.Check, func(u *storage.ConfigUpdate) error { return decide(u, h.store.Connector(name)) })
}

// updateExisting is like update, but fails with ErrNotFound if there is no such connector.
func (h *Herder) updateExisting(ctx context.Context, name string, decide func(*storage.ConfigUpdate, *storage.Connector) error) error {
	return h.update(ctx, name, func(u *storage.ConfigUpdate, c *storage.Connector) error {
		if c == nil {
			return ErrNotFound
		}
		return decide(u, c)
	})
}

// configure adds the records that create or replace a connector. It uses target only if the connector is new.
func configure(u *storage.ConfigUpdate, before *storage.Connector, name string, config properties.Set, target storage.TargetState) {
	after := storage.Connector{Name: name, Config: config, Target: target}
	if before != nil {
		after.Target, after.Tasks = before.Target, before.Tasks
	} else if target != storage.Start {
		u.SetTarget(name, target)
	}
	u.Configure(name, config)
	if tasks := tasksOf(&after); tasks != nil {
		u.SetTasks(name, tasks)
	}
}

// Create adds a connector, whose config must have been checked.
func (h *Herder) Create(ctx context.Context, name string, config properties.Set, target storage.TargetState) error {
	return h.update(ctx, name, func(u *storage.ConfigUpdate, before *storage.Connector) error {
		if before != nil {
			return RequestError{ErrConflict, fmt.Sprintf("Connector %s already exists", name)}
		}
		configure(u, nil, name, config, target)
		return h.checkConflicts(name, config, target)
	})
}

// Put adds a connector or replaces its config, which must have been checked.
func (h *Herder) Put(ctx context.Context, name string, config properties.Set) (created bool, err error) {
	err = h.update(ctx, name, func(u *storage.ConfigUpdate, before *storage.Connector) error {
		configure(u, before, name, config, storage.Start)
		if created = before == nil; created {
			return h.checkConflicts(name, config, storage.Start)
		}
		return h.checkConflicts(name, config, before.Target)
	})
	return created, err
}

// Replace is like Put, for a config that was derived from an earlier one. It fails if the stored config has changed
// since.
func (h *Herder) Replace(ctx context.Context, name string, earlier, config properties.Set) error {
	return h.updateExisting(ctx, name, func(u *storage.ConfigUpdate, before *storage.Connector) error {
		if !maps.Equal(before.Config, earlier) {
			return RequestError{ErrConflict, fmt.Sprintf("Connector %s was changed meanwhile; send the request again", name)}
		}
		configure(u, before, name, config, before.Target)
		return h.checkConflicts(name, config, before.Target)
	})
}

// SetTarget pauses, resumes or stops a connector.
func (h *Herder) SetTarget(ctx context.Context, name string, target storage.TargetState) error {
	return h.updateExisting(ctx, name, func(u *storage.ConfigUpdate, c *storage.Connector) error {
		if target == storage.Stop {
			u.SetTasks(name, nil)
		}
		u.SetTarget(name, target)
		c.Target = target
		if target != storage.Start || len(c.Tasks) > 0 || classOf(c) == nil {
			return nil
		}
		u.SetTasks(name, tasksOf(c))
		return h.checkConflicts(name, c.Config, target)
	})
}

// Restart asks the worker that runs a connector to restart it.
func (h *Herder) Restart(ctx context.Context, name string, request storage.Restart) error {
	return h.updateExisting(ctx, name, func(u *storage.ConfigUpdate, c *storage.Connector) error {
		// An unsupported connector always shows as FAILED, so a tool that restarts failed connectors would write requests for ever.
		if classOf(c) != nil {
			u.Restart(name, request)
		}
		return nil
	})
}

// Delete removes a connector, and keeps its offsets.
func (h *Herder) Delete(ctx context.Context, name string) error {
	var gone *storage.Connector
	err := h.updateExisting(ctx, name, func(u *storage.ConfigUpdate, c *storage.Connector) error {
		gone = c
		u.Delete(name)
		return nil
	})
	if err != nil {
		return err
	}
	return h.withReporter(ctx, func(r *storage.Reporter) {
		r.ForgetTopics(name)
		if classOf(gone) == nil { // An unsupported connector has no runner to remove its statuses.
			r.Connector(name, storage.Status{})
			for task := range gone.Tasks {
				r.Task(name, task, storage.Status{})
			}
		}
	})
}

// ResetTopics empties the list of topics that a connector has used.
func (h *Herder) ResetTopics(ctx context.Context, name string) error {
	switch {
	case !h.tracksTopics:
		return errNoTracking
	case !h.resetsTopics:
		return RequestError{ErrForbidden, "Topic tracking reset is disabled."}
	default:
		return h.withReporter(ctx, func(r *storage.Reporter) { r.ForgetTopics(name) })
	}
}

// withReporter calls write with a temporary status reporter, and waits for its records to be written.
func (h *Herder) withReporter(ctx context.Context, write func(*storage.Reporter)) error {
	reporter, err := h.store.NewReporter(ctx, nil)
	if err != nil {
		return err
	}
	h.Refresh(ctx)
	write(reporter)
	return reporter.Close(ctx)
}

// SetLevel sets a logger's level on every worker.
func (h *Herder) SetLevel(ctx context.Context, logger, level string) error {
	return h.update(ctx, "", func(u *storage.ConfigUpdate, _ *storage.Connector) error {
		u.SetLevel(logger, level)
		return nil
	})
}
