package rest

import (
	"context"
	"maps"
	"net/http"
	"slices"
	"strings"

	"github.com/tailrace-cdc/tailrace/internal/connect/herder"
	"github.com/tailrace-cdc/tailrace/internal/connect/storage"
)

// connectVersion is the version of Kafka Connect that the API reports. Clients choose their features by it.
const connectVersion = "4.4.0"

// routes has the handlers of each path, by method.
type routes map[string]map[string]handler

func (s *Server) apiRoutes() routes {
	return routes{
		"":                                        {"GET": s.about},
		"/health":                                 {"GET": s.health},
		"/connectors":                             {"GET": s.refreshed(s.list), "POST": s.onLeader(s.create)},
		"/connectors/{name}":                      {"GET": s.showConnector(notFound, info), "DELETE": s.onLeader(s.delete)},
		"/connectors/{name}/config":               {"GET": s.showConnector(notFound, configOf), "PUT": s.onLeader(s.put), "PATCH": s.onLeader(s.refreshed(s.patch))},
		"/connectors/{name}/status":               {"GET": s.showConnector(noStatus, status)},
		"/connectors/{name}/pause":                {"PUT": s.onLeader(s.setTarget(storage.Pause, http.StatusAccepted))},
		"/connectors/{name}/resume":               {"PUT": s.onLeader(s.setTarget(storage.Start, http.StatusAccepted))},
		"/connectors/{name}/stop":                 {"PUT": s.onLeader(s.setTarget(storage.Stop, http.StatusNoContent))},
		"/connectors/{name}/restart":              {"POST": s.onLeader(s.refreshed(s.restart))},
		"/connectors/{name}/tasks":                {"GET": s.showConnector(notFound, tasks), "POST": internalEndpoint},
		"/connectors/{name}/fence":                {"PUT": internalEndpoint},
		"/connectors/{name}/tasks/{task}/status":  {"GET": s.refreshed(s.taskStatus)},
		"/connectors/{name}/tasks/{task}/restart": {"POST": s.onLeader(s.refreshed(s.restartTask))},
		"/connectors/{name}/topics":               {"GET": s.refreshed(s.topics)},
		"/connectors/{name}/topics/reset":         {"PUT": s.resetTopics},
		"/connectors/{name}/offsets":              {"GET": s.refreshed(s.offsets), "PATCH": s.onLeader(s.alterOffsets), "DELETE": s.onLeader(s.resetOffsets)},

		"/mirrors": {"GET": s.refreshed(s.listMirrors)},
		"/mirrors/{name}": {
			"GET": s.onMirror(describeMirror), "PUT": s.onLeader(s.refreshed(s.declareMirror)),
			"PATCH": s.onLeader(s.onMirror(s.alterMirror)), "DELETE": s.onLeader(s.onMirror(s.dropMirror)),
		},
		"/mirrors/{name}/check":   {"POST": s.checkMirror},
		"/mirrors/{name}/suspend": {"PUT": s.onMirror(suspendMirror)},
		"/mirrors/{name}/resume":  {"PUT": s.onLeader(s.onMirror(s.resumeMirror))},
		"/mirrors/{name}/resync":  {"POST": s.onLeader(s.onMirror(s.resyncMirror))},

		"/connector-plugins":                        {"GET": listPlugins},
		"/connector-plugins/{name}/config":          {"GET": describePlugin},
		"/connector-plugins/{name}/config/validate": {"PUT": s.validate},
	}
}

func (s *Server) adminRoutes() routes {
	return routes{
		"/admin/loggers":        {"GET": s.listLoggers},
		"/admin/loggers/{name}": {"GET": s.logger, "PUT": s.setLevel},
	}
}

// router dispatches a listener's requests, with or without a trailing slash. It answers unknown paths and methods as
// Connect does.
func (s *Server) router(l listener) http.Handler {
	mux, served := http.NewServeMux(), routes{}
	if l.api {
		maps.Copy(served, s.api)
		s.site.Mount(mux)
	}
	if l.admin {
		maps.Copy(served, s.admin)
	}
	for path, methods := range served {
		dispatch := func(w http.ResponseWriter, r *http.Request) {
			if handle := methods[strings.Replace(r.Method, http.MethodHead, http.MethodGet, 1)]; handle != nil {
				s.serve(handle)(w, r)
				return
			}
			w.Header().Set("Allow", strings.Join(slices.Sorted(maps.Keys(methods)), ","))
			write(w, statusReply(http.StatusMethodNotAllowed))
		}
		mux.HandleFunc(path+"/{$}", dispatch)
		if path != "" {
			mux.HandleFunc(path, dispatch)
		}
	}
	mux.HandleFunc("/", func(w http.ResponseWriter, _ *http.Request) { write(w, statusReply(http.StatusNotFound)) })
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if l.api && r.URL.Path == "/" && r.Header.Get("Sec-Fetch-Mode") == "navigate" { // A person in a browser is sent to the web UI.
			w.Header().Set("Location", "ui/")
			w.WriteHeader(http.StatusFound)
			return
		}
		mux.ServeHTTP(w, r)
	})
}

// refreshed makes a handler see what was done through other workers.
func (s *Server) refreshed(handle handler) handler {
	return func(ctx context.Context, r request) reply {
		s.herder.Refresh(ctx)
		return handle(ctx, r)
	}
}

// internalEndpoint rejects requests to the routes on which Connect's workers send each other signed requests.
func internalEndpoint(context.Context, request) reply {
	return errorReply(http.StatusBadRequest, "Internal request missing required signature")
}

func (s *Server) about(context.Context, request) reply {
	return ok(map[string]string{"version": connectVersion, "commit": "tailrace-" + s.site.Version, "kafka_cluster_id": s.herder.ClusterID()})
}

func healthReply(code int, status, message string) reply {
	return reply{status: code, body: map[string]string{"status": status, "message": message}}
}

const stillStarting = "Worker is still starting up."

func starting(r *http.Request) reply {
	if strings.HasPrefix(r.URL.Path, "/health") {
		return healthReply(http.StatusServiceUnavailable, "starting", stillStarting)
	}
	return errorReply(http.StatusServiceUnavailable, stillStarting)
}

// health reports the worker's health. A worker that waits for JVM workers to leave counts as ready, or a rolling deploy
// would deadlock.
func (s *Server) health(_ context.Context, r request) reply {
	switch health, why := s.herder.Health(); health {
	case herder.Healthy:
		return healthReply(http.StatusOK, "healthy", "Worker has completed startup and is ready to handle requests.")
	case herder.Starting:
		return starting(r.Request)
	case herder.Waiting:
		return healthReply(http.StatusOK, "waiting", why.Error())
	default:
		return healthReply(http.StatusInternalServerError, "unhealthy", why.Error())
	}
}
