package objectstore

import (
	"context"
	"sync"

	"github.com/aws/aws-sdk-go-v2/service/s3"
)

// Opener returns the stores at many locations, which share one S3 client. Unlike Open, it does not test them. It is
// safe for concurrent use.
type Opener struct {
	config      S3Config
	connections *connections

	mu     sync.Mutex
	client *s3.Client
}

// connections is the HTTP client of several Openers, which is that of the first to connect.
type connections struct {
	first  sync.Once
	client s3.HTTPClient
}

// NewOpener returns an Opener that uses the endpoint and the region of a location, and the environment's credentials.
func NewOpener(like Location) *Opener {
	return &Opener{config: configFor(like), connections: new(connections)}
}

// With returns an Opener for other credentials or another endpoint. The two share their connections, so there can be
// thousands of them.
func (o *Opener) With(config S3Config) *Opener {
	config.AWS.Timeout = o.config.AWS.Timeout
	return &Opener{config: config, connections: o.connections}
}

// At returns the store at a location.
func (o *Opener) At(ctx context.Context, at Location) (Store, error) {
	if at.Bucket == "" {
		return folder(at.Path), nil
	}
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.client == nil {
		client, err := newClientFor(ctx, at, o.config)
		if err != nil {
			return nil, err
		}
		o.connections.first.Do(func() { o.connections.client = client.Options().HTTPClient })
		o.client = s3.New(client.Options(), func(options *s3.Options) { options.HTTPClient = o.connections.client })
	}
	return &bucket{client: o.client, at: at, credentialsFix: o.config.AWS.Fix}, nil
}
