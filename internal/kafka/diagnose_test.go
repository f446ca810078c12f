package kafka

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/sasl"
	"github.com/twmb/franz-go/pkg/sasl/plain"
)

func fake(t *testing.T, opts ...kfake.Opt) string {
	cluster, err := kfake.NewCluster(append(opts, kfake.NumBrokers(1))...)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(cluster.Close)
	return cluster.ListenAddrs()[0]
}

// idleProxy hangs up on everyone, as a proxy does while its broker is down.
func idleProxy(t *testing.T) string {
	listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { listener.Close() })
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			conn.Close()
		}
	}()
	return listener.Addr().String()
}

func TestOnlyTransientFailuresAreUnreachable(t *testing.T) {
	https := httptest.NewTLSServer(nil) // Only its certificate is used.
	https.Close()
	secure, open, proxy := fake(t, kfake.TLS(https.TLS)), fake(t, kfake.EnableSASL()), idleProxy(t)
	distrust := &tls.Config{RootCAs: x509.NewCertPool()}
	failing := func(err error) sasl.Mechanism {
		return plain.Plain(func(context.Context) (plain.Auth, error) { return plain.Auth{}, err })
	}
	for _, c := range []struct {
		cluster Cluster
		want    string
		mayPass bool
	}{
		{Cluster{Seeds: []string{secure}, TLS: distrust}, "ssl.truststore.location", false},
		{Cluster{Seeds: []string{secure, proxy}, TLS: distrust}, "ssl.truststore.location", false},
		{Cluster{Seeds: []string{secure}}, "listens with TLS", false},
		{Cluster{Seeds: []string{open}}, "does not authenticate", false},
		{Cluster{Seeds: []string{open}, SASL: failing(errors.New("no keys"))}, "no keys", false},
		{Cluster{Seeds: []string{open}, SASL: failing(fmt.Errorf("%w: no keys yet", ErrUnreachable))}, "no keys yet", true},
		{Cluster{Seeds: []string{proxy}}, "listens there in plaintext", true},
		{Cluster{Seeds: []string{proxy}, TLS: distrust}, "listens there with TLS", true},
	} {
		if _, err := c.cluster.Dial(t.Context()); err == nil || !strings.Contains(err.Error(), c.want) || errors.Is(err, ErrUnreachable) != c.mayPass {
			t.Errorf("got %v, want %s", err, c.want)
		}
	}
}
