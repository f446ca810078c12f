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
		m.Tamper("CREATE TABLE was AS FROM '"+path+"'", "UPDATE was SET b = 1 WHERE id = 7", "UPDATE was SET id = -8 WHERE id = 8",
			"COPY was TO '"+path+"' (FIELD_IDS {"+strings.Join(ids, ", ")+"})")
		return reader.Close()
	})
	if err != nil {
		t.Fatal(err)
	}
	m.Start()
	m.AwaitDescribed("state running")
	want := "row id=-8 is extra\n  row id=7 differs in b\n  row id=8 is missing\ntables"
	if report := m.Verify("--repair").MustSucceed(t).Stdout; !strings.Contains(report, want) || strings.Contains(report, "snapshot") {
		t.Error(report)
	}
	m.Source.Exec("UPDATE t SET b = 2 WHERE id = 8")
	m.AwaitEqual()
}
