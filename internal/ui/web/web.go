// Package web serves the routes through which people and monitoring systems watch a process: the web UI, the status as
// JSON, and the Prometheus metrics. The web UI acts only through the REST API, and the caller of Mount must guard both
// alike.
package web

import (
	"embed"
	"encoding/json"
	"net/http"

	"github.com/tailrace-cdc/tailrace/internal/metrics"
)

//go:embed assets
var assets embed.FS

// policy is the Content-Security-Policy. It lets the page load nothing from elsewhere, run nothing inline, and be
// framed by nobody.
const policy = "default-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'"

// Site is what one process shows.
type Site struct {
	Version string
	// Registry has the process's own pipelines, and gives the metrics.
	Registry *metrics.Registry
	// Pipelines returns the pipelines of the whole cluster.
	Pipelines func(*http.Request) []metrics.PipelineStatus
	// Creates is set if the REST API can create a mirror.
	Creates bool
}

// Mount adds the routes.
func (s Site) Mount(mux *http.ServeMux) {
	mux.Handle("GET /metrics", metricsHandler(s.Version, s.Registry))
	mux.HandleFunc("GET /status", s.serveStatus)
	mux.HandleFunc("GET /ui/{$}", s.servePage)
	mux.Handle("GET /ui/assets/{file}", http.StripPrefix("/ui/", http.FileServerFS(assets)))
}

// serveStatus serves the status as JSON. It includes a history only for the pipeline that ?pipeline= names.
func (s Site) serveStatus(w http.ResponseWriter, r *http.Request) {
	status := metrics.Status{Version: s.Version, Pipelines: s.Pipelines(r)}
	for i, p := range status.Pipelines {
		if p.Name != r.URL.Query().Get("pipeline") {
			status.Pipelines[i].History = nil
		}
	}
	w.Header().Set("Content-Type", "application/json")
	w.Header().Set("Cache-Control", "no-store")
	_ = json.NewEncoder(w).Encode(status) // A failure means that the client has gone.
}
