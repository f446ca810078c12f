package postgres

import (
	"encoding/json"
	"maps"
	"slices"

	"github.com/tailrace-cdc/tailrace/envelope"
	"github.com/tailrace-cdc/tailrace/source/postgres/pg"
)

// tableMeta is the table metadata: the state of the source table that the mirror's rows are valid for. Each checkpoint
// stores it, as the table's Memo.
type tableMeta struct {
	// OID is the table's OID, or 0 if its ID is just the OID.
	OID uint32 `json:"oid,omitempty"`
	tableSelection
	baseline
	fingerprint
	staleRows

	// Exclusions is the whole mirror's exclusionState. One table of a checkpoint has it.
	Exclusions json.RawMessage `json:"exclusions,omitempty"`
}

// baseline is a table's columns at a point that the replication stream has passed.
type baseline struct {
	Sent []sentColumn `json:"sent"`
	// Last is the highest attnum that had been given out.
	Last int16 `json:"last"`
	Full bool  `json:"full,omitempty"`
	// LooseLabels holds the stamps of the loose enum labels of the table's types. See typeStamp.
	LooseLabels []string `json:"loose,omitempty"`
	// Unsettled lists the partitions that have been created or attached since.
	Unsettled []uint32 `json:"unsettled,omitempty"`
}

// sentColumn is a column that the log carries.
type sentColumn struct {
	Num      int16         `json:"n"`
	Name     string        `json:"name"`
	Type     uint32        `json:"t"`
	Modifier int32         `json:"m"`
	Kind     envelope.Kind `json:"k"`
}

func (c sentColumn) ref() pg.TypeRef { return pg.TypeRef{OID: c.Type, Modifier: c.Modifier} }

// fingerprint holds the stamps that reveal schema drift, from the latest catalog snapshot that showed none.
type fingerprint struct {
	Listing       string            `json:"listing"`
	File          uint32            `json:"file"`
	ColumnStamp   string            `json:"columns"`
	KeyConstraint uint32            `json:"key,omitempty"`
	Parts         map[uint32]string `json:"parts,omitempty"`
	Bounds        partitionTree     `json:"bounds,omitempty"`

	Types map[uint32]typeStamp `json:"types,omitempty"`
}

func (t *table) meta() tableMeta {
	return tableMeta{OID: metaOID(t.OID, t.ID), tableSelection: t.selection(), baseline: t.baseline(), fingerprint: t.fingerprint()}
}

func (t *table) baseline() baseline {
	b := baseline{Last: t.LastAttnum, Full: t.FullIdentity}
	for _, a := range t.sent {
		b.Sent = append(b.Sent, newSentColumn(a))
	}
	for _, stamp := range t.types {
		b.LooseLabels = slices.AppendSeq(b.LooseLabels, maps.Keys(stamp.loose))
	}
	slices.Sort(b.LooseLabels)
	return b
}

func newSentColumn(a pg.Attribute) sentColumn {
	return sentColumn{Num: a.Num, Name: a.Name, Type: a.OID, Modifier: a.Modifier, Kind: a.Column().Type.Kind}
}

func (t *table) fingerprint() fingerprint {
	v := fingerprint{
		Listing: t.listing.stamp, File: t.File, ColumnStamp: t.ColumnStamp,
		KeyConstraint: t.KeyConstraint, Parts: map[uint32]string{}, Bounds: t.partitionTree(), Types: t.types,
	}
	for _, p := range t.partitions {
		v.Parts[p.OID] = p.Stamp
	}
	return v
}
