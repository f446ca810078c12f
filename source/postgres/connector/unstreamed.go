package connector

import (
	"context"
	"errors"

	"github.com/tailrace-cdc/tailrace/internal/check"
	"github.com/tailrace-cdc/tailrace/source/postgres/pg"
)

// unstreamedTables returns an error for each captured table whose rows a snapshot would send, but whose changes would
// never follow.
func (t *task) unstreamedTables(ctx context.Context, relations []relation, viaRoot bool) (unstreamed []error, err error) {
	var captured []uint32
	for _, r := range relations {
		if r.captured {
			captured = append(captured, r.OID)
		}
	}
	var namesShards bool
	storage, err := pg.ReadStorage(ctx, t.conn, captured)
	if err == nil {
		err = t.conn.QueryRow(ctx, `SELECT current_setting('citus.enable_change_data_capture', true) IS DISTINCT FROM 'on'`).Scan(&namesShards)
	}
	if err != nil {
		return nil, pg.Classify(err)
	}
	child, followed := map[uint32]relation{}, map[uint32]bool{}
	for _, r := range relations {
		for _, oid := range r.Ancestors {
			if !r.Partitioned {
				child[oid], followed[oid] = r, followed[oid] || r.captured
			}
		}
	}
	for _, r := range relations {
		example, hasChildren := child[r.OID]
		switch {
		case !r.captured:
		case storage[r.OID].Distributed && namesShards:
			unstreamed = append(unstreamed, check.Errorf("table %s is a Citus table, whose changes are logged under the names of its shards", r.TableName).
				WithFix("set citus.enable_change_data_capture and run a connector for each node, or leave the table out"))
		case !hasChildren || followed[r.OID]:
		case r.Partitioned && !viaRoot:
			unstreamed = append(unstreamed, check.Errorf("the changes of table %s go by the names of its partitions, such as %s, "+
				"and none of those is captured", r.TableName, example.TableName).
				WithFix("capture them, or use a publication with publish_via_partition_root, which publish.via.partition.root=true makes"))
		case !r.Partitioned:
			unstreamed = append(unstreamed, check.Errorf("table %s is an inheritance parent or a TimescaleDB hypertable, "+
				"whose children's changes go by their own names, such as %s, and none of those is captured", r.TableName, example.TableName).
				WithFix("capture them, or leave the table out"))
		}
	}
	return unstreamed, nil
}

// rejectUnstreamedTables keeps a new connector from starting with such a table. A connector that has an offset
// continues, for the sake of its other tables.
func (t *task) rejectUnstreamedTables(ctx context.Context, relations []relation, viaRoot bool) error {
	if !t.isNew {
		return nil
	}
	unstreamed, err := t.unstreamedTables(ctx, relations, viaRoot)
	return errors.Join(append(unstreamed, err)...)
}
