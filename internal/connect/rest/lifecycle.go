package rest

import (
	"context"
	"net/http"
	"strconv"

	"github.com/tailrace-cdc/tailrace/internal/connect/storage"
)

// setTarget returns the handler that pauses, resumes or stops a connector. done is the status of its reply.
func (s *Server) setTarget(target storage.TargetState, done int) handler {
	return func(ctx context.Context, r request) reply {
		return r.outcome(s.herder.SetTarget(ctx, r.name(), target), unknown, reply{status: done})
	}
}

// restart restarts a connector. If includeTasks or onlyFailed is set, the reply shows what is about to restart.
func (s *Server) restart(ctx context.Context, r request) reply {
	v, request := s.herder.View(r.name()), storage.Restart{IncludeTasks: r.flag("includeTasks"), OnlyFailed: r.flag("onlyFailed")}
	if v == nil {
		return errorReply(http.StatusNotFound, unknownColon, r.name())
	}
	done := reply{status: http.StatusNoContent}
	if request != (storage.Restart{}) {
		mark := func(s *storage.Status) {
			if !request.OnlyFailed || s.State == storage.Failed {
				s.State = storage.Restarting
			}
		}
		mark(&v.Status)
		for i := 0; request.IncludeTasks && i < len(v.Tasks); i++ {
			mark(&v.Tasks[i].Status)
		}
		done = reply{status: http.StatusAccepted, body: status(v)}
	}
	return r.outcome(s.herder.Restart(ctx, r.name(), request), unknownColon, done)
}

func (s *Server) taskStatus(_ context.Context, r request) reply {
	task, err := strconv.Atoi(r.PathValue("task"))
	switch v := s.herder.View(r.name()); {
	case err != nil:
		return statusReply(http.StatusNotFound)
	case v == nil || task < 0 || task >= len(v.Tasks):
		return errorReply(http.StatusNotFound, "No status found for task %s-%d", r.name(), task)
	default:
		return ok(stateOf(&task, v.Tasks[task].Status))
	}
}

func (s *Server) restartTask(ctx context.Context, r request) reply {
	task, err := strconv.Atoi(r.PathValue("task"))
	switch v := s.herder.View(r.name()); {
	case err != nil:
		return statusReply(http.StatusNotFound)
	case v != nil && (task < 0 || task >= len(v.Tasks)):
		return errorReply(http.StatusNotFound, "Unknown task: %s-%d", r.name(), task)
	default:
		return r.outcome(s.herder.Restart(ctx, r.name(), storage.Restart{IncludeTasks: true}), unknownColon, reply{status: http.StatusNoContent})
	}
}

func (s *Server) topics(_ context.Context, r request) reply {
	topics, err := s.herder.Topics(r.name())
	return r.outcome(err, notFound, ok(map[string]map[string][]string{r.name(): {"topics": append([]string{}, topics...)}}))
}

func (s *Server) resetTopics(ctx context.Context, r request) reply {
	return r.outcome(s.herder.ResetTopics(ctx, r.name()), notFound, reply{status: http.StatusAccepted})
}
