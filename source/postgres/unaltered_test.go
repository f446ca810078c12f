package postgres

import (
	"testing"

	"github.com/tailrace-cdc/tailrace/internal/mirror/driver"
	"github.com/tailrace-cdc/tailrace/source/postgres/pg"
)

// Each statement leaves the table's Relation message as it was.
func TestOnlyAnAlteredTableNeedsANewCatalogSnapshot(t *testing.T) {
	t.Parallel()
	url, exec := startDatabase(t)
	exec(`CREATE SCHEMA s; CREATE TABLE s.t (id int PRIMARY KEY, v text) PARTITION BY LIST (id); CREATE TABLE leaf PARTITION OF s.t DEFAULT;
		CREATE TABLE other (id int PRIMARY KEY); CREATE PUBLICATION p FOR TABLE s.t WITH (publish_via_partition_root)`)
	s, catalog := openAndRead(t, url, driver.SourceOptions{Publication: "p", External: true})
	for _, c := range []struct {
		statement string
		unaltered bool
	}{
		{"INSERT INTO s.t VALUES (1)", true},
		{"VACUUM ANALYZE s.t", true},
		{"ALTER TABLE other ADD n int", true},
		{"ALTER TABLE s.t DROP v, ADD v text", false},
		{"ALTER TABLE s.t RENAME v TO w; ALTER TABLE s.t RENAME w TO v", false},
		{"ALTER TABLE s.t DROP CONSTRAINT t_pkey, ADD PRIMARY KEY (id)", false},
		{"ALTER SCHEMA s RENAME TO z; ALTER SCHEMA z RENAME TO s", false},
		{"TRUNCATE leaf", false},
		{"ALTER TABLE s.t DETACH PARTITION leaf; ALTER TABLE s.t ATTACH PARTITION leaf DEFAULT", false},
		{"ALTER PUBLICATION p DROP TABLE s.t; ALTER PUBLICATION p ADD TABLE s.t", false},
		{"ALTER PUBLICATION p SET (publish = 'insert'); ALTER PUBLICATION p SET (publish = 'insert, update, delete, truncate')", false},
	} {
		was := catalog.order[0]
		message := &pg.Relation{OID: was.OID}
		for _, a := range was.sent {
			message.Columns = append(message.Columns, pg.RelationColumn{Name: a.Name, Type: a.TypeRef})
		}
		exec(c.statement)
		st := &streamer{tableSet: &tableSet{source: s, latest: catalog}, xid: was.partitions[0].Creator}
		unaltered, err := st.isUnaltered(t.Context(), message, was.partitions[0].OID)
		must(t, err)
		if unaltered != c.unaltered {
			t.Errorf("after %s, the table is taken for unaltered: %t", c.statement, unaltered)
		}
		catalog, err = s.readCatalog(t.Context(), catalog)
		must(t, err)
	}
}
