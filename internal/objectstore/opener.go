package objectstore

import (
	"context"
	"sync"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/s3"
)

// Opener returns the stores at many locations, which share one S3 client. Unlike Open, it does not test them. It is
// safe for concurrent use.
type Opener struct {
	like        Location
	credentials aws.CredentialsProvider // nil for those of the environment

	mu     sync.Mutex
	client *s3.Client
}

// NewOpener returns an Opener that uses the endpoint and the region of a location.
func NewOpener(like Location) *Opener { return &Opener{like: like} }

// NewOpenerWith is like NewOpener, with credentials in place of the environment's. The provider is used as
// awsauth.Options describes.
func NewOpenerWith(like Location, credentials aws.CredentialsProvider) *Opener {
	return &Opener{like: like, credentials: credentials}
}

// At returns the store at a location.
func (o *Opener) At(ctx context.Context, at Location) (_ Store, err error) {
	if at.Bucket == "" {
		return folder(at.Path), nil
	}
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.client == nil {
		o.client, err = newClientFor(ctx, o.like, o.credentials)
	}
	return &bucket{client: o.client, at: at}, err
}
