package envelope

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tailrace-cdc/tailrace/internal/check"
	"github.com/tailrace-cdc/tailrace/schemas"
)

func ordersOf(connectorName string) *Table {
	table := *orders
	table.Connector = connectorName
	return &table
}

func TestUnknownConnectorIsAnError(t *testing.T) {
	var stored Table
	if err := json.Unmarshal([]byte(`{"schema":"dbo","name":"orders","connector":"oracle"}`), &stored); err != nil {
		t.Fatal(err)
	}
	_, encoderErr := NewEncoder(&stored, EncoderOptions{})
	_, _, blockErr := SourceBlock(&stored, EncoderOptions{}, new(Origin))
	for _, err := range []error{encoderErr, blockErr} {
		if err == nil {
			t.Fatal("the table is accepted")
		}
		e := check.Split(err)
		if !strings.Contains(e.Problem, `table dbo.orders is from connector "oracle"`) || !strings.Contains(e.Fix, "mariadb, mysql, postgresql") {
			t.Errorf("the error is %v", err)
		}
	}
}

func TestDecoderReadsATableOfAnUnknownConnector(t *testing.T) {
	c := &Change{Table: orders, Op: Create, After: Row{text("7"), absent, text("NaN"), null}, Origin: Origin{CommitLSN: 9}}
	record := mustEncoder(t, orders, EncoderOptions{}).Encode(c, time.Now())[0]
	got, err := NewDecoder(ordersOf("oracle")).Decode(record.Value, record.Residue)
	if err != nil {
		t.Fatal(err)
	}
	if string(got.After[0].Text) != "7" || got.After[1].State != Absent || string(got.After[2].Text) != "NaN" || got.Origin.CommitLSN != 9 {
		t.Errorf("the change comes back as %+v", got)
	}
}

func TestEachConnectorWritesItsOwnSourceBlock(t *testing.T) {
	origin := Origin{
		LSN: 20, PriorLSN: 10, TxID: 5, TimeMicros: 3000,
		Binlog: &BinlogOrigin{File: "bin.000002", Pos: 40, Row: 1, ServerID: 7, Thread: 8},
	}
	const times = `"ts_us":3000,"ts_ns":3000000`
	const postgres = `"[\"10\",\"20\"]",` + times + `,"schema":"public","table":"orders","txId":5,"lsn":20,"xmin":null,"origin":null,"origin_lsn":null}`
	const mysql = `null,` + times + `,"table":"orders","server_id":7,"gtid":null,"file":"bin.000002","pos":40,"row":1,"thread":8,"query":null}`
	for stored, want := range map[string]struct{ name, tail string }{
		"": {"postgresql", postgres}, "postgresql": {"postgresql", postgres}, "mysql": {"mysql", mysql}, "mariadb": {"mariadb", mysql},
	} {
		schema, block, err := SourceBlock(ordersOf(stored), EncoderOptions{Name: "p"}, &origin)
		if err != nil {
			t.Fatal(err)
		}
		head := `{"version":"3.7.1.Final","connector":"` + want.name + `","name":"p","ts_ms":3,"snapshot":"false","db":"shop","sequence":`
		if string(block) != head+want.tail || schema.Name != "io.debezium.connector."+want.name+".Source" {
			t.Errorf("connector %q writes a %s:\n%s", stored, schema.Name, block)
		}
	}
}

// A connector's fields and its writer are separate functions, which have to agree in every release.
func TestSourceBlocksHaveTheFieldsOfTheirSchemas(t *testing.T) {
	for name := range connectors {
		for _, release := range []Release{Release19, Release27, Release37} {
			schema, block, err := SourceBlock(ordersOf(name), EncoderOptions{Style: Style{Release: release}}, new(Origin))
			if err != nil {
				t.Fatal(err)
			}
			if _, err := schemas.ParseJSON(schema, block); err != nil {
				t.Fatalf("%s %s: %v", name, release, err)
			}
			members, _ := schemas.ParseJSON(nil, block)
			if !slices.EqualFunc(members.(schemas.Map), schema.Fields, func(e schemas.Entry, f schemas.Field) bool { return e.Key == f.Name }) {
				t.Errorf("%s %s: %s does not have its schema's fields in order", name, release, block)
			}
		}
	}
}

func TestEveryFormatHasACodecAndNoOtherIsAccepted(t *testing.T) {
	for format := OfKind; format <= MySQLPoint; format++ {
		table := &Table{Columns: []Column{{Name: "v", Type: Type{Kind: Date}, Hints: Hints{Format: format}}}}
		if f := mustEncoder(t, table, EncoderOptions{}).fields[0]; f.encode == nil || f.schema.Type == "" {
			t.Errorf("format %d has no codec", format)
		}
	}
	table := &Table{Columns: []Column{{Name: "v", Type: Type{Kind: Bytes}, Hints: Hints{Format: 255}}}}
	if _, err := NewEncoder(table, EncoderOptions{}); err == nil || !strings.Contains(err.Error(), `column "v"`) {
		t.Errorf("an unknown format gives %v", err)
	}
}
