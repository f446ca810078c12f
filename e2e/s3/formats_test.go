//go:build interop

package s3

import (
	"bytes"
	"encoding/json"
	"fmt"
	"math/big"
	"os"
	"path"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/tailrace-cdc/tailrace/e2e/internal/peer"
	"github.com/tailrace-cdc/tailrace/e2e/internal/rig"
)

func decodeLines(t *testing.T, lines []byte) (rows []any) {
	decoder := json.NewDecoder(bytes.NewReader(lines))
	for decoder.UseNumber(); decoder.More(); {
		var row any
		if err := decoder.Decode(&row); err != nil {
			t.Fatal(err)
		}
		rows = append(rows, row)
	}
	return rows
}

var sameNumber = cmp.Comparer(func(a, b json.Number) bool {
	x, _ := new(big.Rat).SetString(string(a))
	y, _ := new(big.Rat).SetString(string(b))
	return x.Cmp(y) == 0
})

func TestIndependentReadersGetWhatDebeziumWrote(t *testing.T) {
	t.Parallel()
	broker := rig.ApacheKafka(t)
	source := rig.NewSource(t, "CREATE EXTENSION hstore", `
		CREATE TABLE t (id smallint PRIMARY KEY, b bool, i bigint, r real, f float8, n numeric(12,3) DEFAULT 1.5, u numeric, s text, y bytea,
			d date, tm time, ts timestamp, z timestamptz, a int[], sa text[], h hstore, p point);
		INSERT INTO t VALUES (1, true, -9223372036854775808, 1.5, 0.1, -1.28, 1e50, 'é𝄞"', '\x00ff', '1969-12-31', '23:59:59.999', '2024-02-29 12:00', now(),
			'{1,NULL,3}', '{"",NULL}', 'a=>1,b=>NULL', '(1,2)')`)
	debezium := rig.NewCapture(t, source, broker, source.Name, "time.precision.mode=connect", "hstore.handling.mode=map", "tombstones.on.delete=false",
		"value.converter=org.apache.kafka.connect.json.JsonConverter", "value.converter.replace.null.with.default=false",
		"topic.creation.default.partitions=1", "topic.creation.default.replication.factor=1").StartDebezium()
	source.Exec(`INSERT INTO t (id, n, f, a, h, s, y) VALUES (2, NULL, 'NaN', '{}', '', '', ''); UPDATE t SET a = '{7}' WHERE id = 1; DELETE FROM t WHERE id = 2`)
	topic := source.Name + ".public.t"
	var want []any
	rig.Eventually(t, func() error {
		want = nil
		for _, r := range debezium.Records(".public.t") {
			want = append(want, decodeLines(t, r.Value)[0].(map[string]any)["payload"])
		}
		if len(want) != 4 {
			return fmt.Errorf("%d records", len(want))
		}
		return nil
	})

	worker, sinks := rig.NewCluster(t, broker).Start(), map[string]*rig.Sink{}
	for setting, format := range map[string]string{
		"s3.compression.type=gzip": "json.JsonFormat .json.gz",
		"avro.codec=null":          "avro.AvroFormat .avro", "avro.codec=deflate": "avro.AvroFormat .avro",
		"avro.codec=snappy": "avro.AvroFormat .avro", "avro.codec=zstandard": "avro.AvroFormat .avro",
		"parquet.codec=snappy": "parquet.ParquetFormat .snappy.parquet", "parquet.codec=none": "parquet.ParquetFormat .parquet",
		"parquet.codec=gzip": "parquet.ParquetFormat .gz.parquet", "parquet.codec=zstd": "parquet.ParquetFormat .zstd.parquet",
		"parquet.codec=brotli": "parquet.ParquetFormat .br.parquet",
	} {
		class, extension, _ := strings.Cut(format, " ")
		sink := rig.NewSink(t, "topics="+topic, "flush.size=4", setting, "format.class=io.confluent.connect.s3.format."+class, "value.converter.schemas.enable=true")
		sink.Put(worker.API)
		sinks[setting+" "+topic+"+0+0000000000"+extension] = sink
	}
	for about, sink := range sinks {
		sink.AwaitCommitted(broker, topic)
		_, name, _ := strings.Cut(about, " ")
		content, found := sink.Objects()[path.Join(topic, "partition=0", name)]
		if file := filepath.Join(t.TempDir(), name); found && !strings.HasSuffix(name, ".json.gz") {
			err := os.WriteFile(file, content, 0o600)
			if err == nil {
				content, err = peer.ReadFile(t.Context(), file)
			}
			if err != nil {
				t.Fatal(about, err)
			}
		}
		if diff := cmp.Diff(want, decodeLines(t, content), sameNumber); diff != "" {
			t.Errorf("%s: %s", about, diff)
		}
	}
}
