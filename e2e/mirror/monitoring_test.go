package mirror

import (
	"encoding/json"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/tailrace-cdc/tailrace/e2e/internal/fixture"
	"github.com/tailrace-cdc/tailrace/e2e/internal/rig"
	"github.com/tailrace-cdc/tailrace/e2e/internal/setups"
	"github.com/tailrace-cdc/tailrace/internal/metrics"
)

func mustPrint(t *testing.T, result rig.Result, phrases ...string) {
	t.Helper()
	text := strings.Join(strings.Fields(result.MustSucceed(t).Stdout), " ")
	for _, phrase := range phrases {
		if !strings.Contains(text, phrase) {
			t.Errorf("it does not say %q:\n%s", phrase, result.Stdout)
		}
	}
}

func TestAMirrorIsWatchedWhileItRunsAlone(t *testing.T) {
	setups.OnNone(t)
	source, role := rig.NewSource(t, "CREATE TABLE t (id int PRIMARY KEY, v int); INSERT INTO t SELECT generate_series(1, 600); ANALYZE t"), rig.UniqueName()
	source.Exec("CREATE ROLE " + role + " SUPERUSER LOGIN PASSWORD 'source-secret'")
	m := setups.Direct.Mirror(t, source)
	m.SourceURL = source.URLAs(role, "source-secret")
	source.Exec("CREATE TABLE u (id int PRIMARY KEY)")
	process := rig.AsWorker(m.Start("--listen", "127.0.0.1:0", "--users", fixture.WriteFile(t, "users", "\uFEFFops = hunter2\r\n"), "--copy-rate", "150", "--refresh-interval", "1h"))
	for path, want := range map[string]int{"/healthz": 200, "/status": 401, "/metrics": 401, "/ui/": 401, "/ui/assets/page.js": 401, "/mirrors/" + source.Name: 401} {
		if code, _ := process.Call(http.MethodGet, path, nil); code != want {
			t.Errorf("%s gives %d without a password", path, code)
		}
	}
	api := process.API
	api.User = url.UserPassword("ops", "hunter2")
	if p := api.AwaitPipeline(source.Name, func(p metrics.PipelineStatus) bool { return p.Snapshot != nil }); p.State != metrics.Copying || p.Snapshot.Estimate != 600 {
		t.Errorf("during the copy: %+v, %+v", p, p.Snapshot)
	}
	api.AwaitMetrics(source.Name, `pipeline_state{kind="mirror",state="running"} 1`, `changes_total{op="read",table="public.t"} 600`, `tables{state="following"} 2`)
	process.Must(http.MethodGet, "/readyz", nil)

	source.Exec("UPDATE t SET v = 1 WHERE id <= 7", "DELETE FROM t WHERE id > 597", "INSERT INTO u VALUES (1)")
	api.AwaitMetrics(source.Name, `changes_total{op="update",table="public.t"} 7`, `changes_total{op="delete",table="public.t"} 3`,
		`changes_total{op="create",table="public.u"} 1`, `lag_seconds{stage="stage"} 0`, `slot_lost{slot="`+strings.TrimPrefix(source.Slots()[0], "tailrace_")+`"} 0`)
	api.AwaitPipeline(source.Name, func(p metrics.PipelineStatus) bool { return p.Stages[2].Waiting > 0 && p.Stages[2].Lag > 0 }) // until the hour is up

	mustPrint(t, rig.Run(t, "status", "--worker", api.URL()), source.Name+" mirror running 611")
	details := rig.Run(t, "status", source.Name, "--worker", api.URL())
	mustPrint(t, details, "public.t following 610", "public.u following 1", "of WAL")
	if !regexp.MustCompile(` (1 batch|([2-9]|\d\d+) batches) +duckdb:///`).MatchString(details.Stdout) {
		t.Errorf("no batch waits for the target:\n%s", details.Stdout)
	}
	var status metrics.Status
	if err := json.Unmarshal([]byte(rig.Run(t, "status", "--json", "--worker", api.URL()).MustSucceed(t).Stdout), &status); err != nil || status.Pipelines[0].Changes != 611 {
		t.Errorf("%+v, %v", status, err)
	}
	rig.Run(t, "status", "nope", "--worker", api.URL()).MustFail(t, `no pipeline "nope"`)
	rig.Run(t, "status", "--worker", process.URL()).MustFail(t, "USER:PASSWORD@")

	source.Exec("ALTER ROLE "+role+" PASSWORD 'other'", "SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE usename = '"+role+"'")
	api.AwaitPipeline(source.Name, func(p metrics.PipelineStatus) bool {
		return p.State == metrics.Interrupted && strings.Contains(p.Error, "password")
	})
	for _, path := range []string{"/status", "/metrics", "/ui/?pipeline=" + source.Name} {
		if reply := api.Must(http.MethodGet, path, nil); strings.Contains(reply, "source-secret") || !strings.Contains(reply, "interrupted") {
			t.Errorf("%s: %s", path, reply)
		}
	}
	source.Exec("ALTER ROLE " + role + " PASSWORD 'source-secret'")
	api.AwaitPipeline(source.Name, func(p metrics.PipelineStatus) bool { return p.State == metrics.Running && p.Interruptions > 0 })
	api.Must(http.MethodPut, "/mirrors/"+source.Name+"/suspend", nil)
	api.AwaitMetrics(source.Name, `pipeline_state{kind="mirror",state="paused"} 1`)
	process.Stop()
}

func TestAnyWorkerShowsEveryPipeline(t *testing.T) {
	setups.OnNone(t)
	source, cluster := rig.NewSource(t, fixture.OneTable), rig.NewCluster(t, rig.InProcessKafka(t))
	workers := []*rig.Worker{cluster.Start(), cluster.Start()}
	c := rig.NewCapture(t, source, cluster.Broker, rig.UniqueName())
	name := c.Config["name"]
	workers[0].Must(http.MethodPut, "/connectors/"+name+"/config", c.Config)
	owner := rig.Owner(name, workers...)
	other := workers[1-slices.Index(workers, owner)]
	other.AwaitPipeline(name, func(p metrics.PipelineStatus) bool { return p.Changes == 2 && p.Snapshot == nil })
	source.Exec("DELETE FROM t WHERE id = 1")
	owner.AwaitMetrics(name, `changes_total{op="read",table="public.t"} 2`, `changes_total{op="delete",table="public.t"} 1`, `waiting{stage="kafka",unit="changes"} 0`)
	if p := other.AwaitPipeline(name, func(p metrics.PipelineStatus) bool { return p.Changes == 3 }); p.Worker != owner.Address || p.Kind != metrics.Source || p.Tables[0].LastChange.IsZero() {
		t.Errorf("%+v", p)
	}
	if metrics := other.Must(http.MethodGet, "/metrics", nil); strings.Contains(metrics, name) {
		t.Error("a sum over the workers would count it twice")
	}

	// A connector that is paused is the one whose slot grows.
	other.Must(http.MethodPut, "/connectors/"+name+"/pause", nil)
	other.AwaitPipeline(name, func(p metrics.PipelineStatus) bool { return p.State == metrics.Paused })
	source.Exec("INSERT INTO t SELECT i, md5(i::text) FROM generate_series(10, 20000) i")
	other.AwaitPipeline(name, func(p metrics.PipelineStatus) bool { return p.Slot != nil && !p.Slot.Active && p.Slot.Unread > 2<<20 })
}
