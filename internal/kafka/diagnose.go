package kafka

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"strings"
	"sync/atomic"
	"syscall"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/sasl"

	"github.com/tailrace-cdc/tailrace/internal/check"
)

// diagnose turns the failure of a first connection into a cause and a fix. err is the error of the last seed.
func (c Cluster) diagnose(ctx context.Context, err error) error {
	seeds := strings.Join(c.Seeds, ",")
	if permanent := c.permanentError(seeds, err); permanent != nil {
		return permanent
	}
	// One seed that is down must not hide what the others say.
	for _, seed := range c.Seeds {
		if permanent := c.probeSeed(ctx, seed); permanent != nil {
			return permanent
		}
	}
	if netErr, ok := errors.AsType[*net.OpError](err); ok {
		err = netErr.Err
	}
	how := "in plaintext"
	if c.TLS != nil {
		how = "with TLS, as security.protocol says"
	}
	return check.Errorf("%w at %s: %w", ErrUnreachable, seeds, err).
		WithFix("check the address, and that a broker listens there %s", how)
}

// permanentError returns an error with a fix if err shows a wrong setting by itself, and otherwise nil.
func (c Cluster) permanentError(at string, err error) error {
	if failed, ok := errors.AsType[credentialsError](err); ok {
		return fmt.Errorf("authenticate to Kafka at %s: %w", at, failed.error)
	}
	if untrusted, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		return check.Errorf("the certificate of Kafka at %s is not trusted: %w", at, untrusted.Err).
			WithFix("check ssl.truststore.location, and for the host's name ssl.endpoint.identification.algorithm")
	}
	switch alert := tlsAlert(err); {
	case strings.Contains(alert, "certificate"):
		return check.Errorf("the Kafka broker at %s wants a client certificate that it trusts (%s)", at, alert).
			WithFix("check ssl.keystore.location")
	case alert != "" && !strings.Contains(alert, "internal error"):
		return check.Errorf("the Kafka broker at %s refuses the TLS handshake (%s)", at, alert).
			WithFix("check ssl.keystore.location, ssl.enabled.protocols and ssl.cipher.suites")
	case c.SASL == nil:
	case errors.Is(err, kerr.UnsupportedSaslMechanism):
		return check.Errorf("the Kafka broker at %s does not offer %s", at, c.SASL.Name()).WithFix("check sasl.mechanism")
	case errors.Is(err, kerr.IllegalSaslState):
		return check.Errorf("the Kafka broker at %s accepts no SASL on this port", at).WithFix("check the port, and security.protocol")
	case errors.Is(err, kerr.SaslAuthenticationFailed) && !strings.Contains(err.Error(), "Too many connects"): // MSK throttles with this text.
		return check.Errorf("the Kafka broker at %s refuses authentication by %s: %w", at, c.SASL.Name(), err).
			WithFix("check the credentials in sasl.jaas.config")
	}
	return nil
}

// probeSeed connects to one seed again, to find out whether it expects another protocol. A broker hangs up on the wrong
// protocol, but so does a proxy whose broker is down, so only an answer to another protocol counts.
func (c Cluster) probeSeed(ctx context.Context, seed string) error {
	answered, err := c.ping(ctx, seed)
	if permanent := c.permanentError(seed, err); permanent != nil || !hungUp(err) {
		return permanent
	}
	switch {
	case answered && c.SASL != nil:
	case answered:
		// A broker that was shutting down would not answer and hang up twice.
		if answered, err := c.ping(ctx, seed); answered && hungUp(err) {
			return check.Errorf("the Kafka broker at %s hangs up on a client that does not authenticate", seed).
				WithFix("set security.protocol to SASL_SSL or SASL_PLAINTEXT, with sasl.mechanism and sasl.jaas.config")
		}
	case c.TLS != nil:
		if answered, _ := (Cluster{Guard: c.Guard}).ping(ctx, seed); answered { // This probe sends no credentials.
			return check.Errorf("the Kafka broker at %s listens in plaintext, not with TLS", seed).
				WithFix("check the port, and security.protocol")
		}
	default:
		answered, err := Cluster{TLS: &tls.Config{}, Guard: c.Guard}.ping(ctx, seed)
		if _, untrusted := errors.AsType[*tls.CertificateVerificationError](err); answered || untrusted || tlsAlert(err) != "" {
			return check.Errorf("the Kafka broker at %s listens with TLS, not in plaintext", seed).
				WithFix("check the port, or set security.protocol to SSL or SASL_SSL")
		}
	}
	return nil
}

// ping connects to one seed. answered is true if the broker returned its API versions, which it does before
// authentication.
func (c Cluster) ping(ctx context.Context, seed string) (answered bool, err error) {
	c.Seeds = []string{seed}
	var hook answerHook
	client, err := c.client(kgo.WithContext(ctx), kgo.WithHooks(&hook))
	if err != nil {
		return false, err
	}
	defer client.Close()
	err = client.Ping(ctx)
	return hook.answered.Load(), err
}

type answerHook struct{ answered atomic.Bool }

func (h *answerHook) OnBrokerE2E(_ kgo.BrokerMetadata, _ int16, exchange kgo.BrokerE2E) {
	if exchange.Err() == nil {
		h.answered.Store(true)
	}
}

// hungUp reports whether the peer accepted a connection, and then dropped it or answered in another protocol.
func hungUp(err error) bool {
	_, notTLS := errors.AsType[tls.RecordHeaderError](err)
	return notTLS || errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) || errors.Is(err, syscall.ECONNRESET) || errors.Is(err, syscall.EPIPE) ||
		err != nil && strings.Contains(err.Error(), "tls alert record")
}

// tlsAlert returns the alert with which the peer ended a TLS connection, or "".
func tlsAlert(err error) string {
	if netErr, ok := errors.AsType[*net.OpError](err); ok && netErr.Op == "remote error" {
		return netErr.Err.Error()
	}
	return ""
}

// credentialsError is a failure to get credentials. The error that it wraps has its own fix, and is ErrUnreachable if
// the failure is transient.
type credentialsError struct{ error }

func (e credentialsError) Unwrap() error { return e.error }

// markedMechanism wraps a mechanism's own errors in credentialsError, to distinguish them from the broker's.
type markedMechanism struct{ sasl.Mechanism }

func (m markedMechanism) Authenticate(ctx context.Context, host string) (sasl.Session, []byte, error) {
	session, first, err := m.Mechanism.Authenticate(ctx, host)
	switch {
	case err == nil:
		return session, first, nil
	case ctx.Err() != nil:
		return nil, nil, ctx.Err()
	default:
		return nil, nil, credentialsError{err}
	}
}
