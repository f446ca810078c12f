// Package safeurl reads the address of an HTTP server, which may hold a password.
package safeurl

import (
	"errors"
	"net/url"
	"strings"
)

// Parse reads one. Its error holds nothing of the address, and goes on from its name.
func Parse(address string) (*url.URL, error) {
	// A password with / ? or # in it would be taken for part of the host, and shown.
	u, err := url.Parse(address)
	if err != nil || u.Host == "" || (u.Scheme != "http" && u.Scheme != "https") || strings.Contains(u.Path, "@") || strings.ContainsAny(address, "?#") {
		return nil, errors.New("is not of the form http[s]://[USER:PASSWORD@]HOST[:PORT][/PATH]; percent-encode any punctuation in a password")
	}
	return u, nil
}
