package iceberg

import (
	"cmp"
	"context"
	"maps"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/apache/iceberg-go"
	"github.com/aws/aws-sdk-go-v2/aws"

	"github.com/tailrace-cdc/tailrace/internal/awsauth"
	"github.com/tailrace-cdc/tailrace/internal/check"
	"github.com/tailrace-cdc/tailrace/internal/objectstore"
)

const (
	// assumedLifetime is that of temporary credentials whose expiry a catalog does not state. STS issues none that are
	// shorter-lived.
	assumedLifetime = 15 * time.Minute
	vendedFix       = "check the catalog's storage configuration, or add vended_credentials=false to the target to use your own AWS credentials"
)

// storageAccess is what a REST catalog says about access to a table's files, when it loads or creates the table.
type storageAccess struct {
	Config      iceberg.Properties `json:"config"`
	Credentials []struct {
		Prefix string             `json:"prefix"`
		Config iceberg.Properties `json:"config"`
	} `json:"storage-credentials"`

	// inherited is the catalog's own configuration, and receivedAt is the time of the response.
	inherited  iceberg.Properties
	receivedAt time.Time
}

// settingsFor returns the properties that apply to a file, and the prefix of the storage credentials among them. As the
// protocol demands, the longest prefix counts, and storage credentials override the config.
func (a *storageAccess) settingsFor(url string) (settings iceberg.Properties, prefix string) {
	var credentials iceberg.Properties
	for _, c := range a.Credentials {
		if strings.HasPrefix(url, c.Prefix) && len(c.Prefix) >= len(prefix) {
			credentials, prefix = c.Config, c.Prefix
		}
	}
	settings = iceberg.Properties{}
	for _, layer := range []iceberg.Properties{a.inherited, a.Config, credentials} {
		maps.Copy(settings, layer)
	}
	return settings, prefix
}

// keysFor returns the credentials for a file, which have no keys if the catalog has vended none.
func (a *storageAccess) keysFor(url string) aws.Credentials {
	settings, _ := a.settingsFor(url)
	keys := aws.Credentials{
		AccessKeyID: settings["s3.access-key-id"], SecretAccessKey: settings["s3.secret-access-key"],
		SessionToken: settings["s3.session-token"], Source: "IcebergCatalog",
	}
	if ms, err := strconv.ParseInt(cmp.Or(settings["s3.session-token-expires-at-ms"], settings["expiration-time"]), 10, 64); err == nil {
		keys.CanExpire, keys.Expires = true, time.UnixMilli(ms)
	} else if keys.SessionToken != "" {
		keys.CanExpire, keys.Expires = true, a.receivedAt.Add(assumedLifetime)
	}
	return keys
}

// vendedCredentials opens each table's files with the credentials that a REST catalog has vended for that table. It is
// safe for concurrent use.
type vendedCredentials struct {
	// own has the user's credentials, and like has the endpoint and the region of the target's URL.
	own  *objectstore.Opener
	like objectstore.Location
	// renew loads a table again.
	renew func(context.Context, Name) (*storageAccess, error)

	mu     sync.Mutex
	tables map[string]*vendedTable // by location
}

type vendedTable struct {
	name    Name
	access  *storageAccess
	openers map[string]*objectstore.Opener // by the prefix of their storage credentials
}

// note records what the catalog has sent with a table.
func (v *vendedCredentials) note(name Name, location string, access *storageAccess) {
	v.mu.Lock()
	defer v.mu.Unlock()
	location = strings.TrimRight(location, "/")
	if v.tables[location] == nil {
		v.tables[location] = &vendedTable{name: name, openers: map[string]*objectstore.Opener{}}
	}
	v.tables[location].access = access
}

// openerFor returns the Opener of a file. It has the user's credentials if the catalog has vended none for that file.
func (v *vendedCredentials) openerFor(url string) *objectstore.Opener {
	v.mu.Lock()
	defer v.mu.Unlock()
	t := v.tableOf(url)
	if t == nil {
		return v.own
	}
	settings, prefix := t.access.settingsFor(url)
	if opener := t.openers[prefix]; opener != nil {
		return opener
	}
	keys := t.access.keysFor(url)
	if !keys.HasKeys() {
		return v.own
	}
	t.openers[prefix] = v.own.With(objectstore.S3Config{
		Endpoint:     cmp.Or(v.like.Endpoint, settings["s3.endpoint"]),
		VirtualHosts: v.like.Endpoint == "" && settings["s3.path-style-access"] == "false",
		AWS: awsauth.Options{
			Region: cmp.Or(v.like.Region, settings["client.region"], settings["s3.region"]), Fix: vendedFix,
			Credentials: v.provider(t.name, url, keys),
		},
	})
	return t.openers[prefix]
}

// tableOf returns the table in whose location a file lies, or nil.
func (v *vendedCredentials) tableOf(url string) *vendedTable {
	for end := len(url); end > 0; end = strings.LastIndexByte(url[:end], '/') {
		if t := v.tables[url[:end]]; t != nil {
			return t
		}
	}
	return nil
}

// provider returns the given credentials first, unless they have expired. After that it loads the table for new ones,
// which every catalog supports, unlike the protocol's endpoint for credentials.
func (v *vendedCredentials) provider(name Name, url string, first aws.Credentials) aws.CredentialsProviderFunc {
	unused := make(chan aws.Credentials, 1)
	if !first.Expired() {
		unused <- first
	}
	return func(ctx context.Context) (aws.Credentials, error) {
		select {
		case keys := <-unused:
			return keys, nil
		default:
		}
		access, err := v.renew(ctx, name)
		if err != nil {
			return aws.Credentials{}, err
		}
		keys := access.keysFor(url)
		if !keys.HasKeys() {
			return keys, check.Errorf("the Iceberg catalog no longer vends credentials for %s", name).WithFix(vendedFix)
		}
		return keys, nil
	}
}
