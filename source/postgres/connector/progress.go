package connector

import (
	"encoding/json"
	"strings"

	"github.com/tailrace-cdc/tailrace/internal/debezium"
)

// progress is how far an incremental snapshot has been sent.
type progress struct {
	Signal string `json:"signal"`
	Paused bool   `json:"paused,omitempty"`
	// Scans is never empty. The first is under way.
	Scans []scan `json:"scans"`
}

// scan is the reading of one table, in the order of its key.
type scan struct {
	debezium.TableName
	Filter       string `json:"filter,omitempty"`
	SurrogateKey string `json:"surrogate_key,omitempty"`

	// OID is that of the table, once it has been read, and finds it after a rename.
	OID uint32 `json:"oid,omitempty"`
	// Columns are those of Last and Max. If the key changes, the scan starts over.
	Columns []string `json:"columns,omitempty"`
	// Last is the key of the last row sent. Max is the greatest when the scan
	// began: the stream brings any later row.
	Last  key `json:"last,omitempty"`
	Max   key `json:"max,omitempty"`
	Rows  int `json:"rows,omitempty"`
	Total int `json:"total,omitempty"`

	// retried is set while a chunk is read for the second time, since its query named something that is not there.
	retried bool
}

func (p *progress) tables() []debezium.TableName {
	tables := make([]debezium.TableName, len(p.Scans))
	for i, s := range p.Scans {
		tables[i] = s.TableName
	}
	return tables
}

func joinNames(tables []debezium.TableName) string {
	names := make([]string, len(tables))
	for i, name := range tables {
		names[i] = name.String()
	}
	return strings.Join(names, ",")
}

// takeOver reads the tables of Debezium's unfinished snapshot. Its position in
// the first is a serialized Java object, so that one is read from its start.
func takeOver(collections string) (*progress, error) {
	type collection struct {
		ID           string `json:"incremental_snapshot_collections_id"`
		Filter       string `json:"incremental_snapshot_collections_additional_condition"`
		SurrogateKey string `json:"incremental_snapshot_collections_surrogate_key"`
	}
	var listed []collection
	if !strings.HasPrefix(collections, "[") { // as 1.9 has them
		for id := range strings.SplitSeq(collections, ",") {
			listed = append(listed, collection{ID: id})
		}
	} else if err := json.Unmarshal([]byte(collections), &listed); err != nil || len(listed) == 0 {
		return nil, err
	}
	p := new(progress)
	for _, c := range listed {
		name, _ := debezium.ParseTableName(c.ID) // the scan reports a table that it cannot find
		p.Scans = append(p.Scans, scan{TableName: name, Filter: c.Filter, SurrogateKey: c.SurrogateKey})
	}
	return p, nil
}
