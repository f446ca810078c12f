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
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/credentials"
	"github.com/aws/aws-sdk-go-v2/service/sts"
)

// The STS of an ExpiringS3 grants this one role. It does so to a web identity, and to the holder of these static keys,
// which are good for nothing else.
const (
	RoleARN         = "arn:aws:iam::123456789012:role/tailrace"
	CallerAccessKey = "caller"
	CallerSecretKey = "caller-secret"

	webIdentityToken = "web-identity-token"
)

// ExpiringS3 is an HTTPS front of MinIO, which also answers as STS. It takes only the temporary credentials that it has
// issued. Those come from MinIO's own STS, so MinIO checks every signature, and the front shortens their life.
type ExpiringS3 struct {
	// URL is the endpoint of both S3 and STS. CAFile has the certificate with which to verify it.
	URL, CAFile string
	// Issued counts the credentials given out, Refused the requests to S3 with expired ones, and Unanswered the requests
	// to STS during an outage.
	Issued, Refused, Unanswered atomic.Int64
	// While STSDown is set, STS answers 503. While STSDenies is set, it answers AccessDenied.
	STSDown, STSDenies atomic.Bool

	life   time.Duration
	dir    string
	server *httptest.Server
	issuer *sts.Client
	minio  http.Handler

	mu      sync.Mutex
	expires map[string]time.Time // by access key
}

// StartExpiringS3 starts a front of the MinIO at an address. Its credentials last for the given time.
func StartExpiringS3(minio string, life time.Duration) (*ExpiringS3, error) {
	dir, err := os.MkdirTemp("", "tailrace-expiring-s3-")
	if err != nil {
		return nil, err
	}
	quiet := log.New(io.Discard, "", 0) // Clients are killed, and distrust the certificate, on purpose.
	s := &ExpiringS3{
		CAFile: filepath.Join(dir, "ca.pem"), life: life, dir: dir, expires: map[string]time.Time{},
		issuer: sts.New(sts.Options{
			BaseEndpoint: new("http://" + minio), Region: "us-east-1",
			Credentials: credentials.NewStaticCredentialsProvider(AccessKey, SecretKey, ""),
		}),
		// The request keeps its Host header, which is signed.
		minio: &httputil.ReverseProxy{ErrorLog: quiet, Rewrite: func(r *httputil.ProxyRequest) { r.Out.URL.Scheme, r.Out.URL.Host = "http", minio }},
	}
	s.server = httptest.NewUnstartedServer(http.HandlerFunc(s.serve))
	s.server.Config.ErrorLog = quiet
	s.server.StartTLS()
	s.URL = s.server.URL
	err = errors.Join(
		os.WriteFile(s.CAFile, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: s.server.Certificate().Raw}), 0o600),
		os.WriteFile(filepath.Join(dir, "token"), []byte(webIdentityToken), 0o600),
		os.WriteFile(filepath.Join(dir, "config"), fmt.Appendf(nil,
			"[profile role]\nrole_arn=%s\nsource_profile=caller\n[profile caller]\naws_access_key_id=%s\naws_secret_access_key=%s\n",
			RoleARN, CallerAccessKey, CallerSecretKey), 0o600))
	if err != nil {
		return nil, errors.Join(err, s.Stop())
	}
	return s, nil
}

// Stop ends the front, and leaves MinIO running.
func (s *ExpiringS3) Stop() error {
	s.server.CloseClientConnections()
	s.server.Close()
	return os.RemoveAll(s.dir)
}

// Env returns the variables, each NAME=VALUE, with which a process reaches the front and has no credentials. They have
// to come after any others.
func (s *ExpiringS3) Env() []string {
	return []string{
		"AWS_ENDPOINT_URL=" + s.URL, "AWS_ENDPOINT_URL_S3=" + s.URL, "AWS_ENDPOINT_URL_STS=" + s.URL, "AWS_CA_BUNDLE=" + s.CAFile,
		"AWS_REGION=us-east-1", "AWS_EC2_METADATA_DISABLED=true",
		"AWS_CONFIG_FILE=" + filepath.Join(s.dir, "config"), "AWS_SHARED_CREDENTIALS_FILE=" + filepath.Join(s.dir, "absent"),
		"AWS_ACCESS_KEY_ID=", "AWS_SECRET_ACCESS_KEY=", "AWS_SESSION_TOKEN=", "AWS_PROFILE=", "AWS_WEB_IDENTITY_TOKEN_FILE=", "AWS_ROLE_ARN=",
		"AWS_CONTAINER_CREDENTIALS_RELATIVE_URI=", "AWS_CONTAINER_CREDENTIALS_FULL_URI=",
	}
}

// WebIdentityEnv is Env with a web identity, as EKS gives one to a pod.
func (s *ExpiringS3) WebIdentityEnv() []string {
	return append(s.Env(), "AWS_WEB_IDENTITY_TOKEN_FILE="+filepath.Join(s.dir, "token"), "AWS_ROLE_ARN="+RoleARN)
}

// AssumedRoleEnv is Env with a profile that assumes the role.
func (s *ExpiringS3) AssumedRoleEnv() []string { return append(s.Env(), "AWS_PROFILE=role") }

// Issue returns new credentials, as a catalog that vends them needs.
func (s *ExpiringS3) Issue(ctx context.Context) (aws.Credentials, error) {
	out, err := s.issuer.AssumeRole(ctx, &sts.AssumeRoleInput{RoleArn: new(RoleARN), RoleSessionName: new("front"), DurationSeconds: aws.Int32(3600)})
	if err != nil {
		return aws.Credentials{}, err
	}
	keys := aws.Credentials{
		AccessKeyID: *out.Credentials.AccessKeyId, SecretAccessKey: *out.Credentials.SecretAccessKey, SessionToken: *out.Credentials.SessionToken,
		CanExpire: true, Expires: time.Now().Add(s.life).Truncate(time.Millisecond),
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.expires[keys.AccessKeyID] = keys.Expires
	s.Issued.Add(1)
	return keys, nil
}

// ExpireAll ends all issued credentials before their time, which is what a client with a slow clock sees.
func (s *ExpiringS3) ExpireAll() {
	s.mu.Lock()
	defer s.mu.Unlock()
	for key := range s.expires {
		s.expires[key] = time.Time{}
	}
}

func (s *ExpiringS3) serve(w http.ResponseWriter, r *http.Request) {
	_, credential, _ := strings.Cut(r.Header.Get("Authorization"), "Credential=")
	key, _, _ := strings.Cut(credential, "/")
	if r.Method == http.MethodPost && r.URL.Path == "/" {
		s.serveSTS(w, r, key)
		return
	}
	s.mu.Lock()
	expires, known := s.expires[key]
	s.mu.Unlock()
	// The server leaves out the body of an answer to a HEAD, as S3 does.
	const refusal = "<Error><Code>%s</Code><Message>The front refuses the key.</Message></Error>"
	switch {
	case !known:
		http.Error(w, fmt.Sprintf(refusal, "InvalidAccessKeyId"), http.StatusForbidden)
	case time.Now().After(expires):
		s.Refused.Add(1)
		http.Error(w, fmt.Sprintf(refusal, "ExpiredToken"), http.StatusBadRequest)
	default:
		s.minio.ServeHTTP(w, r)
	}
}

func (s *ExpiringS3) serveSTS(w http.ResponseWriter, r *http.Request, caller string) {
	refuse := func(status int, code string) {
		http.Error(w, "<ErrorResponse><Error><Code>"+code+"</Code></Error></ErrorResponse>", status)
	}
	action := r.FormValue("Action")
	identified := (action == "AssumeRole" && caller == CallerAccessKey) ||
		(action == "AssumeRoleWithWebIdentity" && r.FormValue("WebIdentityToken") == webIdentityToken)
	if s.STSDown.Load() {
		s.Unanswered.Add(1)
		refuse(http.StatusServiceUnavailable, "ServiceUnavailable")
		return
	}
	if !identified || r.FormValue("RoleArn") != RoleARN || s.STSDenies.Load() {
		refuse(http.StatusForbidden, "AccessDenied")
		return
	}
	keys, err := s.Issue(r.Context())
	if err != nil {
		refuse(http.StatusInternalServerError, "InternalFailure")
		return
	}
	fmt.Fprintf(w, `<%[1]sResponse><%[1]sResult><Credentials><AccessKeyId>%s</AccessKeyId><SecretAccessKey>%s</SecretAccessKey>
		<SessionToken>%s</SessionToken><Expiration>%s</Expiration></Credentials></%[1]sResult></%[1]sResponse>`,
		action, keys.AccessKeyID, keys.SecretAccessKey, keys.SessionToken, keys.Expires.UTC().Format(time.RFC3339Nano))
}
