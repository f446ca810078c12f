package peer

import (
	"context"
	"crypto/tls"
	"errors"
	"maps"
	"net"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgproto3"
)

// StartPostgresRDS starts an RDS whose sessions are those of the role and the database in a URL.
func StartPostgresRDS(ctx context.Context, url string) (*RDS, error) {
	database, err := pgconn.ParseConfig(url)
	if err != nil {
		return nil, err
	}
	return startRDS(ctx, func(r *RDS, conn net.Conn) (client, server net.Conn, err error) {
		if first, _ := pgproto3.NewBackend(conn, conn).ReceiveStartupMessage(); !isSSLRequest(first) {
			return nil, nil, errors.New("the client does not ask for TLS")
		}
		if _, err := conn.Write([]byte("S")); err != nil {
			return nil, nil, err
		}
		client = tls.Server(conn, r.tls)
		server, err = r.signInToPostgres(ctx, pgproto3.NewBackend(client, client), database.Copy())
		return client, server, err
	})
}

func isSSLRequest(message pgproto3.FrontendMessage) bool {
	_, is := message.(*pgproto3.SSLRequest)
	return is
}

func (r *RDS) signInToPostgres(ctx context.Context, client *pgproto3.Backend, database *pgconn.Config) (net.Conn, error) {
	first, err := client.ReceiveStartupMessage()
	if err != nil {
		return nil, err
	}
	startup, ok := first.(*pgproto3.StartupMessage)
	if !ok {
		return forward(ctx, first, database)
	}
	client.Send(&pgproto3.AuthenticationCleartextPassword{})
	if err := errors.Join(client.Flush(), client.SetAuthType(pgproto3.AuthTypeCleartextPassword)); err != nil {
		return nil, err
	}
	answer, err := client.Receive()
	password, ok := answer.(*pgproto3.PasswordMessage)
	if !ok {
		return nil, errors.Join(err, errors.New("the client gives no password"))
	}
	user := startup.Parameters["user"]
	if err := r.admit(user, password.Password); err != nil {
		client.Send(&pgproto3.ErrorResponse{Severity: "FATAL", Code: "28000", Message: `PAM authentication failed for user "` + user + `"`})
		return nil, errors.Join(err, client.Flush())
	}
	maps.Copy(database.RuntimeParams, startup.Parameters)
	conn, err := pgconn.ConnectConfig(ctx, database) // Its own user and database replace the client's.
	if err != nil {
		return nil, err
	}
	session, err := conn.Hijack()
	if err != nil {
		return nil, err
	}
	client.Send(&pgproto3.AuthenticationOk{})
	for name, value := range session.ParameterStatuses {
		client.Send(&pgproto3.ParameterStatus{Name: name, Value: value})
	}
	client.Send(&pgproto3.BackendKeyData{ProcessID: session.PID, SecretKey: session.SecretKey})
	client.Send(&pgproto3.ReadyForQuery{TxStatus: session.TxStatus})
	return session.Conn, client.Flush()
}

// forward passes on a cancel request, which needs no authentication.
func forward(ctx context.Context, request pgproto3.FrontendMessage, database *pgconn.Config) (net.Conn, error) {
	network, address := pgconn.NetworkAddress(database.Host, database.Port)
	server, err := database.DialFunc(ctx, network, address)
	if err != nil {
		return nil, err
	}
	sender := pgproto3.NewFrontend(server, server)
	sender.Send(request)
	return server, sender.Flush()
}
