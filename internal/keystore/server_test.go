package keystore

import (
	"crypto/tls"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/tailrace-cdc/tailrace/internal/properties"
)

func TestServerChecksClientsAsAsked(t *testing.T) {
	known, _ := read(trustPEM, clientPEM)
	anonymous, _ := read(trustPEM)
	other := httptest.NewTLSServer(nil)
	other.Close()
	stranger := anonymous.Clone()
	stranger.GetClientCertificate = func(*tls.CertificateRequestInfo) (*tls.Certificate, error) { return &other.TLS.Certificates[0], nil }

	for auth, want := range map[string][3]bool{"none": {true, true, true}, "requested": {true, true, false}, "required": {true, false, false}} {
		var report properties.Report
		server := httptest.NewUnstartedServer(http.NotFoundHandler())
		server.Config.ErrorLog = log.New(io.Discard, "", 0)
		server.TLS = ServerTLS(properties.Set{
			"ssl.keystore.location": "testdata/server.pem", "ssl.truststore.location": "testdata/ca.pem", "ssl.client.auth": auth,
		}.Section(&report))
		if err := report.Err(); err != nil {
			t.Fatal(err)
		}
		server.StartTLS()
		var got [3]bool
		for i, client := range []*tls.Config{known, anonymous, stranger} {
			request, _ := http.NewRequestWithContext(t.Context(), http.MethodGet, server.URL, nil)
			if response, err := (&http.Transport{TLSClientConfig: client}).RoundTrip(request); err == nil {
				got[i] = response.Body.Close() == nil
			}
		}
		server.Close()
		if got != want {
			t.Errorf("%s lets in the known, the anonymous and the stranger: %v", auth, got)
		}
	}
}

func TestServerNeedsItsStores(t *testing.T) {
	var report properties.Report
	ServerTLS(properties.Set{"https.ssl.client.auth": "requested"}.Section(&report).Under("https"))
	for _, want := range []string{"https.ssl.keystore.location: is required", "https.ssl.truststore.location: is required"} {
		if err := report.Err(); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}
