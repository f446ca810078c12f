package diff

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/sr"

	"github.com/tailrace-cdc/tailrace/internal/check"
	"github.com/tailrace-cdc/tailrace/internal/safeurl"
)

const registryTimeout = 30 * time.Second

var errUnknownSchema = check.Errorf("the schema registry has no such schema").
	WithFix("check that --schema-registry names the one that both connectors use")

// A registry looks up schemas by id.
type registry struct{ client *sr.Client }

// newRegistry returns nil for an empty address.
func newRegistry(address string) (*registry, error) {
	if address == "" {
		return nil, nil
	}
	u, err := safeurl.Parse(address)
	if err != nil {
		return nil, fmt.Errorf("--schema-registry %w", err)
	}
	opts := []sr.ClientOpt{sr.UserAgent("tailrace"), sr.HTTPClient(&http.Client{Timeout: registryTimeout})}
	if u.User != nil {
		password, _ := u.User.Password()
		opts = append(opts, sr.BasicAuth(u.User.Username(), password))
		u.User = nil
	}
	client, err := sr.NewClient(append(opts, sr.URLs(strings.TrimSuffix(u.String(), "/")))...)
	return &registry{client}, err
}

func (r *registry) schema(ctx context.Context, id int) (string, error) {
	found, err := r.client.SchemaByID(ctx, id)
	// A refusal's body is left out, since a proxy may repeat the credentials in it.
	switch refusal, refused := errors.AsType[*sr.ResponseError](err); {
	case err == nil:
		return found.Schema, nil
	case !refused:
		return "", fmt.Errorf("ask the schema registry for schema %d: %w", id, err)
	case refusal.StatusCode == http.StatusNotFound:
		return "", errUnknownSchema
	default:
		return "", check.Errorf("the schema registry refuses schema %d with HTTP %d", id, refusal.StatusCode).
			WithFix("check the URL of --schema-registry, and the credentials in it")
	}
}
