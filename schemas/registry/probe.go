package registry

import (
	"context"
	"crypto/tls"
	"errors"
	"math"
	"net/http"

	"github.com/tailrace-cdc/tailrace/internal/check"
)

// Probe checks that the registry answers, and changes nothing. It asks for a schema that does not exist, because only
// a registry answers with that error code. The error is tolerable if the credentials may still be good for registering.
func (c *Client) Probe(ctx context.Context) error {
	_, err := c.Schema(ctx, math.MaxInt32)
	status, answered := errors.AsType[StatusError](err)
	certificate, untrusted := errors.AsType[*tls.CertificateVerificationError](err)
	switch {
	case err == nil || errors.Is(err, ErrUnknownID):
		return nil
	case status.StatusCode == http.StatusUnauthorized:
		return check.Errorf("the schema registry at %s refuses the user and password, or has been given none (HTTP %d)", c, status.StatusCode).
			WithFix("set basic.auth.user.info to USER:PASSWORD")
	case status.StatusCode == http.StatusForbidden:
		return check.Tolerate(check.Errorf("the schema registry at %s denies the reading of a schema (HTTP %d)", c, status.StatusCode).
			WithFix("check basic.auth.user.info, and what that user may do"))
	case answered:
		return check.Errorf("%s does not answer as a schema registry does (HTTP %d)", c, status.StatusCode).
			WithFix("set schema.registry.url to the root of Confluent's API")
	case errors.Is(err, http.ErrSchemeMismatch):
		return check.Errorf("the schema registry at %s does not use TLS", c).WithFix("start schema.registry.url with http://")
	case untrusted:
		return check.Errorf("the schema registry at %s is not trusted: %w", c, certificate).
			WithFix("set schema.registry.ssl.truststore.location to a file with its CA's certificate")
	case isTLSRejection(err):
		return check.Errorf("the schema registry at %s rejects the TLS handshake: %w", c, err).
			WithFix("if it wants a client certificate, set schema.registry.ssl.keystore.location")
	default:
		return check.Errorf("%s: %w", c, err).WithFix("check schema.registry.url, and that the registry is up")
	}
}
