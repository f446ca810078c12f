package connector

import (
	"context"
	"slices"
	"strconv"

	"github.com/jackc/pgx/v5"

	"github.com/tailrace-cdc/tailrace/internal/debezium"
	"github.com/tailrace-cdc/tailrace/source/postgres/pg"
)

// tableID returns a table's ID in debezium.HiddenColumns. A column's ID there is its attnum.
func tableID(oid uint32) string { return strconv.FormatUint(uint64(oid), 10) }

// track passes the present columns of the given tables to HiddenColumns.
func (c *catalog) track(ctx context.Context, conn *pgx.Conn, relations []relation) error {
	if !c.hidden.Active() {
		return nil
	}
	// A new table is compared with the others, so their columns must be up to date too.
	if slices.ContainsFunc(relations, func(r relation) bool { return r.captured && !c.hidden.Knows(tableID(r.OID)) }) {
		all, err := c.relations(ctx, conn)
		if err != nil {
			return err
		}
		relations = all
	}
	wanted := map[uint32]bool{}
	for _, r := range relations {
		if r.captured || c.hidden.Knows(tableID(r.OID)) {
			for _, oid := range append(r.Ancestors, r.OID) {
				wanted[oid] = true
			}
		}
	}
	schemas, err := readSchemas(ctx, conn, slices.DeleteFunc(slices.Clone(relations), func(r relation) bool { return !wanted[r.OID] }))
	if err != nil {
		return err
	}
	held, err := c.embeddedSchemas(ctx, conn, schemas)
	if err != nil {
		return err
	}
	return c.trackSchemas(ctx, conn, append(schemas, held...)...)
}

func readSchemas(ctx context.Context, conn *pgx.Conn, relations []relation) ([]tableSchema, error) {
	var oids []uint32
	for _, r := range relations {
		oids = append(oids, r.OID)
	}
	attributes, err := pg.Attributes(ctx, conn, oids...)
	schemas := make([]tableSchema, len(relations))
	for i, r := range relations {
		schemas[i] = r.schema()
		schemas[i].columns = attributes[r.OID]
	}
	return schemas, err
}

func (c *catalog) trackSchemas(ctx context.Context, conn *pgx.Conn, schemas ...tableSchema) error {
	holds, err := readRowTypes(ctx, conn, schemas)
	if err != nil {
		return err
	}
	inputs, err := readGenerationInputs(ctx, conn, schemas)
	if err != nil {
		return err
	}
	tables := make([]debezium.SourceTable, len(schemas))
	for i, s := range schemas {
		table := debezium.SourceTable{ID: tableID(s.oid), TableName: s.TableName, Ahead: !s.streamed}
		for _, oid := range s.ancestors {
			table.Ancestors = append(table.Ancestors, tableID(oid))
		}
		for _, a := range s.columns {
			column := debezium.SourceColumn{ID: int(a.Num), Name: a.Name, InKey: slices.Contains(s.key, a.Name), Character: declare(a, false).Character}
			for _, oid := range holds[a.OID] {
				column.Holds = append(column.Holds, tableID(oid))
			}
			for _, num := range inputs[columnID{s.oid, a.Num}] {
				if at := slices.IndexFunc(s.columns, func(input pg.Attribute) bool { return input.Num == num }); at >= 0 {
					column.Inputs = append(column.Inputs, at)
				}
			}
			if original := pg.OriginalColumn(a.Name); original != a.Name {
				column.CopyOf = original
			}
			table.Columns = append(table.Columns, column)
		}
		tables[i] = table
	}
	return c.hidden.Track(tables...)
}

// loggedHidings returns the Hiding of each column that the log describes. now is what the catalog last said of the
// table. present has the table's columns in the catalog, and is nil for a dropped table.
func (c *catalog) loggedHidings(ctx context.Context, conn *pgx.Conn, logged tableSchema, now relation, present []pg.Attribute) ([]debezium.Hiding, error) {
	if !c.hidden.Active() {
		return make([]debezium.Hiding, len(logged.columns)), nil
	}
	if present != nil {
		now.captured = true // The table was captured when the log was written, so a new one is compared with the others.
		if err := c.track(ctx, conn, []relation{now}); err != nil {
			return nil, err
		}
	}
	id, names := tableID(logged.oid), make([]string, len(logged.columns))
	for i, a := range logged.columns {
		names[i] = a.Name
	}
	attnums := matchColumns(names, attnumCandidates(now, present, c.hidden.Columns(id), len(names)))

	// The properties may match names that only the log still has.
	past := logged
	past.columns = nil
	for i, a := range logged.columns {
		for _, a.Num = range attnums[i] {
			past.columns = append(past.columns, a)
		}
	}
	if err := c.trackSchemas(ctx, conn, past); err != nil {
		return nil, err
	}
	hidings := make([]debezium.Hiding, len(names))
	for i, name := range names {
		for _, num := range attnums[i] {
			if h := c.hidden.Hiding(id, int(num), name); h.As != "" {
				hidings[i] = h
			}
		}
	}
	if present == nil {
		return hidings, nil
	}
	current := now.schema()
	current.columns = present
	return hidings, c.trackSchemas(ctx, conn, current)
}

// forgetDropped stops tracking each dropped table once the connector is past the table's last change. It must be given
// all tables that exist.
func (t *task) forgetDropped(ctx context.Context, relations []relation) error {
	dropped := t.catalog.hidden.Tables()
	for _, r := range relations {
		delete(dropped, tableID(r.OID))
	}
	for id := range dropped {
		if before, noticed := t.droppedBefore[id]; noticed && t.reached >= before {
			t.catalog.hidden.Drop(id)
			delete(t.droppedBefore, id)
		} else if !noticed {
			end, err := t.logEnd(ctx)
			if err != nil {
				return err
			}
			t.droppedBefore[id] = end
		}
	}
	return nil
}

// openHidden loads the hidden columns from the stored offset.
func (c *catalog) openHidden(ctx context.Context, t *task) (err error) {
	if c.hidden, err = debezium.ParseHiddenColumns(t.Settings(), t.Stored.Hidden); err != nil {
		return err
	}
	if t.Stored.Source == "" || t.identity == "" || t.Stored.Source == t.identity {
		return nil
	}
	relations, err := c.relations(ctx, t.conn) // The stored OIDs are those of another server.
	ids := map[debezium.TableName]string{}
	for _, r := range relations {
		ids[r.TableName] = tableID(r.OID)
	}
	c.hidden.Reidentify(ids)
	return err
}
