package awsauth

import (
	"context"
	"fmt"
	"sync"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/smithy-go/middleware"
	"golang.org/x/sync/singleflight"

	"github.com/tailrace-cdc/tailrace/internal/check"
	"github.com/tailrace-cdc/tailrace/internal/retry"
)

const (
	// renewalMargin is how long before their expiry credentials are renewed. Short-lived ones are renewed halfway.
	renewalMargin = 5 * time.Minute
	// renewalPause is the time between two attempts to renew credentials that are still valid.
	renewalPause = 15 * time.Second
	// renewalPatience is how long a request waits for a renewal while the old credentials are still valid.
	renewalPatience = 2 * time.Second
	// fetchTimeout bounds a renewal.
	fetchTimeout = time.Minute
)

// cache holds credentials, and renews them. The SDK's cache does not serve, because it takes credentials for expired
// as soon as they are due for renewal, so that even a short outage of STS fails requests.
type cache struct {
	fetch    func(context.Context) (aws.Credentials, error)
	fix      string
	renewals singleflight.Group

	mu      sync.Mutex
	held    aws.Credentials // It has no keys at first, and after AWS has refused them.
	renewAt time.Time
}

// Retrieve implements aws.CredentialsProvider.
func (c *cache) Retrieve(ctx context.Context) (aws.Credentials, error) {
	held, due := c.current()
	if !due {
		return held, nil
	}
	var impatient <-chan time.Time
	if valid(held) {
		impatient = time.After(min(renewalPatience, time.Until(held.Expires)/2))
	}
	// A renewal is shared, so it outlives the request that has started it.
	renewal := c.renewals.DoChan("", func() (any, error) { return c.renew(context.WithoutCancel(ctx)) })
	select {
	case result := <-renewal:
		if result.Err == nil {
			return result.Val.(aws.Credentials), nil
		}
		if valid(held) {
			return held, nil
		}
		return aws.Credentials{}, failure{result.Err}
	case <-impatient:
		return held, nil
	case <-ctx.Done():
		return aws.Credentials{}, failure{retry.Transient(fmt.Errorf("wait for AWS credentials: %w", ctx.Err()))}
	}
}

func valid(keys aws.Credentials) bool {
	return keys.HasKeys() && (!keys.CanExpire || time.Now().Before(keys.Expires))
}

// current returns the held credentials, and whether the caller has to renew them. While they are valid, it asks that
// of only one caller in each renewalPause.
func (c *cache) current() (held aws.Credentials, due bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if due = !valid(c.held) || (c.held.CanExpire && time.Now().After(c.renewAt)); due {
		c.renewAt = time.Now().Add(renewalPause)
	}
	return c.held, due
}

func (c *cache) renew(ctx context.Context) (aws.Credentials, error) {
	ctx, cancel := context.WithTimeout(ctx, fetchTimeout)
	defer cancel()
	keys, err := c.fetch(ctx)
	if err == nil {
		c.mu.Lock()
		defer c.mu.Unlock()
		c.held, c.renewAt = keys, keys.Expires.Add(-min(renewalMargin, time.Until(keys.Expires)/2))
	}
	return keys, err
}

// retryExpired adds a step to each attempt at a request. If AWS answers that the credentials have expired, which it
// does early where the local clock is slow, the step replaces them, and has the SDK repeat the request.
func (c *cache) retryExpired(stack *middleware.Stack) error {
	step := func(ctx context.Context, in middleware.FinalizeInput, next middleware.FinalizeHandler) (out middleware.FinalizeOutput, meta middleware.Metadata, err error) {
		used, err := c.Retrieve(ctx)
		if err != nil {
			return out, meta, err
		}
		out, meta, err = next.HandleFinalize(ctx, in)
		if code := errorCode(err); code == "ExpiredToken" || code == "ExpiredTokenException" || code == "TokenRefreshRequired" {
			err = c.replace(ctx, used, code)
		}
		return out, meta, err
	}
	return stack.Finalize.Insert(middleware.FinalizeMiddlewareFunc("RetryExpired", step), "GetIdentity", middleware.Before)
}

// replace renews credentials that AWS has refused as expired, and returns the error of the refused request.
func (c *cache) replace(ctx context.Context, expired aws.Credentials, code string) error {
	c.mu.Lock()
	if c.held == expired {
		c.held = aws.Credentials{}
	}
	c.mu.Unlock()
	renewed, err := c.Retrieve(ctx)
	switch {
	case err != nil:
		return err
	case renewed == expired && !renewed.CanExpire:
		return failure{check.Errorf("the AWS credentials have expired (%s), and nothing renews them", code).WithFix("%s", c.fix)}
	default:
		return failure{retry.Transient(fmt.Errorf("AWS refuses the temporary credentials as expired (%s)", code))}
	}
}
