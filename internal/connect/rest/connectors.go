package rest

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/tailrace-cdc/tailrace/internal/connect/herder"
	"github.com/tailrace-cdc/tailrace/internal/connect/task"
	"github.com/tailrace-cdc/tailrace/internal/properties"
)

func (s *Server) list(_ context.Context, r request) reply {
	expand := r.URL.Query()["expand"]
	if expand == nil {
		return ok(append([]string{}, s.herder.Names()...))
	}
	all := map[string]map[string]any{}
	for _, name := range s.herder.Names() {
		if v := s.herder.View(name); v != nil {
			all[name] = map[string]any{}
			for part, show := range map[string]func(*herder.View) any{"info": info, "status": status} {
				if slices.Contains(expand, part) {
					all[name][part] = show(v)
				}
			}
		}
	}
	return ok(all)
}

// showConnector returns a handler that shows one aspect of a connector. missing is the message for an unknown
// connector.
func (s *Server) showConnector(missing string, show func(*herder.View) any) handler {
	return s.refreshed(func(_ context.Context, r request) reply { return s.view(r, missing, show) })
}

func (s *Server) view(r request, missing string, show func(*herder.View) any) reply {
	if v := s.herder.View(r.name()); v != nil {
		return ok(show(v))
	}
	return errorReply(http.StatusNotFound, missing, r.name())
}

func (s *Server) create(ctx context.Context, r request) reply {
	const shape = `{"name": "...", "config": {...}}, and perhaps an "initial_state" of RUNNING, PAUSED or STOPPED`
	var given struct {
		Name         string
		Config       map[string]json.RawMessage
		InitialState string `json:"initial_state"`
	}
	if err := r.decode(&given, shape); err != nil {
		return failure(err)
	}
	target, known := herder.ParseTarget(given.InitialState)
	if given.Config == nil || !known {
		return failure(errors.New("the body must be " + shape))
	}
	name := strings.TrimSpace(given.Name)
	config, nulls, err := properties.FromJSON(given.Config)
	if err == nil {
		err = s.check(ctx, name, config, nulls)
	}
	if err != nil {
		return failure(err)
	}
	return r.outcome(s.herder.Create(ctx, name, config, target), notFound, created(name, config))
}

// created returns the reply for a new connector. As in Connect, it lists no tasks yet.
func created(name string, config properties.Set) reply {
	return reply{http.StatusCreated, info(&herder.View{Name: name, Config: config, Type: task.FindClass(config["connector.class"]).Type()}), "/connectors/" + url.PathEscape(name)}
}

func (s *Server) put(ctx context.Context, r request) reply {
	config, nulls, err := r.config()
	if err == nil {
		err = s.check(ctx, r.name(), config, nulls)
	}
	if err != nil {
		return failure(err)
	}
	isNew, err := s.herder.Put(ctx, r.name(), config)
	if err != nil || isNew {
		return r.outcome(err, notFound, created(r.name(), config))
	}
	return s.view(r, notFound, info)
}

// patch merges changes into a connector's config. A null removes its key.
func (s *Server) patch(ctx context.Context, r request) reply {
	changes, removed, err := r.config()
	if err != nil {
		return failure(err)
	}
	before := s.herder.View(r.name())
	if before == nil {
		return errorReply(http.StatusNotFound, notFound, r.name())
	}
	config := maps.Clone(before.Config)
	maps.Copy(config, changes)
	for _, key := range removed {
		delete(config, key)
	}
	if err = s.check(ctx, r.name(), config, nil); err == nil {
		err = s.herder.Replace(ctx, r.name(), before.Config, config)
	}
	return r.outcome(err, notFound, s.view(r, notFound, info))
}

func (s *Server) delete(ctx context.Context, r request) reply {
	return r.outcome(s.herder.Delete(ctx, r.name()), notFound, reply{status: http.StatusNoContent})
}

// check sets a config's name, and rejects a config that cannot be run.
func (s *Server) check(ctx context.Context, name string, config properties.Set, nulls []string) error {
	if given, has := config["name"]; has && given != name {
		return invalid("Connector name configuration (%s) doesn't match connector name in the URL (%s)", given, name)
	}
	config["name"] = name
	if err := checkClass(config); err != nil {
		return err
	}
	return herder.Invalid(s.problems(ctx, config, nulls))
}

func checkClass(config properties.Set) error {
	switch class, given := config["connector.class"]; {
	case !given:
		return invalid("Connector config contains no connector type")
	case task.FindClass(class) == nil:
		return invalid("Failed to find any class that implements Connector and which name matches %.200s, available connectors are: %s; Java classes cannot be loaded",
			class, task.ClassNames())
	default:
		return nil
	}
}

func (s *Server) problems(ctx context.Context, config properties.Set, nulls []string) (problems []properties.Problem) {
	for _, key := range nulls {
		problems = append(problems, properties.Problem{Key: key, Cause: "Null value can not be supplied as the configuration value."})
	}
	return append(problems, s.herder.Check(ctx, config)...)
}

func invalid(format string, args ...any) error {
	return herder.RequestError{Kind: herder.ErrInvalid, Message: fmt.Sprintf(format, args...)}
}
