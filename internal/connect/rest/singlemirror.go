package rest

import (
	"context"
	"errors"
	"log/slog"
	"net"
	"net/http"
	"slices"
	"sync"

	"github.com/tailrace-cdc/tailrace/internal/metrics"
	"github.com/tailrace-cdc/tailrace/internal/mirror"
	"github.com/tailrace-cdc/tailrace/internal/ui/web"
)

// ForOneMirror returns the Config of a process that runs a single mirror, and is not a worker. usersFile may be "".
func ForOneMirror(address, usersFile string) (c *Config, err error) {
	host, port, err := net.SplitHostPort(address)
	if err != nil {
		return nil, errors.New("--listen takes HOST:PORT, such as 127.0.0.1:8083")
	}
	c = &Config{listeners: []listener{{host: host, port: port, api: true}}}
	if usersFile != "" {
		c.users, err = readUsersFile(usersFile)
	}
	return c, err
}

// ServeMirror serves the web UI, and the routes that it needs, until stop is called. Without users, a listener that is
// not on loopback is read-only.
func (c *Config) ServeMirror(ctx context.Context, m *mirror.Mirror, registry *metrics.Registry, log *slog.Logger, version string) (stop func(), err error) {
	s, name, admin := &Server{Config: c, log: log}, m.Name(), m.Admin()
	if err := s.listen(ctx, "give --listen another"); err != nil {
		return nil, err
	}
	on := func(act func(context.Context, request) (any, error)) handler {
		return func(ctx context.Context, r request) reply {
			switch {
			case r.name() != name:
				return errorReply(http.StatusNotFound, "this process runs mirror %s alone", name)
			case r.Method != http.MethodGet && c.users == nil && !isLoopback(c.listeners[0].host):
				return errorReply(http.StatusForbidden,
					"others can reach this address, so it is read-only without a password; start the mirror with --users FILE")
			}
			return mirrorReply(act(ctx, r))
		}
	}
	s.api = routes{
		"/mirrors/{name}":         {"GET": on(func(ctx context.Context, _ request) (any, error) { return admin.Describe(ctx) })},
		"/mirrors/{name}/suspend": {"PUT": on(func(ctx context.Context, _ request) (any, error) { return done(admin.Suspend(ctx)) })},
		"/mirrors/{name}/resume":  {"PUT": on(func(ctx context.Context, _ request) (any, error) { return done(admin.Resume(ctx)) })},
		"/mirrors/{name}/resync":  {"POST": on(func(ctx context.Context, r request) (any, error) { return done(resync(ctx, r, admin)) })},
	}
	s.site = web.Site{Version: version, Registry: registry, Pipelines: func(*http.Request) []metrics.PipelineStatus { return registry.Read() }}
	// The process stays ready during an outage. Otherwise its web UI and metrics would be unreachable just when they
	// are needed.
	s.isReady = func() bool {
		return !slices.ContainsFunc(registry.Read(), func(p metrics.PipelineStatus) bool { return p.State == metrics.Starting })
	}
	s.Ready()

	ctx, cancel := context.WithCancel(context.WithoutCancel(ctx))
	var serving sync.WaitGroup
	serving.Go(func() {
		if err := s.Serve(ctx); err != nil {
			log.ErrorContext(ctx, "the mirror continues without its web UI", "error", err)
		}
	})
	return func() {
		cancel()
		serving.Wait()
	}, nil
}
