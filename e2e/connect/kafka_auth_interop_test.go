//go:build interop

package connect

import (
	"bytes"
	"context"
	"crypto"
	"crypto/rand"
	"crypto/rsa"
	"crypto/sha256"
	"encoding/base64"
	"encoding/pem"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/tailrace-cdc/tailrace/e2e/internal/fixture"
	"github.com/tailrace-cdc/tailrace/e2e/internal/peer"
	"github.com/tailrace-cdc/tailrace/e2e/internal/rig"
	"github.com/tailrace-cdc/tailrace/internal/kafka"
	"github.com/tailrace-cdc/tailrace/internal/kafka/auth"
	"github.com/tailrace-cdc/tailrace/internal/properties"
)

// issuer is an OAuth server. The tokens of its client "brief" last for seconds.
type issuer struct {
	*httptest.Server
	key   *rsa.PrivateKey
	brief atomic.Int32 // how many of those it has made
}

func startIssuer(t *testing.T) *issuer {
	key, err := rsa.GenerateKey(rand.Reader, 2048)
	if err != nil {
		t.Fatal(err)
	}
	i := &issuer{key: key}
	i.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		switch id, secret, _ := r.BasicAuth(); {
		case r.URL.Path == "/jwks":
			fmt.Fprintf(w, `{"keys":[{"kty":"RSA","kid":"k","use":"sig","alg":"RS256","e":"AQAB","n":%q}]}`, base64.RawURLEncoding.EncodeToString(key.N.Bytes()))
		case secret != "client-secret" || r.FormValue("grant_type") != "client_credentials":
			w.WriteHeader(http.StatusUnauthorized)
			fmt.Fprint(w, `{"error":"invalid_client"}`)
		case id == "brief":
			i.brief.Add(1)
			fmt.Fprintf(w, `{"access_token":%q}`, i.token(peer.KafkaAudience, 5*time.Second))
		default:
			fmt.Fprintf(w, `{"access_token":%q,"expires_in":3600}`, i.token(peer.KafkaAudience, time.Hour))
		}
	}))
	t.Cleanup(i.Close)
	return i
}

func (i *issuer) token(audience string, life time.Duration) string {
	encode, now := base64.RawURLEncoding.EncodeToString, time.Now()
	signed := encode([]byte(`{"alg":"RS256","kid":"k"}`)) + "." +
		encode(fmt.Appendf(nil, `{"sub":"app","iss":%q,"aud":%q,"iat":%d,"exp":%d}`, i.URL, audience, now.Unix(), now.Add(life).Unix()))
	sum := sha256.Sum256([]byte(signed))
	signature, _ := rsa.SignPKCS1v15(nil, i.key, crypto.SHA256, sum[:])
	return signed + "." + encode(signature)
}

// dialWith signs in with properties, each key=value, of which the later ones win.
func dialWith(t *testing.T, seeds string, settings []string, opts ...kgo.Opt) (*kgo.Client, error) {
	t.Helper()
	set := properties.Set{}
	for _, p := range settings {
		key, value, _ := strings.Cut(p, "=")
		set[key] = value
	}
	var report properties.Report
	cluster := auth.Read(set.Section(&report), strings.Split(seeds, ","))
	if report.Errors != nil || report.Warnings != nil {
		t.Fatal(report)
	}
	client, err := cluster.Dial(t.Context(), opts...)
	if err == nil {
		t.Cleanup(client.Close)
	}
	return client, err
}

// echoThrough returns a function that writes a record and reads it back.
func echoThrough(t *testing.T, address string, settings []string) func() {
	t.Helper()
	client, err := dialWith(t, address, settings, kgo.RecordPartitioner(kgo.ManualPartitioner()), kgo.FetchMaxWait(200*time.Millisecond))
	if err != nil {
		t.Fatal(err)
	}
	ctx, cancel := context.WithTimeout(t.Context(), rig.Patience)
	t.Cleanup(cancel)
	topic := rig.UniqueName()
	if _, err := kafka.EnsureTopic(ctx, client, kafka.Topic{Name: topic, Partitions: 1}); err != nil {
		t.Fatal(err)
	}
	client.AddConsumeTopics(topic)
	return func() {
		t.Helper()
		value := rand.Text()
		if _, err := kafka.ProduceSync(ctx, client, &kgo.Record{Topic: topic, Value: []byte(value)}); err != nil {
			t.Fatal(err)
		}
		fetches := client.PollFetches(ctx)
		if records := fetches.Records(); len(records) != 1 || string(records[0].Value) != value {
			t.Fatalf("read %d records: %v", len(records), fetches.Err())
		}
	}
}

func TestSignInToRealKafka(t *testing.T) {
	t.Parallel()
	stores, err := filepath.Abs("../../internal/keystore/testdata") // made by keytool and openssl
	if err != nil {
		t.Fatal(err)
	}
	file := func(content string) string {
		path := filepath.Join(t.TempDir(), "file")
		if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
		return path
	}
	server, err := os.ReadFile(stores + "/server.pem")
	if err != nil {
		t.Fatal(err)
	}
	chain := string(server[:bytes.LastIndex(server, []byte("-----BEGIN"))]) // it has the authority twice, which Java refuses
	oauth := startIssuer(t)
	cluster, err := peer.StartSecureKafka(t.Context(), file(chain), stores+"/ca.pem", oauth.URL)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = cluster.Stop() })

	over := func(protocol string, settings ...[]string) []string {
		return append([]string{"security.protocol=" + protocol, "ssl.truststore.location=" + stores + "/ca.pem"}, slices.Concat(settings...)...)
	}
	keys := func(trust, identity string, more ...string) []string {
		return append(more, "ssl.truststore.location="+stores+"/"+trust, "ssl.truststore.password=store-secret",
			"ssl.keystore.location="+stores+"/"+identity, "ssl.keystore.password=store-secret")
	}
	login := func(mechanism, module, options string, more ...string) []string {
		return append(more, "sasl.mechanism="+mechanism, "sasl.jaas.config=org.apache.kafka.common.security."+module+" required "+options+";")
	}
	const alice, mallory = `username="` + peer.KafkaUser + `" password="` + peer.KafkaPassword + `"`, `username="` + peer.KafkaUser + `" password="wrong-secret"`
	plain := login("PLAIN", "plain.PlainLoginModule", alice)
	scram := func(bits, options string) []string {
		return login("SCRAM-SHA-"+bits, "scram.ScramLoginModule", options)
	}
	bearer := func(url, options string, more ...string) []string {
		return login("OAUTHBEARER", "oauthbearer.OAuthBearerLoginModule", options, append(more, "sasl.oauthbearer.token.endpoint.url="+url)...)
	}
	const app = `clientId="app" clientSecret="client-secret"`
	const keyPassword = "ssl.key.password=key-secret"

	for name, c := range map[string]struct {
		protocol   string
		properties []string
	}{
		"PEM":                {"SSL", keys("ca.pem", "client-encrypted.pem", keyPassword)},
		"JKS":                {"SSL", keys("trust.jks", "client.jks", keyPassword)},
		"PKCS12 and TLS 1.2": {"SSL", keys("trust.p12", "client.p12", "ssl.enabled.protocols=TLSv1.2")},
		"one store for both": {"SSL", keys("client.p12", "client.p12")},
		"PLAIN":              {"SASL_SSL", plain},
		"PLAIN in plaintext": {"SASL_PLAINTEXT", plain},
		"SCRAM-SHA-256":      {"SASL_SSL", scram("256", alice)},
		"SCRAM-SHA-512":      {"SASL_PLAINTEXT", scram("512", alice)},
		"OAuth by options":   {"SASL_SSL", bearer(oauth.URL, app+` scope="a b" extension_logicalCluster="lkc-1"`)},
		"OAuth by properties": {"SASL_PLAINTEXT", bearer(oauth.URL, "",
			"sasl.oauthbearer.client.credentials.client.id=app", "sasl.oauthbearer.client.credentials.client.secret=client-secret")},
		"OAuth by file": {"SASL_SSL", bearer("file://"+file(oauth.token(peer.KafkaAudience, time.Hour)+"\n"), "")},
		"OAuth as Strimzi has it": {"SASL_SSL", bearer("", `oauth.client.id=app oauth.client.secret="client-secret" oauth.token.endpoint.uri="`+oauth.URL+`"`,
			"sasl.login.callback.handler.class=io.strimzi.kafka.oauth.client.JaasClientOauthLoginCallbackHandler")},
	} {
		t.Run(name, func(t *testing.T) { echoThrough(t, cluster.Listeners[c.protocol], over(c.protocol, c.properties))() })
	}

	t.Run("delegation token", func(t *testing.T) {
		owner, err := dialWith(t, cluster.Listeners["SASL_SSL"], over("SASL_SSL", plain))
		if err != nil {
			t.Fatal(err)
		}
		token, err := kadm.NewClient(owner).CreateDelegationToken(t.Context(), kadm.CreateDelegationToken{MaxLifetime: time.Hour})
		if err != nil {
			t.Fatal(err)
		}
		settings := over("SASL_SSL", scram("512", fmt.Sprintf("username=%q password=%q tokenauth=true", token.TokenID, base64.StdEncoding.EncodeToString(token.HMAC))))
		rig.Eventually(t, func() error { // the broker learns of it from the controller
			_, err := dialWith(t, cluster.Listeners["SASL_SSL"], settings)
			return err
		})
	})

	t.Run("a session outlives its token", func(t *testing.T) {
		echo := echoThrough(t, cluster.Listeners["SASL_SSL"], over("SASL_SSL", bearer(oauth.URL, `clientId="brief" clientSecret="client-secret"`)))
		for end := time.Now().Add(6 * time.Second); time.Now().Before(end); time.Sleep(100 * time.Millisecond) {
			echo()
		}
		if made := oauth.brief.Load(); made < 2 {
			t.Errorf("%d tokens were made", made)
		}
	})

	t.Run("the binary", func(t *testing.T) {
		secure := cluster.Listeners["SASL_SSL"]
		c := rig.NewCapture(t, rig.NewSource(t, fixture.OneTable), cluster.Address, rig.UniqueName(),
			"signal.enabled.channels=kafka", "signal.kafka.bootstrap.servers="+secure).Tailrace()
		c.Worker["bootstrap.servers"] = secure
		for _, p := range over("SASL_SSL", scram("512", alice)) {
			key, value, _ := strings.Cut(p, "=")
			c.Worker[key], c.Worker["producer."+key], c.Config["signal.consumer."+key] = value, value, value
		}
		c.SendSignal(`{"type": "log", "data": {"message": "through the secured port"}}`)
		output := c.Start().AwaitOutput("through the secured port")
		c.CatchUp()
		if records := c.Records(".public.t"); len(records) != 2 || strings.Contains(output, peer.KafkaPassword) {
			t.Errorf("%d records, and the log:\n%s", len(records), output)
		}
		c.Stop()
	})

	stranger := httptest.NewTLSServer(nil)
	stranger.Close()
	wrongCA := []string{"ssl.truststore.location=" + file(string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: stranger.Certificate().Raw})))}
	at := cluster.Listeners
	for name, c := range map[string]struct {
		seeds      string
		properties []string
		want       string
		mayPass    bool
	}{
		"wrong PLAIN password":   {seeds: at["SASL_SSL"], properties: over("SASL_SSL", login("PLAIN", "plain.PlainLoginModule", mallory)), want: "check the credentials in sasl.jaas.config"},
		"wrong SCRAM password":   {seeds: at["SASL_SSL"], properties: over("SASL_SSL", scram("512", mallory)), want: "check the credentials in sasl.jaas.config"},
		"and a seed that's down": {seeds: at["SASL_SSL"] + "," + fixture.ClosedAddress(t), properties: over("SASL_SSL", scram("512", mallory)), want: "refuses authentication"},
		"wrong client secret":    {seeds: at["SASL_SSL"], properties: over("SASL_SSL", bearer(oauth.URL, `clientId=app clientSecret="wrong-secret"`)), want: "401 Unauthorized (invalid_client)"},
		"token for another":      {seeds: at["SASL_SSL"], properties: over("SASL_SSL", bearer("file:"+file(oauth.token("other", time.Hour)), "")), want: "invalid_token"},
		"token endpoint down":    {seeds: at["SASL_SSL"], properties: over("SASL_SSL", bearer("http://"+fixture.ClosedAddress(t), app)), want: "token endpoint", mayPass: true},
		"mechanism not offered":  {seeds: at["SASL_PLAINTEXT"], properties: over("SASL_PLAINTEXT", scram("256", alice)), want: "does not offer SCRAM-SHA-256"},
		"wrong CA":               {seeds: at["SASL_SSL"], properties: over("SASL_SSL", plain, wrongCA), want: "check ssl.truststore.location"},
		"no client certificate":  {seeds: at["SSL"], properties: over("SSL"), want: "check ssl.keystore.location"},
		"nor one in TLS 1.2":     {seeds: at["SSL"], properties: over("SSL", []string{"ssl.enabled.protocols=TLSv1.2"}), want: "check ssl.keystore.location"},
		"TLS to plaintext":       {seeds: at["PLAINTEXT"], properties: over("SSL"), want: "listens in plaintext"},
		"TLS to SASL_PLAINTEXT":  {seeds: at["SASL_PLAINTEXT"], properties: over("SASL_SSL", plain), want: "listens in plaintext"},
		"plaintext to TLS":       {seeds: at["SASL_SSL"], properties: over("SASL_PLAINTEXT", plain), want: "listens with TLS"},
		"no SASL":                {seeds: at["SASL_SSL"], properties: over("SSL"), want: "does not authenticate"},
		"SASL unasked":           {seeds: at["PLAINTEXT"], properties: over("SASL_PLAINTEXT", plain), want: "accepts no SASL"},
	} {
		t.Run(name, func(t *testing.T) {
			_, err := dialWith(t, c.seeds, c.properties)
			if err == nil || !strings.Contains(err.Error(), c.want) || errors.Is(err, kafka.ErrUnreachable) != c.mayPass || strings.Contains(err.Error(), "-secret") {
				t.Errorf("got %v, want %s", err, c.want)
			}
			t.Log(err)
		})
	}
}
