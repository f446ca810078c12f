package awsauth

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/aws"
	awsretry "github.com/aws/aws-sdk-go-v2/aws/retry"
	"github.com/aws/aws-sdk-go-v2/service/sts"

	"github.com/tailrace-cdc/tailrace/internal/check"
	"github.com/tailrace-cdc/tailrace/internal/retry"
)

// isolate leaves the SDK only a server on loopback, and one file for its config and credentials. It returns a function
// that writes that file.
func isolate(t *testing.T, serve http.HandlerFunc) func(string) {
	server := httptest.NewServer(serve)
	t.Cleanup(server.Close)
	for _, variable := range os.Environ() {
		if name, _, _ := strings.Cut(variable, "="); strings.HasPrefix(name, "AWS_") {
			t.Setenv(name, "")
		}
	}
	file := filepath.Join(t.TempDir(), "config")
	for name, value := range map[string]string{
		"AWS_EC2_METADATA_DISABLED": "true", "AWS_ENDPOINT_URL": server.URL, "AWS_MAX_ATTEMPTS": "1",
		"AWS_CONFIG_FILE": file, "AWS_SHARED_CREDENTIALS_FILE": file,
	} {
		t.Setenv(name, value)
	}
	return func(content string) {
		if err := os.WriteFile(file, []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
	}
}

func refuse(w http.ResponseWriter, status int, code string) {
	http.Error(w, "<ErrorResponse><Error><Code>"+code+"</Code><Message>hunter</Message></Error></ErrorResponse>", status)
}

func mustLoad(t *testing.T, o Options) aws.Config {
	t.Helper()
	cfg, err := Load(t.Context(), o)
	if err != nil {
		t.Fatal(err)
	}
	return cfg
}

const profile = "[default]\naws_access_key_id=%s\naws_secret_access_key=hunter\naws_session_token=hunter\n"

func TestOnlyAnOutageIsTransient(t *testing.T) {
	write := isolate(t, func(w http.ResponseWriter, r *http.Request) {
		if code := r.FormValue("RoleArn"); code == "ServiceUnavailable" {
			refuse(w, http.StatusServiceUnavailable, code)
		} else {
			refuse(w, http.StatusBadRequest, code)
		}
	})
	keys := fmt.Sprintf(profile, "KEY")
	for _, c := range []struct {
		file, role, want string
		transient        bool
	}{
		{"", "", "found no AWS credentials", false},
		{"[default]\ncredential_process=echo hunter\n", "", "credential_process", false},
		{keys, "AccessDenied", "STS answers AssumeRole with AccessDenied", false},
		{keys, "ExpiredToken", "ExpiredToken", false},
		{keys, "ServiceUnavailable", "ServiceUnavailable", true},
		{keys, "Throttling", "Throttling", true},
		{keys, "IDPCommunicationError", "IDPCommunicationError", true},
	} {
		write(c.file)
		_, err := mustLoad(t, Options{Role: Role{ARN: c.role}, Fix: "mend it"}).Credentials.Retrieve(t.Context())
		if err == nil || !strings.Contains(err.Error(), c.want) || strings.Contains(err.Error(), "hunter") ||
			retry.IsTransient(err) != c.transient || (check.Split(err).Fix == "mend it") == c.transient {
			t.Errorf("want %q, transient=%t, got %v", c.want, c.transient, err)
		}
	}
}

func TestCredentialProcessThatHasWorkedIsWaitedFor(t *testing.T) {
	write := isolate(t, nil)
	t.Cleanup(answered.Clear)
	output := filepath.Join(t.TempDir(), "keys")
	write("[default]\ncredential_process=cat " + output + "\n")
	for _, content := range []string{`{"Version":1,"AccessKeyId":"a","SecretAccessKey":"b"}`, ""} {
		if err := os.WriteFile(output, []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
		if _, err := mustLoad(t, Options{}).Credentials.Retrieve(t.Context()); (content == "") != retry.IsTransient(err) || (content == "") != (err != nil) {
			t.Errorf("the output %q gives %v", content, err)
		}
	}
}

func TestExpiredKeysInAFileAreFinalUntilTheyAreRotated(t *testing.T) {
	write := isolate(t, func(w http.ResponseWriter, r *http.Request) {
		if !strings.Contains(r.Header.Get("Authorization"), "=NEW/") {
			refuse(w, http.StatusBadRequest, "ExpiredToken")
			return
		}
		_, _ = io.WriteString(w, "<GetCallerIdentityResponse><GetCallerIdentityResult/></GetCallerIdentityResponse>")
	})
	write(fmt.Sprintf(profile, "OLD"))
	cfg := mustLoad(t, Options{Region: DefaultRegion})
	cfg.RetryMaxAttempts, cfg.Retryer = 2, func() aws.Retryer { return awsretry.AddWithMaxBackoffDelay(awsretry.NewStandard(), 1) }
	client := sts.NewFromConfig(cfg)
	_, err := client.GetCallerIdentity(t.Context(), nil)
	if err = Failure(err); err == nil || retry.IsTransient(err) || !strings.Contains(err.Error(), "have expired") {
		t.Errorf("expired keys give %v", err)
	}
	write(fmt.Sprintf(profile, "NEW"))
	if _, err := client.GetCallerIdentity(t.Context(), nil); err != nil {
		t.Errorf("rotated keys give %v", err)
	}
}
