package debezium

import "github.com/tailrace-cdc/tailrace/envelope"

// DefaultedColumns names, as SCHEMA.TABLE.COLUMN, the columns whose NULLs Connect's converters would write as their
// defaults. It lists the columns of the rows and those of the key separately.
func (s *Settings) DefaultedColumns(t envelope.Table) (inRows, inKey []string) {
	var m Matcher
	if key := s.customKey(&m, &t); key != nil {
		t.Key = key
	}
	encoder, err := envelope.NewEncoder(&t, s.Records)
	if err != nil { // Emitter.Table rejects such a table, so it has no records.
		return nil, nil
	}
	key, value := encoder.Schemas()
	for _, f := range value.Fields[value.Index("after")].Schema.Fields {
		if !f.Schema.Optional || f.Schema.Default == nil {
			continue
		}
		name := t.String() + "." + f.Name
		if m.Admits(s.columns, name) {
			inRows = append(inRows, name)
		}
		if key != nil && key.Index(f.Name) >= 0 {
			inKey = append(inKey, name)
		}
	}
	return inRows, inKey
}
