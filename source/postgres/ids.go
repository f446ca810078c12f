package postgres

import (
	"fmt"
	"hash/crc32"
	"strconv"
	"strings"
)

// tableIDs gives each table the ID that a mirror knows it by. The ID is the table's OID until the mirror is attached to
// a server that numbers its tables differently. The tables that the mirror has at that moment keep their IDs, and later
// ones get a suffix, since their OIDs may already be in use as IDs.
type tableIDs struct {
	kept   map[uint32]string // by OID
	suffix string
}

// newTableIDs returns the IDs for a mirror that has the given tables, on a server with an identity.
func newTableIDs(tables map[uint32]*tableState, identity string) tableIDs {
	ids := tableIDs{kept: map[uint32]string{}}
	for oid, t := range tables {
		ids.kept[oid] = t.Current.entry.ID
		if t.Current.meta.OID != 0 {
			ids.suffix = fmt.Sprintf("-%08x", crc32.ChecksumIEEE([]byte(identity)))
		}
	}
	return ids
}

func (ids tableIDs) of(oid uint32) string {
	if id, kept := ids.kept[oid]; kept {
		return id
	}
	return plainID(oid) + ids.suffix
}

// oid returns the OID of the table with an ID, or 0 if the ID is not from this server.
func (ids tableIDs) oid(id string) uint32 {
	for oid, kept := range ids.kept {
		if kept == id {
			return oid
		}
	}
	return parseOID(strings.TrimSuffix(id, ids.suffix))
}

func plainID(oid uint32) string { return strconv.FormatUint(uint64(oid), 10) }

func parseOID(id string) uint32 {
	oid, _ := strconv.ParseUint(id, 10, 32)
	return uint32(oid)
}

// metaOID returns the value for tableMeta.OID, which is 0 if the table's ID is just its OID.
func metaOID(oid uint32, id string) uint32 {
	if id == plainID(oid) {
		return 0
	}
	return oid
}
