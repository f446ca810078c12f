package rest

import (
	"crypto/tls"
	"net"
	"strings"
	"testing"

	"github.com/tailrace-cdc/tailrace/internal/properties"
)

func readConfig(t *testing.T, pairs string) *Config {
	set, report := properties.Set{}, new(properties.Report)
	for pair := range strings.FieldsSeq(pairs) {
		key, value, _ := strings.Cut(pair, "=")
		set[key] = value
	}
	c := ReadConfig(set.Section(report).Read(Definitions))
	if err := report.Err(); err != nil {
		t.Fatal(err)
	}
	return c
}

func TestOnlyLoopbackUnlessTheWorkerSaysOtherwise(t *testing.T) {
	for pairs, want := range map[string]string{
		"":                                    "127.0.0.1:8083",
		"rest.port=9000":                      "127.0.0.1:9000",
		"rest.advertised.host.name=localhost": "localhost:8083",
		"rest.advertised.host.name=worker-1":  ":8083",
		"rest.host.name=192.0.2.1":            "192.0.2.1:8083",
		"listeners=HTTP://:80":                ":80",
		"listeners=http://[::1]:80 rest.advertised.host.name=worker-1": "[::1]:80",
	} {
		if l := readConfig(t, pairs).listeners[0]; net.JoinHostPort(l.host, l.port) != want {
			t.Errorf("%q: want %s, got %+v", pairs, want, l)
		}
	}
}

func TestExposureIsWarnedOf(t *testing.T) {
	for _, c := range []struct {
		listener
		users
		want string
	}{
		{listener{host: "127.0.0.1"}, nil, ""},
		{listener{host: ""}, nil, "without authentication"},
		{listener{host: "0.0.0.0", tls: &tls.Config{ClientAuth: tls.VerifyClientCertIfGiven}}, nil, "without authentication"},
		{listener{host: "0.0.0.0", tls: &tls.Config{ClientAuth: tls.RequireAndVerifyClientCert}}, nil, ""},
		{listener{host: "worker-1"}, users{}, "without TLS"},
		{listener{host: "worker-1", tls: new(tls.Config)}, users{}, ""},
	} {
		if got, _ := (&Config{users: c.users}).exposureWarning(c.listener); !strings.Contains(got, c.want) || (got == "") != (c.want == "") {
			t.Errorf("%+v: got %q", c, got)
		}
	}
}
