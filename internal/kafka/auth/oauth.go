package auth

import (
	"cmp"
	"context"
	"maps"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/twmb/franz-go/pkg/sasl"
	"github.com/twmb/franz-go/pkg/sasl/oauth"

	"github.com/tailrace-cdc/tailrace/internal/kafka/auth/jaas"
	"github.com/tailrace-cdc/tailrace/internal/properties"
)

// grant says how to get an OAuth token, whether it was configured with Kafka's options or Strimzi's.
type grant struct {
	// token is set if the config holds the token itself. Otherwise the token comes from url, and setting is the key
	// that gave url.
	token, url, setting         string
	id, secret, scope, audience string
	urlencode                   bool
	extensions                  map[string]string
	// stores are the ssl.* keys for the token endpoint. As in Java, they are separate from the brokers'.
	stores properties.Set
}

func kafkaGrant(v properties.Values, options map[string]string) grant {
	return grant{
		url: v.Text(endpointKey), setting: endpointKey,
		id:         cmp.Or(v.Text("sasl.oauthbearer.client.credentials.client.id"), options["clientId"]),
		secret:     cmp.Or(v.Text("sasl.oauthbearer.client.credentials.client.secret"), options["clientSecret"]),
		scope:      cmp.Or(v.Text("sasl.oauthbearer.scope"), options["scope"]),
		urlencode:  v.Bool("sasl.oauthbearer.header.urlencode"),
		extensions: under(options, "extension_"), stores: options,
	}
}

func strimziGrant(v properties.Values, options map[string]string) grant {
	o := under(options, "oauth.")
	for _, name := range []string{"refresh.token", "refresh.token.location", "password.grant.username", "client.assertion", "client.assertion.location"} {
		if o[name] != "" {
			v.Fail(jaasKey, "oauth.%s is not supported", name).WithFix("use oauth.client.secret or oauth.access.token.location")
		}
	}
	g := grant{
		token: o["access.token"], url: o["token.endpoint.uri"], setting: jaasKey,
		id: o["client.id"], secret: o["client.secret"], scope: o["scope"], audience: o["audience"],
		extensions: under(o, "sasl.extension."), stores: o,
	}
	if path := o["access.token.location"]; path != "" {
		g.url = "file:" + (&url.URL{Path: path}).EscapedPath()
	}
	if g.token+g.url == "" {
		v.Fail(jaasKey, "lacks oauth.token.endpoint.uri").WithFix("add it, or oauth.access.token.location")
	}
	return g
}

// under returns the options that have a prefix, without it.
func under(options map[string]string, prefix string) map[string]string {
	found := map[string]string{}
	for key, value := range options {
		if name, ok := strings.CutPrefix(key, prefix); ok {
			found[name] = value
		}
	}
	return found
}

// extension matches the SASL extensions that RFC 7628 allows, as name=value.
var extension = regexp.MustCompile(`^[A-Za-z]+=[ -~\t\r\n]+$`)

func (g grant) mechanism(v properties.Values) sasl.Mechanism {
	for _, name := range slices.Sorted(maps.Keys(g.extensions)) {
		if name == "auth" || !extension.MatchString(name+"="+g.extensions[name]) {
			v.Fail(jaasKey, "has a SASL extension that cannot be sent").
				WithFix("name it in letters, not auth, and give it a value in ASCII")
		}
	}
	token := g.source(v)
	if token == nil {
		return nil
	}
	return oauth.Oauth(func(ctx context.Context) (oauth.Auth, error) {
		text, err := token(ctx)
		return oauth.Auth{Token: text, Extensions: g.extensions}, err
	})
}

const allowedURLs = "org.apache.kafka.sasl.oauthbearer.allowed.urls"

// source returns the function that supplies tokens, or nil after it has reported an error.
func (g grant) source(v properties.Values) func(context.Context) (string, error) {
	if g.token != "" {
		return func(context.Context) (string, error) { return g.token, nil }
	}
	switch at, err := url.Parse(g.url); {
	case g.url == "":
		v.Fail(g.setting, "is required for OAUTHBEARER, since unsecured tokens are not made").WithFix("set it")
	case err != nil || at.Scheme != "file" && (at.Host == "" || at.Scheme != "http" && at.Scheme != "https"):
		v.Fail(g.setting, "does not give the token's URL").WithFix("write https://HOST/PATH or file:/PATH")
	case !allowed(g.url):
		v.Fail(g.setting, "gives a URL that is not among those of -D%s", allowedURLs).WithFix("add it there")
	case at.Scheme == "file":
		file := tokenFile{path: filePath(at), setting: v.Key(g.setting)}
		if _, err := file.read(context.Background()); err != nil {
			v.Fail(g.setting, "%w", err)
		}
		return file.read
	case g.id == "" || g.secret == "":
		v.Fail(jaasKey, "lacks the client's id or secret").
			WithFix(`add clientId="..." clientSecret="...", which Strimzi's handler calls oauth.client.id and oauth.client.secret`)
	default:
		return (&tokenCache{fetch: newEndpoint(v, g, at.Host).fetch}).get
	}
	return nil
}

// allowed reports whether a token URL may be used. If the worker lists allowed URLs, a connector is limited to them.
func allowed(address string) bool {
	list, given := jaas.SystemProperty(allowedURLs)
	return !given || slices.ContainsFunc(strings.Split(list, ","), func(item string) bool {
		item = strings.TrimSpace(item)
		return item == address || item == "*"
	})
}
