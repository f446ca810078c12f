package iceberg

import (
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tailrace-cdc/tailrace/internal/check"
	"github.com/tailrace-cdc/tailrace/internal/retry"
)

// withoutCredentials leaves the test no credentials, of AWS or of a catalog.
func withoutCredentials(t *testing.T) {
	for _, variable := range os.Environ() {
		if name, _, _ := strings.Cut(variable, "="); strings.HasPrefix(name, "AWS_") || strings.HasPrefix(name, "ICEBERG_") {
			t.Setenv(name, "")
		}
	}
	t.Setenv("AWS_EC2_METADATA_DISABLED", "true")
	t.Setenv("AWS_CONFIG_FILE", filepath.Join(t.TempDir(), "absent"))
	t.Setenv("AWS_SHARED_CREDENTIALS_FILE", filepath.Join(t.TempDir(), "absent"))
}

func TestCheckNamesWhatIsWrongWithACatalog(t *testing.T) {
	const secret, unreachable = "hunter", -1
	token, credential := []string{"ICEBERG_TOKEN", secret}, []string{"ICEBERG_CREDENTIAL", "id:" + secret}
	keys := []string{"AWS_ACCESS_KEY_ID", "id", "AWS_SECRET_ACCESS_KEY", secret}
	const rest, glue = "iceberg+rest://HOST?endpoint=http://HOST", "iceberg+glue://?warehouse=s3://b&glue_endpoint=http://HOST&endpoint=http://HOST"
	for name, c := range map[string]struct {
		target      string
		environment []string
		// The server answers with the status where a path has this last element.
		path      string
		status    int
		want      string
		transient bool
	}{
		"in order":          {rest, nil, "", 0, "", false},
		"down":              {rest, nil, "", unreachable, "cannot reach the Iceberg catalog at http://HOST.*host, port and tls", true},
		"down, with OAuth":  {rest, credential, "", unreachable, "cannot reach the Iceberg catalog at http://HOST", true},
		"wrong path":        {rest, nil, "config", 404, "catalog at http://HOST.*its path", true},
		"wrong prefix":      {rest, nil, "namespaces", 404, "catalog at http://HOST has no such warehouse.*prefix", false},
		"no credentials":    {rest, nil, "config", 401, "catalog at http://HOST denies access.*set ICEBERG_TOKEN or ICEBERG_CREDENTIAL", false},
		"wrong token":       {rest, token, "config", 401, "denies access.*check ICEBERG_TOKEN", false},
		"no grant":          {rest, credential, "cuts", 403, "denies access to tailrace.cuts.*check ICEBERG_CREDENTIAL", false},
		"wrong credential":  {rest, credential, "tokens", 401, "gives no OAuth token.*check ICEBERG_CREDENTIAL", false},
		"OAuth is down":     {rest, credential, "tokens", 503, "its OAuth server answers 503", true},
		"no keys to sign":   {rest + "&sigv4=glue", nil, "", 0, "Iceberg catalog at http://HOST: found no AWS credentials", false},
		"wrong keys":        {rest + "&sigv4=glue", keys, "config", 403, "denies access.*check the AWS credentials", false},
		"may be vended":     {rest + "&location=s3://b", nil, "", 0, "", false},
		"not vended":        {rest + "&location=s3://b&vended_credentials=false", nil, "", 0, "found no AWS credentials", false},
		"no keys for Glue":  {glue, nil, "", 0, "Glue: found no AWS credentials", false},
		"wrong keys (Glue)": {glue, keys, "/", 400, "Glue catalog rejects the credentials", false},
	} {
		t.Run(name, func(t *testing.T) {
			withoutCredentials(t)
			for i := 0; i < len(c.environment); i += 2 {
				t.Setenv(c.environment[i], c.environment[i+1])
			}
			server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
				w.Header().Set("Content-Type", "application/json")
				switch last := path.Base(r.URL.Path); {
				case c.status == unreachable:
					panic(http.ErrAbortHandler)
				case last == c.path && c.status == http.StatusNotFound:
					w.WriteHeader(c.status)
				case last == c.path:
					http.Error(w, `{"__type": "UnrecognizedClientException", "message": "`+secret+`"}`, c.status)
				case last == "cuts":
					w.WriteHeader(http.StatusNotFound)
				case last != "b":
					_, _ = io.WriteString(w, `{"access_token": "t", "token_type": "bearer"}`)
				}
			}))
			defer server.Close()
			host := strings.NewReplacer("HOST", server.Listener.Addr().String())
			target, err := ParseURL(host.Replace(c.target))
			must(t, err)
			err = target.Check(t.Context(), check.NewNotes("catalog", func(text string) string { return text }))
			if (err == nil) != (c.want == "") || retry.IsTransient(err) != c.transient {
				t.Fatalf("want %q, transient=%t, got %v", c.want, c.transient, err)
			}
			for phrase := range strings.SplitSeq(host.Replace(c.want), ".*") {
				if err != nil && (!strings.Contains(err.Error(), phrase) || strings.Contains(err.Error(), secret)) {
					t.Errorf("want %q and no secret, got %v", phrase, err)
				}
			}
		})
	}
}

func TestS3TablesIsRefusedByName(t *testing.T) {
	for url, refused := range map[string]bool{
		"rest://s3tables.us-east-1.amazonaws.com/iceberg?warehouse=arn:aws:s3tables:us-east-1:1:bucket/b&sigv4=s3tables": true,
		"rest://vpce-1.s3tables.cn-north-1.vpce.amazonaws.com.cn/iceberg":                                                true,
		"rest://glue.us-east-1.amazonaws.com/iceberg?warehouse=1:s3tablescatalog/b&sigv4=glue":                           true,
		"s3://63a8e430--table-s3/p": true,
		"rest://glue.us-east-1.amazonaws.com/iceberg?warehouse=1&sigv4=glue": false,
		"rest://s3tables.example.com?sigv4=s3tables":                         false,
	} {
		if _, err := ParseURL(Scheme + url); (err != nil) != refused || (refused && !strings.Contains(err.Error(), "Amazon S3 Tables")) {
			t.Errorf("%s gives %v", url, err)
		}
	}
	if _, _, err := new(files).at(t.Context(), "s3://63a8e430--table-s3/metadata/any"); err == nil || !strings.Contains(err.Error(), "Amazon S3 Tables") {
		t.Errorf("a table bucket that a catalog has chosen gives %v", err)
	}
}
