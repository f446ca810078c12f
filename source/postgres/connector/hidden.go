package connector

import (
	"context"
	"slices"
	"strconv"

	"github.com/jackc/pgx/v5"

	"github.com/tailrace-cdc/tailrace/internal/debezium"
	"github.com/tailrace-cdc/tailrace/source/postgres/pg"
)

// tableID is a table's ID in connector.HiddenColumns. A column's is its attnum.
func tableID(oid uint32) string { return strconv.FormatUint(uint64(oid), 10) }

// track tells HiddenColumns of the present columns of some tables.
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
	shapes, err := readShapes(ctx, conn, slices.DeleteFunc(slices.Clone(relations), func(r relation) bool { return !wanted[r.OID] }))
	if err != nil {
		return err
	}
	held, err := c.heldShapes(ctx, conn, shapes)
	if err != nil {
		return err
	}
	return c.trackShapes(ctx, conn, append(shapes, held...)...)
}

func readShapes(ctx context.Context, conn *pgx.Conn, relations []relation) ([]shape, error) {
	var oids []uint32
	for _, r := range relations {
		oids = append(oids, r.OID)
	}
	attributes, err := pg.Attributes(ctx, conn, oids...)
	shapes := make([]shape, len(relations))
	for i, r := range relations {
		shapes[i] = r.shape()
		shapes[i].columns = attributes[r.OID]
	}
	return shapes, err
}

func (c *catalog) trackShapes(ctx context.Context, conn *pgx.Conn, shapes ...shape) error {
	holds, err := readRowTypes(ctx, conn, shapes)
	if err != nil {
		return err
	}
	inputs, err := readGenerationInputs(ctx, conn, shapes)
	if err != nil {
		return err
	}
	tables := make([]debezium.SourceTable, len(shapes))
	for i, s := range shapes {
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

// loggedHidings returns the Hiding of each column that the log describes. It takes what the
// catalog last said of the table, and its present columns, of which a dropped table has none.
func (c *catalog) loggedHidings(ctx context.Context, conn *pgx.Conn, logged shape, now relation, present []pg.Attribute) ([]debezium.Hiding, error) {
	if !c.hidden.Active() {
		return make([]debezium.Hiding, len(logged.columns)), nil
	}
	if present != nil {
		now.captured = true // it was when the log was written, so a new one is compared with the others
		if err := c.track(ctx, conn, []relation{now}); err != nil {
			return nil, err
		}
	}
	id, names := tableID(logged.oid), make([]string, len(logged.columns))
	for i, a := range logged.columns {
		names[i] = a.Name
	}
	attnums := matchColumns(names, attnumSlots(now, present, c.hidden.Columns(id), len(names)))

	// The properties may match names that only the log still has.
	past := logged
	past.columns = nil
	for i, a := range logged.columns {
		for _, a.Num = range attnums[i] {
			past.columns = append(past.columns, a)
		}
	}
	if err := c.trackShapes(ctx, conn, past); err != nil {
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
	current := now.shape()
	current.columns = present
	return hidings, c.trackShapes(ctx, conn, current)
}

// forgetDropped stops tracking each dropped table once the stream is past its last change. It takes all tables that exist.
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

// openHidden takes up the stored offset's hidden columns.
func (c *catalog) openHidden(ctx context.Context, t *task) (err error) {
	if c.hidden, err = debezium.ParseHiddenColumns(t.Settings(), t.Stored.Hidden); err != nil {
		return err
	}
	if t.Stored.Source == "" || t.identity == "" || t.Stored.Source == t.identity {
		return nil
	}
	relations, err := c.relations(ctx, t.conn) // the stored OIDs are another server's
	ids := map[debezium.TableName]string{}
	for _, r := range relations {
		ids[r.TableName] = tableID(r.OID)
	}
	c.hidden.Reidentify(ids)
	return err
}
