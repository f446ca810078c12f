package rest

import (
	"cmp"
	"crypto/tls"
	"net"
	"net/netip"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/tailrace-cdc/tailrace/internal/keystore"
	"github.com/tailrace-cdc/tailrace/internal/properties"
)

const loopback = "127.0.0.1"

// Definitions are the worker's properties that ReadConfig reads, apart from the ssl.* keys that its Kafka client
// shares.
var Definitions = slices.Concat(properties.Definitions{
	{Name: "listeners", Kind: properties.List, Note: "The default is `http://127.0.0.1:8083`. If the worker advertises another host, it listens on port 8083 of every interface."},
	{Name: "listeners.https.*", Note: "The `ssl.*` settings of the API. If none is set, the `ssl.*` settings without a prefix are used."},
	{Name: "admin.listeners", Kind: properties.List},
	{Name: "admin.listeners.https.*"},
	{Name: "rest.host.name", Note: "If `listeners` is not set, the worker listens on this host and `rest.port`."},
	{Name: "rest.port", Kind: properties.Int, Default: "8083"},
	{Name: "rest.advertised.host.name"},
	{Name: "rest.advertised.port", Kind: properties.Int},
	{Name: "rest.advertised.listener", Choices: []string{"http", "https"}},
	{Name: "rest.extension.classes", Kind: properties.List, Note: "BasicAuthSecurityRestExtension is supported. Debezium's extension is skipped with a warning."},
	{Name: "access.control.allow.origin", Kind: properties.List, Note: "The origins whose pages may use the API."},
	{Name: "access.control.allow.methods", Kind: properties.List, Default: "GET,POST,HEAD"},
	{Name: "response.http.headers.config", Support: properties.Ignored},
}, keystore.ServerDefinitions)

// Config says how the API is served.
type Config struct {
	listeners []listener
	// advertised is the address that other workers are given. An empty host or port means that of the listener.
	advertised struct {
		listener   int
		host, port string
	}
	// clientTLS is used for requests to other workers.
	clientTLS *tls.Config
	// users is nil if the API asks for no password.
	users            users
	origins, methods []string
}

type listener struct {
	host, port string
	tls        *tls.Config // nil for plain HTTP
	api, admin bool
}

func (l listener) scheme() string {
	if l.tls != nil {
		return "https"
	}
	return "http"
}

// ReadConfig validates a worker's properties. It opens no port.
func ReadConfig(v properties.Values) *Config {
	c := &Config{users: readUsers(v), origins: v.List("access.control.allow.origin"), methods: v.List("access.control.allow.methods")}
	c.advertised.host = strings.Trim(v.Text("rest.advertised.host.name"), "[]")
	c.advertised.port = v.Text("rest.advertised.port")

	addresses := v.List("listeners")
	if addresses == nil {
		host := v.Text("rest.host.name")
		if host == "" && isLoopback(cmp.Or(c.advertised.host, loopback)) {
			host = cmp.Or(c.advertised.host, loopback)
		}
		addresses = []string{"http://" + net.JoinHostPort(host, v.Text("rest.port"))}
	}
	for _, address := range addresses {
		l := readListener(v, "listeners", address)
		l.api, l.admin = true, !v.Has("admin.listeners")
		c.listeners = append(c.listeners, l)
	}
	// As in Connect, plain HTTP is advertised if there is a choice.
	scheme := v.Text("rest.advertised.listener")
	c.advertised.listener = slices.IndexFunc(c.listeners, func(l listener) bool { return l.scheme() == cmp.Or(scheme, "http") })
	if c.advertised.listener < 0 && scheme != "" {
		v.Fail("rest.advertised.listener", "is %s, and no listener is", scheme).WithFix("add one to listeners")
	}
	if c.advertised.listener = max(c.advertised.listener, 0); c.listeners[c.advertised.listener].tls != nil {
		c.clientTLS = keystore.TLS(tlsSection(v, "listeners"))
	}
	for _, address := range v.List("admin.listeners") {
		l := readListener(v, "admin.listeners", address)
		l.admin = true
		c.listeners = append(c.listeners, l)
	}
	return c
}

func readListener(v properties.Values, name, address string) listener {
	u, err := url.Parse(address)
	if err != nil {
		u = new(url.URL)
	}
	l := listener{host: u.Hostname(), port: u.Port()}
	if _, err := strconv.ParseUint(l.port, 10, 16); err != nil || (u.Scheme != "http" && u.Scheme != "https") {
		v.Fail(name, "has %.200q", address).WithFix("write http://HOST:PORT or https://HOST:PORT")
	} else if u.Scheme == "https" {
		l.tls = keystore.ServerTLS(tlsSection(v, name))
	}
	return l
}

// tlsSection returns the section that has a listener's ssl.* keys. As in Connect, the keys under the listener's prefix
// are used if there are any, and otherwise the keys without a prefix.
func tlsSection(v properties.Values, name string) properties.Section {
	if own := v.Under(name + ".https"); own.Names() != nil {
		return own
	}
	return v.Section
}

func isLoopback(host string) bool {
	ip, _ := netip.ParseAddr(host)
	return ip.IsLoopback() || strings.EqualFold(host, "localhost")
}
