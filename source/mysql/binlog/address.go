// Package binlog is the MySQL and MariaDB client that the mirror source and the connector share. It reads a server's
// settings, a snapshot at a position of its binlog, and the binlog from there. Its Go API is not promised.
package binlog

import (
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"maps"
	"net"
	"net/url"
	"os"
	"strings"

	"github.com/tailrace-cdc/tailrace/internal/check"
	"github.com/tailrace-cdc/tailrace/source/internal/access"
)

// Address is a server, and the credentials to log in with.
type Address struct {
	// Server is a host and a port.
	Server         string
	User, Password string
	// Database may be empty.
	Database string
	// TLS is nil for a plain connection. TLSOptional allows a plain connection to a server that has no TLS.
	TLS         *tls.Config
	TLSOptional bool
	// Access has to be set before Secure is called.
	Access access.Access
	// Initial are statements that each session starts with.
	Initial []string
}

// HostAndDatabase returns the address as a URL without its credentials.
func (a *Address) HostAndDatabase() string {
	return strings.TrimSuffix("mysql://"+a.Server+"/"+a.Database, "/")
}

// IsURL reports whether a source's URL has the scheme of MySQL or MariaDB.
func IsURL(text string) bool {
	return strings.HasPrefix(text, "mysql://") || strings.HasPrefix(text, "mariadb://")
}

// ParseURL reads a mysql:// or mariadb:// URL. It accepts the TLS options of the mysql client, that client's
// MYSQL_PWD, and the parameters of the package access. An error never repeats the URL.
func ParseURL(text string) (*Address, error) {
	u, err := url.Parse(text)
	if err != nil || !IsURL(text) || u.Hostname() == "" || u.User.Username() == "" || u.Fragment != "" || strings.Contains(u.Path+u.RawQuery, "@") {
		return nil, check.Errorf("the source is not a MySQL URL").
			WithFix("write mysql://USER:PASSWORD@HOST:PORT/DATABASE, with the password percent-encoded")
	}
	a := &Address{Server: net.JoinHostPort(u.Hostname(), cmp.Or(u.Port(), "3306")), User: u.User.Username(), Database: strings.Trim(u.Path, "/")}
	password, _ := u.User.Password()
	a.Password = cmp.Or(password, os.Getenv("MYSQL_PWD"))
	options, err := url.ParseQuery(u.RawQuery)
	take := func(name string) string {
		defer options.Del(name)
		return options.Get(name)
	}
	mode, authority, certificate, key := take("ssl-mode"), take("ssl-ca"), take("ssl-cert"), take("ssl-key")
	maps.DeleteFunc(options, func(name string, _ []string) bool { return access.IsParameter(name) })
	if err != nil || len(options) > 0 {
		return nil, check.Errorf("the source's URL has an unknown option").
			WithFix("it takes ssl-mode, ssl-ca, ssl-cert, ssl-key, and the options that start with ssh_ and aws_")
	}
	if a.Access, err = readAccess(u.RawQuery); err != nil {
		return nil, err
	}
	if a.Access.UsesIAM() { // Whoever gets a token can sign in with it, and all servers of RDS have the same authority.
		mode = cmp.Or(mode, "verify_identity")
	}
	config := new(tls.Config)
	if authority != "" {
		pem, err := os.ReadFile(authority)
		config.RootCAs, mode = x509.NewCertPool(), cmp.Or(mode, "verify_ca")
		if err != nil || !config.RootCAs.AppendCertsFromPEM(pem) {
			return nil, check.Errorf("ssl-ca: %w", cmp.Or(err, errors.New("the file has no certificate"))).WithFix("give a PEM file")
		}
	}
	if certificate+key != "" {
		pair, err := tls.LoadX509KeyPair(certificate, cmp.Or(key, certificate))
		if err != nil {
			return nil, check.Errorf("ssl-cert and ssl-key: %w", err).WithFix("give PEM files")
		}
		config.Certificates = []tls.Certificate{pair}
	}
	return a, a.Secure(cmp.Or(mode, "preferred"), config)
}

// readAccess reads a valid query as a Postgres URL's is read, where + is no space. Fingerprints often have one.
func readAccess(query string) (access.Access, error) {
	options, _ := url.ParseQuery(strings.ReplaceAll(query, "+", "%2B"))
	parameters := map[string]string{}
	for name := range options {
		parameters[name] = options.Get(name)
	}
	return access.TakeParameters(parameters)
}

// Secure sets TLS according to one of the mysql client's SSL modes. config has the certificates.
func (a *Address) Secure(mode string, config *tls.Config) error {
	a.TLS = &tls.Config{RootCAs: config.RootCAs, Certificates: config.Certificates, GetClientCertificate: config.GetClientCertificate}
	a.TLS.ServerName, _, _ = net.SplitHostPort(a.Server)
	switch strings.ReplaceAll(strings.ToLower(mode), "-", "_") {
	case "disabled":
		a.TLS = nil
	case "preferred":
		a.TLS.InsecureSkipVerify, a.TLSOptional = true, true
	case "required":
		a.TLS.InsecureSkipVerify = true
	case "verify_ca":
		a.TLS.InsecureSkipVerify = true
		a.TLS.VerifyConnection = func(state tls.ConnectionState) error {
			chain := x509.VerifyOptions{Roots: config.RootCAs, Intermediates: x509.NewCertPool()}
			for _, certificate := range state.PeerCertificates[1:] {
				chain.Intermediates.AddCert(certificate)
			}
			_, err := state.PeerCertificates[0].Verify(chain)
			return err
		}
	case "verify_identity":
	default:
		return check.Errorf("ssl-mode is not known").WithFix("choose disabled, preferred, required, verify_ca or verify_identity")
	}
	if a.Access.UsesIAM() && (a.TLS == nil || a.TLSOptional) {
		return check.Errorf("IAM authentication needs TLS, and the SSL mode allows a connection without it").WithFix("remove the mode, or choose verify_identity")
	}
	return nil
}
