//go:build interop

package iceberg

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/tailrace-cdc/tailrace/e2e/internal/fixture"
	"github.com/tailrace-cdc/tailrace/e2e/internal/peer"
	"github.com/tailrace-cdc/tailrace/e2e/internal/rig"
)

func expiringS3(t *testing.T, life time.Duration) *peer.ExpiringS3 {
	s3, err := peer.StartExpiringS3(rig.S3(t).Address, life)
	must(t, err)
	t.Cleanup(func() { must(t, s3.Stop()) })
	return s3
}

// vendingFrom returns the target of a mirror in Apache's catalog, behind a front that vends the credentials of an
// ExpiringS3 instead. It puts them in a table's config, as catalogs did before the protocol had storage credentials.
func vendingFrom(t *testing.T, m *rig.Mirror, s3 *peer.ExpiringS3) string {
	catalog := rig.ApacheCatalog(t).Address
	front := httptest.NewServer(&httputil.ReverseProxy{
		Rewrite: func(r *httputil.ProxyRequest) { r.Out.URL.Scheme, r.Out.URL.Host = "http", catalog },
		ModifyResponse: func(r *http.Response) error {
			var body map[string]json.RawMessage
			if err := json.NewDecoder(r.Body).Decode(&body); err != nil {
				return err
			}
			if body["storage-credentials"] != nil {
				keys, err := s3.Issue(r.Request.Context())
				if err != nil {
					return err
				}
				delete(body, "storage-credentials")
				body["config"], _ = json.Marshal(map[string]string{
					"s3.endpoint": s3.URL, "s3.access-key-id": keys.AccessKeyID, "s3.secret-access-key": keys.SecretAccessKey,
					"s3.session-token": keys.SessionToken, "s3.session-token-expires-at-ms": strconv.FormatInt(keys.Expires.UnixMilli(), 10),
				})
			}
			content, err := json.Marshal(body)
			r.Header.Del("Content-Length")
			_ = r.Body.Close()
			r.Body = io.NopCloser(bytes.NewReader(content))
			return err
		},
	})
	t.Cleanup(front.Close)
	return strings.Replace(m.Target, "//"+catalog, strings.TrimPrefix(front.URL, "http:"), 1)
}

func startWith(t *testing.T, environment []string, command string, m *rig.Mirror, flags ...string) *rig.Process {
	return rig.StartWith(t, environment, slices.Concat(strings.Fields(command), m.Addresses(), flags)...)
}

// Each table's credentials reach only that table, and the user has none.
func TestVendedCredentialsAreEnough(t *testing.T) {
	t.Parallel()
	_, m := inApacheCatalog(t, fixture.OneTable, "CREATE TABLE u (LIKE t INCLUDING ALL); INSERT INTO u TABLE t")
	none := expiringS3(t, time.Hour).Env()
	startWith(t, none, "mirror run --once", m).Wait().MustSucceed(t)
	startWith(t, none, "verify", m).Wait().MustSucceed(t)
	if said := startWith(t, none, "check", m).Wait().MustSucceed(t).Stdout; !strings.Contains(said, "with the credentials that the catalog vends") {
		t.Error(said)
	}
	startWith(t, none, "mirror run --once", m, "--target", m.Target+"&vended_credentials=false").Wait().MustFail(t, "found no AWS credentials")
}

func TestVendedCredentialsAreRenewed(t *testing.T) {
	t.Parallel()
	const life = 10 * time.Second
	source, m := inApacheCatalog(t, fixture.OneTable)
	s3 := expiringS3(t, life)
	process := startWith(t, s3.Env(), "mirror run --refresh-interval 100ms", m, "--target", vendingFrom(t, m, s3))
	process.AwaitOutput("streaming")
	stop := fixture.KeepWriting(t, source, "INSERT INTO "+source.Name+".t VALUES (10 + %d, 'more')")
	time.Sleep(life + time.Second)
	source.AwaitConfirmed()
	if refused := s3.Refused.Load(); refused > 0 {
		t.Errorf("%d requests had expired credentials", refused)
	}

	rig.Eventually(t, func() error {
		if s3.ExpireAll(); s3.Refused.Load() == 0 {
			return errors.New("no request has been refused")
		}
		return nil
	})
	stop()
	m.AwaitEqual()
	process.Stop()
}
