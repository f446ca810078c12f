// Package rest serves Kafka Connect's REST API.
package rest

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"net/netip"
	"os"
	"strconv"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/tailrace-cdc/tailrace/internal/check"
	"github.com/tailrace-cdc/tailrace/internal/connect/group"
	"github.com/tailrace-cdc/tailrace/internal/connect/herder"
	"github.com/tailrace-cdc/tailrace/internal/connect/loggers"
	"github.com/tailrace-cdc/tailrace/internal/ui/web"
)

const (
	readTimeout = 30 * time.Second
	// requestTimeout is the same as Connect's.
	requestTimeout  = 90 * time.Second
	shutdownTimeout = 2 * time.Second
)

// Server serves the API of one worker, or the subset that a single mirror has.
type Server struct {
	// Self identifies this worker to the others.
	Self group.Worker

	*Config
	log        *slog.Logger
	api, admin routes
	site       web.Site
	isReady    func() bool
	sockets    []net.Listener
	ready      atomic.Bool

	// The remaining fields are set only on a worker.
	herder  *herder.Herder
	loggers *loggers.Set
	peers   *http.Client
}

// Listen opens the ports. Until Ready is called, every request is told that the worker is starting.
func (c *Config) Listen(ctx context.Context, herder *herder.Herder, levels *loggers.Set, version string) (*Server, error) {
	s := &Server{Config: c, herder: herder, loggers: levels, log: levels.Worker(), peers: newPeerClient(c.clientTLS)}
	s.api, s.admin, s.isReady = s.apiRoutes(), s.adminRoutes(), s.readiness
	s.site = web.Site{Version: version, Registry: herder.Metrics(), Pipelines: s.pipelines, Creates: true}
	if err := s.listen(ctx, "set listeners=http://127.0.0.1:PORT"); err != nil {
		return nil, err
	}
	for i, l := range c.listeners {
		if warning, fix := c.exposureWarning(l); warning != "" {
			s.log.WarnContext(ctx, warning, "at", l.scheme()+"://"+s.sockets[i].Addr().String(), "fix", fix)
		}
	}
	return s, nil
}

func (s *Server) listen(ctx context.Context, fix string) error {
	for _, l := range s.listeners {
		socket, err := new(net.ListenConfig).Listen(ctx, "tcp", net.JoinHostPort(l.host, l.port))
		if err != nil {
			for _, earlier := range s.sockets {
				_ = earlier.Close()
			}
			return check.Errorf("cannot serve the API: %w", err).WithFix("stop what has that port, or %s", fix)
		}
		s.sockets = append(s.sockets, socket)
		address := l.scheme() + "://" + socket.Addr().String()
		s.log.InfoContext(ctx, "serving the API", "at", address)
		if l.api {
			s.log.InfoContext(ctx, "serving the web UI", "at", address+"/ui/")
		}
	}
	s.Self = s.self(s.sockets[s.advertised.listener].Addr().(*net.TCPAddr).Port)
	return nil
}

// exposureWarning returns a warning and its fix for an insecure listener that other machines can reach, or empty
// strings.
func (c *Config) exposureWarning(l listener) (warning, fix string) {
	switch {
	case isLoopback(l.host) || (l.tls != nil && l.tls.ClientAuth == tls.RequireAndVerifyClientCert):
		return "", ""
	case c.users == nil:
		return "the API is exposed without authentication: whoever reaches it can read the connectors' passwords and run connectors of their own",
			"ask for client certificates or a password, or listen on 127.0.0.1"
	case l.tls == nil:
		return "the API is exposed without TLS, so its passwords can be read on the way", "use an https listener"
	default:
		return "", ""
	}
}

func (c *Config) self(boundPort int) group.Worker {
	l := c.listeners[c.advertised.listener]
	machine, _ := os.Hostname()
	host := cmp.Or(c.advertised.host, l.host)
	if ip, _ := netip.ParseAddr(host); host == "" || ip.IsUnspecified() {
		host = machine
	}
	id := net.JoinHostPort(host, cmp.Or(c.advertised.port, strconv.Itoa(boundPort)))
	return group.Worker{ID: id, URL: l.scheme() + "://" + id, Machine: machine}
}

// Ready marks the server as able to handle requests. On a worker, the herder must be open.
func (s *Server) Ready() { s.ready.Store(true) }

// Serve handles requests until ctx ends, and then gives those under way a moment to finish.
func (s *Server) Serve(ctx context.Context) error {
	serving, ctx := errgroup.WithContext(ctx)
	for i, l := range s.listeners {
		server, socket := &http.Server{
			Handler: s.withProbes(s.guard(l, s.router(l))), ReadTimeout: readTimeout, WriteTimeout: readTimeout + requestTimeout,
			ErrorLog: slog.NewLogLogger(s.log.Handler(), slog.LevelDebug),
		}, s.sockets[i]
		if l.tls != nil {
			socket = tls.NewListener(socket, l.tls)
		}
		serving.Go(func() error {
			if err := server.Serve(socket); !errors.Is(err, http.ErrServerClosed) {
				return fmt.Errorf("serve the API: %w", err)
			}
			return nil
		})
		serving.Go(func() error {
			<-ctx.Done()
			ctx, cancel := context.WithTimeout(context.Background(), shutdownTimeout)
			defer cancel()
			_ = server.Shutdown(ctx) // Close ends the requests that remain.
			return server.Close()
		})
	}
	return serving.Wait()
}
