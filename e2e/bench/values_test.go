//go:build interop

package bench

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/tailrace-cdc/tailrace/e2e/internal/rig"
)

// BenchmarkDerivedValues gives the rate at which a mirror takes a backlog of inserts with a hashed or a computed
// column, as a share of its rate for the same table with neither.
func BenchmarkDerivedValues(b *testing.B) {
	key := filepath.Join(b.TempDir(), "key")
	if err := os.WriteFile(key, []byte("the key of this benchmark"), 0o600); err != nil {
		b.Fatal(err)
	}
	options := map[string][]string{
		"plain":     {"--generated-columns", "omit"},
		"hashed":    {"--generated-columns", "omit", "--hash-columns", "t.mail", "--hash-key-file", key},
		"generated": {"--generated-columns", "compute"},
	}
	rows, seconds := int(200_000**scale), map[string][]float64{}
	for range *rounds {
		for name, flags := range options {
			source := rig.NewSource(b, "CREATE TABLE t (id bigint PRIMARY KEY, mail text, folded text GENERATED ALWAYS AS (lower(mail)) STORED)",
				"CREATE PUBLICATION bench FOR TABLE t")
			m := newMirror(b, targets[0], source)
			m.Once(flags...).MustSucceed(b)
			source.Exec(fmt.Sprintf("INSERT INTO t SELECT i, 'User' || i || '@example.com' FROM generate_series(1, %d) i", rows))
			start := time.Now()
			m.Once(flags...).MustSucceed(b)
			seconds[name] = append(seconds[name], time.Since(start).Seconds())
			m.MustHold("SELECT count(*) FROM public.t", fmt.Sprint(rows))
		}
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(float64(rows)/median(seconds["plain"]), "plain-rows/s")
	for _, name := range []string{"hashed", "generated"} {
		b.ReportMetric(median(seconds["plain"])/median(seconds[name]), name+"-of-plain")
	}
}
