package auth

import (
	"slices"
	"strings"

	"github.com/tailrace-cdc/tailrace/internal/keystore"
	"github.com/tailrace-cdc/tailrace/internal/properties"
)

const (
	kafkaOAuth    = "org.apache.kafka.common.security.oauthbearer."
	awsIAM        = "software.amazon.msk.auth.iam."
	iamBearer     = awsIAM + "IAMOAuthBearerLoginCallbackHandler"
	strimziBearer = "io.strimzi.kafka.oauth.client.JaasClientOauthLoginCallbackHandler"

	jaasKey     = "sasl.jaas.config"
	endpointKey = "sasl.oauthbearer.token.endpoint.url"

	noClasses    = "Java classes cannot be loaded. Remove it."
	noAssertions = "Assertions are not signed. Use a client secret, or have another program keep a token in a file: URL."
)

// Definitions are the properties that Read reads.
var Definitions = slices.Concat(saslDefinitions, keystore.Definitions)

var saslDefinitions = append(properties.Definitions{
	{Name: "security.protocol", Default: "PLAINTEXT", Choices: strings.Fields("PLAINTEXT SSL SASL_PLAINTEXT SASL_SSL")},
	{Name: "sasl.mechanism", Default: "GSSAPI", Note: "PLAIN, SCRAM-SHA-256, SCRAM-SHA-512, OAUTHBEARER or AWS_MSK_IAM. GSSAPI (Kerberos) is not supported."},
	{Name: jaasKey, Kind: properties.Secret, Note: "Without it, the KafkaClient entry of the JAAS file is read."},
	{Name: "sasl.login.callback.handler.class", Note: "The supported classes are Kafka's and Strimzi's handlers for OAuth, and Amazon's for IAM."},
	{Name: "sasl.client.callback.handler.class", Note: "Kafka's own, or Amazon's for IAM."},
	{Name: "sasl.login.class", Support: properties.Rejected, Note: noClasses},
	{Name: "sasl.login.connect.timeout.ms", Kind: properties.Int, Default: "4000", Note: "A request for a token may take the sum of this and the read timeout."},
	{Name: "sasl.login.read.timeout.ms", Kind: properties.Int, Default: "4000"},
	{Name: endpointKey, Note: "An http, https or file URL."},
	{Name: "sasl.oauthbearer.client.credentials.client.id"},
	{Name: "sasl.oauthbearer.client.credentials.client.secret", Kind: properties.Secret},
	{Name: "sasl.oauthbearer.scope"},
	{Name: "sasl.oauthbearer.header.urlencode", Kind: properties.Bool, Default: "false"},
	{
		Name:        "sasl.oauthbearer.jwt.retriever.class",
		Choices:     []string{kafkaOAuth + "DefaultJwtRetriever", kafkaOAuth + "ClientCredentialsJwtRetriever", kafkaOAuth + "FileJwtRetriever"},
		Unsupported: []string{kafkaOAuth + "JwtBearerJwtRetriever"}, Note: noAssertions,
	},
	{Name: "sasl.oauthbearer.assertion.file", Support: properties.Rejected, Note: noAssertions},
	{Name: "sasl.oauthbearer.assertion.private.key.file", Support: properties.Rejected, Note: noAssertions},
	{Name: "sasl.login.refresh.*", Support: properties.Ignored, Note: "A token is replaced once four fifths of its life have passed."},
	{Name: "sasl.oauthbearer.*", Support: properties.Ignored, Note: "The broker validates tokens."},
}, properties.IgnoredKeys("sasl.login.retry.* sasl.kerberos.* security.providers")...)
