package peer

import (
	"context"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"io"
	"net"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/tailrace-cdc/tailrace/internal/testserver/localssh"
)

// An RDS admits one user, whose tokens are signed with one set of credentials for one region.
const (
	RDSUser   = "iam_user"
	RDSRegion = "eu-north-1"

	rdsAccessKey    = "ASIARDS"
	rdsSecretKey    = "rds-secret"
	rdsSessionToken = "a session/token+with=punctuation"
)

// RDS stands in for the IAM authentication of RDS, in front of a real database. It demands TLS, asks for a token as RDS
// does, and checks its signature without the AWS SDK. Then it passes the connection on.
type RDS struct {
	// Port is its port on 127.0.0.1. Its certificate, which is in CAFile, is valid for that address and for
	// localssh.PrivateHost.
	Port, CAFile string

	tls      *tls.Config
	listener net.Listener
	dir      string

	mu        sync.Mutex
	notBefore time.Time
	refusals  []error
	open      []net.Conn
}

// startRDS listens. signIn handles a client up to the end of its authentication, and returns both sides of the session.
func startRDS(ctx context.Context, signIn func(*RDS, net.Conn) (client, server net.Conn, err error)) (_ *RDS, err error) {
	r := new(RDS)
	if r.dir, err = os.MkdirTemp("", "tailrace-rds-"); err != nil {
		return nil, err
	}
	if err = r.certify(); err == nil {
		r.listener, err = new(net.ListenConfig).Listen(ctx, "tcp", "127.0.0.1:0")
	}
	if err != nil {
		return nil, errors.Join(err, os.RemoveAll(r.dir))
	}
	_, r.Port, _ = net.SplitHostPort(r.listener.Addr().String())
	go func() {
		for conn, err := r.listener.Accept(); err == nil; conn, err = r.listener.Accept() {
			r.mu.Lock()
			r.open = append(r.open, conn)
			r.mu.Unlock()
			go func() {
				defer conn.Close()
				if client, server, err := signIn(r, conn); err == nil {
					join(client, server)
				}
			}()
		}
	}()
	return r, nil
}

func join(client, server net.Conn) {
	go func() {
		_, _ = io.Copy(server, client)
		_ = server.Close()
	}()
	_, _ = io.Copy(client, server)
}

func (r *RDS) certify() error {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return err
	}
	template := &x509.Certificate{
		NotAfter: time.Now().Add(24 * time.Hour), DNSNames: []string{localssh.PrivateHost}, IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)},
	}
	der, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	r.tls, r.CAFile = &tls.Config{Certificates: []tls.Certificate{{Certificate: [][]byte{der}, PrivateKey: key}}}, filepath.Join(r.dir, "ca.pem")
	return errors.Join(err, os.WriteFile(r.CAFile, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der}), 0o600))
}

// Env returns the variables, each NAME=VALUE, that give a process the credentials and no region.
func (r *RDS) Env() []string {
	absent := filepath.Join(r.dir, "absent")
	return []string{
		"AWS_ACCESS_KEY_ID=" + rdsAccessKey, "AWS_SECRET_ACCESS_KEY=" + rdsSecretKey, "AWS_SESSION_TOKEN=" + rdsSessionToken,
		"AWS_REGION=", "AWS_DEFAULT_REGION=", "AWS_PROFILE=", "AWS_CONFIG_FILE=" + absent, "AWS_SHARED_CREDENTIALS_FILE=" + absent,
	}
}

// Expire ends the life of every token that has been made so far, and then cuts all connections.
func (r *RDS) Expire() {
	next := time.Now().Truncate(time.Second).Add(time.Second) // A token's time has whole seconds.
	time.Sleep(time.Until(next))
	r.mu.Lock()
	defer r.mu.Unlock()
	r.notBefore = next
	r.cut()
}

func (r *RDS) cut() {
	for _, conn := range r.open {
		_ = conn.Close()
	}
	r.open = nil
}

// Refusals returns why each token was refused.
func (r *RDS) Refusals() []error {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Clone(r.refusals)
}

// Stop ends the stand-in, and leaves the database running.
func (r *RDS) Stop() error {
	err := r.listener.Close()
	r.mu.Lock()
	defer r.mu.Unlock()
	r.cut()
	return errors.Join(err, os.RemoveAll(r.dir))
}

// admit checks the token that a user has given.
func (r *RDS) admit(user, token string) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	err := r.checkToken(user, token)
	if err != nil {
		r.refusals = append(r.refusals, err)
	}
	return err
}

// checkToken follows the description of Signature Version 4 for a query string.
func (r *RDS) checkToken(user, token string) error {
	endpoint, rawQuery, _ := strings.Cut(token, "/?")
	query, err := url.ParseQuery(rawQuery)
	if err != nil || (endpoint != "127.0.0.1:"+r.Port && endpoint != localssh.PrivateHost+":"+r.Port) || user != RDSUser {
		return errors.New("the token is not for this endpoint and user")
	}
	stamp := query.Get("X-Amz-Date")
	signedAt, err := time.Parse("20060102T150405Z", stamp)
	if err != nil || signedAt.Before(r.notBefore) || signedAt.After(time.Now()) {
		return fmt.Errorf("the token is of %s", stamp)
	}
	scope := []string{stamp[:8], RDSRegion, "rds-db", "aws4_request"}
	signed := url.Values{
		"Action": {"connect"}, "DBUser": {user}, "X-Amz-Algorithm": {"AWS4-HMAC-SHA256"}, "X-Amz-Date": {stamp}, "X-Amz-Expires": {"900"},
		"X-Amz-Credential": {rdsAccessKey + "/" + strings.Join(scope, "/")}, "X-Amz-Security-Token": {rdsSessionToken}, "X-Amz-SignedHeaders": {"host"},
	}
	request := fmt.Sprintf("GET\n/\n%s\nhost:%s\n\nhost\n%x", strings.ReplaceAll(signed.Encode(), "+", "%20"), endpoint, sha256.Sum256(nil))
	key := []byte("AWS4" + rdsSecretKey)
	for _, part := range append(scope, fmt.Sprintf("AWS4-HMAC-SHA256\n%s\n%s\n%x", stamp, strings.Join(scope, "/"), sha256.Sum256([]byte(request)))) {
		mac := hmac.New(sha256.New, key)
		mac.Write([]byte(part))
		key = mac.Sum(nil)
	}
	if signed.Set("X-Amz-Signature", fmt.Sprintf("%x", key)); signed.Encode() != query.Encode() {
		return errors.New("the token's signature is wrong")
	}
	return nil
}
