package postgres

import (
	"slices"
	"testing"

	"github.com/tailrace-cdc/tailrace/internal/mirror/driver"
)

func TestPartitionNeedsItsPartOfTheRootsKeyAsItsIdentity(t *testing.T) {
	t.Parallel()
	url, exec := startDatabase(t)
	exec(`CREATE TABLE t (id int PRIMARY KEY, n int NOT NULL) PARTITION BY LIST (id);
		CREATE TABLE middle PARTITION OF t DEFAULT PARTITION BY LIST (id);
		CREATE TABLE by_default PARTITION OF middle FOR VALUES IN (1);
		CREATE TABLE by_key PARTITION OF middle FOR VALUES IN (2); ALTER TABLE by_key REPLICA IDENTITY USING INDEX by_key_pkey;
		CREATE TABLE whole PARTITION OF t FOR VALUES IN (3); ALTER TABLE whole REPLICA IDENTITY FULL;
		CREATE TABLE by_nothing PARTITION OF t FOR VALUES IN (4); ALTER TABLE by_nothing REPLICA IDENTITY NOTHING;
		CREATE TABLE by_another PARTITION OF middle FOR VALUES IN (5);
		CREATE UNIQUE INDEX another ON by_another (n); ALTER TABLE by_another REPLICA IDENTITY USING INDEX another`)
	_, catalog := openAndRead(t, url, driver.SourceOptions{Publication: "p"})
	var weak []string
	for _, p := range catalog.order[0].partitions {
		if p.WeakIdentity {
			weak = append(weak, p.Name)
		}
	}
	if found := len(catalog.order[0].partitions); found != 6 || !slices.Equal(weak, []string{"public.by_nothing", "public.by_another"}) {
		t.Errorf("of %d partitions, these have a weak identity: %q", found, weak)
	}
}
