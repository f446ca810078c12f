package auth

import (
	"crypto/tls"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/sasl/plain"

	"github.com/tailrace-cdc/tailrace/internal/kafka"
	"github.com/tailrace-cdc/tailrace/internal/properties"
)

func clientFile(t *testing.T, text string) Settings {
	t.Helper()
	path := filepath.Join(t.TempDir(), "client.properties")
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return Settings{File: path}
}

func TestClientFileSignsInOrSaysWhereTheSettingsGo(t *testing.T) {
	broker, err := kfake.NewCluster(kfake.NumBrokers(1), kfake.EnableSASL(), kfake.Superuser("PLAIN", "app", "hunter2"))
	if err != nil {
		t.Fatal(err)
	}
	defer broker.Close()
	t.Setenv("PASSWORD", "hunter2")
	client, err := clientFile(t, "\uFEFFbootstrap.servers=SASL_PLAINTEXT://"+broker.ListenAddrs()[0]+"\r\nsecurity.protocol=sasl_plaintext\r\nsasl.mechanism=PLAIN\r\n"+
		"acks=all\r\nsasl.jaas.config="+plainModule+" required username='app' password='${env:PASSWORD}';\r\n").For(nil)
	if err != nil {
		t.Fatal(err)
	}
	connected, err := client.Cluster.Dial(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	connected.Close()

	for want, settings := range map[string]Settings{
		"--kafka-config":          {},
		"the worker's properties": {Worker: &Client{Cluster: kafka.Cluster{Seeds: broker.ListenAddrs()}}},
		"mirror's kafka.config":   {Worker: &Client{Cluster: kafka.Cluster{Seeds: []string{"other:9092"}}}},
	} {
		client, _ := settings.For(broker.ListenAddrs())
		if _, err := client.Cluster.Dial(t.Context()); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

func TestWorkersCredentialsGoOnlyToItsOwnServers(t *testing.T) {
	worker := Settings{Worker: &Client{
		Cluster:  kafka.Cluster{Seeds: []string{"a:9093", "b:9093"}, TLS: &tls.Config{}, SASL: plain.Auth{User: "u", Pass: "p"}.AsMechanism()},
		Registry: properties.Set{registryKey: "https://registry", "basic.auth.user.info": "u:p"},
	}}
	for brokers, inherits := range map[string]bool{"a:9093,b:9093": true, "B:9093": true, "a:9093,c:9093": false, "a:9092": false} {
		client, err := worker.For(strings.Split(brokers, ","))
		if err != nil || (client.Cluster.SASL != nil) != inherits || !slices.Equal(client.Cluster.Seeds, strings.Split(brokers, ",")) {
			t.Errorf("%s: %+v, %v", brokers, client.Cluster, err)
		}
	}
	client, _ := worker.For([]string{"a:9093"})
	for url, want := range map[string]string{"": "u:p", "https://registry": "u:p", "https://elsewhere": ""} {
		if got := client.WithRegistry(url).Registry["basic.auth.user.info"]; got != want {
			t.Errorf("%q gets the credentials %q", url, got)
		}
	}
}

func TestOnAWorkerAFilesCredentialsGoOnlyToItsOwnServers(t *testing.T) {
	settings := clientFile(t, "bootstrap.servers=a:9093\nschema.registry.url=https://registry\nbasic.auth.user.info=u:p")
	if _, err := settings.For([]string{"b:9093"}); err != nil {
		t.Errorf("a command cannot choose its brokers: %v", err)
	}
	settings.Worker = new(Client)
	if _, err := settings.For([]string{"b:9093"}); err == nil || !strings.Contains(err.Error(), "bootstrap.servers") {
		t.Errorf("other brokers give %v", err)
	}
	client, err := settings.For([]string{"a:9093"})
	if got := client.WithRegistry("https://elsewhere").Registry["basic.auth.user.info"]; err != nil || got != "" {
		t.Errorf("another registry gets %q: %v", got, err)
	}
}

func TestMistakesInAClientFileAreNamed(t *testing.T) {
	t.Setenv("PASSWORD", "hunter2")
	for text, want := range map[string]string{
		"security.protocol=SASL_SSL":                              "GSSAPI",
		"security.protocol=${env:PASSWORD}":                       "security.protocol",
		"security.protocol=SSL\nssl.truststore.location=/no/file": "ssl.truststore.location",
		"sasl.jaas.config=${vault:kafka:jaas}":                    "unknown config provider",
	} {
		if _, err := clientFile(t, text).For(nil); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%s: got %v, want %s", text, err, want)
		}
	}
	var log strings.Builder
	client, err := clientFile(t, "security.protocl=SSL").For(nil)
	client.LogWarnings(slog.New(slog.NewTextHandler(&log, nil)))
	if err != nil || !strings.Contains(log.String(), "did you mean security.protocol?") {
		t.Errorf("%v, %s", err, &log)
	}
}
