package task

import (
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"testing"

	"github.com/tailrace-cdc/tailrace/internal/debezium"
	"github.com/tailrace-cdc/tailrace/internal/kafka/auth"
	"github.com/tailrace-cdc/tailrace/internal/properties"
)

func set(pairs string) properties.Set {
	all := properties.Set{}
	for pair := range strings.FieldsSeq(pairs) {
		key, value, _ := strings.Cut(pair, "=")
		all[key] = value
	}
	return all
}

func newConnector(worker, config string) (*sourceConnector, *properties.Report) {
	report := new(properties.Report)
	v := set("bootstrap.servers=127.0.0.1:1 offset.storage.file.filename=f key.converter=Json value.converter=Json " + worker).
		Section(report).Read(slices.Concat(HostDefinitions, auth.Definitions))
	host := NewHost(v, nil, "", slog.New(slog.DiscardHandler))
	c, _ := host.New(set("name=n connector.class=Postgres database.hostname=127.0.0.1 database.user=u database.dbname=d "+config), report).(*sourceConnector)
	return c, report
}

func TestOldSpellingsAreSupported(t *testing.T) {
	c, report := newConnector("", "database.server.name=old table.whitelist=public.kept snapshot.mode=never")
	if c == nil || strings.Count(fmt.Sprint(report.Warnings), "old spelling") != 3 {
		t.Fatal(report)
	}
	settings := c.source.(debezium.Configured).Settings()
	kept, _ := settings.Captures(debezium.TableName{Schema: "public", Name: "kept"})
	other, _ := settings.Captures(debezium.TableName{Schema: "public", Name: "other"})
	if !kept || other || settings.Records.Name != "old" || settings.Snapshot.First {
		t.Errorf("kept %t, other %t, %+v", kept, other, settings)
	}
}

func TestOverridePolicies(t *testing.T) {
	const policy = "connector.client.config.override.policy="
	const allowlist = policy + "Allowlist connector.client.config.override.allowlist=linger.ms"
	for _, c := range []struct {
		worker, override string
		allowed          bool
	}{
		{"", "producer.override.linger.ms=1", true},
		{"", "producer.override.sasl.oauthbearer.token.endpoint.url=file:///token", false},
		{policy + "None", "producer.override.linger.ms=1", false},
		{policy + "None", "admin.override.security.protocol=SSL", false},
		{policy + "Principal", "producer.override.security.protocol=SSL", true},
		{policy + "Principal", "producer.override.bootstrap.servers=127.0.0.1:2", false},
		{allowlist, "producer.override.linger.ms=1", true},
		{allowlist, "producer.override.client.id=x", false},
	} {
		if built, report := newConnector(c.worker, "topic.prefix=p "+c.override); (built != nil) != c.allowed {
			t.Errorf("%+v: %v", c, report.Err())
		}
	}
}

// Above all, the worker's credentials must not go to brokers of a connector's choice.
func TestProducerInheritsTheWorkersSecurityOnlyForItsBrokers(t *testing.T) {
	for override, want := range map[string]bool{
		"": true,
		"producer.override.bootstrap.servers=127.0.0.1:1": true,
		"producer.override.bootstrap.servers=127.0.0.1:2": false,
		"producer.override.security.protocol=PLAINTEXT":   false,
	} {
		if c, report := newConnector("security.protocol=SSL", "topic.prefix=p "+override); c == nil || (c.producer.cluster.TLS != nil) != want {
			t.Errorf("%q: want TLS %t (%v)", override, want, report.Err())
		}
	}
}
