package rest

import (
	"crypto/sha256"
	"crypto/subtle"
	"fmt"
	"net/http"
	"strings"

	"github.com/tailrace-cdc/tailrace/internal/check"
	"github.com/tailrace-cdc/tailrace/internal/kafka/auth/jaas"
	"github.com/tailrace-cdc/tailrace/internal/properties"
)

const (
	extensionsKey  = "rest.extension.classes"
	basicAuth      = "org.apache.kafka.connect.rest.basic.auth.extension."
	basicAuthClass = basicAuth + "BasicAuthSecurityRestExtension"
	loginModule    = basicAuth + "PropertyFileLoginModule"
)

// users maps each user to the digest of their password. Comparing digests takes the same time whatever a password's
// length.
type users map[string][sha256.Size]byte

// readUsers returns the users of the basic authentication extension, or nil. It rejects an unknown extension, since
// that extension may be what protects the API.
func readUsers(v properties.Values) (all users) {
	for _, class := range v.List(extensionsKey) {
		switch {
		case class == basicAuthClass:
			all = readPasswords(v)
		case strings.HasPrefix(class, "io.debezium."):
			v.Warn(extensionsKey, "%s is skipped, and its routes are not served", class)
		default:
			v.Fail(extensionsKey, "%.200q is not supported, and Java classes cannot be loaded", class).
				WithFix("for passwords, use %s", basicAuthClass)
		}
	}
	return all
}

func readPasswords(v properties.Values) users {
	module, found, err := jaas.FromFile("KafkaConnect")
	if err == nil && (!found || module.Class != loginModule || module.Options["file"] == "") {
		v.Fail(extensionsKey, `needs KAFKA_OPTS=-Djava.security.auth.login.config=FILE, with this in that file: KafkaConnect { %s required file="PASSWORDS"; };`, loginModule)
		return nil
	}
	var all users
	if err == nil {
		all, err = readUsersFile(module.Options["file"])
	}
	if err != nil {
		v.Fail(extensionsKey, "%w", err)
	}
	return all
}

func readUsersFile(path string) (users, error) {
	passwords, err := properties.ReadFile(path)
	if err != nil {
		return nil, fmt.Errorf("the passwords cannot be read: %w", err)
	}
	all := users{}
	for name, password := range passwords {
		if password != "" {
			all[name] = sha256.Sum256([]byte(password))
		}
	}
	if len(all) == 0 {
		return nil, check.Errorf("%s has no user", path).WithFix("give it a line NAME=PASSWORD for each")
	}
	return all, nil
}

func (all users) authenticate(r *http.Request) bool {
	name, password, _ := r.BasicAuth()
	want, known := all[name]
	given := sha256.Sum256([]byte(password))
	return subtle.ConstantTimeCompare(want[:], given[:]) == 1 && known
}
