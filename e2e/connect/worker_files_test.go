package connect

import (
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tailrace-cdc/tailrace/e2e/internal/fixture"
	"github.com/tailrace-cdc/tailrace/e2e/internal/rig"
	"github.com/tailrace-cdc/tailrace/e2e/internal/setups"
)

func TestAWorkersAPIReachesOnlyTheFoldersThatItNames(t *testing.T) {
	setups.OnNone(t)
	allowed, private := t.TempDir(), t.TempDir()
	if err := os.Symlink(private, filepath.Join(allowed, "link")); err != nil {
		t.Fatal(err)
	}
	source, broker := rig.NewSource(t, fixture.OneTable), rig.InProcessKafka(t)
	confined, unnamed := rig.NewCluster(t, broker).Start("tailrace.files.dir="+allowed), rig.NewCluster(t, broker).Start("tailrace.files.dir=")
	inside := "duckdb://" + allowed + "/mirror.duckdb"
	mustRefuse := func(worker *rig.Worker, path string, config map[string]string, phrase string) {
		t.Helper()
		if code, reply := worker.Call(http.MethodPut, path, config); code != http.StatusBadRequest || !strings.Contains(reply, phrase) {
			t.Errorf("%s with %v: %d %s", path, config, code, reply)
		}
	}
	withParameter := func(parameter string) string { return strings.Split(source.URL, "?")[0] + "?" + parameter }
	for _, setting := range [][2]string{
		{"target", "duckdb://" + private + "/mirror.duckdb"},
		{"target", "duckdb://" + allowed + "/link/mirror.duckdb"},
		{"target", "duckdb://" + allowed},
		{"target", "duckdb://mirror.duckdb"},
		{"target", "iceberg+file://" + private},
		{"target", "iceberg+rest://127.0.0.1:1?location=file://" + private},
		{"target", "snowflake://u@a/d?endpoint=http://127.0.0.1:1&token_file=" + private + "/token"},
		{"Stage", "file://" + private},
		{"hash.key.file", private + "/key"},
		{"source", withParameter("passfile=" + private + "/pgpass")},
		{"source", withParameter("sslmode=disable&%73slkey=" + private + "/key")},
		{"source", "mysql://u@127.0.0.1:1/d?ssl-ca=" + private + "/ca"},
		{"source", withParameter("ssh_host=127.0.0.1&ssh_port=1&ssh_user=u&ssh_key_file=" + private + "/key")},
		{"source", "mysql://u@127.0.0.1:1/d?ssh_known_hosts_file=" + private + "/known_hosts"},
		{"source", "kafka://" + broker + "?topics=t&types=" + private + "/types"},
		{"source", "kafka://" + broker + "?topics=t&config=" + private + "/client"},
	} {
		config := map[string]string{"source": source.URL, "target": inside, setting[0]: setting[1]}
		mustRefuse(confined, "/mirrors/m", config, "tailrace.files.dir")
		config["connector.class"] = "io.tailrace.MirrorConnector"
		mustRefuse(confined, "/connectors/m/config", config, "tailrace.files.dir")
	}
	mustRefuse(confined, "/mirrors/m", map[string]string{"source": withParameter("passfile=" + allowed + "/link/../pgpass"), "target": inside}, "write the whole path")
	mustRefuse(unnamed, "/mirrors/m", map[string]string{"source": source.URL, "target": inside}, "tailrace.files.dir")
	for _, property := range []string{
		"signal.file=" + private + "/signals",
		"tailrace.ssh.key.file=" + private + "/key",
		"tailrace.ssh.known.hosts.file=" + private + "/known_hosts",
		"schema.history.internal.file.filename=" + private + "/history",
		"producer.override.sasl.oauthbearer.token.endpoint.url=file:" + private + "/token",
		`producer.override.sasl.jaas.config=OAuthBearerLoginModule required oauth.access.token.location="` + private + `/token";`,
	} {
		c := rig.NewCapture(t, source, broker, rig.UniqueName(), "signal.enabled.channels=file", "signal.file="+allowed+"/signals", property)
		mustRefuse(confined, "/connectors/"+c.Config["name"]+"/config", c.Config, "tailrace.files.dir")
	}
	if made, err := os.ReadDir(private); err != nil || len(made) > 0 {
		t.Errorf("the private folder has %v: %v", made, err)
	}

	m := setups.Direct.Mirror(t, source)
	m.Target, m.Worker = inside, confined.Address
	m.Must("create")
	m.AwaitEqual()
}
