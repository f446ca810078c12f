package iceberg

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"strings"
	"time"

	"github.com/apache/iceberg-go/table"
	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/glue"
	"github.com/aws/aws-sdk-go-v2/service/glue/types"
	"github.com/google/uuid"

	"github.com/tailrace-cdc/tailrace/internal/awsauth"
	"github.com/tailrace-cdc/tailrace/internal/check"
	"github.com/tailrace-cdc/tailrace/internal/objectstore"
)

const (
	catalogTimeout   = time.Minute
	metadataLocation = "metadata_location"
)

// gluePointers keep each table's metadata file in a parameter of its Glue table, and swap it on the condition that
// Glue's version of the table is unchanged.
type gluePointers struct {
	client *glue.Client
	id     *string // nil for the account's own catalog
	files  *files
}

func awsConfig(ctx context.Context, t Target) (aws.Config, error) {
	cfg, err := awsauth.Load(ctx, awsauth.Options{Region: t.Root.Region, Timeout: catalogTimeout})
	cfg.Region = cmp.Or(cfg.Region, awsauth.DefaultRegion)
	return cfg, err
}

func openGlue(ctx context.Context, t Target, f *files) (*gluePointers, error) {
	cfg, err := awsConfig(ctx, t)
	p := &gluePointers{files: f, client: glue.NewFromConfig(cfg, func(o *glue.Options) {
		if t.URI != "" {
			o.BaseEndpoint = &t.URI
		}
	})}
	if t.CatalogID != "" {
		p.id = &t.CatalogID
	}
	return p, err
}

func (p *gluePointers) get(ctx context.Context, name Name) (*types.Table, error) {
	out, err := p.client.GetTable(ctx, &glue.GetTableInput{CatalogId: p.id, DatabaseName: &name.Namespace, Name: &name.Table})
	switch {
	case objectstore.ErrorCode(err) == "EntityNotFoundException":
		return nil, nil
	case err != nil:
		return nil, explainGlue(name, err)
	case out.Table.Parameters[metadataLocation] == "":
		return nil, check.Errorf("table %s is in Glue already, and is not Iceberg's", name).WithFix("drop or rename it")
	default:
		return out.Table, nil
	}
}

func (p *gluePointers) current(ctx context.Context, name Name) (file, token string, err error) {
	found, err := p.get(ctx, name)
	if found == nil {
		return "", "", err
	}
	return found.Parameters[metadataLocation], "", nil
}

func (p *gluePointers) advance(ctx context.Context, name Name, base *version, next table.Metadata, encoded []byte) (file, token string, err error) {
	number := 0
	if base != nil {
		number, _ = metadataNumber(base.file)
		number++
	}
	file = fmt.Sprintf("%s/metadata/%05d-%s.metadata.json", next.Location(), number, uuid.New())
	if err := p.files.create(ctx, file, encoded); err != nil {
		return "", "", err
	}
	input := &types.TableInput{
		Name: &name.Table, TableType: aws.String("EXTERNAL_TABLE"),
		StorageDescriptor: &types.StorageDescriptor{Location: aws.String(next.Location())},
		Parameters:        map[string]string{"table_type": "ICEBERG", metadataLocation: file},
	}
	for _, f := range next.CurrentSchema().Fields() {
		input.StorageDescriptor.Columns = append(input.StorageDescriptor.Columns,
			types.Column{Name: &f.Name, Type: aws.String(hiveType(f.Type.String()))})
	}
	if base == nil {
		return file, "", p.createTable(ctx, name, input)
	}
	found, err := p.get(ctx, name)
	if err != nil {
		return "", "", err
	}
	if found == nil || found.Parameters[metadataLocation] != base.file {
		return "", "", errConflict
	}
	maps.Copy(found.Parameters, input.Parameters)
	input.Parameters, input.Description, input.Owner = found.Parameters, found.Description, found.Owner
	input.Parameters["previous_"+metadataLocation] = base.file
	_, err = p.client.UpdateTable(ctx, &glue.UpdateTableInput{
		CatalogId: p.id, DatabaseName: &name.Namespace, TableInput: input,
		VersionId: found.VersionId, SkipArchive: aws.Bool(true),
	})
	return file, "", explainGlue(name, err)
}

func (p *gluePointers) createTable(ctx context.Context, name Name, input *types.TableInput) error {
	create := func() error {
		_, err := p.client.CreateTable(ctx, &glue.CreateTableInput{CatalogId: p.id, DatabaseName: &name.Namespace, TableInput: input})
		return err
	}
	err := create()
	if objectstore.ErrorCode(err) == "EntityNotFoundException" {
		_, err = p.client.CreateDatabase(ctx, &glue.CreateDatabaseInput{CatalogId: p.id, DatabaseInput: &types.DatabaseInput{Name: &name.Namespace}})
		if err == nil || objectstore.ErrorCode(err) == "AlreadyExistsException" {
			err = create()
		}
	}
	return explainGlue(name, err)
}

// hiveType returns the Hive name of an Iceberg type. Only Glue's console shows it, since readers use Iceberg's
// metadata.
func hiveType(iceberg string) string {
	renamed := map[string]string{
		"long": "bigint", "timestamptz": "timestamp", "timestamp_ns": "timestamp", "time": "string", "uuid": "string",
	}
	return cmp.Or(renamed[iceberg], strings.ReplaceAll(iceberg, " ", ""))
}

func explainGlue(name Name, err error) error {
	switch code := objectstore.ErrorCode(err); {
	case err == nil:
		return nil
	case awsauth.Failure(err) != nil:
		return fmt.Errorf("sign a request to Glue: %w", awsauth.Failure(err))
	case code == "UnrecognizedClientException", code == "InvalidSignatureException":
		return check.Errorf("the Glue catalog rejects the credentials (%s)", code).
			WithFix("check AWS_ACCESS_KEY_ID, AWS_SECRET_ACCESS_KEY and AWS_SESSION_TOKEN, or the profile")
	case code == "AlreadyExistsException", code == "ConcurrentModificationException":
		return errConflict
	case code == "", objectstore.Unavailable("", objectstore.Location{}, err) != nil:
		return fmt.Errorf("%w in Glue for %s: %w", ErrUnavailable, name, err)
	default:
		return check.Errorf("table %s in Glue: %w", name, err).
			WithFix("check the credentials, and allow glue:GetTable, CreateTable, UpdateTable and CreateDatabase")
	}
}
