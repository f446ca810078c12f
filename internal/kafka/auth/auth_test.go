package auth

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/sasl"

	"github.com/tailrace-cdc/tailrace/internal/properties"
)

// read takes properties as key=value, after those of SASL_SSL.
func read(settings ...string) (sasl.Mechanism, error) {
	set := properties.Set{"security.protocol": "sasl_ssl"}
	for _, p := range settings {
		key, value, _ := strings.Cut(p, "=")
		set[key] = value
	}
	var report properties.Report
	cluster := Read(set.Section(&report), nil)
	return cluster.SASL, report.Err()
}

func mustRead(t *testing.T, settings ...string) sasl.Mechanism {
	t.Helper()
	m, err := read(settings...)
	if err != nil {
		t.Fatal(err)
	}
	return m
}

func login(mechanism, options string, more ...string) []string {
	return slices.Concat([]string{"sasl.mechanism=" + mechanism, jaasKey + "=" + modules[mechanism][0] + " required " + options + ";"}, more)
}

// greeting returns the first message to a broker, whose name is only signed, never dialled.
func greeting(t *testing.T, m sasl.Mechanism) (string, error) {
	_, first, err := m.Authenticate(t.Context(), "b-1.test.c2.kafka.eu-west-1.amazonaws.com:9098")
	return string(first), err
}

func write(t *testing.T, content string) string {
	path := filepath.Join(t.TempDir(), "file")
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestThePropertyComesBeforeTheJAASFile(t *testing.T) {
	t.Setenv("KAFKA_OPTS", "-Djava.security.auth.login.config="+write(t, `KafkaClient { `+plainModule+` required username="file" password="p"; };`))
	for want, settings := range map[string][]string{"\x00file\x00p": {"sasl.mechanism=PLAIN"}, "\x00own\x00q": login("PLAIN", "username=own password=q")} {
		if got, err := greeting(t, mustRead(t, settings...)); got != want {
			t.Errorf("got %q, %v, want %q", got, err, want)
		}
	}
}

func TestCredentialsThatAreNotUsedAreWarnedOf(t *testing.T) {
	var report properties.Report
	cluster := Read(properties.Set{"security.protocol": "SSL", jaasKey: "x"}.Section(&report), nil)
	if cluster.TLS == nil || cluster.SASL != nil || len(report.Warnings) != 1 || report.Errors != nil {
		t.Errorf("got %+v, %v", cluster, report)
	}
}

func TestMistakesAreNamedWithoutTheirSecrets(t *testing.T) {
	t.Setenv("KAFKA_OPTS", "-Djava.security.auth.login.config=")
	const client, strimzi = `clientId=a clientSecret=hunter `, "sasl.login.callback.handler.class=" + strimziBearer
	const at = endpointKey + "=https://127.0.0.1/"
	for want, settings := range map[string][]string{
		"GSSAPI (Kerberos)":                        nil,
		"NTLM is not supported":                    {"sasl.mechanism=NTLM"},
		"sasl.jaas.config: is required":            {"sasl.mechanism=PLAIN"},
		"sasl.jaas.config: line 1":                 login("PLAIN", `password="hunter`),
		"lacks a username":                         login("SCRAM-SHA-256", "password=hunter"),
		"module a.Krb5LoginModule is not":          {"sasl.mechanism=PLAIN", jaasKey + "=a.Krb5LoginModule required p=hunter;"},
		"a.Handler is not supported":               login("OAUTHBEARER", client, at, "sasl.login.callback.handler.class=a.Handler"),
		"b.Handler is not supported":               login("PLAIN", "", "sasl.client.callback.handler.class=b.Handler"),
		"sasl.login.class: is not supported":       login("OAUTHBEARER", client, at, "sasl.login.class=a.Login"),
		"Assertions are not signed":                login("OAUTHBEARER", client, at, "sasl.oauthbearer.jwt.retriever.class="+kafkaOAuth+"JwtBearerJwtRetriever"),
		"unsecured tokens":                         login("OAUTHBEARER", "unsecuredLoginStringClaim_sub=a"),
		"write https://":                           login("OAUTHBEARER", client, endpointKey+"=a:hunter@host"),
		"id or secret":                             login("OAUTHBEARER", "clientId=a", at),
		"SASL extension":                           login("OAUTHBEARER", client+"extension_auth=hunter", at),
		"does not hold a JWT":                      login("OAUTHBEARER", "", endpointKey+"=file:"+write(t, "hunter.hunter.hunter")),
		"for the token endpoint: ssl.truststore":   login("OAUTHBEARER", client+"ssl.truststore.location=absent", at),
		"oauth.refresh.token is not supported":     login("OAUTHBEARER", "oauth.refresh.token=hunter", strimzi),
		"lacks oauth.token.endpoint.uri":           login("OAUTHBEARER", "", strimzi),
		"only one of awsRoleAccessKeyId":           login("AWS_MSK_IAM", "awsRoleSecretAccessKey=hunter"),
		"ssl.truststore.location: cannot be read:": login("AWS_MSK_IAM", "", "ssl.truststore.location=absent"),
	} {
		if _, err := read(settings...); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hunter") {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}
