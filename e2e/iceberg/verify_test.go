package iceberg

import (
	"fmt"
	"io/fs"
	"path/filepath"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/parquet/file"

	"github.com/tailrace-cdc/tailrace/e2e/internal/rig"
	"github.com/tailrace-cdc/tailrace/e2e/internal/setups"
)

func TestVerifyAndRepairALake(t *testing.T) {
	setups.OnNone(t)
	m := setups.IcebergFolder.Mirror(t, rig.NewSource(t, "CREATE TABLE t (id int PRIMARY KEY, b int); INSERT INTO t SELECT generate_series(1, 99), 0"))
	m.Sync()
	root, _, _ := strings.Cut(strings.TrimPrefix(m.Target, "iceberg+file://"), "?")
	err := filepath.WalkDir(root, func(path string, _ fs.DirEntry, err error) error {
		if err != nil || !strings.Contains(path, "t_changes") || !strings.HasSuffix(path, ".parquet") {
			return err
		}
		reader, err := file.OpenParquetFile(path, false)
		if err != nil {
			return err
		}
		var ids []string
		for _, column := range reader.MetaData().Schema.Columns() {
			ids = append(ids, fmt.Sprintf("'%s': %d", column.Name(), column.SchemaNode().FieldID()))
		}
		m.Tamper("CREATE TABLE was AS FROM '"+path+"'", "UPDATE was SET b = 1 WHERE id = 7", "COPY was TO '"+path+"' (FIELD_IDS {"+strings.Join(ids, ", ")+"})")
		return reader.Close()
	})
	if report := m.Verify().Stdout; err != nil || !strings.Contains(report, "row id=7 differs in b\ntables") {
		t.Error(report, err)
	}
	m.Verify("--repair").MustSucceed(t)
	m.MustHold("SELECT b FROM public.t WHERE id = 7", "0")
}
