package rest

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"

	"github.com/tailrace-cdc/tailrace/internal/connect/herder"
	"github.com/tailrace-cdc/tailrace/internal/connect/storage"
	"github.com/tailrace-cdc/tailrace/internal/connect/task"
	"github.com/tailrace-cdc/tailrace/internal/mirror"
	"github.com/tailrace-cdc/tailrace/internal/mirror/remote"
	"github.com/tailrace-cdc/tailrace/internal/properties"
	"github.com/tailrace-cdc/tailrace/internal/retry"
)

// On a worker, a mirror is a connector whose config says where the mirror is stored. Requests about it go to its
// metastore, as they do from the command line.

// mirrorHandler handles a request about one mirror, and returns the body of the reply.
type mirrorHandler func(ctx context.Context, r request, v *herder.View, admin *mirror.Admin) (any, error)

func (s *Server) onMirror(handle mirrorHandler) handler {
	return s.refreshed(func(ctx context.Context, r request) reply {
		v := s.herder.View(r.name())
		if v == nil || !task.IsMirror(v.Config) {
			return errorReply(http.StatusNotFound, "the worker has no mirror %s; see tailrace mirror list", r.name())
		}
		var body any
		err := s.herder.Administer(v.Config, func(admin *mirror.Admin) (err error) {
			body, err = handle(ctx, r, v, admin)
			return err
		})
		return mirrorReply(body, err)
	})
}

func mirrorReply(body any, err error) reply {
	_, foreign := errors.AsType[mirror.ForeignError](err)
	_, unconfirmed := errors.AsType[mirror.HistoryError](err)
	switch {
	case err == nil:
		return ok(body)
	case errors.Is(err, mirror.ErrNotFound):
		return errorReply(http.StatusNotFound, "%v", err)
	case unconfirmed:
		return reply{status: http.StatusPreconditionRequired, body: remote.Unconfirmed(err)}
	case foreign || errors.Is(err, mirror.ErrExists) || errors.Is(err, herder.ErrConflict):
		return errorReply(http.StatusConflict, "%v", err)
	case retry.IsTransient(err) || errors.Is(err, context.DeadlineExceeded):
		return errorReply(http.StatusServiceUnavailable, "%v", err)
	default:
		return errorReply(http.StatusBadRequest, "%v", err)
	}
}

func done(lines []string, err error) (any, error) {
	return remote.Outcome{Done: append([]string{}, lines...)}, err
}

func (s *Server) listMirrors(ctx context.Context, _ request) reply {
	all := []mirror.Description{}
	for _, name := range s.herder.Names() {
		v := s.herder.View(name)
		if v == nil || !task.IsMirror(v.Config) {
			continue
		}
		var d mirror.Description
		err := s.herder.Administer(v.Config, func(admin *mirror.Admin) (err error) {
			d, err = admin.Summarize(ctx)
			return err
		})
		all = append(all, withTask(v, d, err))
	}
	return ok(all)
}

func describeMirror(ctx context.Context, _ request, v *herder.View, admin *mirror.Admin) (any, error) {
	d, err := admin.Describe(ctx)
	if err != nil && !errors.Is(err, mirror.ErrNotFound) {
		return nil, err
	}
	return withTask(v, d, err), nil
}

// withTask adds the failure of the mirror's task to its description, since a task may fail before it reaches the
// metastore.
func withTask(v *herder.View, d mirror.Description, err error) mirror.Description {
	if err != nil {
		d = mirror.Description{Name: v.Name, State: mirror.Unknown, Error: err.Error()}
	}
	if len(v.Tasks) > 0 && v.Tasks[0].Status.State == storage.Failed && v.Tasks[0].Status.Trace != nil {
		d.Fail(*v.Tasks[0].Status.Trace)
	}
	return d
}

func (s *Server) declareMirror(ctx context.Context, r request) reply {
	how := mirror.Declaration{DryRun: r.flag("dry_run"), CreateOnly: r.flag("create_only"), DeleteHistory: r.flag("delete_history")}
	before := s.herder.View(r.name())
	config, nulls, err := r.config()
	switch {
	case err != nil:
	case before != nil && !task.IsMirror(before.Config):
		return errorReply(http.StatusConflict, "connector %s exists, and is not a mirror; choose another name", r.name())
	case before != nil && how.CreateOnly:
		return errorReply(http.StatusConflict, "mirror %s exists already; change it with tailrace mirror alter or apply", r.name())
	default:
		config["connector.class"] = task.MirrorClass
		if err = s.check(ctx, r.name(), config, nulls); err == nil {
			err = s.herder.CheckConflicts(r.name(), config)
		}
	}
	var lines []string
	if err == nil {
		err = s.herder.Administer(config, func(admin *mirror.Admin) (err error) {
			lines, err = admin.Declare(ctx, how)
			return err
		})
	}
	if err == nil && !how.DryRun {
		err = s.reconfigure(ctx, before, config)
	}
	return mirrorReply(done(append(lines, connectorChanges(before, config)...), err))
}

// checkMirror runs a mirror's preflight check. It answers with status 200 whatever it finds.
func (s *Server) checkMirror(ctx context.Context, r request) reply {
	config, _, err := r.config()
	if err != nil {
		return mirrorReply(nil, err)
	}
	config["name"], config["connector.class"] = r.name(), task.MirrorClass
	return ok(map[string]any{"findings": s.herder.Preflight(ctx, config)})
}

// connectorChanges lists the addresses that a config changes. It shows only their keys, since an address may hold a
// secret.
func connectorChanges(before *herder.View, config properties.Set) (lines []string) {
	if before == nil {
		return []string{"+ connector " + config["name"]}
	}
	for _, key := range mirror.Keys(mirror.Address) {
		if before.Config[key] != config[key] {
			lines = append(lines, "~ "+key)
		}
	}
	return lines
}

// reconfigure stores a mirror's connector config. If the config is unchanged, it only restarts a failed task.
func (s *Server) reconfigure(ctx context.Context, before *herder.View, config properties.Set) error {
	if before != nil && maps.Equal(before.Config, config) {
		return s.restartIfFailed(ctx, before)
	}
	_, err := s.herder.Put(ctx, config["name"], config)
	return err
}

func (s *Server) restartIfFailed(ctx context.Context, v *herder.View) error {
	if !slices.ContainsFunc(v.Tasks, func(t herder.TaskView) bool { return t.Status.State == storage.Failed }) {
		return nil
	}
	return s.herder.Restart(ctx, v.Name, storage.Restart{IncludeTasks: true, OnlyFailed: true})
}

func (s *Server) alterMirror(ctx context.Context, r request, v *herder.View, admin *mirror.Admin) (any, error) {
	var change mirror.Alteration
	const shape = `{"set": {"KEY": "VALUE"}, "reset": [], "add_tables": [], "remove_tables": [], "dry_run": false, "delete_history": false}, or a part of that`
	if err := r.decodeStrictly(&change, shape); err != nil {
		return nil, err
	}
	lines, err := admin.Alter(ctx, change)
	if err != nil || change.DryRun {
		return done(lines, err)
	}
	d, err := admin.Summarize(ctx)
	if err == nil {
		err = s.reconfigure(ctx, v, mirror.Altered(v.Config, d.Settings))
	}
	if err != nil {
		return nil, fmt.Errorf("the mirror is altered, and its connector's config does not show it: %w", err)
	}
	return done(lines, nil)
}

func suspendMirror(ctx context.Context, _ request, _ *herder.View, admin *mirror.Admin) (any, error) {
	return done(admin.Suspend(ctx))
}

func (s *Server) resumeMirror(ctx context.Context, _ request, v *herder.View, admin *mirror.Admin) (any, error) {
	lines, err := admin.Resume(ctx)
	if err == nil && v.Status.State != storage.Running {
		err = s.herder.SetTarget(ctx, v.Name, storage.Start)
	}
	if err == nil {
		err = s.restartIfFailed(ctx, v)
	}
	return done(lines, err)
}

func resync(ctx context.Context, r request, admin *mirror.Admin) ([]string, error) {
	var which remote.Resync
	if err := r.decodeStrictly(&which, `{"tables": ["SCHEMA.TABLE"]}, or {} for all`); err != nil {
		return nil, err
	}
	return admin.Resync(ctx, which.Tables)
}

func (s *Server) resyncMirror(ctx context.Context, r request, v *herder.View, admin *mirror.Admin) (any, error) {
	lines, err := resync(ctx, r, admin)
	if err == nil {
		err = s.restartIfFailed(ctx, v)
	}
	return done(lines, err)
}

func (s *Server) dropMirror(ctx context.Context, r request, v *herder.View, admin *mirror.Admin) (any, error) {
	lines, err := admin.Drop(ctx, r.flag("delete_data"))
	if err == nil || errors.Is(err, mirror.ErrNotFound) { // A mirror that has never started is not found.
		err = s.herder.Delete(ctx, v.Name)
	}
	return done(append(lines, "deleted connector "+v.Name), err)
}
