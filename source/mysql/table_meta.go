package mysql

import (
	"encoding/json"
	"fmt"

	"github.com/tailrace-cdc/tailrace/envelope"
	"github.com/tailrace-cdc/tailrace/source/mysql/ddl"
)

// tableMeta is the table metadata that each checkpoint stores, as the table's Memo. tokenFormat covers its format too.
type tableMeta struct {
	// Definition is the table's definition at the checkpoint, or nil if that is not known.
	Definition *ddl.Table `json:"definition,omitempty"`
	// LastID is the highest ID that a column has had.
	LastID int `json:"last"`
	// Listed is the name in Tables that has selected the table, and goes on selecting it after a rename.
	Listed string `json:"listed,omitempty"`
	// Excluded holds the exclusions, which follow their columns through renames. DroppedExclusions holds those whose
	// columns were dropped.
	Excluded          []exclusion `json:"excluded,omitempty"`
	DroppedExclusions []exclusion `json:"spent,omitempty"`
	// Aliases and RenamedTables belong to the Source. Every table stores them all, so that they outlive any one table.
	Aliases       []alias        `json:"aliases,omitempty"`
	RenamedTables []renamedTable `json:"renamed_tables,omitempty"`
	// AddedLater is set if the table was selected after the mirror's initial snapshot.
	AddedLater bool `json:"later,omitempty"`
	// Replacement, unless it is empty, gives the table's next lineage a new ID.
	Replacement replacement `json:"fate,omitempty"`
	// CascadeParents are the foreign keys through which a cascade may reach the table.
	CascadeParents []foreignKey `json:"ancestors,omitempty"`
}

func readMeta(entry *envelope.Table) (m tableMeta, err error) {
	if entry.Connector != "mysql" && entry.Connector != "mariadb" { // The entry is from another kind of source.
		return m, nil
	}
	if err := json.Unmarshal(entry.Memo, &m); err != nil {
		return m, fmt.Errorf("read what was stored of table %s: %w", entry, err)
	}
	return m, nil
}
