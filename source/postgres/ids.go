package postgres

import (
	"fmt"
	"hash/crc32"
	"strconv"
	"strings"
)

// tableIDs gives each table the ID that a mirror knows it by. That is its OID until
// the mirror is attached to a server that numbers its tables otherwise. Those that it
// has then keep their IDs, and later ones get a suffix, since their OIDs may be taken.
type tableIDs struct {
	kept   map[uint32]string // by OID
	suffix string
}

// newTableIDs is for the tables of a roster, on a server with an identity.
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

// oid returns 0 for an ID that is none of this server's.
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

// metaOID is what a memo needs beside an ID.
func metaOID(oid uint32, id string) uint32 {
	if id == plainID(oid) {
		return 0
	}
	return oid
}
