package peer

import (
	"context"
	_ "embed" // for the launcher
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/tailrace-cdc/tailrace/internal/testserver/child"
)

const icebergVersion, hadoopVersion, awsJavaVersion = "1.12.0", "3.4.1", "2.31.78"

//go:embed ApacheCatalog.java
var apacheCatalogSource []byte

// ApacheCatalog is the REST catalog of Apache Iceberg's Java library. It keeps its tables in an S3 server, and vends
// that server's temporary credentials, each of which reaches one table.
type ApacheCatalog struct{ *Server }

// StartApacheCatalog starts a catalog on the S3 server at an address.
func StartApacheCatalog(ctx context.Context, s3Address string) (*ApacheCatalog, error) {
	lib, err := jars(ctx, "iceberg",
		"org.apache.iceberg:iceberg-core:"+icebergVersion, "org.apache.iceberg:iceberg-data:"+icebergVersion,
		"org.apache.iceberg:iceberg-parquet:"+icebergVersion, "org.apache.iceberg:iceberg-aws:"+icebergVersion,
		"org.apache.hadoop:hadoop-client-api:"+hadoopVersion, "org.apache.hadoop:hadoop-client-runtime:"+hadoopVersion,
		"software.amazon.awssdk:s3:"+awsJavaVersion, "software.amazon.awssdk:sts:"+awsJavaVersion,
		"software.amazon.awssdk:kms:"+awsJavaVersion, "org.xerial:sqlite-jdbc:3.50.3.0")
	if err != nil {
		return nil, err
	}
	s, err := newServer(ctx, "iceberg")
	if err != nil {
		return nil, err
	}
	source := filepath.Join(s.dir, "ApacheCatalog.java")
	if err := os.WriteFile(source, apacheCatalogSource, 0o600); err != nil {
		return nil, err
	}
	cmd := exec.CommandContext(ctx, "java", javaArgs(lib, "-Dsun.net.httpserver.nodelay=true", "-Djava.io.tmpdir="+s.dir, source,
		strconv.Itoa(s.port), "http://"+s3Address, "s3://"+Bucket+"/apache", filepath.Join(s.dir, "catalog.db"))...)
	cmd.Env = append(os.Environ(), "AWS_ACCESS_KEY_ID="+AccessKey, "AWS_SECRET_ACCESS_KEY="+SecretKey, "AWS_REGION=us-east-1", "AWS_EC2_METADATA_DISABLED=true")
	return &ApacheCatalog{s}, s.start(ctx, cmd, child.Listening(s.port))
}

// Maintenance is something that another engine does to a table.
type Maintenance string

// Compact rewrites the data files as one, Expire keeps only the snapshots at which a branch or a tag points, and
// RemoveOrphans deletes every file that the metadata does not reach, whatever its age.
const (
	Compact       Maintenance = "compact"
	Expire        Maintenance = "expire"
	RemoveOrphans Maintenance = "remove-orphans"
)

// Maintain has Apache's library maintain the table NAMESPACE.TABLE. It returns the files that were replaced or deleted.
func (c *ApacheCatalog) Maintain(ctx context.Context, table string, what Maintenance) (files []string, err error) {
	url := fmt.Sprintf("http://%s/v1/namespaces/%s/%s", c.Address, strings.Replace(table, ".", "/tables/", 1), what)
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, url, nil)
	if err != nil {
		return nil, err
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if err != nil {
		return nil, err
	}
	if response.StatusCode != http.StatusOK {
		return nil, fmt.Errorf("%s %s: %s\n%s", what, table, body, c.Log())
	}
	return files, json.Unmarshal(body, &files)
}
