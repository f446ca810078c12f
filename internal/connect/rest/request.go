package rest

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"mime"
	"net/http"
	"strings"

	"github.com/tailrace-cdc/tailrace/internal/check"
	"github.com/tailrace-cdc/tailrace/internal/connect/herder"
	"github.com/tailrace-cdc/tailrace/internal/properties"
)

const (
	// maxBodyBytes limits a request's body. It is also Kafka's default limit for a record of the config topic.
	maxBodyBytes = 1 << 20
	// maxDiscardedBytes is how much of an oversized body is read, since most clients read no reply until they have sent
	// everything.
	maxDiscardedBytes = 8 << 20
)

// request is an HTTP request whose body has been read.
type request struct {
	*http.Request
	body []byte
}

// reply is a handler's response. A nil body sends no content.
type reply struct {
	status int
	body   any
	// location is the path for the Location header, or "".
	location string
}

type handler func(context.Context, request) reply

func ok(body any) reply { return reply{status: http.StatusOK, body: body} }

// errorReply returns an error in Connect's format.
func errorReply(status int, format string, args ...any) reply {
	return reply{status: status, body: struct {
		Code    int    `json:"error_code"`
		Message string `json:"message"`
	}{status, fmt.Sprintf(format, args...)}}
}

// statusReply returns an error whose message is only the name of the status.
func statusReply(status int) reply {
	return errorReply(status, "HTTP %d %s", status, http.StatusText(status))
}

var statuses = map[error]int{
	herder.ErrNotFound: http.StatusNotFound, herder.ErrInvalid: http.StatusBadRequest, herder.ErrConflict: http.StatusConflict, herder.ErrForbidden: http.StatusForbidden,
}

// failure returns the reply for an error. As in Connect, anything but a herder.RequestError gets status 500, even a
// body that is not JSON.
func failure(err error) reply {
	for kind, status := range statuses {
		if errors.Is(err, kind) {
			return errorReply(status, "%v", err)
		}
	}
	if errors.Is(err, context.DeadlineExceeded) {
		return errorReply(http.StatusInternalServerError, "Request timed out: %v", err)
	}
	return errorReply(http.StatusInternalServerError, "%v", err)
}

// Connect has several ways to say that there is no such connector.
const (
	notFound     = "Connector %s not found"
	unknown      = "Unknown connector %s"
	unknownColon = "Unknown connector: %s"
	noStatus     = "No status found for connector %s"
)

// outcome returns done if there is no error. missing is the message for an unknown connector.
func (r request) outcome(err error, missing string, done reply) reply {
	switch {
	case err == nil:
		return done
	case errors.Is(err, herder.ErrNotFound):
		return errorReply(http.StatusNotFound, missing, r.name())
	default:
		return failure(err)
	}
}

func (r request) name() string { return r.PathValue("name") }

func (r request) flag(name string) bool { return strings.EqualFold(r.URL.Query().Get(name), "true") }

// decode parses the JSON body. Its errors show the expected shape, and never quote the body, which may hold a password.
func (r request) decode(into any, shape string) error {
	body := bytes.TrimSpace(bytes.TrimPrefix(r.body, []byte("\uFEFF")))
	err := json.Unmarshal(body, into)
	if syntax, ok := errors.AsType[*json.SyntaxError](err); ok && len(body) > 0 {
		return check.Errorf("the body is not valid JSON, at line %d", 1+bytes.Count(body[:syntax.Offset], []byte("\n"))).
			WithFix("send %s", shape)
	}
	if err != nil || string(body) == "null" {
		return fmt.Errorf("the body must be %s", shape)
	}
	return nil
}

// decodeStrictly is like decode, but rejects unknown fields. It is for requests whose meaning a typo would change.
func (r request) decodeStrictly(into any, shape string) error {
	decoder := json.NewDecoder(bytes.NewReader(bytes.TrimPrefix(r.body, []byte("\uFEFF"))))
	decoder.DisallowUnknownFields()
	if decoder.Decode(into) != nil {
		return fmt.Errorf("the body must be %s", shape)
	}
	return r.decode(into, shape)
}

// config decodes a body that is a connector's config.
func (r request) config() (config properties.Set, nulls []string, err error) {
	var given map[string]json.RawMessage
	if err := r.decode(&given, `an object such as {"connector.class": "...", "topic.prefix": "..."}`); err != nil {
		return nil, nil, err
	}
	return properties.FromJSON(given)
}

// serve adapts a handler to net/http. It enforces the limits on the body, its media type and the request's duration.
func (s *Server) serve(handle handler) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		contentType := r.Header.Get("Content-Type")
		mediaType, _, _ := mime.ParseMediaType(contentType)
		hasEffect := r.Method == http.MethodPost || r.Method == http.MethodPut || r.Method == http.MethodPatch
		if r.ContentLength > maxDiscardedBytes {
			write(w, tooLarge)
			return
		}
		switch body, err := io.ReadAll(io.LimitReader(r.Body, maxBodyBytes+1)); {
		case len(body) > maxBodyBytes:
			_, _ = io.CopyN(io.Discard, r.Body, maxDiscardedBytes)
			write(w, tooLarge)
		case err != nil:
			write(w, statusReply(http.StatusBadRequest))
		case hasEffect && mediaType != "application/json" && (contentType != "" || len(body) > 0):
			write(w, statusReply(http.StatusUnsupportedMediaType))
		case !s.ready.Load():
			write(w, starting(r))
		default:
			ctx, cancel := context.WithTimeout(r.Context(), requestTimeout)
			defer cancel()
			answer := handle(ctx, request{r, body})
			if scheme := "http://"; answer.location != "" {
				if r.TLS != nil {
					scheme = "https://"
				}
				w.Header().Set("Location", scheme+r.Host+answer.location)
			}
			write(w, answer)
		}
	}
}

var tooLarge = errorReply(http.StatusRequestEntityTooLarge, "The body is larger than %d MiB; check that it is one connector's config", maxBodyBytes>>20)

func write(w http.ResponseWriter, answer reply) {
	if answer.body == nil {
		w.WriteHeader(answer.status)
		return
	}
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(answer.status)
	encoder := json.NewEncoder(w)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(answer.body) // An error means that the client has gone.
}
