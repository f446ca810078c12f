package envelope

import "github.com/tailrace-cdc/tailrace/schemas"

var postgresConnector = connector{sourceFields: postgresSourceFields, newOriginWriter: newPostgresWriter}

func postgresSourceFields(r Release) []schemas.Field {
	fields := []schemas.Field{
		schemas.Required("schema", schemas.TypeString), schemas.Required("table", schemas.TypeString),
		schemas.Optional("txId", schemas.TypeInt64), schemas.Optional("lsn", schemas.TypeInt64),
		schemas.Optional("xmin", schemas.TypeInt64),
	}
	if r.Since(3, 5) {
		fields = append(fields, schemas.Optional("origin", schemas.TypeString), schemas.Optional("origin_lsn", schemas.TypeInt64))
	}
	return fields
}

// A postgresWriter is the originWriter for Postgres.
type postgresWriter struct {
	// table holds the members that name the table.
	table string
	// upstream is set if the release has the fields origin and origin_lsn.
	upstream         bool
	prior, lsn, txID digits
}

func newPostgresWriter(t *Table, r Release) originWriter {
	return &postgresWriter{table: `,"schema":` + quote(t.Schema) + `,"table":` + quote(t.Name), upstream: r.Since(3, 5)}
}

// appendSequence appends a string that holds a JSON array of the PriorLSN and the LSN.
func (w *postgresWriter) appendSequence(dst []byte, o *Origin) []byte {
	if o.PriorLSN == 0 {
		dst = append(dst, `"[null`...)
	} else {
		dst = append(append(append(dst, `"[\"`...), w.prior.of(o.PriorLSN)...), `\"`...)
	}
	return append(append(append(dst, `,\"`...), w.lsn.of(o.LSN)...), `\"]"`...)
}

func (w *postgresWriter) appendFields(dst []byte, o *Origin) []byte {
	dst = append(dst, w.table...)
	if o.Snapshot == Incremental {
		dst = append(dst, `,"txId":null,"lsn":null,"xmin":null`...)
	} else {
		dst = w.txID.orNull(append(dst, `,"txId":`...), o.TxID)
		dst = appendKnown(w.lsn.orNull(append(dst, `,"lsn":`...), o.LSN), `,"xmin":`, o.Xmin)
	}
	switch {
	case !w.upstream:
		return dst
	case o.Upstream == "":
		return append(dst, `,"origin":null,"origin_lsn":null`...)
	default:
		dst = schemas.AppendJSONString(append(dst, `,"origin":`...), []byte(o.Upstream))
		return appendKnown(dst, `,"origin_lsn":`, o.UpstreamLSN)
	}
}
