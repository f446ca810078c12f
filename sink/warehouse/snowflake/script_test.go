package snowflake

import (
	"fmt"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/tailrace-cdc/tailrace/envelope"
)

func tablesOf(count, width int) (tables []*envelope.Table) {
	kinds := []envelope.Kind{envelope.Text, envelope.TimestampTZ, envelope.JSON, envelope.Bytes, envelope.Date}
	for n := range count {
		t := &envelope.Table{ID: strconv.Itoa(n), Schema: "sales", Name: fmt.Sprintf("%060d", n), Version: 1, Copy: 1, Key: []int{0, 1}[:n%3]}
		for i := range width {
			t.Columns = append(t.Columns, envelope.Column{ID: i + 1, Name: fmt.Sprintf("%060d", i), Type: envelope.Type{Kind: kinds[i%len(kinds)]}})
		}
		tables = append(tables, t)
	}
	return tables
}

// Snowflake cannot retry a statement past 1 MB. A step is stored by a longer statement than itself.
func TestStatementsStayWithinSnowflakesLimit(t *testing.T) {
	task := func(tables []*envelope.Table) (task string) {
		statements, err := Plan(Layout{Use: Use{Database: "db"}, Mirror: "m", Retention: time.Hour}, tables)
		if err != nil {
			t.Fatal(err)
		}
		for _, statement := range statements {
			if len(statement) > 1_000_000 {
				t.Errorf("%d bytes in %.80s", len(statement), statement)
			}
			if strings.HasPrefix(statement, "CREATE OR REPLACE TASK") {
				task = statement
			}
		}
		return task
	}
	if many, wide := task(tablesOf(500, 50)), task(tablesOf(3, 1000)); many != wide || many == "" {
		t.Error("the task depends on the tables")
	}
}
