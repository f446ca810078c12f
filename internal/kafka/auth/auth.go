// Package auth reads a Java Kafka client's TLS and SASL properties. Its errors never show a password or a token.
package auth

import (
	"cmp"
	"slices"
	"strings"

	"github.com/twmb/franz-go/pkg/sasl"
	"github.com/twmb/franz-go/pkg/sasl/plain"
	"github.com/twmb/franz-go/pkg/sasl/scram"

	"github.com/tailrace-cdc/tailrace/internal/kafka"
	"github.com/tailrace-cdc/tailrace/internal/kafka/auth/jaas"
	"github.com/tailrace-cdc/tailrace/internal/keystore"
	"github.com/tailrace-cdc/tailrace/internal/properties"
)

const (
	plainModule = "org.apache.kafka.common.security.plain.PlainLoginModule"
	scramModule = "org.apache.kafka.common.security.scram.ScramLoginModule"
)

// modules are the login modules that each mechanism accepts. In Java, the PLAIN and SCRAM modules are interchangeable,
// and configs rely on that.
var modules = map[string][]string{
	"PLAIN":         {plainModule, scramModule},
	"SCRAM-SHA-256": {scramModule, plainModule},
	"SCRAM-SHA-512": {scramModule, plainModule},
	"OAUTHBEARER":   {kafkaOAuth + "OAuthBearerLoginModule"},
	"AWS_MSK_IAM":   {awsIAM + "IAMLoginModule"},
}

// handlers are the Java callback handlers that this package implements.
var handlers = []string{
	"org.apache.kafka.common.security.authenticator.SaslClientCallbackHandler",
	kafkaOAuth + "OAuthBearerLoginCallbackHandler",
	kafkaOAuth + "secured.OAuthBearerLoginCallbackHandler", // before Kafka 4
	kafkaOAuth + "internals.OAuthBearerSaslClientCallbackHandler",
	awsIAM + "IAMClientCallbackHandler", iamBearer, strimziBearer,
}

// Read returns the cluster that a section describes. It reads the files that the section names, and does not use the
// network. Problems go to the section's report.
func Read(section properties.Section, seeds []string) kafka.Cluster {
	v := section.Read(saslDefinitions)
	cluster := kafka.Cluster{Seeds: seeds}
	protocol := v.Text("security.protocol")
	if strings.HasSuffix(protocol, "SSL") {
		cluster.TLS = keystore.TLS(section)
	}
	if strings.HasPrefix(protocol, "SASL") {
		cluster.SASL = mechanism(v)
	} else if v.Text(jaasKey) != "" {
		v.Warn(jaasKey, "is ignored, since %s is %s", v.Key("security.protocol"), protocol).WithFix("make that SASL_SSL to authenticate")
	}
	return cluster
}

// mechanism returns the configured SASL mechanism. It returns nil only after it has reported an error.
func mechanism(v properties.Values) sasl.Mechanism {
	name := strings.ToUpper(cmp.Or(v.Text("sasl.mechanism"), "GSSAPI"))
	if modules[name] == nil {
		what := name
		if name == "GSSAPI" {
			what = "GSSAPI (Kerberos), which is Kafka's default,"
		}
		v.Fail("sasl.mechanism", "%.80s is not supported", what).
			WithFix("choose from PLAIN, SCRAM-SHA-256, SCRAM-SHA-512, OAUTHBEARER, AWS_MSK_IAM, or use a client certificate")
		return nil
	}
	handler, known := callbackHandler(v)
	options, found := loginOptions(v, modules[name])
	switch {
	case !known || !found:
		return nil
	case name == "AWS_MSK_IAM":
		return readIAM(v, options).signed()
	case name == "OAUTHBEARER" && handler == iamBearer:
		return readIAM(v, options).bearer()
	case name == "OAUTHBEARER" && handler == strimziBearer:
		return strimziGrant(v, options).mechanism(v)
	case name == "OAUTHBEARER":
		return kafkaGrant(v, options).mechanism(v)
	default:
		return password(v, name, options)
	}
}

// callbackHandler returns the login callback handler, or else the client callback handler.
func callbackHandler(v properties.Values) (handler string, known bool) {
	known = true
	for _, key := range []string{"sasl.login.callback.handler.class", "sasl.client.callback.handler.class"} {
		class := v.Text(key)
		if class != "" && !slices.Contains(handlers, class) {
			known = false
			v.Fail(key, "%.200s is not supported, since Java classes cannot be loaded", class).
				WithFix("remove it, and give the credentials in %s or a token as a file: URL in %s", v.Key(jaasKey), v.Key(endpointKey))
		}
		handler = cmp.Or(handler, class)
	}
	return handler, known
}

// loginOptions returns the options of the login module, which must be of one of the classes.
func loginOptions(v properties.Values, classes []string) (options map[string]string, ok bool) {
	var module jaas.Module
	var err error
	found := true
	if text := strings.TrimSpace(v.Text(jaasKey)); text != "" {
		module, err = jaas.Parse(text)
	} else {
		module, found, err = jaas.FromFile("KafkaClient")
	}
	switch {
	case err != nil:
		v.Fail(jaasKey, "%w", err)
	case !found:
		v.Fail(jaasKey, "is required for SASL").
			WithFix("set it to %s required, its options and a semicolon, "+
				"or name a JAAS file with a KafkaClient entry by -Djava.security.auth.login.config in KAFKA_OPTS", classes[0])
	case !slices.Contains(classes, module.Class):
		v.Fail(jaasKey, "the login module %.200s is not supported for this %s", module.Class, v.Key("sasl.mechanism")).
			WithFix("use %s", classes[0])
	default:
		return module.Options, true
	}
	return nil, false
}

func password(v properties.Values, name string, options map[string]string) sasl.Mechanism {
	auth := scram.Auth{User: options["username"], Pass: options["password"], IsToken: strings.EqualFold(options["tokenauth"], "true")}
	if auth.User == "" || auth.Pass == "" {
		v.Fail(jaasKey, "lacks a username or a password, which %s needs", name).WithFix(`add username="..." password="..."`)
	}
	switch name {
	case "PLAIN":
		return plain.Auth{User: auth.User, Pass: auth.Pass}.AsMechanism()
	case "SCRAM-SHA-256":
		return auth.AsSha256Mechanism()
	default:
		return auth.AsSha512Mechanism()
	}
}
