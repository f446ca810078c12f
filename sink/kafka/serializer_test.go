package kafka

import (
	"log/slog"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/sr/srfake"

	"github.com/tailrace-cdc/tailrace/envelope"
	"github.com/tailrace-cdc/tailrace/internal/kafka/control"
	"github.com/tailrace-cdc/tailrace/internal/retry"
	"github.com/tailrace-cdc/tailrace/schemas"
	"github.com/tailrace-cdc/tailrace/schemas/registry"
)

var orders = &envelope.Table{ID: "1", Database: "shop", Schema: "public", Name: "orders", Key: []int{0}, Columns: []envelope.Column{
	{ID: 1, Name: "id", Type: envelope.Type{Kind: envelope.Int64}, Hints: envelope.Hints{Required: true}},
	{ID: 2, Name: "total", Type: envelope.Type{Kind: envelope.Decimal, Precision: 10, Scale: 2}, Hints: envelope.Hints{Required: true}},
	{ID: 3, Name: "note", Type: envelope.Type{Kind: envelope.Text}},
	{ID: 4, Name: "at", Type: envelope.Type{Kind: envelope.Timestamp, Precision: 6}},
}}

func newOrder(total string) *envelope.Change {
	c := &envelope.Change{Table: orders, Op: envelope.Create}
	for _, text := range []string{"1", total, "a note", "2024-02-29 10:00:00.5"} {
		c.After = append(c.After, envelope.Value{State: envelope.Present, Text: []byte(text)})
	}
	return c
}

// openSink returns a resumed sink on a cluster of its own. The URL is the registry's, and may be empty.
func openSink(t testing.TB, format, url string) *Sink {
	t.Helper()
	cluster, err := kfake.NewCluster(kfake.NumBrokers(1), kfake.DefaultNumPartitions(1))
	must(t, err)
	t.Cleanup(cluster.Close)
	s, err := Open(t.Context(), Config{
		Brokers: cluster.ListenAddrs(), Prefix: "p", Mirror: "m", Encoding: control.Encoding{Format: format}, Logger: slog.New(slog.DiscardHandler),
	})
	must(t, err)
	t.Cleanup(s.Close)
	_, err = s.Resume(t.Context())
	must(t, err)
	if url != "" {
		client, err := registry.New(registry.Config{URLs: []string{url}})
		must(t, err)
		s.UseRegistry(client)
	}
	return s
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// rowPath returns a function that does what a sink does for a change, short of producing it.
func rowPath(t testing.TB, s *Sink, c *envelope.Change) func() *envelope.Record {
	v, err := s.compile(t.Context(), orders)
	must(t, err)
	ctx, admit, now := t.Context(), s.Admit(t.Context(), orders), time.Now()
	return func() *envelope.Record {
		if err := admit(c); err != nil {
			t.Fatal(err)
		}
		r := &v.serializer.encoder.Encode(c, now)[0]
		if _, err := s.serialize(ctx, v, r); err != nil {
			t.Fatal(err)
		}
		return r
	}
}

func TestARowAllocatesNothing(t *testing.T) {
	fake := srfake.New()
	defer fake.Close()
	for _, format := range control.Formats {
		write := rowPath(t, openSink(t, format, fake.URL()), newOrder("19.99"))
		if allocations := testing.AllocsPerRun(1000, func() { write() }); allocations > 0 {
			t.Errorf("format %q: %v allocations a row", format, allocations)
		}
	}
}

func BenchmarkFormats(b *testing.B) {
	fake := srfake.New()
	defer fake.Close()
	for _, format := range control.Formats {
		b.Run(format, func(b *testing.B) {
			write := rowPath(b, openSink(b, format, fake.URL()), newOrder("19.99"))
			for b.ReportAllocs(); b.Loop(); {
				write()
			}
			r := write()
			b.ReportMetric(float64(len(r.Key)+len(r.Value)+len(r.Residue)), "bytes/record")
		})
	}
}

// Connect's JSON converter fails on a null in a required field.
func TestARecordFitsTheSchemaThatItCarries(t *testing.T) {
	s := openSink(t, control.FormatConnectJSON, "")
	for total, optional := range map[string]bool{"19.99": false, "NaN": true} {
		value := string(rowPath(t, s, newOrder(total))().Value)
		head, payload, _ := strings.Cut(strings.TrimPrefix(value, `{"schema":`), `,"payload":`)
		schema, err := schemas.ParseJSONSchema([]byte(head))
		must(t, err)
		_, err = schemas.ParseJSON(schema, []byte(strings.TrimSuffix(payload, "}")))
		if err != nil || schema.Fields[1].Schema.Fields[1].Schema.Optional != optional {
			t.Errorf("%s: %v in %s", total, err, value)
		}
	}
}

func TestOnlyARefusalIsATablesOwnFailure(t *testing.T) {
	for name, c := range map[string]struct {
		status    int
		body, fix string
		transient bool
	}{
		"incompatible":   {409, `{"error_code":409}`, "compatibility level", true},
		"invalid":        {422, `{"error_code":42201}`, "topic.format=connect-json", true},
		"denied":         {403, "", "restart the mirror", true},
		"wrong password": {401, "", "", false},
		"down":           {503, "", "", true},
	} {
		t.Run(name, func(t *testing.T) {
			var requests atomic.Int32
			server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
				requests.Add(1)
				http.Error(w, c.body, c.status)
			}))
			defer server.Close()
			s := openSink(t, control.FormatAvro, server.URL)
			admit := s.Admit(t.Context(), orders)
			err := admit(newOrder("1.00"))
			if (err != nil) != (c.fix != "") || (err != nil && (!strings.Contains(err.Error(), c.fix) || strings.Contains(err.Error(), "connector"))) {
				t.Errorf("Admit gives %v", err)
			}
			if before := requests.Load(); err != nil && (admit(newOrder("2.00")) == nil || requests.Load() != before) {
				t.Error("the next change is admitted, or makes another request")
			}
			if err := s.Write(t.Context(), newOrder("1.00")); err == nil || retry.IsTransient(err) != c.transient {
				t.Errorf("Write gives %v", err)
			}
		})
	}
}
