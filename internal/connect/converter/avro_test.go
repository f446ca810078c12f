package converter

import (
	"context"
	"encoding/pem"
	"errors"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/twmb/franz-go/pkg/sr"
	"github.com/twmb/franz-go/pkg/sr/srfake"

	"github.com/tailrace-cdc/tailrace/internal/connect/record"
	"github.com/tailrace-cdc/tailrace/schemas"
)

const idRowAvro = `{"type":"record","name":"Row","namespace":"shop","fields":[{"name":"id","type":"int"}],"connect.name":"shop.Row"}`

func startRegistry(t *testing.T, options ...srfake.Option) *srfake.Registry {
	r := srfake.New(options...)
	t.Cleanup(r.Close)
	return r
}

// answering returns the URL of a server that has one answer.
func answering(t *testing.T, status int, body string) string {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { http.Error(w, body, status) }))
	t.Cleanup(server.Close)
	return server.URL
}

func writeAvro(t *testing.T, d record.Datum, url string, settings ...string) ([]byte, error) {
	t.Helper()
	return mustConfigure(t, Value, "Avro", append(settings, "schema.registry.url="+url)...).Append(t.Context(), nil, "orders", d)
}

func TestAnEqualSchemaKeepsItsID(t *testing.T) {
	for _, auto := range []string{"true", "false"} {
		r := startRegistry(t)
		r.SeedSchema("orders-value", 1, 258, sr.Schema{Schema: idRowAvro})
		r.SeedSchema("orders-value", 2, 300, sr.Schema{Schema: `"string"`})
		if got, err := writeAvro(t, idRow(), r.URL(), "auto.register.schemas="+auto); string(got) != "\x00\x00\x00\x01\x02\x02" {
			t.Errorf("with auto.register.schemas=%s, got %x: %v", auto, got, err)
		}
	}
}

func TestTheRegistryIsAskedOnceASubjectAndSchema(t *testing.T) {
	r := startRegistry(t)
	var requests atomic.Int32
	r.Intercept(func(_ http.ResponseWriter, request *http.Request) bool {
		requests.Add(1)
		if request.URL.Query().Get("normalize") != "true" || request.Header.Get("X-Team") != "data" {
			t.Errorf("asked %s with %v", request.URL, request.Header)
		}
		return false
	})
	c := mustConfigure(t, Key, "Avro", "schema.registry.url="+r.URL(), "normalize.schemas=true", "request.header.X-Team=data")
	for _, topic := range []string{"a", "b", "a", "b"} {
		if _, err := c.Append(t.Context(), nil, topic, idRow()); err != nil {
			t.Fatal(err)
		}
	}
	if requests.Load() != 2 || !r.SubjectExists("a-key") || !r.SubjectExists("b-key") {
		t.Errorf("%d requests", requests.Load())
	}
}

func TestSubjectStrategies(t *testing.T) {
	r := startRegistry(t)
	for strategy, subject := range map[string]string{topicStrategy: "orders-value", recordStrategy: "shop.Row", topicRecordStrategy: "orders-shop.Row"} {
		r.Reset()
		setting := "value.subject.name.strategy=" + strategy
		if _, err := writeAvro(t, idRow(), r.URL(), setting); err != nil || !r.SubjectExists(subject) {
			t.Errorf("%s makes no subject %s: %v", strategy, subject, err)
		}
		_, err := writeAvro(t, record.Datum{Schema: &schemas.Schema{Type: schemas.TypeString}, Value: "x"}, r.URL(), setting)
		if (err == nil) != (strategy == topicStrategy) {
			t.Errorf("%s on a string: %v", strategy, err)
		}
	}
}

func TestAnUnregisteredSchemaSaysHowItDiffers(t *testing.T) {
	r := startRegistry(t)
	r.SeedSchema("orders-value", 1, 1, sr.Schema{Schema: idRowAvro})
	_, err := writeAvro(t, row("code", schemas.Schema{Type: schemas.TypeString}, ""), r.URL(), "auto.register.schemas=false")
	if want := "subject orders-value: since version 1, Row.code was added, Row.id was removed; register it"; err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("got %v, want %s", err, want)
	}
	if _, registered := r.GetSchema("orders-value", 2); registered {
		t.Error("the schema was registered")
	}
}

func TestAnIncompatibleSchemaNamesItsFields(t *testing.T) {
	envelope := func(d record.Datum) record.Datum {
		d.Schema.Name, d.Schema.Optional = "shop.Value", true
		return row("after", *d.Schema, nil)
	}
	r := startRegistry(t)
	if _, err := writeAvro(t, envelope(idRow()), r.URL()); err != nil {
		t.Fatal(err)
	}
	r.Intercept(func(w http.ResponseWriter, request *http.Request) bool {
		if request.Method == http.MethodPost {
			http.Error(w, `{"error_code":409,"message":"TYPE_MISMATCH at /fields/0"}`, http.StatusConflict)
		}
		return request.Method == http.MethodPost
	})
	_, err := writeAvro(t, envelope(row("id", schemas.Schema{Type: schemas.TypeString}, "")), r.URL())
	for _, want := range []string{"subject orders-value incompatible: since version 1, Value.id was changed;", "TYPE_MISMATCH"} {
		if err == nil || errors.Is(err, ErrUnavailable) || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

func TestRegistryAuthentication(t *testing.T) {
	basic := startRegistry(t, srfake.WithAuth("Basic bWU6aHVudGVyMi86")).URL() // me:hunter2/:
	bearer := startRegistry(t, srfake.WithAuth("Bearer hunter2")).URL()
	for _, c := range []struct {
		url      string
		settings []string
		accepted bool
	}{
		{basic, []string{"basic.auth.credentials.source=USER_INFO", "basic.auth.user.info=me:hunter2/:"}, true},
		{basic, []string{"basic.auth.credentials.source=USER_INFO", "schema.registry.basic.auth.user.info=me:hunter2/:"}, true},
		{strings.Replace(basic, "//", "//me:hunter2%2F%3A@", 1), nil, true},
		{bearer, []string{"bearer.auth.credentials.source=STATIC_TOKEN", "bearer.auth.token=hunter2"}, true},
		{strings.Replace(basic, "//", "//hunter2:hunter2@", 1), nil, false},
		{answering(t, http.StatusForbidden, `{"error_code":403,"message":"bad token hunter2"}`), []string{"bearer.auth.token=hunter2"}, false},
	} {
		_, err := writeAvro(t, idRow(), c.url, c.settings...)
		if (err == nil) != c.accepted || errors.Is(err, ErrUnavailable) || strings.Contains(fmt.Sprint(err), "hunter2") {
			t.Errorf("%s with %q: %v", c.url, c.settings, err)
		}
	}
}

func TestOnlyTransientFailuresAreUnavailable(t *testing.T) {
	hangUp := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }))
	defer hangUp.Close()
	healthy := startRegistry(t).URL()
	for url, transient := range map[string]bool{
		strings.Replace(hangUp.URL, "//", "//me:hunter2@", 1):                true,
		answering(t, http.StatusBadGateway, "hunter2"):                       true,
		answering(t, http.StatusTooManyRequests, ""):                         true,
		answering(t, http.StatusNotFound, "<html>"):                          false,
		answering(t, http.StatusOK, "<html>"):                                false,
		answering(t, http.StatusOK, "{}"):                                    false,
		answering(t, http.StatusUnprocessableEntity, `{"error_code":42201}`): false,
	} {
		if _, err := writeAvro(t, idRow(), url); err == nil || errors.Is(err, ErrUnavailable) != transient || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%s: %v", url, err)
		}
		if _, err := writeAvro(t, idRow(), url+", "+healthy); (err == nil) != transient {
			t.Errorf("%s, and then a healthy server: %v", url, err)
		}
	}
}

func TestAFailureIsNotRemembered(t *testing.T) {
	c := mustConfigure(t, Value, "Avro", "schema.registry.url="+startRegistry(t).URL())
	cancelled, cancel := context.WithCancel(t.Context())
	cancel()
	d := idRow()
	if _, err := c.Append(cancelled, nil, "orders", d); !errors.Is(err, context.Canceled) || errors.Is(err, ErrUnavailable) {
		t.Errorf("got %v", err)
	}
	if _, err := c.Append(t.Context(), nil, "orders", d); err != nil {
		t.Error(err)
	}
}

func TestARegistryBehindTLS(t *testing.T) {
	server := httptest.NewUnstartedServer(srfake.NewRegistry().Handler())
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	server.StartTLS()
	defer server.Close()
	if _, err := writeAvro(t, idRow(), server.URL); err == nil || errors.Is(err, ErrUnavailable) {
		t.Errorf("with an unknown authority: %v", err)
	}
	authority := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})
	for _, prefix := range []string{"schema.registry.", ""} {
		if _, err := writeAvro(t, idRow(), server.URL, prefix+"ssl.truststore.certificates="+string(authority)); err != nil {
			t.Error(err)
		}
	}
}
