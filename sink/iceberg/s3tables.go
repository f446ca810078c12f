package iceberg

import (
	"regexp"
	"strings"

	"github.com/tailrace-cdc/tailrace/internal/check"
)

// errS3Tables refuses Amazon S3 Tables. A table bucket takes neither ListObjectsV2 nor DeleteObject, and without them a
// redaction can neither find nor delete the files that hold an excluded column.
var errS3Tables = check.Errorf("the target is in Amazon S3 Tables, which is not supported: " +
	"a table bucket lets no client list or delete files, so an excluded column could not be erased").
	WithFix("use a general purpose bucket, with iceberg+glue or iceberg+s3")

var s3TablesHost = regexp.MustCompile(`(?i)(^|\.)s3tables(-fips)?\..*\.(amazonaws\.com(\.cn)?|api\.aws)$`)

// inS3Tables reports whether a target names S3 Tables: by its endpoint, by its catalog in Glue, or by a table's bucket.
func (t Target) inS3Tables(host string) bool {
	return s3TablesHost.MatchString(host) || strings.Contains(t.Warehouse+" "+t.prefix, ":s3tablescatalog") || isTableBucket(t.Root.Bucket)
}

// isTableBucket reports whether a bucket has the suffix that AWS reserves for the storage of S3 Tables.
func isTableBucket(name string) bool { return strings.HasSuffix(name, "--table-s3") }
