package connect

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"errors"
	"net"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/youmark/pkcs8"
	"software.sslmate.com/src/go-pkcs12"

	"github.com/tailrace-cdc/tailrace/e2e/internal/fixture"
	"github.com/tailrace-cdc/tailrace/e2e/internal/rig"
)

func TestConnectorRefusals(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		setup      string
		properties []string
		phrases    []string
	}{
		"wrong password":           {"", []string{"database.password=hunter2"}, []string{"password authentication failed"}},
		"no publication":           {"", []string{"publication.autocreate.mode=disabled"}, []string{"does not exist", "CREATE PUBLICATION"}},
		"nothing matches":          {"", []string{"publication.autocreate.mode=filtered", "table.include.list=t"}, []string{"no table passes", "schema.table"}},
		"no broker":                {"", []string{"producer.override.bootstrap.servers=" + fixture.ClosedAddress(t)}, []string{"cannot reach a Kafka broker"}},
		"too many tables":          {"CREATE TABLE u ()", []string{"guardrail.collections.max=1", "guardrail.collections.limit.action=fail"}, []string{"2 tables"}},
		"names collide":            {`ALTER TABLE t ADD "a$b" int, ADD "a#b" int`, []string{"field.name.adjustment.mode=avro"}, []string{`"a$b" and "a#b"`, "avro_unicode"}},
		"inserts only":             {"CREATE TABLE keyless (v int)", []string{"publication.autocreate.mode=filtered"}, []string{"public.keyless", "tailrace.table.inserts.only.list"}},
		"key outside the identity": {"", []string{"message.key.columns=public.t:v"}, []string{"column v", "REPLICA IDENTITY FULL"}},
		"no identity": {"CREATE TABLE keyless (v int); CREATE TABLE late (id int PRIMARY KEY DEFERRABLE)", []string{"table.include.list=public.t"},
			[]string{"public.keyless, public.late", "publication.autocreate.mode=filtered", "REPLICA IDENTITY FULL"}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			source := rig.NewSource(t, fixture.OneTable, c.setup)
			result := fixture.ConnectorOn(t, source, c.properties...).Launch().Wait()
			result.MustFail(t, c.phrases...)
			if slots := source.Slots(); len(slots) > 0 || source.Value("SELECT count(*) FROM pg_publication") != "0" || strings.Contains(result.Stderr, "hunter2") {
				t.Errorf("a publication or a slot was left behind, or the password shown: %q", slots)
			}
		})
	}
}

func TestConnectorFindsItsServerInAList(t *testing.T) {
	t.Parallel()
	c := fixture.ConnectorOn(t, rig.NewSource(t, fixture.OneTable), "driver.targetServerType=secondary")
	c.Set("database.hostname=" + fixture.ClosedAddress(t) + "," + c.Config["database.hostname"])
	c.Launch().Wait().MustFail(t, "cannot reach Postgres")
	c.Set("driver.targetServerType=primary")
	c.Start().MustHave("t", "id", "r 1", "r 2")
}

// selfSigned returns a certificate that is its own authority.
func selfSigned(t *testing.T, name string) (*x509.Certificate, *ecdsa.PrivateKey) {
	key, keyErr := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	template := &x509.Certificate{
		Subject: pkix.Name{CommonName: name}, IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)},
		NotAfter: time.Now().Add(time.Hour), IsCA: true, BasicConstraintsValid: true,
	}
	der, signErr := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	certificate, parseErr := x509.ParseCertificate(der)
	if err := errors.Join(keyErr, signErr, parseErr); err != nil {
		t.Fatal(err)
	}
	return certificate, key
}

func TestConnectorOverTLS(t *testing.T) {
	t.Parallel()
	check := func(content []byte, err error) []byte {
		if err != nil {
			t.Fatal(err)
		}
		return content
	}
	armor := func(kind string, der []byte) []byte { return pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: der}) }
	serverCert, serverKey := selfSigned(t, "server")
	clientCert, clientKey := selfSigned(t, "reader")

	server := rig.OwnServer(t, rig.SharedServer(t).Installation)
	source := rig.NewSourceOn(t, server, "", fixture.OneTable, "CREATE ROLE reader LOGIN SUPERUSER")
	source.Disconnect()
	check(nil, server.Restart(t.Context(), func(data string) (err error) {
		folder, err := os.Stat(data)
		for name, content := range map[string][]byte{
			"server.crt": armor("CERTIFICATE", serverCert.Raw), "server.key": armor("PRIVATE KEY", check(x509.MarshalPKCS8PrivateKey(serverKey))),
			"clients.crt": armor("CERTIFICATE", clientCert.Raw), "postgresql.auto.conf": []byte("ssl = on\nssl_ca_file = 'clients.crt'\n"),
			"pg_hba.conf": []byte("hostssl all reader 127.0.0.1/32 cert\nhost all postgres 127.0.0.1/32 scram-sha-256\n"),
		} {
			path, owner := filepath.Join(data, name), folder.Sys().(*syscall.Stat_t)
			err = errors.Join(err, os.WriteFile(path, content, 0o600), os.Chown(path, int(owner.Uid), int(owner.Gid)))
		}
		return err
	}))

	dir := t.TempDir()
	file := func(name string, content []byte) string {
		check(nil, os.WriteFile(filepath.Join(dir, name), content, 0o600))
		return filepath.Join(dir, name)
	}
	c := fixture.ConnectorOn(t, source, "database.user=reader", "database.password", "database.sslmode=verify-full", "database.sslpassword=sesame",
		"database.sslrootcert="+file("root.crt", armor("CERTIFICATE", serverCert.Raw)), "database.sslcert="+file("client.crt", armor("CERTIFICATE", clientCert.Raw)))
	for name, key := range map[string][]byte{
		"plain.pem":  armor("PRIVATE KEY", check(x509.MarshalPKCS8PrivateKey(clientKey))),
		"plain.pk8":  check(x509.MarshalPKCS8PrivateKey(clientKey)),
		"locked.pk8": check(pkcs8.MarshalPrivateKey(clientKey, []byte("sesame"), nil)),
		"store.p12":  check(pkcs12.Modern.Encode(clientKey, clientCert, nil, "sesame")),
	} {
		c.Set("database.sslkey=" + file(name, key))
		c.Start().Stop()
	}
	c.MustHave("t", "id", "r 1", "r 2")

	c.Set("database.sslrootcert=" + c.Config["database.sslcert"])
	c.Launch().Wait().MustFail(t, "unknown authority")
}
