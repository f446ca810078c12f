package snowflake

import (
	"crypto"
	"crypto/rand"
	"crypto/rsa"
	"crypto/sha256"
	"crypto/x509"
	"encoding/base64"
	"encoding/json"
	"encoding/pem"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/youmark/pkcs8"
	"golang.org/x/crypto/ssh"
	"golang.org/x/text/encoding/unicode"
)

type login struct {
	Authenticator, Token string
	Session              map[string]any `json:"SESSION_PARAMETERS"`
}

// loginTo returns the login request that a URL leads to, as seen by a server that rejects it, and the error that the
// user gets.
func loginTo(t *testing.T, parameters string) (seen login, err error) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_ = json.NewDecoder(r.Body).Decode(&struct{ Data *login }{&seen})
		_, _ = io.WriteString(w, `{"success": false, "code": "390100", "message": "Incorrect credentials."}`)
	}))
	defer server.Close()
	cfg, err := ParseURL("snowflake://loader@account/DB?endpoint=" + server.URL + parameters)
	if err == nil {
		_, err = Connect(t.Context(), cfg)
	}
	return seen, err
}

func fileWith(t *testing.T, text string) string {
	path := filepath.Join(t.TempDir(), "secret")
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func signedBy(key *rsa.PublicKey, token string) bool {
	last := strings.LastIndexByte(token, '.')
	signature, _ := base64.RawURLEncoding.DecodeString(token[last+1:])
	sum := sha256.Sum256([]byte(token[:max(last, 0)]))
	return rsa.VerifyPKCS1v15(key, crypto.SHA256, sum[:], signature) == nil
}

func TestKeyFileAsEditorsSaveIt(t *testing.T) {
	key, err := rsa.GenerateKey(rand.Reader, 2048)
	if err != nil {
		t.Fatal(err)
	}
	encode := func(label, passphrase string) string {
		der, err := pkcs8.MarshalPrivateKey(key, []byte(passphrase), nil)
		if err != nil {
			t.Fatal(err)
		}
		return string(pem.EncodeToMemory(&pem.Block{Type: label, Bytes: der}))
	}
	t.Setenv("SNOWFLAKE_PRIVATE_KEY_PASSPHRASE", "hunter2")
	const rejected = "Incorrect credentials"
	clean := encode("PRIVATE KEY", "")
	wide, wideErr := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(clean)
	openSSH, err := ssh.MarshalPrivateKey(key, "")
	if err != nil || wideErr != nil {
		t.Fatal(err, wideErr)
	}
	for name, c := range map[string]struct{ text, phrase string }{
		"clean":              {clean, rejected},
		"from Windows":       {"\uFEFF" + strings.ReplaceAll(clean, "\n", "\r\n"), rejected},
		"PKCS#1":             {string(pem.EncodeToMemory(&pem.Block{Type: "RSA PRIVATE KEY", Bytes: x509.MarshalPKCS1PrivateKey(key)})), rejected},
		"OpenSSH":            {string(pem.EncodeToMemory(openSSH)), rejected},
		"UTF-16":             {wide, rejected},
		"encrypted":          {encode("ENCRYPTED PRIVATE KEY", "hunter2"), rejected},
		"another passphrase": {encode("ENCRYPTED PRIVATE KEY", "other"), "is not its passphrase"},
		"cut short":          {clean[:500], "not an RSA key"},
	} {
		got, err := loginTo(t, "&private_key_file="+fileWith(t, c.text))
		if signed := got.Authenticator == "SNOWFLAKE_JWT" && signedBy(&key.PublicKey, got.Token); signed != (c.phrase == rejected) || err == nil || !strings.Contains(err.Error(), c.phrase) {
			t.Errorf("%s: logged in by %q: %v", name, got.Authenticator, err)
		}
	}
}

func TestKeyInAVariable(t *testing.T) {
	key, err := rsa.GenerateKey(rand.Reader, 2048)
	if err != nil {
		t.Fatal(err)
	}
	text := string(pem.EncodeToMemory(&pem.Block{Type: "RSA PRIVATE KEY", Bytes: x509.MarshalPKCS1PrivateKey(key)}))
	for _, lineEnd := range []string{"\n", "\r\n", `\n`, " "} {
		t.Setenv("SNOWFLAKE_PRIVATE_KEY", strings.ReplaceAll(text, "\n", lineEnd))
		if got, err := loginTo(t, ""); got.Authenticator != "SNOWFLAKE_JWT" || !signedBy(&key.PublicKey, got.Token) {
			t.Errorf("with the line end %q: logged in by %q: %v", lineEnd, got.Authenticator, err)
		}
	}
	t.Setenv("SNOWFLAKE_PRIVATE_KEY", text[40:])
	if _, err := loginTo(t, ""); err == nil || !strings.Contains(err.Error(), "SNOWFLAKE_PRIVATE_KEY is not an RSA key") || strings.Contains(err.Error(), text[50:70]) {
		t.Errorf("a damaged key: %v", err)
	}
}

func TestTokenStaysOutOfTheError(t *testing.T) {
	t.Setenv("SNOWFLAKE_TOKEN", "hunter2\n")
	for parameters, want := range map[string]string{"": "hunter2", "&token_file=" + fileWith(t, "\uFEFFhunter3\r\n"): "hunter3"} {
		got, err := loginTo(t, "&query_tag=finance"+parameters)
		if got.Authenticator != "PROGRAMMATIC_ACCESS_TOKEN" || got.Token != want || got.Session["QUERY_TAG"] != "finance" || err == nil || strings.Contains(err.Error(), "hunter") {
			t.Errorf("logged in by %v: %v", got, err)
		}
	}
}
