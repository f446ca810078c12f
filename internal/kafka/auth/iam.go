package auth

import (
	"cmp"
	"context"
	"fmt"
	"regexp"
	"sync"
	"time"

	"github.com/aws/aws-msk-iam-sasl-signer-go/signer"
	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/credentials"
	"github.com/twmb/franz-go/pkg/sasl"
	msk "github.com/twmb/franz-go/pkg/sasl/aws"
	"github.com/twmb/franz-go/pkg/sasl/oauth"

	"github.com/tailrace-cdc/tailrace/internal/awsauth"
	"github.com/tailrace-cdc/tailrace/internal/check"
	"github.com/tailrace-cdc/tailrace/internal/kafka"
	"github.com/tailrace-cdc/tailrace/internal/properties"
	"github.com/tailrace-cdc/tailrace/internal/retry"
)

const awsTimeout = 8 * time.Second

// iam authenticates to Amazon MSK, with the options of Amazon's IAMLoginModule.
type iam struct {
	options map[string]string

	mu     sync.Mutex
	loaded *aws.Config // It is loaded at the first login, since loading may use the network.
}

func readIAM(v properties.Values, options map[string]string) *iam {
	if (options["awsRoleAccessKeyId"] == "") != (options["awsRoleSecretAccessKey"] == "") {
		v.Fail(jaasKey, "has only one of awsRoleAccessKeyId and awsRoleSecretAccessKey").WithFix("give both or neither")
	}
	return &iam{options: options}
}

// signed returns the mechanism AWS_MSK_IAM.
func (i *iam) signed() sasl.Mechanism {
	return msk.ManagedStreamingIAM(func(ctx context.Context) (msk.Auth, error) {
		keys, _, err := i.keys(ctx)
		return msk.Auth{AccessKey: keys.AccessKeyID, SecretKey: keys.SecretAccessKey, SessionToken: keys.SessionToken, UserAgent: "tailrace"}, err
	})
}

func (i *iam) bearer() sasl.Mechanism { return iamToken{i} }

// iamToken is the mechanism OAUTHBEARER, with a signed URL as its token.
type iamToken struct{ *iam }

func (iamToken) Name() string { return "OAUTHBEARER" }

var hostRegion = regexp.MustCompile(`\.([a-z]+(?:-[a-z]+)+-\d+)\.(?:vpce\.)?(?:amazonaws\.|api\.)`)

func (t iamToken) Authenticate(ctx context.Context, host string) (sasl.Session, []byte, error) {
	keys, region, err := t.keys(ctx)
	if err != nil {
		return nil, nil, err
	}
	if match := hostRegion.FindStringSubmatch(host); match != nil {
		region = match[1]
	}
	if region == "" {
		return nil, nil, check.Errorf("cannot determine the region of %s", host).WithFix("set AWS_REGION")
	}
	token, _, err := signer.GenerateAuthTokenFromCredentialsProvider(ctx, region, credentials.StaticCredentialsProvider{Value: keys})
	if err != nil {
		return nil, nil, err
	}
	return oauth.Auth{Token: token}.AsMechanism().Authenticate(ctx, host)
}

// keys returns credentials that are current, and the environment's region if it has one.
func (i *iam) keys(ctx context.Context) (keys aws.Credentials, region string, err error) {
	ctx, cancel := context.WithTimeout(ctx, awsTimeout)
	defer cancel()
	cfg, err := i.load(ctx)
	if err != nil {
		return keys, "", err
	}
	if keys, err = cfg.Credentials.Retrieve(ctx); retry.IsTransient(err) {
		err = fmt.Errorf("%w: %w", kafka.ErrUnreachable, err)
	}
	return keys, cfg.Region, err
}

func (i *iam) load(ctx context.Context) (*aws.Config, error) {
	i.mu.Lock()
	defer i.mu.Unlock()
	if i.loaded != nil {
		return i.loaded, nil
	}
	o := awsauth.Options{
		Profile: i.options["awsProfileName"],
		Role: awsauth.Role{
			ARN: i.options["awsRoleArn"], ExternalID: i.options["awsRoleExternalId"], Region: i.options["awsStsRegion"],
			// IAM policies may name the session, so the default name is the one that Amazon's library uses.
			SessionName: cmp.Or(i.options["awsRoleSessionName"], "aws-msk-iam-auth"),
		},
		Fix: "check the environment's AWS credentials, and awsProfileName and awsRoleArn in " + jaasKey,
	}
	if id := i.options["awsRoleAccessKeyId"]; id != "" && o.Role.ARN != "" {
		o.Credentials = credentials.NewStaticCredentialsProvider(id, i.options["awsRoleSecretAccessKey"], i.options["awsRoleSessionToken"])
	}
	cfg, err := awsauth.Load(ctx, o)
	if err != nil {
		return nil, err
	}
	i.loaded = &cfg
	return i.loaded, nil
}
