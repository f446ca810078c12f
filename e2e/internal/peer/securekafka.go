package peer

import (
	"context"
	"fmt"
	"strings"

	"github.com/tailrace-cdc/tailrace/internal/testserver/child"
)

// The one user of a SecureKafka, for PLAIN and SCRAM, and the audience of its tokens.
const (
	KafkaUser     = "alice"
	KafkaPassword = "alice-secret"
	KafkaAudience = "kafka"
)

// securityProperties follow brokerProperties.
const securityProperties = `
listener.security.protocol.map=CONTROLLER:PLAINTEXT,PLAINTEXT:PLAINTEXT,SSL:SSL,SASL_SSL:SASL_SSL,SASL_PLAINTEXT:SASL_PLAINTEXT
ssl.keystore.type=PEM
ssl.keystore.location=%s
ssl.truststore.type=PEM
ssl.truststore.location=%s
listener.name.ssl.ssl.client.auth=required
listener.name.sasl_ssl.sasl.enabled.mechanisms=PLAIN,SCRAM-SHA-256,SCRAM-SHA-512,OAUTHBEARER
listener.name.sasl_plaintext.sasl.enabled.mechanisms=PLAIN,SCRAM-SHA-512,OAUTHBEARER
sasl.oauthbearer.jwks.endpoint.url=%s
sasl.oauthbearer.expected.issuer=%s
sasl.oauthbearer.expected.audience=` + KafkaAudience + `
connections.max.reauth.ms=3600000
delegation.token.secret.key=guards-nothing
`

const saslProperties = `
listener.name.NAME.plain.sasl.jaas.config=org.apache.kafka.common.security.plain.PlainLoginModule required user_` + KafkaUser + `="` + KafkaPassword + `";
listener.name.NAME.scram-sha-256.sasl.jaas.config=org.apache.kafka.common.security.scram.ScramLoginModule required;
listener.name.NAME.scram-sha-512.sasl.jaas.config=org.apache.kafka.common.security.scram.ScramLoginModule required;
listener.name.NAME.oauthbearer.sasl.jaas.config=org.apache.kafka.common.security.oauthbearer.OAuthBearerLoginModule required;
listener.name.NAME.oauthbearer.sasl.server.callback.handler.class=org.apache.kafka.common.security.oauthbearer.OAuthBearerValidatorCallbackHandler
`

// SecureKafka is a broker with a listener for each security.protocol. That of
// SSL demands a client certificate, and that of SASL_PLAINTEXT lacks SCRAM-SHA-256.
type SecureKafka struct {
	*Server
	// Listeners are the addresses, by protocol.
	Listeners map[string]string
}

// StartSecureKafka starts Apache Kafka with its key and its authority in PEM files.
// It takes the tokens of an issuer, whose keys are at that URL and /jwks.
func StartSecureKafka(ctx context.Context, keystore, truststore, issuer string) (*SecureKafka, error) {
	s, err := newServer(ctx, "secure-kafka")
	if err != nil {
		return nil, err
	}
	const user = "=[name=" + KafkaUser + ",password=" + KafkaPassword + "]"
	jwks := issuer + "/jwks"
	extra := kafkaExtras{
		properties: fmt.Sprintf(securityProperties, keystore, truststore, jwks, issuer) +
			strings.ReplaceAll(saslProperties, "NAME", "sasl_ssl") + strings.ReplaceAll(saslProperties, "NAME", "sasl_plaintext"),
		format: []string{"--add-scram", "SCRAM-SHA-256" + user, "--add-scram", "SCRAM-SHA-512" + user},
		java:   []string{"-Dorg.slf4j.simpleLogger.defaultLogLevel=warn", "-Dorg.apache.kafka.sasl.oauthbearer.allowed.urls=" + jwks},
	}
	k := &SecureKafka{Server: s, Listeners: map[string]string{"PLAINTEXT": s.Address}}
	for _, protocol := range []string{"SSL", "SASL_SSL", "SASL_PLAINTEXT"} {
		port, err := child.FreePort(ctx)
		if err != nil {
			return nil, err
		}
		k.Listeners[protocol] = fmt.Sprintf("127.0.0.1:%d", port)
		extra.listeners += "," + protocol + "://" + k.Listeners[protocol]
		extra.ports = append(extra.ports, port)
	}
	return k, s.startKafka(ctx, extra)
}
