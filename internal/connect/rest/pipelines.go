package rest

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"sync"
	"time"

	"github.com/tailrace-cdc/tailrace/internal/connect/herder"
	"github.com/tailrace-cdc/tailrace/internal/connect/storage"
	"github.com/tailrace-cdc/tailrace/internal/metrics"
)

// gatherTimeout keeps a frozen worker from holding up the web UI.
const gatherTimeout = 3 * time.Second

// pipelines returns every task of the cluster, with the metrics of the worker that runs it, or else with its stored
// status.
func (s *Server) pipelines(r *http.Request) []metrics.PipelineStatus {
	measured := s.herder.Metrics().Read()
	for i := range measured {
		measured[i].Worker = s.Self.ID
	}
	if r.URL.Query().Get("forward") == "false" || !s.ready.Load() {
		return measured
	}
	measured = append(measured, s.gatherFromPeers(r)...)

	all := []metrics.PipelineStatus{}
	for _, name := range s.herder.Names() {
		v := s.herder.View(name)
		if v == nil {
			continue
		}
		statuses := []storage.Status{v.Status} // A stopped connector has no task.
		for i, task := range v.Tasks {
			statuses = append(statuses[:i], task.Status)
		}
		for task, status := range statuses {
			pipeline := fromStoredStatus(v, task, status)
			if at := slices.IndexFunc(measured, func(m metrics.PipelineStatus) bool {
				return m.Name == name && m.Task == task && m.Worker == status.Worker
			}); at >= 0 {
				pipeline = measured[at]
			}
			all = append(all, pipeline)
		}
	}
	return all
}

var meterStates = map[storage.State]metrics.State{
	storage.Running: metrics.Running, storage.Paused: metrics.Paused, storage.Stopped: metrics.Paused, storage.Failed: metrics.Failed,
}

// fromStoredStatus describes a task for which no worker has returned metrics.
func fromStoredStatus(v *herder.View, task int, status storage.Status) metrics.PipelineStatus {
	r := metrics.PipelineStatus{Name: v.Name, Task: task, Kind: herder.KindOf(v.Config), Worker: status.Worker, State: meterStates[status.State]}
	switch {
	case r.State == "":
		r.State = metrics.Starting
	case status.Trace != nil:
		r.Error = *status.Trace
	default:
		r.Error = fmt.Sprintf("worker %s reports no metrics; if it is a Tailrace worker, "+
			"check that it runs and that its rest.advertised.* settings can be reached", status.Worker)
	}
	return r
}

// gatherFromPeers asks the other workers for their own tasks.
func (s *Server) gatherFromPeers(r *http.Request) []metrics.PipelineStatus {
	ctx, cancel := context.WithTimeout(r.Context(), gatherTimeout)
	defer cancel()
	onward := r.Clone(ctx)
	onward.Method, onward.URL = http.MethodGet, &url.URL{Path: "/status", RawQuery: url.Values{"pipeline": {r.URL.Query().Get("pipeline")}}.Encode()}

	peers := s.herder.Peers()
	answers := make([][]metrics.PipelineStatus, len(peers))
	var asking sync.WaitGroup
	for i, peer := range peers {
		if s.unreachable(&peer) {
			continue
		}
		asking.Go(func() {
			answer, _ := s.forward(ctx, request{Request: onward}, peer.URL, nil) // fromStoredStatus covers a worker that fails.
			var status metrics.Status
			if body, _ := answer.body.(json.RawMessage); json.Unmarshal(body, &status) == nil {
				answers[i] = status.Pipelines
			}
		})
	}
	asking.Wait()
	return slices.Concat(answers...)
}

// readiness reports whether the worker is ready, as health does, but without the reason.
func (s *Server) readiness() bool {
	health, _ := s.herder.Health()
	return s.ready.Load() && (health == herder.Healthy || health == herder.Waiting)
}
