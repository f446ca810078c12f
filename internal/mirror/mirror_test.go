package mirror

import (
	"crypto/sha256"
	"fmt"
	"os"
	"testing"
)

// A mirror whose files are lost finds its slot by this name alone, so the name must be the same in every release.
func TestTheNameOfANewSlotNeverChanges(t *testing.T) {
	host, _ := os.Hostname()
	onThisHost := func(key string) string {
		sum := sha256.Sum256([]byte(host + key))
		return fmt.Sprintf("tailrace_shop_%x", sum[:4])
	}
	for _, c := range []struct{ name, target, stage, want string }{
		{"Shop-EU", "snowflake://u:p@a/D?warehouse=W", "s3://lake/cdc/?region=eu-west-1", "tailrace_shop_eu_894929be"},
		{"shop", "duckdb:///data/m.duckdb", "s3://lake?endpoint=http://127.0.0.1:9000", "tailrace_shop_5df8e1ce"},
		{"shop", "iceberg+s3://lake/shop", "", "tailrace_shop_652716d0"},
		{"shop", "iceberg+s3://lake/shop?endpoint=http://127.0.0.1:9000&log=meta", "", "tailrace_shop_bfbae229"},
		{"shop", "iceberg+rest://catalog.example/api?warehouse=w", "", "tailrace_shop_04484e52"},
		{"shop", "iceberg+glue://123456789012?warehouse=s3://lake/shop", "", "tailrace_shop_097cb0e4"},
		{"shop", "duckdb:///data/m.duckdb", "", onThisHost(" file:///data/m.duckdb.stage/shop")},
		{"shop", "iceberg+file:///data/lake", "", onThisHost("folder     file:///data/lake tailrace")},
	} {
		cfg := Defaults()
		cfg.Name, cfg.Target, cfg.Stage = c.name, c.target, c.stage
		m, err := New(cfg)
		if err != nil {
			t.Errorf("%s: %v", c.target, err)
		} else if got := m.newSlot(); got != c.want {
			t.Errorf("%s %s: got %s, want %s", c.target, c.stage, got, c.want)
		}
	}
}
