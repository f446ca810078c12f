package auth

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"golang.org/x/oauth2"
	"golang.org/x/oauth2/clientcredentials"

	"github.com/tailrace-cdc/tailrace/internal/check"
	"github.com/tailrace-cdc/tailrace/internal/kafka"
	"github.com/tailrace-cdc/tailrace/internal/keystore"
	"github.com/tailrace-cdc/tailrace/internal/properties"
)

// endpoint is an OAuth token endpoint, which exchanges a client's credentials for tokens.
type endpoint struct {
	config clientcredentials.Config
	client *http.Client
	// host is the only part of the URL that errors show, and setting is the key that gave the URL.
	host, setting string
}

func newEndpoint(v properties.Values, g grant, host string) *endpoint {
	var report properties.Report
	transport := &http.Transport{Proxy: http.ProxyFromEnvironment, DisableKeepAlives: true, TLSClientConfig: keystore.TLS(g.stores.Section(&report))}
	if err := report.Err(); err != nil {
		v.Fail(jaasKey, "its options for the token endpoint: %w", err)
	}
	e := &endpoint{
		host: host, setting: v.Key(g.setting),
		config: clientcredentials.Config{ClientID: g.id, ClientSecret: g.secret, TokenURL: g.url, Scopes: strings.Fields(g.scope), AuthStyle: oauth2.AuthStyleInHeader},
		client: &http.Client{
			Transport: transport,
			Timeout:   v.Millis("sasl.login.connect.timeout.ms") + v.Millis("sasl.login.read.timeout.ms"),
			// A redirect would take the secret elsewhere.
			CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
		},
	}
	if g.audience != "" {
		e.config.EndpointParams = url.Values{"audience": {g.audience}}
	}
	if !g.urlencode {
		e.client.Transport = verbatim{transport, g.id, g.secret}
	}
	return e
}

// verbatim sends the client's credentials without URL encoding, as Java does by default. The library would encode them,
// as the RFC asks.
type verbatim struct {
	next       http.RoundTripper
	id, secret string
}

func (t verbatim) RoundTrip(request *http.Request) (*http.Response, error) {
	request = request.Clone(request.Context())
	request.SetBasicAuth(t.id, t.secret)
	return t.next.RoundTrip(request)
}

func (e *endpoint) fetch(ctx context.Context) (string, time.Time, error) {
	token, err := e.config.Token(context.WithValue(ctx, oauth2.HTTPClient, e.client))
	if err != nil {
		return "", time.Time{}, e.explain(err)
	}
	// The broker goes by the token's own claim, which may end before expires_in does.
	expiry := token.Expiry
	if claimed, _ := jwtExpiry(token.AccessToken); !claimed.IsZero() && (expiry.IsZero() || claimed.Before(expiry)) {
		expiry = claimed
	}
	if expiry.IsZero() {
		expiry = time.Now().Add(time.Minute)
	}
	return token.AccessToken, expiry, nil
}

// errorCodes are the error codes of RFC 6749. No other part of a response is shown, since it may echo the request.
var errorCodes = strings.Fields("invalid_request invalid_client invalid_grant unauthorized_client unsupported_grant_type invalid_scope")

// explain turns a failed token request into an error with a fix. The error is kafka.ErrUnreachable if the failure is
// transient.
func (e *endpoint) explain(err error) error {
	if rejected, ok := errors.AsType[*oauth2.RetrieveError](err); ok {
		status := rejected.Response.StatusCode
		answer := fmt.Sprintf("the token endpoint at %s answers %d %s", e.host, status, http.StatusText(status))
		if slices.Contains(errorCodes, rejected.ErrorCode) {
			answer += " (" + rejected.ErrorCode + ")"
		}
		if status >= 500 || status == http.StatusTooManyRequests || status == http.StatusRequestTimeout {
			return fmt.Errorf("%w, since %s", kafka.ErrUnreachable, answer)
		}
		return check.Errorf("%s", answer).WithFix("check the client's id, secret and scope, and the URL in %s", e.setting)
	}
	if _, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		return check.Errorf("the token endpoint at %s is not trusted: %w", e.host, errors.Unwrap(err)).
			WithFix("give its authority by the option ssl.truststore.location in %s", jaasKey)
	}
	failed, ok := errors.AsType[*url.Error](err)
	if netErr, isNet := errors.AsType[*net.OpError](err); ok && (errors.Is(err, http.ErrSchemeMismatch) || isNet && netErr.Op == "remote error") {
		return check.Errorf("TLS with the token endpoint at %s fails: %w", e.host, failed.Err).
			WithFix("check the URL in %s, and the ssl.* options in %s", e.setting, jaasKey)
	}
	switch {
	case ok:
		return check.Errorf("%w, since the token endpoint at %s does not answer: %w", kafka.ErrUnreachable, e.host, failed.Err).
			WithFix("check %s", e.setting)
	case strings.Contains(err.Error(), "cannot fetch token"): // The library does not wrap the cause of a failed read.
		return fmt.Errorf("%w, since the token endpoint at %s broke off its answer", kafka.ErrUnreachable, e.host)
	default:
		return check.Errorf("the token endpoint at %s answers without a token", e.host).WithFix("check the URL in %s", e.setting)
	}
}
