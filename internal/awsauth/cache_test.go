package awsauth

import (
	"context"
	"errors"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"

	"github.com/tailrace-cdc/tailrace/internal/retry"
)

// issuing returns a cache of credentials that last for the given time, and the count of its requests for them. Each
// request after the first calls trouble, and fails if that does.
func issuing(life time.Duration, trouble func(context.Context) error) (*cache, *atomic.Int64) {
	var asked atomic.Int64
	return &cache{fetch: func(ctx context.Context) (aws.Credentials, error) {
		n := asked.Add(1)
		if n > 1 && trouble != nil {
			if err := trouble(ctx); err != nil {
				return aws.Credentials{}, err
			}
		}
		time.Sleep(time.Millisecond)
		return aws.Credentials{AccessKeyID: strconv.FormatInt(n, 10), SecretAccessKey: "s", CanExpire: true, Expires: time.Now().Add(life)}, nil
	}}, &asked
}

func TestCredentialsAreRenewedOnceAndEarly(t *testing.T) {
	for life, margin := range map[time.Duration]time.Duration{time.Hour: 5 * time.Minute, 10 * time.Second: 5 * time.Second} {
		synctest.Test(t, func(t *testing.T) {
			c, asked := issuing(life, nil)
			for start := time.Now(); time.Since(start) < 10*(life-margin)-time.Second; time.Sleep(life / 1000) {
				var requests sync.WaitGroup
				for range 3 {
					requests.Go(func() {
						if keys, err := c.Retrieve(t.Context()); err != nil || time.Until(keys.Expires) < margin-life/500 {
							t.Errorf("credentials for %s are used with %s left: %v", life, time.Until(keys.Expires), err)
						}
					})
				}
				requests.Wait()
			}
			if asked.Load() != 10 {
				t.Errorf("credentials for %s were fetched %d times", life, asked.Load())
			}
		})
	}
}

func TestOldCredentialsServeUntilTheyExpire(t *testing.T) {
	down, denied := retry.Transient(errors.New("down")), errors.New("denied")
	for name, c := range map[string]struct {
		trouble func(context.Context) error
		want    error
	}{
		"down":   {func(context.Context) error { return down }, down},
		"silent": {func(ctx context.Context) error { <-ctx.Done(); return down }, down},
		"denied": {func(context.Context) error { return denied }, denied},
	} {
		synctest.Test(t, func(t *testing.T) {
			cache, asked := issuing(time.Hour, c.trouble)
			for start := time.Now(); time.Since(start) < time.Hour; time.Sleep(time.Second) {
				before := time.Now()
				if _, err := cache.Retrieve(t.Context()); err != nil || time.Since(before) > renewalPatience {
					t.Fatalf("%s: after %s, a request waits %s: %v", name, before.Sub(start), time.Since(before), err)
				}
			}
			if n := asked.Load(); n < 3 || n > 25 {
				t.Errorf("%s: the provider was asked %d times", name, n)
			}
			time.Sleep(time.Second)
			if _, err := cache.Retrieve(t.Context()); !errors.Is(Failure(err), c.want) {
				t.Errorf("%s: expired credentials give %v", name, err)
			}
		})
	}
}
