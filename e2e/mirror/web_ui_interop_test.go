//go:build interop

package mirror

import (
	"flag"
	"net/http"
	"net/url"
	"strings"
	"testing"

	"github.com/tailrace-cdc/tailrace/e2e/internal/fixture"
	"github.com/tailrace-cdc/tailrace/e2e/internal/rig"
	"github.com/tailrace-cdc/tailrace/e2e/internal/setups"
	"github.com/tailrace-cdc/tailrace/internal/metrics"
)

var screenshots = flag.String("screenshots", "", "a folder for pictures of the page")

func TestThePageInChromium(t *testing.T) {
	t.Parallel()
	const script, extension = `<script>window.ran=1</script>`, "org.apache.kafka.connect.rest.basic.auth.extension."
	source, role := rig.NewSource(t, fixture.OneTable, `CREATE TABLE "`+script+`" (id int PRIMARY KEY); INSERT INTO "`+script+`" VALUES (1); CREATE TABLE keyless (v int)`), rig.UniqueName()
	source.Exec("CREATE ROLE " + role + " SUPERUSER LOGIN PASSWORD 'source/secret'")
	m := setups.Direct.Mirror(t, source)
	cluster := rig.NewCluster(t, rig.InProcessKafka(t), "rest.extension.classes="+extension+"BasicAuthSecurityRestExtension")
	jaas := "KafkaConnect { " + extension + `PropertyFileLoginModule required file="` + fixture.WriteFile(t, "passwords", "ops: hunter2\n") + `"; };`
	cluster.Environment, cluster.Access.User = []string{"KAFKA_OPTS=-Djava.security.auth.login.config=" + fixture.WriteFile(t, "jaas.conf", jaas)}, url.UserPassword("ops", "hunter2")
	worker, b := cluster.Start(), rig.NewBrowser(t)
	picture := func(name string) {
		if *screenshots != "" {
			b.Screenshot(*screenshots + "/" + name + ".png")
		}
	}
	mustHideSecrets := func() {
		t.Helper()
		if visible := b.Eval(`document.documentElement.outerHTML + [...document.querySelectorAll("input:not([type=password])")].map(i => i.value)`); strings.Contains(visible, "secret") {
			t.Errorf("the page has a secret: %s", visible)
		}
	}

	b.Open(worker.URL())
	b.AwaitText("No pipelines yet")
	b.Press("New mirror")
	b.Fill(map[string]string{"name": source.Name, "source": source.URLAs(role, "source/secret"), "target": m.Target, "refresh.interval": "100ms"})
	b.Press("Create")
	b.AwaitText("cannot run yet", "keyless", "REPLICA IDENTITY FULL")
	mustHideSecrets()
	picture("form")
	if connectors := worker.Must(http.MethodGet, "/connectors", nil); strings.Contains(connectors, source.Name) {
		t.Fatal("it was created in spite of its problem")
	}
	source.Exec("ALTER TABLE keyless REPLICA IDENTITY FULL")
	b.Press("Check")
	b.AwaitText("Nothing stands in the way")
	b.Press("Create")
	b.AwaitText(source.Name+" running", "public."+script+" following 1", "public.t following 2", "SOURCE postgres://127.0.0.1", "MERGE duckdb:///", "THROUGHPUT", "RETAINED WAL")
	m.AwaitEqual()

	b.Press("Pause")
	b.AwaitText(source.Name+" paused", "retains its WAL")
	source.Exec("DELETE FROM t WHERE id = 1")
	b.Press("Resume")
	b.AwaitText(source.Name+" running", "public.t following 3")

	b.Type(`//input[@id="filter"]`, "<scr")
	b.Click(`//tbody[count(tr)=1]//button`)
	if question := b.Confirm(); !strings.Contains(question, script) {
		t.Error(question)
	}
	b.AwaitText("public."+script+" will get a new snapshot", "public."+script+" following 2")
	if ran := b.Eval("window.ran"); ran != "undefined" {
		t.Error("a table's name has run as a script")
	}
	if drawn := b.Eval(`[...document.querySelectorAll("polyline")].filter(line => line.points.length > 1).length`); drawn != "3" {
		t.Errorf("%s charts have a line", drawn)
	}
	mustHideSecrets()
	picture("mirror")

	c := rig.NewCapture(t, source, cluster.Broker, rig.UniqueName(), "name=team/<b>", "table.include.list=public.t", "publication.autocreate.mode=filtered",
		"database.user="+role, "database.password=source/secret")
	worker.Must(http.MethodPost, "/connectors", map[string]any{"name": c.Config["name"], "config": c.Config})
	b.Press("team/<b>")
	b.AwaitText("team/<b> running", "KAFKA "+cluster.Broker)
	mustHideSecrets()
	b.Press("Pause")
	worker.AwaitPipeline(c.Config["name"], func(p metrics.PipelineStatus) bool { return p.State == metrics.Paused })

	if elsewhere := b.Eval(`performance.getEntriesByType("resource").map(r => new URL(r.name).host).filter(host => host != location.host)`); elsewhere != "" {
		t.Error("the page loads from", elsewhere)
	}
	if complaints := b.Complaints(); complaints != nil {
		t.Errorf("the browser complains: %q", complaints)
	}
	worker.Stop()
	b.AwaitText("The process does not answer")
}
