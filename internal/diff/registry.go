package diff

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/tailrace-cdc/tailrace/internal/check"
	"github.com/tailrace-cdc/tailrace/schemas/registry"
)

const registryTimeout = 30 * time.Second

var errUnknownSchema = check.Errorf("the schema registry has no such schema").
	WithFix("check that --schema-registry names the one that both connectors use")

// newRegistry returns a client for the address in --schema-registry, or nil if the address is empty.
func newRegistry(address string) (*registry.Client, error) {
	if address == "" {
		return nil, nil
	}
	client, err := registry.New(registry.Config{URLs: []string{strings.TrimSuffix(address, "/")}, Timeout: registryTimeout})
	if err != nil {
		return nil, fmt.Errorf("--schema-registry: %w", err)
	}
	return client, nil
}

// fetchSchema returns the text of an Avro schema. Its errors have fixes that name the command's flag.
func fetchSchema(ctx context.Context, client *registry.Client, id int) (string, error) {
	text, err := client.Schema(ctx, id)
	switch status, rejected := errors.AsType[registry.StatusError](err); {
	case errors.Is(err, registry.ErrUnknownID), status.StatusCode == http.StatusNotFound:
		return "", errUnknownSchema
	case rejected:
		return "", check.WithFix(status, "check the URL of --schema-registry, and the credentials in it")
	case err != nil:
		return "", fmt.Errorf("ask the schema registry for schema %d: %w", id, err)
	default:
		return text, nil
	}
}
