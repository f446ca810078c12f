//go:build interop

// Package s3 tests the S3 sink connector: its objects and their formats, exactly-once delivery,
// and the SQL that tailrace snowflake plan prints for its files.
package s3

import (
	"os"
	"testing"

	"github.com/tailrace-cdc/tailrace/e2e/internal/rig"
)

func TestMain(m *testing.M) { os.Exit(rig.Main(m)) }
