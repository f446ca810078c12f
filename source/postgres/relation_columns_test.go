package postgres

import (
	"testing"

	"github.com/tailrace-cdc/tailrace/envelope"
	"github.com/tailrace-cdc/tailrace/source/postgres/pg"
)

func TestMoneyInABacklogOutlivesItsCurrency(t *testing.T) {
	dollars := pg.Attribute{Name: "m", Num: 1, Type: pg.Type{SQL: "money", BaseOID: 790, MoneyDigits: 2}}
	yen := dollars
	yen.Type.MoneyDigits = 0
	l := &lineage{entry: &envelope.Table{Columns: []envelope.Column{dollars.Column()}}, drift: schemaDrift{reason: "column m has another type", visibleInLog: true}}
	if column, mirrored := l.column(1, yen, nil); !mirrored || column.Type.Scale != 2 {
		t.Errorf("mirrored: %t, as %+v", mirrored, column.Type)
	}
}
