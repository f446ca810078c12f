package connect

import (
	"errors"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tailrace-cdc/tailrace/e2e/internal/fixture"
	"github.com/tailrace-cdc/tailrace/e2e/internal/rig"
	"github.com/tailrace-cdc/tailrace/e2e/internal/setups"
	"github.com/tailrace-cdc/tailrace/internal/keystore"
	"github.com/tailrace-cdc/tailrace/internal/properties"
)

func TestWorkersBehindCertificatesAndPasswords(t *testing.T) {
	t.Parallel()
	const stores, extension = "../../internal/keystore/testdata/", "org.apache.kafka.connect.rest.basic.auth.extension."
	jaas, passwords := filepath.Join(t.TempDir(), "jaas.conf"), filepath.Join(t.TempDir(), "passwords")
	if err := errors.Join(os.WriteFile(passwords, []byte("ops: hunter2\n"), 0o600),
		os.WriteFile(jaas, []byte("KafkaConnect { "+extension+`PropertyFileLoginModule required file="`+passwords+`"; };`), 0o600)); err != nil {
		t.Fatal(err)
	}
	cluster := rig.NewCluster(t, setups.ThroughKafka.Broker(t), "listeners=https://127.0.0.1:0", "rest.extension.classes="+extension+"BasicAuthSecurityRestExtension",
		"listeners.https.ssl.client.auth=required", "listeners.https.ssl.keystore.type=PEM", "listeners.https.ssl.keystore.location="+stores+"server.pem",
		"listeners.https.ssl.truststore.location="+stores+"trust.jks", "listeners.https.ssl.truststore.password=store-secret")
	cluster.Environment = []string{"KAFKA_OPTS=-Xmx1g -Djava.security.auth.login.config=" + jaas}
	cluster.Access = rig.Access{User: url.UserPassword("ops", "hunter2"), TLS: keystore.TLS(properties.Set{
		"ssl.keystore.location": stores + "client.pem", "ssl.truststore.location": stores + "ca.pem",
	}.Section(new(properties.Report)))}
	leader, follower := cluster.Start(), cluster.Start()

	c := rig.NewCapture(t, rig.NewSource(t, fixture.OneTable), cluster.Broker, rig.UniqueName())
	path := "/connectors/" + c.Config["name"]
	follower.Must(http.MethodPut, path+"/config", c.Config)
	rig.Owner(c.Config["name"], leader, follower)
	if code, _ := follower.Call(http.MethodDelete, path+"?forward=false", nil); code != http.StatusConflict {
		t.Errorf("the follower makes changes itself: %d", code)
	}

	for _, user := range []*url.Userinfo{nil, url.UserPassword("ops", "hunter"), url.UserPassword("nobody", "")} {
		api := follower.API
		api.User = user
		if code, reply := api.Call(http.MethodGet, path, nil); code != http.StatusUnauthorized {
			t.Errorf("%v gets %d %s", user, code, reply)
		}
	}
	anonymous := leader.API
	anonymous.TLS = anonymous.TLS.Clone()
	anonymous.TLS.Certificates, anonymous.TLS.GetClientCertificate = nil, nil
	if answer, err := anonymous.Send(http.MethodGet, path, "", ""); err == nil {
		t.Errorf("a client without a certificate gets %+v", answer)
	}
}

func TestWorkerInTheEnvironmentOfDebeziumsImage(t *testing.T) {
	t.Parallel()
	broker, group := setups.ThroughKafka.Broker(t), rig.UniqueName()
	worker := rig.AsWorker(rig.StartWith(t, []string{
		"BOOTSTRAP_SERVERS=" + broker, "GROUP_ID=" + group, "REST_PORT=0", "CONNECT_OFFSET_STORAGE_PARTITIONS=2",
		"CONFIG_STORAGE_TOPIC=" + group + "-c", "OFFSET_STORAGE_TOPIC=" + group + "-o", "STATUS_STORAGE_TOPIC=" + group + "-s",
	}, "connect"))
	worker.AwaitHealth("healthy")
	if !strings.HasPrefix(worker.Address, "127.0.0.1:") {
		t.Fatal("it listens at", worker.Address)
	}
	c := rig.NewCapture(t, rig.NewSource(t, fixture.OneTable), broker, rig.UniqueName(), "name=team/orders")
	// Connect refuses the members that its own GET returns, and cannot be asked about such a name.
	worker.Must(http.MethodPost, "/connectors", map[string]any{"name": "team/orders", "config": c.Config, "type": "source", "tasks": []any{}})
	worker.AwaitStates("team%2Forders", "RUNNING", "RUNNING")
	rig.Eventually(t, func() error { return c.Converged("t", "id") })

	c.Set("_comment=" + strings.Repeat("x", 1<<20))
	if code, reply := worker.Call(http.MethodPut, "/connectors/team%2Forders/config", c.Config); code != http.StatusRequestEntityTooLarge || !strings.Contains(reply, "1 MiB") {
		t.Errorf("a body past the limit gets %d %.200s", code, reply)
	}
}
