package rest

import (
	"context"
	"net/http"
	"strings"

	"github.com/tailrace-cdc/tailrace/internal/connect/loggers"
)

func (s *Server) listLoggers(context.Context, request) reply { return ok(s.loggers.All()) }

func (s *Server) logger(ctx context.Context, r request) reply {
	s.herder.Refresh(ctx)
	if level, known := s.loggers.All()[r.name()]; known {
		return ok(level)
	}
	return errorReply(http.StatusNotFound, "Logger %s not found.", r.name())
}

func (s *Server) setLevel(ctx context.Context, r request) reply {
	var given struct{ Level string }
	if err := r.decode(&given, `{"level": "DEBUG"}`); err != nil {
		return failure(err)
	}
	switch level := strings.ToUpper(given.Level); {
	case level == "":
		return errorReply(http.StatusBadRequest, "Desired 'level' parameter was not specified in request.")
	case !loggers.IsLevel(level):
		return errorReply(http.StatusNotFound, "invalid log level '%s'.", given.Level)
	case strings.EqualFold(r.URL.Query().Get("scope"), "cluster"):
		// The request is not forwarded to the leader, whose admin routes may be on a listener that it does not
		// advertise.
		return r.outcome(s.herder.SetLevel(ctx, r.name(), level), notFound, reply{status: http.StatusNoContent})
	default:
		return ok(s.loggers.SetLevel(r.name(), level))
	}
}
