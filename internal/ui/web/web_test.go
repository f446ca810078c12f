package web

import (
	"encoding/json"
	"fmt"
	"html"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/tailrace-cdc/tailrace/envelope"
	"github.com/tailrace-cdc/tailrace/internal/metrics"
)

// markup stands for any text from a user. It would end an attribute and start a script if it were not escaped.
const markup = `"><script>alert(1)</script>`

// testSite serves a mirror that has a slot, a snapshot in progress, a quarantined table, a warning and a history.
func testSite() (*metrics.Meter, http.Handler) {
	m := metrics.New(metrics.Mirror, "shop", 0, time.Hour)
	m.Route(
		metrics.Stage{Name: metrics.SourceStage, Address: "postgres://db/shop", Unit: metrics.Bytes},
		metrics.Stage{Name: metrics.FileStage, Address: "s3://bucket/prefix", Unit: metrics.Changes},
	)
	m.Started()
	m.Slot(&metrics.SlotUsage{Name: "tailrace_shop", Unread: 2048, Retained: 3 << 20, Room: new(uint64(1 << 30))})
	orders := &envelope.Table{ID: "1", Schema: "public", Name: "orders", Status: envelope.Copying}
	broken := &envelope.Table{ID: "2", Schema: "sales", Name: markup, Status: envelope.Quarantined, Reason: "it holds " + markup}
	m.List([]*envelope.Table{orders, broken})
	m.SnapshotStarted(map[string]uint64{orders.String(): 4})
	counter := m.StageCounter(metrics.FileStage)
	counter.Change(&envelope.Change{Table: orders, Op: envelope.Read})
	counter.Change(&envelope.Change{Table: broken, Op: envelope.Update, Origin: envelope.Origin{TimeMicros: 5_000_000}})
	m.Tee(slog.New(slog.DiscardHandler)).Warn("beware of " + markup)

	registry, mux := new(metrics.Registry), http.NewServeMux()
	registry.Add(m)
	Site{Version: "1.2.3", Registry: registry, Creates: true, Pipelines: func(*http.Request) []metrics.PipelineStatus {
		pipelines := registry.Read()
		pipelines[0].History = []metrics.Sample{{At: time.Unix(0, 0), Rate: 40}, {At: time.Unix(2, 0), Rate: 20}}
		return pipelines
	}}.Mount(mux)
	return m, mux
}

func request(t *testing.T, site http.Handler, path string) *httptest.ResponseRecorder {
	w := httptest.NewRecorder()
	site.ServeHTTP(w, httptest.NewRequestWithContext(t.Context(), http.MethodGet, path, nil))
	return w
}

// mustServe returns the body at a path, which must contain each of the wanted texts.
func mustServe(t *testing.T, site http.Handler, path string, wanted ...string) string {
	t.Helper()
	w := request(t, site, path)
	body := w.Body.String()
	if w.Code != http.StatusOK {
		t.Fatalf("%s gives status %d: %s", path, w.Code, body)
	}
	for _, want := range wanted {
		if !strings.Contains(body, want) {
			t.Errorf("%s lacks %s", path, want)
		}
	}
	return body
}

func TestThePageShowsEveryPartOfAStatus(t *testing.T) {
	m, site := testSite()
	mustServe(t, site, "/ui/?pipeline=shop",
		"1.2.3", `<span class="badge copying">`, "<code>postgres://db/shop</code>", "2 KiB waiting", "2 changes waiting",
		"1 of about 4 rows", `<progress max="100" value="25">`, "<b>20/s</b>", "peak 40/s", "Retained WAL",
		"<code>tailrace_shop</code> retains 3 MiB of WAL, 1 GiB short of max_slot_wal_keep_size",
		"<code>public.orders</code>", "Recent warnings", `data-request="PUT mirrors/shop/suspend"`)
	m.Set(metrics.Paused, "")
	mustServe(t, site, "/ui/?pipeline=shop", `data-request="PUT mirrors/shop/resume"`, "The source retains its WAL")
	mustServe(t, site, "/ui/?new", `<form id="mirror"`)
}

func TestUsersTextStaysText(t *testing.T) {
	m, site := testSite()
	m.Set(metrics.Failed, "cannot read "+markup)
	escaped := html.EscapeString(markup)
	for path, wanted := range map[string][]string{
		"/ui/?pipeline=shop": {
			"<code>sales." + escaped, `data-table="sales.` + escaped, "it holds " + escaped, "beware of " + escaped, "cannot read " + escaped,
		},
		"/ui/?pipeline=shop&table=" + url.QueryEscape(markup): {`value="` + escaped},
		"/ui/?pipeline=" + url.QueryEscape(markup):            {"There is no pipeline " + escaped},
	} {
		if strings.Contains(mustServe(t, site, path, wanted...), "<script>alert") {
			t.Errorf("%s has a user's text as markup", path)
		}
	}
}

func TestThePageRedirectsToTheFirstPipeline(t *testing.T) {
	_, site := testSite()
	if w := request(t, site, "/ui/"); w.Code != http.StatusFound || w.Header().Get("Location") != "?pipeline=shop&task=0" {
		t.Errorf("got status %d and location %q", w.Code, w.Header().Get("Location"))
	}
}

func TestTablesAreFilteredAndThoseInTroubleComeFirst(t *testing.T) {
	var p metrics.PipelineStatus
	for i := range maxTables {
		p.Tables = append(p.Tables, metrics.Table{Name: fmt.Sprint("t", i), State: metrics.TableFollowing})
	}
	p.Tables = append(p.Tables,
		metrics.Table{Name: "New", State: metrics.TableCopying}, metrics.Table{Name: "bad", State: metrics.TableQuarantined})
	all := detailsOf(p, "")
	if first := all.Listed[:3]; first[0].Name != "bad" || first[1].Name != "New" || first[2].Name != "t0" || all.More != 2 {
		t.Errorf("the list starts with %v, and leaves out %d", first, all.More)
	}
	if found := detailsOf(p, "nE"); len(found.Listed) != 1 || found.Listed[0].Name != "New" || found.More != 0 {
		t.Errorf("the filter finds %v, and %d more", found.Listed, found.More)
	}
}

func TestMetricsKeepTheirNamesAndLabels(t *testing.T) {
	_, site := testSite()
	mustServe(t, site, "/metrics",
		`tailrace_build_info{version="1.2.3"} 1`,
		`tailrace_pipeline_state{kind="mirror",pipeline="shop",state="copying",task="0"} 1`,
		`tailrace_pipeline_state{kind="mirror",pipeline="shop",state="running",task="0"} 0`,
		"# TYPE tailrace_changes_total counter",
		`tailrace_changes_total{op="read",pipeline="shop",table="public.orders",task="0"} 1`,
		fmt.Sprintf(`tailrace_last_change_timestamp_seconds{pipeline="shop",table=%q,task="0"} 5`, "sales."+markup),
		`tailrace_last_progress_timestamp_seconds{pipeline="shop",task="0"} `,
		`tailrace_interruptions_total{pipeline="shop",task="0"} 0`,
		`tailrace_lag_seconds{pipeline="shop",stage="stage",task="0"} `,
		`tailrace_waiting{pipeline="shop",stage="stage",task="0",unit="changes"} 2`,
		`tailrace_slot_retained_bytes{pipeline="shop",slot="tailrace_shop",task="0"} 3.145728e+06`,
		`tailrace_slot_unread_bytes{pipeline="shop",slot="tailrace_shop",task="0"} 2048`,
		`tailrace_slot_room_bytes{pipeline="shop",slot="tailrace_shop",task="0"} 1.073741824e+09`,
		`tailrace_slot_lost{pipeline="shop",slot="tailrace_shop",task="0"} 0`,
		`tailrace_snapshot_rows{pipeline="shop",task="0"} 1`,
		`tailrace_snapshot_rows_estimated{pipeline="shop",task="0"} 4`,
		`tailrace_tables{pipeline="shop",state="quarantined",task="0"} 1`,
		`tailrace_tables{pipeline="shop",state="following",task="0"} 0`)
}

func TestTheStatusHasAHistoryOnlyForTheNamedPipeline(t *testing.T) {
	_, site := testSite()
	for path, samples := range map[string]int{"/status": 0, "/status?pipeline=shop": 2} {
		var status metrics.Status
		if err := json.Unmarshal([]byte(mustServe(t, site, path)), &status); err != nil {
			t.Fatal(err)
		}
		if len(status.Pipelines) != 1 || len(status.Pipelines[0].History) != samples {
			t.Errorf("%s gives %+v, want %d samples", path, status, samples)
		}
	}
}
