package peer

import (
	"bytes"
	"context"
	"crypto/tls"
	"encoding/binary"
	"errors"
	"io"
	"net"
	"slices"
	"strings"
)

// StartMySQLRDS starts an RDS in front of a MySQL server that offers TLS. The server needs the user RDSUser, without a
// password.
func StartMySQLRDS(ctx context.Context, address string) (*RDS, error) {
	return startRDS(ctx, func(r *RDS, conn net.Conn) (client, server net.Conn, err error) {
		if server, err = new(net.Dialer).DialContext(ctx, "tcp", address); err != nil {
			return nil, nil, err
		}
		if client, err = r.signInToMySQL(conn, server); err != nil {
			_ = server.Close()
		}
		return client, server, err
	})
}

func (r *RDS) signInToMySQL(conn, server net.Conn) (net.Conn, error) {
	const clientSSL, fixedFields = 0x800, 32
	var x exchange
	x.write(conn, 0, x.read(server))
	if request := x.read(conn); len(request) != fixedFields {
		return nil, errors.Join(x.err, errors.New("the client does not ask for TLS"))
	}
	client := tls.Server(conn, r.tls)
	response := x.read(client)
	x.write(client, 3, []byte("\xfemysql_clear_password\x00"))
	token := x.read(client)
	if x.err != nil {
		return nil, x.err
	}
	user, rest, _ := bytes.Cut(response[fixedFields:], []byte{0})
	if err := r.admit(string(user), strings.TrimSuffix(string(token), "\x00")); err != nil {
		x.write(client, 5, []byte("\xff\x15\x04#28000Access denied for user '"+string(user)+"'"))
		return nil, err
	}
	// The server gets the client's response without TLS, and with an empty password in place of the scrambled one.
	binary.LittleEndian.PutUint32(response, binary.LittleEndian.Uint32(response)&^clientSSL)
	x.write(server, 1, slices.Concat(response[:fixedFields], user, []byte{0, 0}, rest[1+rest[0]:]))
	x.write(client, 5, x.read(server))
	return client, x.err
}

// An exchange reads and writes MySQL's packets. After a failure it does nothing.
type exchange struct{ err error }

func (x *exchange) read(from net.Conn) (payload []byte) {
	var header [4]byte
	if x.err == nil {
		_, x.err = io.ReadFull(from, header[:])
	}
	if x.err == nil {
		payload = make([]byte, binary.LittleEndian.Uint32(header[:])&0xffffff)
		_, x.err = io.ReadFull(from, payload)
	}
	return payload
}

func (x *exchange) write(to net.Conn, sequence uint32, payload []byte) {
	if x.err == nil {
		_, x.err = to.Write(append(binary.LittleEndian.AppendUint32(nil, sequence<<24|uint32(len(payload))), payload...))
	}
}
