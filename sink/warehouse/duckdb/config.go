package duckdb

import (
	"net/url"
	"path/filepath"
	"strings"

	"github.com/tailrace-cdc/tailrace/internal/check"
)

// Config names a database file.
type Config struct {
	// Path is absolute.
	Path string
	// MemoryLimit is in DuckDB's notation. Past the limit, DuckDB spills to disk. If MemoryLimit is empty, the limit
	// follows from the tables, and rises when a batch needs more.
	MemoryLimit string

	// smallBlocks is set if a missing file is to be created with small blocks.
	smallBlocks bool
}

// ParseURL reads duckdb:///FILE?memory_limit=1GB. A path that does not start
// with a slash, as in duckdb://mirror.duckdb, is relative.
func ParseURL(raw string) (Config, error) {
	rest, ok := strings.CutPrefix(raw, "duckdb://")
	escaped, rawQuery, _ := strings.Cut(rest, "?")
	path, pathErr := url.PathUnescape(escaped)
	query, queryErr := url.ParseQuery(rawQuery)
	if !ok || pathErr != nil || queryErr != nil || path == "" || strings.HasSuffix(path, "/") {
		return Config{}, check.Errorf("the target does not name a file").WithFix("write duckdb:///DIR/FILE.duckdb")
	}
	if strings.HasPrefix(path, "~") {
		return Config{}, check.Errorf("the target's path starts with ~, which only a shell expands").WithFix("write the whole path")
	}
	for name := range query {
		if name != "memory_limit" {
			return Config{}, check.Errorf("the target URL has the unknown parameter %q", name).WithFix("use only memory_limit")
		}
	}
	path, err := filepath.Abs(path)
	if err == nil && strings.ContainsAny(path, "?#%") {
		err = check.Errorf("the DuckDB driver cannot open a path that holds ?, # or %%").WithFix("choose another path")
	}
	return Config{Path: path, MemoryLimit: query.Get("memory_limit")}, err
}
