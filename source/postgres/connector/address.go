package connector

import (
	"crypto/tls"
	"net"
	"net/url"
	"strings"

	"github.com/jackc/pgx/v5"

	"github.com/tailrace-cdc/tailrace/internal/keystore"
	"github.com/tailrace-cdc/tailrace/internal/properties"
	"github.com/tailrace-cdc/tailrace/source/internal/access"
	"github.com/tailrace-cdc/tailrace/source/postgres/pg"
)

// readAddress builds the connection config from the database.* properties. It never returns nil.
func readAddress(v properties.Values, reach access.Access) *pgx.ConnConfig {
	mode := v.Text("database.sslmode")
	if reach.UsesIAM() && !v.Has("database.sslmode") {
		mode = "verify-full"
	}
	if v.Text("database.sslfactory") == nonValidating && strings.HasPrefix(mode, "verify") {
		mode = "require"
	}
	hosts, ports := readHosts(v)
	query := url.Values{
		"host": {strings.Join(hosts, ",")}, "port": {strings.Join(ports, ",")}, "target_session_attrs": {serverTypes[v.Text("database.targetServerType")]},
		"user": {v.Text("database.user")}, "dbname": {v.Text("database.dbname")}, "sslmode": {mode},
	}
	give := func(parameter, name string) {
		if value := v.Text(name); value != "" {
			query.Set(parameter, value)
		}
	}
	give("password", "database.password")
	give("options", "database.options")
	give("search_path", "database.currentSchema")
	if strings.HasPrefix(mode, "verify") { // As in the JDBC driver, and unlike libpq, the mode "require" verifies nothing.
		give("sslrootcert", "database.sslrootcert")
	}
	// In libpq's URLs a space must be written as %20.
	address, err := pg.ParseURL("postgres:///?" + strings.ReplaceAll(query.Encode(), "+", "%20"))
	switch port := v.Int("database.port"); {
	case port < 1 || port > 65535:
		v.Fail("database.port", "is %d", port).WithFix("a port is from 1 to 65535")
	case err != nil && query.Has("sslrootcert"):
		v.Fail("database.sslrootcert", "%s cannot be read as certificates in PEM", query.Get("sslrootcert")).WithFix("check the path and the file")
	case err != nil:
		v.Fail("database.hostname", "does not form a valid address with the other database.* settings and the PG* environment variables").
			WithFix("check them")
	default:
		addClientCertificate(v, address)
		if err := pg.SetAccess(&address.Config, reach); err != nil {
			v.Fail("database.hostname", "cannot be reached with these settings: %w", err)
		}
		return address
	}
	return new(pgx.ConnConfig)
}

// serverTypes maps the JDBC driver's targetServerType to libpq's target_session_attrs.
var serverTypes = map[string]string{
	"any": "any", "primary": "primary", "master": "primary", "secondary": "standby", "slave": "standby",
	"preferSecondary": "prefer-standby", "preferSlave": "prefer-standby",
}

// readHosts reads database.hostname, which Debezium puts before :PORT in a JDBC URL. Its error does not quote the
// value, since a whole URL that was pasted there may hold a password.
func readHosts(v properties.Values) (hosts, ports []string) {
	const name = "database.hostname"
	listed := strings.Split(v.Text(name), ",")
	for i, entry := range listed {
		entry = strings.TrimSpace(entry)
		host, port, err := net.SplitHostPort(entry)
		switch last := i == len(listed)-1; {
		case strings.Contains(entry, "://") || strings.Contains(entry, "@") || (last && err == nil):
			v.Fail(name, "holds more than a host").
				WithFix("the rest belongs in database.port, database.user, database.password and database.dbname")
		case last:
			host, port = strings.Trim(entry, "[]"), v.Text("database.port")
		case err != nil:
			host, port = strings.Trim(entry, "[]"), "5432"
		}
		hosts, ports = append(hosts, host), append(ports, port)
	}
	return hosts, ports
}

// addClientCertificate makes the connection present the configured client certificate to each of its hosts.
func addClientCertificate(v properties.Values, address *pgx.ConnConfig) {
	if v.Text("database.sslkey") == "" || v.Text("database.sslmode") == "disable" {
		return
	}
	certificate, err := keystore.LoadKeyPair(v.Text("database.sslcert"), v.Text("database.sslkey"), v.Text("database.sslpassword"))
	if err != nil {
		v.Fail("database.sslkey", "cannot be used with database.sslcert and database.sslpassword: %w", err)
	}
	configs := []*tls.Config{address.TLSConfig}
	for _, fallback := range address.Fallbacks {
		configs = append(configs, fallback.TLSConfig)
	}
	for _, config := range configs {
		if config != nil {
			config.GetClientCertificate = func(*tls.CertificateRequestInfo) (*tls.Certificate, error) { return &certificate, nil }
		}
	}
}
