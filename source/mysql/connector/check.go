package connector

import (
	"context"
	"errors"
	"log/slog"

	"github.com/tailrace-cdc/tailrace/envelope"
	"github.com/tailrace-cdc/tailrace/internal/check"
	"github.com/tailrace-cdc/tailrace/internal/connect/plugin"
	"github.com/tailrace-cdc/tailrace/internal/debezium"
	"github.com/tailrace-cdc/tailrace/internal/metrics"
	"github.com/tailrace-cdc/tailrace/source/mysql/binlog"
	"github.com/tailrace-cdc/tailrace/source/mysql/ddl"
	"github.com/tailrace-cdc/tailrace/source/mysql/value"
)

// Check implements debezium.Configured.
func (c *config) Check(in debezium.CheckInput) (check.Check, bool) {
	if !in.Valid("database.") {
		return check.Check{}, false
	}
	return binlog.Preflight(c.address, func(ctx context.Context, n check.Notes, server *binlog.Server) error {
		offsets, tables := n.In("offsets"), n.In("tables")
		r := &dryRun{tableFilter: c.newTableFilter(), server: server, log: tables.Logger()}
		if in.Offset != nil {
			if start, err := r.describeStart(ctx, *in.Offset); offsets.Report(err) {
				offsets.OK("%s", start)
			}
		}
		if in.Valid("table.") {
			in.ReportTables(ctx, tables, r)
		} else {
			tables.Add(check.Warning, "the tables were not checked", "fix the errors in their filters")
		}
		return nil
	}), true
}

// dryRun finds the problems that a run would, and changes nothing.
type dryRun struct {
	tableFilter
	server *binlog.Server
	// log takes the warnings that a run would log.
	log *slog.Logger
	// resumed is the offset that describeStart was given. isNew is set if the connector is known to have no offset.
	resumed offset
	isNew   bool
}

// describeStart says how a run would start from a stored offset, which may be nil.
func (r *dryRun) describeStart(ctx context.Context, stored []byte) (string, error) {
	from, err := parseOffset(stored)
	r.resumed, r.isNew = from, !from.exists()
	switch plan := &r.Settings().Snapshot; {
	case err != nil:
		return "", err
	case plan.IsDue(from.exists(), from.midSnapshot()):
		return "it starts with a snapshot", nil
	case !from.exists():
		return "it starts at the end of the binlog, with no snapshot", nil
	}
	stream, err := r.server.Follow(ctx, from.position(), binlog.StreamOptions{})
	if binlog.IsGap(err) && r.Settings().Snapshot.OnGap {
		return "it starts with a new snapshot, since " + err.Error(), nil
	} else if err != nil {
		return "", withGapFix(err)
	}
	stream.Close()
	return "it goes on from " + from.position().String() + "; its schema history was not checked", nil
}

// CheckTables implements debezium.TableChecker.
func (r *dryRun) CheckTables(ctx context.Context) (int, error) {
	tables, err := r.list(ctx, r.server, r.log)
	problems := []error{err, r.err, r.server.CheckFilters(ctx, databasesOf(tables)...), r.Settings().CheckCount(len(tables), r.log)}
	definitions := map[ddl.Name]*ddl.Table{}
	var cascaded []string
	for _, t := range tables {
		d, err := r.server.ReadDefinition(ctx, t.Name)
		problems = append(problems, err)
		if err != nil {
			continue
		}
		definitions[t.Name] = d.Table
		warnOfEngine(r.log, t.Name, d.Table)
		if len(d.Actions) > 0 && r.missesCascades(r.server, t.Name) {
			cascaded = append(cascaded, t.String())
		}
	}
	if err := cascadeError(cascaded); r.isNew {
		problems = append(problems, err)
	} else if err != nil {
		r.log.WarnContext(ctx, "some of a table's changes are not sent, and a connector with no offset refuses it", "cause", err)
	}
	return len(tables), errors.Join(append(problems, r.checkHidden(ctx, definitions))...)
}

// checkHidden returns the error that the excluded and masked columns would cause in a run.
func (r *dryRun) checkHidden(ctx context.Context, definitions map[ddl.Name]*ddl.Table) error {
	hidden, err := debezium.ParseHiddenColumns(r.Settings(), r.resumed.Hidden)
	if err != nil {
		return err
	}
	given := plugin.Task{Meter: new(metrics.Meter), Logger: r.log}
	run := newTask(ctx, given, r.tableFilter)
	run.Emit, run.server, run.hidden = debezium.NewEmitter(r.Settings(), given, r.kind, ""), r.server, hidden
	return run.trackDefinitions(definitions)
}

// Definitions implements debezium.TableChecker.
func (r *dryRun) Definitions(ctx context.Context) ([]envelope.Table, error) {
	tables, err := r.server.List(ctx, r.captures)
	if err != nil {
		return nil, err
	}
	definitions := make([]envelope.Table, len(tables))
	for i, t := range tables {
		d, err := r.server.ReadDefinition(ctx, t.Name)
		if err != nil {
			return nil, err
		}
		definition := envelope.Table{Schema: t.Database, Name: t.Table}
		for n := range d.Columns {
			definition.Columns = append(definition.Columns, value.Describe(&d.Columns[n]))
		}
		for _, column := range d.Identity() {
			definition.Key = append(definition.Key, d.Find(column))
		}
		definitions[i] = definition
	}
	return definitions, nil
}
