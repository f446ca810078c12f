package peer

import (
	"context"
	"encoding/pem"
	"errors"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"sync/atomic"

	"github.com/twmb/franz-go/pkg/sr"

	"github.com/tailrace-cdc/tailrace/internal/testserver/toolcache"
)

const (
	registryApp     = "apicurio-registry-app"
	registryVersion = "2.3.1.Final"
)

// Registry is Apicurio's schema registry, which keeps its schemas in memory.
type Registry struct {
	*Server
	// URL is the root of its Confluent API.
	URL string
}

// StartRegistry starts a registry that, like Confluent's, rejects a schema that is invalid or not backward compatible.
func StartRegistry(ctx context.Context) (*Registry, error) {
	dir, err := toolcache.Ensure(ctx, registryApp+"-"+registryVersion, func(dir string) error {
		settings := filepath.Join(dir, "settings.xml")
		err := errors.Join(os.MkdirAll(dir, 0o755), os.WriteFile(settings, []byte(mavenSettings), 0o644))
		if err != nil {
			return err
		}
		return toolcache.Run(ctx, "mvn", "--batch-mode", "--quiet", "--global-settings", settings, "dependency:copy",
			"-Dartifact=io.apicurio:"+registryApp+":"+registryVersion+":tar.gz:all", "-DoutputDirectory="+dir)
	})
	if err != nil {
		return nil, err
	}
	s, err := newServer(ctx, "registry")
	if err != nil {
		return nil, err
	}
	r, stem := &Registry{Server: s, URL: "http://" + s.Address + "/apis/ccompat/v6"}, registryApp+"-"+registryVersion
	if err := toolcache.Run(ctx, "tar", "-xzf", filepath.Join(dir, stem+"-all.tar.gz"), "-C", s.dir); err != nil {
		return nil, errors.Join(err, s.Stop())
	}
	cmd := exec.CommandContext(ctx, "java", slices.Concat(JVMOptions, []string{
		"-Djava.net.preferIPv4Stack=true", "-Dquarkus.http.host=127.0.0.1", fmt.Sprint("-Dquarkus.http.port=", s.port),
		"-Dquarkus.log.sentry=false", "-Dquarkus.jaeger.enabled=false",
		"-Dregistry.rules.global.validity=FULL", "-Dregistry.rules.global.compatibility=BACKWARD",
		"-jar", filepath.Join(s.dir, stem+"-runner.jar"),
	})...)
	client, err := sr.NewClient(sr.URLs(r.URL))
	if err != nil {
		return nil, errors.Join(err, s.Stop())
	}
	return r, s.start(ctx, cmd, func(ctx context.Context) error {
		_, err := client.Subjects(ctx)
		return err
	})
}

// RegistryUserInfo is the user and the password that a SecureRegistry wants.
const RegistryUserInfo = "tailrace:registry-secret"

// SecureRegistry is a front of a registry that wants TLS and a password.
type SecureRegistry struct {
	*httptest.Server
	// CAFile has the certificate with which to verify the front.
	CAFile string
	// While Down is set, the front answers 503.
	Down atomic.Bool
}

// StartSecureRegistry starts a front of the registry at a URL, and writes its certificate into a folder.
func StartSecureRegistry(registry, dir string) (*SecureRegistry, error) {
	target, err := url.Parse(registry)
	if err != nil {
		return nil, err
	}
	s, proxy := &SecureRegistry{CAFile: filepath.Join(dir, "registry-ca.pem")}, httputil.NewSingleHostReverseProxy(target)
	s.Server = httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch user, password, _ := r.BasicAuth(); {
		case s.Down.Load():
			w.WriteHeader(http.StatusServiceUnavailable)
		case user+":"+password != RegistryUserInfo:
			w.WriteHeader(http.StatusUnauthorized)
		default:
			r.Header.Del("Authorization")
			proxy.ServeHTTP(w, r)
		}
	}))
	s.Config.ErrorLog = log.New(io.Discard, "", 0) // Clients distrust the certificate on purpose.
	s.StartTLS()
	if err := os.WriteFile(s.CAFile, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: s.Certificate().Raw}), 0o600); err != nil {
		s.Close()
		return nil, err
	}
	return s, nil
}

// Properties returns the lines of a client's properties with which it reaches the front.
func (s *SecureRegistry) Properties() []string {
	return []string{
		"schema.registry.url=" + s.URL, "basic.auth.credentials.source=USER_INFO", "basic.auth.user.info=" + RegistryUserInfo,
		"schema.registry.ssl.truststore.type=PEM", "schema.registry.ssl.truststore.location=" + s.CAFile,
	}
}
