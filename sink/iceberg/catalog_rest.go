package iceberg

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/apache/iceberg-go"
	icecatalog "github.com/apache/iceberg-go/catalog"
	"github.com/apache/iceberg-go/catalog/rest"
	"github.com/apache/iceberg-go/table"

	"github.com/tailrace-cdc/tailrace/internal/check"
)

// restCatalog is a client of Iceberg's REST catalog protocol.
type restCatalog struct {
	client *rest.Catalog
	target Target
}

func openREST(ctx context.Context, t Target) (*restCatalog, error) {
	options := []rest.Option{rest.WithWarehouseLocation(t.Warehouse), rest.WithPrefix(t.prefix)}
	if token := strings.TrimSpace(os.Getenv("ICEBERG_TOKEN")); token != "" {
		options = append(options, rest.WithOAuthToken(token))
	}
	if credential := strings.TrimSpace(os.Getenv("ICEBERG_CREDENTIAL")); credential != "" {
		options = append(options, rest.WithCredential(credential))
	}
	if scope := os.Getenv("ICEBERG_SCOPE"); scope != "" {
		options = append(options, rest.WithScope(scope))
	}
	if t.sigV4 != "" {
		cfg, err := awsConfig(ctx, t)
		if err != nil {
			return nil, err
		}
		options = append(options, rest.WithAwsConfig(cfg), rest.WithSigV4RegionSvc(cfg.Region, t.sigV4))
	}
	ctx, cancel := context.WithTimeout(ctx, catalogTimeout)
	defer cancel()
	client, err := rest.NewCatalog(ctx, "tailrace", t.URI, options...)
	return &restCatalog{client, t}, explainREST(t.URI, err)
}

func (n Name) identifier() table.Identifier { return table.Identifier{n.Namespace, n.Table} }

func (c *restCatalog) load(ctx context.Context, name Name) (*version, error) {
	ctx, cancel := context.WithTimeout(ctx, catalogTimeout)
	defer cancel()
	t, err := c.client.LoadTable(ctx, name.identifier())
	if errors.Is(err, icecatalog.ErrNoSuchTable) || errors.Is(err, icecatalog.ErrNoSuchNamespace) {
		return nil, nil
	} else if err != nil {
		return nil, explainREST(name.String(), err)
	}
	return &version{Metadata: t.Metadata(), file: t.MetadataLocation()}, nil
}

func (c *restCatalog) create(ctx context.Context, name Name, schema *iceberg.Schema, properties iceberg.Properties) (*version, error) {
	ctx, cancel := context.WithTimeout(ctx, catalogTimeout)
	defer cancel()
	options := []icecatalog.CreateTableOpt{icecatalog.WithProperties(properties)}
	if c.target.Root.Bucket+c.target.Root.Path != "" {
		options = append(options, icecatalog.WithLocation(locationOf(c.target.Root, name)))
	}
	// The namespace may exist already, or only other users may be allowed to create it. If it is missing, creating the
	// table fails.
	_ = c.client.CreateNamespace(ctx, table.Identifier{name.Namespace}, nil)
	t, err := c.client.CreateTable(ctx, name.identifier(), schema, options...)
	if err != nil {
		return nil, explainREST(name.String(), err)
	}
	return &version{Metadata: t.Metadata(), file: t.MetadataLocation()}, nil
}

func (c *restCatalog) commit(ctx context.Context, name Name, base *version, updates []table.Update) (*version, error) {
	ctx, cancel := context.WithTimeout(ctx, catalogTimeout)
	defer cancel()
	requirements := []table.Requirement{
		table.AssertTableUUID(base.TableUUID()), table.AssertRefSnapshotID(table.MainBranch, base.head()),
		table.AssertCurrentSchemaID(base.CurrentSchema().ID),
	}
	next, file, err := c.client.CommitTable(ctx, name.identifier(), requirements, updates)
	return &version{Metadata: next, file: file}, explainREST(name.String(), err)
}

func explainREST(about string, err error) error {
	switch {
	case err == nil:
		return nil
	case errors.Is(err, table.ErrCommitFailed), errors.Is(err, icecatalog.ErrTableAlreadyExists):
		return errConflict
	case errors.Is(err, rest.ErrUnauthorized), errors.Is(err, rest.ErrForbidden), errors.Is(err, rest.ErrOAuthError):
		// The catalog's response is left out of the message, since it may repeat the credentials.
		return check.Errorf("the Iceberg catalog denies access to %s", about).
			WithFix("check ICEBERG_TOKEN, or ICEBERG_CREDENTIAL and ICEBERG_SCOPE, or the target's sigv4")
	case errors.Is(err, rest.ErrBadRequest), errors.Is(err, icecatalog.ErrNoSuchTable), errors.Is(err, icecatalog.ErrNoSuchNamespace):
		return fmt.Errorf("the Iceberg catalog refuses %s: %w", about, err)
	default:
		return fmt.Errorf("%w for %s: %w", ErrUnavailable, about, err)
	}
}
