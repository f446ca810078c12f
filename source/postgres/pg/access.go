package pg

import (
	"context"
	"net"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/tailrace-cdc/tailrace/internal/check"
	"github.com/tailrace-cdc/tailrace/source/internal/access"
)

// SetAccess sends a config's connections and cancel requests through a bastion, or signs them in with IAM, as a says.
func SetAccess(cfg *pgconn.Config, a access.Access) error {
	attempts := append([]*pgconn.FallbackConfig{{Host: cfg.Host, Port: cfg.Port, TLSConfig: cfg.TLSConfig}}, cfg.Fallbacks...)
	for _, attempt := range attempts {
		switch {
		case strings.HasPrefix(attempt.Host, "/") && (a.Bastion() != "" || a.UsesIAM()):
			return check.Errorf("a Unix socket can be used neither through an SSH bastion nor with IAM").WithFix("give the server's host name")
		case a.UsesIAM() && attempt.TLSConfig == nil:
			return check.Errorf("IAM authentication needs TLS, and the SSL mode allows a connection without it").WithFix("remove the mode, or choose verify-full")
		case a.UsesIAM() && (attempt.Host != cfg.Host || attempt.Port != cfg.Port):
			return check.Errorf("IAM authentication takes one host").WithFix("give the endpoint of the instance or the cluster")
		}
	}
	if a.Bastion() != "" {
		cfg.LookupFunc = func(_ context.Context, host string) ([]string, error) { return []string{host}, nil } // The bastion resolves it.
		cfg.DialFunc = func(ctx context.Context, _, address string) (net.Conn, error) { return a.Dial(ctx, address) }
	}
	if a.UsesIAM() {
		// The hook writes to the config of the connection that is being opened, so no two connections may share one.
		// pgx.ConnectConfig makes a copy, and pgconn.ConnectConfig does not.
		cfg.AfterNetConnect = func(ctx context.Context, own *pgconn.Config, conn net.Conn) (_ net.Conn, err error) {
			own.Password, err = a.Token(ctx, hostPort(own), own.User)
			return conn, err
		}
	}
	return nil
}

func usesIAM(cfg *pgconn.Config) bool { return cfg.AfterNetConnect != nil }

// setsSSLMode reports whether a URL has the parameter sslmode.
func setsSSLMode(url string) bool {
	return slices.ContainsFunc([]string{"?sslmode=", "&sslmode="}, func(start string) bool { return strings.Contains(url, start) })
}
