//go:build cgo

package duckdb

import _ "github.com/duckdb/duckdb-go/v2" // This import registers the "duckdb" driver.
