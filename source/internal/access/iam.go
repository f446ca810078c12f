package access

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"net/http"
	"net/url"
	"regexp"
	"strings"
	"sync"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	v4 "github.com/aws/aws-sdk-go-v2/aws/signer/v4"

	"github.com/tailrace-cdc/tailrace/internal/awsauth"
	"github.com/tailrace-cdc/tailrace/internal/check"
	"github.com/tailrace-cdc/tailrace/internal/retry"
	"github.com/tailrace-cdc/tailrace/source"
)

// tokenSeconds is how long a token can open connections. A connection outlives its token.
const tokenSeconds = "900"

// endpointRegion finds the region in the host name of an instance, a cluster or a proxy. China has two forms.
var endpointRegion = regexp.MustCompile(`\.([a-z]+(?:-[a-z]+)+-\d+)(?:\.rds)?\.amazonaws\.com(?:\.cn)?\.?:\d+$`)

// iam makes the authentication tokens of RDS and Aurora.
type iam struct {
	region, roleARN string
	name            namer

	mu     sync.Mutex
	loaded *aws.Config // It is loaded for the first token.
}

// Token returns a new authentication token for a user of the server at a host and a port. It is as secret as a
// password, and a server asks for it in clear text, so the connection must have TLS.
func (a Access) Token(ctx context.Context, address, user string) (string, error) {
	token, err := a.iam.token(ctx, address, user)
	if err == nil {
		return token, nil
	}
	if err = fmt.Errorf("make an IAM token for %s: %w", address, err); retry.IsTransient(err) {
		err = source.Interrupted(err)
	}
	return "", failure{err}
}

// token returns a presigned URL without its scheme, which is what RDS takes as a token.
func (i *iam) token(ctx context.Context, address, user string) (string, error) {
	cfg, err := i.config(ctx, address)
	if err != nil {
		return "", err
	}
	keys, err := cfg.Credentials.Retrieve(ctx)
	if err != nil {
		return "", err
	}
	query := url.Values{"Action": {"connect"}, "DBUser": {user}, "X-Amz-Expires": {tokenSeconds}}
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, "https://"+address+"/?"+query.Encode(), nil)
	if err != nil {
		return "", err
	}
	signed, _, err := v4.NewSigner().PresignHTTP(ctx, keys, request, fmt.Sprintf("%x", sha256.Sum256(nil)), "rds-db", cfg.Region, time.Now())
	return strings.TrimPrefix(signed, "https://"), err
}

func (i *iam) config(ctx context.Context, address string) (*aws.Config, error) {
	i.mu.Lock()
	defer i.mu.Unlock()
	if i.loaded != nil {
		return i.loaded, nil
	}
	o := awsauth.Options{Region: i.region, Role: awsauth.Role{ARN: i.roleARN, SessionName: "tailrace"}}
	if match := endpointRegion.FindStringSubmatch(strings.ToLower(address)); match != nil {
		o.Region = cmp.Or(o.Region, match[1])
	}
	cfg, err := awsauth.Load(ctx, o)
	if err != nil {
		return nil, err
	}
	if cfg.Region == "" {
		return nil, check.Errorf("the host's name does not tell its region").WithFix("set %s, or AWS_REGION", i.name(awsRegion))
	}
	i.loaded = &cfg
	return i.loaded, nil
}
