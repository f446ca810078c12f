// Package safeurl reads the address of an HTTP server, which may hold a password.
package safeurl

import (
	"net/url"
	"strings"

	"github.com/tailrace-cdc/tailrace/internal/check"
)

// Parse parses an HTTP or HTTPS URL. Its error holds no part of the address, and is phrased to follow the name of a
// setting.
func Parse(address string) (*url.URL, error) {
	// A password with / ? or # in it would be mistaken for part of the host, and shown.
	u, err := url.Parse(address)
	if err != nil || u.Host == "" || (u.Scheme != "http" && u.Scheme != "https") ||
		strings.Contains(u.Path, "@") || strings.ContainsAny(address, "?#") {
		return nil, check.Errorf("is not of the form http[s]://[USER:PASSWORD@]HOST[:PORT][/PATH]").
			WithFix("percent-encode any punctuation in a password")
	}
	return u, nil
}

// WithoutSecrets returns just the parts of any URL that cannot be secret.
func WithoutSecrets(address string) string {
	address, _, _ = strings.Cut(address, "?")
	u, err := url.Parse(address)
	if err != nil || strings.Contains(u.Path, "@") {
		scheme, _, _ := strings.Cut(address, ":")
		return scheme
	}
	return u.Scheme + "://" + u.Host + u.Path
}
