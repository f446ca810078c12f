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

// connectVersion is that of the API. Clients choose their features by it.
const connectVersion = "4.4.0"

// routes has the handlers of each path, by method.
type routes map[string]map[string]handler

func (s *Server) apiRoutes() routes {
	return routes{
		"":                                        {"GET": s.about},
		"/health":                                 {"GET": s.health},
		"/connectors":                             {"GET": s.fresh(s.list), "POST": s.led(s.create)},
		"/connectors/{name}":                      {"GET": s.viewing(notFound, info), "DELETE": s.led(s.delete)},
		"/connectors/{name}/config":               {"GET": s.viewing(notFound, configOf), "PUT": s.led(s.put), "PATCH": s.led(s.fresh(s.patch))},
		"/connectors/{name}/status":               {"GET": s.viewing(noStatus, status)},
		"/connectors/{name}/pause":                {"PUT": s.led(s.aim(storage.Pause, http.StatusAccepted))},
		"/connectors/{name}/resume":               {"PUT": s.led(s.aim(storage.Start, http.StatusAccepted))},
		"/connectors/{name}/stop":                 {"PUT": s.led(s.aim(storage.Stop, http.StatusNoContent))},
		"/connectors/{name}/restart":              {"POST": s.led(s.fresh(s.restart))},
		"/connectors/{name}/tasks":                {"GET": s.viewing(notFound, tasks), "POST": betweenJVMs},
		"/connectors/{name}/fence":                {"PUT": betweenJVMs},
		"/connectors/{name}/tasks/{task}/status":  {"GET": s.fresh(s.taskStatus)},
		"/connectors/{name}/tasks/{task}/restart": {"POST": s.led(s.fresh(s.restartTask))},
		"/connectors/{name}/topics":               {"GET": s.fresh(s.topics)},
		"/connectors/{name}/topics/reset":         {"PUT": s.resetTopics},
		"/connectors/{name}/offsets":              {"GET": s.fresh(s.offsets), "PATCH": s.led(s.alterOffsets), "DELETE": s.led(s.resetOffsets)},

		"/mirrors":                {"GET": s.fresh(s.listMirrors)},
		"/mirrors/{name}":         {"GET": s.onMirror(describeMirror), "PUT": s.led(s.fresh(s.declareMirror)), "PATCH": s.led(s.onMirror(s.alterMirror)), "DELETE": s.led(s.onMirror(s.dropMirror))},
		"/mirrors/{name}/check":   {"POST": s.checkMirror},
		"/mirrors/{name}/suspend": {"PUT": s.onMirror(suspendMirror)},
		"/mirrors/{name}/resume":  {"PUT": s.led(s.onMirror(s.resumeMirror))},
		"/mirrors/{name}/resync":  {"POST": s.led(s.onMirror(s.resyncMirror))},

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

// router answers as Connect does where no handler is meant, and with or without a last slash.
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
			write(w, plainly(http.StatusMethodNotAllowed))
		}
		mux.HandleFunc(path+"/{$}", dispatch)
		if path != "" {
			mux.HandleFunc(path, dispatch)
		}
	}
	mux.HandleFunc("/", func(w http.ResponseWriter, _ *http.Request) { write(w, plainly(http.StatusNotFound)) })
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if l.api && r.URL.Path == "/" && r.Header.Get("Sec-Fetch-Mode") == "navigate" { // a person, and no client of Connect's
			w.Header().Set("Location", "ui/")
			w.WriteHeader(http.StatusFound)
			return
		}
		mux.ServeHTTP(w, r)
	})
}

// fresh has a handler see what was done through other workers.
func (s *Server) fresh(handle handler) handler {
	return func(ctx context.Context, r request) reply {
		s.herder.Refresh(ctx)
		return handle(ctx, r)
	}
}

// betweenJVMs stands where Connect's workers send each other signed requests.
func betweenJVMs(context.Context, request) reply {
	return refuse(http.StatusBadRequest, "Internal request missing required signature")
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
	return refuse(http.StatusServiceUnavailable, stillStarting)
}

// health counts a worker that waits for JVM workers as ready, or a rolling deploy would wait for it in turn.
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
