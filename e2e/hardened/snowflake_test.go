//go:build interop

package hardened

import (
	"bytes"
	"crypto"
	"crypto/rand"
	"crypto/rsa"
	"crypto/sha256"
	"crypto/tls"
	"crypto/x509"
	"encoding/base64"
	"encoding/json"
	"encoding/pem"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"testing"

	"github.com/tailrace-cdc/tailrace/e2e/internal/rig"
)

// newKey returns a key for Snowflake's key-pair authentication, and its PEM.
func newKey(t *testing.T) (*rsa.PublicKey, string) {
	key, err := rsa.GenerateKey(rand.Reader, 2048)
	must(t, err)
	der, err := x509.MarshalPKCS8PrivateKey(key)
	must(t, err)
	return &key.PublicKey, string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: der}))
}

// frontOfEmulator returns the URL of an HTTPS front of the emulator. The emulator lets anyone in, so the front passes on
// only the logins that a key has signed.
func frontOfEmulator(t *testing.T, key *rsa.PublicKey) string {
	quiet := log.New(io.Discard, "", 0) // Clients are killed, and distrust the certificate, on purpose.
	emulator := httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "http", Host: rig.Emulator(t).Address})
	emulator.ErrorLog = quiet
	front := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if strings.HasSuffix(r.URL.Path, "/login-request") && !isSigned(r, key) {
			_, _ = io.WriteString(w, `{"success": false, "code": "390144", "message": "JWT token is invalid."}`)
			return
		}
		emulator.ServeHTTP(w, r)
	}))
	certificate, err := tls.LoadX509KeyPair(store(t, "server.pem"), store(t, "server.pem"))
	must(t, err)
	front.TLS, front.Config.ErrorLog = &tls.Config{Certificates: []tls.Certificate{certificate}}, quiet
	front.StartTLS()
	t.Cleanup(front.Close)
	return front.URL
}

// isSigned reports whether a login has a token that the key has signed. It leaves the request's body readable.
func isSigned(r *http.Request, key *rsa.PublicKey) bool {
	body, _ := io.ReadAll(r.Body)
	r.Body = io.NopCloser(bytes.NewReader(body))
	var login struct{ Data struct{ Token string } }
	_ = json.Unmarshal(body, &login) // A request without a token fails below.
	last := strings.LastIndexByte(login.Data.Token, '.')
	signature, _ := base64.RawURLEncoding.DecodeString(login.Data.Token[last+1:])
	sum := sha256.Sum256([]byte(login.Data.Token[:max(last, 0)]))
	return rsa.VerifyPKCS1v15(key, crypto.SHA256, sum[:], signature) == nil
}
