package connector

import (
	"cmp"
	"context"
	"errors"
	"log/slog"

	"github.com/tailrace-cdc/tailrace/internal/connect/plugin"
	"github.com/tailrace-cdc/tailrace/internal/debezium"
	"github.com/tailrace-cdc/tailrace/internal/metrics"
	"github.com/tailrace-cdc/tailrace/internal/properties"
	"github.com/tailrace-cdc/tailrace/source/mysql/binlog"
	"github.com/tailrace-cdc/tailrace/source/mysql/ddl"
)

// inspect returns the captured tables, or why the server cannot serve.
func (c *chooser) inspect(ctx context.Context, server *binlog.Server, log *slog.Logger) ([]binlog.Listed, error) {
	tables, err := c.list(ctx, server, log)
	if err = cmp.Or(err, c.err); err != nil {
		return nil, err
	}
	if err = server.Check(ctx, databasesOf(tables)...); err == nil && c.settings.Snapshot.Stream {
		err = server.CheckFollow(ctx)
	}
	return tables, errors.Join(err, c.settings.CheckCount(len(tables), log))
}

// list returns the captured tables, and warns of those that only their names keep out.
func (c *chooser) list(ctx context.Context, server *binlog.Server, log *slog.Logger) ([]binlog.Listed, error) {
	return server.List(ctx, func(name ddl.Name) bool {
		if !c.captures(name) && name.IsScratch() && c.admits(name) {
			log.WarnContext(ctx, "the table is left out, since it is named like an online schema tool's", "table", name.String(), "fix", "to capture it, name it in table.include.list")
		}
		return c.captures(name)
	})
}

// Probe implements connector.Connector. As Debezium does, it blames every failure on the host.
func (c *config) Probe(ctx context.Context, config properties.Section) {
	server, err := binlog.Open(ctx, c.address)
	if err == nil {
		defer server.Close()
		err = server.Check(ctx)
	}
	if err != nil {
		config.Fail("database.hostname", "%w", err)
	}
}

// A Preflight finds what a run would, and changes nothing.
type Preflight struct {
	chooser
	// resumed is the offset that Start was given, and isNew is set if that was none.
	resumed offset
	isNew   bool
}

// NewPreflight returns nil for a connector of another class.
func NewPreflight(c plugin.Connector) *Preflight {
	if own, ok := c.(*config); ok {
		return &Preflight{chooser: chooser{config: own, known: map[ddl.Name]bool{}}}
	}
	return nil
}

// Address is the server's.
func (r *Preflight) Address() *binlog.Address { return r.address }

// Tables returns how many are captured, and why some of them cannot be.
func (r *Preflight) Tables(ctx context.Context, server *binlog.Server, log *slog.Logger) (int, error) {
	tables, err := r.list(ctx, server, log)
	problems := []error{err, r.err, server.CheckFilters(ctx, databasesOf(tables)...), r.settings.CheckCount(len(tables), log)}
	definitions := map[ddl.Name]*ddl.Table{}
	var cascaded []string
	for _, t := range tables {
		d, err := server.Define(ctx, t.Name)
		problems = append(problems, err)
		if err != nil {
			continue
		}
		definitions[t.Name] = d.Table
		warnOfTable(log, t.Name, d.Table)
		if len(d.Actions) > 0 && r.missesCascades(server, t.Name) {
			cascaded = append(cascaded, t.String())
		}
	}
	if err := cascadeError(cascaded); r.isNew {
		problems = append(problems, err)
	} else if err != nil {
		log.WarnContext(ctx, "some of a table's changes are not sent, and a connector with no offset refuses it", "cause", err)
	}
	return len(tables), errors.Join(append(problems, r.checkHidden(server, definitions, log))...)
}

// checkHidden reports what a run would of the hidden columns.
func (r *Preflight) checkHidden(server *binlog.Server, definitions map[ddl.Name]*ddl.Table, log *slog.Logger) error {
	hidden, err := debezium.ParseHiddenColumns(r.settings, r.resumed.Hidden)
	if err != nil {
		return err
	}
	emit := debezium.NewEmitter(r.settings, plugin.Task{Meter: new(metrics.Meter), Logger: log}, r.kind, "")
	run := task{chooser: r.chooser, emit: emit, server: server, hidden: hidden}
	return run.trackDefinitions(definitions)
}

// warnOfTable tells of a table whose snapshot may overlap the stream.
func warnOfTable(log *slog.Logger, name ddl.Name, t *ddl.Table) {
	if t.Engine != "innodb" {
		log.Warn("the table's engine gives no consistent snapshot, so the stream may repeat what that has", "table", name.String())
	}
}

// Start says how a run would start from an offset, which may be nil.
func (r *Preflight) Start(ctx context.Context, server *binlog.Server, stored []byte) (string, error) {
	from, err := parseOffset(stored)
	r.resumed, r.isNew = from, !from.exists()
	switch plan := &r.settings.Snapshot; {
	case err != nil:
		return "", err
	case plan.Always || (plan.First && (!from.exists() || from.midSnapshot())):
		return "it starts with a snapshot", nil
	case !from.exists():
		return "it starts at the end of the binlog, with no snapshot", nil
	}
	stream, err := server.Follow(ctx, from.position(), binlog.StreamOptions{})
	if binlog.IsGap(err) && r.settings.Snapshot.OnGap {
		return "it starts with a new snapshot, since " + err.Error(), nil
	} else if err != nil {
		return "", advise(err)
	}
	stream.Close()
	return "it goes on from " + from.position().String() + "; its schema history was not checked", nil
}
