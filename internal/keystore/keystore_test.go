package keystore

import (
	"crypto/tls"
	"errors"
	"io"
	"maps"
	"net"
	"os"
	"strings"
	"testing"

	"github.com/tailrace-cdc/tailrace/internal/properties"
)

var (
	trustPEM  = properties.Set{"ssl.truststore.location": "testdata/ca.pem"}
	clientPEM = properties.Set{"ssl.keystore.location": "testdata/client.pem"}
)

func read(sets ...properties.Set) (*tls.Config, error) {
	all := properties.Set{}
	for _, set := range sets {
		maps.Copy(all, set)
	}
	var report properties.Report
	config := TLS(all.Section(&report))
	return config, report.Err()
}

// oneLine returns a file as a properties file's continued lines would give it.
func oneLine(t *testing.T, name string) string {
	content, err := os.ReadFile("testdata/" + name)
	if err != nil {
		t.Fatal(err)
	}
	return strings.ReplaceAll(string(content), "\n", " ")
}

// handshake greets a server for 127.0.0.1 that demands a client certificate, and takes it for host.
func handshake(t *testing.T, client *tls.Config, host string) (tls.ConnectionState, error) {
	certificate, err := tls.LoadX509KeyPair("testdata/server.pem", "testdata/server.pem")
	if err != nil {
		t.Fatal(err)
	}
	trust, _ := read(trustPEM)
	listener, err := tls.Listen("tcp", "127.0.0.1:0", &tls.Config{
		Certificates: []tls.Certificate{certificate}, ClientAuth: tls.RequireAndVerifyClientCert, ClientCAs: trust.RootCAs,
	})
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	go func() {
		if conn, err := listener.Accept(); err == nil {
			_, _ = conn.Write([]byte{1})
			conn.Close()
		}
	}()
	raw, err := new(net.Dialer).DialContext(t.Context(), "tcp", listener.Addr().String())
	if err != nil {
		t.Fatal(err)
	}
	client.ServerName = host
	conn := tls.Client(raw, client)
	defer conn.Close()
	_, err = io.ReadFull(conn, make([]byte, 1))
	return conn.ConnectionState(), err
}

func TestEveryFormatAuthenticates(t *testing.T) {
	for name, sets := range map[string][]properties.Set{
		"PEM":           {trustPEM, clientPEM},
		"encrypted PEM": {trustPEM, {"ssl.keystore.location": "testdata/client-encrypted.pem", "ssl.key.password": "key-secret"}},
		"inline PEM":    {{"ssl.truststore.certificates": oneLine(t, "ca.pem"), "ssl.keystore.key": oneLine(t, "client.pem")}},
		"PKCS12": {{
			"ssl.truststore.location": "testdata/trust.p12", "ssl.truststore.password": "store-secret",
			"ssl.keystore.location": "testdata/client.p12", "ssl.keystore.password": "store-secret",
		}},
		"JKS": {{
			"ssl.truststore.location": "testdata/trust.jks", "ssl.truststore.password": "store-secret",
			"ssl.keystore.location": "testdata/client.jks", "ssl.keystore.password": "store-secret", "ssl.key.password": "key-secret",
		}},
		"PKCS12 key store as trust store": {clientPEM, {"ssl.truststore.location": "testdata/client.p12", "ssl.truststore.password": "store-secret"}},
		"PKCS12 that has no password":     {clientPEM, {"ssl.truststore.location": "testdata/trust-open.p12", "ssl.truststore.password": "changeit"}},
		"JKS without its password":        {clientPEM, {"ssl.truststore.location": "testdata/trust.jks"}},
	} {
		config, err := read(sets...)
		if err == nil {
			_, err = handshake(t, config, "127.0.0.1")
		}
		if err != nil {
			t.Errorf("%s: %v", name, err)
		}
	}
}

func TestWaivingTheHostNameKeepsTheChainChecked(t *testing.T) {
	anyHost := properties.Set{"ssl.endpoint.identification.algorithm": ""}
	for name, c := range map[string]struct {
		sets    []properties.Set
		trusted bool
	}{
		"name checked":      {[]properties.Set{trustPEM, clientPEM}, false},
		"name waived":       {[]properties.Set{trustPEM, clientPEM, anyHost}, true},
		"unknown authority": {[]properties.Set{clientPEM, anyHost}, false},
	} {
		config, _ := read(c.sets...)
		_, err := handshake(t, config, "other.test")
		if _, untrusted := errors.AsType[*tls.CertificateVerificationError](err); untrusted == c.trusted || c.trusted && err != nil {
			t.Errorf("%s: %v", name, err)
		}
	}
}

func TestProtocolsAndSuitesAreLimited(t *testing.T) {
	config, _ := read(trustPEM, clientPEM, properties.Set{"ssl.enabled.protocols": "TLSv1.2,TLSv1.1"})
	if state, err := handshake(t, config, "127.0.0.1"); state.Version != tls.VersionTLS12 {
		t.Errorf("agreed on %s: %v", tls.VersionName(state.Version), err)
	}
	const suite = "TLS_ECDHE_ECDSA_WITH_AES_256_GCM_SHA384"
	config, _ = read(trustPEM, clientPEM, properties.Set{"ssl.cipher.suites": suite})
	if state, err := handshake(t, config, "127.0.0.1"); tls.CipherSuiteName(state.CipherSuite) != suite {
		t.Errorf("agreed on %s: %v", tls.CipherSuiteName(state.CipherSuite), err)
	}
}

func TestMistakesAreNamedWithoutTheirSecrets(t *testing.T) {
	const trust, identity = "ssl.truststore.location", "ssl.keystore.location"
	for _, c := range []struct {
		set  properties.Set
		want string
	}{
		{properties.Set{trust: "testdata/absent"}, trust + ": cannot be read"},
		{properties.Set{trust: "testdata/make.sh"}, trust + ": cannot be used"},
		{properties.Set{trust: "testdata/trust.p12", "ssl.truststore.password": "wrong-secret"}, trust + ": cannot be used"},
		{properties.Set{trust: "testdata/trust.jks", "ssl.truststore.password": "wrong-secret"}, trust + ": cannot be used"},
		{properties.Set{trust: "testdata/trust-openssl.p12", "ssl.truststore.password": "store-secret"}, "keytool -importcert"},
		{properties.Set{trust: "testdata/client.jks"}, "no trusted certificate"},
		{properties.Set{trust: "testdata/ca.pem", "ssl.truststore.certificates": "x"}, "remove one of them"},
		{properties.Set{identity: "testdata/ca.pem"}, "no private key"},
		{properties.Set{identity: "testdata/client.jks", "ssl.keystore.password": "store-secret"}, "ssl.key.password"},
		{properties.Set{identity: "testdata/client.p12", "ssl.keystore.password": "wrong-secret"}, identity + ": cannot be used"},
		{properties.Set{identity: "testdata/client-encrypted.pem"}, "no password is given"},
		{properties.Set{identity: "testdata/client-encrypted.pem", "ssl.key.password": "wrong-secret"}, identity + ": cannot be used"},
		{properties.Set{"ssl.keystore.key": "a-secret"}, "ssl.keystore.key: cannot be used"},
		{properties.Set{"ssl.enabled.protocols": "TLSv1"}, "add TLSv1.2"},
		{properties.Set{"ssl.cipher.suites": "TLS_RSA_WITH_RC4_128_SHA"}, "no secure suite"},
	} {
		if _, err := read(c.set); err == nil || !strings.Contains(err.Error(), c.want) || strings.Contains(err.Error(), "-secret") {
			t.Errorf("%v gives %v, want %s", c.set, err, c.want)
		}
	}
}
