package connector

import (
	"encoding/json"
	"strings"

	"github.com/tailrace-cdc/tailrace/internal/debezium"
)

// incrementalProgress is how far an incremental snapshot has been sent.
type incrementalProgress struct {
	Signal string `json:"signal"`
	Paused bool   `json:"paused,omitempty"`
	// Scans has the tables that are left, and is never empty. The first scan is under way.
	Scans []scan `json:"scans"`
}

// scan is the reading of one table, in the order of its key.
type scan struct {
	debezium.TableName
	Filter       string `json:"filter,omitempty"`
	SurrogateKey string `json:"surrogate_key,omitempty"`

	// OID is set once the table has been read, and finds the table after a rename.
	OID uint32 `json:"oid,omitempty"`
	// Columns are the columns of Last and Max. If the table's key changes, the scan starts over.
	Columns []string `json:"columns,omitempty"`
	// Last is the key of the last row sent. Max is the greatest key when the scan began, since the replication stream
	// brings any later row.
	Last  key `json:"last,omitempty"`
	Max   key `json:"max,omitempty"`
	Rows  int `json:"rows,omitempty"`
	Total int `json:"total,omitempty"`

	// retried is set while a chunk is read for the second time, since its query named something that is not there.
	retried bool
}

func (p *incrementalProgress) tables() []debezium.TableName {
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

// parseDebeziumCollections reads the tables of Debezium's unfinished incremental snapshot. Debezium's position in the
// first table is a serialized Java object, so that table is read from its start.
func parseDebeziumCollections(collections string) (*incrementalProgress, error) {
	type collection struct {
		ID           string `json:"incremental_snapshot_collections_id"`
		Filter       string `json:"incremental_snapshot_collections_additional_condition"`
		SurrogateKey string `json:"incremental_snapshot_collections_surrogate_key"`
	}
	var listed []collection
	if !strings.HasPrefix(collections, "[") { // Debezium 1.9 writes a list with commas.
		for id := range strings.SplitSeq(collections, ",") {
			listed = append(listed, collection{ID: id})
		}
	} else if err := json.Unmarshal([]byte(collections), &listed); err != nil || len(listed) == 0 {
		return nil, err
	}
	p := new(incrementalProgress)
	for _, c := range listed {
		name, _ := debezium.ParseTableName(c.ID) // The scan reports a table that it cannot find.
		p.Scans = append(p.Scans, scan{TableName: name, Filter: c.Filter, SurrogateKey: c.SurrogateKey})
	}
	return p, nil
}
