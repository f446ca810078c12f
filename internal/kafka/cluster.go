package kafka

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/sasl"

	"github.com/tailrace-cdc/tailrace/internal/check"
	"github.com/tailrace-cdc/tailrace/internal/retry"
)

const dialTimeout = 10 * time.Second

// ErrUnreachable marks a transient failure of a cluster, or of a service that is needed to authenticate to it.
var ErrUnreachable = retry.Transient(errors.New("cannot reach a Kafka broker"))

// Cluster says how to reach a cluster.
type Cluster struct {
	Seeds []string
	// TLS and SASL are nil where they are not used.
	TLS  *tls.Config
	SASL sasl.Mechanism
	// Guard, if set, is called just before each write to a broker's connection. An error forbids the write.
	Guard func() error
	// SettingsIn, if set, tells an error's reader where the client's properties go, such as a file's path.
	SettingsIn string
}

// At returns the cluster's settings with other seeds.
func (c Cluster) At(seeds []string) Cluster {
	c.Seeds = seeds
	return c
}

// Dial is like Cluster.Dial, for a cluster without TLS or SASL.
func Dial(ctx context.Context, seeds []string, opts ...kgo.Opt) (*kgo.Client, error) {
	return Cluster{Seeds: seeds}.Dial(ctx, opts...)
}

// Dial returns a client of a cluster that has answered. Its error is
// ErrUnreachable only if a later attempt may succeed with the same settings.
func (c Cluster) Dial(ctx context.Context, opts ...kgo.Opt) (*kgo.Client, error) {
	client, err := c.client(opts...)
	if err != nil {
		return nil, fmt.Errorf("the Kafka brokers are not a list of HOST:PORT: %w", err)
	}
	ctx, cancel := context.WithTimeout(ctx, dialTimeout)
	defer cancel()
	if err := client.Ping(ctx); err != nil {
		client.Close()
		return nil, c.locateFix(c.diagnose(ctx, err))
	}
	return client, nil
}

// locateFix adds to a fix where the properties that it names go. Outside a worker, the reader could not guess that.
func (c Cluster) locateFix(err error) error {
	e := check.Split(err)
	if c.SettingsIn == "" || e.Fix == "" || errors.Is(err, ErrUnreachable) {
		return err
	}
	return e.WithFix("%s (the client's properties go in %s)", e.Fix, c.SettingsIn)
}

func (c Cluster) client(opts ...kgo.Opt) (*kgo.Client, error) {
	base := []kgo.Opt{
		kgo.SeedBrokers(c.Seeds...),
		kgo.Dialer(c.connect),
		kgo.ClientID("tailrace"),
		kgo.DisableClientMetrics(),
		// Every new topic and every newly read partition waits for this.
		kgo.MetadataMinAge(50 * time.Millisecond),
	}
	if c.SASL != nil {
		base = append(base, kgo.SASL(markedMechanism{c.SASL}))
	}
	return kgo.NewClient(append(base, opts...)...)
}

func (c Cluster) connect(ctx context.Context, network, address string) (conn net.Conn, err error) {
	dialer := &net.Dialer{Timeout: dialTimeout}
	if c.TLS != nil {
		conn, err = (&tls.Dialer{NetDialer: dialer, Config: c.TLS}).DialContext(ctx, network, address)
	} else {
		conn, err = dialer.DialContext(ctx, network, address)
	}
	if err != nil || c.Guard == nil {
		return conn, err
	}
	return guardedConn{conn, c.Guard}, nil
}

// guardedConn calls a guard before each write. The check is made as late as possible, since a client buffers and
// retries records.
type guardedConn struct {
	net.Conn
	guard func() error
}

func (g guardedConn) Write(p []byte) (int, error) {
	if err := g.guard(); err != nil {
		return 0, err
	}
	return g.Conn.Write(p)
}
