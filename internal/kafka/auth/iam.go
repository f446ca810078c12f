package auth

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"regexp"
	"sync"
	"time"

	"github.com/aws/aws-msk-iam-sasl-signer-go/signer"
	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/aws/retry"
	"github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/credentials"
	"github.com/aws/aws-sdk-go-v2/credentials/stscreds"
	"github.com/aws/aws-sdk-go-v2/service/sts"
	"github.com/aws/smithy-go"
	"github.com/twmb/franz-go/pkg/sasl"
	msk "github.com/twmb/franz-go/pkg/sasl/aws"
	"github.com/twmb/franz-go/pkg/sasl/oauth"

	"github.com/tailrace-cdc/tailrace/internal/check"
	"github.com/tailrace-cdc/tailrace/internal/kafka"
	"github.com/tailrace-cdc/tailrace/internal/properties"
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
		return keys, "", check.Errorf("read the AWS config: %w", err).WithFix("check awsProfileName in %s", jaasKey)
	}
	if keys, err = cfg.Credentials.Retrieve(ctx); err == nil {
		return keys, cfg.Region, nil
	}
	_, unanswered := errors.AsType[net.Error](err)
	_, exhausted := errors.AsType[*retry.MaxAttemptsError](err)
	if rejected, ok := errors.AsType[smithy.APIError](err); ok {
		err = errors.New(rejected.ErrorCode()) // The full message may quote the signed request.
	}
	if unanswered || exhausted || ctx.Err() != nil {
		return keys, "", fmt.Errorf("%w, since AWS gives no credentials: %w", kafka.ErrUnreachable, err)
	}
	return keys, "", check.Errorf("AWS gives no credentials: %w", err).
		WithFix("check those of the environment, and awsProfileName and awsRoleArn in %s", jaasKey)
}

func (i *iam) load(ctx context.Context) (*aws.Config, error) {
	i.mu.Lock()
	defer i.mu.Unlock()
	if i.loaded != nil {
		return i.loaded, nil
	}
	// A session ends when its keys expire, so the keys are replaced well before that.
	early := func(o *aws.CredentialsCacheOptions) { o.ExpiryWindow = 2 * time.Minute }
	cfg, err := config.LoadDefaultConfig(ctx, config.WithSharedConfigProfile(i.options["awsProfileName"]), config.WithCredentialsCacheOptions(early))
	if err != nil {
		return nil, err
	}
	if role := i.options["awsRoleArn"]; role != "" {
		client := sts.NewFromConfig(cfg, func(o *sts.Options) {
			o.Region = cmp.Or(i.options["awsStsRegion"], cfg.Region, "us-east-1")
			if id := i.options["awsRoleAccessKeyId"]; id != "" {
				o.Credentials = credentials.NewStaticCredentialsProvider(id, i.options["awsRoleSecretAccessKey"], i.options["awsRoleSessionToken"])
			}
		})
		cfg.Credentials = aws.NewCredentialsCache(stscreds.NewAssumeRoleProvider(client, role, func(o *stscreds.AssumeRoleOptions) {
			// IAM policies may name the session, so the default name is the one that Amazon's library uses.
			o.RoleSessionName = cmp.Or(i.options["awsRoleSessionName"], "aws-msk-iam-auth")
			if id := i.options["awsRoleExternalId"]; id != "" {
				o.ExternalID = &id
			}
		}), early)
	}
	i.loaded = &cfg
	return i.loaded, nil
}
