package iceberg

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"os"
	"strings"
	"time"

	"github.com/apache/iceberg-go"
	icecatalog "github.com/apache/iceberg-go/catalog"
	"github.com/apache/iceberg-go/catalog/rest"
	"github.com/apache/iceberg-go/table"

	"github.com/tailrace-cdc/tailrace/internal/awsauth"
	"github.com/tailrace-cdc/tailrace/internal/check"
)

// restCatalog is a client of Iceberg's REST catalog protocol.
type restCatalog struct {
	client    *rest.Catalog
	transport *restTransport
	target    Target
	// deniedFix is the advice for a request that the catalog denies, given how the client signs in.
	deniedFix string
	// config is the catalog's configuration, which each table inherits.
	config iceberg.Properties
	vended *vendedCredentials // nil if the target turns them off
}

// openREST connects to a REST catalog, and has f use the credentials that the catalog vends.
func openREST(ctx context.Context, t Target, f *files) (*restCatalog, error) {
	c := &restCatalog{target: t, transport: &restTransport{RoundTripper: http.DefaultTransport}, config: iceberg.Properties{}}
	options, err := c.signIn(ctx)
	if err != nil {
		return nil, err
	}
	delegation := ""
	if !t.ownCredentials {
		c.vended = &vendedCredentials{own: f.opener, like: t.Root, renew: c.renewAccess, tables: map[string]*vendedTable{}}
		f.vended, delegation = c.vended, "vended-credentials"
	}
	options = append(options, rest.WithWarehouseLocation(t.Warehouse), rest.WithPrefix(t.prefix), rest.WithCustomTransport(c.transport),
		rest.WithHeaders(map[string]string{"X-Iceberg-Access-Delegation": delegation}))
	var config struct{ Defaults, Overrides iceberg.Properties }
	ctx, response, cancel := observe(ctx, &config)
	defer cancel()
	c.client, err = rest.NewCatalog(ctx, "tailrace", t.URI, options...)
	if response.status == http.StatusBadRequest || response.status == http.StatusNotFound {
		return nil, check.Errorf("%w at %s, which answers the request for its configuration with %d (%w)", ErrUnavailable, t.URI, response.status, err).
			WithFix("check the target's warehouse, and its path, which ends before /v1")
	}
	maps.Copy(c.config, config.Defaults)
	maps.Copy(c.config, config.Overrides)
	return c, c.explain("its configuration", response, err)
}

// signIn returns the options with which the client authenticates, and sets deniedFix.
func (c *restCatalog) signIn(ctx context.Context) (options []rest.Option, err error) {
	c.deniedFix = "set ICEBERG_TOKEN or ICEBERG_CREDENTIAL, or add sigv4=SERVICE to the target"
	if credential := strings.TrimSpace(os.Getenv("ICEBERG_CREDENTIAL")); credential != "" {
		options = append(options, rest.WithCredential(credential), rest.WithScope(os.Getenv("ICEBERG_SCOPE")))
		c.deniedFix = "check ICEBERG_CREDENTIAL and ICEBERG_SCOPE, and what the catalog grants to that client"
	}
	if token := strings.TrimSpace(os.Getenv("ICEBERG_TOKEN")); token != "" {
		options = append(options, rest.WithOAuthToken(token))
		c.deniedFix = "check ICEBERG_TOKEN, which may have expired, and what the catalog grants to its owner"
	}
	if c.target.sigV4 != "" {
		cfg, err := awsConfig(ctx, c.target)
		if err != nil {
			return nil, err
		}
		options = append(options, rest.WithAwsConfig(cfg), rest.WithSigV4RegionSvc(cfg.Region, c.target.sigV4))
		c.deniedFix = "check the AWS credentials and what they are allowed, and the target's sigv4 and region"
	}
	return options, nil
}

func (n Name) identifier() table.Identifier { return table.Identifier{n.Namespace, n.Table} }

// receive makes a request that returns a table, and notes the storage access that comes with the table.
func (c *restCatalog) receive(ctx context.Context, name Name, request func(context.Context) (*table.Table, error)) (*version, *storageAccess, error) {
	access := &storageAccess{inherited: c.config, receivedAt: time.Now()}
	ctx, response, cancel := observe(ctx, access)
	defer cancel()
	t, err := request(ctx)
	if err != nil {
		return nil, nil, c.explain(name.String(), response, err)
	}
	if c.vended != nil {
		c.vended.note(name, t.Location(), access)
	}
	return &version{Metadata: t.Metadata(), file: t.MetadataLocation()}, access, nil
}

func (c *restCatalog) loadWithAccess(ctx context.Context, name Name) (*version, *storageAccess, error) {
	v, access, err := c.receive(ctx, name, func(ctx context.Context) (*table.Table, error) { return c.client.LoadTable(ctx, name.identifier()) })
	if errors.Is(err, icecatalog.ErrNoSuchTable) || errors.Is(err, icecatalog.ErrNoSuchNamespace) {
		return nil, nil, nil
	}
	return v, access, err
}

func (c *restCatalog) load(ctx context.Context, name Name) (*version, error) {
	v, _, err := c.loadWithAccess(ctx, name)
	return v, err
}

func (c *restCatalog) renewAccess(ctx context.Context, name Name) (*storageAccess, error) {
	v, access, err := c.loadWithAccess(ctx, name)
	if v == nil && err == nil {
		err = check.Errorf("%w", droppedError(name))
	}
	return access, err
}

func (c *restCatalog) create(ctx context.Context, name Name, schema *iceberg.Schema, properties iceberg.Properties) (*version, error) {
	options := []icecatalog.CreateTableOpt{icecatalog.WithProperties(properties)}
	if c.target.Root.Bucket+c.target.Root.Path != "" {
		options = append(options, icecatalog.WithLocation(locationOf(c.target.Root, name)))
	}
	// The namespace may exist already, or only other users may be allowed to create it. If it is missing, creating the
	// table fails.
	timed, _, cancel := observe(ctx, nil)
	defer cancel()
	_ = c.client.CreateNamespace(timed, table.Identifier{name.Namespace}, nil)
	v, _, err := c.receive(ctx, name, func(ctx context.Context) (*table.Table, error) {
		return c.client.CreateTable(ctx, name.identifier(), schema, options...)
	})
	return v, err
}

func (c *restCatalog) commit(ctx context.Context, name Name, base *version, updates []table.Update) (*version, error) {
	ctx, response, cancel := observe(ctx, nil)
	defer cancel()
	requirements := []table.Requirement{
		table.AssertTableUUID(base.TableUUID()), table.AssertRefSnapshotID(table.MainBranch, base.head()),
		table.AssertCurrentSchemaID(base.CurrentSchema().ID),
	}
	if pending := base.pendingSnapshot(); pending != nil {
		requirements = append(requirements, table.AssertRefSnapshotID(pendingBranch, &pending.SnapshotID))
	}
	next, file, err := c.client.CommitTable(ctx, name.identifier(), requirements, updates)
	return &version{Metadata: next, file: file}, c.explain(name.String(), response, err)
}

// checkPrefix fails if the catalog has nothing under the target's prefix. A request for a table cannot tell that from a
// table that does not exist.
func (c *restCatalog) checkPrefix(ctx context.Context) error {
	ctx, response, cancel := observe(ctx, nil)
	defer cancel()
	_, _ = c.client.ListNamespaces(ctx, nil) // A mirror needs no right to list them.
	if response.status == http.StatusNotFound {
		return check.Errorf("the Iceberg catalog at %s has no such warehouse", c.target.URI).WithFix("check the target's warehouse and prefix")
	}
	return nil
}

func (c *restCatalog) explain(about string, response *restResponse, err error) error {
	at := c.target.URI
	if failure := awsauth.Failure(err); failure != nil {
		return fmt.Errorf("sign a request to the Iceberg catalog at %s: %w", at, failure)
	}
	if outage := c.transport.tokenOutage.Load(); outage != nil && errors.Is(err, rest.ErrOAuthError) {
		err = *outage
	}
	switch {
	case err == nil:
		return nil
	case errors.Is(err, table.ErrCommitFailed), errors.Is(err, icecatalog.ErrTableAlreadyExists):
		return errConflict
	// The response to a refusal is left out of the message, since it may repeat the credentials.
	case errors.Is(err, rest.ErrOAuthError):
		return check.Errorf("the Iceberg catalog at %s gives no OAuth token", at).WithFix("%s", c.deniedFix)
	case response.status == http.StatusUnauthorized, response.status == http.StatusForbidden:
		return check.Errorf("the Iceberg catalog at %s denies access to %s (%d)", at, about, response.status).WithFix("%s", c.deniedFix)
	case response.status == http.StatusRequestEntityTooLarge:
		return check.Errorf("a commit to %s is too large for the Iceberg catalog at %s", about, at).
			WithFix("raise the catalog's limit on the size of a request, or divide the tables among several mirrors")
	case errors.Is(err, rest.ErrBadRequest), errors.Is(err, icecatalog.ErrNoSuchTable), errors.Is(err, icecatalog.ErrNoSuchNamespace):
		return fmt.Errorf("the Iceberg catalog at %s refuses %s: %w", at, about, err)
	case response.status == 0:
		return check.Errorf("%w at %s: %w", ErrUnavailable, at, err).WithFix("check the target's host, port and tls, and the network")
	default:
		return fmt.Errorf("%w at %s for %s: %w", ErrUnavailable, at, about, err)
	}
}
