package keystore

import (
	"crypto/tls"
	"slices"

	"github.com/tailrace-cdc/tailrace/internal/properties"
)

// ServerDefinitions are the properties that ServerTLS reads beside Definitions.
var ServerDefinitions = properties.Definitions{
	{Name: "ssl.client.auth", Default: "none", Choices: []string{"none", "requested", "required"}, Note: "Unless it is none, a trust store must be given."},
}

// ServerTLS builds the TLS config of a listener, which requires a key store.
func ServerTLS(config properties.Section) *tls.Config {
	settings := config.Read(slices.Concat(Definitions, ServerDefinitions))
	c := &tls.Config{Certificates: identity(settings)}
	limitVersions(c, settings)
	limitCiphers(c, settings)
	if settings.Text("ssl.keystore.location")+settings.Text("ssl.keystore.key") == "" {
		settings.Fail("ssl.keystore.location", "is required for an HTTPS listener").WithFix("name a store with its key and certificate")
	}
	switch settings.Text("ssl.client.auth") {
	case "none":
		return c
	case "requested":
		c.ClientAuth = tls.VerifyClientCertIfGiven
	default:
		c.ClientAuth = tls.RequireAndVerifyClientCert
	}
	if c.ClientCAs = roots(settings); c.ClientCAs == nil {
		// The system's roots would let in anyone who has a public certificate.
		c.ClientCAs = pool(nil)
		settings.Fail("ssl.truststore.location", "is required by %s", settings.Key("ssl.client.auth")).
			WithFix("name a store with the authority that signs the clients' certificates")
	}
	return c
}
