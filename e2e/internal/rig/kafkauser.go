package rig

import (
	"bytes"
	"context"
	"errors"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/tailrace-cdc/tailrace/e2e/internal/peer"
)

// AuthorizingKafka returns a shared broker that demands TLS, SCRAM and ACLs on its Secure address. A test reads and
// writes topics itself through its plain Address.
var AuthorizingKafka = shared(func(testing.TB) (*peer.AuthorizingKafka, func() error, error) {
	_, here, _, _ := runtime.Caller(0)
	stores := filepath.Join(filepath.Dir(here), "..", "..", "..", "internal", "keystore", "testdata")
	server, err := os.ReadFile(filepath.Join(stores, "server.pem"))
	if err != nil {
		return nil, nil, err
	}
	dir, err := os.MkdirTemp("", "tailrace-keystore-")
	if err != nil {
		return nil, nil, err
	}
	keystore := filepath.Join(dir, "server.pem")
	chain := server[:bytes.LastIndex(server, []byte("-----BEGIN"))] // The file has the authority twice, which Java refuses.
	if err := os.WriteFile(keystore, chain, 0o600); err != nil {
		return nil, nil, err
	}
	broker, err := peer.StartAuthorizingKafka(context.Background(), keystore, filepath.Join(stores, "ca.pem"))
	return broker, func() error { return errors.Join(broker.Stop(), os.RemoveAll(dir)) }, err
})

// KafkaUser is a user of the AuthorizingKafka that belongs to one test. Its password has hunter2 in it.
type KafkaUser struct {
	t         testing.TB
	principal *peer.Principal
	// Broker is the address at which it signs in.
	Broker string
	// Properties are its settings for a Java client, each key=value, and File holds them.
	Properties []string
	File       string
}

// NewKafkaUser adds a user that has the given ACLs and no others.
func NewKafkaUser(t testing.TB, acls ...[]peer.ACL) *KafkaUser {
	t.Helper()
	broker := AuthorizingKafka(t)
	principal, err := broker.AddUser(t.Context(), UniqueName())
	must(t, err)
	u := &KafkaUser{t, principal, broker.Secure, principal.Properties(), filepath.Join(t.TempDir(), "client.properties")}
	must(t, os.WriteFile(u.File, []byte(strings.Join(u.Properties, "\n")+"\n"), 0o600))
	u.Grant(slices.Concat(acls...)...)
	return u
}

// Grant gives the user ACLs.
func (u *KafkaUser) Grant(acls ...peer.ACL) {
	u.t.Helper()
	must(u.t, u.principal.Grant(u.t.Context(), acls...))
}

// Revoke takes ACLs from the user.
func (u *KafkaUser) Revoke(acls ...peer.ACL) {
	u.t.Helper()
	must(u.t, u.principal.Revoke(u.t.Context(), acls...))
}

// Without calls meanwhile with some of the user's ACLs taken away.
func (u *KafkaUser) Without(acls []peer.ACL, meanwhile func()) {
	u.t.Helper()
	u.Revoke(acls...)
	meanwhile()
	u.Grant(acls...)
}

// Under returns the user's Properties, each with a prefix such as signal.consumer. before its key.
func (u *KafkaUser) Under(prefix string) (properties []string) {
	for _, property := range u.Properties {
		properties = append(properties, prefix+property)
	}
	return properties
}
