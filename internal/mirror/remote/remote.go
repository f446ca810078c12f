// Package remote does what a mirror.Admin does, through a worker's REST API.
package remote

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strconv"
	"time"

	"github.com/tailrace-cdc/tailrace/internal/check"
	"github.com/tailrace-cdc/tailrace/internal/metrics"
	"github.com/tailrace-cdc/tailrace/internal/mirror"
	"github.com/tailrace-cdc/tailrace/internal/safeurl"
)

const (
	maxAnswerBytes = 64 << 20
	statusTimeout  = 15 * time.Second
)

// Outcome is a worker's answer to a request that changes a mirror.
type Outcome struct {
	Done []string `json:"done"`
}

// Resync is the body of a resync request. With no Tables, the request is for every table.
type Resync struct {
	Tables []string `json:"tables,omitempty"`
}

// errorBody is a worker's answer to a request that it rejects. Only a HistoryError has Consequence and Fix.
type errorBody struct {
	Code        int    `json:"error_code"`
	Message     string `json:"message"`
	Consequence string `json:"consequence,omitempty"`
	Fix         string `json:"remedy,omitempty"`
}

// Unconfirmed returns the body with which a worker answers a request that fails with a mirror.HistoryError. If the
// worker has redacted the message, the body leaves out its parts, which are not redacted.
func Unconfirmed(err error) any {
	body := errorBody{Code: http.StatusPreconditionRequired, Message: err.Error()}
	if history, _ := errors.AsType[mirror.HistoryError](err); history.Error() == body.Message {
		body.Consequence, body.Fix = history.Consequence, history.Fix
	}
	return body
}

// Admin is a client of a worker's REST API, for one mirror.
type Admin struct {
	worker *url.URL
	cfg    mirror.Config
	client http.Client
}

// New returns a client of the worker at a URL. It connects to nothing.
func New(worker string, cfg mirror.Config) (*Admin, error) {
	u, err := safeurl.Parse(worker)
	if err != nil {
		return nil, fmt.Errorf("--worker %w", err)
	}
	// A redirect would take the mirror's passwords elsewhere.
	noRedirect := func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	return &Admin{worker: u, cfg: cfg, client: http.Client{CheckRedirect: noRedirect}}, nil
}

// Declare creates the mirror on the worker, or alters it to match the Config.
func (a *Admin) Declare(ctx context.Context, how mirror.Declaration) ([]string, error) {
	query := url.Values{"dry_run": {strconv.FormatBool(how.DryRun)}, "create_only": {strconv.FormatBool(how.CreateOnly)}}
	query.Set("delete_history", strconv.FormatBool(how.DeleteHistory))
	return a.act(ctx, http.MethodPut, "", query, a.cfg.Properties(mirror.Roles...))
}

// Alter changes the given settings of the mirror, and of its connector's config.
func (a *Admin) Alter(ctx context.Context, change mirror.Alteration) ([]string, error) {
	return a.act(ctx, http.MethodPatch, "", nil, change)
}

// Suspend suspends the mirror. Its connector keeps running, and is idle.
func (a *Admin) Suspend(ctx context.Context) ([]string, error) {
	return a.act(ctx, http.MethodPut, "suspend", nil, nil)
}

// Resume resumes the mirror, and starts its connector if that is paused or has failed.
func (a *Admin) Resume(ctx context.Context) ([]string, error) {
	return a.act(ctx, http.MethodPut, "resume", nil, nil)
}

// Resync requests a new snapshot, and restarts the mirror's connector if that has failed.
func (a *Admin) Resync(ctx context.Context, tables []string) ([]string, error) {
	return a.act(ctx, http.MethodPost, "resync", nil, Resync{tables})
}

// Drop drops the mirror, and deletes its connector.
func (a *Admin) Drop(ctx context.Context, data bool) ([]string, error) {
	return a.act(ctx, http.MethodDelete, "", url.Values{"delete_data": {strconv.FormatBool(data)}}, nil)
}

// List returns the worker's mirrors.
func (a *Admin) List(ctx context.Context) (all []mirror.Description, err error) {
	err = a.send(ctx, http.MethodGet, a.worker.JoinPath("mirrors"), nil, &all)
	return all, err
}

// Status returns the status of every pipeline in the worker's cluster.
func (a *Admin) Status(ctx context.Context) (status metrics.Status, err error) {
	ctx, cancel := context.WithTimeout(ctx, statusTimeout)
	defer cancel()
	err = a.send(ctx, http.MethodGet, a.worker.JoinPath("status"), nil, &status)
	return status, err
}

// Describe has the worker describe the mirror, because the worker has the credentials.
func (a *Admin) Describe(ctx context.Context) (d mirror.Description, err error) {
	at, err := a.locate("")
	if err == nil {
		err = a.send(ctx, http.MethodGet, at, nil, &d)
	}
	return d, err
}

func (a *Admin) locate(action string) (*url.URL, error) {
	if a.cfg.Name == "" {
		return nil, check.Errorf("a worker knows its mirrors by name").WithFix("give one, or --name")
	}
	return a.worker.JoinPath("mirrors", a.cfg.Name, action), mirror.CheckName(a.cfg.Name)
}

func (a *Admin) act(ctx context.Context, method, action string, query url.Values, body any) ([]string, error) {
	at, err := a.locate(action)
	if err != nil {
		return nil, err
	}
	at.RawQuery = query.Encode()
	var outcome Outcome
	err = a.send(ctx, method, at, body, &outcome)
	return outcome.Done, err
}

func (a *Admin) send(ctx context.Context, method string, at *url.URL, body, answer any) error {
	var content []byte
	if body != nil {
		content, _ = json.Marshal(body) // The types of the requests always marshal.
	}
	request, err := http.NewRequestWithContext(ctx, method, at.String(), bytes.NewReader(content))
	if err != nil {
		return errors.New("--worker is not a worker's URL")
	}
	request.Header.Set("Content-Type", "application/json")
	response, err := a.client.Do(request)
	if err != nil {
		return check.Errorf("cannot reach the worker at %s: %w", at.Host, errors.Unwrap(err)).
			WithFix("check --worker, and that a mirror which runs by itself has --listen")
	}
	defer response.Body.Close()
	decoder := json.NewDecoder(io.LimitReader(response.Body, maxAnswerBytes))
	var rejection errorBody
	switch {
	case response.StatusCode < http.StatusMultipleChoices && decoder.Decode(answer) == nil:
		return nil
	case response.StatusCode == http.StatusUnauthorized:
		return check.Errorf("the worker at %s does not know the user", at.Host).
			WithFix("write --worker %s://USER:PASSWORD@%s", at.Scheme, at.Host)
	case response.StatusCode == http.StatusPreconditionRequired && decoder.Decode(&rejection) == nil:
		return mirror.HistoryError{Consequence: cmp.Or(rejection.Consequence, rejection.Message), Fix: rejection.Fix}
	case decoder.Decode(&rejection) == nil && rejection.Message != "" && rejection.Message != "HTTP "+response.Status:
		return errors.New(rejection.Message)
	default:
		return check.Errorf("%s answers %s, and not as a Tailrace worker would", at.Host, response.Status).WithFix("check --worker")
	}
}
