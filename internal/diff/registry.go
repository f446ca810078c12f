package diff

import (
	"context"
	"errors"
	"fmt"
	"net/http"

	"github.com/tailrace-cdc/tailrace/internal/check"
	"github.com/tailrace-cdc/tailrace/schemas/registry"
)

var errUnknownSchema = check.Errorf("the schema registry has no such schema").
	WithFix("check that --schema-registry names the one that both connectors use")

// fetchSchema returns the text of an Avro schema. Its errors have fixes that name the command's flag.
func fetchSchema(ctx context.Context, client *registry.Client, id int) (string, error) {
	text, err := client.Schema(ctx, id)
	switch status, rejected := errors.AsType[registry.StatusError](err); {
	case errors.Is(err, registry.ErrUnknownID), status.StatusCode == http.StatusNotFound:
		return "", errUnknownSchema
	case rejected:
		return "", check.WithFix(status, "check the URL of --schema-registry, and the credentials in it or in --kafka-config")
	case err != nil:
		return "", fmt.Errorf("ask the schema registry for schema %d: %w", id, err)
	default:
		return text, nil
	}
}
