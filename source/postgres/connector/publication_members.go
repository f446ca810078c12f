package connector

import (
	"context"
	"fmt"
	"hash/fnv"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"

	"github.com/tailrace-cdc/tailrace/source/postgres/pg"
)

// publications are the two publications that a filtered connector reads. Postgres rejects UPDATE and DELETE on a table
// without a replica identity while a publication publishes those operations. So such a table goes in inserts, which
// publishes only inserts and truncates. A publication that the user has created comes without the second one.
type publications struct{ main, inserts publicationState }

type publicationState struct {
	Name            string
	ForAll, ViaRoot bool
	// Active is false for a publication of inserts that no stream may read yet.
	Active  bool
	Comment string
	// Members are the sorted OIDs of the listed tables. Restricted are the members that have a column list or a row
	// filter.
	Members, Restricted []uint32
}

func (p publicationState) exists() bool { return p.Name != "" }

func (p publicationState) lists(oid uint32) bool {
	_, found := slices.BinarySearch(p.Members, oid)
	return found
}

// covers reports whether the publication has a table, also by way of its partitioned table.
func (p publicationState) covers(r relation) bool {
	return p.ForAll || p.lists(r.OID) || (r.Partition && slices.ContainsFunc(r.Ancestors, p.lists))
}

// restricts reports whether the user has given a table, or its partitioned table, a column list or a row filter.
func (p publicationState) restricts(r relation) bool {
	return slices.ContainsFunc(p.Restricted, func(oid uint32) bool { return oid == r.OID || (r.Partition && slices.Contains(r.Ancestors, oid)) })
}

// insertsName returns the name of the publication of inserts. It derives from the main publication's name, within the
// limit of 63 bytes.
func (p *publicationConfig) insertsName() string {
	const suffix = "_tailrace_inserts"
	if len(p.name+suffix) <= 63 {
		return p.name + suffix
	}
	hash := fnv.New32a()
	hash.Write([]byte(p.name))
	return fmt.Sprintf("%s_%08x%s", strings.ToValidUTF8(p.name[:54-len(suffix)], ""), hash.Sum32(), suffix)
}

func (t *task) readPublications(ctx context.Context) (p publications, err error) {
	found, err := pg.Collect[publicationState](ctx, t.conn, `
		SELECT pubname, puballtables, pubviaroot, pubinsert, coalesce(obj_description(oid, 'pg_publication'), ''),
		       ARRAY(SELECT prrelid FROM pg_publication_rel WHERE prpubid = p.oid ORDER BY 1),
		       ARRAY(SELECT prrelid FROM pg_publication_rel r WHERE prpubid = p.oid AND coalesce(to_jsonb(r) ->> 'prattrs', to_jsonb(r) ->> 'prqual') IS NOT NULL)
		FROM pg_publication p WHERE pubname IN ($1, $2)`, t.publication.name, t.publication.insertsName())
	if err != nil {
		return p, fmt.Errorf("read publication %s: %w", t.publication.name, err)
	}
	for _, state := range found {
		if state.Name == t.publication.name {
			p.main = state
		} else {
			p.inserts = state
		}
	}
	if !p.main.exists() || p.main.ForAll { // Any publication of inserts is left over from an earlier main publication.
		p.inserts = publicationState{}
	}
	return p, nil
}

// A move takes a table out of one publication and puts it in another. Either name may be "".
type move struct {
	table    relation
	from, to string
	// missed is set if the replication stream has lacked some of the table's changes, and will have them after the
	// move.
	missed bool
}

func (m move) statement() string {
	var statements []string
	if m.to != "" {
		statements = append(statements, "ALTER PUBLICATION "+pgx.Identifier{m.to}.Sanitize()+" ADD TABLE ONLY "+m.table.sql())
	}
	if m.from != "" {
		statements = append(statements, "ALTER PUBLICATION "+pgx.Identifier{m.from}.Sanitize()+" DROP TABLE ONLY "+m.table.sql())
	}
	return strings.Join(statements, "; ")
}

// managesTables reports whether the connector decides which tables are published.
func (t *task) managesTables(p publications) bool {
	return t.publication.mode == "filtered" && !p.main.ForAll
}

// planMoves returns the moves that put each table in the publication where it belongs.
func (t *task) planMoves(p publications, relations []relation) (moves []move) {
	if !t.managesTables(p) {
		return nil
	}
	unsafe := unidentified(relations)
	for _, r := range relations {
		m := move{table: r}
		if p.main.lists(r.OID) {
			m.from = p.main.Name
		} else if p.inserts.lists(r.OID) {
			m.from = p.inserts.Name
		}
		switch {
		case p.main.restricts(r) || p.inserts.restricts(r): // A move would publish what the user has held back.
			m.to = m.from
		case !r.Logged || !r.captured:
		case !unsafe[r.OID]:
			m.to = p.main.Name
		case p.inserts.Active:
			m.to = p.inserts.Name
		default: // The table stays, or its inserts would be lost until the publication of inserts is active.
			m.to = m.from
		}
		m.missed = m.to != "" && !p.main.covers(r) && (m.to == p.main.Name || !p.inserts.covers(r))
		if m.from != m.to {
			moves = append(moves, m)
		}
	}
	return moves
}

// unidentified returns the tables that have no replica identity, and the partitioned tables above them.
func unidentified(relations []relation) map[uint32]bool {
	found := map[uint32]bool{}
	for _, r := range relations {
		if !r.lacksIdentity() {
			continue
		}
		found[r.OID] = true
		if r.Partition {
			for _, oid := range r.Ancestors {
				found[oid] = true
			}
		}
	}
	return found
}
