package rig

import (
	"context"
	"maps"
	"strings"
	"testing"

	"github.com/tailrace-cdc/tailrace/e2e/internal/peer"
)

var (
	glue = shared(func(testing.TB) (*peer.Server, func() error, error) {
		server, err := peer.StartGlue(context.Background())
		if err != nil {
			return nil, nil, err
		}
		return server, server.Stop, nil
	})
	restCatalog = shared(func(t testing.TB) (*peer.RESTCatalog, func() error, error) {
		S3(t) // for its keys
		server, err := peer.StartRESTCatalog(context.Background())
		if err != nil {
			return nil, nil, err
		}
		return server, server.Stop, nil
	})
)

// ApacheCatalog returns the REST catalog of Apache's Java library.
var ApacheCatalog = shared(func(t testing.TB) (*peer.ApacheCatalog, func() error, error) {
	server, err := peer.StartApacheCatalog(context.Background(), S3(t).Address)
	if err != nil {
		return nil, nil, err
	}
	return server, server.Stop, nil
})

// LakeInFolder is a Setup's target, as are the next four.
func LakeInFolder(m *Mirror) string {
	m.catalog = map[string]string{"root": "file://" + m.t.TempDir()}
	return "iceberg+" + m.catalog["root"] + "?log=tailrace"
}

// LakeInBucket has no catalog server.
func LakeInBucket(m *Mirror) string {
	m.catalog = filesAt(S3(m.t).Address)
	m.catalog["root"] = "s3://" + peer.Bucket + "/" + m.Source.Name
	return "iceberg+" + m.catalog["root"] + "?endpoint=" + m.catalog["s3.endpoint"]
}

// LakeInGlue shares its namespaces with every other.
func LakeInGlue(m *Mirror) string {
	m.catalog = filesAt(S3(m.t).Address)
	m.catalog["type"], m.catalog["glue.endpoint"], m.catalog["glue.region"] = "glue", "http://"+glue(m.t).Address, "us-east-1"
	return "iceberg+glue://?warehouse=s3://" + peer.Bucket + "/" + m.Source.Name + "&endpoint=" + m.catalog["s3.endpoint"] +
		"&glue_endpoint=" + m.catalog["glue.endpoint"] + "&log=" + m.Source.Name + "_log"
}

// LakeOverREST does too.
func LakeOverREST(m *Mirror) string {
	server := restCatalog(m.t)
	m.catalog = filesAt(server.S3Address)
	maps.Copy(m.catalog, map[string]string{
		"type": "rest", "uri": "http://" + server.Address, "warehouse": "s3://" + peer.TableBucket, "prefix": peer.TableBucket,
		"rest.sigv4-enabled": "true", "rest.signing-name": "s3", "rest.signing-region": "us-east-1",
	})
	return "iceberg+rest://" + server.Address + "?warehouse=s3://" + peer.TableBucket + "&prefix=" + peer.TableBucket + "&sigv4=s3&endpoint=" + m.catalog["s3.endpoint"] + "&log=" + m.Source.Name + "_log"
}

// LakeInApacheCatalog does too. The catalog tells the mirror where the files are, and vends its credentials.
func LakeInApacheCatalog(m *Mirror) string {
	address := ApacheCatalog(m.t).Address
	m.catalog = map[string]string{"type": "rest", "uri": "http://" + address}
	return "iceberg+rest://" + address + "?log=" + m.Source.Name + "_log"
}

func filesAt(address string) map[string]string {
	return map[string]string{"s3.endpoint": "http://" + address, "s3.region": "us-east-1"}
}

// InLake reports whether the target is Iceberg.
func (m *Mirror) InLake() bool { return strings.HasPrefix(m.Target, "iceberg+") }

// ReadIceberg has pyiceberg read a table, through the mirror's catalog.
func (m *Mirror) ReadIceberg(name string) peer.IcebergTable {
	m.t.Helper()
	table, err := peer.ReadIceberg(m.t.Context(), name, m.catalog)
	must(m.t, err)
	return table
}
