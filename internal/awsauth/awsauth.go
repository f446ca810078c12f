// Package awsauth configures the clients of AWS, and keeps their credentials current.
//
// Temporary credentials are renewed before they expire. If a renewal fails, the old credentials serve until they do
// expire. A request that AWS refuses as expired is sent again with new credentials.
package awsauth

import (
	"cmp"
	"context"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	awshttp "github.com/aws/aws-sdk-go-v2/aws/transport/http"
	"github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/credentials/stscreds"
	"github.com/aws/aws-sdk-go-v2/service/sts"

	"github.com/tailrace-cdc/tailrace/internal/check"
)

// DefaultRegion serves where a client needs a region and none is configured.
const DefaultRegion = "us-east-1"

// Options say how to reach AWS. What is left out comes from the environment, as for the AWS CLI.
type Options struct {
	Region, Profile string
	// Timeout bounds one attempt at a request, so that a dead connection is retried.
	Timeout time.Duration
	// Credentials replace those of the environment. The provider is asked only when new credentials are needed, so it
	// should have no cache of its own. It marks a passing failure with retry.Transient, and a check.Error keeps its fix.
	Credentials aws.CredentialsProvider
	// Role is assumed with those credentials, if it has an ARN.
	Role Role
	// Fix is the advice for credentials that are missing, refused or expired. The default names the environment's
	// variables.
	Fix string
}

// Role is an IAM role to assume. Region is that of the STS endpoint, and defaults to the client's.
type Role struct{ ARN, SessionName, ExternalID, Region string }

// Load returns the config for any client of AWS, and sends no request. Its Region is empty if none is configured.
// Failure tells which of such a client's errors are about the credentials.
func Load(ctx context.Context, o Options) (aws.Config, error) {
	o.Fix = cmp.Or(o.Fix, "set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or AWS_PROFILE, or attach a role and check its trust policy")
	cfg, err := o.environment(ctx, config.WithHTTPClient(awshttp.NewBuildableClient().WithTimeout(o.Timeout)))
	if err != nil {
		return cfg, err
	}
	credentials := &cache{fetch: o.fetch, fix: o.Fix}
	cfg.Credentials, cfg.APIOptions = credentials, append(cfg.APIOptions, credentials.retryExpired)
	return cfg, nil
}

func (o Options) environment(ctx context.Context, more func(*config.LoadOptions) error) (aws.Config, error) {
	cfg, err := config.LoadDefaultConfig(ctx, config.WithRegion(o.Region), config.WithSharedConfigProfile(o.Profile), more)
	if err != nil {
		return cfg, check.Errorf("read the AWS configuration: %w", err).WithFix("%s", o.Fix)
	}
	return cfg, nil
}

// fetch returns new credentials. It reads the configuration each time, which passes by the SDK's own cache, and finds
// the keys that another program has rotated in the credentials file.
func (o Options) fetch(ctx context.Context) (aws.Credentials, error) {
	cfg, err := o.environment(ctx, config.WithDefaultRegion(DefaultRegion))
	if err != nil {
		return aws.Credentials{}, err
	}
	if o.Credentials != nil {
		cfg.Credentials = o.Credentials
	}
	keys, err := cfg.Credentials.Retrieve(ctx)
	if err != nil {
		return keys, o.explain(err)
	}
	answered.Store(keys.Source, true)
	if o.Role.ARN == "" {
		return keys, nil
	}
	cfg.Region = cmp.Or(o.Role.Region, cfg.Region)
	keys, err = stscreds.NewAssumeRoleProvider(sts.NewFromConfig(cfg), o.Role.ARN, func(r *stscreds.AssumeRoleOptions) {
		r.RoleSessionName = o.Role.SessionName
		if o.Role.ExternalID != "" {
			r.ExternalID = &o.Role.ExternalID
		}
	}).Retrieve(ctx)
	if err != nil {
		return keys, o.explain(err)
	}
	return keys, nil
}
