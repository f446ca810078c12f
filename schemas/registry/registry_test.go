package registry

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/tailrace-cdc/tailrace/internal/check"
	"github.com/tailrace-cdc/tailrace/internal/retry"
)

// serve starts a server, and returns its URL with a user and a password.
func serve(t *testing.T, handler http.HandlerFunc) string {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return strings.Replace(server.URL, "//", "//me:secret@", 1)
}

func reply(status int, body string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		w.WriteHeader(status)
		fmt.Fprint(w, body)
	}
}

func mustNew(t *testing.T, config Config) *Client {
	t.Helper()
	c, err := New(config)
	if err != nil {
		t.Fatal(err)
	}
	return c
}

func mustFail(t *testing.T, err error, problem, fix string) {
	t.Helper()
	if err == nil {
		t.Fatalf("no error, want %q", problem)
	}
	if e := check.Split(err); !strings.Contains(e.Problem, problem) || !strings.Contains(e.Fix, fix) || strings.Contains(err.Error(), "secret") {
		t.Errorf("got %q with the fix %q, want %q and %q without the password", e.Problem, e.Fix, problem, fix)
	}
}

func TestRequests(t *testing.T) {
	var last atomic.Value
	url := serve(t, func(w http.ResponseWriter, r *http.Request) {
		user, password, _ := r.BasicAuth()
		body, _ := io.ReadAll(r.Body)
		last.Store(fmt.Sprintf("%s:%s %s %s %t", user, password, r.Method, r.URL.RequestURI(), strings.Contains(string(body), `"schema":"\"int\""`)))
		fmt.Fprint(w, `{"id":7,"schema":"\"int\""}`)
	})
	c := mustNew(t, Config{URLs: []string{url}, Normalize: true})
	expect := func(got, want any, err error, request string) {
		t.Helper()
		if err != nil || got != want || last.Load() != request {
			t.Errorf("got %v, %v from %q, want %v from %q", got, err, last.Load(), want, request)
		}
	}
	id, err := c.Register(t.Context(), "t-value", `"int"`)
	expect(id, 7, err, "me:secret POST /subjects/t-value/versions?normalize=true true")
	id, err = c.Lookup(t.Context(), "t-value", `"int"`)
	expect(id, 7, err, "me:secret POST /subjects/t-value?normalize=true true")
	text, err := c.Schema(t.Context(), 7)
	expect(text, `"int"`, err, "me:secret GET /schemas/ids/7 false")
}

func TestHeaderOverridesTheCredentialsInTheURL(t *testing.T) {
	url := serve(t, func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprintf(w, `{"schema":%q}`, strings.Join(r.Header.Values("Authorization"), ","))
	})
	c := mustNew(t, Config{URLs: []string{url}, Header: http.Header{"Authorization": {"Bearer token"}}})
	if sent, err := c.Schema(t.Context(), 1); err != nil || sent != "Bearer token" {
		t.Errorf("the server got %q, %v", sent, err)
	}
}

func TestInvalidConfig(t *testing.T) {
	_, err := New(Config{})
	mustFail(t, err, "no URL", "")
	_, err = New(Config{URLs: []string{"http://127.0.0.1", "http://me:12/secret@127.0.0.1"}})
	mustFail(t, err, "URL 2", "percent-encode")
}

func TestSchemaErrors(t *testing.T) {
	for name, c := range map[string]struct {
		server http.HandlerFunc
		want   error
	}{
		"unknown ID":     {reply(404, `{"error_code":40403,"message":"Schema not found"}`), ErrUnknownID},
		"not Avro":       {reply(200, `{"schema":"{}","schemaType":"JSON"}`), ErrUnknownID},
		"not a registry": {reply(404, "no such page"), StatusError{ID: 3, StatusCode: 404}},
		"wrong password": {reply(401, "me:secret is wrong"), StatusError{ID: 3, StatusCode: 401}},
		"overloaded":     {reply(429, "me:secret asks too often"), ErrUnavailable},
		"broken proxy":   {reply(502, "me:secret got no answer"), ErrUnavailable},
	} {
		t.Run(name, func(t *testing.T) {
			_, err := mustNew(t, Config{URLs: []string{serve(t, c.server)}}).Schema(t.Context(), 3)
			if !errors.Is(err, c.want) || retry.IsTransient(err) != retry.IsTransient(c.want) || strings.Contains(err.Error(), "secret") {
				t.Errorf("got %v, want %v", err, c.want)
			}
		})
	}
}

func TestRejectedSchemaIsExplained(t *testing.T) {
	const latest = `{"type":"record","name":"Value","fields":[{"name":"id","type":"int"},{"name":"gone","type":"int"},{"name":"same","type":"int"}]}`
	const proposed = `{"type":"record","name":"Value","fields":[{"name":"id","type":"long"},{"name":"new","type":"int"},{"name":"same","type":"int"}]}`
	const changes = ": since version 4, Value.gone was removed, Value.id was changed, Value.new was added"
	for name, c := range map[string]struct {
		server       http.HandlerFunc
		problem, fix string
		refused      bool
	}{
		"wrong password":      {reply(401, "me:secret is wrong"), "denies access to subject s (HTTP 401)", "credentials", false},
		"denied":              {reply(403, "me:secret may not"), "denies access to subject s (HTTP 403)", "credentials", true},
		"incompatible":        {reply(409, `{"error_code":409,"message":"no"}`), "incompatible" + changes, "compatibility level", true},
		"unregistered":        {reply(404, `{"error_code":40403,"message":"no"}`), "under subject s" + changes, "auto.register.schemas", false},
		"invalid":             {reply(422, `{"error_code":42201,"message":"bad name"}`), "invalid (error 42201: bad name)", "adjustment.mode", true},
		"invalid on Redpanda": {reply(422, `{"error_code":422,"message":"bad name"}`), "invalid (error 422: bad name)", "adjustment.mode", true},
		"read only":           {reply(422, `{"error_code":42205,"message":"read only"}`), "refuses subject s: error 42205", "", true},
		"no ID":               {reply(200, `{}`), "subject s", "check that the URL", false},
		"other":               {reply(400, "me:secret"), "HTTP 400", "", false},
	} {
		t.Run(name, func(t *testing.T) {
			url := serve(t, func(w http.ResponseWriter, r *http.Request) {
				if r.Method == http.MethodGet {
					fmt.Fprintf(w, `{"id":1,"version":4,"schema":%q}`, latest)
					return
				}
				c.server(w, r)
			})
			_, err := mustNew(t, Config{URLs: []string{url}}).Register(t.Context(), "s", proposed)
			mustFail(t, err, c.problem, c.fix)
			if errors.Is(err, ErrRefused) != c.refused {
				t.Errorf("want a refusal: %t, got %v", c.refused, err)
			}
		})
	}
}

func TestFailoverKeepsToTheServerThatAnswered(t *testing.T) {
	var failures atomic.Int32
	broken := serve(t, func(w http.ResponseWriter, _ *http.Request) {
		failures.Add(1)
		w.WriteHeader(http.StatusServiceUnavailable)
	})
	c := mustNew(t, Config{URLs: []string{broken, serve(t, reply(200, `{"id":7}`))}})
	for range 3 {
		if id, err := c.Register(t.Context(), "s", `"int"`); id != 7 || err != nil {
			t.Fatalf("got %d, %v", id, err)
		}
	}
	if failures.Load() != 1 {
		t.Errorf("the broken server was asked %d times", failures.Load())
	}
}

func TestUntrustedCertificateIsNotTransient(t *testing.T) {
	server := httptest.NewUnstartedServer(reply(200, `{"schema":"\"int\""}`))
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	server.StartTLS()
	defer server.Close()
	if _, err := mustNew(t, Config{URLs: []string{server.URL}}).Schema(t.Context(), 1); err == nil || retry.IsTransient(err) {
		t.Errorf("without the server's root: %v", err)
	}
	trusting := server.Client().Transport.(*http.Transport).TLSClientConfig
	if _, err := mustNew(t, Config{URLs: []string{server.URL}, TLS: trusting}).Schema(t.Context(), 1); err != nil {
		t.Errorf("with the server's root: %v", err)
	}
}

func TestCancellationIsNotTransient(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	_, err := mustNew(t, Config{URLs: []string{serve(t, reply(200, `{}`))}}).Schema(ctx, 1)
	if !errors.Is(err, context.Canceled) || retry.IsTransient(err) {
		t.Errorf("got %v", err)
	}
}
