package converter

import (
	"crypto/tls"
	"encoding/base64"
	"net/http"
	"slices"
	"strings"
	"unicode"

	"github.com/tailrace-cdc/tailrace/internal/keystore"
	"github.com/tailrace-cdc/tailrace/internal/properties"
	"github.com/tailrace-cdc/tailrace/schemas/registry"
)

const (
	clientPrefix = "schema.registry"
	headerPrefix = "request.header."
	useProxyEnv  = "Set HTTPS_PROXY or HTTP_PROXY in the environment instead."
)

var registryDefinitions = properties.Definitions{
	{Name: "schema.registry.url", Kind: properties.Secret, Required: true, Note: "A list of URLs, which are tried in order."},
	{Name: "normalize.schemas", Kind: properties.Bool, Default: "false"},
	withPrefixedAlias(properties.Definition{
		Name: "basic.auth.credentials.source", Default: "URL", Choices: []string{"URL", "USER_INFO"},
		Unsupported: []string{"SASL_INHERIT"}, Note: "For SASL_INHERIT, choose USER_INFO and set basic.auth.user.info.",
	}),
	withPrefixedAlias(properties.Definition{Name: "basic.auth.user.info", Kind: properties.Secret}),
	withPrefixedAlias(properties.Definition{
		Name: "bearer.auth.credentials.source", Choices: []string{"STATIC_TOKEN"},
		Unsupported: []string{"OAUTHBEARER", "SASL_OAUTHBEARER_INHERIT", "CUSTOM"}, Note: "Use a static token or basic authentication.",
	}),
	withPrefixedAlias(properties.Definition{Name: "bearer.auth.token", Kind: properties.Secret}),
	{Name: "bearer.auth.logical.cluster"},
	{Name: "bearer.auth.identity.pool.id"},
	{Name: headerPrefix + "*", Kind: properties.Secret},
	{Name: clientPrefix + ".ssl.*", Kind: properties.Secret, Note: "TLS settings, named as for a Kafka client."},
	{Name: "ssl.*", Kind: properties.Secret, Note: "Used only if no key starts with schema.registry.ssl."},
	{Name: "http.read.timeout.ms", Kind: properties.Int, Default: "60000", Note: "The timeout of a whole request."},
	{Name: "http.connect.timeout.ms", Support: properties.Ignored},
	{Name: "max.retries", Support: properties.Ignored, Note: "The worker retries failed requests itself."},
	{Name: "proxy.host", Support: properties.Rejected, Note: useProxyEnv},
	{Name: clientPrefix + ".proxy.host", Support: properties.Rejected, Note: useProxyEnv},
}

// withPrefixedAlias lets an option also be named with the prefix schema.registry, as Confluent's client does.
func withPrefixedAlias(d properties.Definition) properties.Definition {
	d.Aliases = []string{clientPrefix + "." + d.Name}
	return d
}

func newRegistry(settings properties.Values) *registry.Client {
	client, err := registry.New(registry.Config{
		URLs:      strings.FieldsFunc(settings.Text("schema.registry.url"), func(r rune) bool { return r == ',' || unicode.IsSpace(r) }),
		Header:    registryHeader(settings),
		TLS:       registryTLS(settings),
		Timeout:   settings.Millis("http.read.timeout.ms"),
		Normalize: settings.Bool("normalize.schemas"),
	})
	if err != nil {
		settings.Fail("schema.registry.url", "%w", err)
	}
	return client
}

func registryTLS(settings properties.Values) *tls.Config {
	prefixed := settings.Under(clientPrefix)
	if slices.ContainsFunc(prefixed.Names(), func(name string) bool { return strings.HasPrefix(name, "ssl.") }) {
		return keystore.TLS(prefixed)
	}
	return keystore.TLS(settings.Section)
}

// registryHeader returns the HTTP headers of each request to the registry, including its credentials.
func registryHeader(settings properties.Values) http.Header {
	header := http.Header{}
	set := func(name, prefix, key string) {
		value := strings.TrimSpace(settings.Text(key))
		if strings.ContainsFunc(value, unicode.IsControl) {
			settings.Fail(key, "holds a line break or another control character").WithFix("remove it")
		} else if value != "" {
			header.Set(name, prefix+value)
		}
	}
	set("target-sr-cluster", "", "bearer.auth.logical.cluster")
	set("Confluent-Identity-Pool-Id", "", "bearer.auth.identity.pool.id")
	set("Authorization", "Bearer ", "bearer.auth.token")
	if header.Get("Authorization") == "" && settings.Has("bearer.auth.credentials.source") {
		settings.Fail("bearer.auth.token", "is required with STATIC_TOKEN").WithFix("set it")
	}

	userInfo := strings.TrimSpace(settings.Text("basic.auth.user.info"))
	switch {
	case settings.Text("basic.auth.credentials.source") != "USER_INFO":
		if userInfo != "" {
			settings.Warn("basic.auth.user.info", "is not used").
				WithFix("to use it, set %s=USER_INFO", settings.Key("basic.auth.credentials.source"))
		}
	case !strings.Contains(userInfo, ":"):
		settings.Fail("basic.auth.user.info", "is required with USER_INFO").WithFix("write USER:PASSWORD")
	case header.Get("Authorization") != "":
		settings.Fail("bearer.auth.token", "is set together with basic authentication").WithFix("remove one of them")
	default:
		header.Set("Authorization", "Basic "+base64.StdEncoding.EncodeToString([]byte(userInfo)))
	}

	for _, key := range settings.Family(headerPrefix + "*") {
		set(strings.TrimPrefix(key, headerPrefix), "", key)
	}
	return header
}
